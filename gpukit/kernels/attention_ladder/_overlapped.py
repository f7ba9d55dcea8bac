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
from gpukit.kernels.attention_ladder._softmax import begin, fade, hide, scale_for, shares, softmax
from gpukit.kernels.attention_ladder._warpgroup import products, take_queries
from gpukit.kernels.attention_ladder._wgmma import my_tile
from gpukit.ptx import hopper

EXAMPLE_ARGS = _wgmma.EXAMPLE_ARGS


@step
def load_overlapped(ring, k, v, head, last, head_size):
    for turn in range(np.int32(last // SIDE)):
        load(ring, k, head, last - (turn + 1) * SIDE, head_size)
        load(ring, v, head, last - turn * SIDE, head_size)


@functools.cache
def pipeline(dtype, head_size, causal):
    """The steps that fill it with the first scores, run it over the other keys, and drain it of the last values."""
    start_scores, to_weights, start_values, store = products(dtype, head_size)
    scale = scale_for(head_size)

    @step
    def fill(ring, top, last, length, queries, scores, weights, rows):
        take_queries(ring, queries)
        keys = start_scores(ring, scores, queries)
        hopper.wgmma_wait(scores, 0)
        release(ring, keys)
        begin(rows)
        hide(scores, top, last, length, causal)
        softmax(scores, rows, scale)
        to_weights(weights, scores)

    @step
    def run(ring, last, queries, scores, weights, total, rows):
        for turn in range(np.int32(last // SIDE)):
            keys = start_scores(ring, scores, queries)
            values = start_values(ring, total, weights, turn > 0)
            hopper.wgmma_wait(scores, 1)  # The newer product runs on.
            release(ring, keys)
            rose = softmax(scores, rows, scale)
            hopper.wgmma_wait(total, 0)  # Until now it may have been reading the old weights.
            release(ring, values)
            to_weights(weights, scores)
            if rose:
                fade(total, rows)

    @step
    def drain(ring, out, head, top, last, weights, total, rows):
        start_values(ring, total, weights, last > 0)
        hopper.wgmma_wait(total, 0)
        store(ring, out, head, top, total, shares(rows))

    return fill, run, drain


@functools.cache
def build(dtype, head_size, causal):
    fill, run, drain = pipeline(dtype, head_size, causal)

    @step
    def produce(ring, q, k, v, length, heads):
        head, top, last = my_tile(heads, length, causal)
        load(ring, q, head, top, head_size)
        load(ring, k, head, last, head_size)
        load_overlapped(ring, k, v, head, last, head_size)
        load(ring, v, head, 0, head_size)

    @step
    def consume(ring, out, length, heads, queries, scores, weights, total, rows):
        head, top, last = my_tile(heads, length, causal)
        fill(ring, top, last, length, queries, scores, weights, rows)
        run(ring, last, queries, scores, weights, total, rows)
        drain(ring, out, head, top, last, weights, total, rows)

    return specialised(produce, consume, head_size)


prepare = functools.partial(_wgmma.prepare, build=build)
