"""The nearest force that a foot may carry, and the face of its limits on which that force lies."""

import math

import numpy as np

from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.legacy_records import AnyRecord, floats, integers, layout
from visloco.runtime.record_types import Floats
from visloco.runtime.vectors import ZERO, Vec, clamp, cross, dot, norm, put, vec

# One leg's limits, as rows `normal @ force <= bound` with unit normals. At most three are held at a time.
LIMITS = layout(normal=floats(12, 3), bound=floats(12), held=integers(3), multiplier=floats(3))
_MAX_ROW, _MIN_ROW, _FRICTION_ROWS, _MOTOR_ROWS = 0, 1, 2, 6
_MAX_PIVOTS = 60
_AXES = np.eye(3)


@kernel
def write_limits(problem: AnyRecord, leg: int, limits: AnyRecord) -> None:
    """All but the vertical bounds, which change from step to step."""
    cos = 1.0 / math.sqrt(1.0 + problem.friction**2)
    for side, sign in enumerate((1.0, -1.0)):
        put(limits.normal[side], Vec(0.0, 0.0, sign))
        put(limits.normal[_FRICTION_ROWS + side], Vec(sign, 0.0, -problem.friction) * cos)
        put(limits.normal[_FRICTION_ROWS + 2 + side], Vec(0.0, sign, -problem.friction) * cos)
    for joint in range(3):
        arm, row = vec(problem.torque_per_force[leg, joint]), _MOTOR_ROWS + 2 * joint
        scale = 1.0 / math.sqrt(dot(arm, arm) + 1e-30)
        put(limits.normal[row], arm * scale)
        put(limits.normal[row + 1], arm * -scale)
        limits.bound[row] = scale * problem.torque_high_nm[leg, joint]
        limits.bound[row + 1] = -scale * problem.torque_low_nm[leg, joint]


@vector_kernel
def project(problem: AnyRecord, k: int, leg: int, wish: Vec, limits: AnyRecord, free: Floats) -> Vec:
    """The allowed force nearest to `wish`, or NaN if none is. `free` gets the projector along its face."""
    low, high = problem.min_force_n[k, leg], problem.max_force_n[k, leg]
    force = _onto_pyramid(problem.friction, low, high, wish, free)
    if problem.motor_limited[k, leg]:
        for joint in range(3):
            torque = dot(vec(problem.torque_per_force[leg, joint]), force)
            if not problem.torque_low_nm[leg, joint] <= torque <= problem.torque_high_nm[leg, joint]:
                limits.bound[_MAX_ROW], limits.bound[_MIN_ROW] = high, -low
                return _onto_polytope(limits, wish, free)
    return force


@vector_kernel
def _onto_pyramid(mu: float, low: float, high: float, wish: Vec, free: Floats) -> Vec:
    """Friction and the vertical bounds alone have a closed form."""
    x, y, z = wish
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
def _onto_polytope(limits: AnyRecord, wish: Vec, free: Floats) -> Vec:
    """Limits that leave only a point or a line can look empty through rounding, so they get more slack."""
    size = 1e5 + norm(wish)
    for slack in (1e-14, 1e-12, 1e-10):
        force = _dual_method(limits, wish, slack * size, free)
        if not math.isnan(force.x):
            break
    return force


@kernel
def _dual_method(limits: AnyRecord, wish: Vec, tolerance: float, free: Floats) -> Vec:
    """Goldfarb and Idnani's, which keeps the held rows independent."""
    force, count, pressure = wish, 0, 0.0
    row = _most_violated(limits, force, tolerance)
    for _ in range(_MAX_PIVOTS):
        if row < 0:
            _write_projector(limits, count, free)
            return force
        normal = vec(limits.normal[row])
        shares, rest = _split(limits, count, normal)
        length, released = math.inf, -1
        if dot(rest, rest) > 1e-18:
            length = (dot(normal, force) - limits.bound[row]) / dot(rest, rest)
        for i in range(count):
            if shares[i] > 1e-12 and limits.multiplier[i] < length * shares[i]:
                length, released = limits.multiplier[i] / shares[i], i
        if not length < math.inf:
            break
        force, pressure = force - rest * length, pressure + length
        put(limits.multiplier, vec(limits.multiplier) - shares * length)
        if released < 0:
            limits.held[count], limits.multiplier[count] = row, pressure
            count, row, pressure = count + 1, _most_violated(limits, force, tolerance), 0.0
        else:
            count -= 1
            limits.held[released], limits.multiplier[released] = limits.held[count], limits.multiplier[count]
    return Vec(math.nan, math.nan, math.nan)


@kernel
def _most_violated(limits: AnyRecord, force: Vec, tolerance: float) -> int:
    """-1 if every row holds. A row with a NaN in it never does."""
    worst, worst_excess = -1, tolerance
    for row in range(12):
        excess = dot(vec(limits.normal[row]), force) - limits.bound[row]
        if math.isnan(excess):
            return row
        if excess > worst_excess:
            worst, worst_excess = row, excess
    return worst


@kernel
def _split(limits: AnyRecord, count: int, normal: Vec) -> tuple[Vec, Vec]:
    """`normal` as shares of the held normals, and the rest, which is square to them all."""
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
def _write_projector(limits: AnyRecord, count: int, free: Floats) -> None:
    for axis in range(3):
        put(free[axis], _split(limits, count, vec(_AXES[axis]))[1])
