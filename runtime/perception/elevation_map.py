"""The memory of the ground: the highest measured point in each 2 cm cell of a grid that wraps around.

A point is forgotten when it is out of reach or seen through, never by age: a standing robot cannot see the
ground under its own feet.
"""

import math
from typing import Annotated

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import (
    Floats32,
    Integers8,
    Integers32,
    Record,
)
from visloco.runtime.vectors import Vec, clamp, put, vec

CELLS, CELL_M = 128, 0.02
REACH_M = 1.2  # under half the grid's width, so that no two points in reach share a cell
SAME_SURFACE_M, SUNK_M = 0.025, 0.14
SWEPT_ROWS = 8
CHANGE_UNIT_M, LARGEST_CHANGE_M = 0.004, 0.08  # a point that comes or goes counts as the largest
FADING = 2 / 3  # a step, so that a change lasts for about three frames


class ElevationMap(Record):
    odom_m: Annotated[Floats32, CELLS, CELLS, 3]
    seen_in: Annotated[Integers32, CELLS, CELLS]  # the policy step that last measured it; 0 if empty
    change: Annotated[Integers8, CELLS, CELLS]  # how far the ground has lately risen


@kernel
def cell_of(coordinate_m: float) -> int:
    return math.floor(coordinate_m / CELL_M)


@kernel
def point_in(elevation: ElevationMap, row: int, column: int) -> tuple[Vec, int]:
    """The cell's point, and the step that saw it: 0 if there is none."""
    point = vec(elevation.odom_m[row % CELLS, column % CELLS])
    here = abs(point.x - row * CELL_M) + abs(point.y - column * CELL_M) < REACH_M
    return point, int(elevation.seen_in[row % CELLS, column % CELLS]) if here else 0


@kernel
def forget(elevation: ElevationMap, row: int, column: int) -> None:
    elevation.seen_in[row % CELLS, column % CELLS] = 0


@kernel
def note_change(elevation: ElevationMap, row: int, column: int, rise_m: float) -> None:
    rise_m = clamp(change_m(elevation, row, column) + rise_m, -LARGEST_CHANGE_M, LARGEST_CHANGE_M)
    elevation.change[row % CELLS, column % CELLS] = int(rise_m / CHANGE_UNIT_M)


@kernel
def change_m(elevation: ElevationMap, row: int, column: int) -> float:
    return float(elevation.change[row % CELLS, column % CELLS] * CHANGE_UNIT_M)


@kernel
def fade_changes(elevation: ElevationMap) -> None:
    for row in range(CELLS):
        for column in range(CELLS):
            elevation.change[row, column] = int(elevation.change[row, column] * FADING)


@kernel
def remember(elevation: ElevationMap, point: Vec, on_level: bool, step: int) -> None:
    """A lower point displaces a top only if the ground has sunk: not the face or the floor below an edge."""
    row, column = cell_of(point.x), cell_of(point.y)
    old, seen_in = point_in(elevation, row, column)
    if seen_in == 0 or point.z > old.z - (SUNK_M if on_level else SAME_SURFACE_M):
        note_change(elevation, row, column, point.z - old.z if seen_in else LARGEST_CHANGE_M)
        put(elevation.odom_m[row % CELLS, column % CELLS], point)
        elevation.seen_in[row % CELLS, column % CELLS] = step


@kernel
def in_reach(point: Vec, trunk_m: Vec) -> bool:
    return abs(point.x - trunk_m.x) < REACH_M and abs(point.y - trunk_m.y) < REACH_M


@kernel
def forget_out_of_reach(elevation: ElevationMap, trunk_m: Vec, step: int) -> None:
    """A few rows each step."""
    for row in range(step * SWEPT_ROWS, (step + 1) * SWEPT_ROWS):
        for column in range(CELLS):
            if not in_reach(vec(elevation.odom_m[row % CELLS, column]), trunk_m):
                forget(elevation, row, column)


@kernel
def nearest_height(elevation: ElevationMap, place: Vec, within_m: float) -> tuple[float, int]:
    """The mean height of the four points nearest to `place`, of those within `within_m` of its height.

    Also how many it found: it looks two cells to each side.
    """
    total_m, found, last_distance = 0.0, 0, -1.0
    for _ in range(4):
        best_distance, best_m = math.inf, 0.0
        for row in range(cell_of(place.x) - 2, cell_of(place.x) + 3):
            for column in range(cell_of(place.y) - 2, cell_of(place.y) + 3):
                point, seen_in = point_in(elevation, row, column)
                distance = (point.x - place.x) ** 2 + (point.y - place.y) ** 2
                if seen_in and abs(point.z - place.z) < within_m and last_distance < distance < best_distance:
                    best_distance, best_m = distance, point.z
        if best_distance < math.inf:
            total_m, found, last_distance = total_m + best_m, found + 1, best_distance
    return total_m / found if found else place.z, found


def remembered_points(elevation: ElevationMap) -> Floats32:
    """All the points, as rows of x, y and z in the odometry frame."""
    return np.array(elevation.odom_m[elevation.seen_in > 0])
