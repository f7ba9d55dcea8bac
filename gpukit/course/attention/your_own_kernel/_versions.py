"""The launches that a host function makes: heard on the engine, predicted, and repeated on a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpukit import backend, cuda, patching
from gpukit.course._times import rebuilt_in
from gpukit.engine import Buffer, journal
from gpukit.errors import GpukitError
from gpukit.hardware import data_sheet
from gpukit.judge import JUDGING
from gpukit.prediction import Prediction, predict_captured

_MOST_STEPS = 10_000_000  # in one block, which in a first version may be the only one


@dataclass(frozen=True)
class Version:
    """Each launch holds its arrays as they were when it began."""

    result: Any
    launches: Sequence[journal.Launch]
    predictions: Sequence[Prediction]  # for the H100, as `check` makes them

    @property
    def seconds(self) -> float:
        return sum(each.seconds or 0 for each in self.predictions)

    @property
    def slowest(self) -> int:
        return max(range(len(self.launches)), key=lambda n: self.predictions[n].seconds or 0)

    @property
    def is_repeatable(self) -> bool:
        """One that takes tickets from a counter would run past the end of its arrays the second time."""
        return not any(each.executable.program_for(each.arguments).depends_on_order for each in self.launches)


def repeater(function: Callable[..., Any], *inputs: Any) -> tuple[Any, Callable[[], None]]:
    """Runs it on the GPU. Gives its result, and what queues its launches again, with no copy or allocation."""
    with patching.numba_launches_noted() as noted:
        result = function(*(each.copy() for each in inputs))
    calls = [
        (
            kernel[grid, block, 0, rest[1] if len(rest) > 1 else 0],
            [cuda.to_device(each) if isinstance(each, np.ndarray) else each for each in arguments],
        )
        for kernel, (grid, block, *rest), arguments in noted
    ]

    def repeat() -> None:
        for configured, arguments in calls:
            configured(*arguments)

    return result, repeat


def for_this_machine(kernel: Any) -> Any:
    """The listener hears of the engine's twin of a kernel, which a GPU cannot run."""
    return rebuilt_in(kernel.py_func.__globals__, kernel)


class _Listener(journal.Listener):
    options = replace(JUDGING, most_steps=_MOST_STEPS)
    issues_warnings = False

    def __init__(self) -> None:
        self.launches: list[journal.Launch] = []
        self.predictions: list[Prediction] = []

    def launching(self, launch: journal.Launch) -> None:
        if launch.kernel is None:
            raise GpukitError("It launches a cuTile kernel, for which the model has no time.")
        self.predictions.append(
            predict_captured(launch.executable, launch.config, launch.arguments, data_sheet("H100"))
        )
        kept = tuple(Buffer.copy_of(each.view) if isinstance(each, Buffer) else each for each in launch.arguments)
        self.launches.append(replace(launch, arguments=kept))

    def library_called(self, call: Any, stream: Any) -> None:
        raise GpukitError("It calls cuBLAS, whose kernels the model cannot see.")


def run_version(function: Callable[..., Any], *inputs: Any) -> Version:
    """On the engine, with every check on. Whatever the function raises is raised."""
    listener = _Listener()
    with backend.on_engine(), journal.listening(listener):
        result = function(*(each.copy() for each in inputs))
    return Version(result, listener.launches, listener.predictions)
