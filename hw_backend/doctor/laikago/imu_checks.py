"""The doctor's check of the IMU. It records three known turns, and finds the settings that explain them."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
from scipy.spatial.transform import Rotation

from visloco.hw_backend.doctor import prompts
from visloco.hw_backend.doctor.findings import Finding, setting
from visloco.hw_backend.doctor.laikago.under_test import LaikagoUnderTest
from visloco.hw_backend.doctor.robot_under_test import UP
from visloco.hw_backend.laikago.packets import LowState, Packet
from visloco.hw_backend.laikago.wiring import Wiring
from visloco.runtime.config.laikago import Axis, axes_matrix
from visloco.runtime.record_types import Records, blank, blanks
from visloco.runtime.records import Sensors
from visloco.runtime.robot.model import GRAVITY_MPS2

BEGUN_RAD, DONE_RAD = math.radians(4), math.radians(15)
MIN_ALIGNMENT = 0.85  # This is a cosine. A hand strays, but a wrong axis gives 0 or -1.
MAX_GRAVITY_ERROR_MPS2 = 1.5
MAX_GYRO_ERROR_SHARE = 0.5  # A wrong unit is off by a factor of 57.

Samples = list[tuple[float, bytes]]  # Each is a time of arrival and a datagram.


def check_imu(robot: LaikagoUnderTest) -> Finding:
    rest = [_sample(robot) for _ in robot.ticks(0.5)]
    turns = [_record_turn(robot, prompt) for prompt in prompts.TILTS]
    settings = robot.settings
    if _explains(Wiring(settings, robot.model), rest, turns):
        return Finding("IMU", True, f"gyroscope in {settings.gyro_unit}; axes, attitude and gravity agree")
    for guess in _guesses():
        if _explains(Wiring(settings.model_copy(update=guess), robot.model), rest, turns):
            wrong = [
                setting("laikago", name, value)
                for name, value in guess.items()
                if value != getattr(settings, name)
            ]
            return Finding("IMU", False, "; ".join(wrong))
    return Finding("IMU", False, "no settings explain it; start level and still, and turn one way at a time")


def _sample(robot: LaikagoUnderTest) -> tuple[float, bytes]:
    return robot.link.port.state_s, bytes(robot.link.port.state.data)


def _record_turn(robot: LaikagoUnderTest, prompt: prompts.Prompt) -> Samples:
    start = robot.sensors.quaternion.copy()

    def turned_rad() -> float:
        """This is the same whatever the quaternion's order and axes."""
        return 2 * math.acos(min(abs(float(start @ robot.sensors.quaternion)), 1.0))

    samples: Samples = []
    for _ in robot.until(prompt):
        if turned_rad() < BEGUN_RAD:
            samples.clear()
        samples.append(_sample(robot))
        if turned_rad() > DONE_RAD:
            break
    for _ in robot.until(prompts.LEVEL):
        if turned_rad() < BEGUN_RAD:
            break
    robot.run(0.5)
    return samples


def _guesses() -> Iterator[dict[str, Any]]:
    frames = [
        axes for axes in itertools.permutations(get_args(Axis), 3) if np.linalg.det(axes_matrix(axes)) > 0.5
    ]
    choices = {
        "imu_axes": frames,
        "gyro_unit": ("deg/s", "rad/s"),
        "quaternion_order": ("wxyz", "xyzw"),
        "accel_sign": (1, -1),
    }
    return (dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values()))


def _explains(wiring: Wiring, rest: Samples, turns: list[Samples]) -> bool:
    still = _decode(wiring, rest)
    if not np.allclose(np.linalg.norm(still["quaternion"], axis=1), 1, atol=0.05):
        return False
    up = _attitude(still[-1:]).inv().apply(UP)[0]
    gravity_error_mps2 = np.linalg.norm(still["accel_body_mps2"].mean(axis=0) - GRAVITY_MPS2 * up)
    if not (up[2] > MIN_ALIGNMENT and gravity_error_mps2 < MAX_GRAVITY_ERROR_MPS2):
        return False
    for axis, samples in enumerate(turns):
        turn = _decode(wiring, samples)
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


def _decode(wiring: Wiring, samples: Samples) -> Records[Sensors]:
    packet, sensors = Packet(LowState), blank(Sensors)
    readings = blanks(Sensors, len(samples))
    for index, (sensors.time_s, packet.data[:]) in enumerate(samples):
        wiring.decode(packet, sensors)
        readings[index] = sensors
    return readings
