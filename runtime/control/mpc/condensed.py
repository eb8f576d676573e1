"""The problem as the dense matrices that a general QP solver takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from visloco.runtime.control.mpc.problem import POSE_SIZE, STATE_SIZE, Problem
from visloco.runtime.record_types import Floats

# These are the rows of one foot's limits.
VERTICAL_ROW, MOTOR_ROWS, ROWS = 0, 5, 8
POSE, TWIST = slice(POSE_SIZE), slice(POSE_SIZE, STATE_SIZE)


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


def condense(problem: Problem) -> DenseProgram:
    step, leg = np.nonzero(problem.stance)
    return DenseProgram(*_cost(problem, step, leg), *_limits(problem, step, leg))


def _cost(problem: Problem, step: NDArray[np.intp], leg: NDArray[np.intp]) -> tuple[Floats, Floats]:
    step_s, state = problem.step_s, problem.state
    weights = problem.weights / problem.force_weight
    end_s = np.cumsum(step_s)
    # Entry [k, j] is what a unit acceleration in step j adds to the velocity or the pose after step k.
    to_velocity = np.tri(len(step_s)) * step_s
    to_pose = to_velocity * (end_s[:, None] - end_s + step_s / 2)
    rate = np.eye(POSE_SIZE)
    rate[:3, :3] = problem.euler_rate
    gravity = np.array([0, 0, 0, 0, 0, -problem.gravity_mps2])
    falling_pose = state[POSE] + np.outer(end_s, rate @ state[TWIST]) + np.outer(end_s**2 / 2, gravity)
    error = np.hstack([falling_pose, state[TWIST] + np.outer(end_s, gravity)]) - problem.reference

    turn = np.cross(problem.lever_m[step, leg, None], np.eye(3)) @ problem.inverse_inertia.T
    push = np.broadcast_to(np.eye(3) / problem.mass_kg, turn.shape)
    acceleration = np.concatenate([turn, push], axis=2).reshape(-1, POSE_SIZE)
    when = np.repeat(step, 3)

    hessian = np.diag(problem.step_weight[when])
    gradient = np.zeros(len(when))
    for reach, effect, part in (
        (to_pose, acceleration @ rate.T, POSE),
        (to_velocity, acceleration, TWIST),
    ):
        weighted_reach, weighted_effect = 2 * reach.T * problem.step_weight, effect * weights[part]
        hessian += (weighted_reach @ reach)[when][:, when] * (weighted_effect @ effect.T)
        gradient += ((weighted_reach @ error[:, part])[when] * weighted_effect).sum(axis=1)
    return hessian, gradient


def _limits(problem: Problem, step: NDArray[np.intp], leg: NDArray[np.intp]) -> tuple[Floats, Floats, Floats]:
    mu = problem.friction
    rows = np.empty((len(step), ROWS, 3))
    rows[:, :MOTOR_ROWS] = np.array([[0, 0, 1], [1, 0, mu], [-1, 0, mu], [0, 1, mu], [0, -1, mu]])
    lower, upper = np.zeros((len(step), ROWS)), np.full((len(step), ROWS), np.inf)
    lower[:, VERTICAL_ROW] = problem.min_force_n[step, leg]
    upper[:, VERTICAL_ROW] = problem.max_force_n[step, leg]
    limited = problem.motor_limited[step, leg, None] != 0
    rows[:, MOTOR_ROWS:] = np.where(limited[..., None], problem.torque_per_force[leg], 0.0)
    lower[:, MOTOR_ROWS:] = np.where(limited, problem.torque_low_nm[leg], -np.inf)
    upper[:, MOTOR_ROWS:] = np.where(limited, problem.torque_high_nm[leg], np.inf)
    return rows, lower, upper
