"""`visloco calibrate` watches a standing robot, and prints the settings that describe it."""

import sys
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from visloco.cli.connection import with_client
from visloco.client import Client, Contacts, Depth, State, Torques
from visloco.hw_backend.doctor import calibration
from visloco.runtime import records
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.record_types import Records, blanks
from visloco.runtime.records import CONTROL_PERIOD_S, Mode

WATCH_S = 3.0
MAX_WATCH_S = 10 * WATCH_S  # A simulator on a busy computer runs slower than the clock.


def watch(
    client: Client, cameras: Iterable[str]
) -> tuple[Records[records.State], dict[str, Records[records.Image]]]:
    """Gather WATCH_S of states, with the fields that calibration reads, and each camera's images."""
    ticks, deadline_s = round(WATCH_S / CONTROL_PERIOD_S), time.monotonic() + MAX_WATCH_S
    heard: dict[type, list[Any]] = {State: [], Contacts: [], Torques: [], Depth: []}
    with closing(client.stream(*heard)) as messages:
        while min(len(heard[topic]) for topic in (State, Contacts, Torques)) < ticks:
            message = next(messages)
            heard[type(message)].append(message)
            if time.monotonic() > deadline_s:
                raise VislocoError("control is not ticking at its rate; see `visloco status`")
    states = blanks(records.State, ticks)
    states["mode"] = [Mode[state.mode.upper()] for state in heard[State][:ticks]]
    for topic, name in (
        (State, "rpy_rad"),
        (State, "joint_rad"),
        (Torques, "torque_nm"),
        (Contacts, "foot_force_n"),
    ):
        states[name] = [getattr(message, name) for message in heard[topic][:ticks]]
    return states, {
        name: _images([depth for depth in heard[Depth] if depth.camera == name]) for name in cameras
    }


def _images(messages: list[Depth]) -> Records[records.Image]:
    images = blanks(records.Image, len(messages))
    for image, message in zip(images, messages, strict=True):
        image.depth_m[:], image.valid[:] = message.depth_m, message.valid
    return images


@with_client
def calibrate(
    client: Client,
    config: Annotated[Path | None, typer.Option(help="The settings that the daemon runs with.")] = None,
    robot: Annotated[str | None, typer.Option(help="The --robot that a simulated daemon runs with.")] = None,
    payload_kg: Annotated[
        float | None, typer.Option(help="The payload's mass, if you have weighed it.")
    ] = None,
) -> None:
    """Measure camera mounts, foot thresholds and payload, standing on a flat floor. It moves nothing."""
    settings = load_settings(config, robot)
    if payload_kg is not None and not 0 <= payload_kg <= calibration.MAX_PAYLOAD_KG:
        raise InputError(f"--payload-kg must be from 0 to {calibration.MAX_PAYLOAD_KG:g}, not {payload_kg:g}")
    status = client.status()
    if config is None and status.backend != "sim":
        raise InputError(
            "give the daemon's settings with --config: what a floor cannot show is kept from them"
        )
    if status.mode != "standing":
        raise VislocoError(
            f"the mode is {status.mode}; put the robot on a flat floor and run `visloco stand`"
        )
    result = calibration.calibrate(settings, *watch(client, settings.camera.mounted()), payload_kg)
    if feet := client.status().backend_status.get("feet"):
        calibration.add_foot_scales(result, feet.get("mean_counts"), feet["mean_force_n"])
    print("# Put these keys into the settings, in place of any that are there, and restart the daemon.")
    for name, table in result.tables.items():
        print(f"\n[{name}]  # {result.notes[name]}")
        for key, value in table.items():
            print(f"{key} = {value}")
    sys.stdout.flush()
    if result.problems:
        raise VislocoError(". ".join(result.problems))
