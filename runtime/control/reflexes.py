"""Reflexes against what the cameras cannot see: giving way to an obstacle, and halting after a push.

In both cases the robot first gets its feet under it. Only then does it raise the fault that ends the walk.
"""

from typing import Annotated

from visloco.runtime.control.estimate import Estimate, position, velocity
from visloco.runtime.control.outside_force import OutsideForce
from visloco.runtime.control.steering import Steering, restart_path
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.records import Action, Mode
from visloco.runtime.robot.kinematics import hip_ahead_m
from visloco.runtime.robot.model import GRAVITY_MPS2, Robot
from visloco.runtime.safety.modes import Modes
from visloco.runtime.vectors import YAW, ZERO, Vec, dot, level, norm, put, shorten, turn_z, vec

# The robot is blocked by a hard knock, or by a light but lasting press. For each, the resistance above a
# share of its weight is summed over time. A calf that brushes a stair stays under both.
IGNORED_WEIGHT_SHARE = (0.11, 0.06)
BLOCKING_S = (0.009, 0.024)  # Each sum is given as the time in which the whole weight would reach it.
LEAST_OPPOSING_SHARE = 0.25  # A force that opposes the command by less than this share of itself is a push.
SLOWEST_MPS = 0.005

RETREAT_MPS, RETREAT_S = 0.15, 0.45
# On a field of narrow footholds, the robot may shift by one row of its own accord.
OFF_LINE_M, SPARSE_OFF_LINE_M = 0.28, 0.36
ROW_SLANT = 0.1  # It may also follow a row that leaves its line by this much for each metre.
LINE_MPS = 0.05  # A slower command has no line to speak of, so any drift from its place counts.
CALM_MPS, CALM_S = 0.3, 0.25
LONGEST_CATCH_S = 1.5


class Reflexes(Record):
    pressed_s: Annotated[Floats, 2]
    off_line_odom_m: Annotated[Floats, 3]
    faults: int  # These are raised once the robot has caught itself.
    catching_s: float
    calm_s: float
    retreat: Annotated[Floats, 3]  # The command that takes the place of the operator's until then.


@kernel
def react(
    reflexes: Reflexes,
    steering: Steering,
    outside: OutsideForce,
    estimate: Estimate,
    modes: Modes,
    action: Action,
    robot: Robot,
) -> int:
    """Returns the faults."""
    if modes.faults:  # Another fault, such as that of a caught leg, says better why the walk has ended.
        _finish(reflexes)
        return 0
    if modes.mode != Mode.WALKING:
        return _finish(reflexes)
    if not reflexes.faults:
        if _is_blocked(reflexes, _resistance_n(outside, steering, estimate, robot), estimate.step_s, robot):
            reflexes.faults = Fault.BLOCKED.value
            _give_way(reflexes, steering, estimate, robot)
        elif _is_off_line(reflexes, steering, estimate, action.sparse_ground, robot):
            reflexes.faults = Fault.PUSHED.value
            put(steering.point_odom_m, position(estimate))
        return 0
    return _finish(reflexes) if _has_caught_itself(reflexes, estimate, robot) else 0


@kernel
def _finish(reflexes: Reflexes) -> int:
    faults, reflexes.faults = reflexes.faults, 0
    reflexes.pressed_s[0] = reflexes.pressed_s[1] = reflexes.catching_s = reflexes.calm_s = 0.0
    put(reflexes.off_line_odom_m, ZERO)
    put(reflexes.retreat, ZERO)
    return faults


@kernel
def _hip_speed_mps(command: Vec, robot: Robot) -> float:
    return norm(level(command)) + abs(command.z) * hip_ahead_m(robot)


@kernel
def _resistance_n(outside: OutsideForce, steering: Steering, estimate: Estimate, robot: Robot) -> float:
    """The part of the outside force and moment that works against the command."""
    command, force_n = vec(steering.command), turn_z(vec(outside.force_odom_n), -estimate.rpy_rad[YAW])
    power_w = dot(force_n, level(command)) + outside.moment_nm * command.z
    resistance_n = -power_w / max(_hip_speed_mps(command, robot), SLOWEST_MPS)
    return resistance_n if resistance_n > LEAST_OPPOSING_SHARE * norm(force_n) else 0.0


@kernel
def _is_blocked(reflexes: Reflexes, resistance_n: float, step_s: float, robot: Robot) -> bool:
    share, blocked = resistance_n / (robot.mass_kg * GRAVITY_MPS2), False
    for i in range(len(BLOCKING_S)):
        reflexes.pressed_s[i] = max(reflexes.pressed_s[i] + (share - IGNORED_WEIGHT_SHARE[i]) * step_s, 0.0)
        if reflexes.pressed_s[i] > BLOCKING_S[i] * robot.time_scale:
            blocked = True
    return blocked


@kernel
def _give_way(reflexes: Reflexes, steering: Steering, estimate: Estimate, robot: Robot) -> None:
    """Turn back at once along the way that the robot came, since it knows that ground."""
    command = vec(steering.command)
    retreat = command * (-RETREAT_MPS * robot.speed_scale / max(_hip_speed_mps(command, robot), SLOWEST_MPS))
    restart_path(steering, estimate)
    put(steering.command, retreat)
    put(reflexes.retreat, retreat)


@kernel
def _is_off_line(
    reflexes: Reflexes, steering: Steering, estimate: Estimate, is_sparse: bool, robot: Robot
) -> bool:
    """To be ahead of the command or behind it is no matter, as long as it is on the same line."""
    asked_mps = turn_z(level(vec(steering.command)), steering.yaw_rad)
    off_m = vec(reflexes.off_line_odom_m) + (level(velocity(estimate)) - asked_mps) * estimate.step_s
    if norm(asked_mps) > LINE_MPS * robot.speed_scale:
        off_m = off_m - asked_mps * (dot(off_m, asked_mps) / dot(asked_mps, asked_mps))
    if is_sparse:
        off_m = off_m - shorten(off_m, ROW_SLANT * norm(asked_mps) * estimate.step_s)
    put(reflexes.off_line_odom_m, off_m)
    return norm(off_m) > (SPARSE_OFF_LINE_M if is_sparse else OFF_LINE_M) * robot.length_scale


@kernel
def _has_caught_itself(reflexes: Reflexes, estimate: Estimate, robot: Robot) -> bool:
    step_s = estimate.step_s / robot.time_scale
    calm = norm(level(velocity(estimate))) < CALM_MPS * robot.speed_scale
    reflexes.catching_s += step_s
    reflexes.calm_s = reflexes.calm_s + step_s if calm else 0.0
    return reflexes.catching_s > (RETREAT_S if reflexes.calm_s > CALM_S else LONGEST_CATCH_S)
