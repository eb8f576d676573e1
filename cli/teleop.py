"""`visloco teleop`: drive from the keyboard."""

import sys
import threading
import time
from contextlib import closing, suppress
from typing import Annotated

import typer
from rich.live import Live
from rich.text import Text

from visloco.cli.connection import Host, KeyFile, RobotKey, RunDir, connect
from visloco.cli.steering import GaitOption, until_interrupted
from visloco.client import Client, Status, VislocoError
from visloco.client.dashboard import headline
from visloco.client.driver import ESTOP_KEY, SPEEDS_MPS, Driver
from visloco.client.keyboard import Keyboard
from visloco.runtime.bus.wire import LEASE_S
from visloco.runtime.errors import InputError, check_name
from visloco.runtime.records import GAIT_CHOICES

PERIOD_S = 0.03
KEYS = """Hold a key to walk; let go to stop.
  w s or ↑ ↓  forward, back    a d or ← →  turn    z c  curve    , .  sidestep
  u  stand up    l  lie down    r  reset    + -  speed    q  quit
  SPACE  emergency stop
"""


def teleop(
    speed: Annotated[float, typer.Option(help="Forward, m/s; + and - change it.")] = 0.3,
    gait: GaitOption = None,
    run_dir: RunDir = None,
    host: Host = None,
    key_file: KeyFile = None,
    robot_key: RobotKey = None,
) -> None:
    """Drive from the keyboard. The robot walks only while a key is held."""
    if not SPEEDS_MPS[0] <= speed <= SPEEDS_MPS[1]:
        raise InputError(f"--speed must be from {SPEEDS_MPS[0]} to {SPEEDS_MPS[1]} m/s")
    gait = gait and check_name("gait", gait, GAIT_CHOICES)
    where = run_dir, host, key_file, robot_key
    with connect(*where) as client, connect(*where) as waiter:
        client.status()  # This says at once if there is no daemon.
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise InputError("teleop needs a terminal; in a script, use `visloco walk`")
        watcher = _Watcher(connect(*where))
        with until_interrupted(), closing(Driver(client, waiter, speed, gait)) as driver:
            _drive(driver, watcher)


class _Watcher:
    """Follows the status on a thread and a client of its own, so that silence never holds up a key."""

    def __init__(self, client: Client) -> None:
        self.status: Status | None = None
        threading.Thread(target=self._follow, args=[client], daemon=True).start()

    def _follow(self, client: Client) -> None:
        while True:
            with suppress(VislocoError):
                for status in client.stream(Status):
                    self.status = status
            self.status = None
            time.sleep(0.5)


def _drive(driver: Driver, watcher: _Watcher) -> None:
    with Keyboard() as keyboard, Live(auto_refresh=False) as live:
        live.console.print(KEYS, markup=False, highlight=False)
        shown, read_s = None, time.monotonic()
        while "q" not in (keys := keyboard.read(0)) or ESTOP_KEY in keys:
            # Keys that piled up while the daemon or the terminal kept us waiting are stale.
            is_stale, read_s = time.monotonic() > read_s + LEASE_S, time.monotonic()
            driver.step([key for key in keys if key == ESTOP_KEY or not is_stale], read_s)
            lines = headline(watcher.status) if watcher.status else [Text("no word from the daemon", "red")]
            lines += [Text(f"speed {driver.speed_mps:.2f} m/s"), Text(driver.message, "yellow")]
            if (view := Text("\n").join(lines)) != shown:
                live.update(shown := view, refresh=True)
            time.sleep(PERIOD_S)
