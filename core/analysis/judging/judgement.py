"""A verdict on each of someone's runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...errors import Refusal
from ...experiments.parallel import Watcher
from ...experiments.result import Frame, Picture, Result
from ...settings.config import MAX_LOG_EPISODES, Config
from ...settings.notation import listed, write_config
from ...tasks import task_named
from ..outside import Curve
from . import sentences
from .reference import Place, Reference, plan_reference, train_reference
from .shape import FAILURES, Finding, Shape

MAX_CURVES = 100
UNUSUAL = 0.04  # under 5%, since the correct runs are themselves only a sample
OFTEN = 0.05  # the share of correct runs from which a failure is no evidence of a bug


class Verdict(NamedTuple):
    shape: Shape
    finding: Finding
    flagged: bool  # whether it is a reason to look at the code
    sentence: str
    place: Place | None

    @property
    def curve(self) -> Curve:
        return self.shape.curve

    def __repr__(self) -> str:
        return f"<Verdict on {self.curve.name}: {self.sentence}>"


@dataclass(frozen=True, eq=False, repr=False)
class Judgement(Result):
    curves: tuple[Curve, ...]
    config: Config | None = None  # the settings that were named
    reference: Reference | None = None  # and their correct runs

    @cached_property
    def verdicts(self) -> list[Verdict]:
        places = [self.reference.place(curve) if self.reference else None for curve in self.curves]
        shapes = [Shape(curve) for curve in self.curves]
        # Failed runs stay out of the group, since they would drag their healthy neighbours down.
        group = [p for p, shape in zip(places, shapes, strict=True) if p and shape.finding not in FAILURES]
        return [self._verdict(shape, place, group) for shape, place in zip(shapes, places, strict=True)]

    def _verdict(self, shape: Shape, place: Place | None, group: list[Place]) -> Verdict:
        finding, words = shape.finding, [sentences.shown(shape)]
        flagged = finding in FAILURES
        if place and self.reference and self.config:
            source = sentences.source(self.config, self.reference.config)
            failed = sum(each in FAILURES for each in place.findings)
            is_behind, stays_behind = (_is_rare(n, place, group) for n in (place.behind, place.behind_late))
            if flagged:
                unlearned = failed + place.findings.count("too-early") * (finding == "no-learning")
                flagged = unlearned < OFTEN * len(place.findings)
                words.append(sentences.failing(place, source, unlearned, flagged))
            elif is_behind and stays_behind:
                finding, flagged = "slow", True
                words.append(sentences.slow(place, source, 1))
            elif _are_slow_together(group) and place.behind >= 0.75 * len(place.findings):
                finding, flagged = "slow", True
                words.append(sentences.slow(place, source, len(group)))
            else:
                often_failed = failed if failed >= 2 * OFTEN * len(place.findings) else 0
                words.append(sentences.ordinary(place, source, is_behind, often_failed))
        elif self.reference:
            words.append(sentences.UNPLACED)
        words.append(sentences.cap(shape, self.config))
        return Verdict(shape, finding, flagged, " ".join(filter(None, words)), place)

    @property
    def findings(self) -> list[Finding]:
        return [each.finding for each in self.verdicts]

    @property
    def flagged(self) -> bool:
        """Whether any run is a reason to look at the code. False does not show that there is no bug."""
        return any(each.flagged for each in self.verdicts)

    @property
    def slower_than(self) -> list[int | None]:
        """For each run, how many of the correct runs score higher. It takes a reference."""
        return [each.place and each.place.behind for each in self.verdicts]

    @property
    def summary(self) -> str:
        return sentences.summary(self.findings)

    @property
    def verdict(self) -> str:
        """A line for each run."""
        return "\n".join(f"{each.curve.name}: {each.sentence}" for each in self.verdicts)

    @property
    def about(self) -> str:
        said = self.verdict if len(self.curves) == 1 else self.summary
        return said + (f" Held against {write_config(self.config)}." if self.config else "")

    def chart(self) -> Picture:
        """The curves, over the correct runs if there are any."""
        from ...charts import notebook

        return notebook.of_judgement(self)

    def frame(self) -> Frame:
        """A row for each run."""
        from ...files import tables

        return tables.of_judgement(self)


def _is_rare(behind: int, place: Place, group: list[Place]) -> bool:
    """Whether correct code seldom ranks this low. The more runs are judged, the lower it must be."""
    ranks = len(place.findings) + 1
    return ranks - behind <= max(ranks * UNUSUAL / max(len(group), 1), 1)


def _are_slow_together(group: list[Place]) -> bool:
    """The Mann-Whitney test at 1%, one-sided, from each run's rank among the correct ones."""
    if len(group) < 2:
        return False
    runs = len(group[0].findings)
    share = np.mean([place.behind for place in group]) / runs
    return bool(share - 0.5 > 2.33 * math.sqrt((1 / len(group) + 1 / runs) / 12))


def checked_curves(curves: Sequence[Curve | ArrayLike], task: str = "cartpole") -> tuple[Curve, ...]:
    """Each as a `Curve` with a name. Plain numbers are the scores of every episode of `task`."""
    if not isinstance(curves, Sequence | np.ndarray) or not 1 <= len(curves) <= MAX_CURVES:
        raise Refusal(f"Give a list of 1 to {MAX_CURVES} curves.")
    checked = []
    for number, given in enumerate(curves, 1):
        try:
            values = np.asarray(given.values if isinstance(given, Curve) else given, float)
        except (TypeError, ValueError):
            raise Refusal(f"Curve {number} is not a list of numbers.") from None
        averaged = task_named(task).can_terminate and bool((values % 1 > 0).any())
        curve = given if isinstance(given, Curve) else Curve(values, averaged=averaged, task=task)
        name, facts = curve.name or f"Run {number}", task_named(curve.task)
        sizes = values if facts.can_fail else -values
        if values.ndim != 1 or not len(values) or not ((sizes >= 0) & (sizes < 1e9)).all():
            sign = "negative" if facts.can_fail else "positive"
            raise Refusal(f"{name} must be a list of {facts.title}'s scores, none {sign} or NaN.")
        if len(values) > MAX_LOG_EPISODES:
            raise Refusal(f"{name} is too long: the limit is {MAX_LOG_EPISODES:,} scores.")
        if any(np.shape(each) != values.shape for each in (curve.episodes, curve.steps) if each is not None):
            raise Refusal(f"{name} must have one episode or step for each score.")
        checked.append(replace(curve, values=values, name=name))
    return tuple(checked)


def judge_curves(
    curves: Sequence[Curve | ArrayLike],
    config: Config | None = None,
    *,
    task: str | None = None,
    watch: Watcher | None = None,
) -> Judgement:
    """Say what each curve shows. Given the settings that made them, place each among correct runs too."""
    if not isinstance(config, Config | None):
        raise Refusal(f"config must be a Config, such as PRESETS['sb3-ppo'], not {config!r:.60}.")
    checked = checked_curves(curves, task or (config or Config()).task)
    if len(tasks := {each.task for each in (*checked, config) if each}) > 1:
        raise Refusal(f"The curves and the settings must all be of one task, not {listed(sorted(tasks))}.")
    if config is None:
        return Judgement(checked)
    return Judgement(checked, config, train_reference(plan_reference(checked, config), watch=watch))
