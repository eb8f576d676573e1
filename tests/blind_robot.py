"""The controller alone on level ground, with neutral footholds and a calm body, and robots to try it on."""

import math
from dataclasses import replace

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.faults import fault_names
from visloco.runtime.record_types import blank
from visloco.runtime.records import CONTROL_PERIOD_S, GAITS, Action, Command, Mode, Verb
from visloco.runtime.robot.description import RobotDescription, load_robot
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.evaluation.robot_check import NeutralPilot
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.world import World

TICKS_PER_ACTION = 12


def resized(name, scale, thigh_share=0.5):
    """A robot of the same shape and density, but for the share of its leg that the thigh takes."""
    table = load_robot(name).model_dump(exclude_none=True)
    powers = {"m": 1, "mm": 1, "kg": 3, "nm": 4, "gm2": 5, "kgm2": 5, "radps": -0.5, "nmsprad": 4.5}
    for part in ("trunk", "hip", "thigh", "calf", "foot"):
        for key, value in table[part].items():
            table[part][key] = (np.array(value) * scale ** powers.get(key.split("_")[-1], 0)).tolist()
    table["thigh"]["length_m"] *= 2 * thigh_share
    table["calf"]["length_m"] *= 2 * (1 - thigh_share)
    return RobotDescription.model_validate(table)


class BlindRobot:
    def __init__(self, description, physics, seed=0, conditions=None):
        settings = Settings(robot=description)
        conditions = conditions or replace(Conditions.draw(seed), friction=1.0, delay_s=0.002)
        self.world = World(make_course("flat", seed), seed, settings, physics=physics, conditions=conditions)
        self.controller, self.action, self.command = Controller(settings), blank(Action), blank(Command)
        self._pilot = NeutralPilot(self.world.robot)
        self.command.expires_s = math.inf
        self.state, self.faults = self.controller.memory.state, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.world.close()

    def tick(self):
        state = self.controller.step(self.world.sensors, self.action, self.command)
        if state.tick % TICKS_PER_ACTION == 1:
            self.action = self._pilot.step([state], None)
        self.faults |= int(state.faults)
        self.world.step(None if state.brake else state.torque_nm)

    def reach(self, verb, mode, within_s=7.0):
        """Give the command, and again if it is refused."""
        for tick in range(round(within_s / CONTROL_PERIOD_S)):
            if tick == 0 or self.state.refusal:
                self.command.number, self.command.verb = self.command.number + 1, verb
            self.tick()
            if self.state.mode == mode:
                return
        raise AssertionError(f"{Mode(self.state.mode).name} for {mode.name}: {fault_names(self.faults)}")

    def wait(self, duration_s):
        """Returns the trunk's true forward and sideways speed on each tick."""
        velocities_mps, truth = [], self.world.truth
        for _ in range(round(duration_s / CONTROL_PERIOD_S)):
            self.tick()
            yaw_rad = math.atan2(truth.rotation[1, 0], truth.rotation[0, 0])
            velocities_mps.append(complex(*truth.velocity_mps[:2]) * np.exp(-1j * yaw_rad))
        return np.real(velocities_mps), np.imag(velocities_mps)

    def walk(self, speed_mps, gait="trot"):
        self.command.velocity_heading_mps, self.command.gait = (speed_mps, 0.0), GAITS.index(gait)
        self.reach(Verb.WALK, Mode.WALKING)
