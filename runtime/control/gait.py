"""The gait clock, and the state of each leg: stance, swing, landing or lost contact."""

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, flags, floats, integers, layout
from visloco.runtime.record_types import Floats
from visloco.runtime.records import LegState
from visloco.runtime.robot.gaits import BEAT_OF_LEG, BEATS, DWELL_S, SWING_S
from visloco.runtime.vectors import clamp

EARLIEST_TOUCHDOWN = 0.75  # of the swing; before that, a force on the foot is a stub and no landing
LONGEST_LANDING_S = 0.2
LANDING_GUESS_S = 0.008, 0.03  # how much longer a landing is taken to last, at first and later
LOST_AFTER_S = 0.04
PUSHING_N = 45.0  # a foot that is asked for less may read no contact and still be down
WEIGHT_SHIFT_S = 0.15  # before the first step

CLOCK = layout(
    gait=int,
    beat=int,  # the next to lift
    swing_scale=float,
    dwell_scale=float,
    haste=float,  # from 0 to 1: how hard the robot has been pushed
    hasty_swing_s=float,
    least_swing_s=float,  # that the motors' speed allows for the next beat
    swing_s=float,  # of the beat in the air, fixed when it lifted
    in_air_s=float,
    dwelt_s=float,
    leg_state=integers(4),
    stance=flags(4),
    step_number=integers(4),
    unloaded_s=floats(4),
)


@kernel
def next_swing_s(clock: AnyRecord) -> float:
    calm_s = max(SWING_S[clock.gait] * clock.swing_scale, clock.least_swing_s)
    return float(calm_s + min(clock.hasty_swing_s - calm_s, 0.0) * clock.haste)


@kernel
def dwell_s(clock: AnyRecord) -> float:
    """A swing that needs longer takes part of the dwell, or each long stride would make the next longer."""
    asked_s = DWELL_S[clock.gait] * clock.dwell_scale
    overrun_s = max(clock.least_swing_s - SWING_S[clock.gait] * clock.swing_scale, 0.0)
    return float(max(asked_s - 0.5 * overrun_s, 0.6 * asked_s) * (1 - clock.haste))


@kernel
def stance_s(clock: AnyRecord) -> float:
    return float(BEATS[clock.gait] * (next_swing_s(clock) + dwell_s(clock)) - next_swing_s(clock))


@kernel
def airborne(clock: AnyRecord, leg: int) -> bool:
    return bool(clock.leg_state[leg] == LegState.SWING or clock.leg_state[leg] == LegState.LANDING)


@kernel
def any_airborne(clock: AnyRecord) -> bool:
    return airborne(clock, 0) or airborne(clock, 1) or airborne(clock, 2) or airborne(clock, 3)


@kernel
def lifts_next(clock: AnyRecord, leg: int) -> bool:
    return bool(BEAT_OF_LEG[clock.gait, leg] == clock.beat)


@kernel
def swing_left_s(clock: AnyRecord) -> float:
    left_s = float(clock.swing_s - clock.in_air_s)
    return max(left_s, clamp(-left_s, *LANDING_GUESS_S)) if any_airborne(clock) else 0.0


@kernel
def lift_in_s(clock: AnyRecord, leg: int) -> float:
    """Time until the leg next leaves the ground."""
    beats_before = (BEAT_OF_LEG[clock.gait, leg] - clock.beat) % BEATS[clock.gait]
    dwell_left_s = max(dwell_s(clock) - clock.dwelt_s, 0.0)
    return float(swing_left_s(clock) + dwell_left_s + beats_before * (next_swing_s(clock) + dwell_s(clock)))


@kernel
def touchdown_in_s(clock: AnyRecord, leg: int) -> float:
    return swing_left_s(clock) if airborne(clock, leg) else lift_in_s(clock, leg) + next_swing_s(clock)


@kernel
def phase(clock: AnyRecord, leg: int) -> float:
    """From 0 to 1 through the leg's present swing or stance."""
    if airborne(clock, leg):
        return min(float(clock.in_air_s / clock.swing_s), 1.0)
    return clamp(1 - lift_in_s(clock, leg) / stance_s(clock), 0.0, 1.0)


@kernel
def _next_leg_state(clock: AnyRecord, leg: int, contact: bool) -> int:
    if not airborne(clock, leg):
        lost = clock.unloaded_s[leg] > LOST_AFTER_S
        return LegState.LOST_CONTACT.value if lost else LegState.STANCE.value
    if contact and clock.in_air_s > EARLIEST_TOUCHDOWN * clock.swing_s:
        return LegState.STANCE.value
    if clock.in_air_s > clock.swing_s + LONGEST_LANDING_S:
        clock.unloaded_s[leg] = 2 * LOST_AFTER_S
        return LegState.LOST_CONTACT.value
    return LegState.SWING.value if clock.in_air_s < clock.swing_s else LegState.LANDING.value


@kernel
def advance(clock: AnyRecord, contact: Floats, ground_force_n: Floats, step_s: float) -> None:
    """Let time pass. While a leg is landing the other legs' phases stand still."""
    if any_airborne(clock):
        shrink = 1 + min(clock.hasty_swing_s / clock.swing_s - 1, 0.0) * clock.haste * 0.2
        clock.swing_s, clock.in_air_s = clock.swing_s * shrink, clock.in_air_s * shrink + step_s
    else:
        clock.dwelt_s += step_s
    for leg in range(4):
        if contact[leg] or airborne(clock, leg):
            clock.unloaded_s[leg] = 0.0
        elif ground_force_n[leg, 2] > PUSHING_N or clock.leg_state[leg] == LegState.LOST_CONTACT:
            clock.unloaded_s[leg] += step_s
        was_airborne = airborne(clock, leg)
        clock.leg_state[leg] = _next_leg_state(clock, leg, contact[leg] != 0)
        clock.stance[leg] = clock.leg_state[leg] == LegState.STANCE
        if was_airborne and not airborne(clock, leg):
            clock.step_number[leg] += 1


@kernel
def beat_due(clock: AnyRecord) -> bool:
    return not any_airborne(clock) and clock.dwelt_s >= dwell_s(clock)


@kernel
def lift(clock: AnyRecord) -> None:
    for leg in range(4):
        if lifts_next(clock, leg):
            clock.leg_state[leg] = LegState.SWING.value
            clock.stance[leg] = False
    clock.beat = (clock.beat + 1) % BEATS[clock.gait]
    clock.swing_s = next_swing_s(clock)
    clock.in_air_s = clock.dwelt_s = 0.0


@kernel
def wait(clock: AnyRecord) -> None:
    """Put off the next beat, so that there is time to shift the weight for it."""
    clock.dwelt_s = dwell_s(clock) - WEIGHT_SHIFT_S


@kernel
def change_gait(clock: AnyRecord, gait: int) -> None:
    """With all four feet down. The leg that was due still goes first."""
    for leg in range(4):
        if lifts_next(clock, leg):
            clock.beat = BEAT_OF_LEG[gait, leg]
            break
    clock.gait = gait
    wait(clock)


@kernel
def plant_all(clock: AnyRecord) -> None:
    for leg in range(4):
        clock.leg_state[leg] = LegState.STANCE.value
        clock.stance[leg] = True
        clock.unloaded_s[leg] = 0.0
