"""`visloco gamepad`: drive with a gamepad, or with a Go2's own remote."""

import time
from contextlib import closing
from pathlib import Path
from typing import Annotated, Protocol

import typer

from visloco.cli.connection import with_client
from visloco.cli.steering import GaitOption, tell, until_interrupted
from visloco.client import Client
from visloco.client.driver import SPEEDS_MPS
from visloco.client.sticks import Controls, StickDriver
from visloco.client.velocity_follower import VelocityFollower
from visloco.runtime.errors import InputError, check_name
from visloco.runtime.extras import needs_extra
from visloco.runtime.records import GAIT_CHOICES

PERIOD_S = 0.02
BUTTONS = """Driving with {name}. Hold the left shoulder button (L1 or LB) to move; let go to stop.
  left stick  forward and sideways    right stick  turn
  start  stand up    select  lie down    A or cross  reset    (each with the shoulder button held)
  {estop}  emergency stop"""


class Device(Protocol):
    name: str

    def read(self) -> Controls | None: ...
    def close(self) -> None: ...


@with_client
def gamepad(
    client: Client,
    device: Annotated[Path | None, typer.Option(help="As /dev/input/event5; else the only gamepad.")] = None,
    remote: Annotated[
        Path | None, typer.Option(help="Use a Go2's own remote. Give the robot's settings file.")
    ] = None,
    speed: Annotated[float, typer.Option(help="Forward with a full stick, m/s.")] = 0.375,
    gait: GaitOption = None,
) -> None:
    """Drive with a gamepad. The robot walks only while the left shoulder button is held."""
    if not SPEEDS_MPS[0] <= speed <= SPEEDS_MPS[1]:
        raise InputError(f"--speed must be from {SPEEDS_MPS[0]} to {SPEEDS_MPS[1]} m/s")
    if device and remote:
        raise InputError("give --device or --remote, not both")
    gait = gait and check_name("gait", gait, GAIT_CHOICES)
    client.status()  # This says at once if there is no daemon.
    sticks, estop = _open_remote(remote) if remote else _open_gamepad(device)
    with until_interrupted(), closing(sticks), closing(VelocityFollower(client, gait, tell)) as follower:
        tell(BUTTONS.format(name=sticks.name, estop=estop))
        driver = StickDriver(follower, speed, tell)
        while True:
            driver.step(sticks.read(), time.monotonic())
            time.sleep(PERIOD_S)


def _open_gamepad(path: Path | None) -> tuple[Device, str]:
    """The device, and the name of its emergency button."""
    with needs_extra("gamepad"):
        from visloco.client.gamepad import Gamepad
    return Gamepad(path), "B or circle"


def _open_remote(config: Path) -> tuple[Device, str]:
    from visloco.runtime.config.load import load_settings

    if (go2 := load_settings(config).go2) is None:
        raise InputError(f"{config}: it has no [go2] table, and only a Go2's remote can be read")
    with needs_extra("go2"):
        from visloco.hw_backend.go2.remote import Remote
    return Remote(go2), go2.estop_button
