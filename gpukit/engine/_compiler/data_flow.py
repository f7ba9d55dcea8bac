"""Where each value comes from and goes to, and what that says about the accesses that give or use it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TypeVar

from gpukit.engine._compiler.builder import FIRST_FREE
from gpukit.engine._compiler.program import Access, Callout, Fragments, Op, Program, Region
from gpukit.engine._faults import Line
from gpukit.engine._machine import layout, ops

_Key = TypeVar("_Key")

# Any two atomics of one family commute. An exchange or a compare-and-swap is in none.
_FAMILIES = {ops.ATOMIC_SUB: ops.ATOMIC_ADD, ops.ATOMIC_NANMAX: ops.ATOMIC_MAX, ops.ATOMIC_NANMIN: ops.ATOMIC_MIN}


def registers_read(op: Op) -> list[int]:
    registers = [op.a, op.b, op.c]
    if isinstance(op.detail, Access):
        loaded = len(registers_written(op))
        registers = op.detail.address_registers + op.detail.values[loaded:]
    elif isinstance(op.detail, Callout | Fragments):
        registers = [value.register for value in op.detail.inputs]
    return [register for register in registers if register is not None]


def registers_written(op: Op) -> list[int]:
    if isinstance(op.detail, Access):
        kind, values = op.detail.kind, op.detail.values
        return values if kind == ops.LOAD or op.detail.only_locates else values[:1] if kind >= ops.ATOMIC_ADD else []
    if isinstance(op.detail, Callout | Fragments):
        return [value.register for value in op.detail.outputs if value.register is not None]
    return [] if op.d is None else [op.d]


def reached(starts: Iterable[_Key], steps: dict[_Key, list[_Key]]) -> set[_Key]:
    reached, pending = set(), list(starts)
    while pending:
        if (register := pending.pop()) not in reached:
            reached.add(register)
            pending += steps.get(register, ())
    return reached


def sources_in(code: Iterable[Op]) -> dict[int, list[int]]:
    """For each register that this arithmetic writes, those that it is worked out from."""
    sources: dict[int, list[int]] = defaultdict(list)
    for op in code:
        sources[registers_written(op)[0]] += registers_read(op)
    return sources


def loops_behind(program: Program, register: int | None) -> list[Line]:
    """The `for` loops from whose counts the register is worked out."""
    arithmetic = [op for op in program.ops if op.code <= ops.LAST_ARITHMETIC]
    inputs = reached([] if register is None else [register], sources_in(arithmetic))
    # Only a loop's count is advanced in place.
    return sorted({op.line for op in arithmetic if op.code == ops.ADD and op.d == op.a and op.d in inputs})


def maker_since(code: list[Op], start: int, registers: Iterable[int | None], regions: list[Region]) -> Op | None:
    """An op from `start` on that makes one of these values. A copy makes none, nor does a read of a local array."""
    wanted, arrays = set(registers), set[int]()
    for op in reversed(code[start:]):
        access = op.detail if isinstance(op.detail, Access) else None
        if access and access.kind == ops.STORE and not arrays.isdisjoint(access.array.regions):
            return op
        if wanted.isdisjoint(registers_written(op)):
            continue
        if op.code in (ops.MOVE, ops.SELECT):
            wanted.update([op.a] if op.code == ops.MOVE else [op.b, op.c])
        elif access and all(regions[number].space == layout.LOCAL for number in access.array.regions):
            arrays |= access.array.regions
        else:
            return op
    return None


def note_what_accesses_mean(code: list[Op], targets: list[list[int]], regions: list[Region]) -> dict[int, int]:
    """Fills in the fields of each access that only the whole program can tell. Returns, by pc, which may poll."""
    users: dict[int, list[int]] = defaultdict(list)
    for op in code:
        for register in registers_read(op):
            users[register] += registers_written(op)
    varying = reached(range(FIRST_FREE), users)
    arithmetic = sources_in(op for op in code if op.code <= ops.LAST_ARITHMETIC)
    used = _used_registers(code, targets, arithmetic)
    loops = [range(targets[pc][0], pc) for pc, op in enumerate(code) if op.code == ops.LOOP]
    tested = reached((op.a for op in code if op.code == ops.BRANCH and op.a is not None), arithmetic)
    accesses = {pc: op.detail for pc, op in enumerate(code) if isinstance(op.detail, Access)}
    swaps = {pc: access for pc, access in accesses.items() if access.kind == ops.ATOMIC_CAS}

    def seeds(pc: int, load: Access, swap_pc: int, swap: Access) -> bool:
        # In a loop without the swap, the compiler may read once and keep the value.
        is_in_its_loops = all(swap_pc in loop for loop in loops if pc in loop)
        if not is_in_its_loops or not load.array.regions <= swap.array.regions:
            return False
        cells = [[_formula(code, axis.index.register) for axis in each.axes] for each in (load, swap)]
        return cells[0] == cells[1] and swap.values[2] in reached(load.values, users)

    polls = {}
    for pc, access in accesses.items():
        access.varying_axes = sum((axis.index.register in varying) << n for n, axis in enumerate(access.axes))
        access.acquires = access.kind >= ops.ATOMIC_ADD and access.values[0] in used
        is_load = access.kind == ops.LOAD and not access.only_locates
        access.seeds_cas = is_load and any(seeds(pc, access, *swap) for swap in swaps.items())
        is_own = all(regions[number].space >= layout.LOCAL for number in access.array.regions)
        may_wait = access.acquires or (is_load and (access.may_poll or not tested.isdisjoint(access.values)))
        if may_wait and not is_own and any(pc in loop for loop in loops):
            polls[pc] = layout.POLLS_IN_WHILE if access.may_poll else layout.MAY_POLL
    return polls


def join_of(targets: list[list[int]], pc: int) -> int:
    """Where the two arms of a branch have met again. `targets` has where each op may jump to."""
    end = max(targets[pc])
    while (pc := pc + 1) < end:
        end = max([end, *targets[pc]])
    return end


def _used_registers(code: list[Op], targets: list[list[int]], arithmetic: dict[int, list[int]]) -> set[int]:
    """Those that bear on what a thread does to memory. A test after which it goes on as it would have does not."""

    def is_idle(op: Op) -> bool:
        is_print = isinstance(op.detail, Callout) and op.detail.prints
        return is_print or op.code <= ops.LAST_ARITHMETIC or op.code in (ops.JUMP, ops.BRANCH, ops.MARK, ops.FENCE)

    used = reached((register for op in code if not is_idle(op) for register in registers_read(op)), arithmetic)
    if not any(isinstance(op.detail, Access) and op.detail.kind >= ops.ATOMIC_ADD for op in code):
        return used
    arms = [(op, code[pc : join_of(targets, pc)]) for pc, op in enumerate(code) if op.code == ops.BRANCH]
    while tests := [
        register
        for branch, arm in arms
        for register in set(registers_read(branch)) - used
        if any(not is_idle(op) or not used.isdisjoint(registers_written(op)) for op in arm)
    ]:
        used |= reached(tests, arithmetic)
    return used


def _formula(code: list[Op], register: int | None, depth: int = 8) -> Hashable:
    """Equal for two registers that are worked out in the same way from the same values."""
    writers = [op for op in code if register in registers_written(op)]
    if len(writers) != 1 or not depth:
        return register
    inputs = tuple(_formula(code, each, depth - 1) for each in registers_read(writers[0]))
    is_load = isinstance(writers[0].detail, Access) and writers[0].detail.kind == ops.LOAD
    if writers[0].code == ops.MOVE:
        return inputs[0]
    return (writers[0].code, inputs) if writers[0].code <= ops.LAST_ARITHMETIC or is_load else register


def depends_on_order(code: list[Op]) -> bool:
    """Whether its atomics could tell a thread, or leave in memory, something else in another order of threads."""
    families: dict[int, set[int]] = defaultdict(set)
    for access in (op.detail for op in code if isinstance(op.detail, Access) and op.detail.kind >= ops.ATOMIC_ADD):
        if access.acquires or access.kind in (ops.ATOMIC_EXCH, ops.ATOMIC_CAS):
            return True
        for number in access.array.regions:
            families[number].add(_FAMILIES.get(access.kind, access.kind))
    return any(len(kinds) > 1 for kinds in families.values())
