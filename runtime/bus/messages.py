"""Turns the records of the rings into the messages of the topic table."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numpy as np

from visloco.runtime.bus.ring import Ring
from visloco.runtime.bus.rings import Rings, Tick
from visloco.runtime.bus.topics import TOPICS
from visloco.runtime.errors import VislocoError, check_name
from visloco.runtime.faults import MAX_ZERO_ERROR_RAD, Fault, explain, fault_names
from visloco.runtime.record_types import Layout, Record
from visloco.runtime.records import GAITS, LEGS, LegState, Mode

_MODES = [mode.name.lower() for mode in Mode]
_LEG_STATES = [state.name.lower() for state in LegState]
_PER_CAMERA = {"image_time_s", "image_valid_share"}
_IN_WORDS: dict[str, Callable[[Any], Any]] = {
    "mode": _MODES.__getitem__,
    "faults": fault_names,
    "gait": GAITS.__getitem__,
    "leg_state": lambda states: [_LEG_STATES[state] for state in states],
}


def to_message(topic: str, step: Record, cameras: int) -> dict[str, Any]:
    """The topic's fields of a ring's record, as plain Python values, for a robot with so many cameras."""
    struct = cast(np.void, step)
    message = {
        name: (struct[part] if part else struct)[name].tolist() for part, name in _fields(topic, step.dtype)
    }
    for name in _IN_WORDS.keys() & message.keys():
        message[name] = _IN_WORDS[name](message[name])
    for name in _PER_CAMERA & message.keys():
        message[name] = message[name][:cameras]
    return message


def newest_message(topic: str, rings: Rings, cameras: list[str]) -> dict[str, Any]:
    """The topic's newest message that the rings hold. For `depth`, it is the first camera's."""
    sources: dict[str, Ring[Any]] = {
        "control": rings.ticks,
        "policy": rings.policy_steps,
        "camera": rings.camera_steps[cameras[0]],
        "scores": rings.scores,
        "ground": rings.ground,
        "traversability": rings.traversability,
    }
    held = [name for name, each in TOPICS.items() if each.source in sources]
    source = TOPICS[topic := check_name("topic", topic, held)].source
    if (step := sources[source].newest()) is None:
        raise VislocoError(f"there is no {topic} yet; see `visloco status`")
    return to_message(topic, step, len(cameras)) | ({"camera": cameras[0]} if source == "camera" else {})


def condition(tick: Tick | None) -> dict[str, Any]:
    """The mode and the faults in words, as `status` and each reply give them."""
    if tick is None:
        return {"mode": "starting", "faults": [], "explanations": []}
    bits = int(tick.state.faults)
    explanations = explain(bits)
    if bits & Fault.JOINT_ZERO:
        explanations += [
            f"the zeros of leg {leg} are about {error_rad:.2f} rad off"
            for leg, error_rad in zip(LEGS, tick.state.zero_error_rad, strict=True)
            if error_rad > MAX_ZERO_ERROR_RAD
        ]
    return {"mode": _MODES[tick.state.mode], "faults": fault_names(bits), "explanations": explanations}


@cache
def _fields(topic: str, layout: Layout) -> list[tuple[str, str]]:
    """Which part of the record holds each field, or "" for the record itself.

    Where several parts have the name, the last one counts. So the state wins over the sensors.
    """
    parts = dict.fromkeys(layout.names or (), "")
    parts |= {name: part for part in layout.names or () for name in layout[part].names or ()}
    return [(parts[name], name) for name in TOPICS[topic].message._fields if name in parts]
