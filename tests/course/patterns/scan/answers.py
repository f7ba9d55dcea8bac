from other_answers import Mistake

RIGHT = {
    "chained_scan": """
        @cuda.jit
        def chained_scan(x, counter, flags, totals, out):
            t, tile = cuda.threadIdx.x, take_ticket(counter)
            i = tile * THREADS + t
            running, total = scan_block(x[i] if i < x.size else 0)
            if t == 0 and tile > 0:
                while cuda.atomic.add(flags, tile - 1, 0) == 0:
                    cuda.nanosleep(20)
                cuda.threadfence()
            cuda.syncthreads()
            before = totals[tile - 1] if tile else 0
            if t == 0:
                totals[tile] = before + total
                cuda.threadfence()
                cuda.atomic.exch(flags, tile, 1)
            if i < x.size:
                out[i] = before + running
    """,
    "find_largest": """
        @cuda.jit
        def find_largest(x, best):
            i = cuda.grid(1)
            if cuda.threadIdx.x:
                return
            for j in range(i, min(i + THREADS, x.size)):
                i = j if x[j] > x[i] else i
            seen = best[0]
            while not (x[seen] > x[i] or (x[seen] == x[i] and seen <= i)):
                seen = cuda.atomic.cas(best, 0, seen, i)
    """,
    "keep_positive": """
        @cuda.jit
        def keep_positive(x, counter, flags, own, totals, out):
            before, tile = cuda.shared.array(1, np.int32), take_ticket(counter)
            i = tile * THREADS + cuda.threadIdx.x
            is_kept = i < x.size and x[i] > 0
            running, total = scan_block(np.int32(is_kept))
            if cuda.threadIdx.x == 0:
                while cuda.atomic.add(flags, 0, 0) != tile:
                    pass
                cuda.threadfence()
                before[0] = cuda.atomic.add(totals, 0, total)
                cuda.threadfence()
                cuda.atomic.add(flags, 0, 1)
            cuda.syncthreads()
            if is_kept:
                out[before[0] + running - 1] = x[i]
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
        Mistake("takes 0 for the least", ("i < x.size", "i < x.size and x[i] > 0"), "wrong-result", "should be 69"),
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
        Mistake("drops tiny ones", ("value > 0", "value > 1e-20"), "wrong-result", "`out["),
        Mistake("elements by grid", ("tile * THREADS + t", "cuda.grid(1)"), "wrong-result", "from the ticket"),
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
        Mistake(
            "leaves early",
            ("    is_zero =", "    if i >= keys.size:\n        return\n    is_zero ="),
            "uninitialized",
            "Every thread must call",
        ),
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
