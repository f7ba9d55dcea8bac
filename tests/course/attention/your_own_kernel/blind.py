"""Answers that a model wrote to follow the statements alone. It had also written the checks."""

from other_answers import Mistake

FOUR_MATRICES = """
def awkward_inputs(threads):
    rng = np.random.default_rng(1)
    shapes = (1, 1), (3, 101), (2 * threads + 3, 3), (5, 6)
    return tuple(np.float32(scale * rng.normal(size=shape)) for scale, shape in zip((0, 1, 1e20, 1e-20), shapes))
"""
ONE_COLUMN = """
def awkward_inputs(threads):
    return [np.full((threads + 1, 1), np.finfo(np.float32).min)]
"""
BY_SLICE = """
@cuda.jit
def sliced(stars, probes, out):
    p = cuda.grid(1)
    if p < len(probes):
        total = np.float32(0)
        for s in range(cuda.blockIdx.y, len(stars), cuda.gridDim.y):
            total += term(stars, s, probes, p)
        cuda.atomic.add(out, p, total)

def potentials(stars, probes):
    return run_on(sliced, (math.ceil(len(probes) / 32), min(2048, len(stars))), 32, stars, probes)
"""
WITH_HOST_ARRAYS = """
@cuda.jit(fastmath=True)
def flat(stars, probes, out):
    p, part = divmod(cuda.blockIdx.x, 8)
    total = np.float32(0)
    for s in range(part * 512 + cuda.threadIdx.x, len(stars), 8 * 512):
        total += term(stars, s, probes, p)
    total = sum_of_lanes(total)
    if cuda.laneid == 0:
        cuda.atomic.add(out, p, total)

def potentials(stars, probes):
    out = np.zeros(len(probes), np.float32)
    flat[8 * len(probes), 512](stars, probes, out)
    return out
"""

RIGHT = {"awkward_inputs": [FOUR_MATRICES, ONE_COLUMN], "potentials": [BY_SLICE, WITH_HOST_ARRAYS]}

WRONG = {
    "awkward_inputs": [
        Mistake("for 32 threads", ONE_COLUMN.replace("threads + 1", "33"), "wrong-result", "awkward_inputs(1024)"),
        Mistake("whole blocks", ONE_COLUMN.replace("threads + 1", "2 * threads"), "wrong-result", "has no guard"),
    ],
    "potentials": [
        Mistake("stores", BY_SLICE.replace("cuda.atomic.add(out, p, total)", "out[p] = total"), "race", "out["),
        Mistake("every lane", WITH_HOST_ARRAYS.replace("cuda.laneid == 0", "True"), "wrong-result", "counted 32 times"),
        Mistake("every block", WITH_HOST_ARRAYS.replace("part * 512 + ", ""), "wrong-result", "counted 8 times"),
        Mistake("no shuffles", WITH_HOST_ARRAYS.replace("sum_of_lanes(total)", "total"), "wrong-result", "first lane"),
    ],
}
