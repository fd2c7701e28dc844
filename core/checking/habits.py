"""Faults that show without any fit: in the states shown, the actions taken and the data kept."""

import numpy as np
from scipy.special import log_softmax

from .play import Play, Rows, group_ids
from .readings import actions_in_loss


def stale_state(play: Play, rows: Rows) -> str:
    """What is wrong with the states that the policy is shown, if anything is."""
    first_seen = np.full(play.state_count, np.inf)
    np.minimum.at(first_seen, np.append(play.seen, play.reached), np.tile(play.steps.clock, 2))
    is_old = (play.shown != play.seen) & (first_seen[play.shown] < play.steps.clock)
    is_repeat = (play.shown == np.roll(play.shown, 1)) & (play.seen != np.roll(play.seen, 1))
    acts = play.acted >= 0
    later = acts & (play.age > 0)
    if np.mean(is_old & acts) > 0.5 or (later.sum() > 50 and is_repeat[later].all()):
        return "It acts on an earlier observation."
    starts = acts & (play.age == 0)
    if np.sum(is_old & starts) >= max(3, 0.5 * starts.sum()):
        return "After a reset, it acts on the last episode's final observation."
    moved = rows.where(np.count_nonzero(rows.gradient, axis=1) > 0)
    unplayed = np.isin(moved.state[moved.step < 0], play.reached)
    if unplayed.sum() >= 3 and unplayed.all() and not np.isin(moved.state, play.seen[play.age == 0]).any():
        return "It is trained on the state after each action."
    return ""


def acts_greedily(play: Play, rows: Rows) -> bool:
    """Whether every trained action was the likeliest, too often for that to be chance."""
    steps, first = np.unique(rows.step, return_index=True)
    output = play.output_at(steps)
    if not play.facts.choices:
        mean, spread = np.split(output, 2, axis=1)
        return len(steps) >= 20 and bool(
            np.all(np.abs(actions_in_loss(play, rows)[first] - mean) < 1e-4 * spread)
        )
    log_chance = log_softmax(output, axis=1).max(axis=1).sum()
    return bool(log_chance < -20 and np.all(play.steps.action[steps, 0] == output.argmax(axis=1)))


def takes_wrong_action(play: Play, rows: Rows) -> bool:
    """A program may relabel, clip or squash its actions on their way to the environment."""
    rows = rows.where(~np.isnan(rows.picked[:, 0]) & ~play.steps.idle[rows.step])
    taken = play.steps.action[rows.step]
    if len(taken) < 20:
        return False
    if not play.facts.choices:
        # Clipping and squashing keep the actions' order, and an unrelated action does not.
        ranked = np.take_along_axis(taken, np.argsort(rows.picked, axis=0), axis=0)
        changes = np.diff(ranked, axis=0)
        return bool(np.any(np.minimum(np.mean(changes > 0, axis=0), np.mean(changes < 0, axis=0)) > 0.2))
    if np.mean(rows.picked != taken) < 0.02:
        return False
    if group_ids(rows.picked[:, 0], taken[:, 0]).max() + 1 > len(np.unique(rows.picked)):
        return True
    # Each picked action always goes with one taken action. Which of the two did the policy draw?
    _, once = np.unique(rows.step, return_index=True)
    log_p = log_softmax(play.output_at(rows.step[once]), axis=1)
    is_taken, is_picked = (np.arange(play.facts.choices) == each[once] for each in (taken, rows.picked))
    return bool(is_taken.any(axis=1).all() and log_p[is_taken].sum() - log_p[is_picked].sum() > 7)


def old_share(rows: Rows) -> float:
    """The share of rows, after the first batch, whose steps an earlier batch had already used."""
    first_used = np.full(rows.step.max() + 1, rows.batch.max())
    np.minimum.at(first_used, rows.step, rows.batch)
    later = rows.batch > rows.batch.min()
    return float(np.mean(first_used[rows.step[later]] < rows.batch[later])) if later.any() else 0.0


def uses_per_step(rows: Rows) -> float:
    return len(rows.step) / (group_ids(rows.batch, rows.step).max() + 1)
