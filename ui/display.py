"""Charts on the page."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core.charts.base import Chart


def on_screen() -> list[Chart]:
    """The charts that this run of the page has shown."""
    return st.session_state.setdefault("charts", [])


def preview(chart: Chart, **options: Any) -> None:
    spec = chart.spec()
    if "on_select" in options:
        spec["usermeta"]["embedOptions"]["renderer"] = "svg"  # the canvas drops taps on a touch screen
    st.vega_lite_chart(spec=spec, width="stretch", alt=chart.description, **options)


def show(chart: Chart, **options: Any) -> None:
    on_screen().append(chart)
    preview(chart, **options)


def clicks() -> int:
    return st.session_state.get("clicks", 0)


def show_clickable(chart: Chart, key: str, on_click: Callable[[int], None]) -> None:
    """Show a chart whose `cells` have the `pick` selection.

    Only a change of selection is reported, so the cells are renumbered after each click.
    """

    def react() -> None:
        if points := st.session_state[key].selection.get("pick"):
            st.session_state["clicks"] = clicks() + 1
            on_click(int(points[0]["cell"]))

    cells = chart.data["cells"].assign(turn=clicks())
    show(chart._replace(data=chart.data | {"cells": cells}), key=key, on_select=react)
