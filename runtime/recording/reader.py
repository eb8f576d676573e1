"""Reads a recording from front to back, a batch at a time, whatever release wrote it and however it ends."""

import json
import math
import struct
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Attachment, Channel, Chunk, Metadata
from mcap.stream_reader import breakup_chunk, get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError, frame_content_size

from visloco.runtime.config import Settings
from visloco.runtime.errors import InputError
from visloco.runtime.record_types import Layout, Records
from visloco.runtime.recording.channels import IMAGES, INITIAL_MEMORY, LAYOUTS, STATUS, TICK_NS, TICKS, Batch
from visloco.runtime.recording.header import FORMAT_VERSION, KEY, POLICY_ATTACHMENT, Header
from visloco.runtime.recording.layouts import convert, from_description
from visloco.runtime.recording.migrations import Migration
from visloco.runtime.records import CONTROL_PERIOD_S
from visloco.runtime.robot.description import RobotDescription
from visloco.runtime.toml_file import validate

MAX_CHUNK_BYTES = 128 << 20
_RECORD = struct.Struct("<BQ")  # A record begins with its opcode and length.
_MESSAGE = struct.Struct("<BQH")  # In a message, the channel follows.
_MESSAGE_DATA = _MESSAGE.size + 20  # The data follows a sequence number and two times.
_DAMAGE = (McapError, ZstdError, struct.error, ValueError, TypeError, KeyError, RecursionError, RuntimeError)


class Recording:
    """`layouts` and `initial_memory` are as the file has them. `notes` says what is amiss with the file."""

    def __init__(self, path: Path, from_s: float = 0.0, to_s: float = math.inf) -> None:
        if not from_s < to_s:
            raise InputError("--from must come before --to")
        self.path, self._span = path, (from_s / CONTROL_PERIOD_S - 1e-6, to_s / CONTROL_PERIOD_S - 1e-6)
        self.policy: bytes | None = None
        self.layouts: dict[str, Layout] = {}
        self.initial_memory: Records[Any] | None = None
        self.notes: list[str] = []
        self._topics: dict[int, str] = {}
        self._migrations: dict[str, Migration] = {}
        try:
            self._read_front()
        except _DAMAGE:
            raise InputError(f"{path}: the start of this recording is damaged") from None

    @property
    def cameras(self) -> list[str]:
        """The names of the cameras that were mounted, in the order of every list of them."""
        return [name for name, topic in IMAGES.items() if topic in self.layouts]

    def load_robot(self) -> RobotDescription:
        """The robot as the recording describes it. Version 1 holds no description, and means the Laikago."""
        try:
            return validate({"robot": self.header.settings.get("robot", self.header.robot)}, Settings).robot
        except InputError as error:
            raise InputError(f"{self.path}: in its robot, {error}") from None

    def migrated(self, topic: str, records: Records[Any]) -> Records[Any]:
        """Records as the file has them, with their fields under today's names."""
        return self._migrations[topic].apply(records) if topic in self._migrations else records

    def migrated_layout(self, topic: str) -> Layout:
        if topic in self._migrations:
            return self._migrations[topic].layout
        return self.layouts.get(topic, LAYOUTS[topic])

    def batches(self, *topics: str, as_stored: bool = False) -> Iterator[Batch]:
        """Batches of these topics, or of all.

        Unless `as_stored`, fields have today's names, and the topics in LAYOUTS are always there, in exactly
        that layout.
        """
        last_tick = None
        for opcode, stream in self._records():
            if opcode != Opcode.CHUNK:
                continue
            try:
                chunk = Chunk.read(stream)
                if (chunk.message_end_time - self.header.start_ns) / TICK_NS < self._span[0]:
                    continue
                if (chunk.message_start_time - self.header.start_ns) / TICK_NS >= self._span[1]:
                    return
                batch = self._within_span(self._decode(chunk, topics or [*self.layouts, STATUS]))
            except _DAMAGE:
                self.note("a damaged part of the file was skipped")
                continue
            if TICKS in batch.records and len(ticks := batch.ticks["tick"]):
                first_tick = ticks[0] if last_tick is None else last_tick + 1
                last_tick = ticks[-1]
                if last_tick - first_tick >= len(ticks):
                    self.note("the recording has gaps, where the disk or the recorder did not keep up")
            yield batch if as_stored else self._in_todays_layouts(batch, topics or LAYOUTS)

    def _in_todays_layouts(self, batch: Batch, topics: Collection[str]) -> Batch:
        records = {topic: self.migrated(topic, stored) for topic, stored in batch.records.items()}
        for topic in LAYOUTS.keys() & topics:
            absent = cast(Records[Any], np.zeros(0, LAYOUTS[topic]))
            records[topic] = convert(records.get(topic, absent), LAYOUTS[topic])
        return Batch(records, batch.statuses)

    def _read_front(self) -> None:
        header = None
        for opcode, stream in self._records():
            if opcode == Opcode.METADATA and (metadata := Metadata.read(stream)).name == KEY:
                self.header = header = self._parse_header(metadata.metadata)
            elif (
                opcode == Opcode.ATTACHMENT
                and (attached := Attachment.read(stream)).name == POLICY_ATTACHMENT
            ):
                self.policy = attached.data
            elif opcode in (Opcode.CHUNK, Opcode.MESSAGE):
                if header:
                    self._read_channels(Chunk.read(stream))
                    return
                break
        if header or self.notes:
            raise InputError(f"{self.path}: this recording ends before its first tick")
        raise InputError(f"{self.path}: an MCAP file, but not a visloco recording")

    def _parse_header(self, metadata: dict[str, str]) -> Header:
        if (version := int(metadata["format_version"])) > FORMAT_VERSION:
            raise InputError(
                f"{self.path}: a recording of a newer format, version {version}; "
                f"this visloco reads up to version {FORMAT_VERSION}, so upgrade it"
            )
        return Header.model_validate(metadata)

    def _read_channels(self, first: Chunk) -> None:
        """Learn the topics and their layouts, which are all in the first chunk."""
        for record in breakup_chunk(_checked(first), validate_crc=True):
            if isinstance(record, Channel):
                self._topics[record.id] = record.topic
                if "layout" in record.metadata:
                    self.layouts[record.topic] = from_description(json.loads(record.metadata["layout"]))
        if self.header.format_version < FORMAT_VERSION:
            self._migrations = {topic: Migration(topic, layout) for topic, layout in self.layouts.items()}
        self.initial_memory = self._decode(first, [INITIAL_MEMORY]).records.get(INITIAL_MEMORY)

    def _records(self) -> Iterator[tuple[int, ReadDataStream]]:
        """The file's MCAP records. MCAP's own reader would parse every index, which takes far longer."""
        try:
            with self.path.open("rb") as file:
                if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
                    raise InputError(f"{self.path}: not a recording; those are MCAP files from --record")
                yield from self._walk(file)
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None

    def _walk(self, file: BinaryIO) -> Iterator[tuple[int, ReadDataStream]]:
        while len(start := file.read(_RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(start)
            if opcode == Opcode.DATA_END:
                return
            if opcode == 0 or length > MAX_CHUNK_BYTES or len(body := file.read(length)) < length:
                break
            yield opcode, ReadDataStream(BytesIO(body))
        self.note("the file is cut short; all before the cut was read")

    def _decode(self, chunk: Chunk, topics: Collection[str]) -> Batch:
        stream, size = get_chunk_data_stream(_checked(chunk), validate_crc=True)
        data, start = memoryview(stream.read(size)), 0
        parts: dict[int, list[memoryview]] = {id: [] for id, topic in self._topics.items() if topic in topics}
        while start < size:
            opcode, length, channel = _MESSAGE.unpack_from(data, start)
            end = start + _RECORD.size + length
            if channel in parts and opcode == Opcode.MESSAGE:
                parts[channel].append(data[start + _MESSAGE_DATA : end])
            start = end
        batch = Batch()
        for channel, messages in parts.items():
            if (topic := self._topics[channel]) == STATUS:
                batch.statuses = [json.loads(bytes(message)) for message in messages]
            elif messages:
                records = np.frombuffer(bytearray().join(messages), self.layouts[topic])
                batch.records[topic] = cast(Records[Any], records)
        return batch

    def _within_span(self, batch: Batch) -> Batch:
        first, end = self._span
        for topic, records in batch.records.items():
            if not (within := (first <= records["tick"]) & (records["tick"] < end)).all():
                batch.records[topic] = records[within]
        batch.statuses = [status for status in batch.statuses if first <= status["tick"] < end]
        return batch

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def _checked(chunk: Chunk) -> Chunk:
    if chunk.uncompressed_size > MAX_CHUNK_BYTES or (
        chunk.compression == "zstd" and frame_content_size(chunk.data) > MAX_CHUNK_BYTES
    ):
        raise ValueError("the chunk is too large")
    return chunk
