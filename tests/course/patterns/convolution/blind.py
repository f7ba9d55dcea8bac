"""Model-written answers, from the statements alone."""

from other_answers import Mistake

PLAIN = """
@cuda.jit
def convolve(image, weights, out):
    col, row = cuda.grid(2)
    rows, cols = image.shape
    if row < rows and col < cols:
        total = np.float32(0)
        for i in range(SIDE):
            for j in range(SIDE):
                r, c = row + i - RADIUS, col + j - RADIUS
                if 0 <= r < rows and 0 <= c < cols:
                    total += weights[i, j] * image[r, c]
        out[row, col] = total
"""
CLIPPED = """
@cuda.jit
def convolve(image, weights, out):
    col, row = cuda.grid(2)
    rows, cols = image.shape
    if row >= rows or col >= cols:
        return
    total = np.float32(0)
    for r in range(max(row - RADIUS, 0), min(row + RADIUS + 1, rows)):
        for c in range(max(col - RADIUS, 0), min(col + RADIUS + 1, cols)):
            total += image[r, c] * weights[r - row + RADIUS, c - col + RADIUS]
    out[row, col] = total
"""
TILED = """
@cuda.jit
def convolve_tiled(image, weights, out):
    tile = cuda.shared.array((TILE_ROWS, TILE_COLS), np.float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    col, row = cuda.grid(2)
    rows, cols = image.shape
    top, left = row - y - RADIUS, col - x - RADIUS
    for i in range(y, TILE_ROWS, HEIGHT):
        for j in range(x, TILE_COLS, WIDTH):
            r, c = top + i, left + j
            tile[i, j] = image[r, c] if 0 <= r < rows and 0 <= c < cols else 0
    cuda.syncthreads()
    if row < rows and col < cols:
        total = np.float32(0)
        for i in range(SIDE):
            for j in range(SIDE):
                total += weights[i, j] * tile[y + i, x + j]
        out[row, col] = total
"""
BLUR = """
@cuda.jit
def blur(image, out):
    taps = cuda.const.array_like(TAPS)
    tile = cuda.shared.array((TILE_ROWS, TILE_COLS), np.float32)
    across = cuda.shared.array((TILE_ROWS, WIDTH), np.float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    col, row = cuda.grid(2)
    rows, cols = image.shape
    top, left = row - y - RADIUS, col - x - RADIUS
    for i in range(y, TILE_ROWS, HEIGHT):
        for j in range(x, TILE_COLS, WIDTH):
            r, c = top + i, left + j
            tile[i, j] = image[r, c] if 0 <= r < rows and 0 <= c < cols else 0
    cuda.syncthreads()
    for i in range(y, TILE_ROWS, HEIGHT):
        total = np.float32(0)
        for j in range(7):
            total += taps[j] * tile[i, x + j]
        across[i, x] = total
    cuda.syncthreads()
    if row < rows and col < cols:
        total = np.float32(0)
        for i in range(7):
            total += taps[i] * across[y + i, x]
        out[row, col] = total
"""
FILL = """
    for i in range(y, TILE_ROWS, HEIGHT):
        for j in range(x, TILE_COLS, WIDTH):
            r, c = top + i, left + j
            tile[i, j] = image[r, c] if 0 <= r < rows and 0 <= c < cols else 0
"""
NINE_LOADS = """
    for dy in (-RADIUS, 0, RADIUS):
        for dx in (-RADIUS, 0, RADIUS):
            r, c = row + dy, col + dx
            tile[y + RADIUS + dy, x + RADIUS + dx] = image[r, c] if 0 <= r < rows and 0 <= c < cols else 0
"""
INSIDE = "0 <= r < rows and 0 <= c < cols"
TERM = f"if {INSIDE}:\n                    total += weights[i, j] * image[r, c]"
NEAREST = "total += weights[i, j] * image[min(max(r, 0), rows - 1), min(max(c, 0), cols - 1)]"
ELSE_0 = f"total += weights[i, j] * (image[r, c] if {INSIDE} else 0)"
FROM_THE_CENTRE = PLAIN.replace("range(SIDE)", "range(-RADIUS, RADIUS + 1)").replace(" - RADIUS", "")
ONLY_WITH_A_PIXEL = INSIDE, f"row < rows and col < cols and {INSIDE}"
NO_TILE = BLUR.replace(f"{FILL}    cuda.syncthreads()", "").replace(
    "total += taps[j] * tile[i, x + j]",
    """if 0 <= top + i < rows and 0 <= left + x + j < cols:
                total += taps[j] * image[top + i, left + x + j]""",
)
EVERY_ROW = BLUR.replace("y, TILE_ROWS, HEIGHT):\n        total", "y, y + SIDE):\n        total")

RIGHT = {
    "convolve": [PLAIN, CLIPPED],
    "convolve_tiled": [TILED, TILED.replace(FILL, NINE_LOADS)],
    "blur": [BLUR, NO_TILE],
}

WRONG = {
    "convolve": [
        Mistake("weights from the centre", FROM_THE_CENTRE, "wrong-result", "wraps round in `weights`"),
        Mistake("0 is outside", PLAIN.replace("0 <=", "0 <"), "wrong-result", "first row and column"),
        Mistake("repeats the edge", PLAIN.replace(TERM, NEAREST), "wrong-result", "nearest"),
        Mistake("else 0", PLAIN.replace(TERM, ELSE_0), "over-budget", "after an `else`"),
    ],
    "convolve_tiled": [
        Mistake("spare threads load nothing", TILED.replace(*ONLY_WITH_A_PIXEL), "wrong-result", "must still load"),
        Mistake(
            "off centre",
            TILED.replace("y + i, x + j", "y + i - RADIUS, x + j - RADIUS"),
            "wrong-result",
            "taken off twice",
        ),
    ],
    "blur": [
        Mistake("spare threads load nothing", BLUR.replace(*ONLY_WITH_A_PIXEL), "wrong-result", "must still load"),
        Mistake("shares no sum", EVERY_ROW, "wrong-method", "more than 50 FLOP"),
    ],
}
