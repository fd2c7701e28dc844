"""`polelab train`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ..settings.config import FIELDS
from .options import AsJson, Csv, FirstSeed, Force, Preset, config_from, seeds_option, with_settings
from .output import INTERRUPTED, check_outputs, progress, show, write_csv


@with_settings
def train(
    base: Preset = None,
    seeds: Annotated[Any, seeds_option("The seeds to train.")] = FIELDS["seeds"].default,
    first_seed: FirstSeed = 0,
    out: Annotated[Path | None, Option(help="Save the experiment to this .safetensors file.")] = None,
    onnx: Annotated[Path | None, Option(help="Export the median seed's policy to this ONNX file.")] = None,
    csv: Csv = None,
    as_json: AsJson = False,
    force: Force = False,
    **settings: Any,
) -> None:
    """Train several seeds and summarise them. Ctrl-C keeps what has been learned."""
    config = config_from(base, settings)
    check_outputs(force, out, onnx, csv)
    from ..analysis.scores import score
    from ..experiments import training
    from ..files.experiments import save
    from . import reports

    chosen = training.seeds_from(first_seed, seeds)
    with progress("Training") as watch:
        experiment = training.train(config, chosen, watch=watch)
    if not experiment.runs:
        raise typer.Exit(INTERRUPTED)
    if out:
        save(experiment, out)
    with progress("Scoring") as watch:
        scores = score(experiment, watch=watch)
    if onnx:
        from ..files.onnx.export import export_policy

        export_policy(experiment.runs[experiment.seeds.index(scores.median_seed)].policy, onnx)
    if csv:
        write_csv(csv, experiment.frame())
    show(reports.of_experiment(experiment, scores, len(chosen)), as_json)
    if experiment.partial:
        raise typer.Exit(INTERRUPTED)
