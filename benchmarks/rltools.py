"""Pole Lab beside RLtools on Pendulum, one seed at a time on one core. It needs Linux on x86-64, and g++.

python -m benchmarks.rltools [--python PYTHON]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

import core
from core.compute.simd import LANES

from .peak import peak_rate, useful_rate
from .peers import peer_python
from .timing import header, row, seconds

UPDATES = 74
P = core.Config(
    task="pendulum", algorithm="ppo", steps=UPDATES * 4096, envs=4, rollout_steps=1024, epochs=2,
    minibatches=16, hidden=(64, 64), learning_rate=1e-3, critic_learning_rate=1e-3, gamma=0.9,
)  # fmt: skip
# Tuned for the greedy score on seeds below 200.
QUICK = core.PRESETS["pendulum"].replace(
    steps=80_000, hidden=(64,), envs=8, rollout_steps=96, minibatches=8, learning_rate=0.008,
    critic_learning_rate=0.012, sigma=2.4, clip=0.15, value_scale=25,
)  # fmt: skip
SEEDS, STARTS = range(5000, 5021), 100
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma", "OPENBLAS_CORETYPE": "Haswell"}


def build(python: Path, program: Path) -> None:
    where = "import sysconfig; print(sysconfig.get_path('platlib'))"
    packages = Path(subprocess.check_output([python, "-c", where], text=True).strip())
    blas = packages / "scipy_openblas32/lib"
    command = [
        *("g++", "-std=c++17", "-Ofast", f"-march={os.environ.get('NUMBA_CPU_NAME', 'native')}"),
        *("-DRL_TOOLS_BACKEND_ENABLE_OPENBLAS", "-Dcblas_sgemm=scipy_cblas_sgemm"),
        f"-I{packages / 'rltools/external/rl_tools/include'}",
        *(Path(__file__).with_name("rltools_pendulum.cpp"), "-o", program),
        *(f"-L{blas}", f"-Wl,-rpath,{blas}", "-lscipy_openblas"),
    ]
    subprocess.run(command, check=True)
    assert b"cblas_sgemm" in program.read_bytes(), "without OpenBLAS it is no fair peer"


class Agent(core.Policy):
    """RLtools' agent, in a process of its own. As a policy, it is scored just as Pole Lab's are."""

    task = "pendulum"

    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process

    def _ask(self, observations: np.ndarray) -> np.ndarray:
        self.process.stdin.write(np.uint32(len(observations)).tobytes() + observations.astype("f4").tobytes())
        self.process.stdin.flush()
        return np.frombuffer(self.process.stdout.read(4 * max(len(observations), 1)), "f4")

    def learn(self) -> float:
        """One more update. Returns its seconds."""
        return float(self._ask(np.zeros(0))[0])

    def distribution(self, observations: ArrayLike) -> np.ndarray:
        torques = 2 * self._ask(np.asarray(observations))
        return np.column_stack([torques, np.ones_like(torques)])


@contextmanager
def new_agent(program: Path, seed: int) -> Iterator[Agent]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [program, str(seed)], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, **pipes
    ) as process:
        yield Agent(process)


def our_seconds(config: core.Config, seed: int) -> float:
    return seconds(partial(core.train, config, [seed], threads=1))


def their_seconds(program: Path, seed: int) -> float:
    with new_agent(program, seed) as agent:
        return sum(agent.learn() for _ in range(UPDATES))


def throughput(program: Path) -> float:
    """The two sides take turns, so that a busy moment slows both. Returns RLtools' seconds."""
    our_seconds(P, 0)
    ours, theirs = np.median(
        [(our_seconds(P, seed), their_seconds(program, seed)) for seed in SEEDS[:9]], axis=0
    )
    share = useful_rate(P, P.steps / ours) / peak_rate(1)
    row(
        f"PPO on P, {'AVX-512' if LANES == 64 else 'AVX2'}",
        f"{P.steps / ours:,.0f} steps/s, {share:.0%} of peak",
        f"RLtools: {P.steps / theirs:,.0f}",
        f"{theirs / ours:.2f}×",
    )
    return theirs


def score(policy: core.Policy) -> float:
    return core.evaluate(policy, STARTS, greedy=True).mean


def their_scores(program: Path, seed: int) -> list[float]:
    """After every second update."""
    with new_agent(program, seed) as agent:
        return [score(agent) for update in range(1, UPDATES + 1) if agent.learn() and update % 2 == 0]


def time_to_score(program: Path, whole_budget: float) -> None:
    curve = np.median([their_scores(program, seed) for seed in SEEDS], axis=0)
    soonest = whole_budget * (np.argmax(curve >= curve[-1]) + 1) / len(curve)
    scores = np.array([score(run.policy) for run in core.train(QUICK, SEEDS).runs])
    ours = statistics.median(our_seconds(QUICK, seed) for seed in SEEDS)
    has_reached, passed = np.median(scores) >= curve[-1], (scores >= curve[-1]).sum()
    row(
        "Time to RLtools' final score",
        f"{np.median(scores):.0f} in {ours * 1000:.0f} ms; {passed} of {len(SEEDS)} seeds pass",
        f"RLtools: {curve[-1]:.0f} in {whole_budget * 1000:.0f} ms, first at {soonest * 1000:.0f} ms",
        f"{whole_budget / ours:.1f}×, or {soonest / ours:.1f}×" if has_reached else "not reached",
    )


def main() -> None:
    python, is_held_to_avx2 = peer_python(__doc__), AVX2.items() <= os.environ.items()
    if not is_held_to_avx2:
        os.environ.pop("OPENBLAS_CORETYPE", None)
        header("What", "Pole Lab", "Peer", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        build(python, program := Path(scratch) / "rltools")
        whole_budget = throughput(program)
        if not is_held_to_avx2:
            again = [sys.executable, "-m", __spec__.name, "--python", python]
            subprocess.run(again, env=os.environ | AVX2, check=True)
            time_to_score(program, whole_budget)


if __name__ == "__main__":
    main()
