import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gpukit.course._cases import Cases, Floats, ceil_div, exercise, floats
from gpukit.course._inspections import wrong_method
from gpukit.course.patterns.streams._queue import (
    INWARD,
    KERNELS,
    OUTWARD,
    Cost,
    bytes_of,
    played,
    why_little_overlaps,
    worker_of,
)
from gpukit.judge import Call, Failure, HostCase, Output

_STEPS = 64
_FLOAT_BYTES = 4
_FEWEST_TO_OVERLAP, _MOST_OF_PLAIN_TIME = 4, 2 / 3
_BUFFERS = 6


@dataclass(frozen=True)
class _Job:
    calls: Sequence[Call]
    length: int
    chunks: int

    @property
    def size(self) -> int:
        return ceil_div(self.length, self.chunks)

    def work_of(self, *workers: str) -> list[Call]:
        return [call for call in self.calls if worker_of(call) in workers]


_Rule: TypeAlias = Callable[[_Job], Failure | None]


def _pinned(job: _Job) -> Failure | None:
    if not any(call["pageable"] for call in job.work_of(INWARD, OUTWARD)):
        return None
    return wrong_method(
        "a copy uses pageable memory, which keeps the host from queueing more.",
        "Copy from `x[part]` and into `out[part]`, which are pinned. A `.copy()` of one is pageable, and so is the "
        "array that `copy_to_host` makes if it is given none.",
    )


def _in_chunks(job: _Job) -> Failure | None:
    most = max(map(bytes_of, job.work_of(INWARD, OUTWARD))) // _FLOAT_BYTES
    if most <= job.size:
        return None
    return wrong_method(f"one copy moves {most:,} elements, and `size` is {job.size:,}.", "Copy a chunk at a time.")


def _elements(call: Call) -> Cost:
    """A chunk's copies and its kernel take equally long, and queueing them takes no time."""
    if "launch" not in call:
        return Cost(0, bytes_of(call) // _FLOAT_BYTES)
    sizes = [math.prod(each["buffer"][4]) for each in call["arguments"] if isinstance(each, dict) and "buffer" in each]
    return Cost(0, min(sizes, default=0))


def _overlapped(job: _Job) -> Failure | None:
    share = max(span.end for span in played(job.calls, _elements)) / (3 * job.length)
    if job.chunks < _FEWEST_TO_OVERLAP or share <= _MOST_OF_PLAIN_TIME:
        return None
    is_repeated = sum(_elements(call).device for call in job.work_of(INWARD, KERNELS, OUTWARD)) >= 4 * job.length
    repeated = "Some elements are copied or solved more than once. Give the kernel only its chunk, on the device."
    return wrong_method(
        f"{'nothing' if share >= 1 else 'too little'} overlaps. It takes {share:.0%} of the plain time, and the "
        "limit is two thirds.",
        repeated if is_repeated else why_little_overlaps(job.calls),
    )


def _a_stream_for_each_worker(job: _Job) -> Failure | None:
    streams = [{call["stream"] for call in job.work_of(worker)} for worker in (INWARD, KERNELS, OUTWARD)]
    if all(len(each) == 1 for each in streams) and len(set().union(*streams) - {0}) == len(streams):
        return None
    return wrong_method(
        "the copies in, the kernels and the copies out do not each have one stream of their own.",
        "Keep `inward`, `working` and `outward` as `solve_hopefully` has them, and order them with events.",
    )


def _in_buffers(job: _Job) -> Failure | None:
    room = sum(call["allocate"] for call in job.calls if call.get("place") == "device") // _FLOAT_BYTES
    if room <= _BUFFERS * job.size:
        return None
    return wrong_method(
        f"it allocates room for {room:,} elements on the device, and the limit is {_BUFFERS * job.size:,}.",
        "Make the buffers before the loop, and fill them with `copy_to_device`. `cuda.to_device` makes a new one.",
    )


class _Solved(Output):
    def _diagnosis(self, got: NDArray[Any]) -> str:
        if got.ndim == 1 and np.isnan(got[-1]) and not np.isnan(got[0]):
            return "The end of `out` is never filled. The last chunk may be short, and must not be left out."
        return ""


def _solved(x: Floats) -> Output:
    angle = x.astype(np.float64)
    for _ in range(_STEPS):
        angle = x + 0.5 * np.sin(angle)
    return _Solved(angle.astype(np.float32), tolerance=1e-5 * abs(angle))


def _cases(rng: Generator, *own_rules: _Rule) -> Cases:
    def case(length: int, chunks: int) -> HostCase:
        def checker(calls: Sequence[Call]) -> Failure | None:
            rules = (_pinned, _in_chunks, *own_rules, _overlapped)
            return next(filter(None, (rule(_Job(calls, length, chunks)) for rule in rules)), None)

        x = floats(rng, length) * rng.choice(np.array([0, 1e-20, 1, 3, 1e3], np.float32), length)
        x[0] = 1
        return HostCase(x, np.full_like(x, np.nan), chunks, returns=_solved(x), checker=checker, may_change_inputs=True)

    yield from (case(*each) for each in ((8, 4), (1, 1), (5, 2), (9, 4), (1201, 4), (1000, 7), (400, 16)))


@exercise(
    "Start from `solve_in_a_stream`. Which of its work must stay in order, and which need not?",
    "A chunk's two copies and its kernel must share a stream. The next chunk needs another.",
    "Move `stream = cuda.stream()` into the loop. Keep the one `cuda.synchronize()` after it, and return `out`.",
    kind="host",
)
def solve_overlapped(rng: Generator) -> Cases:
    return _cases(rng)


@exercise(
    "Start from the loop of `solve_hopefully`. Each chunk passes from one stream to another twice.",
    "Record an event after the work that must come first. Make the other stream wait for it before you queue the "
    "work that needs it.",
    "For each chunk: copy in, `arrived.record(inward)`, `arrived.wait(working)`, launch, `solved.record(working)`, "
    "`solved.wait(outward)`, copy out.",
    kind="host",
)
def solve_with_events(rng: Generator) -> Cases:
    return _cases(rng, _a_stream_for_each_worker)


@exercise(
    "Before the loop, make three streams, and for each two device arrays of `size` elements.",
    "Chunk `n` takes stream `n % 3`, and that stream's two buffers. The stream's own order then keeps a buffer's "
    "next chunk behind its last.",
    "The two sides of a copy must be equally long, so use `buffer[: x[part].size]`, for the kernel too.",
    kind="host",
)
def solve_in_buffers(rng: Generator) -> Cases:
    return _cases(rng, _in_buffers)
