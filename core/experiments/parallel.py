"""Spread work over the cores in short turns, so that it can be watched, stopped and shared.

A task is a generator that works for some milliseconds and then yields the share of itself that
is done. Every caller's turns join one queue, so a long job cannot hold up a short one.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from threading import Event
from typing import Any

from .cost import CORES

Task = Iterator[float]
TURN_SECONDS = 0.04


@cache
def _pool() -> ThreadPoolExecutor:
    """Spare threads let a short job start while a job with slow turns occupies every core."""
    return ThreadPoolExecutor(2 * CORES, thread_name_prefix="polelab-work")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool without its threads


class Watcher:
    """Follows a job and can stop it. Pass one as `watch=`, and read it from another thread or
    from `on_progress`, which is called every few hundredths of a second."""

    def __init__(self, on_progress: Callable[["Watcher"], None] | None = None) -> None:
        self.fraction = 0.0
        self.on_progress = on_progress
        self._stopped = Event()
        self._span = (0.0, 1.0)
        self._so_far: Callable[[], Any] = lambda: None
        self._open_stages = 0

    @property
    def so_far(self) -> Callable[[], Any]:
        """Builds the job's result as it stands. Work inside a `stage` cannot replace it."""
        return self._so_far

    @so_far.setter
    def so_far(self, build: Callable[[], Any]) -> None:
        if not self._open_stages:
            self._so_far = build

    @contextmanager
    def stage(self, share: float) -> Iterator[None]:
        """Count the work inside as this share of what remains, and its result as only a part."""
        start, end = self._span
        middle = start + share * (end - start)
        self._span = (start, middle)
        self._open_stages += 1
        try:
            yield
        finally:
            self._open_stages -= 1
            self._span = (middle, end)

    def report(self, share: float) -> None:
        """Note how much of the current stage is done."""
        start, end = self._span
        self.fraction = min(start + share * (end - start), 1.0)
        if self.on_progress:
            self.on_progress(self)

    def stop(self) -> None:
        self._stopped.set()

    @property
    def stopped(self) -> bool:
        return self._stopped.is_set()


class Stopped(Exception):
    """A job that has no use half done was stopped."""


def run_tasks(
    tasks: Sequence[Task], watch: Watcher | None = None, together: int = CORES, threads: int = CORES
) -> bool:
    """Run tasks in turns, with up to `together` of them under way. Returns whether all finished."""
    watch = watch or Watcher()
    shares = [0.0] * len(tasks)
    waiting = deque(range(len(tasks)))
    ready = deque(waiting.popleft() for _ in range(min(max(together, threads), len(tasks))))
    running: dict[Future[float | None], int] = {}
    done = 0.0
    while running or (ready and not watch.stopped):
        while ready and len(running) < threads and not watch.stopped:
            index = ready.popleft()
            running[_pool().submit(partial(next, tasks[index], None))] = index
        for turn in wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done:
            index, share = running.pop(turn), turn.result()
            if share is not None:
                ready.append(index)
            elif waiting:
                ready.append(waiting.popleft())
            share = 1.0 if share is None else share
            done, shares[index] = done + share - shares[index], share
        watch.report(done / len(tasks))
    return not ready


def run_here(tasks: Sequence[Task], watch: Watcher) -> bool:
    """As `run_tasks`, but one after another on this thread, where a debugger can follow."""
    for done, task in enumerate(tasks):
        for share in chain([0.0], task):
            watch.report((done + share) / len(tasks))
            if watch.stopped:
                return False
    watch.report(1.0)
    return True


def spread[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], watch: Watcher | None, here: bool = False
) -> list[Result]:
    """`[work(item) for item in items]`, one item to a turn, or `here` on this thread. Raises `Stopped`."""
    results: dict[int, Result] = {}

    def task(index: int, item: Item) -> Task:
        results[index] = work(item)
        yield from ()

    tasks = [task(index, item) for index, item in enumerate(items)]
    if not (run_here if here else run_tasks)(tasks, watch or Watcher()):
        raise Stopped
    return [results[index] for index in range(len(results))]
