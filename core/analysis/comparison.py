"""Is A really better than B? Equal budgets, separate seeds, and a verdict that can be trusted."""

import math
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations, zip_longest
from typing import Any, NamedTuple

import numpy as np

from ..errors import Refusal
from ..experiments import cost
from ..experiments.experiment import Experiment
from ..experiments.memo import Memo
from ..experiments.parallel import Stopped, Watcher, run_tasks
from ..experiments.result import Frame, Picture, Result, marked, mistakes_of
from ..experiments.training import seeds_from, warn_of_idle
from ..settings.config import (
    COMPARE_SEEDS,
    COMPARE_STEPS,
    MAX_SEEDS,
    MAX_STEP_BUDGET,
    WINDOW,
    Config,
    whole_number,
)
from ..settings.notation import counted, listed, write_value
from . import ranking, statistics
from .arms import Arm, Budget, Entry, Finished, common_budget, finished
from .curves import Curves, grid_up_to, quartiles
from .statistics import Estimate
from .trials import MEASURES, Job, Trial, trials

MAX_ARMS = 8
SEED_BLOCKS = 99_999
FALSE_ALARMS = 0.05  # the chance, for the whole page, of calling equal configurations different
_CLAIMS = {"speed": ranking.SOONER, "score": ranking.HIGHER, "area": ranking.MORE_AREA}


class Contrast(NamedTuple):
    """One arm against another on one measure."""

    difference: Estimate  # first minus second: of means, or of median steps to solve
    chance_better: Estimate  # that a seed of the first beats a seed of the second
    winner: Arm | None  # None is "cannot tell"


class Pair(NamedTuple):
    first: Arm
    second: Arm
    score: Contrast
    speed: Contrast
    area: Contrast

    @property
    def contrasts(self) -> dict[str, Contrast]:
        """By the names of the figures in an arm's `summary`."""
        return {"score": self.score, "steps_to_solve": self.speed, "area": self.area}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    arms: tuple[Arm, ...]
    budget: Budget = "steps", COMPARE_STEPS
    is_evaluated: bool = True  # whether the final scores are of policies, or else of training episodes
    notes: tuple[str, ...] = ()  # on runs that were not trained for this comparison

    @property
    def _level(self) -> float:
        """The false alarms are shared out among every pair and every measure (Bonferroni)."""
        return FALSE_ALARMS / (len(MEASURES) * math.comb(len(self.arms), 2))

    @property
    def fewest_seeds(self) -> int:
        """Below this, even seeds that all beat their rivals would not pass the test."""
        counts = range(statistics.FEWEST_FOR_MEDIAN, MAX_SEEDS)
        return next(count for count in counts if 2 / math.comb(2 * count, count) < self._level)

    @cached_property
    def pairs(self) -> list[Pair]:
        def pair(a: Arm, b: Arm) -> Pair:
            level = self._level if min(len(a.trials), len(b.trials)) >= self.fewest_seeds else 0.0
            of_curves = level if _yardstick(a) == _yardstick(b) else 0.0
            score = _mean_contrast(a, b, "score", level if self.is_evaluated else of_curves)
            return Pair(a, b, score, _speed_contrast(a, b, level), _mean_contrast(a, b, "area", of_curves))

        return [pair(a, b) for a, b in combinations(self.arms, 2)]

    @property
    def curves(self) -> dict[str, Curves]:
        means = {arm.label: np.array([each.curve for each in arm.trials]) for arm in self.arms}
        return {
            name: Curves(grid_up_to(self.budget[1]), each, quartiles(each)) for name, each in means.items()
        }

    @property
    def differing_settings(self) -> dict[str, list[Any]]:
        """For each setting that differs, every arm's value, or ... where it does not apply or is unknown."""
        known = [None if arm.is_outside else arm.config for arm in self.arms]
        table = {
            name: [getattr(config, name) if config and config.applies(name) else ... for config in known]
            for name in Config.model_fields
        }
        return {
            name: values
            for name, values in table.items()
            if len({value for value, config in zip(values, known, strict=True) if config}) > 1
        }

    @property
    def mistake(self) -> str | None:
        return mistakes_of(arm.config for arm in self.arms)

    @property
    def _seeds(self) -> str:
        fewest, *_, most = sorted(len(arm.trials) for arm in self.arms)
        return f"{fewest} to " * (fewest < most) + f"{counted(most, 'seed')} each"

    @property
    def verdict(self) -> str:
        """What the pairs have shown, and then whatever limits it."""
        names, fewest = ranking.quoted([arm.label for arm in self.arms]), self.fewest_seeds
        small = [names[arm.label] for arm in self.arms if len(arm.trials) < fewest]
        if len(small) == len(self.arms):
            return f"With {self._seeds}, there are too few for any verdict: use at least {fewest}."
        if len(small) == len(self.arms) - 1:
            return f"There are too few seeds of {listed(small)} for any verdict: use at least {fewest}."
        words = self._effects() or self._findings(names)
        if small:
            words.append(f"There are too few seeds of {listed(small)} to judge: use at least {fewest}.")
        if untimed := [arm for arm in self.arms if arm.why_untimed]:
            which = listed(names[arm.label] for arm in untimed)
            words.append(f"Steps to solve are not measured for {which}. {untimed[0].why_untimed}")
        if len({_yardstick(arm) for arm in self.arms}) > 1:
            kinds = listed(dict.fromkeys(_yardstick(arm) for arm in self.arms))
            measures = "area" if self.is_evaluated else "area or final score"
            words.append(
                f"Curves of different kinds ({kinds}) are not tested against each other on {measures}."
            )
        return " ".join([*words, *self.notes])

    def _effects(self) -> list[str]:
        """Where the arms are every mix of three two-way choices, what each choice does by itself."""
        table = {name: row for name, row in self.differing_settings.items() if len(set(row) - {...}) > 1}
        mixes = dict(zip(self.arms, zip(*table.values(), strict=True), strict=False))
        are_choices = all(len(set(values) - {...}) == len(set(values)) == 2 for values in table.values())
        is_plain = are_choices and "mistake" not in table and not any(arm.advantage for arm in self.arms)
        if not (is_plain and len(table) == 3 and len(set(mixes.values())) == 2**3):
            return []
        wins: dict[str, list[Any]] = {name: [] for name in table}
        for pair in self.pairs:
            changed = [
                name
                for name, a, b in zip(table, mixes[pair.first], mixes[pair.second], strict=True)
                if a != b
            ]
            winners = {each.winner for each in pair.contrasts.values() if each.winner}
            if len(changed) == len(winners) == 1:
                wins[changed[0]].append(getattr(winners.pop().config, changed[0]))
        return [*(ranking.choice(name, table[name], wins[name]) for name in table), ranking.OF_CHOICES]

    def _findings(self, names: Mapping[str, str]) -> list[str]:
        """A sentence for each measure, or one for those that agree."""
        merits = {
            "speed": lambda arm: (arm.summary["steps_to_solve"].value, -arm.solvers),
            "score": lambda arm: (-arm.summary["score"].value,),
            "area": lambda arm: (-arm.summary["area"].value,),
        }
        groups: dict[tuple[frozenset[Arm], frozenset[tuple[Arm, Arm]]], list[str]] = {}
        for measure, merit in merits.items():
            if len(measured := frozenset(arm for arm in self.arms if not math.isnan(merit(arm)[0]))) > 1:
                groups.setdefault((measured, self._wins(measure)), []).append(measure)
        words = []
        for (measured, wins), measures in groups.items():
            claims = {measure: _CLAIMS[measure] for measure in measures}
            if wins:
                never = {arm for arm in measured if np.isinf(arm.summary["steps_to_solve"].value)}
                winners, losers = map(set, zip(*wins, strict=True))
                if "speed" in claims and winners & never and losers <= never:
                    claims["speed"] = ranking.MORE_OFTEN
                ranked = sorted((arm for arm in self.arms if arm in measured), key=merits[measures[0]])
                named = [(names[winner.label], names[loser.label]) for winner, loser in wins]
                order = [names[arm.label] for arm in ranked]
                words.append(ranking.sentence(order, named, ranking.together(claims.values())))
            elif len(groups) == 1 and len(measures) > 1:
                on = listed((f"on {name.lower()}" for key, name in MEASURES.items() if key in claims), "or")
                words.append(f"With {self._seeds}, we cannot tell these apart {on}.")
            else:
                if "speed" in claims and not any(arm.solvers for arm in measured):
                    words.append("No seed solved it.")
                    del claims["speed"]
                if claims:
                    words.append(
                        f"We cannot tell which {listed((each.one for each in claims.values()), 'or')}."
                    )
        return words

    def _wins(self, measure: str) -> frozenset[tuple[Arm, Arm]]:
        """Each winner with its loser."""
        winners = ((getattr(pair, measure).winner, pair) for pair in self.pairs)
        return frozenset(
            (arm, pair.second if arm is pair.first else pair.first) for arm, pair in winners if arm
        )

    @property
    def about(self) -> str:
        clock, budget = self.budget
        names = listed(ranking.quoted([arm.label for arm in self.arms]).values())
        if len(names) > ranking.LONGEST / 2:
            names = marked(f"{len(self.arms)} configurations", self.mistake)
        return f"{names}; {self._seeds}, of {counted(budget, clock[:-1])}.\n{self.verdict}"

    def chart(self, show: str = "returns") -> Picture:
        """The median "returns" through training, or every seed's final "score" or "area"."""
        from ..charts import notebook

        return notebook.of_comparison(self, show)

    def frame(self, rows: str = "runs") -> Frame:
        """A row for each of the "runs", of the "arms", or of the "pairs" on each measure."""
        from ..files import tables

        return tables.of_comparison(self, rows)


def _yardstick(arm: Arm) -> str:
    """A longer mean lags behind and a lower cap changes every return, so only like curves are tested."""
    return f"{arm.logged} with a cap of {arm.config.max_steps:,}"


def _mean_contrast(a: Arm, b: Arm, measure: str, level: float) -> Contrast:
    gap = statistics.difference(a.summary[measure], b.summary[measure])
    if math.isnan(gap.value):
        return Contrast(gap, Estimate(math.nan), None)
    ours, theirs = ([getattr(trial, measure) for trial in arm.trials] for arm in (a, b))
    chance = statistics.chance_higher(ours, theirs)
    # Ranks alone would crown an arm that is mostly a step better and sometimes collapses.
    leader = a if gap.low > 0 and chance.low > 0.5 else b if gap.high < 0 and chance.high < 0.5 else None
    return Contrast(gap, chance, leader if leader and statistics.rank_test(ours, theirs) < level else None)


def _speed_contrast(a: Arm, b: Arm, level: float) -> Contrast:
    ours, theirs = (arm.summary["steps_to_solve"] for arm in (a, b))
    gap = statistics.difference(ours, theirs)
    if math.isnan(ours.value) or math.isnan(theirs.value):
        return Contrast(gap, Estimate(math.nan), None)
    chance = statistics.chance_higher(b.steps_to_solve, a.steps_to_solve)
    if math.isfinite(gap.value):
        is_quicker, is_slower = gap.high < 0, gap.low > 0
    else:  # most seeds of one or both never solve
        is_quicker, is_slower = a.solvers > b.solvers, a.solvers < b.solvers
    leader = a if is_quicker and chance.low > 0.5 else b if is_slower and chance.high < 0.5 else None
    passes = leader and statistics.rank_test(a.steps_to_solve, b.steps_to_solve) < level
    return Contrast(gap, chance, leader if passes else None)


def _block(config: Config) -> int:
    """Taken from the settings, so that no other configuration, budget or count of seeds moves it."""
    changes = config.replace(episodes=Config().episodes).changes()
    text = " ".join(f"{name}={write_value(changes[name])}" for name in sorted(changes))
    return 1 + zlib.crc32(text.encode()) % SEED_BLOCKS


class Plan(NamedTuple):
    budget: Budget
    jobs: dict[str, Job]  # to train
    finished: dict[str, Finished]


def plan_comparison(
    configs: Mapping[str, Entry], seeds: int | Iterable[int], steps: int | None, first_seed: int
) -> Plan:
    """The common budget and what must be trained on it, once the job has been checked."""
    if not isinstance(configs, Mapping):
        raise Refusal("configs must map each name to a Config, an Experiment or a list of curves.")
    entries = {str(name): entry for name, entry in configs.items()}
    if not 2 <= len(entries) <= MAX_ARMS:
        raise Refusal(f"A comparison takes two to eight different configurations, not {len(entries)}.")
    untrained = {name: each for name, each in entries.items() if isinstance(each, Config)}
    known = [*untrained.values(), *(each.config for each in entries.values() if isinstance(each, Experiment))]
    task = (known[0] if known else Config()).task
    done = {name: finished(name, each, task) for name, each in entries.items() if name not in untrained}
    if len(tasks := {each.task for each in (*known, *(each.config for each in done.values()))}) > 1:
        raise Refusal(
            f"A comparison takes one task, not {listed(sorted(tasks))}: their scores differ in kind."
        )
    if len(chosen := seeds_from(first_seed, seeds)) < 2:
        raise Refusal("A comparison takes at least 2 seeds.")
    steps = None if steps is None else whole_number("steps", steps, 1, MAX_STEP_BUDGET)
    clock, budget = common_budget(done, steps) if done else ("steps", steps or COMPARE_STEPS)
    jobs: dict[str, Job] = {}
    for name, given in untrained.items():
        config = given.replace(**{clock: budget})
        for other, (earlier, _) in jobs.items():
            idle = [key for key, value in config if value != getattr(earlier, key)]
            if idle and config.tidied() == earlier.tidied():
                raise Refusal(f"“{other}” and “{name}” are the same run: {' '.join(config.idle_notes(idle))}")
        start, taken = _block(config) * MAX_SEEDS, {seed for _, each in jobs.values() for seed in each}
        while any(start + seed in taken for seed in chosen):
            start += MAX_SEEDS
        jobs[name] = config, [start + seed for seed in chosen]
    cost.check_size([(config, len(chosen)) for config, _ in jobs.values()], kept=1)
    return Plan((clock, budget), jobs, done)


def compare(
    configs: Mapping[str, Entry],
    seeds: int | Iterable[int] = COMPARE_SEEDS,
    steps: int | None = None,
    first_seed: int = 0,
    *,
    watch: Watcher | None = None,
    memo: Memo[Trial] | None = None,
) -> Comparison:
    """Compare named configurations, finished experiments and lists of outside curves on one budget.

    Each configuration is trained on `seeds`, counted within a block of seeds of its own. The budget is
    `steps`; by default, as far as all the finished runs got, or 100,000 steps if there are none.
    """
    plan, watch = plan_comparison(configs, seeds, steps, first_seed), watch or Watcher()
    for config in configs.values():
        if isinstance(config, Config):
            warn_of_idle(config)
    results: dict[str, list[Trial]] = {name: [] for name in plan.jobs}
    tasks = (trials(job, results[name].append, memo) for name, job in plan.jobs.items())
    with watch.stage(0.95 if plan.finished else 1):
        if not run_tasks(list(filter(None, chain(*zip_longest(*tasks)))), watch):
            raise Stopped
    arms = {name: Arm(name, job[0], tuple(sorted(results[name]))) for name, job in plan.jobs.items()}
    for left, (name, each) in enumerate(plan.finished.items(), -len(plan.finished)):
        with watch.stage(1 / -left):
            arms[name] = each.arm(name, plan.budget, watch)
    ordered = tuple(arms[name] for name in dict.fromkeys(map(str, configs)))
    if all(each.ends_at(plan.budget) for each in plan.finished.values()):
        return Comparison(ordered, plan.budget)
    return Comparison(tuple(map(_scored_by_training, ordered)), plan.budget, False, (_why_unevaluated(plan),))


def _scored_by_training(arm: Arm) -> Arm:
    return replace(arm, trials=tuple(each._replace(score=float(each.curve[-1])) for each in arm.trials))


def _why_unevaluated(plan: Plan) -> str:
    clock, budget = plan.budget
    names = listed(f"“{name}”" for name, each in plan.finished.items() if not each.ends_at(plan.budget))
    return (
        f"Every run counts only as far as {counted(budget, clock[:-1])}. There is no policy from that point "
        f"for {names}, so each final score is the mean of the last {WINDOW} training episodes."
    )
