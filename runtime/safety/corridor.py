"""Follows the remembered ground ahead of one foot, to find where it can no longer be walked on."""

import math
from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import CELL_M, ElevationMap, cell_of, point_in
from visloco.runtime.record_types import (
    Floats,
    Record,
)
from visloco.runtime.vectors import UP, Vec, level

HIGHEST_RISE_M, DEEPEST_DROP_M, WIDEST_GAP_M = 0.245, 0.3, 0.34
STRIP_M, STRIPS = 2 * CELL_M, 40
LANE_M = (-0.19, 0.13)  # inward and outward of the foot's usual track
SWEPT_M = 0.06  # outward of that track; a wall further out is passed by
LANE_CELLS = round((LANE_M[1] - LANE_M[0]) / CELL_M)
BEHIND_M = 0.08  # a wall hides the ground behind it; a glimpse of the robot's own foot does not
ENOUGH_POINTS = 3  # fewer in a strip may be noise
LEVEL_STRIPS, FACE_STRIPS = 4, 2  # a vertical face is smeared over the latter
AROUND_CELLS = 5


class Corridor(Record):
    tops_m: Annotated[Floats, STRIPS + 1]  # of the strips that can bear a foot, after that of the foot
    heights_m: Annotated[Floats, 2 * LANE_CELLS]  # of one strip's points, highest first


@kernel
def _level_m(corridor: Corridor, end: int) -> float:
    """The highest of the last few tops, since lower ones may be points on the side of a gap."""
    level_m = -math.inf
    for strip in range(max(end - LEVEL_STRIPS, 0), max(end, 1)):
        level_m = max(level_m, corridor.tops_m[strip])
    return level_m


@kernel
def _point_at(elevation: ElevationMap, place: Vec) -> tuple[Vec, int]:
    return point_in(elevation, cell_of(place.x), cell_of(place.y))


@kernel
def _insert(heights_m: Floats, count: int, height_m: float) -> None:
    while count > 0 and heights_m[count - 1] < height_m:
        heights_m[count], count = heights_m[count - 1], count - 1
    heights_m[count] = height_m


@kernel
def _survey_strip(
    corridor: Corridor,
    elevation: ElevationMap,
    start: Vec,
    ahead: Vec,
    outward: Vec,
    low_m: float,
    high_m: float,
) -> tuple[int, int, float]:
    """How many points lie between the two heights, how many stand in the way above them, and the top.

    The top is the upper quartile, since the highest points may be glimpses of the robot's own knee.
    """
    within = above = 0
    for along in range(2):
        for across in range(LANE_CELLS):
            out_m = LANE_M[0] + across * CELL_M
            place = start + ahead * (along * CELL_M) + outward * out_m
            point, seen_in = _point_at(elevation, place)
            if seen_in and point.z >= high_m:
                behind, seen_in = _point_at(elevation, place + ahead * BEHIND_M)
                above += out_m < SWEPT_M and not (seen_in > 0 and low_m < behind.z < high_m)
            elif seen_in and point.z > low_m:
                _insert(corridor.heights_m, within, point.z)
                within += 1
    return within, above, corridor.heights_m[within // 4]


@kernel
def follow_ground(
    corridor: Corridor, elevation: ElevationMap, start: Vec, ahead: Vec, outward: Vec, length_m: float
) -> tuple[bool, bool, Vec]:
    """Whether the ground ends within `length_m` of `start`, whether in a wall, and where."""
    corridor.tops_m[0], count, edge_m = start.z, 1, 0.0
    for strip in range(STRIPS):
        along_m, level_m = strip * STRIP_M, _level_m(corridor, count)
        high_m = _level_m(corridor, count - FACE_STRIPS) + HIGHEST_RISE_M
        place, low_m = start + ahead * along_m, level_m - DEEPEST_DROP_M
        within, above, top_m = _survey_strip(corridor, elevation, place, ahead, outward, low_m, high_m)
        if above >= ENOUGH_POINTS:
            return along_m <= length_m + STRIP_M, True, place
        if within >= ENOUGH_POINTS:
            corridor.tops_m[count], count, edge_m = top_m, count + 1, along_m + STRIP_M
        if edge_m > length_m + STRIP_M:
            break
        if along_m + STRIP_M - edge_m > WIDEST_GAP_M:
            return edge_m <= length_m, False, level(start + ahead * edge_m) + UP * level_m
    return False, False, start


@kernel
def ground_near(elevation: ElevationMap, place: Vec) -> bool:
    """Shadows and holes leave patches of a few centimetres unseen, which the next frames fill in."""
    for row in range(cell_of(place.x) - AROUND_CELLS, cell_of(place.x) + AROUND_CELLS + 1):
        for column in range(cell_of(place.y) - AROUND_CELLS, cell_of(place.y) + AROUND_CELLS + 1):
            point, seen_in = point_in(elevation, row, column)
            if seen_in and abs(point.z - place.z) < 2 * HIGHEST_RISE_M:
                return True
    return False
