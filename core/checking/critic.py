"""The critic's side. The gradient at V is its error, which is an advantage too, so the same fit serves."""

from collections.abc import Iterator

import numpy as np

from .advantages import Account, explain
from .fitting import Reading
from .optimiser import trained, why_unchanged
from .play import Play, Rows
from .policy import line_of
from .report import Check


def check_critic(play: Play, rows: Rows, policy: Account | None, check: Check) -> Account | None:
    facts, head = play.facts, trained(play.facts, "value")
    if head is None:
        if policy and policy.gae_lambda is not None:
            if why := why_unchanged(facts, "value"):
                check.add("no-update", facts.marked("update"), f"The critic {why}.")
            else:
                check.unconfirmed.append("The critic is used, but no optimiser was seen to train it.")
        return None
    played = rows.where(rows.step >= 0)
    plain = Reading(
        played, -played.gradient[:, 0], np.ones(len(played.step), bool), played.gradient[:, 0] == 0
    )
    account = explain(play, [plain]) if len(played.step) else None
    is_attached = bool(rows.gradient[rows.step < 0].any())
    if not account and is_attached and policy:
        account = explain(play, _without_next_state(play, played, policy.gamma))
    if account and not account.has_baseline:
        account = None

    crossed = facts.marked("crossed-subtract", "crossed-add", "crossed-multiply", of=("value",))
    weighted = facts.marked("weighted-by-critic")
    if crossed and (not account or account.fit.scaling.shift):
        check.add("value-broadcast", crossed, f"Shapes {crossed.detail}.")
    if weighted and not account:
        check.add("advantage-not-detached", weighted)
    if not account:
        unknown = "The critic's errors match no known target."
        check.leave_unexplained("The critic's targets", unknown, "value-broadcast", "advantage-not-detached")
        return None

    if account.is_descending != head.ascends:
        check.add(
            "sign", facts.marked("subtract", "backward", of=("value", "policy+value")), "It is the critic's."
        )
    for fault, detail in account.faults.items():
        check.add(fault, line_of(facts, fault), f"{detail} This is in the critic's target.".strip())
    if is_attached:
        check.note("target-not-detached")
    if account.is_standardised and not account.fit.scaling.own_value:
        check.note("target-standardised")
    if policy and not (policy.faults or account.faults) and abs(policy.gamma - account.gamma) > 2e-3:
        check.unconfirmed.append(f"The policy has γ {policy.gamma:.3g}, but the critic {account.gamma:.3g}.")
    check.gradients += len(played.step)
    check.confirmed.append(f"The targets of the critic's {len(played.step):,} gradients are explained.")
    return account


def _without_next_state(play: Play, rows: Rows, gamma: float) -> Iterator[Reading]:
    """With an attached one-step target, a state also gets −γ times the error of the step before it."""
    errors = -rows.gradient[:, 0]
    follows = (np.diff(rows.step) == 1) & (np.diff(rows.update) == 0) & (play.age[rows.step[1:]] > 0)
    for index in np.flatnonzero(follows):
        errors[index + 1] += round(gamma, 4) * errors[index]
    if np.any(own := np.abs(errors) > 1e-5 * np.abs(errors).max(initial=0)):
        yield Reading(rows.where(own), errors[own], own[own], ~own[own])
