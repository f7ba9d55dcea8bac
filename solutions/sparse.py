import numpy as np

from gpukit import cuda

ALL_LANES = 0xFFFFFFFF


@cuda.jit(device=True)
def sum_of_lanes(value):
    for half in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(ALL_LANES, value, half)
    return value


@cuda.jit
def spmv_threads(starts, columns, values, x, out):
    row = cuda.grid(1)
    if row < out.size:
        total = np.float32(0)
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        out[row] = total


@cuda.jit
def spmv_warps(starts, columns, values, x, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    if row < out.size:
        total = np.float32(0)
        for k in range(starts[row] + lane, starts[row + 1], 32):
            total += values[k] * x[columns[k]]
        total = sum_of_lanes(total)
        if lane == 0:
            out[row] = total


@cuda.jit
def spmv_entries(rows, columns, values, x, out):
    k, lane = cuda.grid(1), cuda.laneid
    row, term = -1, np.float32(0)
    if k < values.size:
        row, term = rows[k], values[k] * x[columns[k]]
    first = cuda.shfl_sync(ALL_LANES, row, 0)
    if cuda.all_sync(ALL_LANES, row == first):
        term = sum_of_lanes(term)
        if lane == 0 and row >= 0:
            cuda.atomic.add(out, row, term)
    elif row >= 0:
        cuda.atomic.add(out, row, term)
