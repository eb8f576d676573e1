"""A rigid hold on the trunk, as when the robot hangs in a frame or is picked up."""

from collections.abc import Sequence

import numpy as np

from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.physics.bullet.robots import TRUNK, Body

HOLD_FORCE_N = 5000.0


class Gantry:
    """Takes the trunk from where it is to a pose, smoothly, and keeps it there."""

    def __init__(
        self,
        body: Body,
        position_m: Sequence[float],
        quaternion_wxyz: Sequence[float],
        duration_s: float,
    ) -> None:
        client = body.client
        self._client, self._duration_s, self._elapsed_s = client, duration_s, 0.0
        start = pybullet.getBasePositionAndOrientation(body.id, client)
        end = pybullet.multiplyTransforms(
            position_m, np.roll(quaternion_wxyz, -1), body.centre_m, body.axes_xyzw
        )
        self._positions_m, self._turns_xyzw = np.array([start[0], end[0]]), (start[1], end[1])
        nowhere = (0, 0, 0)
        self._joint = pybullet.createConstraint(
            body.id, TRUNK, -1, -1, pybullet.JOINT_FIXED, nowhere, nowhere, start[0], physicsClientId=client
        )

    def move(self, step_s: float) -> None:
        self._elapsed_s += step_s
        progress = self._elapsed_s / max(self._duration_s, self._elapsed_s)
        share = progress**2 * (3 - 2 * progress)
        pybullet.changeConstraint(
            self._joint,
            np.array([1 - share, share]) @ self._positions_m,
            pybullet.getQuaternionSlerp(*self._turns_xyzw, share),
            maxForce=HOLD_FORCE_N,
            physicsClientId=self._client,
        )

    def release(self) -> None:
        pybullet.removeConstraint(self._joint, self._client)
