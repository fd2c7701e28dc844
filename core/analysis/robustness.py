"""A policy's score when the world is changed under it."""

from typing import Any, NamedTuple

from ..experiments.evaluation import evaluate
from ..experiments.parallel import Watcher, spread
from ..experiments.policy import Policy
from ..tasks import TASKS
from .scores import mean_score
from .statistics import Estimate


class Disturbance(NamedTuple):
    label: str
    usual: float
    values: tuple[float, ...]


_CARTPOLE = {  # it copes with far more than a factor of two
    "half_length": ("Pole half-length (m)", (0.05, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4)),
    "pole_mass": ("Pole mass (kg)", (0.01, 0.1, 0.5, 1, 2, 4, 6, 8, 12)),
    "force": ("Push force (N)", (1, 2, 3, 5, 10, 20, 30, 45, 60)),
}
_FACTORS = (0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3)
_UNITS = {"gravity": "m/s²", "mass": "kg", "length": "m", "inertia": "kg m²", "torque": "N m"}
_NOISE = Disturbance(
    "Sensor noise (share of each variable's span)", 0, (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
)
_STARTS = Disturbance("Start width (± m, m/s, rad, rad/s)", 0.05, (0.01, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3))


def disturbances(task: str, physics: Any = None) -> dict[str, Disturbance]:
    """Each change that can be made to these physics, which are by default the task's own."""
    usual = (physics or TASKS[task].physics)._asdict()
    if task == "cartpole":
        physical = {
            name: Disturbance(label, usual[name], values) for name, (label, values) in _CARTPOLE.items()
        }
        return physical | {"noise": _NOISE, "start_width": _STARTS}

    def scaled(name: str) -> Disturbance:
        unit = _UNITS.get(name.rpartition("_")[2])
        label = name.replace("_", " ").capitalize() + f" ({unit})" * bool(unit)
        own = getattr(TASKS[task].physics, name)
        return Disturbance(label, usual[name], tuple(own * factor for factor in _FACTORS))

    return {name: scaled(name) for name in usual} | {"noise": _NOISE}


def robustness(policy: Policy, name: str, greedy: bool, *, watch: Watcher | None = None) -> list[Estimate]:
    """The mean return at each of one disturbance's values."""
    usual = policy.physics

    def at(value: float) -> Estimate:
        change: dict[str, Any] = {name: value}
        if name in usual._fields:
            change = {"physics": usual._replace(**change)}
        return mean_score(evaluate(policy, greedy=greedy, **change).returns, policy.task)

    return spread(at, disturbances(policy.task)[name].values, watch)
