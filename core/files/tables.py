"""Results as tidy pandas frames, one observation to a row, and as CSV."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..experiments.evaluation import Episodes, evaluate
from ..experiments.experiment import Experiment, Run
from ..experiments.policy import Critic, Policy
from ..experiments.result import marks, one_of
from ..settings.notation import write_config, write_value
from ..tasks import TASKS

if TYPE_CHECKING:
    from ..analysis.arms import Arm
    from ..analysis.comparison import Comparison
    from ..analysis.gradient_study import GradientStudy
    from ..analysis.judging import Judgement
    from ..analysis.outside import Curve
    from ..analysis.statistics import Estimate
    from ..analysis.sweeps import Cell, Sweep


def _episode_frames(run: Run, rows: int) -> Iterator[pd.DataFrame]:
    for start in range(0, len(run.episode_lengths) or 1, rows):
        part = slice(start, start + rows)
        columns = {"steps": run.episode_ends[part], "length": run.episode_lengths[part]}
        episodes = start + 1 + np.arange(len(run.episode_ends[part]))
        returns = _returns(run.task, run.episode_returns[part])
        yield pd.DataFrame(
            {"seed": run.seed, "episode": episodes} | columns | returns | marks(run.policy.mistake)
        )


def curves_frames(experiment: Experiment, rows: int = 100_000) -> Iterator[pd.DataFrame]:
    """`curves_frame` in pieces, so that a large one can be written in little memory."""
    for run in experiment.runs:
        for frame in _episode_frames(run, rows):
            yield frame.assign(advantage=experiment.advantage) if experiment.advantage else frame


def _returns(task: str, returns: NDArray) -> dict[str, NDArray]:
    """On CartPole they would repeat the lengths."""
    return {} if task == "cartpole" else {"return": returns}


def curves_frame(experiment: Experiment) -> pd.DataFrame:
    """A row for each training episode: seed, episode, steps, length and, but for CartPole, return."""
    return pd.concat(curves_frames(experiment), ignore_index=True)


def of_run(run: Run, rows: str) -> pd.DataFrame:
    if one_of("rows", rows, ("episodes", "diagnostics")) == "episodes":
        return next(_episode_frames(run, len(run.episode_lengths) or 1))
    frame = pd.DataFrame({"seed": run.seed} | run.diagnostics | marks(run.policy.mistake))
    return frame.astype({"steps": int, "episodes": int})


def of_experiment(experiment: Experiment, rows: str) -> pd.DataFrame:
    if one_of("rows", rows, ("episodes", "diagnostics", "seeds")) == "seeds":
        frame = pd.DataFrame(
            {"seed": run.seed, "steps": run.steps, "score": evaluate(run.policy).mean}
            | {"steps_to_solve": run.steps_to_solve, "diverged": run.diverged, "area": area}
            for run, area in zip(experiment.runs, experiment.area, strict=True)
        )
    else:
        frame = pd.concat([of_run(run, rows) for run in experiment.runs], ignore_index=True)
    return frame.assign(**marks(experiment.mistake, experiment.advantage))


def _named(names: Iterable[str], columns: NDArray) -> dict[str, NDArray]:
    return {re.sub(r"\W+", "_", name.lower()): each for name, each in zip(names, columns.T, strict=True)}


def _states(task: str, states: NDArray) -> dict[str, NDArray]:
    """In SI units, as Gymnasium has them."""
    return _named((each.name for each in TASKS[task].state), states)


def of_episodes(played: Episodes, rows: str = "episodes") -> pd.DataFrame:
    episodes = np.arange(len(played.lengths))
    if one_of("rows", rows, ("episodes", "steps")) == "steps":
        steps, counts = played.steps, np.concatenate([np.arange(length) for length in played.lengths])
        columns = {"episode": episodes.repeat(played.lengths), "step": counts}
        columns |= _states(played.task, steps["state"]) | {name: steps[name] for name in ("action", "reward")}
    else:
        endings = np.array([TASKS[played.task].endings[ending] for ending in played.endings])
        columns = {"episode": episodes, "length": played.lengths, "ending": endings}
        columns |= _returns(played.task, played.returns)
    return pd.DataFrame(columns | marks(played.mistake))


def evaluation_frame(
    subject: Experiment | Policy, episodes: int = 50, max_steps: int | None = None
) -> pd.DataFrame:
    """A row for each evaluation episode: seed (for an experiment), actions, episode, length, ending and,
    but for CartPole, return."""
    if isinstance(subject, Experiment):
        seeds = {run.seed: evaluation_frame(run.policy, episodes, max_steps) for run in subject.runs}
        return _stacked("seed", seeds).assign(**marks(subject.mistake, subject.advantage))
    played = {
        name: evaluate(subject, episodes, name == "greedy", max_steps=max_steps)
        for name in ("sampled", "greedy")
    }
    return _stacked("actions", {name: of_episodes(each) for name, each in played.items()})


def _stacked(column: str, frames: dict[Any, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, names=[column]).reset_index(level=0).reset_index(drop=True)


def of_map(subject: Policy | Critic) -> pd.DataFrame:
    from ..analysis.maps import Plane

    plane, actions = Plane.of(subject.task), TASKS[subject.task].actions
    if isinstance(subject, Critic):
        columns = {"value": subject.value(plane.observations)}
    else:
        names = [f"p_{name}" for name in actions.names] or ["mean", "sigma"]
        columns = _named(names, subject.distribution(plane.observations))
    return pd.DataFrame(_states(subject.task, plane.states) | columns | marks(subject.mistake))


def _estimates(figures: dict[str, "Estimate"]) -> dict[str, float]:
    """Each with the ends of its 95% interval."""
    ends = "", "_low", "_high"
    return {name + end: x for name, each in figures.items() for end, x in zip(ends, each, strict=True)}


def _by_arm(comparison: "Comparison", rows: Callable[["Arm"], list[dict[str, Any]]]) -> pd.DataFrame:
    table = []
    for arm in comparison.arms:
        names = {"name": arm.name, "settings": "" if arm.is_outside else write_config(arm.config)}
        table += [names | row | marks(arm.config.active_mistake, arm.advantage) for row in rows(arm)]
    return pd.DataFrame(table).fillna({"mistake": "none", "advantage": "none"})


def comparison_frame(comparison: "Comparison") -> pd.DataFrame:
    """A row for each run: name, settings, seed, score, steps_to_solve, diverged, area."""
    return _by_arm(comparison, lambda arm: [trial.figures for trial in arm.trials])


def of_comparison(comparison: "Comparison", rows: str) -> pd.DataFrame:
    if one_of("rows", rows, ("runs", "arms", "pairs")) == "runs":
        return comparison_frame(comparison)
    if rows == "arms":
        return _by_arm(comparison, lambda arm: [{"seeds": len(arm.trials)} | _estimates(arm.summary)])
    return pd.DataFrame(
        {"first": pair.first.label, "second": pair.second.label, "measure": measure}
        | {"better": contrast.winner and contrast.winner.label}
        | _estimates({"difference": contrast.difference, "chance_better": contrast.chance_better})
        for pair in comparison.pairs
        for measure, contrast in pair.contrasts.items()
    )


def _cell_row(sweep: "Sweep", cell: "Cell") -> dict[str, Any]:
    pairs = zip(sweep.axes, cell.values, strict=True)
    values = {axis.name: write_value(value) if isinstance(value, tuple) else value for axis, value in pairs}
    return values | ({"mistake": cell.mistake or "none"} if sweep.mistake else {})


def sweep_frame(sweep: "Sweep") -> pd.DataFrame:
    """A row for each run: the swept settings, stage (grid or recheck), seed and its results."""
    stages = [(cell, "grid", cell.trials) for cell in sweep.cells]
    if sweep.recheck:
        stages.append((sweep.best, "recheck", sweep.recheck))
    return pd.DataFrame(
        _cell_row(sweep, cell) | {"stage": stage} | trial.figures
        for cell, stage, trials in stages
        for trial in trials
    )


def of_sweep(sweep: "Sweep", rows: str) -> pd.DataFrame:
    if one_of("rows", rows, ("runs", "cells")) == "runs":
        return sweep_frame(sweep)
    return pd.DataFrame(_cell_row(sweep, cell) | cell.figures for cell in sweep.cells if cell.trials)


def of_curve(curve: "Curve") -> pd.DataFrame:
    columns = {"episode": curve.moments("episodes"), "steps": curve.moments("steps"), "score": curve.values}
    return pd.DataFrame({name: each for name, each in columns.items() if each is not None})


def of_judgement(judgement: "Judgement") -> pd.DataFrame:
    return pd.DataFrame(
        {"name": each.curve.name, "finding": each.finding, "flagged": each.flagged}
        | {"slower_than": behind, "sentence": each.sentence}
        for each, behind in zip(judgement.verdicts, judgement.slower_than, strict=True)
    )


def of_study(result: "GradientStudy") -> pd.DataFrame:
    return pd.DataFrame(
        {"seed": seed, "steps": result.steps[seed], "estimator": each.estimator, "episodes": each.episodes}
        | _estimates({"noise": each.noise, "agreement": each.agreement})
        | {
            "bias": each.bias,
            "chance": each.chance,
            "biased": study.shows_bias(each),
            "vague": study.is_vague,
        }
        | marks(result.mistake, result.advantage)
        for seed, study in result.studies.items()
        for each in study.findings
    )


def to_csv(frame: pd.DataFrame, header: bool = True) -> str:
    """CSV in which text that a spreadsheet would run as a formula gets an apostrophe first."""

    def as_text(cell: Any) -> Any:
        # After a semicolon or tab too, since some spreadsheets start a new cell there.
        return re.sub(r"(^|[;\t\r\n])(\s*[=+\-@])", r"\1'\2", cell) if isinstance(cell, str) else cell

    texts = {name: frame[name].map(as_text) for name in frame.select_dtypes(exclude=["number", "bool"])}
    return (
        frame.assign(**texts).rename(columns=as_text).to_csv(index=False, header=header, lineterminator="\n")
    )
