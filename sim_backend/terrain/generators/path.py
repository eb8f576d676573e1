"""What generators build with: ground that is laid piece by piece along +x."""

import math
from typing import NamedTuple, cast

import numpy as np

from visloco.runtime.record_types import Floats32, Records
from visloco.runtime.vectors import Vec, turn_z
from visloco.sim_backend.terrain.boxes import Block, Triple, make_boxes
from visloco.sim_backend.terrain.course import (
    FLOOR_DEPTH_M,
    Course,
    Feature,
    Motion,
    lowest_ground_m,
    with_floor,
)
from visloco.sim_backend.terrain.height_field import HeightField

LENGTH_M = 5.0  # Of the obstacles of a course.
PLATFORM_WIDTH_M = 1.2
FIELD_WIDTH_M = 2.0
BEHIND_START_M = 1.0
AHEAD_OF_START_M = (0.6, 1.0)
END_PLATFORM_M = 2.0
FINISH_M = 0.1  # Onto the end platform.
MIN_THICKNESS_M = 0.2
PATCH_CELL_M = 0.04
BURIED_M = 0.05  # What a turned patch leaves over of its height field lies this far inside the floor.

Swing = tuple[Triple, float, float]  # The fields of a Motion.
STILL: Swing = ((0.0, 0.0, 0.0), 0.0, 0.0)


class Patch(NamedTuple):
    """Heights in cells of PATCH_CELL_M that, unlike a HeightField, may be turned about their corner."""

    heights_m: Floats32
    corner_m: Triple
    yaw_rad: float = 0.0


class Path:
    """Lays ground along +x, centred on y = 0. A section starts and ends at the edge of level ground."""

    def __init__(self, random: np.random.Generator, scale: float = 1.0) -> None:
        self.random, self.scale = random, scale
        self.x_m = self.z_m = 0.0
        self.tops: list[Block] = []  # Level ground, which `course` thickens toward the floor.
        self.swings: list[Swing] = []  # One for each top.
        self.props: list[Block] = []  # Everything else, which keeps its shape.
        self.patches: list[Patch] = []
        self.marks_x: list[float] = []
        self.features: list[Feature] = []

    def draw_m(self, low_m: float, high_m: float) -> float:
        """A length that scales with the robot."""
        return self.random.uniform(low_m, high_m) * self.scale

    def note(self, kind: str, **sizes: float) -> None:
        """Record a feature that begins here."""
        self.features.append(Feature(kind, sizes, self.x_m))

    def place(self, top_m: Triple, length_m: float, width_m: float, yaw_rad: float = 0.0) -> None:
        """Add level ground of the least thickness, given the centre of its top."""
        centre_m = (top_m[0], top_m[1], top_m[2] - MIN_THICKNESS_M / 2)
        self.tops.append(Block(centre_m, (length_m, width_m, MIN_THICKNESS_M), yaw_rad))
        self.swings.append(STILL)

    def lay(self, length_m: float, width_m: float) -> None:
        self.place((self.x_m + length_m / 2, 0.0, self.z_m), length_m, width_m)
        self.x_m += length_m

    def stand(self, foot_m: Triple, size_m: Triple, yaw_rad: float = 0.0) -> None:
        """Add an upright prop, given the centre of its underside from the present end of the path."""
        centre_m = (self.x_m + foot_m[0], foot_m[1], self.z_m + foot_m[2] + size_m[2] / 2)
        self.props.append(Block(centre_m, size_m, yaw_rad))

    def lay_start(self, width_m: float) -> None:
        self.x_m = -BEHIND_START_M
        self.lay(BEHIND_START_M + self.random.uniform(*AHEAD_OF_START_M), max(width_m, PLATFORM_WIDTH_M))

    def lay_end(self, width_m: float) -> float:
        """Returns the finish."""
        self.lay(END_PLATFORM_M, max(width_m, PLATFORM_WIDTH_M))
        return self.x_m - END_PLATFORM_M + FINISH_M

    def include(self, other: "Path", origin_m: Triple, heading_rad: float) -> None:
        """Add all of another path, with its origin and its +x put as given."""

        def moved(point_m: Triple) -> Vec:
            return Vec(*origin_m) + turned(point_m, heading_rad)

        for ours, theirs in ((self.tops, other.tops), (self.props, other.props)):
            ours += [b._replace(centre_m=moved(b.centre_m), yaw_rad=b.yaw_rad + heading_rad) for b in theirs]
        self.swings += [(turned(reach_m, heading_rad), hz, rad) for reach_m, hz, rad in other.swings]
        self.patches += [
            Patch(p.heights_m, moved(p.corner_m), p.yaw_rad + heading_rad) for p in other.patches
        ]
        for kind, sizes, x_m, y_m, own_heading_rad in other.features:
            start_m = moved((x_m, y_m, 0.0))
            self.features.append(Feature(kind, sizes, start_m.x, start_m.y, own_heading_rad + heading_rad))

    def course(self, name: str, finish_x: float | None, hazard_x: float | None = None) -> Course:
        """Add the floor, and thicken every top by the same share of the way down to it."""
        boxes = make_boxes(self.tops + self.props)
        floor_z_m = lowest_ground_m(boxes) - self.random.uniform(*FLOOR_DEPTH_M)
        tops = boxes[: len(self.tops)]
        extra_m = self.random.uniform() * (tops["centre_m"][:, 2] - tops["size_m"][:, 2] / 2 - floor_z_m)
        tops["size_m"][:, 2] += extra_m
        tops["centre_m"][:, 2] -= extra_m / 2
        motion = None
        if any(frequency_hz for _, frequency_hz, _ in self.swings):
            swings = [STILL, *self.swings, *[STILL] * len(self.props)]
            motion = cast(Records[Motion], np.array(swings, Motion.layout))
        fields = tuple(_height_field(patch, floor_z_m - BURIED_M) for patch in self.patches)
        boxes = with_floor(boxes, floor_z_m, fields)
        return Course(
            name,
            boxes,
            finish_x,
            motion,
            tuple(self.marks_x),
            hazard_x,
            fields,
            features=tuple(self.features),
        )


def turned(vector: Triple, angle_rad: float) -> Vec:
    return turn_z(Vec(float(vector[0]), float(vector[1]), float(vector[2])), float(angle_rad))


def _height_field(patch: Patch, outside_z_m: float) -> HeightField:
    """Resample a patch along the course's axes. Around it, the field drops to `outside_z_m`."""
    if patch.yaw_rad == 0:
        return HeightField(patch.heights_m, patch.corner_m, PATCH_CELL_M)
    cos, sin = math.cos(patch.yaw_rad), math.sin(patch.yaw_rad)
    turn, last = np.array([[cos, -sin], [sin, cos]]), np.array(patch.heights_m.shape) - 1
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * last @ turn.T
    low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
    sources = np.rint((np.moveaxis(np.indices((high - low + 1).astype(int)), 0, -1) + low) @ turn).astype(int)
    inside = ((sources >= 0) & (sources <= last)).all(axis=-1)
    heights_m = np.full(inside.shape, outside_z_m - patch.corner_m[2], np.float32)
    heights_m[inside] = patch.heights_m[tuple(sources[inside].T)]
    x_m, y_m = (patch.corner_m[:2] + low * PATCH_CELL_M).tolist()
    return HeightField(heights_m, (x_m, y_m, patch.corner_m[2]), PATCH_CELL_M)
