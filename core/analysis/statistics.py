"""Estimates with 95% intervals. Every sample is one-dimensional: a number for each seed or episode."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

RESAMPLES = 2000
_NEVER = 1e30  # stands in for an infinite number of steps while resampling


class Estimate(NamedTuple):
    """A value and its 95% interval, whose ends are NaN if there was only one sample."""

    value: float
    low: float
    high: float

    def text(self, form: str = ",.0f", infinity: str = "never") -> str:
        """Such as `480 (455 to 496)`."""
        value, interval = self.parts(form, infinity)
        return f"{value} ({interval})"

    def parts(self, form: str = ",.0f", infinity: str = "never") -> tuple[str, str]:
        """The value and its interval as text."""
        value, low, high = (format(number, form).replace("inf", infinity) for number in self)
        return value, "no interval from one sample" if math.isnan(self.low) else f"{low} to {high}"


def _bootstrap(statistic: Callable[..., NDArray], *samples: ArrayLike) -> Estimate:
    """A percentile bootstrap. It always draws the same resamples, so a page repeats itself."""
    data = [np.minimum(np.asarray(sample, float), _NEVER) for sample in samples]
    numbers: list[Any] = [statistic(*data, axis=-1), math.nan, math.nan]
    if min(map(len, data)) > 1:
        rng = np.random.default_rng(0)
        result = stats.bootstrap(
            data, statistic, n_resamples=RESAMPLES, batch=500, method="percentile", rng=rng
        )
        numbers[1:] = result.confidence_interval
    return Estimate(*(math.copysign(math.inf, x) if abs(x) > 1e15 else float(x) for x in numbers))


def mean(sample: ArrayLike) -> Estimate:
    return _bootstrap(np.mean, sample)


def median(sample: ArrayLike) -> Estimate:
    """Infinite values, such as seeds that never solved, count as the largest."""
    return _bootstrap(np.median, sample)


def share(flags: ArrayLike) -> Estimate:
    """The share that is true, with Wilson's interval: a bootstrap of 0 in 30 would claim certainty."""
    test = stats.binomtest(int(np.sum(flags)), np.size(flags))
    return Estimate(float(test.statistic), *map(float, test.proportion_ci(method="wilson")))


def difference(statistic: Callable[..., NDArray], a: ArrayLike, b: ArrayLike) -> Estimate:
    """statistic(a) − statistic(b), for independent samples."""
    return _bootstrap(lambda x, y, axis: statistic(x, axis=axis) - statistic(y, axis=axis), a, b)


def _chance_higher(a: NDArray, b: NDArray, axis: int) -> NDArray:
    ranks = stats.rankdata(np.concatenate([a, b], axis), axis=axis)[..., : a.shape[-1]]
    return (ranks.mean(axis) - (a.shape[-1] + 1) / 2) / b.shape[-1]


def chance_higher(a: ArrayLike, b: ArrayLike) -> Estimate:
    """P(a draw from a beats a draw from b), with ties as half (Agarwal et al., 2021)."""
    return _bootstrap(_chance_higher, a, b)


def rank_test(a: ArrayLike, b: ArrayLike) -> float:
    """The two-sided Mann-Whitney p-value. Ranks take ties and infinities in their stride."""
    return float(np.nan_to_num(stats.mannwhitneyu(np.asarray(a), np.asarray(b)).pvalue, nan=1.0))
