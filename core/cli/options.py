"""The options that several commands share."""

import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand

from ..errors import Refusal
from ..settings.config import FIELDS, SETTINGS, Config, choices
from ..settings.notation import with_changes, write_value
from ..settings.presets import PRESETS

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


def seeds_option(of_what: str) -> Any:
    return Option(parser=lambda text: _seeds(str(text)), metavar="SEEDS", help=f"{of_what} {SEEDS_HELP}")


def config_from(name: str | None, settings: dict[str, Any]) -> Config:
    given = {key: value for key, value in settings.items() if value is not None}
    config = with_changes(name, given)
    for key in given:
        if why := config.why_idle(key):
            raise Refusal(f"--{key.replace('_', '-')} has no effect {why}.")
    return config
