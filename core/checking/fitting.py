"""Find the simplest account of a network's weights, if any fits them to rounding error."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from .estimators import Estimator
from .play import Rows, group_ids
from .regression import Groups

TOLERANCE = 2e-4  # right accounts leave about 1e-6, and wrong ones above 1e-3
_DECAYS = (-0.02, 0.0, 0.3, 0.55, 0.7, 0.8, 0.87, 0.92, 0.95, 0.975, 0.99, 1.0, 1.002)
_PROMISING, _CLOSE = 0.35, 0.02  # errors that earn a rough search for the decay, and a fine one
_UNTESTED = 0.05  # the share of rows that may lie in groups too small to test
_SEARCH_ROWS = 1200  # the search uses this many, and its result is then held against all


@dataclass(frozen=True, eq=False)
class Reading:
    """The weight that each row got, if the loss is built in a certain way."""

    rows: Rows
    weights: NDArray
    measurable: NDArray  # not where rounding swamps the gradient
    silent: NDArray  # the rows that got no weight, as PPO's clip makes happen
    entropy: NDArray | None = None  # what a unit of entropy bonus adds to each weight
    ratio: NDArray | None = None  # what the weights have been divided by
    fault: str = ""
    detail: str = ""

    @property
    def usable(self) -> NDArray:
        return self.measurable & ~self.silent


class Scaling(NamedTuple):
    """Which rows share a scale, and what else they have of their own."""

    by: str  # all, batch, episode or update
    averaged: bool = True  # the loss is a mean over each update's rows
    shift: bool = False  # each group has a constant of its own, such as its mean
    own_value: bool = False  # returns are standardised before V is subtracted
    entropy: bool = True  # each group has an entropy bonus of its own


_SIMPLEST_FIRST = [
    Scaling(by, averaged, shift, own_value)
    for shift, own_value in ((False, False), (True, False), (True, True))
    for by in ("all", "batch", "update", "episode")
    for averaged in ((True,) if by == "update" else (True, False))
]


@dataclass(frozen=True, eq=False)
class Fit:
    """A reading of the weights, held against an estimator with a certain scaling and decay."""

    reading: Reading
    estimator: Estimator
    scaling: Scaling
    limit: int | None = None  # look at no more rows than this
    dropped: frozenset[str] = field(default_factory=frozenset)  # terms that are left out
    decay: float = 0.0  # γλ

    @cached_property
    def _covered(self) -> NDArray:
        source, place = self.estimator.source, self.estimator.batches.place
        return np.ones(len(place), bool) if source is None else source[place] >= 0

    @cached_property
    def used(self) -> NDArray:
        return np.flatnonzero(self.reading.usable & self._covered)[: self.limit]

    @cached_property
    def group(self) -> NDArray:
        """For every row, used or not."""
        rows, episode = self.reading.rows, self.estimator.batches.play.episode
        if self.scaling.by == "episode":
            return group_ids(rows.batch, episode[rows.step])
        return {"all": 0 * rows.batch, "batch": rows.batch, "update": rows.update}[self.scaling.by]

    @cached_property
    def factor(self) -> NDArray:
        """What undoes the loss's mean, if it takes one."""
        size = self.reading.rows.update_size
        return size if self.scaling.averaged else np.ones(len(size))

    @cached_property
    def free(self) -> dict[str, NDArray]:
        """The columns for which each group has a coefficient of its own."""
        reading, scaling, free = self.reading, self.scaling, {}
        if scaling.shift:
            free["shift"] = np.ones(len(reading.weights))
        if scaling.own_value:
            free["value"] = self.estimator.batches.play.value[reading.rows.step]
        if scaling.entropy and reading.entropy is not None:
            free["entropy"] = reading.entropy
        return free

    @cached_property
    def groups(self) -> Groups:
        free = {name: column[self.used] for name, column in self.free.items()}
        return Groups(self.group[self.used], (self.reading.weights * self.factor)[self.used], free)

    @cached_property
    def _terms(self) -> tuple[list[str], NDArray, dict[str, NDArray]]:
        """All the names, the terms that are summed, and the baselines, which are not."""
        terms = {name: term for name, term in self.estimator.terms().items() if name not in self.dropped}
        batches, source = self.estimator.batches, self.estimator.source
        value = batches.play.value[batches.step]
        direct = {} if source is None else {"moved-value": value[source]}
        direct |= {} if self.scaling.own_value else {"value": value}
        direct = {name: each for name, each in direct.items() if each.any() and name not in self.dropped}
        return [*direct, *terms], np.array(list(terms.values())), direct

    @property
    def names(self) -> list[str]:
        return self._terms[0]

    def columns(self, decay: float, rows: NDArray | slice) -> NDArray:
        _, summed, direct = self._terms
        place = self.estimator.batches.place[rows]
        counted, fade = self.estimator.batches.counted[place], self.estimator.fade(decay)[place]
        sums = self.estimator.columns(summed, decay)[:, place]
        return np.vstack([*(each[place] * fade for each in direct.values()), sums]) * counted

    def error_at(self, decay: float) -> float:
        return self.groups.solve(self.columns(decay, self.used)).error if len(self.used) else 1.0

    @cached_property
    def error(self) -> float:
        return self.error_at(self.decay)

    @cached_property
    def coefficients(self) -> dict[str, float]:
        found = self.groups.solve(self.columns(self.decay, self.used)).coefficients
        return dict(zip(self.names, map(float, found), strict=True))

    @cached_property
    def advantage(self) -> NDArray:
        """For every row, in units of reward, before any scale or shift."""
        advantage = np.array(list(self.coefficients.values())) @ self.columns(self.decay, slice(None))
        return np.where(self._covered, advantage, np.nan)

    @cached_property
    def per_group(self) -> dict[str, NDArray]:
        """For every row, its group's c in: advantage = Σ c × column. NaN where they do not show."""
        found = self.groups.own_coefficients(self.advantage[self.used])
        known = np.unique(self.group[self.used])
        index = np.minimum(np.searchsorted(known, self.group), len(known) - 1)
        return {
            name: np.where(known[index] == self.group, each[index], np.nan) for name, each in found.items()
        }

    @cached_property
    def due(self) -> NDArray:
        """The weight that this account gives each row, without the entropy's part."""
        shifts = sum(self.per_group[name] * self.free[name] for name in self.free if name != "entropy")
        return (self.advantage - shifts) / self.per_group["weight"] / self.factor

    def tuned(self, low: float, high: float, within: float = 1e-8) -> "Fit":
        """With the best decay between `low` and `high`."""
        options = {"xatol": within, "maxiter": 20}
        found = minimize_scalar(lambda decay: self.error_at(decay) ** 2, bounds=(low, high), options=options)
        return replace(self, decay=float(found.x))


def fits(reading: Reading, estimator: Estimator) -> Iterator[Fit]:
    """Each fit within the tolerance. The decay is sought on a grid, then roughly, then finely."""
    for scaling in _most_general(reading, estimator):
        trial = Fit(reading, estimator, scaling, _SEARCH_ROWS)
        errors = [trial.error_at(decay) for decay in _DECAYS[1:-1]]
        best = int(np.argmin(errors)) + 1
        if min(errors) > _PROMISING:
            continue
        trial = replace(trial, decay=_DECAYS[best])
        if min(errors) > 1e-5:
            trial = trial.tuned(_DECAYS[best - 1], _DECAYS[best + 1], within=2e-4)
            if trial.error < _CLOSE:
                trial = trial.tuned(trial.decay - 5e-4, trial.decay + 5e-4)
        if trial.error < TOLERANCE and (whole := replace(trial, limit=None)).error < TOLERANCE:
            yield from (each for each in _simplest(whole) if each.groups.untested <= _UNTESTED)


def _most_general(reading: Reading, estimator: Estimator) -> Iterator[Scaling]:
    """The few scalings that hold all the others as special cases, as far as the groups are large enough."""
    rows, play = reading.rows, estimator.batches.play
    has_critic = bool(play.value.any())
    updates, is_whole = len(np.unique(rows.update)), estimator.form == "whole"
    episodes = group_ids(rows.update, play.episode[rows.step]).max() + 1
    mixes_episodes, size = episodes > updates, np.median(rows.update_size)
    averaged_or_not = (True, False) if np.ptp(rows.update_size) else (True,)
    suits_updates = size >= 8 and (mixes_episodes or not is_whole)
    if suits_updates:
        yield Scaling("update", shift=True, own_value=has_critic)
    else:
        if size >= 4 and not is_whole:
            yield Scaling("update", shift=True)
        for averaged in averaged_or_not:
            yield Scaling("all", averaged)
    # Many epochs over few steps repeat the same weights, which are then too few to test each update's scale.
    is_repetitive = len(np.unique(rows.step)) < 8 * updates
    if len(np.unique(rows.batch)) < updates and (is_repetitive or not suits_updates):
        yield Scaling("batch", shift=True, own_value=has_critic)
    is_roomy = np.median(np.bincount(group_ids(rows.batch, play.episode[rows.step]))) >= 8
    if mixes_episodes and is_roomy and not is_whole:
        for averaged in averaged_or_not:
            yield Scaling("episode", averaged, shift=True, own_value=has_critic)


def _simplest(found: Fit) -> Iterator[Fit]:
    """Take away each freedom that the weights do not need."""
    allowed = min(TOLERANCE, 5 * found.error + 2e-6)
    # With a single batch, a bootstrap from the next state and one from the last differ only in size.
    for doubted in ("own", "tail") if "own" in found.names else ("own",):
        fewer = _without_needless(found, doubted, allowed)
        simpler = (replace(fewer, scaling=scaling) for scaling in _SIMPLEST_FIRST)
        fewer = next((each for each in simpler if each.error < allowed), fewer)
        plain = replace(fewer, scaling=fewer.scaling._replace(entropy=False))
        yield _without_needless(plain if plain.error < allowed else fewer, doubted, allowed)


def _without_needless(found: Fit, doubted: str, allowed: float) -> Fit:
    """Drop each term that the fit can do without: `doubted` first, and the baseline last."""
    for name in sorted(found.names[:-1], key=lambda name: (name == "value", name != doubted)):
        fewer = replace(found, dropped=found.dropped | {name})
        if allowed <= fewer.error < 20 * TOLERANCE:
            fewer = fewer.tuned(found.decay - 1e-3, found.decay + 1e-3)
        if fewer.error < allowed:
            found = fewer
    return found
