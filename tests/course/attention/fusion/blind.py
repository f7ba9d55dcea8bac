"""Model-written answers, from the statements alone."""

from other_answers import Mistake

RUNNING = """
@cuda.jit
def peak_and_total(x, peaks, totals):
    row = cuda.grid(1)
    rows, width = x.shape
    if row < rows:
        peak, total = LOWEST, np.float32(0)
        for k in range(width):
            score = x[row, k]
            new_peak = max(peak, score)
            total = total * math.exp(peak - new_peak) + math.exp(score - new_peak)
            peak = new_peak
        peaks[row] = peak
        totals[row] = total
"""
BRANCHING = """
@cuda.jit
def peak_and_total(x, peaks, totals):
    row = cuda.grid(1)
    if row >= len(x):
        return
    peak, total = -math.inf, 0.0
    for score in x[row]:
        if score > peak:
            total = total * math.exp(peak - score) + 1
            peak = score
        elif score != -math.inf:
            total += math.exp(score - peak)
    peaks[row], totals[row] = peak, total
"""
SOFTMAX = """
@cuda.jit
def online_softmax(x, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    rows, width = x.shape
    if row < rows:
        peak, total = LOWEST, np.float32(0)
        for k in range(lane, width, 32):
            score = x[row, k]
            new_peak = max(peak, score)
            total = total * math.exp(peak - new_peak) + math.exp(score - new_peak)
            peak = new_peak
        row_peak = max_of_lanes(peak)
        row_total = sum_of_lanes(total * math.exp(peak - row_peak))
        for k in range(lane, width, 32):
            out[row, k] = math.exp(x[row, k] - row_peak) / row_total
"""
IN_PAIRS = """
@cuda.jit
def online_softmax(x, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    rows, width = x.shape
    if row >= rows:
        return
    peak, total = LOWEST, np.float32(0)
    for start in range(0, width, 32):
        score = x[row, start + lane] if start + lane < width else np.float32(-math.inf)
        if score > peak:
            total *= math.exp(peak - score)
            peak = score
        total += math.exp(score - peak)
    for half in (1, 2, 4, 8, 16):
        its_peak = cuda.shfl_xor_sync(ALL_LANES, peak, half)
        its_total = cuda.shfl_xor_sync(ALL_LANES, total, half)
        top = max(peak, its_peak)
        total = total * math.exp(peak - top) + its_total * math.exp(its_peak - top)
        peak = top
    k = lane
    while k < width:
        out[row, k] = math.exp(x[row, k] - peak) / total
        k += 32
"""
WELFORD = """
@cuda.jit
def layer_norm(x, gain, bias, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    rows, width = x.shape
    if row < rows:
        count = mean = squares = np.float32(0)
        for k in range(lane, width, 32):
            value = x[row, k]
            count += np.float32(1)
            step = value - mean
            mean += step / count
            squares += step * (value - mean)
        row_mean = sum_of_lanes(count * mean) / np.float32(width)
        variance = sum_of_lanes(squares + count * (mean - row_mean) ** 2) / np.float32(width)
        scale = np.float32(1) / math.sqrt(variance + TINY)
        for k in range(lane, width, 32):
            out[row, k] = (x[row, k] - row_mean) * scale * gain[k] + bias[k]
"""
CHAN = """
@cuda.jit
def layer_norm(x, gain, bias, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    rows, width = x.shape
    if row >= rows:
        return
    n = mean = squares = np.float32(0)
    for value in x[row, lane::32]:
        step = value - mean
        squares += step * step * n / (n + np.float32(1))
        n += np.float32(1)
        mean += step / n
    for half in (16, 8, 4, 2, 1):
        its_n = cuda.shfl_xor_sync(ALL_LANES, n, half)
        step = cuda.shfl_xor_sync(ALL_LANES, mean, half) - mean
        share = its_n / max(n + its_n, np.float32(1))
        squares += cuda.shfl_xor_sync(ALL_LANES, squares, half) + step * step * n * share
        mean += step * share
        n += its_n
    spread = math.sqrt(squares / n + TINY)
    for k in range(lane, width, 32):
        out[row, k] = (x[row, k] - mean) / spread * gain[k] + bias[k]
"""


def slip(name, source, old, new, says, kind="wrong-result"):
    assert old in source
    return Mistake(name, source.replace(old, new), kind, says)


RIGHT = {"peak_and_total": [RUNNING, BRANCHING], "online_softmax": [SOFTMAX, IN_PAIRS], "layer_norm": [WELFORD, CHAN]}
WRONG = {
    "peak_and_total": [
        slip("starts too high", RUNNING, "LOWEST", "np.float32(-1e9)", "`peaks[1]`"),
        slip("moves the peak too soon", RUNNING, "new_peak = max", "peak = new_peak = max", "still have the old peak"),
    ],
    "online_softmax": [
        slip("ends with its own peak", SOFTMAX, "x[row, k] - row_peak", "x[row, k] - peak", "The second pass measures"),
        slip("adds the totals", SOFTMAX, "total * math.exp(peak - row_peak)", "total", "from different peaks"),
    ],
    "layer_norm": [
        slip("divides by an integer", WELFORD, "np.float32(width)", "width", "over an integer", "over-budget"),
        slip(
            "TINY outside the root", WELFORD, "math.sqrt(variance + TINY)", "(math.sqrt(variance) + TINY)", "`out[2, "
        ),
    ],
}
