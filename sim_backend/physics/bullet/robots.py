"""A robot in PyBullet, and how its frames and joint angles map to ours."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import numpy as np

from visloco.runtime.record_types import Floats, Record, blank
from visloco.runtime.robot.model import CALF, FOOT, HIP, THIGH
from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.physics.readout import LINKS_PER_LEG, TRUNK

JOINTS = [LINKS_PER_LEG * leg + joint for leg in range(4) for joint in (HIP, THIGH, CALF)]
LEG_LINKS = [LINKS_PER_LEG * leg + link for leg in range(4) for link in (THIGH, CALF, FOOT)]
FEET = [LINKS_PER_LEG * leg + FOOT for leg in range(4)]

Pose = tuple[tuple[float, float, float], tuple[float, float, float, float]]  # The quaternion ends with w.


@dataclass(frozen=True)
class RobotModel:
    urdf: str
    is_mesh: bool = False
    direction: Floats = field(default_factory=lambda: np.ones((4, 3)))
    offset_rad: Floats = field(default_factory=lambda: np.zeros((4, 3)))
    origin_body_m: Floats = field(default_factory=lambda: np.zeros(3))


class Frames(Record):
    """PyBullet's joint angles are `direction` times ours, plus `offset_rad`.

    It places a trunk by its centre of mass and its principal axes, which are given here in the body frame.
    """

    direction: Annotated[Floats, 4, 3]
    offset_rad: Annotated[Floats, 4, 3]
    centre_m: Annotated[Floats, 3]
    axes_wxyz: Annotated[Floats, 4]


class Body:
    """A robot that is loaded into a PyBullet client."""

    def __init__(self, client: int, model: RobotModel) -> None:
        self.client = client
        with tempfile.TemporaryDirectory(prefix="visloco-") as folder:
            path = Path(folder, "robot.urdf")
            path.write_text(model.urdf, encoding="utf-8")
            flags = pybullet.URDF_USE_INERTIA_FROM_FILE
            self.id: int = pybullet.loadURDF(str(path), flags=flags, physicsClientId=client)
        self.change(TRUNK, linearDamping=0, angularDamping=0)
        for link in range(TRUNK, FEET[-1] + 1):
            # PyBullet multiplies the two bodies' coefficients, so the ground's is the effective one.
            # A friction anchor piles up stale contact points under a rolling foot, and triples a step's cost.
            self.change(link, lateralFriction=1.0, frictionAnchor=0)
        centre_m, self._axes_xyzw = pybullet.getDynamicsInfo(self.id, TRUNK, physicsClientId=client)[3:5]
        self.frames = frames = blank(Frames)
        frames.direction, frames.offset_rad = model.direction, model.offset_rad
        frames.centre_m, frames.axes_wxyz = model.origin_body_m + centre_m, np.roll(self._axes_xyzw, 1)

    def change(self, link: int, **dynamics: float) -> None:
        pybullet.changeDynamics(self.id, link, physicsClientId=self.client, **dynamics)

    def trunk_pose(self, position_m: Floats, quaternion_wxyz: Floats) -> Pose:
        """The pose in which PyBullet has the trunk when the body frame has this one."""
        pose: Pose = pybullet.multiplyTransforms(
            position_m, np.roll(quaternion_wxyz, -1), self.frames.centre_m, self._axes_xyzw
        )
        return pose

    def place(self, position_m: Floats, joint_rad: Floats) -> None:
        """Put it down level. `trunk_pose` would round the position to 32 bits."""
        self._reset(np.add(position_m, self.frames.centre_m), self._axes_xyzw, joint_rad)

    def show(self, position_m: Floats, quaternion_wxyz: Floats, joint_rad: Floats) -> None:
        centre_m, axes_xyzw = self.trunk_pose(position_m, quaternion_wxyz)
        self._reset(np.array(centre_m), axes_xyzw, joint_rad)

    def _reset(self, centre_m: Floats, axes_xyzw: tuple[float, ...], joint_rad: Floats) -> None:
        pybullet.resetBasePositionAndOrientation(self.id, centre_m, axes_xyzw, self.client)
        angles_rad = (self.frames.direction * joint_rad + self.frames.offset_rad).reshape(-1, 1).tolist()
        pybullet.resetJointStatesMultiDof(self.id, JOINTS, angles_rad, physicsClientId=self.client)
