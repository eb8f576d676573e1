"""Draw boxes and capsules into an image of inverse depth (1/m along the optical axis; 0 where empty).

Inverse depth is affine across a plane, so a box needs no division for a pixel, and it is what a stereo
camera measures. Vectors are tuples in the optical frame unless their name says otherwise.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.legacy_records import AnyRecord, AnyRecords
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import (
    CALF_RADIUS_M,
    FOOT_RADIUS_M,
    THIGH_RADIUS_M,
    TRUNK_CENTRE_BODY_M,
    TRUNK_SIZE_M,
)

Vector: TypeAlias = tuple[float, float, float]
Axes: TypeAlias = tuple[Vector, Vector, Vector]
Lens: TypeAlias = tuple[float, float, float, float]  # fx, fy, cx, cy
Canvas: TypeAlias = NDArray[np.float32]

NEAR_M = 0.005
FAR_M = 6.0  # a box further away than this, along the course or across it, is not drawn


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _mix(s: float, a: Vector, t: float, b: Vector) -> Vector:
    return s * a[0] + t * b[0], s * a[1] + t * b[1], s * a[2] + t * b[2]


@kernel
def _times(rows: Axes, a: Vector) -> Vector:
    return _dot(rows[0], a), _dot(rows[1], a), _dot(rows[2], a)


@kernel
def _vector(array: Floats) -> Vector:
    return array[0], array[1], array[2]


@kernel
def _over_pixels(a: Vector, lens: Lens) -> Vector:
    """The dot product of `a` with a pixel's ray, as coefficients of u, v and 1."""
    per_u, per_v = a[0] / lens[0], a[1] / lens[1]
    return per_u, per_v, a[2] - per_u * lens[2] - per_v * lens[3]


@kernel
def _pixel_span(low: float, high: float, size: int) -> tuple[int, int]:
    return math.ceil(min(max(low, 0.0), size)), math.floor(max(min(high, size - 1.0), -1.0)) + 1


@vector_kernel
def _draw_face(
    canvas: Canvas, rows: tuple[int, int], plane: Vector, edges: tuple[Vector, Vector, Vector, Vector]
) -> None:
    """Draw `plane` where all four `edges` are positive. Each is affine in the pixel."""
    for v in range(rows[0], rows[1]):
        low, high = 0.0, 1e9
        for per_u, per_v, constant in edges:
            crossing = -(per_v * v + constant) / (abs(per_u) + 1e-30)
            low = max(low, crossing) if per_u >= 0 else low
            high = high if per_u >= 0 else min(high, -crossing)
        first, end = _pixel_span(low, high, canvas.shape[1])
        span = canvas[v, first:end]
        start, slope = np.float32(plane[0] * first + plane[1] * v + plane[2]), np.float32(plane[0])
        for u in range(len(span)):
            span[u] = max(span[u], start + slope * np.float32(np.int32(u)))


@kernel
def _box_rows(canvas: Canvas, lens: Lens, centre: Vector, axes: Axes, half: Vector) -> tuple[int, int]:
    """The rows that a box can cover: none if it lies wholly beyond one side of the view."""
    left, right = -lens[2] / lens[0], (canvas.shape[1] - lens[2]) / lens[0]
    top, bottom = -lens[3] / lens[1], (canvas.shape[0] - lens[3]) / lens[1]
    for inward in ((1.0, 0.0, -left), (-1.0, 0.0, right), (0.0, 1.0, -top), (0.0, -1.0, bottom)):
        along = _times(axes, inward)
        if _dot(centre, inward) + _dot(half, (abs(along[0]), abs(along[1]), abs(along[2]))) < 0:
            return 0, 0
    low, high = math.inf, -math.inf
    for corner in range(8):
        point = centre
        for k in range(3):
            point = _mix(1.0, point, half[k] if corner >> k & 1 else -half[k], axes[k])
        if point[2] < NEAR_M:
            return 0, canvas.shape[0]
        low, high = min(low, point[1] / point[2]), max(high, point[1] / point[2])
    return _pixel_span(low * lens[1] + lens[3], high * lens[1] + lens[3], canvas.shape[0])


@kernel
def _draw_box(canvas: Canvas, lens: Lens, centre: Vector, axes: Axes, size: Vector) -> None:
    half = _mix(0.5, size, 0.0, size)
    rows = _box_rows(canvas, lens, centre, axes, half)
    if rows[0] >= rows[1]:
        return
    offset = _times(axes, centre)
    ray = _over_pixels(axes[0], lens), _over_pixels(axes[1], lens), _over_pixels(axes[2], lens)
    for k in range(3):
        if abs(offset[k]) > half[k]:  # otherwise both faces across this axis look away
            i, j = (k + 1) % 3, (k + 2) % 3
            plane = _mix(1 / (offset[k] - math.copysign(half[k], offset[k])), ray[k], 0.0, ray[k])
            edges = (
                _mix(half[i] + offset[i], plane, -1.0, ray[i]),
                _mix(half[i] - offset[i], plane, 1.0, ray[i]),
                _mix(half[j] + offset[j], plane, -1.0, ray[j]),
                _mix(half[j] - offset[j], plane, 1.0, ray[j]),
            )
            _draw_face(canvas, rows, plane, edges)


@kernel
def _capsule_span(lens: Lens, axis: int, size: int, a: Vector, b: Vector, radius: float) -> tuple[int, int]:
    """The pixels along one image axis that the part of a capsule ahead of the camera can cover."""
    low, high = math.inf, -math.inf
    for end in (a, b):
        for depth in (max(end[2] - radius, NEAR_M), max(end[2] + radius, NEAR_M)):
            low, high = min(low, (end[axis] - radius) / depth), max(high, (end[axis] + radius) / depth)
    return _pixel_span(low * lens[axis] + lens[2 + axis], high * lens[axis] + lens[2 + axis], size)


@vector_kernel
def _draw_capsule(canvas: Canvas, lens: Lens, a: Vector, b: Vector, radius: float) -> None:
    if a[2] > b[2]:
        a, b = b, a
    if b[2] < -radius:
        return
    if a[2] < -radius:  # cut off what lies behind the camera
        share = (-radius - a[2]) / (b[2] - a[2] + 1e-30)
        a = _mix(1 - share, a, share, b)
    left, right = _capsule_span(lens, 0, canvas.shape[1], a, b, radius)
    top, bottom = _capsule_span(lens, 1, canvas.shape[0], a, b, radius)
    shaft = _mix(1.0, b, -1.0, a)
    length = math.sqrt(_dot(shaft, shaft))
    axis = _mix(1 / (length + 1e-30), shaft, 0.0, shaft)
    a_along = _dot(a, axis)
    clearance = _dot(a, a) - a_along**2 - radius**2
    for v in range(top, bottom):
        span = canvas[v, left:right]
        for u in range(len(span)):
            ray = (u + left - lens[2]) / lens[0], (v - lens[3]) / lens[1], 1.0
            ray_along, ray_squared = _dot(ray, axis), _dot(ray, ray)
            # Meet the endless cylinder, then the sphere on the nearest point of the shaft.
            across, toward = ray_squared - ray_along**2, _dot(ray, a) - ray_along * a_along
            depth = (toward - math.sqrt(max(toward**2 - across * clearance, 0.0))) / (across + 1e-30)
            centre = _mix(1.0, a, min(max(depth * ray_along - a_along, 0.0), length), axis)
            toward, outside = _dot(ray, centre), _dot(centre, centre) - radius**2
            discriminant = toward**2 - ray_squared * outside
            inverse_depth = (toward + math.sqrt(max(discriminant, 0.0))) / outside
            span[u] = max(span[u], np.float32(inverse_depth if discriminant >= 0 else 0.0))


@kernel
def _draw_terrain(canvas: Canvas, lens: Lens, eye_course: Vector, view: Axes, boxes: AnyRecords) -> None:
    for box in boxes:
        offset, size = _mix(1.0, _vector(box.centre_m), -1.0, eye_course), _vector(box.size_m)
        if max(abs(offset[0]), abs(offset[1])) < FAR_M + 0.5 * (size[0] + size[1]):
            cos, sin = math.cos(box.yaw_rad), math.sin(box.yaw_rad)
            axes = (
                _times(view, (cos, sin, 0.0)),
                _times(view, (-sin, cos, 0.0)),
                _times(view, (0.0, 0.0, 1.0)),
            )
            _draw_box(canvas, lens, _times(view, offset), axes, size)


@kernel
def _draw_legs(canvas: Canvas, lens: Lens, eye_course: Vector, view: Axes, points_course: Floats) -> None:
    for leg in range(4):
        hip = _times(view, _mix(1.0, _vector(points_course[leg, 0]), -1.0, eye_course))
        knee = _times(view, _mix(1.0, _vector(points_course[leg, 1]), -1.0, eye_course))
        foot = _times(view, _mix(1.0, _vector(points_course[leg, 2]), -1.0, eye_course))
        _draw_capsule(canvas, lens, hip, knee, THIGH_RADIUS_M)
        _draw_capsule(canvas, lens, knee, foot, CALF_RADIUS_M)
        _draw_capsule(canvas, lens, foot, foot, FOOT_RADIUS_M)


@kernel
def draw_scene(canvas: Canvas, lens: Lens, mount_body: Floats, truth: AnyRecord, boxes: AnyRecords) -> None:
    """Draw the terrain and the robot. The rows of `mount_body` are the camera's axes and its position."""
    for v in range(canvas.shape[0]):
        for u in range(canvas.shape[1]):
            canvas[v, u] = 0.0
    body = _vector(truth.rotation[0]), _vector(truth.rotation[1]), _vector(truth.rotation[2])
    right, down, ahead = _vector(mount_body[0]), _vector(mount_body[1]), _vector(mount_body[2])
    eye_body = _vector(mount_body[3])
    view = _times(body, right), _times(body, down), _times(body, ahead)  # optical from course
    eye_course = _mix(1.0, _vector(truth.position_m), 1.0, _times(body, eye_body))
    _draw_terrain(canvas, lens, eye_course, view, boxes)
    _draw_legs(canvas, lens, eye_course, view, truth.leg_points_m)
    trunk = _times((right, down, ahead), _mix(1.0, TRUNK_CENTRE_BODY_M, -1.0, eye_body))
    trunk_axes = (right[0], down[0], ahead[0]), (right[1], down[1], ahead[1]), (right[2], down[2], ahead[2])
    _draw_box(canvas, lens, trunk, trunk_axes, TRUNK_SIZE_M)
