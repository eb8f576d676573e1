"""The files that commands write, checked before any work is done."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from visloco.runtime.errors import InputError, VislocoError

# Files of these kinds are hard to replace, so a report may never overwrite one.
_RESERVED_SUFFIXES = (".mcap", ".toml", ".onnx", ".bag", ".db3", ".key", ".npz")


def check_output(path: Path, suffixes: tuple[str, ...], source: Path | None = None) -> None:
    """Refuse a file that cannot be written. Demanding a suffix keeps a typo from replacing a recording."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    _check_place(path, [source])


def check_report(path: Path, others: Iterable[Path | None]) -> None:
    """A report may have any name, such as /dev/stdout. But `--report` is easily typed for `--record`."""
    if path.suffix.lower() in _RESERVED_SUFFIXES:
        raise InputError(f"{path}: a report is JSON, so its name may not end in {path.suffix}")
    _check_place(path, others)


def write_report(path: Path, report: dict[str, Any]) -> None:
    try:
        path.write_text(json.dumps(report) + "\n", encoding="utf-8")
    except OSError as error:
        raise VislocoError(f"{path}: {error.strerror}") from None


def _check_place(path: Path, others: Iterable[Path | None]) -> None:
    if any(other and os.path.realpath(other) == os.path.realpath(path) for other in others):
        raise InputError(f"{path}: that would overwrite another file of this command; choose another name")
    place = path if os.access(path, os.F_OK) else path.parent
    if not os.access(place, os.W_OK) or place.is_dir() == (place == path):
        raise InputError(f"{path}: cannot write there")
