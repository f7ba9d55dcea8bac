"""An estimate of the code that NVIDIA's compiler makes of a program, which needs no compiler.

The program is walked as a compiler would walk it. A loop whose count is known is unrolled, and another small one is
unrolled four times. A local array whose indices all become constants lives in registers. A load is not repeated while
memory is unchanged. What no store, branch or atomic needs is dropped.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from gpukit.engine._compiler.builder import FIRST_FREE, THREAD_INDEX
from gpukit.engine._compiler.data_flow import registers_written
from gpukit.engine._compiler.program import Access, Callout, Fragments, Op, Program
from gpukit.engine._machine import layout, ops
from gpukit.engine._sampling.expressions import Expressions, Instruction, Stretch, Sum

SPACES = ("global", "shared", "local", "constant")
PARTIAL_UNROLLING = 4
_MOST_UNROLLED, _MOST_PARTLY_UNROLLED = 520, 60  # the size of a whole loop, and of one turn
_MOST_TURNS = 257
_MOST_PREDICATED = 8  # ops that the compiler would rather run for every lane than branch over
# numba's `range` is an iterator, whose instructions stay unless the whole loop is unrolled.
_RANGE_SET_UP, _RANGE_COUNT_DOWN, _RANGE_ITEM = 35, 5, 6
_FP8 = (ops.E4M3, ops.E5M2)
_ASYNCHRONOUS = {  # The kind of each signal and wait. Any other is one plain instruction.
    (ops.SIGNAL, ops.ARRIVE): "arrival",
    (ops.SIGNAL, ops.ACQUIRE_MAP): "tensor_map_acquire",
    (ops.SIGNAL, ops.TMA_LOAD): "box load",
    (ops.SIGNAL, ops.TMA_STORE): "box store",
    (ops.WAIT, ops.PHASE_END): "mbarrier_wait",
    (ops.WAIT, ops.CLUSTER_SYNC): "cluster_sync",
    (ops.WAIT, ops.WGMMA): "wgmma",
    (ops.WAIT, ops.WGMMA_COMMIT): "wgmma commit",
}
_KEEP_LOW_BITS = (ops.ADD, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SHIFT_LEFT, ops.SELECT)


@dataclass(frozen=True)
class Listing:
    stretches: list[Stretch]
    copies: Counter[int]  # of each op, by unrolling
    registers: int
    local_arrays: dict[str, int]  # the bytes of those that could not be kept in registers


@dataclass
class _Path:
    """Where some threads are. `values` has registers, cells of local arrays, lower bounds and versions of memory."""

    values: dict[Hashable, Sum]
    scope: frozenset[Stretch]
    stretch: Stretch | None  # None after a branch


_Exits = dict[int, list[_Path]]


class _NotInRegisters(Exception):
    pass


def listing_of(program: Program, long_loops: frozenset[int]) -> Listing:
    """`long_loops` has the first op of each loop that turns often enough to reach its unrolled part."""
    in_memory: set[int] = set()
    while True:
        try:
            return _Walk(program, long_loops, in_memory).listing()
        except _NotInRegisters as found:
            in_memory |= found.args[0]


class _Walk(Expressions):
    def __init__(self, program: Program, long_loops: frozenset[int], in_memory: set[int]) -> None:
        super().__init__()
        self._program, self._long_loops, self._in_memory = program, long_loops, in_memory
        self._targets: list[tuple[int, int]] = program.code[["x", "y"]].tolist()
        self._latches = {self._targets[pc][0]: pc for pc, op in enumerate(program.ops) if op.code == ops.LOOP}
        self._stored: dict[Hashable, list[Sum]] = {}  # A load of what has just been stored is left out.
        self._rolled: set[int] = set()
        self._doubles = _float64_registers(program)
        self._roots: list[Instruction] = []
        self._copies: Counter[int] = Counter()
        self._tests: dict[int, Sum] = {}  # the latest of each loop
        self._values: dict[Hashable, Sum] = {}
        for number, key in enumerate(program.uniforms):
            self._values[-1 - number] = Sum(key) if isinstance(key, int) else Sum.of(self.emit("given", 0))
        for number in range(FIRST_FREE):
            index = self.emit("index", 1, varies=number >= THREAD_INDEX, is_short=True)
            self._values[number] = Sum.of(index)
        self._located: dict[int | None, Access] = {}  # by the register of its pointer
        for op in program.accesses:
            assert isinstance(op.detail, Access)
            if op.detail.only_locates:
                self._located[op.detail.values[0]] = op.detail
                self._values.update(dict.fromkeys(self._cells(op.detail), Sum()))
        self._roots.append(self.emit("integer", 4))  # A kernel starts by fetching a few constants, and ends.

    def listing(self) -> Listing:
        self._walk(0, len(self._program.ops) - 1, self._path())
        live = _live(self._roots)
        _merge_neighbouring_loads(live)
        for instruction in live:
            instruction.stretch.instructions.append(instruction)
        stretches = sorted({each.stretch for each in live}, key=lambda stretch: stretch.instructions[0].number)
        regions = [self._program.regions[number] for number in sorted(self._in_memory)]
        names = {region.name: math.prod(region.shape or ()) * region.dtype.itemsize for region in regions}
        return Listing(stretches, self._copies, _registers(live), names)

    # Control flow

    def _path(self) -> _Path:
        return _Path(self._values, self.scope, self.stretch)

    def _enter(self, pc: int, paths: list[_Path]) -> None:
        self._values, self.scope = paths[0].values, frozenset.intersection(*(path.scope for path in paths))
        stretch = paths[0].stretch
        is_predicated = stretch is not None and all(path.stretch is stretch for path in paths)
        self.stretch = stretch if stretch and is_predicated else Stretch(pc)
        self.scope |= {self.stretch}
        for other in paths[1:]:
            for key in [key for key in self._values if _is_bound(key) and key not in other.values]:
                del self._values[key]
            for key, theirs in other.values.items():
                ours = self._values.get(key)
                if _is_bound(key):
                    if ours is not None:
                        self._values[key] = min(ours, theirs)
                elif ours is None:
                    self._values[key] = theirs
                elif ours is not theirs and ours != theirs:
                    known = {name: getattr(ours, name) and getattr(theirs, name) for name in ("is_natural", "is_short")}
                    inputs = self.value(ours), self.value(theirs)
                    self._values[key] = Sum.of(self.emit("join", 0.5 if is_predicated else 0, *inputs, **known))

    def _walk(self, first: int, last: int, path: _Path, *, head: str = "") -> _Exits:
        """Returns the paths that leave these ops, by where they go. For a loop, `head` says what its test becomes."""
        pending: _Exits = defaultdict(list, {first: [path]})
        exits: _Exits = defaultdict(list)
        is_head = bool(head)
        while inside := [pc for pc in pending if pc <= last]:
            pc = min(inside)
            self._enter(pc, pending.pop(pc))
            while True:
                self.pc, op = pc, self._program.ops[pc]
                if pc in self._latches and not (head and pc == first):
                    for target, paths in self._loop(pc).items():
                        pending[target] += paths
                    break
                self._copies[pc] += 1
                if op.code == ops.BRANCH:
                    is_test = is_head and self._targets[pc][1] > last
                    if is_test:
                        is_head, self._tests[first] = False, self._values[op.a]
                    for target, taken in self._branch(op, head if is_test else ""):
                        pending[target].append(taken)
                elif op.code in (ops.JUMP, ops.LOOP):
                    (exits if op.code == ops.LOOP else pending)[self._targets[pc][0]].append(self._path())
                elif op.code != ops.EXIT:
                    self._lower(op)
                    pc += 1
                    if pc not in pending and pc <= last:
                        continue
                    pending[pc].append(self._path())
                break
        return {**pending, **exits}

    def _branch(self, op: Op, head: str) -> list[tuple[int, _Path]]:
        test, (if_true, if_false) = self._values[op.a], self._targets[self.pc]
        if not test.terms or head == "skipped":
            return [(if_true if test.constant or test.terms else if_false, self._path())]
        is_predicated = self._is_short_branch(self.pc) or (not head and self._joins_next_test(self.pc))
        needs = None if head == "counted" else self.value(test)  # A range's own test is among its instructions.
        self._roots.append(self.emit("predicate" if is_predicated else "branch", not is_predicated, needs))
        if needs and needs.varies and not is_predicated and not head and not self._leaves_at_once(if_true, if_false):
            self._roots.append(self.emit("reconverge", 2))
        taken, other = (_Path(dict(self._values), self.scope, self.stretch if is_predicated else None) for _ in "tf")
        if head:  # The compiler moves a loop's test to its end, so the body follows without a break.
            taken.stretch, other.stretch, self.stretch.pc = self.stretch, None, if_true
        comparison = test.terms[0][0]
        if comparison.code in (ops.LESS, ops.LESS_EQUAL):
            low, high = comparison.operands
            is_strict = comparison.code == ops.LESS
            if not low.terms:
                taken.values["at least", high.terms] = Sum(low.constant - high.constant + is_strict)
            elif not high.terms:
                other.values["at least", low.terms] = Sum(high.constant - low.constant + (not is_strict))
        return [(if_true, taken), (if_false, other)]

    def _leaves_at_once(self, *targets: int) -> bool:
        return any(self._program.ops[pc].code == ops.EXIT for pc in targets)

    def _joins_next_test(self, pc: int) -> bool:
        """Whether only a little arithmetic lies between it and a branch to the same place, as in `a < b and c < d`."""
        near, far = sorted(self._targets[pc])
        for later, op in enumerate(self._program.ops[near : near + _MOST_PREDICATED], near):
            if op.code == ops.BRANCH:
                return far in self._targets[later]
            if op.code > ops.LAST_ARITHMETIC or (op.work and op.work.is_special):
                break
        return False

    def _is_short_branch(self, pc: int) -> bool:
        end, cost = max(self._targets[pc]), 0
        while (pc := pc + 1) < end:
            op = self._program.ops[pc]
            if op.code in (ops.JUMP, ops.BRANCH):
                end = max(end, *self._targets[pc][: 1 + (op.code == ops.BRANCH)])
            elif isinstance(op.detail, Access) and op.detail.kind == ops.LOAD:
                cost += 3
            elif op.code > ops.LAST_ARITHMETIC or (op.work and op.work.is_special) or cost > _MOST_PREDICATED:
                return False
            else:
                cost += op.code != ops.MOVE
        return cost <= _MOST_PREDICATED

    def _loop(self, first: int) -> _Exits:
        last = self._latches[first]
        if first not in self._rolled:
            before = _Path(dict(self._values), self.scope, self.stretch)
            roots, copies, pc = len(self._roots), self._copies.copy(), self.stretch.pc
            if (exits := self._unrolled(first, last)) is not None:
                return exits
            self._rolled.add(first)
            del self._roots[roots:]
            self._enter(first, [before])
            self._copies, self.stretch.pc, self.stretch.drains = copies, pc, False
        return self._rolled_loop(first, last)

    def _unrolled(self, first: int, last: int) -> _Exits | None:
        exits: _Exits = defaultdict(list)
        is_asked, start, size = self._program.ops[last].label == "unroll", len(self.made), 0.0
        for _ in range(_MOST_TURNS * (8 if is_asked else 1)):
            turn = self._walk(first, last, self._path(), head="kept")
            if (test := self._tests.get(first)) is None or test.terms:
                return None
            is_over = first not in turn
            again = turn.pop(first, [])
            for target, paths in turn.items():
                exits[target] += paths
            if is_over:
                return exits
            size += self._size_since(start) + (0 if self._targets[last][1] else 2)
            start = len(self.made)
            if size > _MOST_UNROLLED and not is_asked:
                return None
            self._enter(first, again)
        return None

    def _size_since(self, start: int) -> int:
        """As the compiler reckons it when it decides on unrolling, which is before it has tidied the addresses."""
        made = [each for each in self.made[start:] if each.count and each.depth >= len(self.preheaders)]
        is_access = [each.kind.startswith(("load", "store", "atomic")) for each in made]
        return 5 * sum(is_access) + sum(each.code not in (None, ops.ADD) for each in made)

    def _rolled_loop(self, first: int, last: int) -> _Exits:
        body, self.pc = self._program.ops[first : last + 1], first
        is_for = not self._targets[last][1]
        counter = body[0].a if is_for and body[0].code == ops.LESS else None
        if counter is not None and (length := self.value(self._values[body[0].b])):
            self._roots.append(self.emit("integer", _RANGE_SET_UP, length))
        changed = self._changed_by(body)
        entries = {key: self.value(value) for key, value in self._values.items() if changed(key)}
        self.stretch.drains = True
        self.preheaders.append(self.stretch)
        start = len(self.made)
        self._enter(first, [_Path(self._values, self.scope, None)])
        variables = {key: self.emit("join", 0, entry) for key, entry in entries.items()}
        self._values.update({key: Sum.of(variable) for key, variable in variables.items()})
        left = item = variables.get(counter)
        exits: _Exits = {}
        for turn in range(PARTIAL_UNROLLING):
            if counter is not None:
                self.pc = first
                self._roots.append(left := self.emit("integer", _RANGE_COUNT_DOWN, left))
                item = self.emit("range item", _RANGE_ITEM, item)
                self._values[counter] = Sum.of(item)
            role = "skipped" if turn else "kept" if counter is None else "counted"
            found = self._walk(first, last, self._path(), head=role)
            again, exits = found.pop(first, []), exits or found
            if again:
                self._enter(last, again)
            if not again or not (turn or self._is_partly_unrolled(first, start, exits, variables)):
                break
        variables.pop(counter, None)
        for key, variable in variables.items():
            variable.carried = self.value(self._values[key])
        self.stretch.drains = True
        self.preheaders.pop()
        for each in self.made[start:]:
            each.depth = min(each.depth, len(self.preheaders))
        return exits

    def _is_partly_unrolled(
        self, first: int, start: int, exits: _Exits, variables: dict[Hashable, Instruction]
    ) -> bool:
        last = self._latches[first]
        has_loop_or_wait = any(
            op.code in (ops.BARRIER, ops.WARP_OP, ops.WAIT)
            or (op.code == ops.LOOP and self._targets[pc][0] in self._rolled)
            for pc, op in enumerate(self._program.ops[first:last], first)
        )
        if first not in self._long_loops or has_loop_or_wait or sum(map(len, exits.values())) > 1:
            return False
        is_counted = not self._targets[last][1] or self._is_counted(first, variables)
        return is_counted and self._size_since(start) <= _MOST_PARTLY_UNROLLED

    def _changed_by(self, body: list[Op]) -> Callable[[Hashable], bool]:
        registers = {register for op in body for register in registers_written(op)}
        stores = [op.detail for op in body if isinstance(op.detail, Access) and op.detail.kind != ops.LOAD]
        regions = {number for access in stores for number in access.array.regions}
        spaces = {self._program.regions[number].space for number in regions}
        if any(op.code in (ops.BARRIER, ops.FENCE, ops.WAIT) for op in body):
            spaces |= {layout.GLOBAL, layout.SHARED}
        for space in spaces:
            self._values.setdefault(("memory", space), Sum())

        def changed(key: Hashable) -> bool:
            if not isinstance(key, tuple):
                return key in registers
            return key[1] in (regions if key[0] == "cell" else spaces if key[0] == "memory" else ())

        return changed

    def _is_counted(self, first: int, variables: dict[Hashable, Instruction]) -> bool:
        """Whether the test of a `while` loop compares only values that go up by fixed steps."""
        test, depth = self.value(self._tests.get(first, Sum())), len(self.preheaders)
        if not test or test.code not in (ops.LESS, ops.LESS_EQUAL):
            return False
        steps = {variable: self._values[key].plus(Sum.of(variable), -1) for key, variable in variables.items()}
        moving = [value for operand in test.operands for value, _ in operand.terms if value.depth == depth]
        return all(value in steps and all(part.depth < depth for part, _ in steps[value].terms) for value in moving)

    # Single ops

    def _lower(self, op: Op) -> None:
        values = self._values
        if isinstance(op.detail, Access) and op.detail.only_locates:
            is_shared = self._program.regions[min(op.detail.array.regions, default=0)].space == layout.SHARED
            pointer, site = op.detail.values
            values[pointer], values[site] = self._address(op.detail, layout.SHARED) if is_shared else Sum(), Sum()
        elif op.label == "ptx.cp_async_wait":
            if isinstance(op.detail, Fragments) and not op.detail.inputs[1].known:  # It waits for all the copies.
                self._roots.append(wait := self.emit("copy wait", 1, self._memory(layout.SHARED)))
                values["memory", layout.SHARED] = Sum.of(wait)
        elif op.label == "ptx.cp_async_commit":
            self._roots.append(self.emit("copy commit", 0))
        elif op.code in (ops.SIGNAL, ops.WAIT):
            self._asynchronous(op)
        elif op.code <= ops.LAST_ARITHMETIC:
            values[op.d] = self._arithmetic(op)
        elif isinstance(op.detail, Access):
            self._access(op.detail)
        elif isinstance(op.detail, Fragments | Callout):
            inputs = [self.value(values.get(each.register, Sum())) for each in op.detail.inputs]
            kind = "mma" if op.code == ops.MMA else f"{op.work.name} {op.work.pipe}" if op.work else "join"
            if op.code == ops.MMA and op.x in _FP8:  # Its first six registers are A and B.
                kind, inputs[:6] = "FP8 mma", (self.pure("widen", "FP8 widening", 2, each) for each in inputs[:6])
            made = self.emit(kind, kind != "join", *inputs)
            values.update({each.register: Sum.of(self.emit("part", 0, made)) for each in op.detail.outputs})
        elif op.code in (ops.BARRIER, ops.FENCE) or (op.code == ops.WARP_OP and op.x == ops.SYNC_WARP):
            kind = {ops.BARRIER: "barrier", ops.FENCE: "fence"}.get(op.code, "integer")
            kind = "fence_async" if (op.code, op.x) == (ops.FENCE, ops.FENCE_ASYNC) else kind
            before = self._memory(layout.GLOBAL), self._memory(layout.SHARED), self.value(values.get(op.b, Sum()))
            self._roots.append(wait := self.emit(kind, 1, *before))
            values["memory", layout.GLOBAL] = values["memory", layout.SHARED] = values[op.d] = Sum.of(wait)
        elif op.code == ops.WARP_OP and op.x != ops.CONVERGE:
            inputs = [self.value(values[register]) for register in (op.b, op.c)]
            values[op.d] = Sum.of(self.emit("shuffle", 1 + (op.b in self._doubles), *inputs, varies=True))
        elif op.d is not None:
            values[op.d] = Sum.of(self.emit("integer", op.code == ops.ACTIVE_MASK))

    def _cells(self, access: Access) -> list[Hashable]:
        """Those of the sums that a `wgmma` or its wait names"""
        regions = {number: self._program.regions[number] for number in access.array.regions - self._in_memory}
        return [
            ("cell", number, region.dtype.itemsize * n)
            for number, region in regions.items()
            for n in range(math.prod(region.shape or ()) if region.space == layout.LOCAL else 0)
        ]

    def _asynchronous(self, op: Op) -> None:
        assert isinstance(op.detail, Fragments)
        values, registers = self._values, [each.register for each in op.detail.inputs]
        kind = _ASYNCHRONOUS.get((op.code, op.x), "signal")
        if op.label == "ptx.bar_sync":  # It is an arrival and a wait here, and one instruction on a GPU.
            kind = "barrier" if op.code == ops.WAIT else ""
        cells = self._cells(self._located[registers[0]]) if registers and registers[0] in self._located else []
        operands = [values.get(register, Sum()) for register in registers]
        inputs = [*(self.narrowed(each, ops.INT32) for each in operands), *(values[cell] for cell in cells)]
        before = self._memory(layout.GLOBAL), self._memory(layout.SHARED)
        self._roots.append(made := self.emit(kind, bool(kind), *before, *map(self.value, inputs)))
        if op.code == ops.WAIT:
            values["memory", layout.GLOBAL] = values["memory", layout.SHARED] = Sum.of(made)
        if (op.code, op.x) == (ops.WAIT, ops.WGMMA_WAIT):
            values.update({cell: Sum.of(self.emit("part", 0, made)) for cell in cells})

    def _as_one_instruction(self, op: Op, operands: list[Sum]) -> Sum | None:
        """The engine needs several ops for `ex2`, which flushes to 0, and for rounding to FP8, which saturates."""
        last = operands[-1 if op.code == ops.SELECT else 0].terms
        made = last[0][0] if len(last) == 1 else None
        if made and op.code == ops.SELECT and made.kind == "exp2 float32" and not op.work and operands[1] == Sum():
            return self.apply("ex2", "ex2", 1, *made.operands)
        if made and op.code == ops.ENCODE and op.x in _FP8 and made.code == ops.SELECT:
            is_number = made.operands[0].terms[0][0]
            if is_number.code == ops.FEQUAL:
                return self.floating(op, is_number.operands[0])
        return None

    def _arithmetic(self, op: Op) -> Sum:
        registers = [register for register in (op.a, op.b, op.c) if register is not None]
        operands = [self._values.get(register, Sum()) for register in registers]
        if op.code in (ops.SELECT, ops.ENCODE) and (whole := self._as_one_instruction(op, operands)):
            return whole
        if op.code == ops.MOVE and op.narrow in (ops.FLOAT16, ops.BFLOAT16, ops.FLOAT32):
            return self.rounded(operands[0]) if op.a in self._doubles else operands[0]
        if op.code == ops.MOVE or _is_integer(op.code):
            result = operands[0] if op.code == ops.MOVE else self.integer(op, *(*operands, Sum(), Sum())[:3])
            return self.narrowed(result, op.narrow) if ops.WORD < op.narrow < ops.UINT64 else result
        if op.work and op.work.pipe == "float64" and op.code != ops.FPOWER_INT:
            operands = [
                operand if register < 0 or register in self._doubles else self.widened(operand)
                for register, operand in zip(registers, operands, strict=True)
            ]
        return self.floating(op, *operands)

    def _memory(self, space: int) -> Instruction | None:
        """What last changed this memory. numba cannot know that two arrays do not overlap, so it orders them all."""
        return self.value(self._values.get(("memory", space), Sum()))

    def _access(self, access: Access) -> None:
        values, number = self._values, min(access.array.regions, default=0)
        space = self._program.regions[number].space
        address = self._address(access, space)
        if space == layout.LOCAL and not access.array.regions & self._in_memory:
            if len(access.array.regions) > 1 or any(value.kind != "given" for value, _ in address.terms):
                raise _NotInRegisters(access.array.regions)
            for part, register in enumerate(access.values):
                cell = "cell", number, address.constant + part * access.size
                values[register if access.kind == ops.LOAD else cell] = values.get(
                    cell if access.kind == ops.LOAD else register, Sum()
                )
            return
        base, memory = self.value(Sum(0, address.terms)), self._memory(space)
        if base and space != layout.GLOBAL:
            base = self.pure("32-bit address", "integer", 0, base)
            base.code = ops.MOVE
        key = "load", address.constant, access.size * access.count
        if access.kind == ops.LOAD and (stored := self._stored.get((key, base, memory))):
            values.update(zip(access.values, stored, strict=False))
            return
        if access.kind == ops.LOAD:
            is_free = space == layout.CONSTANT and len(address.terms) == 1
            known = {"is_short": access.size <= 4, "is_natural": ops.UINT8 <= access.format <= ops.UINT32}
            kind = "given" if is_free else "load matrices" if access.is_ldmatrix else f"load {SPACES[space]}"
            load = self.pure(key, kind, not is_free, base, memory, **known)
            load.operands = (address, Sum(access.size * access.count))
            parts = [load] if access.count == 1 else [self.pure(n, "part", 0, load) for n in range(access.count)]
            values.update(zip(access.values, map(Sum.of, parts), strict=True))
            return
        is_atomic = access.kind >= ops.ATOMIC_ADD
        data = [self.value(values.get(register, Sum())) for register in access.values[is_atomic:]]
        kind = f"{self._atomic_name(access, space, base)} {SPACES[space]}" if is_atomic else f"store {SPACES[space]}"
        if access.kind == ops.START_COPY:  # It does not wait for its data.
            self._roots += [load for part in data[:1] if part for load in part.inputs]
            kind, data = "copy shared", []
        self._roots.append(made := self.emit(kind, 1, base, memory, *data, varies=True))
        # What comes next may start once this has been issued, long before its result is there.
        values["memory", space] = Sum.of(issued := self.emit("issued", 0, made))
        if access.kind == ops.STORE and access.count == 1:
            self._stored[key, base, issued] = [values.get(register, Sum()) for register in access.values]
        if is_atomic:
            values[access.values[0]] = Sum.of(made)

    def _atomic_name(self, access: Access, space: int, base: Instruction | None) -> str:
        is_float, is_add = access.format >= ops.FLOAT16, access.kind in (ops.ATOMIC_ADD, ops.ATOMIC_SUB)
        if is_float and not is_add:
            return "atomic extreme"  # A load, and a compare-and-swap only if the value is a new extreme
        if space == layout.SHARED and (is_float or access.size == 8):
            return "atomic loop"
        is_count = space == layout.SHARED and is_add and self._values.get(access.values[1]) == Sum(1)
        if is_count or (not is_float and access.kind != ops.ATOMIC_CAS and not (base and base.varies)):
            return "atomic merged"  # The lanes on one address are summed first.
        return "atomic float" if is_float else "atomic"

    def _address(self, access: Access, space: int) -> Sum:
        values, array = self._values, access.array
        address = values[array.pointer.register]
        dense = {"C": len(access.axes) - 1, "F": 0}.get(array.layout)
        for number, axis in enumerate(access.axes):
            index, extent, stride = (
                values.get(part.register, Sum()) for part in (axis.index, axis.extent, axis.stride)
            )
            least = values.get(("at least", index.terms))
            is_natural = index.is_natural or (least is not None and least.constant + index.constant >= 0)
            if not index.terms and not is_natural:
                index = index.plus(extent)
            elif not is_natural and access.count == 1:  # numba lets a negative index wrap round.
                index = self.apply("wrap", "integer", 5 if space == layout.GLOBAL else 2, index, extent)
            stride = Sum(array.dtype.itemsize) if number == dense and stride.terms else stride
            address = address.plus(self.product(index, stride))
        return address


def _is_bound(key: Hashable) -> bool:
    return isinstance(key, tuple) and key[0] == "at least"


def _is_integer(code: int) -> bool:
    return code < ops.FADD or ops.FLOOR_DIV <= code < ops.UTO_FLOAT


def _float64_registers(program: Program) -> set[int | None]:
    found: set[int | None] = set()
    for op in program.ops * 2:  # A loop's variable is assigned after it is read.
        if isinstance(op.detail, Access):
            found.update(registers_written(op) if op.detail.format == ops.FLOAT64 else ())
        elif isinstance(op.detail, Callout):
            found.update(each.register for each in op.detail.outputs if each.dtype.itemsize == 8)
        elif op.code in (ops.MOVE, ops.SELECT, ops.WARP_OP):
            found.update([op.d] if not op.narrow and found & {op.a, op.b, op.c} else ())
        elif op.code <= ops.LAST_ARITHMETIC and not op.narrow and not _is_integer(op.code):
            found.update([] if ops.FLESS <= op.code < ops.TO_FLOAT or op.code == ops.TO_INT else [op.d])
    return found


def _live(roots: list[Instruction]) -> list[Instruction]:
    """In order. One whose upper 32 bits nothing needs shrinks to a single instruction."""
    needs_all: dict[Instruction, bool] = {}
    pending = [(root, True) for root in roots]
    while pending:
        instruction, is_whole = pending.pop()
        if instruction in needs_all and needs_all[instruction] >= is_whole:
            continue
        needs_all[instruction] = is_whole
        passes_on = instruction.code in _KEEP_LOW_BITS or instruction.kind == "join"
        inputs_whole = (is_whole and not instruction.is_short) if passes_on else instruction.code != ops.MOVE
        pending += [(value, inputs_whole) for value in (*instruction.inputs, instruction.carried) if value]
    for instruction, is_whole in needs_all.items():
        if not is_whole and instruction.code in _KEEP_LOW_BITS:
            instruction.count, instruction.is_short = min(instruction.count, 1), True
    return sorted(needs_all, key=lambda instruction: instruction.number)


def _merge_neighbouring_loads(live: list[Instruction]) -> None:
    """The compiler knows how shared memory is aligned, and reads 16 bytes at once where it can."""
    groups: dict[Hashable, list[Instruction]] = defaultdict(list)
    for load in live:
        if load.kind == "load shared":
            address = load.operands[0]
            if all(factor % 16 == 0 or value.kind == "given" for value, factor in address.terms):
                groups[load.inputs, load.stretch, address.constant // 16].append(load)
    for first, *others in groups.values():
        first.width += len(others)
        for load in others:
            load.kind, load.count, load.inputs = "part", 0, (first,)


def _registers(live: list[Instruction]) -> int:
    """The most values that are alive at once, but for indices, which the compiler would sooner work out again."""
    last_use: dict[Instruction, int] = {}
    for instruction in live:
        for value in instruction.inputs:
            last_use[value] = instruction.number
    changes: Counter[int] = Counter()
    for value, end in last_use.items():
        is_data = value.kind.startswith(("float", "load", "part", "shuffle")) or value.carried is not None
        if is_data:
            size = 2 if "64" in value.kind else 1
            changes[value.number] += size
            changes[end] -= size
    alive = most = 0
    for number in sorted(changes):
        alive += changes[number]
        most = max(most, alive)
    return 24 + most
