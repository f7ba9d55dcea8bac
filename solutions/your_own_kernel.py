import math

import numpy as np

from gpukit import cuda

ALL_LANES = 0xFFFFFFFF


def awkward_inputs(threads):
    rising = np.arange((threads + 1) * 5, dtype=np.float32).reshape(-1, 5)
    return [rising, np.full((2, 3), -1e30, np.float32)]


@cuda.jit(device=True)
def term(stars, s, probes, p):
    dx, dy, dz = stars[s, 0] - probes[p, 0], stars[s, 1] - probes[p, 1], stars[s, 2] - probes[p, 2]
    return stars[s, 3] / math.sqrt(dx * dx + dy * dy + dz * dz + np.float32(1))


@cuda.jit(device=True)
def sum_of_lanes(value):
    for half in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(ALL_LANES, value, half)
    return value


def run_on(kernel, grid, block, stars, probes):
    out = cuda.to_device(np.zeros(len(probes), np.float32))
    kernel[grid, block](cuda.to_device(stars), cuda.to_device(probes), out)
    return out.copy_to_host()


@cuda.jit
def my_kernel(stars, probes, out):
    p, total = cuda.blockIdx.y, np.float32(0)
    for s in range(cuda.grid(1), len(stars), cuda.gridsize(1)):
        total += term(stars, s, probes, p)
    total = sum_of_lanes(total)
    if cuda.laneid == 0:
        cuda.atomic.add(out, p, total)


def potentials(stars, probes):
    return run_on(my_kernel, (16, len(probes)), 256, stars, probes)
