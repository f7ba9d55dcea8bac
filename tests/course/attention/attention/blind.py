"""Model-written answers, from the statements alone."""

from other_answers import Mistake

WARPS = """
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
"""
BACKWARDS = """
@cuda.jit
def attend(q, k, v, out):
    head, row, lane = cuda.blockIdx.y, cuda.grid(1) // 32, cuda.laneid
    if row < q.shape[1]:
        query, mix = cuda.local.array(4, np.float32), cuda.local.array(4, np.float32)
        for i in range(4):
            query[i], mix[i] = q[head, row, lane + 32 * i], 0
        peak, total = np.float32(-math.inf), np.float32(0)
        for j in range(q.shape[1] - 1, -1, -1):
            score = score_of(query, k[head, j, :])
            if score > peak:
                factor = math.exp(peak - score)
                peak, total = score, total * factor
                for i in range(4):
                    mix[i] *= factor
            term = math.exp(score - peak)
            total += term
            for i in range(4):
                mix[i] += term * np.float32(v[head, j, lane + 32 * i])
        for i in range(4):
            out[head, row, lane + 32 * i] = mix[i] / total
"""
TILES = """
@ct.kernel
def attend_in_tiles(q, k, v, out, tm: ct.Constant[int], tn: ct.Constant[int]):
    i, head, length = ct.bid(0), ct.bid(1), q.shape[1]
    queries = tile_of(q, head, i, tm)
    peak, total = ct.full((tm, 1), -math.inf, ct.float32), ct.zeros((tm, 1), ct.float32)
    mix = ct.zeros((tm, HEAD_SIZE), ct.float32)
    for j in range(ct.cdiv(length, tn)):
        keys, values = tile_of(k, head, j, tn), tile_of(v, head, j, tn)
        scores = ct.mma(queries, ct.transpose(keys), ct.zeros((tm, tn), ct.float32)) * SCALE
        columns = j * tn + ct.arange(tn, dtype=ct.int32)
        scores = ct.where(columns < length, scores, -math.inf)
        new_peak = ct.maximum(peak, ct.max(scores, axis=1, keepdims=True))
        factor, terms = ct.exp(peak - new_peak), ct.exp(scores - new_peak)
        total = total * factor + ct.sum(terms, axis=1, keepdims=True)
        mix = ct.mma(terms.astype(ct.float16), values, mix * factor)
        peak = new_peak
    store_tile(out, head, i, mix / total)
"""
SCALED_LATE = """
@ct.kernel
def attend_in_tiles(q, k, v, out, tm: ct.Constant[int], tn: ct.Constant[int]):
    i, head, length = ct.bid(0), ct.bid(1), q.shape[1]
    queries = tile_of(q, head, i, tm)
    peak, total = ct.full((tm, 1), -math.inf, ct.float32), ct.zeros((tm, 1), ct.float32)
    mix = ct.zeros((tm, HEAD_SIZE), ct.float32)
    for start in range(0, length, tn):
        scores = ct.zeros((tm, tn), ct.float32)
        scores = ct.mma(queries, ct.transpose(tile_of(k, head, start // tn, tn)), scores)
        if start + tn > length:
            scores += ct.where(ct.arange(tn, dtype=ct.int32) >= length - start, -math.inf, 0.0)
        top = ct.maximum(ct.max(scores, 1)[:, None], peak)
        terms, factor = ct.exp((scores - top) * SCALE), ct.exp((peak - top) * SCALE)
        part = ct.zeros((tm, HEAD_SIZE), ct.float32)
        part = ct.mma(ct.astype(terms, ct.float16), tile_of(v, head, start // tn, tn), part)
        peak, total, mix = top, total * factor + ct.sum(terms, 1)[:, None], mix * factor + part
    store_tile(out, head, i, mix * (1 / total))
"""

CAUSAL = WARPS.replace("attend", "attend_causally").replace("range(length)", "range(row + 1)")
SEEN = "ct.cdiv(min((i + 1) * tm, length), tn)"
CAUSAL_TILES = (
    TILES.replace("attend", "attend_causally")
    .replace("ct.cdiv(length, tn)", SEEN)
    .replace("columns < length", "columns[None, :] <= (i * tm + ct.arange(tm, dtype=ct.int32))[:, None]")
)
DIAGONAL_ONLY = (
    SCALED_LATE.replace("attend", "attend_causally")
    .replace("range(0, length, tn)", "range(0, min(length, i * tm + tm), tn)")
    .replace("start + tn > length", "start + tn - 1 > i * tm")
    .replace(">= length - start", "- ct.arange(tm, dtype=ct.int32)[:, None] > i * tm - start")
)
BREAKING = CAUSAL.replace("row + 1", "length").replace(
    "new_peak =", "if j > row:\n            break\n        new_peak ="
)
MASKED_LATE = TILES.replace("scores = ct.where(columns < length, scores, -math.inf)", "").replace(
    "total = total *", "terms = ct.where(columns < length, terms, 0.0)\n        total = total *"
)


def slip(name, source, old, new, says, kind="wrong-result"):
    assert old in source
    return Mistake(name, source.replace(old, new), kind, says)


RIGHT = {
    "attend": [WARPS, BACKWARDS],
    "attend_in_tiles": [TILES, SCALED_LATE],
    "attend_causally": [CAUSAL, BACKWARDS.replace("attend", "attend_causally").replace("q.shape[1] - 1,", "row,")],
    "attend_causally_in_tiles": [CAUSAL_TILES, DIAGONAL_ONLY],
}
WRONG = {
    "attend": [
        slip("starts at 0", WARPS, "LOWEST", "np.float32(0)", "far below 0"),
        slip("scales twice", WARPS, "k[head, j])", "k[head, j]) * np.float32(SCALE)", "`SCALE` twice"),
    ],
    "attend_in_tiles": [
        slip("counts within the tile", TILES, "j * tn + ", "", "`j * tn` plus its column"),
        Mistake("masks after the peak", MASKED_LATE, "wrong-result", "let no hidden score raise it"),
        slip("scores in FP16", TILES, "tn), ct.float32))", "tn), ct.float16)).astype(ct.float32)", "out in float32"),
    ],
    "attend_causally": [
        slip("stops before itself", CAUSAL, "row + 1", "row", "misses its own key"),
        Mistake("stops after the load", BREAKING, "wrong-method", "118 rows of `k`, where its queries see 105"),
    ],
    "attend_causally_in_tiles": [
        slip("as if tiles were square", CAUSAL_TILES, SEEN, "i + 1", "ends too soon"),
        slip(
            "a tile too many",
            CAUSAL_TILES,
            SEEN,
            "min((i + 1) * tm // tn + 1, ct.cdiv(length, tn))",
            "3 would do",
            "wrong-method",
        ),
    ],
}
