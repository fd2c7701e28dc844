"""Policies and critics as users meet them: raw observations in, as Gymnasium gives them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compute.jit import kernel
from ..compute.simd import Floats
from ..compute.views import read_row
from ..errors import Refusal
from ..nn.distributions import Distribution, describe, distribution_for
from ..nn.nets import CHUNK, Net, forward, scale_inputs
from ..nn.weights import Architecture
from ..settings.physics import changed_physics
from ..tasks import task_named
from .result import Frame, Picture, Result, marked

Numbers = NDArray[np.float64]


def as_rows(values: ArrayLike, width: int, noun: str) -> Numbers:
    """Check numbers before compiled code, which checks nothing, reads them."""
    try:
        rows = np.array(values, np.float64, order="C", ndmin=2)
    except (TypeError, ValueError):
        raise Refusal(f"{noun} must be numbers, {width} to a row.") from None
    if rows.shape[1:] != (width,):
        raise Refusal(f"{noun} must have the shape (n, {width}), not {np.shape(values)}.")
    if not (np.abs(rows) <= 1e6).all():
        raise Refusal(f"{noun} must be finite and within ±1,000,000; some are NaN or larger.")
    return rows


def as_observations(values: ArrayLike, task: str) -> Numbers:
    chosen = task_named(task)
    return as_rows(values, len(chosen.observation), f"{chosen.title}'s observations")


class Policy(Result):
    """Anything that can act in a task. Define `task` and `distribution` or, on CartPole, `prob_right`."""

    task = "cartpole"
    mistake: str | None = None  # that it was trained with

    @property
    def about(self) -> str:
        return f"acts in {task_named(self.task).title}"

    def chart(self) -> Picture:
        """A map of its action over the two state variables that say the most."""
        from ..charts import notebook

        return notebook.of_map(self, self)

    def frame(self) -> Frame:
        """A row for each cell of that map."""
        from ..files import tables

        return tables.of_map(self)

    @property
    def physics(self) -> Any:
        """The constants that it is played with, unless others are asked for."""
        return task_named(self.task).physics

    @property
    def is_deterministic(self) -> bool:
        """Whether it leaves nothing to chance, so that sampled and greedy play are the same."""
        return False

    def distribution(self, observations: ArrayLike) -> Numbers:
        """A row for each observation: every action's probability, or a continuous action's mean and σ."""
        if type(self).prob_right is Policy.prob_right:
            raise Refusal(f"{type(self).__name__} must define distribution or prob_right.")
        right = np.ravel(self.prob_right(observations)).astype(float)
        return np.column_stack([1 - right, right])

    def greedy_distribution(self, observations: ArrayLike) -> Numbers:
        """What greedy play goes by."""
        return self.distribution(observations)

    def probabilities(self, observations: ArrayLike) -> Numbers:
        """Each action's probability: (n, observed) -> (n, actions)."""
        if task_named(self.task).actions.is_continuous:
            raise Refusal(f"The action in {self.task} is continuous. Use mean_and_sigma.")
        return self.distribution(observations)

    def mean_and_sigma(self, observations: ArrayLike) -> tuple[Numbers, Numbers]:
        """A continuous action's mean and standard deviation, before the task holds it to its range."""
        if not task_named(self.task).actions.is_continuous:
            raise Refusal(f"The actions in {self.task} are a few choices. Use probabilities.")
        mean, sigma = self.distribution(observations).T
        return mean, sigma

    def prob_right(self, states: ArrayLike) -> Numbers:
        """CartPole's P(push right), for raw states of shape (n, 4)."""
        if self.task != "cartpole":
            raise Refusal(f"prob_right is for cartpole. In {self.task}, use probabilities or mean_and_sigma.")
        return self.distribution(states)[:, 1]

    def greedy_action(self, observations: ArrayLike) -> NDArray[Any]:
        """The likeliest actions, as Gymnasium's `step` takes them: integers (n,), or floats (n, 1)."""
        actions, pi = task_named(self.task).actions, self.greedy_distribution(observations)
        if actions.is_continuous:
            return pi[:, :1].clip(actions.values[0], actions.values[-1]).astype(np.float32)
        return pi.argmax(axis=1)


@kernel
def predict(net: Net, observations: Numbers, out: Floats) -> None:
    """The network's outputs for each observation."""
    for start in range(0, len(observations), CHUNK):
        rows = min(CHUNK, len(observations) - start)
        for row in range(rows):
            scale_inputs(net, read_row(observations, start + row, net.input_scale), net.inputs[row])
        forward(net, net.inputs, rows)
        for k in range(out.shape[1]):
            for row in range(rows):
                out[start + row, k] = net.outputs[row, k]


@kernel
def _describe_each(distribution: Distribution, outputs: Floats, pis: Floats) -> None:
    for row in range(len(outputs)):
        describe(distribution, outputs[row], pis[row])


@dataclass(frozen=True, eq=False, repr=False)
class Network(Result):
    architecture: Architecture
    weights: Floats
    mistake: str | None = None  # that it was trained with

    def __post_init__(self) -> None:
        if np.shape(self.weights) != (self.architecture.weight_count,):
            raise Refusal(f"This network takes {self.architecture.weight_count} weights in one flat array.")

    @property
    def task(self) -> str:
        return self.architecture.task

    @property
    def about(self) -> str:
        layers = "-".join(map(str, self.architecture.sizes))
        return marked(f"a {layers} network for {task_named(self.task).title}", self.mistake)

    def compiled(self) -> Net:
        return self.architecture.build(self.weights)

    def outputs(self, observations: ArrayLike) -> Floats:
        rows = as_observations(observations, self.task)
        out = np.empty((len(rows), self.architecture.sizes[-1]), np.float32)
        predict(self.compiled(), rows, out)
        return out


class NetPolicy(Network, Policy):  # type: ignore[override]
    """A policy that was trained here."""

    @property
    def physics(self) -> Any:
        return changed_physics(task_named(self.task), self.architecture.physics)

    def distribution(self, observations: ArrayLike) -> Numbers:
        outputs = self.outputs(observations)
        pis = np.empty_like(outputs)
        _describe_each(distribution_for(task_named(self.task)), outputs, pis)
        return pis.astype(float)


class Critic(Network):
    def value(self, observations: ArrayLike) -> Numbers:
        """The expected discounted return: (n, observed) -> (n,)."""
        return self.outputs(observations)[:, 0].astype(float) * self.architecture.output_scale

    def chart(self) -> Picture:
        """A map of its value over the two state variables that say the most."""
        from ..charts import notebook

        return notebook.of_map(self, self)

    def frame(self) -> Frame:
        """A row for each cell of that map."""
        from ..files import tables

        return tables.of_map(self)
