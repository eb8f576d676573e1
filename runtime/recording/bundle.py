"""One zip file with what a bug report needs."""

import json
import platform
import subprocess
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import cv2
import numpy as np

from visloco.runtime.recording.channels import INITIAL_MEMORY, RAW_FRAMES, TICKS, raw_frame
from visloco.runtime.recording.incident import Incident
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.writer import RecordingWriter
from visloco.runtime.records import CONTROL_PERIOD_S

BEFORE_S, AFTER_S = 45.0, 10.0
JOURNAL_BEFORE_S, JOURNAL_AFTER_S = 300, 60
JOURNAL_TIMEOUT_S = 10


def write_bundle(out: Path, incident: Incident, minutes: Sequence[Path], raw: Path | None) -> None:
    """Write the bundle. It never replaces a file, and leaves none if it fails."""
    header = incident.history.header
    with out.open("xb") as file, tempfile.TemporaryDirectory(dir=out.parent) as folder:
        try:
            with zipfile.ZipFile(file, "w") as bundle:
                bundle.writestr("summary.txt", incident.summary() + "\n")
                facts = header.model_dump(exclude={"names"}) | {"bundled_on": platform.platform()}
                bundle.writestr("run.json", json.dumps(facts, indent=2))
                _write_excerpt(Path(folder, "excerpt"), minutes, incident.tick * CONTROL_PERIOD_S)
                bundle.write(Path(folder, "excerpt"), "recording.mcap")
                if raw and (frames := _frames_at(Recording(raw), incident.tick)):
                    bundle.write(raw, "raw-depth.mcap")
                    for camera, picture in frames.items():
                        bundle.writestr(f"{camera}.png", picture)
                if journal := _journal(header.time_of(incident.tick).timestamp()):
                    bundle.writestr("journal.txt", journal)
        except BaseException:
            out.unlink()
            raise


def _write_excerpt(path: Path, minutes: Sequence[Path], fault_s: float) -> None:
    """Join the stretch around the fault into one file, across the flight recorder's minutes."""
    recordings = [Recording(minute, fault_s - BEFORE_S, fault_s + AFTER_S) for minute in minutes]
    last, initial = recordings[-1], recordings[-1].initial_memory
    with closing(RecordingWriter(path, last.header, last.layouts, last.policy)) as writer:
        for recording in recordings:
            for batch in recording.batches(as_stored=True):
                batch.records.pop(INITIAL_MEMORY, None)
                if initial is not None and len(batch.records.get(TICKS, ())):
                    initial["tick"] = batch.records[TICKS]["tick"][0]
                    batch.records[INITIAL_MEMORY], initial = initial, None
                writer.write(batch)


def _frames_at(raw: Recording, tick: int) -> dict[str, bytes]:
    """Each camera's last frame up to the fault, as `visloco depth` reads it: a 16-bit PNG in millimetres."""
    frames = {}
    for batch in raw.batches(*RAW_FRAMES.values()):
        for camera, topic in RAW_FRAMES.items():
            for record in batch.records.get(topic, ()):
                if record["tick"] <= tick or camera not in frames:
                    frames[camera] = raw_frame(record)
    depths_mm = {camera: np.rint(frame.depth * (1000 * frame.scale_m)) for camera, frame in frames.items()}
    return {
        camera: cv2.imencode(".png", depth_mm.clip(0, 65535).astype(np.uint16))[1].tobytes()
        for camera, depth_mm in depths_mm.items()
    }


def _journal(unix_s: float) -> bytes:
    """The service's log around the fault, where there is one and we may read it."""
    span = [f"--since=@{unix_s - JOURNAL_BEFORE_S:.0f}", f"--until=@{unix_s + JOURNAL_AFTER_S:.0f}"]
    command = ["journalctl", "--unit=visloco", "--quiet", "--utc", "--output=short-iso-precise", *span]
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(command, capture_output=True, timeout=JOURNAL_TIMEOUT_S, check=False).stdout
    return b""
