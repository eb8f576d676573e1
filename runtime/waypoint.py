"""A plain waypoint follower. It turns to face a point and walks to it, by the odometry alone."""

import math
from typing import NamedTuple

ARRIVED_M = 0.04
NEAR_M = 0.25  # Closer than this, the bearing swings too quickly to follow, so the robot stops turning.
FACING_RAD = 0.6  # With the point further round than this, the robot turns on the spot.
APPROACH_S = 1.0  # It slows to the speed that would cover the remaining distance in this time.
MIN_SPEED_MPS = 0.1
TURN_S = 0.5
MAX_TURN_RADPS = 0.6


class Pose(NamedTuple):
    x_m: float
    y_m: float
    yaw_rad: float


class Velocity(NamedTuple):
    """A walk's velocity, in the heading frame."""

    forward_mps: float
    sideways_mps: float
    turn_radps: float


def turn_rate_radps(error_rad: float) -> float:
    """The yaw rate that takes out an error of heading."""
    return math.copysign(min(abs(error_rad) / TURN_S, MAX_TURN_RADPS), error_rad)


def steer_to(
    goal_odom_m: tuple[float, float], pose_odom: Pose, speed_mps: float, within_m: float = ARRIVED_M
) -> Velocity | None:
    """Return the velocity to ask for next, or None once the robot has arrived."""
    dx_m, dy_m = goal_odom_m[0] - pose_odom.x_m, goal_odom_m[1] - pose_odom.y_m
    distance_m = math.hypot(dx_m, dy_m)
    if distance_m <= within_m:
        return None
    bearing_rad = math.remainder(math.atan2(dy_m, dx_m) - pose_odom.yaw_rad, math.tau)
    speed_mps = min(abs(speed_mps), max(distance_m / APPROACH_S, MIN_SPEED_MPS))
    if distance_m < NEAR_M:
        return Velocity(speed_mps * math.cos(bearing_rad), speed_mps * math.sin(bearing_rad), 0.0)
    return Velocity(
        speed_mps * max(1 - abs(bearing_rad) / FACING_RAD, 0.0), 0.0, turn_rate_radps(bearing_rad)
    )
