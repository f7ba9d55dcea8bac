"""FlashAttention-2: both products run on Tensor Cores, and the weights never leave the registers.

Each warp has queries of its own, so a row's softmax involves only four lanes. An `mma` leaves its sums in the layout
in which the next takes A, so the scores become weights where they lie. `cp.async` fetches V while the block works on
K, and the next K while it works on V.
"""

import functools
import math

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._launch import blocks_over, launcher
from gpukit.kernels._steps import clear, get_four, in_bands, put_four, step

QUERIES, KEYS = 128, 64  # A block's tile of scores.
STRIPS = 2  # Of 16 queries, for each warp. Each fragment of K or V that it loads then serves two `mma`s.
THREADS = 32 * QUERIES // (16 * STRIPS)
SCORES = KEYS // 2  # A lane's part of a strip.
BAND = 4  # Heads that are in progress together.
LOWEST = np.finfo(np.float32).min  # Not −∞: a row's first tile may be wholly masked, and −∞ − −∞ is NaN.
EXAMPLE_ARGS = (*[np.empty((2, 2), np.float16)] * 3, np.empty((2, 2, 2), np.uint32))


@step
def swizzled(row, col, width):
    """Shuffles each row's runs of eight, so that eight rows of a column fall in different banks with no padding.

    A lane takes a view that starts here. It then reaches its other rows by constant indices, which cost no registers.
    """
    return np.uint32(row * width + (col ^ (row % 8 * 8)))


@step
def fetch(shared, tile, matrix, top, rows, width, may_be_ragged):
    """`matrix` is one head, flat. Past its end this takes its last row again, which the mask will hide."""
    y, x = cuda.threadIdx.x // (width // 8), cuda.threadIdx.x % (width // 8) * 8
    first = np.int64(np.uint32((top + y) * width + x))
    for ahead in ptx.unroll(0, rows * width, THREADS * 8):
        at = min(first + ahead, matrix.size - width + x) if may_be_ragged else first + ahead
        ptx.cp_async(shared[swizzled(y, x, width) :], tile + ahead, matrix, at)
    ptx.cp_async_commit()


@step
def wait_for_tile():
    ptx.cp_async_wait(0)
    cuda.syncthreads()  # It also tells that every warp is done with the other tile.


@step
def add_mma(sums, at, a, b, is_bf16):
    before = get_four(sums, at)
    put_four(sums, at, ptx.mma_bf16(a, b, before) if is_bf16 else ptx.mma_f16(a, b, before))


@step
def pack(low, high, is_bf16):
    return ptx.pack_bf16(low, high) if is_bf16 else ptx.pack_f16(low, high)


@step
def my_row(strip, half):
    """A lane has a row in each half of a strip."""
    return (cuda.threadIdx.x // 32 * STRIPS + strip) * 16 + half * 8 + cuda.threadIdx.x % 32 // 4


@step
def place(j, half, c):
    """Which of a lane's sums lies in its row of that half, and in column 8j + 2 (lane % 4) + c."""
    return 4 * j + 2 * half + c


@step
def find_scores(scores, shared, k_tile, width, is_bf16):
    warp, lane = cuda.threadIdx.x // 32, cuda.threadIdx.x % 32
    queries = cuda.local.array((STRIPS, 4), np.uint32)
    clear(scores)
    for d in ptx.unroll(0, width, 16):
        mine = shared[swizzled(warp * STRIPS * 16 + lane % 16, d % 64 + lane // 16 * 8, width) :]
        for strip in ptx.unroll(STRIPS):
            put_four(queries[strip], 0, ptx.ldmatrix(mine, strip * 16 * width + d // 64 * 64))
        mine = shared[swizzled(lane // 16 * 8 + lane % 8, d % 64 + lane // 8 % 2 * 8, width) :]
        for key in ptx.unroll(0, KEYS, 16):
            b0, b1, b2, b3 = ptx.ldmatrix(mine, k_tile + key * width + d // 64 * 64)  # K's rows are Kᵀ's columns.
            for strip in ptx.unroll(STRIPS):
                add_mma(scores[strip], key // 2, get_four(queries[strip], 0), (b0, b1), is_bf16)
                add_mma(scores[strip], key // 2 + 4, get_four(queries[strip], 0), (b2, b3), is_bf16)


@step
def hide(scores, half, last):
    """Masks one row's keys after the tile's key number `last`."""
    mine = np.int32(last - cuda.threadIdx.x % 4 * 2)
    for j in ptx.unroll(KEYS // 8):
        for c in ptx.unroll(2):
            if 8 * j + c > mine:
                scores[place(j, half, c)] = -np.inf


@step
def update_softmax(scores, half, largest, whole, total, scale):
    """Turns one row's scores into weights, and brings the sums of the earlier tiles to the same scale."""
    new = largest[half]
    for j in ptx.unroll(KEYS // 8):
        new = max(new, max(scores[place(j, half, 0)], scores[place(j, half, 1)]))
    new = max(new, cuda.shfl_xor_sync(0xFFFFFFFF, new, 1))
    new = max(new, cuda.shfl_xor_sync(0xFFFFFFFF, new, 2))
    fade = ptx.ex2((largest[half] - new) * scale)
    largest[half] = new

    whole[half] *= fade
    for j in ptx.unroll(total.size // 4):
        for c in ptx.unroll(2):
            total[place(j, half, c)] *= fade
    for j in ptx.unroll(KEYS // 8):
        for c in ptx.unroll(2):
            weight = ptx.ex2((scores[place(j, half, c)] - new) * scale)
            scores[place(j, half, c)] = weight
            whole[half] += weight


@step
def add_values(total, weights, shared, v_tile, width, is_bf16):
    lane = cuda.threadIdx.x % 32
    a = cuda.local.array((STRIPS, 4), np.uint32)
    for key in ptx.unroll(0, KEYS, 16):
        for strip in ptx.unroll(STRIPS):
            for i in ptx.unroll(4):
                a[strip, i] = pack(weights[strip, key // 2 + 2 * i], weights[strip, key // 2 + 2 * i + 1], is_bf16)
        for d in ptx.unroll(0, width, 16):
            mine = shared[swizzled(lane % 16, d % 64 + lane // 16 * 8, width) :]
            b0, b1, b2, b3 = ptx.ldmatrix_trans(mine, v_tile + key * width + d // 64 * 64)
            for strip in ptx.unroll(STRIPS):
                add_mma(total[strip], d // 2, get_four(a[strip], 0), (b0, b1), is_bf16)
                add_mma(total[strip], d // 2 + 4, get_four(a[strip], 0), (b2, b3), is_bf16)


@step
def store_row(out, row, total, half, whole, is_bf16):
    """`out` holds pairs of values."""
    whole += cuda.shfl_xor_sync(0xFFFFFFFF, whole, 1)
    share = np.float32(1) / (whole + cuda.shfl_xor_sync(0xFFFFFFFF, whole, 2))
    if row < out.shape[0]:
        mine = out[np.uint32(row), cuda.threadIdx.x % 4 :]
        for j in ptx.unroll(total.size // 4):
            mine[4 * j] = pack(total[place(j, half, 0)] * share, total[place(j, half, 1)] * share, is_bf16)


@functools.cache
def build(dtype, head_size, causal):
    is_bf16, sums = dtype == "bf16", head_size // 2
    k_tile, v_tile = QUERIES * head_size, (QUERIES + KEYS) * head_size  # Where they start in shared memory, after Q.
    scale = np.float32(math.log2(math.e) / math.sqrt(head_size))  # With log₂ e in it, 2^x does the work of e^x.

    @cuda.jit(launch_bounds=(THREADS, 2))
    def kernel(q, k, v, out):
        shared = cuda.shared.array(0, q.dtype, alignment=128)
        heads, length, _ = out.shape
        tiles = (length + QUERIES - 1) // QUERIES
        head, tile = in_bands(cuda.blockIdx.x, heads, tiles, BAND)
        top = (tiles - 1 - tile) * QUERIES  # Under a causal mask the last queries have the most to do.
        end = min(top + QUERIES, length) if causal else length

        scores = cuda.local.array((STRIPS, SCORES), np.float32)
        largest = cuda.local.array((STRIPS, 2), np.float32)  # For each row: its largest score so far,
        whole = cuda.local.array((STRIPS, 2), np.float32)  # the sum of this lane's weights,
        total = cuda.local.array((STRIPS, sums), np.float32)  # and the weighted sum of the values.
        clear(whole)
        clear(total)
        for strip in ptx.unroll(STRIPS):
            largest[strip, 0] = largest[strip, 1] = LOWEST

        last = (end - 1) // KEYS * KEYS  # Keys go from last to first, so the loop fetches only whole tiles.
        fetch(shared, 0, q[head], top, QUERIES, head_size, True)
        fetch(shared, k_tile, k[head], last, KEYS, head_size, True)
        fetch(shared, v_tile, v[head], last, KEYS, head_size, True)
        for left in range(last, -1, -KEYS):
            wait_for_tile()
            if left < last:
                fetch(shared, v_tile, v[head], left, KEYS, head_size, False)
            find_scores(scores, shared, k_tile, head_size, is_bf16)
            wait_for_tile()
            if left > 0:
                fetch(shared, k_tile, k[head], left - KEYS, KEYS, head_size, False)

            if left + KEYS > (top if causal else length):  # Most tiles need no mask.
                for strip in ptx.unroll(STRIPS):
                    for half in ptx.unroll(2):
                        hide(scores[strip], half, (top + my_row(strip, half) if causal else length - 1) - left)
            for strip in ptx.unroll(STRIPS):
                for half in ptx.unroll(2):
                    update_softmax(scores[strip], half, largest[strip], whole[strip], total[strip], scale)
            add_values(total, scores, shared, v_tile, head_size, is_bf16)

        for strip in ptx.unroll(STRIPS):
            for half in ptx.unroll(2):
                store_row(out[head], top + my_row(strip, half), total[strip], half, whole[strip, half], is_bf16)

    return kernel


def prepare(q, k, v, out, causal, dtype):
    heads, length, head_size = q.shape
    arrays = *(each.reshape(heads, length * head_size) for each in (q, k, v)), out.view(np.uint32)
    blocks, shared_bytes = heads * blocks_over(length, QUERIES), 2 * (QUERIES + 2 * KEYS) * head_size
    return launcher(build(dtype, head_size, causal), blocks, THREADS, *arrays, shared_bytes=shared_bytes)
