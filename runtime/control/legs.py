"""Joint torques for one leg: to push on the ground, to follow a path, or to hold a pose.

The PD gains are accelerations, turned into torques by the leg's own dynamics. Plain joint gains that are
stiff enough for the thigh make the light calf oscillate under a few milliseconds of delay.
"""

from visloco.runtime.control.delay import holding_pace
from visloco.runtime.control.estimate import Estimate, position, velocity
from visloco.runtime.control.swing import SwingPath, point_at
from visloco.runtime.control.tuning import Tuning
from visloco.runtime.jit import kernel
from visloco.runtime.records import Sensors
from visloco.runtime.robot.dynamics import gear_torque, leg_torque, pushing_torque
from visloco.runtime.robot.kinematics import joint_angles
from visloco.runtime.robot.model import GRAVITY_MPS2, Robot
from visloco.runtime.vectors import UP, ZERO, Vec, cross, level, norm, shorten, unrotate, vec

LEAD_S = 0.005  # From the predicted state to the middle of the tick in which its torque acts.
LANDING_PRESS_N = 25.0  # A landing foot presses down, so that it reads contact as soon as it arrives.
SEARCH_START_M, SEARCH_END_M, SEARCH_MPS = 0.02, 0.2, 0.5


@kernel
def stance_torque(
    leg: int, ground_force_odom_n: Vec, estimate: Estimate, sensors: Sensors, robot: Robot, tuning: Tuning
) -> Vec:
    """Exert the MPC's force, with damping that keeps the foot from shooting away if it slips."""
    foot = vec(estimate.foot_odom_m[leg])
    now = _angles_to_reach(leg, foot, 0.0, estimate, robot)
    soon = _angles_to_reach(leg, foot, LEAD_S, estimate, robot)
    planted_radps = (soon - now) * (1 / LEAD_S)
    damping = (vec(sensors.joint_radps[leg]) - planted_radps) * -tuning.stance_damping_per_s
    gears_nm = _gears(planted_radps, ZERO, damping, robot, tuning)
    return _inverse_dynamics(leg, damping, ground_force_odom_n, estimate, sensors, robot) + gears_nm


@kernel
def swing_torque(
    leg: int,
    path: SwingPath,
    time_s: float,
    landing: bool,
    estimate: Estimate,
    sensors: Sensors,
    robot: Robot,
    tuning: Tuning,
) -> tuple[Vec, Vec]:
    """Follow the path. Returns the torques, and the joints' accelerations that they are meant to give."""
    before = _angles_to_reach(leg, point_at(path, time_s - LEAD_S, robot), -LEAD_S, estimate, robot)
    now = _angles_to_reach(leg, point_at(path, time_s, robot), 0.0, estimate, robot)
    soon = _angles_to_reach(leg, point_at(path, time_s + LEAD_S, robot), LEAD_S, estimate, robot)
    later = _angles_to_reach(leg, point_at(path, time_s + 2 * LEAD_S, robot), 2 * LEAD_S, estimate, robot)
    dq_radps = (soon - before) * (0.5 / LEAD_S)
    feedforward = (later - soon * 2.0 + now) * LEAD_S**-2
    feedback = _feedback(leg, now, dq_radps, 1.0, sensors, tuning)
    press_n = UP * (LANDING_PRESS_N * robot.weight_scale) if landing else ZERO
    gears_nm = _gears(dq_radps, feedforward, feedback, robot, tuning)
    ddq_radps2 = feedforward + feedback
    return _inverse_dynamics(leg, ddq_radps2, press_n, estimate, sensors, robot) + gears_nm, ddq_radps2


@kernel
def holding_torque(
    leg: int, q_rad: Vec, load_odom_n: Vec, estimate: Estimate, sensors: Sensors, robot: Robot, tuning: Tuning
) -> tuple[Vec, Vec]:
    """Hold the joints at these angles while the foot bears this load. It returns as `swing_torque` does."""
    feedback = _feedback(leg, q_rad, ZERO, holding_pace(estimate.delay_s), sensors, tuning)
    gears_nm = _gears(ZERO, ZERO, feedback, robot, tuning)
    return _inverse_dynamics(leg, feedback, load_odom_n, estimate, sensors, robot) + gears_nm, feedback


@kernel
def contact_search_angles(
    leg: int, stood_odom_m: Vec, lost_s: float, estimate: Estimate, robot: Robot
) -> Vec:
    """A leg that has lost the ground searches for it, further and further below where it stood."""
    below_m = min(SEARCH_START_M + SEARCH_MPS * lost_s, SEARCH_END_M) * robot.length_scale
    return _angles_to_reach(leg, stood_odom_m - UP * below_m, 0.0, estimate, robot)


@kernel
def swing_reaction(path: SwingPath, time_s: float, robot: Robot, tuning: Tuning) -> Vec:
    """The level force that it takes to swing the leg, smoothed over the path's corners."""
    ahead_s, span_s = time_s + LEAD_S, 2 * LEAD_S
    bend_m = (
        point_at(path, ahead_s + span_s, robot)
        - point_at(path, ahead_s, robot) * 2.0
        + point_at(path, ahead_s - span_s, robot)
    )
    return level(bend_m) * (tuning.swinging_kg / span_s**2)


@kernel
def within_friction(force_n: Vec, extra_n: Vec, tuning: Tuning) -> Vec:
    """Add as much of a level force as the foot can bear without slipping."""
    most_n = max(tuning.friction * force_n.z, norm(level(force_n)))
    return shorten(level(force_n + extra_n), most_n) + UP * force_n.z


@kernel
def _angles_to_reach(leg: int, foot_odom_m: Vec, ahead_s: float, estimate: Estimate, robot: Robot) -> Vec:
    """Solve the inverse kinematics from where the trunk will be in `ahead_s`."""
    foot_body = unrotate(estimate.rotation, foot_odom_m - position(estimate) - velocity(estimate) * ahead_s)
    return joint_angles(robot, leg, foot_body - cross(vec(estimate.spin_body_radps), foot_body) * ahead_s)


@kernel
def _feedback(leg: int, q_rad: Vec, dq_radps: Vec, pace: float, sensors: Sensors, tuning: Tuning) -> Vec:
    """The joints' accelerations that bring them to these angles and speeds."""
    natural_radps = pace * tuning.swing_radps
    stiffness, damping = natural_radps**2, 2 * tuning.swing_damping_ratio * natural_radps
    error_rad, error_radps = q_rad - vec(sensors.joint_rad[leg]), dq_radps - vec(sensors.joint_radps[leg])
    return error_rad * stiffness + error_radps * damping


@kernel
def _inverse_dynamics(
    leg: int, ddq_radps2: Vec, ground_force_odom_n: Vec, estimate: Estimate, sensors: Sensors, robot: Robot
) -> Vec:
    q, dq = vec(sensors.joint_rad[leg]), vec(sensors.joint_radps[leg])
    gravity = unrotate(estimate.rotation, UP * -GRAVITY_MPS2)
    pushing = pushing_torque(robot, leg, q, unrotate(estimate.rotation, ground_force_odom_n))
    return leg_torque(robot, leg, q, dq, ddq_radps2, gravity) + pushing


@kernel
def _gears(wanted_radps: Vec, feedforward: Vec, feedback: Vec, robot: Robot, tuning: Tuning) -> Vec:
    """Friction is cancelled at the wanted speed, since at the measured one it would feed on noise."""
    return gear_torque(robot, wanted_radps, feedforward + feedback * tuning.rotor_feedback_share)
