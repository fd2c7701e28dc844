"""Each loss for one sample, beside its derivative, and their gradients over a batch.

The policy's losses give their slope in log π(a|s). The action's distribution carries that on to
the network's outputs, and `backward` to its weights.
"""

from ..compute.jit import inlined, kernel
from ..compute.simd import f32
from ..compute.views import matrix
from ..nn import distributions
from ..nn.distributions import Distribution
from ..nn.nets import CHUNK, Net, Records, backward, forward, start_gradient, value

NO_CLIP = -1.0


@inlined
def policy_loss_slope(advantage: float) -> float:
    """The slope of −A log π(a|s) (Williams, 1992)."""
    return -advantage


@inlined
def clipped_loss(ratio: float, advantage: float, clip: float) -> tuple[float, float]:
    """−min(ρ A, clip(ρ, 1 − ε, 1 + ε) A) with ρ = π / π_old, and its slope (Schulman et al., 2017).

    Once the ratio has moved far enough in the direction that the advantage asks for, the loss
    is flat and the sample stops pulling.
    """
    free = ratio * advantage
    held = min(max(ratio, f32(1 - clip)), f32(1 + clip)) * advantage
    return -min(free, held), (-free if free <= held else f32(0))


@inlined
def value_loss(estimate: float, target: float) -> tuple[float, float]:
    """½ (V − target)², and its slope in V."""
    return 0.5 * (estimate - target) ** 2, estimate - target


@inlined
def clipped_value_loss(estimate: float, old: float, target: float, clip: float) -> tuple[float, float]:
    """The larger of the value loss and of that loss with V held within ± clip of its old value."""
    loss, slope = value_loss(estimate, target)
    held = min(max(estimate, old - clip), old + clip)
    held_loss, _ = value_loss(held, target)
    return (held_loss, 0.0) if held_loss > loss else (loss, slope)


@kernel
def policy_gradient(
    actor: Net, distribution: Distribution, batch: Records, clip: float, entropy_bonus: float
) -> None:
    """Set `actor.grads` to the gradient of the batch's mean of: policy loss − bonus × entropy."""
    start_gradient(actor)
    share, count = f32(1 / len(batch)), len(batch[0].pi)
    # With their width known while compiling, many rows of these are worked on at once.
    outputs, pis = matrix(actor.outputs, 0, CHUNK, count), matrix(actor.pis, 0, CHUNK, count)
    slopes = matrix(actor.slopes, 0, CHUNK, count)
    for start in range(0, len(batch), CHUNK):
        chunk = batch[start : start + CHUNK]
        forward(actor, chunk.inputs, len(chunk))
        for row in range(len(chunk)):
            distributions.describe(distribution, outputs[row], pis[row])
        for row in range(len(chunk)):
            step = chunk[row]
            if clip == NO_CLIP:
                actor.pulls[row] = policy_loss_slope(step.advantage)
            else:
                ratio = distributions.ratio(distribution, pis[row], step.pi, step.action)
                _, actor.pulls[row] = clipped_loss(ratio, step.advantage, clip)
        for row in range(len(chunk)):
            action, output, pi, pull = chunk[row].action, outputs[row], pis[row], actor.pulls[row]
            for k in range(count):
                slope = pull * distributions.log_probability_slope(distribution, output, pi, action, k)
                if entropy_bonus:
                    slope -= f32(entropy_bonus) * distributions.entropy_slope(distribution, output, pi, k)
                slopes[row, k] = share * slope
        backward(actor, chunk.inputs)


@kernel
def value_gradient(critic: Net, batch: Records, clip: float) -> None:
    """Set `critic.grads` to the gradient of the batch's mean value loss. `clip` may be infinite."""
    start_gradient(critic)
    share = 1.0 / len(batch)
    for start in range(0, len(batch), CHUNK):
        chunk = batch[start : start + CHUNK]
        forward(critic, chunk.inputs, len(chunk))
        for row in range(len(chunk)):
            _, slope = clipped_value_loss(value(critic, row), chunk[row].value, chunk[row].target, clip)
            critic.slopes[row] = share * slope * critic.output_scale
        backward(critic, chunk.inputs)
