"""Curves through training."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..analysis.comparison import Comparison
from ..analysis.curves import Clock, Curves, grid_up_to, learning_curves, sample
from ..experiments.experiment import Checkpoint, Experiment, Run, running_mean
from ..settings.config import GOAL, Config
from ..tasks import TASKS
from .base import BLUE, GREY, INK, ORANGE, PAGE, Chart, layout, series_colour, series_lines, table

CLOCKS = {"episodes": "Episodes", "steps": "Environment steps", "scores": "Scores in the log"}
MOST_LINES = 100
MOST_DOTS = 1500
DIAGNOSTICS = {  # each one's title, unit and meaning
    "entropy": (
        "Entropy",
        "Entropy (nats)",
        "How undecided the policy is. A toss between two actions is 0.69.",
    ),
    "value_loss": ("Value loss", "½ error² (reward²)", "How far the critic is from its targets."),
    "explained_variance": (
        "Explained variance",
        "Share explained",
        "1 is a perfect critic; 0 is no better than a constant. Below −1 it is drawn at −1.",
    ),
    "gradient_norm": ("Gradient norm", "Norm", "The length of the policy's gradient, before any clipping."),
    "approx_kl": ("Approximate KL", "KL (nats)", "How far one batch moves the policy."),
    "clip_fraction": (
        "Clip fraction",
        "Share of samples",
        "Samples whose probability ratio left the clip range.",
    ),
}


def _mean_title(task: str) -> str:
    return "20-episode mean " + ("length (steps)" if TASKS[task].can_fail else "return")


def levels(task: str) -> pd.DataFrame:
    """Each label goes where curves seldom do: they start low on the left, and end high on the right."""
    marks = [(GOAL, "the textbook's goal", False)] if task == "cartpole" else []
    marks += [(int(TASKS[task].solved), "solved", True)]
    rows = [(y, f"{y}: {words}".replace("-", "−"), is_left, False) for y, words, is_left in marks]
    return pd.DataFrame(rows, columns=["y", "label", "is_left", "is_above"])


def time_axis(clock: str, is_log: bool = False) -> alt.X:
    ticks = {"values": [10**power for power in range(10)]} if is_log else {"tickMinStep": 1}
    return alt.X(
        "x:Q",
        title=CLOCKS[clock] + " (logarithmic)" * is_log,
        axis=alt.Axis(
            format="~s",
            tickCount=alt.ExprRef("width / 90 + 1"),
            labelExpr="datum.value ? datum.label : 0",
            **ticks,
        ),
        scale=alt.Scale(nice=False, type="log") if is_log else alt.Scale(nice=False, zero=True),
    )


def level_lines() -> list[alt.Chart]:
    """They go over the curves. Each label has a rim of the page's colour, in case a curve crosses it."""
    levels = table("levels").encode(y="y:Q")
    labels = levels.encode(text="label:N")
    place: dict[str, Any] = {
        "x": alt.ExprRef("datum.is_left ? 6 : width - 6"),
        "align": alt.ExprRef("datum.is_left ? 'left' : 'right'"),
        "dy": alt.ExprRef("datum.is_above ? -9 : 10"),
        "fontSize": 12,
    }
    return [
        levels.mark_rule(color=GREY, strokeDash=[4, 4]),
        labels.mark_text(**place, stroke=PAGE, strokeWidth=4, strokeJoin="round"),
        labels.mark_text(**place, color=INK),
    ]


def _band(clock: Clock, title: str | None, colour: Any, is_log: bool = False, **y: Any) -> list[alt.Chart]:
    band = table("band").encode(x=time_axis(clock, is_log), color=colour)
    tips = [alt.Tooltip("x:Q", title=CLOCKS[clock], format=","), alt.Tooltip("median:Q", format=".3~r")]
    return [
        band.mark_area(opacity=1, fillOpacity=0.2).encode(y=alt.Y("low:Q", title=title, **y), y2="high:Q"),
        band.mark_line(strokeWidth=2.5).encode(y="median:Q", tooltip=tips),
    ]


def _band_frame(curves: Curves, name: str = "") -> pd.DataFrame:
    low, median, high = curves.band.astype(np.float32)
    return pd.DataFrame({"name": name, "x": curves.grid, "low": low, "median": median, "high": high}).dropna()


def _lines_frame(curves: Curves, names: list[Any]) -> pd.DataFrame:
    means = curves.means[:MOST_LINES].astype(np.float32)
    columns = {
        "name": np.repeat(names[:MOST_LINES], means.shape[1]),
        "x": np.tile(curves.grid, len(means)),
        "y": means.ravel(),
    }
    return pd.DataFrame(columns).dropna()


def _thin_lines(clock: Clock, is_log: bool) -> alt.Chart:
    return (
        table("lines")
        .mark_line(color=BLUE, strokeWidth=1, strokeOpacity=0.45)  # `opacity` makes a PNG ten times slower
        .encode(
            x=time_axis(clock, is_log), y="y:Q", detail="name:N", tooltip=alt.Tooltip("name:N", title="Seed")
        )
    )


def _marks() -> list[alt.Chart]:
    """A checkpoint: a line at its place, and a dot on each curve that the player shows."""
    dots = table("dots").mark_circle(color=ORANGE, size=60, opacity=1, stroke="white", strokeWidth=1)
    return [
        table("mark").mark_rule(color=ORANGE, strokeWidth=2).encode(x="x:Q"),
        dots.encode(x="x:Q", y="y:Q"),
    ]


def _marked(moments: Sequence[tuple[Run, Checkpoint]], clock: Clock) -> dict[str, pd.DataFrame]:
    dots = pd.DataFrame(columns=["x", "y"], dtype=float)
    for row, (run, checkpoint) in enumerate(moments):
        x = max(getattr(checkpoint, clock), 1)
        dots.loc[row] = x, sample(run.episode_returns, run.positions(clock), np.array([x]))[0]
    return {"mark": dots.median().to_frame().T.dropna(), "dots": dots.dropna()}


@layout
def _seeds_layout(task: str, clock: Clock, is_log: bool) -> alt.TopLevelMixin:
    band = _band(clock, _mean_title(task), alt.value(BLUE), is_log)
    return alt.layer(_thin_lines(clock, is_log), *band, *level_lines(), *_marks(), height=370)


def seeds(
    experiment: Experiment, clock: Clock, is_log: bool = False, moments: Sequence[tuple[Run, Checkpoint]] = ()
) -> Chart:
    task, curves = experiment.config.task, learning_curves(experiment, clock)
    data = {
        "lines": _lines_frame(curves, experiment.seeds),
        "band": _band_frame(curves),
        "levels": levels(task),
    }
    return Chart(
        _seeds_layout(task, clock, is_log),
        data | _marked(moments, clock),
        "Each seed's learning curve, with their median and middle half",
    )


def no_seeds_yet(config: Config, clock: Clock) -> Chart:
    """The frame that `seeds` will fill. One point draws nothing, but gives the axes their range."""
    task, lowest = config.task, np.full((3, 1), TASKS[config.task].random_mean)
    end = config.episodes if clock == "episodes" else config.steps or config.episodes * config.max_steps
    start = Curves(np.array([end], float), lowest[:1], lowest)
    data = {"lines": _lines_frame(start, [0]), "band": _band_frame(start), "levels": levels(task)}
    return Chart(_seeds_layout(task, clock, False), data | _marked((), clock), "Axes with no curves yet")


@layout
def _run_layout(task: str, clock: Clock, is_log: bool, height: int) -> alt.TopLevelMixin:
    episodes, y = (
        table("episodes").encode(x=time_axis(clock, is_log)),
        alt.Y("score:Q", title=TASKS[task].score_label),
    )
    return alt.layer(
        episodes.mark_circle(color=BLUE, size=14, opacity=1, fillOpacity=0.35).encode(y=y),
        episodes.mark_line(color=BLUE, strokeWidth=2.5).encode(y="mean:Q"),
        *level_lines(),
        *_marks(),
        height=height,
    )


def thinned(count: int, most: int) -> NDArray:
    """About `most` indices, closer together at the start."""
    return grid_up_to(count, most).astype(int) - 1 if count else np.arange(0)


def one_run(
    run: Run, checkpoint: Checkpoint | None, clock: Clock, is_log: bool = False, height: int = 370
) -> Chart:
    """One seed's scores and their 20-episode mean, with a checkpoint marked."""
    scores = run.episode_returns
    kept = thinned(len(scores), MOST_DOTS)
    episodes = {"x": run.positions(clock)[kept], "score": scores[kept], "mean": running_mean(scores)[kept]}
    data = {"episodes": pd.DataFrame(episodes), "levels": levels(run.task)} | _marked(
        [(run, checkpoint)] if checkpoint else [], clock
    )
    return Chart(_run_layout(run.task, clock, is_log, height), data, f"The episodes of seed {run.seed}")


@layout
def _diagnostic_layout(clock: Clock, title: str, is_share: bool) -> alt.TopLevelMixin:
    scale = alt.Scale(domain=[-1, 1], clamp=True) if is_share else alt.Scale()
    return alt.layer(
        *_band(clock, title, alt.value(BLUE), scale=scale, axis=alt.Axis(tickCount=4)), height=190
    )


def diagnostics_of(experiment: Experiment) -> list[str]:
    """Only PPO measures how far a batch moves the policy."""
    has_shifts = any(run.diagnostics["approx_kl"].any() for run in experiment.runs)
    return list(DIAGNOSTICS)[: None if has_shifts or experiment.config.algorithm == "ppo" else -2]


def diagnostic(curves: Curves, clock: Clock, name: str) -> Chart:
    title, unit, _ = DIAGNOSTICS[name]
    return Chart(
        _diagnostic_layout(clock, unit, name == "explained_variance"),
        {"band": _band_frame(curves)},
        f"{title} through training",
    )


@layout
def _arms_layout(task: str, clock: Clock, names: tuple[str, ...]) -> alt.TopLevelMixin:
    style = series_lines(names)
    band, line = _band(clock, _mean_title(task), style["color"])
    band.mark.fillOpacity = min(0.2, 0.6 / len(names))
    line = line.encode(
        **style, tooltip=[alt.Tooltip("name:N", title="Configuration"), *line.encoding.tooltip]
    )
    return alt.layer(band, line, *level_lines(), height=370 + 12 * len(names) * (len(names) > 4))


def arms(comparison: Comparison) -> Chart:
    task, curves = comparison.arms[0].config.task, comparison.curves
    data = {"band": _bands(curves), "levels": levels(task)}
    spec = _arms_layout(task, comparison.budget[0], tuple(curves))
    return Chart(spec, data, "The median learning curve of each configuration")


@layout
def _rivals_layout(title: str, names: tuple[str, ...], is_share: bool, has_seeds: bool) -> alt.TopLevelMixin:
    colour, scale = series_colour(names), alt.Scale(zero=False)
    if is_share:
        scale = alt.Scale(domain=[-1, 1], clamp=True)
    axis = alt.Axis(tickCount=6, labelExpr="abs(datum.value) < 1e4 ? datum.label : format(datum.value, '~s')")
    layers = _band("steps", title, colour, scale=scale, axis=axis)
    if has_seeds:
        thin = _thin_lines("steps", False).mark_line(strokeWidth=1, opacity=0.25)
        layers = [thin.encode(color=colour, detail="seed:N", tooltip="seed:N"), *layers]
    return alt.layer(*layers, height=340)


def _bands(sides: Mapping[str, Curves]) -> pd.DataFrame:
    return pd.concat((_band_frame(each, name) for name, each in sides.items()), ignore_index=True)


def rivals(task: str, seeds: list[int], sides: Mapping[str, Curves], description: str) -> Chart:
    """The same seeds under each of a few settings."""
    lines = (
        _lines_frame(each, seeds).rename(columns={"name": "seed"}).assign(name=name)
        for name, each in sides.items()
    )
    data = {"lines": pd.concat(lines, ignore_index=True), "band": _bands(sides)}
    return Chart(_rivals_layout(_mean_title(task), tuple(sides), False, True), data, description)


def rival_diagnostics(sides: Mapping[str, Curves], name: str) -> Chart:
    title, unit, _ = DIAGNOSTICS[name]
    axis = unit if title in unit else title if unit.lower() in title else f"{title} · {unit}"
    spec = _rivals_layout(axis, tuple(sides), name == "explained_variance", False)
    return Chart(spec, {"band": _bands(sides)}, f"{title} through training")
