"""Lets `gpukit run` and the exercises hear of everything that host code asks of the device."""

import contextlib
import inspect
import linecache
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpukit.engine._config import Config
from gpukit.engine._executable import Executable
from gpukit.engine._faults import Fault, KernelError, Line
from gpukit.engine._memory import Buffer
from gpukit.engine._outcome import Options, Outcome

Memory: TypeAlias = Buffer | NDArray[Any]  # on the device, or on the host

# These only pass a call on, so a fault in it belongs to their caller.
_PASSING_FILES = (
    *(
        str(Path(__file__).parents[2] / name)
        for name in ("engine", "emulation", "tile.py", "cublas", "prediction", "draw")
    ),
    np.__file__.removesuffix("__init__.py"),
    contextlib.__file__,
)


@dataclass(frozen=True)
class Launch:
    executable: Executable[Any]
    config: Config
    arguments: tuple[Any, ...]
    line: Line
    stream: Any = 0
    kernel: Any = None  # what `cuda.jit` made, or None for a cuTile kernel


class Listener:
    """The default hears nothing. Only the innermost listener is told. The default stream is given as 0."""

    options = Options(shows_progress=True)
    issues_warnings = True
    has_own_clock = False

    def allocated(self, nbytes: int, place: Literal["device", "pinned", "host"]) -> None:
        pass

    def copied(self, target: Memory, source: Memory, stream: Any, *, waits: bool, is_pageable: bool) -> None:
        """With `waits`, the host goes on only when the copy is done. `is_pageable` is of the host's side, if any."""

    def launching(self, launch: Launch) -> None:
        pass

    def launched(self, outcome: Outcome) -> None:
        pass

    def failed(self, fault: Fault) -> None:
        pass

    def library_called(self, call: Any, stream: Any) -> None:
        """A library's model, such as cuBLAS's, is about to work on device memory."""

    def recorded(self, event: object, stream: Any) -> float:
        """Returns the event's time, in milliseconds."""
        return 1000 * time.perf_counter()

    def waited(self, *, event: object = None, stream: Any = 0) -> None:
        """The host waits for an event, or else for a stream. The default stream's work follows every other's."""

    def followed(self, event: object, stream: Any) -> None:
        """A stream's later work waits for an event, and the host does not."""

    def timed(self, start: object, end: object) -> None:
        pass


_listeners = [Listener()]


def listener() -> Listener:
    return _listeners[-1]


@contextlib.contextmanager
def listening(new: Listener) -> Iterator[None]:
    _listeners.append(new)
    try:
        yield
    finally:
        _listeners.remove(new)


def announced(fault: Fault) -> KernelError:
    listener().failed(fault)
    return KernelError(fault)


def _passes_on(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PASSING_FILES) or frame.f_globals.get("__name__", "").startswith(
        "torch."
    )


def calling_frame() -> FrameType:
    frame = inspect.currentframe()
    while frame and frame.f_back and _passes_on(frame):
        frame = frame.f_back
    assert frame is not None
    return frame


def calling_line() -> Line:
    frame = calling_frame()
    file, number = frame.f_code.co_filename, frame.f_lineno
    return Line(file, number, linecache.getline(file, number).strip())
