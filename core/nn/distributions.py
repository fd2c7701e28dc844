"""How a network's outputs become an action: all that the algorithms know about actions.

`categorical.py` and `gaussian.py` each define these functions, and the type of `distribution`
picks between them while compiling. `outputs` is one state's row of the network's outputs, and `pi`
is π(·|s) in plain numbers: each action's probability, or the mean and σ.
"""

from typing import Any

from ..compute.jit import dispatched
from ..compute.simd import Floats
from ..compute.streams import Streams
from ..tasks.task import Task
from .categorical import Categorical
from .gaussian import Gaussian

Distribution = Categorical | Gaussian


def distribution_for(task: Task, learns_sigma: bool = True) -> Distribution:
    if task.actions.is_continuous:
        return Gaussian(learns_sigma)
    return Categorical(task.actions.values)


def output_count(task: Task) -> int:
    return 2 if task.actions.is_continuous else len(task.actions.values)


@dispatched
def describe(distribution: Distribution, outputs: Floats, pi: Floats) -> None:
    """Fill in `pi`."""


@dispatched
def sample(distribution: Distribution, outputs: Floats, streams: Streams, index: int) -> Any:
    """A random action."""


@dispatched
def mode(distribution: Distribution, outputs: Floats) -> Any:
    """The likeliest action."""


@dispatched
def log_probability(distribution: Distribution, pi: Floats, action: Any) -> Any:
    """log π(a|s)."""


@dispatched
def log_probability_slope(
    distribution: Distribution, outputs: Floats, pi: Floats, action: Any, k: int
) -> Any:
    """∂ log π(a|s) / ∂ outputs[k]."""


@dispatched
def ratio(distribution: Distribution, pi: Floats, old_pi: Floats, action: Any) -> Any:
    """π(a|s) / π_old(a|s)."""


@dispatched
def entropy(distribution: Distribution, pi: Floats) -> Any:
    """The mean of −log π(a|s) over actions, in nats."""


@dispatched
def entropy_slope(distribution: Distribution, outputs: Floats, pi: Floats, k: int) -> Any:
    """∂ entropy / ∂ outputs[k]."""
