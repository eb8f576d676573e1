"""MuJoCo as a physics engine."""

import warnings
from collections.abc import Sequence

import mujoco
import numpy as np

from visloco.runtime.record_types import Floats, blank
from visloco.runtime.robot.model import CALF, FOOT, THIGH, Robot
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.physics.body import foot_stiffness_npm
from visloco.sim_backend.physics.engine import PHYSICS_STEP_S
from visloco.sim_backend.physics.friction import GroundFriction
from visloco.sim_backend.physics.mujoco.mjcf import FIRST_PIN, GANTRY, robot_mjcf
from visloco.sim_backend.physics.mujoco.reading import (
    JOINT_ANGLES,
    JOINT_SPEEDS,
    NOT_A_LINK,
    RAIL_OFFSETS,
    RAIL_SPEEDS,
    read_contacts,
    read_state,
)
from visloco.sim_backend.physics.mujoco.scenery import Scenery
from visloco.sim_backend.physics.mujoco.softness import HARD, against_hard_ground, soft_contact
from visloco.sim_backend.physics.rails import RIDER_MASS_KG
from visloco.sim_backend.physics.readout import LINKS_PER_LEG, TRUNK, Contacts
from visloco.sim_backend.terrain.surroundings import Surroundings
from visloco.sim_backend.truth import Truth

SHAPED_LINKS = [TRUNK, *(LINKS_PER_LEG * leg + link for leg in range(4) for link in (THIGH, CALF, FOOT))]
JOINT_DOFS = slice(JOINT_SPEEDS, RAIL_SPEEDS)
TRUNK_BODY = 1  # Body 0 is the world.
# These say where an equality constraint keeps its point in the course, and a weld its attitude.
ANCHOR, ATTITUDE = slice(3, 6), slice(6, 10)

mujoco.set_mju_user_warning(warnings.warn)  # Otherwise it leaves a log file in the working directory.


class MujocoEngine:
    """See `Engine` for what each method does."""

    def __init__(self, robot: Robot, conditions: Conditions, truth: Truth) -> None:
        self._truth, self._robot, self._contacts = truth, robot, blank(Contacts)
        self._foot_sink_m = conditions.foot_sink_m
        self._friction = GroundFriction(conditions.friction)
        self._foot_friction_scales: dict[int, float] = {}
        self._pushed = False
        self._robot_spec = mujoco.MjSpec.from_string(robot_mjcf(robot))
        self._scenery: Scenery | None = None

    def step(self, torque_nm: Floats, push_n: Sequence[float] | None, time_s: float) -> None:
        self._torque_nm[:] = torque_nm
        if push_n is not None or self._pushed:
            self.data.xfrc_applied[TRUNK_BODY, :3] = push_n or 0.0
            self._pushed = push_n is not None
        if self._rails:
            self._drive_rails(time_s)
        mujoco.mj_step(self.model, self.data)

    def read(self) -> None:
        data = self.data
        contact = data.contact
        read_contacts(
            self._contacts,
            self._link_of_geom,
            contact.geom,
            contact.frame,
            contact.efc_address,
            data.efc_force,
        )
        read_state(self._truth, self._robot, self._contacts, self._qpos, self._qvel)

    def set_brake(self, limit_nm: Floats) -> None:
        self.model.dof_frictionloss[JOINT_DOFS] = (limit_nm + self._robot.joint_friction_nm).ravel()

    def set_ground(self, surroundings: Surroundings, position_m: Floats, time_s: float) -> None:
        if self._scenery and self._scenery.covers(surroundings, position_m):
            return
        scenery = Scenery(self._robot_spec, surroundings, position_m)
        model, data = scenery.model, mujoco.MjData(scenery.model)
        if self._scenery:
            self._carry_over(model, data)
        self._scenery, self._rails, self.model, self.data = scenery, scenery.rails, model, data
        self._qpos, self._qvel, self._torque_nm = data.qpos, data.qvel, data.qfrc_applied[JOINT_DOFS]
        self._link_of_geom = np.full(model.ngeom, NOT_A_LINK)
        self._link_of_geom[[model.geom(str(link)).id for link in SHAPED_LINKS]] = SHAPED_LINKS
        self._set_surfaces()

    def set_friction(self, friction: float) -> None:
        self._friction = GroundFriction(friction, everywhere=True)
        self._set_surfaces()

    def scale_foot_friction(self, leg: int, scale: float) -> None:
        self._foot_friction_scales[leg] = scale
        self._set_surfaces()

    def pin_foot(self, leg: int) -> None:
        self.model.eq_data[FIRST_PIN + leg, ANCHOR] = self._truth.leg_points_m[leg, -1]
        self.data.eq_active[FIRST_PIN + leg] = True

    def place(self, position_m: Sequence[float], joint_rad: Floats) -> None:
        self._qpos[:JOINT_ANGLES] = (*position_m, 1.0, 0.0, 0.0, 0.0)
        self._qpos[JOINT_ANGLES:RAIL_OFFSETS] = np.ravel(joint_rad)
        self._qvel[:RAIL_SPEEDS] = 0.0

    def hold(self, position_m: Floats, quaternion_wxyz: Floats) -> None:
        weld = self.model.eq_data[GANTRY]
        weld[ANCHOR], weld[ATTITUDE] = position_m, quaternion_wxyz
        self.data.eq_active[GANTRY] = True

    def release(self) -> None:
        self.data.eq_active[GANTRY] = False

    def close(self) -> None:
        """A model and its data are freed with their Python objects, so there is nothing to do."""

    def _carry_over(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Give a new model the robot's present state. The rails are set before each step."""
        data.qpos[:RAIL_OFFSETS] = self.data.qpos[:RAIL_OFFSETS]
        data.qvel[:RAIL_SPEEDS] = self.data.qvel[:RAIL_SPEEDS]
        data.qacc_warmstart[:RAIL_SPEEDS] = self.data.qacc_warmstart[:RAIL_SPEEDS]
        model.dof_frictionloss[JOINT_DOFS] = self.model.dof_frictionloss[JOINT_DOFS]
        model.eq_data[:], data.eq_active[:] = self.model.eq_data, self.data.eq_active

    def _drive_rails(self, time_s: float) -> None:
        """The solver must see each box accelerate, so that it takes a foot along without slip."""
        applied_n = self.data.qfrc_applied
        for number, rail in enumerate(self._rails):
            before_mps, after_mps = rail.speed_mps(time_s - PHYSICS_STEP_S), rail.speed_mps(time_s)
            self._qpos[RAIL_OFFSETS + number] = rail.offset_m(time_s)
            self._qvel[RAIL_SPEEDS + number] = before_mps
            applied_n[RAIL_SPEEDS + number] = RIDER_MASS_KG * (after_mps - before_mps) / PHYSICS_STEP_S

    def _set_surfaces(self) -> None:
        assert self._scenery
        owns = self._scenery.own_frictions
        self.model.geom_friction[list(owns), 0] = [self._friction.of(own) for own in owns.values()]
        for leg in range(4):
            self._set_foot(leg)

    def _set_foot(self, leg: int) -> None:
        foot, softness = self.model.geom(str(LINKS_PER_LEG * leg + FOOT)), HARD
        if self._foot_sink_m:
            apparent_kg = 1 / self.model.body_invweight0[foot.bodyid[0], 0]
            softness = soft_contact(foot_stiffness_npm(self._robot, self._foot_sink_m), apparent_kg)
        if leg in self._foot_friction_scales:
            # MuJoCo cannot multiply two coefficients, so this foot's figures take the ground's place.
            foot.priority, foot.friction[0] = 1, self._foot_friction_scales[leg] * self._friction.coefficient
        else:
            softness = against_hard_ground(softness)
        foot.solref[0], foot.solimp[:2] = softness
