"""Hopper's instructions on the engine beside NumPy, and on a GPU beside the engine."""

import contextlib
import itertools

import ml_dtypes
import numpy as np
import pytest

import gpukit
from gpukit import GpukitError, backend, cuda, ptx
from gpukit.ptx import hopper

TYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2}
FORMS = [
    form
    for form in itertools.product(TYPES, ("shared", "registers"), ("row-major", "column-major"))
    if "f16" in form[0] or form[2] == "column-major"
]
WIDTHS = range(8, 257, 8)
SHAPES = [(n, *form) for n in WIDTHS for form in FORMS]


@pytest.fixture(params=["engine", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    if request.param == "gpu" and backend.gpu().compute_capability != (9, 0):
        pytest.skip("needs compute capability 9.0")
    with gpukit.on_engine() if request.param == "engine" else contextlib.nullcontext():
        yield


def bits(array):
    """numba-cuda takes no FP8 array."""
    return cuda.to_device(np.ascontiguousarray(array).view(f"u{array.itemsize}"))


def product_kernel(n, dtype, a_place, b_layout):
    """One box of K, in four products."""
    multiply = hopper.wgmma(n, dtype, a=a_place, b=b_layout)
    sums, is_row_major = n // 2, b_layout == "row-major"
    boxes, b_bytes = (-(-n // 64), -(-n // 64) * 8192) if is_row_major else (1, n * 128)

    @cuda.jit(device=True, forceinline=True)
    def from_shared(tile, words, row, k):
        return hopper.wgmma_descriptor(tile, 0, 0) + 2 * k

    @cuda.jit(device=True, forceinline=True)
    def from_registers(tile, words, row, k):
        at = 8 * k + cuda.threadIdx.x % 4
        return words[row, at], words[row + 8, at], words[row, at + 4], words[row + 8, at + 4]

    a_operand = from_shared if a_place == "shared" else from_registers

    @cuda.jit
    def product(a, a_words, b, c):
        tiles = cuda.shared.array(40960, np.uint8, alignment=1024)
        full = cuda.shared.array(1, np.uint64)
        total = cuda.local.array(sums, np.float32)
        t = cuda.threadIdx.x
        row, column = t // 32 * 16 + t % 32 // 4, t % 4 * 2
        if t == 0:
            hopper.mbarrier_init(full, 0, 1)
            hopper.tensor_map_acquire(a)
            hopper.tensor_map_acquire(b)
            hopper.mbarrier_expect(full, 0, 8192 + b_bytes)
            hopper.tma_load(tiles, 0, a, 0, 0, full, 0)
            for box in range(boxes):
                hopper.tma_load(tiles, 8192 * (1 + box), b, 0, 64 * box, full, 0)
        cuda.syncthreads()
        hopper.mbarrier_wait(full, 0, 0)
        b_tile = hopper.wgmma_descriptor(tiles, 8192, 8192 if is_row_major else 0)
        for k in ptx.unroll(4):
            a_tile = a_operand(tiles, a_words, row, k)
            hopper.wgmma_fence()
            multiply(total, a_tile, b_tile + k * (128 if is_row_major else 2), k > 0)
            hopper.wgmma_commit()
            hopper.wgmma_wait(total, 0)
        for i in ptx.unroll(sums):
            c[row + i % 4 // 2 * 8, i // 4 * 8 + column + i % 2] = total[i]

    return product


def multiply(a, b, shape):
    n, _, _, b_layout = shape
    b_map = hopper.tensor_map(bits(b), 64) if b_layout == "row-major" else hopper.tensor_map(bits(b.T), n)
    c = cuda.device_array((64, n), np.float32)
    product_kernel(*shape)[1, 128](hopper.tensor_map(bits(a), 64), cuda.to_device(a.view(np.uint32)), b_map, c)
    return c.copy_to_host()


def matrices(shape, draw):
    kind = np.dtype(TYPES[shape[1]])
    return [draw(size).astype(kind) for size in ((64, 128 // kind.itemsize), (128 // kind.itemsize, shape[0]))]


def assert_exact_on_whole_numbers(shape):
    a, b = matrices(shape, lambda size: np.random.default_rng(size).integers(-4, 5, size))
    np.testing.assert_array_equal(multiply(a, b, shape), a.astype(float) @ b.astype(float))


@pytest.mark.parametrize("shape", [(n, *FORMS[n // 8 % len(FORMS)]) for n in WIDTHS], ids=str)
def test_each_width_of_wgmma_on_the_engine(shape):
    with gpukit.on_engine():
        assert_exact_on_whole_numbers(shape)


@pytest.mark.gpu
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_wgmma_on_a_gpu_and_on_the_engine(shape):
    if backend.gpu().compute_capability != (9, 0):
        pytest.skip("needs compute capability 9.0")
    assert_exact_on_whole_numbers(shape)
    test_each_width_of_wgmma_on_the_engine(shape)


@pytest.mark.parametrize("dtype", TYPES)
def test_wgmma_of_fractions_is_within_rounding(device, dtype):
    shape = 64, dtype, "shared", "column-major"
    a, b = matrices(shape, lambda size: np.random.default_rng(size).normal(size=size))
    exact, scale = a.astype(float) @ b.astype(float), abs(a.astype(float)) @ abs(b.astype(float))
    # In FP8, an H100 keeps only 13 bits of a sum's fraction.
    assert (abs(multiply(a, b, shape) - exact) <= scale * 2.0 ** (-21 if "f16" in dtype else -10)).all()


@cuda.jit
def load_box(source, row, column, at, out):
    """The two blocks of a cluster each show the bytes of their tile, as they lie."""
    hopper.cluster_size(2)
    tile = cuda.shared.array(4096, np.uint8, alignment=1024)
    full = cuda.shared.array(1, np.uint64)
    if cuda.threadIdx.x == 0:
        hopper.mbarrier_init(full, 0, 1)
        hopper.mbarrier_expect(full, 0, out.shape[1])
    hopper.cluster_sync()
    if cuda.grid(1) == 0:
        hopper.tensor_map_acquire(source)
        hopper.tma_load_multicast(tile, at, source, row, column, full, 0, 0b11)
    hopper.mbarrier_wait(full, 0, 0)
    for i in range(cuda.threadIdx.x, out.shape[1], 32):
        out[cuda.blockIdx.x, i] = tile[at + i]
    hopper.cluster_sync()


def swizzled(box, first_row=0):
    """From rows of 128 bytes, or back to them."""
    rows = np.arange(len(box))[:, None]
    return box.view(np.uint8).reshape(-1, 8, 16)[rows, np.arange(8) ^ (rows + first_row) % 8].reshape(len(box), 128)


@pytest.mark.parametrize("swizzle", [True, False])
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.float64])
def test_tma_loads_boxes_with_zeros_past_the_edges(device, dtype, swizzle):
    width, chunk = 128 // np.dtype(dtype).itemsize, 16 // np.dtype(dtype).itemsize
    whole = np.random.default_rng(0).integers(1, 200, (20, 2 * width)).astype(dtype)
    source = hopper.tensor_map(cuda.to_device(whole)[:, :-3], 11, swizzle=swizzle)
    padded = np.pad(whole[:, :-3], 4 * width)
    for row, column, at in [
        (0, 0, 0),
        (3, chunk, 1024),
        (15, width + chunk, 0),
        (-2, -chunk, 0),
        (40, 0, 0),
        (1, 0, 384),
    ]:
        out = cuda.device_array((2, 11 * 128), np.uint8)
        load_box[2, 32](source, row, column, at, out)
        box = np.ascontiguousarray(padded[4 * width + row :, 4 * width + column :][:11, :width])
        expected = swizzled(box, at // 128) if swizzle else box.view(np.uint8)
        np.testing.assert_array_equal(out.copy_to_host(), [expected.ravel()] * 2)


@cuda.jit
def store_box(data, target, row, column):
    tile = cuda.shared.array(2048, np.uint8, alignment=1024)
    for i in range(cuda.threadIdx.x, data.size, 64):
        tile[i] = data[i]
    hopper.fence_async()
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        hopper.tensor_map_acquire(target)
        hopper.tma_store(target, row, column, tile, 0)
        hopper.tma_store_wait(0)


@pytest.mark.parametrize("swizzle", [True, False])
@pytest.mark.parametrize(
    ("row", "column", "columns"), [(0, 0, 128), (2, 8, 128), (15, 96, 120), (15, 96, 117), (30, 0, 128)]
)
def test_tma_stores_up_to_the_edges_in_whole_chunks(device, swizzle, row, column, columns):
    box = np.arange(1, 11 * 64 + 1, dtype=np.float16).reshape(11, 64)
    whole, expected = cuda.to_device(np.zeros((20, 128), np.float16)), np.zeros((64, 256), np.float16)
    data = cuda.to_device((swizzled(box) if swizzle else box.view(np.uint8)).ravel())
    store_box[1, 64](data, hopper.tensor_map(whole[:, :columns], 11, swizzle=swizzle), row, column)
    expected[row : row + 11, column : column + 64] = box
    expected[:, columns + -columns % 8 :] = 0
    np.testing.assert_array_equal(whole.copy_to_host(), expected[:20, :128])


@cuda.jit
def move_box(source, target, from_layer, to_layer, row):
    tile = cuda.shared.array((8, 64), np.float16, alignment=1024)
    full = cuda.shared.array(1, np.uint64)
    hopper.mbarrier_init(full, 0, 1)
    hopper.tensor_map_acquire(source)
    hopper.tensor_map_acquire(target)
    hopper.mbarrier_expect(full, 0, 1024)
    hopper.tma_load_3d(tile, (0, 0), source, from_layer, row, 0, full, 0)
    hopper.mbarrier_wait(full, 0, 0)
    hopper.tma_store_3d(target, to_layer, 4, 0, tile, (0, 0))
    hopper.tma_store_wait(0)


@pytest.mark.parametrize(
    ("from_layer", "to_layer", "row"), [(0, 1, 0), (1, 0, 7), (2, 2, -3), (3, 0, 0), (-1, 1, 0), (0, 3, 0)]
)
def test_a_box_of_a_stack_stays_in_its_layer(device, from_layer, to_layer, row):
    source = np.arange(1, 1921, dtype=np.float16).reshape(3, 10, 64)
    target = cuda.to_device(-np.ones_like(source))
    move_box[1, 1](
        hopper.tensor_map(cuda.to_device(source), 8), hopper.tensor_map(target, 8), from_layer, to_layer, row
    )
    expected = -np.ones((4, 10, 64))
    expected[to_layer, 4:] = np.pad(source, ((1, 1), (8, 8), (0, 0)))[1 + from_layer, 8 + row :][:6]
    np.testing.assert_array_equal(target.copy_to_host(), expected[:3])


def test_a_map_must_have_the_dimensions_of_its_instruction():
    flat, stack = (hopper.TensorMap(np.zeros(shape, np.float16), 8) for shape in ((8, 64), (2, 8, 64)))
    with pytest.raises(gpukit.KernelError, match="needs the map of a 3-D array, not of a 2-D one"):
        gpukit.trace(move_box, 1, 1, flat, stack, 0, 0, 0)
    assert "negative layer" in str(gpukit.trace(move_box, 1, 1, stack, stack, 0, -1, 0).fault)


def test_stmatrix_is_the_reverse_of_ldmatrix(device):
    @cuda.jit
    def store(words, out):
        tile = cuda.shared.array((32, 8), np.uint16, alignment=16)
        t = cuda.threadIdx.x
        hopper.stmatrix(tile, (t, 0), (words[t, 0], words[t, 1], words[t, 2], words[t, 3]))
        cuda.syncwarp()
        for i in range(8):
            out[31 - t, i] = tile[31 - t, i]

    pairs, out = np.arange(256, dtype=np.uint16).reshape(8, 4, 4, 2), cuda.device_array((32, 8), np.uint16)
    store[1, 32](cuda.to_device(pairs.reshape(32, 8).view(np.uint32)), out)
    np.testing.assert_array_equal(out.copy_to_host(), pairs.transpose(2, 0, 1, 3).reshape(32, 8))


@pytest.mark.parametrize("dtype", ["e4m3", "e5m2"])
def test_fp8_is_packed_and_multiplied(device, dtype):
    pack, mma = getattr(ptx, f"pack_{dtype}"), getattr(ptx, f"mma_{dtype}")

    @cuda.jit(device=True)
    def four(x, row, k):
        return pack(x[row, k], x[row, k + 1], x[row, k + 2], x[row, k + 3])

    @cuda.jit
    def product(a, b_t, c, x, packed):
        g, t = cuda.threadIdx.x // 4, cuda.threadIdx.x % 4
        a_part = four(a, g, 4 * t), four(a, g + 8, 4 * t), four(a, g, 4 * t + 16), four(a, g + 8, 4 * t + 16)
        sums = mma(a_part, (four(b_t, g, 4 * t), four(b_t, g, 4 * t + 16)), (1, 1, 1, 1))
        c[g, 2 * t], c[g, 2 * t + 1], c[g + 8, 2 * t], c[g + 8, 2 * t + 1] = sums
        packed[cuda.threadIdx.x] = four(x, cuda.threadIdx.x, 0)

    random, largest = np.random.default_rng(0), float(ml_dtypes.finfo(TYPES[dtype]).max)
    a, b_t = (random.integers(-4, 5, (rows, 32)).astype(np.float32) for rows in (16, 8))
    x = (random.normal(size=(32, 4)) * 2.0 ** random.integers(-18, 18, (32, 4))).astype(np.float32)
    x[:2] = [np.inf, -np.inf, np.nan, -0.0], [1.0625, 1.125, 1.1875, 1.375]
    c, packed = cuda.device_array((16, 8), np.float32), cuda.device_array(32, np.uint32)
    product[1, 32](*map(cuda.to_device, (a, b_t)), c, cuda.to_device(x), packed)
    np.testing.assert_array_equal(c.copy_to_host(), a @ b_t.T + 1)
    expected = np.where(np.isnan(x), 0x7F, x.clip(-largest, largest).astype(TYPES[dtype]).view(np.uint8))
    np.testing.assert_array_equal(packed.copy_to_host().view(np.uint8), expected.ravel())


def test_ex2(device):
    @cuda.jit
    def powers(x):
        x[cuda.threadIdx.x] = ptx.ex2(x[cuda.threadIdx.x])

    x = np.array([*np.linspace(-125, 127, 27), 0, -130, -np.inf, 128, np.nan], np.float32)
    on_device = cuda.to_device(x)
    powers[1, 32](on_device)
    expected = [*np.exp2(x[:27].astype(float)), 1, 0, 0, np.inf, np.nan]
    np.testing.assert_allclose(on_device.copy_to_host(), expected, rtol=2.0**-22)


def test_named_barriers_and_registers_pass_between_warpgroups(device):
    @cuda.jit(launch_bounds=(384, 1))
    def relay(out):
        box = cuda.shared.array(128, np.int32)
        group, t = cuda.shfl_sync(-1, cuda.threadIdx.x // 128, 0), cuda.threadIdx.x % 128
        if group == 2:
            hopper.release_registers(40)
            for lap in range(3):
                box[t] = 1000 * lap + t
                ptx.bar_arrive(1, 256)
                ptx.bar_sync(2, 256)
        elif group == 0:
            hopper.release_registers(64)
            for lap in range(3):
                ptx.bar_sync(1, 256)
                out[lap, t] = box[127 - t]
                ptx.bar_arrive(2, 256)

    out = cuda.device_array((3, 128), np.int32)
    relay[1, 384](out)
    np.testing.assert_array_equal(out.copy_to_host(), 1000 * np.arange(3)[:, None] + np.arange(128)[::-1])


def test_tma_and_wgmma_are_in_the_account():
    shape = 128, "f16", "shared", "row-major"
    a, b = matrices(shape, np.ones)
    maps = hopper.TensorMap(a, 64), a.view(np.uint32), hopper.TensorMap(b, 64)
    counters = gpukit.trace(product_kernel(*shape), 1, 128, *maps, np.empty((64, 128), np.float32)).counters
    assert counters["tma_bytes_loaded"] == counters["distinct_bytes_loaded"] == a.nbytes + b.nbytes
    assert counters["global_load_sectors"] == (a.nbytes + b.nbytes) // 32
    assert (counters["tensor_core_operations"], counters["tensor_core_instructions"]) == (2 * 64 * 128 * 64, 4 * 4)
    assert counters["shared_load_wavefronts"] == counters["shared_store_wavefronts"] == (a.nbytes + b.nbytes) // 128


def test_bad_maps_and_shapes_are_named():
    matrix = cuda.to_device(np.zeros((8, 64), np.float16))
    for call, words in [
        (lambda: hopper.tensor_map(np.zeros((8, 64), np.float16), 8), "needs a device array"),
        (lambda: hopper.tensor_map(matrix[0], 8), "two or three dimensions"),
        (lambda: hopper.tensor_map(matrix[:, 1:], 8), "multiple of 16 bytes"),
        (lambda: hopper.tensor_map(matrix, 257), "1 to 256 rows"),
        (lambda: hopper.wgmma(100), "multiple of 8"),
        (lambda: hopper.wgmma(64, np.float16), "one of 'f16'"),
        (lambda: hopper.wgmma(64, "e4m3"), "cannot transpose B"),
    ]:
        with pytest.raises(GpukitError, match=words):
            call()


@pytest.mark.compiler
@pytest.mark.parametrize(
    "shape", [(24, "bf16", "registers", "row-major"), (8, "e4m3", "shared", "column-major")], ids=str
)
def test_the_real_compiler_takes_it(shape):
    described = hopper.TensorMap(np.zeros((64, 64), np.float16), 64)
    arguments = described, np.zeros((1, 1), np.uint32), described, np.zeros((1, 1), np.float32)
    listing = ptx.inspect(product_kernel(*shape), *arguments, compute_capability=(9, 0))
    assert (f"m64n{shape[0]}k" in listing.ptx, listing.stack_bytes) == (True, 0)
