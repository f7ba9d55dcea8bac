from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gpukit.course._cases import Cases, ceil_div, exercise, extremes, floats
from gpukit.course._inspections import Inspection, Launch, inspected, wrong_method
from gpukit.course.patterns.scan._hand_overs import fence_steps
from gpukit.engine import Details
from gpukit.judge import JUDGING, Case, Failure, KernelCase, Output, trace_case

THREADS = 64
_MOST_READ = 200  # by one thread of `find_largest`
_UNTOUCHED = -7
_PATIENT = replace(JUDGING, most_steps=5_000)  # One block that does not wait needs far fewer.
_BY_START = "The tiles come in the order in which their blocks start. Work out `i` from the ticket, not `cuda.grid(1)`."
_STAY = dict.fromkeys(
    [("barrier-divergence", ""), ("uninitialized", "`cells[")],
    "Every thread must call the device functions, since they have barriers. Past the end, it scans a 0.",
)


def _reads_at_most(most: int, advice: str) -> Inspection:
    """Different elements of the first array, for each thread."""

    def inspection(launch: Launch) -> Failure | None:
        name, x = launch.array(0)
        reads = np.unique((x.block * THREADS + x.thread) * x.shape[0] + x.index[:, 0])
        counts = np.bincount(reads // x.shape[0], minlength=1)
        if counts.max() <= most:
            return None
        block, thread = divmod(int(counts.argmax()), THREADS)
        message = f"{launch.thread_name(block, thread)} reads {counts.max():,} elements of `{name}`."
        return wrong_method(message, advice, launch.lines(x, (x.block == block) & (x.thread == thread)))

    return inspection


def _by_ticket(launch: Launch) -> Failure | None:
    """The first tile must go to whichever block starts first."""
    name, forwards = launch.array(0)
    backwards = trace_case(launch.kernel, launch.case, replace(JUDGING, reverse=True)).accesses(name)
    owners = [set(each.block[each.index[:, 0] == 0].tolist()) for each in (forwards, backwards)]
    if owners[0] != owners[1]:
        return None
    return wrong_method(
        "a block gets the same tile whichever starts first. So it may wait for one that has not started, and a GPU "
        "that is full of such blocks hangs.",
        "Use `tile = take_ticket(counter)` in place of `cuda.blockIdx.x`. `cuda.grid(1)` has `blockIdx` in it too, "
        "so work out the index from `tile`.",
        launch.lines(forwards, forwards.index[:, 0] == 0),
    )


def _waits(launch: Launch) -> Failure | None:
    """In the judge's orders no block overtakes another. Here one gets the second ticket, and none has the first."""
    x, _, *rest = launch.case.arguments
    run = trace_case(launch.kernel, Case(x, np.ones(1, np.int32), *rest, grid=1, block=THREADS), _PATIENT)
    read, written = (run.accesses(run.arrays[position]).index for position in (0, len(rest) + 1))
    if run.fault or 0 in read or not written.size:
        return None
    return wrong_method(
        "the second tile's block does not wait for the first's. A ticket says which block started first, and on a GPU "
        "a later one may overtake it.",
        "Wait for a flag that the earlier tile's block sets. An atomic sum serves the blocks in any order.",
    )


def _reader_fences(launch: Launch) -> Failure | None:
    """The engine asks only for the writer's fence."""
    run = launch.trace
    arrays = {name: each for name in run.arrays if (each := run.accesses(name)).space == "global"}
    events = [(step, run.steps[step].block, False) for step in fence_steps(run)]  # True marks a wait.
    for each in arrays.values():
        asks = Details(run).uses_result(each)
        events += [(step, block, True) for step, block in zip(each.step[asks], each.block[asks], strict=True)]
    for name, each in arrays.items():
        writes = each.kind != "load"
        writers = dict(zip(each._address[writes], each.block[writes], strict=True))
        for n in np.flatnonzero(~writes):
            if writers.get(each._address[n], each.block[n]) == each.block[n]:
                continue
            earlier = [event for event in events if event[1] == each.block[n] and event[0] <= each.step[n]]
            if earlier and max(earlier)[2]:
                message = f"a block loads another's `{name}{each.index[n].tolist()}` with no fence since its wait."
                advice = "A GPU may give it an old copy from L1. Put a `cuda.threadfence()` after the waiting loop."
                return wrong_method(message, advice, launch.lines(each, np.arange(writes.size) == n))
    return None


def _handing_over(x: NDArray[Any], out: Output, arrays: int, causes: dict[tuple[str, str], str]) -> KernelCase:
    """`arrays` is how many follow the counter that have a cell for each tile."""
    tiles = ceil_div(x.size, THREADS)
    # These may end with any values.
    scratch = [Output(np.zeros(size, np.int32), tolerance=np.inf, initial=0) for size in (1, *[tiles] * arrays)]
    own = _reads_at_most(1, "A block learns of the earlier tiles only from what their blocks hand over.")
    checker = inspected(own, _by_ticket, _waits, _reader_fences) if 2 < tiles < 8 else None
    causes = _STAY | causes
    return KernelCase(x, *scratch, out, grid=tiles, block=THREADS, causes=causes, checker=checker)


def _before_own_tile(running: NDArray[Any]) -> NDArray[Any]:
    """For each element, the running total at the end of the tile before its own."""
    return np.asarray(np.append(0, running)[np.arange(running.size) // THREADS * THREADS])


@exercise(
    "`tile = take_ticket(counter)`, and this thread's element is `i = tile * THREADS + t`. All threads then call "
    "`scan_block`, with 0 for an element past the end.",
    "Thread 0 alone does what `relay` does, with `tile` for `b`, the tile's `total` for its amount, and both fences. "
    "It leaves what it got in `before[0]`, which is 0 for the first tile.",
    "After that `if`, a barrier lets all threads see `before[0]`. Each adds it to its running sum, and stores that.",
)
def chained_scan(rng: Generator) -> Cases:
    first_tile = "The first tile has nothing before it, so its block must not wait, and `before[0]` is 0."
    causes = {
        ("uninitialized", "`before[0]`"): first_tile,
        ("race", "`before[0]`"): "One thread makes the hand-over. The others read `before[0]` only after a barrier.",
        ("hang", ""): "Every block sets its own tile's flag, and all but the first wait for that of the tile before.",
    }
    for size, scale in ((5, 9), (1, 9), (128, 9), (200, 9), (257, 0), (330, 2**22), (2113, 1000)):
        x = rng.integers(-scale // 2, scale, size, np.int32, endpoint=True)
        right = x.cumsum(dtype=np.int32)
        before = _before_own_tile(right)
        after = right[-1] - right[np.minimum(np.arange(size) | THREADS - 1, size - 1)]
        mistakes = {
            "Each total should include the thread's own element.": right - x,
            "Each tile starts again from 0. Add the total that is handed over.": right - before,
            "A block hands over only its own tile's sum. Add what it was handed to that.": (
                right - np.append(np.zeros(THREADS, np.int32), before)[:size]
            ),
            _BY_START: right - before + after,
        }
        yield _handing_over(x, Output(right, mistakes=mistakes), 2, causes)


@exercise(
    "`best[0]` holds an index. Start from the guess `seen = 0`, and compare `x[i]` with `x[seen]`.",
    "Loop for as long as your element beats the one at `seen`: it is larger, or it is equal and `i < seen`.",
    "In the loop, `found = cuda.atomic.cas(best, 0, seen, i)`. Leave if `found == seen`, and otherwise go on from "
    "`seen = found`.",
)
def find_largest(rng: Generator) -> Cases:
    causes = {
        ("race", "best["): "Another thread may change `best[0]` between your test and your store. Use `cas`.",
        (
            "hang",
            "",
        ): "After a swap that fails, go on from the index that it found. Stop once yours does not beat that.",
    }
    ties = rng.integers(-3, 3, 300).astype(np.float32)
    ties[:70] = -4
    rising, with_infinity = np.arange(-70, 0, dtype=np.float32), np.append(extremes(rng, 130), np.float32("inf"))
    small = [np.array(each, np.float32) for each in ([1, 5, 9, 2, 7], [3], [2, 8, 1, 8, 8, 0], [0] * 65, [4, 1, 4])]
    for x in (*small, rising, ties, floats(rng, 129) * np.float32(1e-30), with_infinity, floats(rng, 1000)):
        last = x.size - 1 - x[::-1].argmax()
        mistakes = {"Of equal values the first must win, so an equal one beats `seen` just if `i < seen`.": [last]}
        best = Output(np.array([x.argmax()], np.int32), initial=0, mistakes=mistakes)
        advice = "Each thread offers its own index, and compares its element only with those that it finds in `best`."
        checker = inspected(_reads_at_most(_MOST_READ, advice)) if x.size == 1000 else None
        yield KernelCase(x, best, grid=ceil_div(x.size, THREADS), block=THREADS, causes=causes, checker=checker)


@exercise(
    "Start from `look_back_scan`, but scan a mark: 1 if this thread has an element above 0, and otherwise 0.",
    "Every thread calls `scan_block` and `look_back`, keeper or not. Only the store goes inside an `if`.",
    "`before + running` counts the keepers up to and including this one, so its place is 1 less.",
)
def keep_positive(rng: Generator) -> Cases:
    causes = {("race", "out["): "Only keepers store, each at the count of all the keepers before it, in any tile."}
    gap = floats(rng, 300)
    gap[50:200] = -1
    few, none = np.array([7, -2, 0, 4, 9, -5], np.float32), np.zeros(65, np.float32)
    every = np.append(1 + floats(rng, 127) ** 2, np.float32("inf"))
    for x in (few, few[:1], none, every, gap, extremes(rng, 193), floats(rng, 1500)):
        start = np.full(x.size, _UNTOUCHED, np.float32)
        backwards = np.concatenate(np.split(x, range(THREADS, x.size, THREADS))[::-1])
        right, with_zeros, by_start = (
            np.append(kept, start)[: x.size] for kept in (x[x > 0], x[x >= 0], backwards[backwards > 0])
        )
        mistakes = {
            "A zero is not above 0, and is not kept.": with_zeros,
            "Each is one place too far: the running count includes the keeper itself.": np.roll(right, 1),
            _BY_START: by_start,
        }
        yield _handing_over(x, Output(right, initial=start, mistakes=mistakes), 3, causes)


def zeros_before_tiles(keys: NDArray[np.int32], bit: int) -> NDArray[np.int32]:
    """What the first two launches of a pass would give."""
    in_tiles = np.add.reduceat(1 - (keys >> bit & 1), range(0, keys.size, THREADS))
    return np.append(0, in_tiles.cumsum()).astype(np.int32)


@exercise(
    "Scan a mark that is 1 for a key whose digit is 0. Add `zeros_before[b]`, and you have the zeros of the whole "
    "array up to and including this key. Call that `zeros`.",
    "A key with digit 0 is placed as in `keep_positive`. The ones need no second scan: of the `i` keys before a "
    "one, `zeros` are zeros, and the rest are ones.",
    "A zero goes to `out[zeros - 1]`, and a one to `out[zeros_before[-1] + i - zeros]`. A thread past the end "
    "scans a 0, and stores nothing.",
)
def radix_pass(rng: Generator) -> Cases:
    checker = inspected(_reads_at_most(1, "Scan the marks with `scan_block`, and count no keys one by one."))
    causes = {
        **_STAY,
        ("race", "out["): "Two keys get one place. A zero's is the count of zeros before it, in any tile. A one's is "
        "the count of all zeros, plus the ones before it.",
    }
    sizes = (6, 0, 0, 16), (1, 0, 0, 16), (64, 2, 0, 99), (65, 9, 0, 512), (130, 8, 256, 512), (201, 30, 0, 2**31)
    for size, bit, low, high in (*sizes, (1500, 17, 0, 2**31)):
        keys = rng.integers(low, high, size, np.int32) if size != 6 else np.array([5, 2, 7, 4, 1, 6], np.int32)
        zeros, ones = (keys[keys >> bit & 1 == digit] for digit in (0, 1))
        mistakes = {
            "The keys with a 0 come first.": np.append(ones, zeros),
            "The ones are in reverse order. Count them from the end of the zeros.": np.append(zeros, ones[::-1]),
        }
        out, tiles = Output(np.append(zeros, ones), mistakes=mistakes), ceil_div(size, THREADS)
        rules: dict[str, Any] = {"causes": causes, "checker": checker if size == 201 else None}
        yield KernelCase(keys, bit, zeros_before_tiles(keys, bit), out, grid=tiles, block=THREADS, **rules)
