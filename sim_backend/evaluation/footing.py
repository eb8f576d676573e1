"""The paper judge's geometry: where a foot is among the tops of the ground. The floor is no top."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.vectors import ZERO, Vec, dot, level, norm, turn_z
from visloco.sim_backend.terrain.box_tree import next_leaf
from visloco.sim_backend.terrain.boxes import (
    FLOOR,
    TOUCHING_M,
    Box,
    column_through,
    in_box_frame,
    is_level,
    way_to_top,
)
from visloco.sim_backend.terrain.edges import STEEPEST_SLOPE, are_joined, slope_near
from visloco.sim_backend.terrain.grid import grid_surface, way_to_grid
from visloco.sim_backend.terrain.ground import NONE, Surface, Terrain, surface_below

EDGE_MARGIN_M = 0.02
RESTING_SLACK_M = 0.0135  # A foot that is no further than this from a surface rests on it.
RIM_POINTS = 64
RIM_RADIUS_M = EDGE_MARGIN_M + TOUCHING_M


@kernel
def _is_top(surface: Surface) -> bool:
    return surface.box > FLOOR or surface.field != NONE


@kernel
def _is_well_inside_level_top(box: Box, foot: Vec) -> bool:
    local = in_box_frame(box, foot)
    inside_m = min(box.size_m[0] / 2 - abs(local.x), box.size_m[1] / 2 - abs(local.y))
    return is_level(box) and bool(inside_m >= EDGE_MARGIN_M)


@kernel
def _surface_reaches(terrain: Terrain, surface: Surface, rim: Vec) -> bool:
    """Whether a surface goes on to a point of the rim around a foot, be it level or downhill, or uphill."""
    for rise_m in (0.0, RIM_RADIUS_M * STEEPEST_SLOPE):
        other = surface_below(terrain, Vec(rim.x, rim.y, surface.height_m + rise_m + TOUCHING_M))
        if _is_top(other) and are_joined(surface, other, RIM_RADIUS_M, TOUCHING_M):
            return True
    return False


@kernel
def stands_clear(terrain: Terrain, foot: Vec, foot_radius_m: float) -> bool:
    """Whether a foot rests on a surface, with its centre clear of that surface's edge."""
    surface = surface_below(terrain, foot)
    highest_rest_m = (foot_radius_m + RESTING_SLACK_M) * math.hypot(1.0, slope_near(surface))
    if not _is_top(surface) or foot.z - surface.height_m > highest_rest_m:
        return False
    if surface.box != NONE and _is_well_inside_level_top(terrain.boxes[surface.box], foot):
        return True
    for point in range(RIM_POINTS):
        rim = foot + turn_z(Vec(RIM_RADIUS_M, 0.0, 0.0), math.tau * point / RIM_POINTS)
        if not _surface_reaches(terrain, surface, rim):
            return False
    return True


@kernel
def _hangs_over(box: Box, foot: Vec) -> bool:
    underside_m, top_m, _ = column_through(box, foot)
    return foot.z < underside_m <= top_m


@kernel
def _nearest_top(terrain: Terrain, foot: Vec, away: Vec) -> tuple[Vec, float]:
    """The level way to the nearest top that does not lie towards `away`, and its height, or inf if none."""
    nearest, height_m, least_m = ZERO, math.inf, math.inf
    for grid in terrain.fields:
        way = way_to_grid(grid, foot)
        if dot(way, away) <= 0 and norm(way) < least_m:
            nearest, height_m, least_m = way, grid_surface(grid, terrain.heights_m, foot + way)[0], norm(way)
    leaf = next_leaf(terrain.tree, 0, foot, least_m)
    while leaf:
        index = terrain.tree[leaf].box
        to_top = way_to_top(terrain.boxes[index], foot)
        way = level(to_top)
        nearer = index != FLOOR and dot(way, away) <= 0 and norm(way) < least_m
        if nearer and not _hangs_over(terrain.boxes[index], foot):
            nearest, height_m, least_m = way, foot.z + to_top.z, norm(way)
        leaf = next_leaf(terrain.tree, leaf, foot, least_m)
    return nearest, height_m


@kernel
def in_gap(terrain: Terrain, foot: Vec) -> bool:
    """Whether a foot's centre is over no top, and below both the nearest top and the nearest opposite."""
    if _is_top(surface_below(terrain, foot)):
        return False
    way, near_top_m = _nearest_top(terrain, foot, ZERO)
    return foot.z < near_top_m and foot.z < _nearest_top(terrain, foot, way)[1]
