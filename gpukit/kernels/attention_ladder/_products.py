"""Attention's two products on plain CUDA cores, with register tiles. The first two rungs share them.

A block takes 64 queries. Its threads stand 8 down and 16 across, and each has 8 of the queries.
"""

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._steps import clear, put_four, step

BLOCK = 64
DOWN, ACROSS = 8, 16
THREADS = DOWN * ACROSS
ROWS, KEYS = BLOCK // DOWN, BLOCK // ACROSS  # A thread's part of a tile of scores.
DEPTH = 32  # Columns of Q and K in shared memory at once,
VALUES = 16  # and rows of V.
DEPTH_PADDED, BLOCK_PADDED = DEPTH + 4, BLOCK + 4  # So that neighbouring rows start in different banks.


@step
def my_row(i):
    return cuda.threadIdx.x // ACROSS + DOWN * i


@step
def my_key(j):
    return cuda.threadIdx.x % ACROSS + ACROSS * j


@step
def my_column(j):
    """A thread's columns of the output come in runs of four."""
    return cuda.threadIdx.x % ACROSS * 4 + ACROSS * j


@step
def widened(value, is_bf16):
    """BF16 is the upper half of a float32."""
    return np.uint32(np.uint32(value) << 16).view(np.float32) if is_bf16 else np.float32(value)


@step
def narrowed(value, is_bf16):
    """What to store in an array of FP16, or in one of BF16's bits. It rounds to nearest, ties to even."""
    if not is_bf16:
        return value
    bits = np.float32(value).view(np.uint32)
    return np.float32((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 if value == value else 0x7FFF)


@step
def load_tile(tile, matrix, top, left, width, is_bf16):
    """Rows past the end become zeros."""
    y, x = cuda.threadIdx.x // (width // 8), cuda.threadIdx.x % (width // 8) * 8
    eight = cuda.local.array(8, np.float32)
    for down in ptx.unroll(0, tile.shape[0], THREADS * 8 // width):
        row = top + down + y
        values = ptx.load_vector(matrix, (min(row, matrix.shape[0] - 1), left + x))
        for i in ptx.unroll(8):
            eight[i] = widened(values[i], is_bf16) if row < matrix.shape[0] else np.float32(0)
        ptx.store_vector(tile, (down + y, x), (eight[0], eight[1], eight[2], eight[3]))
        ptx.store_vector(tile, (down + y, x + 4), (eight[4], eight[5], eight[6], eight[7]))


@step
def find_scores(scores, q, k, top, left, scale, causal, is_bf16):
    """This thread's part of a tile of scale · Q @ Kᵀ. A key that a query must not see scores −∞."""
    q_tile = cuda.shared.array((BLOCK, DEPTH_PADDED), np.float32, alignment=16)
    k_tile = cuda.shared.array((BLOCK, DEPTH_PADDED), np.float32, alignment=16)
    keys = cuda.local.array((KEYS, 4), np.float32)
    clear(scores)
    for start in range(0, q.shape[1], DEPTH):
        load_tile(q_tile, q, top, start, DEPTH, is_bf16)
        load_tile(k_tile, k, left, start, DEPTH, is_bf16)
        cuda.syncthreads()
        for d in range(0, DEPTH, 4):
            for j in ptx.unroll(KEYS):
                put_four(keys[j], 0, ptx.load_vector(k_tile, (my_key(j), d)))
            for i in ptx.unroll(ROWS):
                query = ptx.load_vector(q_tile, (my_row(i), d))
                for e in ptx.unroll(4):
                    for j in ptx.unroll(KEYS):
                        scores[i, j] += query[e] * keys[j, e]
        cuda.syncthreads()
    for i in ptx.unroll(ROWS):
        last = min(top + my_row(i), k.shape[0] - 1) if causal else k.shape[0] - 1
        for j in ptx.unroll(KEYS):
            scores[i, j] = scores[i, j] * scale if left + my_key(j) <= last else np.float32(-np.inf)


@step
def add_values(total, weights, v_tile, v, left, is_bf16):
    """Adds weights @ V, for a tile of weights in shared memory. Its first barrier waits for that tile too."""
    mine = cuda.local.array((ROWS, 4), np.float32)
    for start in range(0, BLOCK, VALUES):
        load_tile(v_tile, v, left + start, 0, v_tile.shape[1], is_bf16)
        cuda.syncthreads()
        for key in range(0, VALUES, 4):
            for i in ptx.unroll(ROWS):
                put_four(mine[i], 0, ptx.load_vector(weights, (my_row(i), start + key)))
            for e in ptx.unroll(4):
                for j in ptx.unroll(0, total.shape[1], 4):
                    value = ptx.load_vector(v_tile, (key + e, my_column(j)))
                    for i in ptx.unroll(ROWS):
                        for c in ptx.unroll(4):
                            total[i, j + c] += mine[i, e] * value[c]
        cuda.syncthreads()


@step
def store_row(out, row, sums, share, is_bf16):
    if row < out.shape[0]:
        for j in ptx.unroll(0, sums.size, 4):
            a, b = narrowed(sums[j] * share, is_bf16), narrowed(sums[j + 1] * share, is_bf16)
            c, d = narrowed(sums[j + 2] * share, is_bf16), narrowed(sums[j + 3] * share, is_bf16)
            ptx.store_vector(out, (row, my_column(j)), (a, b, c, d))
