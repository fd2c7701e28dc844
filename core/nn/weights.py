"""A network's weights as plain numbers: how they start, and how they become a compiled `Net`.

Outside compiled code the weights are one flat array with no padding: for each layer in turn,
its (inputs, units) matrix row by row, then its biases.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..compute.activations import ACTIVATIONS
from ..compute.simd import ROW, Floats, aligned_zeros, padded
from ..settings.config import Config
from ..settings.physics import Changes
from ..tasks import TASKS
from .distributions import output_count
from .gaussian import SIGMA
from .nets import CHUNK, LAYER, Net, Records

QUIET_START = 0.01  # shrinks the policy's output layer, so all actions start equally likely


@dataclass(frozen=True)
class Architecture:
    task: str
    sizes: tuple[int, ...]  # inputs, hidden widths (if any), outputs
    activation: str
    input_scale: tuple[float, ...]
    output_scale: float = 1.0
    constant_outputs: int = 0
    physics: Changes = ()  # to the task's constants, with which it was trained

    @cached_property
    def weight_count(self) -> int:
        return sum((inputs + 1) * units for inputs, units in pairwise(self.sizes))

    def split(self, weights: NDArray) -> list[tuple[NDArray, NDArray]]:
        """Each layer's (inputs, units) matrix and its biases, as views of flat weights."""
        layers, start = [], 0
        for inputs, units in pairwise(self.sizes):
            block = weights[start : start + (inputs + 1) * units].reshape(inputs + 1, units)
            layers.append((block[:-1], block[-1]))
            start += block.size
        return layers

    def initial_weights(self, rng: np.random.Generator, rule: str = "he", output_gain: float = 1.0) -> Floats:
        """Random weights, by one of three rules.

        he          normal with variance 2 / inputs, and zero biases (He et al., 2015)
        orthogonal  orthogonal matrices, times √2 except in the output layer, and zero biases
        uniform     weights and biases uniform in ±1 / √inputs, as in PyTorch's `nn.Linear`
        """
        weights = np.zeros(self.weight_count, np.float32)
        layers = self.split(weights)
        for layer, biases in layers:
            if rule == "uniform":
                for part in (layer, biases):
                    part[:] = rng.uniform(-1, 1, part.shape) / np.sqrt(len(layer))
            else:
                layer[:] = rng.normal(0.0, np.sqrt(2 / len(layer)), layer.shape)
            if rule == "orthogonal":
                left, _, right = np.linalg.svd(layer, full_matrices=False)
                layer[:] = left @ right * (1.0 if layer is layers[-1][0] else np.sqrt(2))
        for part in layers[-1]:
            part *= output_gain
        return weights

    @property
    def places(self) -> NDArray[np.uint32]:
        """Where each of the flat weights sits in a `Net`'s padded `params` and `grads`."""
        return _layout(self)[1]

    def build(self, weights: Floats) -> Net:
        """A compiled network with a copy of these weights and working memory of its own."""
        layers, places = _layout(self)
        size = padded(int(places[-1]) + 1, ROW)
        widest = padded(max(self.sizes))
        params, grads, flipped = aligned_zeros(3, size)
        params[places] = weights
        return Net(
            layers,
            ACTIVATIONS[self.activation],
            self.input_scale,
            self.output_scale,
            self.constant_outputs,
            self.sizes[-1] == 2 and not TASKS[self.task].actions.is_continuous,
            params,
            grads,
            flipped,
            inputs=np.zeros((CHUNK, self.sizes[0]), np.float32),
            activations=aligned_zeros(len(layers), CHUNK * widest),
            outputs=np.zeros((CHUNK, self.sizes[-1]), np.float32),
            pis=np.zeros((CHUNK, self.sizes[-1]), np.float32),
            pulls=np.zeros(CHUNK, np.float32),
            slopes=np.zeros(CHUNK * self.sizes[-1], np.float32),
        )


@lru_cache(maxsize=32)
def _layout(architecture: Architecture) -> tuple[Records, NDArray[np.uint32]]:
    first, *hidden, last = architecture.sizes
    places = np.zeros(architecture.weight_count, np.uint32)
    shapes = list(pairwise([first if hidden else padded(first), *map(padded, hidden), last]))
    layers, start = np.zeros(len(shapes), LAYER), 0
    for index, (weights, biases) in enumerate(architecture.split(places)):
        inputs, units = shapes[index]
        block = start + np.arange(inputs * units)
        grid = block.reshape(inputs, units) if index < len(hidden) else block.reshape(units, inputs).T
        weights[:] = grid[: len(weights), : len(biases)]
        biases[:] = start + block.size + np.arange(len(biases))
        layers[index] = start, start + block.size, inputs, units
        start += block.size + units
    return layers, places


def architectures(config: Config) -> tuple[Architecture, Architecture]:
    """The shapes of the policy's network and of the critic's."""
    task = TASKS[config.task]
    scale = tuple(each.scale if config.scale_inputs else 1.0 for each in task.observation)
    actor = (len(scale), *(() if config.linear_policy else config.hidden), output_count(task))
    critic = (len(scale), *config.hidden, 1)
    one_sigma = task.actions.is_continuous and config.sigma_rule != "by-state"
    return (
        Architecture(task.name, actor, config.activation, scale, 1.0, int(one_sigma), config.physics),
        Architecture(task.name, critic, config.activation, scale, config.value_scale, 0, config.physics),
    )


def starting_weights(config: Config, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The policy's and the critic's weights before any learning."""
    actor, critic = architectures(config)
    policy = actor.initial_weights(rng, config.start_rule, QUIET_START if config.quiet_start else 1.0)
    if config.applies("sigma"):
        matrix, biases = actor.split(policy)[-1]
        matrix[:, SIGMA], biases[SIGMA] = 0, np.log(config.sigma)
    return policy, critic.initial_weights(rng, config.start_rule)
