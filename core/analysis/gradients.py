"""Freeze a policy and draw many gradient estimates from it, to see each estimator's noise and bias.

Every estimate comes from the training code's own rollouts, advantages and backward pass. It is
the sum over a batch's steps, where training takes the mean: dividing by a random number of steps
would add a bias of its own to every estimator.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import Refusal
from ..experiments import cost
from ..experiments.experiment import Checkpoint, Run, running_mean
from ..experiments.parallel import Watcher, spread
from ..experiments.policy import Numbers
from ..learning import baselines
from ..learning.learner import Learner, new_learner
from ..learning.losses import NO_CLIP, policy_gradient
from ..learning.own import Estimator, apply_estimator
from ..learning.returns import (
    add_earlier_rewards,
    credit_rewards_to_go,
    estimate_advantages,
    estimate_values,
    standardise,
)
from ..learning.rollout import collect
from ..nn.nets import Records
from ..nn.weights import architectures
from ..settings.config import WINDOW, Config
from ..tasks import TASKS
from ..tasks.task import terminated
from . import statistics
from .statistics import Estimate

WHOLE, TO_GO, BASELINE = "Whole-episode return", "Reward-to-go", "With a baseline"
STANDARDISED, GAE, TD = "Standardised", "GAE(λ)", "TD(0)"
RUNNING_MEAN, RLOO, GRPO = "Running mean", "RLOO", "GRPO"
ESTIMATORS = WHOLE, TO_GO, BASELINE, STANDARDISED, GAE, TD, RUNNING_MEAN, RLOO, GRPO
UNBIASED = WHOLE, TO_GO, BASELINE, RUNNING_MEAN, RLOO
_BASELINES = {RUNNING_MEAN: baselines.RUNNING_MEAN, RLOO: baselines.RLOO, GRPO: baselines.GRPO}
BATCH_EPISODES = (1, 4, 16)
EPISODES = 1536  # for each batch size
REFERENCE_EPISODES = 4096
GROUPS = 32  # estimates are pooled in independent groups, whose spread gives the sampling error
WARM_UP_EPISODES = 16  # played first and not counted, for estimators that remember earlier batches
MAX_STEPS = 500
VAGUE_DEGREES = 20
MIN_TERMINATIONS = 20


def frozen_learner(checkpoint: Checkpoint, config: Config, episodes: int, *stream: int) -> Learner:
    """A learner at the checkpoint, with room for a batch of whole episodes."""
    if architectures(config)[1].sizes != checkpoint.critic.architecture.sizes:
        raise Refusal("These settings are for another task or network than the checkpoint's.")
    max_steps = min(config.max_steps, MAX_STEPS)
    config = config.replace(
        max_steps=max_steps,
        episodes_per_update=max(episodes, 2),
        batch_steps=None,
        envs=1,
        rollout_steps=1 if config.algorithm == "reinforce" else episodes * max_steps,
    )
    weights = checkpoint.policy.weights, checkpoint.critic.weights
    return new_learner(config, weights, np.random.SeedSequence(0, spawn_key=(200, *stream)))


def play(learner: Learner, episodes: int) -> Records:
    learner.envs.clock["logged"] = 0
    batch = learner.buffer[
        : collect(learner.actor, learner.distribution, learner.envs, learner.buffer, episodes)
    ]
    estimate_values(learner.critic, batch, 1, learner.hyper.bootstrap_cutoff)
    return batch


def give_credit(
    learner: Learner, batch: Records, estimator: str | Estimator, lam: float, *, seed: int = 0
) -> None:
    """Set the batch's advantages, by a built-in estimator's name or by a function."""
    if not isinstance(estimator, str):
        apply_estimator(estimator, learner, batch, lam, seed)
        return
    estimate_advantages(batch, 1, learner.hyper.gamma, {GAE: lam, TD: 0.0}.get(estimator, 1.0))
    if estimator in (WHOLE, TO_GO, *_BASELINES):
        credit_rewards_to_go(batch)
    if estimator == WHOLE:
        add_earlier_rewards(batch)
    if estimator in _BASELINES:
        baselines.subtract_baseline(
            learner.baseline._replace(kind=_BASELINES[estimator], by_step=True), batch
        )
    if estimator == STANDARDISED:
        standardise(batch, learner.hyper.sample_deviation)


def draw_estimate(
    learner: Learner, batch: Records, estimator: str | Estimator, lam: float, *, seed: int = 0
) -> Numbers:
    """One estimate of the direction that raises the return, in the net's padded layout."""
    give_credit(learner, batch, estimator, lam, seed=seed)
    policy_gradient(learner.actor, learner.distribution, batch, NO_CLIP, 0.0)
    return learner.actor.grads * np.float64(-len(batch))


class _Pool:
    """Running sums of group means, enough for their mean and its sampling error."""

    def __init__(self) -> None:
        self.total: Numbers = np.zeros(1)
        self.squares, self.count = 0.0, 0

    def add(self, vector: Numbers) -> None:
        self.total, self.squares, self.count = (
            self.total + vector,
            self.squares + _square(vector),
            self.count + 1,
        )

    @property
    def mean(self) -> Numbers:
        return self.total / self.count

    @property
    def error(self) -> float:
        """The standard error of the mean, as a share of the mean's length."""
        variance = max(self.squares - self.count * _square(self.mean), 0.0) / (self.count - 1)
        return math.sqrt(variance / self.count / _square(self.mean)) if self.mean.any() else math.inf


def _square(vector: Numbers) -> float:
    return _dot(vector, vector)


def _dot(a: Numbers, b: Numbers) -> float:
    return float(np.einsum("i,i", a, b))  # not BLAS, whose threads would fight the pool's


def _unit(vector: Numbers) -> Numbers:
    return vector / (math.sqrt(_square(vector)) or 1.0)


class Finding(NamedTuple):
    """One estimator at one batch size. Nothing here depends on the gradient's scale."""

    estimator: str
    episodes: int  # to each estimate
    agreement: Estimate  # the mean cosine between an estimate and the reference
    noise: Estimate  # an estimate's distance from their mean (RMS), in lengths of that mean
    bias: float  # degrees between the mean estimate and the reference
    chance: float  # the degrees that sampling error alone could give, at 2.5 standard errors
    cloud: Numbers  # (estimates, 2): along and across the reference, in lengths of the mean

    def __repr__(self) -> str:
        return f"<Finding: {self.estimator} in batches of {self.episodes}; noise {self.noise.text('.1f')}>"


@dataclass(frozen=True, eq=False)
class Study:
    findings: tuple[Finding, ...]
    reference_error: float  # the standard error of the reference's direction, in degrees
    failures: int | None  # the reference's episodes that terminated; None in a task where none can

    @property
    def estimators(self) -> list[str]:
        return [each.estimator for each in self.findings if each.episodes == self.batches[-1]]

    @property
    def batches(self) -> list[int]:
        return sorted({each.episodes for each in self.findings})

    @property
    def is_vague(self) -> bool:
        """Whether the reference is too noisy to judge by. If no episode terminates, no action is better."""
        is_flat = self.failures is not None and self.failures < MIN_TERMINATIONS
        return self.reference_error > VAGUE_DEGREES or is_flat

    def shows_bias(self, finding: Finding) -> bool:
        return finding.bias > finding.chance and not self.is_vague


def study_seconds(config: Config) -> float:
    steps = 0.6 * min(config.max_steps, MAX_STEPS) * (REFERENCE_EPISODES + 6 * EPISODES * len(BATCH_EPISODES))
    vectors = len(ESTIMATORS) * 1.3 * EPISODES * 10e-9 * cost.weight_count(config)
    return (
        steps * (0.8 * TASKS[config.task].step_seconds + 4 * cost.pass_seconds(config)) + vectors
    ) / cost.CORES


def study_bytes(config: Config) -> int:
    return 10**7 + 1800 * cost.weight_count(config)


def half_trained(run: Run) -> int:
    """The index of the first checkpoint whose returns were halfway to the best that they became,
    from zero or, if they are negative, from the worst."""
    means = running_mean(run.episode_returns) if len(run.episode_returns) else np.zeros(1)
    levels = means[[min(each.episodes + WINDOW // 2, len(means)) - 1 for each in run.checkpoints]]
    return int(np.argmax(levels >= (min(levels.min(), 0) + levels.max()) / 2))


class _Reference(NamedTuple):
    along: Numbers  # the true gradient's direction
    across: Numbers  # a direction at right angles to it in which estimates scatter widely
    length: float  # for one episode
    error: float  # of the direction, in radians
    failures: int


def _reference(checkpoint: Checkpoint, config: Config, watch: Watcher) -> _Reference:
    """A large sample of the least noisy estimator that has no bias."""
    episodes, size = REFERENCE_EPISODES // GROUPS, max(BATCH_EPISODES)

    def group(index: int) -> tuple[Numbers, int]:
        learner, total, failures = frozen_learner(checkpoint, config, size, 0, index), np.zeros(1), 0
        for _ in range(episodes // size):
            batch = play(learner, size)
            total = total + draw_estimate(learner, batch, BASELINE, 1.0)
            failures += int(np.sum(terminated(batch["outcome"])))
        return total / episodes, failures

    groups, failures = zip(*spread(group, range(GROUPS), watch), strict=True)
    pool = _Pool()
    for vector in groups:
        pool.add(vector)
    along = _unit(pool.mean)
    across = _unit(max((vector - _dot(vector, along) * along for vector in groups), key=_square))
    return _Reference(along, across, _dot(pool.mean, along), math.atan(pool.error), sum(failures))


def _measure(
    checkpoint: Checkpoint,
    config: Config,
    lam: float,
    own: Mapping[str, Estimator],
    seed: int,
    episodes: int,
    reference: _Reference,
    watch: Watcher,
) -> list[Finding]:
    """Every estimator on the same batches of `episodes` episodes."""
    draws = EPISODES // GROUPS // episodes
    names = [name for name in ESTIMATORS if episodes > 1 or name not in (RLOO, GRPO)] + list(own)
    own_lam = config.gae_lambda if config.applies("gae_lambda") else 1.0  # as a function meets it in training
    ways = [(own[name], own_lam) if name in own else (name, lam) for name in names]

    def group(index: int) -> tuple[Numbers, Numbers]:
        learner = frozen_learner(checkpoint, config, episodes, episodes, index)
        totals = np.zeros((len(names), len(reference.along)))
        points = np.zeros((len(names), draws, 3))
        for _ in range(WARM_UP_EPISODES // episodes):
            batch = play(learner, episodes)
            for way in ways[names.index(RUNNING_MEAN) :]:
                give_credit(learner, batch, *way, seed=seed)
        for draw in range(draws):
            batch = play(learner, episodes)
            for row, way in enumerate(ways):
                estimate = draw_estimate(learner, batch, *way, seed=seed)
                totals[row] += estimate
                points[row, draw] = [
                    _dot(estimate, other) for other in (reference.along, reference.across, estimate)
                ]
        return totals / draws, points

    pools, points = [_Pool() for _ in names], []
    for start in range(0, GROUPS, 8):  # a few at a time, since a large net's groups are large
        with watch.stage(8 / (GROUPS - start)):
            for means, group_points in spread(group, range(start, start + 8), watch, here=bool(own)):
                points.append(group_points)
                for pool, vector in zip(pools, means, strict=True):
                    pool.add(vector)
    return [
        _finding(estimator, episodes, pool, rows, reference)
        for estimator, pool, rows in zip(names, pools, np.concatenate(points, axis=1), strict=True)
    ]


def chance_degrees(error: float) -> float:
    """How far 2.5 standard errors can turn a vector of length 1. If they reach zero, it can point any way."""
    reach = 2.5 * error
    return math.degrees(math.asin(reach)) if reach < 1 else 180.0


def _finding(estimator: str, episodes: int, pool: _Pool, points: Numbers, reference: _Reference) -> Finding:
    along, _, squares = points.T
    # A noisy estimator's own mean comes out too long, so the reference's is used where they are equal.
    length = (reference.length * episodes if estimator in UNBIASED else math.sqrt(_square(pool.mean))) or 1.0
    variance = statistics.mean((squares - _square(pool.mean)) / length**2)
    return Finding(
        estimator,
        episodes,
        agreement=statistics.mean(along / np.sqrt(squares + 1e-300)),
        noise=Estimate(*(math.sqrt(max(each, 0.0)) for each in variance)),
        bias=math.degrees(math.acos(np.clip(_dot(_unit(pool.mean), reference.along), -1, 1))),
        chance=chance_degrees(math.hypot(pool.error, reference.error)),
        cloud=points[:, :2] / length,
    )


def study(
    checkpoint: Checkpoint,
    config: Config,
    lam: float,
    own: Mapping[str, Estimator] | None = None,
    batches: Sequence[int] = BATCH_EPISODES,
    *,
    seed: int = 0,
    watch: Watcher | None = None,
) -> Study:
    """Measure every estimator, and any of the user's `own`, at every batch size. `lam` is GAE's λ.

    `seed` is the checkpoint's, by which a user's function keeps its state apart.
    """
    lam = config.replace(gae_lambda=lam).gae_lambda
    watch = watch or Watcher()
    with watch.stage(0.25):
        reference = _reference(checkpoint, config, watch)
    findings: list[Finding] = []
    for done, episodes in enumerate(batches):
        with watch.stage(1 / (len(batches) - done)):
            findings += _measure(checkpoint, config, lam, own or {}, seed, episodes, reference, watch)
    failures = reference.failures if TASKS[config.task].can_terminate else None
    return Study(tuple(findings), math.degrees(reference.error), failures)
