"""Try settings over a grid, then check the winner on seeds that played no part."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Literal, Self

import numpy as np

from ..errors import Refusal
from ..experiments import cost
from ..experiments.memo import Memo
from ..experiments.parallel import Watcher, run_tasks
from ..experiments.result import Frame, Picture, Result, marked, mistakes_of, one_of
from ..experiments.training import seeds_from, warn_of_idle
from ..settings.config import SETTINGS, SWEEP_SEEDS, Config, whole_number
from ..settings.notation import counted, listed, show_setting, write_value
from . import statistics
from .outcome import why_unsolvable
from .scores import mean_score
from .trials import MEASURES, Job, Trial, trials

MAX_AXES = 6
MAX_POINTS = 20
MAX_RUNS = 20_000
MIN_RECHECK_SEEDS = 16
Measure = Literal["score", "speed", "area"]


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's. A float32 0.1 stays 0.1."""
    if isinstance(value, np.floating):
        return float(str(value))
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _checked(name: str, value: Any) -> Any:
    """A setting's value by itself. Whether it suits the other settings is checked for each cell."""
    if name == "physics":  # kept as text, since its meaning depends on the task
        changes = value._asdict() if hasattr(value, "_asdict") else value
        return write_value(tuple(changes.items()) if isinstance(changes, Mapping) else changes)
    return getattr(Config(**{"episodes_per_update": 2, name: value}), name)  # as RLOO and GRPO need


@dataclass(frozen=True)
class Axis:
    """A setting and the values to try."""

    name: str
    values: Sequence[Any]

    def __post_init__(self) -> None:
        if isinstance(self.values, str) or not isinstance(_plain(self.values), Collection):
            raise Refusal(f"The values of {self.name:.60} must be a list or array, not {self.values!r:.60}.")
        if not 1 <= len(self.values) <= MAX_POINTS:
            raise Refusal(f"An axis takes 1 to {MAX_POINTS} values; {self.name:.60} has {len(self.values)}.")
        checked = (_checked(self.name, _plain(value)) for value in self.values)
        object.__setattr__(self, "values", tuple(dict.fromkeys(checked)))

    @classmethod
    def between(cls, name: str, low: Any, high: Any, points: int) -> Self:
        """Values from `low` to `high`: spaced by ratios for rates and sizes, and in 1 − γ for γ."""
        ends = cls(name, (low, high)).values
        if ends[0] is None and len(ends) == 2:  # off, and then the numbers up to `high`
            lowest = min(ends[1], *filter(None, SETTINGS[name].stops))
            points = whole_number("points", points, 2, MAX_POINTS)
            return cls(
                name, (None, *(cls.between(name, lowest, high, points - 1).values if points > 2 else [high]))
            )
        numbers = [end[0] if name == "hidden" and len(end) == 1 else end for end in ends]
        if not all(type(number) in (int, float) for number in numbers):
            raise Refusal(f"{name} has no range from {low} to {high}: list its values instead.")
        low, high, points = numbers[0], numbers[-1], whole_number("points", points, 2, MAX_POINTS)
        from_one = name == "gamma" and max(numbers) < 1
        spacing = np.geomspace if from_one or (SETTINGS[name].log and min(numbers) > 0) else np.linspace
        spaced = spacing(1 - low, 1 - high, points) if from_one else spacing(low, high, points)
        digits = next((n for n in (2, 3) if len({f"{x:.{n}g}" for x in spaced}) == points), 6)
        inner = [round(x) if type(low) is int else float(f"{x:.{digits}g}") for x in spaced]
        if from_one:
            inner = [round(1 - gap, 12) for gap in inner]
        return cls(name, (low, *inner[1:-1], high))

    @classmethod
    def read(cls, text: str) -> Self:
        """From `name=low:high:points` or `name=one,two,three`."""
        name, _, values = text.partition("=")
        name = name.replace("-", "_")
        match [values] if name == "physics" else values.split(":"):
            case [low, high, points] if points.isdecimal():
                return cls.between(name, low, high, int(points[:9]))
            case [listed] if listed:
                return cls(name, listed.split(","))
        raise Refusal(f"An axis is written name=low:high:points or name=one,two, not {text!r:.60}.")

    def __str__(self) -> str:
        return f"{self.name}={','.join(map(write_value, self.values))}"


FIRST_AXES = Axis("learning_rate", (3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1)), Axis("gamma", (0.7, 0.9, 0.97, 0.99))


@dataclass(frozen=True, eq=False)
class Cell:
    values: tuple[Any, ...]  # one for each axis
    config: Config
    trials: tuple[Trial, ...]  # empty until all its seeds have finished

    @property
    def score(self) -> float:
        return float(np.mean([each.score for each in self.trials]))

    @property
    def area(self) -> float:
        return float(np.mean([each.area for each in self.trials]))

    @property
    def steps_to_solve(self) -> float:
        """The median; NaN where solving is ruled out."""
        steps = [each.steps_to_solve for each in self.trials]
        return np.nan if why_unsolvable(self.config) else float(np.median(steps))

    @property
    def figures(self) -> dict[str, float]:
        return {"score": self.score, "steps_to_solve": self.steps_to_solve, "area": self.area}

    @property
    def mistake(self) -> str | None:
        return self.config.active_mistake

    def __repr__(self) -> str:
        figures = f"score {self.score:.0f}, area {self.area:.0f}" if self.trials else "unfinished"
        return f"<Cell: {marked(str(self.values), self.mistake)}; {figures}>"


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    axes: tuple[Axis, ...]
    cells: tuple[Cell, ...]
    recheck: tuple[Trial, ...]  # the best cell again, on fresh seeds; empty if it was stopped
    measure: Measure = "score"  # what the best cell is best at

    @property
    def partial(self) -> bool:
        return not self.recheck

    def merit(self, cell: Cell) -> tuple[float, ...]:
        """By the measure, and then by the others. Mean scores count to the nearest point."""
        merits = {"score": round(cell.score), "speed": -cell.steps_to_solve, "area": cell.area}
        return tuple(-math.inf if math.isnan(x) else x for x in (merits.pop(self.measure), *merits.values()))

    @cached_property
    def best(self) -> Cell:
        if not (finished := [cell for cell in self.cells if cell.trials]):
            raise Refusal("The sweep was stopped before any cell had finished.")
        return max(finished, key=self.merit)

    def describe(self, cell: Cell) -> str:
        """Such as "Policy learning rate 0.01 and Discount γ 0.99"."""
        pairs = zip(self.axes, cell.values, strict=True)
        parts = (
            f"{SETTINGS[a.name].label}{':' * bool(SETTINGS[a.name].names)} {show_setting(a.name, v)}"
            for a, v in pairs
        )
        return marked(listed(parts), cell.mistake)

    @property
    def fresh_score(self) -> statistics.Estimate:
        """The best cell's score on fresh seeds. Its own is flattered by having been picked."""
        return mean_score([each.score for each in self.recheck], self.best.config.task)

    @property
    def fresh_area(self) -> statistics.Estimate:
        config = self.best.config
        return mean_score([each.area for each in self.recheck], config.task, config.max_steps)

    @property
    def verdict(self) -> str:
        if self.partial:
            return "The sweep was stopped, so no best cell is reported."
        best, fresh = self.best, f"on {len(self.recheck)} fresh seeds"
        picked = f"On the {counted(len(best.trials), 'seed')} that it won with, it"
        if self.measure == "speed" and np.isfinite(best.steps_to_solve):
            again = statistics.median([each.steps_to_solve for each in self.recheck])
            how = f"takes {again.text()} steps" if np.isfinite(again.value) else "mostly never solves it"
            return (
                f"The quickest cell, {self.describe(best)}, {how} {fresh}. "
                f"{picked} took {best.steps_to_solve:,.0f}."
            )
        if self.measure == "area" and not math.isnan(best.area):
            return (
                f"The best cell, {self.describe(best)}, has an area of {self.fresh_area.text()} {fresh}. "
                f"{picked} had {best.area:.0f}."
            )
        return (
            "No cell's median seed solves it. "
            * (self.measure == "speed")
            + f"The best cell, {self.describe(best)}, scores {self.fresh_score.text()} {fresh}. "
            f"{picked} scored {best.score:.0f}."
        )

    @cached_property
    def mistake(self) -> str | None:
        return mistakes_of(cell.config for cell in self.cells)

    @property
    def about(self) -> str:
        grid = " × ".join(f"{len(axis.values)} of {axis.name}" for axis in self.axes)
        return f"{marked(grid, self.mistake)}.\n{self.verdict}"

    def chart(self, show: str | None = None) -> Picture:
        """The "grid" of the first two settings or, by default if there are more, each one's "effects"."""
        from ..charts import notebook

        return notebook.of_sweep(self, show or ("grid" if len(self.axes) <= 2 else "effects"))

    def frame(self, rows: str = "runs") -> Frame:
        """A row for each of the "runs", or of the finished "cells"."""
        from ..files import tables

        return tables.of_sweep(self, rows)


def sweep_jobs(configs: Collection[Config], seeds: Sequence[int]) -> list[Job]:
    """Each cell and its seeds, and last the recheck, supposing that the slowest cell wins."""
    fresh = range(max(seeds) + 1, max(seeds) + 1 + max(len(seeds), MIN_RECHECK_SEEDS))
    return [*((config, seeds) for config in configs), (max(configs, key=cost.run_seconds), fresh)]


def plan_sweep(base: Config, axes: Sequence[Axis], seeds: int) -> dict[tuple[Any, ...], Config]:
    """Each cell's settings, once the job has been checked."""
    if (
        not isinstance(base, Config)
        or not isinstance(axes, Sequence)
        or not all(isinstance(axis, Axis) for axis in axes)
    ):
        raise Refusal("A sweep takes a Config and a list of Axis.")
    names = [axis.name for axis in axes]
    if not 1 <= len(names) <= MAX_AXES or len(set(names)) < len(names):
        raise Refusal(f"A sweep takes 1 to {MAX_AXES} different settings.")
    if "task" in names:
        raise Refusal("A sweep takes one task: the scores of different tasks differ in kind.")
    if (runs := math.prod(len(axis.values) for axis in axes) * seeds) > MAX_RUNS:
        raise Refusal(f"This sweep has {runs:,} runs; the limit is {MAX_RUNS:,}. Use fewer values or seeds.")
    grid = {
        values: base.replace(**dict(zip(names, values, strict=True)))
        for values in product(*(axis.values for axis in axes))
    }
    for name in names:
        if not any(config.applies(name) for config in grid.values()):
            why = next(iter(grid.values())).why_idle(name)
            raise Refusal(f"{name} has no effect {why}, so there is nothing to sweep.")
    made = {config.active_mistake for config in grid.values()}
    for config in grid.values() if "mistake" in names else ():
        if config.mistake and config.mistake not in made:
            raise Refusal(f"The mistake {config.mistake} has no effect {config.why_idle('mistake')}.")
    cost.check_size([(config, len(each)) for config, each in sweep_jobs(grid.values(), range(seeds))], kept=1)
    return grid


def sweep(
    base: Config,
    axes: Sequence[Axis],
    seeds: int | Iterable[int] = SWEEP_SEEDS,
    first_seed: int = 0,
    *,
    measure: Measure = "score",
    watch: Watcher | None = None,
    memo: Memo[Trial] | None = None,
) -> Sweep:
    """Train every cell on the same seeds. If `watch` is stopped, the finished cells are returned."""
    chosen = seeds_from(first_seed, seeds)
    grid = plan_sweep(base, axes, len(chosen))
    if one_of("measure", measure, MEASURES) == "area" and len({not c.steps for c in grid.values()}) > 1:
        raise Refusal("An area over steps cannot be held against one over episodes. Give every cell steps.")
    if "algorithm" not in [axis.name for axis in axes]:
        warn_of_idle(base)
    *jobs, (_, fresh) = sweep_jobs(grid.values(), chosen)
    results: dict[tuple[Any, ...], list[Trial]] = {values: [] for values in grid}
    recheck: list[Trial] = []

    def whole(finished: list[Trial], count: int) -> tuple[Trial, ...]:
        return tuple(sorted(finished)) if len(finished) == count else ()

    def so_far() -> Sweep:
        cells = (Cell(values, config, whole(results[values], len(chosen))) for values, config in grid.items())
        return Sweep(tuple(axes), tuple(cells), whole(recheck, len(fresh)), measure)

    watch = watch or Watcher()
    watch.so_far = so_far
    tasks = [
        task
        for values, job in zip(grid, jobs, strict=True)
        for task in trials(job, results[values].append, memo)
    ]
    with watch.stage(len(tasks) / (len(tasks) + len(fresh))):
        finished = run_tasks(tasks, watch)
    if finished:
        run_tasks(trials((so_far().best.config, fresh), recheck.append, memo), watch)
    return so_far()
