"""The doctor's check that the board brakes by itself when this computer stops. Everything rests on that."""

from typing import TYPE_CHECKING

import numpy as np

from visloco.hw_backend.doctor.findings import Finding
from visloco.hw_backend.doctor.motor_checks import crouch, spring_torque_nm
from visloco.hw_backend.laikago.packets import BOARD_TIMEOUT_S, BRAKE, JOINT_SLOTS
from visloco.hw_backend.link.supervision import SEND_PERIOD_S
from visloco.runtime.daemon.pacer import Pacer

if TYPE_CHECKING:
    from visloco.hw_backend.doctor.laikago.under_test import LaikagoUnderTest

SILENT_TIMEOUTS = 4
RELEASED_SHARE = 1 / 3  # Motors that let go report less than this share of the torque that they held.


def check_timeout(robot: "LaikagoUnderTest") -> Finding:
    crouch(robot)
    link, sensors, pacer = robot.link, robot.sensors, Pacer(BOARD_TIMEOUT_S)
    held_nm = np.abs(robot.mean(sensors.joint_torque_nm, 0.1, lambda _: spring_torque_nm(robot))).sum()
    silent_since_s = link.port.state_s
    for _ in range(SILENT_TIMEOUTS):
        pacer.wait()
        link.read(sensors)
    reported = (link.port.state.fields.motors["mode"][JOINT_SLOTS] == BRAKE).all()
    if link.port.state_s < silent_since_s + 2 * BOARD_TIMEOUT_S:  # This board only answers commands.
        _read_first_answer(robot)
    released = np.abs(sensors.joint_torque_nm).sum() < RELEASED_SHARE * held_nm
    robot.run(0.02)
    if reported or released:
        return Finding("timeout", True, "the board brakes when commands stop")
    text = "the board showed no brake when commands stopped; keep it off the ground"
    return Finding("timeout", False, text)


def _read_first_answer(robot: "LaikagoUnderTest") -> None:
    """The answer's mode may echo our brake, but its torques were measured before that could act."""
    link, pacer, before_s = robot.link, Pacer(SEND_PERIOD_S), robot.link.port.state_s
    link.brake()
    for _ in range(round(BOARD_TIMEOUT_S / SEND_PERIOD_S)):
        pacer.wait()
        link.read(robot.sensors)
        if link.port.state_s > before_s:
            return
