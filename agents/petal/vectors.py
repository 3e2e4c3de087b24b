"""Arithmetic on rows of float32 that is fast, and gives the same bits on every processor.

BLAS, and a compiler that may reorder sums, add in an order that suits the processor. Learning
magnifies the last bit into another policy, so here the order is written out.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import float32, types
from numba.extending import intrinsic

from dialogym.arrays import Array

_WIDTH = 8  # numbers that are worked on at once


def _is_row(array: Any) -> bool:
    return bool(array.dtype == float32 and array.ndim == 1 and array.layout == "C")


def _pieces(context: Any, builder: Any, kind: Any, array: Any, size: int) -> list[Any]:
    """Pointers to a row's first `size` numbers, `_WIDTH` at a time."""
    data = context.make_array(kind)(context, builder, array).data
    return [
        builder.bitcast(
            builder.gep(data, [ir.IntType(32)(start)]),
            ir.VectorType(ir.FloatType(), min(_WIDTH, size - start)).as_pointer(),
        )
        for start in range(0, size, _WIDTH)
    ]


def _sum(builder: Any, terms: list[Any]) -> Any:
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return builder.fadd(_sum(builder, terms[:half]), _sum(builder, terms[half:]))


def _shuffled(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.VectorType(ir.IntType(32), len(places))(places)
    )


def _folded(builder: Any, vector: Any) -> Any:
    """The sum of a vector's numbers, whose count is a power of two."""
    while half := vector.type.count // 2:
        halves = [list(range(start, start + half)) for start in (0, half)]
        vector = builder.fadd(*(_shuffled(builder, vector, places) for places in halves))
    return builder.extract_element(vector, ir.IntType(32)(0))


def dot_of(size: int) -> Callable[[Array, Array], float]:
    """For compiled code: the dot product of two rows of this size."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = zip(signature.args, arguments, strict=True)
        pairs = zip(*(_pieces(context, builder, *row, size) for row in rows), strict=True)
        products = [builder.fmul(*(builder.load(at, align=4) for at in pair)) for pair in pairs]
        whole, rest = products[: size // _WIDTH], products[size // _WIDTH :]
        return _sum(builder, [_folded(builder, part) for part in (_sum(builder, whole), *rest)])

    def dot(_: Any, left: Any, right: Any) -> Any:
        return (float32(left, right), emit) if _is_row(left) and _is_row(right) else None

    return cast(Callable[[Array, Array], float], intrinsic(dot))


def add_of(size: int) -> Callable[[Array, float, Array], None]:
    """For compiled code: `total += scale * row`, for rows of this size."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals, row = (
            _pieces(context, builder, signature.args[at], arguments[at], size) for at in (0, 2)
        )
        single = ir.VectorType(ir.FloatType(), 1)(None)
        scale = builder.insert_element(single, arguments[1], ir.IntType(32)(0))
        for total, piece in zip(totals, row, strict=True):
            before, term = builder.load(total, align=4), builder.load(piece, align=4)
            term = builder.fmul(_shuffled(builder, scale, [0] * term.type.count), term)
            builder.store(builder.fadd(before, term), total, align=4)
        return context.get_dummy_value()

    def add(_: Any, total: Any, scale: Any, row: Any) -> Any:
        return (types.none(total, float32, row), emit) if _is_row(total) and _is_row(row) else None

    return cast(Callable[[Array, float, Array], None], intrinsic(add))
