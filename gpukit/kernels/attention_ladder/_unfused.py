"""Attention as its formula reads: three kernels, which pass a length × length matrix through global memory."""

import functools
import math

import numpy as np

from gpukit import cuda, ptx
from gpukit.errors import GpukitError
from gpukit.kernels._launch import blocks_over, launcher
from gpukit.kernels._steps import clear, step
from gpukit.kernels.attention_ladder._products import (
    ACROSS,
    BLOCK,
    BLOCK_PADDED,
    KEYS,
    ROWS,
    THREADS,
    VALUES,
    add_values,
    find_scores,
    my_column,
    my_key,
    my_row,
    store_row,
)

ROW_WARPS = 4  # The softmax gives each row a block of this many warps.
MEMORY_SHARE = 16  # The scores get about a sixteenth of the GPU's memory.
EXAMPLE_ARGS = (*[np.empty((2, 2, 2), np.float16)] * 2, np.empty((2, 2, 2), np.float32))


@step
def over_block(value, partial, is_sum):
    """The sum of all the threads' values, or the largest of them."""
    for level in ptx.unroll(5):
        other = cuda.shfl_xor_sync(0xFFFFFFFF, value, 1 << level)
        value = value + other if is_sum else max(value, other)
    if cuda.threadIdx.x % 32 == 0:
        partial[cuda.threadIdx.x // 32] = value
    cuda.syncthreads()
    value = partial[0]
    for warp in ptx.unroll(1, ROW_WARPS):
        value = value + partial[warp] if is_sum else max(value, partial[warp])
    return value


@step
def powers(row, at, largest):
    """Less the row's largest score, no power can overflow."""
    a, b, c, d = ptx.load_vector(row, at)
    return ptx.ex2(a - largest), ptx.ex2(b - largest), ptx.ex2(c - largest), ptx.ex2(d - largest)


@functools.cache
def build(dtype, head_size, causal):
    is_bf16, columns = dtype == "bf16", head_size // ACROSS
    scale = np.float32(math.log2(math.e) / math.sqrt(head_size))  # With log₂ e in it, 2^x does the work of e^x.

    @cuda.jit(launch_bounds=THREADS)
    def score(q, k, matrix):
        head, top, left = cuda.blockIdx.z, cuda.blockIdx.y * BLOCK, cuda.blockIdx.x * BLOCK
        if causal and left > top:
            return
        scores = cuda.local.array((ROWS, KEYS), np.float32)
        find_scores(scores, q[head], k[head], top, left, scale, causal, is_bf16)
        for i in ptx.unroll(ROWS):
            for j in ptx.unroll(KEYS):
                matrix[head, top + my_row(i), left + my_key(j)] = scores[i, j]

    @cuda.jit
    def softmax(matrix):
        partial = cuda.shared.array((2, ROW_WARPS), np.float32)
        row = matrix[cuda.blockIdx.y, cuda.blockIdx.x]
        end = (cuda.blockIdx.x // BLOCK + 1) * BLOCK if causal else row.size
        first, stride = 4 * cuda.threadIdx.x, 4 * 32 * ROW_WARPS

        largest, whole = np.float32(-np.inf), np.float32(0)
        for at in range(first, end, stride):
            a, b, c, d = ptx.load_vector(row, at)
            largest = max(largest, a, b, c, d)
        largest = over_block(largest, partial[0], False)
        for at in range(first, end, stride):
            a, b, c, d = powers(row, at, largest)
            whole += a + b + c + d
        share = np.float32(1) / over_block(whole, partial[1], True)
        for at in range(first, end, stride):
            a, b, c, d = powers(row, at, largest)
            ptx.store_vector(row, at, (a * share, b * share, c * share, d * share))

    @cuda.jit(launch_bounds=THREADS)
    def weigh(matrix, v, out):
        weights = cuda.shared.array((BLOCK, BLOCK_PADDED), np.float32, alignment=16)
        v_tile = cuda.shared.array((VALUES, head_size), np.float32, alignment=16)
        head, top = cuda.blockIdx.y, (cuda.gridDim.x - 1 - cuda.blockIdx.x) * BLOCK
        total = cuda.local.array((ROWS, columns), np.float32)
        clear(total)
        for left in range(0, top + BLOCK if causal else v.shape[1], BLOCK):
            for i in ptx.unroll(ROWS):
                four = ptx.load_vector(matrix, (head, top + my_row(i), left + my_column(0)))
                ptx.store_vector(weights, (my_row(i), my_column(0)), four)
            add_values(total, weights, v_tile, v[head], left, is_bf16)
        for i in ptx.unroll(ROWS):
            store_row(out[head], top + my_row(i), total[i], np.float32(1), is_bf16)

    return score, softmax, weigh


def prepare(q, k, v, out, causal, dtype):
    heads, length, head_size = q.shape
    score, softmax, weigh = build(dtype, head_size, causal)
    tiles = blocks_over(length, BLOCK)
    side = tiles * BLOCK
    head_bytes, memory = 4 * side * side, cuda.current_context().get_memory_info().total
    if head_bytes > memory:
        raise GpukitError(
            f"At length {length}, one head's scores take {head_bytes / 2**30:.0f} GiB, and the GPU has "
            f"{memory / 2**30:.0f}. Every rung but the unfused one does without them."
        )
    at_once = max(1, min(heads, memory // MEMORY_SHARE // head_bytes))
    matrix = cuda.device_array((at_once, side, side), np.float32)

    launches = []
    for first in range(0, heads, at_once):
        count, some = min(at_once, heads - first), slice(first, first + at_once)
        launches += [
            launcher(score, (tiles, tiles, count), THREADS, q[some], k[some], matrix),
            launcher(softmax, (side, count), 32 * ROW_WARPS, matrix),
            launcher(weigh, (tiles, count), THREADS, matrix, v[some], out[some]),
        ]
    return lambda: [launch() for launch in launches]
