"""Model-written answers that take other readings of the statements. Their writer had seen the checks."""

from other_answers import Mistake

SLICED = """
@cuda.jit
def spmv_threads(starts, columns, values, x, out):
    for row in range(cuda.grid(1), len(out), cuda.gridsize(1)):
        a, b = starts[row], starts[row + 1]
        total = np.float32(0)
        for value, column in zip(values[a:b], columns[a:b]):
            total += value * x[column]
        out[row] = total
"""
TWO_AT_A_TIME = """
@cuda.jit
def spmv_threads(starts, columns, values, x, out):
    row = cuda.grid(1)
    if row < out.size:
        even = odd = np.float32(0)
        stop = starts[row + 1]
        for k in range(starts[row], stop, 2):
            even += values[k] * x[columns[k]]
            if k + 1 < stop:
                odd += values[k + 1] * x[columns[k + 1]]
        out[row] = even + odd
"""
SUMS_EACH_TURN = """
@cuda.jit
def spmv_warps(starts, columns, values, x, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    if row < out.size:
        total, stop = np.float32(0), starts[row + 1]
        for base in range(starts[row], stop, 32):
            k = base + lane
            total += sum_of_lanes(values[k] * x[columns[k]] if k < stop else np.float32(0))
        if lane == 31:
            out[row] = total
"""
SPARE_WARPS_STAY = """
@cuda.jit
def spmv_warps(starts, columns, values, x, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    k, stop = starts[min(row, out.size)] + lane, starts[min(row + 1, out.size)]
    total = np.float32(0)
    while k < stop:
        total += values[k] * x[columns[k]]
        k += 32
    total = sum_of_lanes(total)
    if row < out.size and lane == 0:
        out[row] = total
"""
BY_THE_ENDS = """
@cuda.jit
def spmv_entries(rows, columns, values, x, out):
    k, lane = cuda.grid(1), cuda.laneid
    first = k - lane
    if first + 31 < rows.size and rows[first] == rows[first + 31]:
        total = sum_of_lanes(values[k] * x[columns[k]])
        if lane == 0:
            cuda.atomic.add(out, rows[k], total)
    elif k < rows.size:
        cuda.atomic.add(out, rows[k], values[k] * x[columns[k]])
"""
# A lane past the end adds 0 to row 0.
ADDS_ZEROS = """
@cuda.jit
def spmv_entries(rows, columns, values, x, out):
    k = cuda.grid(1)
    row, term = 0, np.float32(0)
    if k < values.size:
        row, term = rows[k], values[k] * x[columns[k]]
    total = sum_of_lanes(term)
    if cuda.any_sync(ALL_LANES, row != cuda.shfl_sync(ALL_LANES, row, 31)):
        cuda.atomic.add(out, row, term)
    elif cuda.laneid == 5:
        cuda.atomic.add(out, row, total)
"""

RIGHT = {
    "spmv_threads": [SLICED, TWO_AT_A_TIME],
    "spmv_warps": [SUMS_EACH_TURN, SPARE_WARPS_STAY],
    "spmv_entries": [BY_THE_ENDS, ADDS_ZEROS],
}

WRONG = {
    "spmv_threads": [
        Mistake(
            "gives up on a long row",
            SLICED.replace("starts[row + 1]", "min(starts[row + 1], starts[row] + 8192)"),
            "wrong-result",
            "`out[2]`",
        ),
        Mistake(
            "runs into the next row",
            TWO_AT_A_TIME.replace("k + 1 < stop", "k + 1 < values.size"),
            "wrong-result",
            "`out[1]`",
        ),
    ],
    "spmv_warps": [
        Mistake("no loop", SPARE_WARPS_STAY.replace("while", "if"), "wrong-result", "first 32 entries"),
        Mistake(
            "one size of block",
            SUMS_EACH_TURN.replace("cuda.grid(1) // 32", "cuda.blockIdx.x * 4 + cuda.threadIdx.x // 32"),
            "unwritten",
            "No thread writes",
        ),
    ],
    "spmv_entries": [
        Mistake(
            "stores a warp's sum",
            BY_THE_ENDS.replace("cuda.atomic.add(out, rows[k], total)", "out[rows[k]] = total"),
            "race",
            "every time",
        ),
        Mistake(
            "one lane short", BY_THE_ENDS.replace("rows[first + 31]", "rows[first + 30]"), "wrong-result", "should be"
        ),
    ],
}
