"""Two simulated cameras and their stages, for a loop that renders only the frames that it uses."""

from collections import deque

import numpy as np

from visloco.runtime.camera.stage import CameraStage
from visloco.runtime.config import Settings
from visloco.runtime.legacy_records import IMAGE, AnyRecord, AnyRecords
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.records import CAMERA_PERIOD_S
from visloco.sim_backend.conditions import Stream, generator
from visloco.sim_backend.sensors.camera import SimCamera
from visloco.sim_backend.terrain.ground import Terrain


class Eyes:
    def __init__(self, settings: Settings, seed: int, native: tuple[int, int] | None = None) -> None:
        mounts = settings.camera.mounted().values()
        self.cameras = [
            SimCamera(mount, index, seed, settings.robot.record(), native=native)
            for index, mount in enumerate(mounts)
        ]
        self._stages = [CameraStage() for _ in mounts]
        self._images = np.zeros(len(mounts), IMAGE)
        # The cameras are not synchronised, with each other or with the policy.
        self._due_s = generator(seed, Stream.SHUTTERS).uniform(0, CAMERA_PERIOD_S, len(mounts)).tolist()
        self._in_flight: list[deque[tuple[float, AnyRecord, Terrain]]] = [deque() for _ in mounts]

    def expose(self, time_s: float, truth: AnyRecord, boxes: Terrain) -> None:
        """Call on every tick. Keeps the scene that a camera captures now, with the time it will arrive."""
        for index, due_s in enumerate(self._due_s):
            if time_s >= due_s:
                self._due_s[index] += CAMERA_PERIOD_S
                self._in_flight[index].append((time_s + self.cameras[index].latency_s(), truth.copy(), boxes))

    def frames(self, time_s: float) -> list[DepthFrame | None]:
        """The newest frame that has arrived from each camera since the last call."""
        frames = []
        for camera, in_flight in zip(self.cameras, self._in_flight, strict=True):
            scene = None
            while in_flight and in_flight[0][0] <= time_s:
                scene = in_flight.popleft()[1:]
            frames.append(camera.render(*scene) if scene else None)
        return frames

    def images(self, time_s: float) -> AnyRecords:
        """The newest image that has arrived from each camera."""
        for index, frame in enumerate(self.frames(time_s)):
            if frame:
                self._images[index] = self._stages[index].step(frame)
        return self._images
