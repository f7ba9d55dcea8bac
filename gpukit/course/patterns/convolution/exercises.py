import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gpukit.course._cases import EPSILON, Cases, Floats, ceil_div, exercise, extremes, floats
from gpukit.course._inspections import Inspection, inspected, loads_each, stores_each
from gpukit.course._products import FLOAT32_ONLY
from gpukit.judge import Case, KernelCase, Output, Rule

RADIUS = 3
BLOCK = WIDTH, HEIGHT = 32, 8
_SIDE = 2 * RADIUS + 1
_TRACED = (11, 37)  # The least that has a halo across, down and in a corner
_MOST_LOADS = 12
_MOST_FLOP = 50
_EVERY_CELL = (
    "Every cell that a sum reads must be filled first, with 0 if it lies outside the image. The tile has more cells "
    "than the block has threads, and a thread with no pixel of its own must help too."
)
_ALL_HELP = "A thread with no pixel of its own must still load its cells. Test the cell's place, and not the thread's."
_A_PIXEL_EACH = "Each thread works out just the pixel at its own `row` and `col`."


def grid_for(shape: tuple[int, ...]) -> tuple[int, int]:
    return ceil_div(shape[1], WIDTH), ceil_div(shape[0], HEIGHT)


def taps_for(radius: int) -> Floats:
    """A row of Pascal's triangle, scaled to add up to 1."""
    return np.array([math.comb(2 * radius, k) / 4**radius for k in range(2 * radius + 1)], np.float32)


def _weighted(padded: Floats, weights: Floats) -> NDArray[np.float64]:
    windows = sliding_window_view(padded.astype(np.float64), weights.shape)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.einsum("rcij,ij->rc", windows, weights))


def convolved(image: Floats, weights: Floats) -> Floats:
    return _weighted(np.pad(image, len(weights) // 2), weights).astype(np.float32)


def _block_by_block(image: Floats, weights: Floats) -> Floats:
    bands = np.split(image, range(HEIGHT, len(image), HEIGHT))
    columns = range(WIDTH, image.shape[1], WIDTH)
    return np.block([[convolved(part, weights) for part in np.split(band, columns, axis=1)] for band in bands])


def _result(image: Floats, weights: Floats, is_tiled: bool, **other_weights: Floats) -> Output:
    before, after = (RADIUS, 0), (0, RADIUS)
    mistakes: dict[str, ArrayLike] = {
        "A negative index wraps round to the far side of the image. Test both ends of both indices.": (
            _weighted(np.pad(np.pad(image, before, "wrap"), after), weights)
        ),
        "Pixels outside the image count as 0, and not as the nearest one inside.": (
            _weighted(np.pad(image, RADIUS, "edge"), weights)
        ),
        "The image's first row and column are left out. An index of 0 is inside, so test `0 <= r`.": (
            convolved(np.pad(image[1:, 1:], (1, 0)), weights)
        ),
        "The window starts at the pixel. It should be centred on it, and start `RADIUS` up and to the left.": (
            _weighted(np.pad(image, (0, 2 * RADIUS)), weights)
        ),
        "The window ends at the pixel. `RADIUS` is taken off twice, or is missing from the tile's index.": (
            _weighted(np.pad(image, (2 * RADIUS, 0)), weights)
        ),
        "The window is one short each way. It has `SIDE` rows and `SIDE` columns.": (
            convolved(image, np.pad(weights[:-1, :-1], (0, 1)))
        ),
        "The halo is all zeros. Between blocks, it should hold the neighbours' pixels.": _block_by_block(
            image, weights
        ),
        **{why: convolved(image, wrong) for why, wrong in other_weights.items()},
    }
    if image.size == 1:  # A whole block was right in the case before, so the threads with no pixel are at fault.
        mistakes = {_ALL_HELP: np.zeros_like(image)} if is_tiled else {}
    tolerance = (weights.size + 1) * EPSILON * convolved(abs(image), abs(weights))
    return Output(convolved(image, weights), tolerance=tolerance, mistakes=mistakes)


def _images(rng: Generator) -> Iterator[Floats]:
    yield from (floats(rng, *shape) for shape in ((8, 32), (1, 1), (2, 5), _TRACED, (26, 7), (19, 70)))
    yield floats(rng, 4, 9) * np.float32(1e-30)
    yield extremes(rng, 9, 33)
    yield np.pad(np.full((1, 1), np.inf, np.float32), ((0, 5), (0, 8)))


def _case(image: Floats, *others: Any, inspections: tuple[Inspection, ...] = (), **options: Any) -> Case:
    own_pixel = stores_each(1, len(others), advice=_A_PIXEL_EACH)
    return KernelCase(
        image,
        *others,
        grid=grid_for(image.shape),
        block=BLOCK,
        budgets=[FLOAT32_ONLY],
        checker=inspected(own_pixel, *inspections) if image.shape == _TRACED else None,
        **options,
    )


def _with_any_weights(rng: Generator, *, is_tiled: bool = False, **options: Any) -> Cases:
    for image in _images(rng):
        weights = floats(rng, _SIDE, _SIDE)
        turned = {
            "The weights are transposed. `i` goes down both the weights and the image, and `j` across.": weights.T,
            "The weights are flipped. `weights[0, 0]` goes with the window's top left pixel.": weights[::-1, ::-1],
            "A negative index wraps round in `weights`. The window's centre goes with `weights[RADIUS, RADIUS]`.": (
                np.roll(weights, RADIUS, (0, 1))
            ),
        }
        yield _case(image, weights, _result(image, weights, is_tiled, **turned), **options)


@exercise(
    "Start from `convolve_padded`. Its `padded[row + i, col + j]` is `image[row + i - RADIUS, col + j - RADIUS]`.",
    "A pixel outside the image would add 0, so leave its term out. Each index can be too small, or too large.",
    "Call the two indices `r` and `c`, and add the term only `if 0 <= r < rows and 0 <= c < cols`.",
)
def convolve(rng: Generator) -> Cases:
    return _with_any_weights(rng)


@exercise(
    "Fill the tile, wait, and then sum. Cell `[i, j]` holds `image[top + i, left + j]`, or 0 outside the image.",
    "Fill it with two loops: `i` in `range(y, TILE_ROWS, HEIGHT)`, and `j` in `range(x, TILE_COLS, WIDTH)`.",
    "Every thread fills cells and reaches the barrier. Then one that has a pixel adds up "
    "`weights[i, j] * tile[y + i, x + j]`, as `convolve_padded` does.",
)
def convolve_tiled(rng: Generator) -> Cases:
    advice = "Share out the tile's cells among all the threads, and take every term of the sum from the tile."
    few_loads = loads_each(_MOST_LOADS, 0, advice=advice)
    causes = {("uninitialized", "Shared memory"): _EVERY_CELL}
    return _with_any_weights(rng, is_tiled=True, inspections=(few_loads,), causes=causes)


@exercise(
    "Fill `tile` as in `convolve_tiled`, and wait. Then fill `across` from `tile`, wait again, and sum down `across`.",
    "`across[i, x]` is the sum of `taps[j] * tile[i, x + j]`. The second pass needs the halo's rows too, so `i` goes "
    "through `range(y, TILE_ROWS, HEIGHT)`.",
    "A thread that has a pixel then adds up `taps[i] * across[y + i, x]`. Start each sum from `np.float32(0)`.",
)
def blur(rng: Generator) -> Cases:
    taps, centre = taps_for(RADIUS), np.eye(_SIDE, dtype=np.float32)[RADIUS]
    one_pass = {
        "It blurs only across. The second pass must go down a column of the first one's sums.": np.outer(centre, taps),
        "It blurs only down. The second pass must read the first one's sums, and not the tile.": np.outer(taps, centre),
    }
    advice = "Work out each sum across only once, and keep it in `across` for all the threads that need it."
    every_row = "Every row of `across` must be filled, the halo's too, and by threads that have no pixel as well."
    causes = {("uninitialized", "`across["): every_row, ("uninitialized", "Shared memory"): _EVERY_CELL}
    for image in _images(rng):
        most = _MOST_FLOP * math.prod((*grid_for(image.shape), *BLOCK))
        message = f"it does more than {_MOST_FLOP} FLOP for each thread."
        rules = [Rule(f"float{bits}_operations", message, at_most=most, advice=advice) for bits in (32, 64)]
        out = _result(image, np.outer(taps, taps), is_tiled=True, **one_pass)
        yield _case(image, out, rules=rules, causes=causes)
