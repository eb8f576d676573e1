"""The control board's side of the protocol, on loopback, behind a cable that can be made bad."""

import math
import random
import socket
from collections import deque
from typing import NamedTuple

import numpy as np

from visloco.hw_backend.laikago import packets
from visloco.hw_backend.laikago.packets import JOINT_SLOTS, LOW_COMMAND, LOW_STATE, Packet, intact, seal
from visloco.runtime.config.laikago import Laikago, axes_matrix
from visloco.runtime.errors import VislocoError
from visloco.runtime.legacy_records import AnyRecord
from visloco.runtime.record_types import Floats

LOOPBACK = "127.0.0.1"
Address = tuple[str, int]


class Cable(NamedTuple):
    """What happens to packets, in each direction."""

    loss: float = 0.0  # share that vanish
    corruption: float = 0.0  # share with one bit flipped
    delay_s: float = 0.0


class Board:
    """It streams states to whoever sent the last sound command. `build` gives its units, axes and signs."""

    def __init__(self, build: Laikago, cable: Cable, seed: int = 0, port: int = 0) -> None:
        self.cable = cable
        self.counters = dict.fromkeys(("commands", "bad_commands", "states", "timeouts", "resumptions"), 0)
        self.state = Packet(LOW_STATE)
        self.state.fields["level"] = packets.LOW_LEVEL
        self.state.fields["motors"]["i_reserve"][0] = packets.EMULATOR_MARK
        self._build = build
        self._imu_from_body = axes_matrix(build.imu_axes).T
        self._signs, self._offsets_rad = np.ravel(build.joint_signs), np.ravel(build.joint_offsets_rad)
        self._random = random.Random(seed)
        self._inbound: deque[tuple[float, bytes, Address]] = deque()
        self._outbound: deque[tuple[float, bytes, Address]] = deque()
        self.command, self._incoming = Packet(LOW_COMMAND), Packet(LOW_COMMAND)
        self._command_s = -math.inf
        self._torque_nm: Floats | None = None
        self._timed_out = False
        self._host: Address | None = None
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind((LOOPBACK, port))
        except OSError as error:
            self._socket.close()
            raise VislocoError(f"cannot use UDP port {port}: {error.strerror}") from None
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]

    def torque_nm(self, now_s: float) -> Floats | None:
        """What the motors are to do now; None is their brake. As on the real board, it does not latch."""
        while True:
            try:
                self._carry(self._inbound, now_s, *self._socket.recvfrom(2048))
            except BlockingIOError:
                break
        while self._inbound and self._inbound[0][0] <= now_s:
            self._obey(*self._inbound.popleft())
        if self._torque_nm is not None and now_s - self._command_s >= packets.BOARD_TIMEOUT_S:
            self.counters["timeouts"] += 1
            self._torque_nm, self._timed_out = None, True
        return self._torque_nm

    def report(self, sensors: AnyRecord, now_s: float) -> None:
        if self._host is not None:
            self._fill(sensors, now_s)
            self._carry(self._outbound, now_s, bytes(self.state.data), self._host)
            self.counters["states"] += 1
        while self._outbound and self._outbound[0][0] <= now_s:
            self._socket.sendto(*self._outbound.popleft()[1:])

    def close(self) -> None:
        self._socket.close()

    def _carry(
        self, queue: deque[tuple[float, bytes, Address]], now_s: float, data: bytes, host: Address
    ) -> None:
        if self._random.random() < self.cable.loss:
            return
        if data and self._random.random() < self.cable.corruption:
            damaged = bytearray(data)
            damaged[self._random.randrange(len(data))] ^= 1 << self._random.randrange(8)
            data = bytes(damaged)
        early_s = min(self.cable.delay_s, 0.4 * packets.SEND_PERIOD_S)  # so that jitter adds no whole step
        queue.append((now_s + self.cable.delay_s - early_s, data, host))

    def _obey(self, arrival_s: float, data: bytes, host: Address) -> None:
        command = self._incoming
        if len(data) == len(command.data):
            command.data[:] = data
        if len(data) != len(command.data) or not intact(command.words) or data[0] != packets.LOW_LEVEL:
            self.counters["bad_commands"] += 1
            return
        self.counters["commands"] += 1
        self.command, self._incoming = command, self.command
        self._host, self._command_s = host, arrival_s
        motors = command.fields["motors"][JOINT_SLOTS]
        # Nobody knows the real board's gain units, so there is nothing to emulate: a gain gets the brake.
        gains = motors["position_stiffness"].any() or motors["velocity_stiffness"].any()
        servo = (motors["mode"] == packets.SERVO).all() and np.isfinite(motors["torque"]).all()
        self._torque_nm = (self._signs * motors["torque"]).reshape(4, 3) if servo and not gains else None
        self.counters["resumptions"] += self._timed_out and self._torque_nm is not None  # the host's fault
        self._timed_out = False

    def _fill(self, sensors: AnyRecord, now_s: float) -> None:
        state, build, to_imu = self.state.fields, self._build, self._imu_from_body
        w, (x, y, z) = float(sensors["quaternion"][0]), (to_imu @ sensors["quaternion"][1:]).tolist()
        state["quaternion"] = (w, x, y, z) if build.quaternion_order == "wxyz" else (x, y, z, w)
        state["rpy_deg"] = (
            math.degrees(math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))),
            math.degrees(math.asin(min(max(2 * (w * y - z * x), -1), 1))),
            math.degrees(math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))),
        )
        gyro_radps = to_imu @ sensors["gyro_body_radps"]
        state["gyroscope"] = np.degrees(gyro_radps) if build.gyro_unit == "deg/s" else gyro_radps
        state["acceleration"] = build.accel_sign * (to_imu @ sensors["accel_body_mps2"])
        motors = state["motors"][JOINT_SLOTS]
        motors["mode"] = packets.BRAKE if self._torque_nm is None else packets.SERVO
        motors["position"] = self._signs * (sensors["joint_rad"].ravel() - self._offsets_rad)
        motors["velocity"] = self._signs * sensors["joint_radps"].ravel()
        motors["torque"] = self._signs * sensors["joint_torque_nm"].ravel()
        motors["temperature"] = sensors["motor_temperature_c"].ravel()
        state["foot_force"] = (sensors["foot_force_n"] + build.foot_force_zero_n) / build.foot_force_scale
        state["tick"] = round(now_s / packets.TICK_S[build.tick_unit]) % 2**32
        state["remote"][build.estop_byte] = build.estop_mask if sensors["estop"] else 0
        seal(self.state.words)


def free_port() -> int:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])
