"""The memory of the ground: the highest measured point in each 2 cm cell of a grid that wraps around.

A point is forgotten when it is out of reach or seen through, never by age: a standing robot cannot see the
ground under its own feet.
"""

import math

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, AnyRecords, layout
from visloco.runtime.vectors import Vec, clamp, put, vec

CELLS, CELL_M = 128, 0.02
REACH_M = 1.2  # under half the grid's width, so that no two points in reach share a cell
SAME_SURFACE_M, SUNK_M = 0.025, 0.14
SWEPT_ROWS = 8
CHANGE_UNIT_M, LARGEST_CHANGE_M = 0.004, 0.08  # a point that comes or goes counts as the largest
FADING = 2 / 3  # a step, so that a change lasts for about three frames

POINTS = layout(
    odom_m=(np.float32, (CELLS, CELLS, 3)),
    seen_in=(np.int32, (CELLS, CELLS)),  # the policy step that last measured it; 0 if empty
    change=(np.int8, (CELLS, CELLS)),  # how far the ground has lately risen
)


@kernel
def cell_of(coordinate_m: float) -> int:
    return math.floor(coordinate_m / CELL_M)


@kernel
def point_in(points: AnyRecord, row: int, column: int) -> tuple[Vec, int]:
    """The cell's point, and the step that saw it: 0 if there is none."""
    point = vec(points.odom_m[row % CELLS, column % CELLS])
    here = abs(point.x - row * CELL_M) + abs(point.y - column * CELL_M) < REACH_M
    return point, int(points.seen_in[row % CELLS, column % CELLS]) if here else 0


@kernel
def forget(points: AnyRecord, row: int, column: int) -> None:
    points.seen_in[row % CELLS, column % CELLS] = 0


@kernel
def note_change(points: AnyRecord, row: int, column: int, rise_m: float) -> None:
    rise_m = clamp(change_m(points, row, column) + rise_m, -LARGEST_CHANGE_M, LARGEST_CHANGE_M)
    points.change[row % CELLS, column % CELLS] = int(rise_m / CHANGE_UNIT_M)


@kernel
def change_m(points: AnyRecord, row: int, column: int) -> float:
    return float(points.change[row % CELLS, column % CELLS] * CHANGE_UNIT_M)


@kernel
def fade_changes(points: AnyRecord) -> None:
    for row in range(CELLS):
        for column in range(CELLS):
            points.change[row, column] = int(points.change[row, column] * FADING)


@kernel
def remember(points: AnyRecord, point: Vec, on_level: bool, step: int) -> None:
    """A lower point displaces a top only if the ground has sunk: not the face or the floor below an edge."""
    row, column = cell_of(point.x), cell_of(point.y)
    old, seen_in = point_in(points, row, column)
    if seen_in == 0 or point.z > old.z - (SUNK_M if on_level else SAME_SURFACE_M):
        note_change(points, row, column, point.z - old.z if seen_in else LARGEST_CHANGE_M)
        put(points.odom_m[row % CELLS, column % CELLS], point)
        points.seen_in[row % CELLS, column % CELLS] = step


@kernel
def in_reach(point: Vec, trunk_m: Vec) -> bool:
    return abs(point.x - trunk_m.x) < REACH_M and abs(point.y - trunk_m.y) < REACH_M


@kernel
def forget_out_of_reach(points: AnyRecord, trunk_m: Vec, step: int) -> None:
    """A few rows each step."""
    for row in range(step * SWEPT_ROWS, (step + 1) * SWEPT_ROWS):
        for column in range(CELLS):
            if not in_reach(vec(points.odom_m[row % CELLS, column]), trunk_m):
                forget(points, row, column)


@kernel
def nearest_height(points: AnyRecord, place: Vec, within_m: float) -> tuple[float, int]:
    """The mean height of the four points nearest to `place`, of those within `within_m` of its height.

    Also how many it found: it looks two cells to each side.
    """
    total_m, found, last_distance = 0.0, 0, -1.0
    for _ in range(4):
        best_distance, best_m = math.inf, 0.0
        for row in range(cell_of(place.x) - 2, cell_of(place.x) + 3):
            for column in range(cell_of(place.y) - 2, cell_of(place.y) + 3):
                point, seen_in = point_in(points, row, column)
                distance = (point.x - place.x) ** 2 + (point.y - place.y) ** 2
                if seen_in and abs(point.z - place.z) < within_m and last_distance < distance < best_distance:
                    best_distance, best_m = distance, point.z
        if best_distance < math.inf:
            total_m, found, last_distance = total_m + best_m, found + 1, best_distance
    return total_m / found if found else place.z, found


def remembered_points(points: AnyRecord) -> AnyRecords:
    """All the points, as rows of x, y and z in the odometry frame."""
    return np.array(points["odom_m"][points["seen_in"] > 0])
