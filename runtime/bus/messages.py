"""Turns the records of the rings into the messages of the topic table."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from visloco.runtime.bus.topics import TOPICS
from visloco.runtime.faults import explain, fault_names
from visloco.runtime.legacy_records import AnyRecord
from visloco.runtime.records import GAITS, LegState, Mode

_MODES = [mode.name.lower() for mode in Mode]
_LEG_STATES = [state.name.lower() for state in LegState]
_IN_WORDS: dict[str, Callable[[Any], Any]] = {
    "mode": _MODES.__getitem__,
    "faults": fault_names,
    "gait": GAITS.__getitem__,
    "leg_state": lambda states: [_LEG_STATES[state] for state in states],
}


def to_message(topic: str, step: AnyRecord, **others: Any) -> dict[str, Any]:
    """The topic's fields of a TICK, POLICY_STEP or CAMERA_STEP, as plain Python values."""
    message = {name: step[part][name].tolist() for part, name in _fields(topic, step.dtype)}
    for name in _IN_WORDS.keys() & message.keys():
        message[name] = _IN_WORDS[name](message[name])
    return message | others


def condition(tick: AnyRecord | None) -> dict[str, Any]:
    """The mode and the faults in words, as `status` and each reply give them."""
    if tick is None:
        return {"mode": "starting", "faults": [], "explanations": []}
    mode, bits = tick["state"]["mode"], int(tick["state"]["faults"])
    return {"mode": _MODES[mode], "faults": fault_names(bits), "explanations": explain(bits)}


@cache
def _fields(topic: str, dtype: np.dtype[np.void]) -> list[tuple[str, str]]:
    """Which part of the record holds each field. A later part wins, so the state does over the sensors."""
    parts = {name: part for part in dtype.names or () for name in dtype[part].names or ()}
    return [(parts[name], name) for name in TOPICS[topic].message._fields if name in parts]
