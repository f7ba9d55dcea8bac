"""Which block waits for which in a traced launch, and when each would go on if all started at once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpukit.engine import Details, Trace

_FENCE_TRIPS = 2  # It waits for the writes before it, and then for its own answer.


class Trip(NamedTuple):
    """A warp goes to global memory. `cell` is that of its first lane."""

    step: int
    block: int
    warp: int
    role: str  # "load", "store", "fence", "signal", or "ask" for an atomic whose result is used
    cell: str = ""


class HandOver(NamedTuple):
    cell: str
    giver: int
    given_at: int
    taker: int
    taken_at: int


@dataclass
class Schedule:
    """Its times are counted in trips to L2, one after another. All else is taken to be free."""

    ends: dict[int, int] = field(default_factory=dict)  # by block, in the order in which they started
    waits: list[tuple[int, int, int]] = field(default_factory=list)  # a block, from when and until when
    hand_overs: list[HandOver] = field(default_factory=list)


def fence_steps(run: Trace) -> list[int]:
    fences = {(line.number, line.text) for line in Details(run).fence_lines}
    return [n for n, step in enumerate(run.steps) if (step.line, step.text) in fences]


def _trips(run: Trace) -> Iterator[Trip]:
    yield from (Trip(n, run.steps[n].block, run.steps[n].warp, "fence") for n in fence_steps(run))
    for name in run.arrays:
        if (each := run.accesses(name)).space == "global":
            roles = np.where(
                each.kind != "atomic", each.kind, np.where(Details(run).uses_result(each), "ask", "signal")
            )
            for n in np.unique(each._request, return_index=True)[1]:
                step = run.steps[each.step[n]]
                yield Trip(int(each.step[n]), step.block, step.warp, str(roles[n]), f"{name}{each.index[n].tolist()}")


def schedule_of(run: Trace) -> Schedule:
    """A block's warps go side by side between barriers, so only the warp with most trips to make is followed."""
    by_warp: dict[tuple[int, int], list[Trip]] = defaultdict(list)
    for trip in sorted(_trips(run)):
        by_warp[trip.block, trip.warp].append(trip)
    followed = {block: trips for (block, _), trips in sorted(by_warp.items(), key=lambda item: len(item[1]))}
    schedule, signals = Schedule(), dict[str, tuple[int, int]]()
    for trip in sorted(trip for trips in followed.values() for trip in _without_retries(trips)):
        now = schedule.ends.setdefault(trip.block, 0)
        giver, given_at = signals.get(trip.cell, (trip.block, 0))
        if trip.role == "ask" and giver != trip.block:
            schedule.waits += [(trip.block, now, given_at)] if given_at > now else []
            now = max(now, given_at)
            schedule.hand_overs.append(HandOver(trip.cell, giver, given_at, trip.block, now + 1))
        schedule.ends[trip.block] = now + {"store": 0, "fence": _FENCE_TRIPS}.get(trip.role, 1)
        if trip.role == "signal":
            signals[trip.cell] = trip.block, now + 1
    return schedule


def _without_retries(trips: list[Trip]) -> list[Trip]:
    """A loop that asks one cell again and again is one wait, which ends with its last try."""
    kept: list[Trip] = []
    for trip in trips:
        last = len(kept) - 1 - bool(kept and kept[-1].role == "fence")
        if trip.role == "ask" and last >= 0 and (kept[last].role, kept[last].cell) == ("ask", trip.cell):
            del kept[last:]
        kept.append(trip)
    return kept
