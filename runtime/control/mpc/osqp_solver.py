"""The second solver: OSQP on the condensed problem. It shares no arithmetic with the first."""

import numpy as np
import osqp
from scipy import sparse

from visloco.runtime.control.mpc.condensed import VERTICAL_ROW, DenseProgram, condense
from visloco.runtime.control.mpc.problem import Problem

# Past this, rounding can make the Hessian indefinite, and OSQP prints an error.
_LARGEST = 1e13


class OsqpSolver:
    """Starts afresh on each call, so that its answer depends on the problem alone."""

    def __init__(self, steps: int, tolerance: float = 1e-5, max_iterations: int = 500) -> None:
        self._triangle = np.tril_indices(steps * 4 * 3)
        self._settings = {
            "eps_abs": tolerance,
            "eps_rel": tolerance,
            "max_iter": max_iterations,
            "check_dualgap": False,
            "scaling": 0,  # The condensed problem is scaled already.
            "rho": 3.0,
            "polishing": False,  # It prints even when it is told not to.
            "verbose": False,
        }

    def solve(self, problem: Problem) -> bool:
        """Fill `problem.force_n`. Returns False for bad input, infeasibility or too many iterations."""
        problem.force_n[:] = 0.0
        with np.errstate(all="ignore"):
            program = condense(problem)
        if not _is_well_posed(problem, program):
            return False
        if not program.gradient.size:
            return True
        solver = osqp.OSQP(algebra="builtin")
        solver.setup(self._upper(program), program.gradient, *program.constraints(), **self._settings)
        result = solver.solve(raise_error=False)
        if result.info.status not in ("solved", "solved inaccurate"):
            return False
        problem.force_n[problem.stance != 0] = result.x.reshape(-1, 3)
        return True

    def _upper(self, program: DenseProgram) -> sparse.csc_matrix:
        starts = np.arange(len(program.gradient) + 1).cumsum()
        columns, rows = (index[: starts[-1]] for index in self._triangle)
        return sparse.csc_matrix((program.hessian[rows, columns], rows, starts))


def _is_well_posed(problem: Problem, program: DenseProgram) -> bool:
    arrays = program.hessian, program.gradient, program.rows, program.lower.clip(min=0)
    return bool(
        all((abs(array) < _LARGEST).all() for array in arrays)
        and (program.lower <= program.upper).all()
        and (program.lower[:, VERTICAL_ROW] >= 0).all()
        and min(problem.friction, problem.weights.min()) >= 0
        and problem.step_weight.min() > 0
        and 0 < problem.mass_kg < np.inf
        and 0 < problem.force_weight < np.inf
    )
