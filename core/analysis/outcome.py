"""How an experiment went: how many seeds solved the task, how soon, and how they ended."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..experiments.experiment import Experiment, Run
from ..settings.config import WINDOW, Config
from ..settings.notation import counted, listed
from ..tasks import TASKS
from . import statistics
from .scores import mean_score
from .statistics import Estimate


def why_unsolvable(config: Config) -> str:
    """Why no run of these settings could count as solved. It is empty if one could."""
    task, cap = TASKS[config.task], counted(config.max_steps, "step")
    if task.can_fail and config.max_steps < task.solved:
        return f"Solved means a mean of {task.solved:g}, which a cap of {cap} rules out."
    if not task.can_fail and config.max_steps < task.cap:
        return f"Solved is defined for a cap of {task.cap} steps, and a cap of {cap} flatters the returns."
    return ""


@dataclass(frozen=True, eq=False)
class Outcome:
    """Its figures are of the seeds that finished: one that was stopped has not failed."""

    experiment: Experiment
    planned: int = 0  # the seeds that were asked for, if some never started

    @cached_property
    def finished(self) -> list[Run]:
        runs, config = self.experiment.runs, self.experiment.config
        return [run for run in runs if not self.experiment.partial or run.is_finished(config)]

    @property
    def _steps(self) -> list[float]:
        return [] if why_unsolvable(self.experiment.config) else [r.steps_to_solve for r in self.finished]

    @property
    def solvers(self) -> int:
        return int(np.isfinite(self._steps).sum())

    @cached_property
    def solved(self) -> Estimate:
        return statistics.share(np.isfinite(self._steps)) if self._steps else Estimate(np.nan)

    @cached_property
    def steps_to_solve(self) -> Estimate:
        return statistics.median(self._steps) if self._steps else Estimate(np.nan)

    @cached_property
    def ending(self) -> Estimate:
        """The mean score of the last 20 training episodes."""
        means = [run.episode_returns[-WINDOW:].mean() for run in self.finished if len(run.episode_lengths)]
        config = self.experiment.config
        return mean_score(means, config.task, config.max_steps) if means else Estimate(np.nan)

    @cached_property
    def area(self) -> Estimate:
        """The mean height of the learning curve over the budget."""
        areas, config = self.experiment.area, self.experiment.config
        known = areas[~np.isnan(areas)]
        return mean_score(known, config.task, config.max_steps) if len(known) else Estimate(np.nan)

    @property
    def progress(self) -> str:
        """For a stopped experiment, how far its seeds got."""
        if not self.experiment.partial:
            return ""
        unfinished = [run for run in self.experiment.runs if run not in self.finished]
        early = sum(np.isfinite(run.steps_to_solve) for run in unfinished)
        unstarted = self.planned - len(self.experiment.runs)
        parts = [f"{counted(len(self.finished), 'seed')} finished"]
        if unfinished:
            parts.append(f"{len(unfinished)} did not" + f" ({early} had solved it already)" * bool(early))
        if unstarted > 0:
            parts.append(f"{unstarted} never started")
        words = f"{listed(parts)}."
        if self.finished and unfinished:
            words += " The figures are of those that finished."
            if not self.experiment.config.steps:
                words += " Seeds with short episodes finish sooner, so they may not be typical."
        return words

    @property
    def verdict(self) -> str:
        count, config = len(self.finished), self.experiment.config
        if not count:
            return "Figures will follow once a seed has finished."
        if np.isnan(self.ending.value):
            return "The budget ran out before any episode ended."
        level = f"{self.ending.value:,.0f}"
        if why := why_unsolvable(config):
            return f"{'It ends' if count == 1 else 'The seeds end'} at a mean of {level}. {why}"
        steps = f"{self.steps_to_solve.value:,.0f} steps"
        if count == 1:
            how = f"solves it after {steps}" if self.solvers else "never solves it"
            return (
                f"Seed {self.finished[0].seed} {how}, and ends at {level}. One seed says little of the next."
            )
        who = {0: f"None of the {count} seeds solves", 1: f"1 of {count} seeds solves"}.get(
            self.solvers, f"{self.solvers} of {count} seeds solve"
        )
        when = f", the median one after {steps}" if np.isfinite(self.steps_to_solve.value) else ""
        return f"{who} it{when}. On average they end at {level}."
