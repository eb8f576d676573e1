"""Three-vectors for kernels. They live in registers, so their arithmetic allocates nothing."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from numba.extending import overload

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Floats32


class Vec(NamedTuple):
    x: float
    y: float
    z: float

    def __add__(self, other: "Vec") -> "Vec":  # type: ignore[override]
        return Vec(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vec") -> "Vec":
        return Vec(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, other: float) -> "Vec":  # type: ignore[override]
        return Vec(self.x * other, self.y * other, self.z * other)


def _teach_numba(operation: Callable[..., Any], method: Callable[..., Vec]) -> None:
    def choose(self: Any, other: Any) -> Callable[..., Vec] | None:
        return method if getattr(self, "instance_class", None) is Vec else None

    overload(operation, strict=False, jit_options={"_nrt": False})(choose)


_teach_numba(operator.add, Vec.__add__)
_teach_numba(operator.sub, Vec.__sub__)
_teach_numba(operator.mul, Vec.__mul__)

ZERO = Vec(0.0, 0.0, 0.0)
UP = Vec(0.0, 0.0, 1.0)
AXES = (Vec(1.0, 0.0, 0.0), Vec(0.0, 1.0, 0.0), UP)
X, Y, Z = range(3)
ROLL, PITCH, YAW = range(3)


@kernel
def vec(array: Floats) -> Vec:
    return Vec(float(array[0]), float(array[1]), float(array[2]))


@kernel
def put(array: Floats | Floats32, v: Vec) -> None:
    array[0], array[1], array[2] = v


@kernel
def dot(a: Vec, b: Vec) -> float:
    return a.x * b.x + a.y * b.y + a.z * b.z


@kernel
def cross(a: Vec, b: Vec) -> Vec:
    return Vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@kernel
def norm(v: Vec) -> float:
    return math.sqrt(dot(v, v))


@kernel
def level(v: Vec) -> Vec:
    return Vec(v.x, v.y, 0.0)


@kernel
def shorten(v: Vec, longest: float) -> Vec:
    length = norm(v)
    return v * (longest / length) if length > longest else v


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def approach(value: float, goal: float, most: float) -> float:
    return value + clamp(goal - value, -most, most)


@kernel
def wrap(angle_rad: float) -> float:
    return (angle_rad + math.pi) % math.tau - math.pi


@kernel
def turn_x(v: Vec, angle_rad: float) -> Vec:
    c, s = math.cos(angle_rad), math.sin(angle_rad)
    return Vec(v.x, c * v.y - s * v.z, s * v.y + c * v.z)


@kernel
def turn_y(v: Vec, angle_rad: float) -> Vec:
    c, s = math.cos(angle_rad), math.sin(angle_rad)
    return Vec(c * v.x + s * v.z, v.y, c * v.z - s * v.x)


@kernel
def turn_z(v: Vec, angle_rad: float) -> Vec:
    c, s = math.cos(angle_rad), math.sin(angle_rad)
    return Vec(c * v.x - s * v.y, s * v.x + c * v.y, v.z)


@kernel
def rotate(matrix: Floats, v: Vec) -> Vec:
    return Vec(dot(vec(matrix[0]), v), dot(vec(matrix[1]), v), dot(vec(matrix[2]), v))


@kernel
def unrotate(matrix: Floats, v: Vec) -> Vec:
    return vec(matrix[0]) * v.x + vec(matrix[1]) * v.y + vec(matrix[2]) * v.z


@kernel
def euler_angles(quaternion: Floats) -> Vec:
    """The roll, pitch and yaw of a unit quaternion (w, x, y, z)."""
    w, x, y, z = quaternion[0], quaternion[1], quaternion[2], quaternion[3]
    return Vec(
        math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        math.asin(clamp(2 * (w * y - z * x), -1.0, 1.0)),
        math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
    )


@kernel
def set_rotation(matrix: Floats, rpy_rad: Vec) -> None:
    """Write the matrix Rz(yaw) Ry(pitch) Rx(roll)."""
    cr, sr = math.cos(rpy_rad.x), math.sin(rpy_rad.x)
    cp, sp = math.cos(rpy_rad.y), math.sin(rpy_rad.y)
    cy, sy = math.cos(rpy_rad.z), math.sin(rpy_rad.z)
    put(matrix[0], Vec(cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr))
    put(matrix[1], Vec(sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr))
    put(matrix[2], Vec(-sp, cp * sr, cp * cr))
