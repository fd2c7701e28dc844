"""Any task, as kernels see it. The type of `physics` picks the task's file while compiling."""

from typing import Any

from ..compute.jit import dispatched, inlined
from .task import CUT_OFF, RUNNING, State, terminated


@dispatched
def step(physics: Any, state: State, action: Any) -> Any:
    """The next state, the reward that Gymnasium pays, and RUNNING or how the episode ended."""


@dispatched
def observe(physics: Any, state: State) -> Any:
    """What a policy sees of a state."""


@inlined
def capped(outcome: int, length: int, max_steps: int) -> int:
    """An episode that is still running at the step cap is cut off."""
    return CUT_OFF if outcome == RUNNING and length >= max_steps else outcome


@inlined
def taught_reward(reward: float, outcome: int, unpaid_failure: bool) -> float:
    """The reward to learn from. Unlike Gymnasium, the textbook pays nothing for a step that fails."""
    return 0.0 if unpaid_failure and terminated(outcome) else reward
