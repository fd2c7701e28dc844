"""Estimates with 95% intervals. Every sample is one-dimensional: a number for each seed or episode.

None is a bootstrap, which can only reshuffle what it has seen, and so is too sure of a few seeds.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use, and `scipy.stats` takes half a second
from numpy.typing import ArrayLike, NDArray

FEWEST_FOR_MEDIAN = 6  # with five, all fall on one side of the median 6% of the time


class Estimate(NamedTuple):
    """A value and its 95% interval, whose ends are NaN if there were too few samples."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def text(self, form: str = ",.0f") -> str:
        """Such as `480 (455 to 496)`. With nothing to estimate, it is a dash."""
        value, interval = self.parts(form)
        return f"{value} ({interval})" if interval else value

    def parts(self, form: str = ",.0f") -> tuple[str, str]:
        """The value and its interval as text. An infinite value is one that was never reached."""
        value, low, high = (format(number, form) for number in self)
        if math.isnan(self.value):
            return "–", ""
        if math.isnan(self.low):
            interval = "too few for an interval"
        elif math.isinf(self.low):
            interval = f"at most {high}" if math.isfinite(self.high) else "" if self.low > 0 else "unbounded"
        else:
            interval = f"at least {low}" if math.isinf(self.high) else f"{low} to {high}"
        return "never" if math.isinf(self.value) else value, interval


def mean(sample: ArrayLike, within: tuple[float, float] | None = None) -> Estimate:
    """With Student's interval, or for scores that must lie `within` two bounds, a wider one.

    Most seeds can score 500 while one in ten collapses, and a few seeds may well miss that one. So
    each end of the interval supposes one more sample, at that end's bound (Gaffke, 2005).
    """
    values = np.asarray(sample, float)
    centre, count = float(values.mean()), len(values)
    if count < 2:
        return Estimate(centre)
    if within is None:
        reach = float(scipy.special.stdtrit(count - 1, 0.975) * values.std(ddof=1)) / math.sqrt(count)
        return Estimate(centre, centre - reach, centre + reach)
    worst, best = float(min(within[0], values.min())), float(max(within[1], values.max()))
    shares = (values - worst) / (best - worst or 1)
    low, high = _lowest_mean(shares), 1 - _lowest_mean(1 - shares)
    return Estimate(
        centre, min(worst + (best - worst) * low, centre), max(worst + (best - worst) * high, centre)
    )


def _lowest_mean(shares: NDArray) -> float:
    """The 2.5th percentile of a randomly weighted mean of these and a zero, from a Beta distribution
    with its mean and variance. If they are all 0 or 1, it is exactly Clopper and Pearson's bound."""
    first, second = (float(np.sum(shares**power)) / (len(shares) + 1) for power in (1, 2))
    if first < 1e-12:
        return 0.0
    weight = first * (1 - first) / ((second - first**2) / (len(shares) + 2)) - 1
    return float(scipy.special.betaincinv(first * weight, (1 - first) * weight, 0.025))


def median(sample: ArrayLike) -> Estimate:
    """Between two of the sample's own values, whatever their distribution. Infinite ones count."""
    values = np.sort(np.asarray(sample, float))
    if len(values) < FEWEST_FOR_MEDIAN:
        return Estimate(float(np.median(values)))
    outside = int(np.sum(scipy.special.bdtr(np.arange(len(values)), len(values), 0.5) < 0.025))
    return Estimate(float(np.median(values)), float(values[outside - 1]), float(values[-outside]))


def share(flags: ArrayLike) -> Estimate:
    """The share that is true, with Clopper and Pearson's exact interval."""
    ones = np.ravel(np.asarray(flags, float))
    return Estimate(float(ones.mean()), _lowest_mean(ones), 1 - _lowest_mean(1 - ones))


def difference(a: Estimate, b: Estimate) -> Estimate:
    """a − b for independent samples, by squaring and adding their margins (Newcombe, 1998)."""
    if not math.isfinite(gap := a.value - b.value):
        return Estimate(math.nan)
    below, above = (
        math.hypot(a.value - a.low, b.high - b.value),
        math.hypot(a.high - a.value, b.value - b.low),
    )
    return Estimate(gap, gap - below, gap + above)


def chance_higher(a: ArrayLike, b: ArrayLike) -> Estimate:
    """P(a draw from a beats a draw from b), with ties as half, and its score interval (Newcombe, 2006)."""
    m, n = np.size(a), np.size(b)
    seen = float(scipy.stats.rankdata(np.concatenate([a, b]))[:m].mean() - (m + 1) / 2) / n
    p = np.append(np.linspace(0, 1, 2001), seen)
    variance = p * (1 - p) * (1 + ((m + n) / 2 - 1) * ((1 - p) / (2 - p) + p / (1 + p))) / (m * n)
    plausible = p[(p - seen) ** 2 <= 1.96**2 * variance]
    return Estimate(seen, float(plausible.min()), float(plausible.max()))


def rank_test(a: ArrayLike, b: ArrayLike) -> float:
    """The two-sided Mann-Whitney p-value. Ranks take ties and infinities in their stride."""
    return float(np.nan_to_num(scipy.stats.mannwhitneyu(np.asarray(a), np.asarray(b)).pvalue, nan=1.0))
