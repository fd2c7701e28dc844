"""Split a column of scores into runs, each in training order."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...errors import Refusal
from .counters import counter
from .names import EVALUATION, Kind, meaning, words
from .table import Table

MAX_RUNS = 100
_ORDER = (Kind.EPISODE, Kind.TOTAL_STEPS, Kind.STEP, Kind.ROUND, Kind.UNNAMED, Kind.SEED_SCORES)


def split(table: Table, scores: pd.Series, column: str) -> list[tuple[list[str], pd.Index]]:
    """Each run's labels, such as "seed 3", and its rows. A run that is alone has no label."""
    runs: list[tuple[list[str], pd.Index]] = []
    for labels, rows in _groups(table, _training_rows(table, scores.index), column):
        pieces = _in_order(table, scores[rows], column)
        for number, piece in enumerate(pieces, 1):
            runs.append(([*labels, f"run {number}"] if len(pieces) > 1 else labels, piece))
        check_count(len(runs))
    return runs


def check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise Refusal(f"This reads as more than {MAX_RUNS} runs, which is the limit for one file.")


def _training_rows(table: Table, rows: pd.Index) -> pd.Index:
    """Without the rows that another column marks as an evaluation's."""
    for name, cells in table.columns.items():
        if set(words(name)) <= {"phase", "mode", "split", "type", "stage"} and cells.nunique() <= 20:
            training = [label for label in cells.unique() if not set(words(str(label))) & EVALUATION]
            if (keep := cells.reindex(rows).isin(training)).any():
                rows = rows[keep]
    return rows


def _groups(table: Table, rows: pd.Index, column: str) -> Iterator[tuple[list[str], pd.Index]]:
    keys = {}
    for name in table.named_as(Kind.RUN):
        labels = table.columns[name].reindex(rows)
        # Some logs call each episode a run, or give each its own seed.
        if name != column and labels.notna().all() and 1 < labels.nunique() <= len(rows) / 2:
            keys[name] = labels.astype(str).str.removesuffix(".0")
    keys = keys or _interleaving(table, rows, column)
    if not keys:
        yield [], rows
        return
    groups = pd.DataFrame(keys).groupby(list(keys), sort=False)
    check_count(groups.ngroups)
    for values, group in groups:
        yield [f"{name} {value:.40}" for name, value in zip(keys, values, strict=True)], group.index


def _interleaving(table: Table, rows: pd.Index, column: str) -> dict[str, pd.Series]:
    """A column of any name, such as "lr", that tells apart the rows of the same episode or step."""
    count = counter(table, rows, *_ORDER, besides=column)
    if count is None or count.duplicated().mean() < 0.3:
        return {}
    for name in table.named_as(Kind.OTHER):
        labels = table.columns[name].reindex(rows)
        if labels.isna().any() or labels.nunique() > count.value_counts().max():
            continue
        if not pd.DataFrame({"count": count, "label": labels}).duplicated().any():
            return {name: labels.astype(str)}
    return {}


def _in_order(table: Table, scores: pd.Series, column: str) -> list[pd.Index]:
    """A new run starts wherever the count goes back to its beginning."""
    clock = () if table.started is None else (Kind.CLOCK,)  # only a monitor file's is trusted
    count = counter(table, scores.index, *_ORDER, Kind.RUN, *clock, besides=column)
    if count is None:
        return [scores.index]
    is_episodes = meaning(str(count.name)).kind == Kind.EPISODE
    if is_episodes and count.is_unique:
        return [count.sort_values().index]
    if is_episodes and _has_workers(table, scores.index):
        return [scores.index]  # each worker numbers its own episodes
    if np.sign(np.diff(count)).sum() < 0:
        count = count[::-1]  # the newest came first
    at, starts = count.to_numpy(), [0]
    for i in np.flatnonzero(np.diff(at) < 0) + 1:
        first = at[starts[-1]]
        if at[i] <= first + 0.1 * (at[i - 1] - first) and (is_episodes or i - starts[-1] > 2):
            starts.append(int(i))
            check_count(len(starts))
    ends = [*starts[1:], len(at)]
    pieces = [
        count.iloc[start:end].sort_values(kind="stable") for start, end in zip(starts, ends, strict=True)
    ]
    # Means that are logged by steps repeat an episode's number while it lasts.
    by_steps = (
        meaning(column).averaged and counter(table, scores.index, Kind.TOTAL_STEPS, Kind.STEP) is not None
    )
    if is_episodes and not by_steps:
        pieces = [_once_each(table, piece, scores) for piece in pieces]
    return [piece.index for piece in pieces]


def _has_workers(table: Table, rows: pd.Index) -> bool:
    return any(table.columns[name].reindex(rows).nunique() > 1 for name in table.named_as(Kind.WORKER))


def _once_each(table: Table, episodes: pd.Series, scores: pd.Series) -> pd.Series:
    """A line may be printed twice, and a resumed run repeats a stretch. The later line counts."""
    differing = episodes[~pd.DataFrame({"episode": episodes, "score": scores[episodes.index]}).duplicated()]
    repeats = differing.duplicated()
    if repeats.mean() > 0.4:
        raise table.fault(
            str(episodes.name),
            repeats.idxmax(),
            "comes again with another score. Log one line for each episode, or add a seed column.",
        )
    return episodes.drop_duplicates(keep="last")
