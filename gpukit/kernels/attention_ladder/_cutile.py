"""The same algorithm in cuTile. We say what happens to whole tiles, and the compiler picks threads, TMA and `wgmma`."""

import math

from gpukit import tile as ct
from gpukit.kernels._launch import blocks_over

QUERIES, KEYS = 128, 128
BAND = 4  # Heads that are in progress together.


def load(array, head, index, rows, head_size, dtype):
    """Rows past the end of a head are zeros."""
    tile = ct.load(array, (head, index, 0), (1, rows, head_size), padding_mode=ct.PaddingMode.ZERO)
    return ct.bitcast(tile.reshape((rows, head_size)), dtype)


@ct.kernel(num_worker_warps=8)  # Two warpgroups. With one, these tiles do not fit in registers.
def kernel(
    q,
    k,
    v,
    out,
    head_size: ct.Constant[int],
    causal: ct.Constant[bool],
    is_ragged: ct.Constant[bool],
    is_bf16: ct.Constant[bool],
):
    dtype = ct.bfloat16 if is_bf16 else ct.float16
    scale = ct.static_eval(math.log2(math.e) / math.sqrt(head_size))  # With log₂ e in it, 2^x does the work of e^x.
    heads, length = q.shape[0], q.shape[1]
    tiles = ct.cdiv(length, QUERIES)
    band, within = ct.bid(0) // (BAND * tiles), ct.bid(0) % (BAND * tiles)
    height = min(BAND, heads - band * BAND)
    head, tile = band * BAND + within % height, tiles - 1 - within // height

    queries = load(q, head, tile, QUERIES, head_size, dtype)
    largest = ct.full((QUERIES, 1), -math.inf, ct.float32)
    whole = ct.zeros((QUERIES, 1), ct.float32)
    total = ct.zeros((QUERIES, head_size), ct.float32)
    last = tile * QUERIES + ct.arange(QUERIES, dtype=ct.int32)[:, None] if causal else length - 1
    unmasked = tile * QUERIES // KEYS if causal else length // KEYS
    for index in range(ct.cdiv(min((tile + 1) * QUERIES, length) if causal else length, KEYS)):
        keys = load(k, head, index, KEYS, head_size, dtype)
        scores = ct.mma(queries, ct.transpose(keys), ct.zeros((QUERIES, KEYS), ct.float32))
        if (causal or is_ragged) and index >= unmasked:  # Even a branch that is never taken slows the loop.
            scores = ct.where(index * KEYS + ct.arange(KEYS, dtype=ct.int32)[None, :] <= last, scores, -math.inf)
        new = ct.maximum(largest, ct.max(scores, axis=1, keepdims=True))
        weights = ct.exp2((scores - new) * scale, flush_to_zero=True)
        fade = ct.exp2((largest - new) * scale, flush_to_zero=True)
        largest = new
        whole = whole * fade + ct.sum(weights, axis=1, keepdims=True)
        total = ct.mma(weights.astype(dtype), load(v, head, index, KEYS, head_size, dtype), total * fade)

    result = ct.bitcast((total * (1.0 / whole)).astype(dtype), out.dtype)
    ct.store(out, (head, tile, 0), result[None, :, :])


def prepare(q, k, v, out, causal, dtype):
    heads, length, head_size = q.shape
    grid = (heads * blocks_over(length, QUERIES),)
    constants = head_size, causal, not causal and length % KEYS != 0, dtype == "bf16"
    return lambda: ct.launch(0, grid, kernel, (q, k, v, out, *constants))
