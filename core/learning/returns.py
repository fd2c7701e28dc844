"""A batch of experience, and how much credit each of its steps deserves."""

import math

import numpy as np

from ..compute.jit import inlined, kernel
from ..nn.distributions import output_count
from ..nn.nets import CHUNK, Net, Records, forward, value
from ..tasks.task import CUT_OFF, RUNNING, Task


def step_type(task: Task) -> np.dtype:
    """One row of a batch. With several environments the rows take turns, so the step that follows
    row i is row i + envs."""
    action, outcome = ("f4", "i4") if task.actions.is_continuous else ("i2", "i2")
    return np.dtype(
        [
            ("inputs", "f4", len(task.observation)),  # the observation, as the networks see it
            ("next_inputs", "f4", len(task.observation)),  # where the action led, before any reset
            ("action", action),
            ("outcome", outcome),
            ("reward", "f4"),
            ("pi", "f4", output_count(task)),  # the distribution that the action was drawn from
            ("value", "f4"),
            ("next_value", "f4"),
            ("advantage", "f4"),
            ("target", "f4"),  # what the critic should have said
        ]
    )


@kernel
def estimate_values(critic: Net, batch: Records, envs: int, bootstrap_cutoff: bool) -> None:
    """Fill in V(state) and V(next state). After a termination there is no future, so that is 0."""
    for start in range(0, len(batch), CHUNK):
        chunk = batch[start : start + CHUNK]
        forward(critic, chunk.inputs, len(chunk))
        for row in range(len(chunk)):
            chunk[row].value = value(critic, row)

    for i in range(len(batch)):
        step = batch[i]
        if step.outcome == RUNNING and i + envs < len(batch):
            step.next_value = batch[i + envs].value
        elif step.outcome == RUNNING or (step.outcome == CUT_OFF and bootstrap_cutoff):
            forward(critic, batch[i:].next_inputs, 1)
            step.next_value = value(critic, 0)
        else:
            step.next_value = 0.0


@kernel
def estimate_advantages(batch: Records, envs: int, gamma: float, lam: float) -> None:
    """Generalised advantage estimation (Schulman et al., 2016), from the last step backwards.

        δₜ = rₜ + γ V(sₜ₊₁) − V(sₜ)        Aₜ = δₜ + γ λ Aₜ₊₁        targetₜ = Aₜ + V(sₜ)

    With λ = 0 the advantage is the TD(0) error. With λ = 1 the values in between cancel, so the
    target is the Monte Carlo return and the advantage is that return minus V(sₜ).
    """
    for last in range(max(len(batch) - envs, 0), len(batch)):  # each environment's last row
        advantage = 0.0
        for i in range(last, -1, -envs):
            step = batch[i]
            td_error = step.reward + gamma * step.next_value - step.value
            advantage = td_error + (gamma * lam if step.outcome == RUNNING else 0.0) * advantage
            step.advantage = advantage
            step.target = advantage + step.value


@inlined
def credit_rewards_to_go(batch: Records) -> None:
    """Credit each action with the return that followed it, Gₜ, with no V(s) subtracted."""
    for i in range(len(batch)):
        batch[i].advantage = batch[i].target


@kernel
def credit_whole_episodes(batch: Records) -> None:
    """Credit every action with its episode's return, G₀."""
    first = 0
    for i in range(len(batch)):
        batch[i].advantage = batch[first].target
        if batch[i].outcome != RUNNING:
            first = i + 1


@kernel
def add_earlier_rewards(batch: Records) -> None:
    """Also credit each action with what its episode had earned before it, which it cannot have caused."""
    earned = 0.0
    for i in range(len(batch)):
        batch[i].advantage += earned
        earned = earned + batch[i].reward if batch[i].outcome == RUNNING else 0.0


@kernel
def standardise(batch: Records, sample_deviation: bool) -> None:
    """Give the advantages mean 0 and standard deviation 1. One sample has neither, so it stays."""
    if len(batch) < 2:
        return
    first, total, squares = np.float64(batch[0].advantage), 0.0, 0.0
    for i in range(len(batch)):  # measured from the first, so that a large mean costs no precision
        total += batch[i].advantage - first
        squares += (batch[i].advantage - first) ** 2
    mean = first + total / len(batch)
    variance = (squares - total**2 / len(batch)) / (len(batch) - sample_deviation)
    scale = 1.0 / (math.sqrt(variance) + 1e-8)
    for i in range(len(batch)):
        batch[i].advantage = (batch[i].advantage - mean) * scale
