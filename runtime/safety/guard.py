"""The guard lets the robot walk on only while it could still stop on its feet.

If it could not, the guard slows it down. Where the ground needs it, the guard rules a gait out. Only when no
speed is safe does it halt the robot. It never chooses a foothold.
"""

import math
from typing import Annotated

from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.perception.camera_view import CameraView, seen_through
from visloco.runtime.perception.elevation_map import ElevationMap, highest_near
from visloco.runtime.perception.frames import SEEN_THROUGH_M, CameraMemory
from visloco.runtime.perception.support import SupportCache
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.records import POLICY_PERIOD_S, Action, LegState, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.crossing_limits import GAIT_COUNT, GROUNDS, CrossingLimits, Ground
from visloco.runtime.safety.path_check import Blocker, Path, check_path
from visloco.runtime.safety.twist import foot_speed_mps
from visloco.runtime.vectors import UP, Vec, clamp, cross, dot, level, norm, turn_z, vec

# In each gait, the feet are already bound for where the robot will be after about this long.
REACTION_S = (0.22, 0.22, 0.5)
BRAKING_MPS2 = 1.6  # This is less than control brakes with.
# It halts this far short of the first pose that it could not stand in. Before a hazard that it has seen,
# it keeps further back, which leaves it room to turn round.
STANDOFF_M, HAZARD_STANDOFF_M = 0.09, 0.13
CREEP_M = 0.04  # It slows as if it had to stop this much later, or it would never quite get there.
LOOK_FURTHER_M = 0.2
# The robot may walk this far beside the commanded path, and further where rows of piles leave it no choice.
WEAVING_M, SPARSE_WEAVING_M = 0.07, 0.24
PATIENCE_S = 0.3  # A way that is blocked for less may have been blocked by a ghost.
FORGIVING_SHARE = 0.4  # A way that is clear only now and then still ends in a halt.
STRAIGHT_SHARE = 0.93  # Of the fastest foot's speed, a straight walk has this much in its forward speed.
NEAR_HAZARD_M = 0.3
RULED_OUT_M = 0.4  # Every change of gait is a small risk, so the robot does not change back sooner.
RECALL_S = 0.8  # A kind of ground is not found at every look, so it counts for this long after the last.
SLOWEST_MPS = 0.005
COASTING_MPS = 0.15  # Any faster, and the way that it still goes matters as well as the way that is asked.
SAME_WAY_SHARE = 0.1
PUSHED_MPS, RECOVERY_S = 0.4, 0.8
LANDING_NEXT_S = 0.36
MOST_ASIDE_M, MOST_ASIDE_TOGETHER_M = 0.155, 0.19
SPARSE_STRAIN = 1.35  # Among piles, it takes this much more to change from one row to the next.
NEWCOMER_POINTS = 8
NEWCOMER_MARGIN_M = 0.1
VOID_PAST_M, VOID_BELOW_M, VOID_ASIDE_M = (0.12, 0.22), 0.08, (-0.06, 0.0, 0.06)


class Guard(Record):
    enabled: bool
    recovered_s: float  # When the last push will be over.
    blocked_s: float  # It grows while the way is blocked, and shrinks more slowly while it is clear.
    recalled_m: Annotated[Floats, GROUNDS]  # How far ahead each kind of ground was found, less the way since.
    recalled_until_s: Annotated[Floats, GROUNDS]
    ruled_out_m: Annotated[Floats, GAIT_COUNT]  # For how much further each gait stays ruled out.
    asked: Path
    other: Path  # Room for a second check.


@kernel
def stopping_distance_m(speed_mps: float, gait: int) -> float:
    return speed_mps * REACTION_S[gait] + speed_mps**2 / (2 * BRAKING_MPS2)


@kernel
def _approach_speed_mps(distance_m: float, final_mps: float, gait: int) -> float:
    """The top speed from which the robot can slow to `final_mps` within a distance."""
    lag_mps = BRAKING_MPS2 * REACTION_S[gait]
    speed_mps = math.sqrt(lag_mps**2 + final_mps**2 + 2 * BRAKING_MPS2 * distance_m) - lag_mps
    return max(speed_mps, final_mps)


@kernel
def is_catching_push(guard: Guard, state: State) -> bool:
    """A robot that has been pushed must catch itself, whether it has seen the ground there or not."""
    error_mps = turn_z(vec(state.velocity_odom_mps), -state.rpy_rad[2]) - vec(state.command_heading)
    if norm(level(error_mps)) > PUSHED_MPS:
        guard.recovered_s = state.time_s + RECOVERY_S
    return state.time_s < guard.recovered_s


@kernel
def _allowed_share(limits: CrossingLimits, ground: int, gait: int, twist: Vec) -> float:
    """How much of a twist is safe on one kind of ground. A gait that is ruled out will become a trot."""
    forward_mps = limits.forward_mps[ground, gait] or limits.forward_mps[ground, 0]
    along = twist.x / forward_mps if twist.x > 0 else twist.x / limits.backward_mps[ground]
    aside, turn = twist.y / limits.sideways_mps[ground], twist.z / limits.turn_radps[ground]
    return 1 / max(math.sqrt(along**2 + aside**2 + turn**2), 1e-3)


@kernel
def _safe_speed_mps(
    path: Path, robot: Robot, limits: CrossingLimits, gait: int, twist: Vec, standoff_m: float
) -> float:
    """The top speed of the fastest foot along a path that has been checked."""
    room_m = path.free_m - standoff_m
    speed_mps = _approach_speed_mps(room_m + CREEP_M, 0.0, gait) if room_m > 0 else 0.0
    for ground in range(GROUNDS):
        if path.begins_m[ground] < math.inf:
            there_mps = foot_speed_mps(robot, twist) * _allowed_share(limits, ground, gait, twist)
            # A foot reaches out for the first step, so the robot must be slow before it gets there.
            early_m = limits.reach_m if Ground.STEPS <= ground <= Ground.DESCENT else 0.0
            before_m = max(path.begins_m[ground] - early_m, 0.0)
            speed_mps = min(speed_mps, _approach_speed_mps(before_m, there_mps, gait))
    return speed_mps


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
def _is_rough(path: Path) -> bool:
    for ground in range(GROUNDS):  # noqa: SIM110
        if ground != Ground.LEVEL and path.begins_m[ground] < math.inf:
            return True
    return False


@kernel
def _room_before_newcomer_m(robot: Robot, front: CameraMemory, state: State, twist: Vec) -> float:
    """Something that has just stepped into view is not yet on the map, but the robot slows for it."""
    away = turn_z(vec(front.newcomer_odom_m) - vec(state.position_odom_m), -state.rpy_rad[2])
    half_width_m = abs(robot.hip_body_m[0, 1]) + robot.thigh_offset_m + 2 * NEWCOMER_MARGIN_M
    if front.newcomers < NEWCOMER_POINTS or twist.x <= 0 or abs(away.y) > half_width_m:
        return math.inf
    return max(away.x - robot.trunk_size_m[0] / 2 - NEWCOMER_MARGIN_M, 0.0)


@kernel
def _sees_void(view: CameraView, edge: Vec, ahead: Vec) -> bool:
    """Whether the camera sees through where the ground would go on. Else it may only be hidden."""
    for left_m in VOID_ASIDE_M:
        place, is_void = edge + cross(UP, ahead) * left_m - UP * VOID_BELOW_M, True
        for past_m in VOID_PAST_M:
            is_void &= seen_through(view, place + ahead * past_m, SEEN_THROUGH_M)
        if is_void:
            return True
    return False


@kernel
def _fault_of(path: Path, elevation: ElevationMap, view: CameraView) -> int:
    place, towards = vec(path.blocked_odom_m), vec(path.blocked_towards_odom)
    if path.blocker == Blocker.NONE:
        return 0
    if path.blocker == Blocker.OBLIQUE_GAP:
        return Fault.DROP.value
    if path.blocker == Blocker.TOO_STEEP:
        return Fault.TOO_STEEP.value
    if path.blocker == Blocker.OBSTACLE or highest_near(elevation, place, 4) > place.z + VOID_BELOW_M:
        return Fault.WALL.value
    return Fault.DROP.value if _sees_void(view, place, towards) else Fault.UNSEEN_GROUND.value


@kernel
def _lacks_foothold(action: Action, state: State) -> bool:
    """Whether a leg that is about to lift has nowhere to go."""
    for leg in range(4):
        if (
            state.leg_state[leg] == LegState.STANCE
            and state.phase[leg] > 0.9
            and not action.foothold_seen[leg]
        ):
            return True
    return False


@kernel
def _is_strained(action: Action, state: State, robot: Robot) -> bool:
    """Whether the next feet to land have been sent so far aside that the trunk would tip off them."""
    total_m, scale = 0.0, robot.length_scale * (SPARSE_STRAIN if action.sparse_ground else 1.0)
    for leg in range(4):
        if state.touchdown_in_s[leg] < LANDING_NEXT_S * robot.time_scale:
            offset = vec(action.foothold_odom_m[leg]) - vec(state.neutral_odom_m[leg])
            aside_m = turn_z(offset, -state.rpy_rad[2]).y / scale
            if abs(aside_m) > MOST_ASIDE_M:
                return True
            total_m += aside_m
    return abs(total_m) > MOST_ASIDE_TOGETHER_M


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
    fault = _fault_of(guard.asked, elevation, front.latest)
    standoff_m = STANDOFF_M if fault == Fault.UNSEEN_GROUND else HAZARD_STANDOFF_M
    is_blocked = guard.asked.free_m <= standoff_m
    safe_mps = _safe_speed_mps(guard.asked, robot, limits, state.gait, asked, standoff_m)
    safe_mps = min(
        safe_mps, _approach_speed_mps(_room_before_newcomer_m(robot, front, state, asked), 0.0, state.gait)
    )

    turned_mps = foot_speed_mps(robot, going - asked * (going_mps / asked_mps))
    if going_mps > COASTING_MPS and turned_mps > SAME_WAY_SHARE * going_mps and dot(going, asked) > 0:
        length_m = stopping_distance_m(going_mps, state.gait)
        check_path(guard.other, robot, limits, cache, elevation, state, going, length_m, WEAVING_M)
        safe_mps = min(safe_mps, _safe_speed_mps(guard.other, robot, limits, state.gait, going, STANDOFF_M))
    is_strained = _is_strained(action, state, robot) and not is_catching_push(guard, state)
    action.slowdown = 1.0 if is_strained else 1 - min(safe_mps / asked_mps, 1.0)
    action.rough_ground = _is_rough(guard.asked)
    action.sparse_ground = guard.asked.begins_m[Ground.SPARSE.value] < math.inf
    is_near_hazard = fault != Fault.UNSEEN_GROUND and guard.asked.free_m < NEAR_HAZARD_M
    is_awkward = is_near_hazard or (action.rough_ground and asked.x < STRAIGHT_SHARE * asked_mps)
    _rule_out_gaits(action, guard, limits, is_awkward, going_mps * POLICY_PERIOD_S)

    is_held_up = is_blocked or is_strained or _lacks_foothold(action, state)
    if not _has_lost_patience(guard, is_held_up and not is_catching_push(guard, state)):
        return 0
    if is_strained and not is_blocked:
        return Fault.DROP.value
    return fault if is_blocked else Fault.UNSEEN_GROUND.value
