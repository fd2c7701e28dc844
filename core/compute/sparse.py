"""The products of `linalg` for a 64 × 64 layer between ReLUs, where about half of all h and δ are zero.

A row's non-zero entries are the set bits of one integer, and only those are visited. Each row reads
the weights anew, so this needs them all in the CPU's first cache, which a larger layer's do not fit.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from .activations import RELU, activate_backward, relu
from .jit import inlined, kernel
from .lanes import nonzero_bits
from .simd import LANES, ROW, Floats, Strip, add_to, load_row, store, zeros_like
from .views import local_words, packed, transposed

ZERO, ONE = np.uint64(0), np.uint64(1)


@inlined
def pays(weights: Floats, activation: int) -> bool:
    return activation == RELU and weights.shape[0] == ROW and weights.shape[1] == ROW


@inlined
def _add_row(sums: Strip, factors: Floats, bits: np.uint64, b: Floats) -> tuple[Strip, np.uint64]:
    """Add `factors[k] * b[k]` for the lowest bit k that is set, and clear that bit."""
    k: int = trailing_zeros(bits)  # type: ignore[call-arg]
    return sums + factors[k] * load_row(b, k, 0), bits & (bits - ONE)


@inlined
def _add_rows(sums: Strip, factors: Floats, bits: np.uint64, b: Floats) -> Strip:
    others = zeros_like(sums)
    while bits:
        sums, bits = _add_row(sums, factors, bits, b)
        if LANES == ROW and bits:  # with registers for two sums, neither waits for its last addition
            others, bits = _add_row(others, factors, bits, b)
    return sums + others if LANES == ROW else sums


@inlined
def _two_rows(a: Floats, bits: NDArray[np.uint64], b: Floats, i: int, start: Strip) -> tuple[Strip, Strip]:
    """Rows i and i + 1 of `a @ b`. Where neither has a zero they share a load, if registers allow.

    That changes the order of a row's sum, so it is no use for a forward pass.
    """
    first, second, upper, lower = start, start, a[i], a[i + 1]
    left = shared = bits[i] & bits[i + 1] if LANES == ROW else ZERO
    while left:
        second, _ = _add_row(second, lower, left, b)
        first, left = _add_row(first, upper, left, b)
    return _add_rows(first, upper, bits[i] ^ shared, b), _add_rows(second, lower, bits[i + 1] ^ shared, b)


@inlined
def _find_nonzeros(a: Floats, bits: NDArray[np.uint64]) -> None:
    """For all rows at once, so that no row has to wait for its own."""
    for i in range(len(a)):
        bits[i] = nonzero_bits(load_row(a, i, 0))


@kernel
def multiply_add(a: Floats, b: Floats, c: Floats, out: Floats) -> None:
    a, b, bits = packed(a), packed(b), local_words()
    _find_nonzeros(a, bits)
    for i in range(len(out)):
        store(out, i, 0, relu(_add_rows(load_row(c, i, 0), a[i], bits[i], b)))


@inlined
def _back(delta: Strip, h: Floats, i: int) -> Strip:
    delta = activate_backward(load_row(h, i, 0), delta, RELU)
    store(h, i, 0, delta)
    return delta


@kernel
def multiply_back(a: Floats, b: Floats, h: Floats, sums: Floats) -> None:
    a, b, bits = packed(a), packed(b), local_words()
    _find_nonzeros(a, bits)
    column = load_row(sums, 0, 0)
    zero = zeros_like(column)
    for i in range(0, len(h) - 1, 2):
        first, second = _two_rows(a, bits, b, i, zero)
        column += _back(first, h, i)
        column += _back(second, h, i + 1)
    if len(h) % 2:
        column += _back(_add_rows(zero, a[-1], bits[len(h) - 1], b), h, len(h) - 1)
    store(sums, 0, 0, column)


@inlined
def _transpose(bits: NDArray[np.uint64]) -> None:
    """Bit k of integer i becomes bit i of integer k. Each round swaps the corners of ever smaller squares."""
    size, low = 32, np.uint64(2**32 - 1)
    while size:
        for first in range(0, ROW, 2 * size):
            for i in range(first, first + size):
                differences = ((bits[i] >> np.uint64(size)) ^ bits[i + size]) & low
                bits[i] ^= differences << np.uint64(size)
                bits[i + size] ^= differences
        size //= 2
        low ^= low << np.uint64(size)


@kernel
def add_transposed_product(a: Floats, b: Floats, out: Floats) -> None:
    """For up to 64 rows."""
    a, b, bits = packed(a), packed(b), local_words()
    bits[len(a) :] = 0
    _find_nonzeros(a, bits)
    _transpose(bits)
    for k in range(0, ROW, 2):
        first, second = _two_rows(transposed(a), bits, b, k, zeros_like(load_row(out, k, 0)))
        add_to(out, k, 0, first)
        add_to(out, k + 1, 0, second)
