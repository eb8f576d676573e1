"""Where batches go: the file of `--record`, and the flight recorder's folder."""

import itertools
import logging
import os
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from visloco.runtime.config.recorder import Recorder
from visloco.runtime.errors import InputError
from visloco.runtime.legacy_records import AnyRecords
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.recording import flight
from visloco.runtime.recording.channels import (
    INITIAL_MEMORY,
    RAW_FRAMES,
    TICKS,
    Batch,
    raw_record,
)
from visloco.runtime.recording.header import Header
from visloco.runtime.recording.layouts import Layout
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.writer import RecordingWriter

log = logging.getLogger(__name__)

RAW_FRAMES_A_BATCH = 10
FILE_OVERHEAD_BYTES = 2 << 20  # at most: the policy, the schemas and the index


@dataclass(frozen=True)
class Preface:
    """What each file of a run begins with."""

    header: Callable[[], Header]  # asked anew, since the computer's clock may have been set meanwhile
    layouts: Mapping[str, Layout]
    initial_memory: AnyRecords
    policy: bytes | None

    def open(self, path: Path) -> RecordingWriter:
        return RecordingWriter(path, self.header(), self.layouts, self.policy)

    def with_memory(self, batch: Batch) -> Batch:
        memory = self.initial_memory.copy()
        memory["tick"] = batch.records[TICKS]["tick"][0]
        return replace(batch, records={INITIAL_MEMORY: memory} | batch.records)


class FileOutput:
    """A recorder that has been restarted goes on in NAME.1.mcap."""

    def __init__(self, path: Path, preface: Preface) -> None:
        self._path, self._preface = path, preface
        self._writer: RecordingWriter | None = None

    def write(self, batch: Batch) -> None:
        if self._writer is None:
            later = (self._path.with_stem(f"{self._path.stem}.{part}") for part in itertools.count(1))
            path = next(path for path in itertools.chain([self._path], later) if not os.path.lexists(path))
            self._writer, batch = self._preface.open(path), self._preface.with_memory(batch)
            if path != self._path:
                log.warning("the recording goes on in %s", path)
        self._writer.write(batch)

    def close(self) -> None:
        if self._writer:
            self._writer.close()


class FlightOutput:
    def __init__(self, folder: Path, settings: Recorder, preface: Preface, first_tick: int) -> None:
        self._folder, self._settings, self._preface = folder, settings, preface
        self._first_minute = first_tick // flight.MINUTE_TICKS
        self._writer: RecordingWriter | None = None
        self._writing = -1

    def write(self, batch: Batch) -> None:
        tick = int(batch.records[TICKS]["tick"][0])
        number = self._number(tick)
        self._make_room(batch)
        if self._writer is None or number != self._writing:
            with suppress(OSError):
                self.close()
            path = flight.minute_path(self._folder, number, self._preface.header(), tick)
            self._writer, self._writing = self._preface.open(path), number
            batch = self._preface.with_memory(batch)
        self._writer.write(batch)

    def keep_fault(self, ticks: AnyRecords, frames: list[list[DepthFrame]]) -> None:
        """The file that marks this one tick's minutes as worth keeping. It holds each camera's raw frames."""
        tick, time_s = int(ticks["tick"][0]), float(ticks["sensors"]["time_s"][0])
        raw = {
            topic: np.concatenate(
                [raw_record(tick, time_s, frame) for frame in own if frame.intrinsics == own[-1].intrinsics]
            )
            for topic, own in zip(RAW_FRAMES, frames, strict=True)
            if own
        }
        layouts = {topic: records.dtype for topic, records in ({TICKS: ticks} | raw).items()}
        path = flight.fault_path(self._folder, self._number(tick), tick)
        with closing(RecordingWriter(path, self._preface.header(), layouts)) as writer:
            writer.write(Batch({TICKS: ticks}))
            for start in range(0, max(map(len, frames)), RAW_FRAMES_A_BATCH):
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
        if recording.header.unattended or recording.header.run == self._preface.header().run:
            return
        ends = [batch.records[TICKS][-1:].copy() for batch in recording.batches(TICKS)]
        if ends and len(last := ends[-1]) and not last["state"]["brake"][0]:
            path = flight.fault_path(self._folder, minute.number, int(last["tick"][0]))
            with closing(RecordingWriter(path, recording.header, {TICKS: last.dtype})) as writer:
                writer.write(Batch({TICKS: last}))

    def _make_room(self, batch: Batch) -> None:
        needed_bytes = sum(records.nbytes for records in batch.records.values()) + FILE_OVERHEAD_BYTES
        self._folder.mkdir(parents=True, exist_ok=True)  # somebody may have cleared it away
        flight.make_room(
            self._folder, needed_bytes, self._settings.quota_mb * 10**6, self._settings.minutes_around_fault
        )
