"""Where a leg's joints and foot are, in the body frame. Joint angles are a Vec of hip, thigh and calf."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.robot.model import CALF, HIP, SIDE, STANDING_HEIGHT_M, THIGH, Robot
from visloco.runtime.vectors import Vec, clamp, cross, turn_x, turn_y, vec

HIP_AXIS = Vec(1.0, 0.0, 0.0)
LEAST_DROP_M2 = 1e-4  # It keeps the hip angle defined when the foot is level with the hip.
NEAR_STOP_RAD = 0.08


@kernel
def hip_ahead_m(robot: Robot) -> float:
    """How far the front hips are ahead of the middle of the trunk."""
    return float(robot.hip_body_m[0, 0])


@kernel
def standing_height_m(robot: Robot) -> float:
    return STANDING_HEIGHT_M * robot.length_scale


@kernel
def knee_axis(q_rad: Vec) -> Vec:
    """The axis of the knee, which is also that of the thigh joint."""
    return Vec(0.0, math.cos(q_rad.x), math.sin(q_rad.x))


@kernel
def leg_points(robot: Robot, leg: int, q_rad: Vec) -> tuple[Vec, Vec, Vec]:
    """The thigh joint, the knee and the foot's centre."""
    thigh = vec(robot.hip_body_m[leg]) + knee_axis(q_rad) * (SIDE[leg] * robot.thigh_offset_m)
    knee = thigh + turn_x(turn_y(Vec(0.0, 0.0, -robot.thigh_m), q_rad.y), q_rad.x)
    return thigh, knee, knee + turn_x(turn_y(Vec(0.0, 0.0, -robot.calf_m), q_rad.y + q_rad.z), q_rad.x)


@kernel
def foot_position(robot: Robot, leg: int, q_rad: Vec) -> Vec:
    return leg_points(robot, leg, q_rad)[2]


@kernel
def jacobian(robot: Robot, leg: int, q_rad: Vec) -> tuple[Vec, Vec, Vec]:
    """The foot's velocity for a unit speed of each joint."""
    thigh, knee, foot = leg_points(robot, leg, q_rad)
    hip, axis = vec(robot.hip_body_m[leg]), knee_axis(q_rad)
    return cross(HIP_AXIS, foot - hip), cross(axis, foot - thigh), cross(axis, foot - knee)


@kernel
def joint_angles(robot: Robot, leg: int, foot_body_m: Vec) -> Vec:
    """Inverse kinematics. If the point is out of reach, the leg points at it."""
    foot = foot_body_m - vec(robot.hip_body_m[leg])
    outboard_m = SIDE[leg] * robot.thigh_offset_m
    drop_m = math.sqrt(max(foot.y**2 + foot.z**2 - outboard_m**2, LEAST_DROP_M2))
    hip_rad = math.atan2(foot.y, -foot.z) - math.atan2(outboard_m, drop_m)

    length_m = clamp(math.hypot(foot.x, drop_m), robot.shortest_leg_m, robot.longest_leg_m)
    unequal_m = robot.thigh_m - robot.calf_m
    half_bend_rad = math.acos(
        math.sqrt(length_m**2 - unequal_m**2) / math.sqrt(4 * robot.thigh_m * robot.calf_m)
    )
    thigh_rad = math.atan2(-foot.x, drop_m) + half_bend_rad
    if unequal_m != 0:
        thigh_rad -= math.atan(unequal_m / (robot.thigh_m + robot.calf_m) * math.tan(half_bend_rad))
    return Vec(
        clamp(hip_rad, robot.joint_min_rad[leg, HIP], robot.joint_max_rad[leg, HIP]),
        clamp(thigh_rad, robot.joint_min_rad[leg, THIGH], robot.joint_max_rad[leg, THIGH]),
        -2 * half_bend_rad,
    )


@kernel
def is_stretched(robot: Robot, leg: int, knee_rad: float) -> bool:
    """Whether a knee is at, or close to, the stop at which its leg is longest."""
    return bool(knee_rad > robot.joint_max_rad[leg, CALF] - NEAR_STOP_RAD)
