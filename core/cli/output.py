"""Where results go: files, the screen, and a progress bar meanwhile."""

import json
import math
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console
from rich.progress import Progress

from ..errors import Refusal
from ..files.disk import check_writable, is_stream, write_atomically

if TYPE_CHECKING:
    from pandas import DataFrame

    from ..experiments.parallel import Watcher
    from .reports import Report

INTERRUPTED = 130


def check_outputs(force: bool, *paths: Path | None) -> None:
    """Refuse before the work is done, not after."""
    targets = [path for path in paths if path]
    if len({os.path.realpath(path) for path in targets}) < len(targets):
        raise Refusal("Each output needs a file of its own.")
    for path in targets:
        check_writable(path)
        if os.path.lexists(path) and not (force or is_stream(path)):
            raise Refusal(f"{path} exists. Choose another name, or pass --force to replace it.")


@contextmanager
def progress(doing: str) -> Iterator["Watcher"]:
    """A progress bar. Ctrl-C stops the job at its next turn, and a second one ends the program."""
    from ..compute.jit import is_compiling
    from ..experiments.parallel import Stopped, Watcher

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(doing, total=1.0)
        watch = Watcher(
            lambda w: bar.update(
                task, completed=w.fraction, description="Compiling, once" if is_compiling() else doing
            )
        )

        presses: list[float] = []

        def interrupt(*_: object) -> None:
            watch.stop()
            presses.append(time.monotonic())
            if presses[-1] - presses[0] > 1:  # wrappers such as `timeout` deliver one press twice
                os._exit(INTERRUPTED)

        usual = signal.signal(signal.SIGINT, interrupt)
        try:
            yield watch
        except Stopped:
            raise typer.Exit(INTERRUPTED) from None
        finally:
            signal.signal(signal.SIGINT, usual)


def _finite(value: Any) -> Any:
    """JSON has no infinity or NaN, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_csv(path: Path, frame: "DataFrame") -> None:
    from ..files.tables import to_csv

    write_atomically(path, to_csv(frame).encode("utf-8", "replace"))


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def show(report: "Report", as_json: bool) -> None:
    typer.echo(json.dumps(_finite(report.data), indent=2) if as_json else "\n".join(report.lines))
