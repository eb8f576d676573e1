"""The robots that PyBullet can run, and how each maps to Unitree's frames and joint angles."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from visloco.runtime.config.control import Payload
from visloco.runtime.errors import check_name
from visloco.runtime.records import Floats
from visloco.sim_backend.bullet import pybullet
from visloco.sim_backend.urdf import laikago_urdf

ROBOTS = ("unitree",)
TRUNK = -1
JOINTS = [4 * leg + joint for leg in range(4) for joint in range(3)]
FEET = [4 * leg + 3 for leg in range(4)]


@dataclass(frozen=True)
class Body:
    """A robot in PyBullet, whose joint angles are `direction` × Unitree's + `offset_rad`."""

    id: int
    direction: Floats
    offset_rad: Floats
    # PyBullet places a trunk by its centre of mass and principal axes. These are in the body frame.
    centre_m: Floats
    axes_xyzw: Floats


def load_robot(client: int, name: str, mass_scale: float, payload: Payload) -> Body:
    check_name("robot", name, ROBOTS)
    flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_MAINTAIN_LINK_ORDER
    with tempfile.TemporaryDirectory(prefix="visloco-") as folder:
        path = Path(folder, "laikago.urdf")
        path.write_text(laikago_urdf(mass_scale, payload), encoding="utf-8")
        body = pybullet.loadURDF(str(path), flags=flags, physicsClientId=client)
    pybullet.changeDynamics(body, TRUNK, linearDamping=0, angularDamping=0, physicsClientId=client)
    for link in range(TRUNK, FEET[-1] + 1):
        # PyBullet multiplies the two bodies' coefficients, so the ground's is the effective one.
        pybullet.changeDynamics(body, link, lateralFriction=1.0, restitution=0.0, physicsClientId=client)
    centre_m, axes_xyzw = pybullet.getDynamicsInfo(body, TRUNK, physicsClientId=client)[3:5]
    return Body(body, np.ones((4, 3)), np.zeros((4, 3)), np.array(centre_m), np.array(axes_xyzw))
