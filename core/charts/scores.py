"""Evaluation scores: of episodes, of seeds and of configurations."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import altair as alt
import numpy as np
import pandas as pd

from ..analysis.comparison import Comparison
from ..analysis.robustness import Disturbance
from ..analysis.scores import Scores, score_range
from ..analysis.statistics import Estimate
from ..analysis.trials import MEASURES
from ..experiments.evaluation import Episodes
from ..tasks import TASKS
from .base import GREY, INK, PALETTE, Chart, layout, series_colour, table
from .maps import round_up

ACTIONS = ("Sampled", "Greedy")
BINS = 25
Span = tuple[float, float]
_INTERVAL = [alt.Tooltip(f"{name}:Q", format=".0f") for name in Estimate._fields]


def _mean_title(task: str) -> str:
    return "Mean episode length (steps)" if TASKS[task].can_fail else "Mean return"


def _scale(task: str, max_steps: int | None = None) -> alt.Scale:
    """Lengths always run up to the cap. Returns are negative, and are drawn up to zero."""
    return alt.Scale(domain=[0, score_range(task, max_steps)[1]]) if TASKS[task].can_fail else alt.Scale()


def span(played: Sequence[Episodes], max_steps: int) -> Span:
    """One range for histograms that stand side by side."""
    if TASKS[played[0].task].can_fail:
        return 0, max_steps
    return -round_up(max(-min(each.returns.min() for each in played), BINS)), 0


@layout
def _histogram_layout(title: str, ends: Span, colour: str) -> alt.TopLevelMixin:
    bars = (
        table("bars")
        .mark_rect(color=colour)
        .encode(
            x=alt.X(
                "left:Q",
                title=title,
                scale=alt.Scale(domain=list(ends), nice=False, clamp=True),
                axis=alt.Axis(tickCount=5),
            ),
            x2="right:Q",
            y=alt.Y("episodes:Q", title="Episodes", axis=alt.Axis(tickMinStep=1, tickCount=5)),
            y2=alt.datum(0),
            tooltip=["scores:N", "episodes:Q"],
        )
    )
    mean = table("mean").encode(x="value:Q")
    label = mean.mark_text(color=INK, dy=-9, align="right", fontSize=12).encode(
        y=alt.value(0), text="label:N"
    )
    interval = table("mean").mark_rect(color=GREY, opacity=0.25).encode(x="low:Q", x2="high:Q")
    return alt.layer(interval, bars, mean.mark_rule(color=GREY, strokeWidth=2), label, height=250)


def histogram(episodes: Episodes, mean: Estimate, actions: str, ends: Span) -> Chart:
    edges = np.linspace(*ends, BINS + 1)
    counts = np.bincount(np.searchsorted(edges[1:-1], episodes.returns), minlength=BINS)
    labels = [f"over {left:,.0f}, up to {right:,.0f}" for left, right in pairwise(edges)]
    gap = (edges[1] - edges[0]) / 20
    bars = pd.DataFrame(
        {"left": edges[:-1] + gap, "right": edges[1:] - gap, "episodes": counts, "scores": labels}
    )
    data = {"bars": bars[counts > 0], "mean": pd.DataFrame([mean]).assign(label=f"mean {mean.value:,.0f}")}
    spec = _histogram_layout(TASKS[episodes.task].score_label, ends, PALETTE[ACTIONS.index(actions)])
    return Chart(spec, data, f"Scores with {actions.lower()} actions")


@layout
def _seeds_layout(task: str, max_steps: int | None) -> alt.TopLevelMixin:
    seed = alt.X("seed:O", title="Seed", axis=alt.Axis(labelAngle=0, labelOverlap=True))
    base = table("seeds").encode(
        x=seed, xOffset=alt.XOffset("name:N", sort=list(ACTIONS)), color=series_colour(ACTIONS)
    )
    dots = base.mark_circle(size=60, opacity=1).encode(
        y=alt.Y("value:Q", title=_mean_title(task), scale=_scale(task, max_steps)),
        tooltip=["seed:O", *_INTERVAL],
    )
    return alt.layer(base.mark_rule(strokeWidth=2).encode(y="low:Q", y2="high:Q"), dots, height=320)


def every_seed(scores: Scores) -> Chart:
    rows = [
        {"seed": seed, "name": name, **estimate._asdict()}
        for name in ACTIONS
        for seed, estimate in zip(scores.seeds, scores.estimates[name.lower()], strict=True)
    ]
    return Chart(
        _seeds_layout(scores.task, scores.max_steps),
        {"seeds": pd.DataFrame(rows)},
        "Each seed's mean score, with its interval",
    )


@layout
def _robustness_layout(task: str, names: tuple[str, ...], title: str) -> alt.TopLevelMixin:
    base = table("scores").encode(x=alt.X("x:Q", title=title), color=series_colour(names))
    usual = table("usual").encode(x="x:Q")
    return alt.layer(
        usual.mark_rule(color=GREY, strokeDash=[4, 4]),
        usual.mark_text(text="as trained", color=INK, align="left", dx=4, dy=-8, fontSize=12).encode(
            y=alt.value("height")
        ),
        base.mark_area(opacity=0.2).encode(
            y=alt.Y("low:Q", title=_mean_title(task), scale=_scale(task)), y2="high:Q"
        ),
        base.mark_line(point=True, strokeWidth=2.5).encode(
            y="value:Q", tooltip=["name:N", alt.Tooltip("x:Q", title=title), *_INTERVAL]
        ),
        height=340,
    )


def robustness(task: str, disturbance: Disturbance, results: Mapping[str, Sequence[Estimate]]) -> Chart:
    scores = pd.concat(
        pd.DataFrame(each).assign(name=name, x=disturbance.values) for name, each in results.items()
    )
    data = {"scores": scores.reset_index(drop=True), "usual": pd.DataFrame({"x": [disturbance.usual]})}
    return Chart(
        _robustness_layout(task, tuple(results), disturbance.label),
        data,
        f"Score against the change: {disturbance.label}",
    )


@layout
def _dots_layout(task: str, title: str, names: tuple[str, ...]) -> alt.TopLevelMixin:
    row = alt.Y("name:N", title=None, sort=list(names), axis=alt.Axis(labelLimit=240))
    dots = (
        table("seeds")
        .mark_circle(size=45, opacity=0.55)
        .encode(
            x=alt.X(
                "score:Q",
                title=[f"{title}:", _mean_title(task).lower()],
                scale=_scale(task),
                axis=alt.Axis(tickCount=5),
            ),
            y=row,
            yOffset=alt.YOffset("jitter:Q", scale=alt.Scale(domain=[-0.3, 1.3])),
            color=series_colour(names, legend=False),
            tooltip=["seed:O", alt.Tooltip("score:Q", format=".0f")],
        )
    )
    means = table("means").encode(y=row)
    return alt.layer(
        dots,
        means.mark_rule(color=GREY, strokeWidth=2).encode(x="low:Q", x2="high:Q"),
        means.mark_tick(color=GREY, thickness=3, size=26, opacity=1).encode(x="value:Q", tooltip=_INTERVAL),
        height=70 + (55 if len(names) < 6 else 40) * len(names),
    )


def final_scores(comparison: Comparison, measure: str = "score") -> Chart:
    """Or with `measure="area"`, the areas under the curves."""
    seeds = pd.DataFrame(
        {
            "name": arm.label,
            "seed": trial.seed,
            "score": getattr(trial, measure),
            "jitter": index / len(arm.trials),
        }
        for arm in comparison.arms
        for index, trial in enumerate(arm.trials)
    )
    means = pd.DataFrame({"name": arm.label, **arm.summary[measure]._asdict()} for arm in comparison.arms)
    return Chart(
        _dots_layout(comparison.arms[0].config.task, MEASURES[measure], tuple(means["name"])),
        {"seeds": seeds, "means": means},
        f"Every seed's {MEASURES[measure].lower()}",
    )
