import math

import numpy as np

from gpukit import cuda

ONE = np.float32(1)


@cuda.jit
def swiglu_forward(gate, up, bias, out):
    col, row = cuda.grid(2)
    if row < out.shape[0] and col < out.shape[1]:
        z = gate[row, col] + bias[col]
        s = ONE / (ONE + math.exp(-z))
        out[row, col] = z * s * up[row, col]


@cuda.jit
def swiglu_backward(gate, up, bias, grad_out, grad_gate, grad_up):
    col, row = cuda.grid(2)
    if row < gate.shape[0] and col < gate.shape[1]:
        z = gate[row, col] + bias[col]
        s = ONE / (ONE + math.exp(-z))
        grad = grad_out[row, col]
        grad_gate[row, col] = grad * up[row, col] * (s + z * s * (ONE - s))
        grad_up[row, col] = grad * z * s


@cuda.jit
def bias_gradient(grad_gate, grad_bias):
    sums = cuda.shared.array((8, 32), grad_gate.dtype)
    x, y, col = cuda.threadIdx.x, cuda.threadIdx.y, cuda.grid(1)
    rows, columns = grad_gate.shape
    total = np.float32(0)
    if col < columns:
        for row in range(y, rows, 8):
            total += grad_gate[row, col]
    sums[y, x] = total
    cuda.syncthreads()
    if y == 0 and col < columns:
        for k in range(1, 8):
            total += sums[k, x]
        grad_bias[col] = total
