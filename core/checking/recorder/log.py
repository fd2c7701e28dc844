"""What has been seen so far, when that is enough, and the trace file."""

from __future__ import annotations

import itertools
import json
import linecache
import os
import re
import sys
import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

from .shelter import Shelter

MAX_STEPS = 50_000
MAX_UPDATES_PER_BATCH = 700
MAX_NUMBERS = 8_000_000
_LIBRARIES = re.compile(r"[/\\](site|dist)-packages[/\\]|[/\\](gymnasium|gym)[/\\]|^<")
_DOCSTRING = re.compile(r"(?s)(\"{3}|'{3}).*?\1")
_DISCOUNTING = re.compile(r"(?i)^[^#\"']*((gamma|discount\w*)\W{0,2} *\*|\*=? *\(?[\w.]*(gamma|discount))")


class Log:
    def __init__(self, shelter: Shelter, out: Path) -> None:
        self.shelter, self.out = shelter, out
        self.clock = itertools.count()
        self.tables: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.facts: dict[str, Any] = {"program": shelter.script.name, "marks": []}
        self.heads: dict[int, Any] = {}
        self.observed = self.choices = self.dimensions = 0  # the sizes of the environment's spaces
        self.streams = self.steps = self.episodes = self.rows = self.numbers = 0
        self.batches = self.batch_start = self.batch_end = self.batch_updates = 0
        self.unapplied = 0  # episodes that had a backward, since an optimiser last stepped
        self.policy_start: int | None = None  # where the first batch that moved the policy began
        self._marked: set[tuple[str, str, str, int]] = set()
        self.finishing = threading.Lock()  # whichever thread takes it ends the process

    def add(self, table: str, **columns: Any) -> None:
        self.tables[table].append(columns)
        self.numbers += sum(getattr(column, "size", 1) for column in columns.values())
        if self.numbers > MAX_NUMBERS:
            self.finish("size")

    def place(self) -> tuple[str, int]:
        """The innermost line of the user's own code that is running."""
        frame: Any = sys._getframe(1)
        while frame:
            name = frame.f_code.co_filename
            if frame.f_globals is not globals() and _is_users(name):
                return name, frame.f_lineno
            frame = frame.f_back
        return str(self.shelter.script), 0

    def mark(self, what: str, of: str = "", place: tuple[str, int] | None = None, detail: str = "") -> None:
        """Note once that something happened on a line. `of` names the networks that it involved."""
        name, line = place or self.place()
        if (what, of, name, line) in self._marked or len(self._marked) >= 500:
            return
        self._marked.add((what, of, name, line))
        file, cell = name.rsplit("#", 1) if ".ipynb#" in name.lower() else (name, "0")
        code = linecache.getline(name, line).strip()[:200]
        self.facts["marks"].append(
            {"what": what, "of": of, "detail": detail, "file": self.shelter.name_of(file)[-300:]}
            | {"cell": int(cell), "line": line, "code": code}
        )

    def count_steps(self, count: int) -> None:
        """Stop, one step into a batch, if those before it have shown enough."""
        begins_batch, self.steps = self.steps == self.batch_end, self.steps + count
        varied = (
            self.batches >= 4
            and self.steps - (self.policy_start or 0) >= 400
            and (self.episodes >= 24 or self.steps >= 1200)
        )
        if begins_batch and (varied or self._is_long) and self._has_waited:
            self.finish("enough")
        if self.steps >= MAX_STEPS or self.unapplied >= 200:
            self.finish("steps")

    def count_update(self) -> None:
        """A batch is the steps that are played between one spell of learning and the next."""
        if self.steps > self.batch_end:
            self.batches += 1
            self.batch_start, self.batch_end, self.batch_updates = self.batch_end, self.steps, 0
        self.batch_updates += 1
        # Of a large second batch, a few updates are enough to show whether the first was let go.
        is_glance = self._is_long and self._has_waited and self.batch_end - self.batch_start >= 1000
        if self.batch_updates > (8 if is_glance else MAX_UPDATES_PER_BATCH):
            self.finish("mid-batch")

    @property
    def _is_long(self) -> bool:
        return self.batches >= 2 and self.steps >= 2000

    @property
    def _has_waited(self) -> bool:
        """Some programs train the critic alone at first."""
        return self.policy_start is not None or self.steps >= 5000 or self.batches >= 500

    def finish(self, why: str) -> None:
        """Write the trace and end the process, before any clean-up code of the program's can run."""
        self.finishing.acquire()
        self._mark_discounting()
        self.facts |= {"stopped": why, "choices": self.choices, "dimensions": self.dimensions}
        self.facts["heads"] = [head.summary() for head in list(self.heads.values())]
        data = _safetensors(self._arrays(), json.dumps(self.facts))
        self.shelter.free_thread = threading.get_ident()
        self.out.write_bytes(data)
        print(f"\nWrote {self.out}: {self.steps} steps.")
        self.shelter.leave(0)

    def _mark_discounting(self) -> None:
        """Returns are summed in plain Python, out of sight, so their line is found by its text."""
        names: list[Any] = [name for _, _, name, _ in sorted(self._marked)]
        names += [name for name in list(linecache.cache) if ".ipynb#" in name.lower()]
        names += [vars(m).get("__file__") for m in list(sys.modules.values()) if type(m) is type(sys)]
        for name in dict.fromkeys(name for name in names if isinstance(name, str) and _is_users(name)):
            for number, line in enumerate(_without_docstrings(linecache.getlines(name)), 1):
                if _DISCOUNTING.match(line):
                    self.mark("discount", place=(name, number))

    def _arrays(self) -> dict[str, Any]:
        import numpy as np

        arrays = {}
        for table, entries in [(table, entries[:]) for table, entries in list(self.tables.items())]:
            sizes = [len(next(iter(entry.values()))) for entry in entries]
            for name in entries[0] if entries else ():
                parts = [
                    e[name] if np.ndim(e[name]) else np.full(sizes[i], e[name]) for i, e in enumerate(entries)
                ]
                column = np.concatenate(parts)
                arrays[f"{table}.{name}"] = column.astype("<f4" if column.dtype.kind == "f" else "<i4")
        return arrays


def _without_docstrings(lines: list[str]) -> list[str]:
    """The other lines keep their numbers."""
    return _DOCSTRING.sub(lambda found: "\n" * found[0].count("\n"), "".join(lines)).split("\n")


def _is_users(file: str) -> bool:
    return not _LIBRARIES.search(file) and not file.startswith((os.path.dirname(os.__file__), __file__))


def _safetensors(arrays: dict[str, Any], facts: str) -> bytes:
    """A header's length, the header in JSON, then the raw numbers."""
    header: dict[str, Any] = {"__metadata__": {"format": "polelab-trace", "version": "1", "facts": facts}}
    end = 0
    for name, array in arrays.items():
        kind = "F32" if array.dtype.kind == "f" else "I32"
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": [end, end + array.nbytes]}
        end += array.nbytes
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + b"".join(array.tobytes() for array in arrays.values())
