"""The arguments by which commands name a recording and a part of it, and what they say about it."""

import sys
from pathlib import Path
from typing import Annotated

import typer

File = Annotated[Path, typer.Argument(help="A recording: from --record, the flight recorder or an incident.")]
From = Annotated[
    float, typer.Option("--from", help="Begin this many seconds into the run.", show_default=False)
]
To = Annotated[float, typer.Option("--to", help="End this many seconds into the run.", show_default=False)]


def print_notes(notes: list[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
