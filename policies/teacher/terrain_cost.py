"""How bad each cell of a leg's patch is to step on, from the true terrain.

The patch and the lengths here are those of a Laikago. On the ground they are `scale` times as long.
"""

import math
from typing import Annotated

from visloco.policies.teacher.style import Style
from visloco.runtime.jit import kernel
from visloco.runtime.policy.contract import (
    PATCH_AHEAD_M,
    PATCH_CELL_M,
    PATCH_COLUMNS,
    PATCH_LEFT_M,
    PATCH_ROWS,
)
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.vectors import UP, Vec, turn_z
from visloco.sim_backend.terrain.boxes import FLOOR
from visloco.sim_backend.terrain.edges import measure_rooms
from visloco.sim_backend.terrain.ground import Terrain, surface_under_ceiling

HIGHEST_STEP_M = 0.27
HEADROOM_M = 0.5  # What hangs higher than this over the ground is not in a leg's way.
FORBIDDEN = 60.0  # The cost of no ground at all.
CALF_HEIGHT_M = 0.2
BEHIND_ROWS = 7  # The calf leans back over so many rows.


class Survey(Record):
    """Room for `terrain_cost` to work in."""

    heights_m: Annotated[Floats, BEHIND_ROWS + PATCH_ROWS, PATCH_COLUMNS]
    rooms_m: Annotated[Floats, PATCH_ROWS, PATCH_COLUMNS]  # To the nearest edge, as measured on the ground.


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
    cost: Floats, survey: Survey, terrain: Terrain, centre: Vec, yaw_rad: float, scale: float, style: Style
) -> None:
    """`centre` is the middle of the patch, at the height of the ground that the foot last stood on."""
    heights_m, rooms_m = survey.heights_m, survey.rooms_m
    ahead, left = turn_z(Vec(scale, 0.0, 0.0), yaw_rad), turn_z(Vec(0.0, scale, 0.0), yaw_rad)
    corner = centre + ahead * PATCH_AHEAD_M[0] + left * PATCH_LEFT_M[0] + UP * (HEADROOM_M * scale)
    per_row, per_column = ahead * PATCH_CELL_M, left * PATCH_CELL_M
    for row in range(-BEHIND_ROWS, PATCH_ROWS):
        for column in range(PATCH_COLUMNS):
            surface = surface_under_ceiling(
                terrain, corner + per_row * float(row) + per_column * float(column)
            )
            height_m = -math.inf if surface.box == FLOOR else (surface.height_m - centre.z) / scale
            heights_m[BEHIND_ROWS + row, column] = height_m
            if row >= 0:
                rooms_m[row, column] = style.room_m * scale if abs(height_m) < HIGHEST_STEP_M else 0.0
    measure_rooms(rooms_m, terrain, corner, per_row, per_column)
    for row in range(PATCH_ROWS):
        for column in range(PATCH_COLUMNS):
            cost[row, column] = FORBIDDEN
            if rooms_m[row, column] > 0:
                calf_m = _calf_overlap_m(heights_m, row, column, style.calf_lean)
                cost[row, column] = _cell_cost(rooms_m[row, column] / scale, calf_m, style)
