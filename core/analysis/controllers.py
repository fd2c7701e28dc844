"""Policies that need no learning, to hold the learned ones against."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import Refusal
from ..experiments.policy import Numbers, Policy, as_observations
from ..settings.config import Config
from ..tasks import task_named
from ..tasks.value_iteration import Solution


class RulePolicy(Policy):
    """Takes the action that a function of the observations gives."""

    is_deterministic = True

    def __init__(self, task: str, act: Callable[[Numbers], Any], physics: Any = None) -> None:
        self.task, self._act, self._physics = task, act, physics

    @property
    def physics(self) -> Any:
        return self._physics or super().physics

    def distribution(self, observations: ArrayLike) -> Numbers:
        actions, chosen = task_named(self.task).actions, self._act(as_observations(observations, self.task))
        if actions.is_continuous:
            return np.column_stack([chosen, np.zeros(len(chosen))])
        return np.eye(len(actions.values))[chosen]


class OptimalPolicy(RulePolicy):
    """The best policy at one discount. It is also its own critic."""

    def __init__(self, task: str, solution: Solution) -> None:
        super().__init__(task, solution.action)
        self._solution = solution

    def value(self, observations: ArrayLike) -> Numbers:
        """The most discounted return that can be had: (n, observed) -> (n,)."""
        return self._solution.value(as_observations(observations, self.task))


@cache
def controller(task: str) -> Policy:
    """The task's classical or exact controller. `TASKS[task].controller.name` says which."""
    return RulePolicy(task, task_named(task).controller.act)


@lru_cache(maxsize=32)
def rival(task: str, physics: Any) -> Policy:
    """The same controller, to be played with the physics of the policy that it is held against."""
    return RulePolicy(task, task_named(task).controller.act, physics)


@lru_cache(maxsize=8)
def optimal_policy(task: str, gamma: float = 1.0) -> OptimalPolicy:
    """The task solved by value iteration. Give a run's γ to get the values that its critic aims for."""
    chosen = task_named(task)
    if chosen.optimum is None:
        raise Refusal(f"{chosen.title} has too many state variables to solve by value iteration.")
    return OptimalPolicy(task, chosen.optimum(Config(gamma=gamma).gamma))
