"""The tiles on offer, and a model of each one's time in microseconds: waves of blocks, or traffic if that is slower.

The rates are fitted to an H100's times at some seventy shapes. They serve to rank, and not to predict.
"""

from gpukit.kernels._launch import blocks_over
from gpukit.kernels._tuned import _fp16, _fp32

FP16_TILES = (  # Each also runs with up to 48 rows fewer.
    _fp16.Tile(64, 64, stages=8, c_boxes=1),
    _fp16.Tile(128, 64, stages=8, c_boxes=1),
    _fp16.Tile(192, 64, stages=6, c_boxes=1),
    _fp16.Tile(64, 128, stages=8, c_boxes=2),
    _fp16.Tile(128, 128, stages=6, c_boxes=2),
    _fp16.Tile(128, 192, stages=4, c_boxes=3),
    _fp16.Tile(128, 192, stages=4, c_boxes=3, cluster=2),
    _fp16.Tile(128, 256, stages=4, c_boxes=2),
    _fp16.Tile(128, 256, stages=4, c_boxes=2, cluster=2),
)
FP32_TILES = {  # Each with an SM's multiply-adds in a microsecond.
    _fp32.Tile(16, 128, thread_n=8, teams=4, per_sm=3): 173.9e3,
    _fp32.Tile(32, 64, thread_n=8, teams=4, per_sm=3): 174.1e3,
    _fp32.Tile(64, 32, thread_n=8, teams=4, per_sm=3): 164e3,
    _fp32.Tile(64, 64, thread_n=8, teams=2, per_sm=3): 177e3,
    _fp32.Tile(64, 128, thread_n=16, teams=4, per_sm=1): 180e3,
    _fp32.Tile(128, 128, thread_n=8, teams=1, per_sm=2): 185e3,
    _fp32.Tile(128, 256, thread_n=16, teams=1, per_sm=1): 192e3,
}

TENSOR_RATE = 3.5e6  # An SM's multiply-adds in a microsecond.
# Bytes in a microsecond: through an SM's shared memory, out of an SM, out of L2, out of DRAM, and in `add_parts`.
SHARED_RATE = 160e3
STORE_RATE = 77e3
L2_RATE = 14e6
DRAM_RATE = 2.9e6
PARTS_RATE = 2.9e6
L2_BYTES = 40e6  # More than this does not stay there.
SPLIT_TIME, PART_TIME = 2.6, 0.08  # To launch `add_parts`, and for its threads to add each part.
CLUSTER_TIME = 1.1  # To start and end a cluster.
BOX_TIME = 0.015  # For a warp to store a box.
ZEROS_TIME = 0.0008  # For TMA to fill a row that lies past the matrix's edge.
# An FP32 step cannot end before the next step's loads have come, from L2 or from DRAM.
L2_LATENCY = 0.43
DRAM_LATENCY = 0.65


def fp16_time(tile: _fp16.Tile, splits: int, m: int, n: int, k: int, sms: int) -> float:
    jobs = blocks_over(m, tile.rows * tile.cluster) * tile.cluster * blocks_over(n, tile.cols) * splits
    waves, rows, row_bytes = blocks_over(jobs, sms), 64 * blocks_over(tile.rows, 64), 2 * tile.depth
    # Where a matrix's rows do not start on lines of L2, each row of a box takes two.
    lines = tile.rows * (2 if k % 64 else 1) + tile.cols / tile.cluster * (2 if n % 64 else 1)
    step = _slowest(
        rows * tile.cols * tile.depth / TENSOR_RATE,
        (rows + tile.cols) * row_bytes / SHARED_RATE + -m % tile.rows * ZEROS_TIME,
        jobs / waves * lines * row_bytes / L2_RATE,
    )
    store = tile.rows * tile.cols * (4 if splits > 1 else 2) / STORE_RATE + tile.cols / _fp16.BOX * BOX_TIME
    blocks = waves * (blocks_over(k, splits * tile.depth) * step + store)
    return _slowest(blocks, _dram_time(2, m, n, k)) + _split_time(splits, m, n) + CLUSTER_TIME * (tile.cluster > 1)


def fp32_time(tile: _fp32.Tile, splits: int, m: int, n: int, k: int, sms: int) -> float:
    each = blocks_over(blocks_over(m, tile.rows) * blocks_over(n, tile.cols) * splits, sms)  # On the busiest SM.
    steps, dram = blocks_over(k, splits * tile.depth), _dram_time(4, m, n, k)
    products = each * steps * tile.rows * tile.cols * tile.depth / FP32_TILES[tile]
    waits = blocks_over(each, tile.per_sm) * steps * (DRAM_LATENCY if dram else L2_LATENCY)
    stores = each / min(each, tile.per_sm) * 4 * tile.rows * tile.cols * tile.teams / STORE_RATE
    return _slowest(products, waits, dram) + stores + _split_time(splits, m, n)


def _slowest(*times: float) -> float:
    """A little more than the longest where others come near it, since they never overlap in full."""
    return float(sum(time**5 for time in times) ** (1 / 5))


def _dram_time(itemsize: int, m: int, n: int, k: int) -> float:
    size = itemsize * (m * k + k * n + m * n)
    return size / DRAM_RATE if size > L2_BYTES else 0


def _split_time(splits: int, m: int, n: int) -> float:
    return SPLIT_TIME + splits * (PART_TIME + 4 * m * n / PARTS_RATE) if splits > 1 else 0
