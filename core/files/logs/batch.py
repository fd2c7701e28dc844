"""Read logs into curves, one for each run."""

import re
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...analysis.outside import Curve
from ...errors import Refusal
from ..disk import Source
from . import choosing, runs
from .counters import placed
from .curves import make_curve
from .environments import Task, checked_env_id, named_in, task_named
from .formats import read_table
from .monitors import Monitor, as_monitor, merge, same_run
from .sources import File, files_at
from .table import NotALog


class Problem(NamedTuple):
    index: int  # type: ignore[assignment]  # of the file
    error: Refusal


@dataclass(frozen=True)
class Batch:
    curves: list[Curve] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    columns: list[list[str]] = field(default_factory=list)  # for each file, what could be its scores
    origins: list[tuple[int, ...]] = field(default_factory=list)  # for each curve, its files


def read_files(files: Iterable[File], task: str = "cartpole") -> Batch:
    """Every run in the files. A file that cannot be read is a problem, and leaves the others alone."""
    facts, batch = task_named(task), Batch()
    found: list[dict[int, Curve | Monitor]] = []
    passed_over: list[Problem] = []
    for index, file in enumerate(files):
        batch.columns.append([])
        try:
            parts = _read(file, facts, batch.columns[index])
        except Refusal as error:
            error.args = (f"{file.name}: {error}",)
            traceback.clear_frames(error.__traceback__)  # they hold the whole table
            error.__context__ = None
            problems = passed_over if file.in_folder and _is_no_log(error) else batch.problems
            problems.append(Problem(index, error.with_traceback(None)))
            continue
        for part in parts:
            if file.in_folder and any(_is_copy(part, other) for run in found for other in run.values()):
                continue
            run = next((run for run in found if _belongs(part, next(iter(run.values())))), None)
            if run is None:
                found.append({index: part})
            else:
                run[index] = part
    for run in found:
        first = next(iter(run.values()))
        monitors = [part for part in run.values() if isinstance(part, Monitor)]
        batch.curves.append(first if isinstance(first, Curve) else merge(monitors))
        batch.origins.append(tuple(run))
    if not batch.curves and not batch.problems:
        batch.problems.extend(passed_over)
    return batch


def _is_no_log(error: Refusal) -> bool:
    """A model or a file of settings, which may hold a short list such as the sizes of the layers."""
    return isinstance(error, NotALog) or (
        isinstance(error, choosing.UnclearColumnError) and len(error.preview) < 5
    )


def _is_copy(part: Curve | Monitor, other: Curve | Monitor) -> bool:
    """Stable-Baselines3 writes the same means as text, CSV, JSON and events, with more or fewer digits."""
    if not (
        isinstance(part, Curve) and isinstance(other, Curve) and part.averaged and part.steps is not None
    ):
        return False
    (folder, _, name), (other_folder, _, other_name) = part.name.rpartition("/"), other.name.rpartition("/")
    return (
        (folder, part.column) == (other_folder, other.column)
        and PurePath(name).suffix != PurePath(other_name).suffix
        and np.array_equal(part.steps, np.asarray(other.steps))
        and np.allclose(part.values, other.values, rtol=0.005)
    )


def _belongs(part: Curve | Monitor, other: Curve | Monitor) -> bool:
    return isinstance(part, Monitor) and isinstance(other, Monitor) and same_run(other, part)


def _read(file: File, task: Task, choices: list[str]) -> list[Curve | Monitor]:
    """The runs in one file. `choices` is filled even if the file is then refused."""
    table = read_table(file.data)
    table.env_ids = table.env_ids or named_in(file.name.rpartition("/")[2])
    env_id = checked_env_id(table.env_ids, task)
    if file.column != "Value" and (tag := re.search(r"tag-(.+)\.\w+$", file.name)):
        # TensorBoard puts the scalar's name only in the name of its download.
        table.columns = {tag[1] if name == "Value" else name: cells for name, cells in table.columns.items()}
    choices += choosing.choices(table)
    chosen = file.column
    columns = (
        choosing.choose(table, task, file.name) if chosen is None else [choosing.named(table, str(chosen))]
    )
    runs.check_count(len(columns))
    parts: list[Curve | Monitor] = []
    for column in columns:
        found = choosing.scores(table, column, task)
        scores = placed(table, found)
        pieces = runs.split(table, scores, column, task)
        runs.check_count(len(parts) + len(pieces))
        for label, rows in pieces:
            labels = ", ".join(filter(None, (column * (len(columns) > 1), label)))
            name = f"{file.name} ({labels})" if labels else file.name
            curve = make_curve(table, scores[rows], column, task, name, env_id)
            if unplaced := len(found) - len(scores):
                curve = replace(
                    curve, reading=f"{curve.reading}, leaving out {unplaced:,} with no episode number"
                )
            parts.append((not labels and as_monitor(table, rows, curve)) or curve)
    return parts


def read_log(
    path: Source, *more_paths: Source, column: str | None = None, task: str = "cartpole"
) -> list[Curve]:
    """A curve for each run in these files or folders. The first file that cannot be read is refused."""
    batch = read_files([replace(file, column=column) for file in files_at((path, *more_paths))], task)
    if batch.problems:
        raise batch.problems[0].error
    return batch.curves


def read_curve(source: Source, column: str | None = None) -> NDArray[np.int64]:
    """The length of every episode of one CartPole run, from a path or a file's bytes."""
    curve, *others = read_log(source, column=column)
    if others:
        raise Refusal(f"This log holds {len(others) + 1} runs. core.read_log reads them all.")
    if not curve.is_complete:
        cause = "a running mean or a batch's mean" if curve.averaged else "thinned"
        raise Refusal(
            f"{curve.name} is {cause}, not every episode's length: {curve.reading}. core.read_log reads it."
        )
    return curve.values.astype(np.int64)
