"""Hopper: TMA brings the tiles, and two warpgroups multiply straight from shared memory with `wgmma`.

A block takes 128 queries of one head, and goes through the keys backwards, so only its first tile needs a mask.
Each warpgroup waits for each product as soon as it has started it.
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
    """The block's head, its first query, and the number of tiles of keys that it sees."""
    tiles = (length + SIDE - 1) // SIDE
    head, tile = in_bands(cuda.blockIdx.x, heads, tiles, BAND)
    tile = tiles - 1 - tile  # Under a causal mask the last queries have the most to do.
    return np.int32(head), np.int32(tile * SIDE), np.int32(tile + 1 if causal else tiles)


@functools.cache
def ends(dtype, head_size, causal):
    """The steps before and after the loop over keys: the first tile's weights, and the last tile's values."""
    start_scores, to_weights, start_values, store = products(dtype, head_size)
    scale = scale_for(head_size)

    @step
    def fill(ring, top, count, length, queries, scores, weights, rows):
        # This also keeps the loop from being the queries' only user, which ptxas 13.0 compiles wrongly.
        take_queries(ring, queries)
        keys = start_scores(ring, scores, queries)
        hopper.wgmma_wait(scores, 0)
        release(ring, keys)
        begin(rows)
        hide(scores, top, count, length, causal)
        softmax(scores, rows, scale)
        to_weights(weights, scores)

    @step
    def drain(ring, out, head, top, count, weights, total, rows):
        start_values(ring, total, weights, count > 1)
        hopper.wgmma_wait(total, 0)
        store(ring, out, head, top, total, shares(rows))

    return fill, drain


@functools.cache
def build(dtype, head_size, causal):
    start_scores, to_weights, start_values, _ = products(dtype, head_size)
    fill, drain = ends(dtype, head_size, causal)
    scale = scale_for(head_size)

    @step
    def produce(ring, q, k, v, length, heads):
        head, top, count = my_tile(heads, length, causal)
        load(ring, q, head, top, head_size)
        for tile in range(count - 1, -1, -1):
            load(ring, k, head, tile * SIDE, head_size)
            load(ring, v, head, tile * SIDE, head_size)

    @step
    def consume(ring, out, length, heads, queries, scores, weights, total, rows):
        head, top, count = my_tile(heads, length, causal)
        fill(ring, top, count, length, queries, scores, weights, rows)
        for turn in range(np.int32(1), count):
            values = start_values(ring, total, weights, turn > 1)
            hopper.wgmma_wait(total, 0)
            release(ring, values)

            keys = start_scores(ring, scores, queries)
            hopper.wgmma_wait(scores, 0)
            release(ring, keys)

            if softmax(scores, rows, scale):
                fade(total, rows)
            to_weights(weights, scores)
        drain(ring, out, head, top, count, weights, total, rows)

    return specialised(produce, consume, head_size)


def prepare(q, k, v, out, causal, dtype, build=build):
    heads, length, head_size = q.shape
    arguments = *tensor_maps(q, k, v, out), np.int32(length), np.int32(heads)
    blocks = heads * blocks_over(length, SIDE)
    return launcher(build(dtype, head_size, causal), blocks, THREADS, *arguments, shared_bytes=SHARED_BYTES)
