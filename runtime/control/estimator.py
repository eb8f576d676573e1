"""The trunk's attitude, position and velocity from the IMU, the joints and the foot forces.

A Kalman filter tracks position, velocity, accelerometer bias and the four feet. The accelerometer predicts
and the planted feet correct. The three axes have the same noise, so they share one 7 × 7 covariance.
"""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, flags, floats, integers, layout
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import FOOT_RADIUS_M, FORE, GRAVITY_MPS2, SIDE
from visloco.runtime.robot.legacy_kinematics import jacobian, knee_axis, leg_points
from visloco.runtime.vectors import (
    UP,
    ZERO,
    Vec,
    clamp,
    cross,
    dot,
    norm,
    put,
    rotate,
    set_rotation,
    shorten,
    vec,
    wrap,
)

POSITION, VELOCITY, BIAS, FEET, SIZE = 0, 1, 2, 3, 7

ATTITUDE_GAIN = 0.03  # a tick; balances the IMU's attitude noise against its gyroscope's bias
YAW_ZEROING_TICKS = 100
LONGEST_STEP_S = 0.03
ACCEL_NOISE = 0.05  # m/s in a second, like the three below in their own units
BIAS_NOISE = 0.02
PLANTED_NOISE = 0.002
FREE_NOISE = 10.0
SLIP_NOISE = 0.15  # for each m/s by which a planted foot seems to move faster than STILL_MPS
STILL_MPS = 0.12
KINEMATIC_NOISE_M = 0.001
UNREST_NOISE = 0.7  # for each m/s at which the ground has lately moved
UNREST_S = 2.0
CREEP_S, CREEP_MPS = 0.1, (0.04, 0.2)  # less is noise, and more counts no more
SETTLING_TICKS = 2  # a foot still sinks and skids just after it lands

ESTIMATE = layout(
    time_s=float,
    step_s=float,  # since the reading before; 0 if this one is not new
    readings=int,
    rpy_rad=floats(3),  # yaw starts at 0 and is not wrapped
    yaw_offset_rad=float,  # the IMU's yaw, less ours
    feet_yaw_rad=float,
    rotation=floats(3, 3),  # odom from body
    spin_body_radps=floats(3),
    mean=floats(SIZE, 3),
    covariance=floats(SIZE, SIZE),
    gain=floats(SIZE),
    foot_odom_m=floats(4, 3),
    foot_odom_mps=floats(4, 3),
    contact=flags(4),
    pressed_ticks=integers(4),
    creep_odom_mps=floats(4, 3),  # of each planted foot, smoothed
    unrest_mps=float,  # how fast the ground has lately moved under the feet
)


@kernel
def position(estimate: AnyRecord) -> Vec:
    return vec(estimate.mean[POSITION])


@kernel
def velocity(estimate: AnyRecord) -> Vec:
    return vec(estimate.mean[VELOCITY])


@kernel
def euler_angles(quaternion: Floats) -> Vec:
    w, x, y, z = quaternion[0], quaternion[1], quaternion[2], quaternion[3]
    return Vec(
        math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        math.asin(clamp(2 * (w * y - z * x), -1.0, 1.0)),
        math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
    )


@kernel
def _euler_rates(rpy_rad: Vec, spin_body_radps: Vec) -> Vec:
    c, s = math.cos(rpy_rad.x), math.sin(rpy_rad.x)
    yaw_rate = (s * spin_body_radps.y + c * spin_body_radps.z) / max(math.cos(rpy_rad.y), 0.1)
    pitch_rate = c * spin_body_radps.y - s * spin_body_radps.z
    return Vec(spin_body_radps.x + math.sin(rpy_rad.y) * yaw_rate, pitch_rate, yaw_rate)


@kernel
def _track_attitude(estimate: AnyRecord, sensors: AnyRecord) -> None:
    measured, spin = euler_angles(sensors.quaternion), vec(sensors.gyro_body_radps)
    rpy = vec(estimate.rpy_rad)
    rpy = rpy + _euler_rates(rpy, (spin + vec(estimate.spin_body_radps)) * 0.5) * estimate.step_s
    averaging = 1 / estimate.readings
    if estimate.readings <= YAW_ZEROING_TICKS:
        estimate.yaw_offset_rad += averaging * wrap(measured.z - estimate.yaw_offset_rad - rpy.z)
    error = measured - rpy - UP * estimate.yaw_offset_rad
    rpy = rpy + Vec(wrap(error.x), error.y, wrap(error.z)) * max(ATTITUDE_GAIN, averaging)
    put(estimate.rpy_rad, Vec(wrap(rpy.x), rpy.y, rpy.z))
    put(estimate.spin_body_radps, spin)
    set_rotation(estimate.rotation, rpy)


@kernel
def _cancel_yaw_drift(estimate: AnyRecord, feet_fixed: bool) -> None:
    """Feet that stand still do not turn, whatever the IMU says."""
    along = across = ZERO
    for leg in range(4):
        along = along + vec(estimate.foot_odom_m[leg]) * FORE[leg]
        across = across + vec(estimate.foot_odom_m[leg]) * SIDE[leg]
    feet_yaw_rad = math.atan2(along.y - across.x, along.x + across.y)
    turned_rad = wrap(feet_yaw_rad - estimate.feet_yaw_rad)
    if feet_fixed and abs(turned_rad) < 0.02:
        estimate.yaw_offset_rad += 0.5 * turned_rad * estimate.step_s
    else:
        estimate.feet_yaw_rad = feet_yaw_rad


@kernel
def _sense_contact(estimate: AnyRecord, sensors: AnyRecord, threshold_n: Floats) -> None:
    for leg in range(4):
        force_n = sensors.foot_force_n[leg]
        pressed = force_n > threshold_n[leg] * (0.5 if estimate.contact[leg] else 1.0)
        estimate.pressed_ticks[leg] = estimate.pressed_ticks[leg] + 1 if pressed else 0
        # Noise alone passes the threshold now and then, but never twice running or twice over.
        estimate.contact[leg] = estimate.pressed_ticks[leg] > 1 or force_n > 2 * threshold_n[leg]


@kernel
def _integrate(covariance: Floats, target: int, source: int, step_s: float) -> None:
    """Carry `target += source * step_s` through the covariance."""
    for i in range(SIZE):
        covariance[target, i] += step_s * covariance[source, i]
    for i in range(SIZE):
        covariance[i, target] += step_s * covariance[i, source]


@kernel
def _predict(estimate: AnyRecord, sensors: AnyRecord) -> None:
    mean, covariance, step_s = estimate.mean, estimate.covariance, estimate.step_s
    acceleration = (
        rotate(estimate.rotation, vec(sensors.accel_body_mps2)) - UP * GRAVITY_MPS2 - vec(mean[BIAS])
    )
    put(mean[POSITION], position(estimate) + (velocity(estimate) + acceleration * (step_s / 2)) * step_s)
    put(mean[VELOCITY], velocity(estimate) + acceleration * step_s)
    _integrate(covariance, POSITION, VELOCITY, step_s)
    _integrate(covariance, VELOCITY, BIAS, -step_s)
    covariance[VELOCITY, VELOCITY] += ACCEL_NOISE**2 * step_s
    covariance[BIAS, BIAS] += BIAS_NOISE**2 * step_s


@kernel
def _correct(estimate: AnyRecord, foot: int, foot_from_trunk_m: Vec) -> None:
    mean, covariance, gain = estimate.mean, estimate.covariance, estimate.gain
    for i in range(SIZE):
        gain[i] = covariance[i, foot] - covariance[i, POSITION]
    variance = gain[foot] - gain[POSITION] + KINEMATIC_NOISE_M**2
    surprise = foot_from_trunk_m - (vec(mean[foot]) - position(estimate))
    for i in range(SIZE):
        put(mean[i], vec(mean[i]) + surprise * (gain[i] / variance))
        for j in range(SIZE):
            covariance[i, j] -= gain[i] * gain[j] / variance


@kernel
def _feel_unrest(estimate: AnyRecord, leg: int, slip_mps: Vec, planted: bool) -> None:
    """A foot slips for a moment, but one that keeps moving stands on ground that moves."""
    creep = vec(estimate.creep_odom_mps[leg])
    creep = creep + (shorten(slip_mps, CREEP_MPS[1]) - creep) * (estimate.step_s / CREEP_S)
    put(estimate.creep_odom_mps[leg], creep if planted else ZERO)
    if planted:
        estimate.unrest_mps = max(estimate.unrest_mps, norm(creep) - CREEP_MPS[0])


@kernel
def _observe_leg(estimate: AnyRecord, sensors: AnyRecord, leg: int, planted: bool, fixed: bool) -> Vec:
    """Correct the estimate by one leg, and return the foot's offset from the trunk."""
    q, dq, spin = vec(sensors.joint_rad[leg]), vec(sensors.joint_radps[leg]), vec(estimate.spin_body_radps)
    foot_body, columns = leg_points(leg, q)[2], jacobian(leg, q)
    foot_body_mps = columns[0] * dq.x + columns[1] * dq.y + columns[2] * dq.z + cross(spin, foot_body)
    foot_mps = velocity(estimate) + rotate(estimate.rotation, foot_body_mps)
    put(estimate.foot_odom_mps[leg], foot_mps)

    # The foot is a ball that rolls as the calf turns, by 5% of the way that the trunk moves.
    # Under a robot that stands, the gyroscope's bias alone would roll it away.
    calf_spin = rotate(estimate.rotation, spin + Vec(dq.x, 0.0, 0.0) + knee_axis(q) * (dq.y + dq.z))
    rolling_mps = ZERO if fixed else cross(calf_spin, UP * FOOT_RADIUS_M)
    foot = FEET + leg
    put(estimate.mean[foot], vec(estimate.mean[foot]) + rolling_mps * estimate.step_s)
    slip = foot_mps - rolling_mps
    noise = PLANTED_NOISE + SLIP_NOISE * max(math.sqrt(dot(slip, slip)) - STILL_MPS, 0.0)
    noise += UNREST_NOISE * estimate.unrest_mps
    _feel_unrest(estimate, leg, slip, planted)
    estimate.covariance[foot, foot] += (noise if planted else FREE_NOISE) ** 2 * estimate.step_s

    offset = rotate(estimate.rotation, foot_body)
    _correct(estimate, foot, offset)
    return offset


@kernel
def _rest(estimate: AnyRecord) -> None:
    """With no foot to go by, the accelerometer alone would run away."""
    put(estimate.mean[VELOCITY], ZERO)
    estimate.unrest_mps = 0.0
    for i in range(SIZE):
        for j in range(SIZE):
            estimate.covariance[i, j] = 0.0
        estimate.covariance[i, i] = 1.0 if i >= FEET else 0.0 if i == POSITION else 0.01


@kernel
def update_estimate(
    estimate: AnyRecord,
    sensors: AnyRecord,
    threshold_n: Floats,
    stance: Floats,
    resting: bool,
    feet_fixed: bool,
) -> None:
    """Take in one reading. `stance` marks the legs that are meant to be on the ground."""
    first = estimate.readings == 0
    estimate.step_s = 0.0 if first else clamp(sensors.time_s - estimate.time_s, 0.0, LONGEST_STEP_S)
    if estimate.step_s == 0.0 and not first:
        return
    estimate.time_s = sensors.time_s
    estimate.readings += 1
    _track_attitude(estimate, sensors)
    _sense_contact(estimate, sensors, threshold_n)
    if resting or first:
        _rest(estimate)
    _predict(estimate, sensors)
    estimate.unrest_mps *= 1 - estimate.step_s / UNREST_S
    for leg in range(4):
        planted = stance[leg] != 0 and estimate.pressed_ticks[leg] > SETTLING_TICKS
        put(estimate.foot_odom_m[leg], _observe_leg(estimate, sensors, leg, planted, feet_fixed))
    for leg in range(4):
        put(estimate.foot_odom_m[leg], vec(estimate.foot_odom_m[leg]) + position(estimate))
    _cancel_yaw_drift(estimate, feet_fixed)
