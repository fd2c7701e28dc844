"""Find the episode lengths in someone's training log."""

import csv
import re
from dataclasses import dataclass

import clevercsv
import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from .disk import Source, is_archive_or_pickle, read_bytes

MAX_LOG_BYTES = 20 * 10**6
MAX_EPISODES = 100_000
MAX_COLUMNS = 100
MAX_LENGTH = 10_000
TENSORBOARD_SAMPLE = 1000  # TensorBoard thins each scalar to this many points by default

_LENGTH = re.compile(r"^l$|len(gth)?s?\b|duration|steps (survived|per)")
_RETURN = re.compile(r"^r$|rew(ard)?s?\b|return|score|^value$")
_AVERAGE = re.compile(r"mean|avg|average|running|moving|rolling|smooth|\b(ema|ma ?\d*)\b")
_COUNTER = re.compile(r"^(t|i|n|ep|episodes?|index|seed|epoch|iter\w*|unnamed.*|wall time|time)$")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_MEANS_ADVICE = "Running means are not episodes: log each episode's own length."


class UnclearColumnError(ValueError):
    """More than one column could hold the episodes."""

    def __init__(self, candidates: list[str]) -> None:
        super().__init__(
            f"More than one column could hold the episode lengths: {', '.join(map(repr, candidates))}. "
            "Name one with column=."
        )
        self.candidates = candidates


@dataclass(frozen=True, eq=False)
class Log:
    """A log's cells as text, indexed by line number."""

    table: pd.DataFrame

    def numbers(self, column: str) -> NDArray[np.float64]:
        """NaN where a cell is not a number."""
        return pd.to_numeric(self.table[column].str.replace(",", "."), errors="coerce").to_numpy(float)

    @property
    def candidates(self) -> list[str]:
        """The columns that are neither counters nor clocks, nor the same in every row by design."""
        return [name for name in self.table if _is_named(name) or self._varies_like_episodes(name)]

    def _varies_like_episodes(self, name: str) -> bool:
        values = self.numbers(name)
        values = values[np.isfinite(values)]
        if not len(values) or _COUNTER.search(_words(name)):
            return False
        counts_up = len(values) > 2 and bool((np.diff(values) > 0).all())
        return len(self.table.columns) == 1 or not (
            counts_up or np.median(values) <= 1 or values.min() > MAX_LENGTH
        )

    def best_column(self) -> str:
        candidates = self.candidates
        plain = [name for name in candidates if not _AVERAGE.search(_words(name))]
        whole = [name for name in plain if not (self.numbers(name) % 1 > 0).any()]
        lengths, returns = (
            [name for name in plain if pattern.search(_words(name))] for pattern in (_LENGTH, _RETURN)
        )
        chosen = lengths or returns or whole or plain or candidates
        if not chosen:
            raise ValueError(
                f"No column looks like episode lengths. The columns are {', '.join(map(repr, self.table))}."
            )
        if any(not np.array_equal(self.numbers(name), self.numbers(chosen[0])) for name in chosen[1:]):
            raise UnclearColumnError(chosen)
        return chosen[0]

    def lengths(self, column: str) -> NDArray[np.int64]:
        matches = [name for name in self.table if name == column] or [
            n for n in self.table if _words(n) == _words(column)
        ]
        if not matches:
            raise ValueError(
                f"There is no column {column!r:.60}. The columns are {', '.join(map(repr, self.table))}."
            )
        column, values = matches[0], self.numbers(matches[0])
        if _AVERAGE.search(_words(column)):
            raise ValueError(f"By its name, column {column!r} holds a running mean. {_MEANS_ADVICE}")
        for faulty, reason in (
            (~np.isfinite(values), "is not a number"),
            (np.abs(np.nan_to_num(values) - np.round(np.nan_to_num(values))) > 1e-6,
             f"is not a whole number of steps, so this may be a running mean. {_MEANS_ADVICE[:-1]}"),
            ((values < 0) | (values > MAX_LENGTH), f"is not an episode length from 0 to {MAX_LENGTH:,}"),
        ):  # fmt: skip
            if faulty.any():
                line = self.table.index[faulty.argmax()]
                raise ValueError(
                    f"Line {line}, column {column!r}: {self.table[column][line]!r:.40} {reason}."
                )
        self._check_complete(values)
        return np.round(values).astype(np.int64)

    def _check_complete(self, lengths: NDArray) -> None:
        names = {_words(name): name for name in self.table}
        if "wall time" in names and "step" in names and len(lengths) == TENSORBOARD_SAMPLE:
            gaps = np.diff(self.numbers(names["step"]))
            if not (gaps == gaps[0]).all() and not 0.9 < gaps.sum() / max(lengths.sum(), 1) < 1.1:
                raise ValueError(
                    "TensorBoard thinned this log to 1,000 points, so episodes are missing. "
                    "Start it with --samples_per_plugin scalars=100000 and download again."
                )


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.lower()).strip()


def _is_named(name: str) -> bool:
    return bool(_LENGTH.search(_words(name)) or _RETURN.search(_words(name)))


def _rows(data: bytes) -> dict[int, list[str]]:
    """The cells of each line that holds any, by line number."""
    decoded = from_bytes(data).best()
    if decoded is None or is_archive_or_pickle(data):
        raise ValueError(
            "This is not a text file. Save the log as CSV; workbooks, archives and pickles are not opened."
        )
    lines = str(decoded).splitlines()
    if len(lines) > 2 * MAX_EPISODES + 100:
        raise ValueError(f"The log is too long: the limit is {MAX_EPISODES:,} episodes.")
    # The last lines are the surest to be data, with no title among them.
    sample = "\n".join([line[:500] for line in lines if re.search(r"\d", line) and line[0] != "#"][-30:])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|", " "]) if sample else None
    separator = (dialect and dialect.delimiter) or ";"
    try:
        reader = csv.reader((line.strip(" ") for line in lines), delimiter=separator, skipinitialspace=True)
        rows = {line: [cell.strip() for cell in row] for line, row in enumerate(reader, 1)}
    except csv.Error as error:
        raise ValueError(f"This cannot be read as a table: {error}.") from None
    return {line: row for line, row in rows.items() if any(row)}


def _is_data(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    pandas_header = cells == [str(i) for i in range(len(cells))]
    return any(map(_NUMBER.fullmatch, cells)) and not pandas_header and not row[0].startswith("#")


def _first_data_line(rows: dict[int, list[str]]) -> int:
    """The first line with numbers where the last lines have them: a title may hold a year."""

    def pattern(row: list[str]) -> set[int]:
        return {i for i, cell in enumerate(row) if _NUMBER.fullmatch(cell)}

    data = {line: row for line, row in rows.items() if _is_data(row)}
    if not data:
        raise ValueError("The file holds no rows of numbers.")
    usual = pattern(list(data.values())[len(data) // 2])
    headers = [
        line
        for line, row in list(rows.items())[:20]
        if line not in data and len(list(filter(None, row))) >= len(usual)
    ]
    start = next(line for line, row in data.items() if pattern(row) >= usual)
    above = max((line for line in headers if line < start), default=0)
    # A damaged first row under a header is still data, and must be reported rather than skipped.
    return next(line for line in data if line > above) if above else start


def read_log(source: Source) -> Log:
    rows = _rows(read_bytes(source, MAX_LOG_BYTES, "a log"))
    start = _first_data_line(rows)
    above = [row for line, row in rows.items() if line < start]
    body = {line: row for line, row in rows.items() if line >= start and not row[0].startswith("#")}
    header = [cell.lstrip("# ") for cell in above[-1] if cell != "#"] if above else []

    first = body[start]
    if len(body) == 1 and not header:  # one line that lists every episode
        body = dict(enumerate(([cell] for cell in first if cell), 1))
    elif len(first) == 2 and (
        re.fullmatch(r"\d\d+e[+-]\d+", first[1], re.IGNORECASE) or (len(header) == 1 and _is_fraction(body))
    ):
        body = {line: [",".join(row)] for line, row in body.items()}  # one column, with decimal commas
    width = max(map(len, body.values()))
    if len(body) > MAX_EPISODES or width > MAX_COLUMNS:
        raise ValueError(
            f"The log is too large: the limits are {MAX_EPISODES:,} episodes and {MAX_COLUMNS} columns."
        )
    if width == 1:
        header = [" ".join(header)]
    elif len(header) < min(map(len, body.values())) - 1 or len(header) == 1:
        header = []  # it was a title

    names = [cell[:60] if re.search(r"[^\W\d]", cell) else "" for cell in (header + [""] * width)[:width]]
    names = [
        name if name and names.count(name) == 1 else f"{name or 'column'} {i + 1}"
        for i, name in enumerate(names)
    ]
    return Log(pd.DataFrame(list(body.values()), list(body), dtype=str).fillna("").set_axis(names, axis=1))


def _is_fraction(body: dict[int, list[str]]) -> bool:
    """Whether rows of two cells are one number split at a decimal comma, not a counter and a value."""
    firsts = [row[0] for row in body.values()]
    return all("".join(row).isdecimal() for row in body.values()) and firsts[:3] not in (
        ["0", "1", "2"],
        ["1", "2", "3"],
    )


def read_curve(source: Source, column: str | None = None) -> NDArray[np.int64]:
    """The episode lengths in a log, from a path or its bytes. On CartPole, returns are lengths."""
    log = read_log(source)
    return log.lengths(log.best_column() if column is None else str(column))
