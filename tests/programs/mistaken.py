"""Updates in PyTorch, with and without each mistake, on batches from a file: `mistaken.py IN OUT`.

It shares no code with Pole Lab, and every gradient comes from autograd.
"""

import json
import sys
import warnings
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import torch
from torch import nn
from torch.distributions import Categorical, Normal

warnings.simplefilter("ignore")  # PyTorch warns of the critic's broadcast
torch.set_default_dtype(torch.float64)
RUNNING, CUT_OFF = 0, 3


def network(sizes, weights):
    layers, weights = [], torch.tensor(weights)
    for inputs, units in pairwise(sizes):
        block, weights = weights.split([(inputs + 1) * units, len(weights) - (inputs + 1) * units])
        layer = nn.Linear(inputs, units)
        layer.weight.data, layer.bias.data = (
            block[:-units].view(inputs, units).T.clone(),
            block[-units:].clone(),
        )
        layers += [layer, nn.Tanh()]
    return nn.Sequential(*layers[:-1])


def flat(net):
    return torch.cat([part for layer in net[::2] for part in (layer.weight.T.flatten(), layer.bias)]).tolist()


def run(case, mistake):
    config, envs = SimpleNamespace(**case["config"]), case["envs"]
    actor, critic = (network(*case[name]) for name in ("actor", "critic"))
    optimisers = (
        torch.optim.SGD(actor.parameters(), config.learning_rate),
        torch.optim.SGD(critic.parameters(), config.critic_learning_rate),
    )

    def policy(states):
        output = actor(states)
        if config.task == "pendulum":
            return Normal(output[:, 0], output[:, 1].exp())
        if mistake == "softmax-axis":
            return Categorical(probs=torch.cat([row[None].softmax(dim=0) for row in output]))
        return Categorical(logits=output.softmax(-1) if mistake == "double-softmax" else output)

    def log_probability(pi, actions):
        return pi.log_prob(actions).exp() if mistake == "no-log" else pi.log_prob(actions)

    def value(states):
        return critic(states) * config.value_scale

    def lambda_returns(batch):
        lam = 1 if config.algorithm == "reinforce" else config.gae_lambda
        rewards, ends = batch["reward"].view(-1, envs), batch["outcome"].view(-1, envs)
        values, reached = (value(batch[name]).view(-1, envs) for name in ("inputs", "next_inputs"))
        returns, total = [], reached[-1]
        for t in reversed(range(len(rewards))):
            following = (1 - lam) * (values[t + 1] if t + 1 < len(values) else reached[t]) + lam * total
            if mistake != "episodes-bleed":
                following = torch.where(ends[t] == RUNNING, following, reached[t] * (ends[t] == CUT_OFF))
            total = rewards[t - 1 if mistake == "returns-misaligned" else t] + config.gamma * following
            returns.append(total) if mistake == "returns-reversed" else returns.insert(0, total)
        return torch.stack(returns).flatten(), values.flatten()

    batches, played, frozen = [], [], [None] * envs
    for given in case["batches"]:
        batch = {name: torch.tensor(column) for name, column in given.items()}
        if mistake == "stale-state":
            for i, state in enumerate(batch["inputs"].clone()):
                seen = state if frozen[i % envs] is None else frozen[i % envs]
                batch["inputs"][i] = batch["next_inputs"][i] = seen
                frozen[i % envs] = seen if batch["outcome"][i] == RUNNING else None
        with torch.no_grad():
            pi = policy(batch["inputs"])
            described = torch.stack([pi.mean, pi.stddev], 1) if config.task == "pendulum" else pi.probs
            played.append({"pi": described.tolist(), "mode": pi.mode.tolist()})
            if mistake == "wrong-action":
                steps = batch["action"].view(-1, envs)
                batch["action"] = torch.cat([steps[t - 1] for t in range(len(steps))])
            batch["old"] = log_probability(pi, batch["action"])
            batches.append(batch)
            if mistake == "stale-data":
                batch = {name: torch.cat([each[name] for each in batches[-4:]]) for name in batch}
            returns, old_values = lambda_returns(batch)

        for _ in range(config.epochs if config.algorithm == "ppo" else 1):
            pi, values = policy(batch["inputs"]), value(batch["inputs"])
            log_prob = log_probability(pi, batch["action"])
            advantage = returns - (values[:, 0] if mistake == "advantage-not-detached" else old_values)
            if config.standardise:
                advantage = (advantage - advantage.mean()) / (
                    advantage.std(correction=config.sample_deviation) + 1e-8
                )
            if config.algorithm == "ppo":
                ratio = (
                    log_prob - (log_prob.detach() if mistake == "ratio-always-one" else batch["old"])
                ).exp()
                ratio = ratio[:, None] if mistake == "broadcast" else ratio
                choose = torch.max if mistake == "clip-wrong" else torch.min
                gain = choose(ratio * advantage, ratio.clamp(1 - config.clip, 1 + config.clip) * advantage)
            else:
                gain = (log_prob[:, None] if mistake == "broadcast" else log_prob) * advantage
            bonus = config.entropy_bonus * pi.entropy().mean()
            error = nn.functional.mse_loss(values if mistake == "value-broadcast" else values[:, 0], returns)
            loss = gain.mean() if mistake == "sign" else -gain.mean()
            loss = loss + (bonus if mistake == "entropy-sign" else -bonus) + config.value_weight * error / 2

            for optimiser in optimisers[mistake == "stale-gradient" :]:
                optimiser.zero_grad()
            (loss * (len(returns) if config.summed_loss else 1)).backward()
            nets = [[*actor.parameters()], [*critic.parameters()]]
            for parameters in [nets[0] + nets[1]] if config.joint_clipping else nets:
                nn.utils.clip_grad_norm_(parameters, config.max_grad_norm or torch.inf)
            for optimiser in optimisers[mistake == "no-update" :]:
                optimiser.step()
    return {"weights": [flat(actor), flat(critic)], "played": played}


cases = json.loads(Path(sys.argv[1]).read_text())
results = [{"with": run(case, case["config"]["mistake"]), "without": run(case, None)} for case in cases]
Path(sys.argv[2]).write_text(json.dumps(results))
