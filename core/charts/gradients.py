"""Gradient estimates, and one update step by step."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from ..analysis.gradients import Finding
from ..analysis.one_update import OneUpdate
from .base import BLUE, GREY, Chart, colours, layout, series_colour, series_lines, table

CLOUD_POINTS = 96
CLOUD_REACH = 12


@layout
def _cloud_layout(colour: str) -> alt.TopLevelMixin:
    scale = alt.Scale(domain=[-CLOUD_REACH, CLOUD_REACH], clamp=True)
    axis = alt.Axis(tickCount=3, grid=False)
    x, y = (
        alt.X("x:Q", title="Along the true gradient", scale=scale, axis=axis),
        alt.Y("y:Q", title="Sideways", scale=scale, axis=axis),
    )
    zero = table("zero").mark_rule(color=GREY, opacity=0.6)
    dots = table("cloud").mark_circle(color=colour, size=24, opacity=0.6).encode(x=x, y=y)
    return alt.layer(zero.encode(x="x:Q"), zero.encode(y="y:Q"), dots, height=200)


def cloud(finding: Finding, estimators: Sequence[str]) -> Chart:
    data = {
        "cloud": pd.DataFrame(finding.cloud[:CLOUD_POINTS], columns=["x", "y"]),
        "zero": pd.DataFrame({"x": [0], "y": [0]}),
    }
    colour = colours(len(estimators))[estimators.index(finding.estimator)]
    return Chart(_cloud_layout(colour), data, f"Gradient estimates: {finding.estimator}")


@layout
def _tightening_layout(names: tuple[str, ...], batches: tuple[int, ...]) -> alt.TopLevelMixin:
    episodes = alt.X(
        "episodes:Q",
        title="Episodes per update",
        scale=alt.Scale(type="log", nice=False),
        axis=alt.Axis(values=list(batches)),
    )
    noise = alt.Y(
        "noise:Q",
        title="Noise (multiples of the mean gradient)",
        scale=alt.Scale(type="log"),
        axis=alt.Axis(grid=False),
    )
    style, tips = series_lines(names), ["name:N", "episodes:Q", alt.Tooltip("noise:Q", format=".2f")]
    findings = table("findings").encode(x=episodes, y=noise)
    return alt.layer(
        findings.mark_line(strokeWidth=2.5).encode(**style),
        findings.mark_circle(size=45, opacity=1).encode(color=style["color"], tooltip=tips),
        height=380,
    )


def tightening(findings: Sequence[Finding]) -> Chart:
    """Findings from several seeds are drawn as their median."""
    frame = pd.DataFrame(
        {"name": each.estimator, "episodes": each.episodes, "noise": max(each.noise.value, 1e-3)}
        for each in findings
    )
    names = tuple(frame["name"][frame["episodes"] == frame["episodes"].max()].unique())
    return Chart(
        _tightening_layout(names, tuple(frame["episodes"].unique().tolist())),
        {"findings": frame.groupby(["name", "episodes"], as_index=False).median()},
        "Each estimator's noise against the episodes per update",
    )


_STEP = alt.X(
    "step:Q", title="Step of the episode", scale=alt.Scale(nice=False), axis=alt.Axis(tickMinStep=1)
)


@layout
def _credit_layout() -> alt.Chart:
    lines = (
        table("steps")
        .transform_fold(["Return", "Value", "Reward"], as_=["name", "y"])
        .mark_line(strokeWidth=2.5)
    )
    colour = series_colour(("Return", "Value", "Reward"))
    return lines.encode(x=_STEP, y=alt.Y("y:Q", title="Discounted reward"), color=colour).properties(
        height=240
    )


@layout
def _advantage_layout() -> alt.Chart:
    area = table("steps").mark_area(color=BLUE, opacity=0.6, interpolate="step")
    return area.encode(
        x=_STEP, y=alt.Y("Advantage:Q", title="Advantage, as used"), tooltip=["step:Q", "Advantage:Q"]
    ).properties(height=170)


def steps_frame(update: OneUpdate) -> pd.DataFrame:
    columns = {
        "Reward": update.rewards,
        "Return": update.returns,
        "Value": update.values,
        "Before standardising": update.raw_advantages,
        "Advantage": update.advantages,
    }
    return pd.DataFrame({"step": np.arange(1, len(update.rewards) + 1), **columns})


def credit(update: OneUpdate) -> Chart:
    return Chart(
        _credit_layout(), {"steps": steps_frame(update)}, "The reward, return and value at each step"
    )


def advantages(update: OneUpdate) -> Chart:
    return Chart(_advantage_layout(), {"steps": steps_frame(update)}, "The advantage at each step")
