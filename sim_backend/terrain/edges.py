"""Where a surface ends: at a drop, at a rise, or where it gets too steep to stand on."""

import math

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats
from visloco.runtime.vectors import UP, Vec, cross, norm, vec
from visloco.sim_backend.terrain.box_tree import next_leaf
from visloco.sim_backend.terrain.boxes import Box, in_box_frame, is_level, top_m, way_to_outline
from visloco.sim_backend.terrain.grid import way_to_grid
from visloco.sim_backend.terrain.ground import NONE, Surface, Terrain, surface_under_ceiling

STEEPEST_SLOPE = 1.0  # Rise over run. Steeper ground is an edge.
LEVEL_M = 1e-3  # A smaller step is no edge.
PROBE_STEP_M = 0.015
NARROWEST_TOP_M = 0.04  # A level neighbour that is narrower than this does not continue a surface.


@kernel
def slope_near(surface: Surface) -> float:
    """How steep the ground may be close to this point. A height field's slope changes from cell to cell."""
    if surface.field != NONE:
        return STEEPEST_SLOPE
    return math.hypot(surface.normal.x, surface.normal.y) / surface.normal.z


@kernel
def are_joined(one: Surface, other: Surface, apart_m: float, tolerance_m: float) -> bool:
    """Whether two close points are on one surface, so that slope alone explains their heights."""
    slope = max(slope_near(one), slope_near(other))
    return slope <= STEEPEST_SLOPE and abs(one.height_m - other.height_m) <= tolerance_m + apart_m * slope


@kernel
def _is_level_with(terrain: Terrain, ceiling: Vec, height_m: float) -> bool:
    return abs(surface_under_ceiling(terrain, ceiling).height_m - height_m) <= LEVEL_M


@kernel
def _room_to_side(
    terrain: Terrain, ceiling: Vec, height_m: float, outward: Vec, inside_m: float, most_m: float
) -> float:
    """To the nearest part of a box's side that no level top continues. That side is `inside_m` away."""
    side = ceiling + outward * inside_m
    for step in range(math.ceil(most_m / PROBE_STEP_M)):
        distance_m = math.hypot(inside_m, step * PROBE_STEP_M)
        if distance_m >= most_m:
            break
        along = cross(UP, outward) * (step * PROBE_STEP_M)
        for place in (side + along, side - along):
            for beyond_m in (LEVEL_M, NARROWEST_TOP_M):
                if not _is_level_with(terrain, place + outward * beyond_m, height_m):
                    return distance_m
    return most_m


@kernel
def _room_on_level_box(terrain: Terrain, box: Box, ceiling: Vec, most_m: float) -> float:
    local = in_box_frame(box, ceiling)
    for axis in range(2):
        outward = vec(box.rotation[:, axis]) * math.copysign(1.0, local[axis])
        inside_m = box.size_m[axis] / 2 - abs(local[axis])
        most_m = _room_to_side(terrain, ceiling, top_m(box), outward, inside_m, most_m)
    return most_m


@kernel
def _room_to_higher_boxes(terrain: Terrain, ceiling: Vec, height_m: float, most_m: float) -> float:
    leaf = next_leaf(terrain.tree, 0, ceiling, most_m)
    while leaf:
        box = terrain.boxes[terrain.tree[leaf].box]
        if top_m(box) > height_m + LEVEL_M and top_m(box) - box.size_m[2] <= ceiling.z:
            most_m = min(most_m, norm(way_to_outline(box, ceiling)))
        leaf = next_leaf(terrain.tree, leaf, ceiling, most_m)
    return most_m


@kernel
def _room_among_level_boxes(terrain: Terrain, ceiling: Vec, most_m: float) -> float:
    surface = surface_under_ceiling(terrain, ceiling)
    if surface.box == NONE:
        return 0.0
    most_m = _room_to_higher_boxes(terrain, ceiling, surface.height_m, most_m)
    return _room_on_level_box(terrain, terrain.boxes[surface.box], ceiling, most_m)


@kernel
def _is_all_level(terrain: Terrain, point: Vec, reach_m: float) -> bool:
    for grid in terrain.fields:
        if norm(way_to_grid(grid, point)) < reach_m:
            return False
    leaf = next_leaf(terrain.tree, 0, point, reach_m)
    while leaf and is_level(terrain.boxes[terrain.tree[leaf].box]):
        leaf = next_leaf(terrain.tree, leaf, point, reach_m)
    return leaf == 0


@kernel
def _mark_edge(rooms_m: Floats, row: float, column: float, cell_m: float, margin: int) -> None:
    """Lower the room of each place that is within `margin` cells of a point of an edge."""
    for near_row in range(max(int(row) - margin, 0), min(int(row) + margin + 1, rooms_m.shape[0])):
        for near_column in range(
            max(int(column) - margin, 0), min(int(column) + margin + 1, rooms_m.shape[1])
        ):
            distance_m = cell_m * norm(Vec(near_row - row, near_column - column, 0.0))
            rooms_m[near_row, near_column] = min(rooms_m[near_row, near_column], distance_m)


@kernel
def _scan_rows(
    rooms_m: Floats, terrain: Terrain, corner: Vec, per_row: Vec, per_column: Vec, margin: int
) -> None:
    """Walk along each row in half cells, from `margin` cells outside the lattice, and mark every break."""
    cell_m = norm(per_column)
    for row in range(-margin, rooms_m.shape[0] + margin):
        start = corner + per_row * float(row)
        last = surface_under_ceiling(terrain, start - per_column * float(margin))
        for halves in range(1 - 2 * margin, 2 * (rooms_m.shape[1] + margin) - 1):
            surface = surface_under_ceiling(terrain, start + per_column * (halves / 2))
            if not are_joined(last, surface, cell_m / 2, LEVEL_M):
                _mark_edge(rooms_m, float(row), (halves - 0.5) / 2, cell_m, margin)
            last = surface


@kernel
def measure_rooms(rooms_m: Floats, terrain: Terrain, corner: Vec, per_row: Vec, per_column: Vec) -> None:
    """Lower each entry to the level distance from its place to the nearest edge of the surface there.

    Entry [i, j] stands for `corner + per_row * i + per_column * j`, on a level, square lattice. It comes in
    as the most room that matters. What hangs above the lattice is ignored. The result is good to half a
    cell, and among level boxes it is exact but for inner corners.
    """
    rows, columns = rooms_m.shape
    most_m = 0.0
    for entry_m in rooms_m.flat:
        most_m = max(most_m, entry_m)
    to_middle = (per_row * (rows - 1.0) + per_column * (columns - 1.0)) * 0.5
    if _is_all_level(terrain, corner + to_middle, norm(to_middle) + most_m):
        for row in range(rows):
            for column in range(columns):
                if rooms_m[row, column] > 0:
                    ceiling = corner + per_row * float(row) + per_column * float(column)
                    rooms_m[row, column] = _room_among_level_boxes(terrain, ceiling, rooms_m[row, column])
    else:
        margin = math.ceil(most_m / norm(per_row))
        _scan_rows(rooms_m, terrain, corner, per_row, per_column, margin)
        _scan_rows(rooms_m.T, terrain, corner, per_column, per_row, margin)


def room_m(terrain: Terrain, ceiling: Vec, most_m: float) -> float:
    """`measure_rooms` for the one place under `ceiling`."""
    rooms_m = np.full((1, 1), float(most_m))
    measure_rooms(rooms_m, terrain, ceiling, Vec(PROBE_STEP_M, 0.0, 0.0), Vec(0.0, PROBE_STEP_M, 0.0))
    return float(rooms_m[0, 0])
