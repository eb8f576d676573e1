"""From the operator's command to the velocity to walk at: ramped, and held to a line on the ground."""

import math

from visloco.runtime.control.estimator import position, velocity
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, floats, layout
from visloco.runtime.robot.gaits import HALF_WIDTH_M, TOP_SPEED_MPS
from visloco.runtime.robot.laikago import HIP_X_M
from visloco.runtime.vectors import ZERO, Vec, approach, clamp, level, put, shorten, turn_z, vec

ACCELERATION_MPS2 = 1.0
YAW_ACCELERATION_RADPS2 = 2.0
LAG_M = (0.15, 0.4)  # how far the line's point may get ahead and aside; the rest is forgotten
CATCH_UP_MPS = (0.1, 0.12)
YAW_LAG_RAD = 0.3
SMOOTHING_S = 0.015

STEERING = layout(
    command=floats(3),  # forward and sideways speed and yaw rate, ramped
    point_odom_m=floats(3),  # where the trunk would be, had it obeyed exactly
    yaw_rad=float,
    yaw_rate_radps=float,
    velocity_odom_mps=floats(3),  # the command, and what it takes to get back to the point
    excess_odom_mps=floats(3),  # what is left of a push, beyond what one step can take out
    smooth_odom_mps=floats(3),  # the measured velocity
)


@kernel
def exertion(command: Vec, gait: int) -> float:
    """The speed of the fastest hip, as a share of the gait's top speed."""
    turn_radps = abs(command.z)
    forward_mps = abs(command.x) + turn_radps * HALF_WIDTH_M[gait]
    return float(math.hypot(forward_mps, abs(command.y) + turn_radps * HIP_X_M) / TOP_SPEED_MPS[gait])


@kernel
def within_gait(command: Vec, gait: int) -> Vec:
    """The same path, more slowly if need be."""
    return command * (1 / max(exertion(command, gait), 1.0))


@kernel
def stay(steering: AnyRecord, estimate: AnyRecord) -> None:
    """Start a new line from the present pose."""
    put(steering.command, ZERO)
    put(steering.point_odom_m, position(estimate))
    steering.yaw_rad = estimate.rpy_rad[2]


@kernel
def steer(
    steering: AnyRecord, estimate: AnyRecord, wanted: Vec, yaw_rate_offset: float, tuning: AnyRecord
) -> None:
    step_s, command = estimate.step_s, steering.command
    for axis in range(3):
        rate = YAW_ACCELERATION_RADPS2 if axis == 2 else ACCELERATION_MPS2
        command[axis] = approach(command[axis], wanted[axis], rate * step_s)

    steering.yaw_rate_radps = command[2] + yaw_rate_offset
    yaw_rad = approach(estimate.rpy_rad[2], steering.yaw_rad + steering.yaw_rate_radps * step_s, YAW_LAG_RAD)
    lag = turn_z(vec(steering.point_odom_m) - position(estimate), -yaw_rad) + level(vec(command)) * step_s
    lag = Vec(clamp(lag.x, -LAG_M[0], LAG_M[0]), clamp(lag.y, -LAG_M[1], LAG_M[1]), 0.0)
    forward_mps = command[0] + clamp(tuning.path_gain[0] * lag.x, -CATCH_UP_MPS[0], CATCH_UP_MPS[0])
    sideways_mps = command[1] + clamp(tuning.path_gain[1] * lag.y, -CATCH_UP_MPS[1], CATCH_UP_MPS[1])

    steering.yaw_rad = yaw_rad
    put(steering.point_odom_m, position(estimate) + turn_z(lag, yaw_rad))
    smooth = vec(steering.smooth_odom_mps)
    smooth = smooth + (level(velocity(estimate)) - smooth) * min(step_s / SMOOTHING_S, 1.0)
    on_line = turn_z(Vec(forward_mps, sideways_mps, 0.0), yaw_rad)
    excess = smooth - on_line - shorten(smooth - on_line, tuning.recoverable_mps)
    put(steering.smooth_odom_mps, smooth)
    put(steering.excess_odom_mps, excess)
    put(steering.velocity_odom_mps, on_line + excess)
