"""The softmax and a draw from it. `count` is known when compiling, so only one branch is kept."""

import numpy as np

from .exponential import exp
from .jit import inlined
from .simd import Floats, f32
from .streams import Streams, logistic


@inlined
def argmax(values: Floats, count: int) -> int:
    """The index of the first of the largest values."""
    best = 0
    for k in range(1, count):
        best = k if values[k] > values[best] else best
    return best


@inlined
def one_if_equal(a: int, b: int) -> float:
    """`float(a == b)`, without a branch, which the CPU would guess wrongly for half of all actions."""
    return f32(1) - min(abs(f32(a) - f32(b)), f32(1))


@inlined
def softmax(logits: Floats, count: int, out: Floats) -> None:
    """`out = exp(logits) / Σ exp(logits)`, without overflow."""
    if count == 2:  # only the difference matters, which saves an exponential
        odds = exp(logits[0] - logits[1])
        out[1] = f32(1) / (f32(1) + odds)
        out[0] = odds / (f32(1) + odds)
        return
    largest, total = logits[argmax(logits, count)], f32(0)
    for k in range(count):
        out[k] = exp(logits[k] - largest)
        total += out[k]
    for k in range(count):
        out[k] /= total


@inlined
def softmax_draw(logits: Floats, count: int, streams: Streams, index: int) -> int:
    """k, with the probability softmax(logits)[k].

    Each choice in turn takes over with its share of the weight so far. With two choices, nothing
    slow has to wait for the logits.
    """
    chosen, so_far = 0, logits[0]
    for k in range(1, count):
        chosen = k if logits[k] - so_far > logistic(streams, index) else chosen
        if k + 1 < count:
            so_far = np.logaddexp(so_far, logits[k])
    return chosen
