"""One kernel, and no matrix of scores: a block keeps a running softmax while it goes through the keys, tile by tile.

A weight depends on its row's largest score, which is not known until the end. So the block uses the largest so far,
and when a larger one comes, it fades all that it has summed by the factor that those weights were too great.
"""

import functools
import math

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._launch import blocks_over, launcher
from gpukit.kernels._steps import clear, in_bands, step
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
    my_key,
    my_row,
    store_row,
)

BAND = 4  # Heads that are in progress together.


@step
def over_row(value, is_sum):
    """The sum, or the largest, of the values of the 16 lanes that share a row."""
    for level in ptx.unroll(4):
        other = cuda.shfl_xor_sync(0xFFFFFFFF, value, 1 << level)
        value = value + other if is_sum else max(value, other)
    return value


@step
def update_softmax(weights, scores, largest, whole, total):
    """Turns a tile's scores into weights, and brings the sums of the earlier tiles to the same scale."""
    for i in ptx.unroll(ROWS):
        new = largest[i]
        for j in ptx.unroll(KEYS):
            new = max(new, scores[i, j])
        new = over_row(new, False)
        fade = ptx.ex2(largest[i] - new)
        largest[i] = new

        whole[i] *= fade
        for j in ptx.unroll(total.shape[1]):
            total[i, j] *= fade
        for j in ptx.unroll(KEYS):
            weight = ptx.ex2(scores[i, j] - new)
            weights[my_row(i), my_key(j)] = weight
            whole[i] += weight


@functools.cache
def build(dtype, head_size, causal):
    is_bf16, columns = dtype == "bf16", head_size // ACROSS
    scale = np.float32(math.log2(math.e) / math.sqrt(head_size))  # With log₂ e in it, 2^x does the work of e^x.

    @cuda.jit(launch_bounds=(THREADS, 2))
    def kernel(q, k, v, out):
        weights = cuda.shared.array((BLOCK, BLOCK_PADDED), np.float32, alignment=16)
        v_tile = cuda.shared.array((VALUES, head_size), np.float32, alignment=16)
        heads, length, _ = q.shape
        tiles = (length + BLOCK - 1) // BLOCK
        head, tile = in_bands(cuda.blockIdx.x, heads, tiles, BAND)
        top = (tiles - 1 - tile) * BLOCK  # Under a causal mask the last queries have the most to do, so they go first.

        scores = cuda.local.array((ROWS, KEYS), np.float32)
        largest = cuda.local.array(ROWS, np.float32)  # For each row: its largest score so far,
        whole = cuda.local.array(ROWS, np.float32)  # the sum of this thread's weights,
        total = cuda.local.array((ROWS, columns), np.float32)  # and the weighted sum of the values.
        clear(total)
        for i in ptx.unroll(ROWS):
            largest[i], whole[i] = -np.inf, 0

        for left in range(0, top + BLOCK if causal else length, BLOCK):
            find_scores(scores, q[head], k[head], top, left, scale, causal, is_bf16)
            update_softmax(weights, scores, largest, whole, total)
            add_values(total, weights, v_tile, v[head], left, is_bf16)

        for i in ptx.unroll(ROWS):
            store_row(out[head], top + my_row(i), total[i], np.float32(1) / over_row(whole[i], True), is_bf16)

    return kernel


def prepare(q, k, v, out, causal, dtype):
    heads, length, head_size = q.shape
    return launcher(build(dtype, head_size, causal), heads * blocks_over(length, BLOCK), THREADS, q, k, v, out)
