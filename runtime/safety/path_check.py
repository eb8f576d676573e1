"""Slides the robot along a path over the elevation map, to find how far it could go and still stand.

At each pose every foot needs support within its reach, and the trunk and the knees need room.
"""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import (
    ElevationMap,
)
from visloco.runtime.perception.support import SupportCache
from visloco.runtime.records import State
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.clearance import check_clearance
from visloco.runtime.safety.crossing_limits import GROUNDS, CrossingLimits, Ground
from visloco.runtime.safety.foot_check import check_foot
from visloco.runtime.safety.path import FINDINGS, STATION_M, UNEVEN_M, Blocker, Path, meet, relief_m
from visloco.runtime.safety.twist import Pose, foot_speed_mps, usual_place, velocity_of
from visloco.runtime.vectors import UP, Vec, dot, level, norm, put, shorten, turn_z, vec

REJOINING_SHARE = 1.0
ON_THE_SPOT_SHARE = 0.2  # Of the fastest foot's speed, the trunk then has less than this.
STEEP_M = 0.26  # On a stair, the front feet stand this much above or below the rear ones.
OBSTACLE_POINTS = 2  # A single high point may be noise.


@kernel
def _in_odom(pose: Pose, point_heading_m: Vec) -> Vec:
    return level(pose.position_odom_m + turn_z(point_heading_m, pose.yaw_rad))


@kernel
def _block(path: Path, blocker: int, along_m: float, place: Vec, towards: Vec) -> None:
    path.free_m, path.blocker = path.wide_gap_m if blocker == Blocker.OBLIQUE_GAP else along_m, blocker
    put(path.blocked_odom_m, place)
    put(path.blocked_towards_odom, towards * (1 / max(norm(towards), 1e-9)))


@kernel
def _check_relief(path: Path, robot: Robot, limits: CrossingLimits, along_m: float) -> bool:
    """Note how uneven the stance is, and return whether the robot can stand so."""
    rise_m, roll_m = relief_m(path.ground_m)
    if max(abs(rise_m), roll_m) > UNEVEN_M * robot.length_scale:
        meet(path, Ground.STEPS.value, along_m)
    if abs(rise_m) > STEEP_M * robot.length_scale:
        meet(path, Ground.CLIMB.value if rise_m > 0 else Ground.DESCENT.value, along_m)
    return along_m == 0 or (abs(rise_m) <= limits.pitch_relief_m and roll_m <= limits.roll_relief_m)


@kernel
def _way_back_to_path(state: State, twist: Vec, weaving_m: float) -> Vec:
    """A policy shies away from a brink, so the commanded path is checked, or it would crab along it."""
    ahead, to_path = turn_z(level(twist), state.rpy_rad[2]), vec(state.to_path_odom_m)
    aside = to_path - ahead * (dot(to_path, ahead) / max(dot(ahead, ahead), 1e-9))
    return (aside - shorten(aside, weaving_m)) * min(norm(ahead), 1.0)


@kernel
def _start(path: Path, robot: Robot, state: State) -> None:
    path.free_m, path.blocker = math.inf, Blocker.NONE.value
    path.wide_gap_m, path.wide_gaps, path.boards = math.inf, 0, 0
    for ground in range(GROUNDS):
        path.begins_m[ground], path.findings[ground] = math.inf, 0
    path.begins_m[Ground.LEVEL.value] = 0.0
    for leg in range(4):
        path.ground_m[leg] = state.lift_off_odom_m[leg, 2] - robot.foot_radius_m
    for leg in range(4):
        if abs(path.ground_m[leg] - path.ground_m[leg - 1]) > 2 * UNEVEN_M * robot.length_scale:
            path.begins_m[Ground.STEPS.value], path.findings[Ground.STEPS.value] = 0.0, FINDINGS


@kernel
def check_path(
    path: Path,
    robot: Robot,
    limits: CrossingLimits,
    cache: SupportCache,
    elevation: ElevationMap,
    state: State,
    twist: Vec,
    length_m: float,
    weaving_m: float,
) -> None:
    """Follow a twist for `length_m`, or to the first pose at which the robot could not stand.

    The robot may stay `weaving_m` beside the commanded path, to suit its footholds.
    """
    _start(path, robot, state)
    twist = twist * (1 / foot_speed_mps(robot, twist))
    pose, obstacles = Pose(vec(state.position_odom_m), state.rpy_rad[2]), 0
    is_on_the_spot = norm(level(twist)) < ON_THE_SPOT_SHARE
    to_path = _way_back_to_path(state, twist, weaving_m)
    for station in range(math.ceil(length_m / STATION_M) + 1):
        along_m = station * STATION_M
        for leg in range(4):
            foot = usual_place(robot, leg, state.rpy_rad[1])
            place = _in_odom(pose, foot) + UP * path.ground_m[leg]
            way = velocity_of(foot, twist)
            bridge_m = limits.bridge_m if way.x > abs(way.y) else limits.side_bridge_m
            blocker = check_foot(
                path, limits, cache, elevation, leg, place, pose.yaw_rad, along_m, bridge_m, is_on_the_spot
            )
            if blocker != Blocker.NONE:
                _block(path, blocker, along_m, place, turn_z(way, pose.yaw_rad))
                return
        towards = turn_z(level(twist), pose.yaw_rad)
        if not _check_relief(path, robot, limits, along_m):
            _block(path, Blocker.TOO_STEEP.value, along_m, pose.position_odom_m, towards)
            return
        clearance = check_clearance(robot, limits, cache, elevation, pose, twist, path.ground_m)
        obstacles += clearance.obstacles
        if clearance.passes_over:
            meet(path, Ground.STEPS.value, along_m)
        if obstacles >= OBSTACLE_POINTS:
            _block(path, Blocker.OBSTACLE.value, along_m, clearance.obstacle_odom_m, towards)
            return
        stride = turn_z(level(twist), pose.yaw_rad + twist.z * STATION_M / 2) * STATION_M
        rejoining = shorten(to_path, REJOINING_SHARE * STATION_M)
        to_path = to_path - rejoining
        pose = Pose(pose.position_odom_m + stride + rejoining, pose.yaw_rad + twist.z * STATION_M)
