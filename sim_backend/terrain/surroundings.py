"""The part of a course that is near the robot, so that a long course costs no more than a short one."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from visloco.runtime.record_types import Floats, Integers, Records, blanks
from visloco.sim_backend.terrain.boxes import FLOOR, Box, distances_m, join_boxes
from visloco.sim_backend.terrain.course import Course, Motion, move_boxes, sway_m
from visloco.sim_backend.terrain.grid import pack_fields
from visloco.sim_backend.terrain.ground import Terrain, index_boxes

REFRESH_M = 0.2  # The robot travels this far between two looks at the whole course.
LEG_REACH_M = 0.85  # A Laikago's stretched leg, and a moving box's swing.
TOUCH_M = LEG_REACH_M + REFRESH_M
SIGHT_M = 4.2 + REFRESH_M  # The corner of an image at 3 m of depth, and the camera's offset.


class Surroundings:
    terrain: Terrain  # The boxes in sight, where they are now, and all the height fields.
    seen: Integers  # Where each of those boxes is in the course.
    touchable: Integers  # The boxes of the course that are within `touch_m` of `centre_m`.
    centre_m: Floats  # Where the robot was when they were chosen.

    def __init__(self, course: Course, start_s: float = 0.0, length_scale: float = 1.0) -> None:
        self.course = course
        self.touch_m = LEG_REACH_M * max(length_scale, 1.0) + REFRESH_M
        self._fields = pack_fields(course.height_fields)
        self._removed: list[int] = []
        self._outdated = True
        self.follow(np.zeros(3), start_s)

    def follow(self, position_m: Floats, time_s: float) -> bool:
        """Bring `terrain` to this place and instant. Returns whether the boxes were chosen anew."""
        x_m, y_m, _ = position_m.tolist()
        choose = self._outdated or math.hypot(x_m - self._x_m, y_m - self._y_m) > REFRESH_M
        if choose:
            self._choose(position_m)
        if self._motion is not None:
            self.terrain = self.terrain_at(time_s)
        return choose

    def terrain_at(self, time_s: float) -> Terrain:
        """The same selection at another instant."""
        return Terrain(move_boxes(self._resting, self._motion, time_s), self._tree, *self._fields)

    def add(self, boxes: Records[Box]) -> int:
        """Append still boxes to `course`, to appear at the next `follow`. Returns the first one's index."""
        motion = self.course.motion
        if motion is not None:
            motion = blanks(Motion, len(motion) + len(boxes))
            motion[: -len(boxes)] = self.course.motion
        self.course = replace(self.course, boxes=join_boxes(self.course.boxes, boxes), motion=motion)
        self._outdated = True
        return len(self.course.boxes) - len(boxes)

    def remove(self, index: int) -> None:
        """Leave a box of the course out from the next `follow` on. The others keep their indices."""
        self._removed.append(index)
        self._outdated = True

    def _choose(self, position_m: Floats) -> None:
        course = self.course
        self.centre_m, self._outdated = position_m.copy(), False
        self._x_m: float = float(position_m[0])
        self._y_m: float = float(position_m[1])
        distance_m = distances_m(course.boxes, position_m)
        distance_m[FLOOR], distance_m[self._removed] = 0.0, math.inf
        self.seen = np.flatnonzero(distance_m < SIGHT_M)
        self.touchable = np.flatnonzero(distance_m < self.touch_m)
        self._resting = cast(Records[Box], course.boxes.take(self.seen))  # Indexing copies field by field.
        self._motion = None if course.motion is None else course.motion[self.seen]
        self._tree = index_boxes(self._resting, sway_m(self._motion))
        self.terrain = Terrain(self._resting, self._tree, *self._fields)
