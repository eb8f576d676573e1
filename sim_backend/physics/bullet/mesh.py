"""PyBullet's own Laikago: another mass, shape and foot, which neither controller nor training knows."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pybullet_data

from visloco.runtime.config.control import Payload
from visloco.runtime.robot.laikago import JOINT_MAX_RAD, JOINT_MIN_RAD, SIDE
from visloco.sim_backend.physics.bullet.urdf import inertial, with_payload

DIRECTION = np.column_stack([SIDE, np.ones(4), np.ones(4)])
OFFSET_RAD = np.tile([0.0, -0.5989, 0.5112], (4, 1))  # these make thigh and calf parallel to Unitree's
ORIGIN_BODY_M = np.array([0.01955, 0.0, 0.03])  # of its URDF, from the centre of its hips


def mesh_urdf(mass_scale: float, payload: Payload) -> str:
    """Its URDF, with Unitree's joint ranges, the episode's mass and the payload."""
    folder = Path(pybullet_data.getDataPath(), "laikago")
    robot = ElementTree.parse(folder / "laikago_toes_zup.urdf").getroot()
    for mesh in robot.iter("mesh"):
        mesh.set("filename", str(folder / mesh.attrib["filename"]))
    for element in (*robot.iter("mass"), *robot.iter("inertia")):
        element.attrib = {name: str(mass_scale * float(value)) for name, value in element.items()}
    _limit_joints(robot)
    _load_trunk(robot.findall("link")[0], payload)
    return ElementTree.tostring(robot, encoding="unicode")


def _limit_joints(robot: ElementTree.Element) -> None:
    ends_rad = (DIRECTION * np.array([JOINT_MIN_RAD, JOINT_MAX_RAD]) + OFFSET_RAD).reshape(2, -1).T
    for joint, (one_rad, other_rad) in zip(robot.findall("joint[@type='continuous']"), ends_rad, strict=True):
        joint.set("type", "revolute")
        limit = joint.findall("limit")[0]
        limit.attrib |= {"lower": str(min(one_rad, other_rad)), "upper": str(max(one_rad, other_rad))}


def _load_trunk(trunk: ElementTree.Element, payload: Payload) -> None:
    (old,) = trunk.findall("inertial")
    moments = old.findall("inertia")[0].attrib
    inertia_kgm2 = np.diag([float(moments[name]) for name in ("ixx", "iyy", "izz")])
    bare = (float(old.findall("mass")[0].attrib["value"]), ORIGIN_BODY_M, inertia_kgm2)
    mass_kg, centre_body_m, inertia_kgm2 = with_payload(bare, payload)
    trunk.remove(old)
    trunk.append(ElementTree.fromstring(inertial((mass_kg, centre_body_m - ORIGIN_BODY_M, inertia_kgm2))))
