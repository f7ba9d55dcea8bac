"""A warpgroup starts two products at once: the next tile's scores, and this tile's weights times its values.

The scores come first, so it can begin on their softmax while the Tensor Cores are still busy with the values.
The keys therefore run one tile ahead of the values, in the ring too.
"""

import functools

import numpy as np

from gpukit.kernels._steps import step
from gpukit.kernels.attention_ladder import _wgmma
from gpukit.kernels.attention_ladder._ring import SIDE, load, release
from gpukit.kernels.attention_ladder._roles import specialised
from gpukit.kernels.attention_ladder._softmax import fade, scale_for, softmax
from gpukit.kernels.attention_ladder._warpgroup import products
from gpukit.kernels.attention_ladder._wgmma import ends, my_tile
from gpukit.ptx import hopper

EXAMPLE_ARGS = _wgmma.EXAMPLE_ARGS


@step
def load_overlapped(ring, k, v, head, count, head_size):
    for tile in range(count - 1, 0, -1):
        load(ring, k, head, (tile - 1) * SIDE, head_size)
        load(ring, v, head, tile * SIDE, head_size)


@functools.cache
def loop_over_keys(dtype, head_size):
    start_scores, to_weights, start_values, _ = products(dtype, head_size)
    scale = scale_for(head_size)

    @step
    def run(ring, count, queries, scores, weights, total, rows):
        for turn in range(np.int32(1), count):
            keys = start_scores(ring, scores, queries)
            values = start_values(ring, total, weights, turn > 1)
            hopper.wgmma_wait(scores, 1)  # The newer product runs on.
            release(ring, keys)
            rose = softmax(scores, rows, scale)
            hopper.wgmma_wait(total, 0)  # Until now it may have been reading the old weights.
            release(ring, values)
            to_weights(weights, scores)
            if rose:
                fade(total, rows)

    return run


@functools.cache
def build(dtype, head_size, causal):
    fill, drain = ends(dtype, head_size, causal)
    run = loop_over_keys(dtype, head_size)

    @step
    def produce(ring, q, k, v, length, heads):
        head, top, count = my_tile(heads, length, causal)
        load(ring, q, head, top, head_size)
        load(ring, k, head, (count - 1) * SIDE, head_size)
        load_overlapped(ring, k, v, head, count, head_size)
        load(ring, v, head, 0, head_size)

    @step
    def consume(ring, out, length, heads, queries, scores, weights, total, rows):
        head, top, count = my_tile(heads, length, causal)
        fill(ring, top, count, length, queries, scores, weights, rows)
        run(ring, count, queries, scores, weights, total, rows)
        drain(ring, out, head, top, count, weights, total, rows)

    return specialised(produce, consume, head_size)


prepare = functools.partial(_wgmma.prepare, build=build)
