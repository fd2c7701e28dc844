"""Random numbers for compiled code: many independent streams, one integer of state each."""

import math

import numpy as np
from numpy.typing import NDArray

from .jit import inlined
from .scalars import cos

Streams = NDArray[np.uint64]


def new_streams(seed: np.random.SeedSequence, count: int) -> Streams:
    """`count` streams. Stream i is the same however many are asked for."""
    return seed.generate_state(count, np.uint64).view(np.uint64)


@inlined
def _bits(streams: Streams, index: int) -> np.uint64:
    """The next 64 bits from one stream, by SplitMix64 (Steele, Lea and Flood, 2014)."""
    streams[index] += np.uint64(0x9E3779B97F4A7C15)
    bits = streams[index]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(streams: Streams, index: int) -> float:
    """The next number in [0, 1) from one stream."""
    return (_bits(streams, index) >> np.uint64(11)) * 2.0**-53


@inlined
def below(streams: Streams, index: int, count: int) -> np.uint64:
    """The next whole number in [0, count) from one stream, for a count under 2²⁴."""
    return (_bits(streams, index) >> np.uint64(24)) * np.uint64(count) >> np.uint64(40)


@inlined
def normal(streams: Streams, index: int) -> float:
    """The next standard normal number from one stream, by the Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(streams, index)))
    return radius * cos(2.0 * math.pi * uniform(streams, index))


@inlined
def logistic(streams: Streams, index: int) -> float:
    """The next logistic number from one stream: it is below x with probability 1 / (1 + e⁻ˣ)."""
    u = uniform(streams, index)
    return np.log(np.float32(u / (1.0 - u)))
