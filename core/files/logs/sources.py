"""The files that paths and folders stand for."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path

from ...errors import Refusal
from ..disk import Source, read_start, reading
from .formats import MAX_LOG_BYTES, could_be_log

MAX_FILES = 200
MAX_TOTAL_BYTES = 200 * 10**6


@dataclass(frozen=True)
class File:
    name: str
    data: bytes = field(repr=False)
    column: str | None = None  # the user's choice of scores
    in_folder: bool = False  # found rather than named, so it is passed over if it is no log at all

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]


def files_at(paths: Iterable[Source], column: str | None = None) -> list[File]:
    """Each file, and whatever could be a log in each folder, named by as much of its path as differs."""
    found: list[tuple[Path | None, bytes, bool]] = []
    for source in paths:
        for path, data, in_folder in _contents(source):
            found.append((path, data, in_folder))
            if len(found) > MAX_FILES or sum(len(data) for _, data, _ in found) > MAX_TOTAL_BYTES:
                raise Refusal(f"The limit is {MAX_FILES} files and {MAX_TOTAL_BYTES // 10**6} MB at a time.")
    folders = zip(*(path.parent.parts for path, _, _ in found if path), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, folders)))
    return [
        File("/".join(path.parts[shared:]) if path else "Log", data, column, in_folder)
        for path, data, in_folder in found
    ]


def _contents(source: Source) -> Iterator[tuple[Path | None, bytes, bool]]:
    if isinstance(source, bytes):
        yield None, source, False
        return
    with reading(source):
        path = Path(os.path.abspath(source))
        is_folder = path.is_dir()
        files = list(islice(_logs_in(path), MAX_FILES + 1)) if is_folder else [path]
    if not files:
        raise Refusal(f"There is no log in the folder {source!s}.")
    for file in files:
        yield file, read_start(file if is_folder else source, MAX_LOG_BYTES + 1), is_folder


def _logs_in(top: Path) -> Iterator[Path]:
    """Hidden files and folders are passed over."""
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if file.is_file() and could_be_log(read_start(file, 1000)):
                yield file
