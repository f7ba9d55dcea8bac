import math

import numpy as np

from gpukit import cuda, ptx
from gpukit import tile as ct

HEAD_SIZE = 128
SCALE = 1 / math.sqrt(HEAD_SIZE)
ALL_LANES = 0xFFFFFFFF
LOWEST = np.finfo(np.float32).min


@cuda.jit(device=True)
def score_of(query, key):
    """Each lane gives its four elements of the query, and every lane gets the whole score."""
    score = np.float32(0)
    for i in ptx.unroll(4):
        score += query[i] * np.float32(key[cuda.laneid + 32 * i])
    for half in (16, 8, 4, 2, 1):
        score += cuda.shfl_xor_sync(ALL_LANES, score, half)
    return score * np.float32(SCALE)


@cuda.jit
def attend(q, k, v, out):
    head, row, lane = cuda.blockIdx.y, cuda.grid(1) // 32, cuda.laneid
    length = q.shape[1]
    if row >= length:
        return
    query, mix = cuda.local.array(4, np.float32), cuda.local.array(4, np.float32)
    for i in ptx.unroll(4):
        query[i], mix[i] = q[head, row, lane + 32 * i], 0
    peak, total = LOWEST, np.float32(0)
    for j in range(length):
        score = score_of(query, k[head, j])
        new_peak = max(peak, score)
        factor, term = math.exp(peak - new_peak), math.exp(score - new_peak)
        total = total * factor + term
        for i in ptx.unroll(4):
            mix[i] = mix[i] * factor + term * np.float32(v[head, j, lane + 32 * i])
        peak = new_peak
    for i in ptx.unroll(4):
        out[head, row, lane + 32 * i] = mix[i] / total


def tile_of(x, head, number, rows):
    """One head's tile of `rows` rows, with zeros past the end."""
    tile = ct.load(x, (head, number, 0), (1, rows, HEAD_SIZE), padding_mode=ct.PaddingMode.ZERO)
    return tile.reshape((rows, HEAD_SIZE))


def store_tile(x, head, number, tile):
    ct.store(x, (head, number, 0), tile.astype(ct.float16)[None, :, :])


@ct.kernel
def attend_in_tiles(q, k, v, out, tm: ct.Constant[int], tn: ct.Constant[int]):
    i, head, length = ct.bid(0), ct.bid(1), q.shape[1]
    queries = tile_of(q, head, i, tm)
    peak, total = ct.full((tm, 1), -math.inf, ct.float32), ct.zeros((tm, 1), ct.float32)
    mix = ct.zeros((tm, HEAD_SIZE), ct.float32)
    for j in range(ct.cdiv(length, tn)):
        scores = ct.mma(queries, ct.transpose(tile_of(k, head, j, tn)), ct.zeros((tm, tn), ct.float32)) * SCALE
        columns = j * tn + ct.arange(tn, dtype=ct.int32)[None, :]
        scores = ct.where(columns < length, scores, -math.inf)
        new_peak = ct.maximum(peak, ct.max(scores, axis=1, keepdims=True))
        factor, terms = ct.exp(peak - new_peak), ct.exp(scores - new_peak)
        total = total * factor + ct.sum(terms, axis=1, keepdims=True)
        mix = ct.mma(terms.astype(ct.float16), tile_of(v, head, j, tn), mix * factor)
        peak = new_peak
    store_tile(out, head, i, mix / total)


@cuda.jit
def attend_causally(q, k, v, out):
    head, row, lane = cuda.blockIdx.y, cuda.grid(1) // 32, cuda.laneid
    length = q.shape[1]
    if row >= length:
        return
    query, mix = cuda.local.array(4, np.float32), cuda.local.array(4, np.float32)
    for i in ptx.unroll(4):
        query[i], mix[i] = q[head, row, lane + 32 * i], 0
    peak, total = LOWEST, np.float32(0)
    for j in range(row + 1):
        score = score_of(query, k[head, j])
        new_peak = max(peak, score)
        factor, term = math.exp(peak - new_peak), math.exp(score - new_peak)
        total = total * factor + term
        for i in ptx.unroll(4):
            mix[i] = mix[i] * factor + term * np.float32(v[head, j, lane + 32 * i])
        peak = new_peak
    for i in ptx.unroll(4):
        out[head, row, lane + 32 * i] = mix[i] / total


@ct.kernel
def attend_causally_in_tiles(q, k, v, out, tm: ct.Constant[int], tn: ct.Constant[int]):
    i, head, length = ct.bid(0), ct.bid(1), q.shape[1]
    queries = tile_of(q, head, i, tm)
    peak, total = ct.full((tm, 1), -math.inf, ct.float32), ct.zeros((tm, 1), ct.float32)
    mix = ct.zeros((tm, HEAD_SIZE), ct.float32)
    rows = i * tm + ct.arange(tm, dtype=ct.int32)[:, None]
    for j in range(ct.cdiv(min((i + 1) * tm, length), tn)):
        scores = ct.mma(queries, ct.transpose(tile_of(k, head, j, tn)), ct.zeros((tm, tn), ct.float32)) * SCALE
        columns = j * tn + ct.arange(tn, dtype=ct.int32)[None, :]
        scores = ct.where(columns <= rows, scores, -math.inf)
        new_peak = ct.maximum(peak, ct.max(scores, axis=1, keepdims=True))
        factor, terms = ct.exp(peak - new_peak), ct.exp(scores - new_peak)
        total = total * factor + ct.sum(terms, axis=1, keepdims=True)
        mix = ct.mma(terms.astype(ct.float16), tile_of(v, head, j, tn), mix * factor)
        peak = new_peak
    store_tile(out, head, i, mix / total)
