"""Compares the foot sensors with a person's push, which the knee weighs while a soft spring holds it."""

import math
from collections.abc import Callable

import numpy as np

from visloco.hw_backend.doctor import prompts
from visloco.hw_backend.doctor.motor_checks import STIFFNESS_NMPRAD, crouch, spring_torque_nm
from visloco.hw_backend.doctor.robot_under_test import RobotUnderTest
from visloco.runtime.record_types import Floats
from visloco.runtime.records import LEGS
from visloco.runtime.robot.model import CALF, THIGH

PRESSED_RAD = 0.12
DEAD_SHARE, DEAD_RATIO = 1 / 3, 0.01  # A sensor is dead below this share of the others, or below this ratio.


def weigh_pushes(robot: RobotUnderTest, reading: Callable[[], Floats]) -> tuple[Floats, Floats]:
    """Return what each foot reads in the air, and how much more it reads for each newton."""
    crouch(robot)
    zeros = np.mean([reading() for _ in robot.ticks(0.5, lambda _: spring_torque_nm(robot))], axis=0)
    ratios = np.array([_weigh_push(robot, reading, leg, zeros[leg]) for leg in range(4)])
    robot.run(0.02)
    return zeros, ratios


def dead_feet(ratios: Floats) -> str:
    least = max(DEAD_SHARE * float(np.median(ratios)), DEAD_RATIO)
    return ", ".join(LEGS[leg] for leg in range(4) if not ratios[leg] > least)


def _weigh_push(robot: RobotUnderTest, reading: Callable[[], Floats], leg: int, zero: float) -> float:
    """Return what the foot reads, divided by the force that the knee feels."""

    def hold(_: float) -> Floats:
        return spring_torque_nm(robot)

    joint_rad = robot.sensors.joint_rad[leg]  # This is a view, so it always holds the newest reading.
    rest_rad = joint_rad[CALF]
    for _ in robot.until(prompts.PRESSES[leg], hold):
        if rest_rad - joint_rad[CALF] > PRESSED_RAD:
            break
    robot.run(0.2, hold)
    read = felt_n = 0.0
    for _ in robot.ticks(0.3, hold):
        read += reading()[leg] - zero
        lever_m = robot.model.calf_m * math.sin(joint_rad[THIGH] + joint_rad[CALF])
        felt_n += robot.model.torque_scale * STIFFNESS_NMPRAD * (joint_rad[CALF] - rest_rad) / lever_m
    for _ in robot.until(prompts.RELEASE, hold):
        if rest_rad - joint_rad[CALF] < PRESSED_RAD / 2:
            break
    return read / felt_n
