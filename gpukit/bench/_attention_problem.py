"""Attention's inputs at one length, and the float64 result that each kernel is held to."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit import cuda
from gpukit.bench._attention_results import case_label
from gpukit.errors import GpukitError
from gpukit.hardware import numpy_dtype
from gpukit.kernels import Launch

DTYPE_NAMES = {"FP16": "float16", "BF16": "bfloat16"}

_EPSILON = {"FP16": 2.0**-10, "BF16": 2.0**-7}
_EXPONENT_BITS = {"FP16": 0x7C00, "BF16": 0x7F80}  # All are set in an infinity or a NaN.
_NAN = 0x7FFF  # in both
_TOLERANCE = 4  # epsilons
_SAMPLED_HEADS, _SAMPLED_ROWS = 4, 48
_MOST_BLOCKS, _THREADS = 2048, 256


def standard_normal(count: int, precision: str) -> list[NDArray[Any]]:
    """That many values for each of Q, K and V. Zeros would hide wrong indices, and a GPU multiplies them faster."""
    dtype = numpy_dtype(DTYPE_NAMES[precision])
    return [np.random.default_rng(seed).standard_normal(count, np.float32).astype(dtype) for seed in range(3)]


class AttentionProblem:
    """`arrays` are Q, K, V and the output, on the device. The inputs are the first of the values given."""

    def __init__(self, values: list[NDArray[Any]], shape: tuple[int, int, int, int], causal: bool, precision: str):
        batch, heads, self.length, head_size = shape
        self.causal, self.precision = causal, precision
        self.flops = 4 * math.prod(shape) * self.length // (2 if causal else 1)

        inputs = [each[: math.prod(shape)].reshape(shape) for each in values]
        # numba copies BF16 only as integers.
        bits = *(cuda.to_device(each.view(np.uint16)) for each in inputs), cuda.device_array(shape, np.uint16)
        self.arrays = tuple(each.view(inputs[0].dtype) for each in bits)
        self._out = bits[-1].reshape(batch * heads, self.length, head_size)

        self._heads, self._rows = _spread(batch * heads, _SAMPLED_HEADS), _spread(self.length, _SAMPLED_ROWS)
        q, k, v = (each.reshape(self._out.shape)[self._heads].astype(np.float64) for each in inputs)
        scores = q[:, self._rows] @ k.swapaxes(1, 2) / math.sqrt(head_size)
        if causal:
            scores[:, self._rows[:, None] < np.arange(self.length)] = -np.inf
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        weights /= weights.sum(-1, keepdims=True)
        self._exact = weights @ v
        # The weights' rounding errors are independent. Adding them up as if they were not would let a lost tile pass.
        self._bound = _TOLERANCE * _EPSILON[precision] * (np.sqrt(weights**2 @ v**2) + abs(self._exact))

    def verify(self, name: str, launch: Launch) -> float:
        """Checks what `launch` writes to the output, and returns its relative error."""
        out, count = self._out.ravel(), cuda.to_device(np.zeros(1, np.int64))
        blocks = min(_MOST_BLOCKS, math.ceil(out.size / _THREADS))
        _poison[blocks, _THREADS](out)
        launch()
        _count_not_finite[blocks, _THREADS](out, _EXPONENT_BITS[self.precision], count)
        refusal = f"{name} was not timed, since it is wrong at length {case_label(self.length, self.causal)}"
        if wrong := count.copy_to_host()[0]:
            raise GpukitError(f"{refusal}: {wrong} of {out.size} entries are unwritten, or not finite.")

        found = np.stack([self._out[int(head)].copy_to_host()[self._rows] for head in self._heads])
        errors = found.view(self.arrays[-1].dtype).astype(np.float64) - self._exact
        if wrong := np.count_nonzero(abs(errors) > self._bound):
            raise GpukitError(
                f"{refusal}: {wrong} of the {errors.size} entries compared are further from the float64 result than "
                f"{self.precision} rounding explains."
            )
        return float(np.linalg.norm(errors) / np.linalg.norm(self._exact))


def _spread(size: int, count: int) -> NDArray[np.int64]:
    """Indices from the first to the last."""
    return np.unique(np.linspace(0, size - 1, count).round().astype(np.int64))


@cuda.jit  # type: ignore[untyped-decorator]
def _poison(bits: Any) -> None:
    for i in range(cuda.grid(1), bits.size, cuda.gridsize(1)):
        bits[i] = _NAN


@cuda.jit  # type: ignore[untyped-decorator]
def _count_not_finite(bits: Any, exponent: int, count: Any) -> None:
    mine = 0
    for i in range(cuda.grid(1), bits.size, cuda.gridsize(1)):
        mine += bits[i] & exponent == exponent
    if mine:
        cuda.atomic.add(count, 0, mine)
