"""Make one run's curve: what its scores are, where each belongs, and a phrase that says so."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...analysis.outside import Curve
from ...settings.notation import counted
from .counters import counter
from .environments import Scoring
from .names import Kind, meaning
from .table import Table

Places = NDArray[np.int64] | None


def make_curve(table: Table, scores: pd.Series, column: str, task: Scoring, unplaced: int) -> Curve:
    """`unplaced` is how many scores were left out for want of an episode number."""
    said, values, notes = meaning(column), scores.to_numpy(float, copy=True), []
    averaged = said.averaged
    if task.whole and not averaged and (np.abs(values - values.round()) > 1e-4).any():
        averaged = True
        notes.append("taken as means since they are not whole numbers")
    if task.whole and not averaged:
        values = values.round()
    lengths = np.abs(values) if task.length is None else np.full(len(values), float(task.length))

    def count(*kinds: Kind) -> Places:
        found = counter(table, scores.index, *kinds, besides=column)
        return found.to_numpy(np.int64) if found is not None and found.is_monotonic_increasing else None

    episodes, steps = count(Kind.EPISODE), count(Kind.TOTAL_STEPS)
    if steps is None and (axis := count(Kind.STEP, Kind.UNNAMED, Kind.SEED_SCORES)) is not None:
        # A chart's "Step" counts whatever its author liked. Steps keep up with the episodes' lengths.
        if np.ptp(axis) >= min(0.8 * lengths[1:].sum(), 500 * len(axis)):
            steps = axis
        elif episodes is None and not averaged:
            episodes = axis
            if _has_gaps(axis):
                notes.append("taking the count beside them as the episode number")
    if episodes is not None and not averaged and (np.diff(episodes) == 0).any():
        episodes = None

    window, sparse = said.window, False
    if averaged:
        window = window or _batch_size(steps, lengths)
    elif episodes is not None:
        sparse = _has_gaps(episodes)
    elif steps is not None:
        sparse = _skips_episodes(steps, lengths)
    else:
        sparse = _has_gaps(count(Kind.ROUND, Kind.RUN))
    if episodes is None and (blanks := _blanks(table, column, scores.index)):
        notes.append(f"leaving out {blanks:,} with no score")
        sparse = not averaged
    if unplaced:
        notes.append(f"leaving out {unplaced:,} with no episode number")

    curve = Curve(values, episodes, steps, averaged, window, column=column, sparse=sparse, task=task.name)
    source = "a column with no name" if column.startswith("column (") else column
    return replace(curve, reading=", ".join([_what(curve), f"from {source}", *notes]))


def _has_gaps(count: Places) -> bool:
    return count is not None and bool((np.diff(count) > 1).any())


def _blanks(table: Table, column: str, rows: pd.Index) -> int:
    """How many rows in among these lack a score, if nearly all of them have one."""
    every = max(table.columns.values(), key=len).index
    among = every[(every > rows.min()) & (every < rows.max())]
    blanks = int((~among.isin(table.numbers(column).dropna().index)).sum())
    return blanks if blanks <= 0.1 * len(rows) else 0


def _batch_size(steps: Places, lengths: NDArray[np.float64]) -> int | None:
    """How many episodes each mean is of, if the steps between them are always that many episodes' worth."""
    if steps is None or len(steps) < 4 or not lengths.all() or np.ptp(lengths) == 0:
        return None
    sizes = np.diff(steps) / lengths[1:]
    size = round(float(np.median(sizes)))
    return size if size > 1 and np.allclose(sizes, size, rtol=0.01) else None


def _skips_episodes(steps: NDArray[np.int64], lengths: NDArray[np.float64]) -> bool:
    spare = np.diff(steps) - lengths[1:]
    if len(steps) > 5 and np.ptp(np.diff(steps)) == 0 < np.ptp(lengths):  # sampled every so many steps
        return True
    if np.mean(np.abs(spare) <= 1) > 0.5:  # one environment, so every step can be accounted for
        return bool((spare > 1).any())
    return bool(spare.sum() > 0.1 * lengths.sum())


def _what(curve: Curve) -> str:
    """Such as "40 means of 10 episodes"."""
    noun = "mean" if curve.averaged else "single episode" if curve.sparse else "episode"
    text = counted(len(curve.values), f"evaluation {noun}" if meaning(curve.column).evaluation else noun)
    if curve.window:
        text += f" of {curve.window:,} episodes"
    gaps = np.unique(np.diff([] if curve.episodes is None else curve.episodes)[1:-1])
    if len(gaps) == 1 and (gap := gaps[0]) > 1:
        return f"{text}, one every {gap:,} episodes" if curve.averaged else f"{text}, one in every {gap:,}"
    return f"{text}, with others left out between them" if curve.sparse else text
