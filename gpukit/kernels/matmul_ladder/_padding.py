"""Lets a kernel that takes only round, aligned matrices multiply any, through copies that are padded with zeros."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpukit import cuda
from gpukit.engine import buffer_of
from gpukit.kernels._launch import Launch, blocks_over, launcher

_ALIGNMENT = 16
_COLUMNS, _ROWS = 256, 8  # What one block copies.


def padded(prepare: Callable[..., Launch], multiples: tuple[int, int, int] | None, a: Any, b: Any, c: Any) -> Launch:
    """The launch that it returns makes the copies too, so that their time counts."""
    if c.size == 0:
        return lambda: None
    if a.size == 0:
        return copy(cuda.to_device(np.zeros((1, 1), c.dtype)), c)
    if multiples is None:
        return prepare(a, b, c)

    m, n, k = (blocks_over(side, step) * step for side, step in zip((*c.shape, a.shape[1]), multiples, strict=True))
    round_a, round_b, round_c = _room_for(a, (m, k)), _room_for(b, (k, n)), _room_for(c, (m, n))
    steps = [copy(matrix, room) for matrix, room in ((a, round_a), (b, round_b)) if room is not matrix]
    steps.append(prepare(round_a, round_b, round_c))
    if round_c is not c:
        steps.append(copy(round_c, c))

    def launch() -> None:
        for step in steps:
            step()

    return launch


def _room_for(matrix: Any, shape: tuple[int, int]) -> Any:
    if matrix.shape == shape and matrix.flags["C_CONTIGUOUS"] and _address(matrix) % _ALIGNMENT == 0:
        return matrix
    return cuda.device_array(shape, matrix.dtype)


def _address(matrix: Any) -> int:
    on_engine = buffer_of(matrix)
    return on_engine.offset if on_engine else int(matrix.__cuda_array_interface__["data"][0])


def copy(source: Any, destination: Any) -> Launch:
    rows, columns = destination.shape
    grid = blocks_over(rows, _ROWS), blocks_over(columns, _COLUMNS)
    return launcher(copy_or_zero, grid, _COLUMNS, source, destination)


@cuda.jit
def copy_or_zero(source, destination):
    top, column = cuda.blockIdx.x * _ROWS, cuda.blockIdx.y * _COLUMNS + cuda.threadIdx.x
    # All the loads come first, so that they are in flight together.
    values = cuda.local.array(_ROWS, source.dtype)
    for i in range(_ROWS):
        values[i] = 0
        if top + i < source.shape[0] and column < source.shape[1]:
            values[i] = source[top + i, column]
    for i in range(_ROWS):
        if top + i < destination.shape[0] and column < destination.shape[1]:
            destination[top + i, column] = values[i]
