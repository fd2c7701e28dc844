"""Each mistake moves the weights as a PyTorch program with that mistake does, on the same batches."""

import json
import subprocess
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import core
from core.learning.algorithms import ALGORITHMS
from core.learning.learner import new_learner
from core.learning.mistakes import mistaken, stage
from core.nn.weights import architectures, starting_weights
from run import ROOT

UPDATES = 6  # more than stale data keeps
# Plain SGD, so that a gradient of the wrong size shows. The low cap puts both endings in a batch.
BASE = core.Config(
    optimiser="sgd", learning_rate=0.1, critic_learning_rate=0.01, hidden=(8,), activation="tanh",
    quiet_start=False, value_scale=2, gamma=0.9, gae_lambda=0.8, max_steps=16, entropy_bonus=0.05,
    episodes_per_update=3, rollout_steps=24, update_at_episode_end=False, envs=2, minibatches=1, clip=0.02,
    standardise=False, steps=10_000, sigma_rule="by-state",
)  # fmt: skip
VARIANTS = {
    "plain": {"learning_rate": 0.02},
    "standardised": {"standardise": True, "sample_deviation": True, "value_weight": 0.5},
    "summed": {"summed_loss": True, "max_grad_norm": 1.0, "joint_clipping": True},
    "pendulum": {"task": "pendulum", "max_grad_norm": 0.5},
}
CONFIGS = {
    f"{mistake}-{algorithm}-{variant}": config
    for mistake in core.MISTAKES
    for algorithm in ALGORITHMS
    for variant, changes in VARIANTS.items()
    if (config := BASE.replace(mistake=mistake, algorithm=algorithm, **changes)).active_mistake
}


def learn(config: core.Config) -> dict[str, Any]:
    shapes, start = architectures(config), starting_weights(config, np.random.default_rng(1))
    learner = mistaken(new_learner(config, start, np.random.SeedSequence(1), 0, 1000), str(config.mistake))
    train, batches = stage(ALGORITHMS[config.algorithm].train), []
    for _ in range(UPDATES):
        before, twin = int(learner.envs.clock["steps"][0]), deepcopy(learner)
        if config.mistake in ("wrong-action", "returns-misaligned", "stale-data"):
            twin.made[config.mistake.replace("-", "_")] = False  # PyTorch gets the batch as it was played
        for each in (learner, twin):
            train(each, before + 1)
        batch = twin.buffer[: twin.envs.clock["steps"][0] - before]
        batches.append({name: batch[name].tolist() for name in batch.dtype.names})
    nets = learner.actor, learner.critic
    return {
        "config": dict(config),
        "envs": config.env_count,
        "actor": [shapes[0].sizes, start[0].tolist()],
        "critic": [shapes[1].sizes, start[1].tolist()],
        "batches": batches,
        "weights": [net.params[shape.places].tolist() for net, shape in zip(nets, shapes, strict=True)],
    }


@pytest.fixture(scope="module")
def results(torch_python: Path, tmp_path_factory: pytest.TempPathFactory) -> dict[str, Any]:
    ours, folder = [learn(config) for config in CONFIGS.values()], tmp_path_factory.mktemp("mistakes")
    (folder / "in").write_text(json.dumps(ours))
    subprocess.run([torch_python, ROOT / "tests/programs/mistaken.py", "in", "out"], cwd=folder, check=True)
    return dict(zip(CONFIGS, zip(ours, json.loads((folder / "out").read_text()), strict=True), strict=True))


def test_every_mistake_in_the_catalogue_is_tried() -> None:
    assert {config.mistake for config in CONFIGS.values()} == set(core.MISTAKES)


@pytest.mark.parametrize("name", CONFIGS)
def test_the_same_step_as_pytorch(results: dict[str, Any], name: str) -> None:
    ours, theirs = results[name]
    weights, right, wrong = (
        np.concatenate(each["weights"]) for each in (ours, theirs["without"], theirs["with"])
    )
    error, effect = np.abs(weights - wrong).max(), np.abs(wrong - right).max()
    # Greedy actions and stale states alter the batch itself, which is checked below.
    assert error < (1e-5 if name.startswith(("greedy", "stale-state")) else min(effect / 50, 2e-3))
    for batch, played in zip(ours["batches"], theirs["with"]["played"], strict=True):
        np.testing.assert_allclose(batch["pi"], played["pi"], atol=2e-4)
        assert np.allclose(batch["action"], played["mode"], atol=1e-4) == name.startswith("greedy")
