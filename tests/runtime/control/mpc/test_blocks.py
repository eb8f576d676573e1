import numpy as np

from visloco.runtime.control.mpc.blocks import load, outer, row_sums, store
from visloco.runtime.jit import kernel


@kernel
def evaluate(a, b, row, blocks, rows):
    store(blocks[0], load(a) @ load(b))
    store(blocks[1], 2.0 * load(a) - load(b) * load(row) + 1.0)
    store(blocks[2], outer(load(row), load(a[0])))
    store(blocks[3], load(row))
    store(rows[0], load(row) @ load(b))
    store(rows[1], row_sums(load(a)))


def test_blocks_agree_with_numpy():
    rng = np.random.default_rng(0)
    (a, b), row = rng.normal(size=(2, 6, 8)), rng.normal(size=9)[1:]
    blocks, rows = np.full((4, 6, 8), np.nan), np.full((2, 8), np.nan)
    evaluate(a, b, row, blocks, rows)
    expected = [a[:, :6] @ b, 2 * a - b * row + 1, np.outer(row[:6], a[0]), [row] * 6]
    np.testing.assert_allclose(blocks, expected, atol=1e-12)
    np.testing.assert_allclose(rows, [row[:6] @ b, [*a.sum(axis=1), 0, 0]], atol=1e-12)
