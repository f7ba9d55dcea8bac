"""The Hopper rungs' ring of stages. A producer thread fills it by TMA, and two warpgroups of consumers empty it.

Tiles of Q, K and V are all one size, so they share the ring, in the order in which the consumers need them.
`ring` is a tuple: shared memory, the stages' `full` and `empty` barriers, and this thread's count of tiles so far.
"""

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._steps import step
from gpukit.ptx import hopper

SIDE = 128  # The rows of a tile: queries or keys.
STAGES = 4
CONSUMER_WARPS = 8  # Each has 16 of the queries.
PRODUCER = 32 * CONSUMER_WARPS
THREADS = PRODUCER + 128

# A stage has room for two of TMA's boxes, each 64 columns wide. The results leave through one more.
BOX_SIZE = SIDE * 64
STAGE_SIZE = 2 * BOX_SIZE
RESULTS = STAGES * STAGE_SIZE
SHARED_BYTES = 2 * (RESULTS + STAGE_SIZE)


def tensor_maps(q, k, v, out):
    """A head is a layer, so a ragged tile gets zeros and not the next head's rows. Each warp stores its own results."""
    return *(hopper.tensor_map(each, SIDE) for each in (q, k, v)), hopper.tensor_map(out, 16)


@step
def set_up(ring):
    """Returns whether this thread's warpgroup is one of consumers."""
    _, full, empty, position = ring
    position[0] = 0
    if cuda.threadIdx.x == 0:
        for stage in ptx.unroll(STAGES):
            hopper.mbarrier_init(full, stage, 1)
            hopper.mbarrier_init(empty, stage, CONSUMER_WARPS)
    cuda.syncthreads()
    return cuda.shfl_sync(0xFFFFFFFF, cuda.threadIdx.x, 0) < PRODUCER  # From a shuffle, the compiler knows lanes agree.


@step
def advance(position):
    lap, stage = divmod(position[0], np.uint32(STAGES))
    position[0] += 1
    return stage, lap & 1


@step
def load(ring, stack, head, row, head_size):
    shared, full, empty, position = ring
    stage, lap = advance(position)
    hopper.mbarrier_wait(empty, stage, 1 - lap)  # On the first lap, this passes at once.
    hopper.mbarrier_expect(full, stage, 2 * SIDE * head_size)
    for col in ptx.unroll(0, head_size, 64):
        hopper.tma_load_3d(shared, stage * STAGE_SIZE + col * SIDE, stack, head, row, col, full, stage)


@step
def take(ring):
    """Waits for the next tile, and returns its stage."""
    _, full, _, position = ring
    stage, lap = advance(position)
    hopper.mbarrier_wait(full, stage, lap)
    return stage


@step
def release(ring, stage):
    if cuda.threadIdx.x % 32 == 0:
        hopper.mbarrier_arrive(ring[2], stage, 0)
