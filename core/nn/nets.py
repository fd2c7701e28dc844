"""A multilayer perceptron, with its forward and backward passes written out.

The policy and the critic are both one of these. A pass handles up to `CHUNK` states, one to a
row, so that the working memory stays in the CPU's cache however large the batch is.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compute.activations import LINEAR
from ..compute.jit import inlined, kernel
from ..compute.linalg import add_transposed_product, copy_transposed, multiply_add, multiply_back
from ..compute.simd import Floats
from ..compute.thin import column_sum, multiply_add_few, multiply_transposed
from ..compute.views import matrix, repeated
from . import shallow

CHUNK = 64  # the most rows that `sparse` takes

# Where a layer's weights and biases start in `params`. `units` is padded to whole strips; the
# extra units have zero weights, so they give nothing and receive no gradient.
LAYER = np.dtype([("weights", "i8"), ("biases", "i8"), ("inputs", "i8"), ("units", "i8")])
Records = Any  # a structured array; compiled code reads its columns as attributes


class Net(NamedTuple):
    layers: Records  # LAYER; the last one is the linear output layer
    activation: int
    input_scale: tuple[float, ...]  # a tuple, so that the number of inputs is known while compiling
    output_scale: float
    constant_outputs: int  # this many of the last outputs are a bias alone, the same in every state
    two_logits: bool  # whether the outputs go to a softmax over two actions
    params: Floats
    grads: Floats
    flipped: Floats  # the weights between hidden layers, transposed for the backward pass
    inputs: Floats  # (CHUNK, inputs): room for inputs that are not part of a batch
    activations: Floats  # for each hidden layer, its output h, until `backward` overwrites it
    outputs: Floats  # (CHUNK, outputs)
    pis: Floats  # room for the distribution that each row of outputs describes
    pulls: Floats  # room for each row's ∂loss/∂log π(a|s)
    slopes: Floats  # ∂loss/∂outputs, which a loss fills in before `backward`


@inlined
def scale_inputs(net: Net, observation: tuple[float, ...], out: Floats) -> None:
    """Turn a raw observation into the inputs that the network takes."""
    for i in range(len(observation)):
        out[i] = observation[i] * net.input_scale[i]


@inlined
def _forward(net: Net, inputs: Floats, rows: int) -> None:
    """h = activate(x W + b) for each hidden layer in turn, and then outputs = h W + b."""
    depth = len(net.layers) - 1
    h = matrix(net.activations[0], 0, rows, net.layers[min(depth, 1)].inputs)
    if depth:
        weights_and_biases = matrix(net.params, 0, len(net.input_scale) + 1, h.shape[1])
        multiply_add_few(inputs, weights_and_biases, net.input_scale, h, net.activation)
    else:  # a linear network: the output layer reads the inputs, padded with zeros
        for row in range(rows):
            for i in range(len(net.input_scale)):
                h[row, i] = inputs[row, i]
    for index in range(1, depth):
        layer = net.layers[index]
        x, h = h, matrix(net.activations[index], 0, rows, layer.units)
        weights = matrix(net.params, layer.weights, layer.inputs, layer.units)
        multiply_add(x, weights, repeated(net.params, layer.biases, rows, layer.units), h, net.activation)

    head = net.layers[depth]  # it has only a few units, so each one's weights form a row
    weights = matrix(net.params, head.weights, head.units - net.constant_outputs, head.inputs)
    multiply_transposed(h, weights, repeated(net.params, head.biases, rows, head.units), net.outputs)


@kernel
def forward(net: Net, inputs: Floats, rows: int) -> None:
    """Fill a row of `net.outputs` for each row of inputs."""
    if rows == 1:  # the same code, compiled without its loops over rows
        _forward(net, inputs, 1)
    else:
        _forward(net, inputs, rows)


@inlined
def value(critic: Net, row: int) -> float:
    """V(s) for one row of the latest forward pass."""
    return critic.outputs[row, 0] * critic.output_scale


@kernel
def start_gradient(net: Net) -> None:
    """Clear the gradient, ready for `backward` to add to it."""
    for i in range(len(net.grads)):
        net.grads[i] = 0.0
    for index in range(1, len(net.layers) - 1):
        layer = net.layers[index]
        weights = matrix(net.params, layer.weights, layer.inputs, layer.units)
        copy_transposed(weights, matrix(net.flipped, layer.weights, layer.units, layer.inputs))


@kernel
def backward(net: Net, inputs: Floats) -> None:
    """Add ∂loss/∂params to `net.grads`, by the chain rule from `net.slopes`.

    For a layer z = x W + b with δ = ∂loss/∂z:  ∂W = xᵀ δ,  ∂b = Σ δ,  ∂x = δ Wᵀ.
    """
    depth, rows = len(net.layers) - 1, len(inputs)
    head = net.layers[depth]  # the output layer is stored as Wᵀ, so its gradient is δᵀ h
    delta = matrix(net.slopes, 0, rows, head.units)
    h = matrix(net.activations[max(depth - 1, 0)], 0, rows, head.inputs)
    for unit in range(head.units):
        net.grads[head.biases + unit] += column_sum(delta, unit)
    if shallow.applies(net):  # the same result as below, sooner
        shallow.add_gradient(net, inputs, h, delta)
        return
    flipped = matrix(net.params, head.weights, head.units - net.constant_outputs, head.inputs)
    add_transposed_product(delta, h, matrix(net.grads, head.weights, len(flipped), head.inputs), LINEAR)

    for index in range(depth - 1, -1, -1):
        layer = net.layers[index]
        # δ comes back through the weights above, and then through this layer's activation. Its sum is ∂b.
        bias_grads = matrix(net.grads, layer.biases, 1, layer.units)
        multiply_back(delta, flipped, h, bias_grads, net.activation)
        delta = h  # it has taken the place of h, which is no longer needed

        x = matrix(net.activations[index - 1], 0, rows, layer.inputs) if index else inputs
        weight_grads = matrix(net.grads, layer.weights, layer.inputs, layer.units)
        add_transposed_product(x, delta, weight_grads, net.activation)
        h, flipped = x, matrix(net.flipped, layer.weights, layer.units, layer.inputs)
