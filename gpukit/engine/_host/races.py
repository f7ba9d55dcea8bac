"""Finds races between streams, and between a stream and the host.

The engine does each piece of work as it is queued. It remembers the bytes that the work touched until the host has
waited for it, and holds each later access against them.
"""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from gpukit.engine._faults import Fault, KernelError, Line
from gpukit.engine._host import journal
from gpukit.engine._host.mirror import ByteSet, alive, mirrors
from gpukit.engine._host.order import Actor, Clock, Order, Step, locked
from gpukit.engine._memory import Allocation, Buffer

Kind = Literal["load", "store", "atomic"]
Part: TypeAlias = Buffer | tuple[Buffer, Any]  # all of a buffer, or the elements that an index picks

_PACKAGE = f"{Path(__file__).parents[2]}{os.sep}"
_DOES = {"load": "reads", "store": "writes", "atomic": "atomically updates"}
_DOING = {"load": "reading", "store": "writing", "atomic": "updating"}
_NON_BLOCKING = (
    " A non-blocking stream, as PyTorch's are, keeps no order even with the default stream. In PyTorch, write "
    "`later_stream.wait_stream(earlier_stream)`, and in CuPy, `later_stream.wait_event(earlier_stream.record())`."
)
_REUSED = (
    "PyTorch and CuPy give freed memory to the next array of the stream that made it, with no wait. Keep the old array "
    "until that work is done, or make the later stream wait for the earlier. If a tensor is used outside the stream "
    "that made it, `tensor.record_stream(stream)` also holds its memory back."
)
_HAND_OVER = (
    " If the two kernels hand the data over with a fence and an atomic, this is the engine's limit: it follows such "
    "a hand-over only within one launch. Nor does a GPU promise to run two kernels at once."
)


@dataclass(frozen=True)
class Touch:
    allocation: Allocation
    kind: Kind
    where: ByteSet
    array: str = ""  # its name in the kernel
    releases: bool = False  # an atomic in a kernel that has fences


def touch_of(part: Part, kind: Kind) -> Touch:
    buffer, key = part if isinstance(part, tuple) else (part, ...)
    return Touch(buffer.allocation, kind, ByteSet.of(buffer, key))


@dataclass(frozen=True)
class Work:
    name: str
    line: Line
    step: Step


@dataclass(frozen=True)
class Access:
    """A touch that does not keep its allocation alive."""

    work: Work
    kind: Kind
    where: ByteSet
    array: str
    releases: bool
    is_inherited: bool = False  # from a freed array, whose memory this one may have

    @property
    def step(self) -> Step:
        return self.work.step

    def conflicts(self, kind: Kind, where: ByteSet) -> bool:
        return (kind == "store" or kind != self.kind) and self.where.meets(where)

    def __str__(self) -> str:
        doing = f"{_DOING[self.kind]} it, as `{self.array}`" if self.array else f"{_DOING[self.kind]} it"
        return f"{self.work.name} on line {self.work.line.number} may still be {doing}"


class PendingWork:
    """The order of all the work so far, and what the work that the host has not waited for touches."""

    def __init__(self, default: Actor) -> None:
        self.order = Order(default)
        self.may_have_non_blocking = False  # streams, with which the default stream's work can race
        self._pending: weakref.WeakKeyDictionary[Allocation, list[Access]] = weakref.WeakKeyDictionary()
        self._pooled: weakref.WeakKeyDictionary[Allocation, list[Access]] = weakref.WeakKeyDictionary()
        self._callback: Work | None = None

    @property
    def _host(self) -> Clock:
        """A callback is host code that is a step of its stream."""
        return self._callback.step.actor.clock if self._callback else self.order.host

    def is_busy_with(self, allocation: Allocation) -> bool:
        return self._callback is not None or allocation in self._pending

    def inherit(self, allocation: Allocation, accesses: list[Access]) -> list[Access]:
        """Starts a new allocation with these accesses. The list that it returns is kept up to date, and outlives it."""
        self._pooled[allocation] = []
        if accesses:
            self._keep(allocation, accesses)
        return self._pooled[allocation]

    @locked
    def catch_up(self, buffer: Buffer) -> None:
        """Lets the device see what was written to a buffer from outside."""
        if buffer.allocation.is_exposed:
            self._take_changes(buffer.allocation, *buffer.bounds)

    @locked
    def submit(
        self, stream: Actor, name: str, buffers: Sequence[Buffer], touches: Callable[[], Iterable[Touch]]
    ) -> None:
        """Takes note of work that has just been done on these buffers. Raises KernelError if it races."""
        step = self.order.enqueue(stream)
        shared = [buffer for buffer in buffers if buffer.allocation in mirrors]
        # The default stream keeps order with every stream of numba's, but not with the host, nor with PyTorch's.
        is_exposed = any(buffer.allocation.is_exposed for buffer in buffers)
        can_race = stream is not self.order.default or is_exposed or self.may_have_non_blocking
        try:
            if can_race and journal.listener().options.checking:
                self._add(Work(name, journal.calling_line(), step), [t for t in touches() if t.where])
        finally:
            for buffer in shared:
                self._show(buffer.allocation, *buffer.bounds)

    @contextmanager
    def working(self, stream: Actor, name: str, loads: Sequence[Part], stores: Sequence[Part]) -> Iterator[None]:
        """The code inside is a piece of work in a stream."""
        buffers = [part[0] if isinstance(part, tuple) else part for part in (*loads, *stores)]
        for buffer in buffers:
            self.catch_up(buffer)
        yield

        def touches() -> Iterator[Touch]:
            yield from (touch_of(part, "load") for part in loads)
            yield from (touch_of(part, "store") for part in stores)

        self.submit(stream, name, buffers, touches)

    @locked
    def host_touches(self, touch: Touch, *, is_seen: bool = True) -> None:
        for earlier in self._pending.get(touch.allocation, ()):
            if earlier.conflicts(touch.kind, touch.where) and not self._host.has(earlier.work.step):
                memory = mirrors[touch.allocation].kind if touch.allocation in mirrors else "pinned"
                deed = f"{_DOES[touch.kind] if is_seen else 'wrote'} {memory} memory"
                raise self.failure(self._host_race(deed, earlier, is_seen=is_seen))
        if self._callback and journal.listener().options.checking:
            self._remember(self._callback, touch)

    @locked
    def wait_for(self, done: Clock) -> None:
        """The host waits."""
        if not self._pending:
            self.order.host.acquire(done)
            return
        ended = [(at, each.where) for at, every in list(self._pending.items()) for each in every if done.has(each.step)]
        shared = [(allocation, where.start, where.stop) for allocation, where in ended if allocation in mirrors]
        if shared:
            frame = journal.calling_frame()
            self.find_early_copies(frame.f_locals, frame.f_globals)
        for part in shared:
            self._take_changes(*part)
        self.order.host.acquire(done)
        for allocation in {allocation for allocation, _ in ended}:
            self._keep(allocation, [each for each in self._pending[allocation] if not done.has(each.step)])
        for part in shared:
            self._show(*part)

    @locked
    def find_early_copies(self, *scopes: Mapping[str, Any]) -> None:
        """NumPy tells nobody of `np.array(pinned)` or `plain[:] = pinned`, but the copy has the mirror's poison."""
        variables = [variable for scope in scopes for variable in list(scope.items())]
        items = [(name, item) for name, value in variables if type(value) is list for item in value[-1:]]
        arrays = [(name, each) for name, each in variables + items if type(each) is np.ndarray and each.flags.owndata]
        for allocation, accesses in list(self._pending.items()):
            mirror, writes = mirrors.get(allocation), [each for each in accesses if each.kind != "load"]
            for name, array in arrays if writes else ():
                if mirror and mirror.was_copied_into(array):
                    deed = f"copied {mirror.kind} memory into `{name}`"
                    raise self.failure(self._host_race(deed, writes[0], is_seen=False))

    @locked
    def wait_for_users(self, allocation: Allocation) -> None:
        done = Clock()
        for each in self._pending.get(allocation, ()):
            done.add(each.step)
        self.wait_for(done)

    @contextmanager
    def calling_back(self, stream: Actor) -> Iterator[None]:
        self._become(Work("the callback", journal.calling_line(), self.order.enqueue(stream)))
        try:
            yield
        finally:
            self._become(None)

    @locked
    def failure(self, fault: Fault, buffers: Iterable[Buffer] = ()) -> KernelError:
        """After a fault all work counts as done, so that a notebook can go on. `buffers` are the faulty work's."""
        unfinished = {*self._pending, *(buffer.allocation for buffer in buffers)}
        self._pending.clear()
        self._callback = None
        self.order.host.acquire(self.order.everything)
        for allocation in filter(mirrors.__contains__, unfinished):
            self._take_changes(allocation, 0, allocation.data.size)
            self._show(allocation, 0, allocation.data.size)
            mirrors[allocation].renew_poison()
        return journal.announced(fault)

    @locked
    def _become(self, callback: Work | None) -> None:
        for allocation in (shared := alive(mirrors)):
            self._take_changes(allocation, 0, allocation.data.size)
        self._callback = callback
        for allocation in shared:
            self._show(allocation, 0, allocation.data.size)

    def _take_changes(self, allocation: Allocation, start: int, stop: int) -> None:
        changed = mirrors[allocation].take_changes(allocation, start, stop) if allocation in mirrors else None
        allocation.notice_writes(start, stop)
        if changed:
            self.host_touches(Touch(allocation, "store", changed), is_seen=False)

    def _show(self, allocation: Allocation, start: int, stop: int) -> None:
        unfinished = (each for each in self._pending.get(allocation, ()) if not self._host.has(each.step))
        mirrors[allocation].show(allocation, start, stop, [each.where for each in unfinished if each.kind != "load"])

    def _add(self, work: Work, touches: list[Touch]) -> None:
        clock = work.step.actor.clock
        for touch in touches:
            for earlier in self._pending.get(touch.allocation, ()):
                if earlier.conflicts(touch.kind, touch.where) and not clock.has(earlier.step):
                    raise self.failure(self._stream_race(work, touch, earlier, touches))
        for touch in touches:
            self._remember(work, touch)

    def _remember(self, work: Work, touch: Touch) -> None:
        # Whatever would race with an earlier access of the same kind, or of any under a store, races with this too.
        kept, clock = [], work.step.actor.clock
        for each in self._pending.get(touch.allocation, ()):
            if touch.kind in ("store", each.kind) and each.where.meets(touch.where) and clock.has(each.step):
                kept += [replace(each, where=rest)] if (rest := each.where - touch.where) else []
            else:
                kept.append(each)
        self._keep(touch.allocation, [*kept, Access(work, touch.kind, touch.where, touch.array, touch.releases)])

    def _keep(self, allocation: Allocation, accesses: list[Access]) -> None:
        if allocation in self._pooled:
            self._pooled[allocation][:] = accesses
        if accesses:
            self._pending[allocation] = accesses
        else:
            del self._pending[allocation]

    def _stream_race(self, work: Work, touch: Touch, earlier: Access, touches: list[Touch]) -> Fault:
        memory = f"`{touch.array}`" if touch.array else "memory"
        opening = f"Two streams race: {work.name} on line {work.line.number} {_DOES[touch.kind]} {memory}"
        if earlier.is_inherited:
            summary = f"{opening} that may have belonged to a freed array, while {earlier}. {_REUSED}"
            return Fault("race", summary, (earlier.work.line, work.line))
        summary = (
            f"{opening} while {earlier}. Nothing makes one stream wait for the other. "
            "Put both in one stream, or use an event between the two: `done = cuda.event()`, "
            "`done.record(earlier_stream)`, `done.wait(later_stream)`, in that order."
        )
        if not (work.step.actor.is_blocking and earlier.step.actor.is_blocking):
            summary += _NON_BLOCKING
        may_hand_over = any(
            each.work is earlier.work and each.releases and each.where.meets(mine.where)
            for mine in touches
            if mine.kind == "atomic"
            for each in self._pending.get(mine.allocation, ())
        )
        summary += _HAND_OVER if may_hand_over else ""
        return Fault("race", summary, (earlier.work.line, work.line), is_engine_limit=may_hand_over)

    def _host_race(self, does: str, earlier: Access, *, is_seen: bool) -> Fault:
        line = journal.calling_line()
        is_users = not line.file.startswith(_PACKAGE)  # `check` reads what an answer returns.
        who = "A callback" if self._callback else "The host"
        if is_users:
            does += f" on line {line.number}" if is_seen else f" somewhere before line {line.number}"
        if self._callback:
            cure = "Add the callback to that stream, or make its stream wait with an event."
        else:
            cure = "The host only queues work, and goes on at once. Wait for it first, with `cuda.synchronize()`"
            is_default = earlier.step.actor is self.order.default
            cure += "." if is_default else ", or with `stream.synchronize()` on each stream that has such work."
        summary = f"{who} {does}, while {earlier}. {cure}"
        return Fault("race", summary, (earlier.work.line, line) if is_seen and is_users else (earlier.work.line,))
