"""Basic blocks become the machine's tables: dead code goes, registers are numbered, and jumps get addresses."""

import numpy as np

from gpukit.engine._compiler.builder import FIRST_FREE, Builder
from gpukit.engine._compiler.data_flow import (
    depends_on_order,
    note_what_accesses_mean,
    reached,
    registers_read,
    registers_written,
    sources_in,
)
from gpukit.engine._compiler.loads import follow_loads
from gpukit.engine._compiler.program import Access, BasicBlock, Fragments, Op, Program
from gpukit.engine._faults import Line
from gpukit.engine._machine import layout, ops


def _drop_dead_code(blocks: list[BasicBlock]) -> None:
    """Arithmetic that the source wrote stays, since it is counted."""

    def is_optional(op: Op) -> bool:
        return op.code <= ops.LAST_ARITHMETIC and op.work is None

    code = [op for block in blocks for op in block.ops]
    needed = (register for op in code if not is_optional(op) for register in registers_read(op))
    live = reached(needed, sources_in(filter(is_optional, code)))
    for block in blocks:
        block.ops = [op for op in block.ops if not is_optional(op) or op.d in live]


def _thread_jumps(blocks: list[BasicBlock]) -> list[BasicBlock]:
    """Leaves out the blocks that only jump, and the jumps to the next block."""

    def final(block: BasicBlock) -> BasicBlock:
        while len(block.ops) == 1 and block.ops[0].code == ops.JUMP:
            block = block.ops[0].targets[0]
        return block

    for op in (op for block in blocks for op in block.ops):
        op.targets = tuple(map(final, op.targets))
    kept = [block for block in blocks if final(block) is block or block is blocks[0]]
    for block, following in zip(kept, [*kept[1:], None], strict=True):
        if block.ops and block.ops[-1].code == ops.JUMP and block.ops[-1].targets[0] is following:
            block.ops.pop()
    return kept


def _may_park(op: Op) -> bool:
    """Whether the warp's other lanes may run before these go on."""
    is_swap = isinstance(op.detail, Access) and op.detail.kind == ops.ATOMIC_CAS
    return is_swap or op.code in (ops.BARRIER, ops.WAIT, ops.WARP_OP, ops.FENCE)


def _number_registers(blocks: list[BasicBlock]) -> tuple[dict[int, int], set[int]]:
    """Returns each register's number, and the temporaries: those written once, and used before their lanes can stop.

    Temporaries share numbers, so that a warp's registers stay in the CPU's cache.
    """
    home: dict[int, Op | None] = {}  # by the first op of the stretch
    last_use: dict[int, Op] = {}
    for block in blocks:
        first = None
        for op in block.ops:
            first, parks = first or op, _may_park(op)
            for register in registers_read(op):
                home[register] = first if home.get(register) is first and not parks else None
                last_use[register] = op
            for register in registers_written(op):
                home[register] = first if register not in home and not parks else None
                last_use[register] = op
            first = None if parks else first
    temporaries = {register for register, stretch in home.items() if stretch and register >= FIRST_FREE}
    long_lived = sorted(register for register in home if register >= FIRST_FREE and register not in temporaries)
    numbers = {register: register for register in home if register < FIRST_FREE}
    numbers |= {register: FIRST_FREE + n for n, register in enumerate(long_lived)}

    free: list[int] = []
    unused = FIRST_FREE + len(long_lived)
    for op in (op for block in blocks for op in block.ops):
        for register in temporaries.intersection(registers_written(op)):
            numbers[register], unused = (free.pop(), unused) if free else (unused, unused + 1)
        used = temporaries.intersection(registers_read(op) + registers_written(op))
        free += [numbers[register] for register in used if last_use[register] is op]
    return numbers, temporaries


def assemble(b: Builder, name: str, parameters: list[str], line: Line) -> Program:
    _drop_dead_code(b.blocks)
    blocks = _thread_jumps(b.blocks)
    numbers, temporaries = _number_registers(blocks)
    code: list[Op] = []
    address = {}
    for block in blocks:
        address[block] = len(code)
        code += block.ops
    polls = note_what_accesses_mean(code, [[address[target] for target in op.targets] for op in code], b.regions)
    flows = follow_loads(code, b.regions)

    accesses = [op for op in code if op.code == ops.ACCESS]
    access_table = np.zeros(len(accesses), layout.ACCESS)
    operands: list[int] = []
    fields = [
        "kind",
        "format",
        "size",
        "count",
        "alignment",
        "span",
        "is_ldmatrix",
        "maker",
        "only_locates",
        "acquires",
        "carries_loads",
    ]
    rows: list[tuple[int, ...]] = []
    for pc, op in enumerate(code):
        if isinstance(a := op.detail, Access):
            op.x = len(rows)
            is_atomic = a.kind >= ops.ATOMIC_ADD or a.seeds_cas
            role = layout.ATOMIC if is_atomic else layout.READER if a.kind == ops.LOAD else layout.WRITER
            derived = pc, op.x + 1, role, len(a.axes), 8 * len(operands), polls.get(pc, 0), a.varying_axes
            rows.append((*(getattr(a, name) for name in fields), *derived))
            operands += [numbers[register] for register in a.address_registers + a.values]
    access_table[[*fields, "pc", "site", "role", "rank", "operands", "may_poll", "watch_negative"]] = rows
    for op in code:
        if isinstance(op.detail, Fragments):
            op.y = 8 * len(operands)
            operands += [numbers[register] for register in registers_written(op) + registers_read(op)]
    table = np.zeros(len(code), layout.INSTRUCTION)
    for pc, pairs in flows.items():
        table["flows"][pc] = 8 * len(operands)
        operands += [
            len(pairs),
            *(-1 if register is None else numbers[register] for pair in pairs for register in pair),
        ]
    operand_table = np.array(operands, np.int64)
    access_table["operands"] += operand_table.ctypes.data

    def row_of(op: Op) -> tuple[int, ...]:
        x, y = [*(address[target] for target in op.targets), *(op.x, op.y)[len(op.targets) :]]
        registers = (-1 if register is None else numbers[register] for register in (op.d, op.a, op.b, op.c))
        return op.code, *registers, x, y, op.narrow, op.d not in temporaries

    table[["op", "d", "a", "b", "c", "x", "y", "narrow", "masked"]] = [row_of(op) for op in code]
    return Program(
        name,
        parameters,
        line,
        code,
        table,
        accesses,
        access_table,
        operand_table,
        lines=[line, *(op.line for op in accesses)],
        registers=max([FIRST_FREE - 1, *numbers.values()]) + 1,
        numbers=numbers,
        uniforms=list(b.uniforms),
        regions=b.regions,
        shared_bytes=b.space_used[layout.SHARED],
        local_bytes=b.space_used[layout.LOCAL],
        warnings=list(b.warnings.values()),
        uncalled_barrier=b.uncalled_barrier,
        depends_on_order=depends_on_order(code),
        cluster_size=b.cluster_size,
    )
