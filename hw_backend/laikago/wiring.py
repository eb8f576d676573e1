"""Converts between the board's units, axes and signs and ours."""

import math

import numpy as np

from visloco.hw_backend.laikago.packets import BRAKE, LOW_COMMAND, LOW_STATE, Packet, Words, seal
from visloco.runtime.config.laikago import Laikago, axes_matrix
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import SENSORS, STATE, AnyRecord, AnyRecords, blank, floats, layout
from visloco.runtime.record_types import Floats
from visloco.runtime.records import LegState
from visloco.runtime.robot.laikago import TORQUE_LIMIT_NM

# The sensors drift, so each foot's zero follows what it reads in the air, before it could land early.
ZEROING_PHASES = (0.2, 0.5)
ZEROING_GAIN = 0.1  # of the reading, each tick
ZEROING_STEP_N = 1.0  # at most: a stubbed toe is not drift
PULL_N = -20.0  # a foot cannot pull, so this is drift in any phase

WIRING = layout(
    body_from_imu=floats(3, 3),
    gyro_scale=float,
    accel_sign=float,
    w_index=int,
    x_index=int,
    joint_sign=floats(4, 3),
    joint_offset_rad=floats(4, 3),
    foot_scale=float,
    foot_zero_n=floats(4),
    foot_force_n=floats(4),  # the last reading
    estop_byte=int,
    estop_mask=int,
)


class Wiring:
    """Building one compiles the kernels, so that no tick has to."""

    def __init__(self, settings: Laikago) -> None:
        self._boxed = _new_wiring(settings)
        self._sensors: AnyRecord = None
        self._boxed_sensors = np.zeros(1, SENSORS)
        self.decode(Packet(LOW_STATE), blank(SENSORS))
        self.encode(blank(STATE), Packet(LOW_COMMAND))
        self.zero_feet(blank(STATE))
        self._boxed = _new_wiring(settings)

    def decode(self, packet: Packet, sensors: AnyRecord) -> bool:
        """Fill `sensors`, all but its time, from a LOW_STATE. True if every motor reports its brake."""
        if sensors is not self._sensors:
            self._sensors, self._boxed_sensors = sensors, np.frombuffer(sensors, SENSORS)
        return _decode(packet.boxed, self._boxed, self._boxed_sensors)

    def encode(self, state: AnyRecord, packet: Packet) -> bool:
        """Put the torques of a STATE in a LOW_COMMAND and seal it. False if one is not finite."""
        return _encode(state["torque_nm"], self._boxed, packet.boxed, packet.words)

    def zero_feet(self, state: AnyRecord) -> None:
        _zero_feet(state["leg_state"], state["phase"], self._boxed)


def _new_wiring(settings: Laikago) -> AnyRecords:
    boxed = np.zeros(1, WIRING)
    wiring = boxed[0]
    wiring["body_from_imu"] = axes_matrix(settings.imu_axes)
    wiring["gyro_scale"] = math.radians(1) if settings.gyro_unit == "deg/s" else 1.0
    wiring["accel_sign"] = settings.accel_sign
    wiring["w_index"], wiring["x_index"] = map(settings.quaternion_order.index, "wx")
    wiring["joint_sign"], wiring["joint_offset_rad"] = settings.joint_signs, settings.joint_offsets_rad
    wiring["foot_scale"], wiring["foot_zero_n"] = settings.foot_force_scale, settings.foot_force_zero_n
    wiring["estop_byte"], wiring["estop_mask"] = settings.estop_byte, settings.estop_mask
    return boxed


@kernel
def _decode(packets: AnyRecords, wirings: AnyRecords, readings: AnyRecords) -> bool:
    packet, wiring, sensors = packets[0], wirings[0], readings[0]
    _decode_imu(packet, wiring, sensors)
    braked = True
    for leg in range(4):
        for joint in range(3):
            motor, sign = packet.motors[1 + 3 * leg + joint], wiring.joint_sign[leg, joint]
            sensors.joint_rad[leg, joint] = sign * motor.position + wiring.joint_offset_rad[leg, joint]
            sensors.joint_radps[leg, joint] = sign * motor.velocity
            sensors.joint_torque_nm[leg, joint] = sign * motor.torque
            sensors.motor_temperature_c[leg, joint] = motor.temperature
            braked &= motor.mode == BRAKE
        force_n = wiring.foot_scale * packet.foot_force[leg] - wiring.foot_zero_n[leg]
        sensors.foot_force_n[leg] = wiring.foot_force_n[leg] = force_n
    sensors.estop = packet.remote[wiring.estop_byte] & wiring.estop_mask != 0
    return braked


@kernel
def _decode_imu(packet: AnyRecord, wiring: AnyRecord, sensors: AnyRecord) -> None:
    sensors.quaternion[0] = packet.quaternion[wiring.w_index]
    for row in range(3):
        turn = gyro = accel = 0.0
        for column in range(3):
            share = wiring.body_from_imu[row, column]
            turn += share * packet.quaternion[wiring.x_index + column]
            gyro += share * packet.gyroscope[column]
            accel += share * packet.acceleration[column]
        sensors.quaternion[1 + row] = turn
        sensors.gyro_body_radps[row] = wiring.gyro_scale * gyro
        sensors.accel_body_mps2[row] = wiring.accel_sign * accel


@kernel
def _encode(torques_nm: Floats, wirings: AnyRecords, packets: AnyRecords, words: Words) -> bool:
    wiring, packet = wirings[0], packets[0]
    for leg in range(4):
        for joint in range(3):
            torque_nm, limit_nm = torques_nm[leg, joint], TORQUE_LIMIT_NM[joint]
            if not np.isfinite(torque_nm):
                return False
            torque_nm = min(max(torque_nm, -limit_nm), limit_nm)
            packet.motors[1 + 3 * leg + joint].torque = wiring.joint_sign[leg, joint] * torque_nm
    seal(words)
    return True


@kernel
def _zero_feet(leg_state: AnyRecords, phase: Floats, wirings: AnyRecords) -> None:
    wiring = wirings[0]
    for leg in range(4):
        force_n = wiring.foot_force_n[leg]
        swinging = leg_state[leg] == LegState.SWING
        airborne = swinging and ZEROING_PHASES[0] < phase[leg] < ZEROING_PHASES[1]
        if np.isfinite(force_n) and (airborne or force_n < PULL_N):
            wiring.foot_zero_n[leg] += min(max(ZEROING_GAIN * force_n, -ZEROING_STEP_N), ZEROING_STEP_N)
