"""The judge's geometry: where a foot is among the tops of boxes. The floor is no top."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, AnyRecords
from visloco.sim_backend.terrain.boxes import FLOOR

EDGE_MARGIN_M = 0.02
RESTING_M = 0.04  # a foot's centre is at most this far above the top that bears it
TOUCHING_M = 1e-4  # boxes this close touch, and tops this close are level
RIM_POINTS = 64


@kernel
def _top_m(box: AnyRecord) -> float:
    return float(box.centre_m[2] + box.size_m[2] / 2)


@kernel
def _in_box_frame(box: AnyRecord, x_m: float, y_m: float) -> tuple[float, float]:
    cos, sin = math.cos(box.yaw_rad), math.sin(box.yaw_rad)
    dx_m, dy_m = x_m - box.centre_m[0], y_m - box.centre_m[1]
    return cos * dx_m + sin * dy_m, cos * dy_m - sin * dx_m


@kernel
def _inside_m(box: AnyRecord, x_m: float, y_m: float) -> float:
    """How far inside the box's outline a point is; negative outside."""
    if abs(x_m - box.centre_m[0]) > box.size_m[0] + box.size_m[1]:
        return -math.inf
    along_m, across_m = _in_box_frame(box, x_m, y_m)
    return float(min(box.size_m[0] / 2 - abs(along_m), box.size_m[1] / 2 - abs(across_m)))


@kernel
def _box_below(boxes: AnyRecords, x_m: float, y_m: float, z_m: float) -> int:
    """The highest box straight below a point."""
    below, highest_m = FLOOR, -math.inf
    for index in range(FLOOR + 1, len(boxes)):
        if highest_m < _top_m(boxes[index]) <= z_m and _inside_m(boxes[index], x_m, y_m) >= -TOUCHING_M:
            below, highest_m = index, _top_m(boxes[index])
    return below


@kernel
def _on_surface(boxes: AnyRecords, x_m: float, y_m: float, top_m: float) -> bool:
    below = _box_below(boxes, x_m, y_m, top_m + TOUCHING_M)
    return below != FLOOR and _top_m(boxes[below]) >= top_m - TOUCHING_M


@kernel
def stands_clear(boxes: AnyRecords, x_m: float, y_m: float, z_m: float) -> bool:
    """Whether a foot rests on a surface, with its centre clear of that surface's edge."""
    below = _box_below(boxes, x_m, y_m, z_m)
    top_m = _top_m(boxes[below])
    if below == FLOOR or z_m - top_m > RESTING_M:
        return False
    if _inside_m(boxes[below], x_m, y_m) >= EDGE_MARGIN_M:
        return True
    for point in range(RIM_POINTS):
        angle_rad = 2 * math.pi * point / RIM_POINTS
        radius_m = EDGE_MARGIN_M + TOUCHING_M
        if not _on_surface(
            boxes, x_m + radius_m * math.cos(angle_rad), y_m + radius_m * math.sin(angle_rad), top_m
        ):
            return False
    return True


@kernel
def _nearest_top(
    boxes: AnyRecords, x_m: float, y_m: float, away_x_m: float, away_y_m: float
) -> tuple[float, float, float]:
    """The way to the nearest top that does not lie towards `away`, and its height (infinite if none)."""
    nearest, least_m2 = (0.0, 0.0, math.inf), math.inf
    for index in range(FLOOR + 1, len(boxes)):
        box = boxes[index]
        if max(abs(x_m - box.centre_m[0]) - box.size_m[0] - box.size_m[1], 0.0) ** 2 > least_m2:
            continue
        along_m, across_m = _in_box_frame(box, x_m, y_m)
        along_m = min(max(along_m, -box.size_m[0] / 2), box.size_m[0] / 2) - along_m
        across_m = min(max(across_m, -box.size_m[1] / 2), box.size_m[1] / 2) - across_m
        cos, sin = math.cos(box.yaw_rad), math.sin(box.yaw_rad)
        dx_m, dy_m = cos * along_m - sin * across_m, sin * along_m + cos * across_m
        if dx_m * away_x_m + dy_m * away_y_m <= 0 and dx_m**2 + dy_m**2 < least_m2:
            nearest, least_m2 = (dx_m, dy_m, _top_m(box)), dx_m**2 + dy_m**2
    return nearest


@kernel
def in_gap(boxes: AnyRecords, x_m: float, y_m: float, z_m: float) -> bool:
    """Whether a foot's centre is over no top, and below the nearest top and the nearest opposite that."""
    if _box_below(boxes, x_m, y_m, z_m) != FLOOR:
        return False
    dx_m, dy_m, near_top_m = _nearest_top(boxes, x_m, y_m, 0.0, 0.0)
    return z_m < near_top_m and z_m < _nearest_top(boxes, x_m, y_m, dx_m, dy_m)[2]
