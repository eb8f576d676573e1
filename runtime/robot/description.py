"""A robot file: a twelve-joint quadruped, described by its trunk and its front left leg."""

import math
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from visloco.runtime.errors import InputError, check_name
from visloco.runtime.record_types import Floats, blank
from visloco.runtime.robot.model import FORE, REFERENCE_LEG_M, REFERENCE_MASS_KG, SIDE, Robot
from visloco.runtime.toml_file import load_toml
from visloco.runtime.toml_schema import Section, quantity

KNEE_MARGIN_RAD = 0.08

Offset = Annotated[float, quantity(-0.6, 0.6, "m")]
Length = Annotated[float, quantity(0.002, 1.5, "m")]
Millimetres = Annotated[float, quantity(-600, 600, "mm")]
Inertia = Annotated[float, quantity(-20_000, 20_000, "g·m²")]
JointAngle = Annotated[float, quantity(-6.3, 6.3, "rad")]
MountAngle = Annotated[float, quantity(-180, 180, "degrees")]


class Link(Section):
    mass_kg: Annotated[float, quantity(0.001, 100, "kg")]
    com_mm: tuple[Millimetres, Millimetres, Millimetres]
    inertia_gm2: tuple[Inertia, Inertia, Inertia, Inertia, Inertia, Inertia]  # xx, yy, zz, xy, xz, yz

    @property
    def com_m(self) -> Floats:
        return np.array(self.com_mm, np.float64) * 1e-3

    @property
    def inertia_kgm2(self) -> Floats:
        xx, yy, zz, xy, xz, yz = self.inertia_gm2
        return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]], np.float64) * 1e-3


class Trunk(Link):
    size_m: tuple[Length, Length, Length]
    centre_m: tuple[Offset, Offset, Offset] = (0.0, 0.0, 0.0)


class DrivenLink(Link):
    """A link, and the joint that turns it."""

    range_rad: tuple[JointAngle, JointAngle]
    rear_range_rad: tuple[JointAngle, JointAngle] | None = None
    torque_nm: Annotated[float, quantity(0.5, 500, "N·m")]
    speed_radps: Annotated[float, quantity(1, 200, "rad/s")]
    rotor_inertia_kgm2: Annotated[float, quantity(0, 0.5, "kg·m²")] = 0.0
    friction_nm: Annotated[float, quantity(0, 5, "N·m")] = 0.0
    damping_nmsprad: Annotated[float, quantity(0, 5, "N·m·s/rad")] = 0.0


class Hip(DrivenLink):
    position_m: tuple[Length, Length]  # Ahead and to the left of the middle of the four hips.


class Calf(DrivenLink):
    length_m: Annotated[float, quantity(0.1, 0.5, "m")]
    radius_m: Annotated[float, quantity(0.002, 0.08, "m")]


class Thigh(Calf):
    offset_m: Annotated[float, quantity(0, 0.3, "m")]


class Foot(Link):
    radius_m: Annotated[float, quantity(0.005, 0.06, "m")]


class Mount(Section):
    """With all angles zero a camera looks forward, upright. Positive pitch looks down."""

    position_m: tuple[Offset, Offset, Offset]  # Of the left imager, in the body frame.
    roll_deg: MountAngle = 0.0
    pitch_deg: MountAngle
    yaw_deg: MountAngle = 0.0

    def rotation_body_from_optical(self) -> Floats:
        angles_rad = [math.radians(angle) for angle in (self.roll_deg, self.pitch_deg, self.yaw_deg)]
        (cr, cp, cy), (sr, sp, sy) = np.cos(angles_rad), np.sin(angles_rad)
        ahead = np.array([cy * cp, sy * cp, -sp])
        left = np.array([cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, cp * sr])
        return np.column_stack([-left, np.cross(left, ahead), ahead])


class Mounts(Section):
    front: Mount
    rear: Mount | None = None
    left: Mount | None = None
    right: Mount | None = None


class RobotDescription(Section):
    version: Literal[1] = 1
    name: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,39}$")]
    trunk: Trunk
    hip: Hip
    thigh: Thigh
    calf: Calf
    foot: Foot
    camera: Mounts

    def record(self) -> Robot:
        robot = blank(Robot)
        self._set_geometry(robot)
        self._set_joints(robot)
        self._set_masses(robot)
        return robot

    def _set_geometry(self, robot: Robot) -> None:
        ahead_m, left_m = self.hip.position_m
        robot.hip_body_m = np.column_stack([FORE * ahead_m, SIDE * left_m, np.zeros(4)])
        robot.thigh_offset_m = self.thigh.offset_m
        robot.thigh_m, robot.calf_m = self.thigh.length_m, self.calf.length_m
        robot.length_scale = (robot.thigh_m + robot.calf_m) / REFERENCE_LEG_M
        robot.shortest_leg_m = self._leg_length_m(self.calf.range_rad[0] + KNEE_MARGIN_RAD)
        robot.longest_leg_m = self._leg_length_m(self.calf.range_rad[1] - KNEE_MARGIN_RAD)
        robot.trunk_size_m[:], robot.trunk_centre_body_m[:] = self.trunk.size_m, self.trunk.centre_m
        robot.thigh_radius_m, robot.calf_radius_m = self.thigh.radius_m, self.calf.radius_m
        robot.foot_radius_m = self.foot.radius_m

    def _leg_length_m(self, knee_rad: float) -> float:
        thigh_m, calf_m, half_rad = self.thigh.length_m, self.calf.length_m, knee_rad / 2
        return math.hypot((thigh_m + calf_m) * math.cos(half_rad), (thigh_m - calf_m) * math.sin(half_rad))

    def _set_joints(self, robot: Robot) -> None:
        for joint, link in enumerate((self.hip, self.thigh, self.calf)):
            for leg in range(4):
                low_rad, high_rad = link.range_rad if FORE[leg] > 0 else link.rear_range_rad or link.range_rad
                if link is self.hip and SIDE[leg] < 0:
                    low_rad, high_rad = -high_rad, -low_rad
                robot.joint_min_rad[leg, joint], robot.joint_max_rad[leg, joint] = low_rad, high_rad
            robot.torque_limit_nm[joint], robot.speed_limit_radps[joint] = link.torque_nm, link.speed_radps
            robot.rotor_inertia_kgm2[joint] = link.rotor_inertia_kgm2
            robot.joint_friction_nm[joint] = link.friction_nm
            robot.joint_damping_nmsprad[joint] = link.damping_nmsprad

    def _set_masses(self, robot: Robot) -> None:
        """Right hips and thighs mirror the left ones, and rear hips also mirror the front ones."""
        links = self.hip, self.thigh, self.calf, self.foot
        robot.trunk_mass_kg = self.trunk.mass_kg
        robot.trunk_com_m, robot.trunk_inertia_kgm2 = self.trunk.com_m, self.trunk.inertia_kgm2
        robot.link_mass_kg[:] = [link.mass_kg for link in links]
        for leg in range(4):
            mirrors = np.array([[FORE[leg], SIDE[leg], 1], [1, SIDE[leg], 1], [1, 1, 1], [1, 1, 1]])
            for index, (link, mirror) in enumerate(zip(links, mirrors, strict=True)):
                robot.link_com_m[leg, index] = mirror * link.com_m
                robot.link_inertia_kgm2[leg, index] = np.outer(mirror, mirror) * link.inertia_kgm2
        robot.mass_kg = robot.trunk_mass_kg + 4 * float(robot.link_mass_kg.sum())
        robot.weight_scale = round(robot.mass_kg, 6) / REFERENCE_MASS_KG


def shipped_robots() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("visloco.runtime.robot"))).glob("*.toml"))}


def load_robot(name_or_path: str | Path, folder: Path = Path()) -> RobotDescription:
    """A shipped robot by its name, or a robot file, whose path is from `folder`."""
    name, path = str(name_or_path), Path(name_or_path)
    if path.suffix or "/" in name:
        return load_toml(folder / path.expanduser(), RobotDescription)
    if name.lower() == "unitree":
        raise InputError("the robot 'unitree' is now called laikago, since a Go2 is a Unitree too")
    return _load_shipped(check_name("robot", name, shipped_robots()))


@cache
def _load_shipped(name: str) -> RobotDescription:
    return load_toml(shipped_robots()[name], RobotDescription)
