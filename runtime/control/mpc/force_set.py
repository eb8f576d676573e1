"""The nearest force that a foot may carry, and the face of its limits on which that force lies."""

import math

from visloco.runtime.control.mpc.triples import Triple, cross, dot, get, moved, put, scaled
from visloco.runtime.jit import kernel
from visloco.runtime.records import Floats, Record, floats, integers, layout

# Limits are rows `normal @ force <= bound` with unit normals; at most three are held at a time.
LIMITS = layout(normal=floats(12, 3), bound=floats(12), held=integers(3), multiplier=floats(3))


@kernel
def _set_row(limits: Record, row: int, normal: Triple, bound: float) -> None:
    scale = 1.0 / math.sqrt(dot(normal, normal) + 1e-30)
    put(limits.normal[row], scaled(scale, normal))
    limits.bound[row] = scale * bound


@kernel
def _write_rows(problem: Record, step: int, leg: int, limits: Record) -> int:
    for side in range(2):
        sign = 1.0 - 2.0 * side
        _set_row(limits, side, (sign, 0.0, -problem.friction), 0.0)
        _set_row(limits, 2 + side, (0.0, sign, -problem.friction), 0.0)
        bound = -problem.min_force_n[step, leg] if side else problem.max_force_n[step, leg]
        _set_row(limits, 4 + side, (0.0, 0.0, sign), bound)
    if not problem.motor_limited[step, leg]:
        return 6
    for joint in range(3):
        arm = get(problem.torque_per_force[leg, joint])
        _set_row(limits, 6 + joint, arm, problem.torque_high_nm[leg, joint])
        _set_row(limits, 9 + joint, scaled(-1.0, arm), -problem.torque_low_nm[leg, joint])
    return 12


@kernel
def _split(limits: Record, count: int, normal: Triple) -> tuple[Triple, Triple]:
    """`normal` as shares of the held normals, and the rest, which is square to them all."""
    if count == 0:
        return (0.0, 0.0, 0.0), normal
    a = get(limits.normal[limits.held[0]])
    if count == 1:
        return (dot(normal, a), 0.0, 0.0), moved(normal, -dot(normal, a), a)
    b = get(limits.normal[limits.held[1]])
    c = cross(a, b) if count == 2 else get(limits.normal[limits.held[2]])
    volumes = dot(normal, cross(b, c)), dot(normal, cross(c, a)), dot(normal, cross(a, b))
    shares = scaled(1.0 / dot(c, cross(a, b)), volumes)
    return shares, scaled(shares[2] if count == 2 else 0.0, c)


@kernel
def project(problem: Record, step: int, leg: int, wish: Triple, limits: Record, free: Floats) -> Triple:
    """Goldfarb and Idnani's dual method. `free` gets the face's projector. NaN if no force is allowed."""
    rows = _write_rows(problem, step, leg, limits)
    force, count = wish, 0
    tolerance = 1e-9 + 1e-14 * math.sqrt(dot(wish, wish))
    row, pressure = -1, 0.0
    for _ in range(60):
        if row < 0:
            worst, pressure = tolerance, 0.0
            for other in range(rows):
                excess = dot(get(limits.normal[other]), force) - limits.bound[other]
                if excess > worst:
                    row, worst = other, excess
            if row < 0:
                for axis in range(3):
                    unit = (1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2))
                    put(free[axis], _split(limits, count, unit)[1])
                return force
        normal = get(limits.normal[row])
        shares, rest = _split(limits, count, normal)
        length, released = math.inf, -1
        if dot(rest, rest) > 1e-18:
            length = (dot(normal, force) - limits.bound[row]) / dot(rest, rest)
        for i in range(count):
            if shares[i] > 1e-12 and limits.multiplier[i] < length * shares[i]:
                length, released = limits.multiplier[i] / shares[i], i
        if length == math.inf:
            break
        force, pressure = moved(force, -length, rest), pressure + length
        for i in range(count):
            limits.multiplier[i] -= length * shares[i]
        if released < 0:
            limits.held[count], limits.multiplier[count] = row, pressure
            count, row = count + 1, -1
        else:
            count -= 1
            limits.held[released], limits.multiplier[released] = limits.held[count], limits.multiplier[count]
    return math.nan, math.nan, math.nan
