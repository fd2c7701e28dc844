"""Train a seed and keep only its summary, so that thousands fit in memory."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..experiments.evaluation import evaluate
from ..experiments.experiment import budget_of
from ..experiments.memo import Memo
from ..experiments.parallel import Task
from ..experiments.policy import Numbers
from ..experiments.training import train_to_end
from ..settings.config import Config
from .curves import grid_up_to, sample

Job = tuple[Config, Sequence[int]]  # a configuration and its seeds
MEASURES = {"score": "Final score", "speed": "Steps to solve", "area": "Area under the curve"}


class Trial(NamedTuple):
    seed: int
    score: float  # the last policy's mean score over 50 episodes, with sampled actions
    steps_to_solve: float
    diverged: bool
    curve: Numbers  # the 20-episode mean on `grid_up_to` its budget
    area: float = math.nan  # under that curve, as its mean height

    @property
    def figures(self) -> dict[str, float]:
        return {name: value for name, value in self._asdict().items() if name != "curve"}

    def __repr__(self) -> str:
        return f"Trial({', '.join(f'{name}={value}' for name, value in self.figures.items())})"


def trials(job: Job, report: Callable[[Trial], None], memo: Memo[Trial] | None) -> list[Task]:
    """A task for each seed that is still to train. Those in `memo` are reported at once."""
    config, seeds = job
    clock, budget = budget_of(config)
    known = memo.recall(config, seeds) if memo else {}
    for each in known.values():
        report(each)

    def task(seed: int) -> Task:
        run = yield from train_to_end(config, seed)
        curve = sample(run.episode_returns, run.positions(clock), grid_up_to(budget))
        score = evaluate(run.policy).mean
        report(result := Trial(seed, score, run.steps_to_solve, run.diverged, curve, run.area(config)))
        if memo:
            memo.keep(config, seed, result)

    return [task(seed) for seed in seeds if seed not in known]
