"""Says in words where the guard has the robot do less than it was told."""

from visloco.runtime.bus.rings import Rings, Tick
from visloco.runtime.records import GAITS, Mode

NOTABLE_SLOWDOWN = 0.1


def guard_notices(rings: Rings, tick: Tick | None) -> dict[str, str]:
    """A sentence for each of `speed`, `gait` and `height` that the guard has changed."""
    if tick is None or (step := rings.policy_steps.get(int(tick.action_number) - 1)) is None:
        return {}
    state, command, notices = tick.state, tick.command, {}
    is_walking = state.mode == Mode.WALKING
    if state.is_looking:
        notices["speed"] = "turning to look at the ground before it steps there"
    elif is_walking and state.slowdown >= NOTABLE_SLOWDOWN:
        notices["speed"] = f"slowed to {1 - state.slowdown:.0%} of the command, for the ground ahead"
    # A gait also differs from the command for a moment while it changes, which is not the guard's doing.
    is_ruled_out = command.gait < len(GAITS) and step.action.gait_ruled_out[command.gait]
    if is_walking and is_ruled_out and state.gait != command.gait:
        notices["gait"] = (
            f"changed to the {GAITS[state.gait]}, since the {GAITS[command.gait]} cannot cross this ground"
        )
    if (is_walking or state.mode == Mode.STANDING) and command.height_m > 0 and step.action.rough_ground:
        notices["height"] = "left the commanded height until the ground is level again"
    return notices
