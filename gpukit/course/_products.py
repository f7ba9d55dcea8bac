"""What the lessons on matrix products ask of a kernel's result."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gpukit.course._cases import EPSILON, Floats, floats
from gpukit.judge import Budget, Output

_STILL_ZERO = "The sums are still zero. Multiply at every step, and if you call `ptx.mma_f16`, keep what it returns."
FLOAT32_ONLY = Budget(
    "float64_operations",
    at_most=0,
    advice="One float64 value makes the whole sum float64, which is slower. Start a sum at `np.float32(0)`, and not at "
    "`0` or `0.0`. Write a zero after an `else` that way too, and declare every array as `np.float32`.",
)


def rounding_bound(a: Floats, b: Floats) -> NDArray[np.float64]:
    """A sum of K rounded products, in any order, is within K roundings of the sum of their sizes."""
    return np.asarray(len(b) * EPSILON * (abs(a.astype(np.float64)) @ abs(b)))


def product_of(a: Floats, b: Floats, mistakes: Mapping[str, ArrayLike]) -> Output:
    expected = (a.astype(np.float64) @ b).astype(np.float32)
    # The expected value has been rounded too.
    return Output(expected, tolerance=rounding_bound(a, b) + EPSILON * abs(expected), mistakes=mistakes)


def operands(rng: Generator, m: int, n: int, k: int, *, extreme: bool = False) -> tuple[Floats, Floats]:
    """If `extreme`, the rows of `a` and the columns of `b` are very small, very large, plain or zero."""
    a, b = floats(rng, m, k), floats(rng, k, n)
    scales = np.array([1e-15, 1e15, 1, 0] if extreme else [1], np.float32)
    return a * np.resize(scales, (m, 1)), b * np.resize(scales, n)


def halves(rng: Generator, m: int, n: int, k: int) -> tuple[NDArray[np.float16], NDArray[np.float16]]:
    return floats(rng, m, k).astype(np.float16), floats(rng, k, n).astype(np.float16)


def stepped_product(a: NDArray[Any], b: NDArray[Any], depth: int) -> Output:
    """In float32, with the mistakes of a loop that goes along K in steps of `depth`."""
    a, b = a.astype(np.float32), b.astype(np.float32)
    first, last = a[:, :depth] @ b[:depth], a[:, -depth:] @ b[-depth:]
    steps = len(b) // depth
    creeping = sum(a[:, start : start + depth] @ b[start : start + depth] for start in range(steps))
    in_loop = {
        "Only the first step along K is taken.": first,
        "Only the last step along K counts. Each must add to the sums of the one before.": last,
        "The same tiles are used at every step. Both must slide along K.": first * steps,
        f"The tiles move only one element along K at each step. They must move {depth}.": creeping,
    }
    unused = {_STILL_ZERO: 0 * first}
    return product_of(a, b, unused | (in_loop if steps > 1 else {}))
