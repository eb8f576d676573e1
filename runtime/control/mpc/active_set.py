"""The default solver: Newton's method on the dual problem, which changes many active limits at a time."""

import numpy as np

from visloco.runtime.control.mpc.force_set import LIMITS, project
from visloco.runtime.control.mpc.riccati import FOOT, STAGE, VALUE, build, plan
from visloco.runtime.control.mpc.triples import dot, get, moved, put, times
from visloco.runtime.jit import kernel
from visloco.runtime.records import Record, layout

MAX_ITERATIONS = 200
TOLERANCE_N = 1e-6


def workspace_layout(steps: int) -> np.dtype[np.void]:
    """All zeros is a cold start."""
    return layout(
        iterations=np.int64, feet=(FOOT, (steps, 4)), stages=(STAGE, (steps,)), value=VALUE, limits=LIMITS
    )


@kernel
def _probe(problem: Record, work: Record, share: float) -> tuple[float, float]:
    """Choose faces `share` of the way to the new plan. Gives the dual's slope and the squared mismatch."""
    slope = mismatch = 0.0
    for k in range(len(problem.step_s)):
        for leg in range(4):
            force = (0.0, 0.0, 0.0)
            if problem.stance[k, leg]:
                foot = work.feet[k, leg]
                change = moved(get(foot.new_wish), -1.0, get(foot.wish))
                wish = moved(get(foot.wish), share, change)
                force = project(problem, k, leg, wish, work.limits, foot.free)
                put(foot.anchor, moved(force, -1.0, times(foot.free, wish)))
                gap = moved(moved(force, share - 1.0, get(foot.force)), -share, get(foot.new_force))
                slope += problem.step_weight[k] * dot(change, gap)
                mismatch += dot(gap, gap) / (1.0 + 1e-10 * dot(wish, wish))
            put(problem.force_n[k, leg], force)
    return slope, mismatch


@kernel
def _search(problem: Record, work: Record, high_slope: float) -> float:
    """The share of the step at which the slope vanishes, by the Illinois method."""
    low, high, share, side = 0.0, 1.0, 1.0, 0
    low_slope = _probe(problem, work, 0.0)[0]
    enough = -0.01 * low_slope
    for _ in range(30):
        share = (low * high_slope - high * low_slope) / (high_slope - low_slope)
        slope = _probe(problem, work, share)[0]
        if abs(slope) <= enough:
            break
        if slope > 0.0:
            high, high_slope, low_slope, side = share, slope, low_slope * (0.5 if side > 0 else 1.0), 1
        else:
            low, low_slope, high_slope, side = share, slope, high_slope * (0.5 if side < 0 else 1.0), -1
    return share


@kernel
def solve(problem: Record, work: Record) -> bool:
    """Fill `problem.force_n`. False on non-finite input, infeasibility or the iteration limit."""
    build(problem, work.feet)
    for foot in work.feet.flat:
        for i in range(3):
            foot.wish[i] = foot.force[i] = foot.anchor[i] = 0.0
            for j in range(3):
                foot.free[i, j] = 1.0 * (i == j)
    for iteration in range(MAX_ITERATIONS):
        work.iterations = iteration + 1
        plan(problem, work.feet, work.stages, work.value)
        slope, mismatch = _probe(problem, work, 1.0)
        if not mismatch > TOLERANCE_N**2:
            return bool(np.isfinite(mismatch + work.value.x[0]))
        share = _search(problem, work, slope) if iteration and slope > 0.0 else 1.0
        for foot in work.feet.flat:
            for i in range(3):
                foot.wish[i] += share * (foot.new_wish[i] - foot.wish[i])
                foot.force[i] += share * (foot.new_force[i] - foot.force[i])
    return False
