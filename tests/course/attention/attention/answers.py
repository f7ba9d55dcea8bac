from other_answers import Mistake

# Four neighbouring elements to a lane, and a rescale only when the peak rises
BY_WARPS = """
    @cuda.jit
    def attend(q, k, v, out):
        head, row, first = cuda.blockIdx.y, cuda.grid(1) // 32, 4 * cuda.laneid
        if row < q.shape[1]:
            mix, peak, total = cuda.local.array(4, np.float32), np.float32(-math.inf), np.float32(0)
            for i in range(4):
                mix[i] = 0
            for j in range(q.shape[1]):
                score = np.float32(0)
                for i in range(4):
                    score += np.float32(q[head, row, first + i]) * np.float32(k[head, j, first + i])
                for half in (1, 2, 4, 8, 16):
                    score += cuda.shfl_xor_sync(ALL_LANES, score, half)
                score *= np.float32(SCALE)
                if score > peak:
                    for i in range(4):
                        mix[i] *= math.exp(peak - score)
                    total, peak = total * math.exp(peak - score), score
                total += math.exp(score - peak)
                for i in range(4):
                    mix[i] += math.exp(score - peak) * np.float32(v[head, j, first + i])
            for i in range(4):
                out[head, row, first + i] = mix[i] * (1 / total)
"""
# The queries are scaled in FP16, powers are of 2, and only the last tile is masked.
BY_TILES = """
    @ct.kernel
    def attend_in_tiles(q, k, v, out, tm: ct.Constant[int], tn: ct.Constant[int]):
        i, head, length = ct.bid(0), ct.bid(1), q.shape[1]
        queries = (tile_of(q, head, i, tm).astype(ct.float32) * (SCALE * 1.4426950409)).astype(ct.float16)
        peak, total = ct.full((tm,), -1e30, ct.float32), ct.zeros((tm,), ct.float32)
        mix = ct.zeros((tm, HEAD_SIZE), ct.float32)
        zero = ct.PaddingMode.ZERO
        for left in range(0, length, tn):
            keys = ct.load(k, (head, 0, left // tn), (1, HEAD_SIZE, tn), order=(0, 2, 1), padding_mode=zero)
            scores = ct.mma(queries, keys.reshape((HEAD_SIZE, tn)), ct.zeros((tm, tn), ct.float32))
            if left + tn > length:
                scores += ct.where(left + ct.arange(tn, dtype=ct.int32) < length, 0.0, -math.inf)[None, :]
            higher = ct.maximum(peak, ct.max(scores, 1))
            terms = ct.exp2(scores - higher[:, None])
            total = ct.sum(terms, 1) + total * ct.exp2(peak - higher)
            mix *= ct.exp2(peak - higher)[:, None]
            mix, peak = ct.mma(terms.astype(q.dtype), tile_of(v, head, left // tn, tn), mix), higher
        store_tile(out, head, i, mix / total[:, None])
"""

RIGHT = {
    "attend": BY_WARPS,
    "attend_in_tiles": BY_TILES,
    "attend_causally": BY_WARPS.replace("attend", "attend_causally").replace("range(q.shape[1])", "range(row, -1, -1)"),
    "attend_causally_in_tiles": BY_TILES.replace("attend", "attend_causally")
    .replace("range(0, length, tn)", "range(0, min(length, i * tm + tm), tn)")
    .replace("left + tn > length", "left + tn > i * tm")
    .replace(
        "ct.arange(tn, dtype=ct.int32) < length, 0.0, -math.inf)[None, :]",
        "ct.arange(tn, dtype=ct.int32) - ct.arange(tm, dtype=ct.int32)[:, None] <= i * tm, 0.0, -math.inf)",
    ),
}

SCORE = "        score = score_of(query, k[head, j])\n"
MASKED = (f"range(row + 1):\n{SCORE}", f"range(length):\n{SCORE}        score = score if j <= row else LOWEST\n")
SHARED = ("cuda.local.array(4, np.float32)\n", "cuda.shared.array((128, 4), np.float32)[cuda.threadIdx.x]\n")
SEEN = "ct.cdiv(min((i + 1) * tm, length), tn)"
IN_FP32 = (
    "terms.astype(ct.float16), tile_of(v, head, j, tn)",
    "terms, tile_of(v, head, j, tn).astype(ct.float32)",
)
BY_HAND = (
    "ct.mma(terms.astype(ct.float16), tile_of(v, head, j, tn), mix * factor)",
    "mix * factor + ct.sum(terms[:, :, None] * tile_of(v, head, j, tn)[None, :, :], axis=1)",
)
STORE = "\n    store_tile(out"
AT_ONCE = (
    BY_TILES.replace("0, length, tn", "1")
    .replace("tn)", "256)")
    .replace("arange(tn", "arange(256")
    .replace("left + tn", "256")
)
KEEPING = """
@cuda.jit
def attend(q, k, v, out):
    head, row, lane, length = cuda.blockIdx.y, cuda.grid(1) // 32, cuda.laneid, q.shape[1]
    if row < length:
        query, scores, peak = cuda.local.array(4, np.float32), cuda.local.array(1024, np.float32), LOWEST
        for i in range(4):
            query[i] = q[head, row, lane + 32 * i]
        for j in range(length):
            scores[j] = score_of(query, k[head, j])
            peak = max(peak, scores[j])
        for column in range(lane, HEAD_SIZE, 32):
            mix = total = np.float32(0)
            for j in range(length):
                total += math.exp(scores[j] - peak)
                mix += math.exp(scores[j] - peak) * np.float32(v[head, j, column])
            out[head, row, column] = mix / total
"""
ALONE = """
@cuda.jit
def attend(q, k, v, out):
    head, row, length = cuda.blockIdx.y, cuda.grid(1) // 32, q.shape[1]
    if row < length and cuda.laneid == 0:
        mix, peak, total = cuda.local.array(HEAD_SIZE, np.float32), LOWEST, np.float32(0)
        for i in ptx.unroll(HEAD_SIZE):
            mix[i] = 0
        for j in range(length):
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

WRONG = {
    "attend": [
        Mistake("leaves the mix", ("mix[i] * factor", "mix[i]"), "wrong-result", "`mix` is not rescaled"),
        Mistake("does not divide", (" / total", ""), "wrong-result", "divided by `total`"),
        Mistake("has no peak", ("max(peak, score)", "np.float32(0)"), "wrong-result", "scores here are large"),
        Mistake("one head's keys", ("k[head, j]", "k[0, j]"), "wrong-result", "`out[1, "),
        Mistake("scores twice", ("max(peak, score)", "max(peak, score_of(query, k[head, j]))"), "wrong-method", "392"),
        Mistake("holds the scores", KEEPING, "wrong-method", "`scores` would lie in slow local memory"),
        Mistake("one lane works", ALONE, "wrong-method", "Each lane takes"),
        Mistake("shared memory", SHARED, "wrong-method", "uses shared memory"),
        Mistake("float64", ("LOWEST, np.float32(0)", "LOWEST, 0.0"), "over-budget", "float64"),
    ],
    "attend_in_tiles": [
        Mistake("no mask", ("columns < length", "columns >= 0"), "wrong-result", "keys past the end are zeros"),
        Mistake("no scale", (" * SCALE", ""), "wrong-result", "multiplied by `SCALE`"),
        Mistake("leaves the total", ("total * factor", "total"), "wrong-result", "`total` is not rescaled"),
        Mistake("masks too gently", ("scores, -math.inf", "scores, -1e4"), "wrong-result", "`out[1, "),
        Mistake("multiplies in FP32", IN_FP32, "wrong-method", "multiplies tiles of float32"),
        Mistake("all at once", AT_ONCE, "wrong-method", "at once"),
        Mistake("multiplies by hand", BY_HAND, "wrong-method", "both of its products"),
        Mistake("stores at each step", (STORE, STORE.replace("\n", "\n    ")), "over-budget", "store it once"),
    ],
    "attend_causally": [
        Mistake("no mask", ("range(row + 1)", "range(length)"), "wrong-result", "Nothing is hidden"),
        Mistake("misses its own key", ("range(row + 1)", "range(row)"), "wrong-result", "misses its own key"),
        Mistake("looks ahead", ("range(row + 1)", "range(row, length)"), "wrong-result", "wrong way round"),
        Mistake("masks, and skips nothing", MASKED, "wrong-method", "End the loop at the query's own key"),
    ],
    "attend_causally_in_tiles": [
        Mistake("masks, and skips nothing", (SEEN, "ct.cdiv(length, tn)"), "wrong-method", "wholly hidden"),
        Mistake("skips, and masks nothing", ("columns <= rows", "columns < length"), "wrong-result", "the diagonal"),
        Mistake("runs past the end", (SEEN, "ct.cdiv((i + 1) * tm, tn)"), "out-of-bounds", "must stay in them"),
        Mistake("misses its own key", ("columns <= rows", "columns < rows"), "wrong-result", "misses its own key"),
    ],
}
