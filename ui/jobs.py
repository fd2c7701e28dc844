"""Background work that all visitors share. Nothing here calls Streamlit.

Identical jobs run once. A job runs only while someone holds it. A long one that nobody holds is
paused where it is, and like a finished result it is kept for as long as there is memory to spare.
"""

import gc
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

from core.analysis.trials import Trial
from core.errors import Refusal
from core.experiments.experiment import Run
from core.experiments.memo import Memo, weigh
from core.experiments.parallel import Watcher

Holder = tuple[str, str]  # a visitor, and which of their views it is for

MAX_BYTES = 900 * 10**6  # for everything that is held
COLLECT_BYTES = 100 * 10**6  # how much may be dropped between garbage collections
CACHE_BYTES = 200 * 10**6  # for results that nobody holds
CROWD = 6  # views that wait at once
MAX_PAUSED = 64  # each has a thread, which only waits


@dataclass(eq=False)
class Job:
    key: Hashable
    size: int  # the bytes that its result may take, and once it is done, those that it does take
    working_size: int  # more bytes, until it is done
    is_long: bool  # so worth pausing
    watch: Watcher = field(default_factory=Watcher)
    future: Future[Any] = field(default_factory=Future)
    started: float = field(default_factory=time.monotonic)  # as if it had never paused
    untimed: float = 0.0  # the share that was done by then
    keep_until: float = 0.0  # how long it may run on with no holder
    paused_at: float | None = None
    so_far: Any = None  # its result when it was paused

    def is_done(self, patience: float = 0.0) -> bool:
        return bool(wait([self.future], patience).done)

    def restart_clock(self) -> None:
        """After a wait that says nothing about the rest, such as for the compiler."""
        self.started, self.untimed = time.monotonic(), self.watch.fraction

    @property
    def seconds_left(self) -> float | None:
        done = self.watch.fraction - self.untimed
        return (time.monotonic() - self.started) * (1 - self.watch.fraction) / done if done > 0.02 else None

    @property
    def is_paused(self) -> bool:
        return self.paused_at is not None and not self.future.done()

    @property
    def bytes(self) -> int:
        return self.size + (0 if self.future.done() else self.working_size)


def _bytes(jobs: Iterable[Job]) -> int:
    return sum(job.bytes for job in jobs)


class Board:
    def __init__(self) -> None:
        self._lock = threading.Condition()
        self._jobs: OrderedDict[Hashable, Job] = OrderedDict()  # least recently claimed first
        self._held: dict[Holder, Job] = {}
        self._reserved: dict[Holder, int] = {}
        self._dropped = 0

    def find(self, key: Hashable) -> Job | None:
        return self._jobs.get(key)

    def claim(
        self,
        holder: Holder,
        key: Hashable,
        work: Callable[[Watcher], Any],
        size: int,
        working_size: int = 0,
        is_long: bool = False,
    ) -> Job:
        """Hold the job with this key, in place of the holder's last one. It starts or carries on."""
        with self._lock:
            self._held.pop(holder, None)
            job = self._jobs.get(key)
            if job is None:
                self._make_room(size + working_size)
                job = self._jobs[key] = Job(key, size, working_size, is_long)
                job.watch.on_progress = lambda _: self._between_turns(job)
                threading.Thread(target=self._run, args=(job, work), name="polelab-job", daemon=True).start()
            elif job.paused_at is not None:
                job.started += time.monotonic() - job.paused_at
                job.paused_at = job.so_far = None
                self._lock.notify_all()
            self._jobs.move_to_end(key)
            self._held[holder] = job
            return job

    def _run(self, job: Job, work: Callable[[Watcher], Any]) -> None:
        try:
            result = work(job.watch)
            job.size, job.watch.so_far, job.watch.on_progress = weigh(result), lambda: result, None
            job.future.set_result(result)
        except Exception as error:
            job.future.set_exception(error)

    def release(self, holder: Holder, grace: float = 0.0, *, keep: bool = False) -> None:
        """Let go. If nobody else holds the job, it halts after `grace` seconds."""
        with self._lock:
            if job := self._held.pop(holder, None):
                job.keep_until, job.is_long = time.monotonic() + grace, job.is_long or keep
                self._halt_if_abandoned(job)

    def reserve(self, holder: Holder, size: int) -> None:
        """Count memory that a visitor keeps for themselves, such as a file that they opened."""
        with self._lock:
            growth = size - self._reserved.get(holder, 0)
            if growth > 0:
                self._make_room(growth)
            self._reserved[holder] = size
            self._count_dropped(max(-growth, 0))

    def leave(self, visitor: str, grace: float) -> None:
        with self._lock:
            for holder in [each for each in (*self._held, *self._reserved) if each[0] == visitor]:
                self.release(holder, grace)
                self._count_dropped(self._reserved.pop(holder, 0))
            self._trim()

    @property
    def is_crowded(self) -> bool:
        with self._lock:
            return sum(not job.future.done() for job in self._held.values()) > CROWD

    @property
    def is_deserted(self) -> bool:
        return not (self._held or self._reserved)

    def drop_quick_results(self) -> None:
        """Those that nobody holds, and that are cheap to make again."""
        with self._lock:
            for job in set(self._jobs.values()) - set(self._held.values()):
                if job.future.done() and not job.is_long:
                    self._drop(job)

    def _between_turns(self, job: Job) -> None:
        with self._lock:
            self._halt_if_abandoned(job)
            self._lock.wait_for(lambda: job.paused_at is None or job.watch.stopped)

    def _halt_if_abandoned(self, job: Job) -> None:
        is_wanted = job in self._held.values() or time.monotonic() < job.keep_until
        has_result = job.future.done() and not job.future.exception()
        if is_wanted or has_result or job.watch.stopped or job.is_paused:
            return
        if job.is_long and not job.future.done():
            job.paused_at, job.so_far = time.monotonic(), job.watch.so_far()
            self._trim()
        else:
            self._drop(job)  # so that nobody joins it and gets half a result, or a failure

    def _make_room(self, size: int) -> None:
        if self._trim(size) < 0:
            raise Refusal(
                "The server's memory is taken by other work. Try fewer seeds or smaller networks, or try "
                "again later."
            )

    def _trim(self, size: int = 0) -> int:
        """Drop spare jobs, oldest first and paused ones last, until `size` more bytes fit. Gives the
        bytes that are then not in use, which are negative if it cannot be done."""
        held = set(self._held.values())
        paused = [job for job in self._jobs.values() if job.is_paused]
        finished = [job for job in self._jobs.values() if job not in held and job.future.done()]
        free = MAX_BYTES - size - sum(self._reserved.values()) - _bytes(self._jobs.values())
        free += _bytes(paused) + _bytes(finished)
        if free >= 0:
            while len(paused) > MAX_PAUSED or _bytes(paused) > free:
                self._drop(paused.pop(0))
            excess = _bytes(finished) - min(CACHE_BYTES, free - _bytes(paused))
            for job in finished:
                if excess > 0:
                    excess -= job.bytes
                    self._drop(job)
        return free

    def _drop(self, job: Job) -> None:
        del self._jobs[job.key]
        if not job.future.done():
            job.watch.stop()
            self._lock.notify_all()
        self._count_dropped(job.size)

    def _count_dropped(self, size: int) -> None:
        # Finished page runs are reference cycles that hold on to results, and Python's collector
        # counts objects, not bytes: left alone, it lets gigabytes pile up.
        self._dropped += size
        if self._dropped > COLLECT_BYTES:
            self._dropped = 0
            gc.collect()


BOARD = Board()
RUNS: Memo[Run] = Memo(100 * 10**6)
TRIALS: Memo[Trial] = Memo(100 * 10**6)
