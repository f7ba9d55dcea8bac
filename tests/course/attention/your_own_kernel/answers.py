from other_answers import Mistake

RIGHT = {
    "awkward_inputs": """
        def awkward_inputs(threads):
            x = -1e12 * (2 + np.random.default_rng(0).random((threads + 7, 7)))
            return [x.astype(np.float32)]
    """,
    # Its two launches have no atomics, and its copy of the stars lies by columns.
    "potentials": """
        @cuda.jit
        def in_parts(stars, probes, parts):
            p, total = cuda.blockIdx.y, np.float32(0)
            for s in range(cuda.grid(1), len(stars), cuda.gridsize(1)):
                total += term(stars, s, probes, p)
            total = sum_of_lanes(total)
            if cuda.laneid == 0:
                parts[p, cuda.grid(1) // 32] = total

        @cuda.jit
        def add_parts(parts, out):
            p, total = cuda.blockIdx.x, np.float32(0)
            for k in range(cuda.laneid, parts.shape[1], 32):
                total += parts[p, k]
            total = sum_of_lanes(total)
            if cuda.laneid == 0:
                out[p] = total

        def potentials(stars, probes):
            blocks = min(16, math.ceil(len(stars) / 256))
            parts = cuda.device_array((len(probes), 8 * blocks), np.float32)
            out = cuda.device_array(len(probes), np.float32)
            by_columns = cuda.to_device(np.asfortranarray(stars))
            in_parts[(blocks, len(probes)), 256](by_columns, cuda.to_device(probes), parts)
            add_parts[len(probes), 32](parts, out)
            return out.copy_to_host()
    """,
}

NEGATIVE = "np.full((2, 3), -1e30, np.float32)"
LAUNCH = "run_on(my_kernel, (16, len(probes)), 256, stars, probes)"
IN_NUMPY = "(stars[:, 3] / np.sqrt(((stars[:, :3] - probes[:, None]) ** 2).sum(axis=2) + 1)).sum(axis=1)"
AS_AN_ARGUMENT = f"""
    @cuda.jit
    def store(value, out):
        out[0] = value

    def potentials(stars, probes):
        out = cuda.device_array(len(probes), np.float32)
        for p, value in enumerate({IN_NUMPY}):
            store[1, 1](value, out[p:])
        return out.copy_to_host()
"""


def changed(old, new):
    return f"""
        @cuda.jit
        def my_kernel(stars, probes, out):
            p, total = cuda.blockIdx.y, np.float32(0)
            for s in range(cuda.grid(1), len(stars), cuda.gridsize(1)):
                total += term(stars, s, probes, p)
            total = sum_of_lanes(total)
            if cuda.laneid == 0:
                cuda.atomic.add(out, p, total)

        def potentials(stars, probes):
            return {LAUNCH}
    """.replace(old, new, 1)


WRONG = {
    "awkward_inputs": [
        Mistake("all positive", (NEGATIVE, "rising"), "wrong-result", "starts each row's peak at 0"),
        Mistake("mildly negative", ("-1e30", "-1000"), "wrong-result", "6 of the 7 faulty kernels"),
        Mistake("one block", ("threads + 1", "threads - 1"), "wrong-result", "takes `threadIdx.x` for its row"),
        Mistake(
            "whole blocks",
            "def awkward_inputs(threads): return [np.full((2 * threads, 1), -1e30, np.float32)]",
            "wrong-result",
            "has no guard",
        ),
        Mistake("falling", ("[rising,", "[-rising,"), "wrong-result", "never looks at the last column"),
        Mistake("float64", (", np.float32)]", ")]"), "wrong-result", "should hold float32"),
        Mistake("infinite", ("-1e30", "-np.inf"), "wrong-result", "not finite"),
        Mistake("too large", ("(2, 3)", "(200, 51)"), "wrong-result", "10,200 elements"),
        Mistake("too many", ("[rising,", "[*[rising] * 4,"), "wrong-result", "1 to 4 matrices"),
        Mistake("a vector", ("(2, 3)", "3"), "wrong-result", "two axes"),
    ],
    "potentials": [
        Mistake("every block", changed("cuda.grid(1)", "cuda.threadIdx.x"), "wrong-result", "counted 16 times"),
        Mistake("no shuffles", changed("sum_of_lanes(total)", "total"), "wrong-result", "first lane"),
        Mistake("passed in", AS_AN_ARGUMENT, "wrong-method", "do not load every star"),
        Mistake("sixteen probes", ("len(probes))", "min(len(probes), 16))"), "wrong-result", "result[16]"),
        Mistake("65,536 stars", ("256, stars,", "256, stars[:65_536],"), "wrong-result", "66001×4"),
        Mistake("part of a warp", ("256", "100"), "wrong-result", "takes no part"),
        Mistake("float64", (LAUNCH, f"{LAUNCH}.astype(np.float64)"), "wrong-result", "not float32"),
    ],
}
