"""Where batches go: the file of `--record`, and the flight recorder's folder."""

import itertools
import logging
import os
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np

from visloco.runtime.config.recorder import Recorder
from visloco.runtime.errors import InputError
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.record_types import Layout, Records
from visloco.runtime.recording import flight
from visloco.runtime.recording.channels import (
    INITIAL_MEMORY,
    RAW_FRAMES,
    TICKS,
    Batch,
    StoredTick,
    raw_record,
)
from visloco.runtime.recording.header import FORMAT_VERSION, Header
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.writer import RecordingWriter

log = logging.getLogger(__name__)

RAW_FRAMES_A_BATCH = 10
FILE_OVERHEAD_BYTES = 2 << 20  # The policy, the schemas and the index take this much at most.


@dataclass(frozen=True)
class Preamble:
    """What each file of a run begins with."""

    header: Callable[[], Header]  # It is made anew for each file, since the clock may have been set.
    layouts: Mapping[str, Layout]
    initial_memory: Records[Any]
    policy: bytes | None

    def open(self, path: Path) -> RecordingWriter:
        return RecordingWriter(path, self.header(), self.layouts, self.policy)

    def with_memory(self, batch: Batch) -> Batch:
        memory = self.initial_memory.copy()
        memory["tick"] = batch.ticks["tick"][0]
        return replace(batch, records={INITIAL_MEMORY: memory} | batch.records)


class FileOutput:
    """A recorder that has been restarted goes on in NAME.1.mcap."""

    def __init__(self, path: Path, preamble: Preamble) -> None:
        self._path, self._preamble = path, preamble
        self._writer: RecordingWriter | None = None

    def write(self, batch: Batch) -> None:
        if self._writer is None:
            later = (self._path.with_stem(f"{self._path.stem}.{part}") for part in itertools.count(1))
            path = next(path for path in itertools.chain([self._path], later) if not os.path.lexists(path))
            self._writer, batch = self._preamble.open(path), self._preamble.with_memory(batch)
            if path != self._path:
                log.warning("the recording goes on in %s", path)
        self._writer.write(batch)

    def close(self) -> None:
        if self._writer:
            self._writer.close()


class FlightOutput:
    def __init__(self, folder: Path, settings: Recorder, preamble: Preamble, first_tick: int) -> None:
        self._folder, self._settings, self._preamble = folder, settings, preamble
        self._first_minute = first_tick // flight.MINUTE_TICKS
        self._writer: RecordingWriter | None = None
        self._writing = -1

    def write(self, batch: Batch) -> None:
        tick = int(batch.ticks["tick"][0])
        number = self._number(tick)
        self._make_room(batch)
        if self._writer is None or number != self._writing:
            with suppress(OSError):
                self.close()
            path = flight.minute_path(self._folder, number, self._preamble.header(), tick)
            self._writer, self._writing = self._preamble.open(path), number
            batch = self._preamble.with_memory(batch)
        self._writer.write(batch)

    def keep_fault(self, ticks: Records[StoredTick], frames: dict[str, list[DepthFrame]]) -> None:
        """Write the file that marks this tick's minutes as worth keeping. It holds the raw frames."""
        tick, time_s = int(ticks["tick"][0]), float(ticks["sensors"]["time_s"][0])
        raw = {RAW_FRAMES[camera]: _raw_records(tick, time_s, own) for camera, own in frames.items() if own}
        layouts = {topic: records.dtype for topic, records in ({TICKS: ticks} | raw).items()}
        path = flight.fault_path(self._folder, self._number(tick), tick)
        with closing(RecordingWriter(path, self._preamble.header(), layouts)) as writer:
            writer.write(Batch({TICKS: ticks}))
            for start in range(0, max(map(len, frames.values())), RAW_FRAMES_A_BATCH):
                batch = Batch({topic: own[start : start + RAW_FRAMES_A_BATCH] for topic, own in raw.items()})
                self._make_room(batch)
                writer.write(batch)

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    def _number(self, tick: int) -> int:
        return self._first_number + tick // flight.MINUTE_TICKS - self._first_minute

    @cached_property
    def _first_number(self) -> int:
        self._folder.mkdir(parents=True, exist_ok=True)
        earlier = flight.entries(self._folder)
        if earlier and not earlier[-1].is_fault:
            with suppress(InputError, OSError):
                self._mark_if_cut_off(earlier[-1])
        return earlier[-1].number + 1 if earlier else 1

    def _mark_if_cut_off(self, minute: flight.Entry) -> None:
        """A run that lost power with its motors driven could not mark its own end."""
        recording = Recording(minute.path)
        if recording.header.unattended or recording.header.run == self._preamble.header().run:
            return
        ends = [batch.ticks[-1:].copy() for batch in recording.batches(TICKS)]
        if ends and len(last := ends[-1]) and not last[0].state.brake:
            path = flight.fault_path(self._folder, minute.number, int(last[0].tick))
            header = recording.header.model_copy(update={"format_version": FORMAT_VERSION})
            with closing(RecordingWriter(path, header, {TICKS: last.dtype})) as writer:
                writer.write(Batch({TICKS: last}))

    def _make_room(self, batch: Batch) -> None:
        needed_bytes = sum(records.nbytes for records in batch.records.values()) + FILE_OVERHEAD_BYTES
        self._folder.mkdir(parents=True, exist_ok=True)  # Somebody may have deleted the folder.
        flight.make_room(
            self._folder, needed_bytes, self._settings.quota_mb * 10**6, self._settings.minutes_around_fault
        )


def _raw_records(tick: int, time_s: float, frames: list[DepthFrame]) -> Records[Any]:
    """One camera's frames. A topic has one layout, so those from before a change of mode are left out."""
    alike = [frame for frame in frames if frame.intrinsics == frames[-1].intrinsics]
    return cast(Records[Any], np.concatenate([raw_record(tick, time_s, frame) for frame in alike]))
