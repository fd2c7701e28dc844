"""What a mistake does: the same seeds with and without it, and whether that is fatal, slower or invisible.

Everything goes by training episodes, which is what the author of such a program would be looking at.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..experiments import cost
from ..experiments.evaluation import evaluate
from ..experiments.experiment import Experiment, Run, running_mean
from ..experiments.memo import Memo
from ..experiments.parallel import Stopped, Watcher, run_tasks
from ..experiments.policy import NetPolicy, Numbers
from ..experiments.training import train
from ..learning.history import DIAGNOSTICS
from ..nn.weights import architectures, starting_weights
from ..settings.config import ALGORITHM_NAMES, COMPARE_SEEDS, COMPARE_STEPS, Config
from ..settings.mistakes import MISTAKES
from ..settings.notation import counted, listed, named_in_sentence
from ..settings.presets import starting_config
from ..tasks import TASKS
from . import statistics
from .scores import score_range
from .statistics import Estimate
from .trials import Job, Trial, trials

KINDS = FATAL, SLOWER, UNCLEAR, INVISIBLE, FASTER = "fatal", "slower", "cannot tell", "invisible", "faster"
LEVEL = 0.05 / (2 * len(MISTAKES))  # shared among the catalogue, and between the area and the ending
# As shares of what the correct code gains over an untrained policy:
DEAD = 0.1  # a run that ends below this has learned nothing
NOTICEABLE = 0.03  # a smaller gap does not count, however sure it is
SMALL = 0.2  # a mistake is called invisible only if a loss of this much area is ruled out
TELLING = 0.9  # a diagnostic gives a mistake away if it puts this share of pairs of seeds in one order
BONUS = 0.01  # for entropy-sign, where the settings have none
OVERVIEW_SECONDS = 4.5  # as `cost` reckons them, for a quick CPU; a slow one takes about 10
Plan = dict[str, tuple[Job, Job]]
OVERVIEW_SEEDS = (COMPARE_SEEDS, 20, 12, 8)


def correct_config(config: Config, mistake: str | None = None) -> Config:
    """The settings on a step budget with no mistake, and with an entropy bonus if this mistake needs one."""
    usual = COMPARE_STEPS if TASKS[config.task].can_terminate else config.episodes * config.max_steps
    bonus = config.entropy_bonus or (BONUS if mistake == "entropy-sign" else 0)
    return config.replace(mistake=None, steps=config.steps or usual, entropy_bonus=bonus).tidied()


def why_not(config: Config, mistake: str) -> str:
    """Why the mistake cannot be made with these settings. It is empty if it can."""
    return correct_config(config, mistake).replace(mistake=mistake).why_idle("mistake")


def home_of(mistake: str, config: Config) -> Config:
    """Settings with which it can be made, keeping the task and the algorithm as far as possible."""
    starts = (
        starting_config(task, algorithm)
        for task in (config.task, *TASKS)
        for algorithm in (config.algorithm, *ALGORITHM_NAMES)
    )
    return next(each for each in starts if not why_not(each, mistake))


def untrained_score(config: Config) -> float:
    start = starting_weights(config.replace(quiet_start=True), np.random.default_rng(0))[0]
    return evaluate(NetPolicy(architectures(config)[0], start), 100, max_steps=config.max_steps).mean


class Side(NamedTuple):
    """Each seed's mean score over the budget, and over its last 20 episodes."""

    areas: Numbers
    endings: Numbers

    @classmethod
    def of_trials(cls, done: Sequence[Trial]) -> "Side":
        return cls(*np.array([(each.area, each.curve[-1]) for each in sorted(done)]).T)

    @classmethod
    def of_experiment(cls, experiment: Experiment) -> "Side":
        endings = [np.append(np.nan, running_mean(run.episode_returns))[-1] for run in experiment.runs]
        return cls(experiment.area, np.array(endings))

    @property
    def area(self) -> Estimate:
        return statistics.median(self.areas)

    @property
    def ending(self) -> Estimate:
        return statistics.median(self.endings)


@dataclass(frozen=True, eq=False)
class Effect:
    mistake: str
    config: Config  # without it
    right: Side
    wrong: Side
    untrained: float

    @property
    def correct_code_learns(self) -> bool:
        best = score_range(self.config.task, self.config.max_steps)[1]
        gain = self.right.ending.low - self.untrained
        return gain > DEAD * abs(best - self.untrained) and self.right.area.value > self.untrained

    @property
    def change(self) -> Estimate:
        """In the median area, as a share of the correct code's area above an untrained policy's."""
        gap = statistics.difference(self.wrong.area, self.right.area)
        return Estimate(*(each / (self.right.area.value - self.untrained) for each in gap))

    @cached_property
    def _area_differs(self) -> bool:
        is_sure = statistics.rank_test(self.right.areas, self.wrong.areas) < LEVEL
        return is_sure and abs(self.change.value) > NOTICEABLE

    @cached_property
    def kind(self) -> str:
        if not self.correct_code_learns:
            return UNCLEAR
        right, wrong = self.right.ending, self.wrong.ending
        gain = right.value - self.untrained
        if statistics.rank_test(self.right.endings, self.wrong.endings) < LEVEL:
            if wrong.value < self.untrained + DEAD * gain:
                return FATAL
            if wrong.value < right.value - NOTICEABLE * gain:
                return SLOWER
        if self._area_differs:
            return SLOWER if self.change.value < 0 else FASTER
        return INVISIBLE if self.change.low > -SMALL else UNCLEAR

    @property
    def verdict(self) -> str:
        task, seeds = TASKS[self.config.task].title, counted(len(self.wrong.areas), "seed")
        if not self.correct_code_learns:
            return "We cannot tell: with these settings, even the correct code does not clearly learn."
        ends = f"ends at {self.wrong.ending.text()}, against {self.right.ending.value:,.0f}"
        areas = f"averages {self.wrong.area.value:,.0f} over training, against {self.right.area.value:,.0f}"
        if self.kind == FATAL:
            untrained = f"An untrained policy scores about {self.untrained:,.0f}."
            return f"Fatal on {task}: the median seed {ends} without it. {untrained}"
        if self.kind == SLOWER and self._area_differs and self.change.value < 0:
            return f"Slower on {task}: the median seed {areas} without it. It {ends}."
        if self.kind == SLOWER:
            return f"Slower on {task} to reach a good policy and keep it: the median seed {ends} without it."
        if self.kind == FASTER:
            return f"Wrong, and yet faster on {task} with these settings: the median seed {areas} without it."
        lost = f"{max(-self.change.low, 0.01):.0%} of the learning"
        if self.kind == INVISIBLE:
            return f"Invisible on {task}: going by {seeds}, it costs the median seed at most {lost}."
        return f"We cannot tell: {seeds} show no clear difference, but it could cost the median seed {lost}."


class Tell(NamedTuple):
    """One diagnostic, as each seed's mean of it over training."""

    diagnostic: str
    right: float  # the median seed's
    wrong: float
    sorted_pairs: float  # the share of pairs of seeds, one of each kind, that it puts in the same order

    @property
    def gives_it_away(self) -> bool:
        return self.sorted_pairs >= TELLING

    def sentence(self, title: str) -> str:
        if not self.gives_it_away:
            return f"No diagnostic gives it away here. {title} is where to look, but the seeds overlap."
        way = "higher" if self.wrong > self.right else "lower"
        return (
            f"{title} gives it away: about {_figure(self.wrong)} with the mistake, and {_figure(self.right)} "
            f"without. It is {way} in {self.sorted_pairs:.0%} of pairs of seeds."
        )


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{round(value, 6):z.2g}"


def _tell(right: Experiment, wrong: Experiment, name: str) -> Tell:
    def means(runs: Sequence[Run]) -> Numbers:
        series = (run.diagnostics[name][np.isfinite(run.diagnostics[name])] for run in runs)
        return np.array([each.mean() for each in series if len(each)])

    ours, theirs = means(right.runs), means(wrong.runs)
    if min(len(ours), len(theirs)) < len(right.runs) / 2:
        return Tell(name, np.nan, np.nan, 0.5)
    higher = statistics.chance_higher(theirs, ours).value
    return Tell(name, float(np.median(ours)), float(np.median(theirs)), max(higher, 1 - higher))


class Entry(NamedTuple):
    right: Experiment
    wrong: Experiment
    effect: Effect
    tell: Tell


def entry(
    config: Config, mistake: str, seeds: range, *, watch: Watcher | None = None, memo: Memo[Run] | None = None
) -> Entry:
    """One mistake. Its diagnostic is the catalogue's, unless only another gives it away."""
    config, watch = correct_config(config, mistake), watch or Watcher()

    def side(config: Config, share: float) -> Experiment:
        with watch.stage(share):
            result = train(config, seeds, watch=watch, memo=memo)
        if result.partial:
            raise Stopped
        return result

    right, wrong = side(config, 0.5), side(config.replace(mistake=mistake), 1.0)
    tells = {name: _tell(right, wrong, name) for name in DIAGNOSTICS}
    usual, best = tells[MISTAKES[mistake].sign], max(tells.values(), key=lambda tell: tell.sorted_pairs)
    effect = Effect(
        mistake, config, Side.of_experiment(right), Side.of_experiment(wrong), untrained_score(config)
    )
    return Entry(right, wrong, effect, best if best.gives_it_away and not usual.gives_it_away else usual)


@dataclass(frozen=True, eq=False)
class Overview:
    config: Config
    planned: tuple[str, ...]
    effects: tuple[Effect, ...]  # those that have finished, from the worst to the mildest

    @property
    def verdict(self) -> str:
        if not any(effect.correct_code_learns for effect in self.effects):
            return self.effects[0].verdict
        counts = {kind: sum(effect.kind == kind for effect in self.effects) for kind in KINDS}
        unclear = counts.pop(UNCLEAR)
        parts = [f"{count} {'is' if count == 1 else 'are'} {kind}" for kind, count in counts.items() if count]
        so_far = " so far" * (len(self.effects) < len(self.planned))
        where = f"with {named_in_sentence(self.config.algorithm)} on {TASKS[self.config.task].title}"
        opening = f"Of {counted(len(self.effects), 'mistake')}{so_far} {where}"
        if not parts:
            return f"{opening}, we cannot tell what any does."
        return f"{opening}, {listed(parts)}." + f" For {unclear} we cannot tell." * bool(unclear)


def plan_overview(config: Config, first_seed: int) -> Plan:
    """For each mistake that can be made, its runs without and with it. Slower settings get fewer seeds."""
    possible = [name for name in MISTAKES if not why_not(config, name)]
    seconds = (len(possible) + 2) * cost.run_seconds(correct_config(config)) / 2  # the same on every machine
    count = next((each for each in OVERVIEW_SEEDS if each * seconds <= OVERVIEW_SECONDS), OVERVIEW_SEEDS[-1])
    seeds = range(first_seed, first_seed + count)
    rights = {name: correct_config(config, name) for name in possible}
    plan: Plan = {
        name: ((right, seeds), (right.replace(mistake=name), seeds)) for name, right in rights.items()
    }
    cost.check_size([(each, count) for each, _ in jobs_of(plan)], kept=1)
    return plan


def jobs_of(plan: Plan) -> list[Job]:
    return list(dict.fromkeys(job for pair in plan.values() for job in pair))


def overview(
    config: Config, first_seed: int = 0, *, watch: Watcher | None = None, memo: Memo[Trial] | None = None
) -> Overview | None:
    """Every mistake in turn. If it is stopped, it has those that had finished, or is None."""
    plan, watch = plan_overview(config, first_seed), watch or Watcher()
    done: dict[Job, list[Trial]] = {job: [] for job in jobs_of(plan)}
    untrained, effects = untrained_score(config), {}

    def so_far() -> Overview | None:
        for name, jobs in plan.items():
            if name not in effects and all(len(done[job]) == len(job[1]) for job in jobs):
                right, wrong = (Side.of_trials(done[job]) for job in jobs)
                effects[name] = Effect(name, jobs[0][0], right, wrong, untrained)
        ordered = sorted(effects.values(), key=lambda each: (KINDS.index(each.kind), each.wrong.area.value))
        return Overview(correct_config(config), tuple(plan), tuple(ordered)) if ordered else None

    watch.so_far = so_far
    run_tasks([task for job, results in done.items() for task in trials(job, results.append, memo)], watch)
    return so_far()
