"""What the reader needs to know about each task, and which environment a log names."""

import re
from itertools import islice
from typing import NamedTuple

from ... import tasks
from ...errors import Refusal
from .names import words
from .table import MAX_LINES, Table


class Scoring(NamedTuple):
    """What a task's scores look like."""

    name: str
    env: str  # Gymnasium's name, without its version
    lowest: float  # the range of a return, with room for an ignored time limit
    highest: float
    whole: bool  # whether one episode's return is a whole number
    length: int | None  # an episode's steps, where they are not the size of its return

    @property
    def scores_length(self) -> bool:
        return self.lowest >= 0


def scoring_of(name: str) -> Scoring:
    """A task that can end by itself pays ±1 a step."""
    task = tasks.task_named(name)
    lowest, highest = (0, 10**6) if task.can_fail else (-(10**6), 0)
    length = None if task.can_terminate else task.cap
    return Scoring(task.name, task.env_id.rpartition("-v")[0], lowest, highest, task.can_terminate, length)


_EVERY = [scoring_of(name) for name in tasks.TASKS]

_GYMNASIUM = re.compile(
    r"CartPole|Acrobot|Pendulum|MountainCar|LunarLander|BipedalWalker|CarRacing|FrozenLake|CliffWalking|Taxi"
    r"|Blackjack|Hopper|Cheetah|Walker2d|Humanoid|Swimmer|Reacher|Pusher|^Ant|Pong|Breakout|NoFrameskip"
)


def named_in(text: str) -> tuple[str, ...]:
    """The ids such as "CartPole-v1" that are Gymnasium's own, or that the text calls an environment."""
    found: dict[str, None] = {}
    for version in islice(re.finditer(r"-v[0-9]{1,2}(?![0-9])", text), MAX_LINES):
        before = text[max(version.start() - 60, 0) : version.start()]
        name = re.split(r"[^A-Za-z0-9]", before)[-1]
        name = re.sub(r"^[a-z0-9]*[A-Z]*(?=[A-Z][a-z])", "", name)  # as in "ppoCartPole-v1"
        if name + version[0] not in found and (
            _GYMNASIUM.search(name) or re.search(r"(?i)env(ironment|.?id|.?name)?\W+[\w/-]+$", before)
        ):
            found[name + version[0]] = None
    return tuple(found)


def is_of(env_id: str, task: Scoring) -> bool:
    return env_id.rpartition("-v")[0].lower() == task.env.lower()


def checked_env_id(env_ids: tuple[str, ...], task: Scoring) -> str | None:
    """The task's own id among those that a log names. A log that names only others is refused."""
    own = next((env_id for env_id in env_ids if is_of(env_id, task)), None)
    if env_ids and not own:
        hint = "".join(f" Choose the task {other.name}." for other in _EVERY if is_of(env_ids[0], other))
        raise Refusal(f"This is a log of {env_ids[0]}, not of {task.env}.{hint}")
    return own


def drop_other_tasks(table: Table, task: Scoring) -> None:
    """Where a column says which environment each row is of, keep only the task's rows."""
    if len(table.env_ids) < 2:
        return
    for name, cells in table.columns.items():
        if set(words(name)) & {"env", "environment", "task", "game"} and cells.nunique() <= 100:
            own = cells.index[cells.isin([label for label in cells.unique() if is_of(str(label), task)])]
            if len(own):
                table.keep_rows(own)
                return


def sign_hint(task: Scoring) -> str:
    others = [other.name for other in _EVERY if other.scores_length != task.scores_length]
    return f"If it is another task's log, choose {' or '.join(others)}."
