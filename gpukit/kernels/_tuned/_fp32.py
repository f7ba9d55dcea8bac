"""The `warp tiles` rung's double buffering, for any shape of tile, for ragged edges, and for a part of K.

A small tile would leave a thread few sums, and so few uses of each value that it loads. Instead, the block has several
teams. Each makes the whole tile from its own share of K, and they add their sums at the end.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._launch import Launch, blocks_over, launcher
from gpukit.kernels._steps import clear, get_four, put_four, step
from gpukit.kernels._tuned._split import in_parts

DEPTH = 8
THREAD_M = 8


class Tile(NamedTuple):
    rows: int
    cols: int
    thread_n: int  # A thread has THREAD_M × thread_n sums.
    teams: int
    per_sm: int  # Blocks that an SM holds.

    @property
    def depth(self) -> int:
        """Of a block's step along K."""
        return self.teams * DEPTH

    @property
    def team_threads(self) -> int:
        return self.rows * self.cols // (THREAD_M * self.thread_n)

    @property
    def shared_bytes(self) -> int:
        """Each team's two stages. Afterwards, the same memory holds a vector from each thread for each team."""
        return 4 * self.teams * max(2 * DEPTH * (self.rows + 4 + self.cols), 4 * self.teams * self.team_threads)


@step
def team_threads(tile):
    return tile.rows * tile.cols // (THREAD_M * tile.thread_n)


@step
def a_at(tile, stage, k, row):
    """Where a value lies in a team's shared memory. A is transposed and padded, as in the rung."""
    return stage * DEPTH * (tile.rows + 4 + tile.cols) + k * (tile.rows + 4) + row


@step
def b_at(tile, stage, k, col):
    return a_at(tile, stage, DEPTH, 0) + k * tile.cols + col


@step
def start_fetch(tile, held, tiles, stage, a, b, a_from, b_from, n, thread, outside):
    """`outside` counts the step's values that lie before K's start, and so are zeros."""
    for i in ptx.unroll(held.shape[0]):
        if thread % 2 * 4 < outside:
            put_four(held[i], 0, (0, 0, 0, 0))
        else:
            put_four(held[i], 0, ptx.load_vector(a, a_from[i]))
        a_from[i] += tile.teams * DEPTH
    y, x = thread // (tile.cols // 4), thread % (tile.cols // 4) * 4
    for down in ptx.unroll(0, DEPTH, team_threads(tile) * 4 // tile.cols):
        at = b_at(tile, stage, down + y, x)
        if down + y < outside:
            ptx.store_vector(tiles, at, (0, 0, 0, 0))
        else:
            ptx.cp_async(tiles, at, b, b_from[0] + down * n)
    b_from[0] += tile.teams * DEPTH * n
    ptx.cp_async_commit()


@step
def finish_fetch(tile, held, tiles, stage, thread, team):
    y, x = thread // 2, thread % 2 * 4
    for i in ptx.unroll(held.shape[0]):
        for j in ptx.unroll(4):
            ptx.store_vector(tiles, a_at(tile, stage, x + j, y + i * (team_threads(tile) // 2)), (held[i, j],))
    ptx.cp_async_wait(0)
    if tile.teams == 1:
        cuda.syncthreads()
    elif team_threads(tile) == 32:
        cuda.syncwarp()
    else:
        ptx.bar_sync(1 + team, team_threads(tile))


@step
def load_part(part, tiles, first, lanes):
    for i in ptx.unroll(0, part.size, 4):
        put_four(part, i, ptx.load_vector(tiles, first + i * lanes))


@step
def add_outer_product(total, a_part, b_part):
    """There and back, so that each multiply-add keeps an operand of the last."""
    for i in ptx.unroll(THREAD_M):
        for turn in ptx.unroll(b_part.size):
            j = b_part.size - 1 - turn if i % 2 else turn
            total[i, j] += a_part[i] * b_part[j]


@step
def add_teams(tile, shared, total, first, thread, team):
    """Of the threads' vectors of sums from `first` on, each team gets the total of one."""
    runs, threads = tile.thread_n // 4, team_threads(tile)
    cuda.syncthreads()
    for v in ptx.unroll(tile.teams):
        values = get_four(total[(first + v) // runs], (first + v) % runs * 4)
        ptx.store_vector(shared, 4 * ((v * tile.teams + team) * threads + thread), values)
    cuda.syncthreads()
    w, x, y, z = ptx.load_vector(shared, 4 * (team * tile.teams * threads + thread))
    for other in ptx.unroll(1, tile.teams):
        more = ptx.load_vector(shared, 4 * ((team * tile.teams + other) * threads + thread))
        w, x, y, z = w + more[0], x + more[1], y + more[2], z + more[3]
    return w, x, y, z


@functools.cache
def kernel_for(tile: Tile) -> Any:
    thread_n, threads, teams = tile.thread_n, tile.team_threads, tile.teams
    a_vectors = tile.rows * DEPTH // 4 // threads
    lanes_m = min(tile.rows // THREAD_M, max(4, 32 * thread_n // tile.cols))  # 4 × 8 lanes, where the tile has room.
    lanes_n = 32 // lanes_m
    warps_across = tile.cols // (lanes_n * thread_n)

    @cuda.jit(launch_bounds=(teams * threads, tile.per_sm))
    def matmul_fp32(a, b, parts, depth, steps, one):
        _, m, n = parts.shape
        shared = cuda.shared.array(0, np.float32, alignment=16)
        team, thread = divmod(cuda.threadIdx.x & (teams * threads - 1), threads)
        tiles = shared[np.uint32(team * a_at(tile, 2, 0, 0)) :]
        down, across = divmod(np.uint32(cuda.blockIdx.x), np.uint32((n + tile.cols - 1) // tile.cols))
        top, left = np.int64(down) * tile.rows, np.int64(across) * tile.cols
        warp, lane = thread // 32, thread % 32
        row = warp // warps_across * lanes_m * THREAD_M + (lane // (2 * lanes_n) * 2 + lane % 2) * 4
        col = warp % warps_across * lanes_n * thread_n + lane // 2 % lanes_n * 4

        held = cuda.local.array((a_vectors, 4), np.float32)
        a_parts = cuda.local.array((2, THREAD_M), np.float32)
        b_parts = cuda.local.array((2, thread_n), np.float32)
        total = cuda.local.array((THREAD_M, thread_n), np.float32)
        clear(total)

        # Steps are counted back from the end of K, so that a ragged one comes first, outside the loop.
        stride = teams * DEPTH
        end = depth - cuda.blockIdx.y * steps * stride
        count = min(steps, np.int64(np.uint32(end + stride - 1) // np.uint32(stride)))
        start = end - count * stride + team * DEPTH
        # Past an edge of C, a thread fetches the last row or columns again.
        a_from, b_from = cuda.local.array(a_vectors, np.int64), cuda.local.array(1, np.int64)
        for i in ptx.unroll(a_vectors):
            a_from[i] = min(top + (i * threads + thread) // 2, m - 1) * depth + start + thread % 2 * 4
        b_from[0] = (start + thread // (tile.cols // 4)) * n + min(left + thread % (tile.cols // 4) * 4, n - 4)
        start_fetch(tile, held, tiles, 0, a, b, a_from, b_from, n, thread, -start)
        finish_fetch(tile, held, tiles, 0, thread, team)
        load_part(a_parts[0], tiles, a_at(tile, 0, 0, row), lanes_m)
        load_part(b_parts[0], tiles, b_at(tile, 0, 0, col), lanes_n)

        if count == 1:  # The last step reads ahead too, and must find something there.
            start_fetch(tile, held, tiles, 1, a, b, a_from, b_from, n, thread, DEPTH)
        left_to_do = np.int32(count)
        while left_to_do > 0:
            for stage in ptx.unroll(2):
                if stage == 0 or left_to_do > 0:
                    left_to_do = np.int32(left_to_do - 1)
                    if left_to_do > 0:
                        start_fetch(tile, held, tiles, 1 - stage, a, b, a_from, b_from, n, thread, 0)
                    for k in ptx.unroll(DEPTH):
                        if k == DEPTH - 1:
                            finish_fetch(tile, held, tiles, 1 - stage, thread, team)
                        next_stage, next_k = (stage + (k + 1) // DEPTH) % 2, (k + 1) % DEPTH
                        load_part(a_parts[next_k % 2], tiles, a_at(tile, next_stage, next_k, row), lanes_m)
                        load_part(b_parts[next_k % 2], tiles, b_at(tile, next_stage, next_k, col), lanes_n)
                        add_outer_product(total, a_parts[k % 2], b_parts[k % 2])

        # A vector is stored from four registers in a row. This product, which the compiler cannot see through, frees
        # the sums from that order, so that fewer multiply-adds read two registers of one bank.
        for i in ptx.unroll(THREAD_M):
            for j in ptx.unroll(thread_n):
                total[i, j] *= one
        runs = thread_n // 4
        for first in ptx.unroll(0, THREAD_M * runs, teams):
            if teams == 1:
                values = get_four(total[first // runs], first % runs * 4)
            else:
                values = add_teams(tile, shared, total, first, thread, team)
            i, j = (first + team) // runs, (first + team) % runs * 4
            y, x = top + row + i // 4 * 4 * lanes_m + i % 4, left + col + j * lanes_n
            if y < m and x < n:
                ptx.store_vector(parts, (cuda.blockIdx.y, y, x), values)

    return matmul_fp32


def prepare(tile: Tile, splits: int, a: Any, b: Any, c: Any) -> Launch:
    """N and K are multiples of 4, and each part of K has a step at least."""
    (m, k), n = a.shape, b.shape[1]
    grid = blocks_over(m, tile.rows) * blocks_over(n, tile.cols), splits
    steps = blocks_over(k, splits * tile.depth)

    def launch_into(parts: Any) -> Launch:
        args, threads = (a.ravel(), b.ravel(), parts, k, steps, np.float32(1)), tile.teams * tile.team_threads
        return launcher(kernel_for(tile), grid, threads, *args, shared_bytes=tile.shared_bytes)

    return in_parts(launch_into, splits, c) if splits > 1 else launch_into(c.reshape(1, m, n))
