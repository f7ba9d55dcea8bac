"""One thread for each entry of C."""

import numpy as np

from gpukit import cuda
from gpukit.kernels._launch import blocks_over, launcher

SIDE = 32


@cuda.jit
def kernel(a, b, c):
    row, col = cuda.grid(2)
    if row < c.shape[0] and col < c.shape[1]:
        total = np.float32(0)  # A plain 0.0 would make the whole sum float64.
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, col]
        c[row, col] = total


def prepare(a, b, c):
    m, n = c.shape
    return launcher(kernel, (blocks_over(m, SIDE), blocks_over(n, SIDE)), (SIDE, SIDE), a, b, c)
