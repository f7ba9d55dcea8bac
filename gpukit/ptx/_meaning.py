"""Tells the engine what an instruction means, after checking its arguments as the real compiler would."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpukit.engine import extensions
from gpukit.engine.extensions import (
    ZERO,
    Array,
    Builder,
    CompileError,
    Requirement,
    Scalar,
    Tuple,
    compare,
    describe,
    integer,
    is_float,
    is_integer,
    real,
)
from gpukit.ptx._instruction import Accumulator, Builtin, Constant, Element, Instruction, Map, Value

_SPACES = {"shared": extensions.SHARED, "global": extensions.GLOBAL}


@dataclass(frozen=True)
class Place:
    """The two arguments of an `Element`."""

    array: Array
    index: Any

    def cell(self, b: Builder) -> Array:
        return extensions.arrays.element(b, self.array, self.index)


def meaning(instruction: Instruction) -> Callable[[Callable[..., list[Scalar] | None]], None]:
    """The decorated function gets the engine's builder and then each operand: a `Place` for an `Element`, a list of
    registers for a `Value`, the parts of a `Map`, an int for a `Constant`, and the array for an `Accumulator`.
    It returns the registers that the instruction gives."""

    def register(function: Callable[..., list[Scalar] | None]) -> None:
        @extensions.builtin(repr(instruction))
        def lower(b: Builder, *args: Any) -> Scalar | Tuple | None:
            if len(args) != len(instruction.parameters):
                wanted = ", ".join(instruction.parameters)
                raise CompileError(f"`{instruction}` takes ({wanted}), but was given {len(args)} arguments.")
            given = iter(args)
            operands: list[Any] = []
            for operand in instruction.operands:
                if isinstance(operand, Element):
                    operands.append(place(b, instruction, operand, next(given), next(given)))
                elif isinstance(operand, Value):
                    operands.append(_registers(b, instruction, operand, next(given)))
                elif isinstance(operand, Constant):
                    operands.append(_constant(instruction, operand, next(given)))
                elif isinstance(operand, Map):
                    operands.append(_map(instruction, operand, next(given)))
                else:
                    operands.append(_accumulator(b, instruction, operand, next(given)))
            results = function(b, *operands)
            return None if results is None else results[0] if len(results) == 1 else Tuple(tuple(results))

    return register


def place(b: Builder, builtin: Builtin, operand: Element, array: Any, index: Any) -> Place:
    needs = f"`{builtin}` needs `{operand.name}` to"
    if not isinstance(array, Array) or not (is_integer(array.dtype) or is_float(array.dtype)):
        raise CompileError(f"{needs} be an array of integers or floats, not {describe(array)}.")
    if array.layout != "C":
        found = "column-major" if array.layout == "F" else "a view that may have gaps"
        raise CompileError(f"{needs} be contiguous and row-major, and this is {found}.")
    if operand.itemsize not in (None, array.dtype.itemsize):
        raise CompileError(f"{needs} have {operand.itemsize}-byte elements, not {array.dtype}.")
    if operand.space and any(b.regions[number].space != _SPACES[operand.space] for number in array.regions):
        raise CompileError(f"{needs} be in {operand.space} memory.")
    positions = index.items if isinstance(index, Tuple) else (index,)
    if len(positions) != array.ndim:
        raise CompileError(f"`{builtin}` needs one integer for each of `{operand.name}`'s {array.ndim} dimensions.")
    for position in positions:
        is_natural = compare(b, ">=", integer(b, position, f"An index for `{builtin}`"), ZERO)
        b.require(is_natural, Requirement("out-of-bounds", f"gives `{builtin}` a negative index, which does not wrap"))
    return Place(array, index)


def _registers(b: Builder, instruction: Instruction, operand: Value, given: Any) -> list[Scalar]:
    parts = given.items if isinstance(given, Tuple) else (given,)
    fits = all(isinstance(part, Scalar) and (operand.kind == "float32" or not is_float(part.dtype)) for part in parts)
    count = len(parts) if isinstance(given, Tuple) else None
    if count != operand.count or not fits:
        found = f"({', '.join(map(describe, parts))})" if count else describe(given)
        raise CompileError(
            f"`{instruction}` needs `{operand.name}` to be {operand.wanted}, not {found}.{operand.advice}"
        )
    return [real(b, part, np.dtype(operand.kind)) for part in parts]


def _constant(instruction: Instruction, operand: Constant, given: Any) -> int:
    if not isinstance(given, Scalar) or not isinstance(given.known, int) or given.known < 0:
        raise CompileError(f"`{instruction}` needs `{operand.name}` to be a constant: a whole number, 0 or more.")
    return given.known


def _map(instruction: Instruction, operand: Map, given: Any) -> tuple[Any, ...]:
    if not isinstance(given, Tuple) or given.fields != ("matrix", "box_rows", "swizzle"):
        raise CompileError(
            f"`{instruction}` needs `{operand.name}` to be what `hopper.tensor_map` returned, not {describe(given)}."
        )
    array = given.items[0]
    if not isinstance(array, Array) or array.ndim not in (2, 3) or array.dtype.itemsize > 8:
        raise CompileError(f"A tensor map needs an array of numbers in two or three dimensions, not {describe(array)}.")
    if operand.ndim not in (None, array.ndim):
        raise CompileError(f"`{instruction}` needs the map of a {operand.ndim}-D array, not of a {array.ndim}-D one.")
    return given.items


def _accumulator(b: Builder, instruction: Instruction, operand: Accumulator, given: Any) -> Array:
    needs = f"`{instruction}` needs `{operand.name}` to be a `cuda.local.array` of "
    is_local = isinstance(given, Array) and all(b.regions[n].space == extensions.layout.LOCAL for n in given.regions)
    if not is_local or given.dtype != np.float32 or given.layout != "C" or not given.ndim:
        raise CompileError(f"{needs}float32, not {describe(given)}.")
    if operand.count:
        fits = compare(b, "==", extensions.arrays.product(b, given.shape), b.constant(operand.count))
        complaint = f"gives `{instruction}` the wrong number of sums: each thread holds {operand.count}, which is N / 2"
        b.require(fits, Requirement("out-of-bounds", complaint))
    return given  # type: ignore[no-any-return]
