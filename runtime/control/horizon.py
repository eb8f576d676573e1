"""Fills the MPC's problem: which feet will be down and where, and how the body should move over them.

The problem's frame is the heading frame, with its origin at the centre of mass.
"""

import math

from visloco.runtime.control.estimator import position, velocity
from visloco.runtime.control.gait import (
    airborne,
    lift_in_s,
    next_swing_s,
    stance_s,
    swing_left_s,
)
from visloco.runtime.control.legs import pushing_torque
from visloco.runtime.control.posture import pose_over
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, floats, layout
from visloco.runtime.record_types import Floats
from visloco.runtime.records import CONTROL_PERIOD_S, LegState
from visloco.runtime.robot.laikago import TORQUE_LIMIT_NM
from visloco.runtime.vectors import (
    ZERO,
    Vec,
    clamp,
    cross,
    level,
    put,
    rotate,
    set_rotation,
    turn_z,
    unrotate,
    vec,
)

STEPS = 10
NEVER_S = 1e3
USUAL_STEP_S = 0.04  # the weights are those of a step this long
MAX_FORCE_N = 400.0
TORQUE_SHARE = 0.9  # the rest carries the leg itself
MOTOR_LIMITED_S = 0.1  # later the legs' present Jacobians no longer hold
SETTLING_S = 0.2  # of the velocity, on its way to the wanted one
AXES = (Vec(1.0, 0.0, 0.0), Vec(0.0, 1.0, 0.0), Vec(0.0, 0.0, 1.0))

BODY = layout(com_body_m=floats(3), inverse_inertia_body=floats(3, 3))

HORIZON = layout(
    rotation=floats(3, 3),  # heading from body
    # Each leg is in the air from lift_s to land_s, and again a cycle later.
    lift_s=floats(4),
    land_s=floats(4),
    cycle_s=float,
    swing_s=float,
    start_m=floats(4, 3),
    end_m=floats(4, 3),
    stride_m=floats(3),
    feet_m=floats(4, 3),
)


@kernel
def _schedule(horizon: AnyRecord, clock: AnyRecord, stepping: bool) -> None:
    horizon.swing_s = next_swing_s(clock)
    horizon.cycle_s = stance_s(clock) + horizon.swing_s if stepping else NEVER_S
    for leg in range(4):
        if airborne(clock, leg):
            horizon.lift_s[leg], horizon.land_s[leg] = -clock.in_air_s, swing_left_s(clock)
        else:
            horizon.lift_s[leg] = max(lift_in_s(clock, leg), 0.0) if stepping else NEVER_S
            horizon.land_s[leg] = horizon.lift_s[leg] + horizon.swing_s


@kernel
def _foot_at(horizon: AnyRecord, leg: int, time_s: float) -> tuple[Vec, bool]:
    """Where the foot is, taking a straight line through the air, and whether it is down."""
    start, end = vec(horizon.start_m[leg]), vec(horizon.end_m[leg])
    lift_s, land_s = horizon.lift_s[leg], horizon.land_s[leg]
    if time_s > land_s:
        start, end = end, end + vec(horizon.stride_m)
        land_s += horizon.cycle_s
        lift_s = land_s - horizon.swing_s
    share = (time_s - lift_s) / (land_s - lift_s)
    return start + (end - start) * clamp(share, 0.0, 1.0), not 0.0 <= share <= 1.0


@kernel
def _step_length_s(horizon: AnyRecord, time_s: float, usual_s: float) -> float:
    """Near `usual_s`, and such that a step ends just when a foot lifts or lands."""
    gap_s = NEVER_S
    for leg in range(4):
        again_s = horizon.land_s[leg] + horizon.cycle_s
        for switch_s in (horizon.lift_s[leg], horizon.land_s[leg], again_s - horizon.swing_s, again_s):
            if switch_s > time_s + 1e-6:
                gap_s = min(gap_s, switch_s - time_s)
    return max(gap_s / max(math.floor(gap_s / usual_s + 0.5), 1), CONTROL_PERIOD_S)


@kernel
def _pose_at(
    horizon: AnyRecord, time_s: float, posture: AnyRecord, body: AnyRecord, tuning: AnyRecord
) -> tuple[Vec, float]:
    for leg in range(4):
        put(horizon.feet_m[leg], _foot_at(horizon, leg, time_s)[0])
    return pose_over(horizon.feet_m, posture, vec(body.com_body_m), tuning)


@kernel
def _put_state(row: Floats, rpy: Vec, com: Vec, spin: Vec, com_velocity: Vec) -> None:
    for axis in range(3):
        row[axis], row[3 + axis] = rpy[axis], com[axis]
        row[6 + axis], row[9 + axis] = spin[axis], com_velocity[axis]


@kernel
def _set_body(problem: AnyRecord, horizon: AnyRecord, estimate: AnyRecord, body: AnyRecord) -> Vec:
    """Set the present state and the body's matrices, and return the velocity of the centre of mass."""
    rpy = level(vec(estimate.rpy_rad))
    set_rotation(horizon.rotation, rpy)
    for axis in range(3):
        column = rotate(body.inverse_inertia_body, unrotate(horizon.rotation, AXES[axis]))
        put(problem.inverse_inertia[axis], rotate(horizon.rotation, column))
    put(problem.euler_rate[0], Vec(1 / math.cos(rpy.y), 0.0, 0.0))
    put(problem.euler_rate[1], AXES[1])
    put(problem.euler_rate[2], Vec(math.tan(rpy.y), 0.0, 1.0))
    spin = rotate(horizon.rotation, vec(estimate.spin_body_radps))
    com_velocity = turn_z(velocity(estimate), -estimate.rpy_rad[2])
    com_velocity = com_velocity + cross(spin, rotate(horizon.rotation, vec(body.com_body_m)))
    _put_state(problem.state, rpy, ZERO, spin, com_velocity)
    return com_velocity


@kernel
def _set_motor_limits(problem: AnyRecord, horizon: AnyRecord, sensors: AnyRecord) -> None:
    for leg in range(4):
        for axis in range(3):
            torque = pushing_torque(leg, vec(sensors.joint_rad[leg]), vec(horizon.rotation[axis]))
            for joint in range(3):
                problem.torque_per_force[leg, joint, axis] = torque[joint]
            problem.torque_high_nm[leg, axis] = TORQUE_SHARE * TORQUE_LIMIT_NM[axis]
            problem.torque_low_nm[leg, axis] = -TORQUE_SHARE * TORQUE_LIMIT_NM[axis]


@kernel
def _set_contacts(
    problem: AnyRecord,
    step: int,
    horizon: AnyRecord,
    clock: AnyRecord,
    time_s: float,
    com_m: Vec,
    tuning: AnyRecord,
) -> None:
    for leg in range(4):
        foot, down = _foot_at(horizon, leg, time_s)
        same_stance = time_s < horizon.lift_s[leg]
        lost = clock.leg_state[leg] == LegState.LOST_CONTACT and same_stance and step < 2
        problem.stance[step, leg] = down and not lost
        problem.motor_limited[step, leg] = same_stance and time_s < MOTOR_LIMITED_S
        problem.min_force_n[step, leg] = tuning.min_force_n
        problem.max_force_n[step, leg] = MAX_FORCE_N
        put(problem.lever_m[step, leg], foot - com_m)


@kernel
def _inverse_raibert(commanded: Vec, over_feet_m: Vec, in_s: float, tuning: AnyRecord) -> Vec:
    """The wanted velocity: between the command, and what brings the body over the footholds in time."""
    pull = over_feet_m * (1 / in_s) - commanded
    return commanded + Vec(pull.x * tuning.inverse_raibert[0], pull.y * tuning.inverse_raibert[1], 0.0)


@kernel
def build_problem(
    problem: AnyRecord,
    horizon: AnyRecord,
    sensors: AnyRecord,
    estimate: AnyRecord,
    clock: AnyRecord,
    feet: AnyRecord,
    steering: AnyRecord,
    posture: AnyRecord,
    body: AnyRecord,
    stepping: bool,
    tuning: AnyRecord,
) -> None:
    yaw_rad = estimate.rpy_rad[2]
    com_odom = position(estimate) + rotate(estimate.rotation, vec(body.com_body_m))
    commanded = turn_z(vec(steering.velocity_odom_mps), -yaw_rad) if stepping else ZERO
    yaw_rate = steering.yaw_rate_radps if stepping else 0.0
    _schedule(horizon, clock, stepping)
    put(horizon.stride_m, commanded * horizon.cycle_s)
    for leg in range(4):
        put(horizon.start_m[leg], turn_z(vec(feet.lift_off_odom_m[leg]) - com_odom, -yaw_rad))
        put(horizon.end_m[leg], turn_z(vec(feet.aim_odom_m[leg]) - com_odom, -yaw_rad))
    com_velocity = _set_body(problem, horizon, estimate, body)
    _set_motor_limits(problem, horizon, sensors)

    ahead_s = min(horizon.cycle_s / 2, 0.35)
    wanted = _inverse_raibert(
        commanded, _pose_at(horizon, ahead_s, posture, body, tuning)[0], ahead_s, tuning
    )
    resisted = turn_z(vec(steering.excess_odom_mps), -yaw_rad) * (tuning.resistance * stepping)
    wanted = wanted + vec(posture.velocity_offset_heading_mps) - resisted

    time_s = 0.0
    last_com, last_pitch = _pose_at(horizon, 0.0, posture, body, tuning)
    for step in range(STEPS):
        step_s = _step_length_s(horizon, time_s, tuning.first_step_s + step * tuning.step_growth_s)
        problem.step_s[step], problem.step_weight[step] = step_s, step_s / USUAL_STEP_S
        middle_s = time_s + step_s / 2
        time_s += step_s

        com, pitch = _pose_at(horizon, time_s, posture, body, tuning)
        share = tuning.rate_share / step_s
        _put_state(
            problem.reference[step],
            Vec(posture.roll_rad, pitch, steering.yaw_rad - yaw_rad + yaw_rate * time_s),
            com - resisted * time_s,
            Vec(0.0, (pitch - last_pitch) * share, yaw_rate),
            Vec(wanted.x, wanted.y, (com.z - last_com.z) * share + posture.climb_mps),
        )
        settled = 1 - math.exp(-middle_s / SETTLING_S)
        expected = wanted * middle_s + (com_velocity - wanted) * (SETTLING_S * settled)
        expected = Vec(expected.x, expected.y, com.z * settled)
        _set_contacts(problem, step, horizon, clock, middle_s, expected, tuning)
        last_com, last_pitch = com, pitch
