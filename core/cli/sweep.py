"""`polelab sweep`."""

from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from ..settings.config import SWEEP_SEEDS
from .options import AsJson, Csv, FirstSeed, Force, Preset, config_from, seeds_option, with_settings
from .output import INTERRUPTED, check_outputs, progress, show, write_csv


@with_settings
def sweep(
    axes: Annotated[
        list[str] | None, Argument(help="One to six of name=low:high:points or name=one,two,three.")
    ] = None,
    base: Preset = None,
    seeds: Annotated[Any, seeds_option("Seeds in each cell.")] = SWEEP_SEEDS,
    measure: Annotated[
        Literal["score", "speed", "area"], Option(help="What the best cell is best at.")
    ] = "score",
    first_seed: FirstSeed = 0,
    csv: Csv = None,
    as_json: AsJson = False,
    force: Force = False,
    **settings: Any,
) -> None:
    """Try settings over a grid, then run the best cell on fresh seeds. With no axes: learning rate × γ."""
    config = config_from(base, settings)
    check_outputs(force, csv)
    from ..analysis import sweeps
    from . import reports

    grid = [sweeps.Axis.read(text) for text in axes] if axes else sweeps.FIRST_AXES
    with progress("Sweeping") as watch:
        result = sweeps.sweep(config, grid, seeds, first_seed, measure=measure, watch=watch)
    if csv:
        write_csv(csv, result.frame())
    show(reports.of_sweep(result), as_json)
    if result.partial:
        raise typer.Exit(INTERRUPTED)
