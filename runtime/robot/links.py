"""A robot as a tree of rigid links: their names, their masses and where they join."""

from typing import NamedTuple

import numpy as np

from visloco.runtime.record_types import Floats
from visloco.runtime.records import JOINTS, LEGS
from visloco.runtime.robot.model import SIDE, Robot

TRUNK_LINK = "base_link"  # ROS expects this name. The others are as in Unitree's own models.
LEG_LINKS = [[f"{leg}_{link}" for link in (*JOINTS, "foot")] for leg in LEGS]
JOINT_AXES = np.array([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 1.0, 0.0]])


class Mass(NamedTuple):
    kg: float
    centre_m: Floats
    inertia_kgm2: Floats  # About that centre.

    def plus(self, other: "Mass") -> "Mass":
        total_kg = self.kg + other.kg
        arm_m = other.centre_m - self.centre_m
        spread_m2 = arm_m @ arm_m * np.eye(3) - np.outer(arm_m, arm_m)
        share = other.kg / total_kg
        inertia_kgm2 = self.inertia_kgm2 + other.inertia_kgm2 + self.kg * share * spread_m2
        return Mass(total_kg, self.centre_m + share * arm_m, inertia_kgm2)


def trunk_mass(robot: Robot) -> Mass:
    return Mass(robot.trunk_mass_kg, robot.trunk_com_m, robot.trunk_inertia_kgm2)


def link_mass(robot: Robot, leg: int, link: int) -> Mass:
    return Mass(robot.link_mass_kg[link], robot.link_com_m[leg, link], robot.link_inertia_kgm2[leg, link])


def joint_origins_m(robot: Robot, leg: int) -> Floats:
    """Where each of a leg's links begins, in the frame of the link before it."""
    thigh_m = (0.0, SIDE[leg] * robot.thigh_offset_m, 0.0)
    return np.array([robot.hip_body_m[leg], thigh_m, (0.0, 0.0, -robot.thigh_m), (0.0, 0.0, -robot.calf_m)])


def parent_link(leg: int, link: int) -> str:
    return [TRUNK_LINK, *LEG_LINKS[leg]][link]


def joint_name(leg: int, link: int) -> str:
    """The name of the joint that carries this link."""
    return f"{LEG_LINKS[leg][link]}_joint"
