"""Checks that the robot has somewhere to lie at the start of a course."""

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats
from visloco.runtime.vectors import Vec, norm
from visloco.sim_backend.terrain.boxes import FLOOR, Box, column_through, distances_m, tops_m, way_to_outline
from visloco.sim_backend.terrain.grid import grid_surface
from visloco.sim_backend.terrain.ground import Terrain, surface_below

LEVEL_M = 0.005  # The start must be this near to z = 0.
LYING_FEET_M = [(x_m, y_m) for x_m in (0.24, -0.2) for y_m in (-0.125, 0.125)]
LYING_OUTLINE_M = np.mgrid[-0.45:0.3:16j, -0.15:0.15:7j].reshape(2, -1).T
LYING_CLEARANCE_M = 0.025  # Half the spacing of that outline's points.
LYING_HEIGHT_M = 0.25
LYING_REACH_M = 0.6  # The outline and its clearance lie within this distance of the origin.


def start_problem(terrain: Terrain) -> str | None:
    """Why the robot cannot lie at the origin, or None if it can."""
    return _box_in_the_way(terrain) or _field_in_the_way(terrain) or _missing_support(terrain)


def _box_in_the_way(terrain: Terrain) -> str | None:
    near = np.flatnonzero(distances_m(terrain.boxes, np.zeros(2)) < LYING_REACH_M)
    for index in near[tops_m(terrain.boxes[near]) > LEVEL_M].tolist():
        if rise_m := _rise_within_outline_m(terrain.boxes[index], LYING_OUTLINE_M):
            return (
                f"box[{index}] rises to z = {rise_m:g} where the robot lies at the start; "
                "a box's top is its center's z plus half its size"
            )
    return None


@kernel
def _rise_within_outline_m(box: Box, outline_m: Floats) -> float:
    """How high a box rises where the robot lies, or 0 if it is out of the way."""
    for index in range(len(outline_m)):
        point = Vec(outline_m[index, 0], outline_m[index, 1], 0.0)
        way = way_to_outline(box, point)
        if norm(way) < LYING_CLEARANCE_M:
            underside_m, top_m, _ = column_through(box, point + way)
            if top_m > LEVEL_M and underside_m < min(top_m, LYING_HEIGHT_M):
                return top_m
    return 0.0


def _field_in_the_way(terrain: Terrain) -> str | None:
    for number, grid in enumerate(terrain.fields, 1):
        for x_m, y_m in LYING_OUTLINE_M.tolist():
            rise_m, _ = grid_surface(grid, terrain.heights_m, Vec(x_m, y_m, 0.0))
            if rise_m > LEVEL_M:
                return (
                    f"heightfield[{number}] rises to z = {rise_m:.3f} at x = {x_m:.2f}, y = {y_m:.2f}, "
                    "where the robot lies at the start"
                )
    return None


def _missing_support(terrain: Terrain) -> str | None:
    for x_m, y_m in LYING_FEET_M:
        surface = surface_below(terrain, Vec(x_m, y_m, LEVEL_M))
        if surface.box == FLOOR or surface.height_m < -LEVEL_M:
            shapes = "box or heightfield" if len(terrain.fields) else "box"
            return f"no {shapes} has its top at z = 0 under the foot that starts at x = {x_m:g}, y = {y_m:g}"
    return None
