"""What a gradient study says of the baseline, and which checkpoints have something to say."""

import numpy as np

from ..experiments.evaluation import evaluate
from ..experiments.experiment import Checkpoint, Run
from ..tasks import TASKS
from .gradients import BASELINE, MIN_TERMINATIONS, REFERENCE_EPISODES, TO_GO, Study, half_trained

SURE = 0.995  # a policy whose likeliest action has this probability, on average, hardly explores


def verdict(study: Study, episodes: int, checkpoint: Checkpoint) -> str:
    """The noise with a baseline against reward-to-go's. Both are in one unit, however vague that is."""
    noises = {each.estimator: each.noise for each in study.findings if each.episodes == episodes}
    without, with_one = noises[TO_GO], noises[BASELINE]
    change = f"from {without.value:.1f}× to {with_one.value:.1f}×"
    if with_one.high < without.low and with_one.value > 0:
        worth = (without.value / with_one.value) ** 2
        return f"A baseline cuts the noise {change}: one episode with it is worth {worth:,.1f} without."
    if without.high < with_one.low and without.value > 0:
        why = "This critic is untrained" if checkpoint.steps == 0 else "This critic is far out"
        return (
            f"A baseline raises the noise {change} here. {why}: its values are further from the returns "
            "than zero is, so subtracting them adds noise."
        )
    return "We cannot tell whether a baseline changes the noise here."


def why_vague(study: Study, checkpoint: Checkpoint) -> str:
    """Why there is almost no gradient to find."""
    task, ended = TASKS[checkpoint.policy.task], study.failures
    if ended is not None and ended < MIN_TERMINATIONS:
        event = "failed" if task.can_fail else "reached the goal"
        return f"{ended} of {REFERENCE_EPISODES:,} episodes {event}, so all actions look alike."
    played = evaluate(checkpoint.policy, 10, record=True)
    if (
        not task.actions.is_continuous
        and min(played.trail(i)["pi"].max(axis=1).mean() for i in range(10)) > SURE
    ):
        return "This policy is all but certain of every action, so it never tries another and cannot improve."
    return (
        f"The true gradient is so small beside the noise that {REFERENCE_EPISODES:,} episodes fix its "
        f"direction only to {study.reference_error:.0f}°."
    )


def last_learning(run: Run) -> int:
    """The index of the last checkpoint before the episodes around one first average a solved score."""
    around = (run.episode_returns[max(each.episodes - 5, 0) : each.episodes + 5] for each in run.checkpoints)
    are_solved = [len(scores) and scores.mean() >= TASKS[run.task].solved for scores in around]
    return max(int(np.argmax([*are_solved, True])) - 1, 0)


def livelier(run: Run, checkpoint: Checkpoint) -> int | None:
    """The index of a checkpoint that is likelier than this one to have a clear gradient."""
    choices = (min(half_trained(run), last_learning(run)), 0)
    return next((index for index in choices if run.checkpoints[index].steps < checkpoint.steps), None)
