"""A depth image, placed where its camera was when it was captured, with the robot's own legs masked out."""

import math
from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.pinhole import MODEL
from visloco.runtime.record_types import Flags, Floats, Floats32, Record, Records
from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH, Image, State
from visloco.runtime.robot.kinematics import leg_points
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import Vec, clamp, dot, norm, put, rotate, set_rotation, unrotate, vec

FX, FY, CX, CY = MODEL.fx, MODEL.fy, MODEL.cx, MODEL.cy
NEAREST_M = 0.04
LEG_MARGIN_M = 0.02  # The mask is this much wider than a thigh, for the error of the frame's time stamp.
LEG_SAMPLES = 8


class CameraMount(Record):
    name: int  # An index into CAMERA_NAMES.
    position_body_m: Annotated[Floats, 3]
    rotation: Annotated[Floats, 3, 3]  # Body from optical.


class CameraView(Record):
    time_s: float
    trunk_odom_m: Annotated[Floats, 3]
    trunk_rotation: Annotated[Floats, 3, 3]  # Odom from body.
    position_odom_m: Annotated[Floats, 3]
    rotation: Annotated[Floats, 3, 3]  # Odom from optical.
    legs_body_m: Annotated[Floats, 4, 3, 3]  # Each leg's thigh joint, knee and foot.
    depth_m: Annotated[Floats32, IMAGE_HEIGHT, IMAGE_WIDTH]
    usable: Annotated[Flags, IMAGE_HEIGHT, IMAGE_WIDTH]  # Measured, and not on one of the robot's legs.


@kernel
def pixel_ray(row: int, column: int) -> Vec:
    """The point that a pixel shows at a depth of 1 m, in the optical frame."""
    return Vec((column - CX) / FX, (row - CY) / FY, 1.0)


@kernel
def point_at(view: CameraView, row: int, column: int) -> Vec:
    ray = rotate(view.rotation, pixel_ray(row, column))
    return vec(view.position_odom_m) + ray * float(view.depth_m[row, column])


@kernel
def _project(optical_m: Vec) -> tuple[float, float]:
    """The row and the column at which a point appears."""
    return CY + FY * optical_m.y / optical_m.z, CX + FX * optical_m.x / optical_m.z


@kernel
def seen_through(view: CameraView, point: Vec, margin_m: float) -> bool:
    """Whether all four pixels around a point show something at least `margin_m` behind it."""
    optical_m = unrotate(view.rotation, point - vec(view.position_odom_m))
    if optical_m.z < NEAREST_M:
        return False
    v, u = _project(optical_m)
    if not (0 <= v < IMAGE_HEIGHT - 1 and 0 <= u < IMAGE_WIDTH - 1):
        return False
    for row in range(int(v), int(v) + 2):
        for column in range(int(u), int(u) + 2):
            if not view.usable[row, column] or view.depth_m[row, column] < optical_m.z + margin_m:
                return False
    return True


@kernel
def distance_to_legs_m(view: CameraView, point_body_m: Vec) -> float:
    nearest_m = math.inf
    for leg in range(4):
        for link in range(2):
            top = vec(view.legs_body_m[leg, link])
            along, away = vec(view.legs_body_m[leg, link + 1]) - top, point_body_m - top
            nearest_m = min(
                nearest_m, norm(away - along * clamp(dot(away, along) / dot(along, along), 0.0, 1.0))
            )
    return nearest_m


@kernel
def _place_camera(view: CameraView, before: State, after: State, mount: CameraMount) -> None:
    span_s = after.time_s - before.time_s
    share = clamp((view.time_s - before.time_s) / span_s, 0.0, 1.0) if span_s > 0 else 0.0
    trunk_m = vec(before.position_odom_m) * (1 - share) + vec(after.position_odom_m) * share
    put(view.trunk_odom_m, trunk_m)
    set_rotation(view.trunk_rotation, vec(before.rpy_rad) * (1 - share) + vec(after.rpy_rad) * share)
    put(view.position_odom_m, trunk_m + rotate(view.trunk_rotation, vec(mount.position_body_m)))
    for row in range(3):
        put(view.rotation[row], unrotate(mount.rotation, vec(view.trunk_rotation[row])))


@kernel
def _mask_ball(view: CameraView, optical_m: Vec, radius_m: float) -> None:
    if optical_m.z < NEAREST_M:
        return
    v, u = _project(optical_m)
    radius = FY * radius_m / optical_m.z + 0.5
    for row in range(max(int(v - radius), 0), min(int(v + radius) + 1, IMAGE_HEIGHT)):
        for column in range(max(int(u - radius), 0), min(int(u + radius) + 1, IMAGE_WIDTH)):
            if (row - v) ** 2 + (column - u) ** 2 < radius**2:
                view.usable[row, column] = False


@kernel
def _mask_legs(view: CameraView, robot: Robot, joint_rad: Floats, mount: CameraMount) -> None:
    for leg in range(4):
        joints = leg_points(robot, leg, vec(joint_rad[leg]))
        for joint in range(3):
            put(view.legs_body_m[leg, joint], joints[joint])
        for link in range(2):
            for sample in range(1, LEG_SAMPLES + 1):
                on_leg = joints[link] + (joints[link + 1] - joints[link]) * (sample / LEG_SAMPLES)
                optical_m = unrotate(mount.rotation, on_leg - vec(mount.position_body_m))
                _mask_ball(view, optical_m, robot.thigh_radius_m + LEG_MARGIN_M)


@kernel
def set_view(
    view: CameraView, robot: Robot, image: Image, mount: CameraMount, states: Records[State]
) -> None:
    """The image must be no older than the first of `states`."""
    index = len(states) - 1
    while states[index].time_s > image.time_s:
        index -= 1
    view.time_s = image.time_s
    _place_camera(view, states[index], states[min(index + 1, len(states) - 1)], mount)
    for row in range(IMAGE_HEIGHT):
        for column in range(IMAGE_WIDTH):
            view.depth_m[row, column] = image.depth_m[row, column]
            view.usable[row, column] = image.valid[row, column]
    _mask_legs(view, robot, states[index].joint_rad, mount)
