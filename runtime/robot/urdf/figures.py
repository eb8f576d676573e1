"""Measures a quadruped with hanging legs, and estimates what its URDF leaves out."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from visloco.runtime.errors import InputError
from visloco.runtime.record_types import Floats
from visloco.runtime.records import JOINTS
from visloco.runtime.robot.description import MAX_OFFSET_M, MAX_SPEED_RADPS, MAX_TORQUE_NM
from visloco.runtime.robot.model import CALF, FOOT, FORE, GRAVITY_MPS2, HIP, SIDE, THIGH
from visloco.runtime.robot.urdf.bodies import Mass, Part, Pose, joined, shapes_of, shift
from visloco.runtime.robot.urdf.legs import TOLERANCE_M, Leg, mirrored_joints_m

Table = dict[str, Any]
LINKS = (*JOINTS, "foot")

# What a URDF leaves out is made like Unitree's robots. Lengths are shares of thigh plus calf.
USUAL_RANGES_RAD = ((-0.8, 0.8), (-1.0, 3.5), (-2.7, -0.8))
USUAL_TORQUE = 0.45  # Times the robot's weight and its leg's length.
USUAL_SPEED_RADPS = 20.0
USUAL_ROTOR_INERTIA_KGM2 = 0.01
USUAL_RADII = (0.1, 0.04, 0.02, 0.05)  # Of hip, thigh, calf and foot.
USUAL_TRUNK_HEIGHT = 0.28
CAMERA_AHEAD_OF_HIPS, CAMERA_ABOVE_TRUNK_M, CAMERA_PITCH_DEG = 0.22, 0.03, 45.0

# A wider range is cut to these. The knee must keep clear of straight, where it cannot push along the leg.
WIDEST_RANGES_RAD = ((-math.pi, math.pi), (-math.pi, 1.5 * math.pi), (-2.85, -0.4))
LEAST_FOOT_KG = 0.001
LEAST_TRUNK_SHARE = 0.65  # A shape shorter than this share of the way from hip to hip is not the trunk.
UNLIKE_SHARE = 0.25  # Links whose masses differ by more than this are not the same part.


class Survey:
    """`notes` gains a sentence for each figure that does not come straight from the URDF."""

    def __init__(self, trunk: list[Part], legs: list[Leg], notes: list[str]) -> None:
        self._trunk, self._legs, self._notes = trunk, legs, notes
        self._joints_m = mirrored_joints_m(legs).mean(axis=0)
        self._leg_m = float(self._joints_m[THIGH, 2] - self._joints_m[FOOT, 2])
        parts = [*trunk, *(part for leg in legs for segment in leg.segments for part in segment.parts)]
        self._weight_n = GRAVITY_MPS2 * sum(part.mass.kg for part in parts)

    def tables(self) -> dict[str, Table]:
        """The tables of a robot file."""
        hip_m, thigh_m, knee_m, foot_m = self._joints_m
        lengths_m = (0.0, thigh_m[2] - knee_m[2], knee_m[2] - foot_m[2], 0.0)
        radii_m = [self._radius_m(link) for link in range(4)]
        tables = {"trunk": self._trunk_table()}
        for link, name in enumerate(LINKS):
            solid_m = np.maximum(2 * radii_m[link], (0, 0, lengths_m[link]))
            tables[name] = self._mass_keys(name, self._mean_mass(link), solid_m)
        for joint, name in enumerate(JOINTS):
            tables[name] |= self._range_keys(joint) | self._motor_keys(joint)
        tables["hip"]["position_m"] = hip_m[:2]
        for link in (THIGH, CALF):
            tables[LINKS[link]] |= {"length_m": lengths_m[link], "radius_m": radii_m[link]}
        tables["thigh"]["offset_m"] = thigh_m[1] - hip_m[1]
        tables["foot"]["radius_m"] = radii_m[FOOT]
        return tables | {"camera.front": self._camera_table(tables["trunk"])}

    def _trunk_table(self) -> Table:
        """The trunk's box holds its large shapes, and leaves out small ones such as a head or a handle."""
        shapes, (ahead_m, left_m, _) = shapes_of(self._trunk), self._joints_m[HIP]
        largest_m3 = max((shape.size_m.prod() for shape in shapes), default=0.0)
        large = [shape.corners_m for shape in shapes if shape.size_m.prod() > largest_m3 / 3]
        corners_m = np.concatenate(large or [np.zeros((1, 3))])
        size_m, centre_m = np.ptp(corners_m, axis=0), (corners_m.min(axis=0) + corners_m.max(axis=0)) / 2
        if size_m[0] < LEAST_TRUNK_SHARE * 2 * ahead_m:
            self._notes.append("No plain shape covers the trunk, so trunk.size_m is an estimate.")
            size_m = np.array([2 * ahead_m, 2 * left_m, USUAL_TRUNK_HEIGHT * self._leg_m])
            centre_m = np.zeros(3)
        mass = joined([part.mass for part in self._trunk])
        return self._mass_keys("trunk", mass, size_m) | {"size_m": size_m, "centre_m": centre_m}

    def _camera_table(self, trunk: Table) -> Table:
        """Above the nose, so that the trunk is out of view."""
        front_m, _, top_m = trunk["centre_m"] + trunk["size_m"] / 2
        noses_m = [shape.corners_m[:, 0].max() for shape in shapes_of(self._trunk)]
        ahead_m = max(front_m, self._joints_m[HIP, 0] + CAMERA_AHEAD_OF_HIPS * self._leg_m, *noses_m)
        self._notes.append("camera.front is only a suggestion. Measure where your camera is.")
        position_m = np.minimum([ahead_m, 0.0, top_m + CAMERA_ABOVE_TRUNK_M], MAX_OFFSET_M)
        return {"position_m": position_m.round(2), "pitch_deg": CAMERA_PITCH_DEG}

    def _radius_m(self, link: int) -> float:
        leg = self._legs[0]
        shapes = shapes_of(leg.segments[min(link, CALF)].parts)
        if link == FOOT:
            shapes = [shape for shape in shapes if _is_at_foot(leg, shape.pose.position_m)]
        else:
            shapes = [shape for shape in shapes if shape.size_m.max() > self._leg_m / 5]
        if shapes:  # The middle one of a shape's three sizes is its thickness.
            return float(np.median(max(shapes, key=lambda shape: shape.size_m.max()).size_m)) / 2
        if link != HIP:
            self._notes.append(f"The {LINKS[link]} has no plain shape, so its radius_m is an estimate.")
        return USUAL_RADII[link] * self._leg_m

    def _mean_mass(self, link: int) -> Mass:
        """The mean of the four legs' links, each mirrored as a robot file mirrors it."""
        masses = []
        for index, leg in enumerate(self._legs):
            mirror = np.diag([FORE[index] if link == HIP else 1, SIDE[index] if link <= THIGH else 1, 1.0])
            to_link = Pose(mirror, np.zeros(3)).after(shift(-leg.joints_m[link]))
            masses.append(_link_mass(leg, link).moved(to_link))
        least_kg, most_kg = min(mass.kg for mass in masses), max(mass.kg for mass in masses)
        if link != FOOT and least_kg < (1 - UNLIKE_SHARE) * most_kg:
            raise InputError(
                f"its four legs must be alike, but one {LINKS[link]} weighs {least_kg:.3g} kg "
                f"and another {most_kg:.3g} kg"
            )
        kg, centre_m, inertia_kgm2 = joined(masses)
        return Mass(kg / 4, centre_m, inertia_kgm2 / 4)

    def _mass_keys(self, name: str, mass: Mass, solid_m: Floats) -> Table:
        """A solid box of the size `solid_m` stands in where the URDF's inertia is only a placeholder."""
        if mass.kg <= 0:
            raise InputError(f"its {name} has no mass; give that link an <inertial>")
        moments_kgm2, axes = np.linalg.eigh(mass.inertia_kgm2)
        solid_kgm2 = mass.kg / 12 * (solid_m @ solid_m - solid_m**2)
        widest_m = max(self._leg_m, solid_m.max())
        if not solid_kgm2.max() / 20 < moments_kgm2[2] < mass.kg * widest_m**2:
            self._notes.append(f"The {name} has no believable inertia, so it has that of a solid box.")
            moments_kgm2, axes = solid_kgm2, np.eye(3)
        elif (shortfall_kgm2 := 1.001 * moments_kgm2[2] - moments_kgm2[:2].sum()) > 0 or moments_kgm2[0] <= 0:
            self._notes.append(f"No body can have the {name}'s inertia, so its least moment was raised.")
            moments_kgm2[0] += max(shortfall_kgm2, 0.0)
        (xx, xy, xz), (_, yy, yz), (_, _, zz) = axes * moments_kgm2 @ axes.T * 1e3
        return {"mass_kg": mass.kg, "com_mm": mass.centre_m * 1e3, "inertia_gm2": [xx, yy, zz, xy, xz, yz]}

    def _range_keys(self, joint: int) -> Table:
        name, ranges_rad = JOINTS[joint], []
        for side, leg in zip(SIDE, self._legs, strict=True):
            ends_rad = leg.segments[joint].hinge.range_rad
            if ends_rad is None:
                self._notes.append(f"The URDF gives no range, so {name}.range_rad is a guess.")
            mirror = side if joint == HIP else 1.0
            ranges_rad.append(np.sort(mirror * np.array(ends_rad or USUAL_RANGES_RAD[joint])))
        allowed_rad = np.clip(ranges_rad, *WIDEST_RANGES_RAD[joint])
        if (allowed_rad != ranges_rad).any():
            self._notes.append(f"{name}.range_rad is cut down to what the controller can use.")
        if joint == CALF:  # The kinematics know one range for all knees.
            return {"range_rad": _shared(allowed_rad)}
        front_rad, rear_rad = _shared(allowed_rad[:2]), _shared(allowed_rad[2:])
        return {"range_rad": front_rad} | ({"rear_range_rad": rear_rad} if rear_rad != front_rad else {})

    def _motor_keys(self, joint: int) -> Table:
        name, hinges = JOINTS[joint], [leg.segments[joint].hinge for leg in self._legs]
        torques_nm, speeds_radps = [h.torque_nm for h in hinges], [h.speed_radps for h in hinges]
        usual_nm = USUAL_TORQUE * self._weight_n * self._leg_m
        self._notes.append("A URDF says nothing of gears, so each rotor_inertia_kgm2 is a guess.")
        return {
            "torque_nm": self._least(f"{name}.torque_nm", torques_nm, MAX_TORQUE_NM, usual_nm),
            "speed_radps": self._least(
                f"{name}.speed_radps", speeds_radps, MAX_SPEED_RADPS, USUAL_SPEED_RADPS
            ),
            "rotor_inertia_kgm2": USUAL_ROTOR_INERTIA_KGM2,
            "friction_nm": np.mean([hinge.friction_nm for hinge in hinges]),
            "damping_nmsprad": np.mean([hinge.damping_nmsprad for hinge in hinges]),
        }

    def _least(self, key: str, limits: Sequence[float | None], highest: float, usual: float) -> float:
        if believable := [limit for limit in limits if limit and limit <= highest]:
            return min(believable)
        self._notes.append(f"The URDF gives no believable limit, so {key} is a guess.")
        return round(usual, 1)


def _shared(ranges_rad: Floats) -> list[float]:
    return [round(ranges_rad[:, 0].max(), 6), round(ranges_rad[:, 1].min(), 6)]


def _is_at_foot(leg: Leg, place_m: Floats) -> bool:
    return math.dist(place_m, leg.joints_m[FOOT]) < 2 * TOLERANCE_M


def _link_mass(leg: Leg, link: int) -> Mass:
    parts = leg.segments[min(link, CALF)].parts
    if link < CALF:
        return joined([part.mass for part in parts])
    # The first part is the calf itself. A foot that has no mass takes a little of the calf's.
    at_foot = [index > 0 and _is_at_foot(leg, part.origin_m) for index, part in enumerate(parts)]
    foot = joined([part.mass for part, is_foot in zip(parts, at_foot, strict=True) if is_foot])
    calf = joined([part.mass for part, is_foot in zip(parts, at_foot, strict=True) if not is_foot])
    if foot.kg < LEAST_FOOT_KG:
        calf = calf._replace(kg=calf.kg + foot.kg - LEAST_FOOT_KG)
        foot = Mass(LEAST_FOOT_KG, leg.joints_m[FOOT], np.zeros((3, 3)))
    return foot if link == FOOT else calf
