import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gpukit.course._cases import Cases, ceil_div, exercise
from gpukit.course._inspections import Inspection, Launch, inspected, wrong_method
from gpukit.course._products import FLOAT32_ONLY
from gpukit.engine import Details, Signal
from gpukit.hardware import WARP_SIZE
from gpukit.judge import Budget, Case, Failure, KernelCase, Output
from gpukit.ptx import hopper

ROWS, COLS = 16, 64
_BOX_BYTES = 2 * ROWS * COLS
_RING_THREADS = COLS + WARP_SIZE
_LONG_RUN = 12  # steps, which is several laps of any ring that fits a statement

# Each key is a fault's kind, and words of its message.
_CAUSES = {("hang", "bytes that it expects"): "A box is `BOX_BYTES`, even at an edge: the zeros count too."}
_RING_CAUSES = {
    ("hang", "bytes that it expects"): "A stage's bytes are those of all its boxes, zeros included.",
    ("out-of-bounds", "`out["): "The last strip may be ragged. Store only if `left + t < out.size`.",
}


def _boxed(matrix: Any) -> hopper.TensorMap:
    return hopper.TensorMap(matrix, ROWS, swizzle=False)


def _each_box_once(boxes: int) -> list[Budget]:
    return [Budget("tma_bytes_loaded", at_most=boxes * _BOX_BYTES, advice="Load each box once, and no other.")]


def _only_tma_reaches(*positions: int) -> Inspection:
    def inspection(launch: Launch) -> Failure | None:
        for _, accesses in map(launch.array, positions):
            if len(accesses.kind):
                advice = "On a GPU a tensor map is no array, and only `tma_load` and `tma_store` can use it."
                lines = launch.lines(accesses, accesses.thread >= 0)
                return wrong_method("its threads reach into a tensor map's matrix.", advice, lines)
        return None

    return inspection


def _box_cases(rng: Generator, factor: int, threads: int, *inspections: Inspection) -> Cases:
    for rows, cols, size in ((16, 64, 1), (3, 8, 1), (48, 64, 2**-14), (16, 192, 1), (37, 136, 16_000)):
        x = (size * rng.uniform(-1, 1, (rows, cols)) * (rng.random((rows, cols)) > 0.1)).astype(np.float16)
        down, across = ceil_div(rows, ROWS), ceil_div(cols, COLS)
        first_box = np.tile(x[:ROWS, :COLS], (down, across))[:rows, :cols]
        mistakes = {"Every block loads the first box. Give `tma_load` the corner `top, left`.": factor * first_box}
        if factor != 1:
            mistakes["The tile is stored as it was loaded. Double it first."] = x
        yield KernelCase(
            _boxed(x),
            _boxed(Output(factor * x, mistakes=mistakes)),
            grid=(across, down),
            block=threads,
            budgets=_each_box_once(down * across),
            causes=_CAUSES,
            checker=inspected(_only_tma_reaches(0, 1), *inspections) if rows == 37 else None,
        )


@exercise(
    "One thread can do it all, so there is no need for `cuda.syncthreads()`. Start with `if cuda.threadIdx.x == 0:`.",
    "Set up the barrier, acquire both maps, expect `BOX_BYTES`, load the box at `top, left`, and wait for parity 0.",
    "Then `hopper.tma_store(target, top, left, tile, (0, 0))`, and `hopper.tma_store_wait(0)` before the block ends.",
)
def tma_copy(rng: Generator) -> Cases:
    return _box_cases(rng, 1, WARP_SIZE)


def _a_column_each(launch: Launch) -> Failure | None:
    for name in Details(launch.trace).shared_arrays:
        accesses = launch.trace.accesses(name)
        stores = accesses.kind == "store"
        writers = (accesses.block * COLS + accesses.thread)[stores]
        cells = np.unique([writers, accesses._address[stores]], axis=1)
        if max(Counter(cells[0].tolist()).values(), default=0) > ROWS:
            advice = "Share the tile out: thread `t` takes column `t`."
            return wrong_method("one thread doubles more than its share.", advice, launch.lines(accesses, stores))
    return None


@exercise(
    "Begin as `load_box` does. Every thread reads the tile, so every thread waits on `full`.",
    "Each thread doubles `tile[row, t]` for every row, and then calls `hopper.fence_async()`.",
    "After a `cuda.syncthreads()`, one thread stores the tile, and waits for its store.",
)
def tma_double(rng: Generator) -> Cases:
    return _box_cases(rng, 2, COLS, _a_column_each)


def _is_a_ring(matrices: int) -> Inspection:
    """For one block and a long run. A step loads a box of each matrix."""

    def inspection(launch: Launch) -> Failure | None:
        signals = Details(launch.trace).signals()
        loads = [each for each in signals if each.name.startswith("tma_load")]
        stages = len({load.places[0] for load in loads}) // matrices
        arrays = map(launch.trace.accesses, {load.places[0][0] for load in loads})
        room = sum(math.prod(array.shape) for array in arrays) // (matrices * ROWS * COLS)
        if stages >= _LONG_RUN:
            return wrong_method(
                "it keeps every box, and so is no ring.", "Use the stub's `STAGES` stages again and again."
            )
        if stages < max(room, 2):
            advice = "A ring needs at least two stages, and step `s` uses stage `s % STAGES`."
            return wrong_method(f"it uses only {stages} of its stages.", advice, [load.line for load in loads])
        delays = (_runs_ahead(signals, thread, matrices) for thread in {load.thread for load in loads})
        return _has_two_kinds_of_warp(launch, loads) or next(filter(None, delays), None)

    return inspection


def _has_two_kinds_of_warp(launch: Launch, loads: list[Signal]) -> Failure | None:
    run, producers = launch.trace, list({load.thread // WARP_SIZE for load in loads})
    for tiles in map(run.accesses, {load.places[0][0] for load in loads}):
        if (is_producer := np.isin(tiles.thread // WARP_SIZE, producers)).any():
            advice = "Let thread 64 produce, and threads 0 to 63 consume."
            return wrong_method("one warp both loads and consumes.", advice, launch.lines(tiles, is_producer))
        shares = np.bincount(np.unique([tiles.thread, tiles._address], axis=1)[0], minlength=COLS)
        if not shares[:COLS].all():
            return wrong_method("some of the consumers do nothing.", "Thread `t` takes column `t` of each box.")
    barriers = {(line.number, line.text): line for line in Details(run).barrier_lines}
    passes = Counter((step.line, step.text) for step in run.steps if step.warp == 0)
    if sum(passes[place] for place in barriers) >= _LONG_RUN // 3:
        advice = "Keep `cuda.syncthreads()` for the set-up. In the loop, wait only at `full` and `empty`."
        return wrong_method("the whole block stops at a barrier, again and again.", advice, list(barriers.values()))
    return None


def _runs_ahead(signals: list[Signal], producer: int, matrices: int) -> Failure | None:
    """A producer needs no release on its first lap, and after that only the one of the stage that it fills."""
    own = [each for each in signals if each.thread == producer]
    tiles = {each.places for each in own if each.name.startswith("tma_load")}
    waits = [each for each in own if each.name == "mbarrier_wait" and each.number >= 0]
    empties = {wait.places for wait in waits} - {each.places for each in own if each.name == "bytes land"}
    seen: dict[object, Signal] = {}
    loads = 0
    for each in own:
        if each in waits:
            seen[each.places, each.number] = each
        elif each.name.startswith("tma_load"):
            refills = loads - len(tiles) + matrices if loads >= len(tiles) else 0
            if len(seen) > ceil_div(refills * len(empties), len(tiles)):
                advice = "The producer waits only for the stage that it is about to fill, and never at `full`."
                line = list(seen.values())[-1].line
                return wrong_method("the producer waits when it could be loading.", advice, [line])
            loads += 1
    return None


def _ring_case(terms: NDArray[np.float64], *matrices: NDArray[np.float16]) -> Case:
    """The result is the sums of the columns of `terms`, which are exact in FP32."""
    rows, cols = terms.shape
    steps, across = ceil_div(rows, ROWS), ceil_div(cols, COLS)
    mistakes = {
        "Only the last box counts. Start `total` before the loop, and add to it.": terms[(steps - 1) * ROWS :].sum(0),
        "Every step has the first box. A step's box starts at row `step * ROWS`.": steps * terms[:ROWS].sum(0),
        "Every block has the first strip. Its boxes start at column `left`.": terms.sum(0)[np.arange(cols) % COLS],
    }
    if len(matrices) > 1:
        mistakes["Each product is rounded to FP16. Convert both numbers with `np.float32` first."] = (
            (matrices[0] * matrices[1]).astype(np.float64).sum(0)
        )
    inspections = _only_tma_reaches(*range(len(matrices))), _is_a_ring(len(matrices))
    return KernelCase(
        *map(_boxed, matrices),
        steps,
        Output(terms.sum(0).astype(np.float32), mistakes=mistakes),
        grid=across,
        block=_RING_THREADS,
        budgets=[*_each_box_once(len(matrices) * steps * across), FLOAT32_ONLY],
        causes=_RING_CAUSES,
        checker=inspected(*inspections) if steps == _LONG_RUN else None,
    )


# Rows, columns, and a power of two that scales whole numbers
_STRIPS = (16, 64, 1), (5, 8, 1), (32, 64, 2**-6), (64, 128, 1), (107, 136, 2**-3), (_LONG_RUN * ROWS - 3, 64, 1)


@exercise(
    "Start from `no_consumers`, with its set-up and its producer. The consumers are the threads with `t < COLS`.",
    "At each step, `lap, stage = divmod(step, STAGES)`. Wait at `full` for parity `lap % 2`, and add up "
    "`np.float32(tiles[stage, row, t])` over the rows.",
    "Then `hopper.fence_async()` and `hopper.mbarrier_arrive(empty, stage, 0)`. All 64 consumers arrive, so `empty` "
    "is set up for 64.",
)
def column_sums(rng: Generator) -> Cases:
    for rows, cols, size in _STRIPS:
        x = (size * rng.integers(-2000, 2001, (rows, cols))).astype(np.float16)
        yield _ring_case(x.astype(np.float64), x)


@exercise(
    "The consumers are those of `column_sums`, but add `np.float32(a_tiles[...]) * np.float32(b_tiles[...])`.",
    "The producer acquires both maps. At each step it waits at `empty`, expects once, and starts two loads.",
    "Both loads name `full, stage`, so expect `2 * BOX_BYTES`. The wait at `empty` is for parity `1 - lap % 2`.",
)
def column_dots(rng: Generator) -> Cases:
    for rows, cols, size in _STRIPS:
        a, b = ((size * rng.integers(-200, 201, (rows, cols))).astype(np.float16) for _ in range(2))
        yield _ring_case(a.astype(np.float64) * b, a, b)
