"""`visloco replay`: a recording through the code again."""

import hashlib
import json
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from visloco.cli.recordings import File, From, To, print_notes
from visloco.cli.replay_report import replay_lines, replay_report
from visloco.runtime.config import Settings
from visloco.runtime.config.load import load_settings
from visloco.runtime.control import controller
from visloco.runtime.daemon.version import release
from visloco.runtime.errors import InputError
from visloco.runtime.policy import stage as policy_stage
from visloco.runtime.policy.network import Network, load_policy
from visloco.runtime.policy.shipped import shipped_policies
from visloco.runtime.recording.header import machine
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.replay import Replay


def replay(
    file: File,
    policy: Annotated[str | None, typer.Option(help="Try this policy in place of the recorded one.")] = None,
    config: Annotated[Path | None, typer.Option(help="Try these settings in place of the recorded.")] = None,
    from_s: From = 0.0,
    to_s: To = math.inf,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, for scripts.")] = False,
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
    identical = not any(stage.fields for stage in stages.values())
    if as_json:
        print(json.dumps(replay_report(recording, network, run, stages)))
    else:
        print("\n".join(replay_lines(recording.header.names, run, stages, time.monotonic() - began_s)))
    if identical:
        return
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
