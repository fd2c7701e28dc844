"""What REINFORCE can judge a return against. A baseline that does not depend on the action leaves
the mean gradient as it is, and a good one takes away most of its noise."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compute.jit import inlined, kernel
from ..nn.nets import Records
from ..settings.config import Config
from ..tasks.task import RUNNING

NONE, RUNNING_MEAN, CRITIC, RLOO, GRPO = range(5)
_KINDS = {False: NONE, "running-mean": RUNNING_MEAN, True: CRITIC, "rloo": RLOO, "grpo": GRPO}
MEMORY = 0.9  # each batch counts this much less in the running mean than the one after it


class Baseline(NamedTuple):
    kind: int
    by_step: bool  # whether an episode's steps differ in their credit, as they do with reward-to-go
    sample_deviation: bool
    past: NDArray[np.float64]  # the running mean's faded total, and its faded count
    means: NDArray[np.float64]  # room for the group's mean return from each step of an episode
    squares: NDArray[np.float64]  # and for the mean of its square


def new_baseline(config: Config) -> Baseline:
    means, squares = np.zeros((2, config.max_steps))
    kind = _KINDS[config.baseline]
    return Baseline(kind, config.reward_to_go, config.sample_deviation, np.zeros(2), means, squares)


@inlined
def _subtract_running_mean(baseline: Baseline, batch: Records) -> None:
    """A = G − the mean G of earlier batches. The first has none to go by."""
    total, count = baseline.past[0], baseline.past[1]
    mean = 0.0
    for i in range(len(batch)):
        mean += batch[i].advantage / len(batch)
        batch[i].advantage -= total / max(count, 1.0)
    baseline.past[0], baseline.past[1] = MEMORY * total + mean, MEMORY * count + 1.0


@inlined
def _compare_with_group(baseline: Baseline, batch: Records) -> None:
    """Hold each of the batch's n episodes against the others.

        RLOO (Kool et al., 2019)   A = G − the mean G of the other n − 1  =  (G − mean) n / (n − 1)
        GRPO (Shao et al., 2024)   A = (G − mean) / standard deviation

    With reward-to-go, step t is held against their step t. One that has ended by then counts as 0.
    """
    episodes, means, squares = 0, baseline.means, baseline.squares
    for i in range(len(batch)):
        episodes += batch[i].outcome != RUNNING
    for t in range(len(means)):
        means[t] = squares[t] = 0.0
    t = 0
    for i in range(len(batch)):
        credit = np.float64(batch[i].advantage)
        means[t] += credit / episodes
        squares[t] += credit**2 / episodes
        t = t + 1 if batch[i].outcome == RUNNING else 0

    others = max(episodes - 1, 1)  # the budget can leave one episode alone, whose advantage is then 0
    for i in range(len(batch)):
        at = t if baseline.by_step else 0
        if baseline.kind == RLOO:
            scale = episodes / others
        else:
            variance = max(squares[at] - means[at] ** 2, 0.0)
            scale = 1.0 / (
                math.sqrt(variance * episodes / others if baseline.sample_deviation else variance) + 1e-4
            )
        batch[i].advantage = (batch[i].advantage - means[at]) * scale
        t = t + 1 if batch[i].outcome == RUNNING else 0


@kernel
def subtract_baseline(baseline: Baseline, batch: Records) -> None:
    """Turn each step's credit, in a batch of whole episodes, into an advantage."""
    if baseline.kind == CRITIC:
        for i in range(len(batch)):
            batch[i].advantage -= batch[i].value
    elif baseline.kind == RUNNING_MEAN:
        _subtract_running_mean(baseline, batch)
    elif baseline.kind != NONE:
        _compare_with_group(baseline, batch)
