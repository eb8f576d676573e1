"""`visloco doctor`."""

import select
import sys
from collections.abc import Generator, Iterator
from contextlib import closing
from enum import Enum
from typing import Annotated

import typer

from visloco.cli.service_settings import ConfigOption, robot_settings
from visloco.hw_backend.doctor.bring_up import check_suspended
from visloco.hw_backend.doctor.camera_checks import check_depth_cameras
from visloco.hw_backend.doctor.computer_checks import check_punctuality, check_speed
from visloco.hw_backend.doctor.findings import Finding
from visloco.hw_backend.doctor.laikago.under_test import LaikagoUnderTest
from visloco.hw_backend.doctor.robot_under_test import UP, RobotUnderTest
from visloco.hw_backend.link.confirmation import LinkSettings, why_unconfirmed
from visloco.hw_backend.priority import realtime
from visloco.hw_backend.robots import link_settings
from visloco.runtime.config import Settings
from visloco.runtime.config.go2 import Go2
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.record_types import Floats


class Part(str, Enum):
    COMPUTER = "computer"
    LINK = "link"
    CAMERAS = "cameras"


class Terminal:
    """The operator at the keyboard. The emulator plays its own, who needs no asking."""

    emulated = False

    def tell(self, text: str) -> None:
        print(f"  > {text}", flush=True)

    def agrees(self, question: str) -> bool:
        return self.emulated or typer.confirm(f"  > {question}")

    def is_ready(self) -> bool:
        return self.emulated or bool(select.select([sys.stdin], [], [], 0)[0] and sys.stdin.readline())


def doctor(
    config: ConfigOption = None,
    suspended: Annotated[
        bool, typer.Option("--suspended", help="The robot hangs: confirm it by hand, then trot in the air.")
    ] = False,
    only: Annotated[list[Part] | None, typer.Option(case_sensitive=False, help="Check just these.")] = None,
) -> None:
    """Check the computer, the link and the cameras. Stop the daemon first.

    Without --suspended it sends the robot nothing but the brake.
    """
    settings = robot_settings(config)
    if suspended:
        link_settings(settings)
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
    """Return the vertical in the body frame, as far as it is known."""
    try:
        link, terminal = link_settings(settings), Terminal()
    except InputError as error:
        yield Finding("link", False, str(error))
        return UP
    with closing(_under_test(link, settings, terminal)) as robot, realtime():
        findings = list(robot.check_link())
        yield from findings
        if not findings[0].ok:
            return UP
        terminal.emulated = robot.link.port.emulated()
        if suspended:
            yield from check_suspended(robot)
        else:
            why = why_unconfirmed(link, robot.identity())
            yield Finding("confirmation", why is None, why or "it holds for this robot and these settings")
        return robot.up_body()


def _under_test(link: LinkSettings, settings: Settings, terminal: Terminal) -> RobotUnderTest:
    if isinstance(link, Go2):
        from visloco.hw_backend.doctor.go2.under_test import Go2UnderTest  # DDS is an optional extra.

        return Go2UnderTest(link, settings.robot.record(), terminal)
    return LaikagoUnderTest(link, settings.robot.record(), terminal)
