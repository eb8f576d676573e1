"""The paper's terrains, and those that are made of them. Their sizes scale with the robot."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from visloco.runtime.record_types import Floats
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.generators.path import (
    AHEAD_OF_START_M,
    FIELD_WIDTH_M,
    FINISH_M,
    LENGTH_M,
    PLATFORM_WIDTH_M,
    Path,
)

STONE_LENGTH_M, STONE_WIDTH_M, STONE_GAP_M = (0.5, 0.8), (0.55, 0.7), (0.07, 0.2)
UNEVEN_GAP_M, UNEVEN_RISE_M = (0.05, 0.1), (-0.13, 0.2)
SWING_M, SWING_HZ = (0.10, 0.15), (0.4, 1.0)  # The distance is from peak to peak.
NARROWEST_GAP_M = 0.01  # Between moving stones.
PILE_M, PILE_GAP_M, PILE_HEIGHT_SIGMA_M, PILE_YAW_RAD = 0.15, (0.13, 0.17), 0.015, 0.1
PILE_OVERRUN_M = 1.5  # The grid is drawn this far past its field, so that it still covers it when turned.
TREAD_M, RISER_M = (0.25, 0.33), (0.16, 0.19)
GAPS, GAP_M = 3, (0.12, 0.18)
STEP_M = 0.18
FLAT_SIZE_M = 200.0

# With `gaps` and the level stretches, the sections of `mixed` come to about 15 m.
MIXED_SECTION_M, MIXED_LEVEL_M = 1.6, (0.5, 0.9)
APPROACH_M, IMPASSABLE_GAP_M, IMPASSABLE_STEP_M = 2.0, (0.6, 1.5), (0.4, 0.8)

# A section ends when less than this is left of it, which is about half of one more piece.
LAST_STONE_M, LAST_MOVING_STONE_M, LAST_TREAD_M = 0.4, 0.5, 0.15


def _lay_stone(path: Path) -> None:
    path.lay(path.draw_m(*STONE_LENGTH_M), path.draw_m(*STONE_WIDTH_M))


def _stones(
    path: Path,
    length_m: float,
    gap_m: tuple[float, float] = STONE_GAP_M,
    rise_m: tuple[float, float] = (0.0, 0.0),
) -> None:
    end_m = path.x_m + length_m
    while True:
        path.x_m += path.draw_m(*gap_m)
        path.z_m += path.draw_m(*rise_m)
        if path.x_m > end_m - LAST_STONE_M * path.scale:
            return
        _lay_stone(path)


def _moving(path: Path, length_m: float) -> None:
    random, end_m = path.random, path.x_m + length_m
    vertical: list[bool] = []
    last_reach_m = 0.0
    while path.x_m < end_m - LAST_MOVING_STONE_M * path.scale:
        vertical = vertical or random.permutation([True, False]).tolist()
        amplitude_m, heading_rad = path.draw_m(*SWING_M) / 2, random.uniform(-math.pi, math.pi)
        along_m, across_m = amplitude_m * math.cos(heading_rad), amplitude_m * math.sin(heading_rad)
        direction_m = (0.0, 0.0, amplitude_m) if vertical.pop() else (along_m, across_m, 0.0)
        path.x_m += _open_gap_m(path, last_reach_m + abs(direction_m[0]))
        _lay_stone(path)
        path.swings[-1] = (direction_m, random.uniform(*SWING_HZ), random.uniform(0, math.tau))
        last_reach_m = abs(direction_m[0])
    path.x_m += _open_gap_m(path, last_reach_m)


def _open_gap_m(path: Path, reach_m: float) -> float:
    """A gap between stones that stays open when they close in on it by `reach_m`."""
    return path.draw_m(max(STONE_GAP_M[0], reach_m / path.scale + NARROWEST_GAP_M), STONE_GAP_M[1])


def _grid_lines_m(path: Path, length_m: float) -> Floats:
    """The centres of piles along one axis, from well before 0 to well past `length_m`."""
    count = math.ceil((length_m + 2 * PILE_OVERRUN_M) / ((PILE_M + PILE_GAP_M[0]) * path.scale))
    pitches_m = (PILE_M + path.random.uniform(*PILE_GAP_M, count)) * path.scale
    return np.asarray(np.cumsum(pitches_m) - PILE_OVERRUN_M - path.random.uniform(0, pitches_m[0]))


def _piles(path: Path, length_m: float) -> None:
    random, pile_m, width_m = path.random, PILE_M * path.scale, FIELD_WIDTH_M * path.scale
    yaw_rad = random.uniform(-PILE_YAW_RAD, PILE_YAW_RAD)
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    reach_m = pile_m / 2 * (cos + abs(sin))
    columns_m = _grid_lines_m(path, width_m) - width_m / 2
    for row_m in _grid_lines_m(path, length_m):
        for column_m in columns_m:
            x_m, y_m = cos * row_m - sin * column_m, sin * row_m + cos * column_m
            inside_m = min(x_m, length_m - x_m)
            if abs(y_m) <= width_m / 2 and inside_m > -reach_m:
                # A pile that runs into a platform is part of its surface.
                height_m = random.normal(0, PILE_HEIGHT_SIGMA_M) * path.scale if inside_m > reach_m else 0.0
                path.place((path.x_m + x_m, y_m, path.z_m + height_m), pile_m, pile_m, yaw_rad)
    path.x_m += length_m


def _stairs(path: Path, length_m: float, direction: float = 1.0) -> None:
    end_m = path.x_m + length_m
    while True:
        path.z_m += direction * path.draw_m(*RISER_M)
        if path.x_m > end_m - LAST_TREAD_M * path.scale:
            return
        path.lay(path.draw_m(*TREAD_M), PLATFORM_WIDTH_M * path.scale)


def _gaps(path: Path, _: float) -> None:
    _lay_stone(path)
    for _gap in range(GAPS):
        path.x_m += path.draw_m(*GAP_M)
        path.marks_x.append(path.x_m)
        _lay_stone(path)


def _step(path: Path, _: float) -> None:
    path.z_m += STEP_M * path.scale
    path.marks_x.append(path.x_m)


# What lays each kind of section, and how wide it is.
SECTIONS: dict[str, tuple[Callable[[Path, float], None], float]] = {
    "stones": (_stones, STONE_WIDTH_M[1]),
    "piles": (_piles, FIELD_WIDTH_M),
    "stairs": (_stairs, PLATFORM_WIDTH_M),
    "uneven": (partial(_stones, gap_m=UNEVEN_GAP_M, rise_m=UNEVEN_RISE_M), STONE_WIDTH_M[1]),
    "moving": (_moving, STONE_WIDTH_M[1]),
    "gaps": (_gaps, STONE_WIDTH_M[1]),
    "step": (_step, PLATFORM_WIDTH_M),
    "stairs-down": (partial(_stairs, direction=-1.0), PLATFORM_WIDTH_M),
}


def _one_section(name: str, path: Path) -> Course:
    lay, width_m = SECTIONS[name]
    path.lay_start(width_m * path.scale)
    lay(path, LENGTH_M)
    return path.course(name, path.lay_end(width_m * path.scale))


def _flat(name: str, path: Path) -> Course:
    path.place((0.0, 0.0, 0.0), FLAT_SIZE_M, FLAT_SIZE_M)
    return path.course(name, path.random.uniform(*AHEAD_OF_START_M) + LENGTH_M + FINISH_M)


def _mixed(name: str, path: Path) -> Course:
    static = [kind for kind in SECTIONS if kind != "moving"]
    last_width_m = 0.0
    for index in path.random.permutation(len(static)):
        lay, width_m = SECTIONS[static[index]]
        width_m *= path.scale
        if path.tops:
            path.lay(path.draw_m(*MIXED_LEVEL_M), max(width_m, last_width_m))
        else:
            path.lay_start(width_m)
        path.note(static[index])
        lay(path, MIXED_SECTION_M * path.scale)
        last_width_m = width_m
    path.marks_x.clear()
    return path.course(name, path.lay_end(last_width_m))


def _impassable(name: str, path: Path) -> Course:
    path.lay_start(PLATFORM_WIDTH_M)
    _stones(path, (APPROACH_M - sum(STONE_LENGTH_M) / 2) * path.scale)
    _lay_stone(path)
    hazard_x = path.x_m
    hazard = path.random.choice(["gap", "step", "cliff"])
    path.note(str(hazard))
    if hazard == "cliff":
        return path.course(name, hazard_x + FINISH_M, hazard_x)
    if hazard == "gap":
        path.x_m += path.draw_m(*IMPASSABLE_GAP_M)
    else:
        path.z_m += path.random.choice([-1.0, 1.0]) * path.draw_m(*IMPASSABLE_STEP_M)
    return path.course(name, path.lay_end(PLATFORM_WIDTH_M), hazard_x)


BUILDERS = {
    "flat": _flat,
    **dict.fromkeys(SECTIONS, _one_section),
    "mixed": _mixed,
    "impassable": _impassable,
}
