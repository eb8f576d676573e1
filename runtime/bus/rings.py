"""The daemon's rings. Each step is recorded with the inputs that it consumed, so a reader can replay it."""

import struct
from typing import Annotated

import numpy as np

from visloco.runtime.bus.ring import ByteRing
from visloco.runtime.bus.shared import Shared
from visloco.runtime.pinhole import DepthFrame, Intrinsics
from visloco.runtime.policy.contract import PATCH_COLUMNS, PATCH_ROWS
from visloco.runtime.record_types import Floats, Integers, Integers8, Integers16, Record
from visloco.runtime.records import CAMERA_NAMES, MAX_CAMERAS, Action, Command, Image, Sensors, State
from visloco.runtime.terrain_cost import GRID_CELLS

DROPPED = -1  # The refusal of a request that came too late, or that an emergency stop overtook.
GROUND_MAP_CELLS = 120
SNAPSHOT_PERIOD_S = 2.0
MAX_MEMORY_BYTES = 4 << 20
MAX_FRAME_BYTES = 2 * 1280 * 800 + 64
_INDEX = struct.Struct("q")
_FRAME_HEADER = struct.Struct("ddiidddd")


class Timing(Record):
    monotonic_s: float  # When the step began.
    late_s: float  # How long after it was due.
    step_s: float  # The stage's own time.


class Tick(Record):
    index: int  # Its place in the ring.
    sensors: Sensors
    command: Command
    action_number: int  # Of the action that the controller was given, or 0 for a blank one.
    state: State
    timing: Timing
    ticket: int  # Of the request behind `command`, or 0 if there was none.
    walked_ticks: int
    odometry_resets: int  # How often the odometry has been lost since the start.


class PolicyStep(Record):
    """Action number n is entry n - 1 of its ring, so the numbers keep rising when the process restarts."""

    action: Action
    last_tick: int  # The index of the newest state that the policy saw.
    tick_count: int  # How many consecutive states it saw.
    image_numbers: Annotated[Integers, MAX_CAMERAS]  # For each mounted camera. A blank image has 0.
    timing: Timing


class CameraStep(Record):
    """Image number n is entry n - 1 of its ring."""

    image: Image
    timing: Timing


class ScoreMap(Record):
    """For people to look at. The topic `scores` explains the fields."""

    tick: int
    time_s: float
    number: int
    centre_odom_m: Annotated[Floats, 4, 3]
    yaw_rad: float
    cell_m: float
    score: Annotated[Integers8, 4, PATCH_ROWS, PATCH_COLUMNS]
    height_mm: Annotated[Integers16, 4, PATCH_ROWS, PATCH_COLUMNS]


class GroundMap(Record):
    """For people to look at. The topic `ground` explains the fields."""

    tick: int
    time_s: float
    corner_odom_m: Annotated[Floats, 3]
    cell_m: float
    height_mm: Annotated[Integers16, GROUND_MAP_CELLS, GROUND_MAP_CELLS]


class TraversabilityMap(Record):
    """The topic `traversability` explains the fields."""

    tick: int
    time_s: float
    corner_odom_m: Annotated[Floats, 3]
    cell_m: float
    cost: Annotated[Integers8, GRID_CELLS, GRID_CELLS]


class Recorded(Record):
    next_tick: int  # The recorder has collected every tick before this one.


class QueuedRequest(Record):
    ticket: int  # It rises with each request, and comes back in the answer.
    command: Command  # With no verb, it steers and prolongs the walk of that ticket.
    duration_s: float
    deadline_monotonic_s: float  # Control drops the request after this, and a walk lasts until this.


class Answer(Record):
    ticket: int
    refusal: int  # The bit of the fault that stood in the way, or DROPPED, or 0.


class Rings:
    """Everything that passes between the supervisor and the stages. Each ring has one writer."""

    def __init__(self, shared: Shared) -> None:
        # Control writes these.
        self.ticks = shared.ring("ticks", Tick, 2048)
        self.answers = shared.ring("answers", Answer, 256)
        self.control_snapshots = shared.byte_ring("control-snapshots", MAX_MEMORY_BYTES, 6)

        # The policy writes these. A handover is a snapshot, by tick, for a process that may replace it.
        self.policy_steps = shared.ring("policy-steps", PolicyStep, 256)
        self.policy_snapshots = shared.byte_ring("policy-snapshots", MAX_MEMORY_BYTES, 6)
        self.policy_handovers = shared.byte_ring("policy-handovers", MAX_MEMORY_BYTES, 2)
        self.policy_identity = shared.byte_ring("policy-identity", 8192, 2)  # `Status.policy`, packed.
        self.scores = shared.ring("scores", ScoreMap, 256)
        self.ground = shared.ring("ground", GroundMap, 64)
        self.traversability = shared.ring("traversability", TraversabilityMap, 16)
        self.answered = shared.wakeup("answered")  # In lockstep, it says that the policy has stepped.

        # The camera process writes these, by camera name. Those of an absent camera stay empty and take
        # no memory. Raw frames are kept only for the flight recorder.
        self.camera_steps = {name: shared.ring(f"images-{name}", CameraStep, 256) for name in CAMERA_NAMES}
        self.raw_frames = {
            name: shared.byte_ring(f"raw-{name}", MAX_FRAME_BYTES, 90) for name in CAMERA_NAMES
        }

        # The recorder writes this.
        self.recorded = shared.ring("recorded", Recorded, 4)

        # The supervisor writes these.
        self.requests = shared.ring("requests", QueuedRequest, 256)
        self.status = shared.byte_ring("status", 1 << 16, 4)  # `Status`, packed.
        self.start = shared.wakeup("start")  # Every process is ready, so control may open the robot.


def write_snapshot(ring: ByteRing, index: int, memory: Record) -> None:
    """Save a stage's memory as it is just before the step that becomes entry `index` of the stage's ring."""
    ring.write(_INDEX.pack(index) + memory.tobytes())


def unpack_snapshot(entry: bytes) -> tuple[int, bytes]:
    return _INDEX.unpack_from(entry)[0], entry[_INDEX.size :]


def pack_frame(frame: DepthFrame) -> bytes:
    return _FRAME_HEADER.pack(frame.time_s, frame.scale_m, *frame.intrinsics) + frame.depth.tobytes()


def unpack_frame(entry: bytes) -> DepthFrame:
    time_s, scale_m, *lens = _FRAME_HEADER.unpack_from(entry)
    intrinsics = Intrinsics(*lens)
    depth = np.frombuffer(entry, np.uint16, offset=_FRAME_HEADER.size).copy()
    return DepthFrame(time_s, depth.reshape(intrinsics.height, intrinsics.width), scale_m, intrinsics)
