"""Learning curves on a common grid, few enough points to draw at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..experiments.experiment import Clock, Experiment, running_mean
from ..experiments.policy import Numbers

POINTS = 120
FEWEST_IN_BAND = 4


class Curves(NamedTuple):
    grid: Numbers  # (points,) episodes or steps
    means: Numbers  # (seeds, points) 20-episode means; NaN where a seed has not got to
    band: Numbers  # (3, points) the lower quartile, median and upper quartile over seeds


def grid_up_to(end: int, points: int = POINTS) -> Numbers:
    """Even steps, and closer ones at the start, where a long run does all its learning."""
    early = np.geomspace(1, max(end / 20, 1), points // 4)
    return np.unique(np.ceil(np.append(early, np.linspace(0, end, points + 1)[1:])))


def sample(scores: NDArray, positions: NDArray, grid: Numbers) -> Numbers:
    """The 20-episode mean at each grid point. After the last episode it keeps its last value."""
    return np.interp(grid, positions, running_mean(scores)) if len(scores) else np.full(len(grid), np.nan)


def quartiles(means: Numbers) -> Numbers:
    known = means[~np.isnan(means).all(axis=1)]
    return np.percentile(known, (25, 50, 75), axis=0) if len(known) else np.full((3, means.shape[1]), np.nan)


def learning_curves(experiment: Experiment, clock: Clock) -> Curves:
    """Each seed's curve and their quartiles.

    A seed that ended early keeps its last value in the quartiles: to drop it would flatter the
    rest. One that is unfinished counts only as far as it has got.
    """
    runs = experiment.runs
    ends = np.array([run.steps if clock == "steps" else len(run.episode_lengths) for run in runs])
    grid = grid_up_to(max(ends.max(), 1))
    means = np.array([sample(run.episode_returns, run.positions(clock), grid) for run in runs])
    reached = grid <= ends[:, None]
    return Curves(grid, np.where(reached, means, np.nan), _band(experiment, means, reached))


def _band(experiment: Experiment, values: Numbers, reached: NDArray) -> Numbers:
    if not experiment.partial:
        return quartiles(values)
    finished = np.array([run.is_finished(experiment.config) for run in experiment.runs])
    known = (reached | finished[:, None]) & ~np.isnan(values)
    enough = known.sum(axis=0) >= min(len(values) / 2, FEWEST_IN_BAND)
    band = np.full((3, values.shape[1]), np.nan)
    if enough.any():
        band[:, enough] = np.nanpercentile(np.where(known, values, np.nan)[:, enough], (25, 50, 75), axis=0)
    return band


def learns_early(experiment: Experiment, clock: Clock) -> bool:
    """Whether most seeds solve the task within the first twentieth of the axis."""
    end = max(run.positions(clock).max(initial=0) for run in experiment.runs)
    solved = [
        run.positions(clock)[np.searchsorted(run.episode_ends, run.steps_to_solve)]
        for run in experiment.runs
        if np.isfinite(run.steps_to_solve)
    ]
    return bool(np.sum(np.array(solved) < end / 20) > len(experiment.runs) / 2)


def diagnostic_curves(experiment: Experiment, name: str, clock: Clock) -> Curves:
    """One diagnostic for each seed, and its quartiles."""
    series = [(run.diagnostics[clock], run.diagnostics[name]) for run in experiment.runs]
    series = [(x[np.isfinite(y)], y[np.isfinite(y)]) for x, y in series]
    grid = grid_up_to(max((x[-1] for x, _ in series if len(x)), default=1), POINTS // 2)
    values = np.array([np.interp(grid, x, y) if len(x) else grid * np.nan for x, y in series])
    reached = np.array([grid <= x.max(initial=0) for x, _ in series])
    begun = grid >= min((x[0] for x, _ in series if len(x)), default=0)  # each point pools the bin before it
    return Curves(grid, values, np.where(begun, _band(experiment, values, reached), np.nan))
