"""The camera process: it reads every camera, and is the only place where a camera's SDK is loaded."""

import math
import time
from contextlib import ExitStack, closing

from visloco.runtime.backend import open_backend
from visloco.runtime.bus.ring import Ring
from visloco.runtime.bus.rings import CameraStep, Rings, pack_frame
from visloco.runtime.camera.stage import CameraStage, warm_up
from visloco.runtime.child import Child
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.record_types import blank

# Opening, resetting or stopping a camera can take seconds, in which its SDK may hold the GIL.
SLOW_CALL_S = 10.0
QUIET_S = 0.15  # A camera that gives no frame for so long may be about to make such a call.


def run(child: Child) -> None:
    warm_up()
    rings, backend = Rings(child.shared), open_backend(child.plan, child.shared)
    names = list(child.plan.settings.camera.mounted())
    stages, step = {name: CameraStage() for name in names}, blank(CameraStep)
    with ExitStack() as stack:
        # Report ready first, since a camera that will not open must not keep the robot from standing.
        child.running(SLOW_CALL_S)
        cameras = {
            name: stack.enter_context(closing(backend.open_camera(index))) for index, name in enumerate(names)
        }
        stack.callback(child.beat, SLOW_CALL_S)  # A camera that is killed while it streams may not restart.
        last_frame_s = dict.fromkeys(names, -math.inf)
        while child.running(SLOW_CALL_S if time.monotonic() > min(last_frame_s.values()) + QUIET_S else 0.0):
            backend.await_frames()
            for name, camera in cameras.items():
                if (frame := camera.read()) is not None:
                    last_frame_s[name] = time.monotonic()
                    _process(frame, stages[name], step, rings.camera_steps[name])
                    if child.plan.flight_directory:
                        rings.raw_frames[name].write(pack_frame(frame))
            child.problem = "; ".join(filter(None, (camera.problem() for camera in cameras.values())))


def _process(frame: DepthFrame, stage: CameraStage, step: CameraStep, ring: Ring[CameraStep]) -> None:
    began_s = time.monotonic()
    step.image = stage.step(frame)
    step.image.number = ring.count + 1
    step.timing.monotonic_s, step.timing.step_s = began_s, time.monotonic() - began_s
    ring.put(step)
