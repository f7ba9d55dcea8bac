from other_answers import Mistake

RIGHT = {
    "chained_scan": """
        @cuda.jit
        def chained_scan(x, counter, flags, totals, out):
            before = cuda.shared.array(1, np.int32)
            t, tile = cuda.threadIdx.x, take_ticket(counter)
            i, value = tile * THREADS + t, 0
            if i < x.size:
                value = x[i]
            running, _ = scan_block(value)
            if t == THREADS - 1:
                while tile and cuda.atomic.cas(flags, tile - 1, 5, 5) != 5:
                    cuda.nanosleep(20)
                cuda.threadfence()
                before[0] = totals[tile - 1] if tile else 0
                totals[tile] = before[0] + running
                cuda.threadfence()
                cuda.atomic.add(flags, tile, 5)
            cuda.syncthreads()
            if i < x.size:
                out[i] = running + before[0]
    """,
    "find_largest": """
        @cuda.jit
        def find_largest(x, best):
            i = cuda.grid(1)
            if i >= x.size:
                return
            seen = cuda.atomic.add(best, 0, 0)
            while not (x[seen] > x[i] or (x[seen] == x[i] and seen <= i)):
                seen = cuda.atomic.cas(best, 0, seen, i)
    """,
    "keep_positive": """
        @cuda.jit
        def keep_positive(x, counter, flags, own, totals, out):
            tile = take_ticket(counter)
            i = tile * THREADS + cuda.threadIdx.x
            is_dropped = i >= x.size or x[i] <= 0
            dropped, total = scan_block(np.int32(is_dropped))
            dropped += look_back(tile, total, flags, own, totals)
            if not is_dropped:
                out[i - dropped] = x[i]
    """,
    "radix_pass": """
        @cuda.jit
        def radix_pass(keys, bit, zeros_before, out):
            b, t, i = cuda.blockIdx.x, cuda.threadIdx.x, cuda.grid(1)
            key = keys[i] if i < keys.size else 0
            digit = (key >> bit) & 1
            ones, _ = scan_block(digit)
            if i < keys.size and digit:
                out[zeros_before[cuda.gridDim.x] + b * THREADS - zeros_before[b] + ones - 1] = key
            elif i < keys.size:
                out[zeros_before[b] + t - ones] = key
    """,
}

WRONG = {
    "chained_scan": [
        Mistake("no writer's fence", ("cuda.threadfence()  # release", "pass"), "race", "put a `cuda.threadfence()`"),
        Mistake("no reader's fence", ("cuda.threadfence()  # acquire", "pass"), "wrong-method", "no fence since its"),
        Mistake("by blockIdx", ("take_ticket(counter)", "cuda.blockIdx.x"), "wrong-method", "has not started"),
        Mistake("plain poll", ("cuda.atomic.add(flags, tile - 1, 0)", "flags[tile - 1]"), "race", "with a plain read"),
        Mistake("no barrier", ("    cuda.syncthreads()\n", ""), "race", "A `cuda.syncthreads()` between"),
        Mistake("the first waits too", ("tile > 0", "tile >= 0"), "hang", "all but the first wait"),
        Mistake("own sum handed on", ("= before[0] + total", "= total"), "wrong-result", "only its own tile's sum"),
        Mistake("nothing added", ("= before[0] + running", "= running"), "wrong-result", "starts again from 0"),
        Mistake("first tile unset", ("before[0] = 0", "pass"), "uninitialized", "The first tile has nothing"),
        Mistake(
            "adds up x itself",
            ("before[0] = totals[tile - 1]", "before[0] = x[: tile * THREADS].sum()"),
            "wrong-method",
            "elements of `x`",
        ),
    ],
    "find_largest": [
        Mistake("no retry", ("if found == seen:", "if found >= 0:"), "wrong-result", "`best[0]` is"),
        Mistake("last wins", ("i < seen", "i > seen"), "wrong-result", "the first must win"),
        Mistake(
            "a plain store",
            ("found = cuda.atomic.cas(best, 0, seen, i)", "found, best[0] = seen, i"),
            "race",
            "Use `cas`",
        ),
        Mistake(
            "one thread walks",
            """
            @cuda.jit
            def find_largest(x, best):
                if cuda.grid(1) == 0:
                    for i in range(x.size):
                        if x[i] > x[best[0]]:
                            best[0] = i
            """,
            "wrong-method",
            "reads 1,000 elements",
        ),
    ],
    "keep_positive": [
        Mistake("keeps zeros", ("value > 0", "i < x.size and value >= 0"), "wrong-result", "A zero is not above 0"),
        Mistake("one too far", ("running - 1", "running"), "wrong-result", "one place too far"),
        Mistake("by blockIdx", ("take_ticket(counter)", "cuda.blockIdx.x"), "wrong-method", "has not started"),
        Mistake("places in the tile", ("before + running", "running"), "race", "in any tile"),
        Mistake(
            "clears the rest",
            ("    if value > 0:", "    if i == x.size - 1 and value <= 0:\n        out[i] = 0\n    if value > 0:"),
            "wrong-result",
            "`out[5]` is 0",
        ),
    ],
    "radix_pass": [
        Mistake("ones from the end", ("zeros_before[-1] + i - zeros", "-1 - i + zeros"), "wrong-result", "reverse"),
        Mistake("always bit 0", ("keys[i] >> bit", "keys[i]"), "race", "Two keys get one place"),
        Mistake("places in the tile", ("zeros_before[b] + running", "running"), "race", "Two keys get one place"),
        Mistake(
            "counts by itself",
            (
                "    zeros = zeros_before[b] + running",
                "    zeros = 0\n    for key in keys[: i + 1]:\n        zeros += 1 - (key >> bit & 1)",
            ),
            "wrong-method",
            "elements of `keys`",
        ),
    ],
}
