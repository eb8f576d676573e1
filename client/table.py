"""Writes a recording as a table, with a row for each tick and a column for each number."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv, parquet

from visloco.runtime.record_types import Records
from visloco.runtime.recording.channels import TICK_NS, TICKS
from visloco.runtime.recording.header import KEY, Names
from visloco.runtime.recording.layouts import field, leaves
from visloco.runtime.recording.reader import Recording
from visloco.runtime.records import JOINTS, LEGS

BLOCK_TICKS = 15_000  # A minute is in memory at a time. In Parquet it is one row group.
_HEADING_COMMAND = ("forward", "sideways", "turn")
# The names along each axis of these fields. Other fields go by leg, and then by joint or by x, y and z.
_AXES: dict[str, list[Any]] = {
    "quaternion": ["wxyz"],
    "rpy_rad": [("roll", "pitch", "yaw")],
    "request_heading": [_HEADING_COMMAND],
    "command_heading": [_HEADING_COMMAND],
}


def write_csv(recording: Recording, path: Path) -> int:
    """Return the number of rows."""
    options = csv.WriteOptions(quoting_style="none", quoting_header="none")
    return _write(recording, lambda schema: csv.CSVWriter(path, schema, write_options=options))


def write_parquet(recording: Recording, path: Path) -> int:
    """Return the number of rows. The file's metadata holds the recording's header."""
    metadata = {KEY: recording.header.model_dump_json()}
    options = {"compression": "zstd", "use_dictionary": ["mode", "faults"]}
    return _write(
        recording, lambda schema: parquet.ParquetWriter(path, schema.with_metadata(metadata), **options)
    )


def _write(recording: Recording, open_writer: Callable[[Any], Any]) -> int:
    names, rows = recording.header.names, 0
    no_ticks: Any = np.zeros(0, recording.migrated_layout(TICKS))
    with open_writer(_table(no_ticks, names).schema) as writer:
        for ticks in _blocks(recording):
            writer.write_table(_table(ticks, names))
            rows += len(ticks)
    return rows


def _blocks(recording: Recording) -> Iterator[Records[Any]]:
    """The ticks have just the fields of the file. Zeros for those that it lacks would look like readings."""
    batches = recording.batches(TICKS, as_stored=True)
    stored = (batch.ticks.view(np.uint8).data for batch in batches if TICKS in batch.records)
    layout, block = recording.layouts[TICKS], bytearray()
    for part in itertools.chain(stored, [None]):
        block += part or b""
        if block and (part is None or len(block) >= BLOCK_TICKS * layout.itemsize):
            ticks: Any = np.frombuffer(block, layout)
            yield recording.migrated(TICKS, ticks)
            block = bytearray()


def _table(ticks: Records[Any], names: Names) -> Any:
    columns = {
        "time_s": ticks["tick"] * TICK_NS / 1e9,
        "mode": _in_words(ticks["state"]["mode"], names.mode),
        "faults": _in_words(ticks["state"]["faults"], lambda bits: "+".join(names.faults(bits)) or "none"),
    }
    for path, shape in leaves(ticks.dtype).items():
        values = field(ticks, path)
        values = values.view(np.uint8) if values.dtype == bool else values
        labels = itertools.product(*_axis_labels(path[-1], shape))
        for place, label in zip(np.ndindex(shape), labels, strict=True):
            columns[".".join((*path, *label))] = values[(..., *place)]
    return pa.table(columns)


def _in_words(numbers: NDArray[Any], word: Callable[[int], str]) -> Any:
    distinct, indices = np.unique(numbers, return_inverse=True)
    return pa.array(map(word, distinct.tolist()), pa.string()).take(indices)


def _axis_labels(name: str, shape: tuple[int, ...]) -> list[Any]:
    is_vector = any(f"_{frame}_" in name for frame in ("odom", "body", "heading"))
    by_size: dict[int, Any] = {len(LEGS): LEGS, 3: "xyz" if is_vector else JOINTS, 2: "xy"}
    return _AXES.get(name) or [by_size.get(size) or [str(index) for index in range(size)] for size in shape]
