"""Where batches go: the file of `--record`, and the flight recorder's folder."""

import itertools
import os
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from visloco.runtime.camera.model import DepthFrame
from visloco.runtime.config.recorder import Recorder
from visloco.runtime.errors import InputError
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
from visloco.runtime.records import CONTROL_PERIOD_S, Records

FILE_OVERHEAD_BYTES = 2 << 20  # at most: the policy, the schemas and the index


@dataclass(frozen=True)
class Preface:
    """What each file of a run begins with."""

    header: Callable[[], Header]  # asked anew, since the computer's clock may have been set meanwhile
    layouts: Mapping[str, Layout]
    initial_memory: Records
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

    def keep_fault(self, ticks: Records, frames: list[list[DepthFrame]]) -> None:
        """The file that marks this one tick's minutes as worth keeping. It holds each camera's raw frames."""
        tick, time_s = int(ticks["tick"][0]), float(ticks["sensors"]["time_s"][0])
        raw = [
            (topic, raw_record(max(tick + round((frame.time_s - time_s) / CONTROL_PERIOD_S), 0), frame))
            for topic, own in zip(RAW_FRAMES, frames, strict=True)
            for frame in own
            if frame.depth.shape == own[-1].depth.shape
        ]
        layouts = {TICKS: ticks.dtype} | {topic: record.dtype for topic, record in raw}
        path = flight.fault_path(self._folder, self._number(tick), tick)
        with closing(RecordingWriter(path, self._preface.header(), layouts)) as writer:
            for topic, records in [(TICKS, ticks), *sorted(raw, key=lambda item: item[1]["tick"][0])]:
                self._make_room(batch := Batch({topic: records}))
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
        *_, last = [
            None,
            *(ticks[-1:] for batch in recording.batches(TICKS) if len(ticks := batch.records[TICKS])),
        ]
        header = recording.header
        if (
            last is None
            or last["state"]["brake"][0]
            or header.unattended
            or header.run == self._preface.header().run
        ):
            return
        path = flight.fault_path(self._folder, minute.number, int(last["tick"][0]))
        with closing(RecordingWriter(path, header, {TICKS: last.dtype})) as writer:
            writer.write(Batch({TICKS: last}))

    def _make_room(self, batch: Batch) -> None:
        needed_bytes = sum(records.nbytes for records in batch.records.values()) + FILE_OVERHEAD_BYTES
        self._folder.mkdir(parents=True, exist_ok=True)  # somebody may have cleared it away
        flight.make_room(
            self._folder, needed_bytes, self._settings.quota_mb * 10**6, self._settings.minutes_around_fault
        )
