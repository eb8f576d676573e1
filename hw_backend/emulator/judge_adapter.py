"""The benchmark's judge for the emulator, which is not told the daemon's mode and reads it off the robot."""

import math
from typing import Any

from visloco.runtime.legacy_records import AnyRecord, AnyRecords
from visloco.runtime.records import Mode
from visloco.sim_backend.evaluation.paper_judge import LOADED_N, Judge
from visloco.sim_backend.terrain.course import Course

UP_M = 0.25  # of the trunk above the feet: between lying and standing
IN_AIR_S = 0.1  # a foot that is unloaded for so long is taking a step
PAUSE_S = 0.4  # with no step for so long, the robot stands


class Referee:
    """A halt stands as the outcome only until the robot walks on. Any other outcome is final."""

    def __init__(self, course: Course) -> None:
        self.outcome: str | None = None
        self.distance_m = self.walked_s = 0.0
        self._judge = Judge(course, speed_mps=0.0)  # no time limit: the commanded speed is unknown here
        self._mode = Mode.PASSIVE
        self._loaded_s = [0.0] * 4
        self._stepped_s = -math.inf

    def update(self, truth: AnyRecord, boxes: AnyRecords, braked: bool) -> None:
        if self.outcome in (None, "halted"):
            self._mode = self._guess_mode(truth, braked)
            outcome = self._judge.update(truth, boxes, self._mode)
            if outcome or self._mode == Mode.WALKING:
                self.outcome = outcome
            self.distance_m = self._judge.distance_m
            if self._mode == Mode.WALKING:
                self.walked_s = self._judge.walked_s

    def report(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome or "stopped",
            "distance_m": self.distance_m,
            "duration_s": self.walked_s,
            "touchdowns": self._judge.touchdowns,
        }

    def _guess_mode(self, truth: AnyRecord, braked: bool) -> Mode:
        time_s, was_up = float(truth["time_s"]), self._mode in (Mode.STANDING, Mode.WALKING)
        for leg, load_n in enumerate(truth["foot_load_n"].tolist()):
            if load_n > LOADED_N or not was_up:
                self._loaded_s[leg] = time_s
        if braked:
            return Mode.FAULT if was_up else Mode.PASSIVE
        if time_s - min(self._loaded_s) > IN_AIR_S:
            self._stepped_s = time_s
        if time_s - self._stepped_s < PAUSE_S:
            return Mode.WALKING
        height_m = truth["position_m"][2] - sum(truth["leg_points_m"][:, 2, 2].tolist()) / 4
        return Mode.STANDING if height_m > UP_M - 0.02 * was_up else Mode.RISING
