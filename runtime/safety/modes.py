"""The mode machine. It has no I/O: commands and faults go in, and a mode comes out."""

from visloco.runtime.faults import Clears, Fault, Response, bits_with
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Record
from visloco.runtime.records import CONTROL_PERIOD_S, Command, Mode, Verb

BRAKING = bits_with(Response.BRAKE)
SITTING = bits_with(Response.SIT)
BARS_STANDING = bits_with(Response.BRAKE, Response.SIT, Response.REFUSE)
BARS_WALKING = bits_with(Response.BRAKE, Response.SIT, Response.HOLD, Response.HALT)
SELF_CLEARING = bits_with(Clears.ITSELF)
LINGER_S = 1.0  # A brief fault that ended a walk is shown this much longer, so that the operator learns why.


class Modes(Record):
    mode: int
    goal: int  # The mode that was asked for: passive, standing or walking.
    faults: int  # Those that are present, and those that are latched.
    latched: int  # These faults stay after their cause has gone.
    since_walk_s: float  # The time since the goal was last to walk.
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

    `motion_done` says that the robot has risen, has sat down or has ended its last step.
    """
    if command.number != modes.command_number:
        modes.command_number = command.number
        modes.refusal = _lowest_bit(_obstacles(modes.mode, command.verb, present))
        if not modes.refusal:
            _obey(modes, command.verb)
    if not time_s < command.expires_s:
        _stop_walking(modes)
    _respond(modes, present)
    modes.mode = _next_mode(modes.mode, modes.goal, motion_done)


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
    if verb == Verb.ESTOP:
        modes.latched |= Fault.ESTOP.value
    elif verb == Verb.STOP:
        _stop_walking(modes)
    elif verb == Verb.SIT:
        modes.goal = Mode.PASSIVE.value
    elif verb == Verb.STAND:
        modes.goal, modes.latched = Mode.STANDING.value, 0
    elif verb == Verb.WALK:
        modes.goal, modes.latched = Mode.WALKING.value, 0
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
    modes.since_walk_s = 0.0 if modes.goal == Mode.WALKING else modes.since_walk_s + CONTROL_PERIOD_S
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
        modes.goal = Mode.PASSIVE.value
    if modes.latched & BRAKING:
        modes.mode, modes.goal = Mode.FAULT.value, Mode.PASSIVE.value
    modes.faults = (modes.latched | present) & BARS_WALKING


@kernel
def _next_mode(mode: int, goal: int, motion_done: bool) -> int:
    if mode == Mode.PASSIVE and goal != Mode.PASSIVE:
        return Mode.RISING.value
    if (mode == Mode.RISING or mode == Mode.STANDING) and goal == Mode.PASSIVE:
        return Mode.SITTING.value
    if mode == Mode.RISING and motion_done:
        return Mode.STANDING.value
    if mode == Mode.STANDING and goal == Mode.WALKING:
        return Mode.WALKING.value
    if mode == Mode.WALKING and goal != Mode.WALKING and motion_done:
        return Mode.STANDING.value
    if mode == Mode.SITTING and motion_done:
        return Mode.PASSIVE.value
    return mode
