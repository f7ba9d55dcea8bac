"""Brings a launch's arguments into device memory, and takes host arrays back afterwards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit.engine._config import InvalidLaunch
from gpukit.engine._host import journal
from gpukit.engine._host.arrays import taken
from gpukit.engine._host.copies import contiguous, copy
from gpukit.engine._host.interchange import is_foreign_array
from gpukit.engine._host.mirror import device_side, mirrors
from gpukit.engine._host.streams import Stream, queue
from gpukit.engine._memory import Allocation, Buffer, address_of, array_at


@dataclass
class InOut:
    value: Any


class In(InOut):
    """A host array that is not copied back."""


class Out(InOut):
    """A host array that is not copied in."""


def _is_array(argument: Any) -> bool:
    is_ours = isinstance(argument, np.ndarray | np.void | InOut | Buffer) or hasattr(argument, "copy_to_host")
    return is_ours or is_foreign_array(argument)


def _with_arrays(argument: Any, change: Callable[[Any], Any]) -> Any:
    """The same arguments, with each array changed, in order."""
    argument = getattr(argument, "_gpukit_on_engine", argument)  # what stands for a real GPU's tensor map
    if isinstance(argument, tuple) or (isinstance(argument, list) and all(map(_is_array, argument))):
        items = [_with_arrays(item, change) for item in argument]
        return type(argument)(*items) if hasattr(argument, "_fields") else type(argument)(items)
    return change(argument) if _is_array(argument) else argument


@dataclass(frozen=True)
class _Array:
    given: Any
    buffer: Buffer  # its memory as it is, with no copy if it is the engine's or the host's
    host: NDArray[Any] | None = None  # unless it is on the device

    def as_argument(self) -> Buffer:
        """Each host array gets an allocation of its own."""
        return self.buffer if self.host is None else Buffer.around(self.buffer.view)


def _in_place(given: Any) -> _Array:
    array = given.value if isinstance(given, InOut) else given
    try:
        buffer, host = taken(array), None
        if not buffer:
            host = _one_piece(array)
            buffer = device_side(host) or Buffer.around(host)
    except ValueError as error:
        raise InvalidLaunch(str(error)) from None
    queue.catch_up(buffer)
    return _Array(given, buffer, host)


def _one_piece(argument: Any) -> NDArray[Any]:
    if isinstance(argument, np.void):  # A record is a view of its array, though its own buffer says it is read-only.
        return array_at(address_of(np.frombuffer(argument.data, np.uint8)), (), argument.dtype, owner=argument)
    if not isinstance(argument, np.ndarray) and not hasattr(argument, "copy_to_host"):
        raise ValueError(f"This {type(argument).__name__} lies in a GPU's memory, which the engine cannot reach.")
    array = contiguous(argument if isinstance(argument, np.ndarray) else argument.copy_to_host())
    if array.dtype.hasobject:
        raise ValueError("A kernel takes arrays of numbers and of records, but not of objects.")
    return array if array.flags.forc else np.ascontiguousarray(array)


def copies_of(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments with a copy of each array. Views of one allocation stay views of one."""
    copies: dict[Allocation, Allocation] = {}

    def copied(argument: Any) -> Buffer:
        buffer = _in_place(argument).as_argument()
        if buffer.allocation not in copies:
            copies[buffer.allocation] = buffer.allocation.copy()
        return buffer.moved_to(copies[buffer.allocation])

    return tuple(_with_arrays(arguments, copied))


def arrays_in(arguments: tuple[Any, ...]) -> list[Any]:
    arrays: list[Any] = []
    _with_arrays(arguments, arrays.append)
    return arrays


class Staging:
    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self._arrays: list[_Array] = []
        self._returns: list[tuple[_Array, Buffer]] = []
        self._read_in_place: list[_Array] = []

        def note(argument: Any) -> Buffer:
            self._arrays.append(array := _in_place(argument))
            return array.as_argument()

        self.arguments: tuple[Any, ...] = _with_arrays(arguments, note)

    def copy_in(self, written: set[int], stream: Stream) -> None:
        """Copies the host arrays that the kernel may write, numbered from 0. It reads the others in place.

        numba copies every one there and back, which shows if it lies on memory that the kernel writes.
        """
        numbered = enumerate(self._arrays)
        changed = [array.buffer.view for number, array in enumerate(self._arrays) if number in written]

        def on_device(staged: Buffer) -> Buffer:
            number, array = next(numbered)
            host, view = array.host, staged.view
            if host is None:
                return staged
            comes_back = not isinstance(array.given, In) and host.flags.writeable
            if number not in written and not any(np.may_share_memory(view, each) for each in changed):
                is_pageable = array.buffer.allocation not in mirrors
                journal.listener().copied(staged, view, stream.in_journal, waits=False, is_pageable=is_pageable)
                self._read_in_place.append(array)
                return staged
            device = Buffer.empty(host.shape, host.dtype, "C" if host.flags.c_contiguous else "F")
            if not isinstance(array.given, Out):
                copy(device, host, stream, waits=False)
            if comes_back:
                self._returns.append((array, device))
            return device

        self.arguments = _with_arrays(self.arguments, on_device)

    def copy_back(self, stream: Stream) -> None:
        """The host waits for its arrays, unless they are pinned and the launch is in a stream of its own."""
        if pinned := [array.buffer for array in self._read_in_place if array.buffer.allocation in mirrors]:
            with queue.working(stream, "the copy", pinned, []):
                pass
        for array, device in self._returns:
            assert array.host is not None
            copy(array.host, device, stream.in_journal)
            if hasattr(array.given, "copy_to_device") and not isinstance(
                array.given, np.ndarray
            ):  # It is on a real GPU.
                array.given.copy_to_device(array.host)
        unchanged = (array for array in self._read_in_place if not isinstance(array.given, In))
        if any(not stream.in_journal or array.buffer.allocation not in mirrors for array in unchanged):
            stream.finish()
