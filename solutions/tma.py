import numpy as np

from gpukit import cuda
from gpukit.ptx import hopper

ROWS, COLS = 16, 64
BOX_BYTES = ROWS * COLS * 2
STAGES = 3


@cuda.jit
def tma_copy(source, target):
    tile = cuda.shared.array((ROWS, COLS), np.float16, alignment=1024)
    full = cuda.shared.array(1, np.uint64)
    top, left = cuda.blockIdx.y * ROWS, cuda.blockIdx.x * COLS
    if cuda.threadIdx.x == 0:
        hopper.mbarrier_init(full, 0, 1)
        hopper.tensor_map_acquire(source)
        hopper.tensor_map_acquire(target)
        hopper.mbarrier_expect(full, 0, BOX_BYTES)
        hopper.tma_load(tile, (0, 0), source, top, left, full, 0)
        hopper.mbarrier_wait(full, 0, 0)
        hopper.tma_store(target, top, left, tile, (0, 0))
        hopper.tma_store_wait(0)


@cuda.jit
def tma_double(source, target):
    tile = cuda.shared.array((ROWS, COLS), np.float16, alignment=1024)
    full = cuda.shared.array(1, np.uint64)
    top, left = cuda.blockIdx.y * ROWS, cuda.blockIdx.x * COLS
    t = cuda.threadIdx.x
    if t == 0:
        hopper.mbarrier_init(full, 0, 1)
        hopper.tensor_map_acquire(source)
        hopper.mbarrier_expect(full, 0, BOX_BYTES)
        hopper.tma_load(tile, (0, 0), source, top, left, full, 0)
    cuda.syncthreads()
    hopper.mbarrier_wait(full, 0, 0)
    for row in range(ROWS):
        tile[row, t] = 2 * np.float32(tile[row, t])
    hopper.fence_async()
    cuda.syncthreads()
    if t == 0:
        hopper.tensor_map_acquire(target)
        hopper.tma_store(target, top, left, tile, (0, 0))
        hopper.tma_store_wait(0)


@cuda.jit(device=True, forceinline=True)
def produce(source, steps, left, tiles, full, empty):
    hopper.tensor_map_acquire(source)
    for step in range(steps):
        lap, stage = divmod(step, STAGES)
        hopper.mbarrier_wait(empty, stage, 1 - lap % 2)
        hopper.mbarrier_expect(full, stage, BOX_BYTES)
        hopper.tma_load(tiles, (stage, 0, 0), source, step * ROWS, left, full, stage)


@cuda.jit
def column_sums(source, steps, out):
    tiles = cuda.shared.array((STAGES, ROWS, COLS), np.float16, alignment=1024)
    full = cuda.shared.array(STAGES, np.uint64)
    empty = cuda.shared.array(STAGES, np.uint64)
    t, left = cuda.threadIdx.x, cuda.blockIdx.x * COLS
    if t < STAGES:
        hopper.mbarrier_init(full, t, 1)
        hopper.mbarrier_init(empty, t, COLS)
    cuda.syncthreads()
    if t == COLS:
        produce(source, steps, left, tiles, full, empty)
    elif t < COLS:
        total = np.float32(0)
        for step in range(steps):
            lap, stage = divmod(step, STAGES)
            hopper.mbarrier_wait(full, stage, lap % 2)
            for row in range(ROWS):
                total += np.float32(tiles[stage, row, t])
            hopper.fence_async()
            hopper.mbarrier_arrive(empty, stage, 0)
        if left + t < out.size:
            out[left + t] = total


@cuda.jit
def column_dots(a, b, steps, out):
    a_tiles = cuda.shared.array((STAGES, ROWS, COLS), np.float16, alignment=1024)
    b_tiles = cuda.shared.array((STAGES, ROWS, COLS), np.float16, alignment=1024)
    full = cuda.shared.array(STAGES, np.uint64)
    empty = cuda.shared.array(STAGES, np.uint64)
    t, left = cuda.threadIdx.x, cuda.blockIdx.x * COLS
    if t < STAGES:
        hopper.mbarrier_init(full, t, 1)
        hopper.mbarrier_init(empty, t, COLS)
    cuda.syncthreads()
    if t == COLS:
        hopper.tensor_map_acquire(a)
        hopper.tensor_map_acquire(b)
        for step in range(steps):
            lap, stage = divmod(step, STAGES)
            hopper.mbarrier_wait(empty, stage, 1 - lap % 2)
            hopper.mbarrier_expect(full, stage, 2 * BOX_BYTES)
            hopper.tma_load(a_tiles, (stage, 0, 0), a, step * ROWS, left, full, stage)
            hopper.tma_load(b_tiles, (stage, 0, 0), b, step * ROWS, left, full, stage)
    elif t < COLS:
        total = np.float32(0)
        for step in range(steps):
            lap, stage = divmod(step, STAGES)
            hopper.mbarrier_wait(full, stage, lap % 2)
            for row in range(ROWS):
                total += np.float32(a_tiles[stage, row, t]) * np.float32(b_tiles[stage, row, t])
            hopper.fence_async()
            hopper.mbarrier_arrive(empty, stage, 0)
        if left + t < out.size:
            out[left + t] = total
