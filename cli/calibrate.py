"""`visloco calibrate`: watch a standing robot, and print the settings that describe it."""

import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from visloco.cli.connection import with_client
from visloco.client import Client, Contacts, Depth, State, Torques
from visloco.hw_backend.doctor import calibration
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.legacy_records import CAMERAS, IMAGE, STATE, AnyRecords
from visloco.runtime.records import CONTROL_PERIOD_S, Mode

WATCH_S = 3.0
_PATIENCE = 10  # a simulator on a busy computer runs slower than the clock


def watch(client: Client) -> tuple[AnyRecords, list[AnyRecords]]:
    """WATCH_S of STATE records, with the fields that calibration reads, and each camera's IMAGE records."""
    ticks, deadline_s = round(WATCH_S / CONTROL_PERIOD_S), time.monotonic() + _PATIENCE * WATCH_S
    heard: dict[type, list[Any]] = {State: [], Contacts: [], Torques: [], Depth: []}
    with closing(client.stream(*heard)) as messages:
        while min(len(heard[topic]) for topic in (State, Contacts, Torques)) < ticks:
            message = next(messages)
            heard[type(message)].append(message)
            if time.monotonic() > deadline_s:
                raise VislocoError("control is not ticking at its rate; see `visloco status`")
    states = np.zeros(ticks, STATE)
    states["mode"] = [Mode[state.mode.upper()] for state in heard[State][:ticks]]
    for topic, name in (
        (State, "rpy_rad"),
        (State, "joint_rad"),
        (Torques, "torque_nm"),
        (Contacts, "foot_force_n"),
    ):
        states[name] = [getattr(message, name) for message in heard[topic][:ticks]]
    images = [
        np.array([(d.time_s, d.number, d.depth_m, d.valid) for d in heard[Depth] if d.camera == role], IMAGE)
        for role in CAMERAS
    ]
    return states, images


@with_client
def calibrate(
    client: Client,
    config: Annotated[Path | None, typer.Option(help="The settings that the daemon runs with.")] = None,
    payload_kg: Annotated[
        float | None, typer.Option(help="The payload's mass, if you have weighed it.")
    ] = None,
) -> None:
    """Measure camera mounts, foot thresholds and payload, standing on a flat floor. It moves nothing."""
    settings = load_settings(config)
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
    result = calibration.calibrate(settings, *watch(client), payload_kg)
    print("# Put these keys into the settings, in place of any that are there, and restart the daemon.")
    for name, table in result.tables.items():
        print(f"\n[{name}]  # {result.notes[name]}")
        for key, value in table.items():
            print(f"{key} = {value}")
    sys.stdout.flush()
    if result.problems:
        raise VislocoError(". ".join(result.problems))
