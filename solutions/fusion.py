import math

import numpy as np

from gpukit import cuda

ALL_LANES = 0xFFFFFFFF
LOWEST = np.finfo(np.float32).min
TINY = np.float32(1e-5)


@cuda.jit(device=True)
def sum_of_lanes(value):
    for half in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(ALL_LANES, value, half)
    return value


@cuda.jit(device=True)
def max_of_lanes(value):
    for half in (16, 8, 4, 2, 1):
        value = max(value, cuda.shfl_xor_sync(ALL_LANES, value, half))
    return value


@cuda.jit
def peak_and_total(x, peaks, totals):
    row = cuda.grid(1)
    rows, width = x.shape
    if row < rows:
        peak, total = LOWEST, np.float32(0)
        for k in range(width):
            score = x[row, k]
            new_peak = max(peak, score)
            total = total * math.exp(peak - new_peak) + math.exp(score - new_peak)
            peak = new_peak
        peaks[row], totals[row] = peak, total


@cuda.jit
def online_softmax(x, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    rows, width = x.shape
    if row < rows:
        peak, total = LOWEST, np.float32(0)
        for k in range(lane, width, 32):
            score = x[row, k]
            new_peak = max(peak, score)
            total = total * math.exp(peak - new_peak) + math.exp(score - new_peak)
            peak = new_peak
        row_peak = max_of_lanes(peak)
        share = np.float32(1) / sum_of_lanes(total * math.exp(peak - row_peak))
        for k in range(lane, width, 32):
            out[row, k] = math.exp(x[row, k] - row_peak) * share


@cuda.jit
def layer_norm(x, gain, bias, out):
    row, lane = cuda.grid(1) // 32, cuda.laneid
    rows, width = x.shape
    if row < rows:
        count = mean = squares = np.float32(0)
        for k in range(lane, width, 32):
            value = x[row, k]
            count += np.float32(1)
            step = value - mean
            mean += step / count
            squares += step * (value - mean)
        row_mean = sum_of_lanes(count * mean) / np.float32(width)
        variance = sum_of_lanes(squares + count * (mean - row_mean) ** 2) / np.float32(width)
        scale = np.float32(1) / math.sqrt(variance + TINY)
        for k in range(lane, width, 32):
            out[row, k] = (x[row, k] - row_mean) * scale * gain[k] + bias[k]
