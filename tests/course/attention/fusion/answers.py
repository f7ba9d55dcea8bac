from other_answers import Mistake

RIGHT = {
    "peak_and_total": """
        @cuda.jit
        def peak_and_total(x, peaks, totals):
            row = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
            if row >= len(peaks):
                return
            peak, total = -math.inf, 0.0
            for score in x[row]:
                if score > peak:
                    total, peak = total * math.exp(peak - score) + 1, score
                elif score > -math.inf:
                    total += math.exp(score - peak)
            peaks[row] = peak
            totals[row] = total
    """,
    # The lanes agree on the peak at every turn.
    "online_softmax": """
        @cuda.jit(fastmath=True)
        def online_softmax(x, out):
            row, lane = cuda.grid(1) // 32, cuda.laneid
            rows, width = x.shape
            if row >= rows:
                return
            peak, total = LOWEST, np.float32(0)
            for start in range(0, width, 32):
                score = x[row, start + lane] if start + lane < width else np.float32(-math.inf)
                higher = max(peak, max_of_lanes(score))
                total = total * math.exp(peak - higher) + sum_of_lanes(math.exp(score - higher))
                peak = higher
            for k in range(lane, width, 32):
                out[row, k] = math.exp(x[row, k] - peak) / total
    """,
    # The shortcut, on differences from the row's first element
    "layer_norm": """
        @cuda.jit
        def layer_norm(x, gain, bias, out):
            row, lane = cuda.grid(1) // 32, cuda.laneid
            rows, width = x.shape
            if row < rows:
                first, total, squares = x[row, 0], np.float32(0), np.float32(0)
                for k in range(lane, width, 32):
                    step = x[row, k] - first
                    total += step
                    squares += step * step
                shift = sum_of_lanes(total) / width
                spread = np.float32(math.sqrt(sum_of_lanes(squares) / width - shift * shift + 1e-5))
                mean = np.float32(first + shift)
                for k in range(lane, width, 32):
                    out[row, k] = bias[k] + gain[k] * (x[row, k] - mean) / spread
    """,
}

RESCALED = "total * math.exp(peak - new_peak)"
DEALT, IN_PIECES = (
    "range(lane, width, 32)",
    "range(lane * (width // 32 + 1), min(width, (lane + 1) * (width // 32 + 1)))",
)
BETWEEN = " + count * (mean - row_mean) ** 2"
FROM_SQUARES = "sum_of_lanes(squares + count * mean**2) / np.float32(width) - row_mean**2"
NO_PEAK = """
    @cuda.jit
    def online_softmax(x, out):
        row, lane, total = cuda.grid(1) // 32, cuda.laneid, np.float32(0)
        if row < x.shape[0]:
            for k in range(lane, x.shape[1], 32):
                total += math.exp(x[row, k])
            total = sum_of_lanes(total)
            for k in range(lane, x.shape[1], 32):
                out[row, k] = math.exp(x[row, k]) / total
"""
THREE_PASSES = """
    @cuda.jit
    def layer_norm(x, gain, bias, out):
        row, lane, width = cuda.grid(1) // 32, cuda.laneid, np.float32(x.shape[1])
        if row < x.shape[0]:
            total = squares = np.float32(0)
            for k in range(lane, x.shape[1], 32):
                total += x[row, k]
            mean = sum_of_lanes(total) / width
            for k in range(lane, x.shape[1], 32):
                out[row, k] = step = x[row, k] - mean
                squares += step * step
            spread = math.sqrt(sum_of_lanes(squares) / width + TINY)
            for k in range(lane, x.shape[1], 32):
                out[row, k] = out[row, k] / spread * gain[k] + bias[k]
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
APART = KEEPING.replace("max_of_lanes", "").replace("sum_of_lanes", "")
HOLDING = (
    RIGHT["peak_and_total"]
    .replace(
        "for score in x[row]:", "held = cuda.local.array(512, np.float32)\n            for k in range(x.shape[1]):"
    )
    .replace("if score > peak:", "held[k] = score = x[row, k]\n                if score > peak:")
)

WRONG = {
    "peak_and_total": [
        Mistake("never rescales", (RESCALED, "total"), "wrong-result", "not rescaled"),
        Mistake("starts at 0", ("= LOWEST,", "= np.float32(0),"), "wrong-result", "The peak starts at 0"),
        Mistake("starts at -inf", ("= LOWEST,", "= np.float32(-math.inf),"), "wrong-result", "-inf minus -inf"),
        Mistake("loads twice", ("max(peak, score)", "max(peak, x[row, k])"), "wrong-method", "loads 1,000 elements"),
        Mistake("holds the row", HOLDING, "wrong-method", "a copy of the row in `held`"),
        Mistake("no guard", ("if row < rows:", "if True:"), "out-of-bounds", "x["),
    ],
    "online_softmax": [
        Mistake("holds the terms", KEEPING, "wrong-method", "a copy of the row in `terms`"),
        Mistake("lanes apart", APART, "wrong-result", "its own peak and total"),
        Mistake("has no peak", NO_PEAK, "wrong-result", "overflows"),
        Mistake("does not divide", (" * share", ""), "wrong-result", "divided by the row's total"),
        Mistake("in pieces", (DEALT, IN_PIECES), "wrong-method", "not coalesced"),
        Mistake("float64", ("LOWEST, np.float32(0)", "LOWEST, 0.0"), "over-budget", "A bare `0.0`"),
    ],
    "layer_norm": [
        Mistake("forgets the lanes' means", (BETWEEN, ""), "wrong-result", "The lanes' means differ"),
        Mistake(
            "cancels when it joins",
            (f"sum_of_lanes(squares{BETWEEN}) / np.float32(width)", FROM_SQUARES),
            "wrong-result",
            "lost to rounding",
        ),
        Mistake("no TINY", (" + TINY", ""), "wrong-result", "`TINY` is missing"),
        Mistake("no gain", (" * gain[k] + bias[k]", ""), "wrong-result", "`gain[k]`"),
        Mistake("a third pass, through out", THREE_PASSES, "wrong-method", "of `x` and `out`"),
        Mistake("in pieces", (DEALT, IN_PIECES), "wrong-method", "not coalesced"),
        Mistake("an integer count", ("count += np.float32(1)", "count += 1"), "over-budget", "float64"),
    ],
}
