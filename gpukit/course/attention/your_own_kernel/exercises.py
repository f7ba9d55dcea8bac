from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gpukit.course._cases import Cases, Floats, exercise
from gpukit.course.attention.your_own_kernel import _sky
from gpukit.judge import Budget, Case, Output, Rule

_MOST_MATRICES, _MOST_ELEMENTS = 4, 10_000
_ON_DEVICE = "All the arithmetic belongs in kernels."


def _misses_peak(x: Floats, columns: slice) -> bool:
    return bool((x[:, columns].max(axis=1, initial=-np.inf) != x.max(axis=1)).any())


# What a faulty `row_peaks` does, and whether a matrix shows that, given the threads in a block
FAULTS: dict[str, Callable[[Floats, int], bool]] = {
    "starts each row's peak at 0": lambda x, _: bool((x.max(axis=1) < 0).any()),
    "takes the number of rows for the number of columns": lambda x, _: (
        len(x) > x.shape[1] or _misses_peak(x, slice(len(x)))
    ),
    "takes `threadIdx.x` for its row": lambda x, threads: len(x) > threads,
    "has no guard for the last block's spare threads": lambda x, threads: len(x) % threads != 0,
    "never looks at the last column": lambda x, _: _misses_peak(x, slice(-1)),
    "reads a row four at a time, and can run past its end": lambda x, _: x.shape[1] % 4 != 0,
    "starts each row's peak at minus a million": lambda x, _: bool((x.max(axis=1) < -1e6).any()),
}


def _what_slips_through(threads: int, matrices: Any) -> str | None:
    if not isinstance(matrices, list | tuple) or not 1 <= len(matrices) <= _MOST_MATRICES:
        return f"It should return a list of 1 to {_MOST_MATRICES} matrices."
    for number, x in enumerate(matrices):
        if not isinstance(x, np.ndarray) or x.ndim != 2:
            return f"Item {number} should be a NumPy array with two axes."
        if x.dtype != np.float32:
            return f"Item {number} holds {x.dtype}, and should hold float32: use `.astype(np.float32)`."
        if not 1 <= x.size <= _MOST_ELEMENTS:
            return f"Item {number} has {x.size:,} elements, and should have 1 to {_MOST_ELEMENTS:,}."
        if not np.isfinite(x).all():
            return f"Item {number} has a number that is not finite."
    missed = [fault for fault, is_shown in FAULTS.items() if not any(is_shown(x, threads) for x in matrices)]
    if not missed:
        return None
    caught = len(FAULTS) - len(missed)
    return f"That catches {caught} of the {len(FAULTS)} faulty kernels. One that still passes {missed[0]}."


@exercise(
    "Start with any one matrix. The verdict names a fault that it lets through. What input would show that fault?",
    "Faults hide behind round sizes, square shapes, single blocks and small positive numbers. Avoid all four.",
    "Try `threads + 1` rows and an odd number of columns. Let the numbers grow along each row, and make one "
    "matrix hugely negative.",
    kind="function",
)
def awkward_inputs(rng: Generator) -> Cases:
    for threads in (32, 1024, 96, 32 * int(rng.integers(4, 32))):
        yield Case(threads, returns=partial(_what_slips_through, threads))


class _Potentials(Output):
    def _diagnosis(self, got: NDArray[Any]) -> str:
        if got.shape != np.shape(self.expected):
            return ""
        ratios = got / np.asarray(self.expected)
        times = np.round(ratios.flat[0])
        if not (1 < times < np.inf and np.allclose(ratios, times, rtol=_sky.TOLERANCE)):
            return ""
        return (
            f"Every star is counted {times:.0f} times. Each thread of a probe needs stars of its own, even in another "
            "block, and only one lane should add a warp's sum."
        )


def _awkward_sky(rng: Generator, count: int, probe_count: int, scale: float) -> tuple[Floats, Floats]:
    """Some stars have no mass, and a probe sits on one."""
    stars, probes = _sky.sky(rng, count, probe_count)
    stars[:, 3] *= scale
    stars[-1, 3] *= 1 + count // 100  # Or the tolerance would hide it, if it were left out.
    stars[1:-1:7, 3], probes[-1] = 0, stars[-1, :3]
    return stars, probes


def _sky_case(stars: Floats, probes: Floats, **options: Any) -> Case:
    terms = _sky.terms(stars, probes)
    expected = _sky.totals(terms)
    mistakes = {
        "Only the first lane's stars count. Add up the lanes, with `sum_of_lanes`.": _sky.totals(terms[:, ::32])
    }
    output = _Potentials(expected, tolerance=_sky.TOLERANCE * expected, mistakes=mistakes, dtype=np.float32)
    return Case(stars, probes, returns=output, **options)


@exercise(
    "`by_block` starts 16 blocks, and an H100 has 132 SMs. No change inside the kernel can wake the other 116.",
    "Give each probe several blocks. In a 2-D grid, `blockIdx.y` can choose the probe, and all the threads along x "
    "can share its stars, in a grid-stride loop.",
    "`probe_per_block` already adds with atomics, so any number of blocks may add to one probe. Aim for a few hundred "
    "blocks in all. With many thousands, the atomics queue.",
    "Take `p = cuda.blockIdx.y`, loop over `range(cuda.grid(1), len(stars), cuda.gridsize(1))`, and launch a grid of "
    "`(16, len(probes))` blocks of 256 threads.",
    kind="host",
)
def potentials(rng: Generator) -> Cases:
    for count, probe_count, scale in ((3, 2, 1), (1, 1, 1), (300, 5, 1e-20), (37, 35, 1e20), (2500, 3, 1)):
        yield _sky_case(*_awkward_sky(rng, count, probe_count, scale))
    stars, probes = _sky.sky(rng, _sky.STARS, _sky.PROBES)
    rule = Rule(
        "distinct_bytes_loaded", "its kernels do not load every star.", at_least=stars.nbytes, advice=_ON_DEVICE
    )
    budget = Budget("predicted_time", at_most=_sky.BUDGET, reference=_sky.reference())
    yield _sky_case(stars, probes, rules=[rule], budgets=[budget])
    # Last, so that an answer whose one block takes too long has been called slow by then.
    yield _sky_case(*_awkward_sky(rng, _sky.STARS + 465, 1, 1))
