"""Height fields as kernels take them: their heights, normals and rays."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Floats32, Record, Records, blanks
from visloco.runtime.vectors import UP, Vec, clamp, norm, vec
from visloco.sim_backend.terrain.boxes import PARALLEL, TOUCHING_M
from visloco.sim_backend.terrain.height_field import BLOCK_CELLS, HeightField

NUDGE_CELLS = 1e-7  # A ray looks this far ahead to tell which cell it enters.


class Grid(Record):
    """One height field. Its `packed_m` is part of an array that all the fields of a terrain share."""

    corner_m: Annotated[Floats, 3]
    cell_m: float
    rows: int
    columns: int
    first: int  # Where its part of that array begins.
    peak_m: float  # Above the corner.


def pack_fields(fields: Sequence[HeightField]) -> tuple[Records[Grid], Floats32]:
    grids, first = blanks(Grid, len(fields)), 0
    for grid, field in zip(grids, fields, strict=True):
        grid.corner_m[:], grid.cell_m, grid.first = field.corner_m, field.cell_m, first
        grid.rows, grid.columns = field.heights_m.shape
        grid.peak_m = field.bounds_m[1, 2] - field.corner_m[2]
        first += len(field.packed_m)
    if len(fields) == 1:  # A large field is then not copied for each episode.
        return grids, fields[0].packed_m
    return grids, np.concatenate([np.zeros(0, np.float32), *(field.packed_m for field in fields)])


@kernel
def way_to_grid(grid: Grid, point: Vec) -> Vec:
    """The shortest level way from a point to a height field."""
    local = point - vec(grid.corner_m)
    x_m = clamp(local.x, 0.0, (grid.rows - 1) * grid.cell_m)
    y_m = clamp(local.y, 0.0, (grid.columns - 1) * grid.cell_m)
    return Vec(x_m - local.x, y_m - local.y, 0.0)


@kernel
def _in_cells(grid: Grid, vector: Vec) -> Vec:
    """Measure x and y in cells. Heights stay in metres."""
    return Vec(vector.x / grid.cell_m, vector.y / grid.cell_m, vector.z)


@kernel
def _cell_of(grid: Grid, place: Vec) -> tuple[int, int]:
    return min(max(int(place.x), 0), grid.rows - 2), min(max(int(place.y), 0), grid.columns - 2)


@kernel
def _triangle(grid: Grid, heights_m: Floats32, row: int, column: int, place: Vec) -> Vec:
    """The surface's rise for each cell along x and y, and its height, at a place measured in cells."""
    index = grid.first + row * grid.columns + column
    first_m, last_m = np.float64(heights_m[index]), np.float64(heights_m[index + grid.columns + 1])
    along, across = place.x - row, place.y - column
    if along >= across:
        between_m = heights_m[index + grid.columns]
        per_row_m, per_column_m = between_m - first_m, last_m - between_m
    else:
        between_m = heights_m[index + 1]
        per_row_m, per_column_m = last_m - between_m, between_m - first_m
    return Vec(per_row_m, per_column_m, first_m + along * per_row_m + across * per_column_m)


@kernel
def grid_surface(grid: Grid, heights_m: Floats32, point: Vec) -> tuple[float, Vec]:
    """The height and the normal on the vertical through a point. Beside the field, the height is -inf."""
    way = way_to_grid(grid, point)
    if not (abs(way.x) <= TOUCHING_M and abs(way.y) <= TOUCHING_M):
        return -math.inf, UP
    place = _in_cells(grid, point + way - vec(grid.corner_m))
    row, column = _cell_of(grid, place)
    triangle = _triangle(grid, heights_m, row, column, place)
    upward = Vec(-triangle.x, -triangle.y, grid.cell_m)
    return grid.corner_m[2] + triangle.z, upward * (1 / norm(upward))


@kernel
def _between(start: float, heading: float, low: float, high: float) -> tuple[float, float]:
    """When a line is between two bounds of one coordinate."""
    if abs(heading) < PARALLEL:
        return (-math.inf, math.inf) if low <= start <= high else (math.inf, -math.inf)
    to_low, to_high = (low - start) / heading, (high - start) / heading
    return min(to_low, to_high), max(to_low, to_high)


@kernel
def _leave_square(start: Vec, heading: Vec, row: int, column: int, cells: int) -> float:
    leave = math.inf
    if abs(heading.x) >= PARALLEL:
        leave = ((row + cells if heading.x > 0 else row) - start.x) / heading.x
    if abs(heading.y) >= PARALLEL:
        leave = min(leave, ((column + cells if heading.y > 0 else column) - start.y) / heading.y)
    return leave


@kernel
def _block_peak_m(grid: Grid, heights_m: Floats32, row: int, column: int) -> float:
    blocks_across = (grid.columns - 2) // BLOCK_CELLS + 1
    block = row // BLOCK_CELLS * blocks_across + column // BLOCK_CELLS
    return float(heights_m[grid.first + grid.rows * grid.columns + block])


@kernel
def _hit_cell(
    grid: Grid,
    heights_m: Floats32,
    row: int,
    column: int,
    start: Vec,
    heading: Vec,
    span: tuple[float, float],
) -> float:
    """A ray's height above the surface is linear on each side of the cell's diagonal."""
    enter, leave = span
    diagonal = ((start.y - column) - (start.x - row)) / (heading.x - heading.y)
    last, last_above_m = enter, 0.0
    for time in (enter, diagonal if enter < diagonal < leave else enter, leave):
        place = start + heading * time
        above_m = place.z - _triangle(grid, heights_m, row, column, place).z
        if above_m <= 0:
            return last + (time - last) * last_above_m / (last_above_m - above_m) if time > last else time
        last, last_above_m = time, above_m
    return math.inf


@kernel
def cast_at_grid(grid: Grid, heights_m: Floats32, origin: Vec, direction: Vec, most: float) -> float:
    """Where a ray meets a height field, in multiples of `direction`. It is inf if that is past `most`."""
    start, heading = _in_cells(grid, origin - vec(grid.corner_m)), _in_cells(grid, direction)
    enter_x, leave_x = _between(start.x, heading.x, 0.0, grid.rows - 1.0)
    enter_y, leave_y = _between(start.y, heading.y, 0.0, grid.columns - 1.0)
    enter_z, leave_z = _between(start.z, heading.z, -math.inf, grid.peak_m + TOUCHING_M)
    time, end = max(enter_x, enter_y, enter_z, 0.0), min(leave_x, leave_y, leave_z, most)
    nudge = NUDGE_CELLS / max(abs(heading.x), abs(heading.y), 1.0)
    while time < end:
        row, column = _cell_of(grid, start + heading * (time + nudge))
        block_row, block_column = row - row % BLOCK_CELLS, column - column % BLOCK_CELLS
        leave = min(_leave_square(start, heading, block_row, block_column, BLOCK_CELLS), end)
        lowest_m = start.z + min(heading.z * time, heading.z * leave)
        peak_m = _block_peak_m(grid, heights_m, row, column)
        if lowest_m <= peak_m:
            if start.z + heading.z * time > peak_m + TOUCHING_M:
                leave = (peak_m + TOUCHING_M / 2 - start.z) / heading.z
            else:
                leave = min(_leave_square(start, heading, row, column, 1), end)
                hit = _hit_cell(grid, heights_m, row, column, start, heading, (time, leave))
                if hit < math.inf:
                    return hit
        time = max(leave, time + nudge)
    return math.inf
