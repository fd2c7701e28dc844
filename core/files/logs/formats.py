"""Tell a log's form from its content, and turn it into a table."""

import csv
import re
import unicodedata

import pandas as pd
from charset_normalizer import from_bytes

from ...errors import Refusal
from ..disk import is_archive_or_pickle, read_bytes
from .delimited import read_delimited
from .environments import named_in
from .events import is_event_file, read_events
from .printed import read_printed
from .structured import load_arrays, notebook_output, parse_literals, read_value
from .table import MAX_LINES, NotALog, Table, check_size

MAX_LOG_BYTES = 10 * 10**6

_NOT_TEXT = "This is not a text file. Save the log as CSV: workbooks, archives and pickles are not opened."
# One of Python's warnings, with the line of source under it.
_WARNING = re.compile(
    r"(?m)^(?:/|<|[A-Za-z]:\\|\w++\.py)[^:\r\n]{0,300}+:\d+: \w*Warning: "
    r"[^\r\n]*(?:\r?\n  [^\s\d][^\r\n]*)?"
)


def _is_numpy(data: bytes) -> bool:
    return data.startswith(b"\x93NUMPY") or (data.startswith(b"PK\x03\x04") and b".npy" in data[:200])


def could_be_log(start: bytes) -> bool:
    """Going by a file's first thousand bytes."""
    is_wide_text = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    is_binary = is_archive_or_pickle(start) or (b"\0" in start and not is_wide_text)
    return bool(start) and (_is_numpy(start) or is_event_file(start) or not is_binary)


def read_table(data: bytes, file_name: str) -> Table:
    data = read_bytes(data, MAX_LOG_BYTES, "a log")
    if _is_numpy(data):
        table, text = read_value(load_arrays(data, MAX_LOG_BYTES)), ""
    elif is_event_file(data):
        table, text = read_events(data), data.decode("ascii", "replace")
    else:
        text = _decode(data)
        try:
            table = _read_text(text)
        except (csv.Error, pd.errors.ParserError) as error:
            raise Refusal(f"This cannot be read as a table: {str(error).strip()}.") from None
        except RecursionError:
            raise Refusal("The lists in this file are nested too deeply.") from None
    table.env_ids = named_in(text) or named_in(file_name)
    if started := re.search(r'"t_start"+: ?([0-9]{1,12}(\.[0-9]+)?)', text[:500], re.IGNORECASE):
        table.started = float(started[1])
    return table


def _decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = str(from_bytes(data).best() or "\0")
    if "\0" in text or is_archive_or_pickle(data):
        raise NotALog(_NOT_TEXT)
    return unicodedata.normalize("NFKC", text)


def _read_text(text: str) -> Table:
    text = re.sub(r"(?m)^```\w*(?=\r?$)|\x1b\[[0-9;]*[A-Za-z]|\ufeff", "", text)  # fences and colours
    value = parse_literals(re.sub(r"\A(\s*+(#|//).*\n)++", "", text))
    if (output := notebook_output(value)) is not None:
        text = output.encode(errors="replace").decode()
    elif value is not None:
        return read_value(value)
    check_size(text.count("\n") + text.count("\r") - text.count("\r\n"), MAX_LINES)
    text = _WARNING.sub(lambda warning: "\n" * warning[0].count("\n"), text)  # lines keep their numbers
    is_finished = text.endswith(("\n", "\r"))
    lines = [line.strip(" ") if line.strip() else "" for line in re.split(r"\r\n|\r|\n", text)]
    if re.match(r'\s*(\{\s*"|\[[\s\[{]*("|[-0-9.]+\s*,))', text):
        raise Refusal("This list or JSON is damaged, cut short, or shortened with '...'.")
    return read_delimited(lines, is_finished) or read_printed(lines, is_finished)
