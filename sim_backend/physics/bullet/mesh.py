"""PyBullet's own Laikago: another mass, shape and foot, which neither controller nor training knows."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pybullet_data

from visloco.runtime.config import Settings
from visloco.runtime.robot.links import Mass
from visloco.runtime.robot.model import SIDE, Robot
from visloco.runtime.robot.urdf.writer import inertial
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.physics.body import laden
from visloco.sim_backend.physics.bullet.robots import RobotModel

DIRECTION = np.column_stack([SIDE, np.ones(4), np.ones(4)])
OFFSET_RAD = np.tile([0.0, -0.5989, 0.5112], (4, 1))  # These make thigh and calf parallel to Unitree's.
ORIGIN_BODY_M = np.array([0.01955, 0.0, 0.03])  # The origin of its URDF, from the centre of its hips.
MESH_LYING_HEIGHT_M = 0.1182


def mesh_model(robot: Robot, settings: Settings, conditions: Conditions) -> RobotModel:
    """Its URDF is given the robot's joint ranges, the episode's mass, and all that the trunk carries."""
    folder = Path(pybullet_data.getDataPath(), "laikago")
    urdf = ElementTree.parse(folder / "laikago_toes_zup.urdf").getroot()
    for mesh in urdf.iter("mesh"):
        mesh.set("filename", str(folder / mesh.attrib["filename"]))
    for element in (*urdf.iter("mass"), *urdf.iter("inertia")):
        element.attrib = {name: str(conditions.mass_scale * float(value)) for name, value in element.items()}
    _limit_joints(urdf, robot)
    trunk = urdf.findall("link")[0]
    _set_mass(trunk, laden(_bare_mass(trunk), robot, settings, conditions))
    return RobotModel(
        ElementTree.tostring(urdf, encoding="unicode"), True, DIRECTION, OFFSET_RAD, ORIGIN_BODY_M
    )


def _limit_joints(urdf: ElementTree.Element, robot: Robot) -> None:
    ends_rad = (
        (DIRECTION * np.array([robot.joint_min_rad, robot.joint_max_rad]) + OFFSET_RAD).reshape(2, -1).T
    )
    for joint, (one_rad, other_rad) in zip(urdf.findall("joint[@type='continuous']"), ends_rad, strict=True):
        joint.set("type", "revolute")
        limit = joint.findall("limit")[0]
        limit.attrib |= {"lower": str(min(one_rad, other_rad)), "upper": str(max(one_rad, other_rad))}


def _bare_mass(trunk: ElementTree.Element) -> Mass:
    moments = trunk.findall("inertial/inertia")[0].attrib
    inertia_kgm2 = np.diag([float(moments[name]) for name in ("ixx", "iyy", "izz")])
    return Mass(float(trunk.findall("inertial/mass")[0].attrib["value"]), ORIGIN_BODY_M, inertia_kgm2)


def _set_mass(trunk: ElementTree.Element, mass: Mass) -> None:
    trunk.remove(trunk.findall("inertial")[0])
    trunk.append(ElementTree.fromstring(inertial(mass._replace(centre_m=mass.centre_m - ORIGIN_BODY_M))))
