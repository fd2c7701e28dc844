"""Part of a flat array as a matrix, and a matrix's row as a tuple, for compiled code.

Numba's own `reshape` calls into C, which costs as much as a whole forward pass of a small net.
"""

from typing import Any

from numba import types
from numba.core import cgutils

from .jit import inlined, intrinsic
from .simd import LANES, ROW

# The type of a batch's `inputs` too, so that one compiled version of each product serves all.
_MATRIX = types.Array(types.float32, 2, "A", aligned=False)


def _view(
    context: Any, builder: Any, data: Any, shape: list[Any], strides: list[Any], kind: Any = _MATRIX
) -> Any:
    from numba.np.arrayobj import populate_array  # slow to import, and only compiling needs it

    view, size = context.make_array(kind)(context, builder), kind.dtype.bitwidth // 8
    populate_array(view, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return view._getvalue()


def _window(flat: Any, row_bytes: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(flat)(context, builder, arguments[0])
        start, rows, columns = arguments[1:]
        number = rows.type
        if context.enable_boundscheck:
            size = builder.mul(rows, columns) if row_bytes else columns
            cgutils.do_boundscheck(
                context, builder, builder.add(start, size), builder.add(array.nitems, number(1))
            )
        strides = [builder.mul(columns, number(row_bytes)), number(4)]
        return _view(context, builder, builder.gep(array.data, [start]), [rows, columns], strides)

    return _MATRIX(flat, types.intp, types.intp, types.intp), generate


@intrinsic
def matrix(_: Any, flat: Any, start: Any, rows: Any, columns: Any) -> Any:
    """`flat[start : start + rows * columns].reshape(rows, columns)`."""
    return _window(flat, row_bytes=4)


@intrinsic
def repeated(_: Any, flat: Any, start: Any, rows: Any, columns: Any) -> Any:
    """A matrix in which every row is `flat[start : start + columns]`."""
    return _window(flat, row_bytes=0)


@intrinsic
def transposed(_: Any, a: Any) -> Any:
    """`a.T`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(a)(context, builder, arguments[0])
        shape, strides = (cgutils.unpack_tuple(builder, part)[::-1] for part in (array.shape, array.strides))
        return _view(context, builder, array.data, shape, strides)

    return _MATRIX(a), generate


@intrinsic
def packed(_: Any, a: Any) -> Any:
    """A `matrix` of `ROW` columns again, so that its strides are known while compiling."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(a)(context, builder, arguments[0])
        strides = [cgutils.intp_t(4 * ROW), cgutils.intp_t(4)]
        return _view(context, builder, array.data, cgutils.unpack_tuple(builder, array.shape), strides)

    return _MATRIX(a), generate


@intrinsic
def local_words(_: Any) -> Any:
    """Room for 64 integers, until the calling kernel returns."""
    words = types.Array(types.uint64, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = cgutils.alloca_once(builder, cgutils.intp_t, size=64)
        return _view(context, builder, data, [cgutils.intp_t(64)], [cgutils.intp_t(8)], words)

    return words(), generate


@intrinsic
def local_strips(_: Any, like: Any) -> Any:
    """Room for one more strip than the tuple `like` has items. It can stay in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_value_type(types.float32), (like.count + 1) * LANES)
        shape, strides = (like.count + 1, LANES), (4 * LANES, 4)
        return _view(context, builder, data, *([*map(cgutils.intp_t, each)] for each in (shape, strides)))

    return _MATRIX(like), generate


@intrinsic
def read_row(_: Any, rows: Any, row: Any, like: Any) -> Any:
    """`tuple(rows[row])`, where the rows are as long as the tuple `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(rows)(context, builder, arguments[0])
        places = ([arguments[1], arguments[1].type(column)] for column in range(like.count))
        check = context.enable_boundscheck
        items = [
            builder.load(cgutils.get_item_pointer(context, builder, rows, array, place, boundscheck=check))
            for place in places
        ]
        return context.make_tuple(builder, signature.return_type, items)

    return types.UniTuple(rows.dtype, like.count)(rows, types.intp, like), generate


@inlined
def write_row(out: Any, values: tuple[float, ...]) -> None:
    """`out[:] = values`."""
    for i in range(len(values)):
        out[i] = values[i]
