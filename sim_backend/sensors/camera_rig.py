"""A robot's simulated cameras. A frame is rendered only when somebody is about to use it."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from visloco.runtime.camera.capture_clock import CaptureClock
from visloco.runtime.camera.stage import CameraStage
from visloco.runtime.config import Settings
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.record_types import Records, blanks
from visloco.runtime.records import CAMERA_PERIOD_S, Image
from visloco.sim_backend.conditions import Conditions, Stream, generator
from visloco.sim_backend.sensors.camera import SimCamera
from visloco.sim_backend.terrain.ground import Terrain
from visloco.sim_backend.truth import Truth


class Exposure(NamedTuple):
    """The scene that a camera has captured, before it is rendered."""

    camera: int  # Its place among the mounted cameras.
    number: int
    arrival_s: float
    truth: Truth
    terrain: Terrain


class CameraRig:
    """`distort` may spoil a frame as a device would, before the driver's checks on its stamp."""

    def __init__(
        self,
        settings: Settings,
        seed: int,
        conditions: Conditions,
        native: tuple[int, int] | None = None,
        distort: Callable[[Exposure, DepthFrame], DepthFrame] = lambda exposure, frame: frame,
    ) -> None:
        mounts, robot = settings.camera.mounted().values(), settings.robot.record()
        self.cameras = [
            SimCamera(mount, index, seed, robot, conditions, native) for index, mount in enumerate(mounts)
        ]
        self._distort = distort
        self._clocks = [CaptureClock() for _ in mounts]
        self._stages = [CameraStage() for _ in mounts]
        self._images = blanks(Image, len(mounts))
        # The cameras are not synchronised, with each other or with the policy.
        self._due_s = generator(seed, Stream.SHUTTERS).uniform(0, CAMERA_PERIOD_S, len(mounts)).tolist()
        self._exposed = [0] * len(mounts)
        self._in_flight: list[deque[Exposure]] = [deque() for _ in mounts]

    def expose(self, time_s: float, truth: Truth, terrain: Terrain) -> None:
        """Call on every tick. It keeps the scene that a camera captures now."""
        for camera, due_s in enumerate(self._due_s):
            if time_s >= due_s:
                arrival_s = time_s + self.cameras[camera].latency_s()
                exposure = Exposure(camera, self._exposed[camera], arrival_s, truth.copy(), terrain)
                self._in_flight[camera].append(exposure)
                self._due_s[camera] += CAMERA_PERIOD_S
                self._exposed[camera] += 1

    def arrivals(self, time_s: float) -> list[list[Exposure]]:
        """For each camera that has any, the exposures that have arrived since the last call, oldest first."""
        arrivals = []
        for in_flight in self._in_flight:
            arrived = []
            while in_flight and in_flight[0].arrival_s <= time_s:
                arrived.append(in_flight.popleft())
            if arrived:
                arrivals.append(arrived)
        return arrivals

    def render(self, exposure: Exposure) -> DepthFrame | None:
        """Return the frame as the driver would pass it on, or None if the driver would drop it."""
        frame = self._distort(
            exposure, self.cameras[exposure.camera].render(exposure.truth, exposure.terrain)
        )
        time_s = self._clocks[exposure.camera].capture_s(exposure.number, frame.time_s, exposure.arrival_s)
        return None if time_s is None else frame._replace(time_s=time_s)

    def images(self, time_s: float) -> Records[Image]:
        """The newest image that has arrived from each camera."""
        for *_, newest in self.arrivals(time_s):
            if frame := self.render(newest):
                self._images[newest.camera] = self._stages[newest.camera].step(frame)
        return self._images
