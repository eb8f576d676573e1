"""The field judge's two rules that follow one command over seconds: being stuck, and straying."""

import math
from collections import deque
from typing import NamedTuple

from visloco.runtime.records import POLICY_PERIOD_S
from visloco.runtime.waypoint import Pose, Velocity
from visloco.sim_backend.evaluation.paths import off_path_m, turn_rad

STUCK_S, STUCK_M = 2.0, 0.05
STRAY_M = 0.4
FIRST_SECOND_S, AFTER_PUSH_S = 1.0, 2.0
SAMPLES_IN_WINDOW = round(STUCK_S / POLICY_PERIOD_S) + 1


class Sample(NamedTuple):
    pose: Pose
    stepped: bool  # A foot has touched down since the sample before.
    pressed: bool  # A link has pressed on an obstacle since then.


class WalkWatch:
    """Follows one walk or goto, with a sample at each policy step."""

    def __init__(self, time_s: float, pose: Pose, velocity: Velocity | None, hip_radius_m: float) -> None:
        """A goto has no velocity, since it asks for no particular path."""
        self._velocity, self._hip_radius_m = velocity, hip_radius_m
        self._samples: deque[Sample] = deque(maxlen=SAMPLES_IN_WINDOW)
        # The path may be drawn from where the command was given, or from where an excused time ended.
        self._path_starts = [pose]
        self._excused_until_s: float | None = time_s + FIRST_SECOND_S

    def excuse_until(self, time_s: float) -> None:
        self._excused_until_s = max(time_s, self._excused_until_s or time_s)

    def has_strayed(self, time_s: float, pose: Pose) -> bool:
        if self._velocity is None:
            return False
        if self._excused_until_s is None:
            return all(off_path_m(start, self._velocity, pose) > STRAY_M for start in self._path_starts)
        if time_s >= self._excused_until_s:
            self._path_starts.append(pose)
            self._excused_until_s = None
        return False

    def is_stuck(self, sample: Sample, turn_radps: float) -> bool:
        """A stepping robot presses on and off, so it takes a step and a press in each half of the window."""
        self._samples.append(sample)
        if len(self._samples) < SAMPLES_IN_WINDOW or not sample.pressed:
            return False
        first, *later = self._samples
        covered_m = math.dist(first.pose[:2], sample.pose[:2])
        if turn_radps:  # A robot that turns on the spot, as it was told to, covers ground with its hips.
            turned_rad = math.copysign(1, turn_radps) * turn_rad(first.pose, sample.pose)
            covered_m = max(covered_m, turned_rad * self._hip_radius_m)
        halves = later[: len(later) // 2], later[len(later) // 2 :]
        return covered_m < STUCK_M and all(
            any(each.stepped for each in half) and any(each.pressed for each in half) for half in halves
        )
