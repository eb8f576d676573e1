"""One control tick: estimate, check, plan, solve, and turn the plan into twelve torques."""

import math

from visloco.runtime.control.estimator import ESTIMATE, position, velocity
from visloco.runtime.control.footholds import FOOTHOLDS, update_footholds
from visloco.runtime.control.gait import CLOCK, advance, airborne, phase, touchdown_in_s
from visloco.runtime.control.horizon import BODY, HORIZON, STEPS, build_problem
from visloco.runtime.control.legs import (
    groping_torque,
    holding_torque,
    pushing_torque,
    stance_torque,
    swing_reaction,
    swing_torque,
    with_grip,
)
from visloco.runtime.control.limits import limit_torque
from visloco.runtime.control.motions import MOTION, move
from visloco.runtime.control.mpc.active_set import solve, workspace_layout
from visloco.runtime.control.mpc.problem import problem_layout
from visloco.runtime.control.posture import POSTURE
from visloco.runtime.control.sensing import sense
from visloco.runtime.control.steering import STEERING
from visloco.runtime.control.swing import PATH, plan_swing, point_at
from visloco.runtime.control.tuning import TUNING
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import STATE, AnyRecord, AnyRecords, floats, layout
from visloco.runtime.records import LegState
from visloco.runtime.safety.inputs import INPUTS
from visloco.runtime.safety.leg_monitors import LEG_WATCH
from visloco.runtime.safety.modes import MODES, braked
from visloco.runtime.safety.monitors import WATCH
from visloco.runtime.vectors import ZERO, Vec, norm, put, turn_z, unrotate, vec

MEMORY = layout(
    tuning=TUNING,
    body=BODY,
    contact_threshold_n=floats(4),
    use_active_set=bool,
    inputs=INPUTS,
    watch=WATCH,
    leg_watch=LEG_WATCH,
    modes=MODES,
    motion=MOTION,
    threshold_now_n=floats(4),
    estimate=ESTIMATE,
    sound_estimate=ESTIMATE,
    clock=CLOCK,
    steering=STEERING,
    posture=POSTURE,
    feet=FOOTHOLDS,
    paths=(PATH, (4,)),
    horizon=HORIZON,
    problem=problem_layout(STEPS),
    workspace=workspace_layout(STEPS),
    state=STATE,
)


@kernel
def _plan_swings(memory: AnyRecord) -> Vec:
    """Returns the force that each planted foot adds, so that the swinging legs do not jerk the trunk."""
    clock, feet, reaction_n, planted = memory.clock, memory.feet, ZERO, 0
    clearance_m = memory.tuning.clearance_m + memory.tuning.clearance_s * memory.estimate.unrest_mps
    for leg in range(4):
        if airborne(clock, leg):
            start_m, end_m = vec(feet.lift_off_odom_m[leg]), vec(feet.aim_odom_m[leg])
            plan_swing(memory.paths[leg], start_m, end_m, clearance_m, clock)
            reaction_n = reaction_n + swing_reaction(memory.paths[leg], clock.in_air_s, memory.tuning)
        else:
            planted += 1
    return reaction_n * (float(1 - clock.haste) / max(planted, 1))


@kernel
def _leg_torque(memory: AnyRecord, sensors: AnyRecord, leg: int, reaction_n: Vec) -> Vec:
    estimate, clock, tuning = memory.estimate, memory.clock, memory.tuning
    memory.leg_watch.astray_m[leg] = 0.0
    if memory.motion.holding:
        borne_n = unrotate(estimate.rotation, vec(memory.motion.borne_odom_n[leg]))
        bearing = pushing_torque(leg, vec(sensors.joint_rad[leg]), borne_n)
        return holding_torque(leg, estimate, sensors, vec(memory.motion.held_rad[leg]), tuning) + bearing
    if airborne(clock, leg):
        astray = point_at(memory.paths[leg], min(clock.in_air_s, clock.swing_s)) - vec(
            estimate.foot_odom_m[leg]
        )
        memory.leg_watch.astray_m[leg] = norm(astray)
        landing = clock.leg_state[leg] == LegState.LANDING
        return swing_torque(leg, estimate, sensors, memory.paths[leg], clock.in_air_s, landing, tuning)
    if clock.leg_state[leg] == LegState.LOST_CONTACT:
        stood_m = vec(memory.feet.lift_off_odom_m[leg])
        return groping_torque(leg, estimate, sensors, stood_m, clock.unloaded_s[leg], tuning)
    force_n = with_grip(vec(memory.state.ground_force_odom_n[leg]), reaction_n)
    return stance_torque(leg, estimate, sensors, force_n, tuning)


@kernel
def _report(memory: AnyRecord, sensors: AnyRecord) -> None:
    state, estimate, clock, feet, modes = (
        memory.state,
        memory.estimate,
        memory.clock,
        memory.feet,
        memory.modes,
    )
    state.time_s, state.tick, state.gait = sensors.time_s, state.tick + 1, clock.gait
    state.mode, state.faults = modes.mode, modes.faults
    state.command_number, state.refusal = modes.command_number, modes.refusal
    put(state.position_odom_m, position(estimate))
    put(state.rpy_rad, vec(estimate.rpy_rad))
    put(state.velocity_odom_mps, velocity(estimate))
    put(state.angular_velocity_body_radps, vec(estimate.spin_body_radps))
    put(state.request_heading, vec(memory.motion.request))
    put(state.command_heading, vec(memory.steering.command))
    for leg in range(4):
        put(state.joint_rad[leg], vec(sensors.joint_rad[leg]))
        put(state.joint_radps[leg], vec(sensors.joint_radps[leg]))
        put(state.foot_odom_m[leg], vec(estimate.foot_odom_m[leg]))
        put(state.lift_off_odom_m[leg], vec(feet.lift_off_odom_m[leg]))
        put(state.neutral_odom_m[leg], vec(feet.neutral_odom_m[leg]))
        put(state.foothold_odom_m[leg], vec(feet.target_odom_m[leg]))
        state.foot_force_n[leg], state.contact[leg] = sensors.foot_force_n[leg], estimate.contact[leg]
        state.leg_state[leg], state.step_number[leg] = clock.leg_state[leg], clock.step_number[leg]
        state.phase[leg], state.touchdown_in_s[leg] = phase(clock, leg), touchdown_in_s(clock, leg)


@kernel
def finish_tick(memory: AnyRecord, solved: bool) -> None:
    """Torques from the MPC's first forces. If it has failed, the forces of the tick before stay."""
    state, sensors, strength = memory.state, memory.inputs.sensors, memory.motion.strength
    idle, finite = state.brake or memory.motion.holding, True
    reaction_n = _plan_swings(memory)
    for leg in range(4):
        force = ZERO if idle else turn_z(vec(memory.problem.force_n[0, leg]), memory.estimate.rpy_rad[2])
        finite &= math.isfinite(norm(force))
        if idle or (solved and finite):
            put(state.ground_force_odom_n[leg], force)
        wanted = _leg_torque(memory, sensors, leg, reaction_n)
        finite &= math.isfinite(norm(wanted))
        for joint in range(3):
            torque_nm = limit_torque(
                wanted[joint], strength, state.torque_nm[leg, joint], leg, joint, sensors
            )
            state.torque_nm[leg, joint] = 0.0 if state.brake else torque_nm
    state.solver_failures = 0 if state.brake or (solved and finite) else state.solver_failures + 1
    _report(memory, sensors)


@kernel
def tick(memories: AnyRecords, sensors: AnyRecord, action: AnyRecord, command: AnyRecord) -> bool:
    """The whole tick. If it returns False, the caller solves `memory.problem` and calls `finish_tick`."""
    memory = memories[0]  # Numba takes an array from Python far more quickly than a large record
    state, clock, estimate, inputs = memory.state, memory.clock, memory.estimate, memory.inputs
    sense(memory, sensors, action, command)
    advance(clock, estimate.contact, state.ground_force_odom_n, estimate.step_s)
    move(memory, command)
    com_body_m = vec(memory.body.com_body_m)
    update_footholds(memory.feet, clock, estimate, memory.steering, inputs.action, com_body_m, memory.tuning)
    state.brake, state.action_number = braked(memory.modes.mode), inputs.action.number
    solved = True
    if not (state.brake or memory.motion.holding):
        build_problem(
            memory.problem,
            memory.horizon,
            inputs.sensors,
            estimate,
            clock,
            memory.feet,
            memory.steering,
            memory.posture,
            memory.body,
            memory.motion.stepping,
            memory.tuning,
        )
        solved = memory.use_active_set and solve(memory.problem, memory.workspace)
    if solved:
        finish_tick(memory, solved)
    return solved
