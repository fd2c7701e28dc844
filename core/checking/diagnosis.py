"""From a trace to a verdict. A fault is named only on evidence; all else is left unexplained."""

import numpy as np

from ..errors import Refusal
from ..experiments.parallel import Watcher
from . import habits
from .critic import check_critic
from .method import settings_seen
from .optimiser import POLICY, check_optimiser, trained, why_unchanged
from .picture import weights_of
from .play import Play, Rows
from .policy import ACTION_VALUES, check_policy, is_ppo, line_of
from .readings import gets_no_weight
from .report import Check
from .trace import Facts, Trace

_STOPS = {
    "time": "before the time limit",
    "steps": "within the limit on steps",
    "size": "before the trace was full",
    "ended": "before the program ended",
}


def diagnose(trace: Trace, *, watch: Watcher | None = None) -> Check:
    facts, check = trace.facts, Check(trace.facts.program)
    if facts.stopped == "spaces":
        raise Refusal(
            f"The environment has {facts.spaces}. Pole Lab checks vector observations, "
            "with discrete or Gaussian actions."
        )
    if why := _why_unreadable(trace):
        check.unconfirmed.append(why)
        return check
    with np.errstate(all="ignore"):
        _diagnose(Play(trace, watch), check)
    return check


def _why_unreadable(trace: Trace) -> str:
    facts, steps, passes, gradients = trace.facts, trace.steps, trace.passes, trace.gradients
    if not len(steps.clock):
        if mark := facts.marked("question"):
            return f"It trained nothing after an empty answer to `{mark.code}`. Put your answer in its place."
        return f"No Gymnasium environment was stepped {_STOPS.get(facts.stopped, 'at all')}."
    if facts.marked("action-value") and (facts.marked("action-has-gradient") or not facts.heads_of("mean")):
        raise Refusal(ACTION_VALUES)
    if not trace.of_role("policy", "distribution").any():
        needed = "an nn.Linear with one output for each action" if facts.choices else "a torch Normal"
        return f"No policy was found. It must take the observation into an nn.Linear, and end in {needed}."
    numbers = steps.seen, steps.reached, steps.reward, steps.action, passes.state, passes.output
    if not all(np.isfinite(each).all() for each in numbers) or np.isinf(gradients.value).any():
        return "Some observations, rewards, outputs or gradients are not finite numbers."
    return ""


def _diagnose(play: Play, check: Check) -> None:
    facts = play.facts
    rows = play.rows("policy", "distribution")
    if _has_fault_that_hides_others(play, rows, check):
        check.unconfirmed.append("Nothing more can be checked until that is mended.")
        return
    if why := _why_unmatched(play, rows):
        check.unconfirmed.append(why)
        return
    check_optimiser(facts, check)
    rows = rows.where(rows.step >= 0)
    complete = _complete(facts, rows)
    policy = check_policy(play, rows, complete, check)
    values = _complete(facts, play.rows("value"))
    critic = check_critic(play, values.where(np.isfinite(values.gradient[:, 0])), policy, check)
    check.method |= settings_seen(play, complete, policy, critic, check.has("broadcast"))
    check.weights = weights_of(play, complete, policy, check)


def _has_fault_that_hides_others(play: Play, rows: Rows, check: Check) -> bool:
    facts = play.facts
    if mark := facts.marked("batch-softmax"):
        check.add("softmax-axis", mark, f"It has {mark.detail}.")
    if detail := habits.stale_state(play, rows):
        check.add("stale-state", facts.marked("play"), detail)
    if np.isnan(rows.gradient).any() and (mark := facts.marked("crossed-subtract", of=("policy",))):
        check.add("broadcast", mark, f"Shapes {mark.detail}.")
    if is_ppo(facts) and facts.marked("exp") and gets_no_weight(play, rows):
        check.add(
            "ratio-always-one", line_of(facts, "ratio-always-one"), "With both attached, no gradient is left."
        )
    is_seen = not facts.marked("past-density", "action-has-gradient")
    if is_seen and not (check.faults or trained(facts, *POLICY)) and (why := why_unchanged(facts, *POLICY)):
        check.add("no-update", facts.marked("update", "backward", "play"), f"The policy {why}.")
    return bool(check.faults)


def _why_unmatched(play: Play, rows: Rows) -> str:
    facts = play.facts
    if facts.marked("action-has-gradient"):
        return "The action given to log_prob carries a gradient, as it does after rsample() without detach()."
    most = max((head.moves for head in facts.heads_of(*POLICY)), default=0)
    if sum(head.moves > max(1, most / 2) for head in facts.heads_of(*POLICY)) > 1:
        return "Two networks with an output for each action are trained, so the policy cannot be told apart."
    if len(rows.step) and not rows.gradient.any():
        return "Every gradient that reaches the policy is 0."
    if not len(rows.step) or not trained(facts, *POLICY):
        if any(head.changed for head in facts.heads_of(*POLICY)):
            return "The policy is changed by hand, and not by a torch.optim optimiser."
        if not facts.choices and facts.marked("update"):
            return "No gradient reached a Normal's log_prob. A hand-written density cannot be checked."
        return f"The policy was not updated {_STOPS.get(facts.stopped, 'while it was recorded')}."
    if np.isnan(rows.gradient).any():
        return "Some of the policy's gradients are not numbers."
    if np.bincount(play.shown, minlength=play.state_count)[rows.state].max() > 1:
        return "The same state occurs at several steps, so training rows cannot be matched to them."
    lost = (rows.step < 0) & rows.gradient.any(axis=1)
    if lost.any() or np.all(rows.step < 0) or np.any(play.acted[rows.step[rows.step >= 0]] < 0):
        return "The policy is trained on states that could not be matched to the steps that it played."
    return ""


def _complete(facts: Facts, rows: Rows) -> Rows:
    """Without the batch that the recording stopped in, unless that is the only one."""
    is_earlier = rows.batch < rows.batch.max(initial=0)
    was_interrupted = facts.stopped in ("mid-batch", "time", "size")
    return rows.where(is_earlier) if was_interrupted and is_earlier.any() else rows
