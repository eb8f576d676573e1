"""A grid for planners: where the robot could stand, what it could step across, and what is in its way.

It asks the guard's own questions of support, and spreads out from the feet, so that the top of a stair counts
as ground and the top of a crate does not. The guard itself never reads it.
"""

import math
from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import CELL_M, ElevationMap, height_in
from visloco.runtime.perception.support import IN_THE_WAY_M, SupportCache, find_bridge, support_height_m
from visloco.runtime.record_types import Floats, Integers8, Integers16, Record, Records
from visloco.runtime.safety.crossing_limits import CrossingLimits
from visloco.runtime.safety.foot_check import RISE_COST
from visloco.runtime.terrain_cost import GRID_CELLS, Cost
from visloco.runtime.vectors import Vec

MERGED = 2  # A cell of the grid is this many cells of the elevation map wide.
GRID_CELL_M = MERGED * CELL_M
BORDER_CELLS = 4  # This far beyond the ground that can be reached, it says why the ground ends.
SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1))


class Survey(Record):
    """Rows run along x and columns along y."""

    limits: CrossingLimits
    first_row: int  # The elevation map's cell at the grid's corner.
    first_column: int
    cost: Annotated[Integers8, GRID_CELLS, GRID_CELLS]
    ground_m: Annotated[Floats, GRID_CELLS, GRID_CELLS]  # Of the support from which a cell was reached.
    beyond: Annotated[Integers8, GRID_CELLS, GRID_CELLS]  # Cells past reachable ground, or -1 if not visited.
    queue: Annotated[Integers16, GRID_CELLS * GRID_CELLS, 2]
    queued: int
    support: SupportCache


@kernel
def _highest_m(elevation: ElevationMap, row: int, column: int) -> float:
    """The highest point in a cell of the grid, or minus infinity."""
    highest_m = -math.inf
    for rows in range(MERGED):
        for columns in range(MERGED):
            height_m = height_in(elevation, row + rows, column + columns)
            if height_m > highest_m:
                highest_m = height_m
    return highest_m


@kernel
def _visit(survey: Survey, row: int, column: int, cost: int, ground_m: float, beyond: int) -> None:
    survey.cost[row, column], survey.ground_m[row, column] = cost, ground_m
    survey.beyond[row, column] = beyond
    survey.queue[survey.queued, 0], survey.queue[survey.queued, 1] = row, column
    survey.queued += 1


@kernel
def _try_to_reach(survey: Survey, elevation: ElevationMap, row: int, column: int, ground_m: float) -> None:
    """Visit a cell if a foot that comes from `ground_m` can stand on it or step across it."""
    map_row, map_column = survey.first_row + MERGED * row, survey.first_column + MERGED * column
    limits, height_m = survey.limits, support_height_m(survey.support, elevation, map_row, map_column)
    if abs(height_m - ground_m) <= limits.step_m:
        _visit(survey, row, column, Cost.SUPPORT.value, height_m, 0)
        return
    place = Vec((map_row + 0.5) * CELL_M, (map_column + 0.5) * CELL_M, ground_m)
    bridge = find_bridge(survey.support, elevation, place, limits.bridge_m, limits.step_m, RISE_COST)
    rise_m = _highest_m(elevation, map_row, map_column) - bridge.top_m
    if bridge.span_m < math.inf and rise_m <= limits.step_over_m:
        cost = Cost.RISE.value if rise_m > IN_THE_WAY_M else Cost.STEP_ACROSS.value
        _visit(survey, row, column, cost, ground_m, 0)


@kernel
def _cost_of_border(survey: Survey, elevation: ElevationMap, row: int, column: int, ground_m: float) -> int:
    highest_m = _highest_m(elevation, survey.first_row + MERGED * row, survey.first_column + MERGED * column)
    if highest_m == -math.inf:
        return Cost.UNKNOWN.value
    if highest_m > ground_m + survey.limits.step_over_m:
        return Cost.OBSTACLE.value
    if highest_m > ground_m + IN_THE_WAY_M:
        return Cost.RISE.value
    return Cost.DROP.value if highest_m < ground_m - survey.limits.step_m else Cost.NO_SUPPORT.value


@kernel
def _is_unvisited(survey: Survey, row: int, column: int) -> bool:
    return bool(0 <= row < GRID_CELLS and 0 <= column < GRID_CELLS and survey.beyond[row, column] < 0)


@kernel
def _spread(survey: Survey, elevation: ElevationMap, into_border: bool) -> None:
    """Go outward from every cell that has been visited, nearest first."""
    done = 0
    while done < survey.queued:
        row, column = int(survey.queue[done, 0]), int(survey.queue[done, 1])
        ground_m, beyond = survey.ground_m[row, column], int(survey.beyond[row, column])
        done += 1
        for rows, columns in SIDES:
            if not _is_unvisited(survey, row + rows, column + columns):
                continue
            if not into_border:
                _try_to_reach(survey, elevation, row + rows, column + columns, ground_m)
            elif beyond < BORDER_CELLS:
                cost = _cost_of_border(survey, elevation, row + rows, column + columns, ground_m)
                _visit(survey, row + rows, column + columns, cost, ground_m, beyond + 1)


@kernel
def survey_ground(surveys: Records[Survey], elevation: ElevationMap, soles_odom_m: Floats) -> None:
    """Fill in the grid from its corner, starting at the ground under each foot."""
    survey = surveys[0]
    survey.support.step += 1
    survey.queued = 0
    for row in range(GRID_CELLS):
        for column in range(GRID_CELLS):
            survey.cost[row, column], survey.beyond[row, column] = Cost.UNKNOWN.value, -1
    for leg in range(4):
        row = (math.floor(soles_odom_m[leg, 0] / CELL_M) - survey.first_row) // MERGED
        column = (math.floor(soles_odom_m[leg, 1] / CELL_M) - survey.first_column) // MERGED
        if _is_unvisited(survey, row, column):
            _try_to_reach(survey, elevation, row, column, soles_odom_m[leg, 2])
    _spread(survey, elevation, False)
    _spread(survey, elevation, True)
