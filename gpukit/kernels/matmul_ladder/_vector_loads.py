"""Every load and store moves four floats. For that, A's tile is kept transposed, and the matrices are padded."""

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._launch import launcher
from gpukit.kernels._steps import add_outer_product, clear, get_four, put_four, step

TILE, DEPTH = 128, 16
PER_THREAD = 8  # Two runs of four, half a tile apart, so that neighbouring lanes read neighbouring vectors.
ACROSS = TILE // PER_THREAD
THREADS = ACROSS * ACROSS
A_WIDTH = TILE + 4  # The padding spreads the transposing stores over the banks.
MULTIPLES = (TILE, TILE, DEPTH)


@step
def load_a_transposed(a_tile, a, top, start):
    y, x = cuda.threadIdx.x // (DEPTH // 4), cuda.threadIdx.x % (DEPTH // 4) * 4
    for down in ptx.unroll(0, TILE, THREADS * 4 // DEPTH):
        values = ptx.load_vector(a, (top + down + y, start + x))
        for i in ptx.unroll(4):
            a_tile[x + i, down + y] = values[i]


@step
def load_b(b_tile, b, start, left):
    y, x = cuda.threadIdx.x // (TILE // 4), cuda.threadIdx.x % (TILE // 4) * 4
    for down in ptx.unroll(0, DEPTH, THREADS * 4 // TILE):
        ptx.store_vector(b_tile, (down + y, x), ptx.load_vector(b, (start + down + y, left + x)))


@cuda.jit(launch_bounds=(THREADS, 2))
def kernel(a, b, c):
    a_tile = cuda.shared.array((DEPTH, A_WIDTH), np.float32, alignment=16)
    b_tile = cuda.shared.array((DEPTH, TILE), np.float32, alignment=16)
    top, left = cuda.blockIdx.y * TILE, cuda.blockIdx.x * TILE
    row, col = cuda.threadIdx.x // ACROSS * 4, cuda.threadIdx.x % ACROSS * 4

    a_part = cuda.local.array(PER_THREAD, np.float32)
    b_part = cuda.local.array(PER_THREAD, np.float32)
    total = cuda.local.array((PER_THREAD, PER_THREAD), np.float32)
    clear(total)

    for start in range(0, a.shape[1], DEPTH):
        load_a_transposed(a_tile, a, top, start)
        load_b(b_tile, b, start, left)
        cuda.syncthreads()
        for k in ptx.unroll(DEPTH):
            for i in ptx.unroll(0, PER_THREAD, 4):
                put_four(a_part, i, ptx.load_vector(a_tile, (k, row + i * ACROSS)))
                put_four(b_part, i, ptx.load_vector(b_tile, (k, col + i * ACROSS)))
            add_outer_product(total, a_part, b_part)
        cuda.syncthreads()

    for i in ptx.unroll(PER_THREAD):
        y = top + row + i // 4 * 4 * ACROSS + i % 4
        for j in ptx.unroll(0, PER_THREAD, 4):
            ptx.store_vector(c, (y, left + col + j * ACROSS), get_four(total[i], j))


def prepare(a, b, c):
    m, n = c.shape
    return launcher(kernel, (n // TILE, m // TILE), THREADS, a, b, c)
