"""From the gradient at a policy's output to the weight that each step got.

For any policy-gradient loss, the gradient at the logits z of a step with action a is

    ∂loss/∂z = −w (onehot(a) − π) − β ∂entropy/∂z

so w can be read off. A loss that lacks the logarithm, or has two softmaxes, has another direction in
place of onehot(a) − π. For a Gaussian the recorder takes w from the gradient at the log-density.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from .fitting import Reading
from .play import Play, Rows, group_ids


class Link(NamedTuple):
    """What the loss takes for log π of the action, with its derivative and the entropy's."""

    score: NDArray
    direction: NDArray
    entropy: NDArray


class Given(NamedTuple):
    """For each row, with the true log π."""

    weights: NDArray
    entropy: NDArray  # what a unit of entropy bonus adds to the weight
    ratio: NDArray  # PPO's


def _link(kind: str, logits: NDArray, action: NDArray) -> Link:
    """`kind` is log, which is the right one; or double-softmax, probability or logit."""
    chosen = np.arange(logits.shape[1]) == action
    if kind == "double-softmax":
        first = softmax(logits, axis=1)
        score, *inner = _link("log", first, action)
        return Link(score, *(first * (each - np.sum(first * each, 1, keepdims=True)) for each in inner))
    log_p = log_softmax(logits, axis=1)
    p = np.exp(log_p)
    entropy, taken = -p * (log_p - np.sum(p * log_p, 1, keepdims=True)), np.sum(p * chosen, 1)
    if kind == "probability":
        return Link(taken, (chosen - p) * taken[:, None], entropy)
    if kind == "logit":
        return Link(np.sum(logits * chosen, 1), 1.0 * chosen, entropy)
    return Link(np.sum(log_p * chosen, 1), chosen - p, entropy)


def actions_in_loss(play: Play, rows: Rows) -> NDArray:
    return np.where(np.isnan(rows.picked), play.steps.action[rows.step], rows.picked)


def policy_readings(play: Play, rows: Rows) -> Iterator[Reading]:
    """Each reading that the gradients' directions allow, the right one first."""
    action = actions_in_loss(play, rows)
    played = play.output_at(rows.step)
    if not play.facts.choices:
        per_dimension = -rows.gradient[:, : play.facts.dimensions]
        if np.allclose(per_dimension, per_dimension[:, :1], rtol=1e-4, atol=0):
            change = _log_density(rows.output, action) - _log_density(played, action)
            weights = per_dimension[:, 0]
            reading = Reading(rows, weights, np.abs(change) < 20, weights == 0)
            yield from _with_and_without_ratio(reading, change)
        return
    kinds = {"log": ("", "")}  # each with its fault and detail
    if play.facts.marked("second-softmax"):
        kinds["double-softmax"] = "double-softmax", ""
    kinds["probability"] = "no-log", "It is the probability itself."
    kinds["logit"] = "no-log", "It is the raw logit."
    for kind, (fault, detail) in kinds.items():
        link = _link(kind, rows.output, action)
        weights, entropy, misfit = _along(link, rows)
        if misfit < 1e-3:
            measurable = np.linalg.norm(link.direction, axis=1) > 1e-3
            reading = Reading(rows, weights, measurable, weights == 0, entropy, None, fault, detail)
            yield from _with_and_without_ratio(reading, link.score - _link(kind, played, action).score)


def weights_as_given(play: Play, rows: Rows) -> Given:
    action = actions_in_loss(play, rows)
    played = play.output_at(rows.step)
    if not play.facts.choices:
        change = _log_density(rows.output, action) - _log_density(played, action)
        return Given(-rows.gradient[:, 0], np.zeros(len(change)), np.exp(change))
    link = _link("log", rows.output, action)
    weights, entropy, _ = _along(link, rows)
    return Given(weights, entropy, np.exp(link.score - _link("log", played, action).score))


def gaussian_bonuses(play: Play, rows: Rows) -> NDArray:
    """The entropy bonus in each row's loss. For a Gaussian the recorder takes it apart from the weight."""
    return -rows.gradient[:, play.facts.dimensions :].mean(axis=1)


def gets_no_weight(play: Play, rows: Rows) -> bool:
    """Whether the gradients hold nothing but, at most, an entropy bonus."""
    rows = rows.where(rows.step >= 0)
    if len(rows.step) < 50:
        return False
    weights, entropy, _ = weights_as_given(play, rows)
    rest = weights * rows.update_size
    rest -= entropy * (rest @ entropy) / (entropy @ entropy + 1e-300)
    return bool(np.abs(rest).max() < 1e-6)


def _log_density(output: NDArray, action: NDArray) -> NDArray:
    mean, spread = np.split(output, 2, axis=1)
    return np.sum(-0.5 * ((action - mean) / spread) ** 2 - np.log(spread), axis=1)


def _along(link: Link, rows: Rows) -> tuple[NDArray, NDArray, float]:
    """The gradient's and the entropy's parts along the link, and the share that neither explains."""
    length = np.sum(link.direction**2, axis=1) + 1e-300
    weights = -np.sum(rows.gradient * link.direction, axis=1) / length
    entropy = np.sum(link.entropy * link.direction, axis=1) / length
    rest = -rows.gradient - weights[:, None] * link.direction
    across = link.entropy - entropy[:, None] * link.direction
    update = group_ids(rows.update)
    bonus = np.bincount(update, np.sum(rest * across, 1)) / (
        np.bincount(update, np.sum(across**2, 1)) + 1e-20
    )
    misfit = np.linalg.norm(rest - bonus[update, None] * across) / (np.linalg.norm(rows.gradient) + 1e-300)
    return weights, entropy, float(misfit)


def _with_and_without_ratio(reading: Reading, change: NDArray) -> Iterator[Reading]:
    """`change` is that in log π since the step was played. If there is any, PPO's ratio may be a factor."""
    if np.abs(change[reading.measurable]).max(initial=0) > 1e-3:
        ratio = np.exp(np.clip(np.nan_to_num(change), -30, 30))
        entropy = None if reading.entropy is None else reading.entropy / ratio
        yield replace(
            reading, weights=reading.weights / ratio, silent=_silent(reading), entropy=entropy, ratio=ratio
        )
    yield reading


def _silent(reading: Reading) -> NDArray:
    """The rows whose weight is nothing, or only the entropy bonus, which is then the same for many."""
    weights, entropy, size = reading.weights, reading.entropy, reading.rows.update_size
    silent = weights == 0
    if entropy is None or silent.mean() > 0.01:
        return silent
    clear = np.abs(entropy) > 1e-2
    for factor in (size, np.ones(len(size))):
        bonuses = np.sort((weights * factor)[clear] / entropy[clear])
        alike = np.searchsorted(bonuses, bonuses + 1e-4 * np.abs(bonuses), "right") - np.arange(len(bonuses))
        if alike.max(initial=0) >= max(4, 0.005 * len(bonuses)):
            bonus = bonuses[alike.argmax() + alike.max() // 2]
            found = np.abs(weights * factor - bonus * entropy) < 1e-4 * abs(bonus) * (np.abs(entropy) + 0.1)
            silent = max(silent, found, key=np.sum)
    return silent
