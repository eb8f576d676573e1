"""The nearest force that a foot may carry, and the face of its limits on which that force lies."""

import math
from typing import Annotated

from visloco.runtime.control.mpc.problem import Problem
from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.record_types import Floats, Integers, Record
from visloco.runtime.vectors import AXES, ZERO, Vec, clamp, cross, dot, norm, put, vec

# A leg has two vertical bounds, four faces of the friction pyramid, and two bounds for each motor.
_MAX_ROW, _MIN_ROW, _FRICTION_ROWS, _MOTOR_ROWS, _ROWS = 0, 1, 2, 6, 12
_NO_ROW = -1
_MAX_PIVOTS = 60
_SLACKS = (1e-14, 1e-12, 1e-10)  # These are shares of the forces' size, and are tried in turn.
_LEAST_SIZE_N = 1e5
_TINY_ARM_M2 = 1e-30  # It keeps the row of a straight knee finite.
_TINY_SQUARE, _TINY_SHARE = 1e-18, 1e-12  # Anything smaller is rounding.


class Limits(Record):
    """One leg's limits, as rows `normal @ force <= bound` with unit normals."""

    normal: Annotated[Floats, _ROWS, 3]
    bound: Annotated[Floats, _ROWS]
    held: Annotated[Integers, 3]  # The active rows. There are never more than three.
    multiplier: Annotated[Floats, 3]


@kernel
def write_limits(problem: Problem, leg: int, limits: Limits) -> None:
    """Write all but the vertical bounds, which change from step to step."""
    cos = 1.0 / math.sqrt(1.0 + problem.friction**2)
    for side, sign in enumerate((1.0, -1.0)):
        put(limits.normal[side], Vec(0.0, 0.0, sign))
        put(limits.normal[_FRICTION_ROWS + side], Vec(sign, 0.0, -problem.friction) * cos)
        put(limits.normal[_FRICTION_ROWS + 2 + side], Vec(0.0, sign, -problem.friction) * cos)
    for joint in range(3):
        arm, row = vec(problem.torque_per_force[leg, joint]), _MOTOR_ROWS + 2 * joint
        scale = 1.0 / math.sqrt(dot(arm, arm) + _TINY_ARM_M2)
        put(limits.normal[row], arm * scale)
        put(limits.normal[row + 1], arm * -scale)
        limits.bound[row] = scale * problem.torque_high_nm[leg, joint]
        limits.bound[row + 1] = -scale * problem.torque_low_nm[leg, joint]


@vector_kernel
def project(problem: Problem, k: int, leg: int, unconstrained: Vec, limits: Limits, free: Floats) -> Vec:
    """The nearest allowed force, or NaN if there is none. `free` gets the projector along its face."""
    low, high = problem.min_force_n[k, leg], problem.max_force_n[k, leg]
    force = _onto_pyramid(problem.friction, low, high, unconstrained, free)
    if problem.motor_limited[k, leg]:
        for joint in range(3):
            torque = dot(vec(problem.torque_per_force[leg, joint]), force)
            if not problem.torque_low_nm[leg, joint] <= torque <= problem.torque_high_nm[leg, joint]:
                limits.bound[_MAX_ROW], limits.bound[_MIN_ROW] = high, -low
                return _onto_polytope(limits, unconstrained, free)
    return force


@vector_kernel
def _onto_pyramid(mu: float, low: float, high: float, unconstrained: Vec, free: Floats) -> Vec:
    """Friction and the vertical bounds alone have a closed form."""
    x, y, z = unconstrained
    on_side = (z + mu * max(abs(x), abs(y))) / (1.0 + mu * mu)
    on_edge = (z + mu * (abs(x) + abs(y))) / (1.0 + 2.0 * mu * mu)
    unbounded = max(z, on_side, on_edge)
    z = clamp(unbounded, low, high)
    grip = mu * z
    x_slips, y_slips = abs(x) >= grip, abs(y) >= grip
    rise = Vec(math.copysign(mu, x) * x_slips, math.copysign(mu, y) * y_slips, 1.0)
    along = rise * ((low < unbounded < high) / dot(rise, rise))
    for axis in range(3):
        put(free[axis], along * rise[axis])
    free[0, 0] += not x_slips
    free[1, 1] += not y_slips
    return Vec(clamp(x, -grip, grip), clamp(y, -grip, grip), z)


@kernel
def _onto_polytope(limits: Limits, unconstrained: Vec, free: Floats) -> Vec:
    """Limits that leave only a point or a line can look empty through rounding, so they get more slack."""
    size = _LEAST_SIZE_N + norm(unconstrained)
    for slack in _SLACKS:
        force = _dual_method(limits, unconstrained, slack * size, free)
        if not math.isnan(force.x):
            break
    return force


@kernel
def _dual_method(limits: Limits, unconstrained: Vec, tolerance: float, free: Floats) -> Vec:
    """Project by Goldfarb and Idnani's dual method, which keeps the held rows independent."""
    force, count, multiplier = unconstrained, 0, 0.0
    row = _most_violated(limits, force, tolerance)
    for _ in range(_MAX_PIVOTS):
        if row == _NO_ROW:
            _write_projector(limits, count, free)
            return force
        normal = vec(limits.normal[row])
        shares, rest = _split(limits, count, normal)
        length, released = math.inf, _NO_ROW
        if dot(rest, rest) > _TINY_SQUARE:
            length = (dot(normal, force) - limits.bound[row]) / dot(rest, rest)
        for i in range(count):
            if shares[i] > _TINY_SHARE and limits.multiplier[i] < length * shares[i]:
                length, released = limits.multiplier[i] / shares[i], i
        if not length < math.inf:
            break
        force, multiplier = force - rest * length, multiplier + length
        put(limits.multiplier, vec(limits.multiplier) - shares * length)
        if released == _NO_ROW:
            limits.held[count], limits.multiplier[count] = row, multiplier
            count, row, multiplier = count + 1, _most_violated(limits, force, tolerance), 0.0
        else:
            count -= 1
            limits.held[released], limits.multiplier[released] = limits.held[count], limits.multiplier[count]
    return Vec(math.nan, math.nan, math.nan)


@kernel
def _most_violated(limits: Limits, force: Vec, tolerance: float) -> int:
    """Returns _NO_ROW if every row holds. A row with a NaN in it never does."""
    worst, worst_excess = _NO_ROW, tolerance
    for row in range(_ROWS):
        excess = dot(vec(limits.normal[row]), force) - limits.bound[row]
        if math.isnan(excess):
            return row
        if excess > worst_excess:
            worst, worst_excess = row, excess
    return worst


@kernel
def _split(limits: Limits, count: int, normal: Vec) -> tuple[Vec, Vec]:
    """Split `normal` into shares of the held normals, and a rest that is square to them all."""
    if count == 0:
        return ZERO, normal
    a = vec(limits.normal[limits.held[0]])
    if count == 1:
        return Vec(dot(normal, a), 0.0, 0.0), normal - a * dot(normal, a)
    b = vec(limits.normal[limits.held[1]])
    c = cross(a, b) if count == 2 else vec(limits.normal[limits.held[2]])
    volumes = Vec(dot(normal, cross(b, c)), dot(normal, cross(c, a)), dot(normal, cross(a, b)))
    shares = volumes * (1.0 / dot(c, cross(a, b)))
    return shares, c * shares.z if count == 2 else ZERO


@kernel
def _write_projector(limits: Limits, count: int, free: Floats) -> None:
    for axis in range(3):
        put(free[axis], _split(limits, count, AXES[axis])[1])
