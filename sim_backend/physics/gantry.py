"""The path along which the trunk is carried, as when the robot hangs in a frame or is picked up."""

import math
from collections.abc import Sequence

import numpy as np

from visloco.runtime.record_types import Floats
from visloco.sim_backend.truth import Truth


class Gantry:
    """Takes the trunk from where it is to a pose, smoothly, and keeps it there."""

    def __init__(
        self,
        start: Truth,
        position_m: Sequence[float] | Floats,
        quaternion_wxyz: Sequence[float] | Floats,
        duration_s: float,
    ) -> None:
        self._duration_s, self._elapsed_s = duration_s, 0.0
        self._positions_m = np.array([start.position_m, position_m])
        goal = np.asarray(quaternion_wxyz) / np.linalg.norm(quaternion_wxyz)
        cosine = float(goal @ start.quaternion)
        # A quaternion and its negative are one attitude, and the nearer of them gives the shorter turn.
        self._quaternions = np.array([start.quaternion, math.copysign(1.0, cosine) * goal])
        self._arc = math.acos(min(abs(cosine), 1.0)) / math.pi

    def move(self, step_s: float) -> tuple[Floats, Floats]:
        """The position and quaternion to reach in this much more time."""
        self._elapsed_s += step_s
        progress = self._elapsed_s / max(self._duration_s, self._elapsed_s)
        share = progress**2 * (3 - 2 * progress)
        weights = np.array([1 - share, share])
        # This is spherical interpolation, in a form that needs no special case for a turn of zero.
        turn_weights = weights * np.sinc(weights * self._arc) / np.sinc(self._arc)
        return weights @ self._positions_m, turn_weights @ self._quaternions
