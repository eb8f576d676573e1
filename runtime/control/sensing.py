"""The first part of a tick: admit the inputs, update the estimate, look for faults and settle the mode."""

import math

from visloco.runtime.control.crouch import locate_by_footholds
from visloco.runtime.control.delay import is_too_long, measure_delay
from visloco.runtime.control.estimator import is_finite, update_estimate
from visloco.runtime.control.gait import GaitClock
from visloco.runtime.control.joint_zeros import check_floor, check_stops, has_wrong_zero, undo_jumps
from visloco.runtime.control.looking import look_in_place_of_halt
from visloco.runtime.control.memory import Memory
from visloco.runtime.control.outside_force import observe_outside_force
from visloco.runtime.control.reflexes import react
from visloco.runtime.control.sit_down import has_been_moved, sitting_faults
from visloco.runtime.control.walking import is_toppling
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats
from visloco.runtime.records import Action, Command, LegState, Mode, Sensors
from visloco.runtime.safety.inputs import admit_action, admit_reading, check_command
from visloco.runtime.safety.leg_monitors import monitor_legs, monitor_motors
from visloco.runtime.safety.modes import Modes, braked, is_up, leg_has_fault, update_mode
from visloco.runtime.safety.monitors import monitor_robot
from visloco.runtime.vectors import vec

UNTRUSTED_FOOT = Fault.FOOT_SENSOR.value | Fault.BLOCKED_LEG.value


@kernel
def sense(memory: Memory, sensors: Sensors, action: Action, command: Command) -> None:
    inputs, estimate, modes, motion = memory.inputs, memory.estimate, memory.modes, memory.motion
    state, robot, mode = memory.state, memory.robot, modes.mode
    driving = not braked(mode)
    balancing = driving and not motion.holding

    faults = admit_reading(inputs, sensors, driving, robot)
    if inputs.fresh:
        undo_jumps(memory.zeros, inputs.sensors, driving)
        # One stamp that lies far ahead must not bar all the later ones.
        estimate.time_s = min(estimate.time_s, inputs.sensors.time_s)
        threshold_n, clock = memory.threshold_now_n, memory.clock
        _set_thresholds(threshold_n, memory.contact_threshold_n, modes, clock)
        feet_fixed = (balancing and mode == Mode.STANDING) or motion.crouch.planted
        update_estimate(estimate, inputs.sensors, threshold_n, clock.stance, not balancing, feet_fixed, robot)
        if motion.crouch.planted:
            locate_by_footholds(motion.crouch, estimate)
        if is_finite(estimate):
            memory.last_finite_estimate = estimate
        else:
            memory.estimate = memory.last_finite_estimate  # Otherwise it would never be finite again.
            faults |= Fault.STATE_IMPLAUSIBLE.value
    else:
        estimate.step_s = 0.0

    faults |= _check_link_and_zeros(memory, driving, balancing)
    if estimate.step_s > 0:
        leg_state = memory.clock.leg_state
        observe_outside_force(memory.outside, estimate, inputs.sensors, leg_state, memory.body, robot)
    faults |= react(memory.reflexes, memory.steering, memory.outside, estimate, modes, action, robot)
    policy_faults, request = admit_action(inputs, action, state, robot), vec(motion.request)
    faults |= look_in_place_of_halt(
        memory.look, policy_faults, request, action.difficult_ground, memory.steering, estimate, modes
    )
    faults |= check_command(command)
    support_n = memory.outside.support_n
    faults |= monitor_robot(memory.monitor, inputs.sensors, state, support_n, estimate.step_s, driving, robot)
    on_feet = is_up(mode) and balancing
    faults |= monitor_motors(memory.leg_monitor, inputs.sensors, memory.delay.due_nm, state.brake, robot)
    faults |= monitor_legs(memory.leg_monitor, state, estimate.foot_odom_mps, on_feet, robot)
    if not is_up(mode):
        faults &= ~Fault.LIFTED.value  # A robot that lies on its belly has free feet too.
    faults |= sitting_faults(motion, modes, inputs.action, estimate, robot)
    state.odometry_lost = has_been_moved(motion, mode, faults, memory.monitor.lifted, estimate, robot)
    if state.odometry_lost:
        motion.crouch.planted = False

    modes.is_toppling = balancing and is_toppling(estimate, memory.body, robot)
    update_mode(modes, command, faults, motion.done, inputs.sensors.time_s)
    if modes.mode == mode:
        motion.elapsed_s += estimate.step_s
    else:
        motion.elapsed_s, motion.done = 0.0, False


@kernel
def _check_link_and_zeros(memory: Memory, driving: bool, balancing: bool) -> int:
    sensors, state, zeros, robot = memory.inputs.sensors, memory.state, memory.zeros, memory.robot
    measure_delay(memory.delay, state.torque_nm, sensors.joint_torque_nm, driving)
    if not driving:
        check_stops(zeros, sensors, robot)
    elif balancing and memory.modes.mode == Mode.RISING:
        check_floor(zeros, memory.estimate, sensors, robot)

    # Feet may slide early in a rise, so only the whole of it counts.
    faults = Fault.JOINT_ZERO.value if has_wrong_zero(zeros, driving) and is_up(memory.modes.mode) else 0
    if is_too_long(memory.delay):
        faults |= Fault.SLOW_LINK.value
    return faults


@kernel
def _set_thresholds(threshold_n: Floats, setting_n: Floats, modes: Modes, clock: GaitClock) -> None:
    """A foot that is caught, or whose sensor is stuck, is taken to be down whenever the gait says so."""
    for leg in range(4):
        if not leg_has_fault(modes, leg, UNTRUSTED_FOOT):
            threshold_n[leg] = setting_n[leg]
        elif clock.leg_state[leg] == LegState.SWING:
            threshold_n[leg] = math.inf
        else:
            threshold_n[leg] = -math.inf
