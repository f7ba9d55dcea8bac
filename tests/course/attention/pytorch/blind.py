"""Answers that a model wrote to follow the statements alone. It had also written the checks."""

from other_answers import Mistake

FORWARD = """
@cuda.jit
def swiglu_forward(gate, up, bias, out):
    col, row = cuda.grid(2)
    rows, columns = out.shape
    if row < rows and col < columns:
        z = gate[row, col] + bias[col]
        out[row, col] = z * up[row, col] / (ONE + math.exp(-z))
"""
BACKWARD = """
@cuda.jit
def swiglu_backward(gate, up, bias, grad_out, grad_gate, grad_up):
    col, row = cuda.grid(2)
    rows, columns = gate.shape
    if row < rows and col < columns:
        z = gate[row, col] + bias[col]
        s = ONE / (ONE + math.exp(-z))
        silu = z * s
        grad_up[row, col] = grad_out[row, col] * silu
        grad_gate[row, col] = grad_out[row, col] * up[row, col] * (silu + s * (ONE - silu))
"""
BIAS = """
@cuda.jit
def bias_gradient(grad_gate, grad_bias):
    sums = cuda.shared.array((8, 32), grad_gate.dtype)
    x, y, col = cuda.threadIdx.x, cuda.threadIdx.y, cuda.grid(1)
    total = 0.0
    row = y
    while row < grad_gate.shape[0] and col < grad_gate.shape[1]:
        total += grad_gate[row, col]
        row += 8
    sums[y, x] = total
    cuda.syncthreads()
    if y == 7 and col < grad_bias.size:
        grad_bias[col] = sums[:, x].sum()
"""
WARP_FOR_A_COLUMN = """
@cuda.jit
def bias_gradient(grad_gate, grad_bias):
    first = cuda.blockIdx.x * 32
    for col in range(first + cuda.threadIdx.y, min(first + 32, grad_bias.size), 8):
        total = 0.0
        for row in range(cuda.laneid, len(grad_gate), 32):
            total += grad_gate[row, col]
        for half in (16, 8, 4, 2, 1):
            total += cuda.shfl_xor_sync(0xFFFFFFFF, total, half)
        if cuda.laneid == 0:
            grad_bias[col] = total
"""

RIGHT = {
    "swiglu_forward": [FORWARD, FORWARD.replace("@cuda.jit", "@cuda.jit(fastmath=True)")],
    "swiglu_backward": [BACKWARD, BACKWARD.replace("(silu + s * (ONE - silu))", "s * (ONE + z - silu)")],
    "bias_gradient": [BIAS, WARP_FOR_A_COLUMN],
}

WRONG = {
    "swiglu_forward": [
        Mistake("a bias for each row", FORWARD.replace("bias[col]", "bias[row]"), "wrong-result", "out[0, 1]"),
        Mistake("square", FORWARD.replace("col < columns", "col < rows"), "unwritten", "out[0, 2]"),
        Mistake("clamped", FORWARD.replace("= z * up", "= min(z, np.float32(88)) * up"), "wrong-result", "3×33"),
    ],
    "swiglu_backward": [
        Mistake("adds", BACKWARD.replace("grad_up[row, col] =", "grad_up[row, col] +="), "uninitialized", "grad_up"),
        Mistake("forgets the bias", BACKWARD.replace(" + bias[col]", ""), "wrong-result", "The bias is never added"),
    ],
    "bias_gradient": [
        Mistake("whole eights", BIAS.replace("shape[0] and", "shape[0] // 8 * 8 and"), "wrong-result", "should be"),
        Mistake("one block", BIAS.replace("cuda.grid(1)", "cuda.threadIdx.x"), "unwritten", "grad_bias[32]"),
    ],
}
