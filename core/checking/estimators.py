"""The ways, right and wrong, in which programs turn rewards and values into advantages.

With ρ = γλ, and F for the sum over later steps with decay ρ, GAE is

    A = F[r] + (γ − ρ) F[V of the next step] − V + γ F[V after an end]

So only ρ needs a search. The rest are coefficients of columns, and a missing mask on the bootstrap
shows as a coefficient that should have been 0. Plain returns are the case without the V columns.
Throughout, `b` is the batches: each of its arrays has a row for each place.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .batches import Batches, bounds, discounted

# Terms in which a value stands in for the future: those that a program may use, and those that it may not.
BOOTSTRAPS = ("own", "left", "cut", "tail")
BLEEDING = {
    "failed-next": "After a failure, the next episode's first value is used.",
    "cut-next": "After a cut-off, the next episode's first value is used.",
    "failed": "The value after a failure is not masked.",
}
_MAX_SHAPED = 8  # numbers in an observation, for shaping to be looked for

Form = Literal[
    "future",  # the discounted sum from this step on
    "faded",  # that, times γᵗ
    "whole",  # the whole episode's sum, at each of its steps
    "past",  # the sum up to this step
    "own",  # this step's term alone, times γᵗ
    "powers",  # only γᵗ
    "oldest",  # a sum over a list that is never emptied, read from its start
]


@dataclass(frozen=True, eq=False)
class Estimator:
    batches: Batches
    stops: NDArray  # where the running sum restarts
    reward: NDArray
    fault: str = ""
    detail: str = ""
    extras: dict[str, NDArray] = field(default_factory=dict)  # other things that may be summed
    source: NDArray | None = None  # whose sum each place gets, or −1 where that is anyone's guess
    form: Form = "future"

    def terms(self) -> dict[str, NDArray]:
        """What is summed, the reward last. Where two explain the same thing, the later is believed."""
        b, play = self.batches, self.batches.play
        reached, after = play.value_reached[b.step], play.value_after[b.step]
        terms = self.extras | {
            # The next step's value, where that step is in another episode.
            "across": after * (b.end & ~self.stops),
            "failed-next": after * b.failed,
            "cut-next": after * (b.cut | b.left),
            "failed": reached * b.failed,  # the value of the state that failed
            # Shaping: an episode's last reward is changed, or every reward is.
            "cut-reward": self.reward * b.cut,
            "cut-bonus": 1.0 * b.cut,
            "failed-reward": self.reward * b.failed,
            "failed-bonus": 1.0 * b.failed,
            "bonus": np.ones(len(b.step)),
            # Bootstraps: at a batch's end from the last state itself, or else from the state reached.
            "own": play.value[b.step] * b.tail,
            "left": reached * b.left,
            "cut": reached * b.cut,
            "tail": reached * b.tail,
            "stopped": reached * (self.stops & ~b.end),
            "inner": reached * ~(self.stops | b.end),  # its coefficient is γ − ρ
        }
        return {name: term for name, term in terms.items() if term.any()} | {"reward": self.reward}

    @cached_property
    def _bounds(self) -> tuple[NDArray, NDArray]:
        return bounds(self.stops)

    def fade(self, decay: float) -> NDArray:
        """The factor γᵗ, for the forms that have it."""
        age = self.batches.play.age[self.batches.step]
        return decay**age if self.form in ("faded", "own") else np.ones(len(age))

    def columns(self, summed: NDArray, decay: float) -> NDArray:
        """The sums of these terms, for each place."""
        here, (first, last) = np.arange(len(self.stops)), self._bounds
        if self.form == "past":
            total = discounted(summed[:, ::-1], decay, (here - first)[::-1])[:, ::-1]
        elif self.form == "powers":
            total = np.zeros_like(summed)
            total[-1] = decay ** (here - first)
        elif self.form == "oldest":
            total = np.pad(discounted(summed, decay, here[::-1]), ((0, 0), (0, 1)))
            total = total[:, here - first] - decay ** (last + 1 - here + first) * total[:, last + 1]
        else:
            total = summed if self.form == "own" else discounted(summed, decay, last - here)
        if self.form in ("faded", "own"):
            total = total * self.fade(decay)
        return total if self.source is None else total[:, self.source]


def right_estimators(b: Batches) -> Iterator[Estimator]:
    plain = Estimator(b, b.end, b.reward)
    yield plain
    yield replace(plain, form="whole", source=bounds(b.end)[0])
    yield replace(plain, form="faded")
    yield replace(plain, form="own")
    reached = b.play.steps.reached[b.step].T.astype(float)
    if len(reached) <= _MAX_SHAPED:
        shapes = np.concatenate([reached, np.abs(reached), reached**2])
        # A program that replaces an episode's last reward replaces its shaping too.
        for applies in (True, ~b.failed, ~(b.failed | b.cut)) if b.failed.any() else (True,):
            yield replace(plain, extras={f"state-bonus-{n}": x * applies for n, x in enumerate(shapes)})


def wrong_estimators(b: Batches) -> Iterator[Estimator]:
    plain = Estimator(b, b.end, b.reward)
    yield from _bleeding(plain)
    yield from _reversed(plain)
    yield from _misaligned(plain)
    # Rewards that are never cleared: each batch reads the start of one ever longer list.
    if len(np.unique(b.play.steps.stream[b.step])) == 1 and b.run_end.sum() > 1:
        detail = "The list of rewards is never emptied."
        yield replace(plain, stops=b.run_end, form="oldest", fault="stale-data", detail=detail)


def plain_and_bleeding(b: Batches) -> list[Estimator]:
    plain = Estimator(b, b.end, b.reward)
    return [plain, *_bleeding(plain)]


def _bleeding(plain: Estimator) -> Iterator[Estimator]:
    b = plain.batches
    ended, tried = b.failed | b.cut | b.left, [b.end]
    for stops, detail in (
        (b.failed | b.cut, "The running sum is not restarted where the program itself ends an episode."),
        (b.failed, "The running sum is not restarted when an episode is cut off (`truncated`)."),
        (b.run_end, "The running sum is not restarted when an episode ends."),
        (np.roll(ended & ~b.run_end, 1), "The mask acts one step late."),
        (np.roll(ended, -1), "The mask acts one step early."),
    ):
        if not any(np.array_equal(stops | b.run_end, other) for other in tried):
            tried.append(stops | b.run_end)
            yield replace(plain, stops=tried[-1], fault="episodes-bleed", detail=detail)


def _reversed(plain: Estimator) -> Iterator[Estimator]:
    b, wrong = plain.batches, replace(plain, fault="returns-reversed")
    in_episode, in_batch = (sum(bounds(stops)) - np.arange(len(stops)) for stops in (b.end, b.run_end))
    yield replace(wrong, source=in_episode)
    yield replace(wrong, source=in_episode, form="past", detail="The rewards are summed from the first step.")
    if np.any(in_batch != in_episode):
        yield replace(wrong, source=in_batch)
        yield replace(wrong, source=in_batch, stops=b.run_end, detail="They also run across episodes' ends.")


def _misaligned(plain: Estimator) -> Iterator[Estimator]:
    b, wrong = plain.batches, replace(plain, fault="returns-misaligned")
    here, (first, last), run_first = np.arange(len(b.end)), bounds(b.end), bounds(b.run_end)[0]
    past = replace(wrong, form="past", detail="It sums the rewards before the step.")
    yield past
    if np.any(b.end != b.run_end):
        restarted_early = np.roll(b.end, -1) | b.run_end
        yield replace(past, stops=restarted_early)
    yield replace(wrong, form="powers", detail="It is only γᵗ.")
    # Programs fill the gap that a shift leaves in many ways, so each of those ways is a column.
    edges = {
        "edge-own": b.reward * b.end,
        "edge-first": b.reward[first] * b.end,
        "edge-next": np.roll(b.reward, -1) * (b.end & ~b.run_end),
        "edge-round": b.reward[run_first] * b.run_end,
    }
    later, earlier = np.roll(b.reward, -1) * ~b.end, np.roll(b.reward, 1)
    yield replace(wrong, reward=later, extras=edges, detail="The rewards are one step ahead.")
    inside = np.where(here > first, here, -1)
    yield replace(
        wrong, reward=earlier, extras=edges, source=inside, detail="The rewards are one step behind."
    )
    yield replace(wrong, source=np.where(here < last, here + 1, -1), detail="It belongs to the next step.")
    yield replace(wrong, source=np.where(here > first, here - 1, -1), detail="It belongs to the step before.")
