"""Answers that a model wrote from the statements alone, before it had seen the checks or the solutions."""

from other_answers import Mistake

FORWARD = """
@cuda.jit
def swiglu_forward(gate, up, bias, out):
    col, row = cuda.grid(2)
    if row < out.shape[0] and col < out.shape[1]:
        z = gate[row, col] + bias[col]
        s = ONE / (ONE + math.exp(-z))
        out[row, col] = z * s * up[row, col]
"""
BACKWARD = """
@cuda.jit
def swiglu_backward(gate, up, bias, grad_out, grad_gate, grad_up):
    col, row = cuda.grid(2)
    if row < gate.shape[0] and col < gate.shape[1]:
        z = gate[row, col] + bias[col]
        s = ONE / (ONE + math.exp(-z))
        grad_up[row, col] = grad_out[row, col] * z * s
        grad_gate[row, col] = grad_out[row, col] * up[row, col] * (s + z * s * (ONE - s))
"""
BIAS = """
@cuda.jit
def bias_gradient(grad_gate, grad_bias):
    sums = cuda.shared.array((8, 32), grad_gate.dtype)
    x, y, col = cuda.threadIdx.x, cuda.threadIdx.y, cuda.grid(1)
    total = np.float32(0)
    if col < grad_gate.shape[1]:
        for row in range(y, grad_gate.shape[0], 8):
            total += grad_gate[row, col]
    sums[y, x] = total
    cuda.syncthreads()
    if y == 0 and col < grad_gate.shape[1]:
        for k in range(1, 8):
            total += sums[k, x]
        grad_bias[col] = total
"""
BY_TREE = """
@cuda.jit
def bias_gradient(grad_gate, grad_bias):
    sums = cuda.shared.array((8, 32), grad_gate.dtype)
    x, y, col = cuda.threadIdx.x, cuda.threadIdx.y, cuda.grid(1)
    rows, cols = grad_gate.shape
    share = (rows + 7) // 8
    sums[y, x] = 0
    if col < cols:
        for row in range(y * share, min(rows, (y + 1) * share)):
            sums[y, x] += grad_gate[row, col]
    for half in (4, 2, 1):
        cuda.syncthreads()
        if y < half:
            sums[y, x] += sums[y + half, x]
    if y == 0 and col < cols:
        grad_bias[col] = sums[0, x]
"""
SIGMOID = "ONE / (ONE + math.exp(-z))"
BY_TANH = "np.float32(0.5) * (ONE + math.tanh(np.float32(0.5) * z))"
CLAMPED = "min(max(gate[row, col] + bias[col], np.float32(-80)), np.float32(80))"

RIGHT = {
    "swiglu_forward": [FORWARD, FORWARD.replace(SIGMOID, BY_TANH)],
    "swiglu_backward": [BACKWARD, BACKWARD.replace("(s + z * s * (ONE - s))", "s * (ONE + z - z * s)")],
    "bias_gradient": [BIAS, BY_TREE],
}

WRONG = {
    "swiglu_forward": [
        Mistake("clamped", FORWARD.replace("gate[row, col] + bias[col]", CLAMPED), "wrong-result", "3×33"),
        Mistake(
            "cast", FORWARD.replace("math.exp(-z)", "np.float32(math.exp(-z))"), "wrong-result", "float32's digits"
        ),
    ],
    "swiglu_backward": [
        Mistake("adds", BACKWARD.replace("grad_up[row, col] =", "grad_up[row, col] +="), "uninitialized", "grad_up"),
        Mistake("forgets the bias", BACKWARD.replace(" + bias[col]", ""), "wrong-result", "The bias is never added"),
    ],
    "bias_gradient": [
        Mistake("own total twice", BIAS.replace("range(1, 8)", "range(8)"), "wrong-result", "counted twice"),
        Mistake(
            "whole eights", BIAS.replace("shape[0], 8", "shape[0] // 8 * 8, 8"), "wrong-result", "last whole eight"
        ),
    ],
}
