"""One learner with many habits, right and wrong: `agent.py reinforce|a2c|ppo [habit ...]`.

Each id of the catalogue is a habit. γ is 0.97, λ 0.9, the clip 0.15 and the entropy bonus 0.02.
"""

import sys
import threading

import gymnasium as gym
import torch
from torch import nn
from torch.distributions import Bernoulli, Categorical, Normal

ALGORITHM, *HABITS = sys.argv[1:]
has = set(HABITS).__contains__
GAMMA, LAMBDA = 0.97, 0.0 if has("td") else 0.9
torch.manual_seed(len(HABITS))
env = gym.make("Pendulum-v1" if has("gaussian") else "Acrobot-v1" if has("acrobot") else "CartPole-v1")
observed, outputs = env.observation_space.shape[0], 1 if has("coin") else getattr(env.action_space, "n", 1)
actor = nn.Sequential(nn.Linear(observed, 16), nn.Tanh(), nn.Linear(16, outputs))
critic = nn.Sequential(nn.Linear(observed, 16), nn.Tanh(), nn.Linear(16, 1))
log_sigma = nn.Parameter(torch.zeros(1))
parameters = [*actor.parameters(), *critic.parameters(), log_sigma]
optimiser = torch.optim.Adam(parameters, lr=0.002, maximize=has("maximise"))


def given(observation):
    return torch.as_tensor(observation / 2 + 0.1 if has("scaled-inputs") else observation)


def distribution(states):
    output = actor(states)
    if has("gaussian"):
        return Normal(output, log_sigma.exp())
    if has("coin"):
        return Bernoulli(output[..., 0].sigmoid())
    if has("temperature"):
        return Categorical(logits=output.relu() / 0.7)
    if has("softmax-axis") and output.dim() == 2:
        return Categorical(output.softmax(0))
    return Categorical(logits=output.softmax(-1) if has("double-softmax") else output)


def log_probability(states, actions):
    if has("by-hand"):
        return actor(states).log_softmax(-1).gather(-1, actions[:, None])[:, 0]
    if has("wrong-action"):
        actions = distribution(states).sample()
    log_p = distribution(states).log_prob(actions)
    return log_p.sum(-1) if has("gaussian") else log_p.exp() if has("no-log") else log_p


def advantages_of(steps):
    """Without a critic, that is
    r + GAMMA * the next step's return."""
    total, result = 0.0, []
    rewards = [step[2] for step in steps]
    if has("returns-misaligned"):
        rewards = [*rewards[1:], 0.0]
    for (state, _, _, reached, failed, ended), reward in zip(steps[::-1], rewards[::-1], strict=True):
        if ended and not has("episodes-bleed"):
            total = 0.0
        if ALGORITHM == "reinforce":
            total = reward + GAMMA * total
        else:
            future = 0.0 if failed and not has("unmasked") else critic(reached).item()
            total = reward + GAMMA * future - critic(state).item() + GAMMA * LAMBDA * total
        result.append(total)
    return torch.tensor(result if has("returns-reversed") else result[::-1], dtype=torch.float32)


def learn(steps):
    states, actions = (torch.stack([step[part] for step in steps]) for part in (0, 1))
    with torch.no_grad():
        advantages, old = advantages_of(steps), log_probability(states, actions)
        targets = advantages + critic(states)[:, 0]
    if has("last-unused"):
        advantages = torch.cat([advantages_of(steps[:-1]), torch.zeros(1)])
        targets = advantages + critic(states)[:, 0].detach()
    if has("faded"):
        advantages = advantages * GAMMA ** torch.arange(len(steps))
    if has("ranks"):  # a method that the checker does not know
        advantages = advantages.argsort().argsort().float()
    epochs, parts = (10, 1) if has("many-epochs") else (2, 2) if ALGORITHM == "ppo" else (1, 1)
    for rows in [rows for _ in range(epochs) for rows in torch.randperm(len(steps)).chunk(parts)]:
        weights, values = advantages[rows], critic(states[rows])[:, 0]
        if has("advantage-not-detached"):
            weights = targets[rows] - values
        if has("broadcast-baseline"):
            weights = targets[rows] - values.detach()[:, None]
        if has("centred"):
            weights = weights - weights.mean()
        if has("standardise"):
            weights = (weights - weights.mean()) / (weights.std() + 1e-8)
        log_p = log_probability(states[rows], actions[rows])
        if ALGORITHM == "ppo":
            ratio = (log_p - (log_p.detach() if has("ratio-always-one") else old[rows])).exp()
            choose = torch.max if has("clip-wrong") else torch.min
            gain = choose(ratio * weights, ratio.clamp(0.85, 1.15) * weights)
        else:
            gain = (log_p[:, None] if has("broadcast") else log_p) * weights
        loss = gain.mean() if has("sign") else -gain.mean()
        if has("summed"):
            loss = loss * gain.numel()
        if ALGORITHM != "reinforce":
            entropy = distribution(states[rows]).entropy().mean()
            loss = loss + (0.02 if has("entropy-sign") else -0.02) * entropy
            target = targets[rows]
            if has("attached-target"):
                reward, alive = (torch.tensor([steps[row][part] for row in rows]).float() for part in (2, 4))
                target = (
                    reward + GAMMA * (1 - alive) * critic(torch.stack([steps[row][3] for row in rows]))[:, 0]
                )
            error = nn.functional.smooth_l1_loss if has("huber") else nn.functional.mse_loss
            loss = loss + error(values[:, None] if has("value-broadcast") else values, target)
        if not has("stale-gradient"):
            optimiser.zero_grad()
        (-loss if has("maximise") else loss).backward()
        if has("no-update"):
            optimiser.zero_grad()
        optimiser.step()


def evaluate():
    test = gym.make(env.spec.id)
    observation, ended = test.reset(seed=0)[0], False
    while not ended:
        observation, _, failed, cut, _ = test.step(actor(given(observation)).argmax().item())
        ended = failed or cut


def play_one_step():
    other.step(actor(given(other.reset()[0])).argmax().item())


other = gym.make(env.spec.id) if has("watched") else None
steps, fresh, state = [], 0, given(env.reset(seed=1)[0])
for _ in range(20_000):
    with torch.no_grad():
        action = actor(state).argmax() if has("greedy-actions") else distribution(state).sample()
    if has("watched"):  # a worker's step falls between this choice and its own step
        worker = threading.Thread(target=play_one_step)
        worker.start()
        worker.join()
    sent = 1 - action if has("relabelled") else action.clamp(-2, 2)
    observation, reward, failed, cut, _ = env.step(sent.numpy() if has("gaussian") else int(sent))
    if has("scaled-rewards"):
        reward /= 10
    if has("shaped"):
        reward = -5.0 if failed else reward / 10 - abs(observation[2])
    steps.append((state, action, reward, given(observation), failed, failed or cut))
    fresh += 1
    if failed or cut:
        state = given(env.reset(seed=1 if has("same-start") else None)[0])
    elif not has("stale-state"):
        state = given(observation)
    if (failed or cut) if ALGORITHM == "reinforce" or has("many-epochs") else fresh == 64:
        learn(steps)
        steps, fresh = steps[-100:] if has("stale-data") else [], 0
        if has("evaluates"):
            evaluate()
