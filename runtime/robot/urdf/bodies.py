"""Rigid bodies: their masses and collision shapes, which can be moved and joined."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from visloco.runtime.record_types import Floats

CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


class Pose(NamedTuple):
    rotation: Floats
    position_m: Floats

    def apply(self, points_m: Floats) -> Floats:
        return points_m @ self.rotation.T + self.position_m

    def after(self, first: "Pose") -> "Pose":
        return Pose(self.rotation @ first.rotation, self.apply(first.position_m))


def shift(by_m: Floats) -> Pose:
    return Pose(np.eye(3), by_m)


def turn_about(point_m: Floats, axis: Floats, angle_rad: float) -> Pose:
    rotation = Rotation.from_rotvec(axis * angle_rad).as_matrix()
    return Pose(rotation, point_m - rotation @ point_m)


class Mass(NamedTuple):
    kg: float
    centre_m: Floats
    inertia_kgm2: Floats  # About the centre.

    def moved(self, pose: Pose) -> "Mass":
        return Mass(self.kg, pose.apply(self.centre_m), pose.rotation @ self.inertia_kgm2 @ pose.rotation.T)


def joined(masses: Sequence[Mass]) -> Mass:
    """One body made of all of them, by the parallel axis theorem."""
    kg = sum(mass.kg for mass in masses)
    if kg == 0:
        return Mass(0.0, np.zeros(3), np.zeros((3, 3)))
    centre_m = np.sum([mass.kg * mass.centre_m for mass in masses], axis=0) / kg
    inertia_kgm2 = np.zeros((3, 3))
    for mass in masses:
        arm_m = mass.centre_m - centre_m
        inertia_kgm2 += mass.inertia_kgm2 + mass.kg * (arm_m @ arm_m * np.eye(3) - np.outer(arm_m, arm_m))
    return Mass(kg, centre_m, inertia_kgm2)


class Shape(NamedTuple):
    """A box, cylinder, capsule or sphere, known by the box around it."""

    pose: Pose
    size_m: Floats
    is_sphere: bool

    @property
    def corners_m(self) -> Floats:
        return self.pose.apply(CORNERS * self.size_m)


class Part(NamedTuple):
    """One link of a URDF."""

    name: str
    origin_m: Floats
    mass: Mass
    shapes: tuple[Shape, ...]

    def moved(self, pose: Pose) -> "Part":
        shapes = tuple(shape._replace(pose=pose.after(shape.pose)) for shape in self.shapes)
        return Part(self.name, pose.apply(self.origin_m), self.mass.moved(pose), shapes)


class Hinge(NamedTuple):
    """A joint that turns. A limit that the URDF leaves out is None."""

    name: str
    origin_m: Floats
    axis: Floats
    range_rad: tuple[float, float] | None
    torque_nm: float | None
    speed_radps: float | None
    friction_nm: float
    damping_nmsprad: float

    def moved(self, pose: Pose) -> "Hinge":
        return self._replace(origin_m=pose.apply(self.origin_m), axis=pose.rotation @ self.axis)


class Segment(NamedTuple):
    """A hinge, and all the links that it turns as one piece."""

    hinge: Hinge
    parts: list[Part]

    def moved(self, pose: Pose) -> "Segment":
        return Segment(self.hinge.moved(pose), [part.moved(pose) for part in self.parts])


def shapes_of(parts: Sequence[Part]) -> list[Shape]:
    return [shape for part in parts for shape in part.shapes]
