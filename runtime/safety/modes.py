"""The mode machine. It has no I/O: commands and faults go in, and a mode comes out."""

from visloco.runtime.faults import Clears, Fault, Response, bits_with, fault_bit
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Record
from visloco.runtime.records import CONTROL_PERIOD_S, Command, Mode, Verb

BRAKING = bits_with(Response.BRAKE)
SITTING = bits_with(Response.SIT)
BARS_STANDING = bits_with(Response.BRAKE, Response.SIT, Response.REFUSE) & ~Fault.NO_RESTING_PLACE.value
BARS_WALKING = bits_with(Response.BRAKE, Response.SIT, Response.HOLD, Response.HALT)
# A hot motor or a low battery can afford a few more steps.
BARS_SEEKING = (
    BARS_WALKING & ~Fault.LOW_BATTERY.value & ~sum(fault_bit(Fault.HOT_MOTOR, leg) for leg in range(4))
)
BARS_CATCHING = bits_with(Response.HOLD) | Fault.POLICY_STALE.value | Fault.POLICY_OUTPUT.value
SELF_CLEARING = bits_with(Clears.ITSELF)
LINGER_S = 1.0  # A brief fault that ended a walk is shown this much longer, so that the operator learns why.
LONGEST_SEEKING_S = 3.0


class Modes(Record):
    mode: int
    goal: int  # The mode that was asked for: passive, standing or walking.
    must_sit: bool  # A fault or a shutdown has asked for the sit, so no ground can refuse it.
    seeking_left_s: float  # For this much longer, a robot that is to sit may step on to a better place.
    seeks_rest: bool  # It is doing so.
    is_toppling: bool  # Only a step can keep the robot on its feet.
    faults: int  # Those that are present, and those that are latched.
    latched: int  # These faults stay after their cause has gone.
    since_walk_s: float  # The time since the robot last had a reason to walk.
    command_number: int
    refusal: int  # The fault for which that command was refused, or 0.


@kernel
def braked(mode: int) -> bool:
    return mode == Mode.PASSIVE or mode == Mode.FAULT


@kernel
def is_up(mode: int) -> bool:
    return mode == Mode.STANDING or mode == Mode.WALKING


@kernel
def leg_has_fault(modes: Modes, leg: int, faults: int) -> bool:
    """Whether the leg has any of these faults, which are given by their bits for the first leg."""
    return modes.faults & (faults << leg) != 0


@kernel
def update_mode(modes: Modes, command: Command, present: int, motion_done: bool, time_s: float) -> None:
    """Take a new command, respond to the faults that are `present`, and move toward the goal.

    `motion_done` says that the robot has risen, has sat down, has ended its last step or has come to a stand.
    """
    is_new, had_to_sit = command.number != modes.command_number, modes.must_sit
    if is_new:
        modes.command_number = command.number
        modes.refusal = _lowest_bit(_obstacles(modes.mode, command.verb, present))
        if not modes.refusal:
            _obey(modes, command.verb)
    if not time_s < command.expires_s:
        _stop_walking(modes)
    _respond(modes, present)
    if modes.mode == Mode.STANDING and (is_new or modes.must_sit != had_to_sit):
        motion_done = False  # The place has yet to be judged for this sit.
    _check_resting_place(modes, present, motion_done)
    modes.mode = _next_mode(modes, motion_done)


@kernel
def _lowest_bit(faults: int) -> int:
    return faults & -faults


@kernel
def _obstacles(mode: int, verb: int, present: int) -> int:
    """The faults for which a command is refused."""
    if verb == Verb.RESET:
        return present & Fault.ESTOP.value
    if mode == Mode.FAULT and (verb == Verb.STAND or verb == Verb.WALK or verb == Verb.SIT):
        return Fault.LATCHED.value
    if verb == Verb.STAND:
        if mode == Mode.SITTING:
            return (present & BARS_STANDING) | Fault.STILL_SITTING.value
        return present & BARS_STANDING
    if verb == Verb.WALK:
        if not is_up(mode):
            return Fault.NOT_STANDING.value
        return present & BARS_WALKING
    return 0


@kernel
def _obey(modes: Modes, verb: int) -> None:
    modes.seeking_left_s = LONGEST_SEEKING_S if verb == Verb.SIT or verb == Verb.SHUTDOWN else 0.0
    if verb == Verb.ESTOP:
        modes.latched |= Fault.ESTOP.value
    elif verb == Verb.STOP:
        _stop_walking(modes)
    elif verb == Verb.SIT:
        modes.goal = Mode.PASSIVE.value
    elif verb == Verb.SHUTDOWN:
        modes.goal, modes.must_sit = Mode.PASSIVE.value, True
    elif verb == Verb.STAND:
        modes.goal, modes.latched, modes.must_sit = Mode.STANDING.value, 0, False
    elif verb == Verb.WALK:
        modes.goal, modes.latched, modes.must_sit = Mode.WALKING.value, 0, False
    elif verb == Verb.RESET:
        modes.latched = 0
        if modes.mode == Mode.FAULT:
            modes.mode = Mode.PASSIVE.value


@kernel
def _stop_walking(modes: Modes) -> None:
    if modes.goal == Mode.WALKING:
        modes.goal = Mode.STANDING.value


@kernel
def _respond(modes: Modes, present: int) -> None:
    is_walking = modes.goal == Mode.WALKING or modes.seeks_rest or _must_catch_itself(modes)
    modes.since_walk_s = 0.0 if is_walking else modes.since_walk_s + CONTROL_PERIOD_S
    if modes.since_walk_s > LINGER_S:
        modes.latched &= ~SELF_CLEARING
    if braked(modes.mode):
        # Motors that are braked already need no latch. Any other fault only bars `stand`, while it lasts.
        modes.latched |= present & Fault.ESTOP.value
    else:
        modes.latched |= present & ~SELF_CLEARING

    if modes.goal == Mode.WALKING and present & BARS_WALKING:
        modes.goal = Mode.STANDING.value
        modes.latched |= present
    if present & SITTING:
        if modes.goal != Mode.PASSIVE:
            modes.seeking_left_s = LONGEST_SEEKING_S
        modes.goal, modes.must_sit = Mode.PASSIVE.value, True
    if modes.latched & BRAKING:
        modes.mode, modes.goal = Mode.FAULT.value, Mode.PASSIVE.value
    modes.faults = (modes.latched | present) & BARS_WALKING


@kernel
def _check_resting_place(modes: Modes, present: int, motion_done: bool) -> None:
    """Where a sit would be unsafe, step on. If that does not help, refuse it, unless it is forced."""
    if modes.seeks_rest:
        modes.seeking_left_s -= CONTROL_PERIOD_S
    if modes.goal != Mode.PASSIVE or present & BARS_SEEKING:
        modes.seeking_left_s = 0.0
    if modes.seeking_left_s <= 0:
        modes.seeks_rest = False
    if modes.mode != Mode.STANDING or modes.goal != Mode.PASSIVE or not motion_done:
        return
    if not present & Fault.NO_RESTING_PLACE.value:
        modes.seeking_left_s, modes.seeks_rest = 0.0, False
    elif modes.seeking_left_s > 0:
        modes.seeks_rest = True
    elif not modes.must_sit:
        modes.goal, modes.refusal = Mode.STANDING.value, Fault.NO_RESTING_PLACE.value


@kernel
def _must_catch_itself(modes: Modes) -> bool:
    return modes.mode == Mode.STANDING and modes.is_toppling and not modes.faults & BARS_CATCHING


@kernel
def _next_mode(modes: Modes, motion_done: bool) -> int:
    mode, goal = modes.mode, modes.goal
    if mode == Mode.PASSIVE and goal != Mode.PASSIVE:
        return Mode.RISING.value
    if mode == Mode.RISING and goal == Mode.PASSIVE:
        return Mode.SITTING.value
    if mode == Mode.STANDING and goal == Mode.PASSIVE and motion_done:
        return Mode.WALKING.value if modes.seeks_rest else Mode.SITTING.value
    if mode == Mode.RISING and motion_done:
        return Mode.STANDING.value
    if mode == Mode.STANDING and (goal == Mode.WALKING or _must_catch_itself(modes)):
        return Mode.WALKING.value
    if mode == Mode.WALKING and goal != Mode.WALKING and motion_done:
        return Mode.STANDING.value
    if mode == Mode.SITTING and motion_done:
        return Mode.PASSIVE.value
    return mode
