"""The same product in cuTile. We say what happens to whole tiles, and the compiler picks threads, TMA and `wgmma`."""

from gpukit import backend, cuda
from gpukit import tile as ct
from gpukit.kernels._launch import blocks_over

DEPTH = 64
BAND = 8
MULTIPLES = (1, 8, 8)  # So that rows are aligned, as TMA needs.


@ct.kernel
def kernel(a, b, c, tile: ct.Constant[int]):
    tiles_down, tiles_across = ct.cdiv(c.shape[0], tile), ct.cdiv(c.shape[1], tile)
    for index in range(ct.bid(0), tiles_down * tiles_across, ct.num_blocks(0)):
        # Tiles go down a band of rows before they go across, so that those in progress share their inputs in L2.
        band, within = index // (BAND * tiles_across), index % (BAND * tiles_across)
        height = min(BAND, tiles_down - band * BAND)
        down, across = band * BAND + within % height, within // height

        total = ct.zeros((tile, tile), ct.float32)
        for k in range(ct.cdiv(a.shape[1], DEPTH)):
            a_tile = ct.load(a, (down, k), (tile, DEPTH), padding_mode=ct.PaddingMode.ZERO)
            b_tile = ct.load(b, (k, across), (DEPTH, tile), padding_mode=ct.PaddingMode.ZERO)
            total = ct.mma(a_tile, b_tile, total)
        ct.store(c, (down, across), total.astype(c.dtype))


# The shape of the wgmma rung: a cluster of two blocks, each with two warpgroups. Without these hints, a tile this large
# does not fit in registers.
clustered_kernel = kernel.replace_hints(num_ctas=2, num_worker_warps=8)


def prepare(a, b, c):
    m, n = c.shape
    gpu = backend.gpu()
    clusters = cuda.get_current_device().MULTIPROCESSOR_COUNT // 2
    if gpu and gpu.compute_capability == (9, 0) and blocks_over(m, 256) * blocks_over(n, 256) > clusters // 2:
        return lambda: ct.launch(0, (clusters,), clustered_kernel, (a, b, c, 256))
    return lambda: ct.launch(0, (blocks_over(m, 128) * blocks_over(n, 128),), kernel, (a, b, c, 128))
