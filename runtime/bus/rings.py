"""The daemon's rings. Each step is recorded with the inputs that it consumed, so a reader can replay it."""

import struct

import numpy as np

from visloco.runtime.bus.ring import ByteRing
from visloco.runtime.bus.shared import Shared
from visloco.runtime.legacy_records import (
    ACTION,
    CAMERAS,
    COMMAND,
    IMAGE,
    SENSORS,
    STATE,
    AnyRecord,
    floats,
    integers,
    layout,
)
from visloco.runtime.pinhole import DepthFrame, Intrinsics
from visloco.runtime.policy.contract import PATCH_COLUMNS, PATCH_ROWS

TIMING = layout(
    monotonic_s=float,  # when the step began
    late_s=float,  # how long after it was due
    step_s=float,  # the stage's own time
)

TICK = layout(
    index=np.int64,  # in the ring
    sensors=SENSORS,
    command=COMMAND,
    action_number=np.int64,  # of the action given to the controller; 0 for a blank one
    state=STATE,
    timing=TIMING,
    ticket=np.int64,  # of the request behind `command`; 0 if there was none
    walked_ticks=np.int64,
)

# Image and action number n is entry n - 1 of its ring, so numbers keep rising when a process restarts.
POLICY_STEP = layout(
    action=ACTION,
    last_tick=np.int64,  # index of the newest state that it saw
    tick_count=np.int64,  # how many consecutive states
    image_numbers=integers(2),  # 0 for a blank image
    timing=TIMING,
)

CAMERA_STEP = layout(image=IMAGE, timing=TIMING)

# For people to look at. The topics of the same names explain the fields.
_PATCHES = 4, PATCH_ROWS, PATCH_COLUMNS
SCORES = layout(
    scores=layout(
        tick=np.int64,
        time_s=float,
        number=np.int64,
        centre_odom_m=floats(4, 3),
        yaw_rad=float,
        cell_m=float,
        score=(np.int8, _PATCHES),
        height_mm=(np.int16, _PATCHES),
    )
)
GROUND = layout(
    ground=layout(
        tick=np.int64, time_s=float, corner_odom_m=floats(3), cell_m=float, height_mm=(np.int16, (120, 120))
    )
)
RECORDED = layout(next_tick=np.int64)

REQUEST = layout(
    ticket=np.int64,
    command=COMMAND,  # with no verb, it steers and prolongs the walk of that ticket
    duration_s=float,
    deadline_monotonic_s=float,  # control drops it after this, and a walk lasts until this
)

ANSWER = layout(ticket=np.int64, refusal=np.int64)
DROPPED = -1  # a refusal: too late, or overtaken by an estop

SNAPSHOT_PERIOD_S = 2.0
MAX_MEMORY_BYTES = 4 << 20
MAX_FRAME_BYTES = 2 * 1280 * 800 + 64
_INDEX = struct.Struct("q")
_FRAME_HEADER = struct.Struct("ddiidddd")


class Rings:
    """Everything that passes between the supervisor and the stages, with its one writer."""

    def __init__(self, shared: Shared) -> None:
        # Control writes these.
        self.ticks = shared.ring("ticks", TICK, 2048)
        self.answers = shared.ring("answers", ANSWER, 256)
        self.control_snapshots = shared.byte_ring("control-snapshots", MAX_MEMORY_BYTES, 6)
        # The policy.
        self.policy_steps = shared.ring("policy-steps", POLICY_STEP, 256)
        self.policy_snapshots = shared.byte_ring("policy-snapshots", MAX_MEMORY_BYTES, 6)
        self.policy_bequests = shared.byte_ring("policy-bequests", MAX_MEMORY_BYTES, 2)  # by tick
        self.policy_identity = shared.byte_ring(
            "policy-identity", 8192, 2
        )  # wire format: as in Status.policy
        self.scores = shared.ring("scores", SCORES, 256)
        self.ground = shared.ring("ground", GROUND, 64)
        # The camera process. It keeps raw frames only while something records.
        self.camera_steps = [shared.ring(f"images-{name}", CAMERA_STEP, 256) for name in CAMERAS]
        self.raw_frames = [shared.byte_ring(f"raw-{name}", MAX_FRAME_BYTES, 90) for name in CAMERAS]
        # The recorder.
        self.recorded = shared.ring("recorded", RECORDED, 4)
        # The supervisor.
        self.requests = shared.ring("requests", REQUEST, 256)
        self.status = shared.byte_ring("status", 1 << 16, 4)  # wire format
        self.start = shared.bell("start")  # every process is ready: control may open the robot
        self.answered = shared.bell("answered")  # in lockstep: the policy has stepped


def write_snapshot(ring: ByteRing, index: int, memory: AnyRecord) -> None:
    """A stage's memory, as it is just before the step that becomes entry `index` of the stage's ring."""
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
