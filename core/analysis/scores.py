"""How good the policies are: every seed's score, and one policy's episodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..experiments.evaluation import Episodes, evaluate
from ..experiments.experiment import Experiment, Run
from ..experiments.parallel import Watcher, spread
from ..experiments.policy import Numbers, Policy
from ..settings.config import EVALUATION_EPISODES, MAX_HORIZON
from ..tasks import TASKS
from ..tasks.task import CUT_OFF
from . import statistics
from .statistics import Estimate


def score_range(task: str, max_steps: int | None = None) -> tuple[float, float]:
    """The worst and best score that an interval allows for, in episodes of up to `max_steps`."""
    facts = TASKS[task]
    worst, best = (
        max(facts.return_range[0], facts.random_mean - 2 * facts.random_spread),
        facts.return_range[1],
    )
    stretch = (max_steps or facts.cap) / facts.cap
    return worst if worst > 0 else worst * stretch, best * stretch


def mean_score(scores: ArrayLike, task: str, max_steps: int | None = None) -> Estimate:
    if np.isnan(scores).any():  # as when no episode ended within the budget
        return Estimate(np.nan)
    return statistics.mean(scores, score_range(task, max_steps))


@dataclass(frozen=True, eq=False)
class Scores:
    """The return of every evaluation episode, as (seeds, episodes)."""

    seeds: list[int]
    sampled: Numbers
    greedy: Numbers
    task: str
    max_steps: int | None

    @property
    def means(self) -> Numbers:
        """Each seed's final score: its mean return with sampled actions."""
        return self.sampled.mean(axis=1)

    @cached_property
    def estimates(self) -> dict[str, list[Estimate]]:
        """Each seed's mean return with its interval, for sampled and for greedy actions."""
        return {
            name: [mean_score(row, self.task, self.max_steps) for row in getattr(self, name)]
            for name in ("sampled", "greedy")
        }

    @property
    def median_seed(self) -> int:
        """The seed in the middle by final score: the typical one, not the best."""
        return self.seeds[np.argsort(self.means, kind="stable")[(len(self.seeds) - 1) // 2]]


def score(
    experiment: Experiment,
    episodes: int = EVALUATION_EPISODES,
    max_steps: int | None = None,
    *,
    watch: Watcher | None = None,
) -> Scores:
    """Evaluate each seed's last policy."""

    def play(run: Run) -> list[Numbers]:
        return [
            evaluate(run.policy, episodes, greedy, max_steps=max_steps).returns for greedy in (False, True)
        ]

    returns = np.array(spread(play, experiment.runs, watch))
    return Scores(experiment.seeds, returns[:, 0], returns[:, 1], experiment.config.task, max_steps)


def both_ways(policy: Policy, max_steps: int, *, watch: Watcher | None = None) -> list[Episodes]:
    """Recorded evaluations with sampled and with greedy actions."""
    return spread(
        lambda greedy: evaluate(policy, greedy=greedy, max_steps=max_steps, record=True), (False, True), watch
    )


def describe(sampled: Episodes, greedy: Episodes, max_steps: int) -> str:
    """How good a policy is, and how it fails."""
    task, count = TASKS[sampled.task], len(sampled.returns)
    words = f"It scores {sampled.mean:,.0f} with sampled actions and {greedy.mean:,.0f} with greedy ones."
    ended = {
        name: int((sampled.endings == key).sum()) for key, name in task.endings.items() if key != CUT_OFF
    }
    if not task.can_terminate:
        best = f"the best possible mean is about {task.best_return:,.0f}"
        return f"{words} Random actions score about {task.random_mean:,.0f}, and {best}."
    if not task.can_fail:
        return (
            f"{words} With sampled actions it reaches the goal in {sum(ended.values())} of {count} episodes."
        )
    if failures := [f"{name.lower()} in {times}" for name, times in ended.items() if times]:
        return f"{words} Of {count} sampled episodes, the {' and the '.join(failures)}."
    more = " A longer horizon may show a slow drift." * (max_steps < MAX_HORIZON)
    return f"{words} All {count} sampled episodes last until they are cut off at {max_steps:,} steps.{more}"
