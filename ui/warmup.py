"""Get ready for the other algorithms, tasks and pages while the visitor looks at the first.

Numba's compiler holds the GIL, so it runs in child processes of the lowest priority, which fill the
cache on disk and end with the server. `POLELAB_WARM_UP=0` turns all of this off.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import core
from core.settings.config import Config
from core.settings.notation import with_changes

MAX_CHILDREN = 3  # each takes about 300 MB
SLOW_IMPORTS = ("scipy.stats", "scipy.optimize", "scipy.spatial", "contourpy", "onnx", "onnxruntime")
_ALGORITHMS = ("reinforce", "actor-critic", "ppo")
_STARTED = threading.Lock()


def _explore(config: Config) -> None:
    """What Train, Policy and Evaluate call."""
    from core.analysis import maps

    last, plane = core.train(config, 1).runs[0].checkpoints[-1], maps.Plane.of(config.task)
    for policy in (last.policy, core.controller(config.task)):
        core.evaluate(policy, 1)
        maps.action(policy, plane)
    maps.value(last.critic, plane)


def _train(config: Config, algorithm: str) -> None:
    core.train(core.starting_config(config.task, algorithm), 1)


def _make_mistakes(config: Config) -> None:
    for algorithm in dict.fromkeys((config.algorithm, *_ALGORITHMS)):
        core.train(core.starting_config(config.task, algorithm).replace(mistake="sign"), 1)


def _study(config: Config) -> None:
    """What Gradients calls."""
    from core.analysis.gradients import study
    from core.analysis.one_update import one_update

    for algorithm in _ALGORITHMS:
        short = core.starting_config(config.task, algorithm).replace(max_steps=5)
        first = core.train(short, 1).runs[0].checkpoints[0]
        one_update(first, short, 1)
    study(first, short, 0.9)


NEEDS: dict[str, Callable[[Config], None]] = {
    "pages": _explore,
    **{name: partial(_train, algorithm=name) for name in _ALGORITHMS},
    "gradients": _study,
    "mistakes": _make_mistakes,
}


def likeliest_first(task: str) -> list[tuple[str, str]]:
    """Each task and need. The first curves of every task come before the rest of another task."""

    def rank(pair: tuple[str, str]) -> tuple[bool, bool, bool]:
        is_other = pair[0] != task
        return pair[1] == "mistakes", is_other and pair[1] != "pages", is_other

    return sorted(((name, need) for need in NEEDS for name in core.TASKS), key=rank)


def prepare(task: str, need: str) -> None:
    NEEDS[need](with_changes(None, {"task": task}))


def stamp(task: str, need: str) -> Path:
    """A file that says that this is in the cache. Machines may share a home folder, but not their code."""
    from llvmlite.binding import get_host_cpu_name

    from core.compute.cache import FOLDER

    return FOLDER / f"{task}-{need}@{os.environ.get('NUMBA_CPU_NAME') or get_host_cpu_name()}.ready"


def start(task: str) -> None:
    """Only the first call does anything, and it returns at once."""
    if os.environ.get("POLELAB_WARM_UP") != "0" and _STARTED.acquire(blocking=False):
        threading.Thread(target=_warm_up, args=(task,), name="polelab-warm-up", daemon=True).start()


def _warm_up(task: str) -> None:
    from core.experiments.cost import CORES

    missing = [pair for pair in likeliest_first(task) if not os.path.exists(stamp(*pair))]
    if missing and os.access(stamp(*missing[0]).parent, os.W_OK):
        shared = iter(missing)
        for _ in range(min(CORES, MAX_CHILDREN, len(missing))):
            threading.Thread(target=_feed_a_child, args=(shared,), daemon=True).start()
    for module in SLOW_IMPORTS:
        import_module(module)


def _feed_a_child(pairs: Iterator[tuple[str, str]]) -> None:
    """If anything goes wrong, the server compiles for itself when it needs to."""
    from core.compute.head_start import python

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    idle = getattr(subprocess, "IDLE_PRIORITY_CLASS", 0)
    with suppress(OSError), python("-m", __name__, creationflags=idle, **pipes) as child:
        assert child.stdin and child.stdout
        if hasattr(os, "setpriority"):
            os.setpriority(os.PRIO_PROCESS, child.pid, 19)
        for pair in pairs:
            print(*pair, file=child.stdin, flush=True)
            if not child.stdout.readline():
                return


def _answer(task: str, need: str) -> None:
    try:
        prepare(task, need)
        stamp(task, need).touch()
    finally:
        print(flush=True)


if __name__ == "__main__":
    # The work is on another thread, so that this one sees at once when the server has gone.
    for line in sys.stdin:
        threading.Thread(target=_answer, args=line.split()).start()
    os._exit(0)
