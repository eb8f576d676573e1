"""A Laikago on a course in PyBullet, stepped one control period at a time."""

import math
from collections.abc import Sequence

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.legacy_records import SENSORS, AnyRecords
from visloco.runtime.record_types import Floats
from visloco.runtime.records import CONTROL_PERIOD_S
from visloco.runtime.robot.laikago import GRAVITY_MPS2
from visloco.sim_backend.conditions import Conditions, Stream, generator
from visloco.sim_backend.physics.bullet.gantry import Gantry
from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.physics.bullet.robots import (
    JOINTS,
    LEG_LINKS,
    LYING_RAD,
    TRUNK,
    load_robot,
    robot_model,
)
from visloco.sim_backend.physics.bullet.scenery import Scenery
from visloco.sim_backend.physics.bullet.window import Window
from visloco.sim_backend.physics.motors import PHYSICS_STEP_S, brake_limits_nm, drive, make_motors
from visloco.sim_backend.sensors.proprioception import PROBE, Noise, sense
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.truth import TRUTH

HANGING_RAD = np.tile([0.0, 0.5, -1.2], (4, 1))
HANGING_HEIGHT_M = 0.7
SETTLING_S = 0.16
# A braked robot at rest is left alone, or the solver's small errors would slide it 0.1 mm a second.
RESTING_SPEED, SLEEP_AFTER_S = 0.005, 0.5  # in m/s or rad/s
LEVEL_WXYZ = (1.0, 0.0, 0.0, 0.0)
NO_TORQUE_NM = np.zeros((4, 3))
CALF, FOOT = 2, 3  # of a leg's four links
SOLE_M = 0.035


class World:
    """`sensors` and `truth` are overwritten by each step. The clock starts at 0, with the robot at rest."""

    def __init__(
        self,
        course: Course,
        seed: int,
        settings: Settings,
        robot: str = "unitree",
        gui: bool = False,
        conditions: Conditions | None = None,
        suspended: bool = False,
    ) -> None:
        self.course = course
        self.conditions = conditions = conditions or Conditions.draw(seed)
        self._noise = Noise(generator(seed, Stream.SENSORS), conditions.noise_scale)
        model = robot_model(robot, conditions.mass_scale, settings.payload)
        self._window = Window(model) if gui else None
        self.client = _connect()
        self.body = load_robot(self.client, model)
        self._is_unitree = model.has_unitree_geometry
        self.scenery = Scenery(self.client, course, conditions.friction, -SETTLING_S)
        self._motors = make_motors(conditions.delay_s, conditions.strength, self.body.direction)
        sensors, truth, probe = (np.zeros(1, dtype) for dtype in (SENSORS, TRUTH, PROBE))
        self._rig = probe, truth, self._motors, sensors
        self.probe, self.truth, self.motors, self.sensors = (array[0] for array in self._rig)
        for name in ("direction", "offset_rad", "centre_m", "axes_xyzw"):
            self.probe[name] = getattr(self.body, name)
        self.probe["yaw_drift_radps"], self.probe["stuck_force_n"] = self._noise.yaw_drift_radps, np.nan
        # Views, since looking up a field costs as much as a kernel's whole work.
        self._joint_radps, self._position_m = self.probe["joint_radps"], self.truth["position_m"]
        self._braked = False
        self._gantry: Gantry | None = None
        self._push_n: Sequence[float] = (0.0, 0.0, 0.0)
        self._push_steps = 0
        self._steps = -round(SETTLING_S / PHYSICS_STEP_S)
        if suspended:
            self.place((0.0, 0.0, HANGING_HEIGHT_M), HANGING_RAD)
            self.hold((0.0, 0.0, HANGING_HEIGHT_M))
        else:
            self.place((0.0, 0.0, model.lying_height_m), LYING_RAD)
        while self._steps < 0:
            self.step(None)

    @property
    def boxes(self) -> AnyRecords:
        """The boxes in sight, where they are now. The floor comes first. An array never changes."""
        return self.scenery.boxes

    def step(self, torque_nm: Floats | None, duration_s: float = CONTROL_PERIOD_S) -> None:
        """Answer `sensors` with torques, or None for the brake, and run a whole number of physics steps."""
        if torque_nm is None or self._braked:
            self._set_brake(torque_nm is None, duration_s)
        if self._gantry:
            self._gantry.move(duration_s)
        if self._gantry or self._push_steps:
            self._rested_s = 0.0
        bullet_nm = np.empty((round(duration_s / PHYSICS_STEP_S), len(JOINTS)))
        drive(self._motors, NO_TORQUE_NM if torque_nm is None else torque_nm, self._joint_radps, bullet_nm)
        for step_nm in bullet_nm.tolist():
            if self._rested_s < SLEEP_AFTER_S:
                self._simulate(step_nm)
            self._steps += 1
        self._read(duration_s)

    def push(self, force_n: Sequence[float] | Floats, duration_s: float) -> None:
        """Push the trunk's centre of mass from now on, with a force in the course frame."""
        self._push_n = [float(component) for component in force_n]
        self._push_steps = max(round(duration_s / PHYSICS_STEP_S), 0)

    def hold(
        self,
        position_m: Sequence[float],
        quaternion_wxyz: Sequence[float] = LEVEL_WXYZ,
        duration_s: float = 0.0,
    ) -> None:
        """Carry the trunk to a pose over `duration_s`, and keep it there until `release`."""
        self.release()
        self._gantry = Gantry(self.body, position_m, quaternion_wxyz, duration_s)

    def release(self) -> None:
        if self._gantry:
            self._gantry.release()
        self._gantry = None

    def place(self, position_m: Sequence[float], joint_rad: Floats) -> None:
        """Put the robot down at rest, level and heading +x."""
        body = self.body
        centre_m = np.add(position_m, body.centre_m)
        pybullet.resetBasePositionAndOrientation(body.id, centre_m, body.axes_xyzw, self.client)
        for joint, angle_rad in zip(JOINTS, (body.direction * joint_rad + body.offset_rad).flat, strict=True):
            pybullet.resetJointState(body.id, joint, angle_rad, physicsClientId=self.client)
        self.truth["velocity_mps"] = self._rested_s = 0.0
        self._read(CONTROL_PERIOD_S)

    def close(self) -> None:
        if self._window:
            self._window.close()
        if self.client >= 0:
            pybullet.disconnect(self.client)
        self._window, self.client = None, -1  # PyBullet gives the number to the next world

    def __enter__(self) -> "World":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _set_brake(self, braked: bool, duration_s: float) -> None:
        self._braked = braked
        limits_nm = brake_limits_nm(self._joint_radps) if braked else NO_TORQUE_NM
        pybullet.setJointMotorControlArray(
            self.body.id,
            JOINTS,
            pybullet.VELOCITY_CONTROL,
            forces=limits_nm.ravel(),
            physicsClientId=self.client,
        )
        speeds = np.concatenate([self._joint_radps.ravel(), self.truth["velocity_mps"]])
        resting = braked and np.abs(speeds).max() < RESTING_SPEED
        self._rested_s = self._rested_s + duration_s if resting else 0.0

    def _simulate(self, torque_nm: list[float]) -> None:
        client, body = self.client, self.body.id
        pybullet.setJointMotorControlArray(
            body, JOINTS, pybullet.TORQUE_CONTROL, forces=torque_nm, physicsClientId=client
        )
        if self._push_steps:
            self._push_steps -= 1
            centre_m, _ = pybullet.getBasePositionAndOrientation(body, client)
            pybullet.applyExternalForce(body, TRUNK, self._push_n, centre_m, pybullet.WORLD_FRAME, client)
        self.scenery.drive(self._steps * PHYSICS_STEP_S)
        pybullet.stepSimulation(client)

    def _read(self, elapsed_s: float) -> None:
        client, body, time_s = self.client, self.body.id, self._steps * PHYSICS_STEP_S
        self._read_feet()
        trunk = pybullet.getBasePositionAndOrientation(body, client), pybullet.getBaseVelocity(body, client)
        joints = pybullet.getJointStates(body, JOINTS, client)
        sense(*self._rig, time_s, elapsed_s, *trunk, joints, self._noise.draw())
        if not self._is_unitree:
            links = pybullet.getLinkStates(
                body, LEG_LINKS, computeForwardKinematics=1, physicsClientId=client
            )
            self.truth["leg_points_m"] = np.reshape([link[4] for link in links], (4, 3, 3))
        self.scenery.follow(self._position_m, time_s)
        if self._window:
            self._window.show(time_s, self.body, self.scenery)

    def _read_feet(self) -> None:
        normal_n, upward_n = [0.0] * 4, [0.0] * 4
        for contact in pybullet.getContactPoints(self.body.id, physicsClientId=self.client):
            leg, link = divmod(contact[3], 4)
            if leg >= 0 and (link == FOOT or (link == CALF and self._is_on_sole(leg, contact[5]))):
                normal, _, force_n, friction_n, tangent, cross_friction_n, cross_tangent = contact[7:]
                normal_n[leg] += force_n
                upward_n[leg] += force_n * normal[2] + friction_n * tangent[2]
                upward_n[leg] += cross_friction_n * cross_tangent[2]
        self.probe["foot_force_n"], self.truth["foot_load_n"] = normal_n, upward_n

    def _is_on_sole(self, leg: int, point_m: Sequence[float]) -> bool:
        """The mesh robot's calf includes its rubber foot, which bears part of the load."""
        return not self._is_unitree and math.dist(point_m, self.truth["leg_points_m"][leg, 2]) < SOLE_M


def _connect() -> int:
    client: int = pybullet.connect(pybullet.DIRECT)
    pybullet.setGravity(0, 0, -GRAVITY_MPS2, client)
    pybullet.setPhysicsEngineParameter(
        fixedTimeStep=PHYSICS_STEP_S,
        numSolverIterations=50,
        solverResidualThreshold=1e-9,  # tight enough that a standing foot does not creep
        useSplitImpulse=0,  # with it, a joint that overshoots its limit by 0.04 rad stays there
        deterministicOverlappingPairs=1,
        physicsClientId=client,
    )
    return client
