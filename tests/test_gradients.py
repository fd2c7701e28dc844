"""The hand-written derivatives against finite differences of an independent float64 network."""

from dataclasses import replace

import numpy as np
import pytest
from onnxruntime import InferenceSession
from scipy.special import log_softmax
from scipy.stats import kstest, norm

import core
from core.compute import sparse
from core.compute.simd import LANES
from core.compute.streams import new_streams
from core.experiments.policy import Critic, NetPolicy
from core.files.onnx.export import policy_to_onnx
from core.learning import losses
from core.learning.returns import step_type
from core.nn import categorical, gaussian
from core.nn.distributions import distribution_for
from core.nn.optimisers import descend, new_optimiser
from core.nn.weights import architectures

SHAPES = [(), (1,), (7,), (64,), (100,), (100, 3), (5, 70, 9), (64, 50, 64)]
COIN = distribution_for(core.TASKS["cartpole"])


def reference_outputs(shape, weights, inputs):
    *hidden, (last, bias) = shape.split(weights)
    x = inputs.astype(float)
    for matrix, biases in hidden:
        x = np.tanh(x @ matrix + biases) if shape.activation == "tanh" else np.maximum(x @ matrix + biases, 0)
    return (x @ last + bias) * shape.output_scale


def setup(hidden, activation, which, size=75, **settings):
    rng, config = np.random.default_rng(len(hidden)), core.Config(activation=activation, **settings)
    shape, task = architectures(config)[which], core.TASKS[config.task]
    shape = replace(shape, sizes=(shape.sizes[0], *hidden, shape.sizes[-1]))
    weights = (shape.initial_weights(rng) + rng.normal(0, 0.1, shape.weight_count)).astype(np.float32)
    shape.split(weights)[-1][0][:, shape.sizes[-1] - shape.constant_outputs :] = 0
    batch = np.zeros(size, step_type(task))
    batch["inputs"] = rng.normal(0, 0.7, batch["inputs"].shape)
    batch["advantage"], batch["target"] = rng.normal(size=size), rng.normal(20, 9, size)
    if task.actions.is_continuous:
        batch["pi"] = rng.uniform((-1, 0.6), (1, 1.5), (size, 2))
        batch["action"] = rng.normal(*batch["pi"].T)
        shape.split(weights)[-1][0][:] *= 0.2
    else:
        count = len(task.actions.names)
        batch["pi"], batch["action"] = rng.dirichlet([5] * count, size), rng.integers(count, size=size)
    return shape, weights, batch


def assert_matches_finite_differences(net, shape, weights, loss):
    """Every bias and a sample of every matrix."""
    rng, weights, grads = (
        np.random.default_rng(0),
        weights.astype(float),
        net.grads[shape.places].astype(float),
    )
    for matrix, biases in shape.split(np.arange(shape.weight_count)):
        for index in (*rng.permutation(matrix.ravel())[:25], *biases):
            nudge = np.zeros(len(weights))
            nudge[index] = 1e-7
            slope = (loss(weights + nudge) - loss(weights - nudge)) / 2e-7
            assert grads[index] == pytest.approx(slope, rel=1e-3, abs=1e-4 * np.abs(grads).max())
    assert not np.delete(net.grads, shape.places).any(), "padding must get no gradient"


@pytest.mark.parametrize("hidden", SHAPES)
@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize(("clip", "bonus"), [(0.0, 0.0), (0.0, 0.7), (0.2, 0.0), (0.2, 0.3)])
@pytest.mark.parametrize("task", core.TASKS)
def test_policy_gradient(hidden, activation, clip, bonus, task):
    shape, weights, batch = setup(hidden, activation, 0, task=task, sigma_rule="by-state")
    action, advantage, old = batch["action"], batch["advantage"], batch["pi"].astype(float)

    def loss(weights):
        outputs = reference_outputs(shape, weights, batch["inputs"])
        if task == "pendulum":
            mean, sigma = outputs[:, 0], np.exp(outputs[:, 1])
            taken, before = norm.logpdf(action, mean, sigma), norm.logpdf(action, *old.T)
            entropy = norm.entropy() + np.log(sigma)
        else:
            logs, rows = log_softmax(outputs, axis=1), np.arange(len(batch))
            taken, before = logs[rows, action], np.log(old[rows, action])
            entropy = -(np.exp(logs) * logs).sum(axis=1)
        ratio = np.exp(taken - before)
        clipped = np.minimum(ratio * advantage, ratio.clip(1 - clip, 1 + clip) * advantage)
        return -np.mean((clipped if clip else taken * advantage) + bonus * entropy)

    net = shape.build(weights)
    losses.policy_gradient(net, distribution_for(core.TASKS[task]), batch, clip or losses.NO_CLIP, bonus)
    assert_matches_finite_differences(net, shape, weights, loss)


@pytest.mark.parametrize("hidden", SHAPES)
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_one_sigma_for_all_states_has_the_gradient_of_a_sigma_with_no_weights(hidden, activation):
    shape, weights, batch = setup(hidden, activation, 0, task="pendulum")
    assert shape.constant_outputs == 1
    grads = []
    for each in (shape, replace(shape, constant_outputs=0)):
        losses.policy_gradient(net := each.build(weights), gaussian.Gaussian(True), batch, 0.2, 0.3)
        grads.append(net.grads[shape.places])
    shape.split(grads[1])[-1][0][:, gaussian.SIGMA] = 0
    np.testing.assert_allclose(*grads, rtol=1e-3, atol=1e-5 * np.abs(grads).max())


def test_tanh_is_within_two_millionths_and_never_past_one():
    shape = replace(architectures(core.Config(activation="tanh"))[1], sizes=(4, 1, 1), input_scale=(1.0,) * 4)
    weights = np.array([1, 0, 0, 0, 0, 1, 0], "f4")
    z = np.concatenate([np.linspace(-12, 12, 200_001), [-1e6, 1e-20, 1e6]]).astype("f4")
    tanh = Critic(shape, weights).outputs(np.outer(z, [1, 0, 0, 0]))[:, 0]
    np.testing.assert_allclose(tanh, np.tanh(z.astype(float)), rtol=2e-6)
    assert np.abs(tanh).max() <= 1


@pytest.mark.parametrize("hidden", SHAPES)
@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("clip", [np.inf, 2.0])
def test_value_gradient(hidden, activation, clip):
    shape, weights, batch = setup(hidden, activation, 1)
    noise = np.random.default_rng(1).normal(0, 3, len(batch))
    old = batch["value"] = (reference_outputs(shape, weights, batch["inputs"])[:, 0] + noise).astype("f4")

    def loss(weights):
        values = reference_outputs(shape, weights, batch["inputs"])[:, 0]
        held = old + (values - old).clip(-clip, clip)
        return np.maximum((values - batch["target"]) ** 2, (held - batch["target"]) ** 2).mean() / 2

    net = shape.build(weights)
    losses.value_gradient(net, batch, clip)
    assert_matches_finite_differences(net, shape, weights, loss)


def described(file, distribution, outputs):
    pi = np.zeros(len(outputs), np.float32)
    file.describe(distribution, np.float32(outputs), pi)
    return pi


@pytest.mark.parametrize(
    ("file", "distribution", "outputs", "action"),
    [
        (categorical, COIN, [0.3, -1.2], 1),
        (categorical, categorical.Categorical((-1.0, 0.0, 1.0)), [0.5, 2.0, -1.0], 0),
        (gaussian, gaussian.Gaussian(True), [0.4, -0.5], 1.3),
    ],
)
def test_a_distribution_agrees_with_its_own_slopes_and_samples(file, distribution, outputs, action):
    outputs = np.float32(outputs)
    pi = described(file, distribution, outputs)
    for k, nudge in enumerate(0.01 * np.eye(len(outputs))):
        up, down = (described(file, distribution, outputs + sign * nudge) for sign in (1, -1))
        logs = [file.log_probability(distribution, each, action) for each in (up, down)]
        entropies = [file.entropy(distribution, each) for each in (up, down)]
        slopes = (
            file.log_probability_slope(distribution, outputs, pi, action, k),
            file.entropy_slope(distribution, outputs, pi, k),
        )
        assert slopes == pytest.approx(-np.diff([logs, entropies]).ravel() / 0.02, abs=1e-3)

    streams = new_streams(np.random.SeedSequence(0), 1)
    draws = [file.sample(distribution, outputs, streams, 0) for _ in range(10_000)]
    surprise = -np.mean([file.log_probability(distribution, pi, each) for each in draws])
    assert surprise == pytest.approx(file.entropy(distribution, pi), abs=0.03)
    if file is gaussian:
        assert kstest(draws, norm(0.4, np.exp(-0.5)).cdf).pvalue > 0.001
    else:
        assert np.bincount(draws) / len(draws) == pytest.approx(np.exp(log_softmax(outputs)), abs=0.015)


@pytest.mark.parametrize("ratio", [0.5, 0.9, 1.1, 1.5])
@pytest.mark.parametrize("advantage", [-1.5, 2.0])
def test_each_loss_agrees_with_its_own_slope(ratio, advantage):
    for loss in (
        lambda x: losses.clipped_loss(np.exp(x), advantage, 0.2),
        lambda x: losses.value_loss(x, advantage),
    ):
        at = np.log(ratio)
        assert loss(at)[1] == pytest.approx((loss(at + 0.01)[0] - loss(at - 0.01)[0]) / 0.02, abs=1e-3)


def test_no_sample_inside_the_clip_range_is_dropped_by_rounding():
    for ratio, advantage in (
        np.random.default_rng(0).uniform((0.9, -2), (1.1, 2), (200, 2)).astype(np.float32)
    ):
        assert losses.clipped_loss(ratio, advantage, 0.2)[1] == pytest.approx(-ratio * advantage, rel=1e-5)


def test_ppo_at_ratio_one_is_the_plain_policy_gradient():
    shape, weights, batch = setup((64,), "relu", 0)
    plain, clipped = shape.build(weights), shape.build(weights)
    batch["pi"] = NetPolicy(shape, weights).probabilities(batch["inputs"] / shape.input_scale)
    losses.policy_gradient(plain, COIN, batch, losses.NO_CLIP, 0.0)
    losses.policy_gradient(clipped, COIN, batch, 0.2, 0.0)
    np.testing.assert_allclose(clipped.grads, plain.grads, atol=1e-7)


@pytest.mark.parametrize(
    ("ratio", "advantage", "pulls"), [(1.5, 1, False), (0.5, -1, False), (1.5, -1, True), (0.5, 1, True)]
)
def test_a_clipped_sample_contributes_nothing(ratio, advantage, pulls):
    shape, weights, batch = setup((7,), "tanh", 0, size=1)
    net = shape.build(weights)
    batch["pi"] = NetPolicy(shape, weights).probabilities(batch["inputs"] / shape.input_scale) / ratio
    batch["advantage"] = advantage
    losses.policy_gradient(net, COIN, batch, 0.2, 0.0)
    assert net.grads.any() == pulls


@pytest.mark.parametrize("hidden", SHAPES)
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_a_state_has_the_same_probability_alone_and_in_a_batch(hidden, activation):
    shape, weights, _ = setup(hidden, activation, 0)
    policy, states = NetPolicy(shape, weights), np.random.default_rng(1).normal(size=(131, 4))
    together = policy.prob_right(states)
    assert together.tolist() == [policy.prob_right(state)[0] for state in states]
    expected = np.exp(log_softmax(reference_outputs(shape, weights, states * shape.input_scale), axis=1))[
        :, 1
    ]
    np.testing.assert_allclose(together, expected, atol=1e-4)


@pytest.mark.parametrize("rows", [1, 2, 5, 63, 64])
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_products_that_skip_zeros_equal_numpys(rows, share):
    rng = np.random.default_rng(rows)
    a, h, delta, weights = (rng.normal(size=(n, 64)).astype("f4") for n in (rows, rows, rows, 64))
    a *= rng.random(a.shape) < share
    out, back, sums, grads = np.zeros_like(a), h.copy(), np.ones((1, 64), "f4"), weights.copy()
    sparse.multiply_add(a, weights, delta, out)
    sparse.multiply_back(a, weights, back, sums)
    sparse.add_transposed_product(a, delta, grads)
    np.testing.assert_allclose(out, np.maximum(a @ weights + delta, 0), atol=1e-4)
    np.testing.assert_allclose(back, a @ weights * (h > 0), atol=1e-4)
    np.testing.assert_allclose(sums[0], 1 + back.sum(axis=0), atol=1e-3)
    np.testing.assert_allclose(grads, weights + a.T @ delta, atol=1e-4)


@pytest.mark.parametrize("task", core.TASKS)
def test_a_network_with_no_hidden_layer_exports(task):
    shape, weights, batch = setup((), "relu", 0, task=task)
    policy = NetPolicy(shape, weights)
    session = InferenceSession(policy_to_onnx(policy))
    exported = session.run(None, {session.get_inputs()[0].name: batch["inputs"].copy()})
    np.testing.assert_allclose(np.hstack(exported), policy.distribution(batch["inputs"]), atol=1e-5)


def test_logits_of_a_thousand_give_finite_probabilities_and_gradients():
    for logits in ([1000, -1000], [-1000, 1000], [0, 1000, -1000]):
        choice = categorical.Categorical((0.0,) * len(logits))
        pi = described(categorical, choice, logits)
        assert pi == pytest.approx(np.equal(logits, 1000).astype(float))
        assert categorical.entropy(choice, pi) == pytest.approx(0, abs=1e-20)
    shape, weights, batch = setup((7,), "relu", 0)
    weights[-2:] = 1000, -1000
    net = shape.build(weights)
    losses.policy_gradient(net, COIN, batch, 0.2, 0.1)
    assert np.isfinite(net.grads).all()


def after(optimiser, *gradients, epsilon=1e-8):
    state, params = new_optimiser(optimiser, epsilon, LANES), np.ones(LANES, np.float32)
    for gradient in gradients:
        descend(state, params, np.eye(1, LANES, dtype=np.float32)[0], float(gradient), 0.1)
    assert (params[1:] == 1).all()
    return params[0]


def test_the_optimisers_against_worked_arithmetic():
    # Step 1, g = 2: m̂ = 2 and v̂ = 4, so θ = 1 − 0.1 · 2 / 2 = 0.9.
    assert after("adam", 2) == pytest.approx(0.9)
    assert after("adam", 2, epsilon=0.5) == pytest.approx(1 - 0.1 * 2 / 2.5)
    # Step 2, g = −1: m = 0.18 − 0.1 = 0.08 and v = 0.003996 + 0.001 = 0.004996.
    expected = 0.9 - 0.1 * (0.08 / 0.19) / (0.004996 / 0.001999) ** 0.5
    assert after("adam", 2, -1) == pytest.approx(expected, rel=1e-5)
    # v = 0.04, and then 0.0396 + 0.01.
    assert after("rmsprop", 2, -1) == pytest.approx(1 - 0.1 * 2 / 0.2 + 0.1 / 0.0496**0.5, rel=1e-5)
    assert after("sgd", 2, -1) == pytest.approx(0.9)
