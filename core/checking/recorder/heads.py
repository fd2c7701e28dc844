"""The networks' last layers: the gradients that come back to them, and what the optimiser does.

Each step of an optimiser is noted and then undone, so that the critic gives one value for each state
throughout. The policy's last layer is shaken instead, so that PPO's ratios leave the clip range.
"""

from __future__ import annotations

from collections import deque
from typing import Any

from .graph import parameters_behind, widths_behind
from .log import Log

SHAKE = 0.25  # of a logit, or of a Gaussian's standard deviation
_ROWS_PER_BATCH = 6000


class Head:
    """A linear layer, and the fate of its gradients.

    Its role is policy, value or hidden; or mean or spread, if it feeds a tapped distribution. Those
    distributions' passes all go under one head without weights.
    """

    def __init__(self, log: Log, role: str, weight: Any = None, bias: Any = None) -> None:
        self.log, self.role, self.weight, self.bias = log, role, weight, bias
        self.number = len(log.heads)
        self.pending: list[dict[str, Any] | None] = []  # gradients that no optimiser has used yet
        self.inputs: deque[Any] = deque(maxlen=64)
        self.parameters: list[Any] = []
        self.held: set[int] = set()  # the ids of the parameters that optimisers hold
        self.start = None if weight is None else weight.detach().clone()
        self.gradient: Any = None  # the weight's, after the last backward
        self.usual: Any = None  # the centre and the spread of its inputs
        self.shaken: Any = (0, 0)  # what the last shake added to the weight and the bias
        self.spread, self.was_cleared = 1.0, True
        self.batch = self.batch_rows = self.pending_rows = 0
        self.facts: dict[str, Any] = dict.fromkeys(("backwards", "updates", "moves", "stale", "lost"), 0)

    @property
    def is_full(self) -> bool:
        """Whether this batch has given all the gradients that a trace has room for."""
        log = self.log
        enough = max(_ROWS_PER_BATCH, 2 * (log.batch_end - log.batch_start))
        return log.steps == log.batch_end and self.batch == log.batches and self.batch_rows >= enough

    def describe(self, output: Any, result: Any) -> None:
        """Note the layers behind this one's `output`, and the parameters behind the network's `result`."""
        self.facts["widths"], self.parameters = widths_behind(output), parameters_behind(result)

    def _has_gradient(self) -> bool:
        return self.weight.grad is not None and bool(self.weight.grad.any())

    def receive(self, rows: int, entry: dict[str, Any] | None) -> None:
        self.pending.append(entry)
        self.pending_rows += rows
        self.facts["backwards"] += 1

    def before_backward(self) -> None:
        if not self.facts["backwards"] or self._has_gradient():
            return
        self.was_cleared = True
        if self.pending and self.gradient is not None and self.gradient.any():
            self.facts["lost"] += 1
            self.pending, self.pending_rows = [], 0
            if self.role != "value" and not self.facts["updates"]:
                self.log.count_update()

    def after_backward(self) -> None:
        if self.pending and self.weight.grad is not None:
            self.gradient = self.weight.grad.clone()

    def apply(self, optimiser: Any, group: dict[str, Any], before: Any, clock: int) -> bool:
        """Count the pending gradients as used by this step. Returns whether the layer moved."""
        log, facts = self.log, self.facts
        if not self.pending:
            return False
        if not self._has_gradient() and self.gradient is not None and self.gradient.any():
            self.before_backward()
            return False
        move = self.weight.detach() - before
        if not facts["moves"] and self.gradient is not None:
            agreement = (move * self.gradient).sum() / (move.norm() * self.gradient.norm() + 1e-30)
            facts |= {"ascends": bool(agreement > 0.1), "optimiser": type(optimiser).__name__[:50]}
            facts |= {"rate": float(group.get("lr") or 0), "epsilon": float(group.get("eps") or 0)}
        has_moved = self._has_gradient() and bool(move.any())
        facts["updates"] += 1
        facts["moves"] += has_moved
        facts["stale"] += not self.was_cleared
        if self.batch != log.batches:
            self.batch, self.batch_rows = log.batches, 0
        self.batch_rows += self.pending_rows
        if log.batches == 1:
            facts["first_updates"] = facts["updates"]
        for entry in filter(None, self.pending):
            log.add("gradient", **entry, update=clock)
        self.pending, self.pending_rows, self.was_cleared = [], 0, False
        return has_moved

    def shake(self, random: Any) -> None:
        """Replace the last shake by a new one, which differs from state to state."""
        import torch

        # The layers before this one never change, so their outputs are measured only now and then.
        if self.usual is None or self.facts["moves"] % 16 == 2:
            inputs = torch.cat([each.reshape(-1, each.shape[-1])[:64] for each in self.inputs])
            centre = inputs.mean(0) * (self.bias is not None)
            self.usual = centre, (inputs - centre).square().sum(1).mean().sqrt() + 0.02 * centre.norm() + 1e-6
        centre, reach = self.usual
        noise = self.weight.new_tensor(random.standard_normal(self.weight.shape))
        turn = noise * SHAKE * self.spread / reach
        self.weight.data += turn - self.shaken[0]
        if self.bias is not None:
            self.bias.data += -turn @ centre - self.shaken[1]
        self.shaken = turn, -turn @ centre

    def summary(self) -> dict[str, Any]:
        facts = self.facts | {"role": self.role}
        if self.weight is not None:
            facts["changed"] = not self.start.equal(self.weight.detach().to(self.start))  # type: ignore[union-attr]
            facts["left_out"] = sum(id(each) not in self.held for each in self.parameters)
        return facts


def watch_optimisers(log: Log) -> None:
    import numpy as np
    from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

    random, saved = np.random.default_rng(1), {}
    held: set[int] = set()

    def before_step(optimiser: Any, *_: Any) -> None:
        for group in optimiser.param_groups:
            saved.update({id(each): (each, each.detach().clone(), group) for each in group["params"]})

    def after_step(optimiser: Any, *_: Any) -> None:
        if not log.steps:
            saved.clear()
            return
        log.count_update()
        log.mark("update")
        log.unapplied = 0
        held.update(saved)
        clock, moved = next(log.clock), []
        for key, head in log.heads.items():
            head.held = held
            if key in saved and head.apply(optimiser, saved[key][2], saved[key][1], clock):
                log.mark("update", "value" if head.role == "value" else "policy")
                moved.append(head)
        for parameter, before, _group in saved.values():
            parameter.data.copy_(before)
        saved.clear()
        for head in moved:
            if head.role in ("policy", "mean"):
                head.shake(random)
                if log.policy_start is None:
                    log.policy_start = log.batch_start

    register_optimizer_step_pre_hook(before_step)
    register_optimizer_step_post_hook(after_step)
