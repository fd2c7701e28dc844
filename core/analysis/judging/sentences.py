"""The words of a verdict. None of them says that code is free of bugs: many bugs still learn."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...settings.config import Config
from ...settings.notation import counted, listed, write_config
from ...settings.presets import SOURCES
from .reference import Place, source_of
from .shape import Finding, Shape

LABELS: dict[Finding, str] = {
    "collapsed": "Collapsed",
    "worse-than-random": "Worse than random play",
    "no-learning": "Not learning",
    "slow": "Slow",
    "too-early": "Too early to tell",
    "learns": "Learns",
}
_COUNTED: dict[Finding, tuple[str, str]] = {
    "collapsed": ("collapsed", "collapsed"),
    "worse-than-random": ("is worse than random play", "are worse than random play"),
    "no-learning": ("is not learning", "are not learning"),
    "slow": ("is slow", "are slow"),
    "too-early": ("is too short to tell", "are too short to tell"),
    "learns": ("learns", "learn"),
}
UNPLACED = "Its speed cannot be judged: the log gives no episode or step that the correct runs cover."


def _moment(shape: Shape, point: int) -> str:
    curve = shape.curve
    if curve.episodes is not None:
        return f"episode {curve.episodes[point]:,}"
    if curve.is_complete:
        return f"episode {point + 1:,}"
    if curve.steps is not None:
        return f"step {curve.steps[point]:,}"
    return f"score {point + 1:,} of {len(curve.values):,}"


def shown(shape: Shape) -> str:
    """What the curve shows by itself."""
    start, peak, end, late = (
        f"{each.mean:,.0f}" for each in (shape.start, shape.peak, shape.end, shape.late)
    )
    by = _moment(shape, shape.first_reaching(round(shape.peak.mean) - 0.5))
    upto = _moment(shape, len(shape.curve.values) - 1)
    one_push = " That is what the same push every time gives." * shape.is_one_push(shape.end)
    unit = " steps" * shape.task.can_fail
    chance = f"random play {'lasts' if unit else 'scores'} {shape.chance.mean:,.0f}"
    match shape.finding:
        case "learns" if shape.is_at_cap and not shape.rises and shape.exceeds(shape.start, shape.chance):
            return f"It is high from its start, at {start}{unit}, and ends at {end}."
        case "learns":
            ending = "and ends there" if end == peak else f"and ends at {end}"
            if shape.end.mean < (shape.peak.mean + shape.chance.mean) / 2:
                ending = f"but has fallen back to {end}"
            return f"It rises from {start}{unit} to {peak} by {by}, {ending}."
        case "collapsed":
            return f"It reached {peak}{unit} by {by}, then fell, and ends at {end}.{one_push}"
        case "worse-than-random":
            return f"Its last quarter averages {late}{unit}, and {chance}.{one_push}"
        case "no-learning" if shape.exceeds(shape.late, shape.chance):
            return (
                f"It starts at {start}{unit} and its last quarter averages {late}: no clear rise by {upto}."
            )
        case "no-learning":
            return (
                f"Its last quarter, up to {upto}, averages {late}{unit}: no better than chance, as {chance}."
            )
    return f"It is at {end}{unit} by {upto}, and {chance}. Correct code can take longer than that to move."


def cap(shape: Shape, config: Config | None) -> str:
    task, values = shape.task, shape.curve.values
    longest = np.abs(values).max() * task.can_terminate  # such tasks pay ±1 a step
    if longest > max(task.cap, config.max_steps if config else 0) + 1:
        return (
            f"Episodes reach {longest:,.0f} steps, and {task.env_id} stops at {task.cap}: that usually means "
            "that the loop ignores “truncated”."
        )
    if shape.cap and shape.cap < task.cap:
        return f"Its episodes are capped at {shape.cap}{', as in CartPole-v0' * (shape.cap == 200)}."
    return ""


def source(named: Config, trained: Config) -> str:
    """What the correct runs are runs of."""
    name = source_of(named)
    words = f"{SOURCES[name]} ({name})" if name else f"the settings “{write_config(named)}”"
    return words + f" with a cap of {trained.max_steps}" * (trained.max_steps != named.max_steps)


def _rank(place: Place, source: str) -> str:
    return (
        f"Over {place.extent:,} {place.clock} it is behind {place.behind} of {len(place.findings)} correct "
        f"runs of {source}"
    )


def slow(place: Place, source: str, runs: int) -> str:
    if runs == 1:
        return f"{_rank(place, source)}. One run cannot prove a bug: check the settings, and try more seeds."
    return (
        f"{_rank(place, source)}. The {runs} runs together are too slow for luck: look for a setting that "
        "differs, or a bug."
    )


def ordinary(place: Place, source: str, started_slowly: bool, often_failed: int) -> str:
    if started_slowly:
        return f"{_rank(place, source)}, but no longer unusually so in its last quarter."
    if often_failed:
        return (
            f"{_rank(place, source)}. But {often_failed} of those fail, so these settings cannot tell a bug "
            "from bad luck."
        )
    if place.behind == 0 and place.findings.count("too-early") < len(place.findings):
        return f"{_rank(place, source)}, so its settings may differ from those."
    return f"{_rank(place, source)}, which luck can explain."


def failing(place: Place, source: str, also: int, is_unusual: bool) -> str:
    share = f"{also} of {len(place.findings)} correct runs of {source}"
    if is_unusual:
        return f"By then {'only ' * bool(also)}{share} {'has' if also == 1 else 'have'} failed."
    return (
        f"By then {share} have failed or not yet learned, so these settings cannot tell a bug from bad luck."
    )


def summary(findings: Sequence[Finding]) -> str:
    """Such as "Of 4 runs, 1 collapsed and 3 learn.", with the worst first."""
    counts = Counter(findings)
    parts = [f"{counts[name]} {verbs[counts[name] > 1]}" for name, verbs in _COUNTED.items() if counts[name]]
    return f"Of {counted(len(findings), 'run')}, {listed(parts)}."
