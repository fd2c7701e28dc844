"""The settings, drawn from their table in `core.settings.config`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

import core
from core.settings.config import GROUP_BASELINES, MAX_FIRST_SEED, SETTINGS, Config, Seeds, choices
from core.settings.notation import nearest_preset, show_value, with_changes, write_value
from core.settings.presets import PRESETS, starting_config

from . import state, uploads, views
from .state import Lab, bound

CUSTOM = "custom"
GROUP = 4  # the episodes per update that a baseline brings with it, if it needs several
# Settings that a page decides for itself.
_HIDDEN = {
    "compare": {"episodes", "steps", "seeds"},
    "sweep": {"seeds"},
    "your_agent": {"episodes", "seeds", "first_seed", "mistake"},
    "mistakes": {"episodes", "seeds", "mistake"},
}


def show(lab: Lab) -> None:
    with st.sidebar:
        _control("task", "config-task", lab.config.task, partial(_change_task, lab))
        if lab.page != "your_agent":
            _preset_box(lab)
            _settings(lab, "config")
        elif lab.reference:
            st.caption("The settings that your code uses. Change any that differ.")
            _settings(lab, "reference")
        elif not views.get("tab"):
            st.caption("Your curves need no settings. To judge their speed too, say which code made them.")
        if lab.page not in _HIDDEN:
            with st.expander("Open a saved experiment", key="group-open"):
                uploads.receive("A .safetensors file from Pole Lab", "experiment", partial(_open, lab))
                if "experiment" in lab.uploads:
                    uploads.close_button("experiment")


def _change_task(lab: Lab, task: str) -> None:
    """No settings suit every task, so each starts afresh."""
    lab.config, lab.reference, lab.use_own_policy = with_changes(None, {"task": task}), None, False
    lab.question, lab.views = None, {place: word for place, word in lab.views.items() if place[1] == "tab"}
    lab.axes = tuple(axis for axis in lab.axes if lab.config.applies(axis.name)) or Lab().axes


def _preset_box(lab: Lab) -> None:
    nearest = nearest_preset(lab.config)
    preset = CUSTOM if lab.config.changes(PRESETS[nearest]) else nearest
    bound(
        st.selectbox,
        "Preset",
        "config-preset",
        preset,
        lambda name: setattr(lab, "config", PRESETS.get(name, lab.config)),
        options=list(
            dict.fromkeys([*(name for name, each in PRESETS.items() if each.task == lab.config.task), preset])
        ),
        help="A whole set of settings. Choosing a task or an algorithm also loads settings that suit it.",
    )


def _settings(lab: Lab, target: str) -> None:
    """The controls for one of `Lab`'s configurations."""
    config: Config = getattr(lab, target)

    def change(name: str, value: Any) -> None:
        if name in Seeds.model_fields:
            lab.seeds = lab.seeds.replace(**{name: value})
        elif name == "algorithm" and target == "config":  # one algorithm's rates seldom suit another
            lab.config = starting_config(lab.config.task, value)
        elif (
            name == "baseline" and value in GROUP_BASELINES and getattr(lab, target).episodes_per_update == 1
        ):
            setattr(lab, target, getattr(lab, target).replace(baseline=value, episodes_per_update=GROUP))
        else:
            setattr(lab, target, getattr(lab, target).replace(**{name: value}))

    groups: dict[str, list[str]] = {}
    for name, setting in SETTINGS.items():
        # A mistake that has no effect stays in sight, or it could not be taken back.
        if (config.applies(name) or name == "mistake") and name not in {"task", *_HIDDEN.get(lab.page, ())}:
            groups.setdefault(setting.group, []).append(name)
    values = dict(config) | dict(lab.seeds)
    for group, names in groups.items():
        with st.container() if group == "Main" else st.expander(group, key=f"group-{group}"):
            for name in names:
                _control(name, f"{target}-{name}", values[name], partial(change, name))


def _control(name: str, key: str, value: Any, apply: Callable[[Any], None]) -> None:
    setting = SETTINGS[name]
    show = partial(bound, label=setting.label, key=key, apply=apply, help=setting.help)
    if names := setting.names:
        words = {write_value(each): shown[0].upper() + shown[1:] for each, shown in names.items()}
        show(st.selectbox, value=write_value(value), options=list(words), format_func=words.get)
    elif isinstance(value, bool):
        show(st.toggle, value=value)
    elif isinstance(value, str):
        show(st.selectbox, value=value, options=choices(name), format_func=show_value)
    elif name in ("hidden", "physics"):
        show(st.text_input, value=write_value(value))
    elif setting.stops:
        show(st.select_slider, value=write_value(value), options=stops(name, value), format_func=show_value)
    else:
        show(st.number_input, value=value, min_value=0, max_value=MAX_FIRST_SEED)


def count_slider(label: str, field: str, like: str, lowest: int = 1) -> None:
    """A slider for one of `Lab`'s counts, with the stops of a setting that it is like."""
    value = getattr(state.lab(), field)
    options = [stop for stop in stops(like, value) if stop.isdecimal() and int(stop) >= lowest]
    bound(
        st.select_slider,
        label,
        field,
        str(value),
        lambda text: state.setter(field)(int(text)),
        options=options,
        format_func=show_value,
    )


def stops(name: str, *values: Any) -> list[str]:
    """A slider's stops as text, with any values that a link or a preset put between them."""
    ordered = sorted({*SETTINGS[name].stops, *values}, key=lambda value: (value is not None, value))
    return [write_value(value) for value in ordered]


def _open(lab: Lab, files: uploads.Files) -> None:
    [(name, data)] = files
    experiment = core.load(data)
    seeds = Seeds(seeds=len(experiment.runs), first_seed=min(experiment.seeds[0], MAX_FIRST_SEED))
    uploads.keep("experiment", name, (experiment, seeds))
    lab.config, lab.seeds, lab.use_own_policy = experiment.config, seeds, False
