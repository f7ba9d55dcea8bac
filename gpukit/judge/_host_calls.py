"""Host code as data: the allocations, copies, launches, cuBLAS calls and events that it asked for."""

import math
import traceback
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from gpukit.cublas import Gemm, memory_of, variable_names
from gpukit.engine import Allocation, Buffer, journal
from gpukit.judge._exercise import JUDGING, Call
from gpukit.judge._json import encode

_MOST_CALLS = 10_000
_FIRST_CALL_MS = 53.0  # So that a cold reading differs from a warm one


class CallRecorder(journal.Listener):
    options = JUDGING
    issues_warnings = False
    has_own_clock = True

    def __init__(self, inputs: Sequence[Any] = ()) -> None:
        self.calls: list[Call] = []
        self.copied_over_input = False
        self._inputs = [each for each in inputs if isinstance(each, np.ndarray)]
        self._allocations: dict[Allocation, int] = {}
        self._numbers: dict[object, int] = {}  # of streams and events
        self._clock_ms = 0.0
        self._loaded: set[tuple[Any, ...]] = set()

    def _note(self, call: Call) -> None:
        if len(self.calls) >= _MOST_CALLS:
            raise RuntimeError(f"it makes more than {_MOST_CALLS:,} calls to the device")
        self.calls.append(call)
        self._clock_ms += simulated_ms(call)
        if "gemm" in call and tuple(call["gemm"]) not in self._loaded:
            self._loaded.add(tuple(call["gemm"]))
            self._clock_ms += _FIRST_CALL_MS

    def _number(self, thing: object) -> int:
        """0 stands for the default stream, and for no event."""
        return self._numbers.setdefault(thing, len(self._numbers) + 1) if thing else 0

    def _place(self, buffer: Buffer) -> dict[str, Any]:
        number = self._allocations.setdefault(buffer.allocation, len(self._allocations))
        view = _storable(buffer.view)
        return {
            "buffer": [number, buffer.allocation.data.size, buffer.offset, view.dtype.str, view.shape, view.strides]
        }

    def _argument(self, argument: Any) -> Any:
        if isinstance(argument, tuple):  # Such as a tensor map
            return {"items": list(map(self._argument, argument)), "fields": getattr(argument, "_fields", None)}
        return self._place(argument) if isinstance(argument, Buffer) else encode(argument)

    def allocated(self, nbytes: int, place: str) -> None:
        self._note({"allocate": int(nbytes), "place": place})

    def copied(
        self, target: journal.Memory, source: journal.Memory, stream: Any, *, waits: bool, is_pageable: bool
    ) -> None:
        self.copied_over_input |= any(target is each for each in self._inputs)
        self._note(
            {
                "to": self._place(target) if isinstance(target, Buffer) else None,
                "from": self._place(source) if isinstance(source, Buffer) else encode(_storable(source)),
                "stream": self._number(stream),
                "waits": waits,
                "pageable": is_pageable,
            }
        )

    def launching(self, launch: journal.Launch) -> None:
        config = launch.config
        self._note(
            {
                "launch": launch.executable.source_for(launch.arguments),
                "config": [config.grid, config.block, config.dynamic_shared_bytes, config.shared_limit],
                "arguments": list(map(self._argument, launch.arguments)),
                "stream": self._number(launch.stream),
            }
        )

    def library_called(self, call: Gemm, stream: Any) -> None:
        matrices = [
            [self._place(memory_of(matrix.array)), matrix.data_type, int(matrix.ld), int(matrix.stride)]
            for matrix in (call.a, call.b, call.c)
        ]
        self._note(
            {
                "gemm": [call.transa, call.transb, int(call.m), int(call.n), int(call.k)],
                "scalars": [float(call.alpha), float(call.beta)],
                "matrices": matrices,
                "names": variable_names(call, (frame for frame, _ in traceback.walk_stack(None))),
                "compute_type": call.compute_type,
                "batch_count": int(call.batch_count),
                "stream": self._number(stream),
            }
        )

    def recorded(self, event: object, stream: Any) -> float:
        self._note({"record": self._number(event), "stream": self._number(stream)})
        return self._clock_ms

    def waited(self, *, event: object = None, stream: Any = 0) -> None:
        self._note({"wait": self._number(event), "stream": self._number(stream)})

    def followed(self, event: object, stream: Any) -> None:
        self._note({"follow": self._number(event), "stream": self._number(stream)})

    def timed(self, start: object, end: object) -> None:
        self._note({"timed": [self._number(start), self._number(end)]})


def simulated_ms(call: Call) -> float:
    """How far a call moves the clock that an answer's events read. It is no GPU's time, and is never shown."""
    if "gemm" in call:
        return 0.37 + 1e-4 * multiplications(call)
    return 1.9 if "from" in call or "launch" in call else 0.0


def multiplications(call: Call) -> int:
    return int(math.prod(call["gemm"][2:]) * call["batch_count"])


def is_upload(call: Call) -> bool:
    return "from" in call and call["to"] is not None and "buffer" not in call["from"]


def is_download(call: Call) -> bool:
    return "from" in call and call["to"] is None


def _storable(array: NDArray[Any]) -> NDArray[Any]:
    """bfloat16 has no name that NumPy reads back, so it travels as its bits."""
    return array.view(np.uint16) if array.dtype == ml_dtypes.bfloat16 else array
