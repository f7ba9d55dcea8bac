from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gpukit.course._cases import EPSILON, Cases, Floats, ceil_div, exercise, floats
from gpukit.course._inspections import Inspection, Launch, coalesced, inspected, loads_each, wrong_method
from gpukit.course.attention._rows import BLOCK, Finite, blocks_for, loops_in_float32
from gpukit.hardware import WARP_SIZE
from gpukit.judge import Failure, KernelCase, Output

TINY = 1e-5  # added to the variance
_LONG_ROW = 4321
_SPARE_LOADS = 4  # such as the row's first element, to start from
_SMALLEST = float(np.finfo(np.float32).tiny)  # `fastmath` makes 0 of anything less.
_DEAL = "Deal the row out among the lanes: `for k in range(lane, width, 32)`."
_OVERFLOW = "`exp` overflows or underflows. Take it only of a score minus a peak, and never of a score alone."
_INFINITIES = "-inf minus -inf is NaN. Start the peak at `LOWEST`, which is finite."


def _keeps_no_copy(launch: Launch) -> Failure | None:
    """For a case of one row."""
    _, x = launch.array(0)
    for name in launch.trace.arrays:
        accesses = launch.trace.accesses(name)
        is_store, owners = accesses.kind == "store", accesses.thread * (accesses.space == "local")
        cells = np.unique(accesses._address[is_store] * BLOCK + owners[is_store])
        if accesses.space != "global" and cells.size > prod(x.shape) / 2:
            advice = "No array is large enough for every row. Keep only a few running numbers."
            return wrong_method(f"it keeps a copy of the row in `{name}`.", advice, launch.lines(accesses, is_store))
    return None


def _two_passes(out: int, first_pass: str) -> list[Inspection]:
    """For a long row. `out` is the position of the output, through which the row might make a further pass."""
    advice = f"One pass finds {first_pass} together, and the second stores the results. {_DEAL}"
    most = 2 * ceil_div(_LONG_ROW, WARP_SIZE) + _SPARE_LOADS
    # A request of 16 bytes a lane may straddle one more sector.
    return [loads_each(most, 0, out, advice=advice), coalesced(17, 0, out, advice=_DEAL), _keeps_no_copy]


def _by_warps(x: Floats, *others: Any, passes: list[Inspection]) -> KernelCase:
    rows, width = x.shape
    rules: dict[str, Any] = {"checker": inspected(*passes), "budgets": [loops_in_float32(rows * WARP_SIZE)]}
    return KernelCase(x, *others, grid=blocks_for(rows), block=BLOCK, **(rules if width == _LONG_ROW else {}))


def _scores(rng: Generator, long_row: int) -> Iterator[tuple[Floats, str]]:
    """Each with what a NaN in its result most likely means."""
    yield np.array([[1, 3, 2], [2, 2, 0]], np.float32), ""
    yield 3 * floats(rng, 2, 64), ""
    yield 3 * floats(rng, 5, 77) + np.linspace(0, 6, 77, dtype=np.float32), ""
    yield np.zeros((1, 1), np.float32), ""
    yield 3 * floats(rng, 3, 70) + np.array([[1000], [-1000], [90]], np.float32), _OVERFLOW
    yield 300 * floats(rng, 131, 37), _OVERFLOW
    yield np.array([[1e30, 0, -1e30], [-3e30, -1e30, -1e30], [1e-30, 0, 0]], np.float32), _OVERFLOW
    masked = floats(rng, 3, 70)
    masked[0, :40] = masked[1, 1:] = masked[2, ::2] = -np.inf
    yield masked, _INFINITIES
    yield 5 * floats(rng, 1, long_row), ""


def _unscaled_totals(x: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of a loop that takes a new peak and leaves its total as it was."""
    return np.asarray(np.nansum(np.exp(x - np.maximum.accumulate(x, axis=1)), axis=1))


@exercise(
    "Keep `peak` and `total`, from `LOWEST` and `np.float32(0)`. For each score, first find the new peak.",
    "The old total was measured from the old peak. Multiply it by `math.exp(peak - new_peak)`, and add the new term.",
    "`total = total * math.exp(peak - new_peak) + math.exp(score - new_peak)`, and only then `peak = new_peak`. "
    "Load `x[row, k]` into `score` once.",
)
def peak_and_total(rng: Generator) -> Cases:
    long_row = 500
    once = loads_each(long_row + _SPARE_LOADS, 0, advice="Load each score into a variable, in one loop.")
    for x, not_finite in _scores(rng, long_row):
        (rows, width), wide = x.shape, x.astype(np.float64)
        peaks = wide.max(axis=1)
        totals = np.exp(wide - peaks[:, None]).sum(axis=1)
        with np.errstate(all="ignore"):
            rescale = "The total is not rescaled when the peak rises. Do that while you still have the old peak."
            mistakes: dict[str, Any] = {rescale: _unscaled_totals(wide), not_finite: np.nan}
        too_high = {"The peak starts at 0, which is above every score of this row. Start at `LOWEST`.": peaks.clip(0)}
        yield KernelCase(
            x,
            Output(peaks.astype(np.float32), mistakes=too_high),
            Finite(totals.astype(np.float32), tolerance=4 * (width + 8) * EPSILON * totals, mistakes=mistakes),
            grid=ceil_div(rows, BLOCK),
            block=BLOCK,
            checker=inspected(once, _keeps_no_copy) if width == long_row else None,
        )


def _lanes_of(x: NDArray[np.float64], padding: float) -> NDArray[np.float64]:
    """By row, turn and lane."""
    return np.pad(x, ((0, 0), (0, -x.shape[1] % WARP_SIZE)), constant_values=padding).reshape(len(x), -1, WARP_SIZE)


def _softmax_mistakes(x: NDArray[np.float64], weights: NDArray[np.float64]) -> dict[str, Any]:
    lanes, owner = _lanes_of(x, -np.inf), np.arange(x.shape[1]) % WARP_SIZE
    peaks = lanes.max(axis=1)
    totals = np.nansum(np.exp(lanes - peaks[:, None]), axis=1)
    return {
        "Each lane has used its own peak and total. Join the lanes' before the second pass.": (
            np.exp(x - peaks[:, owner]) / totals[:, owner]
        ),
        "The second pass measures from each lane's own peak. Use the row's.": (
            np.exp(x - peaks[:, owner]) / weights.sum(axis=1, keepdims=True)
        ),
        "The lanes' totals were measured from different peaks. Rescale each to the row's peak, and then add them.": (
            weights / totals.sum(axis=1, keepdims=True)
        ),
        "Each weight must still be divided by the row's total.": weights,
    }


@exercise(
    "The first pass is the loop of `peak_and_total`, over `range(lane, width, 32)`. The second is `softmax_in_three`'s "
    "last.",
    "Between them, each lane has a peak and a total of its own. The row's peak is `max_of_lanes(peak)`.",
    "Rescale before you add: the row's total is `sum_of_lanes(total * math.exp(peak - row_peak))`.",
)
def online_softmax(rng: Generator) -> Cases:
    for x, not_finite in _scores(rng, _LONG_ROW):
        wide = x.astype(np.float64)
        shifted = wide - wide.max(axis=1, keepdims=True)
        exact = np.exp(shifted) / np.exp(shifted).sum(axis=1, keepdims=True)
        # `exp` turns the rounding of its argument into an error of that share.
        roundings = x.shape[1] / 8 + 64 + 4 * np.where(exact > 0, -shifted, 0)
        with np.errstate(all="ignore"):
            mistakes = _softmax_mistakes(wide, np.exp(shifted)) | {not_finite: np.nan}
        out = Finite(exact.astype(np.float32), tolerance=roundings * EPSILON * exact + _SMALLEST, mistakes=mistakes)
        yield _by_warps(x, out, passes=_two_passes(1, "the peak and the total"))


def normalised(x: NDArray[Any]) -> NDArray[np.float64]:
    wide = x.astype(np.float64)
    return np.asarray((wide - wide.mean(axis=1, keepdims=True)) / np.sqrt(wide.var(axis=1, keepdims=True) + TINY))


class _Cancelling(Output):
    def _diagnosis(self, got: NDArray[Any]) -> str:
        return (
            "This row's mean is large beside its spread, and the variance is lost to rounding. "
            "Square only differences from a mean, and never the elements or the means themselves."
        )


def _normalising(rng: Generator, x: Floats, kind: type[Output] = Output) -> KernelCase:
    (gain, bias), wide, width = floats(rng, 2, x.shape[1]), x.astype(np.float64), x.shape[1]
    gain += 2
    centred, variance = wide - wide.mean(axis=1, keepdims=True), wide.var(axis=1, keepdims=True)
    lanes = np.ma.masked_invalid(_lanes_of(wide, np.nan))
    within_lanes = ((lanes - lanes.mean(axis=1, keepdims=True)) ** 2).sum(axis=(1, 2)).data[:, None] / width
    variances = {
        "The lanes' means differ, and that is part of the variance. Add `count * (mean - row_mean) ** 2` to each "
        "lane's `squares`.": within_lanes + TINY,
        "`squares` is a sum. Divide it by the width to get the variance.": variance * width + TINY,
        "That divides by the variance. Divide by its square root.": (variance + TINY) ** 2,
        "`TINY` is missing from under the square root.": variance,
    }
    with np.errstate(all="ignore"):
        mistakes = {why: centred / np.sqrt(each) * gain + bias for why, each in variances.items()}
    plain = normalised(x)
    mistakes["Each result must still be multiplied by `gain[k]`, and have `bias[k]` added."] = plain
    # The mean cannot be held more exactly than the elements are.
    coarseness = abs(wide).max(axis=1, keepdims=True) / np.sqrt(variance + TINY)
    tolerance = EPSILON * (64 + width / 16 + 8 * coarseness) * (1 + abs(plain)) * gain
    out = kind((plain * gain + bias).astype(np.float32), tolerance=tolerance, mistakes=mistakes)
    return _by_warps(x, gain, bias, out, passes=_two_passes(3, "the mean and the variance"))


@exercise(
    "Start from `normalise_hopefully`. In its first loop, each lane keeps `count`, `mean` and `squares`, as above. "
    "Start all three at `np.float32(0)`.",
    "Lanes may have different counts, so the row's mean is `sum_of_lanes(count * mean) / np.float32(width)`.",
    "A lane's `squares` is measured from its own mean. From the row's, it is "
    "`squares + count * (mean - row_mean) ** 2`. Add that up over the lanes, and divide by the width.",
)
def layer_norm(rng: Generator) -> Cases:
    for rows, width in ((2, 64), (2, 5), (9, 77), (1, 1)):
        yield _normalising(rng, 3 * floats(rng, rows, width) + 1)
    yield _normalising(rng, floats(rng, 4, 40) * np.array([[0], [1e-20], [1e-3], [1e12]], np.float32))
    yield _normalising(rng, floats(rng, 131, 33))
    far = np.array([[1e4], [-3e4], [2e4]], np.float32)
    yield _normalising(rng, floats(rng, 3, 300) + far, _Cancelling)
    yield _normalising(rng, floats(rng, 1, _LONG_ROW) + np.linspace(0, 3, _LONG_ROW, dtype=np.float32))
