"""The controls that choose a sweep's settings and their ranges."""

from functools import partial
from typing import Any

import streamlit as st

from core.analysis.sweeps import FIRST_AXES, MAX_POINTS, Axis
from core.settings.config import BASELINES, GROUP_BASELINES, SETTINGS, Config, choices
from core.settings.mistakes import MISTAKES
from core.settings.notation import show_setting, show_value, write_value

from . import sidebar
from .state import Lab, bound

NOTHING = "nothing"
FIRST_NAMED = 6


def _named_values(name: str, config: Config) -> list[Any]:
    """The baselines or mistakes that these settings allow."""
    if name == "baseline":
        return [each for each in BASELINES if config.episodes_per_update > 1 or each not in GROUP_BASELINES]
    return [None, *(each for each in MISTAKES if config.replace(mistake=each).active_mistake)]


def _first_axis(name: str, config: Config) -> Axis:
    """Every choice of a setting that has few; otherwise a range around its current value."""
    for axis in FIRST_AXES:
        if axis.name == name:
            return axis
    if SETTINGS[name].names:
        return Axis(name, _named_values(name, config)[:FIRST_NAMED])
    stops = [stop for stop in SETTINGS[name].stops if stop or (stop == 0 and not SETTINGS[name].log)]
    if not stops:
        return Axis(name, choices(name) or (False, True))
    middle = sum(stop < (getattr(config, name) or stops[len(stops) // 2]) for stop in stops)
    around = stops[max(middle - 4, 0) : middle + 3] if SETTINGS[name].log else stops
    return Axis.between(name, around[0], around[-1], 5)


def choose(lab: Lab) -> None:
    def put(index: int, axis: Axis | None) -> None:
        lab.axes = (*lab.axes[:index], *([axis] if axis else []), *lab.axes[index + 1 :])

    def rename(index: int, name: str) -> None:
        put(index, None if name == NOTHING else _first_axis(name, lab.config))

    def pick(index: int, values: list[str]) -> None:
        put(index, Axis(lab.axes[index].name, values))

    def respace(index: int, ends: tuple[str, str] | None = None, points: int = 0) -> None:
        axis = lab.axes[index]
        low, high = ends or (axis.values[0], axis.values[-1])
        put(index, Axis.between(axis.name, low, high, points or max(len(axis.values), 2)))

    for index, column in enumerate(st.columns(2, gap="large")):
        axis = lab.axes[index] if index < len(lab.axes) else None
        current = axis.name if axis else NOTHING
        taken = {"task", "physics", *(each.name for each in lab.axes)}
        names = [n for n in Config.model_fields if n == current or (lab.config.applies(n) and n not in taken)]
        with column:
            bound(
                st.selectbox,
                ("Across", "Up")[index],
                f"axis-{index}",
                current,
                partial(rename, index),
                options=names + [NOTHING] * index,
                format_func=lambda name: SETTINGS[name].label if name in SETTINGS else "Nothing",
            )
            if axis and SETTINGS[axis.name].names:
                values = dict.fromkeys([*_named_values(axis.name, lab.config), *axis.values])
                words = {write_value(each): show_setting(axis.name, each) for each in values}
                bound(
                    st.multiselect,
                    "Values",
                    f"values-{index}-{axis.name}",
                    [write_value(each) for each in axis.values],
                    partial(pick, index),
                    options=list(words),
                    format_func=words.get,
                    help="RLOO and GRPO need two or more episodes per update."
                    if axis.name == "baseline"
                    else None,
                )
            elif axis and SETTINGS[axis.name].stops:
                ends = write_value(axis.values[0]), write_value(axis.values[-1])
                stops = sidebar.stops(axis.name, *axis.values)
                bound(
                    st.select_slider,
                    "From and to",
                    f"ends-{index}-{axis.name}",
                    tuple(sorted(ends, key=stops.index)),
                    partial(respace, index),
                    options=stops,
                    format_func=show_value,
                )
                bound(
                    st.slider,
                    "Values",
                    f"points-{index}",
                    max(len(axis.values), 2),
                    partial(respace, index, None),
                    min_value=2,
                    max_value=MAX_POINTS,
                )
