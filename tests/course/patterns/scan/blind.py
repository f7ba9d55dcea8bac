"""Model-written answers, from the statements alone."""

from other_answers import Mistake

RIGHT = {
    "chained_scan": [
        """
        @cuda.jit
        def chained_scan(x, counter, flags, totals, out):
            before = cuda.shared.array(1, np.int32)
            t = cuda.threadIdx.x
            tile = take_ticket(counter)
            i = tile * THREADS + t
            value = 0
            if i < x.size:
                value = x[i]
            running, total = scan_block(value)
            if t == 0:
                before[0] = 0
                if tile > 0:
                    while cuda.atomic.add(flags, tile - 1, 0) == 0:
                        pass
                    cuda.threadfence()
                    before[0] = totals[tile - 1]
                totals[tile] = before[0] + total
                cuda.threadfence()
                cuda.atomic.exch(flags, tile, 1)
            cuda.syncthreads()
            if i < x.size:
                out[i] = before[0] + running
        """,
        """
        @cuda.jit
        def chained_scan(x, counter, flags, totals, out):
            t = cuda.threadIdx.x
            tile = take_ticket(counter)
            i = tile * THREADS + t
            running, _ = scan_block(x[i] if i < len(x) else 0)
            if tile:
                while cuda.atomic.cas(flags, tile - 1, 1, 1) != 1:
                    continue
                cuda.threadfence()
                running += totals[tile - 1]
            if t == THREADS - 1:
                totals[tile] = running
                cuda.threadfence()
                cuda.atomic.add(flags, tile, 1)
            if i < len(x):
                out[i] = running
        """,
    ],
    "find_largest": [
        """
        @cuda.jit
        def find_largest(x, best):
            i = cuda.grid(1)
            if i < x.size:
                seen = 0
                while x[i] > x[seen] or (x[i] == x[seen] and i < seen):
                    found = cuda.atomic.cas(best, 0, seen, i)
                    if found == seen:
                        break
                    seen = found
        """,
        """
        @cuda.jit
        def find_largest(x, best):
            i = cuda.grid(1)
            if i >= len(x):
                return
            mine = x[i]
            while True:
                seen = cuda.atomic.add(best, 0, 0)
                theirs = x[seen]
                winner = i if mine > theirs else min(i, seen) if mine == theirs else seen
                if cuda.atomic.cas(best, 0, seen, winner) == seen:
                    return
        """,
    ],
    "keep_positive": [
        """
        @cuda.jit
        def keep_positive(x, counter, flags, own, totals, out):
            t = cuda.threadIdx.x
            tile = take_ticket(counter)
            i = tile * THREADS + t
            value = x[i] if i < x.size else 0
            mark = 1 if value > 0 else 0
            running, total = scan_block(mark)
            before = look_back(tile, total, flags, own, totals)
            if mark:
                out[before + running - 1] = value
        """,
        """
        @cuda.jit
        def keep_positive(x, counter, flags, own, totals, out):
            tile = take_ticket(counter)
            i = tile * cuda.blockDim.x + cuda.threadIdx.x
            keep = i < len(x) and x[i] > 0
            dropped, total = scan_block(int(not keep))
            dropped += look_back(tile, total, flags, own, totals)
            if keep:
                out[i - dropped] = x[i]
        """,
    ],
    "radix_pass": [
        """
        @cuda.jit
        def radix_pass(keys, bit, zeros_before, out):
            b, i = cuda.blockIdx.x, cuda.grid(1)
            key = keys[i] if i < keys.size else 0
            zero = 1 if i < keys.size and (key >> bit) & 1 == 0 else 0
            running, total = scan_block(zero)
            zeros = zeros_before[b] + running
            if i < keys.size:
                if zero:
                    out[zeros - 1] = key
                else:
                    out[zeros_before[-1] + i - zeros] = key
        """,
        """
        @cuda.jit
        def radix_pass(keys, bit, zeros_before, out):
            b, i = cuda.blockIdx.x, cuda.grid(1)
            digit = (keys[i] >> bit) & 1 if i < len(keys) else 2
            zeros, _ = scan_block(int(digit == 0))
            ones, _ = scan_block(int(digit == 1))
            if digit == 0:
                out[zeros_before[b] + zeros - 1] = keys[i]
            elif digit == 1:
                out[zeros_before[cuda.gridDim.x] + b * THREADS - zeros_before[b] + ones - 1] = keys[i]
        """,
    ],
}

WRONG = {
    "chained_scan": [
        Mistake(
            "fence only inside the wait",
            """
            @cuda.jit
            def chained_scan(x, counter, flags, totals, out):
                before = cuda.shared.array(1, np.int32)
                t = cuda.threadIdx.x
                tile = take_ticket(counter)
                i = tile * THREADS + t
                running, total = scan_block(x[i] if i < x.size else 0)
                if t == 0:
                    before[0] = 0
                    if tile > 0:
                        while cuda.atomic.add(flags, tile - 1, 0) == 0:
                            cuda.threadfence()
                        before[0] = totals[tile - 1]
                    totals[tile] = before[0] + total
                    cuda.threadfence()
                    cuda.atomic.exch(flags, tile, 1)
                cuda.syncthreads()
                if i < x.size:
                    out[i] = before[0] + running
            """,
            "wrong-method",
            "no fence since its wait",
        ),
        Mistake(
            "ticket for the flags but grid for the data",
            """
            @cuda.jit
            def chained_scan(x, counter, flags, totals, out):
                before = cuda.shared.array(1, np.int32)
                t = cuda.threadIdx.x
                tile = take_ticket(counter)
                i = cuda.grid(1)
                running, total = scan_block(x[i] if i < x.size else 0)
                if t == 0:
                    before[0] = 0
                    if tile > 0:
                        while cuda.atomic.add(flags, tile - 1, 0) == 0:
                            pass
                        cuda.threadfence()
                        before[0] = totals[tile - 1]
                    totals[tile] = before[0] + total
                    cuda.threadfence()
                    cuda.atomic.exch(flags, tile, 1)
                cuda.syncthreads()
                if i < x.size:
                    out[i] = before[0] + running
            """,
            "wrong-result",
            "Work out `i` from the ticket",
        ),
    ],
    "find_largest": [
        Mistake(
            "no rule for ties",
            """
            @cuda.jit
            def find_largest(x, best):
                i = cuda.grid(1)
                if i < x.size:
                    seen = 0
                    while x[i] > x[seen]:
                        found = cuda.atomic.cas(best, 0, seen, i)
                        if found == seen:
                            break
                        seen = found
            """,
            "wrong-result",
            "the first must win",
        ),
        Mistake(
            "compares only once",
            """
            @cuda.jit
            def find_largest(x, best):
                i = cuda.grid(1)
                if i < x.size:
                    seen = cuda.atomic.add(best, 0, 0)
                    if x[i] > x[seen] or (x[i] == x[seen] and i < seen):
                        while True:
                            found = cuda.atomic.cas(best, 0, seen, i)
                            if found == seen:
                                break
                            seen = found
            """,
            "wrong-result",
            "is 4, and should be 2",
        ),
    ],
    "keep_positive": [
        Mistake(
            "keeps zeros",
            """
            @cuda.jit
            def keep_positive(x, counter, flags, own, totals, out):
                tile = take_ticket(counter)
                i = tile * THREADS + cuda.threadIdx.x
                mark = 1 if i < x.size and x[i] >= 0 else 0
                running, total = scan_block(mark)
                before = look_back(tile, total, flags, own, totals)
                if mark:
                    out[before + running - 1] = x[i]
            """,
            "wrong-result",
            "A zero is not above 0",
        ),
        Mistake(
            "room by atomic add",
            """
            @cuda.jit
            def keep_positive(x, counter, flags, own, totals, out):
                before = cuda.shared.array(1, np.int32)
                t = cuda.threadIdx.x
                i = take_ticket(counter) * THREADS + t
                mark = 1 if i < x.size and x[i] > 0 else 0
                running, total = scan_block(mark)
                if t == 0:
                    before[0] = cuda.atomic.add(totals, 0, total)
                cuda.syncthreads()
                if mark:
                    out[before[0] + running - 1] = x[i]
            """,
            "wrong-method",
            "does not wait for the first's",
        ),
    ],
    "radix_pass": [
        Mistake(
            "ones fill from the end",
            """
            @cuda.jit
            def radix_pass(keys, bit, zeros_before, out):
                b, i = cuda.blockIdx.x, cuda.grid(1)
                key = keys[i] if i < keys.size else 0
                digit = (key >> bit) & 1
                running, _ = scan_block(1 - digit)
                zeros = zeros_before[b] + running
                if i < keys.size:
                    out[keys.size - 1 - (i - zeros) if digit else zeros - 1] = key
            """,
            "wrong-result",
            "reverse order",
        ),
        Mistake(
            "spare threads leave before the scan",
            """
            @cuda.jit
            def radix_pass(keys, bit, zeros_before, out):
                b, i = cuda.blockIdx.x, cuda.grid(1)
                if i < keys.size:
                    digit = (keys[i] >> bit) & 1
                    running, _ = scan_block(1 - digit)
                    zeros = zeros_before[b] + running
                    out[zeros_before[cuda.gridDim.x] + i - zeros if digit else zeros - 1] = keys[i]
            """,
            "barrier-divergence",
            "Every thread must call",
        ),
    ],
}
