"""One update from a checkpoint, step by step."""

from typing import NamedTuple

import numpy as np

from ..experiments.experiment import Checkpoint
from ..experiments.parallel import Watcher
from ..experiments.policy import NetPolicy, Numbers
from ..learning.algorithms import ALGORITHMS
from ..learning.learner import Learner
from ..learning.returns import estimate_advantages
from ..nn.nets import Records
from ..settings.config import GROUP_BASELINES, Config
from ..tasks import TASKS
from ..tasks.task import RUNNING
from .gradients import RUNNING_MEAN, WARM_UP_EPISODES, frozen_learner, give_credit, play


class OneUpdate(NamedTuple):
    """One episode, step by step, and the policy after learning from it."""

    rewards: Numbers
    returns: Numbers  # discounted, from each step on
    values: Numbers
    advantages: Numbers  # as the loss took them; for PPO, in its last pass
    raw_advantages: Numbers  # before standardising
    ending: str
    policy: NetPolicy


def one_update(
    checkpoint: Checkpoint, config: Config, episode: int, *, watch: Watcher | None = None
) -> OneUpdate:
    """Play one episode and give it to the run's own algorithm, with a fresh optimiser and no mistake.

    RLOO and GRPO get the rest of its group with it, and a running mean some earlier episodes.
    """
    baseline = config.active_baseline
    episodes = config.episodes_per_update if baseline in GROUP_BASELINES else 1

    def updated(settings: Config) -> tuple[Learner, Records, Numbers]:
        learner = frozen_learner(checkpoint, settings, episodes, 100, episode)
        for _ in range(WARM_UP_EPISODES * (baseline == "running-mean")):
            give_credit(learner, play(learner, 1), RUNNING_MEAN, 1.0)
        batch = play(learner, episodes)
        estimate_advantages(batch, 1, config.gamma, 1.0)
        returns = batch["target"].astype(float)
        ALGORITHMS[config.algorithm].update(learner, batch)
        return learner, batch, returns

    learner, batch, returns = updated(config)
    used, raw = (
        each["advantage"].astype(float) for each in (batch, updated(config.replace(standardise=False))[1])
    )
    if config.algorithm == "ppo":  # it standardises each minibatch of a shuffled copy
        used[learner.order[: len(batch)]] = learner.shuffled["advantage"][: len(batch)]
    first = slice(int(np.argmax(batch["outcome"] != RUNNING)) + 1)
    batch, returns, used, raw = batch[first], returns[first], used[first], raw[first]
    shape = checkpoint.policy.architecture
    return OneUpdate(
        batch["reward"],
        returns,
        batch["value"],
        used,
        raw,
        TASKS[config.task].endings[batch["outcome"][-1]],
        NetPolicy(shape, learner.actor.params[shape.places]),
    )
