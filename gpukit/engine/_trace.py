"""The account of one launch that pictures are drawn from: which lanes ran each line, and who touched which cell."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit.engine._compiler.program import Access
from gpukit.engine._faults import KernelError, Line, ThreadAccess
from gpukit.engine._launch.events import TRACED
from gpukit.engine._launch.names import Actor, Names
from gpukit.engine._launch.run import SimtOutcome
from gpukit.engine._launch.stops import whereabouts
from gpukit.engine._machine import layout, ops
from gpukit.errors import GpukitError


@dataclass(frozen=True)
class Step:
    """Some lanes of one warp start a line together. Blocks and warps are numbered with x fastest."""

    line: int
    text: str
    block: int
    warp: int
    lanes: tuple[int, ...]


@dataclass(frozen=True)
class Accesses:
    """Every access to one array, in the order in which they ran, as columns of equal length."""

    shape: tuple[int, ...]
    space: str  # "global", "shared", "local" or "constant"
    index: NDArray[np.int64]  # a row for each access
    kind: NDArray[np.str_]  # "load", "store" or "atomic"
    block: NDArray[np.int64]
    thread: NDArray[np.int64]
    line: NDArray[np.int64]
    step: NDArray[np.int64]  # the latest of Trace.steps, which may be a line of a device function that was called
    _request: NDArray[np.int64]  # the same for the lanes of a warp that make one access together
    _address: NDArray[np.int64]  # in bytes; in shared memory, from the start of the block's
    _size: NDArray[np.int64]  # the bytes that the lane moves at once
    _is_ldmatrix: NDArray[np.bool_]
    _instruction: NDArray[np.int64]


class Trace:
    """What `gpukit.trace` returns. After a fault, it holds what happened up to there."""

    def __init__(self, outcome: SimtOutcome) -> None:
        self._outcome, self._names = outcome, Names(outcome.state)
        self._program = outcome.state.program
        self._events = np.frombuffer(b"".join(part.view(np.uint8).data for part in outcome.events.traced), TRACED)
        self.grid, self.block = outcome.state.config.grid, outcome.state.config.block
        self.fault = KernelError(outcome.fault) if outcome.fault else None

    @property
    def counters(self) -> dict[str, int]:
        return dict(self._outcome.account.totals)

    @property
    def line_counters(self) -> dict[int, dict[str, int]]:
        """The counters that are not zero, by line number."""
        by_number: dict[int, dict[str, int]] = {}
        for line, counts in self._outcome.account.by_line.items():
            merged = by_number.setdefault(line.number, {})
            merged.update({name: merged.get(name, 0) + count for name, count in counts.items()})
        return by_number

    @property
    def arrays(self) -> list[str]:
        return list(dict.fromkeys(region.name for region in self._program.regions[1:] if region.name))

    @cached_property
    def steps(self) -> list[Step]:
        steps = []
        for stamp, pc, mask in self._events[self._events["kind"] == layout.LINE_RAN][["stamp", "pc", "mask"]].tolist():
            actor, line = self._names.actor(stamp), self._program.ops[pc].line
            lanes = tuple(lane for lane in range(layout.WARP_SIZE) if mask >> lane & 1)
            steps.append(Step(line.number, line.text, actor.block, actor.thread // layout.WARP_SIZE, lanes))
        return steps

    @cached_property
    def _steps_and_regions(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each event, the latest step, and the region that it touches or else 0."""
        kind, region = self._events["kind"].copy(), self._events["pointer"] >> layout.OFFSET_BITS
        return np.cumsum(kind == layout.LINE_RAN) - 1, np.where(kind == layout.CELL_TOUCHED, region, 0)

    def accesses(self, array: str) -> Accesses:
        """The accesses to an argument, or to an array that the kernel declares, by its name in the kernel."""
        names = [region.name for region in self._program.regions]
        if array not in names[1:]:
            raise GpukitError(f"`{self._program.name}` has no array named {array!r}. It has {', '.join(self.arrays)}.")
        number = names.index(array, 1)
        step, region = self._steps_and_regions
        chosen = np.flatnonzero(region == number)
        details: list[Any] = [op.detail if isinstance(op.detail, Access) else None for op in self._program.ops]
        kinds = np.array([detail.kind if detail else -1 for detail in details])

        # A vector access touches several elements.
        spans = np.array([detail.span if detail else 0 for detail in details])[self._events["pc"][chosen]]
        events, step = self._events.take(np.repeat(chosen, spans)), np.repeat(step[chosen], spans)
        sizes = np.array([detail.array.dtype.itemsize if detail else 0 for detail in details])[events["pc"]]
        within = np.arange(len(events)) - np.repeat(np.cumsum(spans) - spans, spans)
        block, _, thread, site = self._names.parts(events["stamp"])
        kind = kinds[events["pc"]]
        is_same_request = (np.diff(events["pc"]) == 0) & (np.diff(step) == 0) & (np.diff(thread) + within[1:] > 0)
        return Accesses(
            self._names.shape(number),
            ("global", "shared", "local", "constant")[self._program.regions[number].space],
            self._names.indices(number, events["pointer"] + within * sizes),
            np.where(kind == ops.LOAD, "load", np.where(kind >= ops.ATOMIC_ADD, "atomic", "store")),
            block,
            thread,
            np.array([line.number for line in self._program.lines])[site],
            step,
            np.cumsum(np.append(False, ~is_same_request))[: len(events)],
            (events["pointer"] & layout.OFFSET_MASK) + within * sizes,
            np.repeat(spans, spans) * sizes,
            np.array([bool(detail and detail.is_ldmatrix) for detail in details])[events["pc"]],
            events["pc"],
        )


_KINDS = {ops.LOAD: "load", ops.STORE: "store", ops.START_COPY: "copy starts"}


@dataclass(frozen=True)
class Signal:
    """One step of asynchronous work. A warp's wait, and a warpgroup's instruction, is given once, for its first thread.

    name                                       places        number
    tma_load, tma_load_multicast, tma_store    the tile      its bytes; a 3-D copy has the 2-D one's name
    bytes land (after each load)               the barrier   the rank of the block that they land in
    mbarrier_expect                            the barrier   the bytes
    mbarrier_arrive                            the barrier   the rank of its block
    phase ends, mbarrier_wait (once over)      the barrier   the phase, which is -1 if the wait passes before the first
    wgmma                                      A, if it is in shared memory, and B
    wgmma_wait, tma_store_wait, cp_async_wait                the groups left pending
    """

    name: str
    line: Line
    block: int  # for "phase ends", the barrier's
    thread: int
    places: tuple[tuple[str, int], ...]  # an array, and an offset into it in bytes
    number: int


class Details:
    def __init__(self, trace: Trace) -> None:
        outcome = trace._outcome
        self._state, self._program, self._events = outcome.state, outcome.state.program, trace._events
        self.name, self.first_line = self._program.name, self._program.line
        self.config, self.shared_bytes = self._state.config, self._program.shared_bytes
        self.cluster_size = self._program.cluster_size
        self.warnings, self.counters_by_line = outcome.warnings, outcome.account.by_line

    @property
    def last_block(self) -> int:
        """The block in which the launch stopped."""
        return int(self._state.slot.block["index"])

    @property
    def statement_lines(self) -> list[Line]:
        """The lines that can be a step, in the kernel and in the device functions that it calls."""
        return [op.line for op in self._program.ops if op.code == ops.MARK]

    @property
    def barrier_lines(self) -> list[Line]:
        return [op.line for op in self._program.ops if op.code == ops.BARRIER]

    @property
    def fence_lines(self) -> list[Line]:
        """Of the fences that reach other blocks."""
        return [op.line for op in self._program.ops if (op.code, op.x) == (ops.FENCE, ops.FENCE_DEVICE)]

    @property
    def shared_arrays(self) -> set[str]:
        return {region.name for region in self._program.regions if region.space == layout.SHARED and region.name}

    def array_argument(self, position: int) -> NDArray[Any]:
        """As the launch left it. Only arrays are counted, from 0."""
        return self._state.buffers[position + 1].view

    def thread_name(self, access: ThreadAccess, *, with_block: bool = True) -> str:
        return Names(self._state).thread(Actor(access.block, access.thread, access.line), with_block=with_block)

    def origin(self, accesses: Accesses, position: int) -> tuple[Line, str]:
        """The line that made one access, and its place in words, with the device function that it is in."""
        op = self._program.ops[accesses._instruction[position]]
        return op.line, op.place

    def uses_result(self, accesses: Accesses) -> NDArray[np.bool_]:
        """Which are atomics whose result makes a difference to their thread, as that of a wait does."""
        acquires = np.array([isinstance(op.detail, Access) and op.detail.acquires for op in self._program.ops], bool)
        return np.asarray(acquires[accesses._instruction] & (accesses.kind == "atomic"))

    def shared_traffic(self) -> tuple[NDArray[np.str_], NDArray[np.int64], NDArray[np.int64]]:
        """The kind, the bytes and the thread of each access to shared memory, in the order in which they ran."""
        code, names = self._program.ops, Names(self._state)
        is_shared = np.array([region.space == layout.SHARED for region in self._program.regions])
        events = self._events[np.isin(self._events["kind"], (layout.CELL_TOUCHED, layout.SIGNALLED))]
        events = events[(events["kind"] == layout.SIGNALLED) | is_shared[events["pointer"] >> layout.OFFSET_BITS]]
        block, _, thread, _ = names.parts(events["stamp"])
        rows: list[tuple[str, int, int]] = []
        groups: dict[tuple[int, int], list[list[int]]] = defaultdict(lambda: [[]])  # The last is not yet committed.
        for who, (pc, pending) in zip(
            zip(block.tolist(), thread.tolist(), strict=True), events[["pc", "mask"]].tolist(), strict=True
        ):
            access, queue = code[pc].detail, groups[who]
            if isinstance(access, Access):
                rows.append((_KINDS.get(access.kind, "atomic"), access.size * access.count, who[1]))
                queue[-1] += [access.size * access.count] if access.kind == ops.START_COPY else []
            elif code[pc].label == "ptx.cp_async_commit":
                queue.append([])
            while code[pc].label == "ptx.cp_async_wait" and len(queue) > pending + 1:
                rows += [("copy lands", size, who[1]) for size in queue.pop(0)]
        table = np.array(rows, [("kind", "U11"), ("size", np.int64), ("thread", np.int64)])
        return table["kind"], table["size"], table["thread"]

    def signals(self) -> list[Signal]:
        """What TMA, `wgmma` and the barriers that count did, in one order that a GPU may take."""
        names, found = Names(self._state), []
        events = self._events[np.isin(self._events["kind"], (layout.SIGNALLED, layout.PHASE_ENDED))]
        for stamp, pointer, number, pc, kind in events.tolist():
            op, actor = self._program.ops[pc], names.actor(stamp)
            name = "phase ends" if kind == layout.PHASE_ENDED else op.label.removeprefix("ptx.").removesuffix("_3d")
            places = [pointer] if pointer >> layout.OFFSET_BITS else []
            if op.code == ops.WAIT and op.x == ops.WGMMA and kind == layout.SIGNALLED:
                name, places, number = "wgmma", [number, pointer] if number else [pointer], 0
            elif name.startswith("tma_load") and number < 0:
                name, number = "bytes land", -1 - number
            found.append(Signal(name, op.line, actor.block, actor.thread, tuple(map(self._place, places)), number))
        return found

    def unfinished_waits(self) -> list[Signal]:
        """The threads that were at an `mbarrier_wait` when the launch stopped. Each one's number is its parity."""
        state, found = self._state, []
        for slot in (slot for slot in state.slots if slot.block["occupied"]):
            for who, op, is_waiting in whereabouts(state, slot):
                if is_waiting and op.code == ops.WAIT and op.label.endswith("mbarrier_wait"):
                    pointer, _, parity = state.operands(slot, who.thread, op)
                    places = (self._place(pointer),)
                    found.append(Signal("mbarrier_wait", op.line, who.block, who.thread, places, parity))
        return found

    def mbarriers(self) -> dict[tuple[str, int], tuple[str, int]]:
        """By its place, the name of each mbarrier that the last block set up, and the arrivals that a phase takes."""
        state, found = self._state, {}
        records = state.slot.barriers[layout.NAMED_BARRIERS :]
        starts = {state.starts[n]: n for n, region in enumerate(self._program.regions) if region.space == layout.SHARED}
        for number in np.flatnonzero(records["owner"]).tolist():
            region = starts[max(start for start in starts if start <= 8 * number)]
            pointer = region << layout.OFFSET_BITS | 8 * number
            found[self._place(pointer)] = Names(state).cell(pointer).strip("`"), int(records["count"][number])
        return found

    def _place(self, pointer: int) -> tuple[str, int]:
        start = self._state.starts[pointer >> layout.OFFSET_BITS]
        return Names(self._state).array(pointer), (pointer & layout.OFFSET_MASK) - start
