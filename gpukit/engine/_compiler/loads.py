"""Finds where the values of loads from shared memory are copied and used, for a kernel whose TMA may overtake them.

`_machine/loads.py` follows them as the kernel runs. A load whose value is used at once needs no following.
"""

from collections import defaultdict
from itertools import islice

from gpukit.engine._compiler.data_flow import reached, registers_read, registers_written
from gpukit.engine._compiler.program import Access, Op, Region
from gpukit.engine._machine import layout, ops

# A register or a local array that may hold a loaded value
_Holder = int | str
# To a register from another. With no target the source is used, and with no source the target holds no load's value.
Flow = tuple[int | None, int | None]

_COPIES = (ops.MOVE, ops.ENCODE, ops.DECODE, ops.TO_FLOAT, ops.UTO_FLOAT, ops.TO_INT)
_STRAIGHT_ON = (ops.ACCESS, ops.REQUIRE, ops.MARK, ops.DEAL_MATRICES, ops.MMA)


def _spaces(access: Access, regions: list[Region]) -> set[int]:
    return {regions[number].space for number in access.array.regions}


def _arrays(access: Access, regions: list[Region]) -> list[_Holder]:
    return [f"array {number}" for number in access.array.regions if regions[number].space == layout.LOCAL]


def _copied(op: Op) -> list[int]:
    """The register that the op only copies or converts, or the two that it picks from, as a tuple's index does."""
    if op.code == ops.SELECT:
        return registers_read(op)[1:]
    # One load gives all four registers of an `ldmatrix`.
    is_deal = op.code == ops.DEAL_MATRICES and op.x != ops.GATHER_ROWS
    return registers_read(op)[:1] if is_deal or op.code in _COPIES else []


def _used(op: Op, regions: list[Region], sums: set[_Holder]) -> list[int]:
    """A store to a local array is a copy, unless `wgmma` may take the value from there."""
    access = op.detail
    if isinstance(access, Access) and access.kind == ops.STORE and _spaces(access, regions) == {layout.LOCAL}:
        return access.address_registers if sums.isdisjoint(_arrays(access, regions)) else registers_read(op)
    if op.code == ops.SELECT:
        return registers_read(op)[:1]
    return [] if _copied(op) else registers_read(op)


def _is_used_at_once(code: list[Op], pc: int, used: list[list[int]]) -> bool:
    """Before the thread can branch, or tell another anything."""
    values = set(registers_written(code[pc]))
    for later, op in enumerate(islice(code, pc + 1, None), pc + 1):
        is_atomic = isinstance(op.detail, Access) and op.detail.kind >= ops.ATOMIC_ADD
        if not values.isdisjoint(used[later]):
            return True
        if is_atomic or (op.code > ops.LAST_ARITHMETIC and op.code not in _STRAIGHT_ON):
            break
        written, is_copy = registers_written(op), _copied(op) and values.issuperset(_copied(op))
        values = values.union(written) if is_copy else values.difference(written)
    return False


def _waits_for_loads(op: Op) -> bool:
    """Of the waits for a phase, only that of `bar_sync` does. It must come before the arrival."""
    is_bar_sync = op.code == ops.SIGNAL and op.label == "ptx.bar_sync"
    return is_bar_sync or op.code in (ops.BARRIER, ops.FENCE) or (op.code, op.x) == (ops.WAIT, ops.CLUSTER_SYNC)


def follow_loads(code: list[Op], regions: list[Region]) -> dict[int, list[Flow]]:
    """Marks the accesses that carry such values. Returns, by pc, what else an op does with them."""
    if not any((op.code, op.x) == (ops.SIGNAL, ops.TMA_LOAD) for op in code):
        return {}
    accesses = {pc: op.detail for pc, op in enumerate(code) if isinstance(op.detail, Access)}
    sums = {array for access in accesses.values() if access.only_locates for array in _arrays(access, regions)}
    used = [_used(op, regions, sums) for op in code]
    copies: dict[_Holder, list[_Holder]] = defaultdict(list)
    loaded: list[_Holder] = []
    for op in code:
        for source in _copied(op):
            copies[source] += registers_written(op)
    accesses = {pc: each for pc, each in accesses.items() if each.kind <= ops.STORE and not each.only_locates}
    for pc, access in accesses.items():
        for value in access.values:
            for array in _arrays(access, regions):
                holder, copy = (array, value) if access.kind == ops.LOAD else (value, array)
                copies[holder].append(copy)
        if access.kind == ops.LOAD and layout.SHARED in _spaces(access, regions):
            loaded += [] if _is_used_at_once(code, pc, used) else access.values
    holders = reached(loaded, copies)

    flows: dict[int, list[Flow]] = {}
    for pc, op in enumerate(code if holders else []):
        targets = [register for register in registers_written(op) if register in holders]
        sources = [register if register in holders else None for register in _copied(op)] or [None]
        if pc in accesses and (targets or not holders.isdisjoint(_arrays(accesses[pc], regions))):
            accesses[pc].carries_loads = True
            targets = [value for value in accesses[pc].values if value >= 0 and value not in holders]
        flows[pc] = [(None, register) for register in used[pc] if register in holders]
        flows[pc] += [(target, source) for target in targets for source in sources]
        flows[pc] += [(None, None)] * _waits_for_loads(op)
    return {pc: pairs for pc, pairs in flows.items() if pairs}
