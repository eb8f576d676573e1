"""The robot as it really is in one episode, and the poses in which it starts."""

import math

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.links import Mass, trunk_mass
from visloco.runtime.robot.model import CALF, GRAVITY_MPS2, HIP, SIDE, THIGH, Robot
from visloco.sim_backend.conditions import Conditions

LEAST_FRICTION = 0.4  # No set of conditions draws less.
SOFT_FOOT_DAMPING_S = 0.02  # A soft foot's damping, over its stiffness.


def actual_robot(settings: Settings, conditions: Conditions) -> Robot:
    """The settings' robot with the episode's masses and joints. Its trunk includes all that it carries."""
    robot = settings.robot.record()
    robot.trunk_mass_kg *= conditions.mass_scale
    robot.trunk_inertia_kgm2 *= conditions.mass_scale
    robot.link_mass_kg *= conditions.mass_scale
    robot.link_inertia_kgm2 *= conditions.mass_scale
    trunk = laden(trunk_mass(robot), robot, settings, conditions)
    robot.trunk_mass_kg, robot.trunk_com_m, robot.trunk_inertia_kgm2 = trunk
    robot.mass_kg = trunk.kg + 4 * float(robot.link_mass_kg.sum())
    if conditions.rotor_inertia_kgm2 is not None:
        robot.rotor_inertia_kgm2[:] = conditions.rotor_inertia_kgm2
    if conditions.joint_friction_nm is not None:
        robot.joint_friction_nm[:] = conditions.joint_friction_nm
    if conditions.joint_damping_nmsprad is not None:
        robot.joint_damping_nmsprad[:] = conditions.joint_damping_nmsprad
    return robot


def laden(trunk: Mass, robot: Robot, settings: Settings, conditions: Conditions) -> Mass:
    """A trunk with the payload and the undeclared load, shifted so as to move the whole centre of mass."""
    top_m = robot.trunk_centre_body_m + np.array([0.0, 0.0, robot.trunk_size_m[2] / 2])
    point_kgm2 = np.zeros((3, 3))
    trunk = trunk.plus(Mass(settings.payload.mass_kg, np.array(settings.payload.position_m), point_kgm2))
    trunk = trunk.plus(Mass(conditions.load_kg, top_m, point_kgm2))
    whole_kg = trunk.kg + 4 * robot.link_mass_kg.sum()
    return trunk._replace(centre_m=trunk.centre_m + np.array(conditions.com_offset_m) * whole_kg / trunk.kg)


def foot_stiffness_npm(robot: Robot, sink_m: float) -> float:
    """Of a soft foot that sinks this far under half of the robot's weight."""
    return float(robot.mass_kg) * GRAVITY_MPS2 / 2 / sink_m


def lying_pose(robot: Robot) -> tuple[float, Floats]:
    """The trunk's height and the joint angles of a robot that rests on its feet and its shut knees.

    The angle is rounded up to 1 mrad and the height down to 0.1 mm, so that the feet start in contact.
    """
    calf_rad = float(robot.joint_min_rad[:, CALF].max())
    calf_tilt_rad = -math.acos((robot.thigh_radius_m - robot.foot_radius_m) / robot.calf_m)
    thigh_rad = math.ceil((calf_tilt_rad - calf_rad) * 1000) / 1000
    thigh_rad = min(max(thigh_rad, robot.joint_min_rad[:, THIGH].max()), robot.joint_max_rad[:, THIGH].min())
    knee_m = robot.thigh_m * math.cos(thigh_rad)
    foot_m = knee_m + robot.calf_m * math.cos(thigh_rad + calf_rad)
    height_m = max(knee_m + robot.thigh_radius_m, foot_m + robot.foot_radius_m)
    belly_m = robot.trunk_size_m[2] / 2 - robot.trunk_centre_body_m[2]
    splay_rad = 0.0
    if height_m > belly_m and robot.thigh_offset_m > LEAST_FRICTION * height_m:
        # The legs stand so far outboard that they slide apart until the belly is down.
        reach_m, drop_m = math.hypot(knee_m, robot.thigh_offset_m), belly_m - robot.thigh_radius_m
        splay_rad = math.acos(drop_m / reach_m) - math.atan2(robot.thigh_offset_m, knee_m)
        splay_rad = min(splay_rad, robot.joint_max_rad[SIDE > 0, HIP].min())
        height_m = (
            knee_m * math.cos(splay_rad) - robot.thigh_offset_m * math.sin(splay_rad) + robot.thigh_radius_m
        )
    joint_rad = np.array([(side * splay_rad, thigh_rad, calf_rad) for side in SIDE])
    return math.floor(max(height_m, belly_m) * 10_000) / 10_000, joint_rad
