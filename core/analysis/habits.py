"""What a policy does, in a sentence, going by the states that it really visits."""

import numpy as np

from ..experiments.evaluation import evaluate
from ..experiments.parallel import Watcher, spread
from ..experiments.policy import Policy
from ..tasks import TASKS

SURE = 0.9


def habits(policy: Policy, *, watch: Watcher | None = None) -> str:
    task = TASKS[policy.task]
    [played] = spread(lambda each: evaluate(each, record=True), [policy], watch)
    steps = played.steps
    score = f"This policy scores {played.mean:,.0f}."
    if task.actions.is_continuous:
        mean, sigma = steps["pi"].T
        at_limit = np.mean(np.abs(mean) >= task.actions.values[-1])
        return (
            f"{score} It asks for the strongest action in {at_limit:.0%} of its steps, and its spread σ "
            f"averages {sigma.mean():.2f}."
        )
    alike = np.mean(task.controller.act(task.observe(steps["state"])) == steps["pi"].argmax(axis=1))
    sure = np.mean(steps["pi"].max(axis=1) >= SURE)
    return (
        f"{score} It favours the same action as a classical controller in {alike:.0%} of its steps, and is "
        f"nearly sure (P ≥ {SURE}) in {sure:.0%}."
    )
