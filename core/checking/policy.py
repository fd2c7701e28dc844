"""The policy's side: its actions, the weight of each step, PPO's ratio and clip, and the entropy bonus."""

import numpy as np
from numpy.typing import NDArray

from ..errors import Refusal
from . import habits
from .advantages import Account, explain
from .clipping import read_clip
from .optimiser import POLICY, trained
from .play import Play, Rows
from .readings import gaussian_bonuses, policy_readings, weights_as_given
from .recorder.launch import REACH
from .report import Check
from .trace import Facts, Mark

_IN_LOSS = ("policy", "policy+value")
_IN_RETURNS = ("returns-reversed", "returns-misaligned", "episodes-bleed")
ACTION_VALUES = f"This program learns action values, as DQN, DDPG and SAC do. {REACH}"


def line_of(facts: Facts, fault: str) -> Mark | None:
    """Where to look for a fault that a fit has found."""
    if fault in _IN_RETURNS:
        return facts.marked("discount") or facts.marked("multiply", "backward", of=_IN_LOSS)
    kinds = {
        "sign": ("multiply",),
        "double-softmax": ("second-softmax",),
        "no-log": ("pick", "multiply"),
        "wrong-action": ("pick", "multiply"),
        "ratio-always-one": ("exp", "clamp"),
        "clip-wrong": ("choose", "clamp"),
    }
    return facts.marked(*kinds.get(fault, ()), "backward", of=_IN_LOSS) or facts.marked("update")


def is_ppo(facts: Facts) -> bool:
    return all(facts.marked(what, of=_IN_LOSS) for what in ("clamp", "choose"))


def check_policy(play: Play, rows: Rows, complete: Rows, check: Check) -> Account | None:
    """`complete` leaves out a batch that the recording stopped in."""
    facts = play.facts
    account = explain(play, policy_readings(play, complete))
    if not account and facts.choices and np.mean(np.count_nonzero(rows.gradient, axis=1) == 1) > 0.9:
        raise Refusal(ACTION_VALUES)
    _check_habits(play, rows, account is not None, check)
    crossed = facts.marked("crossed-subtract", of=("policy",)) or facts.marked(
        "crossed-multiply", of=_IN_LOSS
    )
    if crossed and (not account or (trained(facts, "value") and not account.has_baseline)):
        check.add("broadcast", crossed, f"Shapes {crossed.detail}.")
    is_clipped = is_ppo(facts)
    has_critic = bool(trained(facts, "value"))
    if account and not check.has("broadcast"):
        has_critic = account.gae_lambda is not None
    check.method["algorithm"] = "ppo" if is_clipped else "actor-critic" if has_critic else "reinforce"
    if not account:
        if second := facts.marked("second-softmax"):
            check.add("double-softmax", second)
        unknown = "The policy's weights match no known way of summing the rewards."
        check.leave_unexplained("The policy's weights", unknown, "broadcast", "wrong-action")
        return None

    head = trained(facts, *POLICY)
    is_maximised = bool(head and head.ascends)  # as with Adam(maximize=True)
    if account.is_descending != is_maximised:
        check.add("sign", line_of(facts, "sign"), "It is the policy's.")
    for fault, detail in account.faults.items():
        check.add(fault, line_of(facts, fault), detail)
    check.note(*account.notes)
    check.gradients += len(complete.step)
    check.confirmed.append(f"The weights of the policy's {len(complete.step):,} gradients are explained.")
    _check_ratio(play, account, is_clipped, check)
    _check_entropy(play, account, is_maximised, check)
    if facts.marked("past-density"):
        check.unconfirmed.append("The Gaussian's mean also reaches the loss by a way other than log_prob.")
    return account


def _check_habits(play: Play, rows: Rows, is_explained: bool, check: Check) -> None:
    facts = play.facts
    if habits.acts_greedily(play, rows):
        check.add("greedy-actions", facts.marked("play"))
    if habits.takes_wrong_action(play, rows):
        check.add("wrong-action", line_of(facts, "wrong-action"))
    old = habits.old_share(rows)
    if old > (0.1 if is_explained else 0.4):
        detail = f"{old:.0%} of later batches had been used before."
        check.add("stale-data", line_of(facts, "stale-data"), detail)
    elif old > 0.1:
        check.unconfirmed.append("Some steps are used in more than one batch.")


def _check_ratio(play: Play, account: Account, is_clipped: bool, check: Check) -> None:
    facts, reading = play.facts, account.fit.reading
    rows, is_reused = reading.rows, habits.uses_per_step(reading.rows) > 1.5
    silent = reading.silent & reading.measurable & ~play.steps.idle[rows.step]
    if reading.ratio is None:
        has_moved = np.ptp(weights_as_given(play, rows).ratio) > 0.1
        if is_clipped and has_moved and (is_reused or facts.marked("exp")):
            check.add("ratio-always-one", line_of(facts, "ratio-always-one"))
        elif is_reused:
            check.note("batch-reused")
        if np.any(np.abs(account.fit.due[silent]) > 1e-3 * np.nanmax(np.abs(account.fit.due))):
            check.unconfirmed.append("Some steps get no weight, for no known reason.")
        return
    check.method["algorithm"] = "ppo"
    clip, has_clamp = read_clip(account, reading.ratio, silent), facts.marked("clamp", of=_IN_LOSS)
    if clip.finding == "right":
        check.method["clip"] = clip.range
        check.confirmed.append("PPO's ratio and clip are right in later epochs.")
    elif clip.finding == "wrong" and has_clamp:
        check.add("clip-wrong", line_of(facts, "clip-wrong"), clip.detail)
    elif clip.finding == "absent" and facts.marked("choose", of=_IN_LOSS):
        check.add("clip-wrong", line_of(facts, "clip-wrong"), "It stops none, however far the ratio moves.")
    elif clip.finding == "absent":
        check.note("batch-reused")
    elif clip.finding == "unreached":
        check.unconfirmed.append("No step was clipped, so PPO's clip could not be tested.")
    else:
        check.unconfirmed.append("The steps that get no weight do not match PPO's clip.")


def entropy_bonuses(play: Play, account: Account) -> NDArray:
    """The bonus in each row's loss, which is NaN where it does not show."""
    found, rows = account.fit, account.fit.reading.rows
    if not play.facts.choices:
        return gaussian_bonuses(play, rows)
    if "entropy" not in found.free:
        return np.zeros(len(rows.step))
    return -found.per_group["entropy"] / found.per_group["weight"] / found.factor


def _check_entropy(play: Play, account: Account, is_maximised: bool, check: Check) -> None:
    bonuses = entropy_bonuses(play, account) * (-1 if is_maximised else 1)
    bonuses = bonuses[np.isfinite(bonuses)]
    is_punished = np.mean(bonuses < 0) if len(bonuses) else 0
    # Where the whole loss has the wrong sign, mending that mends this too.
    if is_punished > 0.8 and account.is_descending == is_maximised:
        facts = play.facts
        check.add("entropy-sign", facts.marked("joins-entropy", "entropy") or line_of(facts, "entropy-sign"))
    elif 0.3 < is_punished <= 0.8:
        check.unconfirmed.append("The entropy's part in the loss changes sign.")
