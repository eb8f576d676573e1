"""Draws the ground and the robot into an image of inverse depth: 1/m along the optical axis, 0 where empty.

Inverse depth is affine across a plane, so a box needs no division for a pixel, and it is what a stereo
camera measures. Vectors are in the optical frame unless their names say otherwise.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.record_types import Floats, Floats32, Record, Records
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import Vec, dot, norm, put, rotate, unrotate, vec
from visloco.sim_backend.terrain.boxes import Box
from visloco.sim_backend.terrain.grid import Grid, cast_at_grid, way_to_grid
from visloco.sim_backend.terrain.ground import Terrain
from visloco.sim_backend.truth import Truth

NEAR_M = 0.005
FAR_M = 6.0  # Ground that is further away than this need not be drawn.
TINY = 1e-30  # Keeps a divisor from being zero.

Axes = tuple[Vec, Vec, Vec]


class View(Record):
    """A camera on the robot. Each matrix has the camera's right, down and ahead as its rows."""

    axes_body: Annotated[Floats, 3, 3]
    eye_body_m: Annotated[Floats, 3]
    axes_course: Annotated[Floats, 3, 3]  # `draw_scene` works out these two.
    eye_course_m: Annotated[Floats, 3]


class Lens(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float


@kernel
def _ray(lens: Lens, u: int, v: int) -> Vec:
    """A pixel's ray, of unit depth."""
    return Vec((u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy, 1.0)


@kernel
def _over_pixels(vector: Vec, lens: Lens) -> Vec:
    """The dot product of a vector with a pixel's ray, as coefficients of u, v and 1."""
    per_u, per_v = vector.x / lens.fx, vector.y / lens.fy
    return Vec(per_u, per_v, vector.z - per_u * lens.cx - per_v * lens.cy)


@kernel
def _pixel_span(low: float, high: float, size: int) -> tuple[int, int]:
    return math.ceil(min(max(low, 0.0), size)), math.floor(max(min(high, size - 1.0), -1.0)) + 1


@vector_kernel
def _draw_face(canvas: Floats32, rows: tuple[int, int], plane: Vec, edges: tuple[Vec, Vec, Vec, Vec]) -> None:
    """Draw `plane` where all four `edges` are positive. Each is affine in the pixel."""
    for v in range(rows[0], rows[1]):
        low, high = 0.0, float(canvas.shape[1])
        for per_u, per_v, constant in edges:
            crossing = -(per_v * v + constant) / (abs(per_u) + TINY)
            low = max(low, crossing) if per_u >= 0 else low
            high = high if per_u >= 0 else min(high, -crossing)
        first, end = _pixel_span(low, high, canvas.shape[1])
        span = canvas[v, first:end]
        start, slope = np.float32(plane.x * first + plane.y * v + plane.z), np.float32(plane.x)
        for u in range(len(span)):
            span[u] = max(span[u], start + slope * np.float32(np.int32(u)))


@kernel
def _box_rows(canvas: Floats32, lens: Lens, centre: Vec, axes: Axes, half: Vec) -> tuple[int, int]:
    """The rows that a box can cover. There are none if it lies wholly beyond one side of the view."""
    first, last = _ray(lens, 0, 0), _ray(lens, canvas.shape[1], canvas.shape[0])
    for inward in (
        Vec(1.0, 0.0, -first.x),
        Vec(-1.0, 0.0, last.x),
        Vec(0.0, 1.0, -first.y),
        Vec(0.0, -1.0, last.y),
    ):
        reach = Vec(abs(dot(axes[0], inward)), abs(dot(axes[1], inward)), abs(dot(axes[2], inward)))
        if dot(centre, inward) + dot(half, reach) < 0:
            return 0, 0
    low, high = math.inf, -math.inf
    for corner in range(8):
        point = centre
        for axis in range(3):
            point = point + axes[axis] * (half[axis] if corner >> axis & 1 else -half[axis])
        if point.z < NEAR_M:
            return 0, canvas.shape[0]
        low, high = min(low, point.y / point.z), max(high, point.y / point.z)
    return _pixel_span(low * lens.fy + lens.cy, high * lens.fy + lens.cy, canvas.shape[0])


@kernel
def _draw_box(canvas: Floats32, lens: Lens, centre: Vec, axes: Axes, size: Vec) -> None:
    half = size * 0.5
    rows = _box_rows(canvas, lens, centre, axes, half)
    if rows[0] >= rows[1]:
        return
    offset = Vec(dot(axes[0], centre), dot(axes[1], centre), dot(axes[2], centre))
    ray = _over_pixels(axes[0], lens), _over_pixels(axes[1], lens), _over_pixels(axes[2], lens)
    for k in range(3):
        if abs(offset[k]) > half[k]:  # Otherwise both faces across this axis look away.
            i, j = (k + 1) % 3, (k + 2) % 3
            plane = ray[k] * (1 / (offset[k] - math.copysign(half[k], offset[k])))
            edges = (
                plane * (half[i] + offset[i]) - ray[i],
                plane * (half[i] - offset[i]) + ray[i],
                plane * (half[j] + offset[j]) - ray[j],
                plane * (half[j] - offset[j]) + ray[j],
            )
            _draw_face(canvas, rows, plane, edges)


@kernel
def _capsule_span(lens: Lens, axis: int, size: int, a: Vec, b: Vec, radius: float) -> tuple[int, int]:
    """The pixels along one image axis that the part of a capsule ahead of the camera can cover."""
    focal, centre = (lens.fx, lens.cx) if axis == 0 else (lens.fy, lens.cy)
    low, high = math.inf, -math.inf
    for end in (a, b):
        for depth in (max(end.z - radius, NEAR_M), max(end.z + radius, NEAR_M)):
            low, high = min(low, (end[axis] - radius) / depth), max(high, (end[axis] + radius) / depth)
    return _pixel_span(low * focal + centre, high * focal + centre, size)


@vector_kernel
def _draw_capsule(canvas: Floats32, lens: Lens, a: Vec, b: Vec, radius: float) -> None:
    if a.z > b.z:
        a, b = b, a
    if b.z < -radius:
        return
    if a.z < -radius:  # Cut off what lies behind the camera.
        share = (-radius - a.z) / (b.z - a.z + TINY)
        a = a * (1 - share) + b * share
    left, right = _capsule_span(lens, 0, canvas.shape[1], a, b, radius)
    top, bottom = _capsule_span(lens, 1, canvas.shape[0], a, b, radius)
    length = norm(b - a)
    axis = (b - a) * (1 / (length + TINY))
    a_along = dot(a, axis)
    clearance = dot(a, a) - a_along**2 - radius**2
    for v in range(top, bottom):
        span = canvas[v, left:right]
        for u in range(len(span)):
            ray = Vec((u + left - lens.cx) / lens.fx, (v - lens.cy) / lens.fy, 1.0)  # Inline, to vectorise.
            ray_along, ray_squared = dot(ray, axis), dot(ray, ray)
            # Meet the endless cylinder, then the sphere on the nearest point of the shaft.
            across, toward = ray_squared - ray_along**2, dot(ray, a) - ray_along * a_along
            depth = (toward - math.sqrt(max(toward**2 - across * clearance, 0.0))) / (across + TINY)
            centre = a + axis * min(max(depth * ray_along - a_along, 0.0), length)
            toward, outside = dot(ray, centre), dot(centre, centre) - radius**2
            discriminant = toward**2 - ray_squared * outside
            inverse_depth = (toward + math.sqrt(max(discriminant, 0.0))) / outside
            span[u] = max(span[u], np.float32(inverse_depth if discriminant >= 0 else 0.0))


@kernel
def _in_view(view: View, point_course_m: Floats) -> Vec:
    return rotate(view.axes_course, vec(point_course_m) - vec(view.eye_course_m))


@kernel
def _holds_eye(centre: Vec, axes: Axes, size: Vec) -> bool:
    offset = Vec(abs(dot(axes[0], centre)), abs(dot(axes[1], centre)), abs(dot(axes[2], centre)))
    return max(offset - size * 0.5) < 0


@kernel
def _cover_lens(canvas: Floats32) -> None:
    """A camera has no body, so one under the belly sinks into the ground. It must not see what is below."""
    for v in range(canvas.shape[0]):
        for u in range(canvas.shape[1]):
            canvas[v, u] = 1 / NEAR_M


@kernel
def _draw_boxes(canvas: Floats32, lens: Lens, view: View, boxes: Records[Box]) -> None:
    for box in boxes:
        centre, size = _in_view(view, box.centre_m), vec(box.size_m)
        if -norm(size) / 2 < centre.z < FAR_M + norm(size) / 2:
            axes = (
                rotate(view.axes_course, vec(box.rotation[:, 0])),
                rotate(view.axes_course, vec(box.rotation[:, 1])),
                rotate(view.axes_course, vec(box.rotation[:, 2])),
            )
            if _holds_eye(centre, axes, size):
                _cover_lens(canvas)
            _draw_box(canvas, lens, centre, axes, size)


@kernel
def _draw_height_field(canvas: Floats32, lens: Lens, view: View, grid: Grid, heights_m: Floats32) -> None:
    """Cast each pixel's ray as far as what is drawn there already."""
    eye_course = vec(view.eye_course_m)
    if norm(way_to_grid(grid, eye_course)) > FAR_M:
        return
    for v in range(canvas.shape[0]):
        for u in range(canvas.shape[1]):
            ray_course = unrotate(view.axes_course, _ray(lens, u, v))
            depth_m = cast_at_grid(grid, heights_m, eye_course, ray_course, 1 / max(canvas[v, u], 1 / FAR_M))
            canvas[v, u] = max(canvas[v, u], 1 / max(depth_m, NEAR_M))


@kernel
def _draw_robot(canvas: Floats32, lens: Lens, view: View, robot: Robot, leg_points_course_m: Floats) -> None:
    for leg in range(4):
        points = leg_points_course_m[leg]
        hip, knee, foot = _in_view(view, points[0]), _in_view(view, points[1]), _in_view(view, points[2])
        _draw_capsule(canvas, lens, hip, knee, robot.thigh_radius_m)
        _draw_capsule(canvas, lens, knee, foot, robot.calf_radius_m)
        _draw_capsule(canvas, lens, foot, foot, robot.foot_radius_m)
    trunk = rotate(view.axes_body, vec(robot.trunk_centre_body_m) - vec(view.eye_body_m))
    axes = vec(view.axes_body[:, 0]), vec(view.axes_body[:, 1]), vec(view.axes_body[:, 2])
    _draw_box(canvas, lens, trunk, axes, vec(robot.trunk_size_m))


@kernel
def draw_scene(
    canvas: Floats32, lens: Lens, view: View, robot: Robot, truth: Truth, terrain: Terrain
) -> None:
    for v in range(canvas.shape[0]):
        for u in range(canvas.shape[1]):
            canvas[v, u] = 0.0
    for axis in range(3):
        put(view.axes_course[axis], rotate(truth.rotation, vec(view.axes_body[axis])))
    put(view.eye_course_m, vec(truth.position_m) + rotate(truth.rotation, vec(view.eye_body_m)))
    _draw_robot(canvas, lens, view, robot, truth.leg_points_m)
    _draw_boxes(canvas, lens, view, terrain.boxes)
    for grid in terrain.fields:
        _draw_height_field(canvas, lens, view, grid, terrain.heights_m)
