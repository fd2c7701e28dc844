"""JSON, Python's own lists and dictionaries, and NumPy's files."""

import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...errors import Refusal
from .names import Kind, meaning
from .table import BLOCK, MAX_COLUMNS, MAX_LINES, MAX_NAME, NotALog, Table, check_size, from_cells

MAX_ITEMS = 2 * 10**6

_START = re.compile(r"[\s,;]*(?:([^\W\d][\w ./]{0,60}+)[:=]\s*)?(?=[\[{])")
_PYTHON_TO_JSON = {
    r"\b(?:np\.\w+|tensor)\(\[?([^(),\[\]]*)\]?\)": r"\1",
    r"\b(?:np\.)?(?:array|tensor|deque)\((\[[^()]*\])[^()\[\]]*\)": r"\1",
    r"'": '"',
    r"\(": "[",
    r"\)": "]",
    r"\bNone\b": "null",
    r"\bTrue\b": "true",
    r"\bFalse\b": "false",
    r"\bnan\b": "NaN",
    r"(?<=\d)\.(?!\d)": ".0",
    r"(?<=\d)\s+(?=[\d-])": ",",  # NumPy prints no commas
    r",\s*(?=[\]}])": "",
    r"(?<=[{ ])(\d+):": r'"\1":',
}


def parse_literals(text: str) -> Any:
    """The value that the text spells out, a list if it spells several, or None. Nothing is evaluated."""
    if not re.match(r"\s*([^\W\d][\w ./]{0,60}+[:=]\s*)?((np\.)?(array|tensor|deque))?[\[{(]", text):
        return None
    if re.match(r"\s*\(['\"]", text):  # Python 2's print("reward", 20)
        return None
    check_size(sum(map(text.count, "[{(")), 2 * MAX_LINES)
    if (value := _values(text)) is not None:
        return value
    for python, as_json in _PYTHON_TO_JSON.items():
        text = re.sub(python, as_json, text)
    return _values(text)


def _values(text: str) -> Any:
    found: list[tuple[str | None, Any]] = []
    decoder, at, end = json.JSONDecoder(parse_int=float), 0, len(text.rstrip(",; \t\r\n"))
    while at < end:
        if not (start := _START.match(text, at)):
            return None
        try:
            value, at = decoder.raw_decode(text, start.end())
        except ValueError:
            if found and "\n" not in text[start.end() :]:
                break  # the run is still writing its last line
            return None
        found.append((start[1], value))
    named = {name.strip(): value for name, value in found if name}
    if len(named) == len(found):
        return named
    return found[0][1] if len(found) == 1 else [value for _, value in found]


def notebook_output(value: Any) -> str | None:
    """What the cells printed, if the value is a Jupyter notebook."""
    if not (isinstance(value, dict) and "nbformat" in value):
        return None
    try:
        return "".join(
            "".join(out.get("text", "")) for cell in value["cells"] for out in cell.get("outputs", ())
        )
    except (KeyError, TypeError, AttributeError):
        raise Refusal("This notebook is damaged.") from None


def load_arrays(data: bytes, limit: int) -> Any:
    """The array in a .npy file, or those in a .npz file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            loaded = np.load(io.BytesIO(data), allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return _listed(loaded)
            check_size(
                sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()), limit
            )
            arrays = dict(loaded)
            if {"timesteps", "results"} <= arrays.keys():  # Stable-Baselines3's evaluations.npz
                results = arrays["results"]
                mean = f"eval mean reward of {results.shape[1]}"
                arrays = {"total timesteps": arrays["timesteps"], mean: results.mean(axis=1)}
            return {name: _listed(array) for name, array in arrays.items()}
    except Refusal:
        raise
    except Exception:  # NumPy and zipfile raise a dozen kinds for a damaged file
        raise Refusal(
            "This NumPy file is damaged, or holds pickled objects, which are not opened. "
            "Save a plain array of numbers."
        ) from None


def _listed(array: np.ndarray) -> Any:
    check_size(max((array.size, *array.shape)), MAX_ITEMS)
    if array.dtype.names:
        return {name: _listed(array[name]) for name in array.dtype.names}
    return array.squeeze().tolist() if array.dtype.kind in "fiu" and array.size else None


def read_value(value: Any) -> Table:
    columns: dict[str, pd.Series] = {}
    for count, (name, cells) in enumerate(_columns(value, ""), 1):
        columns[name or "column (1)"] = cells
        check_size(count, MAX_COLUMNS)
    if not columns:
        raise NotALog("The file holds no list of numbers.")
    return Table(columns, "Item")


def _join(path: str, key: str) -> str:
    return (f"{path}/{key[-MAX_NAME:]}" if path and key else path or key)[-MAX_NAME:]


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, list | dict)


def _series(items: Sequence[Any]) -> pd.Series:
    """Lists of different lengths share no rows."""
    items = [item if _is_scalar(item) else "[…]" for item in items]
    cells = pd.Series(items, np.arange(1, len(items) + 1) + len(items) * BLOCK)
    return cells[[item is not None for item in items]]


def _columns(value: Any, path: str) -> Iterator[tuple[str, pd.Series]]:
    if isinstance(value, dict):
        if len(value) > 1 and all(key.isdecimal() and not isinstance(v, list) for key, v in value.items()):
            yield "index" if path else "step", _series(list(value))
            yield from _columns(list(value.values()), path)
        else:
            for key, item in value.items():
                yield from _columns(item, _join(path, f"run {key}" if key.isdecimal() else key))
    elif not isinstance(value, list) or not value:
        return
    elif len(value) == 1:
        yield from _columns(value[0], path)
    elif all(isinstance(item, dict) for item in value):
        yield from _records(value, path)
    elif all(isinstance(item, list) for item in value):
        yield from _matrix(value, path)
    else:
        yield path, _series(value)


def _flat(record: dict[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    for key, item in record.items():
        if isinstance(item, dict):
            yield from _flat(item, _join(path, key))
        elif item is not None:
            yield _join(path, key), item


def _records(records: list[dict[str, Any]], path: str) -> Iterator[tuple[str, pd.Series]]:
    """A record for each episode or iteration, or else one for each run, with its scores in a list."""
    kinds = [(meaning(key).kind, item) for key, item in _flat(records[0])]
    lists_scores = any(kind in (Kind.RETURN, Kind.LENGTH) and isinstance(item, list) for kind, item in kinds)
    starts_count = any(kind in (Kind.ROUND, Kind.EPISODE) and item in (0, 1) for kind, item in kinds)
    if lists_scores and not starts_count:
        for number, record in enumerate(records, 1):
            yield from _columns(record, _join(path, f"run {number}"))
        return
    yield from from_cells(
        (row + len(records) * BLOCK, _join(path, key), item)
        for row, record in enumerate(records, 1)
        for key, item in _flat(record)
        if _is_scalar(item)
    ).items()


def _matrix(rows: list[list[Any]], path: str) -> Iterator[tuple[str, pd.Series]]:
    """The longer side is time."""
    width = max(map(len, rows))
    if width > max(len(rows), 3):
        for number, row in enumerate(rows, 1):
            yield from _columns(row, _join(path, f"run {number}"))
        return
    if any(len(row) != width for row in rows):
        raise Refusal(f"The rows of {path or 'the list'!r:.60} differ in length.")
    names = [f"{path} column ({place})".lstrip() for place in range(1, width + 1)]
    if width == 3 and isinstance(rows[0][0], float) and rows[0][0] > 1e9:  # as TensorBoard exports them
        names = ["Wall time", "Step", path or "Value"]
    elif width == 1:
        names = [path]
    for name, cells in zip(names, zip(*rows, strict=True), strict=True):
        yield name, _series(cells)
