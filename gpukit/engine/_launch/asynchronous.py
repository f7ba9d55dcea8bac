"""Puts the mistakes of asynchronous work into words: `cp.async`, TMA, `wgmma` and the barriers that count."""

from typing import Any

from gpukit.engine._faults import Fault, Kind
from gpukit.engine._launch.deadlocks import ENDLESS_WAIT, barrier_state
from gpukit.engine._launch.names import Actor, Names
from gpukit.engine._launch.races import access_of
from gpukit.engine._launch.state import State
from gpukit.engine._machine import layout, ops
from gpukit.words import counted

_THEN_A_BARRIER = "and a barrier must follow before another thread goes on"


def _agent(actor: Actor) -> str:
    """Who makes the access: "thread", "copy", "load", "store" or "wgmma"."""
    access = access_of(actor)
    if access.maker != layout.BY_PROXY:
        return "copy" if access.maker else "thread"
    assert actor.op
    return next(name for name in ("load", "store", "wgmma") if name in actor.op.label)


def _subject(names: Names, actor: Actor) -> str:
    assert actor.op
    if _agent(actor) == "thread":
        return f"{names.thread(actor)}, on {actor.op.place},"
    return f"the `{actor.op.name}` on {actor.op.place}"


def explain_asynchronous_race(
    state: State, first: Actor, second: Actor, event: Any, *, is_unwritten: bool
) -> Fault | None:
    """None where threads alone race, or where a barrier is the cure. `is_unwritten` means that a read was early."""
    names, agents = Names(state), (_agent(first), _agent(second))
    cell, lines = names.cell(event.pointer), (first.line, second.line)
    if set(agents) <= {"thread", "copy"}:
        is_own = (first.block, first.thread) == (second.block, second.thread)
        if agents[0] != "copy" or not (is_own or (event.is_in_flight and first.clock != second.clock)):
            return None
        cure = "The thread that started it must wait for it" + ("." if is_own else f", {_THEN_A_BARRIER}.")
        assert second.op
        opening = f"On {second.op.place}, {names.thread(second)}"
        if access_of(second).kind == ops.LOAD:
            summary = f"{opening} reads {cell}, into which an asynchronous copy is still on its way. {cure}"
            return Fault("uninitialized", summary, (second.line,))
        return Fault("race", f"{opening} writes {cell} while {_subject(names, first)} still uses it. {cure}", lines)

    if state.program.regions[event.pointer >> layout.OFFSET_BITS].space == layout.GLOBAL:
        if agents == ("store", "store") and first.op is second.op and names.thread(first) != names.thread(second):
            summary = (
                f"Race on {cell}: {names.thread(first)} and {names.thread(second)} both write it with "
                f"{_subject(names, first)}. Let one thread store a box for its block, and give each block its own box."
            )
            return Fault("race", summary, lines)
        summary = (
            f"Race on {cell}: {_subject(names, first)} and {_subject(names, second)} both reach it, and one writes. "
            "Give each cell one box or thread that writes it, and read what TMA stores only in a later launch."
        )
        return Fault("race", summary, lines)
    filled_by = int(state.slot_of(event.index).filled_by[(event.pointer & layout.OFFSET_MASK) // layout.BOX_ROW_BYTES])
    barrier = names.barrier(filled_by) if filled_by else ""
    tile = f"{cell}, in the tile of {barrier}" if barrier and "load" in agents else cell
    if is_unwritten and access_of(first).kind == ops.LOAD:
        first, second, agents = second, first, agents[::-1]
    earlier, later = _subject(names, first), _subject(names, second)
    if agents[1] == "load" and access_of(first).kind == ops.LOAD:
        what = f"{later} refills the stage while {earlier} may still be reading it"
        cure = {
            "wgmma": "Release a stage only after a `wgmma_wait` that covers its products",
            "store": "Release a stage only after the `tma_store_wait` that covers its store",
            "thread": "Release a stage only when every thread that reads it has finished",
            "copy": "Release a stage only after the wait for its copies",
        }[agents[0]] + ", and refill it only after a wait for every such release."
    elif agents == ("load", "load"):
        what = f"{later} refills the stage while {earlier} may still be filling it"
        cure = "Give each box its own place, and refill a stage only after a wait for its release."
    elif agents[0] == "load":
        what = f"{later} {'reads' if access_of(second).kind == ops.LOAD else 'writes'} the tile before it has landed"
        what += f": {earlier} may still be filling it"
        cure = f"Each thread that uses the tile must first wait on {names.cell(filled_by)}, with this lap's parity."
    elif agents[0] in ("store", "wgmma"):
        what = f"{later} overwrites it while {earlier} may still be reading it"
        wait = "`tma_store_wait`" if agents[0] == "store" else "`wgmma_commit()` and then `wgmma_wait`"
        cure = f"Whoever started that must first wait for it with {wait}, {_THEN_A_BARRIER}."
    else:
        what = f"{later} may use it before {earlier} has written it"
        wait = "wait for its copies, " if agents[0] == "copy" else ""
        cure = f"Each thread that writes must {wait}call `fence_async()`, and then meet the others at a barrier."
    return Fault("race", f"Race on {tile}: {what}. {cure}", lines)


def sums_in_flight(state: State, me: Actor, pointer: int) -> Fault:
    names, is_read = Names(state), access_of(me).kind == ops.LOAD
    summary = (
        f"Race on {names.cell(pointer)}: {_subject(names, me)} {'reads' if is_read else 'writes'} it while `wgmma` may "
        f"still be adding to it. Call `wgmma_commit()` and then `wgmma_wait({names.array(pointer)}, 0)` first."
    )
    return Fault("race", summary, (me.line,))


def explain_misuse(state: State, event: Any) -> Fault:
    names, op = Names(state), state.program.ops[event.pc]
    me = names.actor(event.stamp)
    op = me.op or op
    opening, label = f"On {op.place}, {names.thread(me)}", f"`{op.name}`"
    block = state.config.block_name(event.index)
    if event.role <= layout.OTHER_COUNT:
        return _misused_barrier(state, event, me, opening, op.line)
    kind: Kind = "race"
    lines = [op.line]
    match event.role:
        case layout.LEFT_EARLY if me.block == event.index:
            summary = (
                f"{block.capitalize()} may leave while the {label} on {op.place} is still filling its shared memory. "
                "Wait on the barrier of every load that was started."
            )
        case layout.LEFT_EARLY:
            summary = (
                f"{block.capitalize()} may leave while its cluster needs it: on {op.place}, {names.thread(me)} reaches "
                f"into its shared memory with {label}. End the kernel with a `cluster_sync()`."
            )
        case layout.UNFINISHED_STORE:
            lines = [each.line for each in state.program.ops if each.code == ops.SIGNAL and each.x == ops.TMA_STORE]
            summary = (
                f"{block.capitalize()} may leave while TMA is still reading a tile that {names.thread(me)} began to "
                "store. That thread must call `tma_store_wait(0)` before it ends."
            )
        case layout.NO_ASYNC_FENCE:
            writer = names.actor(event.earlier)
            lines.append(writer.line)
            cure = "Each thread that writes the tile must call `fence_async()` after its writes, before the barrier."
            if state.program.regions[event.pointer >> layout.OFFSET_BITS].space == layout.GLOBAL:
                cure = "`fence_async` covers only shared memory, so write the matrix in an earlier launch."
            summary = (
                f"The {label} on {op.place} may not see {names.cell(event.pointer)}, which {_subject(names, writer)} "
                f"has written: TMA and `wgmma` reach memory by a path of their own. {cure}"
            )
        case layout.LOAD_OVERTAKEN:
            reader = names.actor(event.earlier)
            lines.insert(0, reader.line)
            summary = (
                f"Race on {names.cell(event.pointer)}: the {label} on {op.place} refills the stage while "
                f"{_subject(names, reader)} may still be reading it. That thread has not yet used the value, and "
                "neither an arrival, a `syncwarp` nor TMA waits for a load in flight. Each thread that reads must call "
                "`fence_async()` after its reads, before it releases the stage."
            )
        case layout.NO_WGMMA_FENCE:
            since = "" if event.earlier else f" since its threads last touched `{names.array(event.pointer)}`"
            summary = f"The {label} on {op.place} has had no `wgmma_fence()`{since}. Call it before each batch."
        case layout.MAP_NOT_ACQUIRED:
            summary = (
                f"{opening} uses a tensor map of which TMA may hold an old copy. "
                f"Call `tensor_map_acquire({names.array(event.pointer).removesuffix('[0]')})` before its first use."
            )
        case layout.WRONG_REGISTERS:
            kind, more = "invalid-launch", "fewer" if event.pointer < event.earlier else "more"
            summary = (
                f"{opening} calls {label} with {event.pointer}, which is {more} than the {event.earlier} registers "
                "that it has. `release_registers` can only lower the count, and `claim_registers` only raise it."
            )
        case _:
            kind, summary = "out-of-bounds", _bad_tile(names, event, f"The {label} on {op.place}")
    return Fault(kind, summary, tuple(lines))


def _bad_tile(names: Names, event: Any, subject: str) -> str:
    if event.role == layout.DESCRIPTORS_DIFFER:
        return f"{subject} is given different descriptors by the threads of one warpgroup. All 128 must give the same."
    if not event.pointer:
        return f"{subject} is given a number that is no descriptor. Make one with `wgmma_descriptor`."
    start, array = names.cell(event.pointer), names.array(event.pointer)
    if event.role == layout.BOX_OUTSIDE:
        return (
            f"{subject} needs {event.earlier:,} bytes for its box from {start} on, which runs past the end of "
            f"`{array}`. Check the index, the size of the array, and the tensor map's rows."
        )
    if event.role == layout.OPERAND_OUTSIDE:
        return (
            f"{subject} has a descriptor that starts at {start}, and its tile reaches outside `{array}`. "
            "Check the index, `box_bytes`, and what is added to the descriptor: 1 moves it by 16 bytes."
        )
    if event.earlier >= 0:
        return (
            f"{subject} has a misaligned descriptor: B is wider than one box, and `box_bytes` is {event.earlier:,}. "
            "It must be the distance to the next box, a multiple of 1,024 bytes."
        )
    return (
        f"{subject} has a misaligned descriptor, which starts at {start}. A tile starts on a multiple of 1,024 bytes, "
        "which is eight rows, and what `wgmma` reads of a row must lie within its 128 bytes. Adding 1 to a descriptor "
        "moves it by 16 bytes."
    )


def _misused_barrier(state: State, event: Any, me: Actor, opening: str, line: Any) -> Fault:
    names = Names(state)
    name, record = names.barrier(event.pointer), barrier_state(state.slot_of(event.index), event.pointer)
    if event.index != me.block:
        name += f" of {state.config.block_name(event.index)}"
    other, count = names.actor(event.earlier), counted(int(record["count"]), "arrival")
    barrier = "`cluster_sync()`" if state.program.cluster_size > 1 else "`cuda.syncthreads()`"
    match event.role:
        case layout.NOT_SET_UP:
            summary = (
                f"{opening} uses {name}, which may not have been set up, or has been written over. "
                f"One thread must call `mbarrier_init` on it, and a {barrier} must follow."
            )
            return Fault("uninitialized", summary, (line,))
        case layout.SET_UP_UNORDERED:
            summary = (
                f"Race on {name}: {opening[0].lower()}{opening[1:]} uses it, but {names.thread(other)} may not have "
                f"set it up yet, on line {other.line.number}. Put a {barrier} after the `mbarrier_init`."
            )
            return Fault("race", summary, (other.line, line))
        case layout.STALE_WAIT:
            assert other.op
            phase = "no phase has ended yet" if record["phase"] == 0 else "it has seen that phase before"
            summary = (
                f"A wait has the wrong parity: on {other.op.place}, {names.thread(other)} waits on {name}, and passes "
                f"at once although {phase}. Had the next phase ended first, it would wait for ever. Phases 0, 2, 4 and "
                "so on have parity 0, so a wait for lap `n`'s data takes `n % 2`."
            )
            return Fault("hang", summary, (other.line,), title=ENDLESS_WAIT)
        case layout.OVERTAKEN_WAIT:
            assert other.op
            summary = (
                f"{opening} lets the next phase of {name} end, while {names.thread(other)} may not yet have seen the "
                f"last one, on {other.op.place}. It would then wait for ever. Every warp that waits on a phase must be "
                "ordered before the next one's last arrival, by an arrival of its own or by a barrier."
            )
            return Fault("hang", summary, (other.line, line), title=ENDLESS_WAIT)
        case layout.EARLY_BYTES:
            summary = (
                f"{opening} loads more bytes for {name} than the {int(record['last_expected_bytes']):,} that its phase "
                "expects, so they would count for the next, and its waiters would hang or go too soon. Give "
                "`mbarrier_expect` the bytes of all the stage's boxes, and reuse a stage only after its release."
            )
        case layout.OTHER_COUNT:
            summary = f"{opening} arrives at {name} with another count than the {record['count']} that others gave."
        case _:
            cure = "Count the threads that arrive in one lap, and give `mbarrier_init` that number"
            if event.pointer < layout.NAMED_BARRIERS:
                cure = "Give each group of threads a name of its own, and count all that arrive"
            summary = (
                f"{opening} arrives at {name}, which takes {count} in a phase, and this may be one more. It would "
                f"count for the next phase, whose waiters would hang or go too soon. {cure}; and let none arrive again "
                "before the phase has ended."
            )
    return Fault("hang", summary, (line,), title=ENDLESS_WAIT)
