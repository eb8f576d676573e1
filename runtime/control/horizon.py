"""Fills the MPC's problem: the body's present state, and how it should move over the scheduled feet.

The problem's frame is the heading frame, with its origin at the centre of mass.
"""

import math

from visloco.runtime.control.estimate import Body, Estimate, velocity
from visloco.runtime.control.gait import GaitClock
from visloco.runtime.control.mpc.problem import ATTITUDE, POSITION, SPIN, VELOCITY, Problem
from visloco.runtime.control.posture import Posture, pose_over
from visloco.runtime.control.schedule import (
    Schedule,
    commanded_velocity,
    foot_at,
    place_feet,
    step_length_s,
)
from visloco.runtime.control.steering import Steering
from visloco.runtime.control.tuning import Tuning
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats
from visloco.runtime.records import LegState, Sensors
from visloco.runtime.robot.dynamics import pushing_torque
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import (
    AXES,
    PITCH,
    ROLL,
    YAW,
    ZERO,
    Vec,
    Y,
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
USUAL_STEP_S = 0.04  # The weights are those of a step this long.
TORQUE_SHARE = 0.9  # The rest of a motor's torque carries the leg itself.
MOTOR_LIMITED_S = 0.1  # After this, the legs' present Jacobians no longer hold.
LOST_CONTACT_STEPS = 2  # A foot that has lost the ground is expected to find it within this many steps.
SETTLING_S = 0.2  # The time constant with which the velocity is expected to reach the wanted one.
LONGEST_LOOK_AHEAD_S = 0.35


@kernel
def set_state(
    problem: Problem, rotation: Floats, estimate: Estimate, sensors: Sensors, body: Body, robot: Robot
) -> None:
    """Set the present state, the body's matrices and the motors' limits. `rotation` is working space."""
    rpy = level(vec(estimate.rpy_rad))
    set_rotation(rotation, rpy)
    for axis in range(3):
        column = rotate(body.inverse_inertia_body, unrotate(rotation, AXES[axis]))
        put(problem.inverse_inertia[axis], rotate(rotation, column))
    put(problem.euler_rate[ROLL], Vec(1 / math.cos(rpy.y), 0.0, 0.0))
    put(problem.euler_rate[PITCH], AXES[Y])
    put(problem.euler_rate[YAW], Vec(math.tan(rpy.y), 0.0, 1.0))
    spin = rotate(rotation, vec(estimate.spin_body_radps))
    com_velocity = turn_z(velocity(estimate), -estimate.rpy_rad[YAW])
    com_velocity = com_velocity + cross(spin, rotate(rotation, vec(body.com_body_m)))
    _put_state(problem.state, rpy, ZERO, spin, com_velocity)
    _set_motor_limits(problem, rotation, sensors, robot)


@kernel
def _set_motor_limits(problem: Problem, heading_from_body: Floats, sensors: Sensors, robot: Robot) -> None:
    for leg in range(4):
        for axis in range(3):
            torque = pushing_torque(robot, leg, vec(sensors.joint_rad[leg]), vec(heading_from_body[axis]))
            for joint in range(3):
                problem.torque_per_force[leg, joint, axis] = torque[joint]
        for joint in range(3):
            problem.torque_high_nm[leg, joint] = TORQUE_SHARE * robot.torque_limit_nm[joint]
            problem.torque_low_nm[leg, joint] = -problem.torque_high_nm[leg, joint]


@kernel
def set_reference(
    problem: Problem,
    schedule: Schedule,
    clock: GaitClock,
    steering: Steering,
    posture: Posture,
    estimate: Estimate,
    stepping: bool,
    body: Body,
    robot: Robot,
    tuning: Tuning,
) -> None:
    """Set each step's length, its feet, and the state that is wanted at its end. Call `set_state` first."""
    yaw_rad = estimate.rpy_rad[YAW]
    yaw_rate = steering.yaw_rate_radps if stepping else 0.0
    resisted = turn_z(vec(steering.push_odom_mps), -yaw_rad) * (tuning.push_resistance if stepping else 0.0)
    commanded = commanded_velocity(steering, estimate, stepping)
    wanted = _inverse_raibert(commanded, schedule, posture, body, robot, tuning)
    wanted = wanted + vec(posture.velocity_offset_heading_mps) - resisted

    time_s = 0.0
    last_com, last_pitch = _pose_at(schedule, 0.0, posture, body, robot, tuning)
    for step in range(STEPS):
        step_s = step_length_s(schedule, time_s, tuning.first_step_s + step * tuning.step_growth_s)
        problem.step_s[step], problem.step_weight[step] = step_s, step_s / USUAL_STEP_S
        middle_s = time_s + step_s / 2
        time_s += step_s

        com, pitch = _pose_at(schedule, time_s, posture, body, robot, tuning)
        per_s = tuning.rate_share / step_s
        _put_state(
            problem.reference[step],
            Vec(posture.roll_rad, pitch, steering.yaw_rad - yaw_rad + yaw_rate * time_s),
            com - resisted * time_s,
            Vec(0.0, (pitch - last_pitch) * per_s, yaw_rate),
            Vec(wanted.x, wanted.y, (com.z - last_com.z) * per_s + posture.climb_mps),
        )
        expected = _expected_com(problem, wanted, com.z, middle_s, robot)
        _set_contacts(problem, step, middle_s, expected, schedule, clock, tuning)
        last_com, last_pitch = com, pitch


@kernel
def _inverse_raibert(
    commanded: Vec, schedule: Schedule, posture: Posture, body: Body, robot: Robot, tuning: Tuning
) -> Vec:
    """A velocity between the command and the one that brings the body over its next footholds in time."""
    ahead_s = min(schedule.cycle_s / 2, LONGEST_LOOK_AHEAD_S * robot.time_scale)
    over_feet_m, _ = _pose_at(schedule, ahead_s, posture, body, robot, tuning)
    pull = over_feet_m * (1 / ahead_s) - commanded
    return commanded + Vec(pull.x * tuning.forward_pull, pull.y * tuning.sideways_pull, 0.0)


@kernel
def _pose_at(
    schedule: Schedule, time_s: float, posture: Posture, body: Body, robot: Robot, tuning: Tuning
) -> tuple[Vec, float]:
    place_feet(schedule, time_s)
    return pose_over(schedule.feet_m, posture, body, robot, tuning)


@kernel
def _expected_com(problem: Problem, wanted_mps: Vec, height_m: float, time_s: float, robot: Robot) -> Vec:
    """Where the centre of mass will probably be. The feet's lever arms are measured from there."""
    settling_s = SETTLING_S * robot.time_scale
    settled = 1 - math.exp(-time_s / settling_s)
    error_mps = vec(problem.state[VELOCITY:]) - wanted_mps
    travel_m = wanted_mps * time_s + error_mps * (settling_s * settled)
    return Vec(travel_m.x, travel_m.y, height_m * settled)


@kernel
def _set_contacts(
    problem: Problem,
    step: int,
    time_s: float,
    com_m: Vec,
    schedule: Schedule,
    clock: GaitClock,
    tuning: Tuning,
) -> None:
    for leg in range(4):
        foot_m, down = foot_at(schedule, leg, time_s)
        same_stance = time_s < schedule.lift_s[leg]
        lost = clock.leg_state[leg] == LegState.LOST_CONTACT and same_stance and step < LOST_CONTACT_STEPS
        problem.stance[step, leg] = down and not lost
        problem.motor_limited[step, leg] = same_stance and time_s < MOTOR_LIMITED_S
        problem.min_force_n[step, leg] = tuning.min_force_n
        problem.max_force_n[step, leg] = tuning.max_force_n
        put(problem.lever_m[step, leg], foot_m - com_m)


@kernel
def _put_state(state: Floats, rpy: Vec, com: Vec, spin: Vec, com_velocity: Vec) -> None:
    for axis in range(3):
        state[ATTITUDE + axis], state[POSITION + axis] = rpy[axis], com[axis]
        state[SPIN + axis], state[VELOCITY + axis] = spin[axis], com_velocity[axis]
