import numpy as np

from gpukit import cuda

THREADS = 64


@cuda.jit
def chained_scan(x, counter, flags, totals, out):
    before = cuda.shared.array(1, np.int32)  # for one thread to tell the others
    t = cuda.threadIdx.x
    tile = take_ticket(counter)
    i = tile * THREADS + t
    running, total = scan_block(x[i] if i < x.size else 0)
    if t == 0:
        before[0] = 0
        if tile > 0:
            while cuda.atomic.add(flags, tile - 1, 0) == 0:
                pass
            cuda.threadfence()  # acquire
            before[0] = totals[tile - 1]
        totals[tile] = before[0] + total
        cuda.threadfence()  # release
        cuda.atomic.exch(flags, tile, 1)
    cuda.syncthreads()
    if i < x.size:
        out[i] = before[0] + running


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


@cuda.jit
def keep_positive(x, counter, flags, own, totals, out):
    t = cuda.threadIdx.x
    tile = take_ticket(counter)
    i = tile * THREADS + t
    value = x[i] if i < x.size else np.float32(0)
    running, total = scan_block(1 if value > 0 else 0)
    before = look_back(tile, total, flags, own, totals)
    if value > 0:
        out[before + running - 1] = value


@cuda.jit
def radix_pass(keys, bit, zeros_before, out):
    b, i = cuda.blockIdx.x, cuda.grid(1)
    is_zero = i < keys.size and (keys[i] >> bit) & 1 == 0
    running, _ = scan_block(1 if is_zero else 0)
    zeros = zeros_before[b] + running  # up to and including this key
    if is_zero:
        out[zeros - 1] = keys[i]
    elif i < keys.size:
        out[zeros_before[-1] + i - zeros] = keys[i]
