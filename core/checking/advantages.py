"""What a fit's coefficients say about the program: γ, λ, its bootstraps, and any fault in them."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..experiments.parallel import Stopped, Task, run_tasks
from .batches import Batches
from .estimators import BLEEDING, BOOTSTRAPS, plain_and_bleeding, right_estimators, wrong_estimators
from .fitting import Fit, Reading, fits
from .play import Play, group_ids

MAX_SEARCH_SECONDS = 15  # of processor time, for each network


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
        group, spread = group_ids(found.group), np.nanstd(found.due * found.factor)
        scales = found.per_group["weight"] * found.factor
        # A mean over the update, or over the episode, also scales groups unlike each other.
        counts = 1, found.reading.rows.update_size, np.bincount(group)[group]
        is_uneven = all(np.nanstd(scales / n) > 1e-3 * abs(np.nanmean(scales / n)) for n in counts)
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
    batches, trimmed = Batches(play, rows), Batches(play, rows, trim=True)
    short = Batches(play, rows, trim=True, short=True)
    estimators = [*right_estimators(batches), *wrong_estimators(batches), *plain_and_bleeding(short)]
    if len(trimmed.step) < len(batches.step):
        estimators += plain_and_bleeding(trimmed)
    pairs = [(reading, estimator) for estimator in estimators for reading in readings]
    pairs.sort(key=lambda pair: sum(bool(each.fault) for each in pair))
    accounts: list[Account] = []

    def search() -> Task:
        seconds, has_right_fit = 0.0, False
        for tried, (reading, estimator) in enumerate(pairs, 1):
            if has_right_fit and estimator.fault:
                continue  # if a right estimator fits, though it makes no sense, a wrong one proves nothing
            start = time.thread_time()
            with np.errstate(all="ignore"):  # each turn may be on another thread
                for found in fits(reading, estimator):
                    has_right_fit |= not estimator.fault
                    if account := _account(found):
                        accounts.append(account)
                        break
            seconds += time.thread_time() - start
            if accounts or seconds > MAX_SEARCH_SECONDS:
                return
            yield tried / len(pairs)

    with play.watch.stage(0.5):
        if not run_tasks([search()], play.watch):
            raise Stopped
    return accounts[0] if accounts else None


def _account(found: Fit) -> Account | None:
    """What a fit means, or None if its coefficients make no sense."""
    estimator, terms, scales = found.estimator, found.coefficients, found.per_group["weight"]
    signs = np.unique(np.sign(scales[~np.isnan(scales)]))
    unit = -terms.get("value", 0) - terms.get("moved-value", 0)  # of V, in rewards; 0 without a baseline
    if len(signs) != 1 or unit < 0:
        return None
    is_descending = signs[0] < 0
    if estimator.form == "own" and not unit:
        if not (0.5 < found.decay < 0.9999 and set(terms) <= {"reward", "bonus"}):
            return None
        faults = {"returns-misaligned": "It is only γᵗ times the step's own reward."}
        return Account(found, found.decay, None, None, is_descending, faults, ())

    decay = 0.0 if estimator.stops.all() or estimator.form == "own" else found.decay
    bootstraps = [terms[name] for name in (*BOOTSTRAPS, "failed") if name in terms]
    if "inner" in terms:
        gamma = decay + terms["inner"] / (unit or 1)
    elif estimator.stops.all() and bootstraps:  # batches of one step: only the bootstrap shows γ
        gamma = bootstraps[-1] / (unit or 1)
    else:
        gamma = decay
    faults = {each.fault: each.detail for each in (found.reading, estimator) if each.fault}
    if not estimator.fault:
        if not _is_gae(found, gamma, decay, unit):
            return None
        if bleeds := [detail for name, detail in BLEEDING.items() if name in terms]:
            faults["episodes-bleed"] = bleeds[-1]
    gamma = float(np.clip(gamma, 0, 1))
    has_critic = bool(unit or bootstraps or "inner" in terms or found.scaling.own_value)
    gae_lambda = float(np.clip(decay / (gamma or 1), 0, 1)) if has_critic else None
    notes = () if estimator.fault else _notes(found, has_critic)
    return Account(found, gamma, gae_lambda, 1 / unit if unit else None, is_descending, faults, notes)


def _is_gae(found: Fit, gamma: float, decay: float, unit: float) -> bool:
    """Whether γ and λ lie between 0 and 1, and every bootstrap is discounted by that γ."""
    terms = found.coefficients
    if not (0.01 < gamma < 1.001 and -0.001 < decay < gamma + 0.001):
        return False
    if "inner" in terms and found.scaling.own_value:
        return False
    bootstraps = [terms[name] for name in (*BOOTSTRAPS, *BLEEDING) if name in terms]
    return not any(each < 0 or (unit and abs(each / unit - gamma) > 5e-3) for each in bootstraps)


def _notes(found: Fit, has_critic: bool) -> tuple[str, ...]:
    batches, terms = found.estimator.batches, found.coefficients
    play, trained = batches.play, found.reading.rows.step[found.used]
    lacks_bootstrap = (batches.cut.any() and "cut" not in terms) or (
        batches.left.any() and "left" not in terms
    )
    holds = {
        "cut-off-as-failure": has_critic and lacks_bootstrap,
        "batch-end-as-failure": batches.tail.any() and "tail" not in terms and "own" not in terms,
        "bootstrap-from-last-state": "own" in terms,
        "step-cap-ignored": np.any((play.steps.cut & ~play.steps.last & play.has_next)[batches.step]),
        "learns-from-resets": play.steps.idle[trained].any(),
        "last-step-unused": not batches.counted.all(),
        "whole-episode-returns": found.estimator.form == "whole",
    }
    return tuple(note for note, is_so in holds.items() if is_so)
