"""The robots that PyBullet can run, and how each maps to Unitree's frames and joint angles."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from visloco.runtime.config.control import Payload
from visloco.runtime.errors import check_name
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import JOINT_MIN_RAD
from visloco.sim_backend.physics.bullet import mesh
from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.physics.bullet.urdf import laikago_urdf

ROBOTS = ("unitree", "mesh")
TRUNK = -1
JOINTS = [4 * leg + joint for leg in range(4) for joint in range(3)]
LEG_LINKS = [4 * leg + link for leg in range(4) for link in (1, 2, 3)]  # thigh, calf and foot
FEET = LEG_LINKS[2::3]
# Lying on its feet and its shut knees, each foot 2 cm ahead of its hip.
LYING_RAD = np.tile([0.0, 1.179, JOINT_MIN_RAD[0, 2]], (4, 1))


@dataclass(frozen=True)
class RobotModel:
    """Its joint angles are `direction` × Unitree's + `offset_rad`."""

    urdf: str
    lying_height_m: float
    has_unitree_geometry: bool = True
    direction: Floats = field(default_factory=lambda: np.ones((4, 3)))
    offset_rad: Floats = field(default_factory=lambda: np.zeros((4, 3)))
    origin_body_m: Floats = field(default_factory=lambda: np.zeros(3))


@dataclass(frozen=True)
class Body:
    """A robot in PyBullet, which places a trunk by its centre of mass and its principal axes."""

    client: int
    id: int
    direction: Floats
    offset_rad: Floats
    centre_m: Floats  # in the body frame
    axes_xyzw: Floats


def robot_model(name: str, mass_scale: float, payload: Payload) -> RobotModel:
    if check_name("robot", name, ROBOTS) == "unitree":
        return RobotModel(laikago_urdf(mass_scale, payload), 0.1156)
    mapping = mesh.DIRECTION, mesh.OFFSET_RAD, mesh.ORIGIN_BODY_M
    return RobotModel(mesh.mesh_urdf(mass_scale, payload), 0.1182, False, *mapping)


def load_robot(client: int, model: RobotModel) -> Body:
    with tempfile.TemporaryDirectory(prefix="visloco-") as folder:
        path = Path(folder, "laikago.urdf")
        path.write_text(model.urdf, encoding="utf-8")
        body = pybullet.loadURDF(str(path), flags=pybullet.URDF_USE_INERTIA_FROM_FILE, physicsClientId=client)
    pybullet.changeDynamics(body, TRUNK, linearDamping=0, angularDamping=0, physicsClientId=client)
    for link in range(TRUNK, FEET[-1] + 1):
        # PyBullet multiplies the two bodies' coefficients, so the ground's is the effective one.
        # A friction anchor piles up stale contact points under a rolling foot, which triples a step's cost.
        pybullet.changeDynamics(body, link, lateralFriction=1.0, frictionAnchor=0, physicsClientId=client)
    centre_m, axes_xyzw = pybullet.getDynamicsInfo(body, TRUNK, physicsClientId=client)[3:5]
    centre_body_m = model.origin_body_m + centre_m
    return Body(client, body, model.direction, model.offset_rad, centre_body_m, np.array(axes_xyzw))
