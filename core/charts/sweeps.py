"""A sweep's grid of cells, and what each setting does over all of them."""

import altair as alt
import numpy as np
import pandas as pd

from ..analysis.scores import score_range
from ..analysis.sweeps import Cell, Sweep
from ..settings.config import SETTINGS
from ..settings.notation import show_setting
from .base import BLUE, ORANGE, Chart, layout, pick, table

TITLES = {"score": "Mean final score", "speed": "Median steps to solve", "area": "Mean area under the curve"}


@layout
def _layout(
    axes: tuple[tuple[str, tuple[str, ...]], ...], title: str, is_clickable: bool
) -> alt.TopLevelMixin:
    (x_title, columns), (y_title, rows) = axes
    are_words = max(map(len, columns)) > 11 and len(columns) > 2  # each needs its label, and more room
    base = table("cells").encode(
        x=alt.X(
            "x:O",
            title=x_title,
            scale=alt.Scale(domain=list(columns), paddingInner=0.05),
            axis=alt.Axis(labelAngle=-40, labelLimit=200)
            if are_words
            else alt.Axis(labelAngle=0, labelOverlap=True),
        ),
        y=alt.Y(
            "y:O",
            title=y_title or None,
            scale=alt.Scale(domain=list(rows[::-1]), paddingInner=0.05),
            axis=alt.Axis(labelLimit=240),
        ),
        tooltip=[
            alt.Tooltip("label:N", title=title),
            alt.Tooltip("scores:N", title="Worst and best seed's score"),
        ],
    )
    merit = alt.Color("merit:Q", scale=alt.Scale(scheme="viridis", domain=[0, 1]), legend=None)
    cells = base.mark_rect(cornerRadius=4, cursor="pointer" if is_clickable else "default").encode(
        color=alt.condition("datum.merit < 0", alt.value("#7f8c9a33"), merit)
    )
    ink = alt.condition("datum.merit > 0.44", alt.value("black"), alt.value("white"))  # 4.5:1 on any cell
    return alt.layer(
        cells.add_params(pick()) if is_clickable else cells,
        base.mark_text(fontSize=13 if len(columns) < 10 else 9).encode(text="label:N", fill=ink),
        base.transform_filter("datum.is_best").mark_text(text="★", dy=-16, fontSize=15).encode(fill=ink),
        height=min(90 + 62 * len(rows), 620) + 80 * are_words,
    )


def _look(cell: Cell, result: Sweep, quickest: float) -> tuple[float, str]:
    """How bright a cell is, from 0 to 1, and its label."""
    if result.measure != "speed" and np.isfinite(value := getattr(cell, result.measure)):
        return float(np.interp(value, score_range(cell.config.task), (0, 1))), f"{value:.0f}"
    if np.isfinite(steps := cell.steps_to_solve):
        return quickest / steps, f"{steps / 1000:,.0f}k"
    return 0.0, "never" if np.isinf(steps) else "–"


def _labels(result: Sweep, cell: Cell) -> list[str]:
    return [show_setting(axis.name, value) for axis, value in zip(result.axes, cell.values, strict=True)]


def grid(result: Sweep, is_clickable: bool) -> Chart:
    """Brighter is better on any measure. Cells that have not finished are blank.

    Settings beyond the first two are held at the best cell's values.
    """
    quickest = np.nanmin([np.inf, *(cell.steps_to_solve for cell in result.cells if cell.trials)])
    best, rows = None if result.partial else result.best, []
    held = best or result.cells[0]
    for index, cell in enumerate(result.cells):
        if cell.values[2:] != held.values[2:]:
            continue
        x, y, *_ = *_labels(result, cell), ""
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
    axes = [(SETTINGS[a.name].label, tuple(show_setting(a.name, v) for v in a.values)) for a in result.axes]
    spec = _layout((*axes, ("", ("",)))[:2], TITLES[result.measure], is_clickable)
    others = [f"{name}: {value}" for (name, _), value in zip(axes, _labels(result, held), strict=True)][2:]
    where = f"({'; '.join(others)})" if others else "for each choice of settings"
    return Chart(spec, {"cells": pd.DataFrame(rows)}, f"{TITLES[result.measure]} {where}")


@layout
def _effects_layout(title: str, rows: tuple[str, ...]) -> alt.TopLevelMixin:
    y = alt.Y(
        "row:N", title=None, scale=alt.Scale(domain=list(rows)), axis=alt.Axis(labelLimit=280, ticks=False)
    )
    titles = [title, "Each row's cells: their range, middle half and median. Diamonds mark the best cell."]
    spread, x = table("rows").encode(y=y), alt.X("least:Q", title=titles, scale=alt.Scale(zero=False))
    return alt.layer(
        spread.mark_rule(color=BLUE).encode(x=x, x2="most:Q"),
        spread.mark_rule(color=BLUE, strokeWidth=10, opacity=0.35).encode(x="low:Q", x2="high:Q"),
        spread.mark_tick(color=BLUE, thickness=3, size=14, opacity=1).encode(x="median:Q"),
        spread.mark_point(shape="diamond", color=ORANGE, filled=True, size=110, opacity=1).encode(x="best:Q"),
        height=20 * len(rows),
    )


def effects(result: Sweep) -> Chart:
    """For each value of each setting, the spread of all the cells that have it."""
    best, cells = result.best, [cell for cell in result.cells if cell.trials]
    title, figure = TITLES[result.measure], result.measure.replace("speed", "steps_to_solve")
    values = np.array([getattr(cell, figure) for cell in cells])
    if np.isinf(values).any():
        never = 1.25 * max(values[np.isfinite(values)], default=1)
        values, title = np.minimum(values, never), f"{title} (never is drawn at {never:,.0f})"
    rows: list[dict] = []
    for index, axis in enumerate(result.axes):
        rows += [{"row": " " * index}] * bool(index)  # a gap between settings
        for value in axis.values:
            own = pd.Series(values[[cell.values[index] == value for cell in cells]])
            spread = zip(
                ("least", "low", "median", "high", "most"), own.quantile(np.linspace(0, 1, 5)), strict=True
            )
            mark = values[cells.index(best)] if value == best.values[index] and not result.partial else np.nan
            name = f"{SETTINGS[axis.name].label}: {show_setting(axis.name, value)}"
            rows.append({"row": name, **dict(spread), "best": mark})
    frame = pd.DataFrame(rows)
    spec = _effects_layout(title, tuple(frame["row"]))
    return Chart(spec, {"rows": frame}, f"{TITLES[result.measure]} by each setting")
