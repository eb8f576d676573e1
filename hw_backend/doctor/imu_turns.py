"""Records three known turns of the trunk, and judges whether an IMU's readings agree with them."""

import math
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

from visloco.hw_backend.doctor import prompts
from visloco.hw_backend.doctor.robot_under_test import UP, RobotUnderTest
from visloco.runtime.record_types import Records
from visloco.runtime.records import Sensors
from visloco.runtime.robot.model import GRAVITY_MPS2

BEGUN_RAD, DONE_RAD = math.radians(4), math.radians(15)
MIN_ALIGNMENT = 0.85  # This is a cosine. A hand strays, but a wrong axis gives 0 or -1.
MAX_GRAVITY_ERROR_MPS2 = 1.5
MAX_GYRO_ERROR_SHARE = 0.5  # A wrong unit is off by a factor of 57.

Sample = TypeVar("Sample")


def record_turns(
    robot: RobotUnderTest, sample: Callable[[], Sample]
) -> tuple[list[Sample], list[list[Sample]]]:
    """Return a sample of each tick at rest, and of each tick of each turn."""
    rest = [sample() for _ in robot.ticks(0.5)]
    return rest, [_record_turn(robot, prompt, sample) for prompt in prompts.TILTS]


def _record_turn(robot: RobotUnderTest, prompt: prompts.Prompt, sample: Callable[[], Sample]) -> list[Sample]:
    start = robot.sensors.quaternion.copy()

    def turned_rad() -> float:
        """This is the same whatever the quaternion's order and axes."""
        return 2 * math.acos(min(abs(float(start @ robot.sensors.quaternion)), 1.0))

    samples: list[Sample] = []
    for _ in robot.until(prompt):
        if turned_rad() < BEGUN_RAD:
            samples.clear()
        samples.append(sample())
        if turned_rad() > DONE_RAD:
            break
    for _ in robot.until(prompts.LEVEL):
        if turned_rad() < BEGUN_RAD:
            break
    robot.run(0.5)
    return samples


def agree(still: Records[Sensors], turns: Iterable[Records[Sensors]]) -> bool:
    """Say whether attitude, gyroscope and accelerometer fit each other and the turns that were asked for."""
    if not np.allclose(np.linalg.norm(still["quaternion"], axis=1), 1, atol=0.05):
        return False
    up = _attitude(still[-1:]).inv().apply(UP)[0]
    gravity_error_mps2 = np.linalg.norm(still["accel_body_mps2"].mean(axis=0) - GRAVITY_MPS2 * up)
    if not (up[2] > MIN_ALIGNMENT and gravity_error_mps2 < MAX_GRAVITY_ERROR_MPS2):
        return False
    for axis, turn in enumerate(turns):
        attitudes = _attitude(turn[[0, -1]])
        turned_rad = (attitudes[0].inv() * attitudes[1]).as_rotvec()
        rates_radps = turn["gyro_body_radps"] - still["gyro_body_radps"].mean(axis=0)
        error_rad = np.linalg.norm(np.diff(turn["time_s"]) @ rates_radps[1:] - turned_rad)
        size_rad = np.linalg.norm(turned_rad)
        if not (turned_rad[axis] > MIN_ALIGNMENT * size_rad and error_rad < MAX_GYRO_ERROR_SHARE * size_rad):
            return False
    return True


def _attitude(readings: Records[Sensors]) -> Any:
    return Rotation.from_quat(np.roll(readings["quaternion"], -1, axis=1))
