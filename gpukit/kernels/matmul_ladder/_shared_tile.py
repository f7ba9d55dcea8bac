"""A block loads a tile of A and one of B into shared memory, and uses each value 32 times."""

import numpy as np

from gpukit import cuda
from gpukit.kernels._launch import blocks_over, launcher

TILE = 32


@cuda.jit
def kernel(a, b, c):
    a_tile = cuda.shared.array((TILE, TILE), np.float32)
    b_tile = cuda.shared.array((TILE, TILE), np.float32)
    (m, k_size), n = a.shape, b.shape[1]
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    col, row = cuda.grid(2)

    total = np.float32(0)
    for start in range(0, k_size, TILE):
        # Zeros past the edge add nothing to the sum.
        a_tile[y, x] = a[row, start + x] if row < m and start + x < k_size else np.float32(0)
        b_tile[y, x] = b[start + y, col] if start + y < k_size and col < n else np.float32(0)
        cuda.syncthreads()  # The tiles are whole.
        for k in range(TILE):
            total += a_tile[y, k] * b_tile[k, x]
        cuda.syncthreads()  # Nobody still reads them.

    if row < m and col < n:
        c[row, col] = total


def prepare(a, b, c):
    m, n = c.shape
    return launcher(kernel, (blocks_over(n, TILE), blocks_over(m, TILE)), (TILE, TILE), a, b, c)
