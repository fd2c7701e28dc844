"""Training speed against Gymnasium, how it scales, and the time of each API call and command."""

import statistics
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path
from unittest.mock import patch

import gymnasium
import numpy as np

import core
from core.analysis import gradients, maps
from core.experiments import cost
from core.settings.questions import QUESTIONS

from .timing import header, row, seconds, warm_seconds

DEFAULT = core.Config()
SEEDS = range(5000, 5016)


def gymnasium_rate(steps: int = 40_000) -> float:
    env, actions = gymnasium.make("CartPole-v1"), np.random.default_rng(0).integers(2, size=steps).tolist()
    env.reset(seed=0)

    def play() -> None:
        for action in actions:
            if env.step(action)[2]:
                env.reset()

    return steps / seconds(play)


def training_rate(config: core.Config, seeds: range = SEEDS) -> float:
    runs: list[core.Run] = []
    elapsed = seconds(lambda: runs.extend(core.train(config, seeds).runs))
    return sum(run.steps for run in runs) / elapsed


def peak_megabytes(config: core.Config, seeds: range) -> float:
    tracemalloc.start()
    core.train(config, seeds)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def headline() -> None:
    """The two sides take turns, so that a busy moment on the machine slows both."""
    training_rate(DEFAULT)
    ours, theirs = np.median([(training_rate(DEFAULT), gymnasium_rate()) for _ in range(15)], axis=0)
    header("What", "Measured")
    row("Defaults, 16 seeds", f"{ours / 1e6:.1f} million steps/s")
    row("Gymnasium, stepping only", f"{theirs:,.0f} steps/s")
    row("Ratio", f"{ours / theirs:.0f}×")

    def without_checkpoints() -> float:
        with patch.object(cost, "MAX_CHECKPOINTS", 2):
            return training_rate(DEFAULT)

    ratio = statistics.median(training_rate(DEFAULT) / without_checkpoints() for _ in range(25))
    row("Cost of keeping checkpoints", f"{1 - ratio:.1%}")

    rate, memory = statistics.median(training_rate(DEFAULT) for _ in range(5)), peak_megabytes(DEFAULT, SEEDS)
    for name, job in (
        ("seeds", (DEFAULT, range(5000, 5160))),
        ("episodes", (DEFAULT.replace(episodes=6000), SEEDS)),
    ):
        row(
            f"Ten times the {name}",
            f"{training_rate(*job) / rate:.0%} of the steps/s, {peak_megabytes(*job) / memory:.1f}× the "
            "memory",
        )


def shapes() -> None:
    header("Shape, 50,000 steps a seed", "REINFORCE", "Actor-critic", "PPO")
    cases = {
        f"Hidden {hidden}": ({"hidden": hidden}, SEEDS)
        for hidden in ("64", "7", "100", "256", "64x64x64", "256x256")
    }
    cases |= {"One seed": ({}, SEEDS[:1]), "One environment": ({"envs": 1}, SEEDS)}
    for name, (changes, seeds) in cases.items():
        cells = []
        for preset in ("default", "actor-critic", "ppo"):
            applied = {key: value for key, value in changes.items() if core.PRESETS[preset].applies(key)}
            config = core.PRESETS[preset].replace(steps=50_000, **applied)
            core.train(config.replace(steps=10), [0])
            rate = training_rate(config, seeds)
            real = 50_000 * len(seeds) / rate
            cells.append(f"{rate / 1e6:.2f} ({cost.wall_seconds(config, len(seeds)) / real:.1f})")
        row(name, *cells)
    print("Millions of steps/s, and in brackets the estimated time over the real one.")


def calls(folder: Path) -> None:
    header("Call", "Default size", "Ten times")
    timings: dict[str, list[str]] = {}
    for scale in (1, 10):
        experiment = core.train(seeds=range(16 * scale))
        run, log, saved, model = (
            experiment.runs[0],
            folder / "log.csv",
            folder / "a.safetensors",
            folder / "a.onnx",
        )
        core.export_policy(run.policy, model)
        log.write_text(core.to_csv(core.curves_frame(core.train(DEFAULT.replace(episodes=600 * scale), [0]))))
        axes = [core.Axis.read("learning_rate=0.0003:0.1:6"), core.Axis.read("gamma=0.8:0.999:6")]
        plane = maps.Plane(cells=41 if scale == 1 else 130)
        for name, call in {
            "`train`, 16 seeds": partial(core.train, seeds=range(16 * scale)),
            "`evaluate`, 50 episodes": partial(core.evaluate, run.policy, 50 * scale),
            "`evaluate`, an ONNX policy": partial(core.evaluate, core.load_policy(model), 50 * scale),
            "`prob_right`, 100,000 states": partial(run.policy.prob_right, np.zeros((100_000 * scale, 4))),
            "`compare`, 2 × 30 seeds": lambda n=30 * scale: (
                core.compare(QUESTIONS["baseline"].configs, n).verdict
            ),
            "`sweep`, 6 × 6 cells of 8 seeds": partial(core.sweep, DEFAULT, axes, 8 * scale),
            "`save`, 16 seeds": partial(core.save, experiment, saved),
            "`load`": partial(core.load, saved),
            "`curves_frame` and `to_csv`": lambda e=experiment: core.to_csv(core.curves_frame(e)),
            "`read_curve`, 600 episodes": partial(core.read_curve, log),
            "`judge_curves`, 600 episodes": partial(core.judge_curves, [np.tile(run.episode_lengths, scale)]),
            "`judge_curves`, with settings": partial(
                core.judge_curves, [np.tile(run.episode_lengths, scale)], core.Config()
            ),
            "Survival map, 1,681 cells": partial(maps.survival, run.policy, plane),
            "Gradient study, 64 units": partial(
                gradients.study, *_half_trained((64,) if scale == 1 else (64, 64)), 0.9
            ),
        }.items():
            is_long = name.startswith(("`sweep", "`judge", "`compare")) and (
                scale > 1 or name.startswith("`sweep")
            )
            timings.setdefault(name, []).append(
                f"{seconds(call) if is_long else warm_seconds(call, 1):.3f} s"
            )
    for name, cells in timings.items():
        row(name, *cells)


def _half_trained(hidden: tuple[int, ...]) -> tuple[object, core.Config]:
    config = DEFAULT.replace(hidden=hidden)
    [run] = core.train(config, [0]).runs
    return run.checkpoints[gradients.half_trained(run)], config


def commands(folder: Path) -> None:
    """`benchmarks.start` has `train` and `evaluate` at their default size."""
    header("Command", "Time")
    for line in (
        "train --seeds 160",
        "evaluate a.onnx --episodes 500",
        "compare",
        "compare --seeds 300",
        "sweep",
        "sweep --seeds 40",
    ):
        words = [str(folder / word) if word == "a.onnx" else word for word in line.split()]
        run = partial(subprocess.run, [sys.executable, "-m", "core", *words], check=True, capture_output=True)
        row(f"`polelab {line}`", f"{seconds(run):.1f} s")


if __name__ == "__main__":
    headline()
    shapes()
    with tempfile.TemporaryDirectory() as scratch:
        calls(Path(scratch))
        commands(Path(scratch))
