"""An estimator of the user's own: a NumPy function in the place of `assign_credit`'s advantages."""

import math
from collections import namedtuple
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compute.callback import Callback, call
from ..compute.jit import inlined, kernel
from ..compute.rewire import rewiring
from ..errors import Refusal
from ..nn.nets import Net, Records
from ..settings.config import Config
from ..tasks.task import CUT_OFF, RUNNING, Numbers, terminated
from .algorithms import ALGORITHMS
from .learner import Learner, assign_credit
from .returns import estimate_advantages

MAX_NAME = 60
# The rows of the table that a `Batch` reads. Each observed number has a row after the last.
REWARD, VALUE, NEXT_VALUE, RETURN, ADVANTAGE, EPISODE, OUTCOME, ACTION, OBSERVED = range(9)


def _row(index: int, doc: str) -> Any:
    return property(lambda batch: batch._table[index], doc=doc)


class Batch:
    """The steps that one update learns from, as arrays of one length. They are yours to keep or change.

    Each episode's steps are together and in order. Outside REINFORCE a batch may hold part of an episode.
    """

    __slots__ = ("_table", "gamma", "seed")

    def __init__(self, table: Numbers, gamma: float, seed: int) -> None:
        self._table, self.gamma, self.seed = table, gamma, seed

    rewards = _row(REWARD, "What each action earned.")
    values = _row(VALUE, "The critic's V(s), before this update.")
    next_values = _row(NEXT_VALUE, "V of the state that followed; 0 where the episode has no future.")
    returns = _row(
        RETURN, "The discounted reward-to-go. `next_values` stands in for what is not in the batch."
    )
    advantages = _row(
        ADVANTAGE, "What the algorithm would have used: GAE(λ), or returns − values in REINFORCE."
    )
    actions = _row(ACTION, "Each choice's number, or a continuous action as it was drawn.")

    @property
    def observations(self) -> Numbers:
        """(steps, observed), as Gymnasium gives them."""
        return self._table[OBSERVED:].T

    @property
    def episode_ids(self) -> NDArray[np.int64]:
        """Which of this batch's episodes each step belongs to, from 0 up."""
        return self._table[EPISODE].astype(np.int64)

    @property
    def terminated(self) -> NDArray[np.bool_]:
        """Whether the task ended the episode with this step."""
        return np.asarray(terminated(self._table[OUTCOME]))

    @property
    def truncated(self) -> NDArray[np.bool_]:
        """Whether the step cap did."""
        return self._table[OUTCOME] == CUT_OFF

    def __len__(self) -> int:
        return self._table.shape[1]

    def __repr__(self) -> str:
        return f"<Batch: steps={len(self)}, episodes={self.episode_ids[-1] + 1}, seed={self.seed}>"


Estimator = Callable[[Batch], ArrayLike]


def name_of(estimator: Estimator) -> str:
    if not callable(estimator):
        raise Refusal(f"advantage must be a function that takes a batch, not {estimator!r:.60}.")
    name = str(getattr(getattr(estimator, "func", estimator), "__name__", type(estimator).__name__))
    return name.strip("<>")[:MAX_NAME] or "function"


def _answer(estimator: Estimator, table: Numbers, gamma: float, seed: int) -> Numbers:
    """The estimator's advantages for a copy of this table, checked."""
    result, steps = estimator(Batch(table.copy(), gamma, seed)), table.shape[1]
    try:
        given = np.asarray(result)
    except ValueError:  # a list of arrays of different lengths
        given = np.asarray(None)
    if given.dtype.kind not in "fiub":
        fault = f"returned {result!r:.60}, which is not an array of numbers"
    elif given.shape != (steps,):
        fault = f"returned the shape {given.shape}, but this batch needs one number for each step: ({steps},)"
    elif math.isfinite(given.dot(given)):  # the quickest test
        return given
    else:
        bad = np.count_nonzero(~np.isfinite(given))
        if not bad or not np.isfinite(table).all():  # huge values, or the critic's overflow: it has diverged
            return given
        fault = f"returned NaN or infinity for {bad:,} of a batch's {steps:,} steps, on seed {seed}"
    raise Refusal(f"The advantage function {name_of(estimator)} {fault}.")


@kernel
def _lay_out(actor: Net, batch: Records, envs: int, gamma: float, lam: float, table: Numbers) -> None:
    """Fill the table from a batch that has its values, one environment after another."""
    for pass_lam, row in ((1.0, RETURN), (lam, ADVANTAGE)):
        estimate_advantages(batch, envs, gamma, pass_lam)
        column = 0
        for env in range(envs):
            for i in range(env, len(batch), envs):
                table[row, column] = batch[i].target if row == RETURN else batch[i].advantage
                column += 1
    column = episode = 0
    for env in range(envs):
        for i in range(env, len(batch), envs):
            step, entry = batch[i], table[:, column]
            entry[REWARD], entry[VALUE], entry[NEXT_VALUE] = step.reward, step.value, step.next_value
            entry[EPISODE], entry[OUTCOME], entry[ACTION] = episode, step.outcome, step.action
            for k in range(len(actor.input_scale)):
                entry[OBSERVED + k] = step.inputs[k] * (1.0 / actor.input_scale[k])
            episode += step.outcome != RUNNING or i + envs >= len(batch)
            column += 1


def _new_table(actor: Net, steps: int) -> Numbers:
    return np.zeros((OBSERVED + len(actor.input_scale), steps))


def apply_estimator(estimator: Estimator, learner: Learner, batch: Records, lam: float, seed: int) -> None:
    """Set the advantages of one environment's batch, which has its values, outside training."""
    table, gamma = _new_table(learner.actor, len(batch)), learner.hyper.gamma
    _lay_out(learner.actor, batch, 1, gamma, lam, table)
    batch["advantage"] = _answer(estimator, table, gamma, seed)


Asking = namedtuple("Asking", [*Learner._fields, "table", "address"])  # type: ignore[misc]


@inlined
def _ask_for_credit(learner: Any, batch: Records, lam: float) -> None:
    """The critic's targets stay the algorithm's own."""
    envs, table = len(learner.envs.states), learner.table
    assign_credit(learner, batch, lam)
    _lay_out(learner.actor, batch, envs, learner.hyper.gamma, lam, table)
    if not call(learner.address, len(batch)):
        learner.diverged[0] = True  # which ends the loop
    column = 0
    for env in range(envs):
        for i in range(env, len(batch), envs):
            batch[i].advantage = table[ADVANTAGE, column]
            column += 1


_asking = rewiring("asking", {assign_credit: _ask_for_credit})


def with_estimator(
    learner: Learner, config: Config, estimator: Estimator, seed: int
) -> Callable[[int], None]:
    """The algorithm's `train` for this learner, with the estimator's advantages."""
    table = _new_table(learner.actor, config.batch_size)

    def answer(steps: int) -> None:
        table[ADVANTAGE, :steps] = _answer(estimator, table[:, :steps], config.gamma, seed)

    callback = Callback(answer)
    asking = Asking._make([*learner, table, callback.address])

    def train(pause_at: int) -> None:
        _asking(ALGORITHMS[config.algorithm].train)(asking, pause_at)
        if callback.error:
            raise callback.error

    return train
