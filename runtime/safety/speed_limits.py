"""How fast the robot may go along a path that has been checked. Speeds are those of the fastest foot."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.perception.frames import CameraMemory
from visloco.runtime.records import State
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.crossing_limits import GROUNDS, CrossingLimits, Ground
from visloco.runtime.safety.path import Path
from visloco.runtime.safety.twist import foot_speed_mps
from visloco.runtime.vectors import Vec, turn_z, vec

# In each gait, the feet are already bound for where the robot will be after about this long.
REACTION_S = (0.22, 0.22, 0.5)
BRAKING_MPS2 = 1.6  # This is less than control brakes with.
CREEP_M = 0.04  # It slows as if it had to stop this much later, or it would never quite get there.
NEWCOMER_POINTS = 8
NEWCOMER_MARGIN_M = 0.1


@kernel
def stopping_distance_m(speed_mps: float, gait: int) -> float:
    return speed_mps * REACTION_S[gait] + speed_mps**2 / (2 * BRAKING_MPS2)


@kernel
def approach_speed_mps(distance_m: float, final_mps: float, gait: int) -> float:
    """The top speed from which the robot can slow to `final_mps` within a distance."""
    lag_mps = BRAKING_MPS2 * REACTION_S[gait]
    speed_mps = math.sqrt(lag_mps**2 + final_mps**2 + 2 * BRAKING_MPS2 * distance_m) - lag_mps
    return max(speed_mps, final_mps)


@kernel
def _allowed_share(limits: CrossingLimits, ground: int, gait: int, twist: Vec) -> float:
    """How much of a twist is safe on one kind of ground. A gait that is ruled out will become a trot."""
    forward_mps = limits.forward_mps[ground, gait] or limits.forward_mps[ground, 0]
    along = twist.x / forward_mps if twist.x > 0 else twist.x / limits.backward_mps[ground]
    aside, turn = twist.y / limits.sideways_mps[ground], twist.z / limits.turn_radps[ground]
    return 1 / max(math.sqrt(along**2 + aside**2 + turn**2), 1e-3)


@kernel
def safe_speed_mps(
    path: Path, robot: Robot, limits: CrossingLimits, gait: int, twist: Vec, standoff_m: float
) -> float:
    """The top speed of the fastest foot along a path that has been checked."""
    room_m = path.free_m - standoff_m
    speed_mps = approach_speed_mps(room_m + CREEP_M, 0.0, gait) if room_m > 0 else 0.0
    for ground in range(GROUNDS):
        if path.begins_m[ground] < math.inf:
            there_mps = foot_speed_mps(robot, twist) * _allowed_share(limits, ground, gait, twist)
            # A foot reaches out for the first step, so the robot must be slow before it gets there.
            early_m = limits.reach_m if Ground.STEPS <= ground <= Ground.DESCENT else 0.0
            before_m = max(path.begins_m[ground] - early_m, 0.0)
            speed_mps = min(speed_mps, approach_speed_mps(before_m, there_mps, gait))
    return speed_mps


@kernel
def room_before_newcomer_m(robot: Robot, front: CameraMemory, state: State, twist: Vec) -> float:
    """Something that has just stepped into view is not yet on the map, but the robot slows for it."""
    away = turn_z(vec(front.newcomer_odom_m) - vec(state.position_odom_m), -state.rpy_rad[2])
    half_width_m = abs(robot.hip_body_m[0, 1]) + robot.thigh_offset_m + 2 * NEWCOMER_MARGIN_M
    if front.newcomers < NEWCOMER_POINTS or twist.x <= 0 or abs(away.y) > half_width_m:
        return math.inf
    return max(away.x - robot.trunk_size_m[0] / 2 - NEWCOMER_MARGIN_M, 0.0)
