"""The recorder's file, read as input that may be damaged or false. docs/check.md lays it out."""

import json
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field
from safetensors import SafetensorError

from ..errors import Refusal
from ..files.disk import Source, read_bytes

FORMAT, VERSION = "polelab-trace", "1"
MAX_TRACE_BYTES = 40_000_000
MAX_HEADER_BYTES = 1_000_000
MAX_STEPS = 100_000
MAX_GRADIENTS = 200_000

_Count = Annotated[int, Field(ge=0, le=10**9)]
_Text = Annotated[str, Field(max_length=300)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Mark(_Strict):
    """Something that a line of the program did, and the networks that it did it to."""

    what: _Text
    of: _Text
    detail: _Text
    file: _Text
    cell: _Count
    line: _Count
    code: _Text


class Head(_Strict):
    """A linear layer, and what became of its gradients."""

    role: Literal["distribution", "policy", "mean", "spread", "value", "hidden"]
    backwards: _Count
    updates: _Count
    moves: _Count
    stale: _Count  # updates before which the last one's gradient was not cleared
    lost: _Count  # gradients that were cleared unused
    changed: bool = False
    left_out: _Count = 0  # parameters behind it that no optimiser holds
    ascends: bool = False
    optimiser: _Text = ""
    rate: float = 0.0
    epsilon: float = 0.0
    widths: Annotated[tuple[_Count, ...], Field(max_length=20)] = ()
    first_updates: _Count = 0  # in the first batch


class Facts(_Strict):
    program: _Text
    stopped: Literal["enough", "mid-batch", "ended", "steps", "time", "size", "spaces"]
    choices: _Count  # discrete actions, or 0
    dimensions: _Count  # numbers in an action
    heads: Annotated[tuple[Head, ...], Field(max_length=5000)]
    marks: Annotated[tuple[Mark, ...], Field(max_length=500)]
    environment: _Text = ""
    step_cap: _Count | None = None
    spaces: _Text = ""
    activation: _Text = ""
    huber: bool = False
    max_grad_norm: float | None = None

    def marked(self, *whats: str, of: tuple[str, ...] = ()) -> Mark | None:
        """The first mark of the first of these kinds that has one."""
        found = (m for what in whats for m in self.marks if m.what == what and (not of or m.of in of))
        return next(found, None)

    def heads_of(self, *roles: str) -> list[Head]:
        return [head for head in self.heads if head.role in roles]


class Steps(NamedTuple):
    """A row for each step of each environment. One clock runs through all three tables."""

    stream: NDArray
    clock: NDArray
    seen: NDArray
    action: NDArray
    reward: NDArray
    reached: NDArray
    failed: NDArray
    cut: NDArray
    last: NDArray  # a reset came next
    idle: NDArray  # this step only reset a vector environment


class Passes(NamedTuple):
    """A row for each state that went through a head."""

    clock: NDArray
    head: NDArray
    state: NDArray
    output: NDArray  # logits, a value, or a Gaussian's means and standard deviations


class Gradients(NamedTuple):
    """A row for each gradient that reached a pass and was then used by an optimiser."""

    row: NDArray
    update: NDArray
    value: NDArray
    picked: NDArray  # the action whose probability the loss took, or NaN if that could not be seen


@dataclass(frozen=True, eq=False)
class Trace:
    facts: Facts
    steps: Steps
    passes: Passes
    gradients: Gradients

    def of_role(self, *roles: str) -> NDArray:
        """Which passes went through a head with one of these roles."""
        return np.array([head.role in roles for head in self.facts.heads], bool)[self.passes.head]


def read_trace(source: Source) -> Trace:
    data = read_bytes(source, MAX_TRACE_BYTES, "a trace")
    size = int.from_bytes(data[:8], "little")
    if size > MAX_HEADER_BYTES or f'"{FORMAT}"'.encode() not in data[8 : 8 + size]:
        raise Refusal(
            "This is not a trace. Run the recorder on your program, and give the file that it writes."
        )
    try:
        about = json.loads(data[8 : 8 + size])["__metadata__"]
        if about["version"] != VERSION:
            raise Refusal("This trace comes from a later recorder. Update Pole Lab, or record it again.")
        return _checked(Facts.model_validate_json(about["facts"]), safetensors.numpy.load(data))
    except Refusal:
        raise
    except (SafetensorError, ValueError, KeyError, TypeError, IndexError, RecursionError):
        raise Refusal("The trace is damaged. Record it again.") from None


def _checked(facts: Facts, arrays: dict[str, NDArray]) -> Trace:
    observed = arrays["step.seen"].shape[1] if "step.seen" in arrays else 0
    observed = arrays["pass.state"].shape[1] if "pass.state" in arrays else observed
    outputs, actions = facts.choices or 2 * facts.dimensions, facts.dimensions
    widths = {"seen": observed, "reached": observed, "state": observed, "action": actions}
    widths |= {"picked": actions, "output": outputs, "value": outputs}

    def table(prefix: str, names: tuple[str, ...]) -> list[NDArray]:
        count, columns = len(arrays.get(f"{prefix}.{names[0]}", ())), []
        for name in names:
            shape = (count, widths[name]) if name in widths else (count,)
            kind = np.dtype("f4" if name in widths or name == "reward" else "i4")
            column = arrays[f"{prefix}.{name}"] if count else np.zeros(shape, kind)
            if column.shape != shape or column.dtype != kind or (count and not column.size):
                raise ValueError(name)
            columns.append(column != 0 if name in ("failed", "cut", "last", "idle") else column)
        return columns

    steps, passes = Steps(*table("step", Steps._fields)), Passes(*table("pass", Passes._fields))
    gradients = Gradients(*table("gradient", Gradients._fields))
    if len(steps.clock) > MAX_STEPS or len(gradients.row) > MAX_GRADIENTS:
        raise Refusal(f"The limit for a trace is {MAX_STEPS:,} steps and {MAX_GRADIENTS:,} gradients.")
    if not (
        _are_below(passes.head, len(facts.heads))
        and _are_below(gradients.row, len(passes.head))
        and all(np.all(clock[1:] >= clock[:-1]) for clock in (steps.clock, passes.clock, gradients.update))
        and (not facts.choices or facts.dimensions == 1)
    ):
        raise ValueError("the tables disagree")
    return Trace(facts, steps, passes, gradients)


def _are_below(values: NDArray, end: int) -> bool:
    return bool(np.all((values >= 0) & (values < end)))
