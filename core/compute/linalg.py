"""The few matrix operations that a small network needs, a strip of columns at a time.

Every matrix that is read or written in strips has contiguous rows, padded to whole strips.
"""

import math

from . import sparse
from .activations import RELU, TANH, activate_backward, tanh
from .jit import inlined, kernel
from .lanes import add_products, no_products, total, totals, transpose_tile
from .simd import LANES, ROW, Floats, Strip, at_least, f32, load, load_like, load_row, store, zeros_like
from .views import local_strips, matrix, transposed


@inlined
def _row(a: Floats, b: Floats, i: int, j: int, sums: Strip) -> Strip:
    """`sums` plus a strip of row i of `a @ b`."""
    row = a[i]
    for k in range(len(b)):
        sums += row[k] * load_like(sums, b, k, j)
    return sums


@inlined
def _four_rows(a: Floats, b: Floats, i: int, j: int, sums: tuple[Strip, ...]) -> tuple[Strip, ...]:
    """As `_row`, for four rows that share each load from b."""
    block, (sum0, sum1, sum2, sum3) = a[i:], sums
    for k in range(len(b)):
        strip = load(b, k, j)
        sum0 += block[0, k] * strip
        sum1 += block[1, k] * strip
        sum2 += block[2, k] * strip
        sum3 += block[3, k] * strip
    return sum0, sum1, sum2, sum3


@inlined
def _product(a: Floats, b: Floats, c: Floats, out: Floats, floor: float) -> None:
    """`out = maximum(a @ b + c, floor)`, so a ReLU is applied before the sums leave the registers."""
    blocked = len(out) - len(out) % 4
    for j in range(0, out.shape[1] if blocked else 0, LANES):
        for i in range(0, blocked, 4):
            starts = load(c, i, j), load(c, i + 1, j), load(c, i + 2, j), load(c, i + 3, j)
            z0, z1, z2, z3 = _four_rows(a, b, i, j, starts)
            store(out, i, j, at_least(z0, floor))
            store(out, i + 1, j, at_least(z1, floor))
            store(out, i + 2, j, at_least(z2, floor))
            store(out, i + 3, j, at_least(z3, floor))
    wide = out.shape[1] - out.shape[1] % ROW
    for i in range(blocked, len(out)):
        for j in range(0, wide, ROW):
            store(out, i, j, at_least(_row(a, b, i, j, load_row(c, i, j)), floor))
        for j in range(wide, out.shape[1] if LANES < ROW else 0, LANES):
            store(out, i, j, at_least(_row(a, b, i, j, load(c, i, j)), floor))


@inlined
def _floor(activation: int) -> float:
    return 0.0 if activation == RELU else -math.inf


@kernel
def _tanh(z: Floats) -> None:
    """In a pass of its own, since its constants would push a product's sums out of the registers."""
    for i in range(len(z)):
        for j in range(0, z.shape[1], LANES):
            store(z, i, j, tanh(load(z, i, j)))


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
        zero = zeros_like(column)
        for i in range(0, blocked, 4):
            d0, d1, d2, d3 = _four_rows(a, b, i, j, (zero, zero, zero, zero))
            column += _back(d0, h, i, j, activation)
            column += _back(d1, h, i + 1, j, activation)
            column += _back(d2, h, i + 2, j, activation)
            column += _back(d3, h, i + 3, j, activation)
        for i in range(blocked, len(h)):
            column += _back(_row(a, b, i, j, zero), h, i, j, activation)
        store(sums, 0, j, column)


@inlined
def multiply_add(a: Floats, b: Floats, c: Floats, out: Floats, activation: int) -> None:
    """`out = activate(a @ b + c)`. A row's result does not depend on the rows beside it."""
    if sparse.pays(b, activation):
        sparse.multiply_add(a, b, c, out)
    else:
        _product(a, b, c, out, _floor(activation))
    if activation == TANH:
        _tanh(out)


@inlined
def multiply_add_few(a: Floats, b: Floats, like: tuple[float, ...], out: Floats, activation: int) -> None:
    """`out = activate(a @ b[:-1] + b[-1])`, where `a` has as few columns as `like` has items.

    Then a strip of all of b's rows can stay in the registers.
    """
    held = local_strips(like)
    for j in range(0, out.shape[1], LANES):
        for k in range(len(held)):
            store(held, k, 0, load(b, k, j))
        for i in range(len(out)):
            sums = _row(a, held[:-1], i, 0, load(held, len(like), 0))
            store(out, i, j, at_least(sums, _floor(activation)))
    if activation == TANH:
        _tanh(out)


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
def column_sum(a: Floats, k: int) -> float:
    """`a[:, k].sum()`, in fours, so that fewer additions wait for the one before."""
    result, blocked = f32(0), len(a) - len(a) % 4
    for i in range(0, blocked, 4):
        result += (a[i, k] + a[i + 1, k]) + (a[i + 2, k] + a[i + 3, k])
    for i in range(blocked, len(a)):
        result += a[i, k]
    return result


@inlined
def multiply_transposed(a: Floats, b: Floats, c: Floats, out: Floats) -> None:
    """`out = a @ b.T + c`, for a `b` of few rows. Any that it lacks count as zeros."""
    blocked = len(a) - len(a) % 4
    for k in range(len(b)):
        for i in range(0, blocked, 4):
            p0 = p1 = p2 = p3 = no_products()
            for j in range(0, a.shape[1], LANES):
                strip = load(b, k, j)
                p0 = add_products(p0, load(a, i, j), strip)
                p1 = add_products(p1, load(a, i + 1, j), strip)
                p2 = add_products(p2, load(a, i + 2, j), strip)
                p3 = add_products(p3, load(a, i + 3, j), strip)
            for row, result in enumerate(totals(p0, p1, p2, p3)):
                out[i + row, k] = result + c[i, k]
        for i in range(blocked, len(a)):
            p = no_products()
            for j in range(0, a.shape[1], LANES):
                p = add_products(p, load(a, i, j), load(b, k, j))
            out[i, k] = total(p) + c[i, k]
    for k in range(len(b), out.shape[1]):
        for i in range(len(a)):
            out[i, k] = c[i, k]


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
