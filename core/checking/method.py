"""The settings that a trace shows, under the names that Pole Lab's own settings have."""

from typing import Any

import numpy as np

from .advantages import Account
from .fitting import TOLERANCE
from .optimiser import POLICY, trained
from .play import Play, Rows, group_ids
from .policy import entropy_bonuses
from .readings import gaussian_bonuses, weights_as_given


def settings_seen(
    play: Play, rows: Rows, policy: Account | None, critic: Account | None, is_broadcast: bool
) -> dict[str, Any]:
    facts = play.facts
    method: dict[str, Any] = {"environment": facts.environment or None, "max_steps": facts.step_cap}
    method["actions"] = "discrete" if facts.choices else "gaussian"
    sound = (each for each in (policy, critic) if each and not each.fit.estimator.fault)
    if account := next(sound, policy):
        method["gamma"] = _rounded(account.gamma)
    if policy:
        method["gae_lambda"] = None if policy.gae_lambda is None else round(policy.gae_lambda, 3)
        method |= _of_loss(play, policy)
        if is_broadcast:  # which can be explained only where it has averaged the baseline away
            method["baseline"] = True
            if policy.gae_lambda is None:
                method["gae_lambda"] = 1.0
    elif critic and is_broadcast:
        method |= _of_broadcast_loss(play, rows, critic)
    method |= _of_batches(play, rows)
    if head := trained(facts, *POLICY):
        method |= {"optimiser": head.optimiser.lower(), "learning_rate": head.rate, "hidden": head.widths}
        method |= {"optimiser_epsilon": head.epsilon or None, "activation": facts.activation or None}
        first_batch = rows.where(rows.batch == rows.batch.min())
        uses = head.first_updates * len(first_batch.step) / len(np.unique(first_batch.update))
        if head.first_updates > 1 and (epochs := round(uses / len(np.unique(first_batch.step)))):
            method |= {"epochs": epochs, "minibatches": round(head.first_updates / epochs)}
    if head := trained(facts, "value"):
        method |= {"critic_learning_rate": head.rate, "huber_loss": facts.huber}
    method["max_grad_norm"] = facts.max_grad_norm
    return {name: value for name, value in method.items() if value is not None}


def _rounded(gamma: float) -> float:
    """To three decimals, unless a fourth is clearly there."""
    return round(gamma, 3 if abs(gamma - round(gamma, 3)) < 2e-4 else 4)


def _of_loss(play: Play, account: Account) -> dict[str, Any]:
    found, size = account.fit, account.fit.reading.rows.update_size
    # The weights' scale is near 1 in a summed loss, and near 1 / size in a mean.
    if account.is_standardised:
        scale = np.nanstd(found.due)
    else:
        per_reward = np.nanmedian(1 / np.abs(found.per_group["weight"] * found.factor))
        scale = per_reward / (account.reward_scale or 1)
    is_summed = bool(abs(np.log(scale)) < abs(np.log(scale * np.median(size))))
    bonuses = entropy_bonuses(play, account) * (1 if is_summed else size)
    bonus = np.median(bonuses[np.isfinite(bonuses)]) if np.isfinite(bonuses).any() else 0.0
    return _loss_settings(account, is_summed, bonus)


def _of_broadcast_loss(play: Play, rows: Rows, critic: Account) -> dict[str, Any]:
    """A broadcast averages each update's advantages, or only their baselines. If it does that to the
    critic's errors, they are the advantages that the program meant to use."""
    if critic.fit.scaling.shift:  # standardised targets have the same mean, whatever they are
        return {}
    errors = np.full(play.count, np.nan)
    errors[critic.fit.reading.rows.step] = critic.fit.advantage * (critic.reward_scale or 1)
    update, size = group_ids(rows.update), rows.update_size
    errors, values = errors[rows.step], play.value[rows.step]
    mean_error, mean_value = (np.bincount(update, each)[update] / size for each in (errors, values))
    weights, entropy, _ = weights_as_given(play, rows)
    for due in (mean_error, errors + values - mean_value):
        # A sum may hold a bonus once or N times, so a bonus is looked for only in a mean.
        losses = [(False, 0.0), (True, 0.0)]
        if play.facts.choices:
            losses.append((False, (weights * size - due) @ entropy / (entropy @ entropy + 1e-300)))
        elif seen := np.median(gaussian_bonuses(play, rows) * size):
            losses = [(False, seen)]
        for is_summed, bonus in losses:
            given = weights / size if is_summed else weights * size
            if np.linalg.norm(given - due - bonus * entropy) < TOLERANCE * np.linalg.norm(due):
                gae_lambda = round(critic.gae_lambda or 0.0, 3)
                return _loss_settings(critic, is_summed, bonus) | {"gae_lambda": gae_lambda}
    return {}


def _loss_settings(account: Account, is_summed: bool, bonus: float) -> dict[str, Any]:
    return {
        "baseline": account.has_baseline,
        "standardise": account.is_standardised,
        "summed_loss": is_summed,
        "entropy_bonus": float(f"{bonus:.2g}") + 0.0,  # never −0
        "reward_scale": account.reward_scale and float(f"{account.reward_scale:.3g}"),
        "shaped_rewards": account.is_shaped,
    }


def _of_batches(play: Play, rows: Rows) -> dict[str, Any]:
    batch = group_ids(rows.batch)
    step_batch, step = np.unique([batch, rows.step], axis=1)
    steps, envs = np.bincount(step_batch), len(np.unique(play.steps.stream[step]))
    ends = np.bincount(step_batch, play.ended[step])
    episodes = np.bincount(np.unique([step_batch, play.episode[step]], axis=1)[0])
    is_by_episode = np.all(ends == episodes) and np.ptp(episodes) == 0
    if is_by_episode and (len(episodes) > 1 or _next_batch_is_alike(play, rows.batch[0])):
        return {"envs": envs, "episodes_per_update": int(episodes[0])}
    return {
        "envs": envs,
        "rollout_steps": int(steps.max()) // envs,
        "update_at_episode_end": bool(episodes.max() == 1),
    }


def _next_batch_is_alike(play: Play, first_end: int) -> bool:
    """One batch of whole episodes may have been counted in episodes or in steps. The next one tells."""
    trace = play.trace
    second_end = np.searchsorted(trace.steps.clock, trace.gradients.update.max())
    ends = play.order[play.ended]
    return second_end == first_end or np.sum(ends < second_end) == 2 * np.sum(ends < first_end)
