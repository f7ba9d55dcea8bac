"""Each thread sums 8 × 8 entries as outer products: 16 values read from shared memory serve 64 products."""

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._launch import blocks_over, launcher
from gpukit.kernels._steps import add_outer_product, clear, entry_or_zero, step

TILE, DEPTH = 128, 16
PER_THREAD = 8
ACROSS = TILE // PER_THREAD  # Threads along a side. A thread's entries are this far apart, so lanes stay neighbours.
THREADS = ACROSS * ACROSS


@step
def load_tile(tile, matrix, top, left):
    rows, cols = tile.shape
    y, x = cuda.threadIdx.x // cols, cuda.threadIdx.x % cols
    for down in ptx.unroll(0, rows, THREADS // cols):
        tile[down + y, x] = entry_or_zero(matrix, top + down + y, left + x)


@cuda.jit(launch_bounds=THREADS)
def kernel(a, b, c):
    a_tile = cuda.shared.array((TILE, DEPTH), np.float32)
    b_tile = cuda.shared.array((DEPTH, TILE), np.float32)
    top, left = cuda.blockIdx.y * TILE, cuda.blockIdx.x * TILE
    row, col = cuda.threadIdx.x // ACROSS, cuda.threadIdx.x % ACROSS

    a_part = cuda.local.array(PER_THREAD, np.float32)
    b_part = cuda.local.array(PER_THREAD, np.float32)
    total = cuda.local.array((PER_THREAD, PER_THREAD), np.float32)
    clear(total)

    for start in range(0, a.shape[1], DEPTH):
        load_tile(a_tile, a, top, start)
        load_tile(b_tile, b, start, left)
        cuda.syncthreads()
        for k in ptx.unroll(DEPTH):
            for i in ptx.unroll(PER_THREAD):
                a_part[i] = a_tile[row + i * ACROSS, k]
                b_part[i] = b_tile[k, col + i * ACROSS]
            add_outer_product(total, a_part, b_part)
        cuda.syncthreads()

    for i in ptx.unroll(PER_THREAD):
        for j in ptx.unroll(PER_THREAD):
            y, x = top + row + i * ACROSS, left + col + j * ACROSS
            if y < c.shape[0] and x < c.shape[1]:
                c[y, x] = total[i, j]


def prepare(a, b, c):
    m, n = c.shape
    return launcher(kernel, (blocks_over(n, TILE), blocks_over(m, TILE)), THREADS, a, b, c)
