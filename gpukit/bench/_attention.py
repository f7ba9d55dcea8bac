"""The times of the attention ladder, beside cuDNN and FlashAttention-2."""

import functools
import itertools
import math
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpukit import cuda
from gpukit.bench import _torch_attention
from gpukit.bench._attention_problem import DTYPE_NAMES, AttentionProblem, standard_normal
from gpukit.bench._attention_results import FORMAT, AttentionMeasurement, AttentionResults, case_label
from gpukit.bench._recording import Provenance, Recording
from gpukit.bench._timing import require_gpu, time_in_turns
from gpukit.bench._torch_attention import LIBRARIES, LibraryLaunch
from gpukit.bench._workload import check_contenders, progress_bar, require_memory, several
from gpukit.errors import GpukitError
from gpukit.hardware import numpy_dtype
from gpukit.kernels import ATTENTION_LADDER, HEAD_SIZES, AttentionRung, Launch, attention_rung

LENGTHS = (1024, 4096, 16384)

Attention = Callable[[Any, Any, Any, Any, bool], object]

_SLOW_MS = 10.0  # Tensor Cores do each of the usual cases in less.
_MOST_COMPILERS = 14
_CHILD = "import sys; from gpukit.bench._attention import _compile; _compile(*sys.argv[1:])"


def measure_attention(
    rungs: Iterable[str | AttentionRung] | None = None,
    lengths: Iterable[int] = LENGTHS,
    *,
    contenders: Mapping[str, Attention] | None = None,
    progress: bool = False,
    precision: str = "FP16",
    head_size: int = 128,
    heads: int = 16,
    tokens: int = 16384,
    causal: bool | None = None,
) -> AttentionResults:
    """Verifies, then times, the rungs or their names (all by default) in turns with cuDNN and FlashAttention-2.

    Each length runs on as many sequences as fit in `tokens`: without a mask and with a causal one, unless `causal`
    chooses. A contender is a function that takes q, k, v, out and causal, and launches. The arrays are (batch, heads,
    length, head size).
    """
    given = ATTENTION_LADDER if rungs is None else several(rungs)
    chosen = list(dict.fromkeys(each if isinstance(each, AttentionRung) else attention_rung(each) for each in given))
    lengths = list(dict.fromkeys(_positive("A length", length) for length in several(lengths)))
    heads, tokens, contenders = _positive("heads", heads), _positive("tokens", tokens), contenders or {}
    check_contenders(contenders, [*(found.name for found in chosen), *LIBRARIES], "q, k, v, out, causal")
    if precision not in tuple(DTYPE_NAMES):
        raise GpukitError(f'precision is "FP16" or "BF16", not {precision!r}.')
    if (head_size := _positive("head_size", head_size)) not in HEAD_SIZES:
        raise GpukitError(f"head_size is 64 or 128, not {head_size}.")
    if not isinstance(causal, bool | None):
        raise GpukitError(f"causal is True, False, or None for both, not {causal!r}.")
    masks = (False, True) if causal is None else (causal,)
    if not lengths or not (chosen or contenders):
        raise GpukitError("There is nothing to measure: give at least one length, and one rung or contender.")
    shapes = [(max(1, tokens // length), heads, length, head_size) for length in lengths]
    most = max(map(math.prod, shapes))
    gpu = require_gpu("gpukit bench attention")
    require_memory(f"A length of {max(lengths)} with {heads} heads", 2 * 5 * most)

    skipped = {found.name: need for found in chosen if (need := found.unmet_need(gpu.compute_capability))}
    chosen = [found for found in chosen if found.name not in skipped]
    measurements = []
    with progress_bar(1 + len(masks) * len(shapes), progress) as bar:
        bar.set_description_str("compiling")
        with _compiling(chosen, precision, head_size):
            values = standard_normal(most, precision)
            for name in LIBRARIES:
                if need := _torch_attention.unmet_need(name, DTYPE_NAMES[precision], head_size, min(lengths)):
                    skipped[name] = need
        entrants: dict[str, Callable[..., Launch]] = {found.name: found.prepare for found in chosen}
        entrants |= {name: functools.partial(functools.partial, each) for name, each in contenders.items()}
        entrants |= {name: functools.partial(LibraryLaunch, name) for name in LIBRARIES if name not in skipped}
        for mask, shape in itertools.product(masks, shapes):
            bar.update()
            bar.set_description_str(f"length {case_label(shape[2], mask)}: checking and timing")
            measurements += _measure(entrants, AttentionProblem(values, shape, mask, precision))

    provenance = Provenance.current()
    if LIBRARIES.keys() - skipped:
        provenance = replace(provenance, libraries=provenance.libraries | _torch_attention.versions())
    return AttentionResults(precision, head_size, heads, tokens, tuple(measurements), skipped, provenance, True)


def _positive(what: str, value: Any) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise GpukitError(f"{what} must be a positive integer, not {value!r}.")
    return int(value)


def _measure(entrants: Mapping[str, Callable[..., Launch]], problem: AttentionProblem) -> list[AttentionMeasurement]:
    launches = {name: prepare(*problem.arrays, problem.causal) for name, prepare in entrants.items()}
    errors = {name: problem.verify(name, getattr(launch, "into_output", launch)) for name, launch in launches.items()}
    return [
        AttentionMeasurement(name, problem.length, problem.causal, t.median_ms, t.spread, errors[name], problem.flops)
        for name, t in time_in_turns(launches, slow_ms=_SLOW_MS).items()
    ]


@contextmanager
def _compiling(rungs: list[AttentionRung], precision: str, head_size: int) -> Iterator[None]:
    """Meanwhile, other processes fill the cache of compiled kernels. If one fails, this one meets the same error."""
    workers = min(_MOST_COMPILERS, (os.cpu_count() or 1) - 2)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with ThreadPoolExecutor(max(1, workers)) as pool:
        for found, mask in itertools.product(reversed(rungs) if workers > 1 else (), ("causal", "none")):
            command = [sys.executable, "-c", _CHILD, found.name, precision, str(head_size), mask]
            pool.submit(subprocess.run, command, env=environment, capture_output=True)
        yield


def _compile(name: str, precision: str, head_size: str, mask: str) -> None:
    zeros = np.zeros((16, 256, int(head_size)), np.uint16)
    q, out = (cuda.to_device(zeros).view(numpy_dtype(DTYPE_NAMES[precision])) for _ in range(2))
    attention_rung(name)(q, q, q, out, mask == "causal")


ATTENTION_RECORDING = Recording(
    Path(__file__).with_name("recordings") / "attention_h100.json", AttentionResults, measure_attention, format=FORMAT
)


def recorded_attention() -> AttentionResults:
    """The results that ship with gpukit, from an H100."""
    return ATTENTION_RECORDING.load()
