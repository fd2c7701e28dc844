"""Which column holds the scores. Names choose; values can only rule a column out."""

import re

import numpy as np
import pandas as pd

from ...errors import Refusal
from ...settings.config import MAX_LOG_EPISODES
from .counters import counter, counts, has_fractions, is_axis, placed
from .environments import Scoring, sign_hint
from .names import Kind, meaning, names_another_quantity, words
from .table import THOUSANDS, NotALog, Table, check_size

SHORTEST = 5  # no pole falls sooner
_SETTINGS = {"seed", "algorithm", "algo", "gamma", "hidden"}  # no schedule changes these


class UnclearColumnError(Refusal):
    """The names do not settle which column holds the scores."""

    def __init__(self, reason: str, candidates: list[str], preview: pd.DataFrame) -> None:
        listed = ", ".join(map(repr, candidates[:12])) + (", …" if len(candidates) > 12 else "")
        super().__init__(f"{reason}: {listed}. Name one with column= (--column on the command line).")
        self.candidates = candidates
        self.preview = preview


def choices(table: Table) -> list[str]:
    """The columns that hold numbers and do not count, with the ones named for scores first."""
    names = [
        name
        for name, cells in table.columns.items()
        if _holds_numbers(cells) and not _is_counter(table, name)
    ]
    return sorted(names, key=lambda name: meaning(name).kind not in (Kind.RETURN, Kind.LENGTH))


def _holds_numbers(cells: pd.Series) -> bool:
    """As opposed to words, dates, or a list in each cell."""
    sample = [str(cell)[:100] for cell in cells.iloc[:: len(cells) // 8 + 1]]
    is_lists = any(re.match(r"\[[^\]]*,", cell) for cell in sample)
    return not is_lists and any(re.match(r"([\w.]+\()?\[*[-+−]?\.?\d(?!\d*[-:/]\d)", cell) for cell in sample)


def _is_counter(table: Table, name: str) -> bool:
    kind = meaning(name).kind
    if kind == Kind.UNNAMED:
        return is_axis(table, name)
    if kind in (Kind.STEP, Kind.TOTAL_STEPS, Kind.CLOCK):
        return counts(table.numbers(name))
    return kind in (Kind.EPISODE, Kind.ROUND, Kind.RUN, Kind.WORKER)


def named(table: Table, column: str) -> str:
    """The column that the user means."""
    for name in sorted(table.columns, key=lambda name: name != column):
        if name == column or words(name) == words(column):
            return name
    listed = ", ".join(map(repr, list(table.columns)[:30]))
    raise Refusal(f"There is no column {column!r:.60}. The columns are {listed}.")


def choose(table: Table, task: Scoring, file_name: str) -> list[str]:
    """The column of scores, or one for each run."""
    offered = choices(table)
    if not offered:
        raise NotALog(f"No column is a length or a return: {', '.join(map(repr, list(table.columns)[:12]))}.")
    ranks = {name: rank for name in offered if (rank := _rank(table, name, task))}
    if not ranks:
        return [_lone_column(table, offered, task, file_name)]
    # A name that comes up now and then, as in "Solved with reward 500", is not the curve.
    most = max(len(table.columns[name]) for name in ranks)
    ranked = sorted(
        (name for name in ranks if len(table.columns[name]) > min(most / 5, 20)), key=ranks.__getitem__
    )
    possible = [name for name in ranked if not _objection(table, name, task)]
    if not possible:
        return ranked[:1]  # to be refused with its cause
    first = possible[0]
    _check_is_curve(table, first)
    for name in ranked:
        _check_same_task(table, first, name, task)
    equals = [name for name in ranks if ranks[name] == ranks[first]]
    best = [name for name in equals if name in possible]
    if _are_runs(best):
        return [name for name in equals if _are_runs([first, name])]  # so that a damaged run is reported
    return [_break_tie(table, best)]


def _lone_column(table: Table, offered: list[str], task: Scoring, file_name: str) -> str:
    """Numbers with no name are the scores, if there are no others but a clock."""
    names = [name for name in offered if meaning(name).kind != Kind.CLOCK]
    if len(names) == 1 and meaning(names[0]).kind == Kind.UNNAMED and not names_another_quantity(file_name):
        return names[0]
    wanted = "a length or a return" if task.scores_length else "a return"
    raise UnclearColumnError(f"No column is named as {wanted}. It could be", offered, table.preview())


def _break_tie(table: Table, names: list[str]) -> str:
    """The fullest column, the mean of the fewest episodes, or the first of several that are equal."""
    most = max(len(table.columns[name]) for name in names)
    names = [name for name in names if len(table.columns[name]) > most / 2]
    by_window = {window: name for name in names if (window := meaning(name).window)}
    if len(by_window) == len(names):
        return by_window[min(by_window)]
    if all(np.array_equal(table.numbers(name), table.numbers(names[0])) for name in names[1:]):
        return names[0]
    raise UnclearColumnError("More than one column could hold the scores", names, table.preview())


def _rank(table: Table, name: str, task: Scoring) -> tuple[int, ...] | None:
    """Training before evaluation, plain names first, episodes before means, and lengths before returns,
    which may be shaped. None if the name is not a score's."""
    said = meaning(name)
    averaged = 2 if said.averaged else 0  # 1 if only its values say so, and 3 more if it may be a batch's
    if said.kind in (Kind.RETURN, Kind.LENGTH) and task.whole and not averaged:
        averaged = int(has_fractions(table.numbers(name)))
    if said.kind in (Kind.RETURN, Kind.SEED_SCORES):
        order = 1 if said.kind == Kind.RETURN else 2
    elif said.kind == Kind.LENGTH and task.scores_length:
        order = 0
    elif said.kind in (Kind.STEP, Kind.TOTAL_STEPS, Kind.DURATION) and task.scores_length:
        # These may be a batch's steps, or seconds, unless each row is one episode.
        values = table.numbers(name)
        episodes = counter(table, values.index, Kind.EPISODE)
        if has_fractions(values) or values.nunique() < 2 or not values.median() >= SHORTEST:
            return None
        if episodes is None and counter(table, values.index, Kind.ROUND) is not None:
            return None
        order = 3
        if episodes is None or np.median(np.abs(np.diff(episodes))) > 1:
            averaged += 3
    elif said.kind == Kind.UNNAMED and said.averaged and not any(map(_is_single_loss, table.columns)):
        order = 4  # a bare "mean", with nothing else that it could be the mean of
    else:
        return None
    return said.evaluation, said.qualified, averaged, order


def _is_single_loss(name: str) -> bool:
    return "loss" in name.lower() and not meaning(name).averaged


def _check_is_curve(table: Table, name: str) -> None:
    """Rows that count nothing, and differ in a seed or a setting, are separate runs' results. So are means
    of one "trial" each, though with single scores a trial is an episode."""
    rows = placed(table, table.numbers(name)).index
    counts_time = counter(table, rows, Kind.EPISODE, Kind.TOTAL_STEPS, Kind.STEP, Kind.ROUND) is not None
    if table.started or counts_time:
        return
    for other, cells in table.columns.items():
        kind = meaning(other).kind
        if kind in (Kind.RUN, Kind.OTHER) and set(words(other)) & _SETTINGS:
            most = len(rows) / 10
        elif kind == Kind.RUN and meaning(name).averaged:
            most = len(rows) / 2
        else:
            continue
        if cells.reindex(rows).nunique() > max(most, 1):
            raise NotALog(
                f"This looks like a result for each {other!r}, not a learning curve. "
                f"If it is one run, choose the column {name!r}."
            )


def _are_runs(names: list[str]) -> bool:
    """Whether they are one name with different numbers, or with different runs' names before it."""
    stems = {re.sub(r"\d+", "", name.rpartition(" - ")[2]) for name in names}
    windows = {meaning(name).window for name in names}
    is_matrix = any(re.search(r"\(\d+\)$", name) for name in names)
    return len(names) > 1 and len(stems) == len(windows) == 1 and not is_matrix


def _check_same_task(table: Table, chosen: str, other: str, task: Scoring) -> None:
    """Lengths are no score where the returns beside them are negative and do not follow them."""
    if not task.scores_length or table.env_ids or meaning(other).kind != Kind.RETURN:
        return
    both = pd.concat([table.numbers(chosen), table.numbers(other)], axis=1, keys=[0, 1]).dropna()
    if (both[1] < 0).any() and not both.corr().iloc[0, 1] > 0.9:
        raise Refusal(
            f"Column {other!r} has negative returns, which {task.env} never gives. {sign_hint(task)} "
            f"If you changed the reward, choose the column {chosen!r}."
        )


def _objection(table: Table, name: str, task: Scoring) -> Refusal | None:
    """Why these numbers cannot be the task's scores."""
    values = table.numbers(name).dropna()
    outside = (values < task.lowest) | (values > task.highest)
    if outside.any():
        row = outside.idxmax()
        if (values[row] < 0) != task.scores_length:
            return table.fault(name, row, f"is too large for a return of {task.env}.")
        sign = "negative" if task.scores_length else "positive"
        return table.fault(name, row, f"is {sign}, which no return of {task.env} is. {sign_hint(task)}")
    sizes = values.abs()
    if sizes.max() < SHORTEST and task.whole:
        return Refusal(f"Column {name!r} never reaches {SHORTEST}, so it holds no returns of {task.env}.")
    if len(sizes) > 3 and (np.diff(values) == 1).all():
        return Refusal(f"Column {name!r} counts up in ones, so it holds no returns.")
    if len(sizes) >= 20 and sizes.iloc[-1] > 2000 and (np.diff(sizes) > 0).all():
        return Refusal(
            f"Column {name!r} only ever grows, so it is a running total. Log each episode's return."
        )
    return None


def scores(table: Table, name: str, task: Scoring) -> pd.Series:
    """A column's numbers, once every cell has been checked."""
    cells, values = table.columns[name], table.numbers(name)
    check_size(len(cells), MAX_LOG_EPISODES)
    damaged = values.isna()
    if damaged.any() and meaning(name).averaged and not damaged.all():
        damaged &= ~(cells.isna() | cells.astype(str).str.lower().eq("nan"))  # a mean of no episodes yet
    if damaged.any():
        raise table.fault(name, damaged.idxmax(), "is not a number.")
    if cells.dtype == "str" and cells.str.fullmatch(THOUSANDS).all() and "." not in cells.iloc[0]:
        raise table.fault(name, cells.index[0], "could have a decimal comma or a thousands separator.")
    if objection := _objection(table, name, task):
        raise objection
    return values.dropna()
