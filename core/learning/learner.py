"""One seed's networks, optimisers and environments, and the moves that every algorithm makes with them."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compute.jit import inlined, kernel
from ..compute.portable import portable
from ..compute.simd import Floats, aligned_zeros
from ..compute.streams import Streams, new_streams
from ..nn.distributions import Distribution, distribution_for
from ..nn.nets import Net, Records
from ..nn.optimisers import Optimiser, clip_factor, descend, new_optimiser, norm
from ..nn.weights import architectures
from ..settings.config import Config
from ..tasks import TASKS
from .baselines import Baseline, new_baseline
from .history import History, add_batch, bin_at, keep_checkpoint, new_history
from .losses import policy_gradient, value_gradient
from .returns import estimate_advantages, estimate_values, step_type
from .rollout import Envs, collect, new_envs

UNLIMITED = 2**60
OVERFLOW = 1.8e19  # the square of a longer gradient does not fit in float32


class Hyper(NamedTuple):
    """The settings that compiled code reads. `Config` explains each one."""

    learning_rate: float
    critic_learning_rate: float
    critic_steps: int
    gamma: float
    gae_lambda: float
    reward_to_go: bool
    standardise: bool
    sample_deviation: bool
    bootstrap_cutoff: bool
    entropy_bonus: float
    episodes_per_update: int
    batch_steps: int
    batch_size: int
    update_at_episode_end: bool
    epochs: int
    minibatches: int
    clip: float
    anneal: bool
    anneal_clip: bool
    anneal_ahead: bool
    max_grad_norm: float
    joint_clipping: bool
    summed_loss: bool
    value_weight: float
    value_clip: float
    episodes: int
    steps: int


class Learner(NamedTuple):
    hyper: Hyper
    actor: Net
    critic: Net
    distribution: Distribution
    baseline: Baseline  # REINFORCE's
    actor_optimiser: Optimiser
    critic_optimiser: Optimiser
    envs: Envs
    buffer: Records  # room for one batch
    shuffled: Records  # room for PPO to reorder it
    order: NDArray[np.uint32]  # the row of the batch that each of those came from
    shuffle_stream: Streams
    history: History
    diverged: NDArray[np.bool_]  # one flag


def new_learner(
    config: Config,
    weights: tuple[Floats, Floats],
    seed: np.random.SeedSequence,
    checkpoints: int = 0,
    turn_steps: int = 0,
) -> Learner:
    """A learner that starts from the given policy and critic weights.

    Its episode log has to be emptied every `turn_steps` steps.
    """
    task, shapes = TASKS[config.task], architectures(config)
    actor, critic = (shape.build(start) for shape, start in zip(shapes, weights, strict=True))
    values: dict[str, Any] = {name: getattr(config, name) for name in Hyper._fields} | {
        "max_grad_norm": config.max_grad_norm or math.inf,
        "value_clip": (config.applies("value_clip") and config.value_clip) or math.inf,
        "batch_steps": (config.applies("batch_steps") and config.batch_steps) or 0,
        "episodes": UNLIMITED if config.steps else config.episodes,
        "steps": config.steps or UNLIMITED,
    }
    env_seed, shuffle_seed = seed.spawn(2)
    reordered = config.batch_size if config.algorithm == "ppo" else 0
    return Learner(
        Hyper(**values),
        actor,
        critic,
        distribution_for(task, learns_sigma=config.sigma_rule != "fixed"),
        new_baseline(config),
        new_optimiser(config.optimiser, config.optimiser_epsilon, len(actor.params)),
        new_optimiser(config.optimiser, config.optimiser_epsilon, len(critic.params)),
        new_envs(config, env_seed, turn_steps + config.batch_size),
        aligned_zeros(config.batch_size, dtype=step_type(task)),
        aligned_zeros(reordered, dtype=step_type(task)),
        np.zeros(reordered, np.uint32),
        new_streams(shuffle_seed, 1),
        new_history(checkpoints, shapes[0].places, shapes[1].places),
        np.zeros(1, np.bool_),
    )


@portable
def progress(hyper: Hyper, envs: Envs) -> float:
    """The share of the budget that has been spent."""
    clock = envs.clock[0]
    return max(clock["steps"] / hyper.steps, clock["episodes"] / hyper.episodes)


@inlined
def keeps_going(learner: Learner, pause_at: int) -> bool:
    in_budget = progress(learner.hyper, learner.envs) < 1.0
    return in_budget and learner.envs.clock[0].steps < pause_at and not learner.diverged[0]


@inlined
def gather(learner: Learner, episodes: int) -> int:
    """Play until the batch is full, `episodes` have ended or the budget has. Returns the steps.

    A batch that is short of `batch_steps` gets more episodes.
    """
    clock, hyper = learner.envs.clock[0], learner.hyper
    room, filled = min(hyper.batch_size, hyper.steps - clock.steps), 0
    while True:
        episodes = min(episodes, hyper.episodes - clock.episodes)
        filled += collect(
            learner.actor, learner.distribution, learner.envs, learner.buffer[filled:room], episodes
        )
        if filled >= min(hyper.batch_steps, room) or clock.episodes == hyper.episodes:
            return filled
        episodes = 1


@inlined
def assign_credit(learner: Learner, batch: Records, lam: float) -> None:
    """Ask the critic about each state, and give each step its advantage and its target."""
    envs = len(learner.envs.states)
    estimate_values(learner.critic, batch, envs, learner.hyper.bootstrap_cutoff)
    estimate_advantages(batch, envs, learner.hyper.gamma, lam)


@kernel
def improve(learner: Learner, batch: Records, rate_factor: float, clip: float) -> None:
    """One step that makes actions with a positive advantage more likely, and `critic_steps` steps
    that move the critic's values towards the batch's targets.

    A gradient that has overflowed ends the run before it is used, so the weights stay finite.
    """
    actor, critic, hyper = learner.actor, learner.critic, learner.hyper
    actor_scale = float(len(batch)) if hyper.summed_loss else 1.0
    critic_scale = actor_scale * hyper.value_weight

    policy_gradient(actor, learner.distribution, batch, clip, hyper.entropy_bonus)
    policy_norm = actor_scale * norm(actor.grads)
    for step in range(hyper.critic_steps):
        value_gradient(critic, batch, hyper.value_clip)
        actor_norm, critic_norm = policy_norm, critic_scale * norm(critic.grads)
        if not actor_norm + critic_norm < OVERFLOW:
            learner.diverged[0] = True
            return
        if hyper.joint_clipping:
            actor_norm = critic_norm = math.sqrt(actor_norm**2 + critic_norm**2)

        scale = critic_scale * clip_factor(critic_norm, hyper.max_grad_norm)
        rate = hyper.critic_learning_rate * rate_factor
        descend(learner.critic_optimiser, critic.params, critic.grads, scale, rate)
        if step == 0:
            scale = actor_scale * clip_factor(actor_norm, hyper.max_grad_norm)
            rate = hyper.learning_rate * rate_factor
            descend(learner.actor_optimiser, actor.params, actor.grads, scale, rate)

    sums = bin_at(learner.history, progress(hyper, learner.envs))
    sums.gradient_norm += policy_norm
    sums.gradients += 1


@inlined
def record(learner: Learner, batch: Records) -> None:
    """After an update: note its diagnostics, and keep a checkpoint if one is due."""
    history, clock = learner.history, learner.envs.clock[0]
    spent = progress(learner.hyper, learner.envs)
    sums = bin_at(history, spent)
    sums.steps, sums.episodes = clock.steps, clock.episodes
    add_batch(sums, learner.distribution, batch)

    slot = int(math.sqrt(spent) * (len(history.moments) + 1)) - 1  # denser early on
    if 0 <= slot < len(history.moments) and history.moments[slot].steps == 0:
        history.moments[slot].steps, history.moments[slot].episodes = clock.steps, clock.episodes
        keep_checkpoint(history, slot, learner.actor.params, learner.critic.params)
