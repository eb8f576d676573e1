"""A Go2 as the doctor's checks use it."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from visloco.hw_backend.doctor import prompts
from visloco.hw_backend.doctor.findings import Finding, setting
from visloco.hw_backend.doctor.foot_pushes import dead_feet, weigh_pushes
from visloco.hw_backend.doctor.go2 import link_checks, silence_checks
from visloco.hw_backend.doctor.imu_turns import agree, record_turns
from visloco.hw_backend.doctor.robot_under_test import Operator, RobotUnderTest
from visloco.hw_backend.go2.link import Go2Link
from visloco.hw_backend.go2.packets import BUTTONS
from visloco.runtime.config.go2 import Go2
from visloco.runtime.record_types import Floats, Integers, Records
from visloco.runtime.records import Sensors
from visloco.runtime.robot.model import Robot

# Unitree documents a Go2's axes and signs, so no setting changes them.
UNEXPECTED = "this robot differs from what Unitree documents, so please report this line"


class Go2UnderTest(RobotUnderTest):
    link: Go2Link
    settings: Go2

    def __init__(self, settings: Go2, model: Robot, operator: Operator) -> None:
        super().__init__(Go2Link(settings, model), model, operator)
        self.settings = settings

    def identity(self) -> str:
        return self.link.identity()

    def check_link(self) -> Iterator[Finding]:
        return link_checks.check_link(self, self.link)

    def check_imu(self) -> Finding:
        rest, turns = record_turns(self, self.sensors.tobytes)
        if agree(_readings(rest), map(_readings, turns)):
            return Finding("IMU", True, "axes, attitude and gravity agree")
        advice = f"start level and still, and turn one way at a time; if it recurs, {UNEXPECTED}"
        return Finding("IMU", False, f"its readings do not fit those turns; {advice}")

    def check_remote(self) -> Finding:
        for _ in self.until(prompts.BUTTON):
            if buttons := int(self.link.port.states.newest.fields.remote.buttons):
                break
        stops, name = bool(self.sensors.estop), BUTTONS[buttons.bit_length() - 1]
        for _ in self.until(prompts.RELEASE):
            if not self.link.port.states.newest.fields.remote.buttons:
                break
        if stops:
            return Finding("remote", True, f"{self.settings.estop_button} is the emergency stop")
        return Finding("remote", False, setting("go2", "estop_button", name))

    def check_silence(self) -> Iterator[Finding]:
        yield silence_checks.check_watchdog(self, self.link)
        yield silence_checks.check_timeout(self, self.link)

    def check_feet(self) -> Iterator[Finding]:
        zeros, ratios = weigh_pushes(self, lambda: self.link.wiring.feet["counts"].copy())
        if dead := dead_feet(ratios):
            yield Finding("foot forces", False, f"{dead} felt no push, so contact must come from the joints")
        else:
            text = f"{zeros.round().tolist()} counts in the air, about {np.median(ratios):.1f} to a newton"
            yield Finding("foot forces", True, f"{text}; `visloco calibrate` measures the scale")

    def joint_sign_advice(self, signs: Integers) -> str:
        return UNEXPECTED

    def joint_zero_advice(self, error_rad: Floats) -> str:
        return "calibrate the joints with Unitree's app"


def _readings(samples: list[bytes]) -> Records[Sensors]:
    return cast(Records[Sensors], np.frombuffer(b"".join(samples), Sensors.layout).copy())
