"""What a stranger's model means by its outputs, going by their names and their values in some states."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import expit, logsumexp, softmax

from ...errors import Refusal
from ...experiments.policy import Numbers
from ...tasks import Task

READINGS = {
    "probabilities": "probabilities",
    "log-probabilities": "log-probabilities",
    "logits": "logits, sampled through a softmax",
    "q-values": "Q-values, of which the largest is taken",
    "action": "the action itself",
    "squashed": "an action within ±1, stretched to the task's range",
}
Outputs = Callable[[str], Numbers]  # an output's name -> its row for each observation


def _near(values: Numbers, target: float) -> bool:
    return bool(np.allclose(values, target, atol=5e-3))


def _without_nan(values: Numbers) -> Numbers:
    return values[~np.isnan(values).any(axis=1)]


class Choices:
    """For discrete actions. It reads the first output that has a number for each action or is an action.
    With two actions, any other lone number is taken to be about the second."""

    greedy_reading: str | None = "logits"
    if_nan = "The action there is random."

    def __init__(self, task: Task, outputs: dict[str, Numbers]) -> None:
        self._names, count = task.actions.names, len(task.actions.names)
        fitting = [name for name, values in outputs.items() if values.shape[1] == count or self._acts(values)]
        self.output = (fitting or [*outputs])[0]
        self._probed = outputs[self.output]
        width = self._probed.shape[1]
        if not fitting and (width, count) != (1, 2):
            raise Refusal(
                f"The model gives {width} number{'s' * (width != 1)} for each state. For {task.title} it "
                f"must give {count}, one for each action, or the action itself."
            )
        scores = ["probabilities", "log-probabilities", "logits"]
        self.readings = (
            [*scores, "q-values"] if width > 1 else [*scores, "action"] if count == 2 else ["action"]
        )

    def _acts(self, values: Numbers) -> bool:
        return values.shape[1] == 1 and bool(np.isin(values, range(len(self._names))).all())

    def guess(self, last_operation: str) -> str | None:
        """How to read the output, from its values, its last operation and its name; None if unclear."""
        values, name = _without_nan(self._probed), self.output.lower()
        is_row = values.shape[1] > 1
        if len(self.readings) == 1:
            return self.readings[0]
        if last_operation == "Softmax" or (last_operation == "Sigmoid" and not is_row):
            return "probabilities"
        if self._acts(values):
            return "action"
        if is_row and (values >= 0).all() and _near(values.sum(axis=1), 1):
            return "probabilities"
        if last_operation == "LogSoftmax" or (is_row and _near(logsumexp(values, axis=1), 0)):
            return "log-probabilities"
        if "logit" in name:
            return "logits"
        return "q-values" if is_row and name.replace("_", "") in ("q", "qs", "qvalue", "qvalues") else None

    def is_deterministic(self, reading: str | None) -> bool:
        return reading in ("q-values", "action")

    def read(self, outputs: Outputs, reading: str) -> Numbers:
        values, count = outputs(self.output), len(self._names)
        if reading == "action":
            pi = 1.0 * (values.round().clip(0, count - 1) == np.arange(count))
        elif values.shape[1] == 1:
            second = {"logits": expit(values), "log-probabilities": np.exp(values)}.get(reading, values)
            pi = np.hstack([1 - second, second])
        elif reading == "q-values":
            pi = np.eye(count)[values.argmax(axis=1)]
        elif reading == "probabilities":
            pi = values / values.sum(axis=1, keepdims=True)
        else:
            pi = softmax(values.clip(-1e300, 1e300), axis=1)
        pi[np.isnan(values + pi).any(axis=1)] = 1 / count
        return pi.clip(0, 1)

    def faults(self, reading: str, pi: Numbers) -> list[str]:
        values, found = _without_nan(self._probed), []
        if values.shape[1] > 1 and reading in ("probabilities", "log-probabilities"):
            with np.errstate(over="ignore"):
                sums = (values if reading == "probabilities" else np.exp(values)).sum(axis=1)
            if not _near(sums, 1):
                found.append(
                    f"The probabilities do not sum to 1: they sum to {np.median(sums):.3g}. Is the softmax "
                    "over the wrong axis? It should be dim=-1, unless your loop passes one state at a time: "
                    "then export with one state, not a batch of one. They are rescaled here."
                )
        if len(chosen := np.unique(pi.argmax(axis=1))) == 1:
            name = self._names[chosen[0]].lower()
            found.append(f"It picks one action everywhere: {name}, in every state tried.")
        return found


class Continuous:
    """For a continuous action. It reads the output that is named as the action or its mean, or else the
    first, and finds σ if the model gives it away."""

    greedy_reading: str | None = None  # the readings differ in scale
    if_nan = "The action there is 0."

    def __init__(self, task: Task, outputs: dict[str, Numbers]) -> None:
        def named(*words: str) -> list[str]:
            return [name for name in outputs if any(word in name.lower() for word in words)]

        self._limit, self.readings = task.actions.values[-1], ["action", "squashed"]
        spreads = named("sigma", "std")
        others = [name for name in outputs if name not in spreads + named("value", "prob")]
        actions = [name for name in others if name in named("action", "mean")]
        self.output = (actions or others or [*outputs])[0]
        for name in (self.output, *spreads[:1]):
            if (width := outputs[name].shape[1]) != 1:
                raise Refusal(
                    f"The model gives {width} numbers for each state. For {task.title} it must give one, the "
                    "action or its mean, and may give σ as another output, named sigma or log_std."
                )
        self._probed = outputs[self.output]
        self._sigma: Callable[[Outputs], Numbers | float] | None = None
        last = [*outputs.values()][-1]
        if spreads and "log" in spreads[0].lower():
            self._sigma = lambda outputs: np.exp(outputs(spreads[0]))
        elif spreads:
            self._sigma = lambda outputs: outputs(spreads[0])
        elif len(outputs) == 3 and last.shape[1] == 1 and np.ptp(last) < 1e-4 and abs(last[0, 0]) < 20:
            # Stable-Baselines3 gives the mean, the value and the mean's log-density, −log σ − ½ log 2π.
            self._sigma = lambda _: math.exp(-last[0, 0]) / math.sqrt(2 * math.pi)

    def guess(self, last_operation: str) -> str | None:
        """Some code stretches an action that is held within ±1 to the task's range, and some does not."""
        is_unbounded = (
            last_operation in ("Gemm", "MatMul", "Add", "Split") or (np.abs(self._probed) > 1).any()
        )
        return "action" if is_unbounded else None

    def is_deterministic(self, reading: str | None) -> bool:
        return self._sigma is None

    def read(self, outputs: Outputs, reading: str) -> Numbers:
        mean = outputs(self.output)
        pi = np.hstack(np.broadcast_arrays(mean, np.abs(self._sigma(outputs)) if self._sigma else 0.0))
        return np.nan_to_num(pi * (self._limit if reading == "squashed" else 1.0)).clip(-1e6, 1e6)

    def faults(self, reading: str, pi: Numbers) -> list[str]:
        actions = pi[:, 0].clip(-self._limit, self._limit)
        if np.ptp(actions) > 1e-6:
            return []
        return [f"It picks one action everywhere: {actions[0]:.3g}, in every state tried."]
