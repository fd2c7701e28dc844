"""The weight that each step got, beside the weight that it should have got."""

import numpy as np
from numpy.typing import NDArray

from .advantages import Account
from .batches import Batches, bounds, discounted
from .clipping import beyond
from .play import Play, Rows, group_ids
from .policy import entropy_bonuses
from .readings import weights_as_given
from .report import Check, Weights

STEPS = 100
USUAL_GAMMA, USUAL_CLIP = 0.99, 0.2


def weights_of(play: Play, rows: Rows, account: Account | None, check: Check) -> Weights | None:
    """What is due comes from the account, if its advantages are right; otherwise from the textbook."""
    if play.facts.choices and check.has("wrong-action"):
        rows = rows._replace(picked=play.steps.action[rows.step])
    given, entropy, ratio = weights_as_given(play, rows)
    size = 1 if check.method.get("summed_loss") else rows.update_size
    if account:
        given = given - np.nan_to_num(entropy_bonuses(play, account)) * entropy
    given = given * size
    if account and account.faults.keys() <= {account.fit.reading.fault} and not check.has("broadcast"):
        is_wrong_way = check.has("sign") and account.is_descending
        due = account.fit.due * size * (-1 if is_wrong_way else 1)
    else:
        due = _scaled_like(_textbook(play, rows, check.method), given, account)
    if check.method.get("algorithm") == "ppo":
        due = due * ratio * (beyond(ratio, due) <= (check.method.get("clip") or USUAL_CLIP))

    # Each step's last use in its batch, since PPO's ratio and clip act only in later epochs.
    _, from_end = np.unique(group_ids(rows.batch, rows.step)[::-1], return_index=True)
    shown = len(given) - 1 - from_end
    shown = shown[np.isfinite(given[shown] + due[shown])][:STEPS]
    if not due[shown].any():
        return None
    typical, steps = _size(due[shown]), rows.step[shown]
    ends = play.ended[steps]
    return Weights(given[shown] / typical, due[shown] / typical, ends, "gamma" not in check.method)


def _textbook(play: Play, rows: Rows, method: dict) -> NDArray:
    """GAE of the recorded rewards and values."""
    batches, gamma = Batches(play, rows), method.get("gamma", USUAL_GAMMA)
    errors = batches.reward * method.get("reward_scale", 1)
    if method.get("baseline", True):
        errors += gamma * play.value_reached[batches.step] * ~batches.failed - play.value[batches.step]
    remaining = bounds(batches.end)[1] - np.arange(len(errors))
    return discounted(errors, gamma * method.get("gae_lambda", 1), remaining)[batches.place]


def _scaled_like(due: NDArray, given: NDArray, account: Account | None) -> NDArray:
    """A scale is the program's to choose, and so is a shift if it makes one."""
    if account and account.fit.scaling.shift:
        group = group_ids(account.fit.group)
        due = due - (np.bincount(group, due) / np.bincount(group))[group]
        scale = np.sqrt(np.bincount(group, given**2) / np.bincount(group, due**2))
        return due * scale[group]
    factor = _size(given) / _size(due)
    return due * (factor if factor > 1e-4 else 1)


def _size(values: NDArray) -> float:
    return np.sqrt(np.mean(values**2))
