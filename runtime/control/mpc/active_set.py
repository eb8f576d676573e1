"""The default solver: Newton's method on the dual problem, which changes many active limits at a time.

An iteration finds the best plan with each foot held on a face of its limits, moves towards that plan as
far as the dual cost improves, and reads the next faces off the projection of each foot's wish.
"""

import math

import numpy as np

from visloco.runtime.control.mpc.feet import FOOT, answer_price, hold, release, write_response
from visloco.runtime.control.mpc.force_set import LIMITS, write_limits
from visloco.runtime.control.mpc.riccati import MODEL, STAGE, find_prices, prepare
from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.legacy_records import AnyRecord, layout
from visloco.runtime.vectors import ZERO, dot, put, rotate, vec

MAX_ITERATIONS = 200
TOLERANCE_N = 1e-6
_MAX_TRIALS = 30


def workspace_layout(steps: int) -> np.dtype[np.void]:
    """All zeros is a cold start. After a success, the next solve starts on the faces of this one."""
    return layout(
        iterations=np.int64,  # of the last solve
        feet=(FOOT, (steps, 4)),
        stages=(STAGE, (steps,)),
        limits=(LIMITS, (4,)),
        model=MODEL,
    )


@kernel
def solve(problem: AnyRecord, work: AnyRecord) -> bool:
    """Fill `problem.force_n`. False on non-finite input, infeasibility or the iteration limit."""
    work.iterations = 0
    solved = _is_well_posed(problem) and _iterate(problem, work)
    for k in range(len(problem.step_s)):
        for leg in range(4):
            work.feet[k, leg].warm = solved and problem.stance[k, leg] != 0
            if not work.feet[k, leg].warm:
                put(problem.force_n[k, leg], ZERO)
    return solved


@kernel
def _is_well_posed(problem: AnyRecord) -> bool:
    """Checks what the arithmetic would not turn into NaN."""
    good = 0.0 < problem.mass_kg < math.inf and 0.0 < problem.force_weight < math.inf
    good &= 0.0 <= problem.friction < math.inf
    for weight in problem.weights:
        good &= weight >= 0.0
    for k in range(len(problem.step_s)):
        good &= problem.step_weight[k] > 0.0
        for leg in range(4):
            low, high = problem.min_force_n[k, leg], problem.max_force_n[k, leg]
            good &= not problem.stance[k, leg] or 0.0 <= low <= high
    return bool(good)


@kernel
def _iterate(problem: AnyRecord, work: AnyRecord) -> bool:
    _start(problem, work)
    while work.iterations < MAX_ITERATIONS:
        work.iterations += 1
        _plan(problem, work)
        mismatch, slope, curvature = _try(problem, work, 1.0)
        if not mismatch > TOLERANCE_N**2:
            return math.isfinite(mismatch + work.stages[0].price[0])
        overshot = work.iterations > 1 and slope > 0.0
        _advance(work, _search(problem, work, slope, curvature) if overshot else 1.0)
    return False


@kernel
def _start(problem: AnyRecord, work: AnyRecord) -> None:
    prepare(problem, work.model)
    for leg in range(4):
        write_limits(problem, leg, work.limits[leg])
        for k in range(len(problem.step_s)):
            foot = work.feet[k, leg]
            if foot.warm and problem.stance[k, leg]:
                hold(problem, k, leg, vec(foot.new_wish), work.limits[leg], foot)
            else:
                release(foot)
            put(foot.wish, ZERO)
            put(foot.force, ZERO)


@kernel
def _plan(problem: AnyRecord, work: AnyRecord) -> None:
    """Find the best plan on the present faces."""
    steps, turn = len(problem.step_s), work.model.turn
    for k in range(steps):
        write_response(problem, k, work.feet[k], turn, work.stages[k].response)
    find_prices(problem, work.stages, work.model)
    for k in range(steps):
        answer_price(problem, k, work.feet[k], turn, work.stages[k].price)


@vector_kernel
def _try(problem: AnyRecord, work: AnyRecord, share: float) -> tuple[float, float, float]:
    """Choose the faces and the answer at `share` of the way to the new plan.

    Returns the squared gap between the planned and the allowed forces, which is zero only at the optimum,
    and the first two derivatives of the dual cost along the way.
    """
    mismatch = slope = curvature = 0.0
    for k in range(len(problem.step_s)):
        for leg in range(4):
            if problem.stance[k, leg]:
                foot = work.feet[k, leg]
                wish_change = vec(foot.new_wish) - vec(foot.wish)
                force_change = vec(foot.new_force) - vec(foot.force)
                wish = vec(foot.wish) + wish_change * share
                allowed = hold(problem, k, leg, wish, work.limits[leg], foot)
                put(problem.force_n[k, leg], allowed)
                gap = allowed - vec(foot.force) - force_change * share
                gap_change = rotate(foot.free, wish_change) - force_change
                # A saturated foot's wish can be so large that its rounding errors pass the tolerance.
                mismatch += dot(gap, gap) / min(1.0 + 1e-10 * dot(wish, wish), 1e6)
                slope += problem.step_weight[k] * dot(wish_change, gap)
                curvature += problem.step_weight[k] * dot(wish_change, gap_change)
    return mismatch, slope, curvature


@kernel
def _search(problem: AnyRecord, work: AnyRecord, slope: float, curvature: float) -> float:
    """The share of the way at which the slope vanishes, by Newton's method inside a shrinking bracket."""
    low, high, share = 0.0, 1.0, 1.0
    for _ in range(_MAX_TRIALS):
        if abs(slope) <= 1e-7 * share * curvature:
            break
        low, high = (low, share) if slope > 0.0 else (share, high)
        share -= slope / curvature
        if not low < share < high:
            share = low + 0.25 * (high - low)
        _, slope, curvature = _try(problem, work, share)
    return share


@vector_kernel
def _advance(work: AnyRecord, share: float) -> None:
    for foot in work.feet.flat:
        for i in range(3):
            foot.wish[i] += share * (foot.new_wish[i] - foot.wish[i])
            foot.force[i] += share * (foot.new_force[i] - foot.force[i])
