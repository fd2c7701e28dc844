"""What describes a task, for the learner, the pages and the analyses."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compute.portable import portable

Numbers = NDArray[np.float64]
States = Numbers  # one state to a row
State = tuple[float, ...]

# What came of a step. A task numbers its own endings with 1 and 2.
RUNNING, CUT_OFF = 0, 3
DEGREES = 180 / math.pi


@portable
def terminated(outcome: int) -> bool:
    """Whether the task itself ended the episode, so that it has no future."""
    return (outcome != RUNNING) & (outcome != CUT_OFF)


class Variable(NamedTuple):
    """One number of the state."""

    name: str
    unit: str  # as it is shown
    span: float  # about the most that it reaches, in SI units; maps run over ± this
    start: float  # an episode starts uniform in ± this
    shown: float = 1.0  # shown units to one SI unit

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})"

    def text(self, value: float, form: str = "g") -> str:
        """A value in SI units as it stands in a sentence, such as "pole angle 3°"."""
        return f"{self.name.lower()} {value * self.shown:{form}} {self.unit}".replace(" °", "°")


class Observed(NamedTuple):
    """One number of the observation."""

    name: str
    scale: float  # what `scale_inputs` multiplies it by. Saved files depend on it.


class Actions(NamedTuple):
    """A few choices, or any number from the first of `values` to the last."""

    label: str  # of `values`, with their unit
    values: tuple[float, ...]
    names: tuple[str, ...] = ()  # of the choices

    @property
    def is_continuous(self) -> bool:
        return not self.names

    @property
    def lower_label(self) -> str:
        """As it stands in a sentence. The unit keeps its capitals."""
        return self.label[0].lower() + self.label[1:]


class Drawing(NamedTuple):
    """A task as rods between joints, in metres, with y upwards."""

    joints: Callable[[States], Numbers]  # (n, state) -> (n, joints, 2), from the base outwards
    view: tuple[float, float, float, float]  # left, right, bottom, top
    marks: Mapping[str, float]  # limits and goals


class Controller(NamedTuple):
    """A way to act that needs no learning."""

    name: str
    act: Callable[[Numbers], NDArray[Any]]  # observations (n, observed) -> n actions


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    title: str
    env_id: str  # in Gymnasium
    summary: str
    score_label: str

    physics: Any  # a NamedTuple of constants. Kernels find `step` and `observe` in its class's file.
    observer: Callable[..., State]
    state: tuple[Variable, ...]
    observation: tuple[Observed, ...]
    actions: Actions
    time_step: float  # seconds
    cap: int  # steps
    shortest_episode: int  # that can end by itself, or fewer; it sizes a result
    endings: Mapping[int, str]  # by outcome

    threshold: float | None  # Gymnasium's, if it has one
    solved: float  # the mean of 20 training episodes that counts as solved
    random_mean: float  # of an episode's return under uniformly random actions
    random_spread: float  # its standard deviation
    best_return: float  # about the best mean that any policy reaches
    return_range: tuple[float, float]  # of one episode within the cap

    plane: tuple[int, int]  # the two state variables that say the most
    drawing: Drawing
    controller: Controller
    defaults: Mapping[str, Any]  # the settings whose default is this task's own, besides the cap
    step_seconds: float  # roughly, on one core
    positive: tuple[str, ...]  # the constants that the physics divides by
    can_fail: bool = False  # whether terminating is bad
    start_type: type = np.float64  # Gymnasium rounds a start to this
    optimum: Callable[[float], Any] | None = None  # γ -> a `value_iteration.Solution`

    @property
    def can_terminate(self) -> bool:
        return len(self.endings) > 1

    @property
    def spans(self) -> State:
        return tuple(float(each.span) for each in self.state)

    @property
    def start_widths(self) -> State:
        return tuple(float(each.start) for each in self.state)

    def reset(self, seed: int, width: float | None = None) -> Numbers:
        """The state that Gymnasium's `reset(seed=seed)` gives, or one from a box of another width."""
        widths = np.array(self.start_widths) if width is None else np.full(len(self.state), width)
        return np.random.default_rng(seed).uniform(-widths, widths).astype(self.start_type).astype(float)

    def observe(self, states: ArrayLike) -> Numbers:
        """What a policy sees in each of these states: (n, state) -> (n, observed)."""
        return np.column_stack(self.observer(self.physics, np.array(states, float, ndmin=2).T))

    def __repr__(self) -> str:
        return f"TASKS[{self.name!r}]"
