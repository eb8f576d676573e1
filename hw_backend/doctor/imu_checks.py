"""The doctor's check of the IMU: record three known turns, then find the settings that explain them."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
from scipy.spatial.transform import Rotation

from visloco.hw_backend.doctor import gestures
from visloco.hw_backend.doctor.checkup import Checkup, Finding, setting
from visloco.hw_backend.laikago.packets import LOW_STATE, Packet
from visloco.hw_backend.laikago.wiring import Wiring
from visloco.runtime.config.laikago import Axis, Laikago, axes_matrix
from visloco.runtime.legacy_records import SENSORS, AnyRecords, blank
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import GRAVITY_MPS2

BEGUN_RAD, DONE_RAD = math.radians(4), math.radians(15)
MIN_ALIGNMENT = 0.85  # cosine: a hand strays, but a wrong axis gives 0 or -1
UP = np.array([0.0, 0.0, 1.0])

Take = list[tuple[float, bytes]]  # arrival time and datagram


def check_imu(checkup: Checkup) -> Finding:
    rest = [_sample(checkup) for _ in checkup.ticks(0.5)]
    turns = [_record_turn(checkup, gesture) for gesture in gestures.TILTS]
    settings = checkup.settings
    if _explains(settings, rest, turns):
        return Finding("IMU", True, f"gyroscope in {settings.gyro_unit}; axes, attitude and gravity agree")
    for guess in _guesses():
        if _explains(settings.model_copy(update=guess), rest, turns):
            wrong = [
                setting(name, value) for name, value in guess.items() if value != getattr(settings, name)
            ]
            return Finding("IMU", False, "; ".join(wrong))
    return Finding("IMU", False, "no settings explain it; start level and still, and turn one way at a time")


def up_body(checkup: Checkup) -> Floats:
    """The vertical by the accelerometer, or the body's z while that cannot be believed."""
    accel_mps2 = checkup.mean("accel_body_mps2", 0.2)
    return accel_mps2 if accel_mps2[2] > MIN_ALIGNMENT * GRAVITY_MPS2 else UP


def _sample(checkup: Checkup) -> tuple[float, bytes]:
    return checkup.link.port.state_s, bytes(checkup.link.port.state.data)


def _record_turn(checkup: Checkup, gesture: gestures.Gesture) -> Take:
    start = checkup.sensors["quaternion"].copy()

    def turned_rad() -> float:  # the same whatever the order and axes
        return 2 * math.acos(min(abs(start @ checkup.sensors["quaternion"]), 1.0))

    take: Take = []
    for _ in checkup.until(gesture):
        if turned_rad() < BEGUN_RAD:
            take.clear()
        take.append(_sample(checkup))
        if turned_rad() > DONE_RAD:
            break
    for _ in checkup.until(gestures.LEVEL):
        if turned_rad() < BEGUN_RAD:
            break
    checkup.run(0.5)
    return take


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


def _explains(settings: Laikago, rest: Take, turns: list[Take]) -> bool:
    still = _decode(settings, rest)
    if not np.allclose(np.linalg.norm(still["quaternion"], axis=1), 1, atol=0.05):
        return False
    up = _attitude(still[-1:]).inv().apply(UP)[0]
    gravity_error_mps2 = np.linalg.norm(still["accel_body_mps2"].mean(axis=0) - GRAVITY_MPS2 * up)
    if not (up[2] > MIN_ALIGNMENT and gravity_error_mps2 < 1.5):
        return False
    for axis, take in enumerate(turns):
        turn = _decode(settings, take)
        attitudes = _attitude(turn[[0, -1]])
        turned_rad = (attitudes[0].inv() * attitudes[1]).as_rotvec()
        rates_radps = turn["gyro_body_radps"] - still["gyro_body_radps"].mean(axis=0)
        error_rad = np.linalg.norm(np.diff(turn["time_s"]) @ rates_radps[1:] - turned_rad)
        size_rad = np.linalg.norm(turned_rad)
        if not (turned_rad[axis] > MIN_ALIGNMENT * size_rad and error_rad < 0.5 * size_rad):
            return False
    return True


def _attitude(readings: AnyRecords) -> Any:
    return Rotation.from_quat(np.roll(readings["quaternion"], -1, axis=1))


def _decode(settings: Laikago, take: Take) -> AnyRecords:
    wiring, packet, sensors = Wiring(settings), Packet(LOW_STATE), blank(SENSORS)
    readings = np.zeros(len(take), SENSORS)
    for index, (sensors["time_s"], packet.data[:]) in enumerate(take):
        wiring.decode(packet, sensors)
        readings[index] = sensors
    return readings
