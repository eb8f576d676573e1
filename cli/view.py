"""`visloco view`: a live or recorded run in Rerun."""

import math
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from visloco.cli.connection import Host, KeyFile, RobotKey, RunDir, connect
from visloco.cli.files import check_output
from visloco.cli.recordings import From, To, print_notes
from visloco.client import Client, NoDaemonError, Robot
from visloco.client.live import live_batches
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.extras import needs_extra
from visloco.runtime.recording.channels import LAYOUTS, Batch
from visloco.runtime.recording.header import Names
from visloco.runtime.recording.reader import Recording
from visloco.runtime.records import CONTROL_PERIOD_S
from visloco.runtime.robot.description import RobotDescription
from visloco.runtime.toml_file import validate


def view(
    file: Annotated[Path | None, typer.Argument(help="A recording; else the running daemon.")] = None,
    save: Annotated[Path | None, typer.Option(help="Write an .rrd file, and open no window.")] = None,
    duration: Annotated[float | None, typer.Option(min=0, help="Live: end after this many seconds.")] = None,
    from_s: From = 0.0,
    to_s: To = math.inf,
    run_dir: RunDir = None,
    host: Host = None,
    key_file: KeyFile = None,
    robot_key: RobotKey = None,
) -> None:
    """Show the robot, its depth images, remembered points, foothold scores and ground forces in Rerun."""
    if save:
        check_output(save, (".rrd",), file)
    if (duration is not None) if file else (from_s, to_s) != (0.0, math.inf):
        raise InputError("--from and --to are for a recording, and --duration is for a live run")
    if file:
        recording = Recording(file, from_s, to_s)
        _show(
            recording.batches(*LAYOUTS),
            recording.header.names,
            recording.load_robot(),
            recording.cameras,
            save,
        )
        print_notes(recording.notes)
    else:
        with connect(run_dir, host, key_file, robot_key) as client:
            client.status()  # This says at once if there is no daemon.
            robot, batches = (
                client.latest(Robot),
                _until_ended(client, math.inf if duration is None else duration),
            )
            _show(batches, Names(), validate(robot.description, RobotDescription), robot.cameras, save)


def _until_ended(client: Client, duration_s: float) -> Iterator[Batch]:
    ticks = 0
    try:
        for batch in live_batches(client):
            yield batch
            ticks += len(batch.ticks)
            if ticks * CONTROL_PERIOD_S >= duration_s:
                return
    except NoDaemonError as error:
        print_notes([f"the run has ended: {error}"])


def _show(
    batches: Iterator[Batch], names: Names, robot: RobotDescription, cameras: list[str], save: Path | None
) -> None:
    if not (
        save or sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        raise InputError("there is no display; give --save FILE.rrd, and open that with `rerun` elsewhere")
    with needs_extra("view"):
        import rerun

        from visloco.client.scene import Scene
    if (first := next((batch for batch in batches if len(batch.ticks)), None)) is None:
        raise InputError("nothing to show: no tick lies in that stretch")
    stream = rerun.RecordingStream("visloco")
    try:
        if save:
            stream.save(save)
        else:
            # Rerun looks for its viewer there, and our environment may not have been activated.
            os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
            stream.spawn(hide_welcome_screen=True)
        scene = Scene(stream, names, robot.record(), cameras)
        with suppress(KeyboardInterrupt):
            for batch in chain([first], batches):
                scene.show(batch)
        stream.flush()
    except RuntimeError as error:
        raise VislocoError(f"Rerun failed: {str(error).splitlines()[0]}") from None
    stream.disconnect()
    if save:
        print(f"wrote {save}; open it with `rerun {save}`")
