"""The parts of the truth that follow from an engine's joint angles, attitude and contact points."""

import math
from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.robot.model import CALF, FOOT, HIP, SIDE, THIGH, Robot
from visloco.runtime.vectors import UP, ZERO, Vec, dot, norm, put, rotate, vec
from visloco.sim_backend.physics.quaternions import Quaternion, turn
from visloco.sim_backend.truth import Truth

TRUNK = -1  # Links are numbered hip, thigh, calf and foot for each leg in turn, after the trunk.
LINKS_PER_LEG = 4
OBSTACLE_COSINE = math.cos(math.radians(60))  # A steeper face is an obstacle, and no ground.
FORWARD, LEFT = Vec(1.0, 0.0, 0.0), Vec(0.0, 1.0, 0.0)


class Contacts(Record):
    """Sums over the contact points of one reading, in the course frame."""

    trunk_n: Annotated[Floats, 3]
    link_n: Annotated[Floats, 4, LINKS_PER_LEG, 3]
    foot_obstacle_n: Annotated[Floats, 4, 3]
    foot_normal_n: Annotated[Floats, 4]


@kernel
def _add(total_n: Floats, force_n: Vec) -> None:
    put(total_n, vec(total_n) + force_n)


@kernel
def _take(total_n: Floats) -> Vec:
    """Return a sum, and clear it for the next reading."""
    force_n = vec(total_n)
    put(total_n, ZERO)
    return force_n


@kernel
def add_contact(contacts: Contacts, link_number: int, normal: Vec, force_n: Vec) -> None:
    """Count one point at which the terrain presses on a link. The normal points out of the terrain."""
    if link_number == TRUNK:
        _add(contacts.trunk_n, force_n)
        return
    leg, link = divmod(link_number, LINKS_PER_LEG)
    _add(contacts.link_n[leg, link], force_n)
    if link == FOOT:
        contacts.foot_normal_n[leg] += dot(force_n, normal)
        if normal.z < OBSTACLE_COSINE:
            _add(contacts.foot_obstacle_n[leg], force_n)


@kernel
def take_contacts(truth: Truth, contacts: Contacts) -> None:
    """Move the sums into the truth. A hip counts as part of its thigh."""
    truth.trunk_contact_n = norm(_take(contacts.trunk_n))
    for leg in range(4):
        link_n = contacts.link_n[leg]
        truth.thigh_contact_n[leg] = norm(_take(link_n[HIP]) + _take(link_n[THIGH]))
        truth.calf_contact_n[leg] = norm(_take(link_n[CALF]))
        foot_n = _take(link_n[FOOT])
        truth.foot_contact_n[leg], truth.foot_load_n[leg] = norm(foot_n), foot_n.z
        truth.foot_obstacle_n[leg] = norm(_take(contacts.foot_obstacle_n[leg]))
        truth.foot_normal_n[leg], contacts.foot_normal_n[leg] = contacts.foot_normal_n[leg], 0.0


@kernel
def set_attitude(truth: Truth, attitude: Quaternion) -> None:
    for index, component in enumerate(attitude):
        truth.quaternion[index] = component
    for column, axis in enumerate((FORWARD, LEFT, UP)):
        put(truth.rotation[:, column], turn(attitude, axis))


@kernel
def place_legs(truth: Truth, robot: Robot) -> None:
    """Fill in the leg points. The controller's kinematics are not used, so that a fault in them shows."""
    for leg in range(4):
        hip_rad, thigh_rad, calf_rad = vec(truth.joint_rad[leg])
        across = Vec(0.0, math.cos(hip_rad), math.sin(hip_rad))
        down = Vec(0.0, across.z, -across.y)
        thigh_joint_m = vec(robot.hip_body_m[leg]) + across * (SIDE[leg] * robot.thigh_offset_m)
        back_m = down_m = 0.0
        for point, length_m in enumerate((robot.thigh_m, robot.calf_m, 0.0)):
            body_m = thigh_joint_m + down * down_m - FORWARD * back_m
            put(truth.leg_points_m[leg, point], vec(truth.position_m) + rotate(truth.rotation, body_m))
            back_m += length_m * math.sin(thigh_rad + point * calf_rad)
            down_m += length_m * math.cos(thigh_rad + point * calf_rad)
