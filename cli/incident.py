"""`visloco incident`: the first cause of the last fault, and a bundle for a bug report."""

import itertools
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from visloco.cli.files import check_output
from visloco.cli.recordings import print_notes
from visloco.runtime.config.load import load_settings
from visloco.runtime.config.recorder import FLIGHT_FOLDER
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.recording import flight
from visloco.runtime.recording.bundle import write_bundle
from visloco.runtime.recording.incident import last_incident, read_history
from visloco.runtime.recording.reader import Recording

SERVICE_FOLDER = Path("/var/lib/visloco", FLIGHT_FOLDER)
SETTLING_S = 0.6
RECENT_S = 60  # If the folder changed this recently, its recorder may be running.
RAW_TICKS = 750  # A file of raw frames reaches this far before its fault.


def incident(
    source: Annotated[
        Path | None, typer.Argument(help="A recording, or a flight recorder's folder; else the service's.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The bundle; else incident-TIME.zip here.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="Settings that name the flight recorder's folder.")
    ] = None,
) -> None:
    """Name the first cause of the last fault, and bundle what a bug report needs."""
    if out:
        check_output(out, (".zip",))
        if os.path.lexists(out):
            raise InputError(f"{out}: it exists; choose another name")
    source = source or load_settings(config).recorder.flight_directory() or SERVICE_FOLDER
    recordings, marks = _find(source)
    marked_tick = marks[-1].fault_tick if marks else None
    found = last_incident(read_history(recordings), marked_tick) if recordings else None
    print_notes([note for recording in recordings for note in recording.notes])
    if found is None:
        print(f"no fault is on record in {source}")
        return
    print(found.summary())
    out = out or _unused(f"incident-{found.history.header.time_of(found.tick):%Y%m%dT%H%M%SZ}")
    raw = next((mark.path for mark in marks if 0 <= mark.fault_tick - found.tick < RAW_TICKS), None)
    try:
        write_bundle(out, found, [recording.path for recording in recordings], raw)
    except OSError as error:
        raise VislocoError(f"{out}: {error.strerror}") from None
    print(f"wrote {out}; its recording.mcap opens with `visloco view`, `plot` and `replay`")


def _find(source: Path) -> tuple[list[Recording], list[flight.Entry]]:
    """The recordings of the last fault's run and minutes, and the files that mark the faults in them."""
    try:
        if source.is_file():
            return [Recording(source)], []
        entries = _settled_entries(source / FLIGHT_FOLDER if (source / FLIGHT_FOLDER).is_dir() else source)
    except OSError as error:
        hint = "; this needs the group visloco-watch" if isinstance(error, PermissionError) else ""
        raise InputError(f"{source}: {error.strerror}{hint}") from None
    if not entries:
        raise InputError(f"{source}: no flight recorder has written here")
    if not (marks := [entry for entry in entries if entry.is_fault]):
        return [], []
    near = {}
    for entry in entries:
        with suppress(InputError):  # A power cut or a full disk may have left a file empty.
            if abs(entry.number - marks[-1].number) <= 1:
                near[entry] = Recording(entry.path)
    run = next((own.header.run for entry, own in near.items() if entry.number == marks[-1].number), None)
    ours = [entry for entry, own in near.items() if own.header.run == run]
    if not (minutes := [near[entry] for entry in ours if not entry.is_fault]):
        raise VislocoError(f"{marks[-1].path}: the minutes around this fault are gone")
    return minutes, [entry for entry in ours if entry.is_fault]


def _settled_entries(folder: Path) -> list[flight.Entry]:
    """A running recorder needs a moment to write a fault that has only just happened."""
    entries = flight.entries(folder)
    if entries and abs(time.time() - entries[-1].path.stat().st_mtime) < RECENT_S:
        time.sleep(SETTLING_S)
    return flight.entries(folder)


def _unused(stem: str) -> Path:
    names = itertools.chain([f"{stem}.zip"], (f"{stem}-{count}.zip" for count in itertools.count(2)))
    return Path(next(itertools.filterfalse(os.path.lexists, names)))
