"""Actor-critic (Sutton and Barto, 2018, chapter 13).

One idea on top of REINFORCE: do not wait for the return, ask the critic what the rest of the
episode is worth. With λ = 0 an action's advantage is the TD error,

    δₜ = rₜ + γ V(sₜ₊₁) − V(sₜ),

which is far less noisy than a return but only as right as the critic. It needs no finished
episode, so the policy can learn every few steps. With λ = 1 and whole episodes this is REINFORCE.
"""

from ...compute.jit import inlined, kernel
from ...nn.nets import Records
from ..learner import UNLIMITED, Learner, assign_credit, gather, improve, keeps_going, record
from ..losses import NO_CLIP
from ..returns import standardise


@inlined
def update(learner: Learner, batch: Records) -> None:
    hyper = learner.hyper
    assign_credit(learner, batch, hyper.gae_lambda)
    if hyper.standardise:
        standardise(batch, hyper.sample_deviation)

    improve(learner, batch, 1.0, NO_CLIP)
    record(learner, batch)


@kernel
def train(learner: Learner, pause_at: int) -> None:
    """Learn after every `rollout_steps` steps, and usually at the end of each episode."""
    episodes = 1 if learner.hyper.update_at_episode_end else UNLIMITED
    while keeps_going(learner, pause_at):
        batch = learner.buffer[: gather(learner, episodes)]
        update(learner, batch)
