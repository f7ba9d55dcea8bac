"""Each attention rung against float64: on the engine everywhere, and on a GPU where there is one.

On a GPU, `-k memcheck` runs every rung under compute-sanitizer.
"""

import itertools
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import gpukit
from gpukit import backend, cuda, ptx
from gpukit.errors import GpukitError
from gpukit.hardware import numpy_dtype
from gpukit.kernels import ATTENTION_LADDER, AttentionRung, attention, attention_rung
from gpukit.kernels.attention_ladder import _operands, _unfused

NAMES = [found.name for found in ATTENTION_LADDER]
NUMBA = [name for name in NAMES if name != "cuTile"]
EPSILON = {"float16": 2.0**-10, "bfloat16": 2.0**-7}
VARIANTS = list(itertools.product(EPSILON, (64, 128), (False, True)))

pytestmark = pytest.mark.filterwarnings("error::gpukit.KernelWarning")


def inputs(shape, dtype="float16"):
    random = np.random.default_rng(shape)
    return [random.standard_normal(shape, np.float32).astype(numpy_dtype(dtype)) for _ in range(3)]


def to_device(array):
    return cuda.to_device(array.view(np.uint16)).view(array.dtype)


def to_host(array):
    return array.view(np.uint16).copy_to_host().view(array.dtype)


def assert_is_attention(out, q, k, v, causal=False):
    """Allows for rounding each weight, and the result."""
    epsilon = EPSILON[out.dtype.name]
    out, q, k, v = (each.astype(np.float64) for each in (out, q, k, v))
    scores = q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])
    if causal:
        scores = np.where(np.tri(q.shape[-2], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    bound = 2 * epsilon * (np.sqrt(weights**2 @ v**2) + abs(weights @ v)) + 2.0**-20
    np.testing.assert_array_less(np.nan_to_num(abs(out - weights @ v) / bound, nan=np.inf), 1)


def run(rung, q, k, v, causal):
    """The output lies between two guards, which must stay as they are, and so must the inputs."""
    on_device = [to_device(each) for each in (q, k, v)]
    guarded = to_device(np.full((3, *q.shape), np.nan, q.dtype))
    rung(*on_device, guarded[1], causal=causal)
    before, out, after = to_host(guarded)
    assert np.isnan(before).all() and np.isnan(after).all()
    assert all(to_host(one).tobytes() == other.tobytes() for one, other in zip(on_device, (q, k, v), strict=True))
    return out


def check(rung, shape, dtype, causal):
    q, k, v = inputs(shape, dtype)
    assert_is_attention(run(rung, q, k, v, causal), q, k, v, causal)


def check_hard_heads(rung, length, dtype, head_size, causal):
    """The first head's logits run to ±30,000, and all of one row's are under −10,000. The second head is NaN."""
    q, k, v = inputs((3, length, head_size), dtype)
    q[0], k[0] = np.rint(q[0] * 8) * 4, np.rint(k[0] * 8) * 4  # So that float32 holds their products exactly.
    k[0, :, :16], q[0, ::3, :16], q[0, 1::3, :16] = 128, -128, 128
    q[1] = k[1] = v[1] = np.nan
    out = run(rung, q, k, v, causal)
    assert_is_attention(out[::2], q[::2], k[::2], v[::2], causal)
    assert np.isnan(out[1]).all()
    if causal:  # The first query sees one key.
        assert (out[::2, 0] == v[::2, 0]).all()


def needing(name):
    if need := attention_rung(name).unmet_need(backend.gpu().compute_capability):
        pytest.skip(need)
    return attention_rung(name)


# Between them, these have each type, head size and mask. A GPU runs every combination.
@pytest.mark.parametrize(("dtype", "head_size", "causal"), [("float16", 128, False), ("bfloat16", 64, True)])
@pytest.mark.parametrize("name", NAMES)
def test_on_the_engine(name, dtype, head_size, causal):
    is_slow = name in ("unfused", "online softmax")
    with gpukit.on_engine():
        check_hard_heads(attention_rung(name), 67 if is_slow else 261, dtype, head_size, causal)
        check(attention_rung(name), (1, 5, 1, head_size), dtype, causal)


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "head_size", "causal"), VARIANTS)
@pytest.mark.parametrize("name", NAMES)
def test_on_a_gpu(name, dtype, head_size, causal):
    rung = needing(name)
    # The last has more tiles than a GPU has room for at once.
    for shape in [(1,), (3, 2), (2, 3, 63), (2, 128), (5, 129), (1, 2, 353), (1, 1024), (1, 1301), (7, 23, 200)]:
        check(rung, (*shape, head_size), dtype, causal)
    check_hard_heads(rung, 67, dtype, head_size, causal)
    check_hard_heads(rung, 777, dtype, head_size, causal)


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_more_heads_than_a_grid_is_high_and_more_elements_than_32_bits_count(name):
    rung, heads, length = needing(name), 2**17 + 3, 130
    if cuda.current_context().get_memory_info().free < 20 * 2**30:
        pytest.skip("needs 20 GiB on the GPU")
    # One head is repeated, but for the last. K and V are Q.
    first, last, _ = inputs((length, 128))
    q, out = (cuda.device_array((heads, length, 128), np.float16) for _ in range(2))
    repeat[heads, 256](q.reshape(heads, -1), cuda.to_device(first.ravel()))
    q[heads - 1].copy_to_device(last)
    rung(q, q, q, out, causal=True)
    for head in (0, 65534, 65535, 2**31 // first.size, heads - 2):
        assert_is_attention(out[head].copy_to_host(), first, first, first, causal=True)
    assert_is_attention(out[heads - 1].copy_to_host(), last, last, last, causal=True)


@cuda.jit
def repeat(rows, row):
    for i in range(cuda.threadIdx.x, row.size, cuda.blockDim.x):
        rows[cuda.blockIdx.x, i] = row[i]


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_memcheck(name):
    needing(name)
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    command = ["compute-sanitizer", "--error-exitcode=1", "--report-api-errors=no", sys.executable, __file__, name]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    )
    assert done.returncode == 0 and "ERROR SUMMARY: 0 errors" in done.stdout, done.stdout + done.stderr


def for_memcheck(rung):
    """Each array is an allocation of its own, so that a step past its end is seen."""
    for (dtype, head_size, causal), length in itertools.product([VARIANTS[2], VARIANTS[5]], (1, 131, 300)):
        q, k, v = inputs((3, length, head_size), dtype)
        out = to_device(np.zeros_like(q))
        rung(*map(to_device, (q, k, v)), out, causal)
        assert_is_attention(to_host(out), q, k, v, causal)


# The frame is the same for every rung, so one that is quick on the engine stands for them.


@pytest.fixture
def rung():
    return attention_rung("cuTile") if backend.gpu() is None else attention_rung("online softmax")


def view_of(array, view):
    """The same view of a device array as `view` is of the host's copy."""
    start = array.__cuda_array_interface__["data"][0] + view.ctypes.data - view.base.ctypes.data
    interface = {"data": (start, False), "shape": view.shape, "strides": view.strides, "typestr": "<f2", "version": 3}
    return cuda.from_cuda_array_interface(interface, array)


@pytest.mark.parametrize(
    "viewed",
    [
        lambda flat: flat[:1920].reshape(2, 5, 3, 64).transpose(0, 2, 1, 3),
        lambda flat: flat[4:324].reshape(5, 64),
        lambda flat: flat[1:961].reshape(3, 5, 64),
        lambda flat: flat[:1920].reshape(3, 5, 128)[:, :, ::2],
        lambda flat: flat[:320].reshape(64, 5).T,
        lambda flat: flat[:1920].reshape(2, 3, 5, 64)[::-1, :, ::-1],
    ],
    ids=["transposed", "8 bytes off", "2 bytes off", "gaps", "column-major", "backwards"],
)
def test_views_are_copied_in_and_out_at_each_call(rung, viewed):
    q, k, v = (each.copy() for each in inputs((2000,)))
    out = np.full(2000, np.nan, np.float16)
    on_device = [cuda.to_device(each) for each in (np.zeros_like(q), k, v, out)]
    launch = rung.prepare(*map(view_of, on_device, map(viewed, (q, k, v, out))))
    on_device[0].copy_to_device(q)
    launch()
    on_device[3].copy_to_host(out)
    assert_is_attention(*map(viewed, (out, q, k, v)))
    assert np.count_nonzero(~np.isnan(out)) == viewed(out).size


def test_keys_that_heads_share_may_be_the_values_too(rung):
    q, k = inputs((3, 5, 64))[0], inputs((5, 64))[0].copy()
    spread = np.lib.stride_tricks.as_strided(k, q.shape, (0, *k.strides))
    shared = view_of(
        cuda.to_device(k), SimpleNamespace(**{n: getattr(spread, n) for n in ("ctypes", "shape", "strides")}, base=k)
    )
    out = cuda.device_array_like(q)
    rung(cuda.to_device(q), shared, shared, out)
    assert_is_attention(out.copy_to_host(), q, spread, spread)
    with pytest.raises(GpukitError, match="out overlaps itself"):
        rung(out, out, out, shared)


@pytest.mark.parametrize(("limit", "value"), [("_MOST_HEADS", 2), ("_MOST_ELEMENTS", 2 * 3 * 64 + 1)])
def test_heads_that_one_launch_cannot_take_go_in_several(rung, limit, value, monkeypatch):
    monkeypatch.setattr(_operands, limit, value)
    prepare, given = rung._module.prepare, []
    monkeypatch.setattr(rung._module, "prepare", lambda q, *more: given.append(len(q)) or prepare(q, *more))
    check(rung, (1, 5, 3, 64), "float16", False)
    assert given == [2, 2, 1]


def test_the_unfused_rung_keeps_within_memory(monkeypatch):
    with gpukit.on_engine():
        memory = SimpleNamespace(total=2 * _unfused.MEMORY_SHARE * 4 * 64 * 64)
        monkeypatch.setattr(type(cuda.current_context()), "get_memory_info", lambda self: memory)
        check(attention_rung("unfused"), (3, 2, 64), "bfloat16", True)
        with pytest.raises(GpukitError, match="At length 400, one head's scores take"):
            check(attention_rung("unfused"), (400, 64), "bfloat16", True)


@pytest.mark.parametrize("shape", [(0, 2, 3, 64), (2, 0, 3, 64), (2, 0, 128)], ids=str)
def test_empty_arrays_launch_nothing(shape, monkeypatch):
    monkeypatch.setattr(AttentionRung, "_module", None)
    empty = cuda.device_array(shape, np.float16)
    assert attention(empty, empty, empty, empty) is None


@pytest.mark.parametrize("dtype", EPSILON)
def test_tensors_as_a_model_has_them(rung, dtype):
    torch = pytest.importorskip("torch")
    if backend.gpu() and not torch.cuda.is_available():
        pytest.skip("needs PyTorch with CUDA")
    options = {"dtype": getattr(torch, dtype), "device": "cuda" if backend.gpu() else "cpu"}
    projected = torch.randn(2, 9, 3, 2, 64, generator=torch.manual_seed(0)).to(**options).requires_grad_()
    q, k, v = (each.transpose(1, 2) for each in projected.unbind(2))
    out = torch.empty_like(q)
    rung(q, k, v, out, causal=True)
    on_host = (each.detach().float().cpu().numpy().astype(numpy_dtype(dtype)) for each in (out, q, k, v))
    assert_is_attention(*on_host, causal=True)


@pytest.mark.gpu
def test_cupy_arrays_and_a_tensor_on_the_host():
    cupy, torch = pytest.importorskip("cupy"), pytest.importorskip("torch")
    q, k, v = inputs((2, 70, 64))
    out = cupy.empty(q.shape, q.dtype)
    attention(cupy.asarray(q), cupy.asarray(k[:, ::-1])[:, ::-1], cupy.asarray(v), out)
    assert_is_attention(out.get(), q, k, v)
    with pytest.raises(GpukitError, match="q must be a device array, but this Tensor is on the host"):
        attention(torch.from_numpy(q), out, out, out)


def test_bad_arguments_are_named():
    def empty(*shape, dtype="float16"):
        return cuda.device_array(shape, numpy_dtype(dtype))

    q, out, both = empty(2, 3, 64), empty(2, 3, 64), empty(3, 3, 64)
    for arguments, message in [
        ((np.zeros(q.shape, q.dtype), q, q, out), "q must be a device array, but this ndarray is on the host"),
        ((q, q, q, None), "out must be a device array"),
        ((q, empty(2, 3, 64, dtype="float32"), q, out), "float16 or bfloat16, but k is of float32"),
        ((q, q, empty(2, 3, 64, dtype="uint16"), out), "float16 or bfloat16, but v is of uint16"),
        ((q, q, q, empty(2, 3, 64, dtype="bfloat16")), "one type, but q is float16 and out is bfloat16"),
        ((q, empty(2, 4, 64), q, out), r"one shape, but q has \(2, 3, 64\) and k has \(2, 4, 64\)"),
        ([empty(64)] * 4, r"q has shape \(64,\), but must be \(batch, heads, length, head size\)"),
        ([empty(1, 1, 1, 1, 64)] * 4, "q has shape"),
        ([empty(3, 96)] * 4, "must be 64 or 128, not 96"),
        ([empty(0, 2**25, 64)] * 4, "The length is 33554432, but can be at most 33554431"),
        ((q, q, out, out), "out must not be v or overlap it"),
        ((q, both[:2], q, both[1:]), "out must not be k or overlap it"),
    ]:
        with pytest.raises(GpukitError, match=message):
            attention(*arguments)
    with pytest.raises(GpukitError, match="causal is True or False, not a ndarray"):
        attention(q, q, q, out, causal=np.tri(3))
    with pytest.raises(GpukitError, match=r"no attention rung 'naive'.*online softmax"):
        attention_rung("naive")
    with pytest.raises(GpukitError, match="not 'FP16' and 128"):
        attention_rung("mma").inspect(dtype="FP16")


@pytest.mark.parametrize(
    ("capability", "best"), [((7, 5), "online softmax"), ((8, 6), "mma"), ((9, 0), NUMBA[-1]), ((12, 0), "mma")]
)
def test_attention_takes_the_best_numba_rung_that_the_gpu_can_run(capability, best, monkeypatch):
    called = []
    monkeypatch.setattr(backend, "gpu", lambda: backend.Gpu("Test GPU", capability))
    monkeypatch.setattr(backend, "has_compiler", lambda: False)
    monkeypatch.setattr(AttentionRung, "__call__", lambda self, *arguments: called.append((self.name, *arguments)))
    attention(*"qkvo", causal=True)
    assert called == [(best, *"qkvo", True)]


@pytest.mark.compiler
@pytest.mark.parametrize("name", [*NUMBA[:3], NUMBA[-1]])  # The last is made of the other Hopper rungs' parts.
def test_compiles_for_the_oldest_gpu_that_it_names_with_its_arrays_in_registers(name):
    rung = attention_rung(name)
    capability = rung.only_capability or max(rung.least_capability, (7, 5))
    listing = rung.inspect(compute_capability=capability, dtype="bf16", head_size=64, causal=True)
    assert (listing.spill_bytes, listing.stack_bytes) == (0, 0)
    assert not ptx.missing_instructions(rung.kernel, capability)


if __name__ == "__main__":
    for_memcheck(attention_rung(sys.argv[1]))
