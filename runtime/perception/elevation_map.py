"""The elevation map: the highest measured point in each 2 cm cell of a grid that wraps around.

A point is forgotten when it is out of reach or when a camera sees through it. It is never forgotten for its
age, because a standing robot cannot see all the ground under its own feet.
"""

import math
from typing import Annotated

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats32, Integers8, Integers32, Record
from visloco.runtime.vectors import Vec, clamp, put

CELLS, CELL_M = 128, 0.02
REACH_M = 1.2  # This is under half the grid's width, so no two points in reach share a cell.
SAME_SURFACE_M = 0.025  # A point that is at most this much lower than the cell's replaces it.
SUNK_M = 0.14  # On level ground it may be this much lower, since a platform can sink.
SWEPT_ROWS = 8
NEAREST_POINTS, NEAREST_CELLS = 4, 2
CHANGE_UNIT_M, LARGEST_CHANGE_M = 0.004, 0.08  # A point that comes or goes counts as the largest change.
FADING = 2 / 3  # At this much a step, a change lasts for about three frames.


class ElevationMap(Record):
    odom_m: Annotated[Floats32, CELLS, CELLS, 3]
    seen_in: Annotated[
        Integers32, CELLS, CELLS
    ]  # The policy step that last measured it, or 0 if it is empty.
    change: Annotated[Integers8, CELLS, CELLS]  # How far the ground has lately risen, in CHANGE_UNIT_M.


@kernel
def cell_of(coordinate_m: float) -> int:
    return math.floor(coordinate_m / CELL_M)


@kernel
def middle_of(cell: int) -> float:
    return (cell + 0.5) * CELL_M


@kernel
def _stored_point(elevation: ElevationMap, row: int, column: int) -> Vec:
    """It is widened to 64 bits, or Numba would compile each kernel that takes a Vec twice."""
    stored = elevation.odom_m[row % CELLS, column % CELLS]
    return Vec(np.float64(stored[0]), np.float64(stored[1]), np.float64(stored[2]))


@kernel
def point_in(elevation: ElevationMap, row: int, column: int) -> tuple[Vec, int]:
    """The cell's point and the step that saw it. The step is 0 if there is no point."""
    point = _stored_point(elevation, row, column)
    is_here = abs(point.x - row * CELL_M) + abs(point.y - column * CELL_M) < REACH_M
    return point, int(elevation.seen_in[row % CELLS, column % CELLS]) if is_here else 0


@kernel
def height_in(elevation: ElevationMap, row: int, column: int) -> float:
    """The height of the cell's point. It is NaN, which fails every comparison, if there is none."""
    point, seen_in = point_in(elevation, row, column)
    return point.z if seen_in else math.nan


@kernel
def highest_near(elevation: ElevationMap, place: Vec, cells: int) -> float:
    """The height of the highest point within so many cells of a place, or minus infinity."""
    highest_m, middle_row, middle_column = -math.inf, cell_of(place.x), cell_of(place.y)
    for row in range(middle_row - cells, middle_row + cells + 1):
        for column in range(middle_column - cells, middle_column + cells + 1):
            height_m = height_in(elevation, row, column)
            if height_m > highest_m:
                highest_m = height_m
    return highest_m


@kernel
def lowest_near(elevation: ElevationMap, place: Vec, cells: int) -> float:
    lowest_m, middle_row, middle_column = math.inf, cell_of(place.x), cell_of(place.y)
    for row in range(middle_row - cells, middle_row + cells + 1):
        for column in range(middle_column - cells, middle_column + cells + 1):
            height_m = height_in(elevation, row, column)
            if height_m < lowest_m:
                lowest_m = height_m
    return lowest_m


@kernel
def forget(elevation: ElevationMap, row: int, column: int) -> None:
    elevation.seen_in[row % CELLS, column % CELLS] = 0


@kernel
def forget_all(elevation: ElevationMap) -> None:
    for row in range(CELLS):
        for column in range(CELLS):
            elevation.seen_in[row, column] = 0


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
    """A lower point replaces a top only if the ground has sunk. The face or floor below an edge does not."""
    row, column = cell_of(point.x), cell_of(point.y)
    old, seen_in = point_in(elevation, row, column)
    if seen_in == 0 or point.z > old.z - (SUNK_M if on_level else SAME_SURFACE_M):
        note_change(elevation, row, column, point.z - old.z if seen_in else LARGEST_CHANGE_M)
        put(elevation.odom_m[row % CELLS, column % CELLS], point)
        elevation.seen_in[row % CELLS, column % CELLS] = step


@kernel
def assume(elevation: ElevationMap, row: int, column: int, height_m: float) -> None:
    """Fill an empty cell with ground that no camera has measured. It counts as seen long ago."""
    if not point_in(elevation, row, column)[1]:
        put(elevation.odom_m[row % CELLS, column % CELLS], Vec(middle_of(row), middle_of(column), height_m))
        elevation.seen_in[row % CELLS, column % CELLS] = 1


@kernel
def in_reach(point: Vec, trunk_m: Vec) -> bool:
    return abs(point.x - trunk_m.x) < REACH_M and abs(point.y - trunk_m.y) < REACH_M


@kernel
def forget_out_of_reach(elevation: ElevationMap, trunk_m: Vec, step: int) -> None:
    """Each step sweeps only a few rows, which spreads the work."""
    for row in range(step * SWEPT_ROWS, (step + 1) * SWEPT_ROWS):
        for column in range(CELLS):
            if not in_reach(_stored_point(elevation, row, column), trunk_m):
                forget(elevation, row, column)


@kernel
def nearest_height(elevation: ElevationMap, place: Vec, within_m: float) -> tuple[float, int]:
    """The mean height of the four points nearest to `place`, and how many of the four were found.

    Only points within two cells of it, and within `within_m` of its height, count.
    """
    total_m, found, last_distance = 0.0, 0, -1.0
    middle_row, middle_column = cell_of(place.x), cell_of(place.y)
    for _ in range(NEAREST_POINTS):
        best_distance, best_m = math.inf, 0.0
        for row in range(middle_row - NEAREST_CELLS, middle_row + NEAREST_CELLS + 1):
            for column in range(middle_column - NEAREST_CELLS, middle_column + NEAREST_CELLS + 1):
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
