"""PyBullet as a physics engine."""

import math
from collections.abc import Sequence

import numpy as np

from visloco.runtime.record_types import Floats, blank
from visloco.runtime.robot.model import CALF, FOOT, GRAVITY_MPS2, Robot
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.physics.body import SOFT_FOOT_DAMPING_S, foot_stiffness_npm
from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.physics.bullet.reading import read_contact, read_state
from visloco.sim_backend.physics.bullet.robots import FEET, JOINTS, LEG_LINKS, Body, RobotModel
from visloco.sim_backend.physics.bullet.rotors import gear_flywheels
from visloco.sim_backend.physics.bullet.scenery import Scenery
from visloco.sim_backend.physics.engine import PHYSICS_STEP_S
from visloco.sim_backend.physics.readout import LINKS_PER_LEG, TRUNK, Contacts
from visloco.sim_backend.terrain.surroundings import Surroundings
from visloco.sim_backend.truth import Truth

HOLD_FORCE_N = 5000.0  # For a robot of the Laikago's weight.
MESH_SOLE_M = 0.035  # The mesh robot's calf includes its rubber foot, which bears part of the load.
NOWHERE = (0.0, 0.0, 0.0)
NO_BODY = -1

# Places in PyBullet's tuples for a contact point and for a link's state.
CONTACT_LINK, CONTACT_POINT, CONTACT_FORCE, CONTACT_NORMAL_FORCE = 3, 5, slice(7, None), 9
LINK_ORIGIN = 4


class BulletEngine:
    """See `Engine` for what each method does."""

    def __init__(self, model: RobotModel, robot: Robot, conditions: Conditions, truth: Truth) -> None:
        self.client = _connect()
        self.body = Body(self.client, model)
        self._flywheels = [] if model.is_mesh else gear_flywheels(self.body, robot)
        self._scenery = Scenery(self.client, conditions.friction)
        self._truth, self._robot, self._contacts = truth, robot, blank(Contacts)
        self._is_mesh, self._direction = model.is_mesh, model.direction.ravel()
        self._joint_radps = truth.joint_radps
        self._is_damped = bool(robot.joint_damping_nmsprad.any())
        self._friction_nm = np.zeros((4, 3))
        self._hold: int | None = None
        if conditions.foot_sink_m:
            stiffness_npm = foot_stiffness_npm(robot, conditions.foot_sink_m)
            damping_nspm = SOFT_FOOT_DAMPING_S * stiffness_npm
            for foot in FEET:
                self.body.change(foot, contactStiffness=stiffness_npm, contactDamping=damping_nspm)

    def step(self, torque_nm: Floats, push_n: Sequence[float] | None, time_s: float) -> None:
        client, body = self.client, self.body.id
        forces = (torque_nm * self._direction if self._is_mesh else torque_nm).tolist()
        pybullet.setJointMotorControlArray(
            body, JOINTS, pybullet.TORQUE_CONTROL, forces=forces, physicsClientId=client
        )
        if push_n is not None:
            centre_m, _ = pybullet.getBasePositionAndOrientation(body, client)
            pybullet.applyExternalForce(body, TRUNK, push_n, centre_m, pybullet.WORLD_FRAME, client)
        self._scenery.drive(time_s)
        pybullet.stepSimulation(client)

    def read(self) -> None:
        client, body = self.client, self.body.id
        for contact in pybullet.getContactPoints(body, physicsClientId=client):
            if contact[CONTACT_NORMAL_FORCE]:
                link = contact[CONTACT_LINK]
                if self._is_mesh:
                    link = self._mesh_link(link, contact[CONTACT_POINT])
                read_contact(self._contacts, link, contact[CONTACT_FORCE])
        pose, twist = (
            pybullet.getBasePositionAndOrientation(body, client),
            pybullet.getBaseVelocity(body, client),
        )
        joints = pybullet.getJointStates(body, JOINTS, client)
        read_state(self._truth, self._robot, self.body.frames, self._contacts, pose, twist, joints)
        if self._is_mesh:
            links = pybullet.getLinkStates(
                body, LEG_LINKS, computeForwardKinematics=1, physicsClientId=client
            )
            self._truth.leg_points_m = np.reshape([link[LINK_ORIGIN] for link in links], (4, 3, 3))
        if self._is_damped:
            self._resist()

    def set_brake(self, limit_nm: Floats) -> None:
        self._friction_nm = limit_nm + self._robot.joint_friction_nm
        self._resist()

    def set_ground(self, surroundings: Surroundings, position_m: Floats, time_s: float) -> None:
        self._scenery.load(surroundings, position_m, time_s)

    def set_friction(self, friction: float) -> None:
        self._scenery.set_friction(friction)

    def scale_foot_friction(self, leg: int, scale: float) -> None:
        self.body.change(FEET[leg], lateralFriction=scale)

    def pin_foot(self, leg: int) -> None:
        self._attach(FEET[leg], pybullet.JOINT_POINT2POINT, self._truth.leg_points_m[leg, -1].tolist())

    def place(self, position_m: Sequence[float], joint_rad: Floats) -> None:
        self.body.place(np.array(position_m), joint_rad)
        for flywheel in self._flywheels:
            pybullet.resetJointState(self.body.id, flywheel, 0.0, physicsClientId=self.client)

    def hold(self, position_m: Floats, quaternion_wxyz: Floats) -> None:
        centre_m, axes_xyzw = self.body.trunk_pose(position_m, quaternion_wxyz)
        if self._hold is None:
            self._hold = self._attach(TRUNK, pybullet.JOINT_FIXED, centre_m)
        force_n = HOLD_FORCE_N * self._robot.weight_scale
        pybullet.changeConstraint(
            self._hold, centre_m, axes_xyzw, maxForce=force_n, physicsClientId=self.client
        )

    def release(self) -> None:
        if self._hold is not None:
            pybullet.removeConstraint(self._hold, self.client)
        self._hold = None

    def close(self) -> None:
        if self.client >= 0:
            pybullet.disconnect(self.client)
        self.client = -1  # PyBullet gives the number to the next world.

    def _resist(self) -> None:
        """Brake, friction and damping are one motor that tries to stop the joint, so none can overshoot."""
        limit_nm = self._friction_nm + self._robot.joint_damping_nmsprad * np.abs(self._joint_radps)
        forces = limit_nm.ravel().tolist()
        pybullet.setJointMotorControlArray(
            self.body.id, JOINTS, pybullet.VELOCITY_CONTROL, forces=forces, physicsClientId=self.client
        )

    def _attach(self, link: int, kind: int, point_m: Sequence[float]) -> int:
        """Join a link's centre of mass to a point of the course."""
        constraint: int = pybullet.createConstraint(
            self.body.id, link, NO_BODY, NO_BODY, kind, NOWHERE, NOWHERE, point_m, physicsClientId=self.client
        )
        return constraint

    def _mesh_link(self, link_number: int, point_m: Sequence[float]) -> int:
        leg, link = divmod(link_number, LINKS_PER_LEG)
        if link == CALF and math.dist(point_m, self._truth.leg_points_m[leg, -1]) < MESH_SOLE_M:
            return LINKS_PER_LEG * leg + FOOT
        return link_number


def _connect() -> int:
    client: int = pybullet.connect(pybullet.DIRECT)
    pybullet.setGravity(0, 0, -GRAVITY_MPS2, client)
    pybullet.setPhysicsEngineParameter(
        fixedTimeStep=PHYSICS_STEP_S,
        numSolverIterations=50,
        solverResidualThreshold=1e-9,  # This is tight enough that a standing foot does not creep.
        useSplitImpulse=0,  # With it, a joint that overshoots its limit by 0.04 rad stays there.
        deterministicOverlappingPairs=1,
        physicsClientId=client,
    )
    return client
