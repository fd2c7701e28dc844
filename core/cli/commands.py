"""The `polelab` command. Commands import what they use, so that `--help` is quick."""

import atexit
import dataclasses
import gc
import inspect
import json
import math
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress
from typer import Argument, Option
from typer.core import TyperCommand

from ..errors import Refusal
from ..files.disk import check_writable, is_stream, write_atomically
from ..settings.config import (
    COMPARE_SEEDS,
    COMPARE_STEPS,
    EVALUATION_EPISODES,
    FIELDS,
    SETTINGS,
    SWEEP_SEEDS,
    TASK_NAMES,
    Config,
    choices,
)
from ..settings.notation import name_configs, read_config, with_changes, write_value
from ..settings.presets import PRESETS
from ..settings.questions import QUESTIONS
from .check import check
from .encoding import spell_out_missing_signs

if TYPE_CHECKING:
    from pandas import DataFrame

    from ..experiments.parallel import Watcher
    from .reports import Report

cli = typer.Typer(
    help="Policy-gradient learning on CartPole, Acrobot and Pendulum, over many seeds.",
    no_args_is_help=True,
    add_completion=False,
)
# The public names, each of which is imported on first use.
core = sys.modules[__name__.removesuffix(".cli.commands")]
INTERRUPTED = 130

Preset = Annotated[str | None, Option("--preset", help=f"The settings to start from: {', '.join(PRESETS)}.")]
SEEDS_HELP = "A count, a range such as 100-115, or a list such as 3,5,8."
FirstSeed = Annotated[int, Option(help=SETTINGS["first_seed"].help)]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a summary.")]
Csv = Annotated[Path | None, Option("--csv", help="Write the results to this CSV file.")]
Force = Annotated[bool, Option("--force", help="Replace files that exist.")]


class BaselineAsFlag(TyperCommand):
    """Lets `--baseline` and `--no-baseline` stand for on and off, as with every other switch."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        def spelled_out(word: str, following: str) -> str:
            is_bare = word == "--baseline" and (not following or following[0] == "-" or "=" in following)
            return "--baseline=on" if is_bare else "--baseline=off" if word == "--no-baseline" else word

        return super().parse_args(ctx, list(map(spelled_out, args, [*args[1:], ""])))


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for every setting, in place of its `**settings`."""
    *parameters, _ = inspect.signature(command).parameters.values()
    for name in Config.model_fields:
        setting, default = SETTINGS[name], FIELDS[name].default
        words = choices(name)
        is_flag = isinstance(default, bool) and not words
        option = Option(
            metavar="" if is_flag else "NAME" if words else "TEXT" if name == "physics" else "N",
            help=setting.help + (f" One of: {', '.join(words)}." if words else ""),
            show_default=write_value(default),
            rich_help_panel=f"Settings: {setting.group}",
        )
        kind = bool | None if is_flag else str | None
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
            )
        )
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _seeds(text: str) -> int | Sequence[int]:
    if text.isdecimal():
        return int(text)
    if ends := re.fullmatch(r"(\d+)-(\d+)", text):
        return range(int(ends[1]), int(ends[2]) + 1)
    if re.fullmatch(r"\d+(,\d+)*,?", text):
        return [int(seed) for seed in text.split(",") if seed]
    raise typer.BadParameter(f"{text!r:.60} is none of these. {SEEDS_HELP}")


def _seeds_option(of_what: str) -> Any:
    return Option(parser=lambda text: _seeds(str(text)), metavar="SEEDS", help=f"{of_what} {SEEDS_HELP}")


def _config(name: str | None, settings: dict[str, Any]) -> Config:
    given = {key: value for key, value in settings.items() if value is not None}
    config = with_changes(name, given)
    for key in given:
        if why := config.why_idle(key):
            raise Refusal(f"--{key.replace('_', '-')} has no effect {why}.")
    return config


def _check_outputs(force: bool, *paths: Path | None) -> None:
    """Refuse before the work is done, not after."""
    targets = [path for path in paths if path]
    if len({os.path.realpath(path) for path in targets}) < len(targets):
        raise Refusal("Each output needs a file of its own.")
    for path in targets:
        check_writable(path)
        if os.path.lexists(path) and not (force or is_stream(path)):
            raise Refusal(f"{path} exists. Choose another name, or pass --force to replace it.")


@contextmanager
def _progress(doing: str) -> Iterator["Watcher"]:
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


def _finish(report: "Report", as_json: bool, csv: Path | None, frame: Callable[[], "DataFrame"]) -> None:
    if csv:
        from ..files.tables import to_csv

        write_atomically(csv, to_csv(frame()).encode())
    _print(report, as_json)


def _print(report: "Report", as_json: bool) -> None:
    typer.echo(json.dumps(_finite(report.data), indent=2) if as_json else "\n".join(report.lines))


@cli.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def app(context: typer.Context) -> None:
    """Open the explorer. Other flags, such as --server.port 8600, go to Streamlit."""
    from streamlit.web.cli import main as streamlit

    streamlit(["run", str(Path(__file__).parents[2] / "app.py"), *context.args], prog_name="streamlit")


@cli.command(cls=BaselineAsFlag)
@with_settings
def train(
    base: Preset = None,
    seeds: Annotated[Any, _seeds_option("The seeds to train.")] = FIELDS["seeds"].default,
    first_seed: FirstSeed = 0,
    out: Annotated[Path | None, Option(help="Save the experiment to this .safetensors file.")] = None,
    onnx: Annotated[Path | None, Option(help="Export the median seed's policy to this ONNX file.")] = None,
    csv: Csv = None,
    as_json: AsJson = False,
    force: Force = False,
    **settings: Any,
) -> None:
    """Train several seeds and summarise them. Ctrl-C keeps what has been learned."""
    config = _config(base, settings)
    _check_outputs(force, out, onnx, csv)
    from ..experiments.training import seeds_from

    chosen = seeds_from(first_seed, seeds)
    with _progress("Training") as watch:
        experiment = core.train(config, chosen, watch=watch)
    if not experiment.runs:
        raise typer.Exit(INTERRUPTED)
    if out:
        core.save(experiment, out)
    from ..analysis.scores import score
    from . import reports

    with _progress("Scoring") as watch:
        scores = score(experiment, watch=watch)
    if onnx:
        core.export_policy(experiment.runs[experiment.seeds.index(scores.median_seed)].policy, onnx)
    _finish(
        reports.of_experiment(experiment, scores, len(chosen)),
        as_json,
        csv,
        lambda: core.curves_frame(experiment),
    )
    if experiment.partial:
        raise typer.Exit(INTERRUPTED)


@cli.command()
def evaluate(
    files: Annotated[
        list[Path],
        Argument(help="A saved experiment, an ONNX policy, or any number of logs and their folders."),
    ],
    episodes: Annotated[int, Option(help="Evaluation episodes for each policy.")] = EVALUATION_EPISODES,
    output: Annotated[
        str | None,
        Option(
            help="How to read an ONNX output: probabilities, log-probabilities, logits, q-values or action."
        ),
    ] = None,
    column: Annotated[str | None, Option(help="The log's column that holds the scores.")] = None,
    task: Annotated[
        str | None, Option(help=f"The task that the logs are of: {', '.join(TASK_NAMES)}.")
    ] = None,
    against: Annotated[
        str | None, Option(help="The code that made the logs, as a preset and changes, to judge their speed.")
    ] = None,
    csv: Csv = None,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Score a saved experiment or your own policy, or say what your training logs show."""
    _check_outputs(force, csv)
    from ..files.kinds import kind_of
    from . import reports

    kinds = [kind_of(file) for file in files]
    if set(kinds) == {"log"} or len(files) > 1:
        if csv or output:
            raise Refusal("--csv and --output are for one experiment or policy, not for logs.")
        return _judge_logs(files, column, task, against, as_json)
    if column or against:
        raise Refusal(f"--column and --against are for logs, and {files[0]} is not one.")
    subject: Any
    with _progress("Evaluating") as watch:
        if kinds == ["experiment"]:
            from ..analysis.scores import score

            subject = core.load(files[0])
            report = reports.of_experiment(subject, score(subject, episodes, watch=watch))
        else:
            subject = core.load_policy(files[0], output, task)
            report = reports.of_policy(subject, episodes, watch)
    return _finish(report, as_json, csv, lambda: core.evaluation_frame(subject, episodes))


def _judge_logs(
    paths: list[Path], column: str | None, task: str | None, against: str | None, as_json: bool
) -> None:
    """A file that is refused is named after the verdicts on the others."""
    from ..files import logs
    from . import reports

    config = None if against is None else read_config(against + f" task={task}" * bool(task))
    problems = [f"Cannot read {path}: No such file or directory." for path in paths if not path.exists()]
    files = [
        dataclasses.replace(file, column=column) for file in logs.files_at(filter(os.path.exists, paths))
    ]
    batch = logs.read_files(files, task or (config or Config()).task)
    for _, error in batch.problems:
        rows = (
            f"\n{error.preview.to_string(index=False)}" if isinstance(error, logs.UnclearColumnError) else ""
        )
        problems.append(f"{error}{rows}")
    if batch.curves:
        with _progress("Training correct runs") as watch:
            judgement = core.judge_curves(batch.curves, config, watch=watch)
        _print(reports.of_logs(judgement, problems), as_json)
    if problems:
        raise Refusal("\nError: ".join(problems))


def _entries(texts: list[str]) -> dict[str, Any]:
    """Settings and files by their names, in the order given. Logs are of the others' task."""
    from ..files.kinds import kind_of

    paths = [text for text in texts if text not in PRESETS and os.path.exists(text)]
    if missing := [text for text in texts if text not in paths and "=" not in text and Path(text).suffix]:
        raise Refusal(f"Cannot read {missing[0]}: No such file or directory.")
    configs = name_configs(read_config(text) for text in texts if text not in paths)
    files = {path: core.load(path) for path in paths if kind_of(Path(path)) == "experiment"}
    task = next(iter([*configs.values(), *(each.config for each in files.values()), Config()])).task
    files |= {path: core.read_log(path, task=task) for path in paths if path not in files}
    named = iter(configs.items())
    return dict((text, files[text]) if text in paths else next(named) for text in texts)


@cli.command()
def compare(
    configs: Annotated[
        list[str] | None,
        Argument(
            help='Two to eight of: a preset, changes, or both, such as "ppo gamma=0.9"; a saved experiment; '
            "or a log or folder of logs."
        ),
    ] = None,
    question: Annotated[
        str | None, Option(help=f"A ready-made question instead: {', '.join(QUESTIONS)}.")
    ] = None,
    seeds: Annotated[Any, _seeds_option("Seeds for each configuration.")] = COMPARE_SEEDS,
    steps: Annotated[
        int | None,
        Option(
            help="Environment steps for each seed.",
            show_default=f"{COMPARE_STEPS:,}, or as far as the files go",
        ),
    ] = None,
    first_seed: FirstSeed = 0,
    csv: Csv = None,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Compare configurations on equal budgets. With none given: does a baseline help?"""
    if question and (configs or question not in QUESTIONS):
        raise Refusal(f"Give either configurations or one --question of: {', '.join(QUESTIONS)}.")
    if any(word.startswith(("steps=", "episodes=")) for text in configs or () for word in text.split()):
        raise Refusal("Every configuration gets the same budget: set it with --steps.")
    named = _entries(configs) if configs else QUESTIONS[question or "baseline"].configs
    _check_outputs(force, csv)
    from . import reports

    with _progress("Comparing") as watch:
        comparison = core.compare(named, seeds, steps, first_seed, watch=watch)
    _finish(reports.of_comparison(comparison), as_json, csv, lambda: core.comparison_frame(comparison))


@cli.command(cls=BaselineAsFlag)
@with_settings
def sweep(
    axes: Annotated[
        list[str] | None, Argument(help="One to six of name=low:high:points or name=one,two,three.")
    ] = None,
    base: Preset = None,
    seeds: Annotated[Any, _seeds_option("Seeds in each cell.")] = SWEEP_SEEDS,
    measure: Annotated[str, Option(help="What the best cell is best at: score, speed or area.")] = "score",
    first_seed: FirstSeed = 0,
    csv: Csv = None,
    as_json: AsJson = False,
    force: Force = False,
    **settings: Any,
) -> None:
    """Try settings over a grid, then run the best cell on fresh seeds. With no axes: learning rate × γ."""
    config = _config(base, settings)
    _check_outputs(force, csv)
    from ..analysis.sweeps import FIRST_AXES
    from . import reports

    with _progress("Sweeping") as watch:
        result = core.sweep(
            config,
            [core.Axis.read(text) for text in axes] if axes else FIRST_AXES,
            seeds,
            first_seed,
            measure=measure,
            watch=watch,
        )
    _finish(reports.of_sweep(result), as_json, csv, lambda: core.sweep_frame(result))
    if result.partial:
        raise typer.Exit(INTERRUPTED)


cli.command()(check)


def main() -> None:
    spell_out_missing_signs()
    if sys.argv[1:2] != ["app"]:  # most of a short run is imports, among which there is no garbage to find
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        cli(prog_name="polelab")
    except Refusal as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
