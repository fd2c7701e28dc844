"""The few matrix operations that a small network needs, a strip of columns at a time.

Every matrix that is read or written in strips has contiguous rows, padded to whole strips.
"""

import numpy as np

from .activations import LINEAR, activate, activate_backward
from .jit import inlined
from .simd import LANES, Floats, Strip, load, store, total, zeros
from .views import repeated

_NOTHING = np.zeros(512, np.float32)  # as wide as the widest layer


@inlined
def _finish(strip: Strip, out: Floats, i: int, j: int, activation: int, back: bool) -> None:
    if back:
        store(out, i, j, activate_backward(load(out, i, j), strip, activation))
    else:
        store(out, i, j, activate(strip, activation))


@inlined
def _product(a: Floats, b: Floats, c: Floats, out: Floats, activation: int, back: bool) -> None:
    """`a @ b + c`, which goes forwards or back through the activation before it leaves the registers."""
    rows, inner = len(out), len(b)
    blocked = rows - rows % 4
    for j in range(0, out.shape[1], LANES):
        for i in range(0, blocked, 4):  # four rows share each load from b
            sum0, sum1 = load(c, i, j), load(c, i + 1, j)
            sum2, sum3 = load(c, i + 2, j), load(c, i + 3, j)
            block = a[i:]
            for k in range(inner):
                strip = load(b, k, j)
                sum0 += block[0, k] * strip
                sum1 += block[1, k] * strip
                sum2 += block[2, k] * strip
                sum3 += block[3, k] * strip
            _finish(sum0, out, i, j, activation, back)
            _finish(sum1, out, i + 1, j, activation, back)
            _finish(sum2, out, i + 2, j, activation, back)
            _finish(sum3, out, i + 3, j, activation, back)
        for i in range(blocked, rows):
            row, sum0 = a[i], load(c, i, j)
            for k in range(inner):
                sum0 += row[k] * load(b, k, j)
            _finish(sum0, out, i, j, activation, back)


@inlined
def multiply_add(a: Floats, b: Floats, c: Floats, out: Floats, activation: int) -> None:
    """`out = activate(a @ b + c)`. A row's result does not depend on the rows beside it."""
    _product(a, b, c, out, activation, False)


@inlined
def multiply_back(a: Floats, b: Floats, h: Floats, activation: int) -> None:
    """`h = activate_backward(h, a @ b)`."""
    _product(a, b, repeated(_NOTHING, 0, len(h), h.shape[1]), h, activation, True)


@inlined
def add_product(a: Floats, b: Floats, out: Floats) -> None:
    """`out += a @ b`."""
    _product(a, b, out, out, LINEAR, False)


@inlined
def add_rows(a: Floats, out: Floats) -> None:
    """`out[0] += a.sum(axis=0)`."""
    for j in range(0, a.shape[1], LANES):
        sums = load(out, 0, j)
        for i in range(len(a)):
            sums += load(a, i, j)
        store(out, 0, j, sums)


@inlined
def multiply_transposed(a: Floats, b: Floats, c: Floats, out: Floats) -> None:
    """`out = a @ b.T + c`, for a `b` of few rows."""
    for k in range(len(b)):
        first = load(b, k, 0)
        for i in range(len(a)):
            # A bare product could be fused into the total, and on ARM that differs from row to row.
            products = zeros() + load(a, i, 0) * first
            for j in range(LANES, a.shape[1], LANES):
                products += load(a, i, j) * load(b, k, j)
            out[i, k] = total(products) + c[i, k]


@inlined
def dot(a: Floats, i: int, b: Floats, k: int) -> float:
    """`a[i] @ b[k]`."""
    products = zeros()
    for j in range(0, a.shape[1], LANES):
        products += load(a, i, j) * load(b, k, j)
    return total(products)


@inlined
def copy_transposed(a: Floats, out: Floats) -> None:
    """`out = a.T`, eight rows at a time: walking down whole columns would thrash the cache."""
    for first in range(0, a.shape[0], 8):
        rows = a[first:]
        for j in range(a.shape[1]):
            target = out[j, first:]
            for i in range(8):
                target[i] = rows[i, j]
