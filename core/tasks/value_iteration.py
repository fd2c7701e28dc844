"""The best policy for a task with two state variables and one continuous action (Bellman, 1957).

    V(s) ← max over a of  r(s, a) + γ V(s′)

V is kept on a grid that covers every state, and is read between its points by interpolation.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .task import Numbers, State, Task

POINTS = 201, 161  # odd, so that the state (0, 0) is one of them
SOLVING_ACTIONS, ACTING_ACTIONS = 9, 41
TOLERANCE = 1e-3
_ROWS = 2048  # states at a time, which bounds the memory that a look ahead takes


class Solution:
    """The optimal action and value at discount `gamma`, for an episode with its whole cap to go."""

    def __init__(
        self, task: Task, step: Callable[..., Any], state_of: Callable[[Numbers], State], gamma: float
    ) -> None:
        """`step` takes arrays, and `state_of` turns observations back into states."""
        self._task, self._step, self._state_of, self.gamma = task, step, state_of, gamma
        axes = (np.linspace(-span, span, count) for span, count in zip(task.spans, POINTS, strict=True))
        grid = [each.ravel() for each in np.meshgrid(*axes, indexing="ij")]
        rewards, leads_to = self._outcomes(grid, SOLVING_ACTIONS)
        self._values: np.ndarray = np.zeros(len(grid[0]), np.float32)
        for _ in range(task.cap):
            before, self._values = self._values, self._backed_up(rewards, leads_to).max(axis=0)
            if np.abs(self._values - before).max() < TOLERANCE:
                break

    def action(self, observations: Numbers) -> Numbers:
        return self._actions(ACTING_ACTIONS)[self._look_ahead(observations).argmax(axis=0)]

    def value(self, observations: Numbers) -> Numbers:
        return self._look_ahead(observations).max(axis=0).astype(float)

    def _actions(self, count: int) -> Numbers:
        low, high = self._task.actions.values
        return np.linspace(low, high, count)

    def _look_ahead(self, observations: Numbers) -> Numbers:
        parts = np.array_split(observations, len(observations) // _ROWS + 1)
        outcomes = (self._outcomes(self._state_of(part), ACTING_ACTIONS) for part in parts)
        return np.hstack([self._backed_up(*each) for each in outcomes])

    def _backed_up(self, rewards: Numbers, leads_to: Any) -> Numbers:
        """r + γ V(s′), as (actions, states)."""
        return rewards + self.gamma * (leads_to @ self._values).reshape(rewards.shape)

    def _outcomes(self, state: Any, actions: int) -> tuple[Any, Any]:
        """Each action's reward in each state, and the matrix that takes V on the grid to V(s′)."""
        from scipy.sparse import csr_array

        after, rewards, _ = self._step(self._task.physics, state, self._actions(actions)[:, None])
        corners, shares = [], []
        for values, span, count in zip(after, self._task.spans, POINTS, strict=True):
            place = (values.ravel() / span + 1) / 2 * (count - 1)
            below = np.clip(place.astype(np.int32), 0, count - 2)
            corners.append((below, below + 1))
            shares.append((below + 1 - place, place - below))
        columns = np.column_stack([i * POINTS[1] + j for i in corners[0] for j in corners[1]])
        weights = np.column_stack([a * b for a in shares[0] for b in shares[1]]).astype(np.float32)
        rows = np.arange(0, weights.size + 1, 4, dtype=np.int32)
        matrix = csr_array((weights.ravel(), columns.ravel(), rows), (len(weights), np.prod(POINTS)))
        return rewards.astype(np.float32), matrix
