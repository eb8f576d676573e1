"""A D435 that the emulator renders, and feeds to the daemon's camera process."""

from collections import deque
from pathlib import Path

from visloco.hw_backend.realsense.depth_feed import DepthPublisher
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.records import CAMERA_PERIOD_S
from visloco.sim_backend.sensors.camera import SimCamera
from visloco.sim_backend.world import World


class EmulatedCamera:
    """It first captures at `first_s` on the world's clock."""

    def __init__(self, camera: SimCamera, feed: Path, serial: str, first_s: float) -> None:
        self._camera, self._due_s = camera, first_s
        self._publisher = DepthPublisher(feed, serial)
        self._in_flight: deque[tuple[float, DepthFrame]] = deque()

    def step(self, world: World, now_s: float) -> None:
        """Render a frame or send one, but never both, so that no step takes long."""
        world_s = float(world.truth.time_s)
        if world_s >= self._due_s:
            self._due_s += CAMERA_PERIOD_S
            frame = self._camera.render(world.truth, world.terrain)
            frame = frame._replace(time_s=frame.time_s - world_s + now_s)
            self._in_flight.append((now_s + self._camera.latency_s(), frame))
        elif self._in_flight and self._in_flight[0][0] <= now_s:
            self._publisher.publish(self._in_flight.popleft()[1])

    def close(self) -> None:
        self._publisher.close()
