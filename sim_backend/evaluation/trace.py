"""The trunk's true pose through an episode, at the policy's rate."""

import math

import numpy as np

from visloco.runtime.record_types import Floats
from visloco.runtime.records import CONTROL_PERIOD_S, POLICY_PERIOD_S
from visloco.sim_backend.truth import Truth

NEAR_S = 0.9 * CONTROL_PERIOD_S


def rpy_rad(rotations: Floats) -> Floats:
    """The roll, pitch and yaw of one rotation matrix, or a row of each for many."""
    roll_rad = np.arctan2(rotations[..., 2, 1], rotations[..., 2, 2])
    pitch_rad = -np.arcsin(np.clip(rotations[..., 2, 0], -1, 1))
    yaw_rad = np.arctan2(rotations[..., 1, 0], rotations[..., 0, 0])
    return np.array([roll_rad, pitch_rad, yaw_rad])


class Trace:
    """Every other row falls between two ticks, and is interpolated from them."""

    def __init__(self) -> None:
        self._times_s: list[float] = []
        self._positions_m: list[Floats] = []
        self._rotations: list[Floats] = []

    def note(self, time_s: float, truth: Truth) -> None:
        """Call on every tick."""
        if abs(math.remainder(time_s, POLICY_PERIOD_S)) < NEAR_S:
            self._times_s.append(time_s)
            self._positions_m.append(truth.position_m.copy())
            self._rotations.append(truth.rotation.copy())

    def rows(self) -> Floats:
        """Each row is time, x, y, z, roll, pitch and yaw. The angles lie within ±π."""
        columns = [*np.transpose(self._positions_m), *np.unwrap(rpy_rad(np.array(self._rotations)))]
        first, last = (round(self._times_s[end] / POLICY_PERIOD_S, 6) for end in (0, -1))
        times_s = np.round(np.arange(math.ceil(first), math.floor(last) + 1) * POLICY_PERIOD_S, 6)
        rows = np.column_stack([times_s, *(np.interp(times_s, self._times_s, column) for column in columns)])
        rows[:, 4:] = (rows[:, 4:] + math.pi) % math.tau - math.pi
        return rows
