"""The camera process: both cameras, and the only place where a camera's SDK is loaded."""

import math
import time
from contextlib import ExitStack, closing

from visloco.runtime.backend import open_backend
from visloco.runtime.bus.ring import Ring
from visloco.runtime.bus.rings import CAMERA_STEP, Rings, pack_frame
from visloco.runtime.camera.stage import CameraStage, warm_up
from visloco.runtime.child import Child
from visloco.runtime.legacy_records import CAMERAS, AnyRecord, blank
from visloco.runtime.pinhole import DepthFrame

# Opening, resetting or stopping a camera can take seconds, in which its SDK may hold the GIL.
SLOW_CALL_S = 10.0
QUIET_S = 0.15  # a camera that gives no frame for so long may be about to make such a call


def run(child: Child) -> None:
    warm_up()
    rings, backend = Rings(child.shared), open_backend(child.plan, child.shared)
    stages, step = [CameraStage() for _ in CAMERAS], blank(CAMERA_STEP)
    with ExitStack() as stack:
        child.running(SLOW_CALL_S)  # ready: a camera that will not open must not keep the robot from standing
        cameras = [stack.enter_context(closing(backend.open_camera(index))) for index in range(len(CAMERAS))]
        stack.callback(child.beat, SLOW_CALL_S)  # a camera killed while it streams may not start again
        heard_s = [-math.inf] * len(CAMERAS)
        while child.running(SLOW_CALL_S if time.monotonic() > min(heard_s) + QUIET_S else 0.0):
            backend.await_frames()
            for index, camera in enumerate(cameras):
                if (frame := camera.read()) is not None:
                    heard_s[index] = time.monotonic()
                    _process(frame, stages[index], step, rings.camera_steps[index])
                    if child.plan.flight_directory:
                        rings.raw_frames[index].write(pack_frame(frame))
            child.problem = "; ".join(filter(None, (camera.problem() for camera in cameras)))


def _process(frame: DepthFrame, stage: CameraStage, step: AnyRecord, ring: Ring) -> None:
    began_s = time.monotonic()
    step["image"] = stage.step(frame)
    step["image"]["number"] = ring.count + 1
    step["timing"] = began_s, 0.0, time.monotonic() - began_s
    ring.put(step)
