"""REINFORCE with a baseline (Williams, 1992).

Play whole episodes, then make each action more likely in proportion to how much better the
return after it was than expected:

    ∇J ≈ mean over steps of (Gₜ − V(sₜ)) ∇log π(aₜ|sₜ)

The whole episode's return G₀ can stand in for Gₜ, and another baseline for V(sₜ).
"""

from ...compute.jit import inlined, kernel
from ...nn.nets import Records
from ...tasks.task import RUNNING
from ..baselines import CRITIC, subtract_baseline
from ..learner import Learner, assign_credit, gather, improve, keeps_going, record
from ..losses import NO_CLIP
from ..returns import credit_rewards_to_go, credit_whole_episodes, standardise

MONTE_CARLO = 1.0  # the λ at which every target is the return itself


@inlined
def update(learner: Learner, batch: Records) -> None:
    hyper = learner.hyper
    assign_credit(learner, batch, MONTE_CARLO)  # Aₜ = Gₜ − V(sₜ)
    if not hyper.reward_to_go:
        credit_whole_episodes(batch)
        subtract_baseline(learner.baseline, batch)
    elif learner.baseline.kind != CRITIC:
        credit_rewards_to_go(batch)
        subtract_baseline(learner.baseline, batch)
    if hyper.standardise:
        standardise(batch, hyper.sample_deviation)

    improve(learner, batch, 1.0, NO_CLIP)
    record(learner, batch)


@kernel
def train(learner: Learner, pause_at: int) -> None:
    """Learn until the budget is spent, or pause once `pause_at` steps have been taken."""
    while keeps_going(learner, pause_at):
        batch = learner.buffer[: gather(learner, learner.hyper.episodes_per_update)]
        if batch[-1].outcome != RUNNING:  # an episode that the budget interrupts has no return
            update(learner, batch)
