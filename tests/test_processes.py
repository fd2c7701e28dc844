"""Damaged caches and forks. Each case has its own process, since a failure is a crash or a hang."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from core.compute.cache import FOLDER
from core.experiments.cost import usable_cores

ROOT = Path(__file__).parents[1]
needs_fork = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")

# A kernel that calls another, with two signatures. It prints its sums and whether it compiled.
KERNELS = """
import sys
import numpy as np
from core.compute.jit import kernel

@kernel
def square(x):
    return x * x

@kernel
def total(values):
    return square(values[0]) + square(values[1])

sums = {kind: total(np.array([3, 4], kind)) for kind in sys.argv[1:]}
print(sums["int64"], sums["float64"], "compiled" if total.stats.cache_misses else "loaded")
"""


def start(script, cache, *arguments):
    return subprocess.Popen(
        [sys.executable, script, *arguments],
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process):
    try:
        out, error = process.communicate(timeout=300)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    assert (process.returncode, error) == (0, "")
    return out.strip()


@pytest.fixture
def script(tmp_path):
    (tmp_path / "program.py").write_text(KERNELS)
    return tmp_path / "program.py"


def outcome(script, cache):
    return finish(start(script, cache, "int64", "float64"))


def zero_the_machine_code(data):
    begin = data.find(b"\x7fELF") + 64 if b"\x7fELF" in data else len(data) // 2
    return data[:begin] + bytes(128) + data[begin + 128 :]


DAMAGES = {
    "emptied": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "partly zeroed": zero_the_machine_code,
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_cache_heals(damage, script, tmp_path):
    assert outcome(script, tmp_path / "cache") == "25 25.0 compiled"
    for file in (tmp_path / "cache").glob("*/*"):
        file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert outcome(script, tmp_path / "cache") == "25 25.0 compiled"
    assert outcome(script, tmp_path / "cache") == "25 25.0 loaded"


def test_code_for_one_signature_is_never_run_for_another(script, tmp_path):
    outcome(script, tmp_path / "cache")
    first, second = (tmp_path / "cache").glob("*/*total*")
    first.write_bytes(second.read_bytes())
    assert outcome(script, tmp_path / "cache") == "25 25.0 compiled"


HOLDERS = """
import sys
import numpy as np
from core.compute.jit import kernel
from holder import Holder

@kernel
def first(holder):
    return holder.values[0] == 3

print(all([first(Holder(np.array([3], kind))) for kind in sys.argv[1:]]), len(first.stats.cache_misses))
"""


def test_code_that_separate_processes_compiled_for_tuples_of_one_class_is_kept_apart(script, tmp_path):
    script.write_text(HOLDERS)
    (tmp_path / "holder.py").write_text(
        "import collections\nHolder = collections.namedtuple('Holder', 'values')"
    )
    for kind in ("int64", "float64"):
        assert finish(start(script, tmp_path / "cache", kind)) == "True 1"
    assert outcome(script, tmp_path / "cache") == "True 0"


RECORDS = """
import sys
import numpy as np
from core.compute.jit import kernel

@kernel
def is_three(rows):
    return rows[0].x == 3

@kernel
def first(rows):
    return is_three(rows)

print(all([first(np.array([(3,)], [("x", kind)])) for kind in sys.argv[1:]]), len(first.stats.cache_misses))
"""


def test_what_a_kernel_calls_is_kept_apart_though_separate_processes_gave_it_one_name(script, tmp_path):
    """Numba names a record's type by a counter, which reaches the same number in both."""
    script.write_text(RECORDS)
    for kind in ("int64", "float64"):
        assert finish(start(script, tmp_path / "cache", kind)) == "True 1"
    assert outcome(script, tmp_path / "cache") == "True 0"


def test_what_one_process_compiled_for_a_caller_serves_another_caller_in_the_next(script, tmp_path):
    outcome(script, tmp_path / "cache")
    for file in (tmp_path / "cache").glob("*/*total*"):
        file.unlink()
    squares = {file: file.stat().st_ino for file in (tmp_path / "cache").glob("*/*square*")}
    assert len(squares) == 2
    assert outcome(script, tmp_path / "cache") == "25 25.0 compiled"
    assert squares == {file: file.stat().st_ino for file in squares}


def test_a_kernel_that_another_calls_can_print_whether_compiled_or_loaded(script, tmp_path):
    script.write_text(KERNELS.replace("    return x * x", "    print('square of', x)\n    return x * x"))
    for ending in ("compiled", "loaded"):
        lines = outcome(script, tmp_path / "cache").splitlines()
        assert (lines[0], lines[-1]) == ("square of 3", f"25 25.0 {ending}")


def test_two_processes_fill_and_heal_one_cache_together(script, tmp_path):
    for _ in range(2):
        for file in (tmp_path / "cache").glob("*/*"):
            file.write_bytes(zero_the_machine_code(file.read_bytes()))
        orders = (["int64", "float64"], ["float64", "int64"])
        for process in [start(script, tmp_path / "cache", *order) for order in orders]:
            assert finish(process).startswith("25 25.0")
        assert outcome(script, tmp_path / "cache") == "25 25.0 loaded"


def test_a_cache_that_cannot_be_made_or_opened_is_bypassed(script, tmp_path):
    """Root ignores permissions, so files stand where folders should, and folders where files should."""
    assert outcome(script, script / "cache") == "25 25.0 compiled"
    assert list(tmp_path.iterdir()) == [script]
    outcome(script, tmp_path / "cache")
    for file in list((tmp_path / "cache").glob("*/*")):
        file.unlink()
        file.mkdir()
    assert outcome(script, tmp_path / "cache") == "25 25.0 compiled"


def test_a_user_without_a_home_does_without_a_cache(script, monkeypatch):
    pytest.importorskip("pwd")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    script.write_text(f"import pwd\npwd.getpwuid = lambda uid: {{}}[uid]\n{KERNELS}")
    assert outcome(script, cache="") == "25 25.0 compiled"


def test_a_full_disk_is_bypassed_and_leaves_nothing_behind(script, tmp_path):
    pytest.importorskip("resource")
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\nsums ="
    script.write_text(KERNELS.replace("sums =", limit))
    assert outcome(script, tmp_path / "cache") == "25 25.0 compiled"
    assert not list((tmp_path / "cache").glob("*/*"))


def test_only_our_own_long_unused_folders_are_pruned(script, tmp_path):
    cache = tmp_path / "cache"
    outcome(script, cache)
    [own] = cache.iterdir()
    others = {  # a file in it, the days since its use, and whether it stays
        "0123456789abcdef": ("train-1.py311.7.nbc", 15, False),
        "1123456789abcdef": ("train-1.py311.7.nbc", 13, True),
        "2123456789abcdef": ("thesis.tex", 400, True),
        "project_0123456789abcdef": ("solve-1.py311.1.nbc", 400, True),
    }
    for name, (file, days, _) in others.items():
        (cache / name).mkdir()
        (cache / name / file).touch()
        os.utime(cache / name, (0, time.time() - days * 86_400))
    (cache / "3123456789abcdef").symlink_to(cache / "project_0123456789abcdef")
    os.utime(own, (0, 0))

    assert outcome(script, cache) == "25 25.0 loaded"
    for name, (file, _, stays) in others.items():
        assert (cache / name).exists() == (cache / name / file).exists() == stays
    assert time.time() - own.stat().st_mtime < 3600


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "10000 100000"}, 1),
        ({"cpu.max": "6400000 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
    ],
)
def test_a_containers_quota_limits_the_cores(files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert usable_cores(tmp_path) == cores


THEIR_LOOP = """
import sys
import numba
import numpy as np

if sys.argv[1:]:
    from core.compute.streams import uniform
    uniform(np.zeros(1, np.uint64), 0)

@numba.njit
def total(values):
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result

total(np.zeros(3))
print(total.inspect_llvm(total.signatures[0]).count("fadd"))
"""


def test_a_users_own_numba_code_is_optimised_as_it_would_be_without_ours(script, tmp_path):
    script.write_text(THEIR_LOOP)
    assert finish(start(script, tmp_path, "after ours")) == finish(start(script, tmp_path))


FORKS = """
import multiprocessing, sys, threading, time
import numba
import core
from core.compute import jit

def lengths(seed):
    return core.train(core.Config(episodes=30), [seed]).runs[0].episode_lengths.tolist()

def forked():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return pool.map(lengths, [1, 2])

untrained = forked()
assert untrained == [lengths(1), lengths(2)] == forked()

watch = core.Watcher()
minutes_long = core.Config(hidden=(256, 256), steps=20_000_000)
busy = threading.Thread(target=lambda: core.train(minutes_long, range(4), watch=watch))
busy.start()
while not watch.fraction:
    time.sleep(0.01)
assert forked() == untrained
assert busy.is_alive()
watch.stop()
busy.join()

@numba.njit
def fresh(x):
    return x + 1

def child():
    assert not jit.is_compiling() and fresh(1.5) == 2.5 and lengths(1) == untrained[0]

compiling = threading.Thread(target=fresh, args=(1,))
compiling.start()
while compiling.is_alive() and not jit.is_compiling():
    time.sleep(0)
process = multiprocessing.get_context("fork").Process(target=child)
process.start()
process.join()
print(process.exitcode)
"""


@needs_fork
@pytest.mark.usefixtures("small_experiment")  # so that the children need not compile the training
def test_a_forked_child_trains_before_after_and_while_its_parent_trains_or_compiles(script, monkeypatch):
    monkeypatch.setenv("PYTHONWARNINGS", "ignore::DeprecationWarning")  # Python's, about threads and fork
    script.write_text(FORKS)
    assert finish(start(script, FOLDER.parent)) == "0"


@pytest.mark.parametrize(("fault", "outcome"), [("", "loaded"), ("1 / 0; ", "compiled")])
def test_a_head_start_is_waited_for_and_is_given_only_to_an_empty_cache(fault, outcome, script, tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS.replace("sys.argv[1:]", "('int64', 'float64')"))
    script.write_text(
        "from core.compute import head_start\n"
        f"head_start.begin('{fault}import kernels')\n"
        "print(len(head_start._CHILDREN))\n"
        "import kernels"
    )
    assert finish(start(script, tmp_path / "cache")).split() == ["1", "25", "25.0", outcome]
    assert finish(start(script, tmp_path / "cache")).split() == ["0", "25", "25.0", "loaded"]
