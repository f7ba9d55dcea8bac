"""One block stays on each SM, and takes tile after tile of queries, so its pipeline is filled and drained only once.

The first scores of the next queries start together with the last values of these. The host deals out the tiles, so
that each block has as much to do as any other, although under a causal mask the tiles' costs differ widely.
"""

import functools
import heapq

import numpy as np

from gpukit import cuda
from gpukit.kernels._launch import launcher
from gpukit.kernels._steps import step
from gpukit.kernels.attention_ladder._overlapped import load_overlapped, loop_over_keys
from gpukit.kernels.attention_ladder._ring import SHARED_BYTES, SIDE, THREADS, load, release, tensor_maps
from gpukit.kernels.attention_ladder._roles import specialised
from gpukit.kernels.attention_ladder._softmax import begin, hide, scale_for, shares, softmax
from gpukit.kernels.attention_ladder._warpgroup import products, take_queries
from gpukit.kernels.attention_ladder._wgmma import ends
from gpukit.ptx import hopper

BAND_BYTES = 16 * 2**20  # The keys and values of the heads in progress, which must stay in L2.
EXAMPLE_ARGS = (*[np.empty(128, np.uint8)] * 4, np.int32(1), (np.empty(2, np.int32), np.empty((2, 3), np.int32)))


@functools.lru_cache(maxsize=64)
def schedule(heads, length, head_size, causal, blocks):
    """Block b gets tiles[starts[b] : starts[b + 1]]. A tile is a head, a first query, and a count of tiles of keys.

    Within a band of heads the costliest tiles go first, each to the block that has the least so far.
    """
    tops, band = range(0, length, SIDE), max(1, BAND_BYTES // (4 * length * head_size))
    tiles = [(head, top, top // SIDE + 1 if causal else len(tops)) for head in range(heads) for top in tops]
    tiles.sort(key=lambda tile: (tile[0] // band, tile[2]), reverse=True)  # It ends on a full band's cheap tiles.
    hands: list[list[tuple[int, int, int]]] = [[] for _ in range(min(blocks, len(tiles)))]
    loads = [(0.0, block) for block in range(len(hands))]
    for tile in tiles:
        cost, block = loads[0]
        hands[block].append(tile)
        heapq.heapreplace(loads, (cost + tile[2] + 0.3, block))  # Changing queries costs a little too.
    return np.cumsum([0, *map(len, hands)], dtype=np.int32), np.concatenate(hands, dtype=np.int32)


@step
def tile_at(tiles, i):
    return tiles[np.uint32(i), 0], tiles[np.uint32(i), 1], tiles[np.uint32(i), 2]


@functools.cache
def build(dtype, head_size, causal):
    start_scores, to_weights, start_values, store = products(dtype, head_size)
    fill, drain = ends(dtype, head_size, causal)
    run = loop_over_keys(dtype, head_size)
    scale = scale_for(head_size)

    @step
    def produce(ring, q, k, v, length, work):
        starts, tiles = work
        first, previous = starts[cuda.blockIdx.x], np.int32(0)
        for i in range(first, starts[cuda.blockIdx.x + 1]):
            head, top, count = tile_at(tiles, i)
            load(ring, q, head, top, head_size)
            load(ring, k, head, (count - 1) * SIDE, head_size)
            if i > first:
                load(ring, v, previous, 0, head_size)
            load_overlapped(ring, k, v, head, count, head_size)
            previous = head
        load(ring, v, previous, 0, head_size)

    @step
    def consume(ring, out, length, work, queries, scores, weights, total, rows):
        starts, tiles = work
        first, end = starts[cuda.blockIdx.x], starts[cuda.blockIdx.x + 1]
        _, top, count = tile_at(tiles, first)
        fill(ring, top, count, length, queries, scores, weights, rows)
        for i in range(first, end):
            head, top, count = tile_at(tiles, i)
            run(ring, count, queries, scores, weights, total, rows)
            if i < end - 1:
                _, next_top, next_count = tile_at(tiles, i + 1)
                take_queries(ring, queries)
                keys = start_scores(ring, scores, queries)
                values = start_values(ring, total, weights, count > 1)
                finished = shares(rows)
                hopper.wgmma_wait(scores, 1)
                release(ring, keys)
                begin(rows)
                hide(scores, next_top, next_count, length, causal)
                softmax(scores, rows, scale)
                hopper.wgmma_wait(total, 0)
                release(ring, values)
                to_weights(weights, scores)
                store(ring, out, head, top, total, finished)
            else:
                drain(ring, out, head, top, count, weights, total, rows)

    return specialised(produce, consume, head_size)


def prepare(q, k, v, out, causal, dtype):
    heads, length, head_size = q.shape
    starts, tiles = schedule(heads, length, head_size, causal, cuda.get_current_device().MULTIPROCESSOR_COUNT)
    arguments = *tensor_maps(q, k, v, out), np.int32(length), (cuda.to_device(starts), cuda.to_device(tiles))
    return launcher(build(dtype, head_size, causal), len(starts) - 1, THREADS, *arguments, shared_bytes=SHARED_BYTES)
