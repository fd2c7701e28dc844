"""What the command line prints for each kind of result: lines for people, data for programs."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..analysis import statistics
from ..analysis.comparison import Comparison
from ..analysis.judging import Judgement
from ..analysis.judging.sentences import LABELS
from ..analysis.outcome import Outcome
from ..analysis.scores import Scores, mean_score
from ..analysis.sweeps import Sweep
from ..experiments.evaluation import evaluate
from ..experiments.experiment import Experiment, budget_of
from ..experiments.parallel import Watcher, spread
from ..experiments.result import marked
from ..settings.notation import write_config, write_value
from ..tasks import TASKS
from .output import aligned

if TYPE_CHECKING:
    from ..files.onnx.policy import OnnxPolicy

MOST_CELLS = 20  # that a sweep of more than two settings prints
_INTERVALS = "Brackets hold 95% intervals. Scores are mean returns: on CartPole, episode lengths in steps."


class Report(NamedTuple):
    lines: list[str]
    data: dict[str, Any]


def _warning(mistake: str | None) -> list[str]:
    return [f"Broken on purpose, with a mistake: {mistake}."] if mistake else []


def of_experiment(experiment: Experiment, scores: Scores, planned: int = 0) -> Report:
    outcome = Outcome(experiment, planned)
    counts = np.array([run in outcome.finished or not outcome.finished for run in experiment.runs])
    figures = {
        "solved": outcome.solved,
        "steps_to_solve": outcome.steps_to_solve,
        "area": outcome.area,
        "sampled": mean_score(scores.means[counts], scores.task),
        "greedy": mean_score(scores.greedy.mean(axis=1)[counts], scores.task),
    }
    solved = f"{outcome.solvers} of {len(outcome.finished)}: " * bool(np.isfinite(outcome.solved.value))
    settings = marked(write_config(experiment.config), None, experiment.advantage)
    rows = [
        ["Settings", settings + " (stopped early: partial)" * experiment.partial],
        ["Seeds that solved it", solved + outcome.solved.text(".0%")],
        ["Seeds that diverged", str(sum(run.diverged for run in experiment.runs))],
        ["Median steps to solve", figures["steps_to_solve"].text()],
        [f"Area under the curve, over {budget_of(experiment.config)[0]}", figures["area"].text()],
        ["Score, sampled actions", figures["sampled"].text()],
        ["Score, greedy actions", figures["greedy"].text()],
    ]
    runs = [
        {
            "seed": run.seed,
            "steps": run.steps,
            "steps_to_solve": run.steps_to_solve,
            "diverged": run.diverged,
            "area": run.area(experiment.config),
            "sampled": sampled.mean(),
            "greedy": greedy.mean(),
        }
        for run, sampled, greedy in zip(experiment.runs, scores.sampled, scores.greedy, strict=True)
    ]
    data = {"config": experiment.config.model_dump(), "partial": experiment.partial, "runs": runs}
    data |= {"mistake": experiment.mistake, "advantage": experiment.advantage}
    return Report(
        [
            *_warning(experiment.mistake),
            *aligned(rows),
            _INTERVALS,
            f"{outcome.progress} {outcome.verdict}".strip(),
        ],
        data | {name: each._asdict() for name, each in figures.items()},
    )


def of_policy(policy: "OnnxPolicy", episodes: int, watch: Watcher) -> Report:
    """Sampled play is left out until it is known how to read the output."""
    task = TASKS[policy.task]
    modes = ["sampled", "greedy"] if policy.reading else ["greedy"]
    unsettled = (
        "unsettled, so only greedy play is scored; pass --output with one of "
        f"{', '.join(policy.possible_readings)}"
    )
    rows = [
        ["Task", task.title],
        ["Output read as", policy.reading or unsettled],
        *(["Warning", each] for each in policy.warnings),
    ]
    data: dict[str, Any] = {"task": policy.task, "output": policy.reading, "warnings": policy.warnings}
    played = spread(lambda mode: evaluate(policy, episodes, mode == "greedy"), modes, watch)
    for mode, result in zip(modes, played, strict=True):
        mean = mean_score(result.returns, policy.task)
        endings = {name: int((result.endings == key).sum()) for key, name in task.endings.items()}
        ended = ", ".join(f"{name.lower()} {count}" for name, count in endings.items())
        rows.append(
            [
                f"Score, {mode} actions",
                f"{mean.text()}; from {result.returns.min():,.0f} to {result.returns.max():,.0f}; {ended}",
            ]
        )
        data[mode] = mean._asdict() | {
            "returns": result.returns.tolist(),
            "lengths": result.lengths.tolist(),
            "endings": endings,
        }
    return Report([*aligned(rows), _INTERVALS], data)


def of_logs(judgement: Judgement, problems: list[str]) -> Report:
    lines, runs = [judgement.summary] * (len(judgement.curves) > 1), []
    for verdict, behind in zip(judgement.verdicts, judgement.slower_than, strict=True):
        curve = verdict.curve
        lines += [
            f"{curve.name}: {LABELS[verdict.finding]}",
            f"  {verdict.sentence}",
            f"  Read as {curve.reading}.",
        ]
        runs.append(
            {name: getattr(curve, name) for name in ("name", "column", "reading", "averaged")}
            | {name: getattr(verdict, name) for name in ("finding", "flagged", "sentence")}
            | {"scores": len(curve.values), "slower_than": behind}
        )
    if judgement.config is None:
        lines.append("To judge speed too, name the code that made them, as in --against sb3-ppo.")
    if judgement.flagged:
        lines.append("A curve cannot name the cause. For PyTorch code, try: polelab check train.py")
    data = {name: getattr(judgement, name) for name in ("findings", "flagged", "verdict")}
    return Report(lines, data | {"runs": runs, "refused": problems})


def of_comparison(comparison: Comparison) -> Report:
    rows = [["", "Final score", "Area", "Median steps to solve", "Failed"]] + [
        [
            arm.label,
            arm.summary["score"].text(),
            arm.summary["area"].text(),
            arm.summary["steps_to_solve"].text(),
            arm.summary["failed"].text(".0%"),
        ]
        for arm in comparison.arms
    ]
    arms = [
        {"name": arm.name, "config": None if arm.is_outside else arm.config.model_dump()}
        | {"mistake": arm.config.active_mistake, "advantage": arm.advantage, "seeds": len(arm.trials)}
        | {name: each._asdict() for name, each in arm.summary.items()}
        for arm in comparison.arms
    ]
    pairs = [
        {
            "first": pair.first.name,
            "second": pair.second.name,
            "measure": measure,
            "difference": contrast.difference._asdict(),
            "chance_better": contrast.chance_better._asdict(),
            "better": contrast.winner and contrast.winner.name,
        }
        for pair in comparison.pairs
        for measure, contrast in pair.contrasts.items()
    ]
    return Report(
        [*_warning(comparison.mistake), *aligned(rows), _INTERVALS, comparison.verdict],
        {"budget": dict([comparison.budget]), "arms": arms, "pairs": pairs, "verdict": comparison.verdict},
    )


def of_sweep(sweep: Sweep) -> Report:
    names, finished = [axis.name for axis in sweep.axes], [cell for cell in sweep.cells if cell.trials]
    shown = sorted(finished, key=sweep.merit, reverse=True)[:MOST_CELLS] if len(names) > 2 else finished
    rows = [[*names, "Final score", "Area", "Median steps to solve"]] + [
        [
            *map(write_value, cell.values),
            *(statistics.Estimate(x).parts()[0] for x in (cell.score, cell.area, cell.steps_to_solve)),
        ]
        for cell in shown
    ]
    more = f"These are the best {len(shown)} of {len(finished):,} cells. --csv and --json hold them all."
    cells = [
        {"settings": dict(zip(names, cell.values, strict=True)), "mistake": cell.mistake} | cell.figures
        for cell in finished
    ]
    best = (
        None
        if sweep.partial
        else cells[finished.index(sweep.best)]
        | {"fresh_score": sweep.fresh_score._asdict(), "fresh_area": sweep.fresh_area._asdict()}
    )
    return Report(
        [*_warning(sweep.mistake), *aligned(rows), *[more] * (len(shown) < len(finished)), sweep.verdict],
        {"cells": cells, "best": best, "partial": sweep.partial, "verdict": sweep.verdict},
    )
