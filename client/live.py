"""A daemon's telemetry as the batches that a recording gives, so that one viewer shows both."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, cast

import numpy as np

from visloco.client import Client, Contacts, Depth, Footholds, Forces, Ground, Scores, State, Torques
from visloco.runtime.record_types import Records
from visloco.runtime.recording.channels import GROUND_MAPS, IMAGES, LAYOUTS, SCORE_MAPS, STEPS, TICKS, Batch
from visloco.runtime.recording.header import Names

BATCH_TICKS = 25
# Each message's topic in a recording, and the part of the record that has its fields.
_HOMES: dict[type, tuple[str, str | None]] = {
    **dict.fromkeys((State, Contacts, Torques, Forces), (TICKS, "state")),
    Footholds: (STEPS, "action"),
    Depth: (IMAGES["front"], "image"),
    Scores: (SCORE_MAPS, None),
    Ground: (GROUND_MAPS, None),
}
_MODES = {name: number for number, name in Names().modes.items()}
_FAULT_BITS = {name: 1 << bit for bit, name in Names().fault_bits.items()}


def live_batches(client: Client) -> Iterator[Batch]:
    """Yield batches until the daemon falls silent, which raises NoDaemonError. Unsent fields are zero."""
    rows: dict[str, list[np.void]] = {topic: [] for topic in LAYOUTS}
    tick = None
    with closing(client.stream(*_HOMES)) as messages:
        for message in messages:
            topic, part = _HOMES[type(message)]
            if isinstance(message, State):  # This is the first message of its tick.
                if len(rows[TICKS]) == BATCH_TICKS:
                    yield _batch(rows)
                    rows = {topic: [] for topic in LAYOUTS}
                tick = message.tick - 1  # A state counts ticks from 1.
            if isinstance(message, Depth):
                topic = IMAGES[message.camera]
            if tick is None:
                continue
            if topic != TICKS or isinstance(message, State):
                rows[topic].append(np.zeros(1, LAYOUTS[topic])[0])
            record = rows[topic][-1]
            _fill(record[part] if part else record, message._asdict())
            record["tick"] = tick


def _batch(rows: dict[str, list[np.void]]) -> Batch:
    return Batch({topic: cast(Records[Any], np.array(own, LAYOUTS[topic])) for topic, own in rows.items()})


def _fill(record: np.void, fields: dict[str, Any]) -> None:
    if "mode" in fields:
        fields["mode"] = _MODES.get(fields["mode"], -1)
        fields["faults"] = sum(_FAULT_BITS.get(name, 0) for name in fields["faults"])
    for name in fields.keys() & set(record.dtype.names or ()) - {"gait", "leg_state"}:
        if isinstance(value := fields[name], list):
            record[name][: len(value)] = value  # A record has room for more cameras than a robot may have.
        else:
            record[name] = value
