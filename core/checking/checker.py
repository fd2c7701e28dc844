"""Check a program, a trace, or a folder of submissions."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ..errors import Refusal
from ..experiments.cost import CORES
from ..settings.notation import listed
from .diagnosis import diagnose
from .recorder.launch import IMPORT_START, SECONDS, UNREADABLE, source_near
from .report import Check
from .running import PROGRAM_SUFFIXES, Location, record
from .trace import read_trace

MAX_SUBMISSIONS = 2000
_MAX_WORKERS = 8  # each holds a copy of PyTorch


def check(
    program: Location | bytes,
    arguments: Sequence[str] = (),
    python: Location | None = None,
    seconds: float = SECONDS,
) -> Check:
    """Run a .py or .ipynb file for a few updates, and name its faults. Anything else is read as a trace."""
    if is_program(program):
        program = record(program, arguments, python, seconds)  # type: ignore[arg-type]
    return diagnose(read_trace(program))


def is_program(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in PROGRAM_SUFFIXES


class Submission(NamedTuple):
    name: str
    check: Check | None
    problem: str = ""  # why there is no check


def check_folder(
    folder: Location,
    arguments: Sequence[str] = (),
    python: Location | None = None,
    seconds: float = SECONDS,
    script: str | None = None,
) -> Iterator[Submission]:
    """Each script, notebook, trace and subfolder in turn. `script` names the program in a subfolder."""
    try:
        entries = [e for e in sorted(Path(folder).iterdir()) if not e.name.startswith((".", "__"))]
    except OSError as error:
        raise Refusal(f"Cannot read {folder}: {error.strerror}.") from None
    entries = [entry for entry in entries if entry.is_dir() or is_program(entry) or entry.suffix == ".trace"]
    if not 0 < len(entries) <= MAX_SUBMISSIONS:
        raise Refusal(
            f"{folder} must hold 1 to {MAX_SUBMISSIONS:,} scripts, notebooks, traces or subfolders."
        )

    def check_entry(entry: Path) -> Submission:
        try:
            program = _program_in(entry, script) if entry.is_dir() else entry
            home = entry if entry.is_dir() else entry.parent
            trace = record(program, arguments, python, seconds, home) if is_program(program) else program
            return Submission(entry.name, check(trace))
        except Refusal as error:
            return Submission(entry.name, None, str(error))

    pool = ThreadPoolExecutor(min(CORES, _MAX_WORKERS))
    try:
        yield from pool.map(check_entry, entries)
    finally:
        pool.shutdown(cancel_futures=True)


def _program_in(folder: Path, script: str | None) -> Path:
    """The one file that trains, and that no other imports; or else the one called train or main."""
    files = [file for depth in ("*", "*/*") for file in sorted(folder.glob(depth)) if file.is_file()]
    files = [
        file for file in files if not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    if script:
        found = [
            file for file in (folder / script, *files) if file.name == Path(script).name and file.is_file()
        ]
        if not found:
            raise Refusal(f"It has no {script}.")
        return found[0]
    texts = {file: _text(file) for file in files[:200] if is_program(file)}
    import_lines = re.findall(rf"{IMPORT_START}(?:from|import) .*", "\n".join(texts.values()))
    imported = set(re.findall(r"\w+", " ".join(import_lines)))
    trainers = [file for file, text in texts.items() if re.search(r"\.(backward|learn)\(", text)]
    found = [file for file in trainers if file.stem not in imported] or trainers
    found = found or [file for file in files if file.suffix == ".trace"] or list(texts)
    if len(found) > 1:
        found = [file for file in found if file.stem in ("train", "main")] or found
    if not found:
        raise Refusal("It holds no script, notebook or trace.")
    if len(found) > 1:
        names = listed([file.name for file in found[:5]], "or")
        raise Refusal(f"It could be {names}: choose with --script.")
    return found[0]


def _text(file: Path) -> str:
    try:
        return source_near(file)
    except UNREADABLE:
        return ""
