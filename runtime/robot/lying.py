"""The geometry of lying down on planted feet, which the planner and the controller share."""

import math
from typing import NamedTuple

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.model import FORE, Robot
from visloco.runtime.vectors import ZERO, Vec, Z, clamp, cross, level, norm, turn_x, turn_y, turn_z, vec

# The trunk has moved forward by this share of the way down, since a shut leg cannot pass under its hip.
SHIFTED_BY = 0.9
AROUND = (0, 1, 3, 2)  # The legs, in the order in which they stand round the trunk, anticlockwise.
DOWNHILL_MARGIN_MPRAD = 0.1


class Pose(NamedTuple):
    """The trunk's place and attitude in the odometry frame."""

    position_m: Vec
    rpy_rad: Vec


@kernel
def to_odom(pose: Pose, point_body_m: Vec) -> Vec:
    roll_rad, pitch_rad, yaw_rad = pose.rpy_rad
    return pose.position_m + turn_z(turn_y(turn_x(point_body_m, roll_rad), pitch_rad), yaw_rad)


@kernel
def to_body(pose: Pose, point_odom_m: Vec) -> Vec:
    roll_rad, pitch_rad, yaw_rad = pose.rpy_rad
    return turn_x(turn_y(turn_z(point_odom_m - pose.position_m, -yaw_rad), -pitch_rad), -roll_rad)


@kernel
def _ease(share: float) -> float:
    share = clamp(share, 0.0, 1.0)
    return share * share * (3 - 2 * share)


@kernel
def on_way_down(standing: Pose, lying: Pose, progress: float) -> Pose:
    """The pose at a `progress` between 0, which is standing, and 1, which is lying."""
    way_m, sunk = lying.position_m - standing.position_m, _ease(progress)
    shift_m = level(way_m) * _ease(progress / SHIFTED_BY)
    return Pose(
        standing.position_m + Vec(shift_m.x, shift_m.y, way_m.z * sunk),
        standing.rpy_rad + (lying.rpy_rad - standing.rpy_rad) * sunk,
    )


@kernel
def belly_below_m(robot: Robot) -> float:
    """How far the belly is below the hips."""
    return float(robot.trunk_size_m[Z] / 2 - robot.trunk_centre_body_m[Z])


@kernel
def pose_of_feet(feet_odom_m: Floats, yaw_rad: float) -> Pose:
    """The middle of the feet, and the pitch of the line from the rear pair to the front pair."""
    middle = along = ZERO
    for leg in range(4):
        middle, along = middle + vec(feet_odom_m[leg]) * 0.25, along + vec(feet_odom_m[leg]) * FORE[leg]
    return Pose(middle, Vec(0.0, -math.atan2(along.z, norm(level(along))), yaw_rad))


@kernel
def support_margin_m(feet_odom_m: Floats, point_odom_m: Vec, pitch_rad: float) -> float:
    """How far a point lies inside the four feet, seen from above. It is negative outside.

    Facing downhill it counts for less, since no ground would catch a trunk that tipped onto its nose.
    """
    margin_m = math.inf
    for side in range(4):
        foot = vec(feet_odom_m[AROUND[side]])
        edge = level(vec(feet_odom_m[AROUND[(side + 1) % 4]]) - foot)
        margin_m = min(margin_m, cross(edge, point_odom_m - foot).z / norm(edge))
    return margin_m - DOWNHILL_MARGIN_MPRAD * max(pitch_rad, 0.0)
