"""Model-written answers, from the statements alone."""

from other_answers import Mistake

THREADS = """
@cuda.jit
def spmv_threads(starts, columns, values, x, out):
    row = cuda.grid(1)
    if row < out.size:
        total = np.float32(0)
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        out[row] = total
"""
SLICED = """
@cuda.jit
def spmv_threads(starts, columns, values, x, out):
    row = cuda.grid(1)
    if row >= len(starts) - 1:
        return
    a, b = starts[row], starts[row + 1]
    total = np.float32(0)
    for value, column in zip(values[a:b], columns[a:b]):
        total += value * x[column]
    out[row] = total
"""
WARPS = """
@cuda.jit
def spmv_warps(starts, columns, values, x, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    if row >= out.size:
        return
    total = np.float32(0)
    for k in range(starts[row] + lane, starts[row + 1], 32):
        total += values[k] * x[columns[k]]
    total = sum_of_lanes(total)
    if lane == 0:
        out[row] = total
"""
SPARE_WARPS_STAY = """
@cuda.jit
def spmv_warps(starts, columns, values, x, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    total = np.float32(0)
    if row < out.size:
        k, end = starts[row], starts[row + 1]
        while k < end:
            if k + lane < end:
                total += values[k + lane] * x[columns[k + lane]]
            k += 32
    for step in (16, 8, 4, 2, 1):
        total += cuda.shfl_down_sync(ALL_LANES, total, step)
    if lane == 0 and row < out.size:
        out[row] = total
"""
ENTRIES = """
@cuda.jit
def spmv_entries(rows, columns, values, x, out):
    k, lane = cuda.grid(1), cuda.laneid
    row, term = -1, np.float32(0)
    if k < values.size:
        row, term = rows[k], values[k] * x[columns[k]]
    if cuda.all_sync(ALL_LANES, row == cuda.shfl_sync(ALL_LANES, row, 0)):
        term = sum_of_lanes(term)
        if lane == 0:
            cuda.atomic.add(out, row, term)
    elif k < values.size:
        cuda.atomic.add(out, row, term)
"""
BY_THE_ENDS = """
@cuda.jit
def spmv_entries(rows, columns, values, x, out):
    k, lane = cuda.grid(1), cuda.laneid
    if k >= values.size:
        return
    first = k - lane
    term = values[k] * x[columns[k]]
    if first + 31 < values.size and rows[first] == rows[first + 31]:
        total = sum_of_lanes(term)
        if lane == 31:
            cuda.atomic.add(out, rows[k], total)
    else:
        cuda.atomic.add(out, rows[k], term)
"""
TERM = "values[k] * x[columns[k]]"
SUMS_IN_THE_LOOP = WARPS.replace("total = sum_of_lanes(total)", "").replace(TERM, f"sum_of_lanes({TERM})")
LIKE_LANE_0 = "row == cuda.shfl_sync(ALL_LANES, row, 0)"
NO_VOTE = ENTRIES.replace(f"cuda.all_sync(ALL_LANES, {LIKE_LANE_0})", LIKE_LANE_0)

RIGHT = {
    "spmv_threads": [THREADS, SLICED],
    "spmv_warps": [WARPS, SPARE_WARPS_STAY],
    "spmv_entries": [ENTRIES, BY_THE_ENDS],
}

WRONG = {
    "spmv_threads": [
        Mistake("a row for each column", THREADS.replace("out.size", "x.size"), "out-of-bounds", "`out.size` rows"),
        Mistake("stores in the loop", THREADS.replace("out[row]", "    out[row]"), "unwritten", "no entries"),
    ],
    "spmv_warps": [
        Mistake("sums in the loop", SUMS_IN_THE_LOOP, "barrier-divergence", "or the loop"),
        Mistake("drops the sum", WARPS.replace("total = sum_of", "sum_of"), "wrong-result", "lane 0's part"),
    ],
    "spmv_entries": [
        Mistake("no vote", NO_VOTE, "barrier-divergence", "the same in every lane"),
        Mistake("mixed warps add nothing", ENTRIES.partition("    elif")[0], "wrong-result", "adds nothing"),
    ],
}
