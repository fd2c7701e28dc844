"""Pole Lab beside rejax and Stable-Baselines3."""

import argparse
import json
import math
import statistics
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

import core
from core.experiments.cost import CORES
from run import ROOT, environment

from .peak import peak_rate, useful_rate
from .peer_runs import SEEDS, STEPS
from .timing import header, row, seconds

HERE = Path(__file__).parent
W = core.Config(algorithm="ppo", steps=STEPS, envs=16, rollout_steps=32, epochs=4, minibatches=4)


def peer_python(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--python", type=Path, help="one that has requirements-peers.txt; by default, .venv-peers"
    )
    return parser.parse_args().python or environment(ROOT / ".venv-peers", HERE / "requirements-peers.txt")


def against_rejax(python: Path, hidden: str, activation: str) -> None:
    """The two sides take turns, so that a busy moment slows both."""
    config, devices = W.replace(hidden=hidden, activation=activation), 2 ** min(int(math.log2(CORES)), 4)
    train = partial(core.train, config, range(5000, 5000 + SEEDS))
    command = [python, HERE / "peer_runs.py", "rejax", hidden, activation, str(devices)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def their_seconds() -> float:
            print(file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        times = [(seconds(train), their_seconds()) for _ in range(6)][1:]  # the first of each compiles
    ours, theirs = SEEDS * STEPS / np.median(times, axis=0)
    share = useful_rate(config, ours) / peak_rate(min(CORES, SEEDS))
    row(
        f"PPO on W, {hidden} {activation}",
        f"{ours / 1e6:.2f} million steps/s, {share:.0%} of peak",
        f"rejax: {theirs / 1e6:.2f} million",
        f"{ours / theirs:.1f}×",
    )


def against_stable_baselines(python: Path) -> None:
    sb3 = json.loads(
        subprocess.check_output([python, HERE / "peer_runs.py", "sb3"], text=True).splitlines()[-1]
    )
    tuned = core.PRESETS["tuned"]
    core.train(tuned, [0])
    # The whole budget is timed, though it solves in about a third of it.
    ours = statistics.median(seconds(partial(core.train, tuned, [seed])) for seed in range(5000, 5015))
    theirs_text = f"Stable-Baselines3: {sb3['seconds']:.1f} s, {sb3['steps']:,} steps"
    row(
        "Time to solve, one seed",
        f"`tuned`: {ours * 1000:.1f} ms",
        theirs_text,
        f"{sb3['seconds'] / ours:.0f}×",
    )


def main() -> None:
    python = peer_python(__doc__)
    header("What", "Pole Lab", "Peer", "Ratio")
    against_rejax(python, "64", "relu")
    against_rejax(python, "64x64", "tanh")
    against_stable_baselines(python)


if __name__ == "__main__":
    main()
