"""A Laikago as the doctor's checks use it."""

from collections.abc import Iterator

import numpy as np

from visloco.hw_backend.doctor.findings import Finding, setting
from visloco.hw_backend.doctor.laikago import foot_checks, imu_checks, link_checks, timeout_check
from visloco.hw_backend.doctor.robot_under_test import Operator, RobotUnderTest
from visloco.hw_backend.laikago.identity import identify
from visloco.hw_backend.laikago.link import LaikagoLink
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.record_types import Floats, Integers
from visloco.runtime.robot.model import Robot


class LaikagoUnderTest(RobotUnderTest):
    link: LaikagoLink
    settings: Laikago

    def __init__(self, settings: Laikago, model: Robot, operator: Operator) -> None:
        super().__init__(LaikagoLink(settings, model), model, operator)
        self.settings = settings

    def identity(self) -> str:
        return identify(self.settings, self.link.port.emulated())

    def check_link(self) -> Iterator[Finding]:
        return link_checks.check_link(self)

    def check_imu(self) -> Finding:
        return imu_checks.check_imu(self)

    def check_remote(self) -> Finding:
        return link_checks.check_remote(self)

    def check_silence(self) -> Iterator[Finding]:
        yield timeout_check.check_timeout(self)

    def check_feet(self) -> Iterator[Finding]:
        return foot_checks.check_feet(self)

    def joint_sign_advice(self, signs: Integers) -> str:
        return setting("laikago", "joint_signs", (signs * self.settings.joint_signs).tolist())

    def joint_zero_advice(self, error_rad: Floats) -> str:
        offsets_rad = np.round(error_rad + self.settings.joint_offsets_rad, 2) + 0.0
        return setting("laikago", "joint_offsets_rad", offsets_rad.tolist())
