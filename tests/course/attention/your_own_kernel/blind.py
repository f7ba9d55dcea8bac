"""Answers that a model wrote from the statements alone, before it had seen the checks or the solutions."""

from other_answers import Mistake

RANDOM = """
def awkward_inputs(threads):
    rng = np.random.default_rng(0)
    tall = -1 - rng.random((2 * threads + 3, 3), np.float32)
    return [tall, rng.standard_normal((5, 77)).astype(np.float32), np.full((1, 1), -3e38, np.float32)]
"""
COUNTING = """
def awkward_inputs(threads):
    return [np.arange((threads + 1) * 3, dtype=np.float32).reshape(-1, 3), np.full((2, 5), -1e30, np.float32)]
"""
BY_ATOMICS = """
@cuda.jit
def my_kernel(stars, probes, out):
    p, total = cuda.blockIdx.y, np.float32(0)
    for s in range(cuda.grid(1), len(stars), cuda.gridsize(1)):
        total += term(stars, s, probes, p)
    total = sum_of_lanes(total)
    if cuda.laneid == 0:
        cuda.atomic.add(out, p, total)

def potentials(stars, probes):
    return run_on(my_kernel, (32, len(probes)), 256, stars, probes)
"""
IN_TWO_LAUNCHES = """
@cuda.jit(fastmath=True)
def partial(stars, probes, parts):
    sums = cuda.shared.array(8, np.float32)
    p, t, total = cuda.blockIdx.y, cuda.threadIdx.x, np.float32(0)
    for s in range(cuda.grid(1), len(stars), cuda.gridsize(1)):
        total += term(stars, s, probes, p)
    total = sum_of_lanes(total)
    if t % 32 == 0:
        sums[t // 32] = total
    cuda.syncthreads()
    if t == 0:
        for w in range(1, 8):
            total += sums[w]
        parts[p, cuda.blockIdx.x] = total

@cuda.jit
def finish(parts, out):
    total = sum_of_lanes(parts[cuda.blockIdx.x, cuda.laneid])
    if cuda.laneid == 0:
        out[cuda.blockIdx.x] = total

def potentials(stars, probes):
    parts, out = cuda.device_array((len(probes), 32), np.float32), cuda.device_array(len(probes), np.float32)
    partial[(32, len(probes)), 256](cuda.to_device(stars), cuda.to_device(probes), parts)
    finish[len(probes), 32](parts, out)
    return out.copy_to_host()
"""
SUMMED_ON_THE_HOST = """
@cuda.jit
def my_kernel(stars, probes, out):
    p, total = cuda.blockIdx.y, np.float32(0)
    for s in range(cuda.grid(1), len(stars), cuda.gridsize(1)):
        total += term(stars, s, probes, p)
    total = sum_of_lanes(total)
    if cuda.laneid == 0:
        out[p, cuda.grid(1) // 32] = total

def potentials(stars, probes):
    out = cuda.device_array((len(probes), 256), np.float32)
    my_kernel[(32, len(probes)), 256](cuda.to_device(stars), cuda.to_device(probes), out)
    return out.copy_to_host().sum(axis=1)
"""

RIGHT = {"awkward_inputs": [RANDOM, COUNTING], "potentials": [BY_ATOMICS, IN_TWO_LAUNCHES]}

WRONG = {
    "awkward_inputs": [
        Mistake("tame", RANDOM.replace("-3e38", "1"), "wrong-result", "[<array of 67×3 float32>, <array of 5×77"),
        Mistake("too wide for 1,024 threads", RANDOM.replace("+ 3, 3", "+ 3, 7"), "wrong-result", "14,357 elements"),
    ],
    "potentials": [
        Mistake("summed on the host", SUMMED_ON_THE_HOST, "wrong-kind", "computed by a kernel"),
        Mistake("always 16 probes", BY_ATOMICS.replace("len(probes))", "16)"), "out-of-bounds", "probes[2, 0]"),
    ],
}
