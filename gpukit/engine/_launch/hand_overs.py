"""Finds the cure for a race between threads that a lock, a flag or a ticket seems meant to order."""

from gpukit.engine._compiler.data_flow import join_of, registers_read, registers_written
from gpukit.engine._compiler.program import Access, Program
from gpukit.engine._launch.names import Actor
from gpukit.engine._launch.state import State
from gpukit.engine._machine import layout, ops


def cure_for_a_hand_over(state: State, first: Actor, second: Actor, pointer: int) -> str | None:
    program = state.program
    accesses = {pc: op.detail for pc, op in enumerate(program.ops) if isinstance(op.detail, Access)}
    racing = [pc for actor in (first, second) for pc, op in enumerate(program.ops) if op is actor.op]
    # The one is meant to be handed over, and the other to wait for it.
    taken, given = sorted(racing, key=lambda pc: (accesses[pc].kind != ops.LOAD, accesses[pc].kind < ops.ATOMIC_ADD))
    if accesses[taken].kind == ops.LOAD and _is_a_spin(program, taken, accesses[taken]):
        return (
            "A loop cannot wait with a plain read, which the compiler may do once and keep. "
            "Read with `cuda.atomic.add(array, index, 0)`, and write with an atomic too."
        )
    # A store that comes before the wait may only be the cell's starting value, which wants a barrier.
    is_a_signal = given > taken or first.block != second.block
    if accesses[given].kind == ops.STORE and is_a_signal and _waits(program, taken, accesses[taken]):
        return "Threads wait on this cell with an atomic, so write it with one too, or before the launch."

    region = pointer >> layout.OFFSET_BITS
    atomics = {
        pc: access
        for pc, access in accesses.items()
        if access.kind >= ops.ATOMIC_ADD and region not in access.array.regions
    }
    fences = [pc for pc, op in enumerate(program.ops) if op.code == ops.FENCE and op.x != ops.FENCE_ASYNC]
    is_ticket = first.block != second.block and any(
        given < pc < taken and each.acquires for pc, each in atomics.items()
    )
    if not atomics or not (fences or is_ticket or any(_waits(program, *each) for each in atomics.items())):
        return None
    is_shared = [
        program.regions[number].space == layout.SHARED for each in atomics.values() for number in each.array.regions
    ]
    if first.block != second.block and all(is_shared):
        return "A lock or a flag in shared memory holds for one block only. Keep it in global memory."
    if program.regions[region].space == layout.SHARED and first.block == second.block and not any(is_shared):
        return None  # The atomics are for other blocks, and the block's own threads want a barrier.
    if first.block == second.block and not any(pc < max(racing) for pc in atomics):
        return None  # Both come before any hand-over, and want a barrier.
    return _broken_link(state, first.block == second.block, given, taken, atomics, fences)


def _broken_link(
    state: State, is_one_block: bool, given: int, taken: int, atomics: dict[int, Access], fences: list[int]
) -> str | None:
    """The chain is an access, a fence, an atomic, another thread's atomic that sees it, and that thread's access."""
    program, code = state.program, state.program.ops
    taker = max((pc for pc in atomics if pc < taken), default=None)
    if taker is not None and (loop := program.loop_around(taker)) and taken not in loop:
        taker = max((pc for pc, each in atomics.items() if pc in loop and each.acquires), default=taker)
    signal = min((pc for pc, each in atomics.items() if pc > given and not _only_reads(program, each)), default=None)
    is_inside = taker is not None and taker < min(given, taken) and (signal is None or signal > max(given, taken))
    if is_one_block and is_inside and any(op.code == ops.BARRIER for op in code[taker:given]):
        return None  # The whole block holds the lock, and its own threads want a barrier.
    if taker is not None and not atomics[taker].acquires:
        return (
            f"A thread goes on whatever the atomic on {code[taker].place} returns, so it waits for no other. "
            "Let that result decide, in a `while` loop if the thread must wait."
        )
    if signal is None:
        return (
            f"No atomic hands line {code[given].line.number} over, since none comes after it. "
            "Move it, and then a `cuda.threadfence()`, before the atomic that lets the others in."
        )
    between = [code[pc] for pc in fences if given < pc < signal]
    if not between:
        return (
            f"An atomic hands over only what a fence has covered: put a `cuda.threadfence()` after line "
            f"{code[given].line.number}, and before the atomic on {code[signal].place}."
        )
    if not is_one_block and all(op.x == ops.FENCE_BLOCK for op in between):
        return f"The fence on {between[0].place} reaches only its own block. Use `cuda.threadfence()`."
    has_barrier = any(op.code == ops.BARRIER for op in code[given:signal])
    if state.config.threads_per_block > 1 and not has_barrier and not _always_reaches(program, given, signal):
        return (
            f"Only some threads make the atomic on {code[signal].place}, and it hands over only their own work. "
            "Put a `cuda.syncthreads()` before the `if` that picks them."
        )
    if taker is None and (later := [pc for pc, each in atomics.items() if taken < pc < given and each.acquires]):
        return f"Line {code[taken].line.number} comes before the wait on {code[later[0]].place}. Move it after."
    if taker is None:
        return f"Before line {code[taken].line.number}, wait in a `while` loop for the atomic on {code[signal].place}."
    return (
        f"The test of the atomic on {code[taker].place} lets a thread in before the other has finished, on "
        f"{code[signal].place}. Check that test, the cell's starting value, and who else changes it. "
        "Both threads must use the same cell, and one that must wait needs a `while` loop."
    )


def _waits(program: Program, pc: int, access: Access) -> bool:
    return access.acquires and (
        access.kind == ops.ATOMIC_CAS or (_only_reads(program, access) and bool(program.loop_around(pc)))
    )


def _only_reads(program: Program, atomic: Access) -> bool:
    number = program.numbers[atomic.values[1]]
    is_zero = number < 0 and program.uniforms[-1 - number] == 0
    return is_zero and atomic.kind in (ops.ATOMIC_ADD, ops.ATOMIC_SUB, ops.ATOMIC_OR, ops.ATOMIC_XOR, ops.ATOMIC_MAX)


def _always_reaches(program: Program, start: int, end: int) -> bool:
    """Whether no branch between two ops leads round the second."""
    branches = (pc for pc in range(start, end) if program.ops[pc].code == ops.BRANCH)
    return all(join_of(program.targets, pc) <= end for pc in branches)


def _is_a_spin(program: Program, pc: int, access: Access) -> bool:
    """Whether a read decides on a loop that changes nothing, and reads the same cell each time."""
    loop = program.loop_around(pc)
    if not loop or not program.access_table["may_poll"][program.ops[pc].x]:
        return False
    body = program.ops[loop.start : loop.stop]
    moving = {register for op in body for register in registers_written(op)}
    for op in program.ops[loop.start : pc]:  # An index such as `b - 1` is worked out again, to the same value.
        if op.code <= ops.LAST_ARITHMETIC and moving.isdisjoint(registers_read(op)):
            moving -= set(registers_written(op))
    moves = not moving.isdisjoint(access.address_registers)
    return not moves and all(op.detail.kind == ops.LOAD for op in body if isinstance(op.detail, Access))
