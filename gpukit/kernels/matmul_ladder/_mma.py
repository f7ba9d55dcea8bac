"""Tensor Cores: the outer products become `mma`, by which a warp multiplies 16 × 16 of A with 16 × 8 of B."""

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._launch import launcher
from gpukit.kernels._steps import add_mma, clear, put_four, step

TILE, DEPTH = 128, 32
WARP_M, WARP_N = 64, 32
DOWN, ACROSS = WARP_M // 16, WARP_N // 8  # A warp's tile, in fragments.
B_REGISTERS, SUMS = ACROSS * 2, ACROSS * 4  # A lane's share of a row of fragments, of B and of C.
THREADS = 32 * TILE * TILE // (WARP_M * WARP_N)
A_WIDTH, B_WIDTH = DEPTH + 8, TILE + 8  # The padding puts the eight rows that ldmatrix reads in different banks.
MULTIPLES = (TILE, TILE, DEPTH)


@step
def load_tile(tile, matrix, top, left, cols):
    y, x = cuda.threadIdx.x // (cols // 8), cuda.threadIdx.x % (cols // 8) * 8
    for down in ptx.unroll(0, tile.shape[0], THREADS * 8 // cols):
        ptx.store_vector(tile, (down + y, x), ptx.load_vector(matrix, (top + down + y, left + x)))


@cuda.jit(launch_bounds=(THREADS, 2))
def kernel(a, b, c):
    a_tile = cuda.shared.array((TILE, A_WIDTH), np.float16, alignment=16)
    b_tile = cuda.shared.array((DEPTH, B_WIDTH), np.float16, alignment=16)
    top, left = cuda.blockIdx.y * TILE, cuda.blockIdx.x * TILE
    warp, lane = cuda.threadIdx.x // 32, cuda.threadIdx.x % 32
    row, col = warp // (TILE // WARP_N) * WARP_M, warp % (TILE // WARP_N) * WARP_N
    y, x = lane % 16, lane // 16 * 8  # Where this lane points ldmatrix, within 16 × 16.

    b_fragments = cuda.local.array(B_REGISTERS, np.uint32)
    total = cuda.local.array((DOWN, SUMS), np.float32)
    clear(total)

    for start in range(0, a.shape[1], DEPTH):
        load_tile(a_tile, a, top, start, DEPTH)
        load_tile(b_tile, b, start, left, TILE)
        cuda.syncthreads()
        for k in ptx.unroll(0, DEPTH, 16):
            for j in ptx.unroll(0, ACROSS, 2):  # One ldmatrix gives two fragments of B, side by side.
                put_four(b_fragments, 2 * j, ptx.ldmatrix_trans(b_tile, (k + y, col + 8 * j + x)))
            for i in ptx.unroll(DOWN):
                a_fragment = ptx.ldmatrix(a_tile, (row + 16 * i + y, k + x))
                for j in ptx.unroll(ACROSS):
                    add_mma(total[i], 4 * j, a_fragment, (b_fragments[2 * j], b_fragments[2 * j + 1]))
        cuda.syncthreads()

    # Of each 16 × 8 fragment, a lane holds two neighbours in one row, and the two that are eight rows below them.
    for i in ptx.unroll(DOWN):
        for j in ptx.unroll(ACROSS):
            y, x = top + row + 16 * i + lane // 4, left + col + 8 * j + lane % 4 * 2
            ptx.store_vector(c, (y, x), (total[i, 4 * j], total[i, 4 * j + 1]))
            ptx.store_vector(c, (y + 8, x), (total[i, 4 * j + 2], total[i, 4 * j + 3]))


def prepare(a, b, c):
    m, n = c.shape
    return launcher(kernel, (n // TILE, m // TILE), THREADS, a, b, c)
