"""Proximal policy optimisation (Schulman et al., 2017).

One idea on top of actor-critic: learn from each batch several times. After the first step the
batch comes from an older policy, so the clipped loss stops any sample from moving its action's
probability by much more than a factor of 1 ± clip.
"""

import numpy as np
from numpy.typing import NDArray

from ...compute.jit import inlined, kernel
from ...compute.streams import Streams, below
from ...nn.nets import Records
from ..history import add_shift, bin_at
from ..learner import (
    UNLIMITED,
    Learner,
    assign_credit,
    gather,
    improve,
    keeps_going,
    progress,
    record,
)
from ..returns import standardise


@kernel
def shuffle(batch: Records, out: Records, order: NDArray[np.uint32], stream: Streams) -> None:
    """Copy the batch in a random order (the inside-out Fisher-Yates shuffle)."""
    for i in range(len(batch)):
        j = below(stream, 0, i + 1)
        order[i] = order[j]
        order[j] = i
    for i in range(len(batch)):
        out[i] = batch[order[i]]


@inlined
def update(learner: Learner, batch: Records, remaining: float = 1.0) -> None:
    hyper = learner.hyper
    assign_credit(learner, batch, hyper.gae_lambda)

    rate_factor = remaining if hyper.anneal else 1.0
    clip = hyper.clip * (remaining if hyper.anneal_clip else 1.0)
    shuffled = learner.shuffled[: len(batch)]
    parts = min(hyper.minibatches, len(batch))
    for _ in range(hyper.epochs):
        shuffle(batch, shuffled, learner.order, learner.shuffle_stream)
        for part in range(parts):
            minibatch = shuffled[part * len(batch) // parts : (part + 1) * len(batch) // parts]
            if hyper.standardise:
                standardise(minibatch, hyper.sample_deviation)
            improve(learner, minibatch, rate_factor, clip)
    record(learner, batch)
    sums = bin_at(learner.history, progress(hyper, learner.envs))
    add_shift(sums, learner.actor, learner.distribution, shuffled, clip)


@kernel
def train(learner: Learner, pause_at: int) -> None:
    """Learn after every `rollout_steps` steps of all the environments."""
    while keeps_going(learner, pause_at):
        spent = progress(learner.hyper, learner.envs)
        batch = learner.buffer[: gather(learner, UNLIMITED)]
        if learner.hyper.anneal_ahead:
            spent = progress(learner.hyper, learner.envs)
        update(learner, batch, 1.0 - spent)
