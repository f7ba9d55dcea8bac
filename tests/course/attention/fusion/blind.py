"""Model-written answers that keep to the statements, or seem to, by other methods than the solutions'."""

from other_answers import Mistake

BACKWARDS = """
@cuda.jit
def peak_and_total(x, peaks, totals):
    row = cuda.grid(1)
    if row < x.shape[0]:
        peaks[row], totals[row] = LOWEST, 0
        for k in range(x.shape[1] - 1, -1, -1):
            score, old = x[row, k], peaks[row]
            peaks[row] = max(old, score)
            totals[row] = math.exp(score - peaks[row]) + totals[row] / math.exp(peaks[row] - old)
"""
IN_FOURS = """
@cuda.jit
def peak_and_total(x, peaks, totals):
    row, held = cuda.grid(1), cuda.local.array(4, np.float32)
    if row < x.shape[0]:
        peak, total = LOWEST, np.float32(0)
        for start in range(0, x.shape[1], 4):
            old = peak
            for j in range(4):
                held[j] = x[row, start + j] if start + j < x.shape[1] else -math.inf
                peak = max(peak, held[j])
            total *= math.exp(old - peak)
            for j in range(4):
                total += math.exp(held[j] - peak)
        peaks[row], totals[row] = peak, total
"""

PAIRWISE = """
@cuda.jit
def online_softmax(x, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    if row >= x.shape[0]:
        return
    peak, total = LOWEST, np.float32(0)
    for k in range(lane, x.shape[1], 32):
        peak, total = joined(peak, total, x[row, k], np.float32(1))
    for half in (1, 2, 4, 8, 16):
        others = cuda.shfl_xor_sync(ALL_LANES, peak, half), cuda.shfl_xor_sync(ALL_LANES, total, half)
        peak, total = joined(peak, total, others[0], others[1])
    for k in range(lane, x.shape[1], 32):
        out[row, k] = math.exp(x[row, k] - peak) / total

@cuda.jit(device=True)
def joined(peak, total, other_peak, other_total):
    higher = max(peak, other_peak)
    return higher, total * math.exp(peak - higher) + other_total * math.exp(other_peak - higher)
"""
# Two loads of `x`, but the first only finds the peak.
KEEPING = """
@cuda.jit
def online_softmax(x, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    terms = cuda.local.array(1024, np.float32)
    if row < x.shape[0]:
        peak, total = LOWEST, np.float32(0)
        for k in range(lane, x.shape[1], 32):
            peak = max(peak, x[row, k])
        peak = max_of_lanes(peak)
        for k in range(lane, x.shape[1], 32):
            terms[k // 32] = math.exp(x[row, k] - peak)
            total += terms[k // 32]
        total = sum_of_lanes(total)
        for k in range(lane, x.shape[1], 32):
            out[row, k] = terms[k // 32] / total
"""
BRANCHING = """
@cuda.jit
def online_softmax(x, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    if row < x.shape[0]:
        peak, total = LOWEST, np.float32(0)
        for k in range(lane, x.shape[1], 32):
            score = x[row, k]
            if score > peak:
                total *= math.exp(peak - score)
                peak = score
            total += math.exp(score - peak)
        top = max_of_lanes(peak)
        share = np.float32(1 / sum_of_lanes(total * math.exp(peak - top)))
        for k in range(lane, x.shape[1], 32):
            out[row, k] = share * math.exp(x[row, k] - top)
"""

CHAN = """
@cuda.jit
def layer_norm(x, gain, bias, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    if row >= x.shape[0]:
        return
    n = mean = m2 = np.float32(0)
    for k in range(lane, x.shape[1], 32):
        d = x[row, k] - mean
        m2 += d * d * n / (n + np.float32(1))
        n += np.float32(1)
        mean += d / n
    for half in (16, 8, 4, 2, 1):
        m, d = cuda.shfl_down_sync(ALL_LANES, n, half), cuda.shfl_down_sync(ALL_LANES, mean, half) - mean
        part = m / max(n + m, np.float32(1))
        m2 += cuda.shfl_down_sync(ALL_LANES, m2, half) + d * d * n * part
        n, mean = n + m, mean + d * part
    mean, spread = cuda.shfl_sync(ALL_LANES, mean, 0), cuda.shfl_sync(ALL_LANES, math.sqrt(m2 / n + TINY), 0)
    for k in range(lane, x.shape[1], 32):
        out[row, k] = (x[row, k] - mean) / spread * gain[k] + bias[k]
"""
SHORTCUT = """
@cuda.jit
def layer_norm(x, gain, bias, out):
    row, lane, width = cuda.grid(1) // 32, cuda.laneid, np.float32(x.shape[1])
    if row < x.shape[0]:
        total = squares = np.float32(0)
        for k in range(lane, x.shape[1], 32):
            value = np.float32(x[row, k])
            total += value
            squares += value * value
        mean = sum_of_lanes(total) / width
        spread = math.sqrt(max(sum_of_lanes(squares) / width - mean * mean, np.float32(0)) + TINY)
        for k in range(lane, x.shape[1], 32):
            out[row, k] = (x[row, k] - mean) / spread * gain[k] + bias[k]
"""
IN_FLOAT64 = SHORTCUT.replace("np.float32(x[row, k])", "np.float64(x[row, k])")

RIGHT = {
    "peak_and_total": [BACKWARDS, IN_FOURS],
    "online_softmax": [PAIRWISE, BRANCHING],
    "layer_norm": [CHAN, CHAN.replace("@cuda.jit", "@cuda.jit(fastmath=True)").replace("m2 / n", "m2 * n**-1")],
}
WRONG = {
    "peak_and_total": [
        Mistake("holds the row", IN_FOURS.replace("4", "512"), "wrong-method", "a copy of the row in `held`"),
        Mistake("starts too high", BACKWARDS.replace("LOWEST", "-1e9"), "wrong-result", "`peaks[1]`"),
    ],
    "online_softmax": [
        Mistake("holds the terms", KEEPING, "wrong-method", "a copy of the row in `terms`"),
        Mistake("terms in out", KEEPING.replace("terms[k // 32]", "out[row, k]"), "wrong-method", "`x` and `out`"),
        Mistake("lanes apart", PAIRWISE.replace("(1, 2, 4, 8, 16)", "range(0)"), "wrong-result", "its own peak"),
        Mistake(
            "one lane works",
            BRANCHING.replace("range(lane, x.shape[1], 32)", "range(x.shape[1] * (lane == 0))"),
            "wrong-method",
            "Deal the row out",
        ),
    ],
    "layer_norm": [
        Mistake("the shortcut, clamped", SHORTCUT, "wrong-result", "lost to rounding"),
        Mistake("the shortcut in float64", IN_FLOAT64, "over-budget", "float64"),
        Mistake("the sample's variance", CHAN.replace("m2 / n", "m2 / (n - np.float32(1))"), "wrong-result", "should"),
    ],
}
