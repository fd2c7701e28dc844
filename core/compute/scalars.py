"""Arithmetic on single numbers, for physics. All but `sin_cos` also take arrays."""

import math

import numpy as np

from .portable import portable


@portable
def clip(value: float, limit: float) -> float:
    """The nearest number within ± limit. NaN becomes −limit."""
    return np.fmin(np.fmax(value, -limit), limit)


@portable
def wrap(angle: float) -> float:
    """The same direction, as an angle within ±π."""
    return angle - 2 * math.pi * np.floor(angle / (2 * math.pi) + 0.5)


_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(11))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(11))


@portable
def _series(coefficients: tuple[float, ...], angle: float, terms: int) -> float:
    """Σ coefficients[k] × angle²ᵏ. A Taylor series is as exact as the library's call, and quicker."""
    total = coefficients[terms - 1]
    for k in range(terms - 2, -1, -1):
        total = total * (angle * angle) + coefficients[k]
    return total


@portable
def _split(angle: float) -> tuple[float, float]:
    """What is left of an angle after its nearest n half turns, and (−1)ⁿ."""
    n = np.rint(angle * (1 / math.pi))
    left = clip(angle - math.pi * n, 1.6)  # rounding leaves more of an enormous angle
    return left, 1.0 - 2.0 * abs(n - 2.0 * np.rint(0.5 * n))


@portable
def sin(angle: float) -> float:
    left, sign = _split(angle)
    return sign * left * _series(_SINE, left, 11)


@portable
def cos(angle: float) -> float:
    left, sign = _split(angle)
    return sign * _series(_COSINE, left, 11)


@portable
def sin_cos(angle: float) -> tuple[float, float]:
    """For an angle that is usually near zero, where fewer terms will do."""
    if abs(angle) > 0.25:
        return math.sin(angle), math.cos(angle)
    return angle * _series(_SINE, angle, 7), _series(_COSINE, angle, 7)
