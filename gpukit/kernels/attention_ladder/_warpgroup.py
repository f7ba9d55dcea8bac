"""What the Hopper rungs' consumers do with a tile: take the queries, start the two products, and store the results.

Both products take A from registers. So shared memory has only B to deliver, and the queries' stage is soon free again.
"""

import functools

from gpukit import cuda, ptx
from gpukit.kernels._steps import get_four, put_four, step
from gpukit.kernels.attention_ladder._ring import BOX_SIZE, RESULTS, SIDE, STAGE_SIZE, release, take
from gpukit.ptx import hopper


@step
def my_place(col):
    """Where in a swizzled tile this lane points, when its warp moves its 16 rows' 16 columns from `col` on."""
    lane = cuda.threadIdx.x % 32
    row = cuda.threadIdx.x // 32 * 16 + lane % 16
    return col // 64 * BOX_SIZE + row * 64 + ((col % 64 + lane // 16 * 8) ^ (row % 8 * 8))


@step
def take_queries(ring, queries):
    stage = take(ring)
    for i in ptx.unroll(0, queries.size, 4):
        put_four(queries, i, ptx.ldmatrix(ring[0], stage * STAGE_SIZE + my_place(4 * i)))
    hopper.fence_async()  # An arrival does not wait for loads in flight, and TMA would overwrite what they read.
    cuda.syncwarp()
    release(ring, stage)


@functools.cache
def products(dtype, head_size):
    multiply_keys = hopper.wgmma(SIDE, dtype, a="registers", b="column-major")  # K's rows are Kᵀ's columns.
    multiply_values = hopper.wgmma(head_size, dtype, a="registers")
    pack = ptx.pack_bf16 if dtype == "bf16" else ptx.pack_f16

    @step
    def start_scores(ring, scores, queries):
        """Starts scores = queries @ Kᵀ, for the ring's next tile, and returns its stage."""
        stage = take(ring)
        keys = hopper.wgmma_descriptor(ring[0], stage * STAGE_SIZE, 0)
        hopper.wgmma_fence()
        for d in ptx.unroll(0, head_size, 16):  # A descriptor counts in runs of eight elements.
            multiply_keys(scores, get_four(queries, d // 4), keys + (d // 64 * BOX_SIZE + d % 64) // 8, d > 0)
        hopper.wgmma_commit()
        return stage

    @step
    def to_weights(weights, scores):
        """The sums of one `wgmma` lie as the next takes A, so no value changes lanes."""
        for i in ptx.unroll(weights.size):
            weights[i] = pack(scores[2 * i], scores[2 * i + 1])

    @step
    def start_values(ring, total, weights, keep):
        """Starts total = weights @ V, plus the old total if `keep`, for the ring's next tile, and returns its stage."""
        stage = take(ring)
        values = hopper.wgmma_descriptor(ring[0], stage * STAGE_SIZE, 2 * BOX_SIZE)
        hopper.wgmma_fence()
        for key in ptx.unroll(0, SIDE, 16):
            multiply_values(total, get_four(weights, key // 4), values + key * 64 // 8, keep or key > 0)
        hopper.wgmma_commit()
        return stage

    @step
    def scaled_pair(total, i, shares):
        return pack(total[i] * shares[i % 4 // 2], total[i + 1] * shares[i % 4 // 2])

    @step
    def store(ring, out, head, top, total, shares):
        """A warp sends out its 16 rows: from registers to shared memory, and on by TMA."""
        hopper.tma_store_wait(0)
        cuda.syncwarp()
        for i in ptx.unroll(0, total.size, 8):
            left = scaled_pair(total, i, shares), scaled_pair(total, i + 2, shares)
            right = scaled_pair(total, i + 4, shares), scaled_pair(total, i + 6, shares)
            hopper.stmatrix(ring[0], RESULTS + my_place(2 * i), left + right)
        hopper.fence_async()
        cuda.syncwarp()
        if cuda.threadIdx.x % 32 == 0:
            row = cuda.threadIdx.x // 2
            for col in ptx.unroll(0, head_size, 64):
                hopper.tma_store_3d(out, head, top + row, col, ring[0], RESULTS + col * SIDE + row * 64)

    return start_scores, to_weights, start_values, store
