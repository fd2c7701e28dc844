"""The products of a network's first and last layers, which have only a few inputs or a few outputs."""

from .activations import TANH, apply_tanh, floor_of
from .jit import inlined
from .lanes import add_products, no_products, total, totals
from .simd import LANES, Floats, at_least, f32, load, store
from .views import local_strips


@inlined
def multiply_add_few(a: Floats, b: Floats, like: tuple[float, ...], out: Floats, activation: int) -> None:
    """`out = activate(a @ b[:-1] + b[-1])`, where `a` has as few columns as `like` has items.

    Then a strip of all of b's rows can stay in the registers.
    """
    held = local_strips(like)
    for j in range(0, out.shape[1], LANES):
        for k in range(len(held)):
            store(held, k, 0, load(b, k, j))
        for i in range(len(out)):
            sums = load(held, len(like), 0)
            for k in range(len(like)):
                sums += a[i, k] * load(held, k, 0)
            store(out, i, j, at_least(sums, floor_of(activation)))
    if activation == TANH:
        apply_tanh(out)


@inlined
def column_sum(a: Floats, k: int) -> float:
    """`a[:, k].sum()`, in fours, so that fewer additions wait for the one before."""
    result, blocked = f32(0), len(a) - len(a) % 4
    for i in range(0, blocked, 4):
        result += (a[i, k] + a[i + 1, k]) + (a[i + 2, k] + a[i + 3, k])
    for i in range(blocked, len(a)):
        result += a[i, k]
    return result


@inlined
def multiply_transposed(a: Floats, b: Floats, c: Floats, out: Floats) -> None:
    """`out = a @ b.T + c`, for a `b` of few rows. Any that it lacks count as zeros."""
    blocked = len(a) - len(a) % 4
    for k in range(len(b)):
        for i in range(0, blocked, 4):
            p0 = p1 = p2 = p3 = no_products()
            for j in range(0, a.shape[1], LANES):
                strip = load(b, k, j)
                p0 = add_products(p0, load(a, i, j), strip)
                p1 = add_products(p1, load(a, i + 1, j), strip)
                p2 = add_products(p2, load(a, i + 2, j), strip)
                p3 = add_products(p3, load(a, i + 3, j), strip)
            for row, result in enumerate(totals(p0, p1, p2, p3)):
                out[i + row, k] = result + c[i, k]
        for i in range(blocked, len(a)):
            p = no_products()
            for j in range(0, a.shape[1], LANES):
                p = add_products(p, load(a, i, j), load(b, k, j))
            out[i, k] = total(p) + c[i, k]
    for k in range(len(b), out.shape[1]):
        for i in range(len(a)):
            out[i, k] = c[i, k]
