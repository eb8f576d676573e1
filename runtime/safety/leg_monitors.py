"""Watches each leg: motors that do not obey, a caught or sliding foot, and a foot sensor that lies."""

from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, floats, integers, layout
from visloco.runtime.records import CONTROL_PERIOD_S, LegState, Mode
from visloco.runtime.robot.laikago import SPEED_LIMIT_RADPS
from visloco.runtime.vectors import Vec, clamp, dot, level, norm, vec

TELLING_NM = 4.0  # a smaller torque is lost in the motor's own friction
TELLING_RADPS = 0.8 * SPEED_LIMIT_RADPS  # a motor has no torque left at its top speed
TORQUE_ERROR_SHARE = 0.7
DROPOUT_TICKS = 20
ASTRAY_M, STUCK_MPS, BLOCKED_S = 0.07, 0.2, 0.1
SLIDING_MPS, FASTEST_SLIDE_MPS, SLIP_WINDOW_S = 0.065, 0.4, 2.0
CLEAR_M, LYING_S = 0.04, 0.2
LOADED_NM = 4.0  # at the knee
GROPING_S = 0.3

LEG_WATCH = layout(
    disobeyed_ticks=integers(4, 3),
    groping_s=floats(4),
    blocked_s=floats(4),
    sliding_mps=floats(4),
    false_contact_s=floats(4),
    missed_contact_s=floats(4),
    astray_m=floats(4),  # of a swinging foot from its path; the controller fills this in
)


@kernel
def _disobeyed_ticks(watch: AnyRecord, leg: int, sensors: AnyRecord, state: AnyRecord) -> int:
    longest = 0
    for joint in range(3):
        asked_nm = state.torque_nm[leg, joint]
        if abs(asked_nm) > TELLING_NM and abs(sensors.joint_radps[leg, joint]) < TELLING_RADPS[joint]:
            wrong = abs(sensors.joint_torque_nm[leg, joint] - asked_nm) > TORQUE_ERROR_SHARE * abs(asked_nm)
            watch.disobeyed_ticks[leg, joint] = (watch.disobeyed_ticks[leg, joint] + 1) * wrong
        longest = max(longest, watch.disobeyed_ticks[leg, joint])
    return longest


@kernel
def _blocked(watch: AnyRecord, leg: int, speed_mps: float) -> bool:
    stuck = watch.astray_m[leg] > ASTRAY_M and speed_mps < STUCK_MPS
    watch.blocked_s[leg] = max(watch.blocked_s[leg] + (1 if stuck else -1) * CONTROL_PERIOD_S, 0.0)
    return bool(watch.blocked_s[leg] > BLOCKED_S)


@kernel
def _slips(watch: AnyRecord, leg: int, state: AnyRecord, foot_mps: Vec) -> bool:
    """A sliding foot goes the way that it is pushed. One on a moving platform goes the other way as often."""
    if state.leg_state[leg] == LegState.STANCE:
        grip_n = level(vec(state.ground_force_odom_n[leg]))
        sliding_mps = clamp(
            -dot(foot_mps, grip_n) / (norm(grip_n) + 1.0), -FASTEST_SLIDE_MPS, FASTEST_SLIDE_MPS
        )
        watch.sliding_mps[leg] += (sliding_mps - watch.sliding_mps[leg]) * CONTROL_PERIOD_S / SLIP_WINDOW_S
    return bool(watch.sliding_mps[leg] > SLIDING_MPS)


@kernel
def _sensor_lies(watch: AnyRecord, leg: int, state: AnyRecord, speed_mps: float) -> bool:
    """A leg that pushes hard without moving is on the ground, and one that swings freely is not."""
    if state.contact[leg]:
        risen_m = state.foot_odom_m[leg, 2] - state.lift_off_odom_m[leg, 2]
        flying = state.leg_state[leg] == LegState.SWING and risen_m > CLEAR_M
        watch.false_contact_s[leg] += flying * CONTROL_PERIOD_S
        watch.missed_contact_s[leg] = 0.0
    else:
        loaded = state.torque_nm[leg, 2] > LOADED_NM and speed_mps < STUCK_MPS
        watch.missed_contact_s[leg] += loaded * CONTROL_PERIOD_S
        watch.false_contact_s[leg] = 0.0
    return bool(max(watch.false_contact_s[leg], watch.missed_contact_s[leg]) > LYING_S)


@kernel
def _lacks_footing(watch: AnyRecord, leg: int, state: AnyRecord) -> bool:
    """On three feet the trunk would topple once it is up."""
    groping = state.mode == Mode.RISING and state.leg_state[leg] == LegState.LOST_CONTACT
    watch.groping_s[leg] = watch.groping_s[leg] + CONTROL_PERIOD_S if groping else 0.0
    return bool(watch.groping_s[leg] > GROPING_S)


@kernel
def _forget(watch: AnyRecord, leg: int) -> None:
    watch.blocked_s[leg] = watch.sliding_mps[leg] = 0.0
    watch.false_contact_s[leg] = watch.missed_contact_s[leg] = 0.0


@kernel
def watch_legs(
    watch: AnyRecord, sensors: AnyRecord, state: AnyRecord, estimate: AnyRecord, afoot: bool
) -> int:
    """`state` is that of the tick before. `afoot`: the robot stands or walks on the ground."""
    faults = dropouts = doubtful_legs = 0
    for leg in range(4):
        for joint in range(3):
            watch.disobeyed_ticks[leg, joint] *= not state.brake
        ticks = _disobeyed_ticks(watch, leg, sensors, state)
        dropouts |= (ticks >= DROPOUT_TICKS) * Fault.MOTOR_DROPOUT.value << leg
        doubtful_legs += ticks >= DROPOUT_TICKS // 2
        foot_mps = vec(estimate.foot_odom_mps[leg])
        found = afoot * (
            _blocked(watch, leg, norm(foot_mps)) * Fault.BLOCKED_LEG.value
            | _slips(watch, leg, state, foot_mps) * Fault.SLIP.value
            | _sensor_lies(watch, leg, state, norm(foot_mps)) * Fault.FOOT_SENSOR.value
        )
        if found or not afoot:
            _forget(watch, leg)
        faults |= (found | _lacks_footing(watch, leg, state) * Fault.NO_FOOTING.value) << leg
    return faults | (Fault.MOTORS_IGNORE_COMMANDS.value if dropouts and doubtful_legs >= 3 else dropouts)
