"""What every form of log is turned into: named columns of cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...errors import Refusal
from ...settings.config import MAX_LOG_EPISODES
from .names import Kind, meaning

MAX_COLUMNS = 1000
MAX_LINES = 500_000
MAX_NAME = 120
MAX_OF_A_KIND = 30
BLOCK = 10**8  # columns that share no rows are indexed a block apart

_PLAIN = r"(?i)[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,3})?"
THOUSANDS = r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?"


class NotALog(Refusal):
    """A file with no series of numbers in it, as opposed to a log that cannot be used."""


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(
            f"The log is too large: the limits are {MAX_LOG_EPISODES:,} episodes, {MAX_COLUMNS:,} columns "
            f"and {MAX_LINES:,} lines."
        )


@dataclass(eq=False)
class Table:
    """Each column holds only its filled cells, as text or numbers, indexed by their place in the file."""

    columns: dict[str, pd.Series]
    unit: str = "Line"  # what the index counts
    env_ids: tuple[str, ...] = ()  # the environments that the log names
    started: float | None = None  # when a monitor file was opened, in seconds
    _numbers: dict[str, pd.Series] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.columns = {name: cells for name, cells in _unstacked(self.columns).items() if len(cells)}
        if not self.columns:
            raise NotALog("The file holds no rows of numbers.")
        check_size(len(self.columns), MAX_COLUMNS)

    def numbers(self, name: str) -> pd.Series:
        """A column, with NaN where a cell is not a finite number."""
        if name not in self._numbers:
            cells = self.columns[name]
            values = cells.astype(float) if cells.dtype.kind in "fiu" else _parse(cells.astype(str))
            self._numbers[name] = values.where(np.isfinite(values))
        return self._numbers[name]

    def named_as(self, *kinds: Kind) -> list[str]:
        """The first columns of each kind. Each run searches them, so a wide table must not offer all."""
        return [name for kind in kinds for name in self._by_kind[kind][:MAX_OF_A_KIND]]

    @cached_property
    def _by_kind(self) -> dict[Kind, list[str]]:
        return {kind: [name for name in self.columns if meaning(name).kind == kind] for kind in Kind}

    def keep_rows(self, rows: pd.Index) -> None:
        """Call it before any column is looked up, since what was found is remembered."""
        kept = {name: cells[cells.index.isin(rows)] for name, cells in self.columns.items()}
        self.columns = {name: cells for name, cells in kept.items() if len(cells)}

    def fault(self, name: str, row: Any, reason: str) -> Refusal:
        cell = str(self.columns[name][row])
        where = "" if name == "column (1)" else f", column {name!r}"
        return Refusal(f"{self.unit} {row % BLOCK}{where}: {cell!r:.40} {reason}")

    def preview(self) -> pd.DataFrame:
        first = {
            name: cells.iloc[:5].astype(str).reset_index(drop=True) for name, cells in self.columns.items()
        }
        return pd.DataFrame(first).fillna("").map(lambda cell: cell[:40])


def _unstacked(columns: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Give each quantity its own column, where one column names it and another holds its value."""
    names = {name.lower(): name for name, cells in columns.items() if len(cells)}
    key = next((names[name] for name in ("tag", "key", "metric", "variable") if name in names), None)
    if not (key and "value" in names):
        return columns
    others = dict(columns)
    tags, values = others.pop(key), others.pop(names["value"])
    check_size(tags.nunique(), MAX_COLUMNS)
    return others | {str(tag)[:MAX_NAME]: cells for tag, cells in values.groupby(tags, sort=False)}


def _parse(cells: pd.Series) -> pd.Series:
    """A comma or a point is read in the one way that fits the whole column."""
    plain = cells.str.fullmatch(_PLAIN)
    if not plain.all():
        cells = cells.str.replace(r"^(?:[a-z][a-z0-9.]*\()?\[*([^\[\]()]*)\]*\)?$", r"\1", regex=True)
        cells = cells.str.replace("−", "-").str.replace(r"([0-9])[ '’]([0-9]{3})", r"\1\2", regex=True)
        with_commas = cells[cells.str.fullmatch(r"[-+0-9.eE]*,[-+0-9.,eE]*")]
        if with_commas.str.fullmatch(THOUSANDS).all():
            cells = cells.str.replace(",", "")
        else:
            cells = cells.str.replace(r"\.([0-9]{3},)", r"\1", regex=True).str.replace(",", ".")
        plain = cells.str.fullmatch(_PLAIN)
    with_points = cells[cells.str.contains(".", regex=False)]
    if 0 < len(with_points) < len(cells) and with_points.str.fullmatch(r"[1-9]\.[0-9]{3}").all():
        cells = cells.str.replace(".", "")  # 1.000 among whole numbers
    return cells.where(plain).astype(float)


def unique_names(labels: Iterable[str]) -> list[str]:
    """A name for each column, even where the log has none or repeats one."""
    names = [label.strip()[:MAX_NAME] if re.search(r"[^\W\d]", label) else "" for label in labels]
    return [
        name if name and names.count(name) == 1 else f"{name or 'column'} ({place})"
        for place, name in enumerate(names, 1)
    ]


def from_cells(cells: Iterable[tuple[int, str, Any]]) -> dict[str, pd.Series]:
    """Columns from (row, name, cell). A name that comes up only once is no series."""
    columns: dict[str, dict[int, Any]] = {}
    for row, name, cell in cells:
        columns.setdefault(name, {})[row] = cell
        check_size(len(columns), 20 * MAX_COLUMNS)
    columns = {name: column for name, column in columns.items() if len(column) > 1}
    check_size(len(columns), MAX_COLUMNS)
    return {name: pd.Series(list(column.values()), list(column)) for name, column in columns.items()}
