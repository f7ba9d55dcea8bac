"""The kernel around each Hopper rung: it sets up the ring and the registers, and gives each thread its role."""

import numpy as np

from gpukit import cuda
from gpukit.kernels.attention_ladder._ring import PRODUCER, SIDE, STAGES, THREADS, set_up
from gpukit.ptx import hopper


def specialised(produce, consume, head_size):
    """`work` tells a block which queries are its own. Each rung has its own form of it."""
    query_pairs, score_count, weight_pairs, sum_count = head_size // 4, SIDE // 2, SIDE // 4, head_size // 2

    @cuda.jit(launch_bounds=(THREADS, 1))
    def kernel(q, k, v, out, length, work):
        shared = cuda.shared.array(0, np.uint16, alignment=1024)
        full = cuda.shared.array(STAGES, np.uint64)  # A stage has been loaded.
        empty = cuda.shared.array(STAGES, np.uint64)  # Every consumer has finished with it.
        ring = shared, full, empty, cuda.local.array(1, np.uint32)
        if set_up(ring):
            hopper.claim_registers(240)
            queries, scores = cuda.local.array(query_pairs, np.uint32), cuda.local.array(score_count, np.float32)
            weights, total = cuda.local.array(weight_pairs, np.uint32), cuda.local.array(sum_count, np.float32)
            rows = cuda.local.array((3, 2), np.float32)
            if cuda.threadIdx.x % 32 == 0:
                hopper.tensor_map_acquire(out)
            consume(ring, out, length, work, queries, scores, weights, total, rows)
            hopper.tma_store_wait(0)
        else:
            hopper.release_registers(24)
            if cuda.threadIdx.x == PRODUCER:
                hopper.tensor_map_acquire(q)
                hopper.tensor_map_acquire(k)
                hopper.tensor_map_acquire(v)
                produce(ring, q, k, v, length, work)

    return kernel
