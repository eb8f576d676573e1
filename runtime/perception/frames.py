"""Takes a depth image into the memory of points, from the pose that the robot had when it was captured."""

from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import (
    LARGEST_CHANGE_M,
    ElevationMap,
    cell_of,
    forget,
    in_reach,
    note_change,
    point_in,
    remember,
)
from visloco.runtime.pinhole import MAX_DEPTH_M, MODEL
from visloco.runtime.record_types import (
    Flags,
    Floats,
    Floats32,
    Record,
    Records,
)
from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH, Image, State
from visloco.runtime.robot.kinematics import leg_points
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import Vec, clamp, put, rotate, set_rotation, unrotate, vec

FX, FY, CX, CY = MODEL.fx, MODEL.fy, MODEL.cx, MODEL.cy
NEAREST_M = 0.04
LEG_RADIUS_M = 0.04  # with room for the error of the frame's time stamp
LEG_SAMPLES = 8
EDGE_JUMP = 0.08  # of the depth, from one cell to the next
LEVEL_M = 0.008
SEEN_THROUGH_M = 0.035
CLEARED_CELLS = 32  # to each side of the middle of the view


class CameraMount(Record):
    name: int  # An index into CAMERA_NAMES.
    position_body_m: Annotated[Floats, 3]
    rotation: Annotated[Floats, 3, 3]  # Body from optical.


class CameraView(Record):
    trunk_rotation: Annotated[Floats, 3, 3]
    rotation: Annotated[Floats, 3, 3]  # odom from optical
    position_odom_m: Annotated[Floats, 3]
    usable: Annotated[Flags, IMAGE_HEIGHT, IMAGE_WIDTH]


@kernel
def _project(optical_m: Vec) -> tuple[float, float]:
    return CY + FY * optical_m.y / optical_m.z, CX + FX * optical_m.x / optical_m.z


@kernel
def _place_camera(view: CameraView, before: State, after: State, time_s: float, mount: CameraMount) -> Vec:
    span_s = after.time_s - before.time_s
    share = clamp((time_s - before.time_s) / span_s, 0.0, 1.0) if span_s > 0 else 0.0
    trunk_m = vec(before.position_odom_m) * (1 - share) + vec(after.position_odom_m) * share
    set_rotation(view.trunk_rotation, vec(before.rpy_rad) * (1 - share) + vec(after.rpy_rad) * share)
    put(view.position_odom_m, trunk_m + rotate(view.trunk_rotation, vec(mount.position_body_m)))
    for row in range(3):
        put(view.rotation[row], unrotate(mount.rotation, vec(view.trunk_rotation[row])))
    return trunk_m


@kernel
def _mask_ball(view: CameraView, optical_m: Vec) -> None:
    if optical_m.z < NEAREST_M:
        return
    v, u = _project(optical_m)
    radius = FY * LEG_RADIUS_M / optical_m.z + 0.5
    for row in range(max(int(v - radius), 0), min(int(v + radius) + 1, IMAGE_HEIGHT)):
        for column in range(max(int(u - radius), 0), min(int(u + radius) + 1, IMAGE_WIDTH)):
            if (row - v) ** 2 + (column - u) ** 2 < radius**2:
                view.usable[row, column] = False


@kernel
def _mask_legs(robot: Robot, view: CameraView, joint_rad: Floats, mount: CameraMount) -> None:
    for leg in range(4):
        joints = leg_points(robot, leg, vec(joint_rad[leg]))
        for link in range(2):
            for sample in range(1, LEG_SAMPLES + 1):
                on_leg = joints[link] + (joints[link + 1] - joints[link]) * (sample / LEG_SAMPLES)
                _mask_ball(view, unrotate(mount.rotation, on_leg - vec(mount.position_body_m)))


@kernel
def _between(before_m: float, depth_m: float, after_m: float) -> bool:
    rise, next_rise = depth_m - before_m, after_m - depth_m
    return rise * next_rise > 0 and min(abs(rise), abs(next_rise)) > EDGE_JUMP * depth_m


@kernel
def _straddles_edge(depth_m: Floats32, row: int, column: int) -> bool:
    """Such a cell is the mean of a near and a far surface, and lies on neither."""
    here = depth_m[row, column]
    above, below = depth_m[max(row - 1, 0), column], depth_m[min(row + 1, IMAGE_HEIGHT - 1), column]
    left, right = depth_m[row, max(column - 1, 0)], depth_m[row, min(column + 1, IMAGE_WIDTH - 1)]
    return _between(above, here, below) or _between(left, here, right)


@kernel
def _point(view: CameraView, depth_m: Floats32, row: int, column: int) -> Vec:
    ray = rotate(view.rotation, Vec((column - CX) / FX, (row - CY) / FY, 1.0))
    return vec(view.position_odom_m) + ray * float(depth_m[row, column])


@kernel
def _on_level(view: CameraView, depth_m: Floats32, row: int, column: int, point: Vec) -> bool:
    above = _point(view, depth_m, max(row - 1, 0), column)
    below = _point(view, depth_m, min(row + 1, IMAGE_HEIGHT - 1), column)
    return max(abs(above.z - point.z), abs(below.z - point.z)) < LEVEL_M


@kernel
def seen_through(view: CameraView, depth_m: Floats32, point: Vec) -> bool:
    optical_m = unrotate(view.rotation, point - vec(view.position_odom_m))
    if optical_m.z < NEAREST_M:
        return False
    v, u = _project(optical_m)
    if not (0 <= v < IMAGE_HEIGHT - 1 and 0 <= u < IMAGE_WIDTH - 1):
        return False
    for row in range(int(v), int(v) + 2):
        for column in range(int(u), int(u) + 2):
            if not view.usable[row, column] or depth_m[row, column] < optical_m.z + SEEN_THROUGH_M:
                return False
    return True


@kernel
def _forget_seen_through(elevation: ElevationMap, view: CameraView, depth_m: Floats32) -> None:
    middle = vec(view.position_odom_m) + rotate(view.rotation, Vec(0.0, 0.0, 0.6))
    for row in range(cell_of(middle.x) - CLEARED_CELLS, cell_of(middle.x) + CLEARED_CELLS):
        for column in range(cell_of(middle.y) - CLEARED_CELLS, cell_of(middle.y) + CLEARED_CELLS):
            point, seen_in = point_in(elevation, row, column)
            if seen_in and seen_through(view, depth_m, point):
                forget(elevation, row, column)
                note_change(elevation, row, column, -LARGEST_CHANGE_M)


@kernel
def take_frame(
    robot: Robot,
    elevation: ElevationMap,
    view: CameraView,
    image: Image,
    mount: CameraMount,
    states: Records[State],
    step: int,
) -> None:
    """Inpainted cells and the robot's own legs never become points."""
    if image.time_s < states[0].time_s:
        return
    index = len(states) - 1
    while states[index].time_s > image.time_s:
        index -= 1
    trunk_m = _place_camera(view, states[index], states[min(index + 1, len(states) - 1)], image.time_s, mount)
    for row in range(IMAGE_HEIGHT):
        for column in range(IMAGE_WIDTH):
            view.usable[row, column] = image.valid[row, column]
    _mask_legs(robot, view, states[index].joint_rad, mount)
    _forget_seen_through(elevation, view, image.depth_m)
    for row in range(IMAGE_HEIGHT):
        for column in range(IMAGE_WIDTH):
            if view.usable[row, column] and image.depth_m[row, column] < MAX_DEPTH_M:
                point = _point(view, image.depth_m, row, column)
                if in_reach(point, trunk_m) and not _straddles_edge(image.depth_m, row, column):
                    remember(elevation, point, _on_level(view, image.depth_m, row, column, point), step)
