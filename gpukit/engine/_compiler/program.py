"""A compiled kernel: instructions for the machine, and what Python needs to run and explain them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit.engine._compiler.numeric import DType, pipe_of
from gpukit.engine._compiler.values import Array, Axis, Scalar
from gpukit.engine._faults import Finding, Kind, Line
from gpukit.engine._machine import layout, ops


@dataclass
class Region:
    """An array that the kernel can reach: an argument, or one that it declares."""

    name: str
    space: int
    dtype: DType
    shape: tuple[int, ...] | None = None  # None for an argument, and for dynamic shared memory
    start: int = 0
    data: bytes = b""
    alignment: int = 0


@dataclass
class Access:
    kind: int
    array: Array
    axes: tuple[Axis, ...]
    values: list[int]  # registers: those loaded or stored; for an atomic, the old value, the operand and the expected
    format: int
    size: int
    count: int
    alignment: int
    span: int
    name: str  # as the source calls the array
    may_poll: bool
    guard: Line | None  # the `if` that should have kept its index in bounds
    maker: int = layout.BY_THREAD
    only_locates: bool = False  # Its values are then the pointer and the site, for the instruction that does the work.
    acquires: bool = False  # An atomic whose result makes no difference orders nothing.
    seeds_cas: bool = False  # A plain read that a compare-and-swap validates counts as atomic.
    is_ldmatrix: bool = False
    carries_loads: bool = False  # Its values may be those of a load from shared memory that is still in flight.
    varying_axes: int = 0

    @property
    def address_registers(self) -> list[Any]:
        terms = (part for axis in self.axes for part in (axis.index, axis.extent, axis.stride))
        return [scalar.register for scalar in (self.array.pointer, *terms)]


@dataclass
class Requirement:
    """What it means when a REQUIRE instruction fails."""

    kind: Kind
    complaint: str  # follows the thread's name
    exception: Callable[[str], Exception] | None = None  # makes what is raised on the host instead


@dataclass
class Callout:
    """Work that Python does for a warp. It gets an array for each input, over the active lanes."""

    function: Callable[..., Any]
    inputs: Sequence[Scalar]
    outputs: Sequence[Scalar]
    prints: bool = False


@dataclass
class Fragments:
    """The registers of an instruction that has more than an `Op` has room for."""

    inputs: Sequence[Scalar]
    outputs: Sequence[Scalar]


@dataclass(frozen=True)
class Call:
    """The device function that some code belongs to, and the kernel's line that leads to it."""

    function: str
    line: Line

    def __str__(self) -> str:
        return f"`{self.function}` (reached from line {self.line.number} of the kernel)"


# What a GPU hands to its special function unit when the operands are floats. A division needs its reciprocal.
_SPECIAL_FUNCTIONS = frozenset(
    (
        *("/", "//", "%", "fmod", "remainder", "fast_fdividef", "fdiv_rn", "ddiv_rn", "frcp_rn", "drcp_rn"),
        *("sqrt", "rsqrt", "cbrt", "rcbrt", "hypot", "fsqrt_rn", "dsqrt_rn"),
        *("**", "pow", "exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p"),
        *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sincos", "fast_sincosf", "sinpi", "cospi"),
        *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "normcdf", "gamma", "lgamma"),
    )
)


@dataclass(frozen=True)
class Work:
    """What an instruction adds to the account. Only what the source wrote has any."""

    pipe: str
    name: str  # the source's operator or function, such as "//" or "exp"
    weight: int = 1  # the pipe's operations for each thread. With 0, the pipe counts no instruction either.
    is_special: bool = False  # whether it also counts once for the special function unit

    @classmethod
    def of(cls, dtype: DType, name: str, weight: int = 1) -> "Work":
        pipe = pipe_of(dtype)
        return cls(pipe, name, weight, pipe != "integer" and name in _SPECIAL_FUNCTIONS)


@dataclass(eq=False)
class Op:
    code: int
    line: Line
    d: int | None = None
    a: int | None = None
    b: int | None = None
    c: int | None = None
    x: int = 0
    y: int = 0
    narrow: int = 0
    targets: "tuple[BasicBlock, ...]" = ()
    detail: Access | Requirement | Callout | Fragments | None = None
    work: Work | None = None
    label: str = ""  # what the source calls it
    call: Call | None = None

    @property
    def name(self) -> str:
        """For a message. The shapes of `wgmma` have labels that no user writes."""
        return re.sub(r"wgmma_(?!f16$)(b?f16|e\dm\d).*", "wgmma", self.label).removeprefix("ptx.")

    @property
    def place(self) -> str:
        return f"line {self.line.number}" + (f" of {self.call}" if self.call else "")


@dataclass(eq=False)
class BasicBlock:
    ops: list[Op] = field(default_factory=list)


@dataclass(eq=False)
class Program:
    name: str
    parameters: list[str]
    line: Line
    ops: list[Op]  # in step with `code`
    code: NDArray[np.void]
    accesses: list[Op]  # in step with `access_table`
    access_table: NDArray[np.void]
    operands: NDArray[np.int64]
    lines: list[Line]  # by site, which is one more than the number of an access
    registers: int
    numbers: dict[int, int]  # each register's number after allocation
    uniforms: list[int | tuple[str, int]]  # for register -1 - n: a word, or the name of an input
    regions: list[Region]
    shared_bytes: int
    local_bytes: int
    warnings: list[Finding]
    uncalled_barrier: Line | None  # a `cuda.syncthreads` with no brackets
    depends_on_order: bool  # It has atomics that do not commute.
    cluster_size: int

    def place(self, line: Line) -> str:
        """Like `Op.place`, where only the line is known, and so not which of several calls it is in."""
        ops = [op for op in self.ops if op.line == line]
        calls = {op.call for op in ops}
        if len(calls) == 1:
            return ops[0].place
        function = next((f" of `{call.function}`" for call in calls if call), "")
        return f"line {line.number}{function}"

    def with_stub(self, label: str, function: Callable[..., Any]) -> "Program":
        """A copy in which `function` stands in for each Tensor Core instruction of this name, as a callout."""
        steps, code = list(self.ops), self.code.copy()
        for pc, op in enumerate(steps):
            if op.label == label and isinstance(op.detail, Fragments):
                steps[pc] = replace(op, code=ops.CALL, detail=Callout(function, op.detail.inputs, op.detail.outputs))
                code["op"][pc] = ops.CALL
        return replace(self, ops=steps, code=code)

    def loop_around(self, pc: int) -> range | None:
        """The ops of the innermost."""
        latches = (latch for latch, op in enumerate(self.ops[pc:], pc) if op.code == ops.LOOP)
        return next((range(head, latch) for latch in latches if (head := int(self.code["x"][latch])) <= pc), None)

    @cached_property
    def targets(self) -> list[list[int]]:
        """Where each op may jump to."""
        return [
            list(places[: len(op.targets)]) for op, places in zip(self.ops, self.code[["x", "y"]].tolist(), strict=True)
        ]

    def uses(self, code: int, x: int | None = None) -> bool:
        return code in self._codes if x is None else (code, x) in self._codes

    @cached_property
    def _codes(self) -> set[int | tuple[int, int]]:
        return {*self.code["op"].tolist(), *self.code[["op", "x"]].tolist()}
