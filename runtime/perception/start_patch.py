"""The only ground that counts as seen without a camera: the patch on which the robot was laid down."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.perception.camera_view import CameraMount, pixel_ray, seen_through
from visloco.runtime.perception.elevation_map import ElevationMap, assume, cell_of, height_in, middle_of
from visloco.runtime.perception.frames import CameraMemory
from visloco.runtime.record_types import Record, Records
from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH, State
from visloco.runtime.robot.model import FORE, SIDE, Robot
from visloco.runtime.vectors import UP, ZERO, Vec, dot, level, norm, rotate, turn_z, vec

RADIUS_M = 0.32  # For a robot with longer legs than the Laikago's, it grows with them.
STRIP_MARGIN_M = 0.04  # The strip ahead is this much wider than the feet, on each side.
LOWEST_TRUNK_M = 0.2  # While it rises, the cameras give good images from about this height.
PLANE_WITHIN_M = 0.04
MOST_HOLE_CELLS = 12
VOID_WEIGHT = 4  # A cell that a camera sees right through counts as this many, since noise never causes that.


class StartPatch(Record):
    extra_radius_m: float  # The setting `safety.blind_reach_m`.
    placed: bool


@kernel
def _blind_strip_m(robot: Robot, front: CameraMount) -> float:
    """How far ahead of the trunk's middle the front camera first sees the floor, while the robot is low."""
    ray = rotate(front.rotation, pixel_ray(IMAGE_HEIGHT - 1, IMAGE_WIDTH // 2))
    height_m = LOWEST_TRUNK_M * robot.length_scale + front.position_body_m[2]
    return float(front.position_body_m[0] + height_m * ray.x / max(-ray.z, 0.1))


@kernel
def _floor_plane(robot: Robot, state: State) -> tuple[Vec, Vec, float]:
    """The plane under the feet: a point on it, its gradient, and how far the feet twist out of it."""
    middle = along = across = ZERO
    twist_m = 0.0
    for leg in range(4):
        foot = vec(state.foot_odom_m[leg])
        middle, along, across = middle + foot * 0.25, along + foot * FORE[leg], across + foot * SIDE[leg]
        twist_m += foot.z * FORE[leg] * SIDE[leg] / 4
    gradient = level(along) * (along.z / norm(level(along)) ** 2)
    gradient = gradient + level(across) * (across.z / norm(level(across)) ** 2)
    return Vec(middle.x, middle.y, middle.z - robot.foot_radius_m), gradient, abs(twist_m)


@kernel
def _weight_of_hole(elevation: ElevationMap, cameras: Records[CameraMemory], floor: Vec) -> int:
    for camera in range(len(cameras)):
        if seen_through(cameras[camera].latest, floor, 2 * PLANE_WITHIN_M):
            return VOID_WEIGHT
    return int(height_in(elevation, cell_of(floor.x), cell_of(floor.y)) < floor.z - PLANE_WITHIN_M)


@kernel
def assume_start_patch(
    patch: StartPatch,
    elevation: ElevationMap,
    robot: Robot,
    cameras: Records[CameraMemory],
    front: CameraMount,
    state: State,
) -> None:
    """Fill the unseen cells around a robot that has just got up, unless it sees that the floor has holes."""
    patch.placed = True
    middle, gradient, twist_m = _floor_plane(robot, state)
    if not twist_m < PLANE_WITHIN_M / 2:
        return
    radius_m = RADIUS_M * max(robot.length_scale, 1.0) + patch.extra_radius_m
    strip_m = _blind_strip_m(robot, front)
    half_width_m = abs(robot.hip_body_m[0, 1]) + robot.thigh_offset_m + STRIP_MARGIN_M
    reach_m, holes = max(radius_m, math.hypot(strip_m, half_width_m)), 0
    for filling in (False, True):
        for row in range(cell_of(middle.x - reach_m), cell_of(middle.x + reach_m) + 1):
            for column in range(cell_of(middle.y - reach_m), cell_of(middle.y + reach_m) + 1):
                away = Vec(middle_of(row) - middle.x, middle_of(column) - middle.y, 0.0)
                ahead_m, left_m, _ = turn_z(away, -state.rpy_rad[2])
                if norm(away) > radius_m and not (0 < ahead_m < strip_m and abs(left_m) < half_width_m):
                    continue
                floor = middle + away + UP * dot(gradient, away)
                if filling:
                    assume(elevation, row, column, floor.z)
                else:
                    holes += _weight_of_hole(elevation, cameras, floor)
        if holes > MOST_HOLE_CELLS:
            return
