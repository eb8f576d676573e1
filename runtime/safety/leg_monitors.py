"""Monitors each leg for a motor that does not obey, a caught or sliding foot, and a stuck foot sensor."""

from typing import Annotated

from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Integers, Record
from visloco.runtime.records import CONTROL_PERIOD_S, LegState, Mode, Sensors, State
from visloco.runtime.robot.model import CALF, Robot
from visloco.runtime.vectors import Vec, Z, clamp, dot, level, norm, vec

MIN_CHECKED_TORQUE_NM = 4.0  # A smaller torque is lost in the motor's own friction.
MAX_CHECKED_SPEED_SHARE = 0.8  # Near its top speed, a motor has no torque left to give.
TORQUE_ERROR_SHARE = 0.7
DROPOUT_TICKS = 20
DOUBTFUL_TICKS = DROPOUT_TICKS // 2
MOST_DOUBTFUL_LEGS = 2  # If more legs fail at once, the motors are not listening at all.

OFF_PATH_M, STUCK_MPS, BLOCKED_S = 0.07, 0.2, 0.1

SLIDING_MPS, FASTEST_SLIDE_MPS, SLIP_WINDOW_S = 0.065, 0.4, 2.0
LEAST_SHEAR_N = 1.0  # A smaller force along the ground has no direction to speak of.

CLEAR_OF_GROUND_M = 0.04
LOADED_KNEE_NM = 4.0
WRONG_CONTACT_S = 0.2

LONGEST_CONTACT_SEARCH_S = 0.3


class LegMonitor(Record):
    mismatch_ticks: Annotated[Integers, 4, 3]  # For how long each motor has not given the torque asked of it.
    contact_search_s: Annotated[Floats, 4]
    blocked_s: Annotated[Floats, 4]
    sliding_mps: Annotated[Floats, 4]
    false_contact_s: Annotated[Floats, 4]
    missed_contact_s: Annotated[Floats, 4]
    path_error_m: Annotated[Floats, 4]  # How far a swinging foot is from its path. The controller sets it.


@kernel
def monitor_legs(
    monitor: LegMonitor, state: State, foot_odom_mps: Floats, on_feet: bool, robot: Robot
) -> int:
    """Returns the faults. `state` is that of the tick before. `on_feet` means standing or walking."""
    faults = 0
    for leg in range(4):
        found = _foot_faults(monitor, leg, state, vec(foot_odom_mps[leg]), robot) if on_feet else 0
        if found or not on_feet:
            _forget_foot(monitor, leg)
        if _lacks_footing(monitor, leg, state):
            found |= Fault.NO_FOOTING.value
        faults |= found << leg
    return faults


@kernel
def monitor_motors(monitor: LegMonitor, sensors: Sensors, due_nm: Floats, braked: bool, robot: Robot) -> int:
    """Returns the faults. `due_nm` are the torques that were asked for as long ago as the link's delay."""
    dropouts = doubtful_legs = 0
    for leg in range(4):
        ticks = 0
        for joint in range(3):
            _check_torque(monitor, leg, joint, sensors, due_nm[leg, joint], braked, robot)
            ticks = max(ticks, monitor.mismatch_ticks[leg, joint])
            if sensors.motor_fault[leg, joint] != 0:
                dropouts |= Fault.MOTOR_DROPOUT.value << leg
        if ticks >= DROPOUT_TICKS:
            dropouts |= Fault.MOTOR_DROPOUT.value << leg
        if ticks >= DOUBTFUL_TICKS:
            doubtful_legs += 1
    if dropouts and doubtful_legs > MOST_DOUBTFUL_LEGS:
        return Fault.MOTORS_IGNORE_COMMANDS.value
    return dropouts


@kernel
def _check_torque(
    monitor: LegMonitor, leg: int, joint: int, sensors: Sensors, asked_nm: float, braked: bool, robot: Robot
) -> None:
    """A tick on which the torque cannot be judged neither adds to the count nor ends it."""
    large = abs(asked_nm) > MIN_CHECKED_TORQUE_NM * robot.torque_scale
    slow = abs(sensors.joint_radps[leg, joint]) < MAX_CHECKED_SPEED_SHARE * robot.speed_limit_radps[joint]
    if braked:
        monitor.mismatch_ticks[leg, joint] = 0
    elif large and slow:
        if abs(sensors.joint_torque_nm[leg, joint] - asked_nm) > TORQUE_ERROR_SHARE * abs(asked_nm):
            monitor.mismatch_ticks[leg, joint] += 1
        else:
            monitor.mismatch_ticks[leg, joint] = 0


@kernel
def _foot_faults(monitor: LegMonitor, leg: int, state: State, foot_mps: Vec, robot: Robot) -> int:
    """Returns the faults of one foot, by their bits for the first leg."""
    faults, still = 0, norm(foot_mps) < STUCK_MPS * robot.speed_scale
    if _is_blocked(monitor, leg, still, robot):
        faults |= Fault.BLOCKED_LEG.value
    if _keeps_slipping(monitor, leg, state, foot_mps):
        faults |= Fault.SLIP.value
    if _sensor_is_wrong(monitor, leg, state, still, robot):
        faults |= Fault.FOOT_SENSOR.value
    return faults


@kernel
def _is_blocked(monitor: LegMonitor, leg: int, still: bool, robot: Robot) -> bool:
    if still and monitor.path_error_m[leg] > OFF_PATH_M * robot.length_scale:
        monitor.blocked_s[leg] += CONTROL_PERIOD_S
    else:
        monitor.blocked_s[leg] = max(monitor.blocked_s[leg] - CONTROL_PERIOD_S, 0.0)
    return bool(monitor.blocked_s[leg] > BLOCKED_S)


@kernel
def _keeps_slipping(monitor: LegMonitor, leg: int, state: State, foot_mps: Vec) -> bool:
    """A sliding foot goes the way that it is pushed. One on a moving platform goes the other way as often."""
    if state.leg_state[leg] == LegState.STANCE:
        shear_n = level(vec(state.ground_force_odom_n[leg]))
        sliding_mps = -dot(foot_mps, shear_n) / (norm(shear_n) + LEAST_SHEAR_N)
        sliding_mps = clamp(sliding_mps, -FASTEST_SLIDE_MPS, FASTEST_SLIDE_MPS)
        change_mps = sliding_mps - monitor.sliding_mps[leg]
        monitor.sliding_mps[leg] += change_mps * CONTROL_PERIOD_S / SLIP_WINDOW_S
    return bool(monitor.sliding_mps[leg] > SLIDING_MPS)


@kernel
def _sensor_is_wrong(monitor: LegMonitor, leg: int, state: State, still: bool, robot: Robot) -> bool:
    """A leg that pushes hard without moving is on the ground, and one that swings freely is not."""
    if state.contact[leg]:
        monitor.missed_contact_s[leg] = 0.0
        risen_m = state.foot_odom_m[leg, Z] - state.lift_off_odom_m[leg, Z]
        if state.leg_state[leg] == LegState.SWING and risen_m > CLEAR_OF_GROUND_M * robot.length_scale:
            monitor.false_contact_s[leg] += CONTROL_PERIOD_S
    else:
        monitor.false_contact_s[leg] = 0.0
        if still and state.torque_nm[leg, CALF] > LOADED_KNEE_NM * robot.torque_scale:
            monitor.missed_contact_s[leg] += CONTROL_PERIOD_S
    return bool(max(monitor.false_contact_s[leg], monitor.missed_contact_s[leg]) > WRONG_CONTACT_S)


@kernel
def _forget_foot(monitor: LegMonitor, leg: int) -> None:
    monitor.blocked_s[leg] = monitor.sliding_mps[leg] = 0.0
    monitor.false_contact_s[leg] = monitor.missed_contact_s[leg] = 0.0


@kernel
def _lacks_footing(monitor: LegMonitor, leg: int, state: State) -> bool:
    """A robot that rose on three feet would topple once it was up."""
    if state.mode == Mode.RISING and state.leg_state[leg] == LegState.LOST_CONTACT:
        monitor.contact_search_s[leg] += CONTROL_PERIOD_S
    else:
        monitor.contact_search_s[leg] = 0.0
    return bool(monitor.contact_search_s[leg] > LONGEST_CONTACT_SEARCH_S)
