"""Estimates the trunk's attitude, position and velocity from the IMU, the joints and the foot forces.

A Kalman filter tracks position, velocity, accelerometer bias and the four feet. The accelerometer predicts
and the planted feet correct. The three axes have the same noise, so they share one 7 × 7 covariance.
"""

import math

from visloco.runtime.control.attitude import cancel_yaw_drift, track_attitude
from visloco.runtime.control.estimate import (
    BIAS,
    FEET,
    POSITION,
    ROWS,
    VELOCITY,
    Estimate,
    position,
    velocity,
)
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Flags, Floats
from visloco.runtime.records import Sensors
from visloco.runtime.robot.kinematics import foot_position, jacobian, knee_axis
from visloco.runtime.robot.model import GRAVITY_MPS2, Robot
from visloco.runtime.vectors import UP, ZERO, Vec, clamp, cross, norm, put, rotate, shorten, vec

LONGEST_STEP_S = 0.03
SETTLING_TICKS = 2  # A foot still sinks and skids just after it lands.

# Each of these says how far a quantity wanders in one second, in its own unit.
VELOCITY_NOISE = 0.05
BIAS_NOISE = 0.02
PLANTED_FOOT_NOISE = 0.002
FREE_FOOT_NOISE = 10.0
SLIP_NOISE = 0.15  # This is added for each m/s by which a planted foot seems faster than STILL_MPS.
MOVING_GROUND_NOISE = 0.7  # This is added for each m/s at which the ground has lately moved.

KINEMATIC_NOISE_M = 0.001
RESTING_VARIANCE, UNKNOWN_FOOT_VARIANCE = 0.01, 1.0
STILL_MPS = 0.12
CREEP_SMOOTHING_S = 0.1
SLOWEST_CREEP_MPS, FASTEST_CREEP_MPS = 0.04, 0.2  # A slower one is noise, and a faster one is a slip.
GROUND_SPEED_FADING_S = 2.0


@kernel
def update_estimate(
    estimate: Estimate,
    sensors: Sensors,
    threshold_n: Floats,
    stance: Flags,
    resting: bool,
    feet_fixed: bool,
    robot: Robot,
) -> None:
    """Take in one reading.

    `stance` marks the legs that are meant to be on the ground. The robot is `resting` when its feet do not
    balance it, and its feet are fixed while it stands.
    """
    first = estimate.readings == 0
    estimate.step_s = 0.0 if first else clamp(sensors.time_s - estimate.time_s, 0.0, LONGEST_STEP_S)
    if estimate.step_s == 0.0 and not first:
        return
    estimate.time_s = sensors.time_s
    estimate.readings += 1
    track_attitude(estimate, sensors, estimate.step_s < LONGEST_STEP_S)
    _sense_contact(estimate, sensors, threshold_n)
    if resting or first:
        _assume_rest(estimate)
    _predict(estimate, sensors)
    estimate.ground_speed_mps *= 1 - estimate.step_s / GROUND_SPEED_FADING_S
    for leg in range(4):
        planted = stance[leg] != 0 and estimate.pressed_ticks[leg] > SETTLING_TICKS
        put(estimate.foot_odom_m[leg], _observe_leg(estimate, sensors, leg, planted, feet_fixed, robot))
    # The trunk's position is known only once all four legs have corrected it.
    for leg in range(4):
        put(estimate.foot_odom_m[leg], vec(estimate.foot_odom_m[leg]) + position(estimate))
    cancel_yaw_drift(estimate, feet_fixed)


@kernel
def is_finite(estimate: Estimate) -> bool:
    total = estimate.yaw_offset_rad + norm(vec(estimate.rpy_rad))
    for row in range(ROWS):
        total += norm(vec(estimate.mean[row]))
    return math.isfinite(total)


@kernel
def _sense_contact(estimate: Estimate, sensors: Sensors, threshold_n: Floats) -> None:
    """A foot that is in contact stays so until its force falls to half of the threshold."""
    for leg in range(4):
        force_n = sensors.foot_force_n[leg]
        pressed = force_n > threshold_n[leg] * (0.5 if estimate.contact[leg] else 1.0)
        estimate.pressed_ticks[leg] = estimate.pressed_ticks[leg] + 1 if pressed else 0
        # Noise alone passes the threshold now and then, but not on two ticks in a row, nor by double.
        estimate.contact[leg] = estimate.pressed_ticks[leg] > 1 or force_n > 2 * threshold_n[leg]


@kernel
def _assume_rest(estimate: Estimate) -> None:
    """With no planted foot to correct it, the integral of the accelerometer would run away."""
    put(estimate.mean[VELOCITY], ZERO)
    # A trunk that sinks or rises under this assumption makes its feet seem to creep.
    estimate.ground_speed_mps = 0.0
    for leg in range(4):
        put(estimate.creep_odom_mps[leg], ZERO)
    covariance = estimate.covariance
    for i in range(ROWS):
        for j in range(ROWS):
            covariance[i, j] = 0.0
    covariance[VELOCITY, VELOCITY] = covariance[BIAS, BIAS] = RESTING_VARIANCE
    for foot in range(FEET, ROWS):
        covariance[foot, foot] = UNKNOWN_FOOT_VARIANCE


@kernel
def _predict(estimate: Estimate, sensors: Sensors) -> None:
    mean, covariance, step_s = estimate.mean, estimate.covariance, estimate.step_s
    measured = rotate(estimate.rotation, vec(sensors.accel_body_mps2))
    acceleration = measured - UP * GRAVITY_MPS2 - vec(mean[BIAS])
    put(mean[POSITION], position(estimate) + (velocity(estimate) + acceleration * (step_s / 2)) * step_s)
    put(mean[VELOCITY], velocity(estimate) + acceleration * step_s)
    _integrate(covariance, POSITION, VELOCITY, step_s)
    _integrate(covariance, VELOCITY, BIAS, -step_s)
    covariance[VELOCITY, VELOCITY] += VELOCITY_NOISE**2 * step_s
    covariance[BIAS, BIAS] += BIAS_NOISE**2 * step_s


@kernel
def _integrate(covariance: Floats, target: int, source: int, step_s: float) -> None:
    """Carry `target += source * step_s` through the covariance."""
    for i in range(ROWS):
        covariance[target, i] += step_s * covariance[source, i]
    for i in range(ROWS):
        covariance[i, target] += step_s * covariance[i, source]


@kernel
def _observe_leg(
    estimate: Estimate, sensors: Sensors, leg: int, planted: bool, fixed: bool, robot: Robot
) -> Vec:
    """Correct the estimate by one leg, and return the foot's offset from the trunk."""
    q, dq, spin = vec(sensors.joint_rad[leg]), vec(sensors.joint_radps[leg]), vec(estimate.spin_body_radps)
    foot_body_m, columns = foot_position(robot, leg, q), jacobian(robot, leg, q)
    foot_body_mps = columns[0] * dq.x + columns[1] * dq.y + columns[2] * dq.z + cross(spin, foot_body_m)
    foot_mps = velocity(estimate) + rotate(estimate.rotation, foot_body_mps)
    put(estimate.foot_odom_mps[leg], foot_mps)

    # The foot is a ball that rolls as the calf turns, by about 5% of the way that the trunk moves.
    # Under a robot that stands, the gyroscope's bias alone would roll it away.
    calf_spin = rotate(estimate.rotation, spin + Vec(dq.x, 0.0, 0.0) + knee_axis(q) * (dq.y + dq.z))
    rolling_mps = ZERO if fixed else cross(calf_spin, UP * robot.foot_radius_m)
    foot = FEET + leg
    put(estimate.mean[foot], vec(estimate.mean[foot]) + rolling_mps * estimate.step_s)

    slip_mps = foot_mps - rolling_mps
    noise = PLANTED_FOOT_NOISE + SLIP_NOISE * max(norm(slip_mps) - STILL_MPS, 0.0)
    noise += MOVING_GROUND_NOISE * estimate.ground_speed_mps
    _track_ground_speed(estimate, leg, slip_mps, planted)
    estimate.covariance[foot, foot] += (noise if planted else FREE_FOOT_NOISE) ** 2 * estimate.step_s

    offset_m = rotate(estimate.rotation, foot_body_m)
    _correct(estimate, foot, offset_m)
    return offset_m


@kernel
def _track_ground_speed(estimate: Estimate, leg: int, slip_mps: Vec, planted: bool) -> None:
    """A foot may slip for a moment, but one that keeps moving stands on ground that moves."""
    if not planted:
        put(estimate.creep_odom_mps[leg], ZERO)
        return
    creep = vec(estimate.creep_odom_mps[leg])
    creep = creep + (shorten(slip_mps, FASTEST_CREEP_MPS) - creep) * (estimate.step_s / CREEP_SMOOTHING_S)
    put(estimate.creep_odom_mps[leg], creep)
    estimate.ground_speed_mps = max(estimate.ground_speed_mps, norm(creep) - SLOWEST_CREEP_MPS)


@kernel
def _correct(estimate: Estimate, foot: int, foot_from_trunk_m: Vec) -> None:
    """Apply the Kalman update for a measurement of one foot's position, less the trunk's."""
    mean, covariance, gain = estimate.mean, estimate.covariance, estimate.gain
    for i in range(ROWS):
        gain[i] = covariance[i, foot] - covariance[i, POSITION]
    variance = gain[foot] - gain[POSITION] + KINEMATIC_NOISE_M**2
    innovation = foot_from_trunk_m - (vec(mean[foot]) - position(estimate))
    for i in range(ROWS):
        put(mean[i], vec(mean[i]) + innovation * (gain[i] / variance))
        for j in range(ROWS):
            covariance[i, j] -= gain[i] * gain[j] / variance
