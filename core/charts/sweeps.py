"""A sweep's grid of cells."""

import altair as alt
import numpy as np
import pandas as pd

from ..analysis.scores import score_range
from ..analysis.sweeps import Cell, Sweep
from ..settings.config import SETTINGS
from ..settings.notation import show_value
from .base import Chart, layout, pick, table

TITLES = {"score": "Mean final score", "speed": "Median steps to solve"}


@layout
def _layout(
    axes: tuple[tuple[str, tuple[str, ...]], ...], title: str, is_clickable: bool
) -> alt.TopLevelMixin:
    (x_title, columns), (y_title, rows) = axes
    base = table("cells").encode(
        x=alt.X(
            "x:O",
            title=x_title,
            scale=alt.Scale(domain=list(columns)),
            axis=alt.Axis(labelAngle=0, labelOverlap=True),
        ),
        y=alt.Y("y:O", title=y_title or None, scale=alt.Scale(domain=list(rows[::-1]))),
        tooltip=[
            alt.Tooltip("label:N", title=title),
            alt.Tooltip("scores:N", title="Worst and best seed's score"),
        ],
    )
    merit = alt.Color("merit:Q", scale=alt.Scale(scheme="viridis", domain=[0, 1]), legend=None)
    cells = base.mark_rect(cornerRadius=4, cursor="pointer" if is_clickable else "default").encode(
        color=alt.condition("datum.merit < 0", alt.value("#7f8c9a33"), merit)
    )
    ink = alt.condition("datum.merit > 0.6", alt.value("#1b2733"), alt.value("white"))
    chart = alt.layer(
        cells.add_params(pick()) if is_clickable else cells,
        base.mark_text(fontSize=13 if len(columns) < 10 else 9).encode(text="label:N", fill=ink),
        base.transform_filter("datum.is_best").mark_text(text="★", dy=-16, fontSize=15).encode(fill=ink),
        height=min(90 + 62 * len(rows), 620),
    )
    return chart.configure_scale(bandPaddingInner=0.05, rectBandPaddingInner=0.05)


def _look(cell: Cell, result: Sweep, quickest: float) -> tuple[float, str]:
    """How bright a cell is, from 0 to 1, and its label."""
    if result.measure == "score":
        return float(np.interp(cell.score, score_range(cell.config.task), (0, 1))), f"{cell.score:.0f}"
    if np.isfinite(steps := cell.steps_to_solve):
        return quickest / steps, f"{steps / 1000:,.0f}k"
    return 0.0, "never" if np.isinf(steps) else "–"


def grid(result: Sweep, is_clickable: bool) -> Chart:
    """Brighter is better on either measure. Cells that have not finished are blank."""
    quickest = np.nanmin([np.inf, *(cell.steps_to_solve for cell in result.cells if cell.trials)])
    best, rows = None if result.partial else result.best, []
    for index, cell in enumerate(result.cells):
        x, y, *_ = *map(show_value, cell.values), ""
        row = {
            "cell": index,
            "x": x,
            "y": y,
            "merit": -1.0,
            "label": "",
            "scores": "",
            "is_best": cell is best,
        }
        if scores := [each.score for each in cell.trials]:
            row["merit"], row["label"] = _look(cell, result, quickest)
            row["scores"] = f"{min(scores):.0f} and {max(scores):.0f}"
        rows.append(row)
    axes = [(SETTINGS[axis.name].label, tuple(map(show_value, axis.values))) for axis in result.axes]
    spec = _layout((*axes, ("", ("",)))[:2], TITLES[result.measure], is_clickable)
    return Chart(spec, {"cells": pd.DataFrame(rows)}, f"{TITLES[result.measure]} for each choice of settings")
