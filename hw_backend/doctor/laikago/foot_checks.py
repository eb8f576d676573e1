"""The doctor's checks of the foot sensors. The knee, held by a soft spring, weighs a person's push."""

import math
from collections.abc import Iterator

import numpy as np

from visloco.hw_backend.doctor import prompts
from visloco.hw_backend.doctor.findings import Finding, setting
from visloco.hw_backend.doctor.laikago.under_test import LaikagoUnderTest
from visloco.hw_backend.doctor.motor_checks import STIFFNESS_NMPRAD, crouch, spring_torque_nm
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.record_types import Floats
from visloco.runtime.records import LEGS
from visloco.runtime.robot.model import CALF, THIGH

PRESSED_RAD = 0.12
MAX_ZERO_ERROR_N = 10.0
SOUND_RATIOS = (0.6, 1.6)
DEAD_SHARE, DEAD_RATIO = 1 / 3, 0.01  # A sensor is dead below this share of the others, or below this ratio.


def check_feet(robot: LaikagoUnderTest) -> Iterator[Finding]:
    crouch(robot)
    zeros_n = np.mean(
        [_reading_n(robot) for _ in robot.ticks(0.5, lambda _: spring_torque_nm(robot))], axis=0
    )
    ratios = np.array([_weigh_push(robot, leg, zeros_n[leg]) for leg in range(4)])
    robot.run(0.02)
    yield (scale := _judge_scale(robot.settings, ratios))
    if scale.ok:
        yield _judge_zeros(robot.settings, zeros_n)


def _reading_n(robot: LaikagoUnderTest) -> Floats:
    """Return the forces before the link's zeroing, which would hide what we are looking for."""
    return np.array(robot.settings.foot_force_scale * robot.link.port.state.fields.foot_force, float)


def _weigh_push(robot: LaikagoUnderTest, leg: int, zero_n: float) -> float:
    """Return the force that the foot reads, divided by the force that the knee feels."""

    def hold(_: float) -> Floats:
        return spring_torque_nm(robot)

    joint_rad = robot.sensors.joint_rad[leg]  # This is a view, so it always holds the newest reading.
    rest_rad = joint_rad[CALF]
    for _ in robot.until(prompts.PRESSES[leg], hold):
        if rest_rad - joint_rad[CALF] > PRESSED_RAD:
            break
    robot.run(0.2, hold)
    read_n = felt_n = 0.0
    for _ in robot.ticks(0.3, hold):
        read_n += _reading_n(robot)[leg] - zero_n
        lever_m = robot.model.calf_m * math.sin(joint_rad[THIGH] + joint_rad[CALF])
        felt_n += robot.model.torque_scale * STIFFNESS_NMPRAD * (joint_rad[CALF] - rest_rad) / lever_m
    for _ in robot.until(prompts.RELEASE, hold):
        if rest_rad - joint_rad[CALF] < PRESSED_RAD / 2:
            break
    return read_n / felt_n


def _judge_scale(settings: Laikago, ratios: Floats) -> Finding:
    typical = float(np.median(ratios))
    if dead := [LEGS[leg] for leg in range(4) if not ratios[leg] > max(DEAD_SHARE * typical, DEAD_RATIO)]:
        return Finding("foot forces", False, f"{', '.join(dead)} felt no push; check the foot's sensor")
    text = f"they read {typical:.2f} of the push that the knees feel"
    if SOUND_RATIOS[0] < typical < SOUND_RATIOS[1]:
        return Finding("foot forces", True, text)
    fix = setting("laikago", "foot_force_scale", round(settings.foot_force_scale / typical, 3))
    return Finding("foot forces", False, f"{text}; {fix}")


def _judge_zeros(settings: Laikago, zeros_n: Floats) -> Finding:
    error_n = np.abs(zeros_n - settings.foot_force_zero_n).max()
    text = f"up to {error_n:.0f} N in the air"
    if error_n < MAX_ZERO_ERROR_N:
        return Finding("foot zeros", True, text)
    return Finding(
        "foot zeros", False, f"{text}; {setting('laikago', 'foot_force_zero_n', zeros_n.round().tolist())}"
    )
