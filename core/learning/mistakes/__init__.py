"""The catalogue's mistakes, made on purpose.

The algorithms know nothing of this. Each runs as it is written, with some of its stages replaced by
the ones in this folder. All mistakes share one compiled loop, in which `made` says which is made.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...compute.rewire import rewiring
from ...settings.config import Config
from ...settings.mistakes import MISTAKES
from .. import history, learner, losses, rollout
from ..algorithms import ALGORITHMS
from ..learner import Learner
from . import batches, gradients
from .actions import Misread

_SWAPS = {
    rollout.look: batches.look,
    learner.gather: batches.gather,
    learner.assign_credit: batches.assign_credit,
    learner.improve: gradients.improve,
    losses.policy_gradient: gradients.policy_gradient,
    history.add_shift: gradients.add_shift,
}
stage = rewiring("mistaken", _SWAPS)  # an algorithm's `train`, for a `mistaken` learner
_FLAGS = np.dtype([(name.replace("-", "_"), "?") for name in MISTAKES])


def mistaken(honest: Learner, mistake: str) -> Any:
    """This learner, with what it needs to make the mistake."""
    made, hyper, envs = np.zeros(1, _FLAGS)[0], honest.hyper, honest.envs
    made[mistake.replace("-", "_")] = True
    if mistake == "no-update":
        hyper = hyper._replace(learning_rate=0.0)
    if mistake == "entropy-sign":
        hyper = hyper._replace(entropy_bonus=-hyper.entropy_bonus)

    room = batches.KEPT_BATCHES if mistake == "stale-data" else 1
    buffer, shuffled, order, old = (
        np.zeros(room * len(each), each.dtype)
        for each in (honest.buffer, honest.shuffled, honest.order, honest.buffer)
    )
    logits, carried = np.zeros_like(honest.actor.outputs[0]), np.zeros_like(honest.actor.grads)
    first_seen = np.zeros((len(envs.states), len(honest.actor.input_scale)), np.float32)
    changed: dict[str, Any] = {
        "hyper": hyper,
        "distribution": Misread(honest.distribution, made, logits, carried),
        "envs": batches.MistakenEnvs._make([*envs, made, first_seen]),
        "buffer": buffer,
        "shuffled": shuffled,
        "order": order,
    }
    sizes = np.zeros(batches.KEPT_BATCHES, np.int64)
    return batches.Mistaken._make([*honest._replace(**changed), made, old, sizes])


def with_mistake(honest: Learner, config: Config) -> Callable[[int], None]:
    """The algorithm's `train` for this learner, with the configuration's mistake."""
    return partial(stage(ALGORITHMS[config.algorithm].train), mistaken(honest, str(config.mistake)))
