"""The `wgmma` rung's pipeline, for any shape of tile, and for a part of K.

A small product lasts a few microseconds, so a block does as little as it can before its first load.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpukit import cuda, ptx
from gpukit.kernels._launch import Launch, blocks_over, launcher
from gpukit.kernels._steps import step
from gpukit.kernels._tuned._split import in_parts
from gpukit.ptx import hopper

DEPTH = 64
BOX = 64  # The columns of each of TMA's boxes.
B_BOX_SIZE, C_BOX_SIZE = DEPTH * BOX, 16 * BOX
BAND_ROWS = 2048  # Blocks go down this many rows of C before they go across, so that they share inputs in L2.


class Tile(NamedTuple):
    """A block has a warpgroup for each 64 rows, and one warp more, which loads.

    `rows` is any multiple of 16, but `wgmma` always takes 64. Past A's last row it reads on into B's tile, and those
    sums are dropped. That is several times as fast as to have TMA fill the rows with zeros.
    """

    rows: int
    cols: int
    stages: int
    c_boxes: int  # That each warp can have in shared memory, on their way out.
    cluster: int = 1  # Blocks, one above the other, that load their tile of B together.

    @property
    def depth(self) -> int:
        """Of a block's step along K."""
        return DEPTH

    @property
    def shared_bytes(self) -> int:
        """Enough for whole warpgroups' rows, since a kernel has one limit for all its launches."""
        rows = 64 * blocks_over(self.rows, 64)
        return 2 * (self.stages * (rows + self.cols) * DEPTH + rows * self.c_boxes * BOX)


@step
def job_of(jobs, wave):
    """The top and left of this block's tile, which part of K it has, and its count of steps, which is 0 at the end."""
    return ptx.load_vector(jobs, (wave, np.uint32(cuda.blockIdx.x), 0))


@step
def stage_at(tile, slot):
    """Shared memory is one flat array of boxes: in each stage A's and then B's, and after the stages those of C."""
    return slot * (tile.rows + tile.cols) * DEPTH


@step
def next_slot(tile, slot, lap):
    return (np.int32(0), np.int32(1 - lap)) if slot == tile.stages - 1 else (np.int32(slot + 1), lap)


@step
def load_stage(tile, a, b, top, left, start, shared, full, slot):
    hopper.mbarrier_expect(full, slot, 2 * stage_at(tile, 1))
    hopper.tma_load(shared, stage_at(tile, slot), a, top, start, full, slot)
    for col in ptx.unroll(0, tile.cols, BOX):
        box = stage_at(tile, slot) + (tile.rows + col) * DEPTH
        if tile.cluster == 1:
            hopper.tma_load(shared, box, b, start, left + col, full, slot)
        else:  # Each block loads its share of the box's rows, for all.
            row = np.uint32(cuda.blockIdx.x) % tile.cluster * (DEPTH // tile.cluster)
            everyone = 2**tile.cluster - 1
            hopper.tma_load_multicast(shared, box + row * BOX, b, start + row, left + col, full, slot, everyone)


@step
def produce(tile, jobs, job, steps_each, a, b, shared, full, empty):
    slot = lap = wave = np.int32(0)
    while job[3]:
        top, left, split, steps = job
        wave += 1
        job = job_of(jobs, wave)
        k, end = np.int32(split * steps_each), np.int32(split * steps_each + steps)
        while k < end:
            hopper.mbarrier_wait(empty, slot, 1 - lap)
            load_stage(tile, a, b, top, left, k * DEPTH, shared, full, slot)
            k = np.int32(k + 1)
            slot, lap = next_slot(tile, slot, lap)
    if tile.cluster > 1:  # A block must not leave while another can still signal its barriers.
        for _ in range(tile.stages):
            hopper.mbarrier_wait(empty, slot, 1 - lap)
            slot, lap = next_slot(tile, slot, lap)


@step
def release(tile, empty, slot):
    rank = cuda.threadIdx.x & 127
    if rank < tile.cluster:
        hopper.mbarrier_arrive(empty, slot, rank)


@step
def store_rows(tile, c, top, left, shared, total, warp):
    """A warp sends out its 16 rows, a box at a time: from registers to shared memory, and on by TMA."""
    lane = cuda.threadIdx.x & 31
    y, x = lane % 16, lane // 16 * 8
    for box in ptx.unroll(tile.cols // BOX):
        at = stage_at(tile, tile.stages) + (warp * tile.c_boxes + box % tile.c_boxes) * C_BOX_SIZE
        if box % tile.c_boxes == 0:
            hopper.tma_store_wait(0)
            cuda.syncwarp()
        for col in ptx.unroll(0, BOX, 16):
            i = (box * BOX + col) // 2
            pairs = (
                ptx.pack_f16(total[i], total[i + 1]),
                ptx.pack_f16(total[i + 2], total[i + 3]),
                ptx.pack_f16(total[i + 4], total[i + 5]),
                ptx.pack_f16(total[i + 6], total[i + 7]),
            )
            hopper.stmatrix(shared, at + y * BOX + ((col + x) ^ (y % 8 * 8)), pairs)
        hopper.fence_async()
        cuda.syncwarp()
        if lane == 0:
            hopper.tma_store(c, top, left + box * BOX, shared, at)


@step
def store_part(tile, parts, split, top, left, total):
    """In FP32, four lanes' pairs fill a sector, so they go straight from registers."""
    lane = cuda.threadIdx.x & 31
    for half in ptx.unroll(2):
        row = top + 8 * half + lane // 4
        room = np.int32(parts.shape[2] - left if row < parts.shape[1] else 0)
        for j in ptx.unroll(tile.cols // 8):
            if 8 * j < room:
                pair = total[4 * j + 2 * half], total[4 * j + 2 * half + 1]
                ptx.store_vector(parts, (split, row, left + 8 * j + lane % 4 * 2), pair)


@step
def consume(tile, multiply, jobs, job, c, parts, shared, full, empty, total, warp):
    slot = lap = previous = wave = np.int32(0)
    while job[3]:
        top, left, split, steps = job
        wave += 1
        job = job_of(jobs, wave)
        done = np.int32(0)
        while done < steps:
            a = hopper.wgmma_descriptor(shared, stage_at(tile, slot) + warp // 4 * 64 * BOX, 0)
            b = hopper.wgmma_descriptor(shared, stage_at(tile, slot) + tile.rows * DEPTH, 2 * B_BOX_SIZE)
            hopper.mbarrier_wait(full, slot, lap)
            hopper.wgmma_fence()
            for k in ptx.unroll(0, DEPTH, 16):
                multiply(total, a + k // 8, b + k * BOX // 8, k > 0 or done > 0)
            hopper.wgmma_commit()
            hopper.wgmma_wait(total, 1)
            if done > 0:
                release(tile, empty, previous)
            previous, done = slot, np.int32(done + 1)
            slot, lap = next_slot(tile, slot, lap)
        hopper.wgmma_wait(total, 0)
        release(tile, empty, previous)
        if 16 * warp < tile.rows:
            if parts.shape[0] == 1:
                store_rows(tile, c, top + 16 * warp, left, shared, total, warp)
            else:
                store_part(tile, parts, split, top + 16 * warp, left, total)
    hopper.tma_store_wait(0)


@functools.cache
def kernel_for(warps: int, cols: int, stages: int, c_boxes: int, cluster: int) -> Any:
    multiply, sums = hopper.wgmma(cols), cols // 2

    @cuda.jit(launch_bounds=(32 * warps + 32, 1))
    def matmul_fp16(a, b, c, parts, jobs, steps_each, rows):
        tile = Tile(rows, cols, stages, c_boxes, cluster)
        if cluster > 1:
            hopper.cluster_size(cluster)
        shared = cuda.shared.array(0, np.float16, alignment=1024)
        full = cuda.shared.array(stages, np.uint64)
        empty = cuda.shared.array(stages, np.uint64)
        total = cuda.local.array(sums, np.float32)
        thread = cuda.threadIdx.x & 1023  # The mask tells the compiler that it is not negative.
        warp = cuda.shfl_sync(0xFFFFFFFF, np.int32(thread // 32), 0)

        if thread == 32 * warps:  # Three warps share the set-up.
            hopper.tensor_map_acquire(a)
            hopper.tensor_map_acquire(b)
        if thread == 32:
            hopper.tensor_map_acquire(c)
        job = job_of(jobs, 0)
        if thread == 0:
            for slot in ptx.unroll(stages):
                hopper.mbarrier_init(full, slot, 1)
                hopper.mbarrier_init(empty, slot, warps // 4 * cluster)
        if cluster > 1:
            hopper.cluster_sync()
        else:
            cuda.syncthreads()

        if warp < warps:
            consume(tile, multiply, jobs, job, c, parts, shared, full, empty, total, warp)
        elif thread % 32 == 0:
            produce(tile, jobs, job, steps_each, a, b, shared, full, empty)

    return matmul_fp16


def _jobs(tile: Tile, splits: int, m: int, n: int, steps: int) -> NDArray[np.int32]:
    """What `job_of` reads. Worked out here, it spares each block several divisions."""
    cluster_rows, steps_each = tile.cluster * tile.rows, blocks_over(steps, splits)
    counts = splits, blocks_over(m, cluster_rows), blocks_over(n, tile.cols), tile.cluster
    split, down, across, rank = np.indices(counts).reshape(4, -1)
    top, left = down * cluster_rows + rank * tile.rows, across * tile.cols
    jobs = np.stack([top, left, split, np.minimum(steps_each, steps - split * steps_each)], axis=1)

    clusters = len(jobs) // tile.cluster
    waves = blocks_over(clusters, cuda.get_current_device().MULTIPROCESSOR_COUNT // tile.cluster)
    blocks = blocks_over(clusters, waves) * tile.cluster  # More would finish no sooner, and draw more power.
    table = np.zeros((waves + 1, blocks, 4), np.int32)
    table.reshape(-1, 4)[: len(jobs)] = jobs[np.lexsort((across, down * cluster_rows // BAND_ROWS, split))]
    return table


def prepare(tile: Tile, splits: int, a: Any, b: Any, c: Any) -> Launch:
    """N and K are multiples of 8, and each part of K has a step at least."""
    steps = blocks_over(a.shape[1], DEPTH)
    jobs = cuda.to_device(_jobs(tile, splits, c.shape[0], c.shape[1], steps))
    maps = hopper.tensor_map(a, tile.rows), hopper.tensor_map(b, DEPTH // tile.cluster), hopper.tensor_map(c, 16)
    warps, counts = 4 * blocks_over(tile.rows, 64), (np.int32(blocks_over(steps, splits)), tile.rows)

    def launch_into(parts: Any) -> Launch:
        kernel, args = kernel_for(warps, *tile[1:]), (*maps, parts, jobs, *counts)
        return launcher(kernel, jobs.shape[1], 32 * warps + 32, *args, shared_bytes=tile.shared_bytes)

    return in_parts(launch_into, splits, c) if splits > 1 else launch_into(cuda.device_array((1, 1, 1), np.float32))
