"""A learning curve that was made by someone else's code."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..experiments.result import Frame, Picture, Result
from ..settings.notation import counted
from ..tasks import TASKS


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Result):
    """One run's scores in training order, and whatever its log says about them."""

    values: NDArray[np.float64]
    episodes: NDArray[np.int64] | None = None  # the episode of each score, as the log numbers it
    steps: NDArray[np.int64] | None = None  # the environment steps taken by then
    averaged: bool = False  # whether each score is a mean of several episodes
    window: int | None = None  # how many episodes each mean is of
    name: str = ""  # its file's name, and which run if the file holds several
    column: str = ""  # what the log calls the scores
    reading: str = ""  # how it was read, such as "40 means of 10 episodes, from MeanReturn"
    env_id: str | None = None  # the environment that the log names, such as "CartPole-v0"
    sparse: bool = False  # single episodes, but not every one
    task: str = "cartpole"

    @property
    def is_complete(self) -> bool:
        """Whether it has the score of every episode."""
        has_gaps = self.episodes is not None and bool((np.diff(self.episodes) != 1).any())
        return not (self.averaged or self.sparse or has_gaps)

    @property
    def holds_lengths(self) -> bool:
        """Whether its scores are the lengths of all its episodes, and so tell the time too."""
        return self.is_complete and TASKS[self.task].can_fail

    @property
    def episode_numbers(self) -> NDArray[np.int64] | None:
        """Counted from 1 if it has every episode, and otherwise as the log numbers them."""
        return np.arange(1, len(self.values) + 1) if self.is_complete else self.episodes

    def moments(self, clock: str) -> NDArray | None:
        """When each score was made, in "steps" or in "episodes", if the log says."""
        if clock == "episodes":
            return self.episode_numbers
        return np.cumsum(self.values) if self.steps is None and self.holds_lengths else self.steps

    @property
    def about(self) -> str:
        held = self.reading or counted(len(self.values), "mean" if self.averaged else "score")
        return f"{self.name or TASKS[self.task].title}; {held}"

    def chart(self) -> Picture:
        """The scores, smoothed."""
        from ..charts import notebook

        return notebook.of_curve(self)

    def frame(self) -> Frame:
        """A row for each score, with its episode and steps if the log says."""
        from ..files import tables

        return tables.of_curve(self)
