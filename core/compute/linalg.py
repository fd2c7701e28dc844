"""The few matrix operations that a small network needs, a strip of columns at a time.

Every matrix that is read or written in strips has contiguous rows, padded to whole strips.
"""

import math

from . import sparse
from .activations import TANH, activate_backward, apply_tanh, floor_of
from .jit import inlined
from .lanes import total, transpose_tile
from .simd import LANES, ROW, Floats, Strip, at_least, load, load_like, load_row, store, zeros_like
from .views import matrix, transposed


@inlined
def _row(a: Floats, b: Floats, i: int, j: int, like: Strip) -> Strip:
    """A strip of row i of `a @ b`, as long as `like`."""
    row, sums = a[i], zeros_like(like)
    for k in range(len(b)):
        sums += row[k] * load_like(like, b, k, j)
    return sums


@inlined
def _four_rows(a: Floats, b: Floats, i: int, j: int) -> tuple[Strip, Strip, Strip, Strip]:
    """A strip of each of four rows of `a @ b`. They share each load from b."""
    sum0 = sum1 = sum2 = sum3 = zeros_like(load(b, 0, j))
    for k in range(len(b)):
        strip = load(b, k, j)
        sum0 += a[i, k] * strip
        sum1 += a[i + 1, k] * strip
        sum2 += a[i + 2, k] * strip
        sum3 += a[i + 3, k] * strip
    return sum0, sum1, sum2, sum3


@inlined
def _product_row(a: Floats, b: Floats, c: Strip, out: Floats, i: int, j: int, floor: float) -> None:
    store(out, i, j, at_least(_row(a, b, i, j, c) + c, floor))


@inlined
def _product(a: Floats, b: Floats, c: Floats, out: Floats, floor: float) -> None:
    """`out = maximum(a @ b + c, floor)`, so a ReLU is applied before the sums leave the registers."""
    blocked = len(out) - len(out) % 4
    for j in range(0, out.shape[1], LANES):
        for i in range(0, blocked, 4):
            z0, z1, z2, z3 = _four_rows(a, b, i, j)
            store(out, i, j, at_least(z0 + load(c, i, j), floor))
            store(out, i + 1, j, at_least(z1 + load(c, i + 1, j), floor))
            store(out, i + 2, j, at_least(z2 + load(c, i + 2, j), floor))
            store(out, i + 3, j, at_least(z3 + load(c, i + 3, j), floor))
    wide = out.shape[1] - out.shape[1] % ROW  # a row by itself has registers for a longer strip
    for i in range(blocked, len(out)):
        for j in range(0, wide, ROW):
            _product_row(a, b, load_row(c, i, j), out, i, j, floor)
        if LANES < ROW:
            for j in range(wide, out.shape[1], LANES):
                _product_row(a, b, load(c, i, j), out, i, j, floor)


@inlined
def _back(delta: Strip, h: Floats, i: int, j: int, activation: int) -> Strip:
    delta = activate_backward(load(h, i, j), delta, activation)
    store(h, i, j, delta)
    return delta


@inlined
def _product_back(a: Floats, b: Floats, h: Floats, sums: Floats, activation: int) -> None:
    blocked = len(h) - len(h) % 4
    for j in range(0, h.shape[1], LANES):
        column = load(sums, 0, j)
        for i in range(0, blocked, 4):
            d0, d1, d2, d3 = _four_rows(a, b, i, j)
            d0, d1 = _back(d0, h, i, j, activation), _back(d1, h, i + 1, j, activation)
            d2, d3 = _back(d2, h, i + 2, j, activation), _back(d3, h, i + 3, j, activation)
            column += (d0 + d1) + (d2 + d3)
        for i in range(blocked, len(h)):
            column += _back(_row(a, b, i, j, column), h, i, j, activation)
        store(sums, 0, j, column)


@inlined
def multiply_add(a: Floats, b: Floats, c: Floats, out: Floats, activation: int) -> None:
    """`out = activate(a @ b + c)`. A row's result does not depend on the rows beside it."""
    if sparse.pays(b, activation):
        sparse.multiply_add(a, b, c, out)
    else:
        _product(a, b, c, out, floor_of(activation))
    if activation == TANH:
        apply_tanh(out)


@inlined
def multiply_back(a: Floats, b: Floats, h: Floats, sums: Floats, activation: int) -> None:
    """`h = activate_backward(h, a @ b)`, and then `sums[0] += h.sum(axis=0)`."""
    if sparse.pays(b, activation):
        sparse.multiply_back(a, b, h, sums)
    else:
        _product_back(a, b, h, sums, activation)


@inlined
def add_transposed_product(a: Floats, b: Floats, out: Floats, activation: int) -> None:
    """`out += a.T @ b`, where `a` came out of this activation."""
    if sparse.pays(out, activation):
        sparse.add_transposed_product(a, b, out)
    else:
        _product(transposed(a), b, out, out, -math.inf)


@inlined
def sum_of_squares(flat: Floats) -> float:
    """`flat @ flat`, for a length that is a multiple of `ROW`."""
    row = matrix(flat, 0, 1, len(flat))
    squares = zeros_like(load_row(row, 0, 0))
    for j in range(0, len(flat), ROW):
        squares += load_row(row, 0, j) * load_row(row, 0, j)
    return total(squares)


@inlined
def copy_transposed(a: Floats, out: Floats) -> None:
    """`out = a.T`."""
    for i in range(0, a.shape[0], 8):
        for j in range(0, a.shape[1], 8):
            transpose_tile(a, i, j, out)
