"""Predicts the trunk and the joints over the link's delay, so that torques suit the moment when they act.

This is a Smith predictor. The torques that are still on their way were meant to give known accelerations,
and those are integrated.
"""

import math
from typing import Annotated

from visloco.runtime.control.attitude import euler_rates
from visloco.runtime.control.delay import LAGS
from visloco.runtime.control.estimate import (
    POSITION,
    VELOCITY,
    Body,
    Estimate,
    centre_of_mass,
    position,
    velocity,
)
from visloco.runtime.faults import MAX_DELAY_S
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.records import CONTROL_PERIOD_S, Sensors
from visloco.runtime.robot.model import CALF, GRAVITY_MPS2, HIP, THIGH
from visloco.runtime.vectors import (
    UP,
    ZERO,
    Vec,
    clamp,
    cross,
    norm,
    put,
    rotate,
    set_rotation,
    unrotate,
    vec,
)

# The four legs' joints are the first four parts. The trunk moves in `odom`, and turns in `body`.
TRUNK_MOVING, TRUNK_TURNING, PARTS = 4, 5, 6
HARMLESS_S = 0.006
# The trunk alone answers a quick torque, and an MPC that counted on the legs' inertia would shake it under
# delay. For each second of the prediction, the inverse inertia about each axis grows by this share.
LIGHTENING_PER_S = (150.0, 30.0, 30.0)
LEARNING_S = 2.0
RESPONSE_MARGIN, LEAST_RESPONSE = 1.25, 0.3  # A leg whose response is underrated shakes.
LONGEST_PREDICTION_S = 1.5 * MAX_DELAY_S  # This is enough to sit down with.


class Prediction(Record):
    ahead_s: float
    for_mpc: Estimate
    body: Body  # The MPC counts on less inertia, the longer the delay.
    # A leg does not follow a jerk of the trunk, so the legs are given a trunk that keeps its speed.
    for_legs: Estimate
    sensors: Sensors
    meant: Annotated[Floats, LAGS, PARTS, 3]  # A ring of the accelerations that each tick asked for.
    newest: int
    # For hip, thigh and knee, these sums say what share of the meant acceleration a free leg really gets.
    got: Annotated[Floats, 3]
    asked: Annotated[Floats, 3]
    last_radps: Annotated[Floats, 4, 3]


@kernel
def predict(prediction: Prediction, estimate: Estimate, sensors: Sensors, delay_s: float, body: Body) -> None:
    """Call once a tick, and then say what the tick means to do, with `mean_to` and `mean_to_push`."""
    delay_s = min(delay_s, LONGEST_PREDICTION_S)
    # A short delay is left as it is. Past that, the prediction soon catches up with the whole delay.
    prediction.ahead_s = ahead_s = max(min(2 * (delay_s - HARMLESS_S), delay_s - CONTROL_PERIOD_S / 2), 0.0)
    _learn_response(prediction, estimate, sensors, delay_s)
    prediction.sensors = sensors
    for leg in range(4):
        dq = vec(sensors.joint_radps[leg])
        turned_rad, gained_radps = _still_to_come(prediction, leg, delay_s)
        turned_rad, gained_radps = (
            _as_joints_respond(prediction, turned_rad),
            _as_joints_respond(prediction, gained_radps),
        )
        put(prediction.sensors.joint_rad[leg], vec(sensors.joint_rad[leg]) + dq * ahead_s + turned_rad)
        put(prediction.sensors.joint_radps[leg], dq + gained_radps)

    prediction.for_legs = estimate
    _displace(prediction.for_legs, velocity(estimate) * ahead_s, vec(estimate.spin_body_radps) * ahead_s)
    prediction.for_mpc = prediction.for_legs
    moved_m, gained_mps = _still_to_come(prediction, TRUNK_MOVING, delay_s)
    turned_rad, gained_radps = _still_to_come(prediction, TRUNK_TURNING, delay_s)
    _displace(prediction.for_mpc, moved_m, turned_rad)
    put(prediction.for_mpc.mean[VELOCITY], velocity(estimate) + gained_mps)
    put(prediction.for_mpc.spin_body_radps, vec(estimate.spin_body_radps) + gained_radps)

    prediction.body = body
    for axis in range(3):
        prediction.body.inverse_inertia_body[axis, axis] *= 1 + LIGHTENING_PER_S[axis] * ahead_s
    prediction.newest = (prediction.newest + 1) % LAGS


@kernel
def mean_to(prediction: Prediction, part: int, acceleration: Vec) -> None:
    """Note the acceleration that this tick's torques are meant to give."""
    put(
        prediction.meant[prediction.newest, part], acceleration if math.isfinite(norm(acceleration)) else ZERO
    )


@kernel
def mean_to_push(prediction: Prediction, ground_force_odom_n: Floats, balancing: bool) -> None:
    """Note what the MPC's forces are meant to do to the trunk."""
    coming, body = prediction.for_mpc, prediction.body
    force_n, moment_nm = UP * (-GRAVITY_MPS2 * body.mass_kg), ZERO
    for leg in range(4):
        lever_m = vec(coming.foot_odom_m[leg]) - centre_of_mass(coming, body)
        force_n = force_n + vec(ground_force_odom_n[leg])
        moment_nm = moment_nm + cross(lever_m, vec(ground_force_odom_n[leg]))
    mean_to(prediction, TRUNK_MOVING, force_n * (1 / body.mass_kg) if balancing else ZERO)
    mean_to(
        prediction, TRUNK_TURNING, rotate(body.inverse_inertia_body, unrotate(coming.rotation, moment_nm))
    )


@kernel
def _learn_response(prediction: Prediction, estimate: Estimate, sensors: Sensors, delay_s: float) -> None:
    """Rotors that the robot's file leaves out make a leg slower than it is meant to be."""
    due = prediction.newest - int(delay_s / CONTROL_PERIOD_S)
    for joint in range(3):
        prediction.got[joint] *= 1 - CONTROL_PERIOD_S / LEARNING_S
        prediction.asked[joint] *= 1 - CONTROL_PERIOD_S / LEARNING_S
        for leg in range(4):
            meant, now_radps = prediction.meant[due, leg, joint], sensors.joint_radps[leg, joint]
            if not estimate.contact[leg]:
                prediction.got[joint] += meant * (now_radps - prediction.last_radps[leg, joint])
                prediction.asked[joint] += meant**2 * estimate.step_s
            prediction.last_radps[leg, joint] = now_radps


@kernel
def _as_joints_respond(prediction: Prediction, meant: Vec) -> Vec:
    return Vec(
        meant.x * _response(prediction, HIP),
        meant.y * _response(prediction, THIGH),
        meant.z * _response(prediction, CALF),
    )


@kernel
def _response(prediction: Prediction, joint: int) -> float:
    if prediction.asked[joint] <= 0:
        return 1.0
    return clamp(RESPONSE_MARGIN * prediction.got[joint] / prediction.asked[joint], LEAST_RESPONSE, 1.0)


@kernel
def _displace(estimate: Estimate, moved_odom_m: Vec, turned_body_rad: Vec) -> None:
    put(estimate.mean[POSITION], position(estimate) + moved_odom_m)
    put(estimate.rpy_rad, vec(estimate.rpy_rad) + euler_rates(vec(estimate.rpy_rad), turned_body_rad))
    set_rotation(estimate.rotation, vec(estimate.rpy_rad))


@kernel
def _still_to_come(prediction: Prediction, part: int, delay_s: float) -> tuple[Vec, Vec]:
    """The distance and the speed that the torques on their way will add within `ahead_s`."""
    moved = gained = ZERO
    for age in range(LAGS):
        begins_s = max(delay_s - (age + 1) * CONTROL_PERIOD_S, 0.0)
        ends_s = min(delay_s - age * CONTROL_PERIOD_S, prediction.ahead_s)
        if ends_s > begins_s:
            gain = vec(prediction.meant[prediction.newest - age, part]) * (ends_s - begins_s)
            moved, gained = moved + gain * (prediction.ahead_s - (begins_s + ends_s) / 2), gained + gain
    return moved, gained
