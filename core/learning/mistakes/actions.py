"""Mistakes between the network's outputs and the action: a distribution that wraps the right one."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.jit import inlined
from ...compute.simd import Floats
from ...compute.softmax import softmax
from ...compute.streams import Streams
from ...nn import distributions


class Misread(NamedTuple):
    right: Any  # the task's own distribution
    made: Any
    logits: Floats  # room for one row of outputs, as the mistake leaves them
    carried: Floats  # a gradient to add to the policy's next one


@inlined
def _read(misread: Misread, outputs: Floats) -> None:
    for k in range(len(outputs)):
        # A softmax over a batch of one makes every probability 1, whatever the network says.
        misread.logits[k] = 0.0 if misread.made.softmax_axis else outputs[k]
    if misread.made.double_softmax:
        softmax(outputs, len(outputs), misread.logits)


@inlined
def describe(misread: Any, outputs: Floats, pi: Floats) -> None:
    _read(misread, outputs)
    distributions.describe(misread.right, misread.logits, pi)


@inlined
def sample(misread: Any, outputs: Floats, streams: Streams, index: int) -> Any:
    _read(misread, outputs)
    if misread.made.greedy_actions:
        return distributions.mode(misread.right, misread.logits)
    return distributions.sample(misread.right, misread.logits, streams, index)


@inlined
def log_probability(misread: Any, pi: Floats, action: Any) -> Any:
    return distributions.log_probability(misread.right, pi, action)


@inlined
def log_probability_slope(misread: Any, outputs: Floats, pi: Floats, action: Any, k: int) -> Any:
    made = misread.made
    slope = distributions.log_probability_slope(misread.right, outputs, pi, action, k)
    if made.double_softmax:  # back through the extra softmax p:  pₖ (gₖ − Σ pⱼ gⱼ)
        _read(misread, outputs)
        for j, p in enumerate(misread.logits):
            slope -= p * distributions.log_probability_slope(misread.right, outputs, pi, action, j)
        return misread.logits[k] * slope
    if made.no_log:  # ∂π = π ∂log π
        return slope * np.exp(log_probability(misread, pi, action))
    return 0.0 if made.softmax_axis else -slope if made.sign or made.clip_wrong else slope


@inlined
def ratio(misread: Any, pi: Floats, old_pi: Floats, action: Any) -> Any:
    if misread.made.no_log:
        new, old = log_probability(misread, pi, action), log_probability(misread, old_pi, action)
        return np.exp(np.exp(new) - np.exp(old))
    return 1.0 if misread.made.ratio_always_one else distributions.ratio(misread.right, pi, old_pi, action)


@inlined
def entropy(misread: Any, pi: Floats) -> Any:
    return distributions.entropy(misread.right, pi)


@inlined
def entropy_slope(misread: Any, outputs: Floats, pi: Floats, k: int) -> Any:
    _read(misread, outputs)
    slope = distributions.entropy_slope(misread.right, misread.logits, pi, k)
    if misread.made.double_softmax:
        for j, p in enumerate(misread.logits):
            slope -= p * distributions.entropy_slope(misread.right, misread.logits, pi, j)
        return misread.logits[k] * slope
    return slope
