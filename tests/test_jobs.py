import gc
import threading
import time
import weakref
from functools import partial

import numpy as np
import pytest
from holding import hold

import core
from core.experiments.parallel import run_tasks, spread
from ui import jobs
from ui.jobs import Board


class Work:
    """Runs in short turns until it is let through."""

    def __init__(self):
        self.starts, self.gate = 0, threading.Event()

    def turns(self):
        while not self.gate.wait(0.002):
            yield 0.0

    def __call__(self, watch):
        self.starts += 1
        return run_tasks([self.turns() for _ in range(8)], watch)


@pytest.fixture
def work():
    work = Work()
    yield work
    work.gate.set()


def test_identical_jobs_run_once_and_one_visitors_stop_does_not_end_anothers(work):
    board = Board()
    job = board.claim(("ann", "train"), "key", work, 1)
    assert board.claim(("bob", "train"), "key", work, 1) is job
    board.release(("ann", "train"))
    assert not job.is_done(0.1)
    work.gate.set()
    assert job.future.result(10) is True
    assert board.claim(("cy", "train"), "key", work, 1) is job
    assert work.starts == 1


def test_work_that_nobody_awaits_is_cancelled_and_never_served(work):
    board = Board()
    old = board.claim(("ann", "train"), "old", work, 1)
    board.claim(("ann", "train"), "new", lambda _: 1, 1)
    assert old.future.result(10) is False
    assert board.claim(("bob", "train"), "old", work, 1) is not old


def test_a_reload_rejoins_within_the_grace_period(work):
    board = Board()
    job = board.claim(("ann", "train"), "key", work, 1)
    board.leave("ann", grace=60)
    assert not job.is_done(0.1)
    assert board.claim(("ann again", "train"), "key", work, 1) is job


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(jobs, "MAX_BYTES", 100)
    monkeypatch.setattr(jobs, "CACHE_BYTES", 30)
    monkeypatch.setattr(jobs, "weigh", lambda _: 10)
    board = Board()
    for key in range(50):
        board.claim(("ann", "train"), key, lambda _: 1, 10).future.result(10)
    assert [key for key in range(50) if board.find(key)] == [46, 47, 48, 49]
    board.reserve(("bob", "opened"), 80)
    with pytest.raises(ValueError, match="memory"):
        board.claim(("cy", "train"), "large", lambda _: 1, 20)
    board.leave("bob", 0)
    assert board.claim(("cy", "train"), "large", lambda _: 1, 20).future.result(10) == 1


def test_dropped_results_are_freed_even_from_reference_cycles(monkeypatch):
    monkeypatch.setattr(jobs, "weigh", lambda _: jobs.CACHE_BYTES)
    board, results = Board(), []
    gc.disable()
    try:
        for key in range(6):
            job = board.claim(("ann", "train"), key, lambda _: Work(), jobs.CACHE_BYTES)
            results.append(weakref.ref(job.future.result(10)))
        assert [result() for result in results[:3]] == [None] * 3
    finally:
        gc.enable()


def test_a_job_that_failed_is_tried_again_for_the_next_visitor():
    board = Board()
    assert board.claim(("ann", "train"), "key", lambda _: 1 / 0, 1).future.exception(10)
    board.release(("ann", "train"))
    assert board.claim(("bob", "train"), "key", lambda _: 2, 1).future.result(10) == 2


def test_an_endless_job_does_not_hold_up_a_short_one(work):
    board = Board()
    endless = [board.claim((str(visitor), "sweep"), visitor, work, 1) for visitor in range(6)]
    time.sleep(0.05)
    assert board.claim(
        ("bob", "train"), "short", lambda watch: spread(abs, [-1, -2], watch), 1
    ).future.result(10) == [1, 2]
    assert not any(job.is_done() for job in endless)


def test_a_finished_job_counts_what_it_holds_and_not_what_it_might_have():
    board = Board()
    for visitor in range(9):
        board.claim((str(visitor), "train"), visitor, lambda _: np.zeros(1000), jobs.MAX_BYTES // 2).is_done(
            10
        )
    assert 8000 < board.find(0).bytes < 9000


def test_a_stopped_job_waits_and_then_gives_the_result_of_one_that_never_stopped(monkeypatch):
    may_finish = threading.Event()
    hold(lambda config, seed: not may_finish.is_set(), monkeypatch.setattr)
    board, config, holder = Board(), core.Config(steps=3_000_000), ("ann", "train")
    claim = partial(
        board.claim, holder, "key", lambda watch: core.train(config, [0], watch=watch), 1, is_long=True
    )
    job = claim()
    while not job.watch.fraction:
        time.sleep(0.001)
    board.release(holder)
    assert job.is_paused and job.so_far.partial and not job.is_done(0.2)
    fraction = job.watch.fraction
    assert not job.is_done(0.2) and job.watch.fraction == fraction
    assert claim() is job
    may_finish.set()
    whole = core.train(config, [0]).runs[0]
    assert np.array_equal(job.future.result(60).runs[0].policy.weights, whole.policy.weights)


def test_paused_jobs_give_way_when_memory_is_needed(work):
    board = Board()
    paused = board.claim(("ann", "train"), "long", work, jobs.MAX_BYTES // 2, is_long=True)
    board.release(("ann", "train"))
    board.reserve(("bob", "opened"), jobs.MAX_BYTES // 2 + 1)
    assert paused.future.result(10) is False and not board.find("long")


def test_only_long_results_outlast_the_last_visitor():
    board = Board()
    for key, is_long in ("quick", False), ("long", True):
        board.claim(("ann", key), key, lambda _: 1, 1, is_long=is_long).future.result(10)
    board.drop_quick_results()
    assert board.find("quick") and not board.is_deserted
    board.leave("ann", 0)
    board.drop_quick_results()
    assert board.is_deserted and board.find("long") and not board.find("quick")


def test_a_crowd_is_of_those_who_still_wait(work):
    board = Board()
    for visitor in range(jobs.CROWD + 1):
        assert not board.is_crowded
        job = board.claim((str(visitor), "train"), "key", work, 1)
    assert board.is_crowded
    work.gate.set()
    assert job.is_done(10) and not board.is_crowded
