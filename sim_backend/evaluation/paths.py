"""Compares the trunk's true path with the one that was asked for."""

import math

from visloco.runtime.waypoint import Pose, Velocity
from visloco.sim_backend.evaluation.player import PlayedCommand
from visloco.sim_backend.truth import Truth

STRAIGHT_RADPS = 1e-6


def true_pose(truth: Truth) -> Pose:
    x_m, y_m, _ = truth.position_m.tolist()
    return Pose(x_m, y_m, math.atan2(truth.rotation[1, 0], truth.rotation[0, 0]))


def shift_heading_m(start: Pose, end: Pose) -> tuple[float, float]:
    """Return how far `end` lies ahead of `start`, and how far to its left."""
    cos, sin = math.cos(start.yaw_rad), math.sin(start.yaw_rad)
    dx_m, dy_m = end.x_m - start.x_m, end.y_m - start.y_m
    return cos * dx_m + sin * dy_m, cos * dy_m - sin * dx_m


def turn_rad(start: Pose, end: Pose) -> float:
    return math.remainder(end.yaw_rad - start.yaw_rad, math.tau)


def off_path_m(start: Pose, velocity: Velocity, pose: Pose) -> float:
    """Return how far a pose is to the side of the line or circle that a steady velocity draws from `start`.

    A robot that is only slow stays on that path. With no speed, the path is a point.
    """
    ahead_m, left_m = shift_heading_m(start, pose)
    forward_mps, sideways_mps, turn_radps = velocity
    speed_mps = math.hypot(forward_mps, sideways_mps)
    if speed_mps == 0:
        return math.hypot(ahead_m, left_m)
    if abs(turn_radps) < STRAIGHT_RADPS:
        return abs(forward_mps * left_m - sideways_mps * ahead_m) / speed_mps
    from_centre_m = math.hypot(ahead_m + sideways_mps / turn_radps, left_m - forward_mps / turn_radps)
    return abs(from_centre_m - speed_mps / abs(turn_radps))


def add_progress(played: PlayedCommand, before: Pose, after: Pose, elapsed_s: float) -> None:
    """Add what a command asked for between two poses, and how much of that the robot did."""
    if played.velocity is not None:
        forward_mps, sideways_mps, turn_radps = played.velocity
        if speed_mps := math.hypot(forward_mps, sideways_mps):
            ahead_m, left_m = shift_heading_m(before, after)
            played.asked_m += speed_mps * elapsed_s
            played.covered_m += (forward_mps * ahead_m + sideways_mps * left_m) / speed_mps
        if turn_radps:
            played.asked_rad += abs(turn_radps) * elapsed_s
            played.turned_rad += math.copysign(1, turn_radps) * turn_rad(before, after)
    elif played.goal_m is not None:
        played.asked_m = played.asked_m or math.dist(before[:2], played.goal_m)
        played.covered_m = played.asked_m - math.dist(after[:2], played.goal_m)
