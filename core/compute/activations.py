"""The activation functions, each beside its derivative."""

import math

from .jit import inlined, kernel
from .simd import LANES, Floats, Strip, at_least, at_most, load, store, where_positive

LINEAR, RELU, TANH = range(3)
ACTIVATIONS = {"relu": RELU, "tanh": TANH}


@inlined
def relu(z: Strip) -> Strip:
    return at_least(z, 0.0)


@inlined
def floor_of(activation: int) -> float:
    """`at_least(z, floor)` is then a ReLU or nothing, with no branch."""
    return 0.0 if activation == RELU else -math.inf


@inlined
def tanh(z: Strip) -> Strip:
    """A ratio of polynomials, fitted for the least worst relative error: within 2e-6, and it vectorises."""
    z = at_most(at_least(z, -7.0), 7.0)
    s = z * z
    above = ((0.02775204 * s + 15.925975) * s + 855.79397) * s + 6945.2183
    below = ((s + 146.90252) * s + 3170.8154) * s + 6945.2254
    return z * above / below


@kernel
def apply_tanh(z: Floats) -> None:
    """In a pass of its own, since its constants would push a product's sums out of the registers."""
    for i in range(len(z)):
        for j in range(0, z.shape[1], LANES):
            store(z, i, j, tanh(load(z, i, j)))


@inlined
def activate_backward(h: Strip, delta: Strip, activation: int) -> Strip:
    """∂loss/∂z from δ = ∂loss/∂h, where h = activation(z)."""
    if activation == RELU:
        return where_positive(h, delta)
    return delta * (1.0 - h * h)
