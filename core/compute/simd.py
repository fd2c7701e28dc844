"""Teaches Numba one new type: a strip of floats, usually `LANES` of them, that stays in CPU registers.

Strips add, multiply and divide like numbers. No reinforcement learning happens here: the type
lets `linalg` multiply small matrices at close to the CPU's peak, where a BLAS call would spend
most of its time getting ready.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from .jit import intrinsic, numba_config

Floats = NDArray[np.float32]
Strip = Any
f32: Any = np.float32  # one double in a loop would halve its speed

# As wide as it can be while the running sums of four rows still fit in the registers.
LANES = 64 if "+avx512f" in (numba_config.CPU_FEATURES or get_host_cpu_features()) else 16
ROW = 64  # a strip for work on one row at a time


def padded(width: int, strip: int = LANES) -> int:
    """The width rounded up to whole strips."""
    return -(-width // strip) * strip


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros that start on a 64-byte cache line, so that no load straddles two."""
    spare = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, spare, offset=-spare.ctypes.data % 64)


class StripType(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"{__name__}.strip{lanes}")
        self.vector = ir.VectorType(ir.FloatType(), lanes)


@register_model(StripType)
class _StripModel(models.PrimitiveModel):
    def __init__(self, manager: Any, strip: StripType) -> None:
        super().__init__(manager, strip, strip.vector)


def _as_strip(context: Any, builder: Any, value: Any, kind: Any, strip: StripType) -> Any:
    """A strip as it is, or a number repeated in every lane."""
    if kind == strip:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(strip.vector(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), strip.vector.count)(None))


def address(context: Any, builder: Any, kinds: Any, arguments: Any, strip: StripType) -> Any:
    matrix_type = kinds[0]
    matrix = context.make_array(matrix_type)(context, builder, arguments[0])
    row, column = (context.cast(builder, arguments[i], kinds[i], types.intp) for i in (1, 2))
    if context.enable_boundscheck:
        last = [row, builder.add(column, column.type(strip.vector.count - 1))]
        cgutils.get_item_pointer(context, builder, matrix_type, matrix, last, boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, matrix_type, matrix, [row, column.type(0)])
    return builder.bitcast(builder.gep(first, [column]), strip.vector.as_pointer())


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(address(context, builder, signature.args, arguments, signature.return_type), align=4)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, for a matrix whose rows are contiguous."""
    return StripType(LANES)(matrix, row, column), _load


@intrinsic
def load_row(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + ROW]`."""
    return StripType(ROW)(matrix, row, column), _load


@intrinsic
def load_like(_: Any, strip: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + len(strip)]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, signature.args[1:], arguments[1:], strip), align=4)

    return strip(strip, matrix, row, column), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, strip: Any) -> Any:
    """`matrix[row, column : column + len(strip)] = strip`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], address(context, builder, signature.args, arguments, strip), align=4)

    return types.none(matrix, row, column, strip), generate


@intrinsic
def add_to(_: Any, matrix: Any, row: Any, column: Any, strip: Any) -> Any:
    """`matrix[row, column : column + len(strip)] += strip`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = address(context, builder, signature.args, arguments, strip)
        builder.store(builder.fadd(builder.load(place, align=4), arguments[3]), place, align=4)

    return types.none(matrix, row, column, strip), generate


@intrinsic
def zeros_like(_: Any, strip: Any) -> Any:
    """A strip of zeros."""
    return strip(strip), lambda *_: strip.vector(None)


def _define(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Let `function` take two strips, or a strip and a number, and act lane by lane."""

    @type_callable(function)
    def result_type(_: Any) -> Any:
        return lambda left, right: next((x for x in (left, right) if isinstance(x, StripType)), None)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_as_strip(context, builder, *pair, signature.return_type) for pair in pairs))

    for operands in (StripType, StripType), (StripType, types.Number), (types.Number, StripType):
        lower_builtin(function, *operands)(generate)


def at_least(strip: Strip, floor: float) -> Strip:
    """The larger of each lane and `floor`."""
    return np.maximum(strip, floor)


def at_most(strip: Strip, ceiling: float) -> Strip:
    """The smaller of each lane and `ceiling`."""
    return np.minimum(strip, ceiling)


def where_positive(test: Strip, strip: Strip) -> Strip:
    """`strip` in the lanes where `test` is positive, and zero in the others."""
    return np.where(test > 0, strip, 0)


def _where_positive(builder: Any, test: Any, strip: Any) -> Any:
    """The fence lets a number be spread over the lanes as it is loaded, and not in a further step."""
    shape, zeros = ir.FunctionType(strip.type, [strip.type]), strip.type(None)
    name = f"llvm.arithmetic.fence.v{strip.type.count}f32"
    fenced = builder.call(cgutils.get_or_insert_function(builder.module, shape, name), [strip])
    return builder.select(builder.fcmp_ordered(">", test, zeros), fenced, zeros)


_define(operator.add, lambda ir, a, b: ir.fadd(a, b))
_define(operator.iadd, lambda ir, a, b: ir.fadd(a, b))
_define(operator.sub, lambda ir, a, b: ir.fsub(a, b))
_define(operator.mul, lambda ir, a, b: ir.fmul(a, b))
_define(operator.truediv, lambda ir, a, b: ir.fdiv(a, b))
_define(at_least, lambda ir, a, b: ir.select(ir.fcmp_ordered("<", a, b), b, a))
_define(at_most, lambda ir, a, b: ir.select(ir.fcmp_ordered(">", a, b), b, a))
_define(where_positive, _where_positive)
