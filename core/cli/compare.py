"""`polelab compare`."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import Refusal
from ..files.kinds import kind_of
from ..settings.config import COMPARE_SEEDS, COMPARE_STEPS, Config
from ..settings.notation import name_configs, read_config
from ..settings.presets import PRESETS
from ..settings.questions import QUESTIONS
from .options import AsJson, Csv, FirstSeed, Force, seeds_option
from .output import check_outputs, progress, show, write_csv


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
    seeds: Annotated[Any, seeds_option("Seeds for each configuration.")] = COMPARE_SEEDS,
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
    check_outputs(force, csv)
    from ..analysis import comparison
    from . import reports

    with progress("Comparing") as watch:
        result = comparison.compare(named, seeds, steps, first_seed, watch=watch)
    if csv:
        write_csv(csv, result.frame())
    show(reports.of_comparison(result), as_json)


def _entries(texts: list[str]) -> dict[str, Any]:
    """Settings and files by their names, in the order given. Logs are of the others' task."""
    from ..files.experiments import load

    paths = [text for text in texts if text not in PRESETS and os.path.exists(text)]
    if missing := [text for text in texts if text not in paths and "=" not in text and Path(text).suffix]:
        raise Refusal(f"Cannot read {missing[0]}: No such file or directory.")
    configs = name_configs(read_config(text) for text in texts if text not in paths)
    files: dict[str, Any] = {path: load(path) for path in paths if kind_of(Path(path)) == "experiment"}
    task = next(iter([*configs.values(), *(each.config for each in files.values()), Config()])).task
    if logs := [path for path in paths if path not in files]:
        from ..files.logs import read_log

        files |= {path: read_log(path, task=task) for path in logs}
    named = iter(configs.items())
    return dict((text, files[text]) if text in paths else next(named) for text in texts)
