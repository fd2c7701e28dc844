"""The catalogue: each mistake and each note, described once. The ids are public.

`checking` finds these in other programs, and `learning/mistakes` makes them on purpose.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..tasks import TASKS


class Need(NamedTuple):
    """What a mistake cannot be made without."""

    is_met: Callable[[Any], object]  # by a Config
    otherwise: str  # completes "It has no effect …"


_PPO = Need(lambda config: config.algorithm == "ppo", "outside PPO")
_SOFTMAX = Need(lambda config: not TASKS[config.task].actions.is_continuous, "with continuous actions")
_BONUS = Need(lambda config: config.entropy_bonus, "without an entropy bonus")
_TO_GO = Need(lambda config: config.reward_to_go or config.algorithm != "reinforce", "without reward-to-go")
_LIVE_CRITIC = Need(
    lambda config: config.algorithm != "ppo" and config.active_baseline is True,
    "unless the critic's output is part of the policy's loss",
)
_ENDS = Need(
    lambda config: TASKS[config.task].can_terminate or not config.bootstrap_cutoff or config.spans_episodes,
    "while each batch is one episode that is only cut off",
)


class Mistake(NamedTuple):
    title: str
    what: str  # what the program does
    why: str  # why that is wrong
    fix: str
    right: str  # a line of PyTorch
    wrong: str  # that line in the form of the mistake that Pole Lab makes
    sign: str  # the diagnostic to look at first
    needs: tuple[Need, ...] = ()


MISTAKES = {
    "sign": Mistake(
        "Wrong sign",
        "The update descends where it should ascend.",
        "An optimiser lowers the loss, so actions that did well become less likely.",
        "Minimise −log π × advantage, with the advantage as return − value.",
        right="loss = -(log_prob * advantage).mean()",
        wrong="loss = (log_prob * advantage).mean()",
        sign="entropy",
    ),
    "returns-reversed": Mistake(
        "Returns in reverse",
        "Each step gets another step's return, in reverse order.",
        "The steps just before a failure get the most credit, and the first steps the least.",
        "Sum the rewards from the last step backwards, then put the result back in time order.",
        right="returns.insert(0, G)  # going backwards in time",
        wrong="returns.append(G)  # going backwards in time",
        sign="explained_variance",
        needs=(_TO_GO,),
    ),
    "returns-misaligned": Mistake(
        "Misaligned returns",
        "A step's weight is not the return that followed it.",
        "An action can change only the rewards from its own step on, so others credit it wrongly.",
        "Use G[t] = r[t] + γ G[t + 1], where r[t] is the reward that action t earned.",
        right="G = rewards[t] + gamma * G",
        wrong="G = rewards[t - 1] + gamma * G",
        sign="value_loss",
    ),
    "episodes-bleed": Mistake(
        "Episodes run together",
        "Returns, advantages or the bootstrap run across an episode's end.",
        "Ending an episode then seems to cost nothing, since more reward appears to follow.",
        "After a failure, multiply the next value by 0. After any end, restart the running sum.",
        right="G = rewards[t] + gamma * G * (1 - done[t])",
        wrong="G = rewards[t] + gamma * G",
        sign="value_loss",
        needs=(_ENDS,),
    ),
    "broadcast": Mistake(
        "Broadcast in the policy's loss",
        "Every step is paired with every other step's weight.",
        "The weights average out, so good and bad actions are pushed alike.",
        "Give both tensors the shape (N,): squeeze the one that is (N, 1).",
        right="loss = -(torch.cat(log_probs) * advantage).mean()  # (N,) × (N,)",
        wrong="loss = -(torch.stack(log_probs) * advantage).mean()  # (N, 1) × (N,)",
        sign="gradient_norm",
    ),
    "value-broadcast": Mistake(
        "Broadcast in the critic's loss",
        "Every value is held against every step's target.",
        "The critic learns the batch's mean, and cannot tell good states from bad.",
        "Give the values and their targets the shape (N,): squeeze the one that is (N, 1).",
        right="value_loss = mse_loss(critic(states).squeeze(1), returns)",
        wrong="value_loss = mse_loss(critic(states), returns)",
        sign="explained_variance",
    ),
    "softmax-axis": Mistake(
        "Softmax over the batch",
        "The softmax runs over the batch, and not over the actions.",
        "The results are not one state's probabilities. With a batch of one, they are all 1.",
        "Use dim=-1.",
        right="probs = actor(state[None]).softmax(dim=-1)",
        wrong="probs = actor(state[None]).softmax(dim=0)",
        sign="gradient_norm",
        needs=(_SOFTMAX,),
    ),
    "double-softmax": Mistake(
        "Softmax twice",
        "Probabilities are used as logits.",
        "Logits between 0 and 1 keep the policy near random: of two actions, neither can pass 73%.",
        "Drop the first softmax, or pass its result as Categorical(probs=...).",
        right="pi = Categorical(probs=actor(states).softmax(-1))",
        wrong="pi = Categorical(logits=actor(states).softmax(-1))",
        sign="entropy",
        needs=(_SOFTMAX,),
    ),
    "no-log": Mistake(
        "No logarithm",
        "A probability or a raw logit stands where log π should.",
        "The logarithm makes up for how often an action is tried. Without it, habits reinforce themselves.",
        "Use Categorical(...).log_prob(action), or log_softmax.",
        right="log_prob = pi.log_prob(actions)",
        wrong="log_prob = pi.log_prob(actions).exp()",
        sign="gradient_norm",
    ),
    "wrong-action": Mistake(
        "Wrong action",
        "The log-probability is not that of the action taken.",
        "The reward is credited to an action that did not earn it.",
        "Store the action that went to env.step, and take the log-probability of that one.",
        right="log_prob[t] = pi[t].log_prob(actions[t])",
        wrong="log_prob[t] = pi[t].log_prob(actions[t - 1])",
        sign="entropy",
    ),
    "greedy-actions": Mistake(
        "Greedy actions",
        "Training always takes the likeliest action.",
        "The gradient assumes sampled actions. Without them, no other action is ever compared.",
        "Sample while training, and keep the arg-max for evaluation.",
        right="action = pi.sample()",
        wrong="action = pi.mode",
        sign="entropy",
    ),
    "stale-state": Mistake(
        "Stale state",
        "The policy sees a state other than the current one.",
        "It cannot learn which action suits a state that it is not shown.",
        "Store the state before the step, then set state = next_state, and do the same after a reset.",
        right="state, reward, *ends = env.step(action)",
        wrong="next_state, reward, *ends = env.step(action)",
        sign="explained_variance",
    ),
    "stale-data": Mistake(
        "Stale data",
        "Old episodes stay in the batch.",
        "These methods need steps from the current policy. Old ones pull it back towards its past.",
        "Empty every list and buffer after each update.",
        right="batch = batches[-1]",
        wrong="batch = concatenate(batches[-4:])",
        sign="gradient_norm",
    ),
    "stale-gradient": Mistake(
        "Gradients never cleared",
        "Gradients are not cleared between the optimiser's steps.",
        "Each step follows the sum of all past gradients, so it overshoots and cannot turn round.",
        "Call optimizer.zero_grad() before each backward().",
        right="optimiser.zero_grad(); loss.backward(); optimiser.step()",
        wrong="loss.backward(); optimiser.step()",
        sign="gradient_norm",
    ),
    "no-update": Mistake(
        "No update",
        "A network never changes.",
        "It keeps its random starting weights, however long it trains.",
        "Give the optimiser all its parameters, keep the loss attached to it, and call "
        "zero_grad(), backward() and step() in that order.",
        right="optimiser.step()",
        wrong="optimiser.step",
        sign="entropy",
    ),
    "advantage-not-detached": Mistake(
        "Advantage not detached",
        "The policy's loss also trains the critic's output.",
        "The critic can lower that loss by misjudging states, which pulls it away from the returns.",
        "Use advantage.detach() in the policy's loss.",
        right="advantage = returns - values.detach()",
        wrong="advantage = returns - values",
        sign="value_loss",
        needs=(_LIVE_CRITIC, _TO_GO),
    ),
    "ratio-always-one": Mistake(
        "Ratio always 1",
        "PPO's old probabilities are recomputed, so its ratio is always 1.",
        "The clip never acts, and nothing limits how far one batch moves the policy.",
        "Store each log-probability when the action is taken, and keep it through all epochs.",
        right="ratio = (log_prob - old_log_prob).exp()",
        wrong="ratio = (log_prob - log_prob.detach()).exp()",
        sign="clip_fraction",
        needs=(_PPO,),
    ),
    "clip-wrong": Mistake(
        "Wrong clip",
        "PPO's clip stops the wrong steps.",
        "It should stop only those that have already moved far enough in the direction that they favour.",
        "Minimise −min(ratio × A, clamp(ratio, 1 − ε, 1 + ε) × A).",
        right="gain = torch.min(ratio * advantage, clipped * advantage)",
        wrong="gain = torch.max(ratio * advantage, clipped * advantage)",
        sign="approx_kl",
        needs=(_PPO,),
    ),
    "entropy-sign": Mistake(
        "Entropy punished",
        "Entropy is punished, and not rewarded.",
        "The policy is pushed to settle on an action before it has tried the others.",
        "Subtract the entropy term from the loss.",
        right="loss = loss - bonus * pi.entropy().mean()",
        wrong="loss = loss + bonus * pi.entropy().mean()",
        sign="entropy",
        needs=(_BONUS,),
    ),
}

# These leave a program correct.
NOTES = {
    "cut-off-as-failure": "An episode that is cut off counts as a failure: nothing stands in for its future.",
    "batch-end-as-failure": "The end of a batch counts as a failure: nothing stands in for what follows.",
    "bootstrap-from-last-state": "A batch is bootstrapped from its last state, and not from the one after.",
    "last-step-unused": "The last step of each batch gets an advantage of 0, and its reward is not used.",
    "step-cap-ignored": "The step cap is ignored: play goes on after `truncated`.",
    "learns-from-resets": "It learns from the steps that only reset a vector environment.",
    "target-not-detached": "The critic's target is not detached, so the next state's value is trained too.",
    "target-standardised": "The critic's target is built from standardised advantages, not from returns.",
    "whole-episode-returns": "Every step gets its whole episode's return. That is unbiased, but noisy.",
    "batch-reused": "Each batch is used several times, with no clipped ratio to limit the change.",
}
