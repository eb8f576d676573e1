"""Which cells of the elevation map can bear a foot, and what support lies around a place.

A cell is support if measured points of about its own height surround it, and nothing stands up beside it.
Ground that has not been seen is no support.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import (
    CELL_M,
    CELLS,
    ElevationMap,
    cell_of,
    height_in,
    middle_of,
    point_in,
)
from visloco.runtime.record_types import Floats, Floats32, Integers, Integers32, Record
from visloco.runtime.vectors import UP, Vec, cross, norm

SAME_SURFACE_M = 0.04
STEEPEST = math.tan(math.radians(27))
# A foot may slide on anything steeper than this. On a ramp it slides a little, but off a block it falls.
STEEP, RAMP_ASIDE_M = math.tan(math.radians(19)), 0.2
CROWN_RADIUS_M = 0.04  # A foot slides off the crown of a bump too, if it lands this far from the top.
IN_THE_WAY_M = 0.05  # A foot would strike a point that stands this much higher within two cells.

_AHEAD = [(2, 0), (2, 1), (2, -1), (3, 0), (3, 1), (3, -1)]
_AHEAD_AND_LEFT = [(2, 2), (2, 1), (1, 2), (3, 2), (2, 3), (3, 3)]
_QUARTER_TURNS = [np.linalg.matrix_power([[0, 1], [-1, 0]], turns) for turns in range(4)]
# Eight probes around a cell, each two places from its opposite.
# Each has several cells, since the map is sparse far from the camera.
PROBES = np.array([np.array(probe) @ turn for probe in (_AHEAD, _AHEAD_AND_LEFT) for turn in _QUARTER_TURNS])
NEIGHBOURS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)])

SECTORS = 12
SEARCH_CELLS, DENSE_CELLS = 24, 5  # Beyond the second, every other cell is enough.


def _search_order() -> tuple[Integers, Floats, Integers]:
    """The cells around a place, nearest first: their offsets, their distances, and their sectors."""
    offsets = np.mgrid[-SEARCH_CELLS : SEARCH_CELLS + 1, -SEARCH_CELLS : SEARCH_CELLS + 1].reshape(2, -1).T
    cells = np.hypot(*offsets.T)
    wanted = (cells <= DENSE_CELLS) | ((cells <= SEARCH_CELLS) & (offsets.sum(axis=1) % 2 == 0))
    order = np.flatnonzero(wanted)[np.argsort(cells[wanted], kind="stable")]
    turns = np.arctan2(offsets[order, 1], offsets[order, 0]) / math.tau
    return offsets[order], CELL_M * cells[order], np.rint(SECTORS * turns).astype(np.int64) % SECTORS


SEARCH_OFFSETS, SEARCH_DISTANCES_M, SEARCH_SECTORS = _search_order()


class SupportCache(Record):
    """Each cell is judged once in a policy step, and only if somebody asks."""

    step: int
    judged_in: Annotated[Integers32, CELLS, CELLS]
    height_m: Annotated[Floats32, CELLS, CELLS]  # NaN where there is no support.
    steepness: Annotated[Floats32, CELLS, CELLS]  # How readily a foot would slide off. It is a tangent.
    sector_distance_m: Annotated[Floats, SECTORS]  # Scratch space for `find_bridge`.
    sector_height_m: Annotated[Floats, SECTORS]


class Bridge(NamedTuple):
    """Two pieces of support on opposite sides of a place."""

    span_m: float  # Infinite if there are none.
    top_m: float  # The height of the higher one.
    heading_rad: float  # Of the line between them, in the odometry frame.


@kernel
def _surface_height_m(elevation: ElevationMap, row: int, column: int) -> float:
    for index in range(len(NEIGHBOURS)):
        height_m = height_in(elevation, row + NEIGHBOURS[index, 0], column + NEIGHBOURS[index, 1])
        if not math.isnan(height_m):
            return height_m
    return math.nan


@kernel
def _probe(elevation: ElevationMap, row: int, column: int, probe: int, height_m: float) -> Vec:
    """A point of one probe that lies on the same surface, or NaN."""
    for cell in range(PROBES.shape[1]):
        point, seen_in = point_in(elevation, row + PROBES[probe, cell, 0], column + PROBES[probe, cell, 1])
        if seen_in and abs(point.z - height_m) < SAME_SURFACE_M:
            return point
    return Vec(math.nan, math.nan, math.nan)


@kernel
def _shape(elevation: ElevationMap, row: int, column: int, height_m: float) -> tuple[Vec, float]:
    """The surface's gradient, and how far the cell stands above the probes around it.

    The gradient is fitted to pairs of opposite probes. It is NaN if the surface ends within them.
    """
    xx = xy = yy = xz = yz = around_m = 0.0
    for probe in (0, 1, 4, 5):
        one = _probe(elevation, row, column, probe, height_m)
        other = _probe(elevation, row, column, probe + 2, height_m)
        across, around_m = one - other, around_m + (one.z + other.z) / len(PROBES)
        if math.isnan(across.z):
            return Vec(math.nan, math.nan, 0.0), 0.0
        xx, xy, yy = xx + across.x**2, xy + across.x * across.y, yy + across.y**2
        xz, yz = xz + across.x * across.z, yz + across.y * across.z
    return Vec(yy * xz - xy * yz, xx * yz - xy * xz, 0.0) * (1 / (xx * yy - xy**2)), height_m - around_m


@kernel
def _is_even(elevation: ElevationMap, row: int, column: int, height_m: float) -> bool:
    """Whether nothing stands up within two cells, and there is no hole there.

    One high point alone does not count. It is a glimpse of the robot's own calf.
    """
    high_points = 0
    for rows in range(-2, 3):
        for columns in range(-2, 3):
            rise_m = height_in(elevation, row + rows, column + columns) - height_m
            if rise_m > IN_THE_WAY_M and abs(rows) + abs(columns) < 4:
                high_points += 1
            if rise_m < -IN_THE_WAY_M and abs(rows) + abs(columns) < 3:
                return False
    return high_points < 2


@kernel
def _is_ramp(elevation: ElevationMap, place: Vec, gradient: Vec) -> bool:
    """Whether a slope goes on to the sides, as far as is known. A block or the flank of a bump does not."""
    across = cross(UP, gradient) * (RAMP_ASIDE_M / norm(gradient))
    sides = 0
    for side in (-1.0, 1.0):
        beside = place + across * side
        sides += (
            not abs(_surface_height_m(elevation, cell_of(beside.x), cell_of(beside.y)) - place.z)
            > SAME_SURFACE_M
        )
    return sides == 2


@kernel
def _judge(elevation: ElevationMap, row: int, column: int) -> tuple[float, float]:
    """The height of a cell's support, or NaN, and its steepness."""
    height_m = _surface_height_m(elevation, row, column)
    if math.isnan(height_m):
        return math.nan, 0.0
    gradient, crown_m = _shape(elevation, row, column, height_m)
    slope, place = norm(gradient), Vec(middle_of(row), middle_of(column), height_m)
    if not (slope < STEEPEST and _is_even(elevation, row, column, height_m)):
        return math.nan, 0.0
    if slope > STEEP and not _is_ramp(elevation, place, gradient):
        return math.nan, 0.0
    return height_m, slope + max(crown_m, 0.0) / CROWN_RADIUS_M


@kernel
def support_height_m(cache: SupportCache, elevation: ElevationMap, row: int, column: int) -> float:
    """The height at which a cell can bear a foot, or NaN."""
    if cache.judged_in[row % CELLS, column % CELLS] != cache.step:
        cache.judged_in[row % CELLS, column % CELLS] = cache.step
        at = row % CELLS, column % CELLS
        cache.height_m[at], cache.steepness[at] = _judge(elevation, row, column)
    return float(cache.height_m[row % CELLS, column % CELLS])


@kernel
def steepness_at(cache: SupportCache, elevation: ElevationMap, place: Vec) -> float:
    """It is 0 where there is no support."""
    row, column = cell_of(place.x), cell_of(place.y)
    support_height_m(cache, elevation, row, column)
    return float(cache.steepness[row % CELLS, column % CELLS])


@kernel
def nearest_support(
    cache: SupportCache, elevation: ElevationMap, place: Vec, within_m: float, step_m: float
) -> Vec:
    """The way from `place` to the nearest support that is at most `step_m` higher or lower, or NaN."""
    row, column = cell_of(place.x), cell_of(place.y)
    for index in range(len(SEARCH_DISTANCES_M)):
        if SEARCH_DISTANCES_M[index] > within_m:
            break
        rows, columns = SEARCH_OFFSETS[index, 0], SEARCH_OFFSETS[index, 1]
        rise_m = support_height_m(cache, elevation, row + rows, column + columns) - place.z
        if abs(rise_m) <= step_m:
            return Vec(rows * CELL_M, columns * CELL_M, rise_m)
    return Vec(math.nan, math.nan, math.nan)


@kernel
def find_bridge(
    cache: SupportCache, elevation: ElevationMap, place: Vec, span_m: float, step_m: float, rise_cost: float
) -> Bridge:
    """Look for support on two opposite sides of `place`, so that a foot can step across it.

    The two may be `span_m` apart, less `rise_cost` times the difference of their heights.
    """
    row, column = cell_of(place.x), cell_of(place.y)
    distances_m, heights_m, nearest_m = cache.sector_distance_m, cache.sector_height_m, math.inf
    for sector in range(SECTORS):
        distances_m[sector] = math.inf
    for index in range(1, len(SEARCH_DISTANCES_M)):
        distance_m, sector = SEARCH_DISTANCES_M[index], SEARCH_SECTORS[index]
        if distance_m + min(nearest_m, distance_m) > span_m:
            break
        if distances_m[sector] < math.inf:
            continue
        offset = SEARCH_OFFSETS[index]
        height_m = support_height_m(cache, elevation, row + offset[0], column + offset[1])
        if abs(height_m - place.z) <= step_m:
            distances_m[sector], heights_m[sector] = distance_m, height_m
            nearest_m, opposite = min(nearest_m, distance_m), (sector + SECTORS // 2) % SECTORS
            apart_m, rise_m = distance_m + distances_m[opposite], abs(height_m - heights_m[opposite])
            if apart_m + rise_cost * rise_m <= span_m and rise_m <= step_m:
                return Bridge(apart_m, max(height_m, heights_m[opposite]), sector * math.tau / SECTORS)
    return Bridge(math.inf, place.z, 0.0)
