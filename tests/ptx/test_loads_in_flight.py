"""TMA refills a tile while loads from it may be in flight, and the ways of writing a ring in which it cannot."""

import linecache

import numpy as np
import pytest

import gpukit
from gpukit import cuda, ptx
from gpukit.ptx import hopper

# Threads 0 to 127 consume three boxes through one stage. Thread 128 of the first block loads them, unless they do.
RING = """
def kernel(a, out):
    hopper.cluster_size(BLOCKS)
    tile = cuda.shared.array((16, 64), np.float16, alignment=1024)
    spare = cuda.shared.array((16, 64), np.float16, alignment=1024)
    full, empty = cuda.shared.array(3, np.uint64), cuda.shared.array(2, np.uint64)
    held, total = cuda.local.array(8, np.float32), cuda.local.array(4, np.float32)
    words = cuda.local.array(4, np.uint32)
    t, v, old, s = cuda.threadIdx.x, np.float16(0), np.float16(0), np.float32(0)
    y, x = t // 64, t % 64
    def refill(lap):
        hopper.tma_load_multicast(tile, (0, 0), a, 0, 0, full, lap, 2**BLOCKS - 1)  # refill
    def arrive():
        hopper.mbarrier_arrive(empty, 0, 0)
    def arrive_for_warp():
        cuda.syncwarp()
        for _ in range(32 if t % 32 == 0 else 0): arrive()
    def multiply(h):
        hopper.wgmma_fence(); from_registers(total, h, hopper.wgmma_descriptor(spare, (0, 0), 0), False)
        hopper.wgmma_commit(); hopper.wgmma_wait(total, 0)
    if t < 3: hopper.mbarrier_init(full, t, 1); hopper.mbarrier_expect(full, t, 2048)
    if t < 2: hopper.mbarrier_init(empty, t, 128 * BLOCKS)
    if t < 128:
        ptx.store_vector(spare, (t // 8, t % 8 * 8), (0, 0, 0, 0, 0, 0, 0, 0))
    hopper.tensor_map_acquire(a); hopper.fence_async(); hopper.cluster_sync()
    if t == 128 and cuda.blockIdx.x == 0: refill(0)
    for lap in range(3):
        if t < 128:
            hopper.mbarrier_wait(full, lap, 0)
            {consumer}
        {everyone}
        if t >= 128 and cuda.blockIdx.x == 0:
            {producer}
            if t == 128 and lap < 2 and {refills}: refill(lap + 1)
    hopper.cluster_sync()
    if t < 128: out[cuda.blockIdx.x, t] = s
"""
PLAIN, VECTOR = "v = tile[y, x]  # read", "h = ptx.load_vector(tile, (y, x // 8 * 8))  # read"
MATRIX = "h = ptx.ldmatrix(tile, (t % 16, 0))  # read"
ARRIVE, FOR_WARP, FENCE, USE = "arrive()", "arrive_for_warp()", "hopper.fence_async()", "s += np.float32(v)"
WAIT = "if t == 128: hopper.mbarrier_wait(empty, 0, lap % 2)"
MMA = "s += ptx.mma_f16(h, (h[0], h[1]), (s, s, s, s))[0]"
KEEP, FROM_KEPT = "for i in range(4): words[i] = h[i]", "multiply((words[0], words[1], words[2], words[3]))"
HOLD, SUM_HELD = "for i in range(8): held[i] = tile[i, x]  # read", "for i in range(8): s += held[i]"
NAMED = {"producer": "ptx.bar_sync(1, 160)"}
# The first warp alone reads, and one of its lanes refills.
ITSELF = {"producer": "pass", "refills": False}
MEET, REFILL = "ptx.bar_sync(1, 128)", "if t == 0 and lap < 2: refill(lap + 1)"
OWN, WARPS = "if t == 0: v = tile[y, x]  # read", "if t < 32: v = tile[y, x]  # read"


def ring(*consumer, everyone="pass", producer=WAIT, refills=True, blocks=1):
    body = "\n            ".join(consumer)
    text = RING.format(consumer=body, everyone=everyone, producer=producer, refills=refills)
    return text.replace("BLOCKS", str(blocks)), blocks


def fault_of(text, blocks):
    file, names = f"<ring {hash(text)}>", {"cuda": cuda, "np": np, "ptx": ptx, "hopper": hopper}
    names["from_registers"] = hopper.wgmma(8, a="registers")
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    exec(compile(text, file, "exec"), names)
    with gpukit.on_engine():
        a, out = cuda.to_device(np.ones((16, 64), np.float16)), cuda.device_array((blocks, 128), np.float32)
        try:
            cuda.jit(names["kernel"])[blocks, 160](hopper.tensor_map(a, 16), out)
        except gpukit.KernelError as fault:
            return fault


FAULTY = {
    "a plain read": ring(PLAIN, ARRIVE, USE),
    "a vector": ring(VECTOR, ARRIVE, "s += np.float32(h[7])"),
    "ldmatrix for mma": ring(MATRIX, FOR_WARP, MMA),
    "ldmatrix kept for wgmma": ring(MATRIX, KEEP, FOR_WARP, FROM_KEPT),
    "converted into a local array": ring(HOLD, ARRIVE, SUM_HELD),
    "only some of the array used": ring(HOLD, "s += held[0]", ARRIVE, SUM_HELD),
    "used on the next lap": ring("s += np.float32(old)", PLAIN, "old = v", ARRIVE),
    "used after the refill has landed": ring("old = v", PLAIN, "s += np.float32(old)", ARRIVE),
    "read by some lanes": ring("v = tile[y, x] if t % 2 else old  # read", ARRIVE, USE),
    "used in time on one lap only": ring(PLAIN, f"if lap == 0: {USE}", ARRIVE, USE),
    "a fence before the read": ring(FENCE, PLAIN, ARRIVE, USE),
    "a fence after the arrival": ring(PLAIN, ARRIVE, FENCE, USE),
    "a fence in one warp": ring(PLAIN, f"if t < 32: {FENCE}", ARRIVE, USE),
    "a fence before the producer's wait": ring(PLAIN, ARRIVE, USE, producer=f"{FENCE}\n            {WAIT}"),
    "a barrier after the arrival": ring(PLAIN, ARRIVE, MEET, USE),
    "bar_arrive": ring(PLAIN, "ptx.bar_arrive(1, 160)", USE, **NAMED),
    "its own refill": ring(MEET, OWN, REFILL, USE, **ITSELF),
    "its warp's refill": ring(MEET, WARPS, "cuda.syncwarp()", REFILL, USE, **ITSELF),
    "another block's refill": ring(PLAIN, f"if cuda.blockIdx.x == 0: {FENCE}", ARRIVE, USE, blocks=2),
}
RIGHT = {
    "summed": ring(PLAIN, USE, ARRIVE),
    "summed from a local array": ring(HOLD, SUM_HELD, ARRIVE, SUM_HELD),
    "stored to global memory": ring(PLAIN, "cuda.syncwarp()", "out[0, t] = v", ARRIVE, USE),
    "stored to shared memory": ring(VECTOR, "cuda.syncwarp()", "spare[y, x] = h[0]", ARRIVE, "s += np.float32(h[1])"),
    "released after mma": ring(MATRIX, "cuda.syncwarp()", MMA, "for _ in range(32 if t % 32 == 0 else 0): arrive()"),
    "released after wgmma": ring(MATRIX, KEEP, FROM_KEPT, FOR_WARP, FROM_KEPT),
    "the start of wgmma's sums": ring(
        "for i in range(4): total[i] = tile[i, x]", "multiply((0, 0, 0, 0))", ARRIVE, "s += total[0]"
    ),
    "not the one picked": ring(PLAIN, "old = (v, old)[min(t + 1, 1)]", ARRIVE, "s += np.float32(old)"),
    "never used": ring(PLAIN, f"if t < 32: {USE}", ARRIVE),
    "overwritten before the use": ring(HOLD, ARRIVE, "for i in range(8): held[i] = t if i else 0", SUM_HELD),
    "another tile": ring("v = spare[y, x]", ARRIVE, USE),
    "another barrier first": ring(
        PLAIN, "hopper.mbarrier_arrive(empty, 1, 0)", "hopper.mbarrier_wait(empty, 1, lap % 2)", USE, ARRIVE
    ),
    "a fence in the reader": ring(MATRIX, KEEP, FENCE, FOR_WARP, FROM_KEPT),
    "a fence in the lane that arrives": ring(PLAIN, "cuda.syncwarp()", f"if t % 32 == 0: {FENCE}", FOR_WARP, USE),
    "a fence in the producer": ring(PLAIN, ARRIVE, USE, producer=f"{WAIT}; {FENCE}"),
    "a fence in another block's producer": ring(PLAIN, ARRIVE, USE, producer=f"{WAIT}; {FENCE}", blocks=2),
    "a fence before bar_arrive": ring(PLAIN, FENCE, "ptx.bar_arrive(1, 160)", USE, **NAMED),
    "a fence before its own refill": ring(MEET, OWN, FENCE, REFILL, USE, **ITSELF),
    "used before its warp's refill": ring(MEET, WARPS, USE, "cuda.syncwarp()", REFILL, **ITSELF),
    "bar_sync": ring(PLAIN, "ptx.bar_sync(1, 160)", USE, **NAMED),
    "bar_sync among the readers": ring(PLAIN, MEET, ARRIVE, USE),
    "syncthreads": ring(PLAIN, everyone=f"cuda.syncthreads(); {USE}", producer="pass"),
    "cluster_sync": ring(PLAIN, everyone=f"hopper.cluster_sync(); {USE}", producer="pass", blocks=2),
}


@pytest.mark.parametrize("name", FAULTY)
def test_a_load_that_tma_may_overtake_is_a_race_with_both_lines_and_the_cure(name):
    text, blocks = FAULTY[name]
    fault = fault_of(text, blocks)
    assert fault and fault.kind == "race"
    assert sorted(text.splitlines()[number - 1].split("# ")[-1] for number in fault.lines) == ["read", "refill"]
    assert "Race on `tile[" in str(fault) and "must call `fence_async()` after its reads" in str(fault)


@pytest.mark.parametrize("name", RIGHT)
def test_a_load_that_has_been_used_or_waited_for_is_clean(name):
    assert fault_of(*RIGHT[name]) is None
