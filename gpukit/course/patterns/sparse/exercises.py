from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gpukit.course._cases import EPSILON, Cases, ceil_div, exercise, extremes, floats, written_only
from gpukit.course._inspections import Inspection, Launch, coalesced, inspected, loads_each, stores_each, wrong_method
from gpukit.course._products import FLOAT32_ONLY
from gpukit.course.patterns.sparse._matrices import Product
from gpukit.hardware import WARP_SIZE
from gpukit.judge import Case, Failure, KernelCase, Output, Rule

_VALUES, _OUT = 2, 4  # among the arguments
_TRACED = [200] * 5
_MOST_SECTORS = 5  # for 32 neighbours that need not be aligned
_NO_ZERO = "A row with no entries is never stored. Its sum is 0, and `out` does not start with zeros."
_PAST_THE_ROWS = {
    (
        "out-of-bounds",
        "reads `starts[",
    ): "There are `out.size` rows. A thread whose `row` is past them must read nothing."
}


def _product(rng: Generator, lengths: ArrayLike, width: int) -> Product:
    lengths = np.asarray(lengths, np.int64)
    columns = np.concatenate([np.sort(rng.choice(width, length, replace=False)) for length in lengths])
    return Product(lengths, columns.astype(np.int32), floats(rng, columns.size), floats(rng, width))


def _whole(rng: Generator, product: Product) -> Product:
    """Small whole numbers can be followed by hand, and add up exactly however long a row is."""
    values, x = (rng.integers(1, 10, each.size).astype(np.float32) for each in (product.values, product.x))
    return replace(product, values=values, x=x)


def _products(rng: Generator) -> Iterator[tuple[Product, int]]:
    """Each with a block size"""
    yield _whole(rng, _product(rng, [2, 3, 1, 4], 20)), 128
    yield _product(rng, [1], 1), 32
    yield _product(rng, [0, 2, 0, 0, 3, 0], 9), 64
    yield _product(rng, [0, 0, 0], 2), 32
    yield _product(rng, [32, 64, 31, 33, 0, 65, 1, 30, 1, 1], 70), 96
    yield _product(rng, _TRACED, 300), 64
    yield _product(rng, rng.integers(0, 7, 301), 11), 128
    yield _whole(rng, _product(rng, [3, 0, 9001, 2, 0, 70, 1], 10_000)), 256
    product = _product(rng, rng.integers(0, 40, 9), 50)
    yield replace(product, values=product.values * np.float32(1e-30)), 32
    yield replace(product, values=extremes(rng, product.values.size)), 1024
    product = _whole(rng, _product(rng, [2, 1, 3, 1], 4))
    product.values[[0, -1]] = np.inf
    yield product, 64


def _place_in_row(product: Product) -> NDArray[np.int64]:
    return np.arange(product.values.size) - product.starts[product.rows]


def _result(product: Product, other_mistakes: Mapping[str, ArrayLike], **options: Any) -> Output:
    terms, by_row = product.terms, product.by_row
    sums, place = by_row(terms), _place_in_row(product)
    mistakes: dict[str, ArrayLike] = {
        "The entries are added up, but not multiplied by their elements of `x`.": by_row(product.values),
        **other_mistakes,
    }
    for index, what in ((np.arange(terms.size), "number"), (place, "place in its row"), (product.rows, "row")):
        if index.max(initial=0) < product.x.size:
            why = f"`x` is indexed by the entry's {what}. Entry `k` goes with `x[columns[k]]`."
            mistakes[why] = by_row(product.values.astype(np.float64) * product.x[index])
    if np.isinf(sums).any():
        mistakes = {}
    is_exact = (terms == terms.round()).all() and abs(terms).sum() < 2**24
    tolerance = 0 if is_exact else (product.lengths + 1) * EPSILON * by_row(abs(terms))
    return Output(sums.astype(np.float32), tolerance=tolerance, mistakes=mistakes, **options)


def _case(name: str, product: Product, block: int, out: Output, *inspections: Inspection, **options: Any) -> Case:
    return KernelCase(
        *product.inputs(name),
        out,
        grid=product.blocks(name, block),
        block=block,
        budgets=[FLOAT32_ONLY],
        checker=inspected(*inspections) if product.lengths.tolist() == _TRACED else None,
        **options,
    )


def _only(product: Product, chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
    return product.by_row(np.where(chosen, product.terms, 0))


def _without_empty_rows(product: Product) -> dict[str, ArrayLike]:
    return {_NO_ZERO: written_only(product.lengths > 0, product.by_row(product.terms).astype(np.float32))}


@exercise(
    "The entries of a row are numbered from `starts[row]` up to, but not including, `starts[row + 1]`.",
    "Entry `k` is `values[k]`, and stands in column `columns[k]`. So it multiplies `x[columns[k]]`.",
    "If `row < out.size`, start `total` at `np.float32(0)`, add each entry's product, and store it after the loop.",
)
def spmv_threads(rng: Generator) -> Cases:
    own_row = stores_each(1, _OUT, advice="Each thread works out just its own `row`.")
    for product, block in _products(rng):
        is_last = _place_in_row(product) == product.lengths[product.rows] - 1
        mistakes = _without_empty_rows(product) | {
            "A row's last entry is left out. `range` already stops before `starts[row + 1]`.": _only(product, ~is_last),
            "Only a row's last entry counts. Add to the total, with `+=`.": _only(product, is_last),
        }
        yield _case("spmv_threads", product, block, _result(product, mistakes), own_row, causes=_PAST_THE_ROWS)


def _not_through_out(launch: Launch) -> Failure | None:
    name, out = launch.array(_OUT)
    if np.count_nonzero(out.kind == "load") <= out.shape[0]:
        return None
    advice = "Keep each lane's total in a variable, and combine those with `sum_of_lanes`."
    return wrong_method(f"the lanes pass their totals through `{name}`.", advice, launch.lines(out, out.kind == "load"))


@exercise(
    "Start from `spmv_threads`. Deal the row's entries out to the lanes like cards, and give each lane a total.",
    "A lane's loop is `range(starts[row] + lane, starts[row + 1], 32)`. In a short row, most lanes skip it.",
    "After the loop, all 32 lanes call `sum_of_lanes(total)`, and then lane 0 stores what it returns.",
)
def spmv_warps(rng: Generator) -> Cases:
    shuffle = "Combine the lanes' totals with `sum_of_lanes`, and let one lane store the sum."
    rules = [
        Rule("shared_bytes", "it uses shared memory.", at_most=0, advice=shuffle),
        Rule("global_atomics", "it adds with atomics.", at_most=0, advice=shuffle),
    ]
    deal = "Deal out the row: each lane starts at `starts[row] + lane`, and steps by 32."
    inspections = (
        loads_each(ceil_div(_TRACED[0], WARP_SIZE) + 1, _VALUES, advice=deal),
        coalesced(_MOST_SECTORS, _VALUES, advice=deal),
        _not_through_out,
    )
    causes = _PAST_THE_ROWS | {
        ("race", "out["): "A row has one sum. Add up the lanes with `sum_of_lanes`, and let only lane 0 store it."
    }
    for product, block in _products(rng):
        place, sums = _place_in_row(product), product.by_row(product.terms)
        mistakes = _without_empty_rows(product) | {
            "That is lane 0's part alone. Add up the lanes with `sum_of_lanes`, and store what it returns.": (
                _only(product, place % WARP_SIZE == 0)
            ),
            "Only a row's first 32 entries count. Each lane must loop, in steps of 32.": (
                _only(product, place < WARP_SIZE)
            ),
            "Every lane adds up the whole row. Start at `starts[row] + lane`, and step by 32.": WARP_SIZE * sums,
            "The lanes start apart, but step by 1, so entries are added many times. Step by 32.": (
                product.by_row(product.terms * np.minimum(place + 1, WARP_SIZE))
            ),
        }
        yield _case("spmv_warps", product, block, _result(product, mistakes), *inspections, rules=rules, causes=causes)


def _warps_in_one_row(product: Product) -> NDArray[np.bool_]:
    """For each warp that has 32 entries"""
    rows = product.rows[: product.rows.size // WARP_SIZE * WARP_SIZE].reshape(-1, WARP_SIZE)
    return np.asarray(rows[:, 0] == rows[:, -1])


def _one_atomic_each(product: Product) -> Inspection:
    def inspection(launch: Launch) -> Failure | None:
        _, out = launch.array(_OUT)
        warps = (out.block * int(np.prod(launch.trace.block)) + out.thread) // WARP_SIZE
        for warp in np.flatnonzero(_warps_in_one_row(product)):
            if (count := np.count_nonzero(made := (warps == warp) & (out.kind == "atomic"))) > 1:
                message = f"a warp whose 32 entries all lie in one row makes {count} atomics."
                advice = "Add up such a warp's terms with `sum_of_lanes`, and let only lane 0 add the sum to `out`."
                return wrong_method(message, advice, launch.lines(out, made))
        return None

    return inspection


@exercise(
    "Every lane must reach the shuffles, even one past the last entry. Give that a `row` of -1, and a `term` of 0.",
    "`first = cuda.shfl_sync(ALL_LANES, row, 0)` is lane 0's row. `cuda.all_sync(ALL_LANES, row == first)` then tells "
    "every lane whether they all have it.",
    "If so, set `term = sum_of_lanes(term)`, and let lane 0 alone add it. If not, each lane adds its own. Either way, "
    "add only `if row >= 0`.",
)
def spmv_entries(rng: Generator) -> Cases:
    own_entry = loads_each(2, _VALUES, advice="Each thread takes just entry `k`, and needs no loop.")
    causes = {
        ("race", "out["): "Other threads and warps add to the same row. Use `cuda.atomic.add` every time.",
        ("barrier-divergence", "`sum_of_lanes`"): "All 32 lanes must call `sum_of_lanes`, or none. An `if` round it "
        "needs a test that is the same in every lane, such as `cuda.all_sync`.",
    }
    for product, block in _products(rng):
        entries = np.arange(product.values.size)
        is_merged = np.isin(entries // WARP_SIZE, np.flatnonzero(_warps_in_one_row(product)))
        first_rows = product.rows[entries - entries % WARP_SIZE]
        mistakes = {
            "A whole warp's sum goes to lane 0's row, even if its lanes' rows differ. Then each must add its own.": (
                np.bincount(first_rows, product.terms, product.lengths.size)
            ),
            "A warp that lies in one row adds its sum 32 times. Only lane 0 should.": (
                product.by_row(product.terms * np.where(is_merged, WARP_SIZE, 1))
            ),
            "A warp that lies in one row adds only lane 0's term. Add what `sum_of_lanes` returns.": (
                _only(product, ~is_merged | (entries % WARP_SIZE == 0))
            ),
            "A warp whose lanes' rows differ adds nothing. There, each lane adds its own term.": (
                _only(product, is_merged)
            ),
        }
        out = _result(product, mistakes, initial=0)
        yield _case("spmv_entries", product, block, out, own_entry, _one_atomic_each(product), causes=causes)
