"""The pages' charts as Altair objects that stand alone, which is what a result's `chart` gives."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import altair as alt
import pandas as pd

from ..analysis import maps as planes
from ..analysis.comparison import Comparison
from ..analysis.curves import diagnostic_curves, learns_early
from ..analysis.gradient_study import GradientStudy
from ..analysis.judging import Judgement, judge_curves
from ..analysis.outside import Curve
from ..analysis.scores import mean_score
from ..analysis.sweeps import Sweep
from ..errors import Refusal
from ..experiments.evaluation import Episodes
from ..experiments.experiment import Experiment, Run
from ..experiments.policy import Critic, Policy
from ..experiments.result import Result, marked, one_of
from ..settings.config import Config
from ..tasks import TASKS
from . import gradients, judged, learning, maps, scores, sweeps
from .base import Chart

if TYPE_CHECKING:
    from ..checking.report import Check

WIDTH = 640


def _inline(frame: pd.DataFrame) -> alt.InlineData:
    """As CSV, which is a third of the size of JSON's records and has no limit on its rows."""
    kinds = {"b": "boolean", "f": "number", "i": "number"}
    parse = {name: kinds.get(column.dtype.kind, "string") for name, column in frame.items()}
    flags = {name: frame[name].astype(int) for name in frame.select_dtypes("bool")}
    text = frame.assign(**flags).to_csv(index=False, float_format="%.7g", lineterminator="\n")
    return alt.InlineData(values=text, format={"type": "csv", "parse": parse})


def _filled(chart: Chart, width: int) -> Any:
    tables = {name: _inline(frame) for name, frame in chart.data.items()}

    def fill(part: Any) -> Any:
        part = part.copy(deep=False)
        if part.data is not alt.Undefined:
            part.data = tables[part.data.name]
        if isinstance(part, alt.LayerChart):
            part.layer = [fill(each) for each in part.layer]
        return part

    filled = fill(chart.layout.altair.copy())
    filled.width = width
    return filled


def drawn(
    charts: Chart | Sequence[Chart], result: Result, mistake: str | None = None, title: str = ""
) -> Any:
    """One chart or a few small ones, under a title and what the result says of itself."""
    if isinstance(charts, Chart):
        whole, title = _filled(charts, WIDTH), charts.description
    else:
        columns = 2 if len(charts) == 4 else 3
        parts = (_filled(each, WIDTH // columns - 40) for each in charts)
        titles = (alt.Title(each.description, fontSize=11, limit=WIDTH // columns) for each in charts)
        whole = alt.concat(
            *(p.properties(title=t) for p, t in zip(parts, titles, strict=True)), columns=columns
        )
    about = [line for part in result.about.splitlines() for line in textwrap.wrap(part, 118)]
    whole.title = alt.Title(
        textwrap.wrap(marked(title, mistake), 95), subtitle=about, anchor="start", offset=12
    )
    return whole


def _diagnostics(experiment: Experiment, result: Result, show: str, clock: Any) -> Any:
    def chart(name: str) -> Chart:
        return learning.diagnostic(diagnostic_curves(experiment, name, clock), clock, name)

    mistake, names = experiment.runs[0].policy.mistake, learning.diagnostics_of(experiment)
    if one_of("show", show, ["returns", "diagnostics", *names]) == "diagnostics":
        return drawn([chart(name) for name in names], result, mistake, "Inside the updates")
    return drawn(chart(show), result, mistake)


def of_experiment(experiment: Experiment, show: str, clock: Any) -> Any:
    one_of("clock", clock, ("episodes", "steps"))
    if not experiment.runs:
        raise Refusal("Training was stopped before any seed had started.")
    if show != "returns":
        return _diagnostics(experiment, experiment, show, clock)
    chart = learning.seeds(experiment, clock, learns_early(experiment, clock))
    return drawn(chart, experiment, experiment.mistake)


def of_run(run: Run, show: str, clock: Any) -> Any:
    one_of("clock", clock, ("episodes", "steps"))
    if show != "returns":
        return _diagnostics(Experiment(Config(task=run.task), (run,)), run, show, clock)
    return drawn(learning.one_run(run, None, clock), run, run.policy.mistake)


def of_map(subject: Policy | Critic, result: Result) -> Any:
    plane = planes.Plane.of(subject.task)
    if isinstance(subject, Critic):
        values = planes.value(subject, plane)
        chart = maps.heatmap(plane, values, maps.spanning("Value (discounted reward)", values))
    else:
        values, boundary = maps.action_map(subject, plane)
        chart = maps.heatmap(plane, values, maps.action_style(TASKS[subject.task]), [boundary])
    return drawn(chart, result, subject.mistake)


def of_episodes(played: Episodes) -> Any:
    cap = played.trails.shape[1]
    mean, ends = mean_score(played.returns, played.task, cap), scores.span([played], cap)
    return drawn(scores.histogram(played, mean, scores.ACTIONS[played.greedy], ends), played, played.mistake)


def of_comparison(comparison: Comparison, show: str) -> Any:
    is_curves = one_of("show", show, ("returns", "score", "area")) == "returns"
    chart = learning.arms(comparison) if is_curves else scores.final_scores(comparison, show)
    return drawn(chart, comparison, comparison.mistake)


def of_sweep(sweep: Sweep, show: str) -> Any:
    is_grid = one_of("show", show, ("grid", "effects")) == "grid"
    chart = sweeps.grid(sweep, is_clickable=False) if is_grid else sweeps.effects(sweep)
    return drawn(chart, sweep, sweep.mistake)


def of_judgement(judgement: Judgement) -> Any:
    return drawn(judged.curves(judgement), judgement)


def of_curve(curve: Curve) -> Any:
    return drawn(judged.curves(judge_curves([curve])), curve)


def of_check(check: "Check") -> Any:
    from .checking import given_and_due

    if check.weights is None:
        raise Refusal("This check could not work out each step's weight, so it has nothing to draw.")
    return drawn(given_and_due(check.weights), check)


def of_study(result: GradientStudy, show: str, episodes: int | None) -> Any:
    if one_of("show", show, ("noise", "clouds")) == "noise":
        findings = [each for study in result.studies.values() for each in study.findings]
        return drawn(gradients.tightening(findings), result, result.mistake)
    seed, study = next(iter(result.studies.items()))
    episodes = one_of("episodes", episodes or study.batches[0], study.batches)
    clouds = [gradients.cloud(each, study.estimators) for each in study.findings if each.episodes == episodes]
    clouds = [each._replace(description=each.description.partition(": ")[2]) for each in clouds]
    return drawn(
        clouds, result, result.mistake, f"Seed {seed}'s gradient estimates, in batches of {episodes}"
    )
