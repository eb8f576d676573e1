"""Where a surface ends: at a drop, at a rise, or where it gets too steep to stand on."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.vectors import UP, Vec, cross, norm, turn_z, vec
from visloco.sim_backend.terrain.box_tree import next_leaf
from visloco.sim_backend.terrain.boxes import Box, in_box_frame, is_level, top_m, way_to_outline
from visloco.sim_backend.terrain.grid import way_to_grid
from visloco.sim_backend.terrain.ground import NONE, Surface, Terrain, surface_under_ceiling

STEEPEST_SLOPE = 1.0  # Rise over run. Steeper ground is an edge.
LEVEL_M = 1e-3  # A smaller step is no edge.
PROBE_STEP_M = 0.015
NARROWEST_TOP_M = 0.04  # A level neighbour that is narrower than this does not continue a surface.
PROBE_DIRECTIONS = 12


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
def _room_to_higher_boxes(
    terrain: Terrain, ceiling: Vec, height_m: float, most_m: float
) -> tuple[float, bool]:
    """To the nearest higher box that is level. Also whether all that is within reach is level."""
    room_m, all_level = most_m, True
    leaf = next_leaf(terrain.tree, 0, ceiling, most_m)
    while leaf:
        box = terrain.boxes[terrain.tree[leaf].box]
        if not is_level(box):
            all_level = False
        elif top_m(box) > height_m + LEVEL_M and top_m(box) - box.size_m[2] <= ceiling.z:
            room_m = min(room_m, norm(way_to_outline(box, ceiling)))
        leaf = next_leaf(terrain.tree, leaf, ceiling, room_m)
    for grid in terrain.fields:
        if norm(way_to_grid(grid, ceiling)) < room_m:
            all_level = False
    return room_m, all_level


@kernel
def _room_by_probing(terrain: Terrain, ceiling: Vec, surface: Surface, most_m: float) -> float:
    """Step outward in every direction until the surface breaks. The edge is taken to be half a step back."""
    for direction in range(PROBE_DIRECTIONS):
        step = turn_z(Vec(PROBE_STEP_M, 0.0, 0.0), math.tau * direction / PROBE_DIRECTIONS)
        last = surface
        for steps in range(1, math.ceil(most_m / PROBE_STEP_M + 0.5)):
            probed = surface_under_ceiling(terrain, ceiling + step * float(steps))
            if not are_joined(last, probed, PROBE_STEP_M, LEVEL_M):
                most_m = min(most_m, (steps - 0.5) * PROBE_STEP_M)
                break
            last = probed
    return most_m


@kernel
def room_m(terrain: Terrain, ceiling: Vec, most_m: float) -> float:
    """The level distance, up to `most_m`, to the nearest edge of the surface under `ceiling`.

    What hangs above `ceiling` is ignored. The result is good to about PROBE_STEP_M.
    """
    surface = surface_under_ceiling(terrain, ceiling)
    if surface.height_m == -math.inf:
        return 0.0
    most_m, all_level = _room_to_higher_boxes(terrain, ceiling, surface.height_m, most_m)
    if all_level and surface.box != NONE:
        return _room_on_level_box(terrain, terrain.boxes[surface.box], ceiling, most_m)
    return _room_by_probing(terrain, ceiling, surface, most_m)
