"""A chart is an Altair layout plus named tables.

Altair takes about a tenth of a second to build a layered chart, so each layout is built once and
only the tables change. The browser then also updates the chart in place.
"""

import colorsys
import json
from collections.abc import Callable
from functools import lru_cache
from itertools import cycle, islice
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

# Okabe and Ito's colour-blind-safe hues, in shades that show on both light and dark pages.
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#2384c6", "#e08214", "#009e73", "#cc79a7", "#56b4e9", "#b8480a"
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, RED, "#8a6fd1", "#a39a1c"]
GREY = "#7f8c9a"
# No one grey is legible as small text on both pages. Vega knows the page's colour as `background`.
PAGE = alt.ExprRef("background")
INK = alt.ExprRef("luminance(background) < 0.5 ? '#aab6c2' : '#5a6774'")
# Without full colour vision some of these hues look alike, so their lines differ in their dashes.
_SOLID, _DASHED, _DOTTED, _MIXED = [1, 0], [8, 4], [2, 3], [10, 3, 2, 3]
DASHES = [_SOLID, _SOLID, _DASHED, _SOLID, _DOTTED, _DASHED, _DASHED, _DOTTED, _MIXED, _MIXED]


class Layout(NamedTuple):
    altair: Any
    json: str  # as the pages draw it


class Chart(NamedTuple):
    layout: Layout
    data: dict[str, pd.DataFrame]
    description: str  # for screen readers, and the title of a download

    def spec(self, **more: Any) -> dict[str, Any]:
        """Vega-Lite, with the tables as they are."""
        return json.loads(self.layout.json) | {"datasets": self.data} | more


def layout(build: Callable[..., Any]) -> Callable[..., Layout]:
    """Cache a function from a few hashable options to an Altair chart."""

    @lru_cache(maxsize=64)
    def cached(*options: Any) -> Layout:
        spec = (chart := build(*options)).to_dict(validate=False) | {
            "config": {"mark": {"aria": False}, "axis": {"titlePadding": 8, "labelPadding": 6}},
            "usermeta": {"embedOptions": {"renderer": "canvas"}},
            "padding": {"left": 2, "top": 6, "right": 10, "bottom": 2},
        }
        return Layout(chart, json.dumps(spec))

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


def series_colour(names: tuple[str, ...], legend: bool = True, is_dashed: bool = False) -> alt.Color:
    stroke: dict[str, Any] = {"symbolType": "stroke", "symbolSize": 700, "symbolStrokeWidth": 2.5}
    key = alt.Legend(
        orient="top",
        title=None,
        labelLimit=alt.ExprRef("max(width, 260)"),
        symbolOpacity=1,
        **(stroke if is_dashed else {"symbolType": "circle"}),
        columns=alt.ExprRef(f"max(1, floor(width / {(45 if is_dashed else 30) + 6 * max(map(len, names))}))"),
    )
    return alt.Color(
        "name:N",
        scale=alt.Scale(domain=list(names), range=colours(len(names))),
        legend=key if legend else None,
    )


def series_lines(names: tuple[str, ...]) -> dict[str, Any]:
    """The encodings that give each line a colour and a dash of its own."""
    colour, dashes = series_colour(names, is_dashed=True), list(islice(cycle(DASHES), len(names)))
    dash = alt.StrokeDash("name:N", scale=alt.Scale(domain=list(names), range=dashes), title=None)
    return {"color": colour, "strokeDash": dash}


def pick() -> alt.Parameter:
    return alt.selection_point("pick", fields=["cell", "turn"], toggle=False, clear=False)
