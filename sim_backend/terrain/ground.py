"""The one type through which kernels see the ground, and its answers for heights, normals and rays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Floats32, Records
from visloco.runtime.vectors import UP, Vec
from visloco.sim_backend.terrain.box_tree import Node, make_tree, next_leaf
from visloco.sim_backend.terrain.boxes import Box, column_through, cross_box, half_spans_m
from visloco.sim_backend.terrain.grid import Grid, cast_at_grid, grid_surface, pack_fields
from visloco.sim_backend.terrain.height_field import HeightField

NONE = -1  # In place of the index of a box or a height field.


class Terrain(NamedTuple):
    boxes: Records[Box]
    tree: Records[Node]
    fields: Records[Grid]
    heights_m: Floats32


class Surface(NamedTuple):
    """A point of the ground. Where there is no ground, its height is -inf."""

    height_m: float
    normal: Vec
    box: int  # Its index in the terrain, or NONE.
    field: int


def make_terrain(
    boxes: Records[Box], height_fields: Sequence[HeightField] = (), sway_m: Floats | float = 0.0
) -> Terrain:
    """The boxes may later be moved by up to `sway_m` along each axis."""
    return Terrain(boxes, index_boxes(boxes, sway_m), *pack_fields(height_fields))


def index_boxes(boxes: Records[Box], sway_m: Floats | float) -> Records[Node]:
    return make_tree(boxes["centre_m"].copy(), half_spans_m(boxes) + sway_m)


@kernel
def _highest(terrain: Terrain, point: Vec, top_limit_m: float, underside_limit_m: float) -> Surface:
    """Of tops that are equally high, the box that comes first counts."""
    highest = Surface(-math.inf, UP, NONE, NONE)
    leaf = next_leaf(terrain.tree, 0, point, 0.0)
    while leaf:
        box = terrain.tree[leaf].box
        underside_m, top_m, normal = column_through(terrain.boxes[box], point)
        higher = top_m > highest.height_m or (top_m == highest.height_m and box < highest.box)
        if higher and underside_m <= top_m <= top_limit_m and underside_m <= underside_limit_m:
            highest = Surface(top_m, normal, box, NONE)
        leaf = next_leaf(terrain.tree, leaf, point, 0.0)
    for field in range(len(terrain.fields)):
        top_m, normal = grid_surface(terrain.fields[field], terrain.heights_m, point)
        if highest.height_m < top_m <= top_limit_m:
            highest = Surface(top_m, normal, NONE, field)
    return highest


@kernel
def surface_below(terrain: Terrain, point: Vec) -> Surface:
    """The highest surface that is not above a point."""
    return _highest(terrain, point, point.z, math.inf)


@kernel
def surface_under_ceiling(terrain: Terrain, ceiling: Vec) -> Surface:
    """The highest top of all that reaches down to a point or below it. So a wall counts, but not a roof."""
    return _highest(terrain, ceiling, math.inf, ceiling.z)


@kernel
def cast_ray(terrain: Terrain, origin: Vec, direction: Vec, most_m: float) -> float:
    """How far a ray of unit direction goes before it meets the ground: 0 inside it, and inf past `most_m`."""
    nearest_m, middle = math.inf, origin + direction * (most_m / 2)
    reach_m = max(abs(direction.x), abs(direction.y)) * most_m / 2
    leaf = next_leaf(terrain.tree, 0, middle, reach_m)
    while leaf:
        enter_m, leave_m, _ = cross_box(terrain.boxes[terrain.tree[leaf].box], origin, direction)
        if max(enter_m, 0.0) <= min(leave_m, most_m):
            nearest_m = min(nearest_m, max(enter_m, 0.0))
        leaf = next_leaf(terrain.tree, leaf, middle, reach_m)
    for grid in terrain.fields:
        nearest_m = min(nearest_m, cast_at_grid(grid, terrain.heights_m, origin, direction, most_m))
    return nearest_m
