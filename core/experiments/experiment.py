"""What training returns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..settings.config import WINDOW, Config
from ..settings.notation import counted, write_config
from ..tasks import TASKS
from .policy import Critic, NetPolicy, Numbers
from .result import Frame, Picture, Result, marked, one_of

Clock = Literal["episodes", "steps"]


def running_mean(scores: NDArray) -> Numbers:
    """The mean of the last 20 episodes at each episode, or of all so far where there are fewer."""
    totals = np.cumsum(scores, dtype=np.float64)
    totals[WINDOW:] = totals[WINDOW:] - totals[:-WINDOW]
    return totals / np.minimum(np.arange(1, len(totals) + 1), WINDOW)


def first_reaching(scores: NDArray, level: float) -> int | None:
    """The index of the first episode at which the mean of a full 20 reaches `level`."""
    hits = np.flatnonzero(running_mean(scores)[WINDOW - 1 :] >= level)
    return int(hits[0]) + WINDOW - 1 if len(hits) else None


def mean_height(positions: NDArray, heights: NDArray, budget: float) -> float:
    """The area under a curve from 0 to `budget`, over `budget`. The curve is level beyond its ends."""
    if not len(positions):
        return math.nan
    x = np.concatenate([[0], positions[positions < budget], [budget]])
    return float(np.trapezoid(np.interp(x, positions, heights), x) / budget)


@dataclass(frozen=True, eq=False, repr=False)
class Checkpoint(Result):
    """The networks after `steps` environment steps and `episodes` finished episodes."""

    steps: int
    episodes: int
    policy: NetPolicy
    critic: Critic

    @property
    def about(self) -> str:
        return f"{self.policy.about}, after {counted(self.steps, 'step')}"

    def chart(self, show: str = "policy") -> Picture:
        """A map of the "policy" or of the "critic"."""
        from ..charts import notebook

        return notebook.of_map(getattr(self, one_of("show", show, ("policy", "critic"))), self)

    def frame(self) -> Frame:
        """A row for each cell of those maps."""
        return self.policy.frame().assign(value=self.critic.frame()["value"])


@dataclass(frozen=True, eq=False, repr=False)
class Run(Result):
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

    def positions(self, clock: str) -> NDArray:
        """When each episode ended, in "steps" or in "episodes"."""
        return self.episode_ends if clock == "steps" else np.arange(1, len(self.episode_lengths) + 1)

    def is_finished(self, config: Config) -> bool:
        spent = self.steps >= config.steps if config.steps else len(self.episode_lengths) >= config.episodes
        return spent or self.diverged

    def area(self, config: Config) -> float:
        """The learning curve's mean height over the budget of these settings. NaN until that is spent."""
        if not self.is_finished(config):
            return math.nan
        clock, budget = budget_of(config)
        return mean_height(self.positions(clock), running_mean(self.episode_returns), budget)

    @property
    def about(self) -> str:
        trained = f"seed {self.seed} of {TASKS[self.task].title}, {counted(self.steps, 'step')}"
        return marked(trained, self.policy.mistake) + _ending([self])

    def chart(self, show: str = "returns", clock: str = "episodes") -> Picture:
        """The "returns", one diagnostic by its name or all the "diagnostics", over episodes or "steps"."""
        from ..charts import notebook

        return notebook.of_run(self, show, clock)

    def frame(self, rows: str = "episodes") -> Frame:
        """A row for each of the training "episodes", or of the "diagnostics"."""
        from ..files import tables

        return tables.of_run(self, rows)


def budget_of(config: Config) -> tuple[Clock, int]:
    return ("steps", config.steps) if config.steps else ("episodes", config.episodes)


def _ending(runs: Sequence[Run]) -> str:
    means = [run.episode_returns[-WINDOW:].mean() for run in runs if len(run.episode_returns)]
    diverged = sum(run.diverged for run in runs)
    ending = f"; the last {WINDOW} episodes average {np.mean(means):,.0f}" if means else ""
    return ending + f"; {diverged} diverged" * bool(diverged)


@dataclass(frozen=True, eq=False, repr=False)
class Experiment(Result):
    """One configuration, trained on several seeds, together or one at a time."""

    config: Config
    runs: tuple[Run, ...]
    partial: bool = False  # stopped before every seed had spent its budget
    advantage: str | None = None  # the name of the user's own estimator, if it was trained with one
    estimator: Callable[..., Any] | None = None  # that function itself, which no file or copy holds

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"estimator": None}  # a lambda could not be sent to another process

    @property
    def seeds(self) -> list[int]:
        return [run.seed for run in self.runs]

    @property
    def steps_to_solve(self) -> Numbers:
        return np.array([run.steps_to_solve for run in self.runs])

    @property
    def area(self) -> Numbers:
        """Each seed's area under its learning curve, as the curve's mean height over the budget."""
        return np.array([run.area(self.config) for run in self.runs])

    @property
    def mistake(self) -> str | None:
        return self.config.active_mistake

    @property
    def about(self) -> str:
        clock, budget = budget_of(self.config)
        seeds = f"{counted(len(self.runs), 'seed')} of {counted(budget, clock[:-1])}"
        settings = marked(write_config(self.config), self.mistake, self.advantage)
        return f"{settings}; {seeds}{', stopped early' * self.partial}{_ending(self.runs)}"

    def chart(self, show: str = "returns", clock: str = "episodes") -> Picture:
        """The "returns", one diagnostic by its name or all the "diagnostics", over episodes or "steps"."""
        from ..charts import notebook

        return notebook.of_experiment(self, show, clock)

    def frame(self, rows: str = "episodes") -> Frame:
        """A row for each of the training "episodes", of the "diagnostics" or of the "seeds"."""
        from ..files import tables

        return tables.of_experiment(self, rows)
