"""The peers' side of `benchmarks.peers`. It runs in their own environment."""

import json
import os
import statistics
import sys
import time

SEEDS, STEPS = 16, 131_072


def rejax_ppo(hidden: str, activation: str, devices: str) -> None:
    """For each line of input, print the seconds of workload W, with the seeds split over the devices."""
    os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={devices}"
    import jax
    from rejax import PPO

    algorithm = PPO.create(
        env="CartPole-v1",
        agent_kwargs={"hidden_layer_sizes": tuple(map(int, hidden.split("x"))), "activation": activation},
        total_timesteps=STEPS,
        eval_freq=STEPS,
        skip_initial_evaluation=True,
        num_envs=16,
        num_steps=32,
        num_epochs=4,
        num_minibatches=4,
        learning_rate=3e-3,
        gamma=0.99,
        gae_lambda=0.95,
    ).replace(eval_callback=lambda *_: ())  # training alone is timed, on both sides
    keys = jax.random.split(jax.random.PRNGKey(0), SEEDS).reshape(int(devices), -1, 2)
    train = jax.pmap(jax.vmap(algorithm.train))
    for _ in sys.stdin:
        start = time.perf_counter()
        jax.block_until_ready(train(keys))
        print(time.perf_counter() - start, flush=True)


def stable_baselines() -> None:
    """Time until the mean of the last 20 episodes reaches 475, with RL Zoo's settings."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)  # quicker than more, for a network this small

    def solve(seed: int) -> tuple[float, int]:
        lengths: list[int] = []

        def unsolved(scope: dict, _: dict) -> bool:
            lengths.extend(info["episode"]["l"] for info in scope["infos"] if "episode" in info)
            return sum(lengths[-20:]) < 20 * 475

        model = PPO(
            "MlpPolicy",
            make_vec_env("CartPole-v1", 8, seed),
            n_steps=32,
            batch_size=256,
            n_epochs=20,
            gamma=0.98,
            gae_lambda=0.8,
            learning_rate=lambda left: 1e-3 * left,
            clip_range=lambda left: 0.2 * left,
            seed=seed,
            device="cpu",
        )
        start = time.perf_counter()
        model.learn(100_000, callback=unsolved)
        return time.perf_counter() - start, model.num_timesteps

    times, steps = zip(*map(solve, range(5000, 5005)), strict=True)
    print(json.dumps({"seconds": statistics.median(times), "steps": statistics.median(steps)}))


if __name__ == "__main__":
    {"rejax": rejax_ppo, "sb3": stable_baselines}[sys.argv[1]](*sys.argv[2:])
