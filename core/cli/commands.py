"""The `polelab` command. Each command imports the heavy parts as it runs, so that `--help` is quick."""

import atexit
import gc
import sys
from pathlib import Path

import typer

from ..errors import Refusal
from .check import check
from .compare import compare
from .encoding import spell_out_missing_signs
from .evaluate import evaluate
from .options import BaselineAsFlag
from .sweep import sweep
from .train import train

cli = typer.Typer(
    help="Policy-gradient learning on CartPole, Acrobot and Pendulum, over many seeds.",
    no_args_is_help=True,
    add_completion=False,
)


@cli.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def app(context: typer.Context) -> None:
    """Open the explorer. Other flags, such as --server.port 8600, go to Streamlit."""
    from ..compute import head_start

    head_start.begin(f"from {__name__.removesuffix('.cli.commands')} import train; train(seeds=1)")
    from streamlit.web.cli import main as streamlit

    streamlit(["run", str(Path(__file__).parents[2] / "app.py"), *context.args], prog_name="streamlit")


cli.command(cls=BaselineAsFlag)(train)
cli.command()(evaluate)
cli.command()(compare)
cli.command(cls=BaselineAsFlag)(sweep)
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
