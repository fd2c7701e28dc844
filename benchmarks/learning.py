"""How well each preset learns, and how well the statistics keep their promises.

The presets were tuned on seeds below 2,000. Everything here uses seeds from a million up.
"""

import numpy as np

import core
from core.analysis import statistics
from core.analysis.comparison import Arm, Comparison
from core.analysis.judging import Judgement, plan_reference, train_reference
from core.analysis.scores import mean_score, score
from core.settings.config import GOAL

from .timing import header, row

FRESH = 1_000_000
SOLVED = core.TASKS["cartpole"].solved


def steps_to_solve_over_100(run: core.Run) -> float:
    """By the usual convention: the mean of 100 episodes."""
    totals = np.cumsum(np.append(0, run.episode_returns))
    hits = np.flatnonzero(totals[100:] - totals[:-100] >= 100 * SOLVED)
    return float(run.episode_ends[hits[0] + 99]) if len(hits) else np.inf


def presets() -> None:
    header(
        "Preset",
        "Above 150",
        "475 or more",
        "Mean, sampled",
        "Mean, greedy",
        "Median steps to solve",
        "Over 100 episodes",
    )
    for name, config in core.PRESETS.items():
        if config.task == "cartpole":
            experiment = core.train(config, range(FRESH, FRESH + 100))
            scores = score(experiment)
            means = mean_score(scores.means, config.task).text(), f"{scores.greedy.mean():.0f}"
            counts = (scores.means > GOAL).sum(), (scores.means >= SOLVED).sum()
            usual = statistics.median([steps_to_solve_over_100(run) for run in experiment.runs]).parts()[0]
            row(f"`{name}`", *counts, *means, statistics.median(experiment.steps_to_solve).text(), usual)


def pool(config: core.Config, steps: int) -> Arm:
    """2,000 runs that stand for all that these settings could give."""
    halves = core.compare({"a": config, "b": config}, seeds=1000, steps=steps, first_seed=2 * FRESH).arms
    return Arm("pool", halves[0].config, halves[0].trials + halves[1].trials)


def drawn(whole: Arm, arms: int, seeds: int, rng: np.random.Generator) -> tuple[Arm, ...]:
    picks = rng.integers(len(whole.trials), size=(arms, seeds))
    return tuple(
        Arm(str(n), whole.config, tuple(whole.trials[i] for i in some)) for n, some in enumerate(picks)
    )


def coverage(pools: dict[str, Arm]) -> None:
    header(
        "Runs", "Seeds", "Mean score", "Median steps", "Share failed", "Area", "Difference", "Chance better"
    )
    rng = np.random.default_rng(0)
    for name, whole in pools.items():
        truths = [*(each.value for each in whole.summary.values()), 0, 0.5]
        for seeds in (4, 8, 30):
            held = []
            for _ in range(1000):
                a, b = drawn(whole, 2, seeds, rng)
                gap = statistics.difference(a.summary["score"], b.summary["score"])
                estimates = *a.summary.values(), gap, statistics.chance_higher(a.scores, b.scores)
                pairs = zip(estimates, truths, strict=True)
                held.append([np.nan if np.isnan(e.low) else e.low <= truth <= e.high for e, truth in pairs])
            row(name, seeds, *("none given" if np.isnan(x) else f"{x:.1%}" for x in np.mean(held, axis=0)))


def false_alarms(whole: Arm) -> None:
    header("Correct code against itself", "Trials", "Called different or flagged")
    rng = np.random.default_rng(1)
    for arms in (2, 8):
        verdicts = [Comparison(drawn(whole, arms, 30, rng)).verdict for _ in range(400)]
        alarms = ["cannot tell these apart" not in verdict for verdict in verdicts]
        row(f"Compare, {arms} configurations", len(alarms), statistics.share(alarms).text(".1%"))

    textbook = core.PRESETS["textbook"]
    runs = core.train(textbook, range(3 * FRESH, 3 * FRESH + 1000)).runs
    reference = train_reference(plan_reference([core.Curve(run.episode_returns) for run in runs], textbook))
    for together, episodes in ((1, 600), (1, 100), (5, 600)):
        curves = [core.Curve(run.episode_returns[:episodes]) for run in runs]
        groups = (tuple(curves[start : start + together]) for start in range(0, len(curves), together))
        flags = [Judgement(group, textbook, reference).flagged for group in groups]
        row(f"Your agent, {together} × {episodes} episodes", len(flags), statistics.share(flags).text(".1%"))


if __name__ == "__main__":
    presets()
    samples = {
        "Defaults": pool(core.Config(), 60_000),
        "Learning rate 0.03": pool(core.Config(learning_rate=0.03), 60_000),
    }
    coverage(samples)
    false_alarms(samples["Defaults"])
