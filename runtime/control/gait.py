"""The gait clock, and the state of each leg: stance, swing, landing or lost contact.

A gait is a cycle of beats. In each beat some legs swing, and then all four dwell on the ground.
"""

from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Flags, Floats, Integers, Record
from visloco.runtime.records import TROT, LegState
from visloco.runtime.robot.gaits import BEAT_OF_LEG, BEATS, DWELL_S, SWING_S
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import Z, clamp

EARLIEST_TOUCHDOWN = 0.75  # Before this share of the swing, a force on the foot is a stub and no landing.
LONGEST_LANDING_S = 0.2
SHORTEST_LANDING_GUESS_S, LONGEST_LANDING_GUESS_S = 0.008, 0.03
LOST_AFTER_S, GIVEN_UP_S = 0.04, 0.1
PUSHING_N = 45.0  # A foot that is asked for less may read no contact and still be down.
WEIGHT_SHIFT_S = 0.15
BEFORE_TROT_S, BEFORE_OTHER_GAIT_S = 0.06, 0.12
OVERRUN_FROM_DWELL = 0.5  # The dwell gives up this share of the extra time that a long swing needs.
SHORTEST_DWELL_SHARE = 0.6
SWING_SHRINK_RATE = 0.2  # After a push, each tick takes the swing this far toward its shortest.


class GaitClock(Record):
    gait: int
    beat: int  # The next beat to lift.
    swing_scale: float  # On the gait table's time. It is the policy's scale times the robot's.
    dwell_scale: float
    push_recovery: float  # From 0 to 1, this says how hard the robot has been pushed.
    recovery_swing_s: float  # A swing lasts this long when `push_recovery` is 1.
    least_swing_s: float  # The motors' speed allows the next beat no shorter swing than this.
    swing_s: float  # The whole duration of the swing that is under way.
    in_air_s: float
    dwelt_s: float
    leg_state: Annotated[Integers, 4]
    stance: Annotated[Flags, 4]
    step_number: Annotated[Integers, 4]  # The number of each leg's next touchdown.
    unloaded_s: Annotated[Floats, 4]  # For how long a foot that should be down has read no contact.


@kernel
def set_tempo(clock: GaitClock, swing_scale: float, dwell_scale: float, robot: Robot) -> None:
    clock.swing_scale = swing_scale * robot.time_scale
    clock.dwell_scale = dwell_scale * robot.time_scale


@kernel
def next_swing_s(clock: GaitClock) -> float:
    calm_s: float = max(SWING_S[clock.gait] * clock.swing_scale, clock.least_swing_s)
    return calm_s + min(clock.recovery_swing_s - calm_s, 0.0) * clock.push_recovery


@kernel
def dwell_s(clock: GaitClock) -> float:
    """A swing that needs longer takes part of the dwell, or each long stride would make the next longer."""
    asked_s = DWELL_S[clock.gait] * clock.dwell_scale
    overrun_s = max(clock.least_swing_s - SWING_S[clock.gait] * clock.swing_scale, 0.0)
    calm_s: float = max(asked_s - OVERRUN_FROM_DWELL * overrun_s, SHORTEST_DWELL_SHARE * asked_s)
    return calm_s * (1 - clock.push_recovery)


@kernel
def stance_s(clock: GaitClock) -> float:
    cycle_s: float = BEATS[clock.gait] * (next_swing_s(clock) + dwell_s(clock))
    return cycle_s - next_swing_s(clock)


@kernel
def airborne(clock: GaitClock, leg: int) -> bool:
    return bool(clock.leg_state[leg] == LegState.SWING or clock.leg_state[leg] == LegState.LANDING)


@kernel
def any_airborne(clock: GaitClock) -> bool:
    return airborne(clock, 0) or airborne(clock, 1) or airborne(clock, 2) or airborne(clock, 3)


@kernel
def lifts_next(clock: GaitClock, leg: int) -> bool:
    return bool(BEAT_OF_LEG[clock.gait, leg] == clock.beat)


@kernel
def swing_left_s(clock: GaitClock) -> float:
    """The time until the legs in the air land. A late landing is expected to take as long again."""
    if not any_airborne(clock):
        return 0.0
    left_s = clock.swing_s - clock.in_air_s
    return max(left_s, clamp(-left_s, SHORTEST_LANDING_GUESS_S, LONGEST_LANDING_GUESS_S))


@kernel
def lift_in_s(clock: GaitClock, leg: int) -> float:
    """The time until the leg next leaves the ground."""
    beats_before: int = (BEAT_OF_LEG[clock.gait, leg] - clock.beat) % BEATS[clock.gait]
    dwell_left_s = max(dwell_s(clock) - clock.dwelt_s, 0.0)
    return swing_left_s(clock) + dwell_left_s + beats_before * (next_swing_s(clock) + dwell_s(clock))


@kernel
def touchdown_in_s(clock: GaitClock, leg: int) -> float:
    return swing_left_s(clock) if airborne(clock, leg) else lift_in_s(clock, leg) + next_swing_s(clock)


@kernel
def phase(clock: GaitClock, leg: int) -> float:
    """How far the leg is through its present swing or stance, from 0 to 1."""
    if airborne(clock, leg):
        return min(clock.in_air_s / clock.swing_s, 1.0)
    return clamp(1 - lift_in_s(clock, leg) / stance_s(clock), 0.0, 1.0)


@kernel
def advance(clock: GaitClock, contact: Flags, ground_force_n: Floats, step_s: float, robot: Robot) -> None:
    """Let time pass. While a leg is landing, the other legs' phases stand still."""
    if any_airborne(clock):
        too_slow = min(clock.recovery_swing_s / clock.swing_s - 1, 0.0)
        shrink = 1 + too_slow * clock.push_recovery * SWING_SHRINK_RATE
        clock.swing_s, clock.in_air_s = clock.swing_s * shrink, clock.in_air_s * shrink + step_s
    else:
        clock.dwelt_s += step_s
    for leg in range(4):
        was_airborne = airborne(clock, leg)
        pushing = ground_force_n[leg, Z] > PUSHING_N * robot.weight_scale
        if contact[leg] or was_airborne:
            clock.unloaded_s[leg] = 0.0
        elif pushing or clock.leg_state[leg] == LegState.LOST_CONTACT:
            clock.unloaded_s[leg] += step_s
        clock.leg_state[leg] = _next_leg_state(clock, leg, contact[leg] != 0)
        clock.stance[leg] = clock.leg_state[leg] == LegState.STANCE
        if was_airborne and not airborne(clock, leg):
            clock.step_number[leg] += 1


@kernel
def _next_leg_state(clock: GaitClock, leg: int, contact: bool) -> int:
    if not airborne(clock, leg):
        lost = clock.unloaded_s[leg] > LOST_AFTER_S
        return LegState.LOST_CONTACT.value if lost else LegState.STANCE.value
    if contact and clock.in_air_s > EARLIEST_TOUCHDOWN * clock.swing_s:
        return LegState.STANCE.value
    if clock.in_air_s > clock.swing_s + LONGEST_LANDING_S:
        clock.unloaded_s[leg] = GIVEN_UP_S  # This keeps the leg out of stance until it touches.
        return LegState.LOST_CONTACT.value
    return LegState.SWING.value if clock.in_air_s < clock.swing_s else LegState.LANDING.value


@kernel
def beat_due(clock: GaitClock) -> bool:
    return not any_airborne(clock) and clock.dwelt_s >= dwell_s(clock)


@kernel
def lift(clock: GaitClock) -> None:
    """Begin the next beat."""
    for leg in range(4):
        if lifts_next(clock, leg):
            clock.leg_state[leg] = LegState.SWING.value
            clock.stance[leg] = False
    clock.beat = (clock.beat + 1) % BEATS[clock.gait]
    clock.swing_s = next_swing_s(clock)
    clock.in_air_s = clock.dwelt_s = 0.0


@kernel
def postpone_beat(clock: GaitClock) -> None:
    """Put off the next beat, so that there is time to shift the weight for it."""
    clock.dwelt_s = dwell_s(clock) - WEIGHT_SHIFT_S


@kernel
def repeat_lost_step(clock: GaitClock) -> None:
    """A foot that has found no ground steps again at once. The others cannot lift until it bears weight."""
    for leg in range(4):
        if clock.leg_state[leg] == LegState.LOST_CONTACT and clock.unloaded_s[leg] >= GIVEN_UP_S:
            clock.beat = BEAT_OF_LEG[clock.gait, leg]


@kernel
def change_gait(clock: GaitClock, gait: int) -> None:
    """Call this with all four feet down. The leg that was due to lift still goes first.

    The trot needs no shift of weight, and in a long pause the legs that lift last would run out of reach.
    """
    for leg in range(4):
        if lifts_next(clock, leg):
            clock.beat = BEAT_OF_LEG[gait, leg]
            break
    clock.gait = gait
    # The policy's dwell for the new gait is not yet known, so the weight's shift comes on top of it.
    clock.dwelt_s = dwell_s(clock) - BEFORE_TROT_S if gait == TROT else -BEFORE_OTHER_GAIT_S


@kernel
def plant_all(clock: GaitClock) -> None:
    for leg in range(4):
        clock.leg_state[leg] = LegState.STANCE.value
        clock.stance[leg] = True
        clock.unloaded_s[leg] = 0.0
