"""What an instruction is: its PTX and the operands that it takes, with no compiler in sight."""

import functools
from dataclasses import dataclass
from typing import Any, Literal

from gpukit.engine.extensions import BUILTIN_NAME
from gpukit.errors import GpukitError

Kind = Literal["uint16", "uint32", "uint64", "float32"]

VECTOR_BYTES = 16
STORE_SIZES = (4, 8, VECTOR_BYTES)
HOPPER = (9, 0)

LEAST_CAPABILITY: dict[str, tuple[int, int]] = {}  # of each built-in, by its name


@dataclass(frozen=True)
class Element:
    """Two arguments, an array and an index into it, which PTX sees as one address."""

    name: str
    space: Literal["shared", "global"] | None
    itemsize: int | None = None


@dataclass(frozen=True)
class Value:
    """A number, or with `count` a tuple of them. Each goes in a register."""

    name: str
    kind: Kind = "uint32"
    count: int | None = None
    advice: str = ""  # Follows the refusal of a wrong argument.

    @property
    def wanted(self) -> str:
        noun = "number" if self.kind == "float32" else "integer"
        return f"a tuple of {self.count} {noun}s" if self.count else f"one {noun}"


@dataclass(frozen=True)
class Constant:
    """An integer that is known when the kernel is compiled."""

    name: str


@dataclass(frozen=True)
class Map:
    """What `hopper.tensor_map` returned, for an array of `ndim` dimensions, or of either number."""

    name: str
    ndim: int | None


@dataclass(frozen=True)
class Accumulator:
    """A local array of float32 that the instruction updates in place. Its registers are numbered first.

    With no count it may have any size, and the text does not name it, but no use of it moves above the instruction.
    """

    name: str
    count: int | None


Operand = Element | Value | Constant | Map | Accumulator


class Builtin:
    """Something that kernels can call. numba learns of it on first use, so importing it needs no compiler."""

    def __init__(self, name: str, doc: str, capability: tuple[int, int] = (0, 0)) -> None:
        self.__name__ = name
        LEAST_CAPABILITY[repr(self)] = capability
        self.__doc__ = doc
        setattr(self, BUILTIN_NAME, repr(self))  # The name under which the engine looks for its meaning.

    def __call__(self, *args: Any) -> Any:
        raise GpukitError(f"{self} is a GPU instruction, so only a kernel or a device function can call it.")

    def __repr__(self) -> str:
        return f"ptx.{self.__name__}"

    @functools.cached_property
    def _numba_type_(self) -> Any:
        from gpukit.ptx._numba.intrinsics import function_type

        return function_type(self)


class Instruction(Builtin):
    """A piece of PTX, in which $0, $1, … are the results and then the operands."""

    def __init__(
        self,
        name: str,
        doc: str,
        text: str,
        *operands: Operand,
        gives: tuple[Kind, ...] = (),
        capability: tuple[int, int] = (0, 0),
    ) -> None:
        super().__init__(name, doc, capability)
        self.text = text
        self.operands = operands
        self.gives = gives

    @property
    def parameters(self) -> list[str]:
        names = []
        for operand in self.operands:
            names += [operand.name, "index"] if isinstance(operand, Element) else [operand.name]
        return names
