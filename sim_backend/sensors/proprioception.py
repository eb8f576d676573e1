"""From PyBullet's state to the truth, and from the truth to noisy sensor readings."""

import math
from typing import Any

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, AnyRecords, floats, layout
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import GRAVITY_MPS2, HIP_BODY_M, LINK_M, SIDE, THIGH_OFFSET_M

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w, as in PyBullet

# Where each sensor's channels begin in a row of noise.
ATTITUDE, GYRO, ACCEL, JOINT_SPEED, FOOT_FORCE = 0, 3, 6, 9, 21
NOISE_SIGMA = np.repeat([0.01, 0.05, 0.3, 0.1, 5.0], [3, 3, 3, 12, 4])
BIAS_SHARE = 0.2
YAW_DRIFT_RADPS = math.radians(1) / 60

# What the sensors measure and the truth leaves out, and how to read PyBullet's robot.
PROBE = layout(
    direction=floats(4, 3),
    offset_rad=floats(4, 3),
    centre_m=floats(3),
    axes_xyzw=floats(4),
    yaw_drift_radps=float,
    attitude_xyzw=floats(4),
    gyro_body_radps=floats(3),
    accel_body_mps2=floats(3),
    joint_radps=floats(4, 3),
    foot_force_n=floats(4),  # along the contact normals
    stuck_force_n=floats(4),  # what a stuck foot sensor reads; NaN for a sound one
)


class Noise:
    """Rows of sensor error, bias included, drawn many at a time."""

    def __init__(self, random: np.random.Generator, scale: float) -> None:
        self._random, self._sigma = random, scale * NOISE_SIGMA
        self._bias = self._sigma * random.uniform(-BIAS_SHARE, BIAS_SHARE, len(NOISE_SIGMA))
        self.yaw_drift_radps = scale * YAW_DRIFT_RADPS * random.choice([-1.0, 1.0])
        self._rows: list[Floats] = []

    def draw(self) -> Floats:
        if not self._rows:
            self._rows = list(
                self._bias + self._sigma * self._random.standard_normal((256, len(NOISE_SIGMA)))
            )
        return self._rows.pop()


@kernel
def _multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    return (
        a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
        a[3] * b[1] - a[0] * b[2] + a[1] * b[3] + a[2] * b[0],
        a[3] * b[2] + a[0] * b[1] - a[1] * b[0] + a[2] * b[3],
        a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
    )


@kernel
def _rotate(q: Quaternion, v: Vector) -> Vector:
    return _multiply(_multiply(q, (v[0], v[1], v[2], 0.0)), (-q[0], -q[1], -q[2], q[3]))[:3]


@kernel
def _read_trunk(
    probe: AnyRecord,
    truth: AnyRecord,
    pose: tuple[Vector, Quaternion],
    twist: tuple[Vector, Vector],
    elapsed_s: float,
) -> None:
    """Move PyBullet's pose and twist from the centre of mass to the body frame."""
    (centre_m, axes), (centre_mps, spin_radps) = pose, twist
    x, y, z, w = probe.axes_xyzw
    attitude = _multiply(axes, (-x, -y, -z, w))
    arm_m = _rotate(attitude, (probe.centre_m[0], probe.centre_m[1], probe.centre_m[2]))
    for axis in range(4):
        probe.attitude_xyzw[axis] = attitude[axis]
    for axis in range(3):
        column = _rotate(attitude, (1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)))
        probe.gyro_body_radps[axis] = probe.accel_body_mps2[axis] = 0.0
        for row in range(3):
            truth.rotation[row, axis] = column[row]
    for row in range(3):
        one, two = (row + 1) % 3, (row + 2) % 3
        speed_mps = centre_mps[row] - (spin_radps[one] * arm_m[two] - spin_radps[two] * arm_m[one])
        force_mps2 = (speed_mps - truth.velocity_mps[row]) / elapsed_s + GRAVITY_MPS2 * (row == 2)
        truth.position_m[row], truth.velocity_mps[row] = centre_m[row] - arm_m[row], speed_mps
        for axis in range(3):
            probe.gyro_body_radps[axis] += truth.rotation[row, axis] * spin_radps[row]
            probe.accel_body_mps2[axis] += truth.rotation[row, axis] * force_mps2


@kernel
def _place_leg(truth: AnyRecord, leg: int) -> None:
    hip_rad, thigh_rad, calf_rad = truth.joint_rad[leg]
    cos, sin = math.cos(hip_rad), math.sin(hip_rad)
    out_m, back_m, down_m = SIDE[leg] * THIGH_OFFSET_M, 0.0, 0.0
    for point in range(3):
        x_m = HIP_BODY_M[leg, 0] - back_m
        y_m, z_m = HIP_BODY_M[leg, 1] + cos * out_m + sin * down_m, sin * out_m - cos * down_m
        for axis in range(3):
            row = truth.rotation[axis]
            offset_m = row[0] * x_m + row[1] * y_m + row[2] * z_m
            truth.leg_points_m[leg, point, axis] = truth.position_m[axis] + offset_m
        back_m += LINK_M * math.sin(thigh_rad + point * calf_rad)
        down_m += LINK_M * math.cos(thigh_rad + point * calf_rad)


@kernel
def _read_legs(probe: AnyRecord, truth: AnyRecord, joint_states: Any) -> None:
    for leg in range(4):
        for joint in range(3):
            state, direction = joint_states[3 * leg + joint], probe.direction[leg, joint]
            truth.joint_rad[leg, joint] = direction * (state[0] - probe.offset_rad[leg, joint])
            probe.joint_radps[leg, joint] = direction * state[1]
        _place_leg(truth, leg)


@kernel
def _noisy_attitude(probe: AnyRecord, time_s: float, noise: Floats) -> Quaternion:
    x, y, z, w = probe.attitude_xyzw
    ex, ey, ez = noise[ATTITUDE] / 2, noise[ATTITUDE + 1] / 2, noise[ATTITUDE + 2] / 2
    scale = 1 / math.sqrt(1 + ex * ex + ey * ey + ez * ez)
    half_drift_rad = probe.yaw_drift_radps * time_s / 2
    drifted = _multiply((0.0, 0.0, math.sin(half_drift_rad), math.cos(half_drift_rad)), (x, y, z, w))
    return _multiply(drifted, (scale * ex, scale * ey, scale * ez, scale))


@kernel
def _measure(
    probe: AnyRecord, truth: AnyRecord, motors: AnyRecord, noise: Floats, sensors: AnyRecord
) -> None:
    """In 32 bits, as the robot's packets give them."""
    sensors.time_s = truth.time_s
    attitude = _noisy_attitude(probe, truth.time_s, noise)
    for axis in range(4):
        sensors.quaternion[(axis + 1) % 4] = np.float32(attitude[axis])
    for axis in range(3):
        sensors.gyro_body_radps[axis] = np.float32(probe.gyro_body_radps[axis] + noise[GYRO + axis])
        sensors.accel_body_mps2[axis] = np.float32(probe.accel_body_mps2[axis] + noise[ACCEL + axis])
    for leg in range(4):
        force_n, stuck_n = probe.foot_force_n[leg] + noise[FOOT_FORCE + leg], probe.stuck_force_n[leg]
        sensors.foot_force_n[leg] = np.float32(force_n if math.isnan(stuck_n) else stuck_n)
        for joint in range(3):
            error_radps = noise[JOINT_SPEED + 3 * leg + joint]
            sensors.joint_rad[leg, joint] = np.float32(truth.joint_rad[leg, joint])
            sensors.joint_radps[leg, joint] = np.float32(probe.joint_radps[leg, joint] + error_radps)
            sensors.joint_torque_nm[leg, joint] = np.float32(motors.torque_nm[leg, joint])
            sensors.motor_temperature_c[leg, joint] = np.float32(motors.temperature_c[leg, joint])


@kernel
def sense(
    probes: AnyRecords,
    truths: AnyRecords,
    motors: AnyRecords,
    sensors: AnyRecords,
    time_s: float,
    elapsed_s: float,
    pose: tuple[Vector, Quaternion],
    twist: tuple[Vector, Vector],
    joint_states: Any,
    noise: Floats,
) -> None:
    """Each record comes as an array of one, which Numba takes twenty times faster."""
    probe, truth = probes[0], truths[0]
    truth.time_s = time_s
    _read_trunk(probe, truth, pose, twist, elapsed_s)
    _read_legs(probe, truth, joint_states)
    _measure(probe, truth, motors[0], noise, sensors[0])
