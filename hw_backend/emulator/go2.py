"""A Go2's side of DDS, on loopback. It has no timeout, so its last command stays in force for ever."""

import random
from pathlib import Path
from typing import Any

import numpy as np

from visloco.hw_backend.emulator import go2_controller
from visloco.hw_backend.emulator.cable import Cable, PacketQueue
from visloco.hw_backend.go2 import messages, packets
from visloco.hw_backend.go2.dds import Participant
from visloco.hw_backend.go2.link import EMULATOR_IDENTITY
from visloco.hw_backend.go2.packets import COMMAND_CDR, JOINT_SLOTS, STATE_CDR, LowCommand, LowState
from visloco.hw_backend.link import confirmation
from visloco.hw_backend.link.datagram import EMULATOR_MARK, LOW_LEVEL, Packet, intact, seal
from visloco.runtime.config import Settings
from visloco.runtime.config.go2 import LOOPBACK_INTERFACE, Go2
from visloco.runtime.daemon.linux import CONTROL_PRIORITY
from visloco.runtime.record_types import Flags, Floats, blank
from visloco.runtime.records import Sensors
from visloco.runtime.vectors import euler_angles

DOMAIN = 1  # A real robot has 0.
COMMAND_DEPTH = 16
LEAST_BRAKING_NMSPRAD = 1.0  # A command that does nothing but damp this firmly gets the simulator's brake.

# These figures are made up, since Unitree publishes none.
BATTERY_PERCENT, CELLS, CELL_MV, IDLE_A = 90, 8, 3700, 1.0
FOOT_SCALES, FOOT_ZEROS, FOOT_DRIFT_COUNTS, FOOT_DRIFT_S = (0.6, 1.6), (40.0, 120.0), 15.0, 40.0
REMOTE_HEAD = (0x55, 0x51)


class Go2Board:
    """`actual` gives its domain, its remote's emergency button and the scale of its foot sensors."""

    def __init__(
        self,
        actual: Go2 | None,
        cable: Cable,
        seed: int = 0,
        built_in: bool = True,
        battery_percent: int | None = None,
    ) -> None:
        actual, draws = actual or Go2(interface=LOOPBACK_INTERFACE), random.Random(seed)
        self.domain = actual.domain if "domain" in actual.model_fields_set else DOMAIN
        self.inbound, self.outbound = PacketQueue(cable, draws), PacketQueue(cable, draws)
        # A conflict is a command that came while the built-in controller ran.
        self.counters = dict.fromkeys(
            ("commands", "bad_commands", "states", "conflicts", "longest_hold_us"), 0
        )
        self.command, self._incoming = packets.new_command(packets.DAMPING_NMSPRAD), Packet(LowCommand)
        self.state = _new_state(BATTERY_PERCENT if battery_percent is None else battery_percent)
        self.foot_scale = np.array(actual.foot_force_scale or [draws.uniform(*FOOT_SCALES) for _ in range(4)])
        self._foot_zero = np.array([draws.uniform(*FOOT_ZEROS) for _ in range(4)])
        self._estop_mask = packets.button_mask(actual.estop_button)
        self._sensors, self._driven_s = blank(Sensors), 0.0

        loopback = Go2(interface=LOOPBACK_INTERFACE, domain=self.domain)  # Never the settings' interface.
        self._participant = Participant(loopback, CONTROL_PRIORITY + 1)
        self._commands = self._participant.reader(packets.COMMAND_TOPIC, messages.LowCmd, COMMAND_DEPTH)
        self._states = self._participant.writer(packets.STATE_TOPIC, messages.LowState)
        self._controller = go2_controller.BuiltInController(self._participant, built_in)

    @property
    def autonomous(self) -> bool:
        return self._controller.running

    def link_tables(self, folder: Path) -> dict[str, dict[str, Any]]:
        link = {"interface": LOOPBACK_INTERFACE, "domain": self.domain}
        return {"go2": link | {"confirmation": folder / "confirmed.json"}}

    def confirm(self, settings: Settings) -> None:
        assert settings.go2
        confirmation.confirm(settings.go2, EMULATOR_IDENTITY)

    def torque_nm(self, now_s: float) -> Floats | None:
        self._controller.serve(now_s)
        if self._driven_s:  # This is how long a command that drives the motors has stayed in force.
            held_us = round(1e6 * (now_s - self._driven_s))
            self.counters["longest_hold_us"] = max(self.counters["longest_hold_us"], held_us)
        for sample in self._commands.take():
            if COMMAND_CDR.unpack(sample.cdr, self._incoming.data):
                self.inbound.put(bytes(self._incoming.data), now_s)
        for _, data in self.inbound.arrivals(now_s):
            self._obey(data, now_s)
        if self.autonomous and self.counters["states"]:
            self._follow_built_in()
        return None if self._only_damps() else self._motor_torque_nm()

    def lights(self) -> Flags:
        return self.command.fields.led

    def report(self, sensors: Sensors, now_s: float) -> None:
        self._sensors = sensors
        self._fill(sensors)
        self.outbound.put(bytes(self.state.data), now_s)
        self.counters["states"] += 1
        for _, data in self.outbound.arrivals(now_s):
            self._states.write(STATE_CDR.pack(data))

    def close(self) -> None:
        self._participant.close()

    def _obey(self, data: bytes, now_s: float) -> None:
        command = self._incoming
        command.data[:] = data
        motors = command.fields.motors[JOINT_SLOTS]
        finite = np.isfinite(motors["tau"] + motors["q"] + motors["dq"] + motors["kp"] + motors["kd"]).all()
        if not (intact(command.words) and command.fields.level_flag == LOW_LEVEL and finite):
            self.counters["bad_commands"] += 1
        elif self.autonomous:
            self.counters["conflicts"] += 1
        else:
            self.counters["commands"] += 1
            self.command, self._incoming = command, self.command
            self._driven_s = 0.0 if self._only_damps() else now_s

    def _follow_built_in(self) -> None:
        motors, self._driven_s = self.command.fields.motors[JOINT_SLOTS], 0.0
        motors["q"] = self._controller.target_rad(self._sensors.joint_rad)
        motors["mode"], motors["dq"], motors["tau"] = packets.DRIVE_MODE, 0.0, 0.0
        motors["kp"], motors["kd"] = go2_controller.STIFFNESS_NMPRAD, go2_controller.DAMPING_NMSPRAD

    def _only_damps(self) -> bool:
        motors = self.command.fields.motors[JOINT_SLOTS]
        if motors["tau"].any() or motors["kp"].any() or motors["dq"].any():
            return False
        return bool(motors["kd"].min() >= LEAST_BRAKING_NMSPRAD and motors["mode"].all())

    def _motor_torque_nm(self) -> Floats:
        motors, sensors = self.command.fields.motors[JOINT_SLOTS], self._sensors
        spring_nm = motors["kp"] * (motors["q"] - sensors.joint_rad.ravel())
        damping_nm = motors["kd"] * (motors["dq"] - sensors.joint_radps.ravel())
        torque_nm: Floats = (motors["mode"] == packets.DRIVE_MODE) * (motors["tau"] + spring_nm + damping_nm)
        return torque_nm.reshape(4, 3)

    def _fill(self, sensors: Sensors) -> None:
        state = self.state.fields
        imu, motors = state.imu, state.motors[JOINT_SLOTS]
        imu.quaternion[:], imu.rpy[:] = sensors.quaternion, euler_angles(sensors.quaternion)
        imu.gyroscope[:], imu.accelerometer[:] = sensors.gyro_body_radps, sensors.accel_body_mps2
        motors["q"], motors["dq"] = sensors.joint_rad.ravel(), sensors.joint_radps.ravel()
        motors["tau_est"], motors["fault_bits"] = sensors.joint_torque_nm.ravel(), sensors.motor_fault.ravel()
        motors["temperature"] = sensors.motor_temperature_c.ravel()
        zero = self._foot_zero + FOOT_DRIFT_COUNTS * np.sin(sensors.time_s / FOOT_DRIFT_S + self._foot_zero)
        state.foot_counts[:] = (zero + sensors.foot_force_n / self.foot_scale).clip(
            0, packets.MAX_FOOT_COUNTS
        )
        state.tick = round(1000 * sensors.time_s) % 2**32
        state.remote.buttons = self._estop_mask if sensors.estop else 0
        seal(self.state.words)


def _new_state(battery_percent: int) -> Packet[LowState]:
    packet = Packet(LowState)
    state = packet.fields
    state.head[:], state.remote.head[:] = packets.HEAD, REMOTE_HEAD
    state.motors["mode"][JOINT_SLOTS] = packets.DRIVE_MODE
    state.motors[packets.SPARE_SLOT].lost = EMULATOR_MARK
    state.battery.percent, state.battery.cells_mv[:CELLS] = battery_percent, CELL_MV
    state.power_v, state.power_a = CELLS * CELL_MV / 1000, IDLE_A
    return packet
