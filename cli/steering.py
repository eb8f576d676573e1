"""What the commands that steer the robot for a long time have in common."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import typer

GaitOption = Annotated[str | None, typer.Option(help="trot, pace, walk or auto; else the daemon's.")]


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Ctrl-C, SIGTERM and a closed terminal all leave the block in order, so that it can stop the walk."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


def tell(text: str) -> None:
    print(text, file=sys.stderr)
