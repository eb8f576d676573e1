"""How bad each cell of a leg's patch is to step on, from the true terrain.

The patch and the lengths here are those of a Laikago. On the ground they are `scale` times as long.
"""

import math

from visloco.policies.teacher.style import Style
from visloco.runtime.jit import kernel
from visloco.runtime.policy.contract import (
    PATCH_AHEAD_M,
    PATCH_CELL_M,
    PATCH_COLUMNS,
    PATCH_LEFT_M,
    PATCH_ROWS,
)
from visloco.runtime.record_types import Floats
from visloco.runtime.vectors import UP, Vec, turn_z
from visloco.sim_backend.terrain.boxes import FLOOR
from visloco.sim_backend.terrain.edges import room_m
from visloco.sim_backend.terrain.ground import Terrain, surface_under_ceiling

HIGHEST_STEP_M = 0.27
HEADROOM_M = 0.5  # What hangs higher than this over the ground is not in a leg's way.
FORBIDDEN = 60.0  # The cost of no ground at all.
CALF_HEIGHT_M = 0.2
BEHIND_ROWS = 7  # The calf leans back over so many rows.
HEIGHTS_SHAPE = (BEHIND_ROWS + PATCH_ROWS, PATCH_COLUMNS)


@kernel
def _calf_overlap_m(heights_m: Floats, row: int, column: int, lean: float) -> float:
    """How far higher ground behind the foot reaches into the calf, which leans back toward the knee."""
    overlap_m = 0.0
    for back in range(1, BEHIND_ROWS + 1):
        rise_m = heights_m[BEHIND_ROWS + row - back, column] - heights_m[BEHIND_ROWS + row, column]
        overlap_m = max(overlap_m, lean * min(rise_m, CALF_HEIGHT_M) - (back - 1) * PATCH_CELL_M)
    return overlap_m


@kernel
def _cell_cost(edge_m: float, calf_m: float, style: Style) -> float:
    near, cramped = max(1 - edge_m / style.margin_m, 0.0), 1 - edge_m / style.room_m
    cost = style.edge_cost * near**2 + style.room_cost * cramped**2 + style.calf_cost * calf_m**2
    return min(cost, FORBIDDEN)


@kernel
def terrain_cost(
    cost: Floats, heights_m: Floats, terrain: Terrain, centre: Vec, yaw_rad: float, scale: float, style: Style
) -> None:
    """`centre` is the middle of the patch, at the height of the ground that the foot last stood on.

    `heights_m` is room to work in, of HEIGHTS_SHAPE.
    """
    ahead, left = turn_z(Vec(scale, 0.0, 0.0), yaw_rad), turn_z(Vec(0.0, scale, 0.0), yaw_rad)
    overhead = centre + UP * (HEADROOM_M * scale)
    for row in range(-BEHIND_ROWS, PATCH_ROWS):
        for column in range(PATCH_COLUMNS):
            ceiling = overhead + ahead * (PATCH_AHEAD_M[0] + row * PATCH_CELL_M) + left * PATCH_LEFT_M[column]
            surface = surface_under_ceiling(terrain, ceiling)
            height_m = -math.inf if surface.box == FLOOR else (surface.height_m - centre.z) / scale
            heights_m[BEHIND_ROWS + row, column] = height_m
            if row < 0:
                continue
            cost[row, column] = FORBIDDEN
            if abs(height_m) < HIGHEST_STEP_M:
                edge_m = room_m(terrain, ceiling, style.room_m * scale) / scale
                calf_m = _calf_overlap_m(heights_m, row, column, style.calf_lean)
                cost[row, column] = _cell_cost(edge_m, calf_m, style)
