"""Read logs into curves, one for each run."""

import re
import traceback
from collections.abc import Iterable, Iterator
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
from .environments import Scoring, checked_env_id, drop_other_tasks, scoring_of
from .formats import read_table
from .monitors import Monitor, as_monitor, merge, same_run
from .sources import File, files_at
from .table import NotALog, Table


class Problem(NamedTuple):
    index: int  # type: ignore[assignment]  # of the file
    error: Refusal


@dataclass(frozen=True)
class Batch:
    curves: list[Curve] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    columns: list[list[str]] = field(default_factory=list)  # for each file, what could be its scores
    origins: list[tuple[int, ...]] = field(default_factory=list)  # for each curve, its files


class _Part(NamedTuple):
    """A run, or one environment's share of it."""

    file: int
    curve: Curve
    monitor: Monitor | None


def read_files(files: Iterable[File], task: str = "cartpole") -> Batch:
    """Every run in the files. A file that cannot be read is a problem, and leaves the others alone."""
    scoring, batch = scoring_of(task), Batch()
    parts: list[_Part] = []
    passed_over: list[Problem] = []
    for index, file in enumerate(files):
        batch.columns.append([])
        try:
            found = list(_runs_in(file, scoring, batch.columns[index]))
        except Refusal as error:
            error.args = (f"{file.name}: {error}",)
            traceback.clear_frames(error.__traceback__)  # they hold the whole table
            error.__context__ = None
            problems = passed_over if file.in_folder and _is_no_log(error) else batch.problems
            problems.append(Problem(index, error.with_traceback(None)))
            continue
        for curve, monitor in found:
            if not (file.in_folder and any(_is_copy(curve, part.curve) for part in parts)):
                parts.append(_Part(index, curve, monitor))
    for run in _by_run(parts):
        monitors = [part.monitor for part in run if part.monitor]
        batch.curves.append(merge([part.curve for part in run], monitors) if monitors else run[0].curve)
        batch.origins.append(tuple(part.file for part in run))
    if not batch.curves and not batch.problems:
        batch.problems.extend(passed_over)
    return batch


def _table_of(file: File) -> Table:
    table = read_table(file.data, file.base_name)
    if file.column != "Value" and (tag := re.search(r"tag-(.+)\.\w+$", file.name)):
        # TensorBoard puts the scalar's name only in the name of its download.
        table.columns = {tag[1] if name == "Value" else name: cells for name, cells in table.columns.items()}
    return table


def _runs_in(file: File, task: Scoring, choices: list[str]) -> Iterator[tuple[Curve, Monitor | None]]:
    """`choices` is filled even if the file is then refused."""
    table = _table_of(file)
    env_id = checked_env_id(table.env_ids, task)
    drop_other_tasks(table, task)
    choices += choosing.choices(table)
    if file.column is None:
        columns = choosing.choose(table, task, file.base_name)
    else:
        columns = [choosing.named(table, str(file.column))]
    runs.check_count(len(columns))
    count = 0
    for column in columns:
        every = choosing.scores(table, column, task)
        scores = placed(table, every)
        pieces = runs.split(table, scores, column)
        count += len(pieces)
        runs.check_count(count)
        for labels, rows in pieces:
            label = ", ".join([column, *labels] if len(columns) > 1 else labels)
            curve = make_curve(table, scores[rows], column, task, len(every) - len(scores))
            curve = replace(curve, name=f"{file.name} ({label})" if label else file.name, env_id=env_id)
            yield curve, None if label else as_monitor(table, rows, file.name)


def _by_run(parts: list[_Part]) -> list[list[_Part]]:
    found: list[list[_Part]] = []
    for part in parts:
        for run in found:
            first = run[0]
            is_alike = first.curve.column == part.curve.column
            if is_alike and first.monitor and part.monitor and same_run(first.monitor, part.monitor):
                run.append(part)
                break
        else:
            found.append([part])
    return found


def _is_no_log(error: Refusal) -> bool:
    """A model or a file of settings, which may hold a short list such as the sizes of the layers."""
    return isinstance(error, NotALog) or (
        isinstance(error, choosing.UnclearColumnError) and len(error.preview) < 5
    )


def _is_copy(curve: Curve, other: Curve) -> bool:
    """Stable-Baselines3 writes the same means as text, CSV, JSON and events, with more or fewer digits."""
    if not curve.averaged or curve.steps is None or other.steps is None or curve.column != other.column:
        return False
    path, other_path = PurePath(curve.name), PurePath(other.name)
    return (
        path.parent == other_path.parent
        and path.suffix != other_path.suffix
        and np.array_equal(curve.steps, other.steps)
        and np.allclose(curve.values, other.values, rtol=0.005)
    )


def read_log(
    path: Source, *more_paths: Source, column: str | None = None, task: str = "cartpole"
) -> list[Curve]:
    """A curve for each run in these files or folders. The first file that cannot be read is refused."""
    batch = read_files(files_at((path, *more_paths), column), task)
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
