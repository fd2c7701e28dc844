"""A table in a text file, under any title and in any spreadsheet's dialect."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import median_high

import pandas as pd

from ...errors import Refusal
from ...settings.config import MAX_LOG_EPISODES
from .names import Kind, meaning
from .table import MAX_COLUMNS, MAX_NAME, Table, check_size, unique_names

MAX_CELLS = 12 * 10**6
MAX_LISTS = 100

# A number, or what stands in for one that went wrong.
_VALUE = re.compile(
    r"[+−-]?((\d[\d.,'’ ]*|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)|n/a|#[a-z/0]+[!?]|#n/a", re.IGNORECASE
)
_SUMMARY = r"(?i)(grand )?(total|sum|mean|average)\b"
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)|[-=+|: _─═]{3,}$")  # or a ruled line

Row = list[str]


def read_delimited(lines: list[str], is_finished: bool) -> Table | None:
    """None if the lines are not a table. `is_finished` is whether the last one has its line break."""
    numbered = [line for line in lines if not _COMMENT.match(line) and re.search(r"\d", line)]
    if not numbered:
        return None
    if len(numbered) <= MAX_LISTS and (table := _lists(numbered, lines)):
        return table
    # Rows from all through the file, but for its first fifth, where titles and settings are.
    sample = numbered[len(numbered) // 5 :: len(numbered) // 40 + 1]
    separator = _separator(sample)
    rows = list(_split(sample, separator))
    width = median_high(map(len, rows))
    check_size(width, MAX_COLUMNS)
    numeric = {i for row in rows for i, cell in enumerate(row[:width]) if _is_value(cell)}
    wordy = {i for row in rows for i, cell in enumerate(row[:width]) if re.search(r"[^\W\d]{2}|:$", cell)}
    wordy -= numeric
    if sum(any(map(_is_value, row)) for row in rows) < len(rows) / 2:
        return None
    header, start = _header(lines, separator, width, numeric)
    is_familiar = any(meaning(name[:MAX_NAME]).kind != Kind.OTHER for name in header if name)
    if wordy and (not header or (separator == " " and (len(wordy) >= len(numeric) or not is_familiar))):
        return None  # printed lines, which have the same words in the same places
    if separator == " " and 0 in numeric:
        lines = _without_closing_words(lines)
    if separator == "," and width == 2 and _has_decimal_commas(header, rows):
        separator, header = ";", header[:1]
    elif width > 1 and len(header) == 1:
        header = []  # it was a title
    return _body(lines, start, separator, header, is_finished)


def _without_closing_words(lines: list[str]) -> list[str]:
    """Under a table that it printed, and an empty line, a program may sum up in words."""
    end = max((i for i, line in enumerate(lines, 1) if _is_value(line.partition(" ")[0])), default=len(lines))
    return lines[: end + 1] if lines[end : end + 1] == [""] else lines


def _lists(numbered: list[str], lines: list[str]) -> Table | None:
    """For a file in which each line lists a whole run, perhaps after its name."""
    columns = {}
    for number, line in enumerate(numbered, 1):
        if line.count(",") > 3 and any(
            other.count(",") == line.count(",") and other not in numbered for other in lines[:9]
        ):
            return None  # a short table under its header
        cells = re.split(r"[,;]?\s+|[,;]", line.strip(",; "), maxsplit=MAX_LOG_EPISODES + 9)
        name = "" if _is_value(cells[0]) else cells.pop(0).rstrip(":")[:100]
        is_long = len(cells) > (4 if len(numbered) == 1 else max(len(numbered), 20))
        if not is_long or sum(map(_is_value, cells[:1000])) < 0.9 * len(cells[:1000]):
            return None
        unnamed = "column (1)" if len(numbered) == 1 else f"run {number}"
        name = f"{name} {unnamed}" if name in columns else name or unnamed
        columns[name] = pd.Series(cells, range(1, len(cells) + 1))
    return Table(columns, "Item")


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    for line in lines:
        cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
        yield [cell.strip() for cell in cells]


def _separator(sample: list[str]) -> str:
    """The first that splits nearly every line. A single column gets one that splits none."""
    in_thousands = all(" " in line and "," not in re.sub(r"\d,(?=\d{3}\b)", "", line) for line in sample)
    for separator in "\t;| " if in_thousands else "\t;|, ":
        if sum(len(row) > 1 for row in _split(sample, separator)) > 0.7 * len(sample):
            return separator
    return ";"


def _header(lines: list[str], separator: str, width: int, numeric: set[int]) -> tuple[Row, int]:
    """The names of the columns, if any, and the index of the first line under them."""
    above: dict[int, Row] = {}
    known: list[int] = []  # the lines above that have a familiar name in them
    start = 0
    for start, line in islice(((i, line) for i, line in enumerate(lines) if line), 500):
        [row] = _split([line.lstrip("# ") if _COMMENT.match(line) else line], separator)
        if separator == " " and len(row) > width:  # names of several words, set wider apart
            row = re.split(r"\s{2,}", line.lstrip("# "))
        # Above a table, a row such as "Seed, 3" holds a number but starts with a label.
        is_labelled = 0 in numeric and bool(row and row[0]) and not _is_value(row[0])
        if any(map(_is_value, row)) and not (is_labelled or _COMMENT.match(line)):
            is_pandas = all(re.fullmatch(rf"{i}(\.0*)?", cell) for i, cell in enumerate(filter(None, row)))
            if not is_pandas or any(len(above[i]) >= width for i in known):
                break
            above[start] = [""] * width  # pandas numbers the columns that have no name
        elif not line.startswith("#{") and re.search(r"[^\W\d]", line):
            named = sum(bool(row[i]) for i in numeric if i < len(row))
            if named >= max(len(numeric) - 1, 1) and (len(row) >= width - 1 or len(row) == 1):
                above[start] = row
                names = [cell[:MAX_NAME] for cell in row[:MAX_COLUMNS] if cell and not _is_value(cell)]
                if any(meaning(name).kind != Kind.OTHER for name in names):
                    known.append(start)
    at = max([i for i in known if len(above[i]) >= width] or above, default=None)
    if at is None or (_COMMENT.match(lines[at]) and at not in known):
        return [], start
    # Under the header, a row of units has no digits. Any other row stays, to be reported.
    start = next((i for i in range(at + 1, start) if re.search(r"[1-9]", lines[i])), start)
    lacks_index = len(above[at]) == width - 1 > 1  # pandas prints no name over it
    return ["", *above[at]] if lacks_index else above[at], start


def _has_decimal_commas(header: Row, rows: list[Row]) -> bool:
    """Whether rows of two cells are really one number, split at its decimal comma."""
    if not all(re.fullmatch(r"-?\d+(,\d+(e[+-]\d+)?)?", ",".join(row), re.IGNORECASE) for row in rows):
        return False
    firsts = [float(row[0]) for row in rows]
    counts_up = firsts == sorted(set(firsts))
    return any("e" in row[-1].lower() for row in rows) or (
        not counts_up and (len(header) == 1 or (not header and all(row[-1] in ("0", "00") for row in rows)))
    )


def _body(lines: list[str], start: int, separator: str, header: Row, is_finished: bool) -> Table:
    repeated_header = {line for line in lines[:start] if header and next(_split([line], separator)) == header}
    places = [
        place
        for place, line in enumerate(lines[start:], start + 1)
        if line and line not in repeated_header and not _COMMENT.match(line)
    ]
    if not places:
        return Table({})
    body = [lines[place - 1] for place in places]
    widths = [len(row) for row in csv.reader(body, delimiter=separator, skipinitialspace=True)]
    if len(widths) != len(body):
        raise Refusal("This cannot be read as a table: a quotation mark is not closed on its line.")
    usual = median_high(widths)
    if not is_finished and widths[-1] < min(widths[-3:-1], default=0) and re.match(r"[\d.-]", body[-1]):
        del body[-1], places[-1]  # the run is still writing it
    check_size(max(widths), min(MAX_COLUMNS, MAX_CELLS // len(body)))
    frame = pd.read_csv(
        io.BytesIO("\n".join(body).encode()),
        sep=separator,
        names=range(max(widths)),
        dtype=str,
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    ).set_axis(places)
    frame = frame.apply(lambda cells: cells.str.strip())
    frame = frame[~(frame[0].str.match(_SUMMARY) & (frame.index >= places[-min(4, len(places))]))]
    filled = frame != ""
    extra = filled.iloc[:, max(usual, len(header)) :].any(axis=1)
    if extra.any():
        line = extra.idxmax()
        raise Refusal(f"Line {line} has more cells than the others: {lines[line - 1]!r:.60}.")
    # A line of words spoils every column, so that it is reported whichever is read.
    spoilt = filled[0] & (filled.sum(axis=1) == 1) & ~frame[0].str.fullmatch(r"[-+0-9.eE]+")
    if spoilt.any():
        frame = frame.mask(spoilt, frame[0], axis=0)
    names = unique_names((header + [""] * frame.shape[1])[: frame.shape[1]])
    return Table({name: frame[i][filled[i] | spoilt] for i, name in enumerate(names) if filled[i].any()})
