"""Times launches on the GPU's own clock."""

import functools
import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from gpukit import backend, cuda
from gpukit.errors import GpukitError

_TURN_MS = 2.0  # Long beside an event's resolution of a microsecond or so.
_MOST_REPEATS = 20
_SLOW_ROUNDS = 3
_NAP_NS = 20_000


@dataclass(frozen=True)
class Timing:
    """The time of one launch. `spread` is the turns' interquartile range, as a fraction of their median."""

    median_ms: float
    spread: float

    @classmethod
    def of(cls, turns_ms: Sequence[float]) -> Self:
        median = statistics.median(turns_ms)
        if len(turns_ms) < 2 or median == 0:
            return cls(median, 0.0)
        lower, _, upper = statistics.quantiles(turns_ms, method="inclusive")
        return cls(median, (upper - lower) / median)


def require_gpu(command: str = "gpukit bench") -> backend.Gpu:
    gpu = backend.gpu()
    if gpu is None:
        raise GpukitError(
            "Timing needs a GPU, and none is in use; `gpukit doctor` says why. "
            f"`{command} --recorded` shows results from an H100."
        )
    return gpu


def time_in_turns(
    launches: Mapping[str, Callable[[], object]], *, rounds: int = 15, slow_ms: float = 200.0
) -> dict[str, Timing]:
    """Times each launch, which must queue its work on the default stream and be safe to repeat.

    The launches take turns, so that a GPU that warms up or slows down treats all alike. One that lasts `slow_ms`
    varies little, so it takes only the first few turns.
    """
    if rounds < 1:
        raise GpukitError(f"rounds is {rounds}, but must be at least 1.")
    require_gpu()
    timers = [_Timer(launch) for launch in launches.values()]
    for index in range(rounds):
        # Each round starts with a different launch.
        first = index % max(1, len(timers))
        for timer in timers[first:] + timers[:first]:
            if index < _SLOW_ROUNDS or timer.estimate_ms < slow_ms:
                timer.take_turn()
    return {name: Timing.of(timer.turns_ms) for name, timer in zip(launches, timers, strict=True)}


class _Timer:
    """Python takes longer to queue a small kernel than the GPU takes to run it. So each turn starts with a kernel that
    only sleeps, and the timed launches queue up behind it and then run back to back."""

    def __init__(self, launch: Callable[[], object]) -> None:
        self.launch = launch
        self.turns_ms: list[float] = []
        launch()  # Compiles, loads and warms up.
        self.estimate_ms, self.queueing_ms = self._run(repeats=1, sleep_ms=1.0)

    def take_turn(self) -> None:
        repeats = min(_MOST_REPEATS, math.ceil(_TURN_MS / max(self.estimate_ms, 1e-3)))
        # The limit is for a launch that waits for the GPU: its queueing time includes the sleep itself.
        sleep_ms = min(0.2 + 2 * repeats * self.queueing_ms, 20.0)
        self.estimate_ms, self.queueing_ms = self._run(repeats, sleep_ms)
        self.turns_ms.append(self.estimate_ms)

    def _run(self, repeats: int, sleep_ms: float) -> tuple[float, float]:
        """Milliseconds per launch: on the GPU, and in Python."""
        start, stop = cuda.event(), cuda.event()
        _sleep_kernel()[1, 1](math.ceil(sleep_ms * 1e6 / _NAP_NS))
        start.record()
        began = time.perf_counter()
        for _ in range(repeats):
            self.launch()
        queueing_ms = (time.perf_counter() - began) * 1e3
        stop.record()
        stop.synchronize()
        return start.elapsed_time(stop) / repeats, queueing_ms / repeats


@functools.cache
def _sleep_kernel() -> Any:
    def sleep(naps: int) -> None:
        for _ in range(naps):
            cuda.nanosleep(_NAP_NS)

    return cuda.jit(sleep)
