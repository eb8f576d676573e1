"""3-vectors as tuples, which stay in registers."""

from typing import Any, TypeAlias

from visloco.runtime.jit import kernel
from visloco.runtime.records import Floats

Triple: TypeAlias = tuple[float, float, float]
ZERO = (0.0, 0.0, 0.0)
AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


@kernel
def get(a: Floats) -> Triple:
    return a[0], a[1], a[2]


@kernel
def put(a: Floats, value: Triple) -> None:
    a[0], a[1], a[2] = value


@kernel
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def scaled(scale: float, a: Triple) -> Triple:
    return scale * a[0], scale * a[1], scale * a[2]


@kernel
def minus(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def moved(a: Triple, scale: float, b: Triple) -> Triple:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@kernel
def times(matrix: Any, a: Triple) -> Triple:
    return dot(get(matrix[0]), a), dot(get(matrix[1]), a), dot(get(matrix[2]), a)
