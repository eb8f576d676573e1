"""The doctor's check of the IMU. It records three known turns, and finds the settings that explain them."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from visloco.hw_backend.doctor.findings import Finding, setting
from visloco.hw_backend.doctor.imu_turns import agree, record_turns
from visloco.hw_backend.laikago.packets import LowState
from visloco.hw_backend.laikago.wiring import Wiring
from visloco.hw_backend.link.datagram import Packet
from visloco.runtime.config.laikago import Axis, axes_matrix
from visloco.runtime.record_types import Records, blank, blanks
from visloco.runtime.records import Sensors

if TYPE_CHECKING:
    from visloco.hw_backend.doctor.laikago.under_test import LaikagoUnderTest

Samples = list[tuple[float, bytes]]  # Each is a time of arrival and a datagram.


def check_imu(robot: "LaikagoUnderTest") -> Finding:
    port = robot.link.port
    rest, turns = record_turns(robot, lambda: (port.state_s, bytes(port.state.data)))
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
    return agree(_decode(wiring, rest), (_decode(wiring, turn) for turn in turns))


def _decode(wiring: Wiring, samples: Samples) -> Records[Sensors]:
    packet, sensors = Packet(LowState), blank(Sensors)
    readings = blanks(Sensors, len(samples))
    for index, (sensors.time_s, packet.data[:]) in enumerate(samples):
        wiring.decode(packet, sensors)
        readings[index] = sensors
    return readings
