"""A chart is an Altair layout plus named tables.

Altair takes about a tenth of a second to build a layered chart, so each layout is built once and
only the tables change. The browser then also updates the chart in place.
"""

import colorsys
import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

# Okabe and Ito's colour-blind-safe hues, in shades that show on both light and dark pages.
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#2384c6", "#e08214", "#009e73", "#cc79a7", "#56b4e9", "#b8480a"
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, RED, "#8a6fd1", "#a39a1c"]
GREY = "#7f8c9a"


class Chart(NamedTuple):
    layout: str  # Vega-Lite, as JSON
    data: dict[str, pd.DataFrame]
    description: str  # for screen readers, and the title of a download


def layout(build: Callable[..., Any]) -> Callable[..., str]:
    """Cache a function from a few hashable options to an Altair chart."""

    @lru_cache(maxsize=64)
    def cached(*options: Any) -> str:
        chart = (
            build(*options)
            .configure_mark(aria=False)
            .configure_axis(titlePadding=8, labelPadding=6)
            .properties(usermeta={"embedOptions": {"renderer": "canvas"}})
        )
        spec = chart.to_dict(validate=False)
        spec["padding"] = {"left": 2, "top": 6, "right": 10, "bottom": 2}
        spec["config"].pop("view", None)  # Altair's default size
        return json.dumps(spec)

    return cached


def table(name: str) -> alt.Chart:
    """A layer that draws from one of the chart's tables."""
    return alt.Chart(alt.NamedData(name=name))


def colours(count: int) -> list[str]:
    """The palette, and beyond it hues a golden angle apart."""
    more = (
        colorsys.hls_to_rgb(0.382 * i % 1, 0.42 + 0.08 * (i % 3), 0.55) for i in range(count - len(PALETTE))
    )
    return [*PALETTE, *("#" + bytes(round(255 * part) for part in rgb).hex() for rgb in more)][:count]


def series_colour(names: tuple[str, ...], legend: bool = True) -> alt.Color:
    key = alt.Legend(
        orient="top",
        title=None,
        labelLimit=alt.ExprRef("max(width, 260)"),
        symbolOpacity=1,
        symbolType="circle",
        columns=alt.ExprRef(f"max(1, floor(width / {30 + 6 * max(map(len, names))}))"),
    )
    return alt.Color(
        "name:N",
        scale=alt.Scale(domain=list(names), range=colours(len(names))),
        legend=key if legend else None,
    )


def pick() -> alt.Parameter:
    return alt.selection_point("pick", fields=["cell", "turn"], toggle=False, clear=False)
