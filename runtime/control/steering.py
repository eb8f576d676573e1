"""Turns the operator's command into the velocity to walk at. It is ramped, and held to a path on the ground.

A command is a Vec of forward speed, sideways speed and yaw rate.
"""

import math
from typing import Annotated

from visloco.runtime.control.estimate import Estimate, position, velocity
from visloco.runtime.control.tuning import Tuning
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.robot.gaits import half_width_m, top_speed_mps, turn_lead_s
from visloco.runtime.robot.kinematics import hip_ahead_m
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import (
    UP,
    YAW,
    ZERO,
    Vec,
    approach,
    clamp,
    cross,
    dot,
    level,
    norm,
    put,
    shorten,
    turn_z,
    vec,
)

ACCELERATION_MPS2, BRAKING_MPS2 = 1.0, 2.0
YAW_ACCELERATION_RADPS2, YAW_BRAKING_RADPS2 = 2.0, 4.0
# The trunk may lag this far behind its place on the path. Any further lag is forgotten.
FORWARD_LAG_M, SIDEWAYS_LAG_M, YAW_LAG_RAD = 0.15, 0.4, 0.3
FORWARD_CATCH_UP_MPS, SIDEWAYS_CATCH_UP_MPS = 0.1, 0.12
SMOOTHING_S = 0.015


class Steering(Record):
    command: Annotated[Floats, 3]  # The operator's command, after ramping.
    slowdown: float  # The share of the request that the guard has taken off.
    point_odom_m: Annotated[Floats, 3]  # Where the trunk would be, had it obeyed exactly.
    yaw_rad: float
    yaw_rate_radps: float
    velocity_odom_mps: Annotated[Floats, 3]  # The command, plus what it takes to get back to the point.
    push_odom_mps: Annotated[Floats, 3]  # The part of the velocity error that one step cannot take out.
    smooth_odom_mps: Annotated[Floats, 3]  # The measured velocity, smoothed.


@kernel
def share_of_top_speed(command: Vec, gait: int, robot: Robot) -> float:
    """The speed of the fastest hip, as a share of the gait's top speed."""
    turn_radps = abs(command.z)
    forward_mps = abs(command.x) + turn_radps * half_width_m(robot, gait)
    sideways_mps = abs(command.y) + turn_radps * hip_ahead_m(robot)
    return math.hypot(forward_mps, sideways_mps) / top_speed_mps(robot, gait)


@kernel
def within_gait(command: Vec, gait: int, robot: Robot) -> Vec:
    """A command for the same path, slowed to the gait's top speed if need be."""
    return command * (1 / max(share_of_top_speed(command, gait, robot), 1.0))


@kernel
def restart_path(steering: Steering, estimate: Estimate) -> None:
    """Start a new path from the present pose, at rest."""
    put(steering.command, ZERO)
    steering.slowdown = 0.0
    put(steering.point_odom_m, position(estimate))
    steering.yaw_rad = estimate.rpy_rad[YAW]


@kernel
def steer(
    steering: Steering,
    estimate: Estimate,
    request: Vec,
    yaw_rate_offset_radps: float,
    gait: int,
    robot: Robot,
    tuning: Tuning,
) -> None:
    step_s = estimate.step_s
    command = _ramp(vec(steering.command), request * (1 - steering.slowdown), step_s)
    put(steering.command, command)
    steering.yaw_rate_radps = command.z + yaw_rate_offset_radps
    wanted_yaw_rad = steering.yaw_rad + steering.yaw_rate_radps * step_s
    steering.yaw_rad = approach(estimate.rpy_rad[YAW], wanted_yaw_rad, YAW_LAG_RAD)
    on_path = _follow_path(steering, estimate, gait, robot, tuning)

    # The robot gives way to a push, and walks at a velocity that it can reach in one step.
    smooth = vec(steering.smooth_odom_mps)
    smooth = smooth + (level(velocity(estimate)) - smooth) * min(step_s / SMOOTHING_S, 1.0)
    push = smooth - on_path - shorten(smooth - on_path, tuning.push_threshold_mps)
    put(steering.smooth_odom_mps, smooth)
    put(steering.push_odom_mps, push)
    put(steering.velocity_odom_mps, on_path + push)


@kernel
def _ramp(command: Vec, request: Vec, step_s: float) -> Vec:
    """All three parts arrive together, so the path keeps its shape while the robot speeds up or slows."""
    change = request - command
    linear_mps2 = BRAKING_MPS2 if dot(level(change), level(command)) < 0 else ACCELERATION_MPS2
    yaw_radps2 = YAW_BRAKING_RADPS2 if change.z * command.z < 0 else YAW_ACCELERATION_RADPS2
    needed_s = max(norm(level(change)) / linear_mps2, abs(change.z) / yaw_radps2)
    return request if needed_s <= step_s else command + change * (step_s / needed_s)


@kernel
def _follow_path(steering: Steering, estimate: Estimate, gait: int, robot: Robot, tuning: Tuning) -> Vec:
    """Move the path's point on by one tick, and return the velocity that keeps up with it."""
    command, yaw_rad = level(vec(steering.command)), steering.yaw_rad
    lag = turn_z(vec(steering.point_odom_m) - position(estimate), -yaw_rad) + command * estimate.step_s
    lag = _within(
        lag, FORWARD_LAG_M * robot.length_scale * (1 - steering.slowdown), SIDEWAYS_LAG_M * robot.length_scale
    )
    put(steering.point_odom_m, position(estimate) + turn_z(lag, yaw_rad))
    catch_up = _within(
        Vec(tuning.forward_path_gain * lag.x, tuning.sideways_path_gain * lag.y, 0.0),
        FORWARD_CATCH_UP_MPS * robot.speed_scale,
        SIDEWAYS_CATCH_UP_MPS * robot.speed_scale,
    )
    centripetal_mps2 = cross(UP * steering.yaw_rate_radps, command)
    return turn_z(command + centripetal_mps2 * turn_lead_s(robot, gait) + catch_up, yaw_rad)


@kernel
def _within(v: Vec, forward: float, sideways: float) -> Vec:
    return Vec(clamp(v.x, -forward, forward), clamp(v.y, -sideways, sideways), 0.0)
