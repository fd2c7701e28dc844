"""Train one configuration on many seeds."""

import warnings
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from ..compute.simd import Floats
from ..errors import Refusal
from ..learning.algorithms import ALGORITHMS
from ..learning.history import diagnostics
from ..learning.learner import new_learner, progress
from ..learning.mistakes import with_mistake
from ..learning.own import Estimator, name_of, with_estimator
from ..nn.weights import architectures, starting_weights
from ..settings.config import MAX_SEED, MAX_SEEDS, Config, Seeds, whole_number
from ..settings.notation import nearest_preset
from ..settings.presets import PRESETS
from . import cost
from .experiment import Checkpoint, Experiment, Run
from .memo import Memo
from .parallel import TURN_SECONDS, Task, Watcher, run_here, run_tasks
from .policy import Critic, NetPolicy

SEEDS_TOGETHER = 16  # their curves grow side by side


def train(
    config: Config = PRESETS["default"],
    seeds: int | Iterable[int] = 16,
    *,
    advantage: Estimator | None = None,
    physics: Any = None,
    watch: Watcher | None = None,
    threads: int = cost.CORES,
    memo: Memo[Run] | None = None,
) -> Experiment:
    """Train one run for each seed. A run depends on its settings and its seed alone.

    `advantage` is an estimator of your own: it takes each `Batch`, and gives a number for each step.
    It is called on this thread, for one seed after another. `physics` is short for that setting.

    If `watch` is stopped, what has been learned so far is returned, marked as partial. Runs in
    `memo` are not trained again.
    """
    if not isinstance(config, Config):
        raise Refusal(f"config must be a Config, such as PRESETS['default'], not {config!r:.60}.")
    # This also checks it again, since pydantic's model_copy skips the checks.
    config = config.replace(physics=config.physics if physics is None else physics)
    name = None
    if advantage is not None:
        name, config, memo = name_of(advantage), _without_estimator(config), None
    whole_number("threads", threads, 1, 10_000)
    chosen = checked_seeds(seeds)
    cost.check_size([(config, len(chosen))], kept=len(chosen))
    warn_of_idle(config)
    latest = memo.recall(config, chosen) if memo else {}

    def task(seed: int) -> Task:
        for run, share in train_seed(config, seed, advantage):
            latest[seed] = run
            if share < 1:
                yield share
        if memo:
            memo.keep(config, seed, latest[seed])

    def so_far(stopped: bool = True) -> Experiment:
        runs = tuple(latest[seed] for seed in chosen if seed in latest)
        return Experiment(config, runs, stopped, name, advantage)

    watch = watch or Watcher()
    watch.so_far = lambda: so_far() if latest else None
    tasks = [task(seed) for seed in chosen if seed not in latest]
    finished = run_here(tasks, watch) if name else run_tasks(tasks, watch, SEEDS_TOGETHER, threads)
    return so_far(stopped=not finished)


def _without_estimator(config: Config) -> Config:
    """The settings with nothing that would alter the advantages that the user's function gives."""
    if config.active_mistake:
        raise Refusal("A run can have a mistake or an advantage function of your own, but not both.")
    if config.algorithm == "reinforce" and not (config.reward_to_go and config.baseline is True):
        warnings.warn("baseline and reward_to_go have no effect with an advantage function.", stacklevel=3)
    return config.replace(reward_to_go=True, baseline=True)


def warn_of_idle(config: Config) -> None:
    """Name each setting that was changed from its nearest preset, and yet has no effect."""
    usual, plain = PRESETS[nearest_preset(config)], Config()
    changed = (name for name, value in config if value not in (getattr(usual, name), getattr(plain, name)))
    for note in config.idle_notes(changed):
        warnings.warn(note, stacklevel=3)


def checked_seeds(seeds: int | Iterable[int]) -> list[int]:
    """A count stands for that many seeds from 0 up."""
    if isinstance(seeds, Integral) and not isinstance(seeds, bool):
        return list(range(whole_number("seeds", seeds, 1, MAX_SEEDS)))
    if not isinstance(seeds, Iterable):
        raise Refusal(f"seeds must be a count, a list or a range, such as range(16), not {seeds!r:.60}.")
    chosen = list(islice(seeds, MAX_SEEDS + 1))
    if not 1 <= len(chosen) <= MAX_SEEDS:
        raise Refusal(f"seeds must hold from 1 to {MAX_SEEDS:,} seeds.")
    chosen = [whole_number("Each of the seeds", seed, 0, MAX_SEED) for seed in chosen]
    if len(set(chosen)) < len(chosen):
        raise Refusal("seeds must all differ: a repeated seed would count the same run twice.")
    return chosen


def seeds_from(first_seed: int, seeds: int | Iterable[int]) -> list[int]:
    """A count, a range or a list of seeds, counted from `first_seed`."""
    first = Seeds(first_seed=first_seed).first_seed
    return [first + seed for seed in checked_seeds(seeds)]


def train_seed(config: Config, seed: int, advantage: Estimator | None = None) -> Iterator[tuple[Run, float]]:
    """Train in short turns. After each, yield the run so far and the share that is done."""
    weight_seed, play_seed = np.random.SeedSequence(seed).spawn(2)
    actor, critic = architectures(config)
    start = starting_weights(config, np.random.default_rng(weight_seed))
    turn_steps = int(TURN_SECONDS / cost.step_seconds(config)) + 1
    learner = new_learner(config, start, play_seed, cost.checkpoint_count(config) - 2, turn_steps)
    if advantage is not None:
        advance = with_estimator(learner, config, advantage, seed)
    elif config.active_mistake:
        advance = with_mistake(learner, config)
    else:
        advance = partial(ALGORITHMS[config.algorithm].train, learner)
    clock, history = learner.envs.clock[0], learner.history
    lengths, ends, returns = _Column(np.int32), _Column(np.int64), _Column(np.float64)

    mistake = config.active_mistake

    def checkpoint(steps: int, episodes: int, policy: Floats, value: Floats) -> Checkpoint:
        return Checkpoint(
            int(steps), int(episodes), NetPolicy(actor, policy, mistake), Critic(critic, value, mistake)
        )

    share, split = 0.0, actor.weight_count
    while share < 1:
        advance(int(clock["steps"]) + turn_steps)
        finished, clock["logged"] = learner.envs.log[: clock["logged"]], 0
        earlier = [
            checkpoint(steps, episodes, weights[:split], weights[split:])
            for (steps, episodes), weights in zip(history.moments.tolist(), history.weights, strict=True)
            if 0 < steps < clock["steps"]
        ]
        now = learner.actor.params[actor.places], learner.critic.params[critic.places]
        diverged = bool(learner.diverged[0])
        share = 1.0 if diverged else float(progress(learner.hyper, learner.envs))
        all_lengths = lengths.extended(finished["length"])
        run = Run(
            seed,
            all_lengths,
            ends.extended(finished["end"]),
            diagnostics(history),
            (checkpoint(0, 0, *start), *earlier, checkpoint(clock["steps"], clock["episodes"], *now)),
            diverged,
            all_lengths if cost.returns_are_lengths(config) else returns.extended(finished["total"]),
        )
        yield run, share


def train_to_end(config: Config, seed: int) -> Generator[float, None, Run]:
    """Part of a task that needs only the finished run: `run = yield from train_to_end(...)`."""
    turns = train_seed(config, seed)
    run, share = next(turns)
    while share < 1:
        yield share
        run, share = next(turns)
    return run


class _Column:
    """An array that only grows, so the views that it hands out never change."""

    def __init__(self, dtype: type) -> None:
        self.room: np.ndarray = np.zeros(0, dtype)
        self.size = 0

    def extended(self, values: np.ndarray) -> np.ndarray:
        start, self.size = self.size, self.size + len(values)
        if self.size > len(self.room):
            self.room = np.resize(self.room, self.size + start // 4)
        self.room[start : self.size] = values
        return self.room[: self.size]
