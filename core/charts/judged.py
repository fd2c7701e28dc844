"""Other people's curves, over correct runs if there are any."""

import altair as alt
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..analysis.curves import grid_up_to
from ..analysis.judging import Judgement
from ..analysis.outside import Curve
from ..tasks import TASKS
from .base import GREY, Chart, layout, series_colour, table
from .learning import level_lines, levels, thinned, time_axis


def _moments(curve: Curve, clock: str) -> NDArray | None:
    """When each score was made, if the log says."""
    return np.arange(1, len(curve.values) + 1) if clock == "scores" else curve.moments(clock)


@layout
def _layout(score: str, clock: str, names: tuple[str, ...]) -> alt.TopLevelMixin:
    x, band = time_axis(clock), table("band")
    tips = [alt.Tooltip("name:N", title="Run"), alt.Tooltip("y:Q", title=score, format=",.0f")]
    own = table("own").mark_line(strokeWidth=2.5 if len(names) < 9 else 1.5)
    return alt.layer(
        band.mark_area(color=GREY, opacity=0.15).encode(x=x, y=alt.Y("p5:Q", title=score), y2="p95:Q"),
        band.mark_area(color=GREY, opacity=0.25).encode(x=x, y="p25:Q", y2="p75:Q"),
        band.mark_line(color=GREY).encode(x=x, y="p50:Q"),
        own.encode(x=x, y="y:Q", color=series_colour(names, legend=len(names) < 9), tooltip=tips),
        *level_lines(),
        height=400,
    )


def curves(judgement: Judgement) -> Chart:
    clocks = "episodes", "steps"  # on steps, a dead run's short episodes take up almost no room
    clock = next(
        (c for c in clocks if all(_moments(each, c) is not None for each in judgement.curves)), "scores"
    )
    names = [each.name for each in judgement.curves]
    names = [f"{name} [{i + 1}]" if names.count(name) > 1 else name for i, name in enumerate(names)]
    lines = []
    for name, verdict in zip(names, judgement.verdicts, strict=True):
        values, width = verdict.curve.values, verdict.shape.width
        smooth = np.append(np.cumsum(values[: width - 1]) / np.arange(1, width), verdict.shape.smooth)
        line = pd.DataFrame({"name": name, "x": _moments(verdict.curve, clock), "y": smooth})
        lines.append(line.iloc[thinned(len(line), min(600, 6000 // len(names)))])
    own, band = (
        pd.concat(lines, ignore_index=True),
        pd.DataFrame(columns=["x", "p5", "p25", "p50", "p75", "p95"]),
    )
    if judgement.reference and clock != "scores":
        grid = grid_up_to(max(own["x"].max(), 1))
        spread = np.percentile(judgement.reference.means_at(clock, grid), (5, 25, 50, 75, 95), axis=0)
        band = pd.DataFrame(np.vstack([grid, spread]).T, columns=band.columns).dropna()
    task = TASKS[judgement.curves[0].task]
    chance = pd.DataFrame(
        {"y": [task.random_mean], "label": "random play", "is_left": False, "is_above": True}
    )
    data = {"own": own, "band": band.astype(float), "levels": pd.concat([levels(task.name)[-1:], chance])}
    return Chart(_layout(task.score_label, clock, tuple(names)), data, "Learning curves")
