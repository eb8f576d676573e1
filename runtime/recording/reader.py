"""Reads a recording from front to back, a batch at a time, whatever release wrote it and however it ends."""

import json
import math
import struct
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Attachment, Channel, Chunk, Metadata
from mcap.stream_reader import breakup_chunk, get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError, frame_content_size

from visloco.runtime.errors import InputError
from visloco.runtime.legacy_records import AnyRecords
from visloco.runtime.recording.channels import INITIAL_MEMORY, LAYOUTS, STATUS, TICK_NS, TICKS, Batch
from visloco.runtime.recording.header import FORMAT_VERSION, KEY, POLICY_ATTACHMENT, Header
from visloco.runtime.recording.layouts import Layout, convert, from_description
from visloco.runtime.records import CONTROL_PERIOD_S

MAX_CHUNK_BYTES = 128 << 20
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<BQH")  # and the channel
_MESSAGE_DATA = _MESSAGE.size + 20  # past the sequence number and the two times
_DAMAGE = (McapError, ZstdError, struct.error, ValueError, TypeError, KeyError, RecursionError, RuntimeError)


class Recording:
    """`layouts` are the file's own. `notes` gathers, in one line each, what is amiss with the file."""

    def __init__(self, path: Path, from_s: float = 0.0, to_s: float = math.inf) -> None:
        if not from_s < to_s:
            raise InputError("--from must come before --to")
        self.path, self._span = path, (from_s / CONTROL_PERIOD_S - 1e-6, to_s / CONTROL_PERIOD_S - 1e-6)
        self.policy: bytes | None = None
        self.layouts: dict[str, Layout] = {}
        self.initial_memory: AnyRecords | None = None
        self.notes: list[str] = []
        self._topics: dict[int, str] = {}
        try:
            self._read_front()
        except _DAMAGE:
            raise InputError(f"{path}: the start of this recording is damaged") from None

    def batches(self, *topics: str, as_stored: bool = False) -> Iterator[Batch]:
        """These topics, or all. Unless `as_stored`, those in LAYOUTS are always there, in that layout."""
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
            if len(ticks := batch.records.get(TICKS, np.zeros(0))):
                first_tick = ticks["tick"][0] if last_tick is None else last_tick + 1
                if (last_tick := ticks["tick"][-1]) - first_tick >= len(ticks):
                    self.note("the recording has gaps, where the disk or the recorder did not keep up")
            for topic in () if as_stored else LAYOUTS.keys() & (topics or LAYOUTS):
                records = batch.records.get(topic)
                batch.records[topic] = (
                    np.zeros(0, LAYOUTS[topic]) if records is None else convert(records, LAYOUTS[topic])
                )
            yield batch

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
        """All of them are in the first chunk."""
        for record in breakup_chunk(_checked(first), validate_crc=True):
            if isinstance(record, Channel):
                self._topics[record.id] = record.topic
                if "layout" in record.metadata:
                    self.layouts[record.topic] = from_description(json.loads(record.metadata["layout"]))
        self.initial_memory = self._decode(first, [INITIAL_MEMORY]).records.get(INITIAL_MEMORY)

    def _records(self) -> Iterator[tuple[int, ReadDataStream]]:
        """MCAP's own reader would parse every index, which takes longer than all else that we do."""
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
                batch.records[topic] = np.frombuffer(bytearray().join(messages), self.layouts[topic])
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
