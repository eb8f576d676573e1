"""A D435 that the emulator renders, and feeds to the daemon's camera process."""

from collections import deque
from pathlib import Path

from visloco.hw_backend.realsense.depth_feed import DepthPublisher
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.records import CAMERA_PERIOD_S
from visloco.sim_backend.sensors.camera import SimCamera
from visloco.sim_backend.world import World


class EmulatedCamera:
    """It keeps its cadence by the wall clock, like a real one, so a stall of the emulator loses frames."""

    def __init__(self, camera: SimCamera, feed: Path, serial: str, offset_s: float) -> None:
        self._camera, self._offset_s = camera, offset_s
        self._publisher = DepthPublisher(feed, serial)
        self._exposure = -1.0
        self._in_flight: deque[tuple[float, DepthFrame, int]] = deque()

    def step(self, world: World, now_s: float) -> None:
        """Render a frame or send one, but never both, so that no step takes long."""
        exposure = (now_s + self._offset_s) // CAMERA_PERIOD_S
        if exposure > self._exposure:
            skipped_frames = round(exposure - self._exposure - 1)
            self._exposure = exposure
            frame = self._camera.render(world.truth, world.terrain)
            frame = frame._replace(time_s=frame.time_s - float(world.truth.time_s) + now_s)
            self._in_flight.append((now_s + self._camera.latency_s(), frame, skipped_frames))
        elif self._in_flight and self._in_flight[0][0] <= now_s:
            _, frame, skipped_frames = self._in_flight.popleft()
            self._publisher.publish(frame, skipped_frames)

    def close(self) -> None:
        self._publisher.close()
