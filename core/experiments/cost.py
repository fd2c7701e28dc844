"""How much time and memory a job will take, so that one that is too large is refused at once.

Times come from a rough model of one core of a recent x86 CPU. They size the turns that jobs
take and the estimates that users see; they never change a result.
"""

import math
import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from ..errors import Refusal
from ..settings.config import Config
from ..tasks import TASKS


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may run on, or fewer if its container has a CPU quota."""
    cores = os.process_cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # versions 2 and 1
        with suppress(OSError, ValueError):  # no quota is "max", or in version 1, −1
            quota, period = (int(word) for name in files for word in (cgroup / name).read_text().split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores


CORES = usable_cores()
MAX_CORE_SECONDS = 7200
MAX_UPDATE_SECONDS = 5  # an update cannot be interrupted
MAX_RESULT_BYTES = 250 * 10**6
MAX_CHECKPOINTS = 24


def weight_count(config: Config) -> int:
    """Roughly the weights in one of the two networks."""
    sizes = len(TASKS[config.task].observation), *config.hidden
    return sum((inputs + 1) * max(units, 64) for inputs, units in pairwise(sizes))


def pass_seconds(config: Config) -> float:
    """One state through one network, in a batch."""
    per_unit = 0.06e-9 if config.activation == "tanh" else 0.02e-9
    return 2e-9 + 0.009e-9 * weight_count(config) + per_unit * sum(config.hidden)


def step_seconds(config: Config) -> float:
    """One environment step, with its share of the learning."""
    epochs, parts = (config.epochs, config.minibatches) if config.algorithm == "ppo" else (1, 1)
    batch = config.batch_size / 2 if config.algorithm == "reinforce" else config.batch_size
    gradients = epochs * (1 + config.critic_steps)
    acting = TASKS[config.task].step_seconds + pass_seconds(config) * (3 if config.env_count < 4 else 1)
    adam = (100e-9 + 0.6e-9 * weight_count(config)) * min(parts / batch, 1)
    return acting + pass_seconds(config) + gradients * (3 * pass_seconds(config) + adam)


def run_seconds(config: Config) -> float:
    """One seed, supposing that it learns and its episodes grow long."""
    start = 5e-4 + weight_count(config) * (5e-7 if config.orthogonal else 3e-8)
    return start + step_seconds(config) * (config.steps or 0.8 * config.episodes * config.max_steps)


def wall_seconds(config: Config, seeds: int) -> float:
    return run_seconds(config) * seeds / min(seeds, CORES)


def checkpoint_count(config: Config) -> int:
    """Checkpoints to a run, with the first and last: fewer for large networks."""
    return min(max(500_000 // weight_count(config), 2), MAX_CHECKPOINTS)


def returns_are_lengths(config: Config) -> bool:
    """Then a run keeps one array for both."""
    return config.task == "cartpole"


def run_bytes(config: Config) -> int:
    shortest = min(config.max_steps, TASKS[config.task].shortest_episode)
    episodes = config.steps // shortest if config.steps else config.episodes
    episode_bytes = 12 if returns_are_lengths(config) else 20
    return 30_000 + episode_bytes * episodes + 9 * weight_count(config) * checkpoint_count(config)


def working_bytes(config: Config) -> int:
    """What one seed needs only while it trains: its batches, gradients and Adam's moments."""
    return 10**6 + 200 * config.batch_size + 50 * weight_count(config)


def check_size(jobs: Iterable[tuple[Config, int]], kept: int) -> None:
    """Refuse work that is past a limit. Each job is a configuration and its number of seeds, and
    at most `kept` runs are in memory at once."""
    seconds = 0.0
    for config, seeds in jobs:
        seconds += seeds * run_seconds(config)
        if (update := config.batch_size * step_seconds(config)) > MAX_UPDATE_SECONDS:
            raise Refusal(
                f"One update would take about {update:.0f} s; the limit is {MAX_UPDATE_SECONDS} s. "
                "Use smaller hidden layers, smaller batches, or fewer epochs or critic_steps."
            )
        if (size := min(seeds, kept) * run_bytes(config)) > MAX_RESULT_BYTES:
            raise Refusal(
                f"The result could take {size / 1e6:,.0f} MB; the limit is {MAX_RESULT_BYTES // 10**6} MB. "
                "Use fewer seeds, episodes or steps, or smaller hidden layers."
            )
    if seconds > MAX_CORE_SECONDS:
        raise Refusal(
            f"This job would take about {seconds / 3600:,.1f} hours on one core; the limit is "
            f"{MAX_CORE_SECONDS // 3600}. Use fewer seeds, episodes or steps, or smaller hidden layers."
        )
