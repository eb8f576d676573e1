"""The mode machine. It has no I/O: commands and faults go in, and a mode comes out."""

from visloco.runtime.jit import kernel
from visloco.runtime.records import Mode, Record, Verb, layout
from visloco.runtime.safety.faults import Fault, Refusal

BRAKING_FAULTS = sum(1 << fault for fault in Fault if fault != Fault.POLICY_STALE)
HALTING_FAULTS = 1 << Fault.POLICY_STALE

MODES = layout(
    mode=int,
    goal=int,  # the mode that was asked for: passive, standing or walking
    faults=int,
    command_number=int,
    refusal=int,
)


@kernel
def _obey(modes: Record, verb: int) -> int:
    if verb == Verb.ESTOP:
        modes.faults |= 1 << Fault.ESTOP.value
    elif verb == Verb.RESET:
        if modes.mode == Mode.FAULT:
            modes.mode, modes.faults = Mode.PASSIVE.value, 0
    elif verb == Verb.STOP:
        modes.goal = min(modes.goal, Mode.STANDING.value)
    elif modes.mode == Mode.FAULT:
        return Refusal.FAULT_LATCHED.value
    elif verb == Verb.STAND:
        modes.goal = Mode.STANDING.value
    elif verb == Verb.SIT:
        modes.goal = Mode.PASSIVE.value
    elif verb == Verb.WALK:
        if modes.mode != Mode.STANDING and modes.mode != Mode.WALKING:
            return Refusal.NOT_STANDING.value
        if modes.faults & HALTING_FAULTS:
            return Refusal.NO_POLICY.value
        modes.goal = Mode.WALKING.value
    return Refusal.NONE.value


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
def update_mode(modes: Record, command: Record, faults: int, motion_done: bool, time_s: float) -> None:
    """`motion_done`: the robot has risen, has sat down, or has ended its last step."""
    modes.faults = modes.faults & BRAKING_FAULTS | faults
    if command.number != modes.command_number:
        modes.command_number = command.number
        modes.refusal = _obey(modes, command.verb)
    if modes.faults & HALTING_FAULTS or not time_s < command.expires_s:
        modes.goal = min(modes.goal, Mode.STANDING.value)
    if modes.faults & BRAKING_FAULTS:
        modes.mode, modes.goal = Mode.FAULT.value, Mode.PASSIVE.value
    modes.mode = _next_mode(modes.mode, modes.goal, motion_done)
