"""What `simd.py` buys: one ReLU layer in strips, beside plain Numba loops and BLAS."""

from functools import partial

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from core.compute.activations import RELU
from core.compute.linalg import multiply_add
from core.compute.simd import Floats, aligned_zeros
from core.compute.thin import multiply_add_few
from core.compute.views import matrix, repeated

from .peak import peak_rate
from .timing import header, row, seconds

SHAPES = ((1, 4, 64), (64, 4, 64), (1, 64, 64), (64, 64, 64), (64, 128, 128), (64, 256, 256))
compiled = numba.njit(fastmath=True)  # more freedom than the kernels have


@compiled
def in_strips(x: Floats, weights: Floats, biases: Floats, out: Floats, repeats: int) -> None:
    for _ in range(repeats):
        if len(weights) == 4:  # a first layer, whose biases follow its weights
            multiply_add_few(x, matrix(weights, 0, 5, len(biases)), (1.0, 1.0, 1.0, 1.0), out, RELU)
        else:
            multiply_add(x, weights, repeated(biases, 0, len(out), len(biases)), out, RELU)


@compiled
def in_loops(x: Floats, weights: Floats, biases: Floats, out: Floats, repeats: int) -> None:
    """In the order that lets LLVM vectorise the innermost loop."""
    for _ in range(repeats):
        for i in range(len(x)):
            for j in range(len(biases)):
                out[i, j] = biases[j]
            for k in range(len(weights)):
                factor = x[i, k]
                for j in range(len(biases)):
                    out[i, j] += factor * weights[k, j]
            for j in range(len(biases)):
                out[i, j] = max(out[i, j], np.float32(0))


@compiled
def by_blas(x: Floats, weights: Floats, biases: Floats, out: Floats, repeats: int) -> None:
    for _ in range(repeats):
        np.dot(x, weights, out)
        for i in range(len(x)):
            for j in range(len(biases)):
                out[i, j] = max(out[i, j] + biases[j], np.float32(0))


def main() -> None:
    rng, peak = np.random.default_rng(0), peak_rate(1)
    header("States, inputs, units", "Strips", "Share of peak", "Plain loops take", "BLAS takes")
    for rows, inputs, units in SHAPES:
        x, layer_weights, out = (
            aligned_zeros(*shape) for shape in ((rows, inputs), (inputs + 1, units), (rows, units))
        )
        for array in (x, layer_weights):
            array[:] = rng.normal(size=array.shape)
        weights, biases = layer_weights[:-1], layer_weights[-1]
        if inputs > 4:  # a later layer's inputs come from a ReLU
            np.maximum(x, 0, out=x)
        work, times = rows * inputs * units, []
        repeats = min(5 * 10**8 // work, 10**5)
        for layer in (in_strips, in_loops, by_blas):
            times.append(
                min(seconds(partial(layer, x, weights, biases, out, repeats)) for _ in range(7)) / repeats
            )
            np.testing.assert_allclose(out, np.maximum(x @ weights + biases, 0), atol=1e-3)
        strips, *others = times
        cells = (
            f"{strips * 1e9:,.0f} ns",
            f"{work / strips / peak:.0%}",
            *(f"{t / strips:.1f}×" for t in others),
        )
        row(f"{rows}, {inputs}, {units}", *cells)


if __name__ == "__main__":
    import scipy.linalg.cython_blas  # noqa: F401 - Numba's BLAS, which must be loaded before it can be limited

    with threadpool_limits(1):
        main()
