"""Mistakes in what a batch holds, and in the credit that its steps get."""

from collections import namedtuple
from typing import Any

from ...compute.jit import inlined, kernel
from ...nn.nets import Net, Records
from ...tasks.task import RUNNING
from ..learner import Learner
from ..learner import assign_credit as right_assign_credit
from ..learner import gather as right_gather
from ..rollout import Envs
from ..rollout import look as right_look

KEPT_BATCHES = 4  # with stale data. Keeping them all would take time that grows with the budget's square.

# `old` is room for a copy of the batch, and `sizes` has the steps in each of the batches that it keeps.
Mistaken = namedtuple("Mistaken", [*Learner._fields, "made", "old", "sizes"])  # type: ignore[misc]
MistakenEnvs = namedtuple("MistakenEnvs", [*Envs._fields, "made", "first_seen"])  # type: ignore[misc]


@inlined
def look(actor: Net, envs: Any, env: int, step: Records) -> None:
    right_look(actor, envs, env, step)
    if envs.made.stale_state:
        for k in range(len(step.inputs)):
            if envs.lengths[env] == 0:
                envs.first_seen[env, k] = step.inputs[k]
            step.inputs[k] = envs.first_seen[env, k]


@kernel
def copy(source: Records, target: Records) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inlined
def _keep_old_batches(learner: Any, fresh: int) -> int:
    """Put the latest batches before the fresh one. Returns the steps of them all."""
    old, sizes, kept = learner.old, learner.sizes, 0
    dropped = sizes[0]
    for k in range(KEPT_BATCHES - 1):
        sizes[k] = sizes[k + 1]
        kept += sizes[k]
    sizes[-1] = fresh
    copy(old[dropped : dropped + kept], old)
    copy(learner.buffer[:fresh], old[kept:])
    copy(old[: kept + fresh], learner.buffer)
    return kept + fresh


@inlined
def gather(learner: Any, episodes: int) -> int:
    made, envs = learner.made, len(learner.envs.states)
    batch = learner.buffer[: right_gather(learner, episodes)]
    if made.stale_data:
        return _keep_old_batches(learner, len(batch))
    if made.wrong_action or made.returns_misaligned:
        copy(batch, learner.old)
        for i in range(len(batch)):
            before = learner.old[(i - envs) % len(batch)]  # t − 1, which wraps round as an index does
            if made.wrong_action:
                batch[i].action = before.action
            else:
                batch[i].reward = before.reward
    if made.stale_state:  # it is also the state that the critic is asked about at the end
        for i in range(len(batch)):
            for k in range(len(batch[i].inputs)):
                batch[i].next_inputs[k] = batch[i].inputs[k]
    return len(batch)


@inlined
def assign_credit(learner: Any, batch: Records, lam: float) -> None:
    made, old, envs = learner.made, learner.old, len(learner.envs.states)
    if made.episodes_bleed:
        for i in range(len(batch)):
            old[i].outcome, batch[i].outcome = batch[i].outcome, RUNNING
    right_assign_credit(learner, batch, lam)
    if made.episodes_bleed:
        for i in range(len(batch)):
            batch[i].outcome = old[i].outcome
    if made.returns_reversed:
        copy(batch, old)
        for last in range(max(len(batch) - envs, 0), len(batch)):  # each environment's last row
            for i in range(last % envs, len(batch), envs):
                batch[i].target = old[last + last % envs - i].target
                batch[i].advantage = batch[i].target - batch[i].value
