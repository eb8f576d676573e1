"""Courses that people write, as TOML. docs/terrain.md describes the format."""

import math
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator

from visloco.runtime.errors import InputError
from visloco.runtime.toml_file import load_toml
from visloco.runtime.toml_schema import Section, quantity
from visloco.sim_backend.terrain.boxes import Block, make_boxes
from visloco.sim_backend.terrain.course import Course, redraw_floor, with_floor
from visloco.sim_backend.terrain.height_field import HeightField
from visloco.sim_backend.terrain.height_file import MAX_HEIGHTS, read_heights
from visloco.sim_backend.terrain.script import Command, Event, Place
from visloco.sim_backend.terrain.start import start_problem

MAX_BOXES = 30_000
MAX_HEIGHT_FIELDS = 64
MAX_COMMANDS = 10_000
MAX_EVENTS = 1000

NEW_TABLES = ("heightfield", "command", "event", "judge")  # These keys came with version 2.
NEW_BOX_KEYS = ("pitch", "roll", "friction")

Extent = Annotated[float, quantity(0.001, 10_000, "m")]
Angle = Annotated[float, quantity(-6.3, 6.3, "rad")]
Friction = Annotated[float, quantity(0, 5)]


class BoxTable(Section):
    center: tuple[Place, Place, Place]
    size: tuple[Extent, Extent, Extent]
    yaw: Angle = 0.0
    pitch: Angle = 0.0
    roll: Angle = 0.0
    friction: Friction | None = None

    def block(self) -> Block:
        friction = math.nan if self.friction is None else self.friction
        return Block(self.center, self.size, self.yaw, self.pitch, self.roll, friction)


class HeightFieldTable(Section):
    file: Annotated[str, Field(min_length=1, max_length=4096)]
    corner: tuple[Place, Place, Place]
    cell: Annotated[float, quantity(0.005, 10, "m")]
    metres_per_count: Annotated[float, quantity(1e-9, 10, "m")] | None = None
    friction: Friction | None = None


class CourseFile(Section):
    version: Literal[1, 2] = 1
    finish_x: Annotated[float, quantity(0.1, 10_000, "m")] | None = None
    judge: Literal["paper", "field"] | None = None
    box: list[BoxTable] = Field([], max_length=MAX_BOXES)
    heightfield: list[HeightFieldTable] = Field([], max_length=MAX_HEIGHT_FIELDS)
    command: list[Command] = Field([], max_length=MAX_COMMANDS)
    event: list[Event] = Field([], max_length=MAX_EVENTS)

    @model_validator(mode="after")
    def _is_complete(self) -> "CourseFile":
        if self.version == 1 and (key := self._first_new_key()):
            raise ValueError(f"{key} needs version = 2, above the first table")
        if self.finish_x is None and not self.command:
            raise ValueError("finish_x is required where there is no [[command]]")
        if not self.box and not self.heightfield:
            raise ValueError("box is required where there is no [[heightfield]]")
        return self

    def _first_new_key(self) -> str | None:
        keys = [key for key in NEW_TABLES if key in self.model_fields_set]
        for number, box in enumerate(self.box, 1):
            keys += [f"box[{number}].{key}" for key in NEW_BOX_KEYS if key in box.model_fields_set]
        return keys[0] if keys else None


def load_course(path: Path | str, seed: int = 0) -> Course:
    """The seed sets only the depth of the floor."""
    written = load_toml(path, CourseFile)
    fields = _load_height_fields(written.heightfield, Path(path))
    course = Course(
        Path(path).stem,
        with_floor(make_boxes(box.block() for box in written.box), 0.0, fields),
        written.finish_x,
        height_fields=fields,
        commands=tuple(written.command),
        events=tuple(written.event),
        judge=written.judge or ("paper" if written.version == 1 else "field"),
    )
    course = redraw_floor(course, seed)
    if problem := start_problem(course.terrain):
        raise InputError(f"{path}: {problem}")
    return course


def _load_height_fields(tables: list[HeightFieldTable], course_path: Path) -> tuple[HeightField, ...]:
    fields, room = [], MAX_HEIGHTS
    for number, table in enumerate(tables, 1):
        try:
            heights_m = read_heights(course_path.parent / table.file, table.metres_per_count, room)
        except InputError as error:
            raise InputError(
                f"{course_path}: heightfield[{number}].file = {table.file!r:.80}: {error}"
            ) from None
        room -= heights_m.size
        friction = math.nan if table.friction is None else table.friction
        fields.append(HeightField(heights_m, table.corner, table.cell, friction))
    return tuple(fields)
