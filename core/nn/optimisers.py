"""Three ways to turn a gradient into a step, each as PyTorch defines it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compute.jit import inlined, kernel
from ..compute.linalg import sum_of_squares
from ..compute.simd import Floats, aligned_zeros, f32

ADAM, RMSPROP, SGD = range(3)
OPTIMISERS = {"adam": ADAM, "rmsprop": RMSPROP, "sgd": SGD}
BETA1, BETA2, ALPHA = 0.9, 0.999, 0.99


class Optimiser(NamedTuple):
    kind: int
    epsilon: float
    mean: Floats  # running mean of each gradient
    square: Floats  # running mean of its square
    decay: NDArray[np.float64]  # β₁ᵗ and β₂ᵗ after t steps


def new_optimiser(name: str, epsilon: float, size: int) -> Optimiser:
    return Optimiser(OPTIMISERS[name], epsilon, aligned_zeros(size), aligned_zeros(size), np.ones(2))


@inlined
def norm(grads: Floats) -> float:
    return math.sqrt(sum_of_squares(grads))


@inlined
def clip_factor(length: float, max_norm: float) -> float:
    """What shrinks a gradient of this length to at most `max_norm`."""
    return max_norm / length if length > max_norm else 1.0


@inlined
def _flushed(moment: float) -> float:
    """A dead unit's moments would decay into denormal numbers, which are very slow."""
    return moment if abs(moment) > f32(1e-30) else f32(0)


@inlined
def _sgd(params: Floats, grads: Floats, scale: float, rate: float) -> None:
    """θ ← θ − rate · g."""
    for i in range(len(params)):
        params[i] -= f32(rate * scale) * grads[i]


@inlined
def _rmsprop(state: Optimiser, params: Floats, grads: Floats, scale: float, rate: float) -> None:
    """v ← α v + (1 − α) g², then θ ← θ − rate · g / (√v + ε) (Tieleman and Hinton, 2012)."""
    for i in range(len(params)):
        grad = grads[i] * f32(scale)
        square = f32(ALPHA) * state.square[i] + f32(1 - ALPHA) * grad * grad
        params[i] -= f32(rate) * grad / (np.sqrt(square) + f32(state.epsilon))
        state.square[i] = _flushed(square)


@inlined
def _adam(state: Optimiser, params: Floats, grads: Floats, scale: float, rate: float) -> None:
    """Adam (Kingma and Ba, 2015).

    m ← β₁ m + (1 − β₁) g        v ← β₂ v + (1 − β₂) g²
    θ ← θ − rate · m̂ / (√v̂ + ε)   with m̂ = m / (1 − β₁ᵗ) and v̂ = v / (1 − β₂ᵗ)
    """
    state.decay[0] *= BETA1
    state.decay[1] *= BETA2
    step = f32(rate / (1.0 - state.decay[0]))
    unbias = f32(1.0 / (1.0 - state.decay[1]))
    for i in range(len(params)):
        grad = grads[i] * f32(scale)
        mean = f32(BETA1) * state.mean[i] + f32(1 - BETA1) * grad
        square = f32(BETA2) * state.square[i] + f32(1 - BETA2) * grad * grad
        params[i] -= step * mean / (np.sqrt(square * unbias) + f32(state.epsilon))
        state.mean[i], state.square[i] = _flushed(mean), _flushed(square)


@kernel
def descend(state: Optimiser, params: Floats, grads: Floats, scale: float, rate: float) -> None:
    """Take one step down the gradient g = `scale` × `grads`."""
    if state.kind == ADAM:
        _adam(state, params, grads, scale, rate)
    elif state.kind == RMSPROP:
        _rmsprop(state, params, grads, scale, rate)
    else:
        _sgd(params, grads, scale, rate)
