"""Stable-Baselines3 writes a monitor file for each of a run's environments. Put them back together."""

from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...analysis.outside import Curve
from .table import Table


@dataclass(frozen=True, eq=False)
class Monitor:
    name: str  # of its file
    lengths: NDArray[np.float64]
    times: NDArray[np.float64]  # when each episode ended


def as_monitor(table: Table, rows: pd.Index, name: str) -> Monitor | None:
    columns = {column.lower(): column for column in table.columns}
    if table.started is None or not {"l", "t"} <= columns.keys():
        return None
    lengths, times = (table.numbers(columns[letter]).reindex(rows).to_numpy() for letter in "lt")
    if not ((np.abs(lengths) < 1e9).all() and (np.abs(times) < 1e12).all()):
        return None
    return Monitor(name, lengths, times + table.started)


def same_run(a: Monitor, b: Monitor) -> bool:
    """A run steps its environments together, so the clock and the step count put their episodes in
    the same order. Separate runs drift apart, even if they were started at once."""
    paths = [PureWindowsPath(monitor.name) for monitor in (a, b)]  # which splits at either slash
    is_seed = any("seed" in path.name.lower() for path in paths)
    if paths[0].parent.parts != paths[1].parent.parts or is_seed or np.array_equal(a.times, b.times):
        return False
    steps_a, steps_b = a.lengths.cumsum(), b.lengths.cumsum()
    passed = np.searchsorted(a.times, b.times)  # how many of a's episodes had ended by each of b's
    agrees = (np.searchsorted(steps_a, steps_b) <= passed) & (
        passed <= np.searchsorted(steps_a, steps_b, "right")
    )
    return len(np.unique(passed)) > 2 and bool(agrees.mean() >= 0.99)


def merge(curves: list[Curve], monitors: list[Monitor]) -> Curve:
    """One curve, with the steps that all the environments had taken by each episode's end."""
    first = curves[0]
    if len(curves) == 1:
        return replace(first, steps=monitors[0].lengths.cumsum().astype(np.int64))
    order = np.argsort(np.concatenate([monitor.times for monitor in monitors]), kind="stable")
    values = np.concatenate([curve.values for curve in curves])[order]
    steps = np.concatenate([monitor.lengths for monitor in monitors])[order].cumsum().astype(np.int64)
    return replace(
        first,
        values=values,
        episodes=None,
        steps=steps,
        name=f"{first.name} and {len(curves) - 1} more",
        reading=f"{len(values):,} episodes, from {first.column}, {len(curves)} files merged by time",
    )
