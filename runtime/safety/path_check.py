"""Slides the robot along a path over the elevation map, to find how far it could go and still stand.

At each pose every foot needs support within its reach, and the trunk and the knees need room.
Distances along a path are those of the fastest foot.
"""

import math
from enum import IntEnum
from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import (
    CELL_M,
    ElevationMap,
    highest_near,
    lowest_near,
)
from visloco.runtime.perception.support import SAME_SURFACE_M, SupportCache, find_bridge, nearest_support
from visloco.runtime.record_types import Floats, Integers, Record
from visloco.runtime.records import State
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.clearance import check_clearance
from visloco.runtime.safety.crossing_limits import GROUNDS, CrossingLimits, Ground
from visloco.runtime.safety.twist import Pose, foot_speed_mps, usual_place, velocity_of
from visloco.runtime.vectors import UP, Vec, dot, level, norm, put, shorten, turn_z, vec

STATION_M = 0.04
ON_SUPPORT_M = 0.03  # A foot whose usual place is this near to support can simply stand there.
RECOVERY_SHARE = 0.4  # A foot that starts off its support must get nearer to it at this rate.
REJOINING_SHARE = 1.0
ON_THE_SPOT_SHARE = 0.2  # Of the fastest foot's speed, the trunk then has less than this.
RISE_COST = 0.9  # Each metre of rise shortens the longest step by this much.
ASIDE_M = 0.07  # Ground is sparse where a foot must step this far aside.
OBLIQUE, OBLIQUE_OFF_M = 0.65, 0.05  # So it is well inside a gap that is crossed at an angle of this sine.
WELL_SEEN_M = 0.36  # Further along, the map is too thin to tell sparse ground from plain gaps.
NARROW_M = 0.15
BOARD_SPAN_M = 0.2
TREAD_WITHIN_M = 0.1  # A high point this near to support of its own height is the edge of a step.
UNEVEN_M, STEEP_M = 0.06, 0.26  # Of the highest foot above the lowest.
FINDINGS = 4  # It takes so many to establish a kind of ground, since the map has holes and stray points.
# An oblique edge takes twice as many, since the first row of a field of piles looks like one.
WIDE_GAP_FINDINGS = 3
OBSTACLE_POINTS = 2  # A single high point may be noise.


class Blocker(IntEnum):
    NONE = 0
    NO_SUPPORT = 1
    OBSTACLE = 2
    TOO_STEEP = 3
    OBLIQUE_GAP = 4


class Path(Record):
    """What was found along a path."""

    free_m: float  # The distance to the first pose at which the robot could not stand. Infinite if none.
    blocker: int
    blocked_odom_m: Annotated[Floats, 3]
    blocked_towards_odom: Annotated[Floats, 3]  # The way that the blocked part was moving, of length 1.
    begins_m: Annotated[Floats, GROUNDS]  # Where each kind of ground is first met. Infinite if it is not.
    findings: Annotated[Integers, GROUNDS]
    wide_gap_m: float  # Where a foot first came over a wide gap at a flat angle, and how often one has.
    wide_gaps: int
    boards: int  # How often a foot was over something that stands out of level ground.
    ground_m: Annotated[Floats, 4]  # The height of each foot's support, at the pose being checked.
    excused_m: Annotated[Floats, 4]  # How far off its support each foot started.


@kernel
def _in_odom(pose: Pose, point_heading_m: Vec) -> Vec:
    return level(pose.position_odom_m + turn_z(point_heading_m, pose.yaw_rad))


@kernel
def _meet(path: Path, ground: int, along_m: float) -> None:
    path.findings[ground] += 1
    if path.findings[ground] == (2 * FINDINGS if ground == Ground.OBLIQUE else FINDINGS):
        path.begins_m[ground] = max(along_m - STATION_M, 0.0)


@kernel
def _block(path: Path, blocker: int, along_m: float, place: Vec, towards: Vec) -> None:
    path.free_m, path.blocker = path.wide_gap_m if blocker == Blocker.OBLIQUE_GAP else along_m, blocker
    put(path.blocked_odom_m, place)
    put(path.blocked_towards_odom, towards * (1 / max(norm(towards), 1e-9)))


@kernel
def _is_narrow(cache: SupportCache, elevation: ElevationMap, support: Vec, yaw_rad: float) -> bool:
    """Whether a piece of support ends soon on both its left and its right, as the top of a pile does."""
    for side in (-1.0, 1.0):
        beside = support + turn_z(Vec(0.0, side * NARROW_M, 0.0), yaw_rad)
        if not math.isnan(nearest_support(cache, elevation, beside, 2 * CELL_M, UNEVEN_M).z):
            return False
    return True


@kernel
def _is_board(elevation: ElevationMap, top: Vec, yaw_rad: float) -> bool:
    """Whether the ground is a little lower both before a point and after it. That is not so on a stair."""
    for side in (-1.0, 1.0):
        beside = top + turn_z(Vec(side * BOARD_SPAN_M, 0.0, 0.0), yaw_rad)
        if not UNEVEN_M < top.z - highest_near(elevation, beside, 1) < BOARD_SPAN_M:
            return False
    return True


@kernel
def _check_foot(
    path: Path,
    limits: CrossingLimits,
    cache: SupportCache,
    elevation: ElevationMap,
    leg: int,
    place: Vec,
    yaw_rad: float,
    along_m: float,
    bridge_m: float,
    is_on_the_spot: bool,
) -> int:
    """What keeps a foot from being set at or near `place`, which lies at the height of its last support."""
    way = nearest_support(cache, elevation, place, math.sqrt(2) * limits.reach_m, limits.step_m)
    off_m, way_heading = norm(level(way)), turn_z(way, -yaw_rad)
    if along_m == 0:
        path.excused_m[leg] = off_m if off_m < limits.reach_m else limits.reach_m
    excused_m = path.excused_m[leg] + CELL_M - RECOVERY_SHARE * along_m
    if not max(abs(way_heading.x), abs(way_heading.y)) <= limits.reach_m:
        return Blocker.NONE.value if along_m == 0 else Blocker.NO_SUPPORT.value
    if along_m > 0 and way.z < -limits.step_down_m:
        return Blocker.TOO_STEEP.value
    path.ground_m[leg] = ground_m = place.z + way.z
    highest_m = highest_near(elevation, place, 1)
    if highest_m > ground_m + UNEVEN_M:
        _meet(path, Ground.STEPS.value, along_m)
    if off_m > 0 and lowest_near(elevation, place, 1) < ground_m - UNEVEN_M:
        _meet(path, Ground.GAPS.value, along_m)
    path.boards += _is_board(elevation, level(place) + UP * highest_m, yaw_rad)
    if off_m <= ON_SUPPORT_M and highest_m <= ground_m + limits.step_over_m:
        return Blocker.NONE.value
    bridge = find_bridge(cache, elevation, level(place) + UP * ground_m, bridge_m, limits.step_m, RISE_COST)
    if bridge.span_m == math.inf:
        return Blocker.NONE.value if off_m <= excused_m else Blocker.NO_SUPPORT.value
    _meet(path, Ground.GAPS.value, along_m)
    if along_m < WELL_SEEN_M:
        is_aside = abs(way_heading.y) > ASIDE_M
        is_oblique = off_m > OBLIQUE_OFF_M and abs(math.sin(bridge.heading_rad - yaw_rad)) > OBLIQUE
        if _is_narrow(cache, elevation, place + way, yaw_rad):
            _meet(path, Ground.SPARSE.value, along_m)
        elif is_aside or is_oblique:
            _meet(path, Ground.OBLIQUE.value, along_m)
            if not is_on_the_spot and abs(way_heading.y) > max(limits.edge_reach_m, excused_m):
                return Blocker.NO_SUPPORT.value
            if not is_on_the_spot and bridge.span_m > limits.oblique_bridge_m and off_m > excused_m:
                path.wide_gap_m, path.wide_gaps = min(path.wide_gap_m, along_m), path.wide_gaps + 1
                if path.wide_gaps >= WIDE_GAP_FINDINGS and path.findings[Ground.SPARSE.value] == 0:
                    return Blocker.OBLIQUE_GAP.value
    if along_m == 0 or highest_m <= bridge.top_m + limits.step_over_m:
        return Blocker.NONE.value
    if _relief_m(path.ground_m)[0] < -UNEVEN_M:
        return (
            Blocker.NONE.value
        )  # Going down, it is the last tread's edge, or a glimpse of a calf above that.
    top = level(place) + UP * highest_m
    is_tread = not math.isnan(nearest_support(cache, elevation, top, TREAD_WITHIN_M, SAME_SURFACE_M).z)
    return (
        Blocker.NONE.value if is_tread and highest_m <= ground_m + limits.step_m else Blocker.OBSTACLE.value
    )


@kernel
def _relief_m(ground_m: Floats) -> tuple[float, float]:
    """How much higher the front feet stand than the rear ones, and the most that left and right differ."""
    rise_m = (ground_m[0] + ground_m[1] - ground_m[2] - ground_m[3]) / 2
    return float(rise_m), float(max(abs(ground_m[0] - ground_m[1]), abs(ground_m[2] - ground_m[3])))


@kernel
def _check_relief(path: Path, robot: Robot, limits: CrossingLimits, along_m: float) -> bool:
    """Note how uneven the stance is, and return whether the robot can stand so."""
    rise_m, roll_m = _relief_m(path.ground_m)
    if max(abs(rise_m), roll_m) > UNEVEN_M * robot.length_scale:
        _meet(path, Ground.STEPS.value, along_m)
    if abs(rise_m) > STEEP_M * robot.length_scale:
        _meet(path, Ground.CLIMB.value if rise_m > 0 else Ground.DESCENT.value, along_m)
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
            blocker = _check_foot(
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
            _meet(path, Ground.STEPS.value, along_m)
        if obstacles >= OBSTACLE_POINTS:
            _block(path, Blocker.OBSTACLE.value, along_m, clearance.obstacle_odom_m, towards)
            return
        stride = turn_z(level(twist), pose.yaw_rad + twist.z * STATION_M / 2) * STATION_M
        rejoining = shorten(to_path, REJOINING_SHARE * STATION_M)
        to_path = to_path - rejoining
        pose = Pose(pose.position_odom_m + stride + rejoining, pose.yaw_rad + twist.z * STATION_M)
