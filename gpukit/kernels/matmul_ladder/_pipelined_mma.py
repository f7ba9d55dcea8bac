"""A pipeline feeds the Tensor Cores: `cp.async` fills stages of shared memory ahead, and `ldmatrix` fills registers."""

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._launch import launcher
from gpukit.kernels._steps import add_mma, clear, get_four, in_bands, put_four, step

BLOCK_M, BLOCK_N, DEPTH = 128, 256, 64
WARP_M, WARP_N = 64, 64
BAND = 16  # Rows of tiles that blocks go down before they go across.
SLICES = DEPTH // 16  # The `mma`s' steps along K, within a stage.
DOWN, ACROSS = WARP_M // 16, WARP_N // 8
A_REGISTERS, B_REGISTERS, SUMS = DOWN * 4, ACROSS * 2, ACROSS * 4
THREADS = 32 * BLOCK_M * BLOCK_N // (WARP_M * WARP_N)
MULTIPLES = (BLOCK_M, BLOCK_N, DEPTH)

# Past 48 KB, shared memory comes as one flat array. Each stage in it is a tile of A and then a tile of B.
A_SIZE = BLOCK_M * DEPTH
STAGE_SIZE = A_SIZE + DEPTH * BLOCK_N
# Two stages are much slower than three, but are all that a GeForce card has room for.
STAGES = 3 if cuda.get_current_device().MAX_SHARED_MEMORY_PER_BLOCK_OPTIN >= 2 * 3 * STAGE_SIZE else 2
SHARED_BYTES = 2 * STAGES * STAGE_SIZE


@step
def swizzled(row, col, width):
    """Shuffles each row's runs of eight, so that eight rows of a column fall in different banks with no padding."""
    return row * width + (col ^ (row % 8 * 8))


@step
def fetch_tile(shared, tile, matrix, top, left, rows, cols):
    y, x = cuda.threadIdx.x // (cols // 8), cuda.threadIdx.x % (cols // 8) * 8
    my_rows = matrix[np.uint32(top + y) :]
    for down in ptx.unroll(0, rows, THREADS * 8 // cols):
        ptx.cp_async(shared, tile + swizzled(y, x, cols) + down * cols, my_rows, (down, left + x))


@step
def fetch_a(shared, stage, a, top, start):
    """Past the end of K it fetches the last tile again, which costs less than a branch among the `mma`s."""
    fetch_tile(shared, stage, a, top, min(start, a.shape[1] - DEPTH), BLOCK_M, DEPTH)


@step
def fetch_b(shared, stage, b, start, left):
    fetch_tile(shared, stage + A_SIZE, b, min(start, b.shape[0] - DEPTH), left, DEPTH, BLOCK_N)
    ptx.cp_async_commit()  # A's copies and B's make one group.


@step
def wait_for_oldest_stage():
    ptx.cp_async_wait(STAGES - 2)  # For this thread's copies,
    cuda.syncthreads()  # and for the other threads'.


@step
def load_fragments(a_fragments, b_fragments, shared, stage, row, col, k):
    tiles = shared[np.uint32(stage) :]  # With a view, the indices below are the same in every stage.
    y, x = cuda.threadIdx.x % 16, cuda.threadIdx.x % 32 // 16 * 8
    for i in ptx.unroll(DOWN):
        at = swizzled(row + y, k + x, DEPTH) + 16 * i * DEPTH
        put_four(a_fragments, 4 * i, ptx.ldmatrix(tiles, at))
    for j in ptx.unroll(0, ACROSS, 2):
        at = swizzled(y, col + 8 * j + x, BLOCK_N) + A_SIZE + k * BLOCK_N
        put_four(b_fragments, 2 * j, ptx.ldmatrix_trans(tiles, at))


@step
def multiply(total, a_fragments, b_fragments):
    for i in ptx.unroll(DOWN):
        for turn in ptx.unroll(ACROSS):
            j = ACROSS - 1 - turn if i % 2 else turn  # There and back, so that each `mma` keeps an operand of the last.
            add_mma(total[i], 4 * j, get_four(a_fragments, 4 * i), (b_fragments[2 * j], b_fragments[2 * j + 1]))


@step
def store_tile(c, top, left, shared, total, row, col):
    """A lane's sums are scattered pairs. They meet in shared memory, and leave in whole rows."""
    lane = cuda.threadIdx.x % 32
    for i in ptx.unroll(DOWN):
        for j in ptx.unroll(ACROSS):
            at = swizzled(row + lane // 4, col + 8 * j + lane % 4 * 2, BLOCK_N) + 16 * i * BLOCK_N
            ptx.store_vector(shared, at, (total[i, 4 * j], total[i, 4 * j + 1]))
            ptx.store_vector(shared, at + 8 * BLOCK_N, (total[i, 4 * j + 2], total[i, 4 * j + 3]))
    cuda.syncthreads()
    y, x = cuda.threadIdx.x // (BLOCK_N // 8), cuda.threadIdx.x % (BLOCK_N // 8) * 8
    for down in ptx.unroll(0, BLOCK_M, THREADS * 8 // BLOCK_N):
        values = ptx.load_vector(shared, swizzled(y, x, BLOCK_N) + down * BLOCK_N)
        ptx.store_vector(c, (top + down + y, left + x), values)


@cuda.jit(launch_bounds=(THREADS, 1))
def kernel(a, b, c):
    shared = cuda.shared.array(0, np.float16, alignment=128)
    down, across = in_bands(cuda.blockIdx.x, c.shape[0] // BLOCK_M, c.shape[1] // BLOCK_N, BAND)
    top, left = down * BLOCK_M, across * BLOCK_N
    warp = cuda.threadIdx.x // 32
    row, col = warp // (BLOCK_N // WARP_N) * WARP_M, warp % (BLOCK_N // WARP_N) * WARP_N

    a_fragments = cuda.local.array((2, A_REGISTERS), np.uint32)
    b_fragments = cuda.local.array((2, B_REGISTERS), np.uint32)
    total = cuda.local.array((DOWN, SUMS), np.float32)
    clear(total)

    for ahead in ptx.unroll(STAGES - 1):
        fetch_a(shared, ahead * STAGE_SIZE, a, top, ahead * DEPTH)
        fetch_b(shared, ahead * STAGE_SIZE, b, ahead * DEPTH, left)
    wait_for_oldest_stage()
    reading, writing = 0, (STAGES - 1) * STAGE_SIZE
    load_fragments(a_fragments[0], b_fragments[0], shared, reading, row, col, 0)

    for start in range(0, a.shape[1], DEPTH):
        for k in ptx.unroll(SLICES):
            if k == SLICES - 1:  # The last fragments are in registers already, so their stage is free.
                wait_for_oldest_stage()
                writing = reading
                reading = 0 if reading == (STAGES - 1) * STAGE_SIZE else reading + STAGE_SIZE
            after = (k + 1) % SLICES
            load_fragments(a_fragments[after % 2], b_fragments[after % 2], shared, reading, row, col, after * 16)
            if k == 0:  # Spread out, the copies leave the `mma`s room to issue.
                fetch_a(shared, writing, a, top, start + (STAGES - 1) * DEPTH)
            if k == 2:
                fetch_b(shared, writing, b, start + (STAGES - 1) * DEPTH, left)
            multiply(total, a_fragments[k % 2], b_fragments[k % 2])

    ptx.cp_async_wait(0)
    cuda.syncthreads()
    store_tile(c, top, left, shared, total, row, col)


def prepare(a, b, c):
    m, n = c.shape
    return launcher(kernel, m // BLOCK_M * (n // BLOCK_N), THREADS, a, b, c, shared_bytes=SHARED_BYTES)
