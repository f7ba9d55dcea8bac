from other_answers import Mistake

# A loop with no test for the pixels far from the edges
WITH_A_FAST_PATH = """
@cuda.jit
def convolve(image, weights, out):
    col, row = cuda.grid(2)
    rows, cols = image.shape
    total = np.float32(0)
    if RADIUS <= row < rows - RADIUS and RADIUS <= col < cols - RADIUS:
        for i in range(SIDE):
            for j in range(SIDE):
                total += weights[i, j] * image[row + i - RADIUS, col + j - RADIUS]
        out[row, col] = total
    elif row < rows and col < cols:
        for r in range(max(row - RADIUS, 0), min(row + RADIUS + 1, rows)):
            for c in range(max(col - RADIUS, 0), min(col + RADIUS + 1, cols)):
                total += weights[r - row + RADIUS, c - col + RADIUS] * image[r, c]
        out[row, col] = total
"""

RIGHT = {
    "convolve": WITH_A_FAST_PATH,
    "convolve_tiled": """
        @cuda.jit
        def convolve_tiled(image, weights, out):
            cells = cuda.shared.array(532, np.float32)
            x, y = cuda.threadIdx.x, cuda.threadIdx.y
            col, row = cuda.grid(2)
            for cell in range(y * WIDTH + x, 532, WIDTH * HEIGHT):
                r, c = row - y - RADIUS + cell // TILE_COLS, col - x - RADIUS + cell % TILE_COLS
                cells[cell] = 0
                if r >= 0 and c >= 0 and r < image.shape[0] and c < image.shape[1]:
                    cells[cell] = image[r, c]
            cuda.syncthreads()
            if row >= out.shape[0] or col >= out.shape[1]:
                return
            out[row, col] = 0
            for k in range(SIDE * SIDE):
                out[row, col] += weights[k // SIDE, k % SIDE] * cells[(y + k // SIDE) * TILE_COLS + x + k % SIDE]
    """,
    # Down first, and straight from the image
    "blur": """
        @cuda.jit
        def blur(image, out):
            down = cuda.shared.array((HEIGHT, TILE_COLS), np.float32)
            x, y = cuda.threadIdx.x, cuda.threadIdx.y
            col, row = cuda.grid(2)
            for j in range(x, TILE_COLS, WIDTH):
                total, c = np.float32(0), col - x - RADIUS + j
                for i in range(SIDE):
                    if 0 <= row + i - RADIUS < image.shape[0] and 0 <= c < image.shape[1]:
                        total += TAPS[i] * image[row + i - RADIUS, c]
                down[y, j] = total
            cuda.syncthreads()
            total = np.float32(0)
            for j in range(SIDE):
                total += TAPS[j] * down[y, x + j]
            if row < out.shape[0] and col < out.shape[1]:
                out[row, col] = total
    """,
}

INSIDE = "0 <= r < rows and 0 <= c < cols"
IN_FLOAT64 = Mistake("float64", ("total = np.float32(0)", "total = 0.0"), "over-budget", "float64")
A_ROW_EACH = """
@cuda.jit
def convolve(image, weights, out):
    first, row = cuda.grid(2)
    rows, cols = image.shape
    for col in range(cols if first == 0 and row < rows else 0):
        total = np.float32(0)
        for r in range(max(row - RADIUS, 0), min(row + RADIUS + 1, rows)):
            for c in range(max(col - RADIUS, 0), min(col + RADIUS + 1, cols)):
                total += weights[r - row + RADIUS, c - col + RADIUS] * image[r, c]
        out[row, col] = total
"""
HALO_FROM_THE_IMAGE = (
    "total += weights[i, j] * tile[y + i, x + j]",
    """r, c = top + y + i, left + x + j
                if RADIUS <= y + i < RADIUS + HEIGHT and RADIUS <= x + j < RADIUS + WIDTH:
                    total += weights[i, j] * tile[y + i, x + j]
                elif 0 <= r < rows and 0 <= c < cols:
                    total += weights[i, j] * image[r, c]""",
)
OWN_PIXELS = f"{INSIDE} and RADIUS <= i < RADIUS + HEIGHT and RADIUS <= j < RADIUS + WIDTH"
ONE_PASS = (
    "total += taps[i] * across[y + i, x]",
    "for j in range(SIDE):\n                total += taps[i] * taps[j] * tile[y + i, x + j]",
)
STORE = "if row < rows and col < cols:"
ONE_ROW_OF_THREADS = (
    "if row < rows and col < cols:\n        total = np.float32(0)",
    "for y in range(min(HEIGHT, rows - row) if cuda.threadIdx.y == 0 and col < cols else 0):\n"
    "        total, row = np.float32(0), top + RADIUS + y",
)

WRONG = {
    "convolve": [
        Mistake("no lower test", (INSIDE, "r < rows and c < cols"), "wrong-result", "wraps round"),
        Mistake("not centred", ("row + i - RADIUS, col + j - RADIUS", "row + i, col + j"), "wrong-result", "centred"),
        Mistake("transposed", ("weights[i, j]", "weights[j, i]"), "wrong-result", "transposed"),
        Mistake("flipped", ("weights[i, j]", "weights[6 - i, 6 - j]"), "wrong-result", "flipped"),
        Mistake("one short", ("range(SIDE)", "range(SIDE - 1)"), "wrong-result", "one short"),
        Mistake("a row each", A_ROW_EACH, "wrong-method", "writes 37 elements"),
        IN_FLOAT64,
    ],
    "convolve_tiled": [
        Mistake("no barrier", ("cuda.syncthreads()", "pass"), "race", "tile["),
        Mistake("a cell each", ("range(x, TILE_COLS, WIDTH)", "range(x, x + 1)"), "uninitialized", "more cells"),
        Mistake("no halo", (INSIDE, OWN_PIXELS), "wrong-result", "The halo is all zeros"),
        Mistake("halo from the image", HALO_FROM_THE_IMAGE, "wrong-method", "the limit is 12"),
        Mistake("a column each", ONE_ROW_OF_THREADS, "wrong-method", "writes 8 elements"),
        IN_FLOAT64,
    ],
    "blur": [
        Mistake(
            "no halo rows",
            ("TILE_ROWS, HEIGHT):\n        total", "HEIGHT, HEIGHT):\n        total"),
            "uninitialized",
            "Every row of `across`",
        ),
        Mistake("only down", ("across[y + i, x]", "tile[y + i, x + RADIUS]"), "wrong-result", "only down"),
        Mistake("only across", ("across[y + i, x]", "across[y + RADIUS, x]"), "wrong-result", "only across"),
        Mistake("one barrier", (f"cuda.syncthreads()\n    {STORE}", STORE), "race", "across["),
        Mistake("one pass", ONE_PASS, "wrong-method", "more than 50 FLOP"),
        Mistake("a column each", ONE_ROW_OF_THREADS, "wrong-method", "writes 8 elements"),
        IN_FLOAT64,
    ],
}
