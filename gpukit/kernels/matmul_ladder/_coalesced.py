"""The lanes of a warp take neighbouring columns, so that they read one entry of A and one stretch of B."""

import numpy as np

from gpukit import cuda
from gpukit.kernels._launch import blocks_over, launcher

SIDE = 32


@cuda.jit
def kernel(a, b, c):
    col, row = cuda.grid(2)  # The only change: x, which counts a warp's lanes, now runs along a row.
    if row < c.shape[0] and col < c.shape[1]:
        total = np.float32(0)
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, col]
        c[row, col] = total


def prepare(a, b, c):
    m, n = c.shape
    return launcher(kernel, (blocks_over(n, SIDE), blocks_over(m, SIDE)), (SIDE, SIDE), a, b, c)
