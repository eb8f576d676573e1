"""The first half of a tick: admit the inputs, update the estimate, look for faults and settle the mode."""

import math

from visloco.runtime.control.estimator import FEET, update_estimate
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord
from visloco.runtime.records import LegState, Mode
from visloco.runtime.safety.inputs import admit_action, admit_reading, check_command
from visloco.runtime.safety.leg_monitors import watch_legs
from visloco.runtime.safety.modes import braked, update_mode
from visloco.runtime.safety.monitors import watch_robot
from visloco.runtime.vectors import norm, vec


@kernel
def _set_thresholds(memory: AnyRecord) -> None:
    """A foot that is caught, or whose sensor is stuck, is taken to be down whenever the gait says so."""
    for leg in range(4):
        threshold_n = memory.contact_threshold_n[leg]
        if memory.modes.faults & (Fault.FOOT_SENSOR.value | Fault.BLOCKED_LEG.value) << leg:
            threshold_n = math.inf if memory.clock.leg_state[leg] == LegState.SWING else -math.inf
        memory.threshold_now_n[leg] = threshold_n


@kernel
def _estimate(memory: AnyRecord) -> int:
    """An estimate that is not finite is taken back, or it would stay so for ever."""
    estimate, mode = memory.estimate, memory.modes.mode
    if not memory.inputs.fresh:
        estimate.step_s = 0.0
        return 0
    sensors, resting = memory.inputs.sensors, braked(mode) or memory.motion.holding
    estimate.time_s = min(estimate.time_s, sensors.time_s)  # one stamp far ahead must not bar all later ones
    _set_thresholds(memory)
    feet_fixed = mode == Mode.STANDING and not resting
    update_estimate(estimate, sensors, memory.threshold_now_n, memory.clock.stance, resting, feet_fixed)
    size = estimate.yaw_offset_rad + norm(vec(estimate.rpy_rad))
    for row in range(FEET + 4):
        size += norm(vec(estimate.mean[row]))
    if math.isfinite(size):
        memory.sound_estimate = estimate
        return 0
    memory.estimate = memory.sound_estimate
    return Fault.STATE_IMPLAUSIBLE.value


@kernel
def sense(memory: AnyRecord, sensors: AnyRecord, action: AnyRecord, command: AnyRecord) -> None:
    modes, motion, inputs, state = memory.modes, memory.motion, memory.inputs, memory.state
    before = modes.mode
    driving, up = not braked(before), before == Mode.STANDING or before == Mode.WALKING
    faults = sensors.estop * Fault.ESTOP.value | sensors.brake_latched * Fault.LINK_GAP.value
    faults |= admit_reading(inputs, sensors, driving)
    faults |= _estimate(memory)
    faults |= admit_action(inputs, action, state) | check_command(command)
    faults |= watch_robot(memory.watch, inputs.sensors, state, memory.estimate.step_s, driving)
    faults |= watch_legs(memory.leg_watch, inputs.sensors, state, memory.estimate, up and not motion.holding)
    if not up:
        faults &= ~Fault.LIFTED.value  # a robot that lies on its belly has free feet too
    state.odometry_lost = faults & (Fault.LIFTED.value | Fault.NOT_STILL.value) != 0
    update_mode(modes, command, faults, motion.done, inputs.sensors.time_s)
    motion.elapsed_s += memory.estimate.step_s
    if modes.mode != before:
        motion.elapsed_s, motion.done = 0.0, False
