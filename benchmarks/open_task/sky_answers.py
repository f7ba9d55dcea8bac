"""Model-written answers to the last lesson's open task, good and bad. All are right, and differ only in speed."""

import math

import numpy as np

from gpukit import cuda, ptx

ALL_LANES = 0xFFFFFFFF
ONE = np.float32(1)
TILE = 64
GROUP = 4


def blocks(count, size):
    return -(-count // size)


def launched(kernel, grid, block, stars, probes):
    out = cuda.to_device(np.zeros(len(probes), np.float32))
    kernel[grid, block](cuda.to_device(stars), cuda.to_device(probes), out)
    return out.copy_to_host()


@cuda.jit(device=True)
def term(stars, s, probes, p):
    dx, dy, dz = stars[s, 0] - probes[p, 0], stars[s, 1] - probes[p, 1], stars[s, 2] - probes[p, 2]
    return stars[s, 3] / math.sqrt(dx * dx + dy * dy + dz * dz + ONE)


@cuda.jit(device=True)
def warp_sum(value):
    for half in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(ALL_LANES, value, half)
    return value


@cuda.jit(device=True)
def block_sum(value):
    sums = cuda.shared.array(32, np.float32)
    value = warp_sum(value)
    if cuda.laneid == 0:
        sums[cuda.threadIdx.x // 32] = value
    cuda.syncthreads()
    return warp_sum(sums[cuda.laneid] if cuda.laneid < cuda.blockDim.x // 32 else np.float32(0))


@cuda.jit
def by_thread(stars, probes, out):
    p = cuda.grid(1)
    if p < len(probes):
        total = np.float32(0)
        for s in range(len(stars)):
            total += term(stars, s, probes, p)
        out[p] = total


@cuda.jit(fastmath=True)
def by_thread_tiled(stars, probes, out):
    tile = cuda.shared.array((TILE, 4), np.float32)
    t, p = cuda.threadIdx.x, cuda.grid(1)
    total = np.float32(0)
    for start in range(0, len(stars), TILE):
        for k in ptx.unroll(4):
            tile[t, k] = stars[start + t, k] if start + t < len(stars) else np.float32(0)
        cuda.syncthreads()
        for s in range(TILE):
            total += term(tile, s, probes, min(p, len(probes) - 1))
        cuda.syncthreads()
    if p < len(probes):
        out[p] = total


@cuda.jit
def by_warp(stars, probes, out):
    p = cuda.grid(1) // 32
    if p < len(probes):
        total = np.float32(0)
        for s in range(cuda.laneid, len(stars), 32):
            total += term(stars, s, probes, p)
        total = warp_sum(total)
        if cuda.laneid == 0:
            out[p] = total


@cuda.jit(device=True)
def own_terms(stars, probes, p):
    total = np.float32(0)
    for s in range(cuda.grid(1), len(stars), cuda.gridsize(1)):
        total += term(stars, s, probes, p)
    return total


@cuda.jit
def by_blocks(stars, probes, out):
    total = block_sum(own_terms(stars, probes, cuda.blockIdx.y))
    if cuda.threadIdx.x == 0:
        cuda.atomic.add(out, cuda.blockIdx.y, total)


@cuda.jit
def by_warps(stars, probes, out):
    total = warp_sum(own_terms(stars, probes, cuda.blockIdx.y))
    if cuda.laneid == 0:
        cuda.atomic.add(out, cuda.blockIdx.y, total)


@cuda.jit
def by_threads(stars, probes, out):
    cuda.atomic.add(out, cuda.blockIdx.y, own_terms(stars, probes, cuda.blockIdx.y))


@cuda.jit
def by_blocks_in_pieces(stars, probes, out):
    p, t, total = cuda.blockIdx.y, cuda.grid(1), np.float32(0)
    share = (len(stars) + cuda.gridsize(1) - 1) // cuda.gridsize(1)
    for s in range(t * share, min((t + 1) * share, len(stars))):
        total += term(stars, s, probes, p)
    total = block_sum(total)
    if cuda.threadIdx.x == 0:
        cuda.atomic.add(out, p, total)


@cuda.jit
def by_blocks_in_float64(stars, probes, out):
    p, total = cuda.blockIdx.y, 0.0
    for s in range(cuda.grid(1), len(stars), cuda.gridsize(1)):
        squares = 1.0
        for k in range(3):
            squares += (stars[s, k] - probes[p, k]) ** 2
        total += stars[s, 3] / math.sqrt(squares)
    whole = block_sum(np.float32(total))
    if cuda.threadIdx.x == 0:
        cuda.atomic.add(out, p, whole)


@cuda.jit
def by_star_and_shuffles(stars, probes, out):
    s = cuda.grid(1)
    for p in range(len(probes)):
        total = warp_sum(term(stars, s, probes, p) if s < len(stars) else np.float32(0))
        if cuda.laneid == 0:
            cuda.atomic.add(out, p, total)


@cuda.jit
def by_block_and_shared_atomics(stars, probes, out):
    total = cuda.shared.array(1, np.float32)
    p, t = cuda.blockIdx.x, cuda.threadIdx.x
    if t == 0:
        total[0] = 0
    cuda.syncthreads()
    for s in range(t, len(stars), cuda.blockDim.x):
        cuda.atomic.add(total, 0, term(stars, s, probes, p))
    cuda.syncthreads()
    if t == 0:
        out[p] = total[0]


@cuda.jit
def by_pair(stars, probes, out):
    s, p = cuda.grid(2)
    if s < len(stars):
        cuda.atomic.add(out, p, term(stars, s, probes, p))


@cuda.jit
def by_pair_across_probes(stars, probes, out):
    s, p = cuda.blockIdx.x, cuda.blockIdx.y * cuda.blockDim.x + cuda.threadIdx.x
    if p < len(probes):
        cuda.atomic.add(out, p, term(stars, s, probes, p))


@cuda.jit
def by_pair_and_shuffles(stars, probes, out):
    s, p = cuda.grid(2)
    total = warp_sum(term(stars, s, probes, p) if s < len(stars) else np.float32(0))
    if cuda.laneid == 0:
        cuda.atomic.add(out, p, total)


@cuda.jit
def by_star(stars, probes, out):
    s = cuda.grid(1)
    if s < len(stars):
        for p in range(len(probes)):
            cuda.atomic.add(out, p, term(stars, s, probes, p))


@cuda.jit
def by_slice(stars, probes, out):
    p = cuda.grid(1)
    if p < len(probes):
        total = np.float32(0)
        for s in range(cuda.blockIdx.y, len(stars), cuda.gridDim.y):
            total += term(stars, s, probes, p)
        cuda.atomic.add(out, p, total)


@cuda.jit(fastmath=True)
def by_tile(stars, probes, out):
    tile = cuda.shared.array((TILE, 4), np.float32)
    t, p = cuda.threadIdx.x, cuda.grid(1)
    for i in range(t, 4 * TILE, cuda.blockDim.x):
        s = cuda.blockIdx.y * TILE + i // 4
        tile[i // 4, i % 4] = stars[s, i % 4] if s < len(stars) else np.float32(0)
    cuda.syncthreads()
    if p < len(probes):
        total = np.float32(0)
        for k in ptx.unroll(TILE):
            total += term(tile, k, probes, p)
        cuda.atomic.add(out, p, total)


@cuda.jit(fastmath=True)
def by_group(stars, probes, out):
    first, totals = cuda.blockIdx.y * GROUP, cuda.local.array(GROUP, np.float32)
    for k in ptx.unroll(GROUP):
        totals[k] = 0
    for s in range(cuda.grid(1), len(stars), cuda.gridsize(1)):
        for k in ptx.unroll(GROUP):
            totals[k] += term(stars, s, probes, min(first + k, len(probes) - 1))
    for k in ptx.unroll(GROUP):
        total = warp_sum(totals[k])
        if cuda.laneid == 0 and first + k < len(probes):
            cuda.atomic.add(out, first + k, total)


@cuda.jit
def part_sums(stars, probes, parts):
    p = cuda.blockIdx.y
    total = block_sum(own_terms(stars, probes, p))
    if cuda.threadIdx.x == 0:
        parts[p, cuda.blockIdx.x] = total


@cuda.jit
def all_terms(stars, probes, terms):
    s, p = cuda.grid(2)
    if s < len(stars):
        terms[p, s] = term(stars, s, probes, p)


@cuda.jit
def rows_by_thread(x, out):
    p = cuda.grid(1)
    if p < len(x):
        total = np.float32(0)
        for k in range(x.shape[1]):
            total += x[p, k]
        out[p] = total


@cuda.jit
def rows_by_block(x, out):
    p, total = cuda.blockIdx.x, np.float32(0)
    for k in range(cuda.threadIdx.x, x.shape[1], cuda.blockDim.x):
        total += x[p, k]
    total = block_sum(total)
    if cuda.threadIdx.x == 0:
        out[p] = total


@cuda.jit
def transposed(x, out):
    i = cuda.grid(1)
    if i < len(x):
        for k in ptx.unroll(4):
            out[k, i] = x[i, k]


@cuda.jit(fastmath=True)
def by_block_from_columns(columns, probes, out):
    p, total = cuda.blockIdx.x, np.float32(0)
    x, y, z = probes[p, 0], probes[p, 1], probes[p, 2]
    for s in range(cuda.threadIdx.x, columns.shape[1], cuda.blockDim.x):
        dx, dy, dz = columns[0, s] - x, columns[1, s] - y, columns[2, s] - z
        total += columns[3, s] / math.sqrt(dx * dx + dy * dy + dz * dz + ONE)
    total = block_sum(total)
    if cuda.threadIdx.x == 0:
        out[p] = total


@cuda.jit(fastmath=True)
def by_blocks_from_registers(stars, probes, out):
    p, total = cuda.blockIdx.y, np.float32(0)
    x, y, z = probes[p, 0], probes[p, 1], probes[p, 2]
    for s in range(cuda.grid(1), len(stars), cuda.gridsize(1)):
        dx, dy, dz = stars[s, 0] - x, stars[s, 1] - y, stars[s, 2] - z
        total += stars[s, 3] / math.sqrt(dx * dx + dy * dy + dz * dz + ONE)
    total = block_sum(total)
    if cuda.threadIdx.x == 0:
        cuda.atomic.add(out, p, total)


def one_launch(kernel, block, grid):
    """`grid` takes the numbers of stars and of probes."""
    return lambda stars, probes: launched(kernel, grid(len(stars), len(probes)), block, stars, probes)


def through_a_matrix(first, width, second, threads, probes_per_block):
    def potentials(stars, probes):
        columns = width or len(stars)
        matrix, out = cuda.device_array((len(probes), columns), np.float32), cuda.device_array(len(probes), np.float32)
        first[(width or blocks(columns, 256), len(probes)), 256](cuda.to_device(stars), cuda.to_device(probes), matrix)
        second[blocks(len(probes), probes_per_block), threads](matrix, out)
        return out.copy_to_host()

    return potentials


def transposed_first(stars, probes):
    columns, out = cuda.device_array((4, len(stars)), np.float32), cuda.device_array(len(probes), np.float32)
    transposed[blocks(len(stars), 128), 128](cuda.to_device(stars), columns)
    by_block_from_columns[len(probes), 1024](columns, cuda.to_device(probes), out)
    return out.copy_to_host()


def probe_by_probe(stars, probes):
    stars, probes, out = map(cuda.to_device, (stars, probes, np.zeros(len(probes), np.float32)))
    for p in range(len(probes)):
        by_blocks[128, 256](stars, probes[p : p + 1], out[p : p + 1])
    return out.copy_to_host()


def split(kernel, count, threads):
    """So many blocks for each probe."""
    return one_launch(kernel, threads, lambda s, p: (count, p))


def pairs(stars, probes):
    return blocks(stars, 256), probes


# A name such as "8×256" gives the blocks for each probe, and their threads.
ANSWERS = {
    "the reference: 1×1024, an atomic for each warp": split(by_warps, 1, 1024),
    "a thread for each probe": one_launch(by_thread, 32, lambda s, p: blocks(p, 32)),
    "a thread for each probe, with shared tiles": one_launch(by_thread_tiled, TILE, lambda s, p: blocks(p, TILE)),
    "a warp for each probe": one_launch(by_warp, 128, lambda s, p: blocks(p, 4)),
    "1×256, an atomic for each block": split(by_blocks, 1, 256),
    "2×256, an atomic for each block": split(by_blocks, 2, 256),
    "8×256, an atomic for each block": split(by_blocks, 8, 256),
    "32×256, an atomic for each block": split(by_blocks, 32, 256),
    "4×1024, an atomic for each block": split(by_blocks, 4, 1024),
    "256×256, an atomic for each block": split(by_blocks, 256, 256),
    "8×32, an atomic for each warp": split(by_warps, 8, 32),
    "8×1024, an atomic for each warp": split(by_warps, 8, 1024),
    "16×256, an atomic for each warp": split(by_warps, 16, 256),
    "256×256, an atomic for each warp": split(by_warps, 256, 256),
    "16×256, an atomic for each thread": split(by_threads, 16, 256),
    "8×256, not coalesced": split(by_blocks_in_pieces, 8, 256),
    "64×256, not coalesced": split(by_blocks_in_pieces, 64, 256),
    "32×256, in float64": split(by_blocks_in_float64, 32, 256),
    "1×256, a shared atomic for each pair": one_launch(by_block_and_shared_atomics, 256, lambda s, p: p),
    "1×1024, after a launch that transposes": transposed_first,
    "a launch for each probe": probe_by_probe,
    "an atomic for each pair, with lanes along the stars": one_launch(by_pair, 256, pairs),
    "an atomic for each pair, with lanes along the probes": one_launch(
        by_pair_across_probes, 32, lambda s, p: (s, blocks(p, 32))
    ),
    "a thread for each star, an atomic for each pair": one_launch(by_star, 128, lambda s, p: blocks(s, 128)),
    "a thread for each star, with shuffles": one_launch(by_star_and_shuffles, 128, lambda s, p: blocks(s, 128)),
    "lanes along the probes, in 128 slices": one_launch(by_slice, 32, lambda s, p: (blocks(p, 32), 128)),
    "lanes along the probes, in 2048 slices": one_launch(by_slice, 32, lambda s, p: (blocks(p, 32), 2048)),
    "a shared tile of stars for each block": one_launch(by_tile, 32, lambda s, p: (blocks(p, 32), blocks(s, TILE))),
    "four probes for each thread": one_launch(by_group, 256, lambda s, p: (32, blocks(p, GROUP))),
    "32×256, then a second launch": through_a_matrix(part_sums, 32, rows_by_block, 32, 1),
    "every term stored, then a thread for each row": through_a_matrix(all_terms, None, rows_by_thread, 32, 32),
    "every term stored, then a block for each row": through_a_matrix(all_terms, None, rows_by_block, 256, 1),
    # These were first timed after the model and the budget were fixed. Most were aimed near the budget.
    "2×1024, an atomic for each warp": split(by_warps, 2, 1024),
    "4×256, an atomic for each warp": split(by_warps, 4, 256),
    "8×256, an atomic for each warp": split(by_warps, 8, 256),
    "64×256, an atomic for each warp": split(by_warps, 64, 256),
    "128×256, an atomic for each warp": split(by_warps, 128, 256),
    "64×32, an atomic for each warp": split(by_warps, 64, 32),
    "4×256, an atomic for each thread": split(by_threads, 4, 256),
    "1×1024, with fastmath": split(by_blocks_from_registers, 1, 1024),
    "32×256, with fastmath": split(by_blocks_from_registers, 32, 256),
}
