"""The course's judge for the emulator, which is not told the daemon's mode and reads it off the robot."""

import math
from dataclasses import replace
from typing import Any

from visloco.runtime.records import Mode
from visloco.runtime.robot.model import Robot
from visloco.sim_backend.evaluation.field_judge import FieldJudge
from visloco.sim_backend.evaluation.judge import LOADED_N
from visloco.sim_backend.evaluation.paper_judge import PaperJudge
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.ground import Terrain
from visloco.sim_backend.truth import Truth

# For a robot of the reference size, a trunk this high above the feet is between lying and standing.
UP_M, UP_HYSTERESIS_M = 0.25, 0.02
IN_AIR_S = 0.1  # A foot that is unloaded for so long is taking a step.
PAUSE_S = 0.4  # With no step for so long, the robot stands.


class JudgeAdapter:
    """A halt stands as the outcome only until the robot walks on. Any other outcome is final."""

    def __init__(self, course: Course, robot: Robot) -> None:
        self._length_scale = float(robot.length_scale)
        self.outcome: str | None = None
        self.distance_m = self.walked_s = 0.0
        # The daemon's operator gives the commands, so their speed is unknown and there is no time limit.
        judge = FieldJudge if course.judge == "field" else PaperJudge
        self._judge = judge(replace(course, commands=()), robot, speed_mps=0.0)
        self._mode = Mode.PASSIVE
        self._loaded_s = [0.0] * 4
        self._stepped_s = -math.inf

    def update(self, truth: Truth, terrain: Terrain, braked: bool) -> None:
        if self.outcome in (None, "halted"):
            self._mode = self._guess_mode(truth, braked)
            outcome = self._judge.update(truth, terrain, self._mode)
            if outcome or self._mode == Mode.WALKING:
                self.outcome = outcome
            self.distance_m = self._judge.distance_m
            if self._mode == Mode.WALKING:
                self.walked_s = self._judge.walked_s

    def report(self) -> dict[str, Any]:
        return {
            "outcome": self._judge.conclude(self.outcome or "stopped"),
            "distance_m": self.distance_m,
            "duration_s": self.walked_s,
            "touchdowns": self._judge.touchdowns,
        }

    def _guess_mode(self, truth: Truth, braked: bool) -> Mode:
        time_s, was_up = float(truth.time_s), self._mode in (Mode.STANDING, Mode.WALKING)
        for leg, load_n in enumerate(truth.foot_load_n.tolist()):
            if load_n > LOADED_N or not was_up:
                self._loaded_s[leg] = time_s
        if braked:
            return Mode.FAULT if was_up else Mode.PASSIVE
        if time_s - min(self._loaded_s) > IN_AIR_S:
            self._stepped_s = time_s
        if time_s - self._stepped_s < PAUSE_S:
            return Mode.WALKING
        height_m = truth.position_m[2] - sum(z_m for _, _, (_, _, z_m) in truth.leg_points_m.tolist()) / 4
        up_m = UP_M - UP_HYSTERESIS_M if was_up else UP_M
        return Mode.STANDING if height_m > up_m * self._length_scale else Mode.RISING
