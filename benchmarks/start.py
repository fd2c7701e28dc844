"""Waits before any work is done: compiling with an empty cache, and whole commands with a full one.

python -m benchmarks.start [EARLIER_CHECKOUT]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from run import ROOT

from .timing import header, row, seconds

FIRST_USES = {
    "First `train`": "core.train(seeds=[0])",
    "Then the first `evaluate`": "core.evaluate(core.train(seeds=[0]).runs[0].policy)",
    "Then PPO": "core.train(core.PRESETS['ppo'], [0])",
    "Then Pendulum": "core.train(core.PRESETS['pendulum'].replace(steps=1), [0])",
}
_TIME_EACH = """
import sys, timeit, core
core.train
for line in sys.argv[1:]:
    print(timeit.timeit(line, number=1, globals=globals()))
"""
COMMANDS = {
    "`polelab --help`": "--help",
    "`polelab train`": "train",
    "`polelab evaluate`, 16 seeds": "evaluate a.safetensors",
    "`polelab evaluate`, an ONNX policy": "evaluate a.onnx",
}


def python(checkout: Path, folder: Path, *arguments: str) -> str:
    """Run Python on a checkout. Its bytecode, its compiled code and its files are kept in `folder`."""
    places = {"PYTHONPATH": checkout, "NUMBA_CACHE_DIR": folder, "PYTHONPYCACHEPREFIX": folder}
    settings = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | places
    return subprocess.check_output([sys.executable, *arguments], cwd=folder, env=settings, text=True)


def report(name: str, times: list[float]) -> None:
    now, *earlier = times
    row(name, f"{now:.2f} s", *(f"{now / each:.0%} of {each:.2f} s" for each in earlier))


def main(checkouts: list[Path]) -> None:
    header("What", "Wait", *["Against the earlier checkout"] * len(checkouts[1:]))
    with tempfile.TemporaryDirectory() as scratch:
        runners = [partial(python, each, Path(tempfile.mkdtemp(dir=scratch))) for each in checkouts]
        for run in runners:
            run("-c", "import numba; numba.njit(lambda: 0)()")  # so that Numba's own bytecode is there
        outputs = [run("-c", _TIME_EACH, *FIRST_USES.values()).split() for run in runners]
        for name, *times in zip(FIRST_USES, *outputs, strict=True):
            report(name, list(map(float, times)))

        for run in runners:
            run("-m", "core", "train", "--out", "a.safetensors", "--onnx", "a.onnx")
        for name, command in COMMANDS.items():
            calls = [partial(run, "-m", "core", *command.split()) for run in runners]
            rounds = [list(map(seconds, calls)) for _ in range(4)][1:]  # the first may compile
            report(name, list(map(statistics.median, zip(*rounds, strict=True))))


if __name__ == "__main__":
    main([ROOT, *(Path(each).resolve() for each in sys.argv[1:])])
