"""What a recording holds. Each record has the `tick` of the run that it belongs to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from visloco.runtime.bus.rings import CameraStep, GroundMap, PolicyStep, ScoreMap, Tick, TraversabilityMap
from visloco.runtime.pinhole import DepthFrame, Intrinsics
from visloco.runtime.record_types import Layout, Record, Records
from visloco.runtime.recording.layouts import leaves, packed
from visloco.runtime.records import CAMERA_NAMES, CONTROL_PERIOD_S, Action, Sensors

TICKS, STEPS, SCORE_MAPS, GROUND_MAPS, STATUS = "tick", "policy", "scores", "ground", "status"
TRAVERSABILITY = "traversability"
IMAGES = {name: f"image/{name}" for name in CAMERA_NAMES}
RAW_FRAMES = {name: f"raw/{name}" for name in CAMERA_NAMES}
INITIAL_MEMORY, CONTROL_MEMORY, POLICY_MEMORY = "memory/initial", "memory/control", "memory/policy"

TICK_NS = round(CONTROL_PERIOD_S * 1e9)
MAX_FRAME_OFFSET_TICKS = 1e6  # A frame's time that lies further from the robot's is not believed.

# Replay needs exact inputs and checks exact torques. The rest of the state is for people to read, and
# 32 bits halve its size. But a copy of a sensor's reading compresses away only if it keeps the same bytes.
_EXACT = {"torque_nm", "monotonic_s", *(Sensors.layout.names or ())}
_NARROWED_PARTS = ("state", "timing")


class StoredTick(Tick):
    tick: int  # It takes the place of `index`.


class StoredStep(PolicyStep):
    tick: int


class StoredImage(CameraStep):
    tick: int


@dataclass
class Batch:
    """A fraction of a second of a run, by topic. In the file it is one chunk."""

    records: dict[str, Records[Any]] = field(default_factory=dict)
    statuses: list[dict[str, Any]] = field(default_factory=list)

    @property
    def ticks(self) -> Records[StoredTick]:
        return self.records[TICKS]

    @property
    def steps(self) -> Records[StoredStep]:
        return self.records[STEPS]

    @property
    def score_maps(self) -> Records[ScoreMap]:
        return self.records[SCORE_MAPS]

    @property
    def ground_maps(self) -> Records[GroundMap]:
        return self.records[GROUND_MAPS]

    @property
    def traversability(self) -> Records[TraversabilityMap]:
        return self.records[TRAVERSABILITY]

    def images(self, camera: str) -> Records[StoredImage]:
        return self.records[IMAGES[camera]]


def _stored(kind: type[Record], in_ring: Layout) -> Layout:
    fields = [(name, in_ring[name]) for name in in_ring.names or () if name != "index"]
    narrowed = [
        (part, name)
        for part, name, *nested in (path for path in leaves(in_ring) if path[0] in _NARROWED_PARTS)
        if not nested and name not in _EXACT and in_ring[part][name].base == np.float64
    ]
    return packed(np.dtype((kind, [("tick", np.int64), *fields])), narrowed)


LAYOUTS = {
    TICKS: _stored(StoredTick, Tick.layout),
    **dict.fromkeys(IMAGES.values(), _stored(StoredImage, CameraStep.layout)),
    STEPS: _stored(StoredStep, PolicyStep.layout),
    SCORE_MAPS: packed(ScoreMap.layout),
    GROUND_MAPS: packed(GroundMap.layout),
    TRAVERSABILITY: packed(TraversabilityMap.layout),
}


def run_layouts(cameras: Iterable[str], control: Layout, policy: Layout) -> dict[str, Layout]:
    """The topics of a run whose stages have memories of these layouts.

    A snapshot holds a stage's memory just before `tick`, or just before the policy step `number`.
    """
    snapshots: dict[str, list[tuple[str, Any]]] = {
        INITIAL_MEMORY: [("tick", np.int64), ("memory", control)],
        CONTROL_MEMORY: [("tick", np.int64), ("action", Action.layout), ("memory", control)],
        POLICY_MEMORY: [("tick", np.int64), ("number", np.int64), ("restarted", bool), ("memory", policy)],
    }
    unused = set(IMAGES.values()) - {IMAGES[name] for name in cameras}
    layouts = {topic: packed(np.dtype(fields)) for topic, fields in snapshots.items()}
    return layouts | {topic: layout for topic, layout in LAYOUTS.items() if topic not in unused}


def raw_record(known_tick: int, known_time_s: float, frame: DepthFrame) -> Records[Any]:
    """One raw frame. Its tick follows from its time, unless a fault has left that time meaningless."""
    ticks = (frame.time_s - known_time_s) / CONTROL_PERIOD_S
    tick = max(known_tick + round(ticks), 0) if abs(ticks) < MAX_FRAME_OFFSET_TICKS else known_tick
    fields: list[Any] = [
        ("tick", np.int64),
        ("time_s", float),
        ("depth", np.uint16, frame.depth.shape),
        ("scale_m", float),
        ("intrinsics", list(Intrinsics.__annotations__.items())),
    ]
    return cast(Records[Any], np.array([(tick, *frame)], fields))


def raw_frame(record: np.void) -> DepthFrame:
    lens = Intrinsics(*record["intrinsics"].tolist())
    return DepthFrame(float(record["time_s"]), record["depth"], float(record["scale_m"]), lens)
