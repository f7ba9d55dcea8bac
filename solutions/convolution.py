import numpy as np

from gpukit import cuda

WIDTH, HEIGHT = 32, 8
RADIUS = 3
SIDE = 2 * RADIUS + 1
TILE_ROWS, TILE_COLS = HEIGHT + 2 * RADIUS, WIDTH + 2 * RADIUS
TAPS = np.array([1, 6, 15, 20, 15, 6, 1], np.float32) / 64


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
            tile[i, j] = image[r, c] if 0 <= r < rows and 0 <= c < cols else np.float32(0)
    cuda.syncthreads()
    if row < rows and col < cols:
        total = np.float32(0)
        for i in range(SIDE):
            for j in range(SIDE):
                total += weights[i, j] * tile[y + i, x + j]
        out[row, col] = total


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
            tile[i, j] = image[r, c] if 0 <= r < rows and 0 <= c < cols else np.float32(0)
    cuda.syncthreads()
    for i in range(y, TILE_ROWS, HEIGHT):
        total = np.float32(0)
        for j in range(SIDE):
            total += taps[j] * tile[i, x + j]
        across[i, x] = total
    cuda.syncthreads()
    if row < rows and col < cols:
        total = np.float32(0)
        for i in range(SIDE):
            total += taps[i] * across[y + i, x]
        out[row, col] = total
