"""Changes to a task's constants, for training and evaluation alike."""

import re
from typing import Any

from ..errors import Refusal
from ..tasks.task import Task

Changes = tuple[tuple[str, float], ...]  # the constants that differ from the task's own, in its order


def physics_changes(task: Task, physics: Any) -> Changes:
    """Check whole physics, a mapping of constants, or text such as `gravity:3.7+force:5`."""
    usual = task.physics._asdict()
    if type(physics) is type(task.physics):
        physics = physics._asdict()
    elif isinstance(physics, str):
        parts = [] if physics.lower() in ("off", "none") else re.split(r"[\s,+]+(?=[^\W\d])", physics.strip())
        physics = [part.split(":") for part in parts if part]
    try:
        given = {name: float(number) for name, number in dict(physics or ()).items()}
    except (TypeError, ValueError, OverflowError):
        raise Refusal(
            f"physics for {task.title} must be like TASKS[{task.name!r}].physics, or changes such as "
            f"gravity:5, not {physics!r:.80}."
        ) from None
    for name, number in given.items():
        if name not in usual:
            raise Refusal(f"{task.title}'s physics has no {name!s:.40}. It has {', '.join(usual)}.")
        if not (low := 1e-3 if name in task.positive else 0) <= number <= 1000:
            raise Refusal(f"{name} must be from {low:g} to 1000, not {number}.")
    return tuple((name, given[name]) for name in usual if given.get(name, usual[name]) != usual[name])


def changed_physics(task: Task, changes: Changes) -> Any:
    return task.physics._replace(**dict(changes))
