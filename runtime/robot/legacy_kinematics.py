"""Where a leg's joints and foot are, in the body frame. Joint angles are a Vec of hip, thigh and calf."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.robot.laikago import (
    HIP_BODY_M,
    JOINT_MAX_RAD,
    JOINT_MIN_RAD,
    LINK_M,
    SIDE,
    THIGH_OFFSET_M,
)
from visloco.runtime.vectors import Vec, clamp, cross, turn_x, turn_y, vec

_KNEE_MARGIN_RAD = 0.08
SHORTEST_LEG_M = 2 * LINK_M * math.cos((JOINT_MIN_RAD[0, 2] + _KNEE_MARGIN_RAD) / 2)
LONGEST_LEG_M = 2 * LINK_M * math.cos((JOINT_MAX_RAD[0, 2] - _KNEE_MARGIN_RAD) / 2)

HIP_AXIS = Vec(1.0, 0.0, 0.0)
_LINK = Vec(0.0, 0.0, -LINK_M)


@kernel
def knee_axis(q_rad: Vec) -> Vec:
    """The thigh turns about the same axis."""
    return Vec(0.0, math.cos(q_rad.x), math.sin(q_rad.x))


@kernel
def leg_points(leg: int, q_rad: Vec) -> tuple[Vec, Vec, Vec]:
    """The thigh joint, the knee and the foot's centre."""
    thigh = vec(HIP_BODY_M[leg]) + knee_axis(q_rad) * (SIDE[leg] * THIGH_OFFSET_M)
    knee = thigh + turn_x(turn_y(_LINK, q_rad.y), q_rad.x)
    return thigh, knee, knee + turn_x(turn_y(_LINK, q_rad.y + q_rad.z), q_rad.x)


@kernel
def jacobian(leg: int, q_rad: Vec) -> tuple[Vec, Vec, Vec]:
    """The foot's velocity for a unit speed of each joint."""
    thigh, knee, foot = leg_points(leg, q_rad)
    axis = knee_axis(q_rad)
    return cross(HIP_AXIS, foot - vec(HIP_BODY_M[leg])), cross(axis, foot - thigh), cross(axis, foot - knee)


@kernel
def joint_angles(leg: int, foot_body_m: Vec) -> Vec:
    """Inverse kinematics. For a point out of reach the leg points at it."""
    foot = foot_body_m - vec(HIP_BODY_M[leg])
    outboard = SIDE[leg] * THIGH_OFFSET_M
    drop = math.sqrt(max(foot.y**2 + foot.z**2 - outboard**2, 1e-4))
    hip = math.atan2(foot.y, -foot.z) - math.atan2(outboard, drop)
    length = clamp(math.hypot(foot.x, drop), SHORTEST_LEG_M, LONGEST_LEG_M)
    half_bend = math.acos(length / (2 * LINK_M))
    thigh = math.atan2(-foot.x, drop) + half_bend
    return Vec(
        clamp(hip, JOINT_MIN_RAD[leg, 0], JOINT_MAX_RAD[leg, 0]),
        clamp(thigh, JOINT_MIN_RAD[leg, 1], JOINT_MAX_RAD[leg, 1]),
        -2 * half_bend,
    )
