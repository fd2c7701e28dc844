"""Quantities over a plane of states. Every map is an array of (rows up the y axis, columns)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ..errors import Refusal
from ..experiments.evaluation import Episodes, evaluate, simulate
from ..experiments.experiment import Checkpoint, Experiment
from ..experiments.parallel import Watcher, spread
from ..experiments.policy import Critic, Numbers, Policy
from ..settings.config import Config
from ..tasks import TASKS, task_named
from ..tasks.cartpole import POLE_FELL
from ..tasks.task import CUT_OFF, States
from .controllers import OptimalPolicy
from .lqr import LinearPolicy

ANGLE, ANGULAR_VELOCITY = 2, 3  # in CartPole's state
SURVIVAL_REPEATS = 4
VALUE_REPEATS = 8
DATA_EPISODES, DATA_STEPS = 400, 3  # a cell has data if this many episodes spend this many steps in it
NEAR = 0.25  # of a variable's span: how far from its fixed value a state still counts as on the plane


@dataclass(frozen=True)
class Plane:
    """A grid over two state variables, with any others held fixed. `Plane.of` suits any task."""

    x: int = ANGLE
    y: int = ANGULAR_VELOCITY
    fixed: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)  # a whole state; its x and y are ignored
    cells: int = 41
    task: str = "cartpole"

    def __post_init__(self) -> None:
        count = len(task_named(self.task).state)
        if len(self.fixed) != count or self.x == self.y or not {self.x, self.y} <= set(range(count)):
            raise Refusal(f"A plane in {self.task} takes two of its {count} variables and a whole state.")

    @classmethod
    def of(cls, task: str, cells: int = 41) -> "Plane":
        """The task's two most telling variables, with the others at zero."""
        chosen = task_named(task)
        return cls(*chosen.plane, (0.0,) * len(chosen.state), cells, task)

    def edges(self, variable: int) -> Numbers:
        span = TASKS[self.task].spans[variable]
        return np.linspace(-span, span, self.cells + 1)

    def centres(self, variable: int) -> Numbers:
        edges = self.edges(variable)
        return (edges[1:] + edges[:-1]) / 2

    @property
    def states(self) -> States:
        """The centre of every cell, row by row."""
        states = np.tile(np.array(self.fixed, float), (self.cells, self.cells, 1))
        states[..., self.x], states[..., self.y] = np.meshgrid(self.centres(self.x), self.centres(self.y))
        return states.reshape(-1, len(self.fixed))

    @property
    def observations(self) -> Numbers:
        return TASKS[self.task].observe(self.states)

    def shaped(self, values: Numbers) -> Numbers:
        return values.reshape(self.cells, self.cells)

    def counts(self, states: States) -> Numbers:
        """How many of these states fall in each cell, whatever their other variables are."""
        return np.histogram2d(states[:, self.y], states[:, self.x], (self.edges(self.y), self.edges(self.x)))[
            0
        ]

    def check(self, policy: Policy) -> None:
        if policy.task != self.task:
            raise Refusal(f"The policy is for {policy.task}, and the plane is in {self.task}.")


def action(policy: Policy, plane: Plane) -> Numbers:
    """The mean action, in the units of the task's `actions.label` and within their range."""
    actions = TASKS[plane.task].actions
    if actions.is_continuous:
        return plane.shaped(policy.greedy_action(plane.observations).astype(float))
    return plane.shaped(policy.probabilities(plane.observations) @ actions.values)


def sigma(policy: Policy, plane: Plane) -> Numbers:
    """The spread of a continuous action."""
    return plane.shaped(policy.mean_and_sigma(plane.observations)[1])


def value(critic: Critic | OptimalPolicy, plane: Plane) -> Numbers:
    return plane.shaped(critic.value(plane.observations))


def has_data(policy: Policy, plane: Plane, *, watch: Watcher | None = None) -> Numbers:
    """1 where this policy goes when it samples, and so where its critic has data; 0 where the critic guesses.

    A state counts only if its other variables are near the plane's fixed values.
    """
    plane.check(policy)
    [states] = spread(lambda each: evaluate(each, DATA_EPISODES, record=True).steps["state"], [policy], watch)
    is_near = np.abs(states - plane.fixed) <= NEAR * np.array(TASKS[plane.task].spans)
    is_near[:, [plane.x, plane.y]] = True
    return (plane.counts(states[is_near.all(axis=1)]) >= DATA_STEPS).astype(float)


def _from_each_cell(
    policy: Policy, plane: Plane, repeats: int, watch: Watcher | None, config: Config | None = None
) -> list[Episodes]:
    plane.check(policy)
    starts = np.array_split(np.repeat(plane.states, repeats, axis=0), plane.cells // 3 + 1)
    cap = config.max_steps if config else None
    return spread(
        lambda i: simulate(policy, starts[i], max_steps=cap, seed=i, taught_by=config),
        range(len(starts)),
        watch,
    )


def survival(policy: Policy, plane: Plane, *, watch: Watcher | None = None) -> Numbers:
    """The mean return of sampled episodes that start in each cell: on CartPole, their length."""
    repeats = 1 if policy.is_deterministic else SURVIVAL_REPEATS
    parts = _from_each_cell(policy, plane, repeats, watch)
    return plane.shaped(np.concatenate([part.returns for part in parts]).reshape(-1, repeats).mean(axis=1))


def beyond_saving(plane: Plane) -> Numbers:
    """1 where CartPole's pole falls to one side even under a constant full push to catch it."""
    plane.check(LinearPolicy(np.zeros(4)))
    doomed = np.zeros(plane.cells**2, bool)
    for side in (-1.0, 1.0):
        episodes = simulate(LinearPolicy(np.zeros(4), side), plane.states)
        doomed |= (episodes.endings == POLE_FELL) & (side * episodes.final_states[:, ANGLE] > 0)
    return plane.shaped(doomed.astype(float))


class MeasuredValue(NamedTuple):
    mean: Numbers
    standard_error: Numbers


def measured_value(
    checkpoint: Checkpoint, config: Config, plane: Plane, *, watch: Watcher | None = None
) -> MeasuredValue:
    """The return from each cell as the critic is taught it: the same γ, step cap and cut-off."""
    returns = []
    for part in _from_each_cell(checkpoint.policy, plane, VALUE_REPEATS, watch, config):
        future = checkpoint.critic.value(TASKS[plane.task].observe(part.final_states))
        future *= (part.endings == CUT_OFF) & config.bootstrap_cutoff
        returns.append(part.discounted + config.gamma**part.lengths * future)
    table = np.concatenate(returns).reshape(-1, VALUE_REPEATS)
    return MeasuredValue(
        plane.shaped(table.mean(axis=1)), plane.shaped(table.std(axis=1, ddof=1) / VALUE_REPEATS**0.5)
    )


def _leanings(experiment: Experiment, episodes: int | None, plane: Plane, watch: Watcher | None) -> Numbers:
    """Each choice's probability, as (seeds, states, choices). A continuous action's choices are its signs.

    Each seed gives its checkpoint nearest to this many episodes, or its last one for None.
    """

    def leaning(checkpoints: tuple[Checkpoint, ...]) -> Numbers:
        nearest = (
            checkpoints[-1]
            if episodes is None
            else min(checkpoints, key=lambda c: abs(c.episodes - episodes))
        )
        pi = nearest.policy.distribution(observations)
        return ndtr(np.outer(pi[:, 0] / pi[:, 1], (-1, 1))) if TASKS[plane.task].actions.is_continuous else pi

    observations = plane.observations
    return np.array(spread(leaning, [run.checkpoints for run in experiment.runs], watch))


def agreement(
    experiment: Experiment, episodes: int | None, plane: Plane, *, watch: Watcher | None = None
) -> Numbers:
    """How much more often than by chance two different seeds take the same action (a κ in which
    chance makes every action equally likely). 1 if all are sure of one action; 0 for coin tosses, and for
    seeds that are sure but evenly split. A continuous action counts as the same if its sign is."""
    if len(experiment.runs) < 2:
        raise Refusal("Agreement needs at least two seeds.")
    leanings = _leanings(experiment, episodes, plane, watch)
    seeds, _, choices = leanings.shape
    alike = (leanings.sum(axis=0) ** 2 - (leanings**2).sum(axis=0)).sum(axis=1) / (seeds * (seeds - 1))
    return plane.shaped(np.clip((choices * alike - 1) / (choices - 1), 0, 1))
