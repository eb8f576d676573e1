"""From a scan to a height field on which the robot has a level place to start."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from visloco.runtime.errors import InputError
from visloco.runtime.record_types import Floats, Floats32
from visloco.sim_backend.scan.points import MOST_STRAY_SHARE, drop_strays, sample_mesh
from visloco.sim_backend.scan.raster import fill_holes, ground_heights, without_spikes
from visloco.sim_backend.scan.scan_file import Scan, read_scan
from visloco.sim_backend.terrain.height_file import MAX_HEIGHTS

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
UP_AXES = ("z", "y", "x", "-z", "-y", "-x")
MAX_REACH_M = 400.0  # From the middle of the scan.

# The robot lies within this patch around the start, which is made exactly level.
PATCH_BEHIND_M, PATCH_AHEAD_M, PATCH_ASIDE_M = 0.5, 0.4, 0.25
MOST_LEVELLING_M, BLEND_M = 0.06, 0.2
SEARCH_STEP_M = 0.1
PIT_DEPTH_M = 1.0  # Below the lowest ground.
WALL_M = 0.4  # A rise of more than this from one cell to the next ends the way ahead.
FINISH_MARGIN_M, LEAST_FINISH_M = 1.0, 0.5


@dataclass(frozen=True)
class Options:
    units: str = "m"
    up: str = "z"
    start: tuple[float, float] | None = None  # The scan's own two level coordinates.
    heading_deg: float = 0.0
    cell_m: float = 0.02
    fill_m: float = 0.3
    headroom_m: float = 1.0


class Ground(NamedTuple):
    """In the course's frame."""

    heights_m: Floats32
    corner_m: Floats  # The x and y of entry [0, 0].
    finish_x: float
    start: Floats  # As in Options.
    strays: int
    filled_m2: float
    unscanned_m2: float


def import_scan(path: Path, options: Options) -> Ground:
    try:
        return _ground(read_scan(path), options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _ground(scan: Scan, options: Options) -> Ground:
    up_axis, cell_m = "xyz".index(options.up[-1]), options.cell_m
    course_from_scan = METRES_PER_UNIT[options.units] * _rotation(options)
    level_from_scan = np.delete(course_from_scan[:2], up_axis, axis=1)
    with np.errstate(all="ignore"):
        points_m, strays = _clean_points(scan._replace(points=scan.points @ course_from_scan.T), cell_m)
    low_m = points_m.min(axis=0)
    points_m -= low_m
    heights_m, measured_count = _heights(points_m, options, is_cloud=not len(scan.triangles))

    if options.start is None:
        start_m = _find_start(heights_m, -low_m[:2], cell_m)
    else:
        start_m = level_from_scan @ options.start - low_m[:2]
        if problem := _start_problem(heights_m, start_m, cell_m):
            raise InputError(f"at --start {options.start[0]:.12g} {options.start[1]:.12g}, {problem}")
    _level_start(heights_m, start_m, cell_m)
    finish_x, unscanned = _finish_x(heights_m, start_m, cell_m), np.isnan(heights_m)
    heights_m[unscanned] = np.nanmin(heights_m) - PIT_DEPTH_M
    return Ground(
        heights_m,
        corner_m=-start_m,
        finish_x=finish_x,
        start=np.asarray(np.linalg.solve(level_from_scan, start_m + low_m[:2]), np.float64),
        strays=strays,
        filled_m2=float((~unscanned).sum() - measured_count) * cell_m**2,
        unscanned_m2=float(unscanned.sum()) * cell_m**2,
    )


def _rotation(options: Options) -> Floats:
    """The heading is anticlockwise seen from above, from the first of the scan's two level axes."""
    axis, heading_rad = "xyz".index(options.up[-1]), math.radians(options.heading_deg)
    up, first = np.eye(3)[axis] * (-1 if options.up[0] == "-" else 1), np.eye(3)[1 if axis == 0 else 0]
    ahead = math.cos(heading_rad) * first + math.sin(heading_rad) * np.cross(up, first)
    return np.array([ahead, np.cross(up, ahead), up])


def _clean_points(scan: Scan, cell_m: float) -> tuple[Floats, int]:
    """The points, in metres, and how many strays were dropped."""
    finite = np.asarray(np.isfinite(scan.points).all(axis=1))
    some_m = scan.points[finite][:: max(len(finite) // 10_000, 1)]
    near = np.abs(scan.points - np.median(some_m, axis=0)).max(axis=1) < MAX_REACH_M
    if near.sum() < (1 - MOST_STRAY_SHARE) * finite.sum():
        raise InputError(f"it reaches over {MAX_REACH_M:g} m from its middle; check --units")
    if len(scan.triangles):
        points_m, strays = (
            sample_mesh(scan.points, scan.triangles[near[scan.triangles].all(axis=1)], cell_m / 2),
            0,
        )
    else:
        points_m = drop_strays(scan.points[near])
        strays = len(scan.points) - len(points_m)
    if not len(points_m):
        raise InputError("it shows no surface, only points that lie far apart; check --units")
    return points_m, strays


def _heights(points_m: Floats, options: Options, is_cloud: bool) -> tuple[Floats32, int]:
    """The grid with its small holes filled, and how many of its heights were measured."""
    size_m = points_m[:, :2].max(axis=0)
    rows, columns = (round(extent_m / options.cell_m) + 1 for extent_m in size_m.tolist())
    covers = "it covers {:.3g} × {:.3g} m".format(*size_m)
    if rows * columns > MAX_HEIGHTS:
        raise InputError(f"{covers}, which is over {MAX_HEIGHTS:,} cells; check --units, or raise --cell")
    if size_m[0] < PATCH_BEHIND_M + PATCH_AHEAD_M or size_m[1] < 2 * PATCH_ASIDE_M:
        raise InputError(f"{covers}, which is too small for a robot; check --units and --up")
    heights_m = ground_heights(points_m, (rows, columns), options.cell_m, options.headroom_m)
    if is_cloud:
        heights_m = without_spikes(heights_m)
    return fill_holes(heights_m, options.fill_m / options.cell_m), int(np.isfinite(heights_m).sum())


def _patch(start_m: Floats, cell_m: float) -> tuple[slice, slice]:
    low = np.floor((start_m - (PATCH_BEHIND_M, PATCH_ASIDE_M)) / cell_m)
    high = np.ceil((start_m + np.array([PATCH_AHEAD_M, PATCH_ASIDE_M])) / cell_m) + 1
    return slice(int(low[0]), int(high[0])), slice(int(low[1]), int(high[1]))


def _start_problem(heights_m: Floats32, start_m: Floats, cell_m: float) -> str | None:
    patch = _patch(start_m, cell_m)
    if any(span.start < 0 or span.stop > size for span, size in zip(patch, heights_m.shape, strict=True)):
        return "the robot would not lie wholly within the scan"
    if np.isnan(heights_m[patch]).any():
        return "the scan has a hole where the robot would lie; choose another place, or raise --fill"
    if (uneven_m := np.abs(heights_m[patch] - np.median(heights_m[patch])).max()) > MOST_LEVELLING_M:
        return (
            f"the ground is {uneven_m:.2f} m from level, and the robot needs it within {MOST_LEVELLING_M:g} m"
        )
    return None


def _find_start(heights_m: Floats32, origin_m: Floats, cell_m: float) -> Floats:
    for start_m in _likely_starts(np.multiply(heights_m.shape, cell_m), origin_m):
        if not _start_problem(heights_m, start_m, cell_m):
            return start_m
    raise InputError("found no level place for the robot to start; check --up, or give --start")


def _likely_starts(size_m: Floats, origin_m: Floats) -> Iterator[Floats]:
    """The scan's origin, and then places along its middle line, from the back."""
    yield origin_m
    for x_m in np.arange(PATCH_BEHIND_M + SEARCH_STEP_M, size_m[0], SEARCH_STEP_M):
        yield np.array([x_m, size_m[1] / 2])


def _level_start(heights_m: Floats32, start_m: Floats, cell_m: float) -> None:
    """Put the start at z = 0, and blend the ground around it into that level."""
    patch = _patch(start_m, cell_m)
    heights_m -= np.median(heights_m[patch])
    blend_cells = math.ceil(BLEND_M / cell_m)
    spans, outside = [], []
    for span, size in zip(patch, heights_m.shape, strict=True):
        spans.append(slice(max(span.start - blend_cells, 0), min(span.stop + blend_cells, size)))
        cells = np.r_[spans[-1]]
        outside.append(np.abs(cells - cells.clip(span.start, span.stop - 1)) / blend_cells)
    around_m = heights_m[tuple(spans)]
    around_m *= np.where(np.abs(around_m) <= MOST_LEVELLING_M, np.maximum.outer(*outside), 1.0)


def _finish_x(heights_m: Floats32, start_m: Floats, cell_m: float) -> float:
    """A little short of the first wall straight ahead, or else of the scan's end."""
    row, column = np.rint(start_m / cell_m).astype(int)
    ahead = np.flatnonzero(np.isfinite(heights_m[row:, column]))
    walls = np.flatnonzero(np.diff(heights_m[row + ahead, column]) > WALL_M)
    return max(float(ahead[walls[0] if len(walls) else -1]) * cell_m - FINISH_MARGIN_M, LEAST_FINISH_M)
