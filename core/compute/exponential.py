"""eˣ in plain arithmetic, which a loop can do for many numbers at once, as it cannot a library's call."""

import math

import numpy as np

from .jit import inlined
from .simd import f32

LIMIT = f32(60)  # so that a probability is never 0, and times a weight is not yet a slow, denormal number
_LOG2 = f32(355 / 512)  # it has so few bits that n times it is exact
_LOG2_REST = f32(math.log(2) - 355 / 512)
_SERIES = tuple(f32(1 / math.factorial(k)) for k in range(8))


@inlined
def exp(x: float) -> float:
    """2ⁿ eʳ with x = n log 2 + r, to float32's precision. x is held within ± LIMIT."""
    x = -LIMIT if x < -LIMIT else LIMIT if x > LIMIT else x
    n = np.rint(x * f32(1 / math.log(2)))
    r, series = x - n * _LOG2 - n * _LOG2_REST, _SERIES[7]
    for k in range(6, -1, -1):
        series = series * r + _SERIES[k]
    return series * np.int32((np.int32(n) + 127) << 23).view(f32)
