"""The steps of softmax and of layer norm, a kernel for each, as an array library runs them. A warp takes a row."""

import math

import numpy as np

from gpukit import cuda

ALL_LANES = 0xFFFFFFFF
TINY = 1e-5


@cuda.jit(device=True)
def sum_of_lanes(value):
    for half in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(ALL_LANES, value, half)
    return value


@cuda.jit
def row_peaks(x, out):
    row, peak = cuda.grid(1) // 32, np.float32(-math.inf)
    for k in range(cuda.laneid, x.shape[1], 32):
        peak = max(peak, x[row, k])
    for half in (16, 8, 4, 2, 1):
        peak = max(peak, cuda.shfl_xor_sync(ALL_LANES, peak, half))
    if cuda.laneid == 0:
        out[row] = peak


@cuda.jit
def row_sums(x, out, divisor):
    row, total = cuda.grid(1) // 32, np.float32(0)
    for k in range(cuda.laneid, x.shape[1], 32):
        total += x[row, k]
    total = sum_of_lanes(total)
    if cuda.laneid == 0:
        out[row] = total / np.float32(divisor)


@cuda.jit
def row_spreads(centred, out):
    row, squares = cuda.grid(1) // 32, np.float32(0)
    for k in range(cuda.laneid, centred.shape[1], 32):
        value = centred[row, k]
        squares += value * value
    squares = sum_of_lanes(squares)
    if cuda.laneid == 0:
        out[row] = math.sqrt(squares / np.float32(centred.shape[1]) + np.float32(TINY))


@cuda.jit
def subtract(x, by_row, out):
    row = cuda.grid(1) // 32
    amount = by_row[row]
    for k in range(cuda.laneid, x.shape[1], 32):
        out[row, k] = x[row, k] - amount


@cuda.jit
def divide(x, by_row, out):
    row = cuda.grid(1) // 32
    factor = np.float32(1) / by_row[row]
    for k in range(cuda.laneid, x.shape[1], 32):
        out[row, k] = x[row, k] * factor


@cuda.jit
def exponentiate(x, out):
    row = cuda.grid(1) // 32
    for k in range(cuda.laneid, x.shape[1], 32):
        out[row, k] = math.exp(x[row, k])


@cuda.jit
def gain_and_bias(x, gain, bias, out):
    row = cuda.grid(1) // 32
    for k in range(cuda.laneid, x.shape[1], 32):
        out[row, k] = x[row, k] * gain[k] + bias[k]
