"""Identities that save `nets.py` work. They change no probability or gradient, so a student can skip them."""

from typing import Any

from ..compute.activations import RELU
from ..compute.jit import inlined, kernel
from ..compute.simd import LANES, Floats, add_to, load, store, where_positive, zeros_like
from ..compute.views import local_strips, matrix


@inlined
def refresh_head(net: Any) -> None:
    """Copy the output layer's weights to `net.head`.

    A softmax sees only the differences between logits. With each row as wₖ − w_last, the last is zero.
    """
    last = net.layers[len(net.layers) - 1]
    weights = matrix(net.params, last.weights, last.units, last.inputs)
    head = matrix(net.head, 0, net.head_rows, last.inputs)
    for k in range(len(head)):
        for j in range(0, last.inputs, LANES):
            row = load(weights, k, j)
            store(head, k, j, row - load(weights, len(head), j) if net.is_softmax else row)


@inlined
def complete_head_gradient(net: Any) -> None:
    """The slope in w_last of a function of each wₖ − w_last is minus the sum of the others' slopes."""
    if net.is_softmax:
        last = net.layers[len(net.layers) - 1]
        grads = matrix(net.grads, last.weights, last.units, last.inputs)
        for j in range(0, last.inputs, LANES):
            rest = zeros_like(load(grads, 0, j))
            for k in range(net.head_rows):
                rest = rest - load(grads, k, j)
            store(grads, net.head_rows, j, rest)


@inlined
def is_shallow(net: Any) -> bool:
    return len(net.layers) == 2 and net.activation == RELU and net.head_rows == 1


@kernel
def shallow_backward(net: Any, x: Floats, h: Floats, delta: Floats, v: Floats, v_grads: Floats) -> None:
    """Both layers' gradients at once, for one hidden layer of ReLUs under one row of weights v.

    Give x a last entry of 1, so that the biases are a row of W. Wherever unit j is on, it adds
    vⱼ (x · Wⱼ) to the output. So with G = Σ δ x over those states:  ∂Wⱼ = vⱼ G,  ∂vⱼ = Wⱼ · G.
    """
    layer, inputs = net.layers[0], len(net.input_scale)
    weights = matrix(net.params, layer.weights, inputs + 1, layer.units)
    weight_grads = matrix(net.grads, layer.weights, inputs + 1, layer.units)
    g = local_strips(net.input_scale)
    for j in range(0, layer.units, LANES):
        for i in range(inputs + 1):
            store(g, i, 0, zeros_like(load(v, 0, j)))
        for row in range(len(x)):
            delta_if_on = where_positive(load(h, row, j), delta[row, 0])
            for i in range(inputs):
                add_to(g, i, 0, delta_if_on * x[row, i])
            add_to(g, inputs, 0, delta_if_on)
        for i in range(inputs + 1):
            add_to(weight_grads, i, j, load(v, 0, j) * load(g, i, 0))
            add_to(v_grads, 0, j, load(weights, i, j) * load(g, i, 0))
