"""The Laikago's control board, on loopback."""

import math
import random
import socket
from pathlib import Path
from typing import Any

import numpy as np

from visloco.hw_backend.emulator.cable import Cable, PacketQueue
from visloco.hw_backend.laikago import packets
from visloco.hw_backend.laikago.identity import identify
from visloco.hw_backend.laikago.packets import JOINT_SLOTS, LowCommand, LowState
from visloco.hw_backend.link import confirmation, datagram
from visloco.hw_backend.link.datagram import Packet, intact, seal
from visloco.runtime.config import Settings
from visloco.runtime.config.laikago import Laikago, axes_matrix
from visloco.runtime.errors import VislocoError
from visloco.runtime.record_types import Flags, Floats
from visloco.runtime.records import Sensors

LOOPBACK = "127.0.0.1"
MAX_DATAGRAM_BYTES = 2048


class LaikagoBoard:
    """It streams states to whoever sent the last sound command. `actual` gives its units, axes and signs."""

    autonomous = False

    def __init__(self, actual: Laikago | None, cable: Cable, seed: int = 0, port: int = 0) -> None:
        actual, draws = actual or Laikago(address=LOOPBACK), random.Random(seed)
        self.inbound, self.outbound = PacketQueue(cable, draws), PacketQueue(cable, draws)
        self.counters = dict.fromkeys(("commands", "bad_commands", "states", "timeouts", "resumptions"), 0)
        self.state = Packet(LowState)
        self.state.fields.level = datagram.LOW_LEVEL
        self.state.fields.motors["i_reserve"][0] = datagram.EMULATOR_MARK
        self._actual = actual
        self._imu_from_body = axes_matrix(actual.imu_axes).T
        self._signs, self._offsets_rad = np.ravel(actual.joint_signs), np.ravel(actual.joint_offsets_rad)
        self.command, self._incoming = Packet(LowCommand), Packet(LowCommand)
        self._command_s = -math.inf
        self._torque_nm: Floats | None = None
        self._timed_out = False
        self._sender = (LOOPBACK, 0)  # The last sound command came from here.
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind((LOOPBACK, port))
        except OSError as error:
            self._socket.close()
            raise VislocoError(f"cannot use UDP port {port}: {error.strerror}") from None
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]

    def link_tables(self, folder: Path) -> dict[str, dict[str, Any]]:
        link = {"address": LOOPBACK, "port": self.port, "local_port": free_port()}
        return {"laikago": link | {"confirmation": folder / "confirmed.json"}}

    def confirm(self, settings: Settings) -> None:
        assert settings.laikago
        confirmation.confirm(settings.laikago, identify(settings.laikago, emulated=True))

    def torque_nm(self, now_s: float) -> Floats | None:
        """As on the real board, the brake that follows a timeout does not latch."""
        while True:
            try:
                data, sender = self._socket.recvfrom(MAX_DATAGRAM_BYTES)
            except BlockingIOError:
                break
            if self._load(data):
                self._sender = sender
            self.inbound.put(data, now_s)
        for arrival_s, data in self.inbound.arrivals(now_s):
            self._obey(data, arrival_s)
        if self._torque_nm is not None and now_s - self._command_s >= packets.BOARD_TIMEOUT_S:
            self.counters["timeouts"] += 1
            self._torque_nm, self._timed_out = None, True
        return self._torque_nm

    def lights(self) -> Flags:
        return self.command.fields.led

    def report(self, sensors: Sensors, now_s: float) -> None:
        if self.counters["commands"]:
            self._fill(sensors, now_s)
            self.outbound.put(bytes(self.state.data), now_s)
            self.counters["states"] += 1
        for _, data in self.outbound.arrivals(now_s):
            self._socket.sendto(data, self._sender)

    def close(self) -> None:
        self._socket.close()

    def _load(self, data: bytes) -> bool:
        """Put a datagram in `_incoming`, and say whether it is a sound command."""
        if len(data) != len(self._incoming.data):
            return False
        self._incoming.data[:] = data
        return intact(self._incoming.words) and self._incoming.fields.level == datagram.LOW_LEVEL

    def _obey(self, data: bytes, arrival_s: float) -> None:
        if not self._load(data):
            self.counters["bad_commands"] += 1
            return
        self.counters["commands"] += 1
        self.command, self._incoming, self._command_s = self._incoming, self.command, arrival_s
        motors = self.command.fields.motors[JOINT_SLOTS]
        # Nobody knows the real board's gain units, so a command with a gain gets the brake.
        gains = motors["position_stiffness"].any() or motors["velocity_stiffness"].any()
        servo = (motors["mode"] == packets.SERVO).all() and np.isfinite(motors["torque"]).all()
        self._torque_nm = (self._signs * motors["torque"]).reshape(4, 3) if servo and not gains else None
        if self._timed_out and self._torque_nm is not None:  # The host should have latched its brake.
            self.counters["resumptions"] += 1
        self._timed_out = False

    def _fill(self, sensors: Sensors, now_s: float) -> None:
        state, actual, to_imu = self.state.fields, self._actual, self._imu_from_body
        w, (x, y, z) = float(sensors.quaternion[0]), (to_imu @ sensors.quaternion[1:]).tolist()
        state.quaternion[:] = (w, x, y, z) if actual.quaternion_order == "wxyz" else (x, y, z, w)
        state.rpy_deg[:] = (
            math.degrees(math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))),
            math.degrees(math.asin(min(max(2 * (w * y - z * x), -1), 1))),
            math.degrees(math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))),
        )
        gyro_radps = to_imu @ sensors.gyro_body_radps
        state.gyroscope[:] = np.degrees(gyro_radps) if actual.gyro_unit == "deg/s" else gyro_radps
        state.acceleration[:] = actual.accel_sign * (to_imu @ sensors.accel_body_mps2)
        motors = state.motors[JOINT_SLOTS]
        motors["mode"] = packets.BRAKE if self._torque_nm is None else packets.SERVO
        motors["position"] = self._signs * (sensors.joint_rad.ravel() - self._offsets_rad)
        motors["velocity"] = self._signs * sensors.joint_radps.ravel()
        motors["torque"] = self._signs * sensors.joint_torque_nm.ravel()
        motors["temperature"] = sensors.motor_temperature_c.ravel()
        state.foot_force[:] = (sensors.foot_force_n + actual.foot_force_zero_n) / actual.foot_force_scale
        state.tick = round(now_s / packets.TICK_S[actual.tick_unit]) % packets.TICK_WRAP
        state.remote[actual.estop_byte] = actual.estop_mask if sensors.estop else 0
        seal(self.state.words)


def free_port() -> int:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])
