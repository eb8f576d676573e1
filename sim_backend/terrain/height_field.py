"""Ground that is given as a grid of heights.

Entry [i, j] lies at `corner_m + (i * cell_m, j * cell_m, heights_m[i, j])`. Each cell is two flat triangles,
which meet along the diagonal from [i, j] to [i + 1, j + 1]. Everything below the surface is solid.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from visloco.runtime.record_types import Floats, Floats32, Integers
from visloco.sim_backend.terrain.boxes import Triple

TILE_CELLS = 32
BLOCK_CELLS = 8


@dataclass(frozen=True, eq=False)
class HeightField:
    heights_m: Floats32  # At least 2 × 2. Rows run along x, and columns along y.
    corner_m: Triple
    cell_m: float
    friction: float = math.nan  # NaN stands for the episode's draw.

    @cached_property
    def bounds_m(self) -> Floats:
        """The lowest and the highest x, y and z of the surface, as two rows."""
        rows, columns = self.heights_m.shape
        low_m = (0.0, 0.0, float(self.heights_m.min()))
        high_m = ((rows - 1) * self.cell_m, (columns - 1) * self.cell_m, float(self.heights_m.max()))
        return np.asarray(np.array([low_m, high_m]) + self.corner_m)

    @cached_property
    def packed_m(self) -> Floats32:
        """The heights row by row, and then the peak of each square block of BLOCK_CELLS, for kernels."""
        peaks_m = self.heights_m
        for _axis in range(2):
            cells_m = np.maximum(peaks_m[:-1], peaks_m[1:])
            peaks_m = np.maximum.reduceat(cells_m, np.arange(0, len(cells_m), BLOCK_CELLS)).T
        return np.concatenate([self.heights_m.ravel(), peaks_m.ravel()], dtype=np.float32)

    def mesh(self) -> tuple[Floats, Integers]:
        """The surface's vertices in the course frame, and its triangles, anticlockwise seen from above."""
        rows, columns = np.indices(self.heights_m.shape)
        vertices_m = np.dstack([rows * self.cell_m, columns * self.cell_m, self.heights_m]) + self.corner_m
        width = self.heights_m.shape[1]
        firsts = (rows * width + columns)[:-1, :-1].reshape(-1, 1, 1)
        triangles = firsts + np.array([[0, width, width + 1], [0, width + 1, 1]])
        return vertices_m.reshape(-1, 3), triangles.reshape(-1, 3)

    def window(self, point_m: Floats, reach_m: float) -> "HeightField | None":
        """The cells within `reach_m` of a point along x and y, or None if there are none."""
        rows, columns = self._cells_near(point_m, reach_m)
        return self._part(rows, columns) if rows and columns else None

    def tiles(self, point_m: Floats, reach_m: float) -> dict[tuple[int, int], "HeightField"]:
        """Squares of TILE_CELLS that cover the same window. A key always stands for the same square."""
        rows, columns = self._cells_near(point_m, reach_m)
        if not (rows and columns):
            return {}
        return {
            (row, column): self._part(range(row, row + TILE_CELLS), range(column, column + TILE_CELLS))
            for row in range(rows.start - rows.start % TILE_CELLS, rows.stop, TILE_CELLS)
            for column in range(columns.start - columns.start % TILE_CELLS, columns.stop, TILE_CELLS)
        }

    def _cells_near(self, point_m: Floats, reach_m: float) -> list[range]:
        spans = []
        for axis, entries in enumerate(self.heights_m.shape):
            middle, reach = (point_m[axis] - self.corner_m[axis]) / self.cell_m, reach_m / self.cell_m
            spans.append(
                range(max(math.floor(middle - reach), 0), min(math.ceil(middle + reach), entries - 1))
            )
        return spans

    def _part(self, rows: range, columns: range) -> "HeightField":
        x_m, y_m, z_m = self.corner_m
        return replace(
            self,
            heights_m=self.heights_m[rows.start : rows.stop + 1, columns.start : columns.stop + 1],
            corner_m=(x_m + rows.start * self.cell_m, y_m + columns.start * self.cell_m, z_m),
        )
