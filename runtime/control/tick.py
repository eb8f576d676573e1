"""One control tick: estimate, check, plan, solve, and turn the plan into twelve torques."""

from visloco.runtime.control.clock import CLOCK, advance, airborne, phase, touchdown_in_s
from visloco.runtime.control.estimator import ESTIMATE, position, update_estimate, velocity
from visloco.runtime.control.footholds import FOOTHOLDS, update_footholds
from visloco.runtime.control.horizon import BODY, HORIZON, STEPS, build_problem
from visloco.runtime.control.legs import groping_torque, holding_torque, stance_torque, swing_torque
from visloco.runtime.control.limits import limit_torque
from visloco.runtime.control.motions import MOTION, rest, rise, sit, stand, tuck_pose, walk
from visloco.runtime.control.mpc.active_set import solve, workspace_layout
from visloco.runtime.control.mpc.problem import problem_layout
from visloco.runtime.control.posture import POSTURE
from visloco.runtime.control.steering import STEERING
from visloco.runtime.control.swing import PATH, plan_swing
from visloco.runtime.control.tuning import TUNING
from visloco.runtime.jit import kernel
from visloco.runtime.records import STATE, LegState, Mode, Record, Records, floats, layout
from visloco.runtime.safety.modes import MODES, update_mode
from visloco.runtime.safety.monitors import detect_faults
from visloco.runtime.vectors import ZERO, Vec, put, turn_z, vec

MEMORY = layout(
    tuning=TUNING,
    body=BODY,
    contact_threshold_n=floats(4),
    use_active_set=bool,
    modes=MODES,
    motion=MOTION,
    estimate=ESTIMATE,
    clock=CLOCK,
    steering=STEERING,
    posture=POSTURE,
    feet=FOOTHOLDS,
    path=PATH,
    horizon=HORIZON,
    problem=problem_layout(STEPS),
    workspace=workspace_layout(STEPS),
    state=STATE,
)


@kernel
def _braked(mode: int) -> bool:
    return mode == Mode.PASSIVE or mode == Mode.FAULT


@kernel
def _sense(memory: Record, sensors: Record, action: Record, command: Record) -> None:
    modes, motion, estimate = memory.modes, memory.motion, memory.estimate
    before = modes.mode
    resting, feet_fixed = _braked(before) or motion.tucking, before == Mode.STANDING
    update_estimate(estimate, sensors, memory.contact_threshold_n, memory.clock.stance, resting, feet_fixed)
    update_mode(modes, command, detect_faults(sensors, memory.state, action), motion.done, sensors.time_s)
    motion.elapsed_s += estimate.step_s
    if modes.mode != before:
        motion.elapsed_s, motion.done, motion.tucking = 0.0, False, False


@kernel
def _move(memory: Record, sensors: Record, action: Record, command: Record) -> None:
    mode, estimate = memory.modes.mode, memory.estimate
    advance(memory.clock, estimate.contact, memory.state.ground_force_odom_n, estimate.step_s)
    if mode == Mode.WALKING:
        walk(memory, action, command, memory.modes.goal != Mode.WALKING)
    elif mode == Mode.STANDING:
        stand(memory)
    elif mode == Mode.RISING:
        rise(memory)
    elif mode == Mode.SITTING:
        sit(memory)
    else:
        rest(memory, sensors)
    com_body_m = vec(memory.body.com_body_m)
    update_footholds(memory.feet, memory.clock, estimate, memory.steering, action, com_body_m, memory.tuning)


@kernel
def _leg_torque(memory: Record, sensors: Record, leg: int) -> Vec:
    estimate, clock, tuning = memory.estimate, memory.clock, memory.tuning
    stood = vec(memory.feet.lift_off_odom_m[leg])
    if memory.motion.tucking:
        return holding_torque(leg, estimate, sensors, tuck_pose(memory.motion, leg), tuning)
    if airborne(clock, leg):
        plan_swing(memory.path, stood, vec(memory.feet.aim_odom_m[leg]), tuning.clearance_m, clock.swing_s)
        landing = clock.leg_state[leg] == LegState.LANDING
        return swing_torque(leg, estimate, sensors, memory.path, clock.in_air_s, landing, tuning)
    if clock.leg_state[leg] == LegState.LOST_CONTACT:
        return groping_torque(leg, estimate, sensors, stood, tuning)
    return stance_torque(leg, estimate, sensors, vec(memory.state.ground_force_odom_n[leg]), tuning)


@kernel
def _report(memory: Record, sensors: Record) -> None:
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
def finish_tick(memory: Record, sensors: Record, solved: bool) -> None:
    """Torques from the MPC's first forces. If it has failed, the forces of the tick before stay."""
    state = memory.state
    state.solver_failures = 0 if solved else state.solver_failures + 1
    idle = state.brake or memory.motion.tucking
    for leg in range(4):
        if idle or solved:
            force = ZERO if idle else turn_z(vec(memory.problem.force_n[0, leg]), memory.estimate.rpy_rad[2])
            put(state.ground_force_odom_n[leg], force)
        wanted = _leg_torque(memory, sensors, leg) * memory.motion.strength
        for joint in range(3):
            torque_nm = limit_torque(wanted[joint], state.torque_nm[leg, joint], leg, joint, sensors)
            state.torque_nm[leg, joint] = 0.0 if state.brake else torque_nm
    _report(memory, sensors)


@kernel
def tick(memories: Records, sensors: Record, action: Record, command: Record) -> bool:
    """The whole tick. If it returns False, the caller solves `memory.problem` and calls `finish_tick`."""
    memory = memories[0]  # Numba takes an array from Python far more quickly than a large record
    _sense(memory, sensors, action, command)
    _move(memory, sensors, action, command)
    memory.state.brake, memory.state.action_number = _braked(memory.modes.mode), action.number
    solved = True
    if not (memory.state.brake or memory.motion.tucking):
        build_problem(
            memory.problem,
            memory.horizon,
            sensors,
            memory.estimate,
            memory.clock,
            memory.feet,
            memory.steering,
            memory.posture,
            memory.body,
            memory.motion.stepping,
            memory.tuning,
        )
        solved = memory.use_active_set and solve(memory.problem, memory.workspace)
    if solved:
        finish_tick(memory, sensors, solved)
    return solved
