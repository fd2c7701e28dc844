"""What a fit's coefficients say about the program: γ, λ, its bootstraps, and any fault in them."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..experiments.parallel import Stopped, Task, run_tasks
from .batches import Batches
from .estimators import BLEEDING, BOOTSTRAPS, plain_and_bleeding, right_estimators, wrong_estimators
from .fitting import Fit, Reading, fits
from .play import Play

MAX_SEARCH_SECONDS = 15  # of processor time, for each network
_BLEEDS = {
    "failed": "The value after a failure is not masked.",
    "failed-next": "After a failure, the next episode's first value is used.",
    "cut-next": "After a cut-off, the next episode's first value is used.",
}


@dataclass(frozen=True)
class Account:
    """A fit that makes sense as an estimator of the advantage."""

    fit: Fit
    gamma: float
    gae_lambda: float | None  # None without a critic
    reward_scale: float | None  # it shows only beside a critic's values
    is_descending: bool
    faults: dict[str, str]  # details, by id
    notes: tuple[str, ...]

    @property
    def has_baseline(self) -> bool:
        return self.fit.scaling.own_value or any(name.endswith("value") for name in self.fit.names)

    @property
    def is_standardised(self) -> bool:
        """Whether groups of steps are shifted, and scaled either unlike each other or to a spread of 1."""
        found = self.fit
        scales, spread = found.own["weight"], np.nanstd(found.due * found.factor)
        is_uneven = np.nanstd(scales) > 1e-3 * abs(np.nanmean(scales))
        return bool(found.scaling.shift and (is_uneven or abs(spread - 1) < 0.05))

    @property
    def is_shaped(self) -> bool:
        return any("bonus" in name or name.endswith("-reward") for name in self.fit.names)


def explain(play: Play, readings: Iterable[Reading]) -> Account | None:
    """The account with the fewest faults. The readings share their rows."""
    readings = list(readings)
    if not readings:
        return None
    rows = readings[0].rows
    batches, trimmed, short = Batches(play, rows), Batches(play, rows, True), Batches(play, rows, True, True)
    estimators = [*right_estimators(batches), *wrong_estimators(batches), *plain_and_bleeding(short)]
    if len(trimmed.step) < len(batches.step):
        estimators += plain_and_bleeding(trimmed)
    pairs = [(reading, estimator) for estimator in estimators for reading in readings]
    pairs.sort(key=lambda pair: sum(bool(each.fault) for each in pair))
    accounts: list[Account] = []

    def search() -> Task:
        seconds = 0.0
        for tried, pair in enumerate(pairs, 1):
            start = time.thread_time()
            with np.errstate(all="ignore"):  # each turn may be on another thread
                accounts.extend(islice(filter(None, map(_account, fits(*pair))), 1))
            seconds += time.thread_time() - start
            if accounts or seconds > MAX_SEARCH_SECONDS:
                return
            yield tried / len(pairs)

    with play.watch.stage(0.5):
        if not run_tasks([search()], play.watch):
            raise Stopped
    return accounts[0] if accounts else None


def _account(found: Fit) -> Account | None:
    estimator, reading, c = found.estimator, found.reading, found.coefficients
    signs = np.unique(np.sign(found.own["weight"][~np.isnan(found.own["weight"])]))
    unit = -c.get("value", 0) - c.get("moved-value", 0)
    if len(signs) != 1 or unit < 0:
        return None
    if estimator.form == "own" and not unit:
        only_own = {"returns-misaligned": "It is only γᵗ times the step's own reward."}
        is_faded = 0.5 < found.decay < 0.9999 and set(c) <= {"reward", "bonus"}
        return Account(found, found.decay, None, None, signs[0] < 0, only_own, ()) if is_faded else None
    decay = 0.0 if estimator.stops.all() or estimator.form == "own" else found.decay
    ends = [c[name] for name in (*BOOTSTRAPS, "failed") if name in c]
    if "inner" in c:
        gamma = decay + c["inner"] / (unit or 1)
    else:
        gamma = ends[-1] / (unit or 1) if estimator.stops.all() and ends else decay
    faults = {each.fault: each.detail for each in (reading, estimator) if each.fault}
    if not estimator.fault:
        if not (0.01 < gamma < 1.001 and -0.001 < decay < gamma + 0.001):
            return None
        if "inner" in c and found.scaling.own_value:
            return None
        bleeds = [name for name in BLEEDING if name in c]
        for name in (name for name in (*BOOTSTRAPS, *bleeds) if name in c):
            if c[name] < 0 or (unit and abs(c[name] / unit - gamma) > 5e-3):
                return None
        if bleeds:
            faults["episodes-bleed"] = _BLEEDS[bleeds[-1]]
    gamma = float(np.clip(gamma, 0, 1))
    has_critic = bool(unit or ends or "inner" in c or found.scaling.own_value)
    gae_lambda = float(np.clip(decay / (gamma or 1), 0, 1)) if has_critic else None
    notes = () if estimator.fault else _notes(found, has_critic)
    return Account(found, gamma, gae_lambda, 1 / unit if unit else None, signs[0] < 0, faults, notes)


def _notes(found: Fit, has_critic: bool) -> tuple[str, ...]:
    b, c, play = found.estimator.batches, found.coefficients, found.estimator.batches.play
    trained = found.reading.rows.step[found.used]
    holds = {
        "cut-off-as-failure": has_critic and any(getattr(b, n).any() and n not in c for n in ("cut", "left")),
        "batch-end-as-failure": b.tail.any() and "tail" not in c and "own" not in c,
        "bootstrap-from-last-state": "own" in c,
        "step-cap-ignored": np.any((play.steps.cut & ~play.steps.last & play.has_next)[b.step]),
        "learns-from-resets": play.steps.idle[trained].any(),
        "last-step-unused": not b.counted.all(),
        "whole-episode-returns": found.estimator.form == "whole",
    }
    return tuple(note for note, is_so in holds.items() if is_so)
