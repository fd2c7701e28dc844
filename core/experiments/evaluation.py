"""Play episodes without learning. Scores, replays and maps all come from `simulate`."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compute.jit import kernel
from ..compute.simd import Floats
from ..compute.streams import Streams, new_streams, normal
from ..compute.views import read_row, write_row
from ..errors import Refusal
from ..nn.distributions import Distribution, describe, distribution_for, mode, output_count, sample
from ..nn.nets import Net, Records
from ..settings.config import EVALUATION_EPISODES, MAX_HORIZON, Config, whole_number
from ..settings.notation import counted
from ..settings.physics import changed_physics, physics_changes
from ..tasks import compiled, task_named
from ..tasks.task import RUNNING, State, States, Task
from .policy import NetPolicy, Numbers, Policy, as_rows, predict
from .result import Frame, Picture, Result, marked

MAX_EPISODES = 10_000
MAX_RECORDED_STEPS = 5_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Episodes(Result):
    task: str
    returns: Numbers  # as Gymnasium would report them
    lengths: NDArray[np.int64]
    endings: NDArray[np.int64]  # keys of the task's `endings`
    final_states: States
    discounted: Numbers  # the returns as `simulate`'s `taught_by` counts them
    trails: Records  # (episodes, max_steps), if they were recorded
    greedy: bool = False
    mistake: str | None = None  # that the policy was trained with

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    def trail(self, episode: int) -> Records:
        """Each step of one recorded episode: its `state`, `pi` there, the `action` and its `reward`.

        `pi` is a row of `Policy.distribution`. A continuous action is as it was drawn.
        """
        if not len(self.trails):
            raise Refusal("These episodes were not recorded. Play them with record=True.")
        return self.trails[episode, : self.lengths[episode]]

    @property
    def steps(self) -> Records:
        """Every episode's `trail`, one after another."""
        return np.concatenate([self.trail(i) for i in range(len(self.lengths))])

    @property
    def about(self) -> str:
        played = f"{counted(len(self.returns), 'episode')} of {task_named(self.task).title}"
        scores = f"mean {self.mean:,.0f}, from {self.returns.min():,.0f} to {self.returns.max():,.0f}"
        return marked(f"{played}, {'greedy' if self.greedy else 'sampled'} actions; {scores}", self.mistake)

    def chart(self) -> Picture:
        """A histogram of the scores."""
        from ..charts import notebook

        return notebook.of_episodes(self)

    def frame(self, rows: str = "episodes") -> Frame:
        """A row for each of the "episodes" or, if they were recorded, of their "steps"."""
        from ..files import tables

        return tables.of_episodes(self, rows)


@cache
def _moment_type(task: Task) -> np.dtype:
    action = "f4" if task.actions.is_continuous else "i4"
    state, pi = ("state", "f8", len(task.state)), ("pi", "f4", output_count(task))
    return np.dtype([state, pi, ("action", action), ("reward", "f4")], align=True)


class _Fleet(NamedTuple):
    """Episodes that advance in step with each other."""

    states: States
    returns: Numbers
    discounted: Numbers
    lengths: NDArray[np.int64]
    endings: NDArray[np.int64]
    trails: Records
    running: NDArray[np.uint64]  # the episodes still under way, packed at the front; unsigned is quicker
    sensed: States  # one row, for a state with the sensor's errors
    seen: Numbers  # what the policy sees in each running episode
    outputs: Floats  # and its answer, as a network would give it
    actions: NDArray[Any]
    action_streams: Streams
    noise_streams: Streams
    physics: Any
    distribution: Distribution
    spans: State
    noise: float
    greedy: bool
    max_steps: int
    gamma: float
    unpaid_failure: bool


@kernel
def _look(fleet: _Fleet, count: int) -> None:
    for row in range(count):
        episode = fleet.running[row]
        state = read_row(fleet.states, episode, fleet.spans)
        if fleet.noise:
            for i in range(len(state)):
                fleet.sensed[0, i] = state[i] + fleet.noise * fleet.spans[i] * normal(
                    fleet.noise_streams, episode
                )
            state = read_row(fleet.sensed, 0, fleet.spans)
        write_row(fleet.seen[row], compiled.observe(fleet.physics, state))


@kernel
def _advance(fleet: _Fleet, count: int, discount: float) -> int:
    """One step of each running episode. Returns how many are still running."""
    for row in range(count):  # a loop of its own, so that the draws overlap
        if fleet.greedy:
            fleet.actions[row] = mode(fleet.distribution, fleet.outputs[row])
        else:
            fleet.actions[row] = sample(
                fleet.distribution, fleet.outputs[row], fleet.action_streams, fleet.running[row]
            )
    remaining = 0
    for row in range(count):
        episode, action = fleet.running[row], fleet.actions[row]
        before = read_row(fleet.states, episode, fleet.spans)
        state, reward, outcome = compiled.step(fleet.physics, before, action)
        if len(fleet.trails):
            moment = fleet.trails[episode, fleet.lengths[episode]]
            write_row(moment.state, before)
            describe(fleet.distribution, fleet.outputs[row], moment.pi)
            moment.action, moment.reward = action, reward
        write_row(fleet.states[episode], state)
        fleet.lengths[episode] += 1
        fleet.returns[episode] += reward
        fleet.discounted[episode] += discount * compiled.taught_reward(reward, outcome, fleet.unpaid_failure)
        fleet.endings[episode] = compiled.capped(outcome, fleet.lengths[episode], fleet.max_steps)
        if fleet.endings[episode] == RUNNING:
            fleet.running[remaining] = episode
            remaining += 1
    return remaining


@kernel
def _play_net(fleet: _Fleet, net: Net) -> None:
    count, discount = len(fleet.states), 1.0
    while count:
        _look(fleet, count)
        predict(net, fleet.seen[:count], fleet.outputs)
        count = _advance(fleet, count, discount)
        discount *= fleet.gamma


def _play_any(fleet: _Fleet, policy: Policy, task: Task) -> None:
    count, discount = len(fleet.states), 1.0
    ask = policy.greedy_distribution if fleet.greedy else policy.distribution
    logs = slice(1 if task.actions.is_continuous else 0, None)  # a network gives log σ, or logits
    while count:
        _look(fleet, count)
        pi = np.array(ask(fleet.seen[:count]), float)
        if pi.shape != (shape := fleet.outputs[:count].shape):
            raise Refusal(f"The policy's distribution must have the shape {shape}, not {pi.shape}.")
        if np.isnan(pi).any():
            raise Refusal("The policy's distribution holds NaN.")
        pi[:, logs] = np.log(np.maximum(pi[:, logs], 1e-30))
        fleet.outputs[:count] = pi
        count = _advance(fleet, count, discount)
        discount *= fleet.gamma


def _task_of(policy: Policy) -> Task:
    if not isinstance(policy, Policy):
        raise Refusal(f"policy must be a Policy, such as run.policy, not a {type(policy).__name__}.")
    return task_named(policy.task)


def _check_range(name: str, number: float, low: float, high: float) -> None:
    if not low <= number <= high:
        raise Refusal(f"{name} must be from {low:g} to {high:g}, not {number}.")


def simulate(
    policy: Policy,
    starts: ArrayLike,
    *,
    greedy: bool = False,
    physics: Any = None,
    noise: float = 0.0,
    max_steps: int | None = None,
    record: bool = False,
    seed: int = 0,
    taught_by: Config | None = None,
) -> Episodes:
    """Play one episode from each starting state, for up to the task's cap or `max_steps`.

    `noise` is the standard deviation of the sensor's error, as a share of each variable's span.
    Episode i gets the same random numbers however many others are played, and none that training uses.
    """
    task = _task_of(policy)
    _check_range("noise", noise, 0, 1000)
    max_steps = whole_number("max_steps", task.cap if max_steps is None else max_steps, 1, MAX_HORIZON)
    states = as_rows(starts, len(task.state), f"{task.title}'s states")
    count = len(states)
    if record and count * max_steps > MAX_RECORDED_STEPS:
        raise Refusal(
            f"Recording {count:,} episodes of {max_steps:,} steps is past the limit of "
            f"{MAX_RECORDED_STEPS:,} steps."
        )
    actions, errors = np.random.SeedSequence(seed, spawn_key=(100,)).spawn(2)
    fleet = _Fleet(
        states,
        returns=np.zeros(count),
        discounted=np.zeros(count),
        lengths=np.zeros(count, np.int64),
        endings=np.zeros(count, np.int64),
        trails=np.zeros((count if record else 0, max_steps), _moment_type(task)),
        running=np.arange(count, dtype=np.uint64),
        sensed=np.zeros((1, len(task.state))),
        seen=np.zeros((count, len(task.observation))),
        outputs=np.zeros((count, output_count(task)), np.float32),
        actions=np.zeros(count, _moment_type(task)["action"]),
        action_streams=new_streams(actions, count),
        noise_streams=new_streams(errors, count),
        physics=policy.physics if physics is None else changed_physics(task, physics_changes(task, physics)),
        distribution=distribution_for(task),
        spans=task.spans,
        noise=float(noise),
        greedy=bool(greedy or policy.is_deterministic),
        max_steps=max_steps,
        gamma=float(taught_by.gamma if taught_by else 1),
        unpaid_failure=bool(taught_by and taught_by.unpaid_failure),
    )
    if isinstance(policy, NetPolicy):
        _play_net(fleet, policy.compiled())
    else:
        _play_any(fleet, policy, task)
    return Episodes(
        task.name,
        fleet.returns,
        fleet.lengths,
        fleet.endings,
        fleet.states,
        fleet.discounted,
        fleet.trails,
        fleet.greedy,
        policy.mistake,
    )


@lru_cache(maxsize=16)
def _starts(task: Task, episodes: int, width: float | None) -> States:
    return np.array([task.reset(seed, width) for seed in range(episodes)])


def evaluate(
    policy: Policy,
    episodes: int = EVALUATION_EPISODES,
    greedy: bool = False,
    *,
    physics: Any = None,
    noise: float = 0.0,
    start_width: float | None = None,
    max_steps: int | None = None,
    record: bool = False,
) -> Episodes:
    """Play episodes of the policy's task, each for up to the task's cap or `max_steps`.

    Episode i starts where Gymnasium's `reset(seed=i)` does.
    """
    task = _task_of(policy)
    if start_width is not None:
        _check_range("start_width", start_width, 0, task.spans[0])
    starts = _starts(task, whole_number("episodes", episodes, 1, MAX_EPISODES), start_width)
    return simulate(
        policy, starts, greedy=greedy, physics=physics, noise=noise, max_steps=max_steps, record=record
    )
