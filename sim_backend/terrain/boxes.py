"""Boxes of any size and tilt, which are what most ground is made of."""

import itertools
import math
from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple, cast

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record, Records, blanks
from visloco.runtime.vectors import UP, ZERO, Vec, clamp, set_rotation, turn_z, unrotate, vec

FLOOR = 0  # The floor comes first in every course's array of boxes.
TOUCHING_M = 1e-4  # Boxes that are this close touch.
PARALLEL = 1e-12  # A line that nears a face more slowly than this runs along it.
CORNER_SIGNS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))

Triple = tuple[float, float, float]


class Box(Record):
    """A box in the course frame. Make them with `make_boxes`, which works out `rotation`."""

    centre_m: Annotated[Floats, 3]
    size_m: Annotated[Floats, 3]  # Full extents.
    yaw_rad: float
    pitch_rad: float  # A positive pitch lowers the +x end.
    roll_rad: float
    friction: float  # NaN stands for the episode's draw.
    rotation: Annotated[Floats, 3, 3]  # Course from box: Rz(yaw) Ry(pitch) Rx(roll).


class Block(NamedTuple):
    """What it takes to make one box."""

    centre_m: Triple
    size_m: Triple
    yaw_rad: float = 0.0
    pitch_rad: float = 0.0
    roll_rad: float = 0.0
    friction: float = math.nan


def make_boxes(blocks: Iterable[tuple[Any, ...]]) -> Records[Box]:
    """Each row is a Block, or a plain tuple of at least its first two fields."""
    unturned = np.eye(3)
    boxes = cast(Records[Box], np.array([(*Block(*block), unturned) for block in blocks], Box.layout))
    _set_rotations(boxes)
    return boxes


def join_boxes(*groups: Records[Box]) -> Records[Box]:
    """`np.concatenate` would return records that have lost their class."""
    boxes = blanks(Box, sum(len(group) for group in groups))
    np.concatenate(groups, out=boxes)
    return boxes


def corners_m(boxes: Records[Box]) -> Floats:
    """The eight corners of each box, in the order of CORNER_SIGNS."""
    offsets_m = CORNER_SIGNS * boxes["size_m"][:, None] / 2
    return np.asarray(boxes["centre_m"][:, None] + offsets_m @ boxes["rotation"].transpose(0, 2, 1))


def half_spans_m(boxes: Records[Box]) -> Floats:
    """How far each box reaches from its centre along the course's x, y and z."""
    return np.asarray(np.einsum("nij,nj->ni", np.abs(boxes["rotation"]), boxes["size_m"] / 2))


def tops_m(boxes: Records[Box]) -> Floats:
    """The highest point of each box."""
    return np.asarray(boxes["centre_m"][:, 2] + half_spans_m(boxes)[:, 2])


def lowest_tops_m(boxes: Records[Box]) -> Floats:
    """The lowest point of each box's top, which is the face that looks most upward."""
    upward = np.abs(boxes["rotation"][:, 2])
    rises_m = upward * boxes["size_m"] / 2
    to_face_m = np.take_along_axis(rises_m, upward.argmax(axis=1)[:, None], axis=1)[:, 0]
    return np.asarray(boxes["centre_m"][:, 2] + (2 * to_face_m - rises_m.sum(axis=1)))


def distances_m(boxes: Records[Box], point_m: Floats) -> Floats:
    """From a point to the outline of each box, seen from above. It is 0 over the box."""
    distances = np.empty(len(boxes))
    _fill_distances(distances, boxes, Vec(float(point_m[0]), float(point_m[1]), 0.0))
    return distances


@kernel
def _set_rotations(boxes: Records[Box]) -> None:
    for box in boxes:
        set_rotation(box.rotation, Vec(box.roll_rad, box.pitch_rad, box.yaw_rad))


@kernel
def _fill_distances(distances: Floats, boxes: Records[Box], point: Vec) -> None:
    for index in range(len(boxes)):
        way = way_to_outline(boxes[index], point)
        distances[index] = math.hypot(way.x, way.y)


@kernel
def is_level(box: Box) -> bool:
    return box.pitch_rad == 0 and box.roll_rad == 0


@kernel
def top_m(box: Box) -> float:
    """The highest point of a box."""
    height_m = 0.0
    for axis in range(3):
        height_m += abs(box.rotation[2, axis]) * box.size_m[axis]
    return float(box.centre_m[2] + height_m / 2)


@kernel
def in_box_frame(box: Box, point: Vec) -> Vec:
    return unrotate(box.rotation, point - vec(box.centre_m))


@kernel
def way_to_outline(box: Box, point: Vec) -> Vec:
    """The shortest level way from a point to the rectangle that encloses a box seen from above."""
    half = vec(box.size_m) * 0.5
    length_m, width_m = half.x, half.y
    if not is_level(box):
        cos, sin = abs(math.cos(box.roll_rad)), abs(math.sin(box.roll_rad))
        width_m, height_m = cos * half.y + sin * half.z, sin * half.y + cos * half.z
        length_m = abs(math.cos(box.pitch_rad)) * half.x + abs(math.sin(box.pitch_rad)) * height_m
    local = turn_z(point - vec(box.centre_m), -box.yaw_rad)
    along_m = clamp(local.x, -length_m, length_m) - local.x
    across_m = clamp(local.y, -width_m, width_m) - local.y
    return turn_z(Vec(along_m, across_m, 0.0), box.yaw_rad)


@kernel
def way_to_top(box: Box, point: Vec) -> Vec:
    """The shortest way from a point to the box's top, which is the face that looks most upward."""
    local, upward, top_axis = in_box_frame(box, point), vec(box.rotation[2]), 2
    for axis in range(2):
        if abs(upward[axis]) > abs(upward[top_axis]):
            top_axis = axis
    way = ZERO
    for axis in range(3):
        half_m = box.size_m[axis] / 2
        goal_m = (
            math.copysign(half_m, upward[axis]) if axis == top_axis else clamp(local[axis], -half_m, half_m)
        )
        way = way + vec(box.rotation[:, axis]) * (goal_m - local[axis])
    return way


@kernel
def cross_box(box: Box, origin: Vec, direction: Vec) -> tuple[float, float, Vec]:
    """Where a line enters and leaves a box, in multiples of `direction`, and the normal where it enters.

    A line that misses the box leaves before it enters.
    """
    start, heading = in_box_frame(box, origin), unrotate(box.rotation, direction)
    enter, leave, normal = -math.inf, math.inf, ZERO
    for axis in range(3):
        half_m = box.size_m[axis] / 2
        if abs(heading[axis]) < PARALLEL:
            if abs(start[axis]) > half_m + TOUCHING_M:
                return math.inf, -math.inf, ZERO
            continue
        side = math.copysign(1.0, -heading[axis])
        near = (side * half_m - start[axis]) / heading[axis]
        leave = min(leave, (-side * half_m - start[axis]) / heading[axis])
        if near > enter:
            enter, normal = near, vec(box.rotation[:, axis]) * side
    return enter, leave, normal


@kernel
def column_through(box: Box, point: Vec) -> tuple[float, float, Vec]:
    """The box's underside and top on the vertical through a point, and the normal of that top.

    Beside the box, the underside is above the top.
    """
    centre_z_m = float(box.centre_m[2])
    enter, leave, normal = cross_box(box, Vec(point.x, point.y, centre_z_m), UP * -1.0)
    return centre_z_m - leave, centre_z_m - enter, normal
