"""The last part of a tick: turn the plan into twelve torques, and report the state."""

import math

from visloco.runtime.control.estimate import Estimate, position, velocity
from visloco.runtime.control.footholds import Footholds
from visloco.runtime.control.gait import GaitClock, airborne, phase, touchdown_in_s
from visloco.runtime.control.legs import (
    contact_search_angles,
    holding_torque,
    stance_torque,
    swing_reaction,
    swing_torque,
    within_friction,
)
from visloco.runtime.control.limits import limit_torque
from visloco.runtime.control.looking import Turn
from visloco.runtime.control.memory import Memory
from visloco.runtime.control.motion import Motion
from visloco.runtime.control.prediction import mean_to, mean_to_push
from visloco.runtime.control.steering import Steering
from visloco.runtime.control.swing import SwingPath, plan_swing, point_at
from visloco.runtime.control.tuning import Tuning
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Records
from visloco.runtime.records import LegState, Sensors, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.modes import Modes
from visloco.runtime.vectors import YAW, ZERO, Vec, level, norm, put, turn_z, vec


@kernel
def act(memory: Memory, solved: bool) -> None:
    """Exert the MPC's first forces. If it has failed, the forces of the tick before stay."""
    state, estimate, sensors, motion = memory.state, memory.estimate, memory.inputs.sensors, memory.motion
    clock, footholds, robot, tuning = memory.clock, memory.footholds, memory.robot, memory.tuning
    prediction = memory.prediction
    reaction_n = _plan_swings(memory.paths, clock, footholds, estimate, robot, tuning)
    succeeded = solved
    for leg in range(4):
        force_n = turn_z(vec(memory.problem.force_n[0, leg]), estimate.rpy_rad[YAW])
        if state.brake or motion.holding:
            put(state.ground_force_odom_n[leg], ZERO)
        elif succeeded and math.isfinite(norm(force_n)):
            put(state.ground_force_odom_n[leg], force_n)
        else:
            succeeded = False

        wanted_nm, ddq_radps2 = _drive_leg(memory, leg, reaction_n)
        mean_to(prediction, leg, ZERO if state.brake else ddq_radps2)
        if not math.isfinite(norm(wanted_nm)):
            succeeded = False
        _send(state, leg, wanted_nm, motion.strength, sensors, robot)

    mean_to_push(prediction, state.ground_force_odom_n, not (state.brake or motion.holding))
    state.solver_failures = 0 if state.brake or succeeded else state.solver_failures + 1
    _report_trunk(state, sensors, estimate, memory.modes, motion, memory.steering)
    _report_legs(state, sensors, estimate, clock, footholds)
    state.is_looking = memory.look.turn != Turn.NONE
    state.delay_s, state.heading_jumps = memory.delay.delay_s, estimate.heading_jumps
    for leg in range(4):
        state.zero_error_rad[leg] = memory.zeros.error_rad[leg]


@kernel
def _drive_leg(memory: Memory, leg: int, reaction_n: Vec) -> tuple[Vec, Vec]:
    """The torques for the predicted state, and the joints' accelerations that they are meant to give."""
    estimate, sensors, motion = memory.prediction.for_legs, memory.prediction.sensors, memory.motion
    clock, robot, tuning = memory.clock, memory.robot, memory.tuning
    memory.leg_monitor.path_error_m[leg] = 0.0
    if motion.holding:
        q_rad, load_n = vec(motion.held_rad[leg]), vec(motion.held_load_odom_n[leg])
        return holding_torque(leg, q_rad, load_n, estimate, sensors, robot, tuning)
    if airborne(clock, leg):
        path, landing = memory.paths[leg], clock.leg_state[leg] == LegState.LANDING
        planned_m = point_at(path, min(clock.in_air_s - memory.prediction.ahead_s, clock.swing_s), robot)
        memory.leg_monitor.path_error_m[leg] = norm(planned_m - vec(estimate.foot_odom_m[leg]))
        return swing_torque(leg, path, clock.in_air_s, landing, estimate, sensors, robot, tuning)
    if clock.leg_state[leg] == LegState.LOST_CONTACT:
        stood_m = vec(memory.footholds.lift_off_odom_m[leg])
        q_rad = contact_search_angles(leg, stood_m, clock.unloaded_s[leg], estimate, robot)
        return holding_torque(leg, q_rad, ZERO, estimate, sensors, robot, tuning)
    force_n = within_friction(vec(memory.state.ground_force_odom_n[leg]), reaction_n, tuning)
    return stance_torque(leg, force_n, estimate, sensors, robot, tuning), ZERO


@kernel
def _plan_swings(
    paths: Records[SwingPath],
    clock: GaitClock,
    footholds: Footholds,
    estimate: Estimate,
    robot: Robot,
    tuning: Tuning,
) -> Vec:
    """Returns the force that each planted foot adds, so that the swinging legs do not jerk the trunk."""
    reaction_n, planted = ZERO, 0
    clearance_m = tuning.clearance_m + tuning.moving_ground_clearance_s * estimate.ground_speed_mps
    for leg in range(4):
        if airborne(clock, leg):
            start_m, end_m = vec(footholds.lift_off_odom_m[leg]), vec(footholds.aim_odom_m[leg])
            plan_swing(paths[leg], start_m, end_m, clearance_m + footholds.lift_m[leg], clock, robot)
            reaction_n = reaction_n + swing_reaction(paths[leg], clock.in_air_s, robot, tuning)
        else:
            planted += 1
    return reaction_n * ((1 - clock.push_recovery) / max(planted, 1))


@kernel
def _send(state: State, leg: int, wanted_nm: Vec, strength: float, sensors: Sensors, robot: Robot) -> None:
    for joint in range(3):
        last_nm = state.torque_nm[leg, joint]
        torque_nm = limit_torque(wanted_nm[joint], strength, last_nm, leg, joint, sensors, robot)
        state.torque_nm[leg, joint] = 0.0 if state.brake else torque_nm


@kernel
def _report_trunk(
    state: State, sensors: Sensors, estimate: Estimate, modes: Modes, motion: Motion, steering: Steering
) -> None:
    state.time_s, state.tick = sensors.time_s, state.tick + 1
    state.mode, state.faults = modes.mode, modes.faults
    state.seeks_rest = modes.seeks_rest
    state.command_number, state.refusal = modes.command_number, modes.refusal
    put(state.position_odom_m, position(estimate))
    put(state.rpy_rad, vec(estimate.rpy_rad))
    put(state.velocity_odom_mps, velocity(estimate))
    put(state.angular_velocity_body_radps, vec(estimate.spin_body_radps))
    put(state.request_heading, vec(motion.request))
    put(state.command_heading, vec(steering.command))
    put(state.to_path_odom_m, level(vec(steering.point_odom_m) - position(estimate)))
    state.slowdown = steering.slowdown


@kernel
def _report_legs(
    state: State, sensors: Sensors, estimate: Estimate, clock: GaitClock, footholds: Footholds
) -> None:
    state.gait = clock.gait
    for leg in range(4):
        put(state.joint_rad[leg], vec(sensors.joint_rad[leg]))
        put(state.joint_radps[leg], vec(sensors.joint_radps[leg]))
        put(state.foot_odom_m[leg], vec(estimate.foot_odom_m[leg]))
        put(state.lift_off_odom_m[leg], vec(footholds.lift_off_odom_m[leg]))
        put(state.neutral_odom_m[leg], vec(footholds.neutral_odom_m[leg]))
        put(state.foothold_odom_m[leg], vec(footholds.target_odom_m[leg]))
        state.foot_force_n[leg], state.contact[leg] = sensors.foot_force_n[leg], estimate.contact[leg]
        state.leg_state[leg], state.step_number[leg] = clock.leg_state[leg], clock.step_number[leg]
        state.phase[leg], state.touchdown_in_s[leg] = phase(clock, leg), touchdown_in_s(clock, leg)
