"""Hopper: TMA brings the tiles, and two warpgroups multiply straight from shared memory with `wgmma`.

A block takes 128 queries of one head. Each warpgroup goes through scores, softmax and values in turn, and waits for
each product. So the Tensor Cores have work during its softmax only if the other warpgroup happens to give them some.
"""

import functools

import numpy as np

from gpukit import cuda
from gpukit.kernels._launch import blocks_over, launcher
from gpukit.kernels._steps import in_bands, step
from gpukit.kernels.attention_ladder._ring import SHARED_BYTES, SIDE, THREADS, load, release, tensor_maps
from gpukit.kernels.attention_ladder._roles import specialised
from gpukit.kernels.attention_ladder._softmax import begin, fade, hide, scale_for, shares, softmax
from gpukit.kernels.attention_ladder._warpgroup import products, take_queries
from gpukit.ptx import hopper

BAND = 4  # Heads that are in progress together.
EXAMPLE_ARGS = (*[np.empty(128, np.uint8)] * 4, np.int32(1), np.int32(1))


@step
def my_tile(heads, length, causal):
    """The block's head, its first query, and where its last tile of keys starts. It goes through the keys backwards."""
    tiles = (length + SIDE - 1) // SIDE
    head, tile = in_bands(cuda.blockIdx.x, heads, tiles, BAND)
    top = (tiles - 1 - tile) * SIDE  # Under a causal mask the last queries have the most to do.
    return np.int32(head), np.int32(top), np.int32(top if causal else (tiles - 1) * SIDE)


@functools.cache
def build(dtype, head_size, causal):
    start_scores, to_weights, start_values, store = products(dtype, head_size)
    scale = scale_for(head_size)

    @step
    def produce(ring, q, k, v, length, heads):
        head, top, last = my_tile(heads, length, causal)
        load(ring, q, head, top, head_size)
        for turn in range(np.int32(last // SIDE + 1)):
            load(ring, k, head, last - turn * SIDE, head_size)
            load(ring, v, head, last - turn * SIDE, head_size)

    @step
    def consume(ring, out, length, heads, queries, scores, weights, total, rows):
        head, top, last = my_tile(heads, length, causal)
        take_queries(ring, queries)
        begin(rows)
        for turn in range(np.int32(last // SIDE + 1)):
            keys = start_scores(ring, scores, queries)
            hopper.wgmma_wait(scores, 0)
            release(ring, keys)

            if turn == 0:
                hide(scores, top, last, length, causal)
            if softmax(scores, rows, scale) and turn > 0:
                fade(total, rows)
            to_weights(weights, scores)

            values = start_values(ring, total, weights, turn > 0)
            hopper.wgmma_wait(total, 0)
            release(ring, values)
        store(ring, out, head, top, total, shares(rows))

    return specialised(produce, consume, head_size)


def prepare(q, k, v, out, causal, dtype, build=build):
    heads, length, head_size = q.shape
    arguments = *tensor_maps(q, k, v, out), np.int32(length), np.int32(heads)
    blocks = heads * blocks_over(length, SIDE)
    return launcher(build(dtype, head_size, causal), blocks, THREADS, *arguments, shared_bytes=SHARED_BYTES)
