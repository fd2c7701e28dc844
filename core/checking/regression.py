"""Least squares in which each group of rows has a scale and a shift of its own.

A program's weights are w = s A + m, where standardising gives every minibatch its own s and m. Turned
round, A = w / s − m / s is linear in all the unknowns. So the summed rewards are regressed on the other
columns of A, after w and a constant have been projected out of each group.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .play import group_ids

SPARE_ROWS = 8  # a fit needs this many more distinct weights than unknowns, or it could be luck
_DROWNED = 200  # the explained part counts as at most this many times the rewards' size


class Solution(NamedTuple):
    error: float  # the unexplained part, as a share of the weights' size
    coefficients: NDArray  # of the columns, the last of which is 1


class Groups:
    def __init__(self, group: NDArray, weights: NDArray, free: dict[str, NDArray]) -> None:
        """`free` holds the columns for which each group has a coefficient of its own."""
        self.group = group_ids(group)
        self.order = np.argsort(self.group, kind="stable")
        self.sizes = np.bincount(self.group)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.weights, self.free = weights, free
        self.basis: list[NDArray] = []  # orthonormal within each group, by Gram–Schmidt
        unknowns = 0
        for column in (*free.values(), weights):
            rest = self._without_basis(column[None, self.order])[0]
            length = np.sqrt(self._sum(rest**2))
            is_new = length > 1e-6 * np.sqrt(self._sum(column[self.order] ** 2))
            self.basis.append(rest * np.repeat(is_new / np.where(is_new, length, 1), self.sizes))
            unknowns += int(is_new.sum())
        self.spare = len(np.unique(np.round(weights / (np.abs(weights).max() or 1), 6))) - unknowns

    @property
    def untested(self) -> float:
        """The share of rows in groups so small that they would fit anything."""
        return float(self.sizes[self.sizes <= len(self.basis)].sum() / self.sizes.sum())

    def _sum(self, values: NDArray) -> NDArray:
        """Over each group, of rows that are sorted by group."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def _without_basis(self, columns: NDArray) -> NDArray:
        for unit in self.basis:
            columns = columns - unit * np.repeat(self._sum(columns * unit), self.sizes, axis=-1)
        return columns

    def solve(self, columns: NDArray) -> Solution:
        """The mix of the columns that comes nearest to the weights. The last is the summed rewards."""
        columns = columns[:, self.order]
        rest = self._without_basis(columns)
        scale = np.linalg.norm(columns[:-1], axis=1) + 1e-100
        unit = rest[:-1] / scale[:, None]
        gram = unit @ unit.T + 1e-14 * np.eye(len(unit))
        try:
            coefficients = np.append(-np.linalg.solve(gram, unit @ rest[-1]) / scale, 1)
        except np.linalg.LinAlgError:
            return Solution(1.0, np.ones(len(columns)))
        along = self._sum(columns * self.basis[-1])
        explained, left = np.linalg.norm(coefficients @ along), np.linalg.norm(coefficients @ rest)
        if self.spare - len(columns) < SPARE_ROWS or explained <= 1e-4 * np.linalg.norm(columns[-1]):
            return Solution(1.0, coefficients)
        # Huge coefficients could drown the rewards, and so "explain" weights that ignore them.
        rewards = np.hypot(np.linalg.norm(rest[-1]), np.linalg.norm(along[-1]))
        return Solution(float(np.fmin(1, left / min(explained, _DROWNED * rewards))), coefficients)

    def own_coefficients(self, advantage: NDArray) -> dict[str, NDArray]:
        """Each group's coefficients in A = Σ c × column, with NaN where it is too small to show them."""
        columns = self.free | {"weight": self.weights}
        rest, found = advantage[self.order], {}
        evidence = self._sum(rest * self.basis[-1]) ** 2 * (self.sizes > len(columns))
        for (name, column), unit in reversed(list(zip(columns.items(), self.basis, strict=True))):
            length = self._sum(column[self.order] * unit)
            found[name] = self._sum(rest * unit) / np.where(length != 0, length, np.inf)
            rest = rest - column[self.order] * np.repeat(found[name], self.sizes)
        is_shown = evidence > 1e-6 * evidence.max()
        return {name: np.where(is_shown, each, np.nan) for name, each in found.items()}
