"""The runs of steps that each update could have summed its returns over."""

import numpy as np
from numpy.typing import NDArray

from .play import Play, Rows, group_ids, sort_key

MAX_PLACES = 200_000


class Batches:
    """Every batch's steps end to end, by environment. A step has a place in each of its batches.

    A run of places ends with its last trained episode, or where play had got to. With `trim`, it ends
    at its last trained step. With `short`, that step only lends its value, and has an advantage of 0.
    """

    def __init__(self, play: Play, rows: Rows, *, trim: bool = False, short: bool = False) -> None:
        self.play, steps = play, play.steps
        run = group_ids(rows.batch, steps.stream[rows.step])
        first, last = np.full(run.max() + 1, play.count), np.zeros(run.max() + 1, int)
        np.minimum.at(first, run, rows.step)
        np.maximum.at(last, run, rows.step)
        if not trim:
            played = np.zeros_like(last)
            played[run] = rows.batch
            keys = sort_key(play.episode, play.order)
            last = np.searchsorted(keys, sort_key(play.episode[last], played)) - 1
        if np.sum(last - first + 1) > MAX_PLACES:
            last = np.minimum(last, first + MAX_PLACES // len(first))
        lengths = last - first + 1
        offsets = np.cumsum(lengths) - lengths
        self.place = (offsets - first)[run] + np.minimum(rows.step, last[run])  # of each row
        self.step = np.arange(lengths.sum()) + np.repeat(first - offsets, lengths)  # of each place
        self.run_end = np.zeros(len(self.step), bool)
        self.run_end[offsets + lengths - 1] = True
        self.counted = ~(self.run_end & short)
        self.run_end |= np.roll(~self.counted, -1)

        self.reward = steps.reward[self.step].astype(float)
        self.failed = steps.failed[self.step]
        was_reset = steps.last[self.step] & ~self.failed
        self.cut = was_reset & steps.cut[self.step]  # the environment's limit ended the episode
        self.left = was_reset & ~self.cut  # the program's own limit ended the episode
        self.tail = self.run_end & ~(self.failed | was_reset)  # the batch ended, and the episode went on
        self.end = self.failed | was_reset | self.run_end


def bounds(stops: NDArray) -> tuple[NDArray, NDArray]:
    """For each place, the first and last places of its stretch, where stretches end at `stops`."""
    lasts = np.flatnonzero(stops)
    stretch = np.cumsum(stops) - stops
    return np.append(0, lasts + 1)[stretch], lasts[stretch]


def discounted(columns: NDArray, decay: float, remaining: NDArray) -> NDArray:
    """Σₖ decayᵏ x[t + k], over the `remaining` places after t. Each pass doubles the reach."""
    total, reach = columns.copy(), 1
    while reach <= remaining.max():
        total[..., :-reach] += total[..., reach:] * (decay**reach * (remaining[:-reach] >= reach))
        reach *= 2
    return total
