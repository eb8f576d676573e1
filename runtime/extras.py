"""How to add an optional extra to this very installation."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distribution
from typing import Any
from urllib.parse import unquote, urlsplit

from visloco.runtime.errors import InputError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the line that says how to install this extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}; run {install_command(extra)}") from None


def install_command(extra: str) -> str:
    """It names where visloco came from. No index has it, so the bare name could fetch another's package."""
    origin = json.loads(distribution("visloco").read_text("direct_url.json") or "{}")
    return shlex.join([sys.executable, "-m", "pip", "install", *_requirement(origin, extra)])


def _requirement(origin: dict[str, Any], extra: str) -> list[str]:
    """`origin` is pip's record of the installation, as in PEP 610."""
    if vcs := origin.get("vcs_info"):
        return [f"visloco[{extra}] @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"]
    url = urlsplit(origin.get("url", ""))
    source = unquote(url.path) if url.scheme == "file" else "PATH/TO/CHECKOUT"
    editable = origin.get("dir_info", {}).get("editable", False)
    return [*["--editable"] * editable, f"{source}[{extra}]"]
