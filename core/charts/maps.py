"""Heatmaps over a plane of states."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import pandas as pd
from contourpy import contour_generator

from ..analysis import maps
from ..analysis.maps import Plane
from ..experiments.policy import Numbers, Policy
from ..tasks import TASKS
from ..tasks.task import Task, Variable
from .base import GREY, ORANGE, Chart, layout, pick, table

_DIVERGING = ("#0b5a94", "#6bb0de", "#f4f4f2", "#f2b264", "#b35806")


class Style(NamedTuple):
    title: str
    domain: tuple[float, float]
    is_diverging: bool = False


def action_style(task: Task) -> Style:
    """Two actions are shown as the second's probability, and more as their mean."""
    actions = task.actions
    if len(actions.names) == 2:
        return Style(f"P({actions.names[1].lower()})", (0, 1), is_diverging=True)
    return Style(f"Mean {actions.lower_label}", (actions.values[0], actions.values[-1]), is_diverging=True)


def action_key(task: Task) -> str:
    low, *_, high = task.actions.names or ("clockwise", "anticlockwise")
    return f"Orange is “{high.lower()}” and blue is “{low.lower()}”"


def action_map(policy: Policy, plane: Plane) -> tuple[Numbers, "Outline"]:
    """The map that `action_style` describes, and the line where it changes sides."""
    task, mean = TASKS[plane.task], maps.action(policy, plane)
    ends = task.actions.values[0], task.actions.values[-1]
    return np.interp(mean, ends, action_style(task).domain), Outline(mean, 0)


def round_up(number: float) -> float:
    """To one significant figure or so, so that a colour scale holds still as its map changes a little."""
    power = 10.0 ** math.floor(math.log10(number := min(max(number, 1e-6), 1e30)))
    return next(step * power for step in (1, 1.5, 2, 3, 5, 7.5, 10, 15) if step * power >= number)


def spanning(title: str, *grids: Numbers) -> Style:
    low, high = np.clip([np.nanmin(grids), np.nanmax(grids)] if np.size(grids) else [0, 1], -1e30, 1e30)
    step = round_up((high - low) / 10)
    return Style(title, (step * math.floor(low / step), step * (math.floor(high / step) + 1)))


def signed(title: str, values: Numbers) -> Style:
    reach = round_up(np.nanmax(np.abs(values)))
    return Style(title, (-reach, reach), is_diverging=True)


class Outline(NamedTuple):
    """Where a map crosses a level."""

    values: Numbers
    level: float = 0.5
    is_dashed: bool = False


def _scale(variable: Variable) -> alt.Scale:
    reach = variable.span * variable.shown
    return alt.Scale(domain=[-reach, reach], nice=False, round=True)  # whole pixels leave no seams


@layout
def _heatmap_layout(
    x: Variable, y: Variable, style: Style, held: str, is_clickable: bool
) -> alt.TopLevelMixin:
    colours = (
        alt.Scale(range=list(_DIVERGING), interpolate="lab")
        if style.is_diverging
        else alt.Scale(scheme="viridis")
    )
    colours.domain = list(np.linspace(*style.domain, 5 if style.is_diverging else 2))
    legend = alt.Legend(
        orient="top",
        title=style.title,
        titleLimit=320,
        gradientLength=200,
        gradientThickness=9,
        tickCount=4,
        format=",.3~r",
    )
    tips = [
        alt.Tooltip("x:Q", title=x.label, format=".3~r"),
        alt.Tooltip("y:Q", title=y.label, format=".3~r"),
        alt.Tooltip("value:Q", title=style.title, format=".3~r"),
    ]
    cells = (
        table("cells")
        .mark_rect(cursor="pointer" if is_clickable else "default")
        .encode(
            x=alt.X(
                "left:Q",
                title=[x.label, held] if held else x.label,
                scale=_scale(x),
                axis=alt.Axis(grid=False, tickCount=6),
            ),
            y=alt.Y("bottom:Q", title=y.label, scale=_scale(y), axis=alt.Axis(grid=False, tickCount=6)),
            x2="right:Q",
            y2="top:Q",
            color=alt.Color("value:Q", scale=colours, legend=legend),
            tooltip=tips,
        )
    )
    lines = table("outlines").encode(x="x:Q", y="y:Q", detail="line:N", order="order:Q")
    dashes = alt.StrokeDash(
        "dashed:N", scale=alt.Scale(domain=[False, True], range=[[1, 0], [5, 4]]), legend=None
    )
    layers = [
        table("frame").mark_rect(color=GREY, opacity=0.12),
        cells.add_params(pick()) if is_clickable else cells,
        lines.mark_line(color="white", strokeWidth=3.5, opacity=0.85),
        lines.mark_line(color="#1b2733", strokeWidth=1.8).encode(strokeDash=dashes),
    ]
    if is_clickable:
        marker = table("picked").mark_point(
            size=140, fill="white", stroke="#1b2733", strokeWidth=2, opacity=1
        )
        layers.append(marker.encode(x="x:Q", y="y:Q"))
    return alt.layer(*layers, height=400)


def heatmap(
    plane: Plane,
    values: Numbers,
    style: Style,
    outlines: Sequence[Outline] = (),
    *,
    known: Numbers | None = None,
    is_clickable: bool = False,
    picked: int | None = None,
) -> Chart:
    """Cells where `known` is 0 are blank."""
    state = TASKS[plane.task].state
    xs, ys = (plane.centres(variable) * state[variable].shown for variable in (plane.x, plane.y))
    x_edges, y_edges = (plane.edges(variable) * state[variable].shown for variable in (plane.x, plane.y))
    row, column = np.divmod(np.arange(values.size), plane.cells)
    cells = pd.DataFrame(
        {
            "cell": np.arange(values.size),
            "x": xs[column],
            "y": ys[row],
            "left": x_edges[column],
            "right": x_edges[column + 1],
            "bottom": y_edges[row],
            "top": y_edges[row + 1],
            "value": values.ravel(),
        },
        dtype=np.float32,
    )

    def contours(outline: Outline) -> list[Any]:
        across, up = (np.linspace(each[0], each[-1], len(outline.values)) for each in (xs, ys))
        return list(contour_generator(across, up, outline.values).lines(outline.level))

    paths = [(path, outline.is_dashed) for outline in outlines for path in contours(outline)]
    points = [(x, y, line, dashed) for line, (path, dashed) in enumerate(paths) for x, y in path]
    lines = pd.DataFrame(points, columns=["x", "y", "line", "dashed"]).reset_index(names="order")
    data = {
        "frame": pd.DataFrame({"whole": [1]}),
        "cells": cells if known is None else cells[known.ravel() > 0],
        "outlines": lines,
        "picked": cells[cells["cell"] == picked],
    }
    spec = _heatmap_layout(
        state[plane.x], state[plane.y], style, _held(plane, plane.x, plane.y), is_clickable
    )
    description = f"{style.title} over {state[plane.x].name.lower()} and {state[plane.y].name.lower()}"
    return Chart(spec, data, description)


def _held(plane: Plane, *free: int) -> str:
    """The variables that a chart does not show."""
    held = [
        each.text(value)
        for index, (each, value) in enumerate(zip(TASKS[plane.task].state, plane.fixed, strict=True))
        if index not in free
    ]
    return f"At {', '.join(held)}" if held else ""


@layout
def _slice_layout(variable: Variable, style: Style, held: str) -> alt.TopLevelMixin:
    x = alt.X("x:Q", title=[variable.label, held], scale=_scale(variable))
    y = alt.Y("y:Q", title=style.title, scale=alt.Scale(domain=list(style.domain), clamp=True))
    return alt.layer(
        table("even").mark_rule(color=GREY, strokeDash=[4, 4]).encode(y="y:Q"),
        table("slice").mark_area(color=ORANGE, opacity=0.2).encode(x=x, y="low:Q", y2="high:Q"),
        table("slice").mark_line(color=ORANGE, strokeWidth=2.5).encode(x=x, y=y),
        height=240,
    )


def along(policy: Policy, plane: Plane) -> Chart:
    """The action as the plane's first variable alone changes, with a continuous one's ± σ."""
    task, fine = TASKS[plane.task], replace(plane, cells=61)
    variable, style, middle = task.state[plane.x], action_style(task), fine.cells // 2
    mean = action_map(policy, fine)[0][middle]
    sigma = maps.sigma(policy, fine)[middle] if task.actions.is_continuous else 0
    curve = {
        "x": fine.centres(plane.x) * variable.shown,
        "y": mean,
        "low": mean - sigma,
        "high": mean + sigma,
    }
    style = style._replace(title=style.title + " ± σ" * task.actions.is_continuous)
    return Chart(
        _slice_layout(variable, style, _held(plane, plane.x)),
        {"slice": pd.DataFrame(curve), "even": pd.DataFrame({"y": [np.mean(style.domain)]})},
        f"{style.title} against {variable.name.lower()}",
    )
