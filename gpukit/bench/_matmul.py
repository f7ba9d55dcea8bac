"""The matrix product as a workload, with cuBLAS as its baseline, and the times of its ladder."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit import cuda
from gpukit.bench._recording import Recording
from gpukit.bench._results import FORMAT, Results, Shape, Size, shape_of
from gpukit.bench._timing import require_gpu
from gpukit.bench._workload import Prepare, Workload, check_contenders, preparing, several
from gpukit.cublas import gemm_ex
from gpukit.errors import GpukitError
from gpukit.kernels import DTYPES, LADDER, MatmulRung, prepare_matmul, rung

SUMMARISED = (*((side,) * 3 for side in (512, 1024, 2048, 4096, 8192)), (64, 8192, 8192))
SIZES = (*SUMMARISED, (4001,) * 3)

Matmul = Callable[[Any, Any, Any], object]

_RECORDINGS = Path(__file__).with_name("recordings")
_TUNED = {f"matmul {precision}": precision for precision in DTYPES}
_DATA_TYPES = {"float16": "CUDA_R_16F", "float32": "CUDA_R_32F", "float64": "CUDA_R_64F"}


def cublas_product(a: Any, b: Any, c: Any) -> None:
    """Row-major C = A @ B is column-major Cᵀ = Bᵀ @ Aᵀ, so the operands swap."""
    (m, k), n = a.shape, b.shape[1]
    kind = _DATA_TYPES[a.dtype.name]
    compute_type = "CUBLAS_COMPUTE_64F" if a.dtype == np.float64 else "CUBLAS_COMPUTE_32F"
    gemm_ex("N", "N", n, m, k, 1, b, kind, n, a, kind, k, 0, c, kind, n, compute_type)


def float64_product(a: Any, b: Any) -> Any:
    c = cuda.device_array((a.shape[0], b.shape[1]), np.float64)
    cublas_product(cuda.to_device(a.astype(np.float64)), cuda.to_device(b.astype(np.float64)), c)
    return c


def _inputs(shape: Shape, random: np.random.Generator) -> list[NDArray[np.float32]]:
    """Never zeros: they hide wrong indices, and a GPU multiplies them faster."""
    m, n, k = shape
    return [2 * random.random(sides, np.float32) - 1 for sides in ((m, k), (k, n))]


def _device_bytes(shape: Shape) -> int:
    m, n, k = shape
    return 16 * (m * k + k * n) + 24 * m * n  # Float64 copies for the exact product, and padded ones for the rungs.


MATMUL = Workload(
    inputs=_inputs,
    reference=lambda a, b: (float64_product(a, b), float64_product(np.abs(a), np.abs(b))),
    tolerances={"FP32": 16 * 2.0**-23, "FP16": 2 * 2.0**-10},  # A long sum's drift in FP32, and a few roundings in FP16
    flops=lambda shape: 2 * math.prod(shape),
    device_bytes=_device_bytes,
    baseline_name="cuBLAS",
    baseline=cublas_product,
)


def measure(
    rungs: Iterable[str | MatmulRung] | None = None,
    sizes: Iterable[Size] = SIZES,
    *,
    contenders: Mapping[str, Matmul] | None = None,
    progress: bool = False,
) -> Results:
    """Verifies, then times, the rungs or their names in turns with cuBLAS. By default they are all, and "matmul".

    That name stands for "matmul FP32" and "matmul FP16". A size is N or (M, N, K). A contender is an FP32 product of
    your own: a function that takes row-major device arrays a, b and c, and launches c = a @ b.
    """
    given: list[Any] = [*LADDER, "matmul"] if rungs is None else list(several(rungs))
    tuned = [name for name in _TUNED if name in given or "matmul" in given]
    given = [each for each in given if each not in ("matmul", *tuned)]
    chosen = list(dict.fromkeys(each if isinstance(each, MatmulRung) else rung(each) for each in given))
    shapes = list(dict.fromkeys(shape_of(size, 3) for size in several(sizes)))
    contenders = contenders or {}
    taken = [*(found.name for found in chosen), *tuned, *(f"cuBLAS {each}" for each in DTYPES)]
    check_contenders(contenders, taken, "a, b, c")
    if not shapes or not (chosen or tuned or contenders):
        raise GpukitError("There is nothing to measure: give at least one size, and one rung or contender.")
    gpu = require_gpu()

    skipped = {found.name: need for found in chosen if (need := found.unmet_need(gpu.compute_capability))}
    by_precision: dict[str, dict[str, Prepare]] = {}
    for found in chosen:
        if found.name not in skipped:
            by_precision.setdefault(found.precision, {})[found.name] = found.prepare
    for name in tuned:
        by_precision.setdefault(_TUNED[name], {})[name] = prepare_matmul
    for name, matmul in contenders.items():
        by_precision.setdefault("FP32", {})[name] = preparing(matmul)
    means_over = SUMMARISED if set(SUMMARISED) <= set(shapes) else tuple(shapes)
    summarised = dict.fromkeys(tuned, means_over) if len(shapes) > 1 else {}
    return replace(MATMUL.measure(by_precision, shapes, progress=progress), skipped=skipped, summarised=summarised)


LADDER_RECORDING = Recording(_RECORDINGS / "ladder_h100.json", Results, measure, format=FORMAT)


def recorded(gpu: str = "H100") -> Results:
    """The results that ship with gpukit."""
    files = {path.stem.removeprefix("ladder_").upper(): path for path in sorted(_RECORDINGS.glob("ladder_*.json"))}
    if not isinstance(gpu, str) or gpu.upper() not in files:
        raise GpukitError(f"No results are recorded for {gpu!r}. There are some for: {', '.join(files)}.")
    return Results.load(files[gpu.upper()])
