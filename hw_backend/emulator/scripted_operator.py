"""The person beside an emulated robot that hangs, who does what `visloco doctor` asks."""

import math

import numpy as np

from visloco.hw_backend.doctor.gestures import AWAY_FROM_STOP, NONE, STRAIGHT_RAD, Gesture
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import LINK_M
from visloco.sim_backend.world import HANGING_HEIGHT_M, World

TILT_RAD, TILT_S = math.radians(20), 0.8
MOVE_RAD = math.radians(30)
GRIP_NMPRAD, GRIP_NMSPRAD = 20.0, 2.0
PRESS_N = 30.0


class Hands:
    def __init__(self, world: World) -> None:
        self._world, self._gesture = world, NONE

    def step(self, gesture: Gesture, motor_nm: Floats | None, duration_s: float) -> None:
        """Step the world with the hands' share added, which the motors' own estimate leaves out."""
        world = self._world
        if gesture != self._gesture and "tilt" in (gesture.kind, self._gesture.kind):
            half_rad = TILT_RAD / 2 if gesture.kind == "tilt" else 0.0
            turn = (math.cos(half_rad), *math.sin(half_rad) * np.eye(3)[gesture.axis])
            world.hold((0.0, 0.0, HANGING_HEIGHT_M), turn, TILT_S)
        self._gesture = gesture
        hand_nm = self._torque_nm(gesture)
        world.step(None if motor_nm is None else motor_nm + hand_nm, duration_s)
        if motor_nm is not None:
            world.sensors["joint_torque_nm"] -= hand_nm
        world.sensors["estop"] = gesture.kind == "button"
        if gesture.kind == "press":
            world.sensors["foot_force_n"][gesture.leg] += PRESS_N

    def _torque_nm(self, gesture: Gesture) -> Floats:
        joint_rad, torque_nm = self._world.truth["joint_rad"], np.zeros((4, 3))
        if gesture.kind in ("straighten", "move"):
            target_rad = STRAIGHT_RAD.copy()
            if gesture.kind == "move":
                target_rad[gesture.leg, gesture.axis] += AWAY_FROM_STOP[gesture.axis] * MOVE_RAD
            torque_nm += GRIP_NMPRAD * (target_rad - joint_rad) - GRIP_NMSPRAD * self._world.truth.joint_radps
        elif gesture.kind == "press":
            thigh_m, calf_m = LINK_M * np.sin(np.cumsum(joint_rad[gesture.leg, 1:]))
            torque_nm[gesture.leg, 1:] = PRESS_N * (thigh_m + calf_m), PRESS_N * calf_m
        return torque_nm
