"""`visloco take-over`, `hand-back` and `watchdog`. Each imports DDS only once it is known to be there."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from visloco.cli.service_settings import ConfigOption, robot_settings
from visloco.hw_backend.robots import go2_settings, link_settings
from visloco.runtime.config.go2 import Go2
from visloco.runtime.daemon import linux

if TYPE_CHECKING:
    from visloco.hw_backend.go2.handover import Handover


def take_over(config: ConfigOption = None) -> None:
    """Have a Go2's built-in controller lay the robot down, then stop that controller and confirm it."""
    with _handover(config) as handover:
        handover.take_over()


def hand_back(
    config: ConfigOption = None,
    mode: Annotated[
        str | None,
        typer.Option(help="The name that `take-over` printed.", show_default="normal or mcf"),
    ] = None,
) -> None:
    """Start a Go2's built-in controller again. The robot must lie, and may then stand up by itself."""
    with _handover(config) as handover:
        handover.hand_back(mode)


def watchdog(config: ConfigOption = None) -> None:
    """Damp a Go2's motors whenever control falls silent, until Ctrl-C. No Go2 stands without this."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    settings = robot_settings(config)
    if not isinstance(go2 := link_settings(settings), Go2):
        print("a Laikago brakes by itself, and needs no watchdog")
        linux.notify("READY=1")
        return
    from visloco.hw_backend.go2.watchdog import PRIORITY, Watchdog

    leave = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: leave.set())
    with closing(Watchdog(go2, PRIORITY if settings.daemon.realtime else None)) as guard:
        if settings.daemon.realtime:
            linux.take_realtime(PRIORITY)
        linux.notify("READY=1")
        guard.run(lambda: not leave.is_set())


@contextmanager
def _handover(config: Path | None) -> Iterator["Handover"]:
    go2 = go2_settings(robot_settings(config))
    from visloco.hw_backend.go2.dds import Participant
    from visloco.hw_backend.go2.handover import Handover

    with closing(Participant(go2)) as participant:
        yield Handover(participant, partial(print, flush=True))
