"""Saved experiments: one `.safetensors` file, laid out in docs/files.md."""

import json
import os
import zlib
from collections.abc import Iterable

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from ..errors import Refusal
from ..experiments.cost import MAX_CHECKPOINTS, MAX_RESULT_BYTES
from ..experiments.experiment import Checkpoint, Experiment, Run
from ..experiments.policy import Critic, NetPolicy
from ..experiments.training import checked_seeds
from ..learning.history import BINS, DIAGNOSTICS
from ..learning.own import MAX_NAME
from ..nn.weights import architectures
from ..settings.config import Config
from .disk import Source, read_bytes, write_atomically

FORMAT, VERSION = "polelab-experiment", 3
MAX_FILE_BYTES = 2 * MAX_RESULT_BYTES  # a file holds CartPole's returns apart from its lengths
_DIAGNOSTIC_COLUMNS = ("steps", "episodes", *DIAGNOSTICS)
# Each tensor's type, and the tensor that says how many of its rows belong to each run.
_TENSORS = {
    "seeds": ("i8", None),
    "diverged": ("bool", None),
    "episode_counts": ("i8", None),
    "diagnostic_counts": ("i8", None),
    "checkpoint_counts": ("i8", None),
    "episode_lengths": ("i4", "episode_counts"),
    "episode_returns": ("f8", "episode_counts"),
    "episode_ends": ("i8", "episode_counts"),
    "diagnostics": ("f8", "diagnostic_counts"),
    "checkpoint_steps": ("i8", "checkpoint_counts"),
    "checkpoint_episodes": ("i8", "checkpoint_counts"),
    "policy_weights": ("f4", "checkpoint_counts"),
    "critic_weights": ("f4", "checkpoint_counts"),
}


def _rows(run: Run) -> dict[str, Iterable]:
    return {
        "seeds": [run.seed],
        "diverged": [run.diverged],
        "episode_counts": [len(run.episode_lengths)],
        "diagnostic_counts": [len(run.diagnostics["steps"])],
        "checkpoint_counts": [len(run.checkpoints)],
        "episode_lengths": run.episode_lengths,
        "episode_returns": run.episode_returns,
        "episode_ends": run.episode_ends,
        "diagnostics": np.column_stack([run.diagnostics[name] for name in _DIAGNOSTIC_COLUMNS]),
        "checkpoint_steps": [each.steps for each in run.checkpoints],
        "checkpoint_episodes": [each.episodes for each in run.checkpoints],
        "policy_weights": [each.policy.weights for each in run.checkpoints],
        "critic_weights": [each.critic.weights for each in run.checkpoints],
    }


def _checksum(tensors: dict[str, NDArray], metadata: dict[str, str]) -> str:
    """Version 1 had no returns, and its checksum left out the settings. Version 3 added `advantage`."""
    is_first = metadata["version"] == "1"
    words = metadata["config"] + metadata["partial"] + metadata.get("advantage", "")
    crc = 0 if is_first else zlib.crc32(words.encode())
    for name in sorted(_TENSORS):
        if not (is_first and name == "episode_returns"):
            crc = zlib.crc32(tensors[name].ravel().data, crc)
    return str(crc)


def to_bytes(experiment: Experiment) -> bytes:
    if not isinstance(experiment, Experiment) or not experiment.runs:
        raise Refusal("Only an Experiment with at least one run can be saved.")
    checked_seeds(experiment.seeds)
    shapes = architectures(experiment.config)
    if any((run.policy.architecture, run.critic.architecture) != shapes for run in experiment.runs):
        raise Refusal("Some of the experiment's runs were trained with other settings than its own.")
    rows = [_rows(run) for run in experiment.runs]
    tensors = {
        name: np.concatenate([np.asarray(each[name], dtype) for each in rows])
        for name, (dtype, _) in _TENSORS.items()
    }
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "config": experiment.config.model_dump_json(),
        "partial": json.dumps(experiment.partial),
        "advantage": experiment.advantage or "",
    }
    return safetensors.numpy.save(tensors, metadata | {"crc32": _checksum(tensors, metadata)})


def save(experiment: Experiment, path: str | os.PathLike[str]) -> None:
    """Write the experiment to one file, replacing any that is there."""
    write_atomically(path, to_bytes(experiment))


def load(source: Source) -> Experiment:
    """Open a saved experiment from a path or from its bytes."""
    data = read_bytes(source, MAX_FILE_BYTES, "an experiment")
    if data[8:9] != b"{":
        raise Refusal("This is not a Pole Lab experiment: it is not a safetensors file.")
    try:
        tensors = safetensors.numpy.load(data)
    except SafetensorError as error:
        raise Refusal(f"The file is truncated or damaged ({error!s:.120}).") from None
    except (KeyError, TypeError, ValueError):
        raise Refusal("This is not a Pole Lab experiment: it holds other kinds of tensors.") from None
    # The library gives metadata only from a path, but it has just checked this header.
    metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__") or {}
    if metadata.get("format") != FORMAT:
        raise Refusal("This is not a Pole Lab experiment: another program wrote this safetensors file.")
    if (version := metadata.get("version", "none")) not in map(str, range(1, VERSION + 1)):
        raise Refusal(
            f"The file has format version {version:.20}, and this Pole Lab reads up to version {VERSION}. "
            "If a newer Pole Lab saved it, upgrade."
        )
    try:
        return _assemble(tensors, metadata)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"The experiment is inconsistent: {error}") from None


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise Refusal(f"{fault}.")


def _assemble(tensors: dict[str, NDArray], metadata: dict[str, str]) -> Experiment:
    settings = json.loads(metadata.get("config", "null"))
    _require(isinstance(settings, dict) and settings, "its settings are missing")
    _require(metadata.get("partial") in ("true", "false"), "it does not say whether it is partial")
    config = Config(**settings)
    if metadata["version"] == "1":  # CartPole alone, whose returns are its lengths
        _require(config.task == "cartpole", "version 1 holds only CartPole")
        tensors["episode_returns"] = tensors.get("episode_lengths", np.zeros(0)).astype(float)
    actor, critic = architectures(config)
    widths = {
        "diagnostics": len(_DIAGNOSTIC_COLUMNS),
        "policy_weights": actor.weight_count,
        "critic_weights": critic.weight_count,
    }

    per_run: dict[str, list[NDArray]] = {}
    for name, (dtype, counted_by) in _TENSORS.items():
        _require(name in tensors and tensors[name].dtype == dtype, f"{name} is missing or of the wrong type")
        tensor = tensors[name]
        rows = sum(tensors[counted_by].tolist()) if counted_by else tensors["seeds"].size
        shape = (rows, widths[name]) if name in widths else (rows,)
        _require(
            tensor.shape == shape, f"{name} has the shape {tensor.shape}, where the rest implies {shape}"
        )
        _require(tensor.dtype.kind != "i" or (tensor >= 0).all(), f"{name} holds a negative number")
        if name == "seeds":
            checked_seeds(tensor)
        if counted_by:
            per_run[name] = np.split(tensor, np.cumsum(tensors[counted_by])[:-1])

    counts, lengths = tensors["checkpoint_counts"], tensors["episode_lengths"]
    _require(
        ((counts >= 1) & (counts <= MAX_CHECKPOINTS)).all(),
        f"a run must have 1 to {MAX_CHECKPOINTS} checkpoints",
    )
    _require((tensors["diagnostic_counts"] <= BINS).all(), f"a run has more than {BINS} rows of diagnostics")
    _require(
        ((lengths >= 1) & (lengths <= config.max_steps)).all(), "an episode's length is outside the step cap"
    )
    for name in ("policy_weights", "critic_weights", "episode_returns"):
        _require(np.isfinite(tensors[name]).all(), f"{name} holds NaN or infinity")
    for name in ("episode_ends", "checkpoint_steps", "checkpoint_episodes"):
        _require(all((np.diff(part) >= 0).all() for part in per_run[name]), f"{name} runs backwards")
    _require(
        metadata.get("crc32") == _checksum(tensors, metadata),
        "its numbers and settings do not match their checksum, so it is damaged",
    )

    mistake = config.active_mistake

    def run(index: int) -> Run:
        own = {name: parts[index] for name, parts in per_run.items()}
        checkpoints = (
            Checkpoint(
                int(steps), int(episodes), NetPolicy(actor, policy, mistake), Critic(critic, value, mistake)
            )
            for steps, episodes, policy, value in zip(
                own["checkpoint_steps"],
                own["checkpoint_episodes"],
                own["policy_weights"],
                own["critic_weights"],
                strict=True,
            )
        )
        diagnostics = dict(zip(_DIAGNOSTIC_COLUMNS, own["diagnostics"].T, strict=True))
        seed, diverged = int(tensors["seeds"][index]), bool(tensors["diverged"][index])
        lengths, ends, returns = (own[f"episode_{name}"] for name in ("lengths", "ends", "returns"))
        return Run(seed, lengths, ends, diagnostics, tuple(checkpoints), diverged, returns)

    advantage = metadata.get("advantage", "")[:MAX_NAME] or None
    return Experiment(config, tuple(map(run, range(len(counts)))), metadata["partial"] == "true", advantage)
