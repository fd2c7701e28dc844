"""Every mistake side by side, and one mistake against the correct code."""

import altair as alt
import pandas as pd

from ..analysis.curves import Curves, diagnostic_curves, learning_curves
from ..analysis.mistakes import KINDS, Entry, Overview
from ..settings.mistakes import MISTAKES
from ..tasks import TASKS
from . import learning
from .base import BLUE, GREEN, GREY, INK, ORANGE, RED, Chart, layout, pick, table

CORRECT = "No mistake"
SIDES = ("Correct", "With the mistake")
_ROW = 24


@layout
def _overview_layout(task: str, rows: int, is_clickable: bool) -> alt.TopLevelMixin:
    title = [
        "Mean " + ("episode length (steps)" if TASKS[task].can_fail else "return"),
        "over all of training",
    ]
    axis = alt.Axis(
        title=None, labelLimit=210, labelFontSize=13, ticks=False, domain=False, grid=True, labelFlush=False
    )
    row = alt.Y("name:N", sort=alt.EncodingSortField("order", op="min"), axis=axis)
    colours = alt.Scale(domain=[*KINDS, "correct"], range=[RED, ORANGE, GREY, BLUE, GREEN, GREY])
    colour = alt.Color("kind:N", scale=colours, legend=None)
    x = alt.X("area:Q", title=title, scale=alt.Scale(zero=TASKS[task].can_fail), axis=alt.Axis(tickCount=5))
    cells, correct = table("cells").encode(y=row), table("correct")
    tips = [
        alt.Tooltip("name:N", title="Mistake"),
        alt.Tooltip("kind:N", title="Verdict"),
        alt.Tooltip("interval:N", title="Median (95% interval)"),
    ]
    target = cells.mark_rect(opacity=0.001, cursor="pointer" if is_clickable else "default").encode(
        tooltip=tips
    )
    return alt.layer(
        correct.mark_rect(color=GREY, opacity=0.18).encode(x="low:Q", x2="high:Q"),
        table("seeds").mark_circle(size=22, opacity=0.35).encode(x=x, y=row, color=colour),
        cells.mark_rule(strokeWidth=3).encode(x="low:Q", x2="high:Q", color=colour),
        cells.mark_tick(thickness=3, size=16, opacity=1).encode(x="value:Q", color=colour),
        cells.mark_text(align="left", dx=10, fontSize=13, fontWeight=600, color=INK).encode(
            x=alt.value("width"), text="kind:N"
        ),
        target.add_params(pick()) if is_clickable else target,
        height=60 + _ROW * rows,
    )


def overview(result: Overview, is_clickable: bool = True) -> Chart:
    """A row's `cell` is its mistake's place in the catalogue, or −1 for the correct code."""
    right = next((each for each in result.effects if each.config == result.config), result.effects[0]).right
    sides = [(-1, CORRECT, "correct", right)] + [
        (list(MISTAKES).index(each.mistake), MISTAKES[each.mistake].title, each.kind, each.wrong)
        for each in result.effects
    ]
    rows = [
        {"cell": cell, "name": name, "kind": kind, "interval": side.area.text(), "area": side.areas}
        | side.area._asdict()
        for cell, name, kind, side in sides
    ]
    finished = {each.mistake for each in result.effects}
    rows += [
        {"cell": -1, "name": MISTAKES[name].title, "kind": ""}
        for name in result.planned
        if name not in finished
    ]
    frame = pd.DataFrame(rows).reset_index(names="order")
    seeds = frame[["order", "name", "kind", "area"]].explode("area").dropna().astype({"area": float})
    cells = frame.drop(columns="area")
    return Chart(
        _overview_layout(result.config.task, len(rows), is_clickable),
        {"cells": cells, "seeds": seeds.reset_index(drop=True), "correct": cells[:1]},
        "What each mistake does to learning",
    )


def _sides(curves: list[Curves]) -> dict[str, Curves]:
    return dict(zip(SIDES, curves, strict=True))


def curves(entry: Entry) -> Chart:
    sides = _sides([learning_curves(each, "steps") for each in (entry.right, entry.wrong)])
    return learning.rivals(
        entry.right.config.task, entry.right.seeds, sides, "Every seed, with and without the mistake"
    )


def diagnostic(entry: Entry) -> Chart:
    name = entry.tell.diagnostic
    sides = _sides([diagnostic_curves(each, name, "steps") for each in (entry.right, entry.wrong)])
    return learning.rival_diagnostics(sides, name)
