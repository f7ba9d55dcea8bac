"""Double-buffered warp tiles: at every level, the next values are on their way while the last are multiplied.

Shared memory has two stages, filled in turn from global memory. Registers have two sets, filled in turn from shared
memory. A warp's lanes cover a compact tile of C, so that together they read few different values.
"""

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._launch import launcher
from gpukit.kernels._steps import clear, get_four, put_four, step

BLOCK_M, BLOCK_N, DEPTH = 128, 256, 8
THREAD_M, THREAD_N = 8, 16
LANES_M, LANES_N = 4, 8
WARP_M, WARP_N = LANES_M * THREAD_M, LANES_N * THREAD_N
THREADS = BLOCK_M * BLOCK_N // (THREAD_M * THREAD_N)  # As many as A's tile has vectors.
A_WIDTH = BLOCK_M + 4
MULTIPLES = (BLOCK_M, BLOCK_N, 2 * DEPTH)


@step
def start_fetch(a_held, b_tile, a, b, top, left, start):
    """B goes straight to shared memory. A has to be transposed, so it waits in registers."""
    y, x = cuda.threadIdx.x // (DEPTH // 4), cuda.threadIdx.x % (DEPTH // 4) * 4
    put_four(a_held, 0, ptx.load_vector(a, (top + y, start + x)))
    y, x = cuda.threadIdx.x // (BLOCK_N // 4), cuda.threadIdx.x % (BLOCK_N // 4) * 4
    for down in ptx.unroll(0, DEPTH, THREADS * 4 // BLOCK_N):
        ptx.cp_async(b_tile, (down + y, x), b, (start + down + y, left + x))
    ptx.cp_async_commit()


@step
def finish_fetch(a_tile, a_held):
    y, x = cuda.threadIdx.x // (DEPTH // 4), cuda.threadIdx.x % (DEPTH // 4) * 4
    for i in ptx.unroll(4):
        a_tile[x + i, y] = a_held[i]
    ptx.cp_async_wait(0)
    cuda.syncthreads()


@step
def load_part(part, tile, k, first, lanes):
    """A thread's values come in runs of four, with the other lanes' runs between them."""
    for i in ptx.unroll(0, part.size, 4):
        put_four(part, i, ptx.load_vector(tile, (k, first + i * lanes)))


@step
def add_outer_product(total, a_part, b_part):
    """Columns first: the order decides which registers the assembler pairs, and is worth a few per cent."""
    for j in ptx.unroll(THREAD_N):
        for i in ptx.unroll(THREAD_M):
            total[i, j] += a_part[i] * b_part[j]


@cuda.jit(launch_bounds=(THREADS, 1))
def kernel(a, b, c):
    a_tiles = cuda.shared.array((2, DEPTH, A_WIDTH), np.float32, alignment=16)
    b_tiles = cuda.shared.array((2, DEPTH, BLOCK_N), np.float32, alignment=16)
    top, left = cuda.blockIdx.y * BLOCK_M, cuda.blockIdx.x * BLOCK_N
    warp, lane = cuda.threadIdx.x // 32, cuda.threadIdx.x % 32
    lane_row, lane_col = lane // 16 * 2 + lane % 2, lane // 2 % LANES_N  # A zigzag: four neighbours make a square.
    row = warp // (BLOCK_N // WARP_N) * WARP_M + lane_row * 4
    col = warp % (BLOCK_N // WARP_N) * WARP_N + lane_col * 4

    a_held = cuda.local.array(4, np.float32)
    a_parts = cuda.local.array((2, THREAD_M), np.float32)
    b_parts = cuda.local.array((2, THREAD_N), np.float32)
    total = cuda.local.array((THREAD_M, THREAD_N), np.float32)
    clear(total)

    start_fetch(a_held, b_tiles[0], a, b, top, left, 0)
    finish_fetch(a_tiles[0], a_held)
    load_part(a_parts[0], a_tiles[0], 0, row, LANES_M)
    load_part(b_parts[0], b_tiles[0], 0, col, LANES_N)

    for start in range(0, a.shape[1], 2 * DEPTH):
        for stage in ptx.unroll(2):  # Unrolled, so that each stage's addresses are constants.
            ahead = start + (stage + 1) * DEPTH
            if stage == 0 or ahead < a.shape[1]:
                start_fetch(a_held, b_tiles[1 - stage], a, b, top, left, ahead)
            for k in ptx.unroll(DEPTH):
                if k == DEPTH - 1:  # The last values are in registers already, and their products hide the change-over.
                    finish_fetch(a_tiles[1 - stage], a_held)
                next_stage, next_k = (stage + (k + 1) // DEPTH) % 2, (k + 1) % DEPTH
                load_part(a_parts[next_k % 2], a_tiles[next_stage], next_k, row, LANES_M)
                load_part(b_parts[next_k % 2], b_tiles[next_stage], next_k, col, LANES_N)
                add_outer_product(total, a_parts[k % 2], b_parts[k % 2])

    for i in ptx.unroll(THREAD_M):
        y = top + row + i // 4 * 4 * LANES_M + i % 4
        for j in ptx.unroll(0, THREAD_N, 4):
            ptx.store_vector(c, (y, left + col + j * LANES_N), get_four(total[i], j))


def prepare(a, b, c):
    m, n = c.shape
    return launcher(kernel, (n // BLOCK_N, m // BLOCK_M), THREADS, a, b, c)
