"""Gives times to the calls that host code made, on a GPU with its SMs and a copy engine for each direction."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpukit.judge import Call, is_download, is_upload

HOST, INWARD, KERNELS, OUTWARD = WORKERS = ("Python", "copies in", "kernels", "copies out")


class Cost(NamedTuple):
    host: float  # to queue it
    device: float


class Span(NamedTuple):
    worker: str
    stream: int | None  # None while the host waits
    start: float
    end: float


def worker_of(call: Call) -> str | None:
    """A copy within the device counts as a kernel."""
    if is_upload(call) or is_download(call):
        return INWARD if is_upload(call) else OUTWARD
    return KERNELS if call.keys() & {"launch", "from"} else None


def bytes_of(call: Call) -> int:
    """That a copy moves."""
    *_, dtype, shape, _ = (call["to"] or call["from"])["buffer"]
    return int(math.prod(shape) * np.dtype(dtype).itemsize)


def holds_the_host(call: Call) -> bool:
    """The host passes pageable memory through a pinned buffer itself."""
    return bool("wait" in call or call.get("waits") or call.get("pageable"))


def played(calls: Sequence[Call], cost_of: Callable[[Call], Cost]) -> list[Span]:
    """Each worker takes its work in the order in which it was queued."""
    spans: list[Span] = []
    now = 0.0
    ends: dict[int, float] = defaultdict(float)  # of each stream's work so far
    events: dict[int, float] = defaultdict(float)
    free: dict[str, float] = defaultdict(float)
    for call in calls:
        stream = call.get("stream", 0)
        reached = max(ends[stream], ends[0]) if stream else max(ends.values(), default=0)
        if worker := worker_of(call):
            cost = cost_of(call)
            spans.append(Span(HOST, stream, now, now := now + cost.host))
            start = max(now, reached, free[worker])
            reached = ends[stream] = free[worker] = start + cost.device
            spans.append(Span(worker, stream, start, reached))
        elif "record" in call:
            ends[stream] = events[call["record"]] = max(now, reached)
        elif "follow" in call:
            ends[stream] = max(reached, events[call["follow"]])
        elif call.get("wait"):
            reached = events[call["wait"]]
        if holds_the_host(call) and reached > now:
            spans.append(Span(HOST, None, now, now := reached))
    return spans


def why_little_overlaps(calls: Sequence[Call]) -> str:
    """The likeliest reason, with its cure."""
    positions = [n for n, call in enumerate(calls) if worker_of(call)]
    work, meanwhile = [calls[n] for n in positions], calls[positions[0] : positions[-1]]
    if any(call.get("pageable") for call in work):
        return "A copy uses pageable memory, which keeps the host from queueing more."
    if in_default := [call for call in work if not call["stream"]]:
        what = "A launch" if "launch" in in_default[0] else "A copy"
        return f"{what} is in the default stream, which takes turns with all the others. Give it a stream."
    if len({call["stream"] for call in work}) == 1:
        return "All the work is in one stream, which does one thing at a time. Neighbouring chunks need different ones."
    if any(map(holds_the_host, meanwhile)):
        return "The host waits before it has queued all the work. Wait just once, after the loop."
    if any("follow" in call for call in meanwhile):
        return "An event holds back more than it must. Each piece of work should wait only for its own chunk."
    return "A chunk's work is queued behind that of the chunk before it. Let neighbouring chunks use different streams."
