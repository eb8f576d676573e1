"""Converts between the board's units, axes and signs and ours."""

import math
from typing import Annotated

import numpy as np

from visloco.hw_backend.laikago.packets import BRAKE, FIRST_JOINT_SLOT, LowCommand, LowState
from visloco.hw_backend.link.datagram import Packet, seal
from visloco.runtime.config.laikago import Laikago, axes_matrix
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Floats32, Record, blank
from visloco.runtime.records import LegState, Sensors, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import Vec, clamp, put, rotate

# The sensors drift, so each foot's zero follows what it reads in the air, before it could land early.
ZEROING_PHASES = (0.2, 0.5)
ZEROING_GAIN = 0.1  # Each tick takes this share of the reading into the zero.
MAX_ZEROING_STEP_N = 1.0  # A stubbed toe is not drift.
PULL_N = -20.0  # A foot cannot pull, so a reading below this is drift in any phase.


class ImuWiring(Record):
    body_from_imu: Annotated[Floats, 3, 3]
    gyro_scale: float
    accel_sign: float
    w_index: int  # This and the next are places in the board's quaternion.
    x_index: int


class JointWiring(Record):
    sign: Annotated[Floats, 4, 3]
    offset_rad: Annotated[Floats, 4, 3]
    torque_limit_nm: Annotated[Floats, 3]


class FootWiring(Record):
    scale: float
    zero_n: Annotated[Floats, 4]
    last_force_n: Annotated[Floats, 4]


class BoardWiring(Record):
    imu: ImuWiring
    joints: JointWiring
    feet: FootWiring
    estop_byte: int
    estop_mask: int


class Wiring:
    """Building one compiles the kernels, so that no tick has to."""

    def __init__(self, settings: Laikago, robot: Robot) -> None:
        self._wiring = blank(BoardWiring)
        self._joints, self._feet = self._wiring.joints, self._wiring.feet
        self.decode(Packet(LowState), blank(Sensors))
        self.encode(blank(State), Packet(LowCommand))
        self.zero_feet(blank(State))
        _configure(self._wiring, settings, robot)

    def decode(self, packet: Packet[LowState], sensors: Sensors) -> bool:
        """Fill all of `sensors` but its time, and say whether every motor reports its brake."""
        return _decode(packet.fields, self._wiring, sensors)

    def encode(self, state: State, packet: Packet[LowCommand]) -> bool:
        """Put the torques in the packet and seal it. Return False if one of them is not finite."""
        finite = _encode(state, self._joints, packet.fields)
        seal(packet.words)
        return finite

    def zero_feet(self, state: State) -> None:
        _zero_feet(state, self._feet)


def _configure(wiring: BoardWiring, settings: Laikago, robot: Robot) -> None:
    imu, joints, feet = wiring.imu, wiring.joints, wiring.feet
    imu.body_from_imu = axes_matrix(settings.imu_axes)
    imu.gyro_scale = math.radians(1) if settings.gyro_unit == "deg/s" else 1.0
    imu.accel_sign = settings.accel_sign
    imu.w_index, imu.x_index = map(settings.quaternion_order.index, "wx")
    joints.sign[:], joints.offset_rad[:] = settings.joint_signs, settings.joint_offsets_rad
    joints.torque_limit_nm = robot.torque_limit_nm
    feet.scale, feet.zero_n[:] = settings.foot_force_scale, settings.foot_force_zero_n
    wiring.estop_byte, wiring.estop_mask = settings.estop_byte, settings.estop_mask


@kernel
def _decode(packet: LowState, wiring: BoardWiring, sensors: Sensors) -> bool:
    _decode_imu(packet, wiring.imu, sensors)
    _decode_feet(packet, wiring.feet, sensors)
    sensors.estop = (packet.remote[wiring.estop_byte] & wiring.estop_mask) != 0
    return _decode_joints(packet, wiring.joints, sensors)


@kernel
def _decode_imu(packet: LowState, imu: ImuWiring, sensors: Sensors) -> None:
    quaternion = sensors.quaternion
    quaternion[0] = packet.quaternion[imu.w_index]
    quaternion[1], quaternion[2], quaternion[3] = _to_body(imu, packet.quaternion, imu.x_index)
    put(sensors.gyro_body_radps, _to_body(imu, packet.gyroscope, 0) * imu.gyro_scale)
    put(sensors.accel_body_mps2, _to_body(imu, packet.acceleration, 0) * imu.accel_sign)


@kernel
def _to_body(imu: ImuWiring, values: Floats32, first: int) -> Vec:
    """Turn the three values from `first` on into the body frame."""
    x, y, z = np.float64(values[first]), np.float64(values[first + 1]), np.float64(values[first + 2])
    return rotate(imu.body_from_imu, Vec(x, y, z))


@kernel
def _decode_feet(packet: LowState, feet: FootWiring, sensors: Sensors) -> None:
    for leg in range(4):
        force_n = feet.scale * packet.foot_force[leg] - feet.zero_n[leg]
        sensors.foot_force_n[leg] = feet.last_force_n[leg] = force_n


@kernel
def _decode_joints(packet: LowState, joints: JointWiring, sensors: Sensors) -> bool:
    all_braked = True
    for leg in range(4):
        for joint in range(3):
            motor, sign = packet.motors[FIRST_JOINT_SLOT + 3 * leg + joint], joints.sign[leg, joint]
            sensors.joint_rad[leg, joint] = sign * motor.position + joints.offset_rad[leg, joint]
            sensors.joint_radps[leg, joint] = sign * motor.velocity
            sensors.joint_torque_nm[leg, joint] = sign * motor.torque
            sensors.motor_temperature_c[leg, joint] = motor.temperature
            if motor.mode != BRAKE:
                all_braked = False
    return all_braked


@kernel
def _encode(state: State, joints: JointWiring, packet: LowCommand) -> bool:
    for leg in range(4):
        for joint in range(3):
            torque_nm, limit_nm = state.torque_nm[leg, joint], joints.torque_limit_nm[joint]
            if not np.isfinite(torque_nm):
                return False
            motor = packet.motors[FIRST_JOINT_SLOT + 3 * leg + joint]
            motor.torque = joints.sign[leg, joint] * clamp(torque_nm, -limit_nm, limit_nm)
    return True


@kernel
def _zero_feet(state: State, feet: FootWiring) -> None:
    for leg in range(4):
        force_n = feet.last_force_n[leg]
        swinging = state.leg_state[leg] == LegState.SWING
        airborne = swinging and ZEROING_PHASES[0] < state.phase[leg] < ZEROING_PHASES[1]
        if np.isfinite(force_n) and (airborne or force_n < PULL_N):
            feet.zero_n[leg] += clamp(ZEROING_GAIN * force_n, -MAX_ZEROING_STEP_N, MAX_ZEROING_STEP_N)
