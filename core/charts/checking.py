"""The weight that each step got, beside the weight that it should have got."""

import altair as alt
import numpy as np
import pandas as pd

from ..checking.report import Weights
from .base import BLUE, GREY, ORANGE, Chart, layout, table

_NAMES = ("Weight due", "Weight given")


@layout
def _layout() -> alt.TopLevelMixin:
    x = alt.X(
        "step:Q", title="Step (dashes: an episode ends)", scale=alt.Scale(nice=False, zero=False, padding=8)
    )
    y = alt.Y("weight:Q", title="Weight on log π (1 is a typical size)")
    key = alt.Legend(orient="top", title=None, symbolOpacity=1, symbolType="circle", symbolStrokeWidth=0)
    colour = alt.Color("name:N", scale=alt.Scale(domain=_NAMES, range=[BLUE, ORANGE]), legend=key)
    tips = [alt.Tooltip("step:Q", title="Step"), alt.Tooltip("weight:Q", title="Weight", format=".3f")]
    return alt.layer(
        table("ends").mark_rule(color=GREY, strokeDash=[3, 4]).encode(x=x),
        table("due")
        .mark_rule(strokeWidth=3, opacity=0.6)
        .encode(x=x, y=y, y2=alt.datum(0), color=colour, tooltip=tips),
        table("given").mark_circle(size=36, opacity=1).encode(x=x, y=y, color=colour, tooltip=tips),
        height=340,
    )


def given_and_due(weights: Weights) -> Chart:
    steps = np.arange(1, len(weights.due) + 1)
    due, given = (
        pd.DataFrame({"name": name, "step": steps, "weight": values})
        for name, values in zip(_NAMES, (weights.due, weights.given), strict=True)
    )
    ends = pd.DataFrame({"step": steps[weights.ends] + 0.5})
    return Chart(_layout(), {"due": due, "given": given, "ends": ends}, "Weights given and weights due")
