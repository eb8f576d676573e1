"""The second solver: OSQP on the condensed problem. It shares no arithmetic with the first."""

import numpy as np
import osqp
from scipy import sparse

from visloco.runtime.control.mpc.condensed import condense
from visloco.runtime.records import Record


class OsqpSolver:
    """Starts afresh on each call, so that its answer depends on the problem alone."""

    def __init__(self, steps: int, tolerance: float = 1e-5, max_iterations: int = 1000) -> None:
        self._settings = {"eps_abs": tolerance, "eps_rel": tolerance, "max_iter": max_iterations}

    def solve(self, problem: Record) -> bool:
        """Fill `problem["force_n"]`. False on non-finite input, infeasibility or the iteration limit."""
        with np.errstate(all="ignore"):
            hessian, gradient, rows, lower, upper = condense(problem)
            hessian, gradient = hessian / problem["force_weight"], gradient / problem["force_weight"]
        if not (np.isfinite(hessian.sum() + gradient.sum() + rows.sum()) and (lower <= upper).all()):
            return False
        problem["force_n"] = 0.0
        if not len(rows):
            return True
        used = np.isfinite(lower)
        columns = 3 * np.nonzero(used)[0][:, None] + np.arange(3)
        limits = sparse.csr_matrix((rows[used].ravel(), columns.ravel(), np.arange(0, columns.size + 1, 3)))
        solver = osqp.OSQP(algebra="builtin")
        solver.setup(
            sparse.csc_matrix(np.triu(hessian)),
            gradient,
            limits.tocsc(),
            lower[used],
            upper[used],
            verbose=False,
            **self._settings,
        )
        result = solver.solve(raise_error=False)
        if result.info.status not in ("solved", "solved inaccurate"):
            return False
        problem["force_n"][problem["stance"] != 0] = result.x.reshape(-1, 3)
        return True
