"""The problem as the dense matrices that a general QP solver takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from visloco.runtime.legacy_records import AnyRecord
from visloco.runtime.record_types import Floats


class DenseProgram(NamedTuple):
    """Minimise `u @ hessian @ u / 2 + gradient @ u` over the stance feet's forces, step by step.

    The cost is in units of the force weight. Foot `i` obeys `lower[i] <= rows[i] @ force <= upper[i]`: its
    vertical force, four faces of the friction pyramid, and three motors. Unused rows have infinite bounds.
    """

    hessian: Floats
    gradient: Floats
    rows: Floats
    lower: Floats
    upper: Floats

    def constraints(self) -> tuple[sparse.csc_matrix, Floats, Floats]:
        """The rows that apply, as one matrix over `u`, and their bounds."""
        used = np.isfinite(self.lower) | np.isfinite(self.upper)
        columns = 3 * np.nonzero(used)[0][:, None] + np.arange(3)
        starts = np.arange(0, columns.size + 1, 3)
        matrix = sparse.csr_matrix((self.rows[used].ravel(), columns.ravel(), starts))
        return matrix.tocsc(), self.lower[used], self.upper[used]


def condense(problem: AnyRecord) -> DenseProgram:
    step, leg = np.nonzero(problem["stance"])
    return DenseProgram(*_cost(problem, step, leg), *_limits(problem, step, leg))


def _cost(problem: AnyRecord, step: NDArray[np.intp], leg: NDArray[np.intp]) -> tuple[Floats, Floats]:
    step_s, state = problem["step_s"], problem["state"]
    weights = problem["weights"] / problem["force_weight"]
    end_s = np.cumsum(step_s)
    # What a unit acceleration during step j adds to the velocity and the pose at the end of step k.
    to_velocity = np.tri(len(step_s)) * step_s
    to_pose = to_velocity * (end_s[:, None] - end_s + step_s / 2)
    rate = np.eye(6)
    rate[:3, :3] = problem["euler_rate"]
    gravity = np.array([0, 0, 0, 0, 0, -problem["gravity_mps2"]])
    falling_pose = state[:6] + np.outer(end_s, rate @ state[6:]) + np.outer(end_s**2 / 2, gravity)
    error = np.hstack([falling_pose, state[6:] + np.outer(end_s, gravity)]) - problem["reference"]

    turn = np.cross(problem["lever_m"][step, leg, None], np.eye(3)) @ problem["inverse_inertia"].T
    push = np.broadcast_to(np.eye(3) / problem["mass_kg"], turn.shape)
    acceleration = np.concatenate([turn, push], axis=2).reshape(-1, 6)
    when = np.repeat(step, 3)

    hessian = np.diag(problem["step_weight"][when])
    gradient = np.zeros(len(when))
    for reach, effect, part in (
        (to_pose, acceleration @ rate.T, slice(0, 6)),
        (to_velocity, acceleration, slice(6, 12)),
    ):
        weighted_reach, weighted_effect = 2 * reach.T * problem["step_weight"], effect * weights[part]
        hessian += (weighted_reach @ reach)[when][:, when] * (weighted_effect @ effect.T)
        gradient += ((weighted_reach @ error[:, part])[when] * weighted_effect).sum(axis=1)
    return hessian, gradient


def _limits(
    problem: AnyRecord, step: NDArray[np.intp], leg: NDArray[np.intp]
) -> tuple[Floats, Floats, Floats]:
    mu = problem["friction"]
    rows = np.empty((len(step), 8, 3))
    rows[:, :5] = [[0, 0, 1], [1, 0, mu], [-1, 0, mu], [0, 1, mu], [0, -1, mu]]
    lower, upper = np.zeros((len(step), 8)), np.full((len(step), 8), np.inf)
    lower[:, 0], upper[:, 0] = problem["min_force_n"][step, leg], problem["max_force_n"][step, leg]
    limited = problem["motor_limited"][step, leg, None] != 0
    rows[:, 5:] = np.where(limited[..., None], problem["torque_per_force"][leg], 0.0)
    lower[:, 5:] = np.where(limited, problem["torque_low_nm"][leg], -np.inf)
    upper[:, 5:] = np.where(limited, problem["torque_high_nm"][leg], np.inf)
    return rows, lower, upper
