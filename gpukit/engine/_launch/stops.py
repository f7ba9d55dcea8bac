"""Explains why the machine stopped, from the state that it stopped in."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gpukit.engine._compiler.data_flow import loops_behind
from gpukit.engine._compiler.program import Access, Op, Requirement
from gpukit.engine._faults import MORE_STEPS_ADVICE, Fault, raised
from gpukit.engine._launch.names import Actor, Names
from gpukit.engine._launch.state import Slot, State
from gpukit.engine._machine import layout, ops
from gpukit.words import counted


def explain_stop(state: State) -> Fault:
    status = int(state.launch["status"])
    if status in (layout.BROKEN_BARRIER, layout.BROKEN_GRID_SYNC):
        return _missed_barrier(state, [state.slot] if status == layout.BROKEN_BARRIER else state.slots)
    if status == layout.BROKEN_WARP_OP:
        return _missed_warp_op(state)
    op = state.program.ops[state.launch["pc"]]
    if status == layout.CLOCK_OVERFLOW:
        summary = "A block synchronises more often than the engine can count in so large a launch. Try fewer blocks."
        return Fault("hang", summary, (op.line,), is_engine_limit=True)
    warp, lane = int(state.launch["warp"]), int(state.launch["lane"])
    actor = Actor(int(state.slot.block["index"]), warp * layout.WARP_SIZE + lane, op.line)
    opening = f"On {op.place}, {Names(state).thread(actor)}"
    if isinstance(op.detail, Requirement):
        if op.detail.exception:
            return raised(f"{opening} raised this: {op.detail.complaint}", op.detail.exception, op.line)
        return Fault(op.detail.kind, f"{opening} {op.detail.complaint}.", (op.line,))
    assert isinstance(op.detail, Access)
    title = "a misaligned address" if status == layout.MISALIGNED else ""
    return Fault("out-of-bounds", f"{opening} {_bad_access(state, op.detail, lane)}", (op.line,), title=title)


def _bad_access(state: State, access: Access, lane: int) -> str:
    index = [int(state.lanes(axis.index.register)[lane]) for axis in access.axes]
    shape = tuple(int(state.lanes(axis.extent.register)[lane]) for axis in access.axes)
    pointer = int(state.lanes(access.array.pointer.register)[lane])
    number = pointer >> layout.OFFSET_BITS
    region = state.program.regions[number if 0 < number < len(state.program.regions) else 0]
    is_whole = number > 0 and region.name and shape == Names(state).shape(number)
    name = region.name if is_whole and access.name != region.name else access.name
    verb = "reads" if access.kind == ops.LOAD else "updates" if access.kind >= ops.ATOMIC_ADD else "writes"
    cell = f"`{name}[{', '.join(map(str, index))}]`"
    what = f"{verb} {access.span} elements from {cell}" if access.span > 1 else f"{verb} {cell}"
    if state.launch["status"] == layout.MISALIGNED:
        past = int(state.launch["pointers"][lane]) % access.alignment
        return (
            f"{what}, which is misaligned: its address must be a multiple of {access.alignment} bytes, "
            f"and is {past} past one. Check the index, the length of a row, and the array's `alignment=`."
        )
    if state.launch["status"] == layout.BAD_POINTER:
        return f"{what}, which lies outside the memory of `{region.name}`."
    if region.space == layout.SHARED and region.shape is None and not state.config.dynamic_shared_bytes:
        advice = "Dynamic shared memory gets its bytes at the launch: `kernel[blocks, threads, 0, bytes]`."
    elif region.space == layout.SHARED and state.slot.block["index"] > 0:
        advice = "Each block has its own shared array: index it by `cuda.threadIdx`, not by the position in the grid."
    elif region.space == layout.GLOBAL:
        advice = _why_outside(state, access, name, index, shape)
    else:
        advice = "Keep the index inside the shape, or declare a larger array."
    size = f"has {counted(shape[0], 'element')}" if len(shape) == 1 else f"has shape {shape}"
    return f"{what}, but `{name}` {size}. {advice}"


def _why_outside(state: State, access: Access, name: str, index: list[int], shape: tuple[int, ...]) -> str:
    axis = next((n for n, extent in enumerate(shape) if not -extent <= index[n] < extent), len(shape) - 1)
    loops = loops_behind(state.program, access.axes[axis].index.register)
    is_same_for_all = not access.varying_axes >> axis & 1
    if loops and (is_same_for_all or not access.guard or access.guard < loops[-1]):
        which = " or ".join(str(line.number) for line in loops)
        return f"The loop on line {which} goes too far{'' if is_same_for_all else ', or this thread needs a guard'}."
    swapped = ""
    if len(shape) == 2 and 0 <= index[1] < shape[0] and 0 <= index[0] < shape[1]:
        swapped = " (are the two the wrong way round?)"
    if access.guard and not is_same_for_all and 0 not in shape:
        last = ", ".join(str(extent - 1) for extent in shape)
        return (
            f"Either the index is wrong{swapped}, or the `if` on line {access.guard.number} lets too many threads "
            f"through: the last element is `{name}[{last}]`."
        )
    return f"Either the index is wrong{swapped}, or this thread needs a guard: an `if` that keeps it inside the shape."


def whereabouts(state: State, slot: Slot) -> Iterator[tuple[Actor, Op, bool]]:
    """Each thread, the instruction at which it waits or left, and whether it waits."""
    for warp in slot.warps:
        for lane in range(int(warp["present"]).bit_length()):
            op = state.program.ops[warp["pc"][lane] - 1]
            actor = Actor(int(slot.block["index"]), int(warp["first_thread"]) + lane, op.line)
            yield actor, op, bool(warp["live"] >> lane & 1)


def doing(op: Op, waits: bool) -> str:
    if waits:
        return f"waits at the `{op.name}` on {op.place}"
    return f"returns on line {op.line.number}" if op.x else "reaches the end of the kernel"


def _missed_barrier(state: State, slots: list[Slot]) -> Fault:
    names, everyone = Names(state), [thread for slot in slots for thread in whereabouts(state, slot)]
    waiter, barrier, _ = next(thread for thread in everyone if thread[2])
    stray, elsewhere, waits = next(
        (who, op, waits) for who, op, waits in everyone if op is not barrier and (waits or not op.x or len(slots) > 1)
    )
    group = "grid" if barrier.x == ops.SYNC_GRID else "block"
    is_same_line = waits and elsewhere.line == barrier.line
    stray_does = "comes to it through another call" if is_same_line else doing(elsewhere, waits)
    summary = (
        f"A barrier never opens: {names.thread(waiter)} {doing(barrier, True)}, "
        f"but {names.thread(stray)} {stray_does}. "
        f"Every thread of the {group} must reach the same barrier, equally often. "
        "Move it out of any `if` or loop that only some threads enter."
    )
    return Fault("barrier-divergence", summary, (barrier.line, elsewhere.line) if waits else (barrier.line,))


def _missed_warp_op(state: State) -> Fault:
    names, first, lane = Names(state), int(state.launch["warp"]) * layout.WARP_SIZE, int(state.launch["lane"])
    lanes = list(whereabouts(state, state.slot))[first : first + layout.WARP_SIZE]
    waiter, warp_op, _ = lanes[lane]
    mask = int(state.lanes(warp_op.a)[lane]) & layout.ALL_LANES
    opening = f"On {warp_op.place}, {names.thread(waiter)} calls `{warp_op.label}`"
    is_shuffle = warp_op.x >= ops.SHUFFLE
    what = "a shuffle" if is_shuffle else "an instruction" if warp_op.x == ops.CONVERGE else "a warp operation"
    title = f"{what} that some lanes miss"
    with_mask = f"{opening} with the mask {mask:#010x}"
    if not mask >> lane & 1:
        summary = f"{with_mask}, which leaves out its own lane, {lane}. A mask must name its caller."
        return Fault("barrier-divergence", summary, (warp_op.line,), title=title)

    def is_missing(other: int, op: Op, waits: bool) -> bool:
        if not waits:
            return not op.x or warp_op.x == ops.CONVERGE
        if warp_op.x == ops.CONVERGE:
            return op is not warp_op
        return op.code != ops.WARP_OP or op.x != warp_op.x or int(state.lanes(op.a)[other]) & layout.ALL_LANES != mask

    missing = [(n, op, waits) for n, (_, op, waits) in enumerate(lanes) if mask >> n & 1 and is_missing(n, op, waits)]
    if missing:
        other, elsewhere, waits = missing[0]
        absence = f"lane {other} {'passes another mask' if elsewhere is warp_op else doing(elsewhere, waits)}"
    else:
        elsewhere, waits, absence = warp_op, False, f"the block's last warp has only {len(lanes)} threads"
    if warp_op.x == ops.CONVERGE:
        summary = f"{opening}, which needs all 32 lanes of the warp, but {absence}. Call it where the whole warp does."
    else:
        cure = "move it out of the `if` or the loop" + ("" if is_shuffle else ", or name only the lanes that enter")
        summary = f"{with_mask}, but {absence}. Every lane that the mask names must make the same call: {cure}."
    lines = (warp_op.line, elsewhere.line) if waits else (warp_op.line,)
    return Fault("barrier-divergence", summary, lines, title=title)


def explain_hang(state: State, earlier_counts: NDArray[np.int64], most_steps: int) -> Fault:
    """Blames the outermost loops that have gone round since `earlier_counts`, since any inside them do end."""
    code = state.code
    turning = np.flatnonzero((code["op"] == ops.LOOP) & (state.executions("warps") > earlier_counts)).tolist()
    outermost = [pc for pc in turning if not any(code["x"][other] <= pc < other for other in turning)]
    loops = [state.program.ops[pc] for pc in outermost] or [state.program.ops[state.launch["pc"]]]
    slot = next(slot for slot in state.slots if slot.block["occupied"])
    body = range(code["x"][outermost[0]], outermost[0] + 2) if outermost else range(len(code) + 1)
    stuck = [
        Actor(int(each.block["index"]), int(warp["first_thread"]) + lane, loops[0].line)
        for each in (slot, *state.slots[-1:])
        for warp in each.warps
        for lane in range(layout.WARP_SIZE)
        if warp["live"] >> lane & 1 and warp["pc"][lane] in body
    ]
    who = Names(state).thread(stuck[0]) if stuck else "a thread"
    details = (op.detail for op in state.program.ops[body.start : body.stop])
    if any(isinstance(detail, Access) and detail.kind >= ops.ATOMIC_ADD for detail in details):
        cause = "If it waits for another thread, check that the other gets there: that a lock is always released, "
        cause += "and that two are always taken in the same order."
    else:
        cause = "Check that something in the loop changes its condition."
    summary = (
        f"The loop on line {loops[0].line.number} does not end: {who} is still in it after {most_steps:,} steps. "
        f"{cause}{MORE_STEPS_ADVICE}"
    )
    return Fault("hang", summary, tuple(loop.line for loop in loops))
