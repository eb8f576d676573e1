"""Turns a scan into clean points: a mesh is sampled, and a cloud loses its strays."""

import math
from itertools import product

import numpy as np

from visloco.runtime.errors import InputError
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Integers
from visloco.runtime.vectors import Vec, cross, dot, norm, put, vec
from visloco.sim_backend.scan.scan_file import MAX_POINTS

LEAST_COMPANY = 5  # A point with fewer than this in the 27 voxels around it, itself included, is a stray.
MOST_STRAY_SHARE = 0.05  # If more seem to be strays, the cloud is merely sparse, and the voxels grow.
FIRST_VOXEL_M, LAST_VOXEL_M = 0.03, 0.5
FACING = 0.5  # A triangle faces up or down if the z of its normal is beyond this.


def sample_mesh(points_m: Floats, triangles: Integers, spacing_m: float) -> Floats:
    """Points on every triangle but those that face down, which are ceilings and undersides."""
    normals_m2 = np.empty((len(triangles), 3))
    _fill_normals(normals_m2, points_m, triangles)
    areas_m2, upward_m2 = np.linalg.norm(normals_m2, axis=1), normals_m2[:, 2]
    up, down = upward_m2 > FACING * areas_m2, upward_m2 < -FACING * areas_m2
    kept = areas_m2 > 0
    if areas_m2[up].sum() > areas_m2[down].sum() / 5:  # Otherwise the mesh is merely inside out.
        kept &= ~down
    triangles = triangles[kept]
    count = _sample(np.empty((0, 3)), points_m, triangles, spacing_m)
    if count > MAX_POINTS:
        raise InputError(f"its {areas_m2[kept].sum():,.0f} m² are too much; check --units, or raise --cell")
    samples_m = np.empty((count, 3))
    _sample(samples_m, points_m, triangles, spacing_m)
    return samples_m


@kernel
def _fill_normals(normals_m2: Floats, points_m: Floats, triangles: Integers) -> None:
    """Each normal is as long as its triangle is large."""
    for index in range(len(triangles)):
        a, b, c = _corners(points_m, triangles[index])
        put(normals_m2[index], cross(b - a, c - a) * 0.5)


@kernel
def _corners(points_m: Floats, triangle: Integers) -> tuple[Vec, Vec, Vec]:
    """In their own cyclic order, beginning with the longest edge."""
    a, b, c = vec(points_m[triangle[0]]), vec(points_m[triangle[1]]), vec(points_m[triangle[2]])
    ab, bc, ca = dot(b - a, b - a), dot(c - b, c - b), dot(a - c, a - c)
    if ab >= max(bc, ca):
        return a, b, c
    return (b, c, a) if bc >= ca else (c, a, b)


@kernel
def _sample(samples_m: Floats, points_m: Floats, triangles: Integers, spacing_m: float) -> int:
    """Fill `samples_m` as far as it goes, in rows along each longest edge. Return how many there are."""
    count = 0
    for index in range(len(triangles)):
        a, b, c = _corners(points_m, triangles[index])
        rows = math.ceil(norm(cross(b - a, c - a)) / norm(b - a) / spacing_m)
        for row in range(rows):
            share = (row + 0.5) / rows
            start, way = a + (c - a) * share, (b - a) * (1 - share)
            steps = math.ceil(norm(way) / spacing_m)
            for step in range(min(steps, len(samples_m) - count)):
                put(samples_m[count + step], start + way * ((step + 0.5) / steps))
            count += steps
            if count > MAX_POINTS:
                return count
    return count


def drop_strays(points_m: Floats) -> Floats:
    voxel_m = FIRST_VOXEL_M
    while (stray := _lonely(points_m, voxel_m)).mean() > MOST_STRAY_SHARE and voxel_m < LAST_VOXEL_M:
        voxel_m *= 2
    return points_m[~stray]


def _lonely(points_m: Floats, voxel_m: float) -> np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
    # An empty voxel on each side keeps a neighbour's number from wrapping round.
    voxels = ((points_m - points_m.min(axis=0)) / voxel_m).astype(np.int64) + 1
    _, columns, layers = voxels.max(axis=0) + 2
    strides = np.array([columns * layers, layers, 1])
    numbers = voxels @ strides
    ordered = np.sort(numbers)
    occupied, counts = np.unique(ordered, return_counts=True)
    doubtful = occupied[counts < LEAST_COMPANY]
    company = np.zeros(len(doubtful), np.int64)
    for row, column in product((-1, 0, 1), repeat=2):
        middles = doubtful + strides[:2] @ (row, column)
        company += ordered.searchsorted(middles + 1, "right") - ordered.searchsorted(middles - 1)
    strays = np.append(doubtful[company < LEAST_COMPANY], np.iinfo(np.int64).max)
    return np.asarray(strays[strays.searchsorted(numbers)] == numbers)
