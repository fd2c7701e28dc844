"""`polelab evaluate`."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import Refusal
from ..files.kinds import kind_of
from ..settings.config import EVALUATION_EPISODES, TASK_NAMES, Config
from ..settings.notation import read_config
from ..tasks import task_named
from .options import AsJson, Csv, Force
from .output import check_outputs, progress, show, write_csv


def evaluate(
    files: Annotated[
        list[Path],
        Argument(help="A saved experiment, an ONNX policy, or any number of logs and their folders."),
    ],
    episodes: Annotated[int, Option(help="Evaluation episodes for each policy.")] = EVALUATION_EPISODES,
    output: Annotated[
        str | None,
        Option(
            help="How to read an ONNX output: probabilities, log-probabilities, logits, q-values, action "
            "or squashed."
        ),
    ] = None,
    column: Annotated[str | None, Option(help="The log's column that holds the scores.")] = None,
    task: Annotated[
        str | None, Option(help=f"The task of the logs or the ONNX policy: {', '.join(TASK_NAMES)}.")
    ] = None,
    against: Annotated[
        str | None, Option(help="The code that made the logs, as a preset and changes, to judge their speed.")
    ] = None,
    csv: Csv = None,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Score a saved experiment or your own policy, or say what your training logs show."""
    check_outputs(force, csv)
    kind = kind_of(files[0]) if len(files) == 1 else "log"
    if kind == "log":
        if csv or output:
            raise Refusal("--csv and --output are not for logs.")
        _judge_logs(files, column, task, against, as_json)
        return
    if column or against:
        raise Refusal(f"--column and --against are for logs, and {files[0]} is not one.")
    from . import reports

    subject: Any
    with progress("Evaluating") as watch:
        if kind == "experiment":
            from ..analysis.scores import score
            from ..files.experiments import load

            if output:
                raise Refusal(f"--output is for an ONNX policy, and {files[0]} is an experiment.")
            subject = load(files[0])
            if task and task_named(task).name != subject.config.task:
                raise Refusal(f"{files[0]} is an experiment on {subject.config.task}, not on {task}.")
            report = reports.of_experiment(subject, score(subject, episodes, watch=watch))
        else:
            from ..files.onnx.policy import load_policy

            subject = load_policy(files[0], output, task)
            report = reports.of_policy(subject, episodes, watch)
    if csv:
        from ..files.tables import evaluation_frame

        write_csv(csv, evaluation_frame(subject, episodes))
    show(report, as_json)


def _judge_logs(
    paths: list[Path], column: str | None, task: str | None, against: str | None, as_json: bool
) -> None:
    """A file that is refused is named after the verdicts on the others."""
    from ..analysis.judging import judge_curves
    from ..files import logs
    from . import reports

    config = None if against is None else read_config(against + f" task={task}" * bool(task))
    problems = [f"Cannot read {path}: No such file or directory." for path in paths if not path.exists()]
    files = logs.files_at(filter(os.path.exists, paths), column)
    batch = logs.read_files(files, task or (config or Config()).task)
    for _, error in batch.problems:
        problems.append(str(error))
        if isinstance(error, logs.UnclearColumnError):
            problems[-1] += "\n" + error.preview.to_string(index=False)
    if batch.curves:
        with progress("Training correct runs") as watch:
            judgement = judge_curves(batch.curves, config, watch=watch)
        show(reports.of_logs(judgement, problems), as_json)
    if problems:
        raise Refusal("\nError: ".join(problems))
