"""Mistakes in the losses, and in the step that is taken down them."""

import math
from typing import Any

from ...compute.jit import inlined, kernel
from ...nn import distributions
from ...nn.nets import Net, Records
from ...nn.optimisers import clip_factor, norm
from ..history import add_shift as right_add_shift
from ..learner import improve as right_improve
from ..losses import NO_CLIP
from ..losses import policy_gradient as right_policy_gradient


@kernel
def policy_gradient(actor: Net, misread: Any, batch: Records, clip: float, entropy_bonus: float) -> None:
    made, carried = misread.made, misread.carried
    if made.clip_wrong:  # max(x, y) = −min(−x, −y); the distribution's slope has the other minus
        for i in range(len(batch)):
            batch[i].advantage = -batch[i].advantage
    if made.broadcast:
        # Each step meets every advantage. The clip treats the positive and the negative ones
        # differently, so their means are taken in turn.
        positive = negative = 0.0
        for i in range(len(batch)):
            positive += max(batch[i].advantage, 0.0) / len(batch)
            negative += min(batch[i].advantage, 0.0) / len(batch)
        if clip != NO_CLIP:
            for i in range(len(batch)):
                batch[i].advantage = negative
            right_policy_gradient(actor, misread, batch, clip, 0.0)
            for i in range(len(carried)):
                carried[i] = actor.grads[i]
        for i in range(len(batch)):
            batch[i].advantage = positive + negative if clip == NO_CLIP else positive
    right_policy_gradient(actor, misread, batch, clip, entropy_bonus)
    if made.broadcast or made.stale_gradient:
        for i in range(len(carried)):
            actor.grads[i] += carried[i]


@inlined
def _let_policy_pull_critic(learner: Any, batch: Records) -> None:
    """The policy's loss has the slope c = −log π in each advantage, and so −c in the value. Moving
    the critic's target by c has the same effect. Standardising passes on only the part of c that
    would change neither the advantages' mean nor their spread."""
    hyper, count = learner.hyper, len(batch)
    mean_pull = along = mean = square = 0.0
    for i in range(count):
        step, raw = batch[i], float(batch[i].target - batch[i].value)
        step.next_value = -distributions.log_probability(learner.distribution, step.pi, step.action)
        mean_pull += step.next_value / count
        along += step.next_value * step.advantage
        mean += raw / count
        square += raw**2
    free = count - hyper.sample_deviation
    spread = math.sqrt(max(square - count * mean**2, 0.0) / free) + 1e-8
    for i in range(count):
        pull = batch[i].next_value  # which has served its purpose, and so lends its room
        if hyper.standardise and count > 1:
            pull = (pull - mean_pull - batch[i].advantage * along / free) / spread
        batch[i].target += pull / hyper.value_weight


@kernel
def improve(learner: Any, batch: Records, rate_factor: float, clip: float) -> None:
    made, hyper, carried = learner.made, learner.hyper, learner.distribution.carried
    scale = float(len(batch)) if hyper.summed_loss else 1.0
    moves_targets = made.value_broadcast or made.advantage_not_detached
    if moves_targets:
        mean = 0.0
        for i in range(len(batch)):
            learner.old[i].target = batch[i].target
            mean += batch[i].target / len(batch)
        if made.value_broadcast:  # to be held against every target is to be held against their mean
            for i in range(len(batch)):
                batch[i].target = mean
        else:
            _let_policy_pull_critic(learner, batch)
    if made.stale_gradient:
        for i in range(len(carried)):
            carried[i] /= scale

    right_improve(learner, batch, rate_factor, clip)

    if moves_targets:  # the diagnostics judge the critic by the real ones
        for i in range(len(batch)):
            batch[i].target = learner.old[i].target
    if made.stale_gradient:  # what stays is the gradient as clipping left it
        critic = hyper.joint_clipping * hyper.value_weight * norm(learner.critic.grads)
        scale *= clip_factor(scale * math.hypot(norm(learner.actor.grads), critic), hyper.max_grad_norm)
        for i in range(len(carried)):
            carried[i] = learner.actor.grads[i] * scale


@inlined
def add_shift(sums: Records, actor: Net, misread: Any, shuffled: Records, clip: float) -> None:
    if not misread.made.ratio_always_one:  # such a program measures no shift
        right_add_shift(sums, actor, misread, shuffled, clip)
