"""Whether the trunk and the knees have room at one pose along a path."""

import math
from typing import NamedTuple

from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import CELL_M, ElevationMap, highest_near
from visloco.runtime.perception.support import SupportCache, nearest_support
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.crossing_limits import CrossingLimits
from visloco.runtime.safety.twist import Pose, usual_place, velocity_of
from visloco.runtime.vectors import UP, ZERO, Vec, clamp, dot, level, norm, turn_z

SIDE_MARGIN_M, NOSE_MARGIN_M, KNEE_MARGIN_M = 0.06, 0.04, 0.03
KNEE_BACK_SHARE = 0.7  # A knee lies this share of the thigh's length behind its hip.
OUTWARD_SHARE = 0.05  # A point of the outline that moves outward more slowly than this meets nothing new.
STANDS_OUT_M = 0.1  # The cameras may see no more than this much of a wall that is passed on one side.
BEHIND_M = (0.06, 0.1, 0.14)
TOP_WITHIN_M, TOP_ABOVE_M = 0.12, 0.04


class Clearance(NamedTuple):
    obstacles: int  # How many points of the map are in the way.
    obstacle_odom_m: Vec  # One of them, at the height of the ground.
    passes_over: bool  # Something stands out of the ground, though it is low enough.


@kernel
def _outline(robot: Robot) -> tuple[Vec, Vec, Vec, Vec]:
    """The corners of a rectangle around the trunk and the legs, anticlockwise from the front right."""
    half_length_m, middle_m = robot.trunk_size_m[0] / 2, robot.trunk_centre_body_m[0]
    hip = usual_place(robot, 1, 0.0)
    back_m = min(middle_m - half_length_m, -hip.x - KNEE_BACK_SHARE * robot.thigh_m) - KNEE_MARGIN_M
    front_m = max(middle_m + half_length_m, hip.x + robot.thigh_m / 4) + NOSE_MARGIN_M
    left_m = hip.y + SIDE_MARGIN_M
    return (
        Vec(front_m, -left_m, 0.0),
        Vec(front_m, left_m, 0.0),
        Vec(back_m, left_m, 0.0),
        Vec(back_m, -left_m, 0.0),
    )


@kernel
def _ground_below_m(robot: Robot, ground_m: Floats, point: Vec) -> float:
    """A blend of the heights of the four feet, for a point of the outline."""
    hip = usual_place(robot, 1, 0.0)
    front, left = clamp(0.5 + point.x / hip.x, 0.0, 1.0), clamp(0.5 + point.y / hip.y, 0.0, 1.0)
    front_m = ground_m[0] + (ground_m[1] - ground_m[0]) * left
    rear_m = ground_m[2] + (ground_m[3] - ground_m[2]) * left
    return float(rear_m + (front_m - rear_m) * front)


@kernel
def _may_be_wall(cache: SupportCache, elevation: ElevationMap, top: Vec, outward: Vec) -> bool:
    """The cameras look down, so a wall shows only its foot. A step shows its top, a board what is behind."""
    for behind_m in BEHIND_M:
        if highest_near(elevation, top + outward * behind_m, 0) > -math.inf:
            return False
    return math.isnan(
        nearest_support(cache, elevation, top + UP * TOP_ABOVE_M, TOP_WITHIN_M, 2 * TOP_ABOVE_M).z
    )


@kernel
def check_clearance(
    robot: Robot,
    limits: CrossingLimits,
    cache: SupportCache,
    elevation: ElevationMap,
    pose: Pose,
    twist: Vec,
    ground_m: Floats,
) -> Clearance:
    """Look along the outline, where it moves outward. `ground_m` is the height under each foot."""
    corners, obstacles, obstacle, passes_over = _outline(robot), 0, ZERO, False
    ahead, left = turn_z(Vec(1.0, 0.0, 0.0), pose.yaw_rad), turn_z(Vec(0.0, 1.0, 0.0), pose.yaw_rad)
    for side in range(4):
        start, along = corners[side], corners[(side + 1) % 4] - corners[side]
        outward, samples = Vec(along.y, -along.x, 0.0) * (1 / norm(along)), math.ceil(norm(along) / CELL_M)
        is_nose = side == 0
        for sample in range(2 * (samples + 1)):
            # Poses are two cells apart, so every other sample looks one cell back.
            point = start + along * (sample // 2 / samples)
            velocity = velocity_of(point, twist)
            if dot(velocity, outward) < OUTWARD_SHARE:
                continue
            point = point - velocity * (CELL_M * (sample % 2))
            place = level(pose.position_odom_m) + ahead * point.x + left * point.y
            place = place + UP * _ground_below_m(robot, ground_m, point)
            rise_m = highest_near(elevation, place, 0) - place.z
            if not rise_m > STANDS_OUT_M:
                continue
            passes_over = True
            # What lies before the nose comes into full view in time. What lies beside the robot never does.
            is_wall = not is_nose and _may_be_wall(
                cache, elevation, place + UP * rise_m, ahead * outward.x + left * outward.y
            )
            if is_wall or rise_m > (limits.belly_m if is_nose else limits.knee_m):
                obstacles, obstacle = obstacles + 1, place
    return Clearance(obstacles, obstacle, passes_over)
