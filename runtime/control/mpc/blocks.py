"""Small matrices that kernels hold in vector registers, and combine with `+`, `-`, `*` and `@`.

A block is one row or six rows of eight numbers. Numba leaves loops this short scalar, so the operations are
spelt out here as LLVM vectors, which LLVM maps to whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

HEIGHT, WIDTH = 6, 8
Block: TypeAlias = Any

_ROW = ir.VectorType(ir.DoubleType(), WIDTH)
_FUSE = ("contract",)


class _BlockType(types.Type):  # type: ignore[misc]
    def __init__(self, height: int) -> None:
        super().__init__(f"Block{height}")
        self.height = height


@register_model(_BlockType)
class _BlockModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, block_type: _BlockType) -> None:
        super().__init__(manager, block_type, ir.ArrayType(_ROW, block_type.height))


def _shuffle(builder: Any, a: Any, b: Any, columns: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), WIDTH)(columns))


def _spread(builder: Any, row: Any, column: int) -> Any:
    return _shuffle(builder, row, row, [column] * WIDTH)


def _rows(builder: Any, value: Any) -> list[Any]:
    """The rows of a block. A number counts as one row that is filled with it."""
    if isinstance(value.type, ir.DoubleType):
        return [_spread(builder, builder.insert_element(_ROW(None), value, ir.IntType(32)(0)), 0)]
    return [builder.extract_value(value, i) for i in range(value.type.count)]


def _block(builder: Any, rows: list[Any]) -> Any:
    block = ir.ArrayType(_ROW, len(rows))(None)
    for i, row in enumerate(rows):
        block = builder.insert_value(block, row, i)
    return block


def _addresses(context: Any, builder: Any, array_type: Any, array: Any) -> list[Any]:
    first = builder.bitcast(context.make_array(array_type)(context, builder, array).data, _ROW.as_pointer())
    return [builder.gep(first, [ir.IntType(32)(i)]) for i in range(_height(array_type))]


def _height(kind: Any) -> int:
    if isinstance(kind, types.Array):
        assert (kind.dtype, kind.layout) == (types.float64, "C")
        return HEIGHT if kind.ndim == 2 else 1
    return kind.height if isinstance(kind, _BlockType) else 1


def _generate(emit: Callable[..., list[Any]], context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The block whose rows `emit` makes from the rows of the operands."""
    return _block(builder, emit(builder, *(_rows(builder, value) for value in values)))


def _load(typing: Any, array: Any) -> Any:
    """An array of shape (8,) or (6, 8) as a block. The shape is not checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, array, values[0])
        return _block(builder, [builder.load(address, align=8) for address in addresses])

    return _BlockType(_height(array))(array), generate


def _store(typing: Any, array: Any, block: Any) -> Any:
    """Write a block to an array of its shape. A row or a number is repeated to fill the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = _rows(builder, values[1])
        for i, address in enumerate(_addresses(context, builder, array, values[0])):
            builder.store(rows[i % len(rows)], address, align=8)

    return types.none(array, block), generate


def _outer(typing: Any, a: Any, b: Any) -> Any:
    """The first six numbers of row `a`, as a column, times row `b`."""

    def emit(builder: Any, a: Any, b: Any) -> list[Any]:
        return [builder.fmul(_spread(builder, a[0], i), b[0], flags=_FUSE) for i in range(HEIGHT)]

    return _BlockType(HEIGHT)(a, b), partial(_generate, emit)


def _row_sums(typing: Any, block: Any) -> Any:
    """The sums of six rows, as a row that ends in two zeros."""

    def emit(builder: Any, rows: Any) -> list[Any]:
        rows = [*rows, _ROW(None), _ROW(None)]
        while len(rows) > 1:
            halves = [
                [_shuffle(builder, a, b, list(range(first, 2 * WIDTH, 2))) for first in (0, 1)]
                for a, b in zip(rows[::2], rows[1::2], strict=True)
            ]
            rows = [builder.fadd(even, odd) for even, odd in halves]
        return list(rows)

    return _BlockType(1)(block), partial(_generate, emit)


def _product(builder: Any, a: Any, b: Any) -> list[Any]:
    """The first six columns of `a` times `b`."""
    terms = [[builder.fmul(_spread(builder, row, i), b[i], flags=_FUSE) for i in range(HEIGHT)] for row in a]
    return [reduce(partial(builder.fadd, flags=_FUSE), row) for row in terms]


def _elementwise(instruction: str, builder: Any, a: Any, b: Any) -> list[Any]:
    """As in NumPy, a row or a number is repeated to fit."""
    apply = getattr(builder, instruction)
    return [apply(a[i % len(a)], b[i % len(b)], flags=_FUSE) for i in range(max(len(a), len(b)))]


def _define(symbol: Any, height: Callable[[int, int], int], emit: Callable[..., list[Any]]) -> None:
    def result(a: Any, b: Any) -> _BlockType | None:
        is_block = isinstance(a, _BlockType), isinstance(b, _BlockType)
        return _BlockType(height(_height(a), _height(b))) if any(is_block) else None

    type_callable(symbol)(lambda typing: result)
    for operands in ((_BlockType, _BlockType), (_BlockType, types.float64), (types.float64, _BlockType)):
        lower_builtin(symbol, *operands)(partial(_generate, emit))


load = intrinsic(_load)
store = intrinsic(_store)
outer = intrinsic(_outer)
row_sums = intrinsic(_row_sums)
_define(operator.add, max, partial(_elementwise, "fadd"))
_define(operator.sub, max, partial(_elementwise, "fsub"))
_define(operator.mul, max, partial(_elementwise, "fmul"))
_define(operator.matmul, min, _product)
