"""Turns points into a grid of ground heights, in which NaN marks where the scan shows no ground."""

import math

import numpy as np
from scipy import ndimage

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Floats32, Integers

# Heights are sorted as whole numbers of HEIGHT_STEP_M, in the low bits of each cell's number.
HEIGHT_STEP_M, HEIGHT_BITS = 1e-4, 28
SKIN_M = 0.03  # The points this near to the top of a column are one noisy surface.
CEILING_REACH_M, CEILING_THICKNESS_M = 1.5, 0.3
SPIKE_M, SPIKE_REACH_CELLS, LEAST_NEIGHBOURS = 0.04, 2, 4
EDGE_M = 0.1  # A hole is not smoothed across a step that is higher than this.
SMOOTHING_PASSES = 30


def ground_heights(points_m: Floats, shape: tuple[int, int], cell_m: float, headroom_m: float) -> Floats32:
    """No coordinate of `points_m` is negative. Whatever has `headroom_m` of air below it is left out."""
    rows, columns = (np.rint(points_m[:, axis] / cell_m).astype(np.int64) for axis in range(2))
    keys = (rows * shape[1] + columns) << HEIGHT_BITS | np.rint(points_m[:, 2] / HEIGHT_STEP_M).astype(
        np.int64
    )
    keys.sort()
    lowest_m, ground_m, overhead_m = np.full((3, *shape), np.nan, np.float32)
    _split_columns(lowest_m.ravel(), ground_m.ravel(), overhead_m.ravel(), keys, headroom_m)
    if not np.isnan(overhead_m).all():
        # Where the floor was hidden, the lowest thing is the ceiling. It is level with the ceiling nearby.
        cells, nearest = ndimage.distance_transform_edt(np.isnan(overhead_m), return_indices=True)
        is_level = np.abs(lowest_m - overhead_m[tuple(nearest)]) < CEILING_THICKNESS_M
        ground_m[is_level & (cells > 0) & (cells * cell_m < CEILING_REACH_M)] = np.nan
    return np.asarray(ground_m)


@kernel
def _height_m(key: int) -> float:
    return (key & ((1 << HEIGHT_BITS) - 1)) * HEIGHT_STEP_M


@kernel
def _split_columns(
    lowest_m: Floats32, ground_m: Floats32, overhead_m: Floats32, keys: Integers, headroom_m: float
) -> None:
    """In each cell, the ground is the top of all that lies below the first gap of `headroom_m`."""
    first = 0
    while first < len(keys):
        cell, top = keys[first] >> HEIGHT_BITS, first
        lowest_m[cell] = _height_m(keys[first])
        while top + 1 < len(keys) and keys[top + 1] >> HEIGHT_BITS == cell:
            if _height_m(keys[top + 1]) - _height_m(keys[top]) > headroom_m:
                overhead_m[cell] = _height_m(keys[top + 1])
                break
            top += 1
        while _height_m(keys[first]) < _height_m(keys[top]) - SKIN_M:
            first += 1
        ground_m[cell] = (_height_m(keys[(first + top) // 2]) + _height_m(keys[(first + top + 1) // 2])) / 2
        while first < len(keys) and keys[first] >> HEIGHT_BITS == cell:
            first += 1


def without_spikes(heights_m: Floats32) -> Floats32:
    """These come from stray points that lie too near the ground to be told from it one by one."""
    cleaned_m = heights_m.copy()
    _clear_spikes(cleaned_m, heights_m)
    return cleaned_m


@kernel
def _clear_spikes(cleaned_m: Floats32, heights_m: Floats32) -> None:
    for row in range(heights_m.shape[0]):
        for column in range(heights_m.shape[1]):
            if not math.isnan(heights_m[row, column]) and _is_spike(heights_m, row, column):
                cleaned_m[row, column] = math.nan


@kernel
def _is_spike(heights_m: Floats32, row: int, column: int) -> bool:
    """Whether all of the measured neighbours, or all but one, lie well below it or well above it."""
    neighbours, below, above, reach = -1, 0, 0, SPIKE_REACH_CELLS
    for near_row in range(max(row - reach, 0), min(row + reach + 1, heights_m.shape[0])):
        for near_column in range(max(column - reach, 0), min(column + reach + 1, heights_m.shape[1])):
            rise_m = heights_m[near_row, near_column] - heights_m[row, column]
            neighbours += not math.isnan(rise_m)
            below += rise_m < -SPIKE_M
            above += rise_m > SPIKE_M
    return neighbours >= LEAST_NEIGHBOURS and max(below, above) >= neighbours - 1


def fill_holes(heights_m: Floats32, widest_cells: float) -> Floats32:
    """Fill each hole that has no room for a disc of this width. Larger holes stay."""
    missing = np.isnan(heights_m)
    cells, nearest = ndimage.distance_transform_edt(missing, return_indices=True)
    filled_m: Floats32 = heights_m[tuple(nearest)]
    radius_cells = widest_cells / 2 + 0.5
    if (middles := cells > radius_cells).any():
        filled_m[missing & (ndimage.distance_transform_edt(~middles) <= radius_cells)] = np.nan
    _smooth(filled_m, np.argwhere(missing & ~np.isnan(filled_m)))
    return filled_m


@kernel
def _smooth(heights_m: Floats32, cells: Integers) -> None:
    """Draw each of these cells toward its four neighbours, so that a hole in a slope is a slope."""
    for _ in range(SMOOTHING_PASSES):
        for index in range(len(cells)):
            row, column = cells[index, 0], cells[index, 1]
            total_m = 0.0
            for near_row, near_column in (
                (row - 1, column),
                (row + 1, column),
                (row, column - 1),
                (row, column + 1),
            ):
                if 0 <= near_row < heights_m.shape[0] and 0 <= near_column < heights_m.shape[1]:
                    rise_m = heights_m[near_row, near_column] - heights_m[row, column]
                    if abs(rise_m) < EDGE_M:
                        total_m += rise_m
            heights_m[row, column] += total_m / 4
