"""`visloco top`: a live dashboard."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Annotated

import typer
from rich.console import Console, RenderableType
from rich.live import Live
from rich.text import Text

from visloco.cli.connection import with_client
from visloco.client import Client, NoDaemonError
from visloco.client.dashboard import MESSAGES, Dashboard
from visloco.client.keyboard import Keyboard

FRAME_S = 0.1
ONCE_S = 1.0  # It takes this long to gather a gait diagram.
SILENCE_S = 1.0


@with_client
def top(
    client: Client, once: Annotated[bool, typer.Option("--once", help="Print one screen.")] = False
) -> None:
    """Show mode, faults, rates, latencies, the gait diagram, torques and temperatures. q quits."""
    client.status()  # This says at once if there is no daemon.
    console = Console()
    if once or not (sys.stdin.isatty() and console.is_terminal):
        console.print(next(_frames(client, console, ONCE_S)))
        return
    client.timeout_s = SILENCE_S
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        Keyboard() as keys,
        Live(console=console, screen=True, auto_refresh=False) as live,
    ):
        while True:
            try:
                for frame in _frames(client, console, FRAME_S):
                    live.update(frame, refresh=True)
                    if "q" in keys.read(0):
                        return
            except NoDaemonError as error:  # Old figures must not pass for live ones.
                live.update(Text(f"{error}\nwaiting for it; q quits", "red"), refresh=True)
                if "q" in keys.read(0.3):
                    return


def _frames(client: Client, console: Console, period_s: float) -> Iterator[RenderableType]:
    dashboard, due_s = Dashboard(), time.monotonic() + period_s
    with closing(client.stream(*MESSAGES)) as messages:
        for message in messages:
            dashboard.take(message)
            if time.monotonic() > due_s and dashboard.has_status:
                yield dashboard.render(console.width)
                due_s = time.monotonic() + period_s
