"""The benchmark's courses, each drawn from a seed."""

import math
from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np

from visloco.runtime.errors import check_name
from visloco.runtime.record_types import Floats, Records
from visloco.sim_backend.conditions import Stream, generator
from visloco.sim_backend.terrain.boxes import make_boxes, tops_m
from visloco.sim_backend.terrain.course import FLOOR_DEPTH_M, Course, Motion, with_floor

LENGTH_M = 5.0
MIXED_SECTION_M = 1.6  # with `gaps` and the level stretches, the sections come to about 15 m
PLATFORM_WIDTH_M = 1.2
END_PLATFORM_M = 2.0
FINISH_M = 0.1  # onto the end platform
MIN_THICKNESS_M = 0.2
STONE_GAP_M = (0.07, 0.2)
PILE_M = 0.15
FIELD_WIDTH_M = 2.0
FLAT_SIZE_M = 200.0

STILL = ((0.0, 0.0, 0.0), 0.0, 0.0)
Swing = tuple[tuple[float, float, float], float, float]


class Path:
    """Lays tops one after another along +x. A section starts and ends at the edge of level ground."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.x_m = self.z_m = 0.0
        self.tops: list[tuple[tuple[float, float, float], tuple[float, float, float], float]] = []
        self.motion: list[Swing] = []
        self.marks_x: list[float] = []

    def place(
        self, top_m: tuple[float, float, float], length_m: float, width_m: float, yaw_rad: float = 0.0
    ) -> None:
        """Add a box of the least thickness, given the centre of its top."""
        centre_m = (top_m[0], top_m[1], top_m[2] - MIN_THICKNESS_M / 2)
        self.tops.append((centre_m, (length_m, width_m, MIN_THICKNESS_M), yaw_rad))
        self.motion.append(STILL)

    def lay(self, length_m: float, width_m: float) -> None:
        self.place((self.x_m + length_m / 2, 0.0, self.z_m), length_m, width_m)
        self.x_m += length_m

    def lay_stone(self) -> None:
        self.lay(self.random.uniform(0.5, 0.8), self.random.uniform(0.55, 0.7))

    def lay_start(self, width_m: float) -> None:
        self.x_m = -1.0
        self.lay(1.0 + self.random.uniform(0.6, 1.0), max(width_m, PLATFORM_WIDTH_M))

    def lay_end(self, width_m: float) -> float:
        """Returns the finish."""
        self.lay(END_PLATFORM_M, max(width_m, PLATFORM_WIDTH_M))
        return self.x_m - END_PLATFORM_M + FINISH_M

    def course(self, name: str, finish_x: float, hazard_x: float | None = None) -> Course:
        """Add the floor, and thicken every box by the same share of the way down to it."""
        boxes = make_boxes(self.tops)
        floor_z_m = tops_m(boxes).min() - self.random.uniform(*FLOOR_DEPTH_M)
        extra_m = self.random.uniform() * (boxes["centre_m"][:, 2] - boxes["size_m"][:, 2] / 2 - floor_z_m)
        boxes["size_m"][:, 2] += extra_m
        boxes["centre_m"][:, 2] -= extra_m / 2
        moves = any(motion != STILL for motion in self.motion)
        motion = cast(Records[Motion], np.array([STILL, *self.motion], Motion.layout)) if moves else None
        return Course(name, with_floor(boxes, floor_z_m), finish_x, motion, tuple(self.marks_x), hazard_x)


def _stones(
    path: Path,
    length_m: float,
    gap_m: tuple[float, float] = STONE_GAP_M,
    rise_m: tuple[float, float] = (0.0, 0.0),
) -> None:
    end_m = path.x_m + length_m
    while True:
        path.x_m += path.random.uniform(*gap_m)
        path.z_m += path.random.uniform(*rise_m)
        if path.x_m > end_m - 0.4:  # half a stone and its gap
            return
        path.lay_stone()


def _moving(path: Path, length_m: float) -> None:
    random, end_m = path.random, path.x_m + length_m
    vertical: list[bool] = []
    last_reach_m = 0.0
    while path.x_m < end_m - 0.5:
        vertical = vertical or random.permutation([True, False]).tolist()
        amplitude_m, heading_rad = random.uniform(0.10, 0.15) / 2, random.uniform(-math.pi, math.pi)
        along_m, across_m = amplitude_m * math.cos(heading_rad), amplitude_m * math.sin(heading_rad)
        direction_m = (0.0, 0.0, amplitude_m) if vertical.pop() else (along_m, across_m, 0.0)
        path.x_m += _open_gap_m(random, last_reach_m + abs(direction_m[0]))
        path.lay_stone()
        path.motion[-1] = (direction_m, random.uniform(0.4, 1.0), random.uniform(0, 2 * math.pi))
        last_reach_m = abs(direction_m[0])
    path.x_m += _open_gap_m(random, last_reach_m)


def _open_gap_m(random: np.random.Generator, reach_m: float) -> float:
    """A gap between stones that stays open when they close in on it by `reach_m`."""
    return random.uniform(max(STONE_GAP_M[0], reach_m + 0.01), STONE_GAP_M[1])


def _grid_lines_m(random: np.random.Generator, length_m: float) -> Floats:
    """Centres of piles along one axis, from well before 0 to well past `length_m`."""
    pitches_m = PILE_M + random.uniform(0.13, 0.17, math.ceil((length_m + 3) / (PILE_M + 0.13)))
    return np.asarray(np.cumsum(pitches_m) - 1.5 - random.uniform(0, pitches_m[0]))


def _piles(path: Path, length_m: float) -> None:
    random = path.random
    yaw_rad = random.uniform(-0.1, 0.1)
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    reach_m = PILE_M / 2 * (cos + abs(sin))
    columns_m = _grid_lines_m(random, FIELD_WIDTH_M) - FIELD_WIDTH_M / 2
    for row_m in _grid_lines_m(random, length_m):
        for column_m in columns_m:
            x_m, y_m = cos * row_m - sin * column_m, sin * row_m + cos * column_m
            inside_m = min(x_m, length_m - x_m)
            if abs(y_m) <= FIELD_WIDTH_M / 2 and inside_m > -reach_m:
                # A pile that runs into a platform is part of its surface.
                height_m = random.normal(0, 0.015) if inside_m > reach_m else 0.0
                path.place((path.x_m + x_m, y_m, path.z_m + height_m), PILE_M, PILE_M, yaw_rad)
    path.x_m += length_m


def _stairs(path: Path, length_m: float, direction: float = 1.0) -> None:
    end_m = path.x_m + length_m
    while True:
        path.z_m += direction * path.random.uniform(0.16, 0.19)
        if path.x_m > end_m - 0.15:  # half a tread
            return
        path.lay(path.random.uniform(0.25, 0.33), PLATFORM_WIDTH_M)


def _gaps(path: Path, _: float) -> None:
    path.lay_stone()
    for _gap in range(3):
        path.x_m += path.random.uniform(0.12, 0.18)
        path.marks_x.append(path.x_m)
        path.lay_stone()


def _step(path: Path, _: float) -> None:
    path.z_m += 0.18
    path.marks_x.append(path.x_m)


# What lays each kind of section, and how wide it is.
SECTIONS: dict[str, tuple[Callable[[Path, float], None], float]] = {
    "stones": (_stones, 0.7),
    "piles": (_piles, FIELD_WIDTH_M),
    "stairs": (_stairs, PLATFORM_WIDTH_M),
    "uneven": (partial(_stones, gap_m=(0.05, 0.1), rise_m=(-0.13, 0.2)), 0.7),
    "moving": (_moving, 0.7),
    "gaps": (_gaps, 0.7),
    "step": (_step, PLATFORM_WIDTH_M),
    "stairs-down": (partial(_stairs, direction=-1.0), PLATFORM_WIDTH_M),
}


def _one_section(name: str, path: Path) -> Course:
    lay, width_m = SECTIONS[name]
    path.lay_start(width_m)
    lay(path, LENGTH_M)
    return path.course(name, path.lay_end(width_m))


def _flat(name: str, path: Path) -> Course:
    path.place((0.0, 0.0, 0.0), FLAT_SIZE_M, FLAT_SIZE_M)
    return path.course(name, path.random.uniform(0.6, 1.0) + LENGTH_M + FINISH_M)


def _mixed(name: str, path: Path) -> Course:
    static = [section for kind, section in SECTIONS.items() if kind != "moving"]
    last_width_m = 0.0
    for index in path.random.permutation(len(static)):
        lay, width_m = static[index]
        if path.tops:
            path.lay(path.random.uniform(0.5, 0.9), max(width_m, last_width_m))
        else:
            path.lay_start(width_m)
        lay(path, MIXED_SECTION_M)
        last_width_m = width_m
    path.marks_x.clear()
    return path.course(name, path.lay_end(last_width_m))


def _impassable(name: str, path: Path) -> Course:
    random = path.random
    path.lay_start(PLATFORM_WIDTH_M)
    _stones(path, 2.0 - 0.65)
    path.lay_stone()
    hazard_x = path.x_m
    hazard = random.choice(["gap", "step", "cliff"])
    if hazard == "cliff":
        return path.course(name, hazard_x + FINISH_M, hazard_x)
    if hazard == "gap":
        path.x_m += random.uniform(0.6, 1.5)
    else:
        path.z_m += random.choice([-1.0, 1.0]) * random.uniform(0.4, 0.8)
    return path.course(name, path.lay_end(PLATFORM_WIDTH_M), hazard_x)


_BUILDERS = {
    "flat": _flat,
    **dict.fromkeys(SECTIONS, _one_section),
    "mixed": _mixed,
    "impassable": _impassable,
}
TERRAINS = tuple(_BUILDERS)


def make_course(terrain: str, seed: int) -> Course:
    name = check_name("terrain", terrain, TERRAINS)
    return _BUILDERS[name](name, Path(generator(seed, Stream.COURSE)))
