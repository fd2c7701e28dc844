"""A choice among a few actions. The network gives a logit z for each, and π = softmax(z)."""

from typing import NamedTuple

import numpy as np

from ..compute.jit import inlined
from ..compute.simd import Floats, f32
from ..compute.softmax import argmax, one_if_equal, softmax, softmax_draw
from ..compute.streams import Streams

TINY = f32(1e-30)  # keeps log 0 finite


class Categorical(NamedTuple):
    actions: tuple[float, ...]  # a tuple, so that their number is known while compiling


@inlined
def describe(distribution: Categorical, logits: Floats, pi: Floats) -> None:
    softmax(logits, len(distribution.actions), pi)


@inlined
def sample(distribution: Categorical, logits: Floats, streams: Streams, index: int) -> int:
    return softmax_draw(logits, len(distribution.actions), streams, index)


@inlined
def mode(distribution: Categorical, logits: Floats) -> int:
    return argmax(logits, len(distribution.actions))


@inlined
def log_probability(distribution: Categorical, pi: Floats, action: int) -> float:
    return np.log(pi[action] + TINY)


@inlined
def log_probability_slope(
    distribution: Categorical, outputs: Floats, pi: Floats, action: int, k: int
) -> float:
    """1 − πₖ for the action taken, and −πₖ for each of the others."""
    return one_if_equal(k, action) - pi[k]


@inlined
def ratio(distribution: Categorical, pi: Floats, old_pi: Floats, action: int) -> float:
    return pi[action] / old_pi[action]


@inlined
def entropy(distribution: Categorical, pi: Floats) -> float:
    """−Σ π log π: 0.69 for a coin toss and 0 for a certain choice."""
    total = 0.0
    for action in range(len(distribution.actions)):
        total -= pi[action] * log_probability(distribution, pi, action)
    return total


@inlined
def entropy_slope(distribution: Categorical, logits: Floats, pi: Floats, k: int) -> float:
    """πₖ Σⱼ πⱼ (zⱼ − zₖ): entropy rises when a logit moves towards the others."""
    gap = f32(0)
    for j in range(len(distribution.actions)):
        gap += pi[j] * (logits[j] - logits[k])
    return pi[k] * gap
