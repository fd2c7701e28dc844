"""The activation functions, each beside its derivative."""

from .jit import inlined
from .simd import Strip, at_least, at_most, where_positive

LINEAR, RELU, TANH = range(3)
ACTIVATIONS = {"relu": RELU, "tanh": TANH}


@inlined
def relu(z: Strip) -> Strip:
    return at_least(z, 0.0)


@inlined
def tanh(z: Strip) -> Strip:
    """A ratio of polynomials, fitted for the least worst relative error: within 2e-6, and it vectorises."""
    z = at_most(at_least(z, -7.0), 7.0)
    s = z * z
    above = ((0.02775204 * s + 15.925975) * s + 855.79397) * s + 6945.2183
    below = ((s + 146.90252) * s + 3170.8154) * s + 6945.2254
    return z * above / below


@inlined
def activate_backward(h: Strip, delta: Strip, activation: int) -> Strip:
    """∂loss/∂z from δ = ∂loss/∂h, where h = activation(z)."""
    if activation == RELU:
        return where_positive(h, delta)
    return delta * (1.0 - h * h)
