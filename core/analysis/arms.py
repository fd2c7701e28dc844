"""One side of a comparison, and how runs that are already finished become one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import Refusal
from ..experiments.evaluation import evaluate
from ..experiments.experiment import Clock, Experiment, budget_of, first_reaching, mean_height, running_mean
from ..experiments.parallel import Watcher, spread
from ..experiments.policy import Numbers
from ..experiments.result import marked
from ..settings.config import MAX_HORIZON, Config
from ..settings.notation import counted
from ..tasks import TASKS
from . import statistics
from .curves import grid_up_to
from .judging import checked_curves
from .judging.shape import Shape
from .outcome import why_unsolvable
from .outside import Curve
from .scores import mean_score
from .statistics import Estimate
from .trials import Trial

Budget = tuple[Clock, int]
Entry = Config | Experiment | Curve | Sequence[Curve | ArrayLike]  # what can be compared
EVERY_EPISODE = "every episode"


@dataclass(frozen=True, eq=False)
class Arm:
    """One configuration's results. Seeds that diverged or never solved are in all of them."""

    name: str
    config: Config  # of outside curves, only the task and the step cap are known
    trials: tuple[Trial, ...]
    advantage: str | None = None
    is_outside: bool = False
    logged: str = EVERY_EPISODE  # what the points of its curves are

    @property
    def label(self) -> str:
        return marked(self.name, self.config.active_mistake, self.advantage)

    @property
    def scores(self) -> Numbers:
        return np.array([each.score for each in self.trials])

    @property
    def steps_to_solve(self) -> Numbers:
        return np.array([each.steps_to_solve for each in self.trials])

    @property
    def areas(self) -> Numbers:
        return np.array([each.area for each in self.trials])

    @property
    def solvers(self) -> int:
        return int(np.isfinite(self.steps_to_solve).sum())

    @property
    def why_untimed(self) -> str:
        """Why steps to solve are not measured. It is empty if they are."""
        if np.isnan(self.steps_to_solve).any():
            return "That takes a log of every episode and its steps."
        return why_unsolvable(self.config)

    @cached_property
    def summary(self) -> dict[str, Estimate]:
        """A figure that is not measured is NaN."""
        task, unknown = self.config.task, Estimate(math.nan)
        failed = [each.diverged or np.isinf(each.steps_to_solve) for each in self.trials]
        return {
            "score": mean_score(self.scores, task),
            "steps_to_solve": unknown if self.why_untimed else statistics.median(self.steps_to_solve),
            "failed": unknown if self.why_untimed else statistics.share(failed),
            "area": mean_score(self.areas, task, self.config.max_steps),
        }

    def __repr__(self) -> str:
        return f"<Arm: {self.label}; {counted(len(self.trials), 'seed')}>"


@dataclass(frozen=True, eq=False)
class Finished:
    """Runs that were trained before the comparison, here or by other code."""

    config: Config
    curves: tuple[Curve, ...]
    experiment: Experiment | None = None

    def reach(self, clock: Clock) -> float:
        """How far every run got, or NaN if a log does not say. One that diverged has had its chance."""
        if self.experiment:
            own_clock, budget = budget_of(self.config)
            runs = (run for run in self.experiment.runs if not run.diverged)
            ends = (run.steps if clock == "steps" else len(run.episode_lengths) for run in runs)
            return budget if clock == own_clock else min(ends, default=math.inf)
        moments = (curve.moments(clock) for curve in self.curves)
        return float(np.min([math.nan if each is None else each[-1] for each in moments]))

    @property
    def counts_episodes(self) -> bool:
        """Whether its budget was a number of episodes."""
        if self.experiment:
            return not self.config.steps
        return self.curves[0].is_complete and len({len(curve.values) for curve in self.curves}) == 1

    def ends_at(self, budget: Budget) -> bool:
        """Whether it has policies that were trained for just this budget."""
        return self.experiment is not None and budget_of(self.config) == budget

    def arm(self, name: str, budget: Budget, watch: Watcher | None) -> Arm:
        trials = [_trial(index, curve, budget) for index, curve in enumerate(self.curves)]
        if not self.experiment:
            return Arm(name, self.config, tuple(trials), is_outside=True, logged=_logged(self.curves))
        runs = self.experiment.runs
        scores = [each.score for each in trials]
        if self.ends_at(budget):
            scores = spread(lambda run: evaluate(run.policy).mean, runs, watch)
        named = (
            trial._replace(seed=run.seed, score=score, diverged=run.diverged)
            for trial, run, score in zip(trials, runs, scores, strict=True)
        )
        return Arm(name, self.config, tuple(named), self.experiment.advantage)


def _trial(index: int, curve: Curve, budget: Budget) -> Trial:
    """A curve as far as the budget. With no policy to evaluate, its score is its height there."""
    (clock, end), steps = budget, curve.moments("steps")
    moments = curve.moments(clock)
    assert moments is not None
    grid, values, moments = grid_up_to(end), curve.values[moments <= end], moments[moments <= end]
    heights = running_mean(values) if curve.is_complete else values
    line = np.interp(grid, moments, heights) if len(values) else np.full(len(grid), np.nan)
    when = math.nan
    if steps is not None and curve.is_complete:
        solved = first_reaching(values, TASKS[curve.task].solved)
        when = math.inf if solved is None else float(steps[solved])
    return Trial(index, float(line[-1]), when, False, line, mean_height(moments, heights, end))


def _logged(curves: Sequence[Curve]) -> str:
    def kind(curve: Curve) -> str:
        means = f"means of {counted(curve.window, 'episode')}" if curve.window else "means"
        return EVERY_EPISODE if curve.is_complete else means if curve.averaged else "some episodes"

    return " or ".join(sorted(set(map(kind, curves))))


def finished(name: str, entry: Any, task: str) -> Finished:
    """An experiment or outside curves, checked. Plain numbers are taken to be scores in `task`."""
    if isinstance(entry, Experiment):
        if entry.partial:
            raise Refusal(f"“{name}” was stopped early, so its seeds have not had equal budgets.")
        runs = (Curve(run.episode_returns, steps=run.episode_ends, task=run.task) for run in entry.runs)
        return Finished(entry.config, tuple(runs), entry)
    if isinstance(entry, str) or not isinstance(entry, Curve | Sequence | np.ndarray):
        raise Refusal(f"“{name}” must be a Config, an Experiment or a list of curves, not {entry!r:.60}.")
    is_one = isinstance(entry, Curve) or (len(entry) and np.isscalar(entry[0]))
    curves = checked_curves([entry] if is_one else entry, task)  # type: ignore[arg-type]
    if len({curve.task for curve in curves}) > 1:
        raise Refusal(f"The curves of “{name}” must all be of one task.")
    if any((np.diff(each) < 0).any() for c in curves for each in (c.steps, c.episodes) if each is not None):
        raise Refusal(f"The steps and episodes of “{name}” must count upwards.")
    return Finished(Config(task=curves[0].task, max_steps=_cap(curves)), curves)


def _cap(curves: Sequence[Curve]) -> int:
    """The step cap that the curves show, or else their task's."""
    task, top = TASKS[curves[0].task], max(curve.values.max() for curve in curves)
    seen = max(Shape(curve).cap or 0 for curve in curves)
    if task.can_fail and top > task.cap + 1:
        return min(int(top), MAX_HORIZON)
    return seen if seen and top <= seen + 1 else task.cap


def common_budget(entries: Mapping[str, Finished], steps: int | None) -> Budget:
    """As far as every run got: in episodes if that is what all were given, or all that a log tells."""

    def lacking(clock: Clock) -> list[str]:
        return [name for name, each in entries.items() if math.isnan(each.reach(clock))]

    by_episodes = all(each.counts_episodes for each in entries.values()) or lacking("steps")
    clock: Clock = "episodes" if by_episodes and not steps else "steps"
    if names := lacking(clock):
        raise Refusal(f"The curves of “{names[0]}” do not count their {clock}, so no budget can be shared.")
    name = min(entries, key=lambda name: entries[name].reach(clock))
    shortest, reach = entries[name], entries[name].reach(clock)
    unlogged = 0 if shortest.experiment else shortest.config.max_steps  # the episode that was under way
    if reach < 1 or (steps and reach + unlogged < steps):
        raise Refusal(f"A run of “{name}” ends after {counted(reach, clock[:-1])}, short of the budget.")
    return clock, steps or int(reach)
