"""Unit quaternions for the simulator's kernels."""

import math
from typing import NamedTuple

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats
from visloco.runtime.vectors import Vec


class Quaternion(NamedTuple):
    w: float
    x: float
    y: float
    z: float


@kernel
def from_wxyz(array: Floats) -> Quaternion:
    return Quaternion(array[0], array[1], array[2], array[3])


@kernel
def about_z(angle_rad: float) -> Quaternion:
    return Quaternion(math.cos(angle_rad / 2), 0.0, 0.0, math.sin(angle_rad / 2))


@kernel
def inverse(q: Quaternion) -> Quaternion:
    return Quaternion(q.w, -q.x, -q.y, -q.z)


@kernel
def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    return Quaternion(
        a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
        a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
        a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
        a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w,
    )


@kernel
def turn(q: Quaternion, v: Vec) -> Vec:
    turned = multiply(multiply(q, Quaternion(0.0, v.x, v.y, v.z)), inverse(q))
    return Vec(turned.x, turned.y, turned.z)
