"""A course: the ground to walk on, what happens there, and how it is judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, cast

import numpy as np

from visloco.runtime.record_types import Floats, Record, Records
from visloco.sim_backend.conditions import Stream, generator
from visloco.sim_backend.terrain.boxes import FLOOR, Box, join_boxes, lowest_tops_m, make_boxes
from visloco.sim_backend.terrain.ground import Terrain, make_terrain
from visloco.sim_backend.terrain.height_field import HeightField
from visloco.sim_backend.terrain.script import Command, Event

FLOOR_DEPTH_M = (0.5, 2.0)  # Below the lowest top.
FLOOR_MARGIN_M = 20.0
FLOOR_THICKNESS_M = 1.0


class Motion(Record):
    """A box swings to and fro about the place where it rests."""

    amplitude_m: Annotated[Floats, 3]
    frequency_hz: float
    phase_rad: float


class Feature(NamedTuple):
    """One thing that a generator put on a course, so that harm can be sorted by its cause."""

    kind: str
    sizes: dict[str, float]  # Each name carries its unit.
    x_m: float = 0.0  # Where it begins.
    y_m: float = 0.0
    heading_rad: float = 0.0  # The direction in which it is crossed squarely.


@dataclass(frozen=True, eq=False)
class Course:
    name: str
    boxes: Records[Box]  # At rest. The floor comes first.
    finish_x: float | None  # A course without a finish has commands.
    motion: Records[Motion] | None = None  # One for each box.
    marks_x: tuple[float, ...] = ()  # Lines that are scored leg by leg.
    hazard_x: float | None = None  # Where an impassable course cannot be passed.
    height_fields: tuple[HeightField, ...] = ()
    commands: tuple[Command, ...] = ()  # Without any, the robot walks straight ahead.
    events: tuple[Event, ...] = ()
    finish_at_last_goto: bool = False  # In place of `finish_x`, for a route that doubles back.
    judge: Literal["paper", "field"] = "paper"
    features: tuple[Feature, ...] = ()

    @cached_property
    def terrain(self) -> Terrain:
        """The whole ground at rest."""
        return make_terrain(self.boxes, self.height_fields, sway_m(self.motion))

    def boxes_at(self, time_s: float) -> Records[Box]:
        return move_boxes(self.boxes, self.motion, time_s)

    def terrain_at(self, time_s: float) -> Terrain:
        return self.terrain._replace(boxes=self.boxes_at(time_s))


def sway_m(motion: Records[Motion] | None) -> Floats | float:
    """How far each box can get from where it rests, along each axis."""
    return 0.0 if motion is None else np.asarray(np.abs(motion["amplitude_m"]))


def move_boxes(boxes: Records[Box], motion: Records[Motion] | None, time_s: float) -> Records[Box]:
    if motion is None:
        return boxes
    swing = np.sin(2 * np.pi * time_s * motion["frequency_hz"] + motion["phase_rad"])
    moved = cast(Records[Box], np.frombuffer(bytearray(boxes.tobytes()), boxes.dtype))  # Quicker than `copy`.
    moved["centre_m"] += swing[:, None] * motion["amplitude_m"]
    return moved


def lowest_ground_m(boxes: Records[Box], height_fields: Sequence[HeightField] = ()) -> float:
    return float(
        np.concatenate([lowest_tops_m(boxes), [field.bounds_m[0, 2] for field in height_fields]]).min()
    )


def with_floor(
    boxes: Records[Box], floor_z_m: float, height_fields: Sequence[HeightField] = ()
) -> Records[Box]:
    """Put a floor under all of the ground, as the first of the boxes."""
    reach_m = np.hypot(*boxes["size_m"][:, :2].T)[:, None] / 2 + FLOOR_MARGIN_M
    outline_m = np.vstack(
        [
            boxes["centre_m"][:, :2] - reach_m,
            boxes["centre_m"][:, :2] + reach_m,
            *(field.bounds_m[:, :2] + [[-FLOOR_MARGIN_M], [FLOOR_MARGIN_M]] for field in height_fields),
        ]
    )
    low_m, high_m = outline_m.min(axis=0), outline_m.max(axis=0)
    centre_m = (*(low_m + high_m) / 2, floor_z_m - FLOOR_THICKNESS_M / 2)
    return join_boxes(make_boxes([(centre_m, (*(high_m - low_m), FLOOR_THICKNESS_M))]), boxes)


def redraw_floor(course: Course, seed: int) -> Course:
    """The same course over a floor whose depth is drawn from the seed."""
    boxes, fields = course.boxes[FLOOR + 1 :], course.height_fields
    depth_m = generator(seed, Stream.COURSE).uniform(*FLOOR_DEPTH_M)
    return replace(course, boxes=with_floor(boxes, lowest_ground_m(boxes, fields) - depth_m, fields))
