"""The default solver: Newton's method on the dual problem, which changes many active limits at a time.

An iteration finds the best plan with each foot held on a face of its limits, moves towards that plan as
far as the dual cost improves, and reads the next faces off the projections of the unconstrained forces.
"""

import math
from typing import Annotated

from visloco.runtime.control.mpc.feet import Foot, apply_costate, hold, release, write_response
from visloco.runtime.control.mpc.force_set import Limits, write_limits
from visloco.runtime.control.mpc.problem import STEPS, Problem
from visloco.runtime.control.mpc.riccati import Model, Stage, find_costates, prepare
from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.record_types import Record, Records
from visloco.runtime.vectors import ZERO, dot, put, rotate, vec

MAX_ITERATIONS = 200
TOLERANCE_N = 1e-6
# A saturated foot's unconstrained force can be so large that its rounding errors pass the tolerance. So the
# squared tolerance grows by this share of that force's square, up to the factor below.
ROUNDING_SHARE, MOST_LOOSENING = 1e-10, 1e6

MAX_SEARCH_TRIALS = 30
SEARCH_TOLERANCE = 1e-7
BRACKET_SHARE = 0.25  # If Newton's step leaves the bracket, the search tries this far into it.


class Workspace(Record):
    """All zeros is a cold start. After a success, the next solve starts on the faces of this one."""

    iterations: int  # Those of the last solve.
    feet: Annotated[Records[Foot], STEPS, 4]
    stages: Annotated[Records[Stage], STEPS]
    limits: Annotated[Records[Limits], 4]
    model: Model


@kernel
def solve(problem: Problem, work: Workspace) -> bool:
    """Fill `problem.force_n`. Returns False for bad input, infeasibility or too many iterations."""
    work.iterations = 0
    solved = _is_well_posed(problem) and _iterate(problem, work)
    for k in range(len(problem.step_s)):
        for leg in range(4):
            work.feet[k, leg].warm = solved and problem.stance[k, leg] != 0
            if not work.feet[k, leg].warm:
                put(problem.force_n[k, leg], ZERO)
    return solved


@kernel
def _is_well_posed(problem: Problem) -> bool:
    """Check for the bad inputs that the arithmetic would not turn into NaN."""
    for weight in problem.weights:
        if not weight >= 0.0:
            return False
    for k in range(len(problem.step_s)):
        if not problem.step_weight[k] > 0.0:
            return False
        for leg in range(4):
            if (
                problem.stance[k, leg]
                and not 0.0 <= problem.min_force_n[k, leg] <= problem.max_force_n[k, leg]
            ):
                return False
    return (
        0.0 < problem.mass_kg < math.inf
        and 0.0 < problem.force_weight < math.inf
        and 0.0 <= problem.friction < math.inf
    )


@kernel
def _iterate(problem: Problem, work: Workspace) -> bool:
    _start(problem, work)
    while work.iterations < MAX_ITERATIONS:
        work.iterations += 1
        _plan(problem, work)
        mismatch, slope, curvature = _try(problem, work, 1.0)
        if not mismatch > TOLERANCE_N**2:
            return math.isfinite(mismatch + work.stages[0].costate[0])
        overshot = work.iterations > 1 and slope > 0.0
        _advance(work, _search(problem, work, slope, curvature) if overshot else 1.0)
    return False


@kernel
def _start(problem: Problem, work: Workspace) -> None:
    prepare(problem, work.model)
    for leg in range(4):
        write_limits(problem, leg, work.limits[leg])
        for k in range(len(problem.step_s)):
            foot = work.feet[k, leg]
            if foot.warm and problem.stance[k, leg]:
                hold(problem, k, leg, vec(foot.new_unconstrained_force), work.limits[leg], foot)
            else:
                release(foot)
            put(foot.unconstrained_force, ZERO)
            put(foot.force, ZERO)


@kernel
def _plan(problem: Problem, work: Workspace) -> None:
    """Find the best plan on the present faces."""
    steps, turn = len(problem.step_s), work.model.turn
    for k in range(steps):
        write_response(problem, k, work.feet, turn, work.stages[k].response)
    find_costates(problem, work.stages, work.model)
    for k in range(steps):
        apply_costate(problem, k, work.feet, turn, work.stages[k].costate)


@vector_kernel
def _try(problem: Problem, work: Workspace, share: float) -> tuple[float, float, float]:
    """Choose the faces and the answer at `share` of the way to the new plan.

    Returns the squared gap between the planned and the allowed forces, which is zero only at the optimum,
    and the first two derivatives of the dual cost along the way.
    """
    mismatch = slope = curvature = 0.0
    for k in range(len(problem.step_s)):
        for leg in range(4):
            if problem.stance[k, leg]:
                foot = work.feet[k, leg]
                unconstrained_change = vec(foot.new_unconstrained_force) - vec(foot.unconstrained_force)
                force_change = vec(foot.new_force) - vec(foot.force)
                unconstrained = vec(foot.unconstrained_force) + unconstrained_change * share
                allowed = hold(problem, k, leg, unconstrained, work.limits[leg], foot)
                put(problem.force_n[k, leg], allowed)
                gap = allowed - vec(foot.force) - force_change * share
                gap_change = rotate(foot.free, unconstrained_change) - force_change
                loosening = min(1.0 + ROUNDING_SHARE * dot(unconstrained, unconstrained), MOST_LOOSENING)
                mismatch += dot(gap, gap) / loosening
                slope += problem.step_weight[k] * dot(unconstrained_change, gap)
                curvature += problem.step_weight[k] * dot(unconstrained_change, gap_change)
    return mismatch, slope, curvature


@kernel
def _search(problem: Problem, work: Workspace, slope: float, curvature: float) -> float:
    """Find the share of the way at which the slope vanishes, by Newton's method in a shrinking bracket."""
    low, high, share = 0.0, 1.0, 1.0
    for _ in range(MAX_SEARCH_TRIALS):
        if abs(slope) <= SEARCH_TOLERANCE * share * curvature:
            break
        low, high = (low, share) if slope > 0.0 else (share, high)
        share -= slope / curvature
        if not low < share < high:
            share = low + BRACKET_SHARE * (high - low)
        _, slope, curvature = _try(problem, work, share)
    return share


@vector_kernel
def _advance(work: Workspace, share: float) -> None:
    """Move the iterate this share of the way to the new plan."""
    for k in range(len(work.stages)):
        for leg in range(4):
            foot = work.feet[k, leg]
            old, new = foot.unconstrained_force, foot.new_unconstrained_force
            for i in range(3):
                old[i] += share * (new[i] - old[i])
                foot.force[i] += share * (foot.new_force[i] - foot.force[i])
