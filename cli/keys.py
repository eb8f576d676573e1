"""`visloco keys`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from visloco.runtime.bus.keys import create_key_file, load_key_pair


def keys(
    file: Annotated[Path, typer.Argument(help="Holds the secret key. An existing one is kept.")],
) -> None:
    """Make a key for network access, and print its public half. The robot and each client need one."""
    if not file.exists():
        create_key_file(file)
        print(f"wrote a secret key to {file}; its public key is", file=sys.stderr)
    print(load_key_pair(file)[0].decode())
