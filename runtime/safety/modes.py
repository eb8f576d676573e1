"""The mode machine. It has no I/O: commands and faults go in, and a mode comes out."""

from visloco.runtime.faults import Clears, Fault, Response, bits_with
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, layout
from visloco.runtime.records import CONTROL_PERIOD_S, Mode, Verb

BRAKING = bits_with(Response.BRAKE)
SITTING = bits_with(Response.SIT)
BARS_STANDING = bits_with(Response.BRAKE, Response.SIT, Response.REFUSE)
BARS_WALKING = bits_with(Response.BRAKE, Response.SIT, Response.HOLD, Response.HALT)
PASSING = bits_with(Clears.ITSELF)
LINGER_S = 1.0  # a passing fault that ended a walk is shown this much longer, so that the operator learns why

MODES = layout(
    mode=int,
    goal=int,  # the mode that was asked for: passive, standing or walking
    faults=int,  # those that are present, and those that are kept
    kept=int,
    since_walk_s=float,
    command_number=int,
    refusal=int,
)


@kernel
def braked(mode: int) -> bool:
    return mode == Mode.PASSIVE or mode == Mode.FAULT


@kernel
def _obstacles(mode: int, verb: int, present: int) -> int:
    if verb == Verb.RESET:
        return present & Fault.ESTOP.value
    if mode == Mode.FAULT and (verb == Verb.STAND or verb == Verb.WALK or verb == Verb.SIT):
        return Fault.LATCHED.value
    if verb == Verb.STAND:
        return present & BARS_STANDING | (mode == Mode.SITTING) * Fault.STILL_SITTING.value
    if verb == Verb.WALK:
        up = mode == Mode.STANDING or mode == Mode.WALKING
        return present & BARS_WALKING if up else Fault.NOT_STANDING.value
    return 0


@kernel
def _obey(modes: AnyRecord, verb: int) -> None:
    if verb == Verb.ESTOP:
        modes.kept |= Fault.ESTOP.value
    elif verb == Verb.STOP:
        modes.goal = min(modes.goal, Mode.STANDING.value)
    elif verb == Verb.SIT:
        modes.goal = Mode.PASSIVE.value
    elif verb == Verb.STAND or verb == Verb.WALK:
        modes.goal, modes.kept = Mode.STANDING.value if verb == Verb.STAND else Mode.WALKING.value, 0
    elif verb == Verb.RESET:
        modes.mode, modes.kept = Mode.PASSIVE.value if modes.mode == Mode.FAULT else modes.mode, 0


@kernel
def _respond(modes: AnyRecord, present: int) -> None:
    """Motors that are braked already need no latch: there a fault only bars `stand`, while it lasts."""
    modes.since_walk_s = 0.0 if modes.goal == Mode.WALKING else modes.since_walk_s + CONTROL_PERIOD_S
    if modes.since_walk_s > LINGER_S:
        modes.kept &= ~PASSING
    modes.kept |= present & (Fault.ESTOP.value if braked(modes.mode) else ~PASSING)
    if modes.goal == Mode.WALKING and present & BARS_WALKING:
        modes.goal, modes.kept = Mode.STANDING.value, modes.kept | present
    if present & SITTING:
        modes.goal = Mode.PASSIVE.value
    if modes.kept & BRAKING:
        modes.mode, modes.goal = Mode.FAULT.value, Mode.PASSIVE.value
    modes.faults = (modes.kept | present) & BARS_WALKING


@kernel
def _next_mode(mode: int, goal: int, motion_done: bool) -> int:
    if mode == Mode.PASSIVE and goal != Mode.PASSIVE:
        return Mode.RISING.value
    if (mode == Mode.RISING or mode == Mode.STANDING) and goal == Mode.PASSIVE:
        return Mode.SITTING.value
    if mode == Mode.STANDING:
        return goal
    if motion_done and (mode == Mode.RISING or (mode == Mode.WALKING and goal != Mode.WALKING)):
        return Mode.STANDING.value
    if motion_done and mode == Mode.SITTING:
        return Mode.PASSIVE.value
    return mode


@kernel
def update_mode(modes: AnyRecord, command: AnyRecord, present: int, motion_done: bool, time_s: float) -> None:
    """`present`: the faults detected now. `motion_done`: it has risen, sat down or ended its last step."""
    if command.number != modes.command_number:
        obstacles = _obstacles(modes.mode, command.verb, present)
        modes.command_number, modes.refusal = command.number, obstacles & -obstacles
        if not obstacles:
            _obey(modes, command.verb)
    if not time_s < command.expires_s:
        modes.goal = min(modes.goal, Mode.STANDING.value)
    _respond(modes, present)
    modes.mode = _next_mode(modes.mode, modes.goal, motion_done)
