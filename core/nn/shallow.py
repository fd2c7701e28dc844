"""A shortcut through `nets.backward`, for one hidden layer of ReLUs and one slope δ to each state.

Give x a last entry of 1, so that the biases are a row of W, and let v be the output's weights. Wherever
unit j is on, it adds vⱼ (x · Wⱼ) to the output. So both layers' gradients follow from one sum:

    G = Σ δ x, over the states in which unit j is on        ∂Wⱼ = vⱼ G        ∂vⱼ = Wⱼ · G

Two logits count as one output, their difference, since their slopes are equal and opposite.
"""

from typing import Any

from ..compute.activations import RELU
from ..compute.jit import inlined, kernel
from ..compute.simd import LANES, Floats, add_to, load, store, where_positive, zeros_like
from ..compute.views import local_strips, matrix


@inlined
def applies(net: Any) -> bool:
    if len(net.layers) != 2 or net.activation != RELU:
        return False
    return net.layers[1].units - net.constant_outputs == 1 or net.two_logits


@kernel
def add_gradient(net: Any, x: Floats, h: Floats, delta: Floats) -> None:
    """Add to `net.grads` all but the output's biases."""
    hidden, head, inputs = net.layers[0], net.layers[1], len(net.input_scale)
    w = matrix(net.params, hidden.weights, inputs + 1, hidden.units)
    w_grads = matrix(net.grads, hidden.weights, inputs + 1, hidden.units)
    v = matrix(net.params, head.weights, head.units, head.inputs)
    v_grads = matrix(net.grads, head.weights, head.units, head.inputs)
    g = local_strips(net.input_scale)
    for j in range(0, hidden.units, LANES):
        v_j = load(v, 0, j) - load(v, 1, j) if net.two_logits else load(v, 0, j)
        v_grad = zeros_like(v_j)
        for i in range(inputs + 1):
            store(g, i, 0, v_grad)
        for row in range(len(x)):
            delta_if_on = where_positive(load(h, row, j), delta[row, 0])
            for i in range(inputs):
                add_to(g, i, 0, delta_if_on * x[row, i])
            add_to(g, inputs, 0, delta_if_on)

        for i in range(inputs + 1):
            add_to(w_grads, i, j, v_j * load(g, i, 0))
            v_grad += load(w, i, j) * load(g, i, 0)
        add_to(v_grads, 0, j, v_grad)
        if net.two_logits:
            add_to(v_grads, 1, j, 0.0 - v_grad)
