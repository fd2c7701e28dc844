"""What mixes a strip's lanes: sums along it, its non-zero entries, and transposing a tile."""

from collections.abc import Iterable
from itertools import batched
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import inlined, intrinsic
from .simd import ROW, Strip, StripType, address

PART = 16  # a strip of partial sums


def _pick(builder: Any, strip: Any, lanes: Iterable[int], second: Any = None) -> Any:
    """These lanes, counted through `strip` and on into `second`."""
    chosen = list(lanes)
    return builder.shuffle_vector(strip, second or strip, ir.VectorType(ir.IntType(32), len(chosen))(chosen))


@intrinsic
def no_products(_: Any) -> Any:
    """The partial sums that `add_products` starts from.

    LLVM cannot drop these zeros, so it never has a bare product, which it might fuse into `total` in one
    place and not in another.
    """
    sums = StripType(PART)
    return sums(), lambda *_: sums.vector(None)


@intrinsic
def add_products(_: Any, sums: Any, a: Any, b: Any) -> Any:
    """`sums + (a * b).reshape(-1, PART).sum(axis=0)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(sums.vector, [sums.vector] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, shape, f"llvm.fmuladd.v{PART}f32")
        result, *factors = arguments
        for first in range(0, a.vector.count, PART):
            parts = (_pick(builder, factor, range(first, first + PART)) for factor in factors)
            result = builder.call(multiply_add, [*parts, result])
        return result

    return sums(sums, a, b), generate


def _fold(builder: Any, first: Any, second: Any, lanes: Iterable[int], gap: int) -> Any:
    """These lanes plus those `gap` further on."""
    low, high = (_pick(builder, first, [k + shift for k in lanes], second) for shift in (0, gap))
    return builder.fadd(low, high)


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """`a.sum(), b.sum(), c.sum(), d.sum()`, each in the same order. They share registers as they shrink."""

    def generate(context: Any, builder: Any, signature: Any, strips: Any) -> Any:
        while (half := strips[0].type.count // 2) >= 8:
            strips = [_fold(builder, strip, strip, range(half), half) for strip in strips]
        ab, cd = (_fold(builder, strips[i], strips[i + 1], (0, 8, 1, 9, 4, 12, 5, 13), 2) for i in (0, 2))
        twice = _fold(builder, ab, cd, (0, 1, 8, 9, 4, 5, 12, 13), 2)
        sums = _fold(builder, twice, twice, range(4), 4)
        items = [builder.extract_element(sums, ir.IntType(32)(k)) for k in range(4)]
        return context.make_tuple(builder, signature.return_type, items)

    return types.UniTuple(types.float32, 4)(a, b, c, d), generate


@inlined
def total(strip: Strip) -> float:
    """`strip.sum()`."""
    return totals(strip, strip, strip, strip)[0]


@intrinsic
def nonzero_bits(_: Any, row: Any) -> Any:
    """An integer whose bit k says whether lane k of a row is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.fcmp_unordered("!=", arguments[0], row.vector(None)), ir.IntType(ROW))

    return types.uint64(row), generate


@intrinsic
def transpose_tile(_: Any, matrix: Any, row: Any, column: Any, out: Any) -> Any:
    """`out[column : column + 8, row : row + 8] = matrix[row : row + 8, column : column + 8].T`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, i, j, target = arguments

        def line(kind: Any, array: Any, first: Any, offset: int, column: Any) -> Any:
            place = array, builder.add(first, first.type(offset)), column
            return address(context, builder, (kind, types.intp, types.intp), place, StripType(8))

        parts = [builder.load(line(matrix, source, i, k, j), align=4) for k in range(8)]
        while len(parts) > 1:
            both = range(2 * parts[0].type.count)
            parts = [_pick(builder, a, both, b) for a, b in batched(parts, 2, strict=True)]
        [tile] = parts
        for k in range(8):
            builder.store(_pick(builder, tile, range(k, 64, 8)), line(out, target, j, k, i), align=4)

    return types.none(matrix, types.intp, types.intp, out), generate
