"""`matmul`, and each kernel that it can choose: on the engine everywhere, and on a GPU where there is one."""

import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import gpukit
from gpukit import backend, cuda, ptx
from gpukit.errors import GpukitError
from gpukit.kernels import _tuned, matmul, prepare_matmul, rung
from gpukit.kernels._tuned import _fp16, _fp32, _plan
from gpukit.kernels._tuned._costs import FP16_TILES, FP32_TILES

TILES = [*FP16_TILES, *FP32_TILES]
DTYPES = [np.float32, np.float16]

pytestmark = pytest.mark.filterwarnings("error::gpukit.KernelWarning")


def label(tile):
    return "-".join(map(str, ["FP16" if isinstance(tile, _fp16.Tile) else "FP32", *tile]))


def family_of(tile):
    return (_fp16, np.float16) if isinstance(tile, _fp16.Tile) else (_fp32, np.float32)


def random_matrices(dtype, m, n, k):
    random = np.random.default_rng([m, n, k])
    a, b = (random.uniform(-1, 1, shape).astype(dtype) for shape in ((m, k), (k, n)))
    return a, b, np.full((m, n), np.nan, dtype)


def assert_is_product(c, a, b):
    """Allows for sums in float32, and one rounding to C's type."""
    a, b, rounding = a.astype(np.float64), b.astype(np.float64), np.finfo(c.dtype)
    bound = 16 * np.finfo(np.float32).eps * (abs(a) @ abs(b)) + rounding.eps * abs(a @ b) + rounding.smallest_subnormal
    assert (abs(c - a @ b) <= bound).all()


def check(product, dtype, m, n, k):
    a, b, c = random_matrices(dtype, m, n, k)
    on_device = [cuda.to_device(matrix) for matrix in (a, b, c)]
    product(*on_device)
    assert_is_product(on_device[2].copy_to_host(), a, b)


def check_tile(tile, splits, m, n, k):
    family, dtype = family_of(tile)
    check(lambda *arrays: family.prepare(tile, splits, *arrays)(), dtype, m, n, k)


def shorter(tile):
    return tile._replace(rows=tile.rows - 48) if tile in FP16_TILES else tile


@pytest.mark.parametrize("tile", TILES, ids=label)
def test_each_tile_on_the_engine(tile, monkeypatch):
    """Ragged every way. With two SMs, an FP16 block stays for several tiles, and so goes round its ring."""
    steps = tile.stages // 2 + 1 if tile in FP16_TILES else 3
    with gpukit.on_engine():
        monkeypatch.setattr(type(cuda.get_current_device()), "MULTIPROCESSOR_COUNT", 2)
        check_tile(tile, 1, tile.rows + 3, tile.cols + 8, steps * tile.depth - 8)
        check_tile(shorter(tile), 2, 21, 24, 2 * tile.depth + 8)
        if tile in FP16_TILES:
            check_tile(shorter(tile), 1, tile.rows, 8, 8)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(1, 1, 1), (35, 67, 19), (0, 3, 4), (3, 0, 4), (3, 4, 0), (5, 8, 4)], ids=str)
def test_any_size(dtype, shape):
    check(matmul, dtype, *shape)


@pytest.mark.parametrize(("precision", "dtype", "k"), [("FP32", np.float32, 1201), ("FP16", np.float16, 6001)])
def test_a_long_k_is_split_and_gives_the_same_bits_each_time(precision, dtype, k):
    assert _plan.plan_for(precision, 3, 5, k).scratch_bytes
    a, b, c = random_matrices(dtype, 3, 5, k)
    on_device = [cuda.to_device(matrix) for matrix in (a, b, c)]
    launch, results = prepare_matmul(*on_device), []
    for _ in range(2):
        on_device[2].copy_to_device(c)
        launch()
        results.append(on_device[2].copy_to_host())
    assert_is_product(results[0], a, b)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("dtype", DTYPES)
def test_views_that_are_misaligned_or_strided(dtype):
    a, b, c = random_matrices(dtype, 8, 16, 8)
    shifted_a = cuda.to_device(np.insert(a.ravel(), 0, 0))[1:].reshape(a.shape)
    c = cuda.to_device(np.asfortranarray(c))
    matmul(shifted_a, cuda.to_device(np.hstack([b, b]))[:, :16], c)
    assert_is_product(c.copy_to_host(), a, b)

    row = cuda.device_array((1, 16), dtype)  # One row is contiguous, whatever its stride.
    matmul(cuda.to_device(np.hstack([a, a[:, :1]]))[:1, :8], cuda.to_device(b), row)
    assert_is_product(row.copy_to_host(), a[:1], b)


def test_an_infinity_stays_in_its_row():
    """Past an edge the FP32 kernel fetches other values again, and must not multiply them by the zeros outside K."""
    a, b, c = np.ones((3, 12), np.float32), np.ones((12, 4), np.float32), cuda.device_array((3, 4), np.float32)
    a[1, -1] = a[1, 0] = np.inf
    matmul(cuda.to_device(a), cuda.to_device(b), c)
    assert c.copy_to_host().tolist() == [[12] * 4, [np.inf] * 4, [12] * 4]


def lent(array, **changes):
    return SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__ | changes, owner=array)


def test_anything_with_the_cuda_array_interface():
    check(lambda *arrays: matmul(*map(lent, arrays)), np.float32, 3, 4, 8)


def test_bad_arguments_are_named():
    a, b, c = (cuda.to_device(matrix) for matrix in random_matrices(np.float32, 2, 3, 4))
    square = cuda.to_device(np.eye(2, dtype=np.float32))
    for matrices, message in [
        ((b, a, c), r"M×K, K×N and M×N, not \(4, 3\), \(2, 4\) and \(2, 3\)"),
        ((a, b, c.copy_to_host()), "c must be a device array, but this ndarray is on the host"),
        ((None, b, c), "a must be a device array"),
        ((a, cuda.to_device(np.ones((4, 3))), c), "float32 or float16, but b is of float64"),
        ((a, b, cuda.device_array((2, 3), np.float16)), "one type, but they are float32, float32 and float16"),
        ((a.ravel(), b, c), r"2-D arrays, but a has shape \(8,\)"),
        ((square, square, square), "c must not be a or b"),
        ((square, b[:2, :2], b[1:3, 1:]), "c must not be a or b, or overlap"),
        ((a, b, lent(c, strides=(0, 4))), "c overlaps itself"),
    ]:
        with pytest.raises(GpukitError, match=message):
            matmul(*matrices)


@pytest.mark.parametrize(
    ("capability", "dtype", "name"),
    [
        ((7, 5), np.float32, "vector loads"),
        ((7, 5), np.float16, "vector loads"),
        ((12, 0), np.float16, "pipelined mma"),
    ],
)
def test_another_gpu_gets_a_kernel_that_it_can_run(capability, dtype, name, monkeypatch):
    module, calls = rung(name)._module, []
    monkeypatch.setattr(_plan, "backend", SimpleNamespace(gpu=lambda: backend.Gpu("Other", capability)))
    monkeypatch.setattr(module, "prepare", lambda *arrays, real=module.prepare: calls.append(name) or real(*arrays))
    with gpukit.on_engine():
        check(matmul, dtype, 5, 7, 9)
    assert calls == [name]


def test_each_fp32_tile_fits_any_gpu_that_has_cp_async():
    assert max(tile.shared_bytes for tile in FP32_TILES) <= 99 * 1024


@pytest.mark.parametrize("precision", ["FP32", "FP16"])
def test_the_choice_keeps_the_sms_busy_and_leaves_no_part_of_k_empty(precision):
    for m, n, k in [(512,) * 3, (1024,) * 3, (1280,) * 3, (8192,) * 3, (64, 8192, 8192), (256, 256, 16384)]:
        choices = sorted(_plan.choices(precision, m, n, k, 132))
        _, tile, splits = choices[0]
        assert splits * m * n / (tile.rows * tile.cols) >= 64
        assert m < 8192 or (tile.rows * tile.cols >= 128 * 192 and splits == 1)
        for _, tile, splits in choices:
            assert (splits - 1) * -(-k // (splits * tile.depth)) * tile.depth < k


def inspect(tile):
    with gpukit.on_engine():
        family, dtype = family_of(tile)
        launch = family.prepare(tile, 1, *(cuda.device_array((8, 8), dtype) for _ in "abc"))
    return ptx.inspect(launch.kernel, *launch.args, compute_capability=(9, 0))


@pytest.mark.compiler
@pytest.mark.parametrize("tile", [FP16_TILES[-1], list(FP32_TILES)[-1]], ids=label)
def test_the_largest_tiles_compile_with_everything_in_registers(tile):
    assert inspect(tile).stack_bytes == 0


@pytest.mark.gpu
@pytest.mark.parametrize("tile", TILES, ids=label)
def test_each_tile_on_a_gpu(tile):
    if need := rung("wgmma" if tile in FP16_TILES else "warp tiles").unmet_need(backend.gpu().compute_capability):
        pytest.skip(need)
    for splits, *shape in [(1, 1, 8, 8), (1, 2305, 2056, 200), (3, 131, 264, 18 * 64 - 8), (10, 300, 8, 20 * 64)]:
        for each in {tile, shorter(tile)}:
            check_tile(each, splits, *shape)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", DTYPES)
def test_on_a_gpu(dtype):
    for shape in [(512, 512, 512), (1001, 1003, 1005), (17, 4096, 2048), (256, 256, 16384), (2097120, 1, 2)]:
        check(matmul, dtype, *shape)


@pytest.mark.gpu
def test_what_is_kept_between_calls_sees_new_values_and_is_bounded(monkeypatch):
    monkeypatch.setattr(_tuned, "_kept", {})
    a, b, c = random_matrices(np.float32, 3, 5, 7)
    on_device = [cuda.to_device(matrix) for matrix in (np.zeros_like(a), b, c)]
    matmul(*on_device)
    (first,) = _tuned._kept.values()
    on_device[0].copy_to_device(a)
    matmul(*on_device)
    assert list(_tuned._kept.values()) == [first]
    assert_is_product(on_device[2].copy_to_host(), a, b)

    monkeypatch.setattr(_tuned, "_MOST_KEPT_BYTES", first.scratch_bytes)
    matmul(*on_device[:2], cuda.to_device(c))
    assert len(_tuned._kept) == 1
    assert first not in _tuned._kept.values()
    given = weakref.ref(on_device.pop(0))
    gc.collect()
    assert given() is None


@pytest.mark.gpu
def test_tensors_of_pytorch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a build of PyTorch for CUDA")
    a, b, _ = random_matrices(np.float16, 70, 40, 24)
    weights, c = torch.tensor(b.T.copy(), device="cuda", requires_grad=True), torch.empty(70, 40).half().cuda()
    matmul(torch.tensor(a).cuda(), weights.T, c)
    assert_is_product(c.cpu().numpy(), a, b)
    with pytest.raises(GpukitError, match="a must be a device array"):
        matmul(torch.tensor(a), weights.T, c)
    with pytest.raises(GpukitError, match=r"b is of .*bfloat16"):
        matmul(torch.tensor(a).cuda(), weights.T.bfloat16(), c)


@pytest.mark.gpu
def test_arrays_of_cupy_reversed_and_broadcast():
    cupy = pytest.importorskip("cupy")
    a, b, c = random_matrices(np.float32, 70, 40, 24)
    c = cupy.asarray(c)
    matmul(cupy.asarray(a)[::-1], cupy.broadcast_to(cupy.asarray(b[0]), b.shape), c)
    assert_is_product(c.get(), a[::-1], np.broadcast_to(b[0], b.shape))
