from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gpukit.course._cases import Cases, ceil_div, exercise
from gpukit.course._inspections import inspected, loads_each, stores_each
from gpukit.judge import Budget, KernelCase, Output, Rule

Matrix: TypeAlias = NDArray[Any]  # of float32 or float64

BLOCK = (32, 8)
_ROUNDINGS = 16
_MOST_TRACED = 2000  # elements
_IN_FLOAT32 = "A bare `1` or `0.5` makes a float64. Use `ONE`, which is a float32."
_KEEP_FLOAT64 = (
    "The inputs are float64, and the result has only float32's digits. Do not pass a value through `np.float32`, or "
    "store it in a float32 array."
)
_ONE_EACH = "The launch has a thread for each element, so no loop is needed."


def grid_for(rows: int, columns: int) -> tuple[int, int]:
    return ceil_div(columns, BLOCK[0]), ceil_div(rows, BLOCK[1])


def _sigmoid(z: Matrix) -> Matrix:
    return np.exp(-np.logaddexp(0, -z))


class _Result(Output):
    def _diagnosis(self, got: NDArray[Any]) -> str:
        expected = np.asarray(self.expected)
        if np.isnan(got).any() and np.allclose(got[~np.isnan(got)], expected[~np.isnan(got)], rtol=1e-3, atol=1e-2):
            return (
                "`exp` overflows where `z` is far from 0, and infinity over infinity, or times 0, is NaN. Work out "
                "`s = ONE / (ONE + math.exp(-z))`, which stays finite, and build the rest from `s`."
            )
        is_near = np.allclose(got, expected, rtol=0, atol=1e-5 * np.abs(expected).max())
        return _KEEP_FLOAT64 if got.dtype == np.float64 and is_near else ""


def _result(expected: Matrix, scale: Matrix, dtype: Any, mistakes: dict[str, Matrix]) -> Output:
    tolerance = _ROUNDINGS * np.finfo(dtype).eps * np.abs(scale)
    return _Result(expected.astype(dtype), tolerance=tolerance, mistakes=mistakes)


def _layers(rng: Generator) -> Iterator[tuple[Matrix, Matrix, Matrix, Matrix]]:
    """`gate`, `up`, `bias` and `grad_out`."""
    for shape, dtype, gates, others in (
        ((2, 3), np.float32, 1, 1),
        ((1, 1), np.float32, 1, 1),
        ((19, 70), np.float32, 2, 1e10),
        ((41, 5), np.float32, 1e-10, 1e-10),
        ((3, 33), np.float32, 150, 1),
        ((9, 37), np.float64, 2, 1),
        ((4, 9), np.float64, 1500, 1),
        ((130, 150), np.float32, 1, 1),
    ):
        gate, up, grad_out = rng.normal(size=(3, *shape))
        bias = rng.normal(size=shape[1])
        if gate.size > 6:
            gate[0, 0], bias[0], up[-1, -1], grad_out[1, 1] = 0, 0, 0, 0
        yield (
            (gates * gate).astype(dtype),
            (others * up).astype(dtype),
            (gates * bias).astype(dtype),
            grad_out.astype(dtype),
        )


def _elementwise(*arguments: Any) -> KernelCase:
    gate = arguments[0]
    outputs = [n for n, each in enumerate(arguments) if isinstance(each, Output)]
    checker = inspected(*(stores_each(1, n, advice=_ONE_EACH) for n in outputs)) if gate.size < _MOST_TRACED else None
    budgets = [Budget("float64_operations", at_most=0, advice=_IN_FLOAT32)] if gate.dtype == np.float32 else []
    return KernelCase(*arguments, grid=grid_for(*gate.shape), block=BLOCK, budgets=budgets, checker=checker)


@exercise(
    "Guard both `row` and `col`. The bias has one number for each column.",
    "Keep `z = gate[row, col] + bias[col]` in a variable. The sigmoid is `ONE / (ONE + math.exp(-z))`.",
    "Store `z * s * up[row, col]`, where `s` is the sigmoid. Write `ONE` and not `1`, which would make a float64.",
)
def swiglu_forward(rng: Generator) -> Cases:
    for gate, up, bias, _ in _layers(rng):
        z, bare = (gate + bias).astype(np.float64), gate.astype(np.float64)
        mistakes = {
            "The bias is never added.": bare * _sigmoid(bare) * up,
            "The factor `z` is missing: it is `z * s`, and not the sigmoid alone.": _sigmoid(z) * up,
            "The sigmoid needs `exp(-z)`, with a minus sign.": z * _sigmoid(-z) * up,
            "It is never multiplied by `up`.": z * _sigmoid(z),
        }
        yield _elementwise(gate, up, bias, _result(z * _sigmoid(z) * up, z * up, gate.dtype, mistakes))


@exercise(
    "Work out `z` and `s` as in the forward kernel. Each gradient is `grad_out[row, col]` times a slope.",
    "`out` is `z * s` times `up`, so its slope along `up` is `z * s`. Its slope along `gate` is `up` times the slope "
    "of `z * s`.",
    "By the product rule, the slope of `z * s` is `s + z * s * (ONE - s)`.",
)
def swiglu_backward(rng: Generator) -> Cases:
    for gate, up, bias, grad_out in _layers(rng):
        z, bare, wide = (gate + bias).astype(np.float64), gate.astype(np.float64), grad_out.astype(np.float64)
        s, bare_s = _sigmoid(z), _sigmoid(bare)
        slope = s + z * s * (1 - s)
        unchained = "That is the slope alone. The chain rule multiplies it by `grad_out`."
        by_gate = {
            unchained: up * slope,
            "`up` is missing. It multiplies `z * s`, and so its slope too.": wide * slope,
            "`s` changes with `z` too. The product rule adds `z` times its slope.": wide * up * s,
            "The product rule has two terms, and the plain `s` is missing.": wide * up * z * s * (1 - s),
            "The bias is never added.": wide * up * (bare_s + bare * bare_s * (1 - bare_s)),
            "That is `grad_up`. The two outputs are swapped.": wide * z * s,
        }
        by_up = {unchained: z * s, "Along `up`, the slope is all of `z * s`, and not `s` alone.": wide * s}
        grad_gate = _result(wide * up * slope, wide * up * (1 + abs(z)), gate.dtype, by_gate)
        yield _elementwise(gate, up, bias, grad_out, grad_gate, _result(wide * z * s, wide * z, gate.dtype, by_up))


@exercise(
    "Thread `(x, y)` adds up rows `y`, `y + 8`, `y + 16` and so on of its column, in a variable.",
    "Each thread stores its total in `sums[y, x]`. After a barrier, the threads with `y == 0` add up the eight.",
    "Start from `np.float32(0)`. A thread past the last column skips the loop and the store, but not the barrier.",
)
def bias_gradient(rng: Generator) -> Cases:
    advice = "Atomics add in any order. Pass the threads' totals through `sums`, with a barrier."
    rules = [Rule(f"{space}_atomics", "it uses atomics.", at_most=0, advice=advice) for space in ("global", "shared")]
    share_out = "Let the eight threads of a column each take every eighth row."
    causes = {("race", "grad_bias["): "A column has one sum. Only the thread with `y == 0` should store it."}
    for rows, columns, dtype, scale in (
        (16, 2, np.float32, 1),
        (1, 1, np.float32, 0),
        (3, 5, np.float32, 1e-30),
        (61, 70, np.float32, 1e30),
        (13, 33, np.float64, 1),
        (1001, 97, np.float32, 1),
    ):
        grad = (scale * rng.normal(size=(rows, columns))).astype(dtype)
        wide = grad.astype(np.float64)
        mistakes = {
            "That is one thread's total. Add up all eight of `sums[:, x]`.": wide[:: BLOCK[1]].sum(axis=0),
            "Only the first eight rows are added. Each thread needs a loop.": wide[: BLOCK[1]].sum(axis=0),
            "Each of the eight threads adds up every row. Start at `y`, and step by 8.": BLOCK[1] * wide.sum(axis=0),
            "The first thread's total is counted twice: in its variable, and again from `sums[0, x]`.": (
                wide.sum(axis=0) + wide[:: BLOCK[1]].sum(axis=0)
            ),
            "The rows after the last whole eight are left out.": wide[: rows - rows % BLOCK[1]].sum(axis=0),
        }
        checker = inspected(loads_each(2 * ceil_div(rows, BLOCK[1]), 0, advice=share_out)) if rows == 61 else None
        out = _result(wide.sum(axis=0), abs(wide).sum(axis=0), dtype, mistakes)
        launch = {"grid": grid_for(rows, columns)[0], "block": BLOCK}
        yield KernelCase(grad, out, **launch, rules=rules, causes=causes, checker=checker)
