"""A robot file: a twelve-joint quadruped, described by its trunk and its front left leg."""

import math
import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import field_validator, model_validator

from visloco.runtime.errors import InputError, check_name
from visloco.runtime.record_types import Floats, blank
from visloco.runtime.robot.model import (
    FORE,
    GRAVITY_MPS2,
    REFERENCE_HALF_TRACK_M,
    REFERENCE_LEG_M,
    REFERENCE_MASS_KG,
    SIDE,
    Robot,
)
from visloco.runtime.toml_file import load_toml
from visloco.runtime.toml_schema import Section, quantity

KNEE_MARGIN_RAD = 0.08
MAX_NAME_LENGTH = 40
MAX_OFFSET_M, MAX_TORQUE_NM, MAX_SPEED_RADPS = 0.6, 500, 200
# Every robot must reach from a crouch to a stand. These are shares of the thigh plus the calf.
CROUCHING_SHARE, STANDING_SHARE = 0.55, 0.75

Offset = Annotated[float, quantity(-MAX_OFFSET_M, MAX_OFFSET_M, "m")]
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
        return _matrix(self.inertia_gm2) * 1e-3

    @property
    def gyration_radius_m(self) -> float:
        """About the axis on which it is hardest to turn."""
        return math.sqrt(np.linalg.eigvalsh(self.inertia_kgm2)[-1] / self.mass_kg)

    @field_validator("inertia_gm2")
    @classmethod
    def _check_inertia(cls, inertia_gm2: tuple[float, ...]) -> tuple[float, ...]:
        least, middle, most = np.linalg.eigvalsh(_matrix(inertia_gm2))
        if least <= 0 or least + middle < most:
            raise ValueError(
                f"no body has the principal moments {least:.4g}, {middle:.4g} and {most:.4g}; each must be "
                "positive and at most the sum of the others, and the order is xx, yy, zz, xy, xz, yz"
            )
        return inertia_gm2


def _matrix(moments: tuple[float, ...]) -> Floats:
    xx, yy, zz, xy, xz, yz = moments
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]], np.float64)


class Trunk(Link):
    size_m: tuple[Length, Length, Length]
    centre_m: tuple[Offset, Offset, Offset] = (0.0, 0.0, 0.0)


class DrivenLink(Link):
    """A link, and the joint that turns it."""

    range_rad: tuple[JointAngle, JointAngle]
    rear_range_rad: tuple[JointAngle, JointAngle] | None = None
    torque_nm: Annotated[float, quantity(0.5, MAX_TORQUE_NM, "N·m")]
    speed_radps: Annotated[float, quantity(1, MAX_SPEED_RADPS, "rad/s")]
    rotor_inertia_kgm2: Annotated[float, quantity(0, 0.5, "kg·m²")] = 0.0
    friction_nm: Annotated[float, quantity(0, 5, "N·m")] = 0.0
    damping_nmsprad: Annotated[float, quantity(0, 5, "N·m·s/rad")] = 0.0

    @field_validator("range_rad", "rear_range_rad")
    @classmethod
    def _check_order(cls, ends_rad: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends_rad and ends_rad[0] >= ends_rad[1]:
            raise ValueError(
                f"the lower end must come first, but {ends_rad[0]:g} is not below {ends_rad[1]:g}"
            )
        return ends_rad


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
    name: str
    trunk: Trunk
    hip: Hip
    thigh: Thigh
    calf: Calf
    foot: Foot
    camera: Mounts

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if len(name) > MAX_NAME_LENGTH or not re.fullmatch("[a-z0-9][a-z0-9_-]*", name.lower()):
            raise ValueError(f"it must be 1 to {MAX_NAME_LENGTH} letters, digits, _ and -, such as my_dog")
        return name.lower()

    @model_validator(mode="after")
    def _check_whole(self) -> "RobotDescription":
        self._check_sizes()
        self._check_knee()
        self._check_stance()
        return self

    def _check_sizes(self) -> None:
        """These catch a figure in the wrong unit."""
        span_m = 2 * self.hip.position_m[0] + self.thigh.length_m + self.calf.length_m
        for name, link in self:
            if isinstance(link, Link) and link.gyration_radius_m > span_m:
                raise ValueError(
                    f"{name}.inertia_gm2: too large for {link.mass_kg:g} kg on a robot this size"
                )
        if self.trunk.gyration_radius_m < self.hip.position_m[0] / 10:
            raise ValueError("trunk.inertia_gm2: too small for this trunk; the unit is g·m², not kg·m²")
        if abs(self.trunk.com_m[0]) >= self.hip.position_m[0]:
            raise ValueError("trunk.com_mm: the centre of mass must lie between the front and rear hips")

    def _check_knee(self) -> None:
        folded_rad, straight_rad = self.calf.range_rad
        if self.calf.rear_range_rad not in (None, self.calf.range_rad):
            raise ValueError("calf.rear_range_rad: all four knees must have the same range")
        if folded_rad < -math.pi or straight_rad > 0:
            raise ValueError("calf.range_rad: a knee points backward, so its range lies within -3.14 to 0")
        if not 2 / 3 <= self.calf.length_m / self.thigh.length_m <= 3 / 2:
            raise ValueError("calf.length_m: it must be from 2/3 to 3/2 of the thigh's length")
        crouching_rad, standing_rad = self._pose_rad(CROUCHING_SHARE)[2], self._pose_rad(STANDING_SHARE)[2]
        if folded_rad > crouching_rad or straight_rad < standing_rad:
            raise ValueError(
                f"calf.range_rad: the knee must reach from {crouching_rad:.2f} to crouch "
                f"to {standing_rad:.2f} to stand"
            )

    def _check_stance(self) -> None:
        hip_rad, thigh_rad, knee_rad = self._pose_rad(STANDING_SHARE)
        for name, link, angle_rad in (("hip", self.hip, hip_rad), ("thigh", self.thigh, thigh_rad)):
            for key, ends_rad in (("range_rad", link.range_rad), ("rear_range_rad", link.rear_range_rad)):
                if ends_rad and not ends_rad[0] < angle_rad < ends_rad[1]:
                    raise ValueError(f"{name}.{key}: it must include {angle_rad:.2f}, where the robot stands")
        leg_kg = self.hip.mass_kg + self.thigh.mass_kg + self.calf.mass_kg + self.foot.mass_kg
        load_n = (self.trunk.mass_kg / 4 + leg_kg) * GRAVITY_MPS2
        needed_nm = load_n * self.calf.length_m * abs(math.sin(thigh_rad + knee_rad))
        if self.calf.torque_nm < needed_nm:
            raise ValueError(f"calf.torque_nm: each knee needs {needed_nm:.1f} N·m just to stand")

    def _pose_rad(self, share: float) -> tuple[float, float, float]:
        """The joint angles that put the foot below the thigh joint by this share of the leg's length."""
        thigh_m, calf_m = self.thigh.length_m, self.calf.length_m
        drop_m = share * (thigh_m + calf_m)
        thigh_rad = math.acos((thigh_m**2 + drop_m**2 - calf_m**2) / (2 * thigh_m * drop_m))
        return 0.0, thigh_rad, -math.acos((drop_m**2 - thigh_m**2 - calf_m**2) / (2 * thigh_m * calf_m))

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
        robot.width_scale = (left_m + robot.thigh_offset_m) / REFERENCE_HALF_TRACK_M
        robot.time_scale = robot.speed_scale = math.sqrt(robot.length_scale)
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
        robot.torque_scale = robot.weight_scale * robot.length_scale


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
