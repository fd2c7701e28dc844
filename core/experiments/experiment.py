"""What training returns."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..settings.config import WINDOW, Config
from ..tasks import TASKS
from .policy import Critic, NetPolicy, Numbers


def running_mean(scores: NDArray) -> Numbers:
    """The mean of the last 20 episodes at each episode, or of all so far where there are fewer."""
    totals = np.cumsum(scores, dtype=np.float64)
    totals[WINDOW:] = totals[WINDOW:] - totals[:-WINDOW]
    return totals / np.minimum(np.arange(1, len(totals) + 1), WINDOW)


def first_reaching(scores: NDArray, level: float) -> int | None:
    """The index of the first episode at which the mean of a full 20 reaches `level`."""
    hits = np.flatnonzero(running_mean(scores)[WINDOW - 1 :] >= level)
    return int(hits[0]) + WINDOW - 1 if len(hits) else None


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The networks after `steps` environment steps and `episodes` finished episodes."""

    steps: int
    episodes: int
    policy: NetPolicy
    critic: Critic


@dataclass(frozen=True, eq=False)
class Run:
    """One seed's training."""

    seed: int
    episode_lengths: NDArray[np.int32]
    episode_ends: NDArray[np.int64]  # environment steps taken when each episode ended
    diagnostics: dict[str, Numbers]
    checkpoints: tuple[Checkpoint, ...]  # from the untrained networks to the last ones
    diverged: bool  # a gradient overflowed, and training ended at the last finite weights
    episode_returns: Numbers  # as Gymnasium would report them; on CartPole, the lengths

    @property
    def task(self) -> str:
        return self.policy.task

    @property
    def policy(self) -> NetPolicy:
        """The last policy, even if an earlier one was better."""
        return self.checkpoints[-1].policy

    @property
    def critic(self) -> Critic:
        return self.checkpoints[-1].critic

    @property
    def steps(self) -> int:
        return self.checkpoints[-1].steps

    @cached_property
    def steps_to_solve(self) -> float:
        """Steps until the 20-episode mean return first reached the task's `solved`, or infinity."""
        episode = first_reaching(self.episode_returns, TASKS[self.task].solved)
        return math.inf if episode is None else float(self.episode_ends[episode])


@dataclass(frozen=True, eq=False)
class Experiment:
    """One configuration, trained on several seeds, together or one at a time."""

    config: Config
    runs: tuple[Run, ...]
    partial: bool = False  # stopped before every seed had spent its budget
    advantage: str | None = None  # the name of the user's own estimator, if it was trained with one

    @property
    def seeds(self) -> list[int]:
        return [run.seed for run in self.runs]

    @property
    def steps_to_solve(self) -> Numbers:
        return np.array([run.steps_to_solve for run in self.runs])
