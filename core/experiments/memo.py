"""A run depends only on its settings and its seed, so one that has finished need not run again."""

import gc
import sys
import threading
from collections import OrderedDict
from collections.abc import Iterable
from types import FunctionType, ModuleType

import numpy as np

from ..settings.config import Config


def weigh(thing: object) -> int:
    """The bytes that a result holds on to."""
    seen: dict[int, int] = {}
    waiting = [thing]
    while waiting:
        part = waiting.pop()
        if id(part) not in seen and not isinstance(part, type | FunctionType | ModuleType):
            seen[id(part)] = sys.getsizeof(part)
            waiting += [part.base] if isinstance(part, np.ndarray) else gc.get_referents(part)
    return sum(seen.values())


class Memo[Result]:
    """Results by settings and seed. Past `limit` bytes, those unused for longest are dropped."""

    def __init__(self, limit: int) -> None:
        self.limit, self._bytes = limit, 0
        self._kept: OrderedDict[tuple[Config, int], tuple[Result, int]] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, config: Config, seeds: Iterable[int]) -> dict[int, Result]:
        config, known = config.tidied(), {}
        with self._lock:
            for seed in seeds:
                if entry := self._kept.get((config, seed)):
                    self._kept.move_to_end((config, seed))
                    known[seed] = entry[0]
        return known

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self._bytes = 0

    def keep(self, config: Config, seed: int, result: Result) -> None:
        key, size = (config.tidied(), seed), weigh(result) + weigh(config)
        with self._lock:
            if key not in self._kept and size <= self.limit / 4:
                self._kept[key] = result, size
                self._bytes += size
            while self._bytes > self.limit:
                self._bytes -= self._kept.popitem(last=False)[1][1]
