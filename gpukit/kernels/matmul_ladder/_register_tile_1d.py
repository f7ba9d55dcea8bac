"""Each thread sums a column of 8 entries in registers, so that one value read from B's tile serves 8 products."""

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._launch import blocks_over, launcher
from gpukit.kernels._steps import entry_or_zero

TILE, DEPTH = 64, 8  # A block makes TILE × TILE of C, and goes along K in steps of DEPTH.
PER_THREAD = 8
THREADS = TILE * TILE // PER_THREAD  # As many as each input tile has entries.


@cuda.jit
def kernel(a, b, c):
    a_tile = cuda.shared.array((TILE, DEPTH), np.float32)
    b_tile = cuda.shared.array((DEPTH, TILE), np.float32)
    thread = cuda.threadIdx.x
    top, left = cuda.blockIdx.y * TILE, cuda.blockIdx.x * TILE
    row, col = thread // TILE * PER_THREAD, thread % TILE  # This thread's first entry, within the block's tile.

    total = cuda.local.array(PER_THREAD, np.float32)
    for i in ptx.unroll(PER_THREAD):
        total[i] = 0

    for start in range(0, a.shape[1], DEPTH):
        a_tile[thread // DEPTH, thread % DEPTH] = entry_or_zero(a, top + thread // DEPTH, start + thread % DEPTH)
        b_tile[thread // TILE, thread % TILE] = entry_or_zero(b, start + thread // TILE, left + thread % TILE)
        cuda.syncthreads()
        for k in ptx.unroll(DEPTH):
            b_value = b_tile[k, col]
            for i in ptx.unroll(PER_THREAD):
                total[i] += a_tile[row + i, k] * b_value
        cuda.syncthreads()

    for i in ptx.unroll(PER_THREAD):
        if top + row + i < c.shape[0] and left + col < c.shape[1]:
            c[top + row + i, left + col] = total[i]


def prepare(a, b, c):
    m, n = c.shape
    return launcher(kernel, (blocks_over(n, TILE), blocks_over(m, TILE)), THREADS, a, b, c)
