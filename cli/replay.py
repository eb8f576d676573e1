"""`visloco replay`: a recording through the code again."""

import hashlib
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from visloco.cli.recordings import File, From, To, print_notes
from visloco.runtime.config import Settings
from visloco.runtime.config.load import load_settings
from visloco.runtime.control import controller
from visloco.runtime.daemon.version import release
from visloco.runtime.errors import InputError
from visloco.runtime.policy import stage as policy_stage
from visloco.runtime.policy.network import Network, load_policy
from visloco.runtime.policy.shipped import shipped_policies
from visloco.runtime.recording.differences import NOTABLE_MOVE_M, Difference, Differences, FootholdMoves
from visloco.runtime.recording.header import Names, machine
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.replay import Replay
from visloco.runtime.records import CONTROL_PERIOD_S, JOINTS, LEGS

# Only these of control's fields are shown, since the rest follow from them.
SHOWN = ("mode", "faults", "contact", "position_odom_m", "velocity_odom_mps", "torque_nm")


def replay(
    file: File,
    policy: Annotated[str | None, typer.Option(help="Try this policy in place of the recorded one.")] = None,
    config: Annotated[Path | None, typer.Option(help="Try these settings in place of the recorded.")] = None,
    from_s: From = 0.0,
    to_s: To = math.inf,
) -> None:
    """Run a recording through the code again. Exits with 1 if anything differs."""
    recording = Recording(file, from_s, to_s)
    settings = _other_settings(config, recording) if config else _recorded_settings(recording)
    network = load_policy(policy, settings) if policy else _recorded_policy(recording, settings)
    controller.warm_up()
    policy_stage.warm_up()
    run, began_s = Replay(recording, settings, network), time.monotonic()
    run.run()
    print_notes(recording.notes)
    stages = {"control": run.control.differences, "policy": run.policy.differences}
    if not stages["control"].steps:
        raise InputError(f"{file}: nothing to replay: no snapshot of control lies in that stretch")
    if policy and not stages["policy"].steps:
        raise InputError(f"{file}: too short to try a policy: no snapshot of it lies in that stretch")
    print("\n".join(_coverage(stages, run.recorded_ticks, time.monotonic() - began_s)))
    if not any(stage.fields for stage in stages.values()):
        print("identical: the same torques, bit for bit")
        return
    print("\n".join(_changes(stages, recording.header.names) + _moves(run.policy.footholds)))
    for what, then, now in (
        ("release", recording.header.release, release()),
        ("machine", recording.header.machine, machine()),
    ):
        if then != now:
            print_notes([f"recorded with {what} {then}; this is {now}"])
    raise typer.Exit(1)


def _other_settings(config: Path, recording: Recording) -> Settings:
    """The recorded readings and images make sense only for the same robot with the same cameras."""
    settings = load_settings(config)
    if settings.robot.name != recording.header.robot:
        raise InputError(
            f"{config}: its robot is {settings.robot.name}, but {recording.path} is a recording of "
            f"{recording.header.robot}"
        )
    if recording.cameras and list(settings.camera.mounted()) != recording.cameras:
        raise InputError(
            f"{config}: its cameras are {', '.join(settings.camera.mounted())}, but {recording.path} was "
            f"recorded with {', '.join(recording.cameras)}"
        )
    return settings


def _recorded_settings(recording: Recording) -> Settings:
    try:
        return recording.header.load_settings()
    except InputError as error:
        raise InputError(f"{recording.path}: in its settings, {error}; give --config") from None


def _recorded_policy(recording: Recording, settings: Settings) -> Network | None:
    header, name = recording.header, Path(recording.header.policy)
    if recording.policy and hashlib.sha256(recording.policy).hexdigest() == header.policy_sha256:
        with suppress(InputError):
            return Network(recording.policy, name)
    for path in filter(
        Path.is_file, (name, recording.path.parent / name.name, *shipped_policies(header.robot).values())
    ):
        with suppress(InputError):
            if (network := load_policy(str(path.absolute()), settings)).sha256 == header.policy_sha256:
                return network
    recording.notes.append(
        f"cannot load the policy {name} (sha256 {header.policy_sha256[:12]}), so control alone is replayed; "
        "give --policy"
    )
    return None


def _coverage(stages: dict[str, Differences], recorded_ticks: int, took_s: float) -> list[str]:
    lines = [
        f"{name:<8} {stage.steps} steps, from {_when(stage.first_tick)} to {_when(stage.last_tick)}"
        if stage.steps
        else f"{name:<8} not replayed"
        for name, stage in stages.items()
    ]
    ticks = stages["control"].steps
    if ticks < recorded_ticks:
        lines[0] += f"; {recorded_ticks - ticks} more came before a snapshot"
    return [*lines, f"replayed at {ticks * CONTROL_PERIOD_S / took_s:.0f} × real time"]


def _changes(stages: dict[str, Differences], names: Names) -> list[str]:
    firsts = [(name, spread.first) for name, stage in stages.items() for spread in stage.fields.values()]
    # On one tick, control comes before the policy step that answers it.
    name, first = min(firsts, key=lambda pair: (pair[1].tick, pair[0], pair[1].name not in SHOWN))
    lines = [f"first difference: {name} at {_when(first.tick)}, tick {first.tick}: {_describe(first, names)}"]
    for name, stage in stages.items():
        for field, spread in stage.fields.items():
            if field in ("mode", "faults"):
                what = f"first at {_when(spread.first.tick)}: {_describe(spread.first, names)}"
            else:
                what = f"by up to {spread.size:.3g}, at {_when(spread.largest.tick)}"
            if name == "policy" or field in SHOWN:
                lines.append(f"  {name:<8} {field:<28} {spread.steps:>7} steps differ, {what}")
    return lines


def _moves(moves: FootholdMoves) -> list[str]:
    lines = [f"{moves.moved} of {moves.touchdowns} footholds move by over {NOTABLE_MOVE_M} m; the furthest:"]
    for move in moves.largest:
        x_m, y_m, z_m = move.shift_odom_m
        lines.append(f"  {LEGS[move.leg]} at {_when(move.tick)}: x {x_m:+.3f}, y {y_m:+.3f}, z {z_m:+.3f} m")
    return lines if moves.moved else []


def _describe(difference: Difference, names: Names) -> str:
    _, name, index, *values = difference
    place = [str(part) for part in index]
    if name == "torque_nm":
        place = [LEGS[index[0]], JOINTS[index[1]]]
    words = {"mode": names.mode, "faults": lambda bits: "+".join(names.faults(bits)) or "none"}.get(
        name, repr
    )
    recorded, replayed = map(words, values)
    subscript = f"[{', '.join(place)}]" if place else ""
    return f"{name}{subscript} was {recorded}, and is now {replayed}"


def _when(tick: int) -> str:
    return f"{tick * CONTROL_PERIOD_S:.3f} s"
