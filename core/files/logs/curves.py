"""Make one run's curve: what its scores are, where each belongs, and a phrase that says so."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...analysis.outside import Curve
from .counters import counter
from .environments import Task
from .names import Kind, meaning
from .table import Table


def make_curve(
    table: Table, scores: pd.Series, column: str, task: Task, name: str, env_id: str | None
) -> Curve:
    said, values = meaning(column), scores.to_numpy(float, copy=True)
    fractional = task.whole and bool((np.abs(values - values.round()) > 1e-4).any())
    is_misnamed = said.averaged and not said.window and task.whole and _never_divided(table, column, scores)
    averaged = (said.averaged and not is_misnamed) or fractional
    if task.whole and not averaged:
        values = values.round()
    lengths = np.abs(values) if task.length is None else np.full(len(values), float(task.length))

    def count(*kinds: Kind) -> NDArray[np.int64] | None:
        found = counter(table, scores.index, *kinds, besides=column)
        return found.to_numpy(np.int64) if found is not None and found.is_monotonic_increasing else None

    episodes, steps, notes = count(Kind.EPISODE), count(Kind.TOTAL_STEPS), []
    notes += ["taken as single episodes since every one is a whole number"] * is_misnamed
    if steps is None and (axis := count(Kind.STEP, Kind.UNNAMED, Kind.SEED_SCORES)) is not None:
        # A chart's "Step" counts whatever its author liked. Steps keep up with the episodes' lengths.
        if np.ptp(axis) >= min(0.8 * lengths[1:].sum(), 500 * len(axis)):
            steps = axis
        elif episodes is None and not averaged:
            episodes = axis
            notes += ["taking the count beside them as the episode number"] * bool((np.diff(axis) > 1).any())
    if episodes is not None and not averaged and (np.diff(episodes) == 0).any():
        episodes = None

    window, sparse = said.window, False
    if averaged:
        window = window or (_batch_size(steps, lengths) if steps is not None else None)
        notes += ["taken as means since they are not whole numbers"] * (not said.averaged)
    elif episodes is not None:
        sparse = bool((np.diff(episodes) > 1).any())
    elif steps is not None:
        sparse = _skips_episodes(steps, lengths)
    elif (rounds := count(Kind.ROUND, Kind.RUN)) is not None:
        sparse = bool((np.diff(rounds) > 1).any())
    if episodes is None and (blanks := _blanks(table, column, scores.index)):
        notes.append(f"leaving out {blanks:,} with no score")
        sparse = not averaged

    what = _what(len(values), averaged, window, sparse, episodes, said.evaluation)
    source = "a column with no name" if column.startswith("column (") else column
    reading = ", ".join([what, f"from {source}", *notes])
    return Curve(values, episodes, steps, averaged, window, name, column, reading, env_id, sparse, task.name)


def _never_divided(table: Table, column: str, scores: pd.Series) -> bool:
    """A mean of several whole numbers is whole at most about half the time. So if twenty different
    scores all are, though they were written with decimals and not rounded, each is of one episode."""
    cells = table.columns[column][scores.index]
    is_whole = cells.dtype == "str" and bool(cells.str.fullmatch(r"-?[0-9]+\.0+").all())
    return is_whole and scores.nunique() >= 20


def _blanks(table: Table, column: str, rows: pd.Index) -> int:
    """How many rows in among these lack a score, if nearly all of them have one."""
    every = max(table.columns.values(), key=len).index
    among = every[(every > rows.min()) & (every < rows.max())]
    blanks = int((~among.isin(table.numbers(column).dropna().index)).sum())
    return blanks if blanks <= 0.1 * len(rows) else 0


def _batch_size(steps: NDArray[np.int64], lengths: NDArray[np.float64]) -> int | None:
    """How many episodes each mean is of, if the steps between them are always that many episodes' worth."""
    if len(steps) < 4 or not lengths.all() or np.ptp(lengths) == 0:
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


def _what(
    points: int,
    averaged: bool,
    window: int | None,
    sparse: bool,
    episodes: NDArray[np.int64] | None,
    evaluation: bool,
) -> str:
    noun = "evaluation " * evaluation + ("mean" if averaged else "single episode" if sparse else "episode")
    text = f"{points:,} {noun}{'s' * (points != 1)}" + (f" of {window:,} episodes" if window else "")
    gaps = np.unique(np.diff([] if episodes is None else episodes)[1:-1])
    if len(gaps) == 1 and gaps[0] > 1:
        return f"{text}, one every {gaps[0]:,} episodes" if averaged else f"{text}, one in every {gaps[0]:,}"
    return text + ", with others left out between them" * sparse
