"""The arguments by which commands name a recording, a part of it, and a file to make from it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from visloco.runtime.errors import InputError

File = Annotated[Path, typer.Argument(help="A recording: from --record, the flight recorder or an incident.")]
From = Annotated[
    float, typer.Option("--from", help="Begin this many seconds into the run.", show_default=False)
]
To = Annotated[float, typer.Option("--to", help="End this many seconds into the run.", show_default=False)]


def check_output(path: Path, suffixes: tuple[str, ...], source: Path | None = None) -> None:
    """The suffix also keeps a slip of the hand from replacing a recording."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if source and os.path.realpath(source) == os.path.realpath(path):
        raise InputError(f"{path}: that would overwrite the input; choose another name")
    place = path if os.access(path, os.F_OK) else path.parent
    if not os.access(place, os.W_OK) or place.is_dir() == (place == path):
        raise InputError(f"{path}: cannot write there")


@contextmanager
def needs_view_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}; run `pip install 'visloco[view]'`") from None


def print_notes(notes: list[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
