"""The steps in order, each tied to the pass that chose its action and to the critic's values."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ..experiments.parallel import Watcher
from .trace import Steps, Trace

MAX_RESCALED = 1000  # numbers in an observation; a scaling has the square of that
_MAX_COMPARISONS = 10**9
_MAX_CRITICS = 8


class Rows(NamedTuple):
    """One network's gradients: a row for each use of a state in an update."""

    update: NDArray  # the optimiser step's clock
    batch: NDArray  # how many steps had been played by then
    step: NDArray  # −1 for a state at which no action had been taken
    state: NDArray  # its number
    output: NDArray
    gradient: NDArray
    picked: NDArray  # the action whose probability the loss took, or NaN

    def where(self, keep: NDArray) -> "Rows":
        return Rows(*(column[keep] for column in self))

    @property
    def update_size(self) -> NDArray:
        """For each row, how many rows its update has."""
        _, index, counts = np.unique(self.update, return_inverse=True, return_counts=True)
        return counts[index]


def group_ids(*columns: NDArray) -> NDArray:
    """Number the distinct rows of these columns 0, 1, 2, … in sorted order. Returns each row's number."""
    order = np.lexsort(columns[::-1])
    changes = np.any([column[order][1:] != column[order][:-1] for column in columns], axis=0)
    result = np.zeros(len(order), int)
    result[order[1:]] = np.cumsum(changes)
    return result


def sort_key(first: NDArray, second: NDArray) -> NDArray:
    """One integer that sorts as the pair does, if `second` fits in 32 bits."""
    return first * 2**33 + second


class Play:
    """A trace's steps, one environment after another. An array has a row for each step, unless it says."""

    def __init__(self, trace: Trace, watch: Watcher | None = None) -> None:
        self.watch = watch or Watcher()  # follows the search for an account of it
        self.trace, self.facts, passes = trace, trace.facts, trace.passes
        self.order = np.argsort(trace.steps.stream, kind="stable")
        self.steps = steps = Steps(*(column[self.order] for column in trace.steps))
        self.count = count = len(self.order)
        self.has_next = np.append(steps.stream[1:] == steps.stream[:-1], False)
        self.ended = steps.failed | steps.last
        starts = np.roll(self.ended | ~self.has_next, 1)
        self.episode = np.cumsum(starts) - 1
        self.age = np.arange(count) - np.flatnonzero(starts)[self.episode]  # steps since its episode began
        # Equal states get equal numbers, which is how a training row finds its step.
        states = np.ascontiguousarray(np.concatenate([steps.seen, steps.reached, passes.state]))
        _, numbers = np.unique(states.view(f"V{states[0].nbytes}").ravel(), return_inverse=True)
        self.seen, self.reached, self.pass_state = np.split(numbers, [count, 2 * count])
        self.state_count = int(numbers.max()) + 1
        self.acted = self._acting_passes()  # the pass that chose the action, or −1
        # What the policy was shown: not what was seen, if the program scales its inputs or keeps old ones.
        self.shown = np.where(self.acted >= 0, np.append(self.pass_state, 0)[self.acted], self.seen)

    def output_at(self, steps: NDArray) -> NDArray:
        """The policy's output when it chose these steps' actions."""
        return self.trace.passes.output[self.acted[steps]].astype(float)

    def _acting_passes(self) -> NDArray:
        """The latest pass on a step's observation; or, if the program changes those, the latest of all."""
        passes, clock = self.trace.passes, self.steps.clock.astype(int)
        rows = np.flatnonzero(self.trace.of_role("policy", "distribution"))
        if not len(rows):
            return np.full(self.count, -1)
        keys = sort_key(self.pass_state[rows], passes.clock[rows])
        by_key = np.argsort(keys, kind="stable")
        exact = rows[by_key[np.searchsorted(keys[by_key], sort_key(self.seen, clock)) - 1]]
        is_exact = (self.pass_state[exact] == self.seen) & (passes.clock[exact] < clock)

        # The environments of a vector step together, so count back one pass for each.
        from_end = np.searchsorted(self.trace.steps.clock, clock, "right") - self.order
        latest = np.searchsorted(passes.clock[rows], clock) - from_end
        nearest = rows[np.maximum(latest, 0)]
        previous = np.where(np.roll(self.has_next, 1), np.roll(clock, 1), -1)
        is_since_last_step = (latest >= 0) & (passes.clock[nearest] > previous)
        # A worker that only evaluates makes no passes that are seen, and must not borrow the learner's.
        stream_of = np.full(self.state_count, -1)
        stream_of[self.seen] = self.steps.stream
        owner = stream_of[self.pass_state[nearest]]
        is_own = (owner < 0) | (owner == self.steps.stream)
        return np.where(is_exact, exact, np.where(is_since_last_step & is_own, nearest, -1))

    def rows(self, *roles: str) -> Rows:
        """Gradients that several passes or backward calls gave one state in one update are added up."""
        passes, gradients = self.trace.passes, self.trace.gradients
        is_wanted = self.trace.of_role(*roles)[gradients.row]
        row, update, value, picked = (column[is_wanted] for column in gradients)
        state, step_of = self.pass_state[row], np.full(self.state_count, -1)
        step_of[self.shown[::-1]] = np.arange(self.count)[::-1]  # backwards, so that the first step wins
        step = step_of[state]
        step[self.steps.clock[step] > update] = -1
        # A state that occurs twice in one pass is used twice, so its copies are numbered and kept apart.
        twins, within_pass = group_ids(passes.clock[row], state), group_ids(passes.clock[row], state, row)
        lowest = np.full(len(row), len(row))
        np.minimum.at(lowest, twins, within_pass)
        merged = group_ids(update, step, state, within_pass - lowest[twins])
        _, first = np.unique(merged, return_index=True)
        total, action = np.zeros((len(first), value.shape[1])), np.full((len(first), picked.shape[1]), np.nan)
        np.add.at(total, merged, value)
        np.fmax.at(action, merged, picked)
        batch = np.searchsorted(self.trace.steps.clock, update[first])
        output = passes.output[row[first]].astype(float)
        return Rows(update[first], batch, step[first], state[first], output, total, action)

    @cached_property
    def _value_of(self) -> NDArray:
        """The critic's value for each state. A copy of the critic counts where it agrees with it."""
        passes, table = self.trace.passes, np.full(self.state_count, np.nan)
        critics = [(-head.updates, n) for n, head in enumerate(self.facts.heads) if head.role == "value"]
        for _, number in sorted(critics)[:_MAX_CRITICS]:
            states, values = self.pass_state[passes.head == number], passes.output[passes.head == number, 0]
            known = ~np.isnan(table[states])
            if np.isnan(table).all() or (
                known.any() and np.allclose(table[states][known], values[known], atol=1e-5)
            ):
                table[states[~known]] = values[~known]
        return table

    @cached_property
    def value(self) -> NDArray:
        """V at each step's state, or 0 if the program never asked for it."""
        return np.nan_to_num(self._value_of[self.shown])

    @cached_property
    def value_after(self) -> NDArray:
        """V at the next step's state, though that may belong to the next episode."""
        return np.roll(self.value, -1) * self.has_next

    @cached_property
    def value_reached(self) -> NDArray:
        """V at the state that each step led to."""
        goes_on = self.has_next & ~self.steps.last
        value = np.where(goes_on, self.value_after, self._value_of[self.reached])
        if np.any(self.shown != self.seen) and not np.isnan(self._value_of).all():
            value[~goes_on] = self._values_of_rescaled(self.steps.reached[~goes_on])
        return np.nan_to_num(value)

    def _values_of_rescaled(self, observations: NDArray) -> NDArray:
        """For a program that scales its own inputs: learn the scaling, and look for the nearest pass."""
        if observations.shape[1] > MAX_RESCALED:
            return np.zeros(len(observations))
        states, acted = self.trace.passes.state, self.acted >= 0
        seen = np.pad(self.steps.seen[acted], ((0, 0), (0, 1)), constant_values=1)
        shown = states[self.acted[acted]]
        scaling = np.linalg.lstsq(seen.astype(float), shown)[0]
        slack = 10 * np.abs(seen @ scaling - shown).max() + 1e-6
        _, rows = np.unique(self.pass_state, return_index=True)
        rows = rows[~np.isnan(self._value_of[self.pass_state[rows]])]
        if len(rows) * observations.size > _MAX_COMPARISONS:
            return np.zeros(len(observations))
        distance, index = KDTree(states[rows]).query(observations @ scaling[:-1] + scaling[-1])
        return np.where(distance < slack, self._value_of[self.pass_state[rows[index]]], 0)
