"""Where C has too few tiles for the SMs, blocks share out K. A second kernel adds their sums, always in one order."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._launch import Launch, blocks_over, launcher
from gpukit.kernels._steps import get_four, put_four

THREADS = 128
AT_ONCE = 8  # Loads that a thread has in flight.


@cuda.jit(launch_bounds=THREADS)
def add_parts(parts, c):
    at = 4 * np.int64(cuda.grid(1))
    if at >= c.size:
        return
    loaded = cuda.local.array((AT_ONCE, 4), np.float32)
    total = cuda.local.array(4, np.float32)
    put_four(total, 0, (0, 0, 0, 0))
    for first in range(0, parts.shape[0], AT_ONCE):
        for i in ptx.unroll(AT_ONCE):
            put_four(loaded[i], 0, (0, 0, 0, 0))
            if first + i < parts.shape[0]:
                put_four(loaded[i], 0, ptx.load_vector(parts, (first + i, at)))
        for i in ptx.unroll(AT_ONCE):
            for j in ptx.unroll(4):
                total[j] += loaded[i, j]
    ptx.store_vector(c, at, get_four(total, 0))


def in_parts(prepare: Callable[[Any], Launch], splits: int, c: Any) -> Launch:
    """`prepare` takes a stack of FP32 matrices of C's shape, and gives the launch that fills them."""
    parts = cuda.device_array((splits, *c.shape), np.float32)
    multiply = prepare(parts)
    add = launcher(add_parts, blocks_over(c.size, 4 * THREADS), THREADS, parts.reshape(splits, c.size), c.ravel())
    return lambda: (multiply(), add())
