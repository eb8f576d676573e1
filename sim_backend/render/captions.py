"""The words for a command, in drawings and films."""

from visloco.sim_backend.evaluation.player import PlayedCommand


def describe_command(command: PlayedCommand) -> str:
    """Such as `walk 0.4 m/s, turn -0.3 rad/s, pace`. It is all ASCII, which is what OpenCV can write."""
    details = []
    if command.velocity is not None:
        forms = ("{:.2g} m/s", "sideways {:.2g} m/s", "turn {:.2g} rad/s")
        details = [form.format(value) for form, value in zip(forms, command.velocity, strict=True) if value]
    if command.goal_m is not None:
        details.append("({:.3g}, {:.3g})".format(*command.goal_m))
    if command.gait not in (None, "trot"):
        details.append(str(command.gait))
    return f"{command.verb} {', '.join(details)}".strip()


def describe_setback(command: PlayedCommand) -> str:
    """Why it was not carried out, or nothing if it was."""
    if command.refusal:
        return f"refused: {command.refusal}"
    if command.halted_s is not None:
        return f"halted: {', '.join(command.halted_by)}".removesuffix(": ")
    return ""
