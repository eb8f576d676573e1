"""`visloco export`: a recording as CSV, Parquet or a ROS 2 bag."""

import math
import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from visloco.cli.files import check_output
from visloco.cli.recordings import File, From, To, print_notes
from visloco.client.ros.topics import DEFAULT_RATE_HZ, ticks_between_messages
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.extras import needs_extra
from visloco.runtime.recording.channels import TICKS
from visloco.runtime.recording.reader import Recording

TABLES = (".csv", ".parquet")


def export(
    file: File,
    out: Annotated[
        str, typer.Option("--out", "-o", help="NAME.csv, NAME.parquet, or a new folder for a ROS 2 bag.")
    ],
    from_s: From = 0.0,
    to_s: To = math.inf,
    rate: Annotated[
        float | None, typer.Option(help=f"Of a bag's odom, tf, joint_states and imu; {DEFAULT_RATE_HZ:g} Hz.")
    ] = None,
) -> None:
    """Write a recording as a table with a row for each tick, or as a ROS 2 bag."""
    recording, path = Recording(file, from_s, to_s), Path(out)
    if TICKS not in recording.layouts:
        raise InputError(f"{file}: nothing to export: it holds no ticks")
    is_table = path.suffix.lower() in TABLES and not out.endswith("/")
    if is_table:
        check_output(path, TABLES, file)
        if rate is not None:
            raise InputError("--rate is for a ROS 2 bag; a table has every tick")
    else:
        _check_folder(out)
    every_ticks = ticks_between_messages(DEFAULT_RATE_HZ if rate is None else rate)
    target = path.resolve()
    try:
        # The result takes its name only when it is whole, so a failure spoils no earlier export.
        with tempfile.TemporaryDirectory(prefix=".export-", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            ticks = _write(recording, draft, path.suffix.lower() if is_table else None, every_ticks)
            print_notes(recording.notes)
            if not ticks:
                raise InputError(f"{file}: nothing to export: no tick lies in that stretch")
            draft.replace(target)
    except OSError as error:
        raise VislocoError(f"{out}: {os.strerror(error.errno) if error.errno else error}") from None
    print(f"wrote {out} from {ticks} ticks")


def _check_folder(out: str) -> None:
    """An unknown suffix is more likely a mistake than the name of a folder."""
    folder = Path(out)
    if folder.suffix[1:2].isalpha() and not (out.endswith("/") or folder.is_dir()):
        raise InputError(f"{out}: the name must end in .csv or .parquet, or in / for a ROS 2 bag's folder")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder.samefile(".")):
        raise InputError(f"{out}: that exists already; a ROS 2 bag needs a new folder")
    if not os.access(folder.resolve().parent, os.W_OK):
        raise InputError(f"{out}: cannot write there")


def _write(recording: Recording, path: Path, suffix: str | None, every_ticks: int) -> int:
    with needs_extra("export"):
        if suffix is None:
            from visloco.client.ros.bag import write_bag

            return write_bag(recording, path, every_ticks)
        from visloco.client.table import write_csv, write_parquet

        return (write_csv if suffix == ".csv" else write_parquet)(recording, path)
