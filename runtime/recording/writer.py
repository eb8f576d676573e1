"""Writes batches to a new recording."""

import json
from collections.abc import Iterator, Mapping
from operator import itemgetter
from pathlib import Path
from typing import IO, cast

from mcap.writer import Writer

from visloco.runtime.bus.topics import Status
from visloco.runtime.record_types import Layout
from visloco.runtime.recording import ros_image
from visloco.runtime.recording.channels import IMAGES, STATUS, TICK_NS, Batch
from visloco.runtime.recording.durable import DurableFile
from visloco.runtime.recording.header import KEY, POLICY_ATTACHMENT, Header
from visloco.runtime.recording.layouts import describe, ros_schema

PICTURES = {topic: f"depth/{camera}" for camera, topic in IMAGES.items()}
STATUS_SCHEMA = {
    "type": "object",
    "properties": {
        "tick": {"type": "integer"},
        **{name: {"type": "string"} for name, kind in Status.__annotations__.items() if kind is str},
    },
}


class RecordingWriter:
    """It never replaces a file. When `write` returns, the batch is on the disk and the file is whole."""

    def __init__(
        self, path: Path, header: Header, layouts: Mapping[str, Layout], policy: bytes | None = None
    ) -> None:
        self.path, self._start_ns = path, header.start_ns
        self._file = DurableFile(path)
        self._mcap = Writer(cast(IO[bytes], self._file), chunk_size=1 << 62)  # Only `flush` ends a chunk.
        self._mcap.start(library=f"visloco {header.release}")
        self._mcap.add_metadata(KEY, header.as_metadata())
        if policy:
            self._mcap.add_attachment(0, self._start_ns, POLICY_ATTACHMENT, "application/onnx", policy)
        self._channels: dict[str, int] = {}
        self._schemas: dict[tuple[str, str], int] = {}
        self._behind = False
        for topic, layout in layouts.items():
            name = "visloco/" + "".join(word.title() for word in topic.split("/") if word not in IMAGES)
            self._register(topic, name, ros_schema(name, layout), {"layout": json.dumps(describe(layout))})
            if topic in PICTURES:
                self._register(PICTURES[topic], ros_image.NAME, ros_image.SCHEMA, {})
        schema = self._mcap.register_schema(
            "visloco/Status", "jsonschema", json.dumps(STATUS_SCHEMA).encode()
        )
        self._channels[STATUS] = self._mcap.register_channel(STATUS, "json", schema)

    def write(self, batch: Batch) -> None:
        """Raises OSError if the disk refuses. That batch waits, and later ones are lost until it fits."""
        if self._behind:
            self._file.commit()
        for time_ns, topic, data in sorted(self._messages(batch), key=itemgetter(0)):
            self._mcap.add_message(self._channels[topic], time_ns, data, time_ns)
        self._mcap.flush()  # type: ignore[no-untyped-call]
        self._behind = True
        self._file.commit()
        self._behind = False

    def close(self) -> None:
        """Add the index. If that fails, the file is whole without one."""
        try:
            self._mcap.finish()  # type: ignore[no-untyped-call]
            self._file.commit(ending=b"")
        finally:
            self._file.close()

    def _register(self, topic: str, name: str, schema: str, metadata: dict[str, str]) -> None:
        if (name, schema) not in self._schemas:
            self._schemas[name, schema] = self._mcap.register_schema(name, "ros1msg", schema.encode())
        self._channels[topic] = self._mcap.register_channel(
            topic, "ros1", self._schemas[name, schema], metadata
        )

    def _messages(self, batch: Batch) -> Iterator[tuple[int, str, bytes]]:
        for topic, records in batch.records.items():
            data, size = records.tobytes(), records.itemsize
            for index, tick in enumerate(records["tick"].tolist()):
                time_ns = self._start_ns + tick * TICK_NS
                yield time_ns, topic, data[index * size : (index + 1) * size]
                if topic in PICTURES:
                    depth_m = records["image"]["depth_m"][index]
                    yield time_ns, PICTURES[topic], ros_image.pack_image(depth_m, time_ns)
        for status in batch.statuses:
            yield self._start_ns + status["tick"] * TICK_NS, STATUS, json.dumps(status).encode()
