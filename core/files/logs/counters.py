"""The columns that say where in training each score belongs."""

import numpy as np
import pandas as pd

from .names import Kind, meaning
from .table import MAX_OF_A_KIND, Table


def counts(values: pd.Series) -> bool:
    """Whether they move one way, apart from restarts. Scores go up about as often as down."""
    moves = np.diff(values.dropna())
    up, down = (moves > 0).sum(), (moves < 0).sum()
    return bool(up + down) and min(up, down) <= 0.15 * (up + down)


def _counts_episodes(values: pd.Series) -> bool:
    """A column that is named for them may also start afresh often, as it does when runs are short."""
    at = values.dropna().to_numpy()
    moves = np.diff(at)
    is_restarting = (moves > 0).sum() > (moves < 0).sum() and (at[1:][moves < 0] == at[0]).all()
    return counts(values) or bool(is_restarting)


def has_fractions(values: pd.Series) -> bool:
    return bool((values.to_numpy() % 1 > 0).any())


def is_axis(table: Table, name: str) -> bool:
    """Whether a column with no telling name is a first column of whole numbers that count."""
    if name != next(iter(table.columns)) or len(table.columns) == 1:
        return False
    values = table.numbers(name)
    is_like_scores = values.duplicated().any() and np.median(np.diff(values)) == 0
    return bool((values % 1 == 0).all()) and counts(values) and not is_like_scores


def _without_points(cells: pd.Series) -> pd.Series:
    """A count is whole, so a point in it can only separate thousands."""
    text = cells.astype(str)
    return text.where(text.str.fullmatch(r"[0-9]{1,3}(\.[0-9]{3})*")).str.replace(".", "").astype(float)


def placed(table: Table, scores: pd.Series) -> pd.Series:
    """Without the few scores, such as each run's closing summary, that lack the count which the rest have."""
    for name in table.named_as(Kind.EPISODE, Kind.TOTAL_STEPS, Kind.RUN):
        has_cell = scores.index.isin(table.columns[name].index)
        if has_cell.mean() < 0.75:
            continue
        values = table.numbers(name)[scores.index[has_cell]]
        if 0 < values.isna().mean() <= 0.1:
            raise table.fault(name, values.isna().idxmax(), "is not a number.")
        if meaning(name).kind == Kind.EPISODE and _counts_episodes(values):
            scores = scores[has_cell]
    return scores


def counter(table: Table, rows: pd.Index, *kinds: Kind, besides: str = "") -> pd.Series | None:
    """The first column of these kinds that counts through all of these rows."""
    names = [name for name in table.named_as(*kinds) if name != besides and not meaning(name).averaged]
    for name in names[:MAX_OF_A_KIND]:
        kind = meaning(name).kind
        if kind in (Kind.UNNAMED, Kind.SEED_SCORES) and not is_axis(table, name):
            continue
        values = table.numbers(name).reindex(rows)
        if kind != Kind.CLOCK and has_fractions(values) and table.columns[name].dtype == "str":
            values = _without_points(table.columns[name].reindex(rows))
        if not (np.abs(values.to_numpy()) < 1e15).all() or (kind != Kind.CLOCK and has_fractions(values)):
            continue
        if kind == Kind.UNNAMED and values.min() > 1e9:  # a clock
            continue
        if counts(values) or (kind == Kind.EPISODE and (values.is_unique or _counts_episodes(values))):
            return values.rename(name)
    return None
