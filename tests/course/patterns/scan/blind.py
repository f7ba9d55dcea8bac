"""More model-written answers, which follow the statements and not the solutions."""

from other_answers import Mistake

CHAIN = """
@cuda.jit
def chained_scan(x, counter, flags, totals, out):
    t, tile = cuda.threadIdx.x, take_ticket(counter)
    i = tile * THREADS + t
    running, total = scan_block(x[i] if i < x.size else 0)
    before = 0
    {}
    if i < x.size:
        out[i] = before + running
"""
ALL_READ = """if tile > 0:
        if t == 0:
            while cuda.atomic.add(flags, tile - 1, 0) == 0:
                pass
            cuda.threadfence()
        {}
        before = totals[tile - 1]
    if t == 0:
        totals[tile] = before + total
        cuda.threadfence()
        cuda.atomic.exch(flags, tile, 1)"""
OWN_SUMS = """if t == 0:
        totals[tile] = total
        cuda.{}()
        cuda.atomic.exch(flags, tile, 1)
    for other in range(t, tile, THREADS):
        while cuda.atomic.max(flags, other, 0) == 0:
            pass
        cuda.threadfence()
        before += totals[other]
    before = scan_block(before)[1]"""
LARGEST = """
@cuda.jit
def find_largest(x, best):
    i = cuda.grid(1)
    {first}
    while i < x.size:
        seen = {read}
        if not ({beats}) or cuda.atomic.cas(best, 0, seen, i) == seen:
            break
"""
BY_BLOCK = """if cuda.threadIdx.x:
        return
    for j in range(i, min(i + THREADS, x.size)):
        i = j if x[j] > x[i] else i"""
BEATS = "x[i] > x[seen] or (x[i] == x[seen] and i < seen)"
ATOMIC_READ = "cuda.atomic.add(best, 0, 0)"
KEEP = """
@cuda.jit
def keep_positive(x, counter, flags, own, totals, out):
    tile = take_ticket(counter)
    i = tile * THREADS + {lane}
    mark = 0
    if i < x.size and {test}:
        mark = 1
    running, total = scan_block(mark)
    place = {place}
    if mark:
        out[place] = x[i]
"""
LOOKED = "look_back(tile, total, flags, own, totals)"
IN_ORDER = {"lane": "cuda.threadIdx.x", "test": "x[i] > 0", "place": f"{LOOKED} + running - mark"}
PASS = """
@cuda.jit
def radix_pass(keys, bit, zeros_before, out):
    b, i = cuda.blockIdx.x, cuda.grid(1)
    {leave}
    digit = {digit} if i < keys.size else {padding}
    zeros, ones = scan_block(1 - digit)[0], scan_block(digit)[0]
    first_one = zeros_before[zeros_before.size - 1] + b * THREADS - zeros_before[b]
    if i < keys.size:
        out[(first_one + ones if digit else zeros_before[b] + zeros) - 1] = keys[i]
"""
TWO_SCANS = {"leave": "", "digit": "keys[i] >> bit & 1", "padding": 1}

RIGHT = {
    "chained_scan": [CHAIN.format(ALL_READ.format("cuda.syncthreads()")), CHAIN.format(OWN_SUMS.format("threadfence"))],
    "find_largest": [
        LARGEST.format(first="", read="best[0]", beats=BEATS),
        LARGEST.format(first=BY_BLOCK, read=ATOMIC_READ, beats=BEATS),
    ],
    "keep_positive": [
        KEEP.format(**IN_ORDER),
        KEEP.format(**IN_ORDER | {"lane": "63 - cuda.threadIdx.x", "place": f"{LOOKED} + total - running"}),
    ],
    "radix_pass": [
        PASS.format(**TWO_SCANS),
        PASS.format(**TWO_SCANS | {"digit": "keys[i] // 2**bit % 2", "padding": 0}),
    ],
}

WRONG = {
    "chained_scan": [
        Mistake("the others do not wait", CHAIN.format(ALL_READ.format("")), "race", "`totals["),
        Mistake("a block's fence", CHAIN.format(OWN_SUMS.format("threadfence_block")), "race", "only its own block"),
    ],
    "find_largest": [
        Mistake(
            "ties by arrival",
            LARGEST.format(first="", read=ATOMIC_READ, beats="x[i] > x[seen]"),
            "wrong-result",
            "order",
        ),
        Mistake(
            "takes 0 for the least",
            LARGEST.format(first="", read=ATOMIC_READ, beats=f"x[i] > 0 and ({BEATS})"),
            "wrong-result",
            "is 0, and should be 69",
        ),
    ],
    "keep_positive": [
        Mistake("drops tiny ones", KEEP.format(**IN_ORDER | {"test": "x[i] > 1e-20"}), "wrong-result", "`out["),
        Mistake(
            "places by an atomic",
            KEEP.format(**IN_ORDER | {"place": "cuda.atomic.add(flags, 0, mark)"}),
            "wrong-result",
            "order",
        ),
    ],
    "radix_pass": [
        Mistake(
            "leaves early",
            PASS.format(**TWO_SCANS | {"leave": "if i >= keys.size:\n        return"}),
            "uninitialized",
            "Every thread must call",
        ),
        Mistake(
            "all higher bits", PASS.format(**TWO_SCANS | {"digit": "min(keys[i] >> bit, 1)"}), "out-of-bounds", "`out"
        ),
    ],
}
