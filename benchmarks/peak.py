"""The most multiply-adds that the CPU can do, and how many of them training needs."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import core
from core.compute.jit import kernel
from core.compute.simd import LANES, Floats, aligned_zeros, load, store
from core.nn.weights import architectures

from .timing import seconds


@kernel
def _spin(strips: Floats, rounds: int) -> None:
    """Four strips of multiply-adds that wait for nothing but the one before."""
    a, b, c, d, factor = (
        load(strips, 0, 0),
        load(strips, 1, 0),
        load(strips, 2, 0),
        load(strips, 3, 0),
        strips[4, 0],
    )
    for _ in range(rounds):
        a, b, c, d = a * factor + factor, b * factor + factor, c * factor + factor, d * factor + factor
    store(strips, 0, 0, a + b + c + d)


def peak_rate(threads: int, rounds: int = 40_000_000) -> float:
    """Multiply-adds a second, at the best of twenty tries. In short ones, threads may not overlap."""
    with ThreadPoolExecutor(threads) as pool:

        def spin() -> None:
            list(pool.map(lambda _: _spin(aligned_zeros(5, LANES), rounds), range(threads)))

        return threads * rounds * 4 * LANES / min(seconds(spin) for _ in range(20))


def useful_rate(config: core.Config, steps_per_second: float) -> float:
    """The multiply-adds a second in PPO's matrix products, at this speed.

    Each network sees a step once, and in each epoch goes forwards, finds the gradient of its
    weights, and carries δ back to every layer but the first.
    """
    per_step = 0
    for shape in architectures(config):
        sizes = *shape.sizes[:-1], shape.sizes[-1] - shape.constant_outputs
        first, *rest = (inputs * units for inputs, units in pairwise(sizes))
        per_step += first + sum(rest) + config.epochs * (2 * first + 3 * sum(rest))
    return per_step * steps_per_second
