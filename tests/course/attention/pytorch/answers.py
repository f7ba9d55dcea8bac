from other_answers import Mistake

RIGHT = {
    "swiglu_forward": """
        @cuda.jit
        def swiglu_forward(gate, up, bias, out):
            col, row = cuda.grid(2)
            if row >= len(gate) or col >= len(bias):
                return
            half = (gate[row, col] + bias[col]) / (ONE + ONE)
            out[row, col] = up[row, col] * (half + half * math.tanh(half))
    """,
    "swiglu_backward": """
        @cuda.jit
        def swiglu_backward(gate, up, bias, grad_out, grad_gate, grad_up):
            col, row = cuda.grid(2)
            if row < len(gate) and col < len(bias):
                z = gate[row, col] + bias[col]
                e = math.exp(-abs(z))
                s = (ONE if z >= np.float32(0) else e) / (ONE + e)
                grad_up[row, col] = z * s * grad_out[row, col]
                grad_gate[row, col] = (s + z * e / ((ONE + e) * (ONE + e))) * up[row, col] * grad_out[row, col]
    """,
    "bias_gradient": """
        @cuda.jit
        def bias_gradient(grad_gate, grad_bias):
            sums = cuda.shared.array((8, 32), np.float64)
            x, y, col = cuda.threadIdx.x, cuda.threadIdx.y, cuda.grid(1)
            share = (len(grad_gate) + 7) // 8
            sums[y, x] = 0
            for row in range(y * share, min((y + 1) * share, len(grad_gate))):
                sums[y, x] += grad_gate[row, min(col, grad_bias.size - 1)]
            for half in (4, 2, 1):
                cuda.syncthreads()
                if y < half:
                    sums[y, x] += sums[y + half, x]
            if y == 0 and col < grad_bias.size:
                grad_bias[col] = sums[0, x]
    """,
}

SIGMOID = "ONE / (ONE + math.exp(-z))"
SLOPE = "(s + z * s * (ONE - s))"
BY_ROWS = """
    @cuda.jit
    def swiglu_forward(gate, up, bias, out):
        col, row = cuda.grid(2)
        if row < len(out) and col == 0:
            for k in range(bias.size):
                z = gate[row, k] + bias[k]
                out[row, k] = z / (ONE + math.exp(-z)) * up[row, k]
"""
BY_ATOMICS = """
    @cuda.jit
    def bias_gradient(grad_gate, grad_bias):
        sums = cuda.shared.array(32, grad_gate.dtype)
        x, y, col = cuda.threadIdx.x, cuda.threadIdx.y, cuda.grid(1)
        if y == 0:
            sums[x] = 0
        cuda.syncthreads()
        for row in range(y, len(grad_gate) if col < grad_bias.size else 0, 8):
            cuda.atomic.add(sums, x, grad_gate[row, col])
        cuda.syncthreads()
        if y == 0 and col < grad_bias.size:
            grad_bias[col] = sums[x]
"""
ALONE = """
    @cuda.jit
    def bias_gradient(grad_gate, grad_bias):
        col = cuda.grid(1)
        if cuda.threadIdx.y == 0 and col < grad_bias.size:
            total = np.float32(0)
            for row in range(len(grad_gate)):
                total += grad_gate[row, col]
            grad_bias[col] = total
"""

WRONG = {
    "swiglu_forward": [
        Mistake("no bias", (" + bias[col]", ""), "wrong-result", "The bias is never added"),
        Mistake("no minus", ("exp(-z)", "exp(z)"), "wrong-result", "minus sign"),
        Mistake("overflows", (SIGMOID, "math.exp(z) / (ONE + math.exp(z))"), "wrong-result", "`exp` overflows"),
        Mistake("in float64", (SIGMOID, "1 / (1 + math.exp(-z))"), "over-budget", "Use `ONE`"),
        Mistake("in float32", ("exp(-z)", "exp(np.float32(-z))"), "wrong-result", "only float32's digits"),
        Mistake("a thread for each row", BY_ROWS, "wrong-method", "a thread for each element"),
    ],
    "swiglu_backward": [
        Mistake("no chain rule", ("grad = grad_out[row, col]", "grad = ONE"), "wrong-result", "The chain rule"),
        Mistake("no product rule", (SLOPE, "s"), "wrong-result", "The product rule adds"),
        Mistake("the sigmoid for silu", ("grad * z * s", "grad * s"), "wrong-result", "all of `z * s`"),
        Mistake("overflows", ("(ONE - s)", "s * math.exp(-z)"), "wrong-result", "`exp` overflows"),
        Mistake("in float64", ("(ONE - s)", "(1 - s)"), "over-budget", "Use `ONE`"),
        Mistake("in float32", ("grad * z * s", "np.float32(grad * z * s)"), "wrong-result", "only float32's digits"),
    ],
    "bias_gradient": [
        Mistake("no barrier", ("cuda.syncthreads()", "pass"), "race", "sums["),
        Mistake("every row", ("range(y, rows, 8)", "range(rows)"), "wrong-result", "step by 8"),
        Mistake("one thread's part", ("range(1, 8)", "range(0)"), "wrong-result", "one thread's total"),
        Mistake("in float32", ("grad_gate.dtype", "np.float32"), "wrong-result", "only float32's digits"),
        Mistake("atomics", BY_ATOMICS, "wrong-method", "it uses atomics"),
        Mistake("a thread for each column", ALONE, "wrong-method", "every eighth row"),
    ],
}
