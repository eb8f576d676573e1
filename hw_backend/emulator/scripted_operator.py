"""The operator beside an emulated robot that hangs, who does what `visloco doctor` asks."""

import math

import numpy as np

from visloco.hw_backend.doctor.prompts import AWAY_FROM_STOP, NONE, Prompt, plumb_pose_rad
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.dynamics import leg_torque
from visloco.runtime.robot.kinematics import jacobian
from visloco.runtime.robot.model import GRAVITY_MPS2, THIGH
from visloco.runtime.vectors import UP, ZERO, Vec
from visloco.sim_backend.world import World

TILT_RAD, TILT_S = math.radians(20), 0.8
GRIPS = ("straighten", "move")
MOVE_RAD = math.radians(30)
# These are for a robot of the reference size.
GRIP_NMPRAD, GRIP_NMSPRAD = 60.0, 2.0
PRESS_N = 30.0


class ScriptedOperator:
    def __init__(self, world: World, motor_delay_s: float) -> None:
        self._world, self._prompt, self._motor_delay_s = world, NONE, motor_delay_s
        robot = world.robot
        self._grip_scale = float(robot.torque_scale * robot.length_scale)
        self._press_n = PRESS_N * float(robot.weight_scale)
        self._plumb_rad = plumb_pose_rad(robot, np.array(UP))
        gravity_mps2 = UP * -GRAVITY_MPS2
        poses_rad = [Vec(*q_rad) for q_rad in self._plumb_rad.tolist()]
        # The hands bear the legs' weight, or the legs would sag from the plumb line.
        self._weight_nm = np.array(
            [leg_torque(robot, leg, q_rad, ZERO, ZERO, gravity_mps2) for leg, q_rad in enumerate(poses_rad)]
        )
        jacobian(robot, 0, poses_rad[0])  # This compiles the kernel, which must not stall a step.

    def step(self, prompt: Prompt, motor_nm: Floats | None, duration_s: float) -> None:
        """Step the world with the hands' torques added. The motors' own estimate leaves those out."""
        world = self._world
        if prompt != self._prompt and "tilt" in (prompt.kind, self._prompt.kind):
            half_rad = TILT_RAD / 2 if prompt.kind == "tilt" else 0.0
            turn = (math.cos(half_rad), *math.sin(half_rad) * np.eye(3)[prompt.axis])
            world.hold((0.0, 0.0, world.hanging_height_m), turn, TILT_S)
        if prompt != self._prompt:
            # The hands act through the motors, and a grip that shared their delay would shake.
            world.set_delay(0.0 if prompt.kind in GRIPS else self._motor_delay_s)
        self._prompt = prompt
        hand_nm = self._torque_nm(prompt)
        world.step(None if motor_nm is None else motor_nm + hand_nm, duration_s)
        if motor_nm is not None:
            world.sensors.joint_torque_nm -= hand_nm
        world.sensors.estop = prompt.kind == "button"
        if prompt.kind == "press":
            world.sensors.foot_force_n[prompt.leg] += self._press_n

    def _torque_nm(self, prompt: Prompt) -> Floats:
        truth, torque_nm = self._world.truth, np.zeros((4, 3))
        if prompt.kind in GRIPS:
            target_rad = self._plumb_rad.copy()
            if prompt.kind == "move":
                target_rad[prompt.leg, prompt.axis] += AWAY_FROM_STOP[prompt.axis] * MOVE_RAD
            grip_nm = GRIP_NMPRAD * (target_rad - truth.joint_rad) - GRIP_NMSPRAD * truth.joint_radps
            torque_nm += self._weight_nm + self._grip_scale * grip_nm
        elif prompt.kind == "press" and prompt.leg is not None:
            columns = jacobian(self._world.robot, prompt.leg, Vec(*truth.joint_rad[prompt.leg].tolist()))
            torque_nm[prompt.leg, THIGH:] = [self._press_n * column.z for column in columns[THIGH:]]
        return torque_nm
