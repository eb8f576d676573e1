"""The guard lets the robot walk on only while it could still stop on its feet.

If it could not, the guard slows it down. Where the ground needs it, the guard rules a gait out. Only when no
speed is safe does it halt the robot. It never chooses a foothold.
"""

import math
from typing import Annotated

from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import ElevationMap
from visloco.runtime.perception.frames import CameraMemory
from visloco.runtime.perception.support import SupportCache
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.records import POLICY_PERIOD_S, Action, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.crossing_limits import GAIT_COUNT, GROUNDS, CrossingLimits, Ground
from visloco.runtime.safety.halt_causes import fault_of, is_strained, lacks_foothold
from visloco.runtime.safety.path import Blocker, Path
from visloco.runtime.safety.path_check import check_path
from visloco.runtime.safety.speed_limits import (
    approach_speed_mps,
    room_before_newcomer_m,
    safe_speed_mps,
    stopping_distance_m,
)
from visloco.runtime.safety.twist import foot_speed_mps
from visloco.runtime.vectors import Vec, clamp, dot, level, norm, put, turn_z, vec

# It halts this far short of the first pose that it could not stand in. Before a hazard, or where the cameras
# cannot tell if there is one, it keeps further back. That also leaves it room to turn round.
STANDOFF_M, HAZARD_STANDOFF_M = 0.09, 0.13
LOOK_FURTHER_M = 0.2
# The robot may walk this far beside the commanded path, and further where rows of piles leave it no choice.
WEAVING_M, SPARSE_WEAVING_M = 0.07, 0.24
PATIENCE_S = 0.3  # A way that is blocked for less may have been blocked by a ghost.
STRAIN_PATIENCE_S = 0.09  # A policy may change its mind about a foothold, and braking has risks of its own.
FORGIVING_SHARE = 0.4  # A way that is clear only now and then still ends in a halt.
STRAIGHT_SHARE = 0.93  # Of the fastest foot's speed, a straight walk has this much in its forward speed.
BLINDING_M = 0.35
BOARD_FINDINGS = 2
NEAR_HAZARD_M, SAME_HAZARD_M = 0.3, 0.3
RULED_OUT_M = 0.4  # Every change of gait is a small risk, so the robot does not change back sooner.
RECALL_S = 0.8  # A kind of ground is not found at every look, so it counts for this long after the last.
SLOWEST_MPS = 0.005
COASTING_MPS = 0.15  # Any faster, and the way that it still goes matters as well as the way that is asked.
SAME_WAY_SHARE = 0.1
PUSHED_MPS, RECOVERY_S = 0.4, 0.8


class Guard(Record):
    enabled: bool
    recovered_s: float  # When the last push will be over.
    blocked_s: float  # It grows while the way is blocked, and shrinks more slowly while it is clear.
    recalled_m: Annotated[Floats, GROUNDS]  # How far ahead each kind of ground was found, less the way since.
    recalled_until_s: Annotated[Floats, GROUNDS]
    ruled_out_m: Annotated[Floats, GAIT_COUNT]  # For how much further each gait stays ruled out.
    tall_until_s: float
    hazard: int  # The fault of the last drop or wall that was seen, and its place.
    hazard_odom_m: Annotated[Floats, 3]
    asked: Path
    other: Path  # Room for a second check.


@kernel
def is_catching_push(guard: Guard, state: State) -> bool:
    """A robot that has been pushed must catch itself, whether it has seen the ground there or not."""
    error_mps = turn_z(vec(state.velocity_odom_mps), -state.rpy_rad[2]) - vec(state.command_heading)
    if norm(level(error_mps)) > PUSHED_MPS:
        guard.recovered_s = state.time_s + RECOVERY_S
    return state.time_s < guard.recovered_s


@kernel
def _recall_ground(guard: Guard, travelled_m: float, time_s: float) -> None:
    """Add to the asked path the kinds of ground that it held a moment ago."""
    begins_m = guard.asked.begins_m
    for ground in range(GROUNDS):
        recalled_m = math.inf
        if time_s < guard.recalled_until_s[ground]:
            recalled_m = max(guard.recalled_m[ground] - travelled_m, 0.0)
        if begins_m[ground] <= recalled_m + LOOK_FURTHER_M and begins_m[ground] < math.inf:
            guard.recalled_until_s[ground] = time_s + RECALL_S
        guard.recalled_m[ground] = begins_m[ground] = min(begins_m[ground], recalled_m)
    # The rows of a field of piles are edges along the way too, but the policy knows those.
    sparse, oblique = Ground.SPARSE.value, Ground.OBLIQUE.value
    if begins_m[sparse] < math.inf:
        begins_m[sparse], begins_m[oblique] = min(begins_m[sparse], begins_m[oblique]), math.inf


@kernel
def _rule_out_gaits(
    action: Action, guard: Guard, limits: CrossingLimits, is_awkward: bool, travelled_m: float
) -> None:
    """Only a gait that can follow an edge can also manoeuvre on rough ground, or come up to a hazard."""
    for gait in range(GAIT_COUNT):
        is_unfit = is_awkward and limits.forward_mps[Ground.OBLIQUE.value, gait] == 0
        for ground in range(GROUNDS):
            is_unfit |= guard.asked.begins_m[ground] < math.inf and limits.forward_mps[ground, gait] == 0
        guard.ruled_out_m[gait] = RULED_OUT_M if is_unfit else guard.ruled_out_m[gait] - travelled_m
        action.gait_ruled_out[gait] = guard.ruled_out_m[gait] > 0


@kernel
def _describe_ground(action: Action, path: Path) -> None:
    action.sparse_ground = path.begins_m[Ground.SPARSE.value] < math.inf
    action.difficult_ground = False
    for ground in range(Ground.SPARSE.value, GROUNDS):
        action.difficult_ground |= path.begins_m[ground] < math.inf
    action.rough_ground = action.difficult_ground or path.begins_m[Ground.GAPS.value] < math.inf


@kernel
def _recall_hazard(guard: Guard, fault: int) -> int:
    """A drop may pass out of the camera's view as the robot comes up to it. It is a drop all the same."""
    place = vec(guard.asked.blocked_odom_m)
    if fault == Fault.DROP or fault == Fault.WALL:
        guard.hazard = fault
        put(guard.hazard_odom_m, place)
    is_known = guard.hazard != 0 and norm(level(place - vec(guard.hazard_odom_m))) < SAME_HAZARD_M
    return guard.hazard if fault == Fault.UNSEEN_GROUND and is_known else fault


@kernel
def _stand_tall_over_boards(action: Action, guard: Guard, limits: CrossingLimits, time_s: float) -> None:
    if guard.asked.boards >= BOARD_FINDINGS:
        guard.tall_until_s = time_s + RECALL_S
    if time_s < guard.tall_until_s:
        action.height_m = max(action.height_m, limits.tall_m)


@kernel
def _has_lost_patience(guard: Guard, is_held_up: bool) -> bool:
    change_s = POLICY_PERIOD_S if is_held_up else -FORGIVING_SHARE * POLICY_PERIOD_S
    guard.blocked_s = clamp(guard.blocked_s + change_s, 0.0, PATIENCE_S)
    return guard.blocked_s >= PATIENCE_S


@kernel
def _try_weaving(
    guard: Guard,
    robot: Robot,
    limits: CrossingLimits,
    cache: SupportCache,
    elevation: ElevationMap,
    state: State,
    length_m: float,
) -> None:
    """Take a path that keeps further from the commanded one, if it leads further."""
    asked, weaving_m = vec(state.request_heading), SPARSE_WEAVING_M * robot.length_scale
    check_path(guard.other, robot, limits, cache, elevation, state, asked, length_m, weaving_m)
    if guard.other.free_m > guard.asked.free_m:
        guard.asked = guard.other


@kernel
def _coasting_speed_mps(
    path: Path,
    robot: Robot,
    limits: CrossingLimits,
    cache: SupportCache,
    elevation: ElevationMap,
    state: State,
) -> float:
    """The top speed along the way that the robot still goes, while it turns to a new command."""
    asked, going = vec(state.request_heading), vec(state.command_heading)
    going_mps = foot_speed_mps(robot, going)
    turned_mps = foot_speed_mps(robot, going - asked * (going_mps / foot_speed_mps(robot, asked)))
    if not (going_mps > COASTING_MPS and turned_mps > SAME_WAY_SHARE * going_mps and dot(going, asked) > 0):
        return math.inf
    length_m = stopping_distance_m(going_mps, state.gait)
    check_path(path, robot, limits, cache, elevation, state, going, length_m, WEAVING_M)
    return safe_speed_mps(path, robot, limits, state.gait, going, STANDOFF_M)


@kernel
def guard_walk(
    action: Action,
    guard: Guard,
    robot: Robot,
    limits: CrossingLimits,
    cache: SupportCache,
    elevation: ElevationMap,
    front: CameraMemory,
    state: State,
) -> int:
    """Set the action's slowdown and rule out gaits. Return the fault for which to halt, if there is one."""
    asked, going = vec(state.request_heading), vec(state.command_heading)
    asked_mps, going_mps = foot_speed_mps(robot, asked), foot_speed_mps(robot, going)
    if asked_mps < SLOWEST_MPS:
        guard.blocked_s = 0.0
        return 0
    length_m = stopping_distance_m(max(asked_mps, going_mps), state.gait) + LOOK_FURTHER_M
    check_path(guard.asked, robot, limits, cache, elevation, state, asked, length_m, WEAVING_M)
    is_sparse = state.time_s < guard.recalled_until_s[Ground.SPARSE.value]
    if is_sparse and guard.asked.blocker in (Blocker.NO_SUPPORT.value, Blocker.OBLIQUE_GAP.value):
        _try_weaving(guard, robot, limits, cache, elevation, state, length_m)
    _recall_ground(guard, going_mps * POLICY_PERIOD_S, state.time_s)
    _describe_ground(action, guard.asked)
    _stand_tall_over_boards(action, guard, limits, state.time_s)
    fault = _recall_hazard(guard, fault_of(guard.asked, elevation, front.latest))
    may_come_into_view = fault == Fault.UNSEEN_GROUND and asked.x >= abs(asked.y)
    standoff_m = STANDOFF_M if may_come_into_view else HAZARD_STANDOFF_M
    is_blocked = guard.asked.free_m <= standoff_m
    safe_mps = min(
        safe_speed_mps(guard.asked, robot, limits, state.gait, asked, standoff_m),
        approach_speed_mps(room_before_newcomer_m(robot, front, state, asked), 0.0, state.gait),
        _coasting_speed_mps(guard.other, robot, limits, cache, elevation, state),
    )
    strained = is_strained(action, state, robot) and not is_catching_push(guard, state)
    stays_strained = strained and guard.blocked_s >= STRAIN_PATIENCE_S
    action.slowdown = 1.0 if stays_strained else 1 - min(safe_mps / asked_mps, 1.0)
    is_near_hazard = fault != Fault.UNSEEN_GROUND and guard.asked.free_m < NEAR_HAZARD_M
    is_awkward = (
        is_near_hazard or stays_strained or (action.rough_ground and asked.x < STRAIGHT_SHARE * asked_mps)
    )
    _rule_out_gaits(action, guard, limits, is_awkward, going_mps * POLICY_PERIOD_S)

    is_held_up = is_blocked or strained or lacks_foothold(action, state)
    if not _has_lost_patience(guard, is_held_up and not is_catching_push(guard, state)):
        return 0
    if strained and not is_blocked:
        return Fault.DROP.value
    return fault if is_blocked else Fault.UNSEEN_GROUND.value


@kernel
def is_up_against_wall(guard: Guard, camera_odom_m: Vec) -> bool:
    """Whether a wall is so near to a camera that the camera may measure nothing."""
    return guard.hazard == Fault.WALL and norm(level(vec(guard.hazard_odom_m) - camera_odom_m)) < BLINDING_M
