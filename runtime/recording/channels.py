"""What a recording holds. Each record has the `tick` of the run that it belongs to."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from visloco.runtime.bus.rings import CAMERA_STEP, GROUND, POLICY_STEP, SCORES, TICK
from visloco.runtime.legacy_records import ACTION, CAMERAS, SENSORS, AnyRecord, AnyRecords, layout
from visloco.runtime.pinhole import DepthFrame, Intrinsics
from visloco.runtime.recording.layouts import Layout, describe, from_description, packed
from visloco.runtime.records import CONTROL_PERIOD_S

TICKS, STEPS, SCORE_MAPS, GROUND_MAPS, STATUS = "tick", "policy", "scores", "ground", "status"
IMAGES = tuple(f"image/{name}" for name in CAMERAS)
RAW_FRAMES = tuple(f"raw/{name}" for name in CAMERAS)
INITIAL_MEMORY, CONTROL_MEMORY, POLICY_MEMORY = "memory/initial", "memory/control", "memory/policy"

TICK_NS = round(CONTROL_PERIOD_S * 1e9)

# Replay needs exact inputs and checks exact torques. The rest of the state is for people to read, and
# 32 bits halve its size; but a copy of a sensor's reading costs nothing if it stays the same bytes.
_EXACT = {"torque_nm", "monotonic_s", *(SENSORS.names or ())}


@dataclass
class Batch:
    """A fraction of a second of a run, by topic. In the file it is one chunk."""

    records: dict[str, AnyRecords] = field(default_factory=dict)
    statuses: list[dict[str, Any]] = field(default_factory=list)


def _stored(source: Layout, narrow: tuple[str, ...] = ("timing",)) -> Layout:
    fields = [entry for entry in describe(source) if entry[0] != "index"]
    for part, members, _ in fields:
        for member in members if part in narrow else ():
            if member[1] == "float64" and member[0] not in _EXACT:
                member[1] = "float32"
    return from_description([["tick", "int64", []], *fields])


LAYOUTS = {
    TICKS: _stored(TICK, narrow=("state", "timing")),
    **dict.fromkeys(IMAGES, _stored(CAMERA_STEP)),
    STEPS: _stored(POLICY_STEP),
    SCORE_MAPS: packed(SCORES["scores"]),
    GROUND_MAPS: packed(GROUND["ground"]),
}


def memory_layouts(control: Layout, policy: Layout) -> dict[str, Layout]:
    """A stage's memory just before `tick`, or before the policy step `number`."""
    return {
        INITIAL_MEMORY: packed(layout(tick=np.int64, memory=control)),
        CONTROL_MEMORY: packed(layout(tick=np.int64, action=ACTION, memory=control)),
        POLICY_MEMORY: packed(layout(tick=np.int64, number=np.int64, restarted=bool, memory=policy)),
    }


_LENS = np.dtype(list(Intrinsics.__annotations__.items()))


def raw_record(known_tick: int, known_time_s: float, frame: DepthFrame) -> AnyRecords:
    """Its tick follows from the time of another, unless a fault has left a time that is not one."""
    ticks = (frame.time_s - known_time_s) / CONTROL_PERIOD_S
    tick = max(known_tick + round(ticks), 0) if abs(ticks) < 1e6 else known_tick
    depth = (np.uint16, frame.depth.shape)
    raw = layout(tick=np.int64, time_s=float, depth=depth, scale_m=float, intrinsics=_LENS)
    return np.array([(tick, *frame)], packed(raw))


def raw_frame(record: AnyRecord) -> DepthFrame:
    lens = Intrinsics(*record["intrinsics"].tolist())
    return DepthFrame(float(record["time_s"]), record["depth"], float(record["scale_m"]), lens)
