"""Hopper: one thread has TMA fill the pipeline, and two warpgroups multiply straight from it with `wgmma`.

Blocks work in clusters of two, one above the other in C. They need the same tile of B, so each loads half for both.
They stay for tile after tile, so that one tile's results are stored while the next is being multiplied.
"""

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._launch import blocks_over, launcher
from gpukit.kernels._steps import get_four, in_bands, step
from gpukit.ptx import hopper

BLOCK_M, BLOCK_N, DEPTH = 128, 256, 64
STAGES = 4
CLUSTER = 2
BAND = 8
GAP = 2  # Steps from storing one box of C to storing the next.
CONSUMERS = 2  # Warpgroups of 128 threads, each with 64 rows of the block's tile. One more is the producer.
THREADS = (CONSUMERS + 1) * 128

# Shared memory is one flat array of TMA's boxes, each 64 columns wide: the stages, then a box of C for each warp.
BOX = 64
BOXES = BLOCK_N // BOX
A_SIZE, B_BOX_SIZE, C_BOX_SIZE = BLOCK_M * BOX, DEPTH * BOX, 16 * BOX
STAGE_SIZE = A_SIZE + BOXES * B_BOX_SIZE
SHARED_BYTES = 2 * (STAGES * STAGE_SIZE + CONSUMERS * 4 * C_BOX_SIZE)

MULTIPLES = (1, 8, 8)  # TMA takes care of edges, but each row must start on a multiple of 16 bytes.
EXAMPLE_ARGS = (*[np.empty(128, np.uint8)] * 3, *[np.int32(1)] * 3)


@step
def my_tiles(tiles_down, tiles_across):
    return range(cuda.blockIdx.x // CLUSTER, tiles_down * tiles_across, cuda.gridDim.x // CLUSTER)


@step
def corner_of(tile, tiles_down, tiles_across):
    down, across = in_bands(tile, tiles_down, tiles_across, BAND)
    top = (down * CLUSTER + cuda.blockIdx.x % CLUSTER) * BLOCK_M
    return np.int32(top), np.int32(across * BLOCK_N)


@step
def slot_and_lap(position):
    """The stages are a ring. A barrier's phases are told apart by whether the lap is even or odd."""
    lap, slot = divmod(np.uint32(position), np.uint32(STAGES))
    return slot, lap & 1


@step
def produce(a, b, shared, full, empty, tiles_down, tiles_across, steps):
    hopper.tensor_map_acquire(a)
    hopper.tensor_map_acquire(b)
    position = 0
    for tile in my_tiles(tiles_down, tiles_across):
        top, left = corner_of(tile, tiles_down, tiles_across)
        for k in range(steps):
            slot, lap = slot_and_lap(position)
            hopper.mbarrier_wait(empty, slot, 1 - lap)  # On the first lap, this passes at once.
            hopper.mbarrier_expect(full, slot, 2 * STAGE_SIZE)
            hopper.tma_load(shared, slot * STAGE_SIZE, a, top, k * DEPTH, full, slot)
            for first in ptx.unroll(0, BOXES, CLUSTER):
                box = first + cuda.blockIdx.x % CLUSTER
                at = slot * STAGE_SIZE + A_SIZE + box * B_BOX_SIZE
                col = left + box * BOX
                hopper.tma_load_multicast(shared, at, b, k * DEPTH, col, full, slot, 0b11)
            position += 1


@step
def release(empty, position):
    """Tells both blocks' producers that a stage is free, since both write to it."""
    rank = cuda.threadIdx.x % 128
    if rank < CLUSTER:
        hopper.mbarrier_arrive(empty, slot_and_lap(position)[0], rank)


@step
def multiply_stage(total, shared, full, empty, warpgroup, position, first):
    slot, lap = slot_and_lap(position)
    a = hopper.wgmma_descriptor(shared, slot * STAGE_SIZE + warpgroup * 64 * BOX, 0)
    b = hopper.wgmma_descriptor(shared, slot * STAGE_SIZE + A_SIZE, 2 * B_BOX_SIZE)
    hopper.mbarrier_wait(full, slot, lap)
    hopper.wgmma_fence()
    for k in ptx.unroll(0, DEPTH, 16):
        # A descriptor counts in runs of eight elements. K runs along A's rows, and down B's.
        hopper.wgmma_f16(total, a + k // 8, b + k * BOX // 8, not (first and k == 0))
    hopper.wgmma_commit()
    hopper.wgmma_wait(total, 1)  # This stage's products run on, and the previous stage's are done.
    if not first:
        release(empty, position - 1)


@step
def store_box(c, top, left, shared, finished, box):
    """A warp sends out 16 × 64 of a finished tile: from registers to shared memory, and on by TMA."""
    warp, lane = cuda.threadIdx.x // 32, cuda.threadIdx.x % 32
    y, x = lane % 16, lane // 16 * 8
    at = STAGES * STAGE_SIZE + warp * C_BOX_SIZE
    hopper.tma_store_wait(0)
    cuda.syncwarp()
    for col in ptx.unroll(0, BOX, 16):
        swizzled = y * BOX + ((col + x) ^ (y % 8 * 8))
        hopper.stmatrix(shared, at + swizzled, get_four(finished, (box * BOX + col) // 4))
    hopper.fence_async()
    cuda.syncwarp()
    if lane == 0:
        hopper.tma_store(c, top + warp * 16, left + box * BOX, shared, at)


@step
def consume(c, shared, full, empty, warpgroup, tiles_down, tiles_across, steps):
    total = cuda.local.array(128, np.float32)
    finished = cuda.local.array(64, np.uint32)  # The previous tile's sums, as pairs of FP16,
    top = left = np.int32(-1)  # and where they go.
    if cuda.threadIdx.x % 32 == 0:
        hopper.tensor_map_acquire(c)

    position = 0
    for tile in my_tiles(tiles_down, tiles_across):
        for k in ptx.unroll(GAP * BOXES):  # The previous tile leaves during this one's first steps.
            if k == 0 or k < steps:
                multiply_stage(total, shared, full, empty, warpgroup, position + k, k == 0)
            if k % GAP == 0 and top >= 0:
                store_box(c, top, left, shared, finished, k // GAP)
        for k in range(GAP * BOXES, steps):
            multiply_stage(total, shared, full, empty, warpgroup, position + k, False)
        hopper.wgmma_wait(total, 0)
        position += steps
        release(empty, position - 1)

        for i in ptx.unroll(finished.size):
            finished[i] = ptx.pack_f16(total[2 * i], total[2 * i + 1])
        top, left = corner_of(tile, tiles_down, tiles_across)

    for box in ptx.unroll(BOXES):
        store_box(c, top, left, shared, finished, box)
    hopper.tma_store_wait(0)


@cuda.jit(launch_bounds=(THREADS, 1))
def kernel(a, b, c, tiles_down, tiles_across, steps):
    hopper.cluster_size(CLUSTER)
    shared = cuda.shared.array(0, np.float16, alignment=1024)
    full = cuda.shared.array(STAGES, np.uint64)  # A stage has been loaded.
    empty = cuda.shared.array(STAGES, np.uint64)  # Every consumer in the cluster has finished with it.
    thread = cuda.threadIdx.x
    if thread < STAGES:
        hopper.mbarrier_init(full, thread, 1)
        hopper.mbarrier_init(empty, thread, CONSUMERS * CLUSTER)
    hopper.cluster_sync()

    warpgroup = cuda.shfl_sync(0xFFFFFFFF, thread // 128, 0)  # From a shuffle, the compiler knows that lanes agree.
    if warpgroup == CONSUMERS:
        hopper.release_registers(56)
        if thread % 128 == 0:
            produce(a, b, shared, full, empty, tiles_down, tiles_across, steps)
    else:
        hopper.claim_registers(224)
        consume(c, shared, full, empty, warpgroup, tiles_down, tiles_across, steps)
    hopper.cluster_sync()  # A block must not leave while the other can still signal its barriers.


def prepare(a, b, c):
    (m, k), n = a.shape, b.shape[1]
    tiles_down, tiles_across = blocks_over(m, CLUSTER * BLOCK_M), blocks_over(n, BLOCK_N)
    waves = blocks_over(tiles_down * tiles_across, cuda.get_current_device().MULTIPROCESSOR_COUNT // CLUSTER)
    clusters = blocks_over(tiles_down * tiles_across, waves)  # More would finish no sooner, and draw more power.
    maps = hopper.tensor_map(a, BLOCK_M), hopper.tensor_map(b, DEPTH), hopper.tensor_map(c, 16)
    counts = map(np.int32, (tiles_down, tiles_across, blocks_over(k, DEPTH)))
    return launcher(kernel, clusters * CLUSTER, THREADS, *maps, *counts, shared_bytes=SHARED_BYTES)
