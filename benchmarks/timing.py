"""Clocks and tables for the benchmarks."""

import statistics
import time
from collections.abc import Callable


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def warm_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median time, after one run that compiles and imports."""
    work()
    return statistics.median(seconds(work) for _ in range(repeats))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
