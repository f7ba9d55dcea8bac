"""Model-written answers that keep to the statements, or seem to, by other methods than the solutions'."""

from other_answers import Mistake

# It keeps the result so far, and not a sum to be divided.
AVERAGING = """
@cuda.jit
def NAME(q, k, v, out):
    head, row, lane, length = cuda.blockIdx.y, cuda.grid(1) // 32, cuda.laneid, q.shape[1]
    if row < length:
        query, mix = cuda.local.array(4, np.float32), cuda.local.array(4, np.float32)
        for i in range(4):
            query[i], mix[i] = q[head, row, lane + 32 * i], 0
        peak, total = LOWEST, np.float32(0)
        for j in range(SEEN):
            score = score_of(query, k[head, j])
            total *= math.exp(peak - max(peak, score))
            peak = max(peak, score)
            total += math.exp(score - peak)
            for i in range(4):
                mix[i] += (np.float32(v[head, j, lane + 32 * i]) - mix[i]) * math.exp(score - peak) / total
        for i in range(4):
            out[head, row, lane + 32 * i] = mix[i]
"""
# The last queries go first.
REVERSED = (
    AVERAGING.replace("cuda.grid(1) // 32", "q.shape[1] - 1 - cuda.grid(1) // 32")
    .replace("row < length", "row >= 0")
    .replace("@cuda.jit", "@cuda.jit(fastmath=True)")
)
KEEPING = """
@cuda.jit
def NAME(q, k, v, out):
    head, row, lane, length = cuda.blockIdx.y, cuda.grid(1) // 32, cuda.laneid, q.shape[1]
    if row < length:
        query, scores, peak = cuda.local.array(4, np.float32), cuda.local.array(1024, np.float32), LOWEST
        for i in range(4):
            query[i] = q[head, row, lane + 32 * i]
        for j in range(SEEN):
            scores[j] = score_of(query, k[head, j])
            peak = max(peak, scores[j])
        for column in range(lane, HEAD_SIZE, 32):
            mix = total = np.float32(0)
            for j in range(SEEN):
                total += math.exp(scores[j] - peak)
                mix += math.exp(scores[j] - peak) * np.float32(v[head, j, column])
            out[head, row, column] = mix / total
"""
ALONE = """
@cuda.jit
def NAME(q, k, v, out):
    head, row, length = cuda.blockIdx.y, cuda.grid(1) // 32, q.shape[1]
    if row < length and cuda.laneid == 0:
        mix, peak, total = cuda.local.array(HEAD_SIZE, np.float32), LOWEST, np.float32(0)
        for i in ptx.unroll(HEAD_SIZE):
            mix[i] = 0
        for j in range(SEEN):
            score = np.float32(0)
            for i in range(HEAD_SIZE):
                score += np.float32(q[head, row, i]) * np.float32(k[head, j, i]) * np.float32(SCALE)
            factor, peak = math.exp(peak - max(peak, score)), max(peak, score)
            term = math.exp(score - peak)
            total = total * factor + term
            for i in ptx.unroll(HEAD_SIZE):
                mix[i] = mix[i] * factor + term * np.float32(v[head, j, i])
        for i in ptx.unroll(HEAD_SIZE):
            out[head, row, i] = mix[i] / total
"""

BACKWARDS = """
@ct.kernel
def NAME(q, k, v, out, tm: ct.Constant[int], tn: ct.Constant[int]):
    i, head, length = ct.bid(0), ct.bid(1), q.shape[1]
    row = i * tm + ct.arange(tm, dtype=ct.int32)[:, None]
    queries, mix = tile_of(q, head, i, tm), ct.zeros((tm, HEAD_SIZE), ct.float32)
    peak, total = ct.full((tm, 1), -1e30, ct.float32), ct.zeros((tm, 1), ct.float32)
    j = STEPS
    while j > 0:
        j -= 1
        keys, values = tile_of(k, head, j, tn), tile_of(v, head, j, tn)
        scores = ct.transpose(ct.mma(keys, ct.transpose(queries), ct.zeros((tn, tm), ct.float32))) * SCALE
        scores = ct.where(j * tn + ct.arange(tn, dtype=ct.int32)[None, :] >= SEEN, -math.inf, scores)
        old, peak = peak, ct.maximum(peak, ct.max(scores, axis=1, keepdims=True))
        terms = ct.exp(scores - peak).astype(ct.float16)
        total = total * ct.exp(old - peak) + ct.sum(terms.astype(ct.float32), axis=1, keepdims=True)
        mix = mix * ct.exp(old - peak) + ct.mma(terms, values, ct.zeros((tm, HEAD_SIZE), ct.float32))
    store_tile(out, head, i, mix / total)
"""
# A third product adds up the terms.
WITH_ONES = BACKWARDS.replace(
    "ct.sum(terms.astype(ct.float32), axis=1, keepdims=True)",
    "ct.mma(terms, ct.ones((tn, 1), ct.float16), ct.zeros((tm, 1), ct.float32))",
)
IN_HALVES = BACKWARDS.replace(
    "ct.mma(keys, ct.transpose(queries), ct.zeros((tn, tm), ct.float32))",
    "(keys @ ct.transpose(queries)).astype(ct.float32)",
)
AT_ONCE = BACKWARDS.replace("j = STEPS", "j = 1").replace(", j, tn)", ", j, 256)").replace("(tn,", "(256,")
# It loads every tile, and only then asks whether it is hidden.
LOADING_ALL = BACKWARDS.replace("STEPS", "ct.cdiv(length, tn)").replace(
    "        scores = ct.transpose",
    "        if j * tn >= (i + 1) * tm:\n            continue\n        scores = ct.transpose",
)


def written(source, name):
    seen, last = ("(row + 1)", "min(length, (i + 1) * tm)") if "causally" in name else ("length", "length")
    return source.replace("NAME", name).replace("SEEN", seen).replace("STEPS", f"({last} + tn - 1) // tn")


def mistakes(name, *rows):
    return [Mistake(title, written(source, name), kind, says) for title, source, kind, says in rows]


RIGHT = {name: [written(AVERAGING, name), written(REVERSED, name)] for name in ("attend", "attend_causally")}
RIGHT |= {
    name: [written(BACKWARDS, name), written(WITH_ONES, name)]
    for name in ("attend_in_tiles", "attend_causally_in_tiles")
}
HOLDING = ("holds the scores", KEEPING, "wrong-method", "`scores` would lie in slow local memory")
OVERFLOWING = ("scores in FP16", IN_HALVES, "wrong-result", "Work them out in float32")
WRONG = {
    "attend": mistakes("attend", HOLDING, ("one lane works", ALONE, "wrong-method", "Each lane takes")),
    "attend_causally": mistakes(
        "attend_causally",
        HOLDING,
        ("starts at 0", AVERAGING.replace("LOWEST", "np.float32(0)"), "wrong-result", "large"),
    ),
    "attend_in_tiles": mistakes("attend_in_tiles", OVERFLOWING, ("all at once", AT_ONCE, "wrong-method", "at once")),
    "attend_causally_in_tiles": mistakes(
        "attend_causally_in_tiles", OVERFLOWING, ("loads what it skips", LOADING_ALL, "wrong-method", "wholly hidden")
    ),
}
