"""Joint torques for one leg: to push on the ground, to follow a path, or to hold a pose.

The PD gains are accelerations, turned into torques by the leg's own dynamics. Plain joint gains that are
stiff enough for the thigh make the light calf oscillate under a few milliseconds of delay.
"""

from visloco.runtime.control.estimator import position, velocity
from visloco.runtime.control.swing import point_at
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord
from visloco.runtime.robot.laikago import GRAVITY_MPS2
from visloco.runtime.robot.legacy_dynamics import leg_torque
from visloco.runtime.robot.legacy_kinematics import jacobian, joint_angles
from visloco.runtime.vectors import UP, ZERO, Vec, cross, dot, level, norm, shorten, unrotate, vec

LEAD_S = 0.005  # from a reading to the middle of the tick in which its torque acts
GRIP = 0.36
GROPING_M, GROPING_MPS = (0.02, 0.2), 0.5
LANDING_PRESS_N = 25.0  # so that a foot that has arrived reads contact at once


@kernel
def pushing_torque(leg: int, q_rad: Vec, ground_force_body_n: Vec) -> Vec:
    columns = jacobian(leg, q_rad)
    force = ground_force_body_n * -1.0
    return Vec(dot(columns[0], force), dot(columns[1], force), dot(columns[2], force))


@kernel
def _angles_to_reach(leg: int, estimate: AnyRecord, foot_odom_m: Vec, ahead_s: float) -> Vec:
    """Inverse kinematics from where the trunk will be `ahead_s` from now."""
    foot_body = unrotate(estimate.rotation, foot_odom_m - position(estimate) - velocity(estimate) * ahead_s)
    return joint_angles(leg, foot_body - cross(vec(estimate.spin_body_radps), foot_body) * ahead_s)


@kernel
def _moving_torque(
    leg: int, estimate: AnyRecord, sensors: AnyRecord, ddq_radps2: Vec, ground_force_odom_n: Vec
) -> Vec:
    q, dq = vec(sensors.joint_rad[leg]), vec(sensors.joint_radps[leg])
    gravity = unrotate(estimate.rotation, UP * -GRAVITY_MPS2)
    pushing = pushing_torque(leg, q, unrotate(estimate.rotation, ground_force_odom_n))
    return leg_torque(leg, q, dq, ddq_radps2, gravity) + pushing


@kernel
def _feedback(leg: int, sensors: AnyRecord, q_rad: Vec, dq_radps: Vec, tuning: AnyRecord) -> Vec:
    stiffness, damping = float(tuning.swing_radps**2), float(2 * tuning.swing_damping * tuning.swing_radps)
    off_rad, off_radps = q_rad - vec(sensors.joint_rad[leg]), dq_radps - vec(sensors.joint_radps[leg])
    return off_rad * stiffness + off_radps * damping


@kernel
def swing_torque(
    leg: int,
    estimate: AnyRecord,
    sensors: AnyRecord,
    path: AnyRecord,
    time_s: float,
    landing: bool,
    tuning: AnyRecord,
) -> Vec:
    before = _angles_to_reach(leg, estimate, point_at(path, time_s - LEAD_S), -LEAD_S)
    now = _angles_to_reach(leg, estimate, point_at(path, time_s), 0.0)
    soon = _angles_to_reach(leg, estimate, point_at(path, time_s + LEAD_S), LEAD_S)
    later = _angles_to_reach(leg, estimate, point_at(path, time_s + 2 * LEAD_S), 2 * LEAD_S)
    feedforward = (later - soon * 2.0 + now) * LEAD_S**-2
    feedback = _feedback(leg, sensors, now, (soon - before) * (0.5 / LEAD_S), tuning)
    press = UP * LANDING_PRESS_N if landing else ZERO
    return _moving_torque(leg, estimate, sensors, feedforward + feedback, press)


@kernel
def swing_reaction(path: AnyRecord, time_s: float, tuning: AnyRecord) -> Vec:
    """The force that it takes to swing the leg, smoothed over the path's corners."""
    ahead_s = time_s + LEAD_S
    bend_m = (
        point_at(path, ahead_s + 2 * LEAD_S)
        - point_at(path, ahead_s) * 2.0
        + point_at(path, ahead_s - 2 * LEAD_S)
    )
    return level(bend_m) * float(tuning.swinging_kg / (2 * LEAD_S) ** 2)


@kernel
def with_grip(force_n: Vec, extra_n: Vec) -> Vec:
    """Add as much of a level force as the foot can bear without slipping."""
    return shorten(level(force_n + extra_n), max(GRIP * force_n.z, norm(level(force_n)))) + UP * force_n.z


@kernel
def stance_torque(
    leg: int, estimate: AnyRecord, sensors: AnyRecord, ground_force_odom_n: Vec, tuning: AnyRecord
) -> Vec:
    """The MPC's force, and damping that keeps a foot from shooting away if it slips."""
    foot = vec(estimate.foot_odom_m[leg])
    planted = _angles_to_reach(leg, estimate, foot, LEAD_S) - _angles_to_reach(leg, estimate, foot, 0.0)
    slip_radps = vec(sensors.joint_radps[leg]) - planted * (1 / LEAD_S)
    return _moving_torque(leg, estimate, sensors, slip_radps * -tuning.stance_damping, ground_force_odom_n)


@kernel
def holding_torque(leg: int, estimate: AnyRecord, sensors: AnyRecord, q_rad: Vec, tuning: AnyRecord) -> Vec:
    return _moving_torque(leg, estimate, sensors, _feedback(leg, sensors, q_rad, ZERO, tuning), ZERO)


@kernel
def groping_torque(
    leg: int, estimate: AnyRecord, sensors: AnyRecord, stood_odom_m: Vec, lost_s: float, tuning: AnyRecord
) -> Vec:
    """A leg that has lost the ground bears no load, and feels for it below where it was."""
    below_m = min(GROPING_M[0] + GROPING_MPS * lost_s, GROPING_M[1])
    q = _angles_to_reach(leg, estimate, stood_odom_m - UP * below_m, 0.0)
    return _moving_torque(leg, estimate, sensors, _feedback(leg, sensors, q, ZERO, tuning), ZERO)
