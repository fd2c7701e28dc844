"""What is compiled ahead of need, and the processes that do it."""

import os
import subprocess
import sys
import time

import psutil
import pytest
from serving import ROOT

from core.compute import cache
from ui import warmup

OPEN_EVERY_PAGE = """
import gc
from numba.core.dispatcher import Dispatcher
from test_pages import opened, tabs, view
from ui import warmup

def compiled():
    kernels = (each for each in gc.get_objects() if issubclass(type(each), Dispatcher))
    return {(kernel.py_func.__qualname__, str(types)) for kernel in kernels for types in kernel.signatures}

for need in warmup.NEEDS:
    warmup.prepare("cartpole", need)
ready, quick = compiled(), {"episodes": "40", "max_steps": "20", "seeds": "2"}
for page in ("train", "policy", "evaluate", "gradients"):
    app = opened(page, **quick)
    for tab in tabs(app):
        view(app, tab)
opened("train", algorithm="ppo", **quick)
opened("train", baseline="running-mean", **quick)
opened("mistakes", mistake="sign", max_steps="20")
assert ready and compiled() == ready, compiled() - ready
"""


def test_no_page_needs_more_than_was_prepared():
    settings = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    subprocess.run([sys.executable, "-c", OPEN_EVERY_PAGE], cwd=ROOT, env=settings, check=True)


def test_the_visitors_task_comes_first_and_mistakes_last():
    order = warmup.likeliest_first("acrobot")
    assert len(set(order)) == len(order) == 3 * len(warmup.NEEDS)
    assert {task for task, _ in order[:5]} == {"acrobot"}
    assert [need for _, need in order[5:7] + order[-3:]] == ["pages"] * 2 + ["mistakes"] * 3


@pytest.mark.parametrize("state", ["empty", "full", "missing"])
def test_children_start_only_if_there_is_a_cache_to_fill(state, tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr(cache, "FOLDER", tmp_path / "nowhere" if state == "missing" else tmp_path)
    monkeypatch.setattr(warmup.threading.Thread, "start", lambda thread: started.append(thread))
    monkeypatch.setattr(warmup, "SLOW_IMPORTS", ())
    for pair in warmup.likeliest_first("cartpole") * (state == "full"):
        warmup.stamp(*pair).touch()
    warmup._warm_up("cartpole")
    assert len(started) == 2 * (state == "empty")


def until(holds):
    deadline = time.monotonic() + 120
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.mark.skipif(os.name == "nt", reason="Windows has other priorities")
def test_a_child_has_the_lowest_priority_and_ends_with_a_server_that_is_killed(tmp_path):
    program = "from ui import warmup; warmup._feed_a_child(iter([('pendulum', 'mistakes')]))"
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, env=settings) as server:
        try:
            [child] = until(psutil.Process(server.pid).children)
            until(lambda: child.nice() == 19)
        finally:
            server.kill()

    def has_ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(has_ended)
    assert not list(tmp_path.glob("*/*.ready")), "it worked on to the end"
