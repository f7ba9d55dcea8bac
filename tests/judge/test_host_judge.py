"""Host code that calls cuBLAS: what the judge believes, counts and recognises."""

import json
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

from gpukit import Budget, Case, Exercise, Output, cublas, cuda
from gpukit.course import EXERCISES
from gpukit.course._cublas_products import cublas_product
from gpukit.judge import HostCase, capture, judge, question
from gpukit.judge._host_arrays import is_conversion

KINDS = {"float16": "CUDA_R_16F", "bfloat16": "CUDA_R_16BF", "float32": "CUDA_R_32F"}


def gemm(a, b, inputs=np.float16, output=np.float32, compute="32F"):
    (m, k), n = a.shape, b.shape[1]
    first, second = ((cuda.to_device(x.astype(inputs)), KINDS[np.dtype(inputs).name], x.shape[1]) for x in (b, a))
    c = cuda.device_array((m, n), output)
    cublas.gemm_ex("N", "N", n, m, k, 1, *first, *second, 0, c, KINDS[c.dtype.name], n, f"CUBLAS_COMPUTE_{compute}")
    return c.copy_to_host()


def verdict(answer, *, scale=1, inputs="FP32", budgets=()):
    """The inputs are exact in FP16, unless they are scaled out of its range."""

    def cases(rng):
        a, b = (rng.uniform(-1, 1, shape).astype(np.float16).astype(np.float32) for shape in ((5, 96), (96, 7)))
        yield Case(scale * a, b, returns=cublas_product(scale * a, b, inputs=inputs), budgets=budgets)

    exercise = Exercise("answer", cases, kind="host")
    return judge(exercise, json.loads(json.dumps(capture(question(exercise, 0), answer))), 0)


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        (lambda a, b: gemm(a, b), {}),
        (lambda a, b: gemm(a, b).astype(np.float64), {}),
        (lambda a, b: gemm(b.T.copy(), a.T.copy()).T, {}),
        (lambda a, b: gemm(a, b, ml_dtypes.bfloat16), {"inputs": "BF16"}),
        (lambda a, b: gemm(a / abs(a).max(), b) * abs(a).max(), {"scale": 1e6, "inputs": "FP16"}),
        (lambda a, b: gemm(np.pad(a, ((0, 3), (0, 8))), np.pad(b, ((0, 8), (0, 1))))[:5, :7], {}),
        (lambda a, b: np.zeros((5, 7)), {"scale": 0}),
    ],
    ids=["converted", "converted back", "transposed", "bfloat16", "scaled", "padded", "zeros at once"],
)
def test_the_host_may_convert_transpose_scale_and_pad(answer, options):
    assert verdict(answer, **options).status == "passed"


@pytest.mark.parametrize(
    "answer",
    [
        lambda a, b: gemm(a @ b, np.eye(7), np.float32),
        lambda a, b: (gemm(a, b, output=np.float16), a @ b)[1],
        lambda a, b: gemm(np.hstack([a, a @ b]), np.eye(103)[:, 96:], np.float32),
    ],
    ids=["uploaded", "returned in place of a coarser result", "in the padding"],
)
def test_numpys_product_is_not_believed(answer):
    assert verdict(answer).kind == "wrong-kind"


def test_one_changed_element_is_no_conversion():
    old = np.linspace(1, 2, 50, dtype=np.float32)
    new = (3 * old).astype(np.float16)
    assert is_conversion(new, old)
    new[7] *= 1.01
    assert not is_conversion(new, old)


@pytest.mark.parametrize(
    ("answer", "options", "cause"),
    [
        (lambda a, b: gemm(a, b, output=np.float16, compute="16F"), {}, "sums were kept in FP16"),
        (lambda a, b: gemm(a, b, output=np.float16), {}, "result was rounded to FP16"),
        (lambda a, b: gemm(a, b, ml_dtypes.bfloat16), {}, "too few bits"),
        (lambda a, b: gemm(a, b, output=np.float16), {"scale": 2**15}, "overflowed"),
        (lambda a, b: gemm(a, b), {"scale": 2**20}, "overflowed"),
        (lambda a, b: gemm(a, b).T, {}, "the transpose of the right one"),
        (lambda a, b: gemm(a, -b), {}, ""),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_mistake_is_recognised_from_the_result(answer, options, cause):
    found = verdict(answer, **options)
    assert found.kind == "wrong-result"
    assert cause in found._cause if cause else not found._cause


@pytest.mark.parametrize(
    ("options", "counted"),
    [
        ({"inputs": np.float32}, {"fp32"}),
        ({"inputs": np.float32, "compute": "32F_FAST_TF32"}, {"tf32"}),
        ({"inputs": ml_dtypes.bfloat16}, {"bf16"}),
        ({}, {"fp16"}),
        ({"output": np.float16, "compute": "16F"}, {"fp16", "fp16_sum"}),
    ],
)
def test_calls_are_counted_by_precision(options, counted):
    for name in ("fp64", "fp32", "tf32", "bf16", "fp16", "fp16_sum"):
        budget = Budget(f"cublas_{name}_calls", at_most=0)
        found = verdict(lambda a, b: gemm(a, b, **options), inputs="BF16", budgets=[budget])
        assert found.status == ("over-budget" if name in counted else "passed")


JUDGE = """
import json, sys
from gpukit.judge import judge
knows_ptx = "gpukit.ptx" in sys.modules
from gpukit.course import EXERCISES
print(knows_ptx, judge(EXERCISES["cublas_matmul"], json.load(sys.stdin), 5).status)
"""


def test_a_fresh_process_can_judge():
    captured = capture(question(EXERCISES["cublas_matmul"], 5), lambda a, b: gemm(a, b, np.float32))
    done = subprocess.run([sys.executable, "-c", JUDGE], input=json.dumps(captured), capture_output=True, text=True)
    assert done.stdout.split() == ["True", "passed"], done.stderr


@cuda.jit
def negate(x):
    x[cuda.grid(1)] *= -1


def in_halves(x, out, *, waits=True, second_half_on_host=False):
    stream = cuda.stream()
    for part in (slice(3, 6), slice(0, 3)):
        d_part = cuda.to_device(x[part] if part.start else x[part].copy(), stream)
        negate[1, 3, stream](d_part)
        d_part.copy_to_host(out[part], stream)
    if waits:
        stream.synchronize()
    if second_half_on_host:
        out[3:] = 0
    return out


@pytest.mark.parametrize(
    ("answer", "ending", "kind"),
    [
        (lambda x, out: in_halves(x, out), -1, None),
        (lambda x, out: in_halves(x, out, waits=False), -1, "race"),
        (lambda x, out: in_halves(x, out, second_half_on_host=True), 0, "wrong-kind"),
    ],
)
def test_a_result_may_come_back_to_pinned_memory_in_chunks(answer, ending, kind):
    x, pageable = np.arange(1.0, 7.0), []

    def checker(calls):
        pageable.extend(call["pageable"] for call in calls if "from" in call)

    right = x * np.repeat([-1, ending], 3)
    case = HostCase(x, np.zeros(6), returns=Output(right), checker=checker, may_change_inputs=True)
    exercise = Exercise("answer", lambda _: [case], kind="host")
    assert judge(exercise, json.loads(json.dumps(capture(question(exercise, 0), answer))), 0).kind == kind
    assert pageable == ([] if kind else [False, False, True, False])
