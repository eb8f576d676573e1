"""General QP solvers, each handed finished matrices. A peer readies one cold solve and returns it."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
from scipy import sparse

from visloco.runtime.control.mpc.condensed import DenseProgram
from visloco.runtime.record_types import Floats

Solve = Callable[[], Floats]


def _dense(program: DenseProgram) -> tuple[Floats, Floats, Floats]:
    matrix, lower, upper = program.constraints()
    return matrix.toarray(order="C"), lower.clip(min=-1e30), upper.clip(max=1e30)


def _daqp(program: DenseProgram) -> Solve:
    import daqp

    matrix, lower, upper = _dense(program)
    sense = np.zeros(len(lower), np.intc)
    return lambda: daqp.solve(program.hessian, program.gradient, matrix, upper, lower, sense)[0]


def _osqp(program: DenseProgram) -> Solve:
    import osqp

    hessian, constraints = sparse.triu(program.hessian, format="csc"), program.constraints()
    solver = osqp.OSQP(algebra="builtin")

    def solve() -> Floats:
        solver.setup(hessian, program.gradient, *constraints, verbose=False)
        return solver.solve(raise_error=False).x

    return solve


def _piqp(program: DenseProgram) -> Solve:
    import piqp

    matrix, lower, upper = program.constraints()
    hessian, matrix, solver = (
        np.asfortranarray(program.hessian),
        matrix.toarray(order="F"),
        piqp.DenseSolver(),
    )

    def solve() -> Floats:
        solver.setup(hessian, program.gradient, G=matrix, h_l=lower, h_u=upper)
        solver.solve()
        return solver.result.x

    return solve


def _proxqp(program: DenseProgram) -> Solve:
    from proxsuite import proxqp

    matrix, lower, upper = _dense(program)
    solver = proxqp.dense.QP(len(program.gradient), 0, len(lower))

    def solve() -> Floats:
        solver.init(program.hessian, program.gradient, None, None, matrix, lower, upper)
        solver.solve()
        return solver.results.x.copy()

    return solve


def _qpoases(program: DenseProgram) -> Solve:
    import casadi

    matrix, lower, upper = program.constraints()
    parts = {"h": program.hessian, "g": program.gradient, "a": matrix.toarray(), "lba": lower, "uba": upper}
    inputs = {name: casadi.DM(part) for name, part in parts.items()}
    # qpOASES's own preset for MPC.
    options = {"printLevel": "none", "enableRamping": False, "enableFlippingBounds": False}
    options |= {"enableNZCTests": False, "enableDriftCorrection": 0, "initialStatusBounds": "inactive"}
    options |= {"numRefinementSteps": 0, "hessian_type": "posdef", "error_on_fail": False}
    solver = casadi.conic("mpc", "qpoases", {name: inputs[name].sparsity() for name in "ha"}, options)
    return lambda: solver(**inputs)["x"].full().ravel()


def installed_peers() -> dict[str, Callable[[DenseProgram], Solve]]:
    optional = {"piqp": ("piqp", _piqp), "proxqp": ("proxsuite", _proxqp), "qpoases": ("casadi", _qpoases)}
    found = {name: peer for name, (package, peer) in optional.items() if find_spec(package)}
    return {"daqp": _daqp, "osqp": _osqp, **found}
