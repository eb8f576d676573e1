"""How bad each cell of a leg's patch is to step on, from the true terrain."""

import math

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, AnyRecords, floats, layout
from visloco.runtime.policy.contract import (
    PATCH_AHEAD_M,
    PATCH_CELL_M,
    PATCH_COLUMNS,
    PATCH_LEFT_M,
    PATCH_ROWS,
)
from visloco.runtime.record_types import Floats
from visloco.runtime.vectors import UP, Vec, cross, turn_z, vec

HIGHEST_STEP_M = 0.27
FORBIDDEN = 60.0  # the cost of no ground at all
BEHIND_ROWS = 7  # as far back as the calf leans
NEARBY_M = 0.6
MOST_BOXES = 64
LEVEL_M = 1e-3
SIDE_STEP_M = 0.015

SURVEY = layout(
    box=(np.int64, (MOST_BOXES,)),
    cos=floats(MOST_BOXES),
    sin=floats(MOST_BOXES),
    boxes=int,
    top_m=floats(BEHIND_ROWS + PATCH_ROWS, PATCH_COLUMNS),
)


@kernel
def _beyond_sides(survey: AnyRecord, boxes: AnyRecords, i: int, place: Vec) -> tuple[Vec, Vec]:
    """The place in the box's frame, and how far it lies outside the box along each axis."""
    box, cos, sin = boxes[survey.box[i]], survey.cos[i], survey.sin[i]
    away = place - vec(box.centre_m)
    local = Vec(cos * away.x + sin * away.y, cos * away.y - sin * away.x, away.z)
    return local, Vec(abs(local.x), abs(local.y), local.z) - vec(box.size_m) * 0.5


@kernel
def _gather(survey: AnyRecord, boxes: AnyRecords, centre: Vec) -> None:
    survey.boxes = 0
    for index in range(1, len(boxes)):
        i = survey.boxes
        survey.box[i], survey.cos[i], survey.sin[i] = (
            index,
            math.cos(boxes[index].yaw_rad),
            math.sin(boxes[index].yaw_rad),
        )
        outside = _beyond_sides(survey, boxes, i, centre)[1]
        if math.hypot(max(outside.x, 0.0), max(outside.y, 0.0)) < NEARBY_M and i < MOST_BOXES - 1:
            survey.boxes += 1


@kernel
def _top_at(survey: AnyRecord, boxes: AnyRecords, place: Vec) -> tuple[float, int]:
    """The highest top at a place, measured from that place, and its box."""
    top_m, top_box = -math.inf, -1
    for i in range(survey.boxes):
        outside = _beyond_sides(survey, boxes, i, place)[1]
        if outside.x <= 1e-6 and outside.y <= 1e-6 and -outside.z > top_m:
            top_m, top_box = -outside.z, i
    return top_m, top_box


@kernel
def _side_distance(
    survey: AnyRecord, boxes: AnyRecords, side: Vec, outward: Vec, inside_m: float, most_m: float
) -> float:
    """To the nearest part of a side that no level top continues. `side` is its nearest point, on the top."""
    for step in range(math.ceil(most_m / SIDE_STEP_M)):
        along = cross(UP, outward) * (step * SIDE_STEP_M)
        distance_m = math.hypot(inside_m, step * SIDE_STEP_M)
        if distance_m >= most_m:
            break
        for place in (side + along, side - along):
            for beyond_m in (LEVEL_M, 0.04):
                if abs(_top_at(survey, boxes, place + outward * beyond_m)[0]) > LEVEL_M:
                    return distance_m
    return most_m


@kernel
def _edge_distance(survey: AnyRecord, boxes: AnyRecords, i: int, place: Vec, most_m: float) -> float:
    """To the nearest edge of the surface that box `i` is part of, or to the nearest higher box."""
    local, outside = _beyond_sides(survey, boxes, i, place)
    cos, sin = survey.cos[i], survey.sin[i]
    distance_m = most_m
    for inside_m, outward in (
        (-outside.x, Vec(cos, sin, 0.0) * math.copysign(1.0, local.x)),
        (-outside.y, Vec(-sin, cos, 0.0) * math.copysign(1.0, local.y)),
    ):
        side = place + outward * inside_m - UP * outside.z
        distance_m = _side_distance(survey, boxes, side, outward, inside_m, distance_m)
    for other in range(survey.boxes):
        apart = _beyond_sides(survey, boxes, other, place)[1]
        if apart.z < outside.z - LEVEL_M and max(apart.x, apart.y) < distance_m:
            distance_m = min(distance_m, math.hypot(max(apart.x, 0.0), max(apart.y, 0.0)))
    return distance_m


@kernel
def _calf_overlap(survey: AnyRecord, row: int, column: int, lean: float) -> float:
    """How far higher ground behind the foot reaches into the calf, which leans back toward the knee."""
    overlap_m = 0.0
    for back in range(1, BEHIND_ROWS + 1):
        rise_m = survey.top_m[BEHIND_ROWS + row - back, column] - survey.top_m[BEHIND_ROWS + row, column]
        overlap_m = max(overlap_m, lean * min(rise_m, 0.2) - (back - 1) * PATCH_CELL_M)
    return overlap_m


@kernel
def _cell_cost(edge_m: float, calf_m: float, style: AnyRecord) -> float:
    near, cramped = max(1 - edge_m / style.margin_m, 0.0), 1 - edge_m / style.room_m
    return float(
        min(style.edge_cost * near**2 + style.room_cost * cramped**2 + style.calf_cost * calf_m**2, FORBIDDEN)
    )


@kernel
def terrain_cost(
    cost: Floats, survey: AnyRecord, boxes: AnyRecords, centre: Vec, yaw_rad: float, style: AnyRecord
) -> None:
    """`centre` is the middle of the patch, at the height of the ground that the foot last stood on."""
    _gather(survey, boxes, centre)
    ahead, left = turn_z(Vec(1.0, 0.0, 0.0), yaw_rad), turn_z(Vec(0.0, 1.0, 0.0), yaw_rad)
    for row in range(-BEHIND_ROWS, PATCH_ROWS):
        for column in range(PATCH_COLUMNS):
            place = centre + ahead * (PATCH_AHEAD_M[0] + row * PATCH_CELL_M) + left * PATCH_LEFT_M[column]
            top_m, box = _top_at(survey, boxes, place)
            survey.top_m[BEHIND_ROWS + row, column] = top_m
            if row < 0:
                continue
            cost[row, column] = FORBIDDEN
            if abs(top_m) < HIGHEST_STEP_M:
                edge_m = _edge_distance(survey, boxes, box, place, style.room_m)
                calf_m = _calf_overlap(survey, row, column, style.calf_lean)
                cost[row, column] = _cell_cost(edge_m, calf_m, style)
