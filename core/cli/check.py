"""`polelab check`. It imports what it uses, and never Numba."""

import json
import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from typer import Argument, Option

from ..checking.recorder import recorder_source
from ..checking.recorder.launch import SECONDS
from ..errors import Refusal
from ..files.disk import write_atomically
from .options import AsJson, Force
from .output import aligned, check_outputs, write_csv

if TYPE_CHECKING:
    from ..checking.checker import Submission
    from ..checking.report import Check

EXIT_CODES = {"correct": 0, "faulty": 3, "unexplained": 4, "not checked": 4}


def _print_recorder(is_asked: bool) -> None:
    if is_asked:
        typer.echo(recorder_source().encode(), nl=False)
        raise typer.Exit


def check(
    program: Annotated[Path, Argument(help="A PyTorch script or notebook, its trace, or a folder of them.")],
    arguments: Annotated[list[str] | None, Argument(help="The program's own arguments, after --.")] = None,
    python: Annotated[str | None, Option(metavar="PATH", help="The Python that runs the program.")] = None,
    seconds: Annotated[float, Option(help="Stop the program after this long.")] = SECONDS,
    script: Annotated[str | None, Option(metavar="NAME", help="The program in each subfolder.")] = None,
    trace: Annotated[Path | None, Option(help='Keep the trace, for the "Your code" tab.')] = None,
    csv: Annotated[Path | None, Option("--csv", help="Write a folder's table to this CSV file.")] = None,
    as_json: AsJson = False,
    force: Force = False,
    recorder: Annotated[
        bool,
        Option("--recorder", callback=_print_recorder, is_eager=True, help="Print the recorder, and stop."),
    ] = False,
) -> None:
    """Name the bug in your own REINFORCE, actor-critic, A2C or PPO.

    It runs the program in a temporary copy, which is not a sandbox: check only code that you would run.
    Exit codes: 0 correct, 3 faulty, 4 unexplained.
    """
    from ..checking import checker, running

    check_outputs(force, trace, csv)
    if program.is_dir():
        if trace:
            raise Refusal("--trace is for one program, not for a folder.")
        submissions: list[Submission] = []
        with Console(stderr=True).status("Checking") as status:
            for submission in checker.check_folder(program, arguments or (), python, seconds, script):
                submissions.append(submission)
                status.update(f"Checked {len(submissions)}")
        raise typer.Exit(_report_folder(submissions, as_json, csv))
    if csv or script:
        raise Refusal("--csv and --script are for a folder of submissions.")
    source: Path | bytes = program
    if checker.is_program(program):
        with Console(stderr=True).status("Recording"):
            source = running.record(program, arguments or (), python, seconds)
        if trace:
            write_atomically(trace, source)
    elif arguments or trace:
        raise Refusal("Arguments and --trace are for a .py or .ipynb file.")
    result = checker.check(source)
    typer.echo(json.dumps(_data(result), indent=2) if as_json else _text(result))
    raise typer.Exit(EXIT_CODES[result.verdict])


def _data(result: "Check") -> dict[str, Any]:
    from ..checking.matching import match
    from ..settings.notation import write_config

    found = match(result.method, result.notes)
    closest = found and {"settings": write_config(found.config), "unmatched": found.unmatched}
    return result.to_json() | {"closest": closest}


def _printable(text: str) -> str:
    """A trace may come from someone else, and must not steer the terminal."""
    return "".join(sign if sign.isprintable() else " " for sign in text)


def _text(result: "Check") -> str:
    width = min(shutil.get_terminal_size((100, 0)).columns, 100)
    lines = map(_printable, result.lines)
    return "\n".join(textwrap.fill(line, width, subsequent_indent="    ") for line in lines)


def _row(submission: "Submission") -> dict[str, str]:
    name, result, problem = submission
    if result is None:
        return {
            "submission": name,
            "verdict": "not checked",
            "method": "",
            "findings": problem.splitlines()[-1],
        }
    findings = [f"{fault.id} ({fault.place})" for fault in result.faults] or result.unconfirmed[:1]
    return {
        "submission": name,
        "verdict": result.verdict,
        "method": result.description,
        "findings": "; ".join(findings),
    }


def _report_folder(submissions: "list[Submission]", as_json: bool, csv: Path | None) -> int:
    rows = [_row(each) for each in submissions]
    if csv:
        from pandas import DataFrame

        write_csv(csv, DataFrame(rows))
    if as_json:
        data = [
            {"submission": name} | (_data(result) if result else {"verdict": "not checked", "error": problem})
            for name, result, problem in submissions
        ]
        typer.echo(json.dumps(data, indent=2))
    else:
        table = [[name.capitalize() for name in rows[0]], *([*map(_printable, row.values())] for row in rows)]
        typer.echo("\n".join(aligned(table)))
    codes = {EXIT_CODES[row["verdict"]] for row in rows}
    return min(codes - {0}, default=0)
