"""`visloco doctor`."""

import select
import sys
from collections.abc import Generator, Iterator
from contextlib import closing
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from visloco.hw_backend.doctor.bring_up import check_suspended
from visloco.hw_backend.doctor.camera_checks import check_depth_cameras
from visloco.hw_backend.doctor.checkup import Checkup, Finding
from visloco.hw_backend.doctor.computer_checks import check_punctuality, check_speed
from visloco.hw_backend.doctor.imu_checks import UP, up_body
from visloco.hw_backend.doctor.link_checks import check_link
from visloco.hw_backend.laikago.confirmation import identify, why_unconfirmed
from visloco.hw_backend.priority import realtime
from visloco.runtime.config import Settings
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.record_types import Floats
from visloco.systemd.installer import SETTINGS, SYSTEM

NO_ADDRESS = "laikago.address is not set, and has no default; give --config a file that sets it"


class Part(str, Enum):
    COMPUTER = "computer"
    LINK = "link"
    CAMERAS = "cameras"


class Terminal:
    """The person at the keyboard. The emulator plays its own, who needs no asking."""

    emulated = False

    def tell(self, text: str) -> None:
        print(f"  > {text}", flush=True)

    def agrees(self, question: str) -> bool:
        return self.emulated or typer.confirm(f"  > {question}")

    def is_ready(self) -> bool:
        return self.emulated or bool(select.select([sys.stdin], [], [], 0)[0] and sys.stdin.readline())


def doctor(
    config: Annotated[Path | None, typer.Option(help="Settings.", show_default=f"/{SETTINGS}")] = None,
    suspended: Annotated[
        bool, typer.Option("--suspended", help="The robot hangs: confirm it by hand, then trot in the air.")
    ] = False,
    only: Annotated[list[Part] | None, typer.Option(case_sensitive=False, help="Check just these.")] = None,
) -> None:
    """Check the computer, the link and the cameras. Stop the daemon first.

    Without --suspended it sends the robot nothing but the brake.
    """
    installed = SYSTEM / SETTINGS
    settings = load_settings(config or (installed if installed.exists() else None))
    if suspended and settings.laikago is None:
        raise InputError(NO_ADDRESS)
    failures = 0
    for name, ok, text in _findings(settings, only or list(Part), suspended):
        mark = typer.style("ok  " if ok else "FAIL", fg="green" if ok else "red")
        typer.echo(f"{mark} {name}: {text}")
        failures += not ok
    if failures:
        raise VislocoError(f"{failures} of the checks failed")


def _findings(settings: Settings, parts: list[Part], suspended: bool) -> Iterator[Finding]:
    if Part.COMPUTER in parts:
        yield check_speed(settings)
        yield from check_punctuality()
    up = UP
    if Part.LINK in parts or suspended:
        up = yield from _check_robot(settings, suspended)
    if Part.CAMERAS in parts:
        yield from check_depth_cameras(settings, up)


def _check_robot(settings: Settings, suspended: bool) -> Generator[Finding, None, Floats]:
    """Returns the vertical in the body frame, as far as it is known."""
    laikago, terminal = settings.laikago, Terminal()
    if laikago is None:
        yield Finding("link", False, NO_ADDRESS)
        return UP
    with closing(Checkup(laikago, terminal)) as checkup, realtime():
        findings = list(check_link(checkup))
        yield from findings
        if not findings[0].ok:
            return UP
        terminal.emulated = checkup.link.port.emulated()
        if suspended:
            yield from check_suspended(checkup)
        else:
            why = why_unconfirmed(laikago, identify(laikago, terminal.emulated))
            yield Finding("confirmation", why is None, why or "it holds for this robot and these settings")
        return up_body(checkup)
