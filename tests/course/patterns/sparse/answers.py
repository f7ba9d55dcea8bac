from other_answers import Mistake

RIGHT = {
    "spmv_threads": """
        @cuda.jit
        def spmv_threads(starts, columns, values, x, out):
            row = cuda.grid(1)
            if row + 1 >= starts.size:
                return
            out[row], k = 0, starts[row + 1]
            while k > starts[row]:
                k -= 1
                out[row] += x[columns[k]] * values[k]
    """,
    # Its loads start at a multiple of 32.
    "spmv_warps": """
        @cuda.jit
        def spmv_warps(starts, columns, values, x, out):
            row, lane = cuda.grid(1) // 32, cuda.threadIdx.x % 32
            if row >= out.size:
                return
            total = np.float32(0)
            for k in range(starts[row] // 32 * 32 + lane, starts[row + 1], 32):
                if k >= starts[row]:
                    total += values[k] * x[columns[k]]
            for half in (16, 8, 4, 2, 1):
                total += cuda.shfl_down_sync(ALL_LANES, total, half)
            if lane == 0:
                out[row] = total
    """,
    # A segmented scan, with one atomic for each row that a warp has
    "spmv_entries": """
        @cuda.jit
        def spmv_entries(rows, columns, values, x, out):
            k, lane = cuda.grid(1), cuda.laneid
            row = rows[k] if k < rows.size else -1
            term = values[k] * x[columns[k]] if k < rows.size else np.float32(0)
            for gap in (1, 2, 4, 8, 16):
                other, its_row = cuda.shfl_up_sync(ALL_LANES, term, gap), cuda.shfl_up_sync(ALL_LANES, row, gap)
                if lane >= gap and its_row == row:
                    term += other
            following = cuda.shfl_down_sync(ALL_LANES, row, 1)
            if row >= 0 and (lane == 31 or following != row):
                cuda.atomic.add(out, row, term)
    """,
}

IN_FLOAT64 = Mistake("float64", ("np.float32(0)", "0.0"), "over-budget", "float64")
SKIPS_EMPTY_ROWS = ("if row < out.size:", "if row < out.size and starts[row] < starts[row + 1]:")
DEALT = "range(starts[row] + lane, starts[row + 1], 32)"
SHARE = "(starts[row + 1] - starts[row] + 31) // 32"
IN_PIECES = f"range(starts[row] + lane * ({SHARE}), min(starts[row] + (lane + 1) * ({SHARE}), starts[row + 1]))"
ALONE = "range(starts[row], starts[row + 1] if lane == 0 else 0)"
STORE = "total = sum_of_lanes(total)\n        if lane == 0:\n            out[row] = total"
CLEAR = "if lane == 0:\n            out[row] = 0\n        cuda.syncwarp()\n        "
IN_TURNS = """for turn in range(32):
            if lane == turn:
                out[row] += total
            cuda.syncwarp()"""
THROUGH_SHARED = """cells = cuda.shared.array(1024, np.float32)
        cells[cuda.threadIdx.x] = total
        cuda.syncwarp()
        if lane == 0:
            for other in range(1, 32):
                total += cells[cuda.threadIdx.x + other]
            out[row] = total"""
IS_ONE_ROW = "cuda.all_sync(ALL_LANES, row == first)"
A_WARP_S_ENTRIES_EACH = """
    @cuda.jit
    def spmv_entries(rows, columns, values, x, out):
        if cuda.laneid == 0:
            total, stop = np.float32(0), min(cuda.grid(1) + 32, rows.size)
            for k in range(cuda.grid(1), stop):
                total += values[k] * x[columns[k]]
                if k + 1 == stop or rows[k + 1] != rows[k]:
                    cuda.atomic.add(out, rows[k], total)
                    total = np.float32(0)
"""

WRONG = {
    "spmv_threads": [
        Mistake("skips empty rows", SKIPS_EMPTY_ROWS, "unwritten", "A row with no entries"),
        Mistake("no columns", ("x[columns[k]]", "x[k]"), "wrong-result", "goes with `x[columns[k]]`"),
        Mistake("one short", ("starts[row + 1]", "starts[row + 1] - 1"), "wrong-result", "last entry is left out"),
        Mistake("gives up", ("starts[row + 1]", "min(starts[row + 1], starts[row] + 8192)"), "wrong-result", "out[2]"),
        Mistake("no guard", ("row < out.size", "True"), "out-of-bounds", "starts["),
        Mistake(
            "one thread",
            ("if row < out.size:", "for row in range(0 if cuda.grid(1) else out.size):"),
            "wrong-method",
            "writes 5",
        ),
        IN_FLOAT64,
    ],
    "spmv_warps": [
        Mistake("skips empty rows", SKIPS_EMPTY_ROWS, "unwritten", "A row with no entries"),
        Mistake("lane 0's part", ("total = sum_of_lanes(total)", "pass"), "wrong-result", "lane 0's part"),
        Mistake("steps by 1", (", 32)", ")"), "wrong-result", "Step by 32"),
        Mistake("no loop", ("starts[row + 1]", "min(starts[row + 1], starts[row] + 32)"), "wrong-result", "first 32"),
        Mistake(
            "one size of block",
            ("cuda.grid(1)", "(cuda.blockIdx.x * 128 + cuda.threadIdx.x)"),
            "unwritten",
            "No thread",
        ),
        Mistake("in pieces", (DEALT, IN_PIECES), "wrong-method", "not coalesced"),
        Mistake("one lane", (DEALT, ALONE), "wrong-method", "loads 200 elements"),
        Mistake("atomics", (STORE, f"{CLEAR}cuda.atomic.add(out, row, total)"), "wrong-method", "with atomics"),
        Mistake("in turns", (STORE, CLEAR + IN_TURNS), "wrong-method", "through `out`"),
        Mistake("shared memory", (STORE, THROUGH_SHARED), "wrong-method", "uses shared memory"),
        IN_FLOAT64,
    ],
    "spmv_entries": [
        Mistake("never combines", (IS_ONE_ROW, "False"), "wrong-method", "makes 32 atomics"),
        Mistake("every lane adds", ("lane == 0 and row", "row"), "wrong-result", "32 times"),
        Mistake("always combines", (IS_ONE_ROW, "True"), "wrong-result", "goes to lane 0's row"),
        Mistake("a lane short", ("row == first", "row == first or lane == 31"), "wrong-result", "should be"),
        Mistake("no atomic", ("cuda.atomic.add(out, row, term)", "out[row] += term"), "race", "every time"),
        Mistake("one lane", A_WARP_S_ENTRIES_EACH, "wrong-method", "loads 32 elements"),
        IN_FLOAT64,
    ],
}
