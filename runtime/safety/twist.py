"""How the robot's parts move. A twist is a Vec of forward speed, sideways speed and yaw rate."""

import math
from typing import NamedTuple

from visloco.runtime.jit import kernel
from visloco.runtime.robot.model import SIDE, Robot
from visloco.runtime.vectors import Vec, norm, vec


class Pose(NamedTuple):
    position_odom_m: Vec
    yaw_rad: float


@kernel
def usual_place(robot: Robot, leg: int, pitch_rad: float) -> Vec:
    """Under the thigh joint, in the heading frame."""
    hip = vec(robot.hip_body_m[leg])
    return Vec(hip.x * math.cos(pitch_rad), hip.y + SIDE[leg] * robot.thigh_offset_m, 0.0)


@kernel
def velocity_of(point: Vec, twist: Vec) -> Vec:
    return Vec(twist.x - twist.z * point.y, twist.y + twist.z * point.x, 0.0)


@kernel
def foot_speed_mps(robot: Robot, twist: Vec) -> float:
    """The mean speed over the ground of the foot that has furthest to go."""
    fastest_mps = 0.0
    for leg in range(4):
        fastest_mps = max(fastest_mps, norm(velocity_of(usual_place(robot, leg, 0.0), twist)))
    return fastest_mps
