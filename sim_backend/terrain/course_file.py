"""Courses that people write, as TOML."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from visloco.runtime.errors import InputError
from visloco.runtime.legacy_records import AnyRecords
from visloco.runtime.toml_file import load_toml
from visloco.runtime.toml_schema import Section, quantity
from visloco.sim_backend.conditions import Stream, generator
from visloco.sim_backend.terrain.course import FLOOR, FLOOR_DEPTH_M, Course, distances_m, tops_m, with_floor
from visloco.sim_backend.truth import BOX

MAX_BOXES = 30_000
LEVEL_M = 0.005  # how near to z = 0 the start must be
LYING_FEET_M = np.array([(x_m, y_m) for x_m in (0.24, -0.2) for y_m in (-0.125, 0.125)])
LYING_OUTLINE_M = np.mgrid[-0.45:0.3:16j, -0.15:0.15:7j].reshape(2, -1).T
LYING_CLEARANCE_M = 0.025  # half the spacing of that outline's points
LYING_HEIGHT_M = 0.25

Place = Annotated[float, quantity(-10_000, 10_000, "m")]
Extent = Annotated[float, quantity(0.001, 10_000, "m")]


class Box(Section):
    center: tuple[Place, Place, Place]
    size: tuple[Extent, Extent, Extent]
    yaw: Annotated[float, quantity(-6.3, 6.3, "rad")] = 0.0


class CourseFile(Section):
    version: Literal[1] = 1
    finish_x: Annotated[float, quantity(0.1, 10_000, "m")]
    box: Annotated[list[Box], Field(min_length=1, max_length=MAX_BOXES)]


def load_course(path: Path | str, seed: int = 0) -> Course:
    """The seed sets only the depth of the floor."""
    written = load_toml(path, CourseFile)
    boxes = np.array([(box.center, box.size, box.yaw) for box in written.box], BOX)
    if problem := _start_problem(boxes):
        raise InputError(f"{path}: {problem}")
    return redraw_floor(Course(Path(path).stem, with_floor(boxes, 0.0), written.finish_x), seed)


def redraw_floor(course: Course, seed: int) -> Course:
    boxes = course.boxes[FLOOR + 1 :]
    depth_m = generator(seed, Stream.COURSE).uniform(*FLOOR_DEPTH_M)
    return replace(course, boxes=with_floor(boxes, tops_m(boxes).min() - depth_m))


def _start_problem(boxes: AnyRecords) -> str | None:
    top_m = tops_m(boxes)
    near = distances_m(boxes, np.zeros(2)) < 1.0
    raised = np.flatnonzero(near & (top_m > LEVEL_M) & (top_m - boxes["size_m"][:, 2] < LYING_HEIGHT_M))
    for point_m in LYING_OUTLINE_M:
        for index in raised[distances_m(boxes[raised], point_m) < LYING_CLEARANCE_M]:
            return (
                f"box[{index + 1}] rises to z = {top_m[index]:g} where the robot lies at the start; "
                "a box's top is its center's z plus half its size"
            )
    level = boxes[near & (np.abs(top_m) <= LEVEL_M)]
    for x_m, y_m in LYING_FEET_M:
        if not (distances_m(level, np.array([x_m, y_m])) == 0).any():
            return f"no box has its top at z = 0 under the foot that starts at x = {x_m:g}, y = {y_m:g}"
    return None
