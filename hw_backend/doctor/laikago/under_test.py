"""A Laikago as the doctor's checks use it."""

from visloco.hw_backend.doctor.robot_under_test import Operator, RobotUnderTest
from visloco.hw_backend.laikago.link import LaikagoLink
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.robot.model import Robot


class LaikagoUnderTest(RobotUnderTest):
    link: LaikagoLink

    def __init__(self, settings: Laikago, model: Robot, operator: Operator) -> None:
        super().__init__(LaikagoLink(settings, model), model, operator)
        self.settings = settings
