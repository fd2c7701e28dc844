"""A continuous action, a = μ + σ ε with ε standard normal. The network gives μ and log σ.

The task holds the action to its range. The policy learns from the action as it was drawn.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compute.exponential import exp
from ..compute.jit import inlined
from ..compute.simd import Floats, f32
from ..compute.streams import Streams, normal

MEAN, SIGMA = range(2)
MIN_SIGMA, MAX_SIGMA = f32(0.001), f32(20)  # beyond these, σ is held and has no slope


class Gaussian(NamedTuple):
    learns_sigma: bool


@inlined
def _sigma(outputs: Floats) -> float:
    return np.fmin(np.fmax(exp(outputs[SIGMA]), MIN_SIGMA), MAX_SIGMA)


@inlined
def _sigma_moves(distribution: Gaussian, pi: Floats) -> bool:
    return distribution.learns_sigma and MIN_SIGMA < pi[SIGMA] < MAX_SIGMA


@inlined
def describe(distribution: Gaussian, outputs: Floats, pi: Floats) -> None:
    pi[MEAN], pi[SIGMA] = outputs[MEAN], _sigma(outputs)


@inlined
def sample(distribution: Gaussian, outputs: Floats, streams: Streams, index: int) -> float:
    return f32(outputs[MEAN] + _sigma(outputs) * normal(streams, index))


@inlined
def mode(distribution: Gaussian, outputs: Floats) -> float:
    return outputs[MEAN]


@inlined
def log_probability(distribution: Gaussian, pi: Floats, action: float) -> float:
    """−½ ε² − log σ − ½ log 2π, with ε = (a − μ) / σ."""
    noise = (action - pi[MEAN]) / pi[SIGMA]
    return -0.5 * noise**2 - np.log(pi[SIGMA]) - 0.5 * math.log(2 * math.pi)


@inlined
def log_probability_slope(
    distribution: Gaussian, outputs: Floats, pi: Floats, action: float, k: int
) -> float:
    """ε / σ in μ, and ε² − 1 in log σ: a good action that was far from the mean widens σ."""
    noise = (action - pi[MEAN]) / pi[SIGMA]
    if k == MEAN:
        return noise / pi[SIGMA]
    return noise**2 - 1.0 if _sigma_moves(distribution, pi) else 0.0


@inlined
def ratio(distribution: Gaussian, pi: Floats, old_pi: Floats, action: float) -> float:
    """(σ_old / σ) exp(½ ε_old² − ½ ε²)."""
    noise, old_noise = (action - pi[MEAN]) / pi[SIGMA], (action - old_pi[MEAN]) / old_pi[SIGMA]
    return old_pi[SIGMA] / pi[SIGMA] * exp(f32(0.5) * (old_noise**2 - noise**2))


@inlined
def entropy(distribution: Gaussian, pi: Floats) -> float:
    """log σ + ½ log 2πe. It is negative once σ is below 0.24."""
    return np.log(pi[SIGMA]) + 0.5 * math.log(2 * math.pi * math.e)


@inlined
def entropy_slope(distribution: Gaussian, outputs: Floats, pi: Floats, k: int) -> float:
    return 1.0 if k == SIGMA and _sigma_moves(distribution, pi) else 0.0
