"""Model-written answers that take other readings of the statements. Their writer had seen the checks."""

from other_answers import Mistake

CLAMPED = """
@cuda.jit
def convolve(image, weights, out):
    col, row = cuda.grid(2)
    rows, cols = image.shape
    if row >= rows or col >= cols:
        return
    total = np.float32(0)
    for dy in range(-RADIUS, RADIUS + 1):
        for dx in range(-RADIUS, RADIUS + 1):
            r, c = min(max(row + dy, 0), rows - 1), min(max(col + dx, 0), cols - 1)
            pixel = image[r, c] if r == row + dy and c == col + dx else np.float32(0)
            total += pixel * weights[dy + RADIUS, dx + RADIUS]
    out[row, col] = total
"""
PIXEL = """
@cuda.jit(device=True)
def pixel(image, r, c):
    if r < 0 or c < 0 or r >= image.shape[0] or c >= image.shape[1]:
        return np.float32(0)
    return image[r, c]
"""
BY_THE_WEIGHTS_SHAPE = f"""{PIXEL}
@cuda.jit
def convolve(image, weights, out):
    col, row = cuda.grid(2)
    reach, total = len(weights) // 2, np.float32(0)
    for j in range(weights.shape[1]):
        for i in range(weights.shape[0]):
            total += weights[i, j] * pixel(image, row + i - reach, col + j - reach)
    if row < out.shape[0] and col < out.shape[1]:
        out[row, col] = total
"""

START = """
    tile = cuda.shared.array((TILE_ROWS, TILE_COLS), np.float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    col, row = cuda.grid(2)
"""
# The threads in the top left corner load nine pixels each.
BY_SIDES_AND_CORNERS = f"""{PIXEL}
@cuda.jit
def convolve_tiled(image, weights, out):{START}
    for dy in (0, -RADIUS, HEIGHT):
        for dx in (0, -RADIUS, WIDTH):
            if (dy == 0 or y < RADIUS) and (dx == 0 or x < RADIUS):
                tile[y + dy + RADIUS, x + dx + RADIUS] = pixel(image, row + dy, col + dx)
    cuda.syncthreads()
    total = np.float32(0)
    for i in range(SIDE):
        for j in range(SIDE):
            total += tile[y + i, x + j] * weights[i, j]
    if row < out.shape[0] and col < out.shape[1]:
        out[row, col] = total
"""
FOUR_OVERLAPPING_LOADS = """
    for dy in (0, HEIGHT):
        for dx in (0, WIDTH):
            if y + dy < TILE_ROWS and x + dx < TILE_COLS:
                tile[y + dy, x + dx] = pixel(image, row + dy - RADIUS, col + dx - RADIUS)
"""
WITH_SHARED_WEIGHTS = f"""{PIXEL}
@cuda.jit
def convolve_tiled(image, weights, out):{START}{FOUR_OVERLAPPING_LOADS}
    near = cuda.shared.array((SIDE, SIDE), np.float32)
    if y < SIDE and x < SIDE:
        near[y, x] = weights[y, x]
    cuda.syncthreads()
    if row < out.shape[0] and col < out.shape[1]:
        total = np.float32(0)
        for i in range(SIDE):
            for j in range(SIDE):
                total += near[i, j] * tile[y + i, x + j]
        out[row, col] = total
"""

# Each pair of equal taps is multiplied once.
FOLDED = f"""{PIXEL}
@cuda.jit
def blur(image, out):{START}{FOUR_OVERLAPPING_LOADS}
    across = cuda.shared.array((TILE_ROWS, WIDTH), np.float32)
    cuda.syncthreads()
    for i in range(y, TILE_ROWS, HEIGHT):
        across[i, x] = TAPS[RADIUS] * tile[i, x + RADIUS]
        for j in range(RADIUS):
            across[i, x] += TAPS[j] * (tile[i, x + j] + tile[i, x + SIDE - 1 - j])
    cuda.syncthreads()
    if row < out.shape[0] and col < out.shape[1]:
        total = TAPS[RADIUS] * across[y + RADIUS, x]
        for i in range(RADIUS):
            total += TAPS[i] * (across[y + i, x] + across[y + SIDE - 1 - i, x])
        out[row, col] = total
"""
# Every thread makes two sums across, though some are never used.
TWO_ROWS_EACH = f"""{PIXEL}
@cuda.jit
def blur(image, out):
    across = cuda.shared.array((16, WIDTH), np.float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    col, row = cuda.grid(2)
    for dy in (0, HEIGHT):
        total = np.float32(0)
        for j in range(SIDE):
            total += TAPS[j] * pixel(image, row + dy - RADIUS, col + j - RADIUS)
        across[y + dy, x] = total
    cuda.syncthreads()
    total = np.float32(0)
    for i in range(SIDE):
        total += TAPS[i] * across[y + i, x]
    if row < out.shape[0] and col < out.shape[1]:
        out[row, col] = total
"""
# It is separated on paper, but no sum is shared.
EACH_FOR_ITSELF = f"""{PIXEL}
@cuda.jit
def blur(image, out):
    col, row = cuda.grid(2)
    if row < out.shape[0] and col < out.shape[1]:
        total = np.float32(0)
        for i in range(-RADIUS, RADIUS + 1):
            part = TAPS[RADIUS] * pixel(image, row + i, col)
            for j in range(1, RADIUS + 1):
                part += TAPS[RADIUS + j] * (pixel(image, row + i, col - j) + pixel(image, row + i, col + j))
            total += TAPS[RADIUS + i] * part
        out[row, col] = total
"""

RIGHT = {
    "convolve": [CLAMPED, BY_THE_WEIGHTS_SHAPE],
    "convolve_tiled": [BY_SIDES_AND_CORNERS, WITH_SHARED_WEIGHTS],
    "blur": [FOLDED, TWO_ROWS_EACH],
}

WRONG = {
    "convolve": [
        Mistake(
            "repeats the edge", CLAMPED.replace("r == row + dy and c == col + dx", "True"), "wrong-result", "nearest"
        ),
        Mistake(
            "flipped",
            CLAMPED.replace("dy + RADIUS, dx + RADIUS", "RADIUS - dy, RADIUS - dx"),
            "wrong-result",
            "flipped",
        ),
        Mistake("one short", CLAMPED.replace("RADIUS + 1", "RADIUS"), "wrong-result", "one short"),
    ],
    "convolve_tiled": [
        Mistake(
            "no corners",
            BY_SIDES_AND_CORNERS.replace("if (dy", "if dx * dy == 0 and (dy"),
            "uninitialized",
            "Every cell",
        ),
        Mistake("no tile", BY_THE_WEIGHTS_SHAPE.replace("convolve", "convolve_tiled"), "wrong-method", "loads 49"),
    ],
    "blur": [
        Mistake("shares no sum", EACH_FOR_ITSELF, "wrong-method", "more than 50 FLOP"),
        Mistake("only across", TWO_ROWS_EACH.replace("[y + i, x]", "[y + RADIUS, x]"), "wrong-result", "only across"),
    ],
}
