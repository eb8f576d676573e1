"""Brings a course's events upon the simulated robot, its sensors and its cameras."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.records import CAMERA_PERIOD_S, LEGS
from visloco.runtime.robot.model import THIGH
from visloco.runtime.vectors import Vec
from visloco.sim_backend.sensors.camera_rig import Exposure
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.ground import surface_below
from visloco.sim_backend.terrain.script import Event
from visloco.sim_backend.world import World

PUSH_S = 0.1
POST_SIZE_M = (0.15, 0.3, 1.0)
STEEPEST_RISE = 0.7  # The ground under an intruder is sought below this slope from the trunk.
GHOST_FRAMES, FRAMES_A_SECOND = 5, round(1 / CAMERA_PERIOD_S)
GHOST_CENTRE_SHARE = (0.2, 0.8)  # A blob's centre lies in this part of the image's width and height.
GHOST_STREAM = 436  # This keeps the blobs' draws apart from the others that are made from the same seed.
FRONT_CAMERA, FRONT_RIGHT = 0, LEGS.index("FR")
ROUNDING_S = 1e-6


class Events:
    """Nothing happens until `begin`. Events of one kind that overlap add up."""

    def __init__(self, events: Sequence[Event], world: World, seed: int) -> None:
        self._events, self._world, self._seed = events, world, seed
        self.began_s: float | None = None
        self.due_s = math.inf  # When `step` next has something to do.
        self.pushed_s = -math.inf  # When the latest push ends.
        self._schedule: deque[tuple[float, Callable[[], None]]] = deque()
        self._posts: dict[int, int] = {}  # The world's handle for each intruder, by the event's index.

    def warm_up(self) -> None:
        """Load the kernel that an intruder needs, so that a run in real time does not wait for it."""
        if any(event.kind == "intruder" for event in self._events):
            surface_below(self._world.course.terrain, Vec(0.0, 0.0, 0.0))

    def begin(self, time_s: float) -> None:
        """Call when the first command is given."""
        self.began_s, changes = time_s, []
        for index, event in enumerate(self._events):
            start_s, end_s = self._span_s(event)
            changes += [(start_s, partial(self._start, index)), (end_s, partial(self._end, index))]
        self._schedule.extend(sorted(changes, key=lambda change: change[0]))
        self.step(time_s)

    def step(self, time_s: float) -> None:
        while self._schedule and self._schedule[0][0] <= time_s:
            self._schedule.popleft()[1]()
        self.due_s = self._schedule[0][0] if self._schedule else math.inf

    def distort(self, exposure: Exposure, frame: DepthFrame) -> DepthFrame:
        """Apply the camera events that were under way when the frame was exposed."""
        for index, event in enumerate(self._events):
            start_s, end_s = self._span_s(event)
            if not start_s <= exposure.truth.time_s < end_s:
                continue
            if event.kind == "old-stamps":
                frame = frame._replace(time_s=frame.time_s - event.size)
            elif event.kind == "ghost-depth" and exposure.camera == FRONT_CAMERA:
                first_number = math.ceil(start_s / CAMERA_PERIOD_S)
                second, place = divmod(exposure.number - first_number, FRAMES_A_SECOND)
                if place < GHOST_FRAMES:
                    _add_ghost(
                        frame, event.size, np.random.default_rng([self._seed, GHOST_STREAM, index, second])
                    )
        return frame

    def _span_s(self, event: Event) -> tuple[float, float]:
        start_s = math.inf if self.began_s is None else self.began_s + event.at - ROUNDING_S
        return start_s, start_s + (event.seconds or math.inf)

    def _start(self, index: int) -> None:
        event, truth = self._events[index], self._world.truth
        yaw_rad = math.atan2(truth.rotation[1, 0], truth.rotation[0, 0])
        if event.kind == "push":
            force_n = event.size / PUSH_S
            self._world.push((-force_n * math.sin(yaw_rad), force_n * math.cos(yaw_rad), 0.0), PUSH_S)
            self.pushed_s = float(truth.time_s) + PUSH_S
        elif event.kind == "intruder":
            self._posts[index] = self._add_post(event.size, yaw_rad)
        else:
            self._offset_sensor(event.kind, event.size)

    def _end(self, index: int) -> None:
        event = self._events[index]
        if event.kind == "intruder":
            self._world.remove_box(self._posts.pop(index))
        else:
            self._offset_sensor(event.kind, -event.size)

    def _offset_sensor(self, kind: str, size_rad: float) -> None:
        if kind == "yaw-jump":
            self._world.sensor_errors.heading_offset_rad += size_rad
        elif kind == "joint-offset":
            self._world.sensor_errors.joint_offset_rad[FRONT_RIGHT, THIGH] += size_rad

    def _add_post(self, ahead_m: float, yaw_rad: float) -> int:
        """The post stands on the ground, with its centre this far ahead of the trunk's."""
        x_m, y_m, z_m = self._world.truth.position_m.tolist()
        x_m, y_m = x_m + ahead_m * math.cos(yaw_rad), y_m + ahead_m * math.sin(yaw_rad)
        above = Vec(x_m, y_m, z_m + STEEPEST_RISE * abs(ahead_m))
        feet_m = float(self._world.truth.leg_points_m[:, -1, 2].mean())
        # Over a gap it reaches no further down than stairs would, so that it is still in the robot's way.
        ground_m = max(
            surface_below(self._world.course.terrain, above).height_m, feet_m - STEEPEST_RISE * abs(ahead_m)
        )
        centre_m = x_m, y_m, ground_m + POST_SIZE_M[2] / 2
        return self._world.add_box(make_boxes([(centre_m, POST_SIZE_M, yaw_rad)])[0])


def _add_ghost(frame: DepthFrame, share: float, random: np.random.Generator) -> None:
    """Halve the depth in a round blob that covers this share of the frame."""
    height, width = frame.depth.shape
    centre_row, centre_column = random.uniform(*GHOST_CENTRE_SHARE, 2) * (height, width)
    rows, columns = np.ogrid[:height, :width]
    nearest_first = np.argsort(np.hypot(rows - centre_row, columns - centre_column), axis=None)
    blob = np.unravel_index(nearest_first[: round(share * height * width)], (height, width))
    frame.depth[blob] //= 2
