"""Average a depth frame's valid pixels over each cell of the policy's camera model."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.jit import kernel
from visloco.runtime.pinhole import MAX_DEPTH_M, MODEL, Intrinsics

MIN_VALID_SHARE = 0.1  # A cell with no more than this counts as a hole.

# A column's pixel count rides in the top byte of its sum, so that one vector addition does both.
_COUNT_SHIFT = 24
_SUM_MASK = (1 << _COUNT_SHIFT) - 1
MAX_ROWS_PER_CELL = 255

Edges = NDArray[np.int64]


@lru_cache(maxsize=16)
def cell_edges(source: Intrinsics) -> tuple[Edges, Edges]:
    """The source row and column at which each cell starts, and the last ends. They may lie outside it."""
    rows = (np.arange(MODEL.height + 1) - 0.5 - MODEL.cy) / MODEL.fy * source.fy + source.cy
    columns = (np.arange(MODEL.width + 1) - 0.5 - MODEL.cx) / MODEL.fx * source.fx + source.cx
    if source.fy / MODEL.fy > MAX_ROWS_PER_CELL:
        raise ValueError(f"a focal length of {source.fy:.0f} px is too long to reduce")
    return np.ceil(rows).astype(np.int64), np.ceil(columns).astype(np.int64)


@kernel
def _add_row(pixels: NDArray[np.uint16], farthest: np.uint16, sums: NDArray[np.uint32]) -> None:
    for u in range(len(pixels)):
        pixel = pixels[u]
        sums[u] += np.uint32(min(pixel, farthest)) + (np.uint32(pixel != 0) << _COUNT_SHIFT)


@kernel
def _total(sums: NDArray[np.uint32]) -> tuple[int, int]:
    depth = count = 0
    for u in range(len(sums)):
        depth += sums[u] & _SUM_MASK
        count += sums[u] >> _COUNT_SHIFT
    return depth, count


@kernel
def reduce_frame(
    depth: NDArray[np.uint16],
    scale_m: float,
    rows: Edges,
    columns: Edges,
    sums: NDArray[np.uint32],
    mean_m: NDArray[np.float32],
    valid: NDArray[np.uint8],
) -> int:
    """Fill `mean_m` (0 in holes) and `valid`, and count the valid cells. `sums` is a row of scratch space."""
    farthest = np.uint16(min(MAX_DEPTH_M / scale_m + 0.5, 65535.0))
    left, right = max(columns[0], 0), max(columns[-1], 0)
    valid_cells = 0
    for i in range(len(rows) - 1):
        for u in range(len(sums)):
            sums[u] = 0
        for v in range(max(rows[i], 0), min(rows[i + 1], len(depth))):
            _add_row(depth[v, left:right], farthest, sums[left:right])
        for j in range(len(columns) - 1):
            total, count = _total(sums[max(columns[j], 0) : max(columns[j + 1], 0)])
            seen = count > MIN_VALID_SHARE * (rows[i + 1] - rows[i]) * (columns[j + 1] - columns[j])
            mean_m[i, j] = scale_m * total / count if seen else 0.0
            valid[i, j] = seen
            valid_cells += seen
    return valid_cells
