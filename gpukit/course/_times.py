"""The times of a learner's own kernel, for a chart: measured on this machine's GPU, or else predicted."""

import functools
import types
import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpukit import backend, cuda
from gpukit.bench import time_in_turns
from gpukit.course._catalogue import verdict_on_results
from gpukit.draw import as_predicted
from gpukit.engine import KernelError, as_kernel, function_of, is_jitted, is_tile_kernel
from gpukit.errors import GpukitError
from gpukit.prediction import Prediction, predict
from gpukit.ptx import missing_instructions

_KEPT_OPTIONS = ("device", "forceinline", "fastmath", "max_registers", "launch_bounds")  # of `cuda.jit`


class Launch(NamedTuple):
    kernel: Any
    grid: int | tuple[int, int]
    block: int | tuple[int, int]
    scalars: tuple[int, ...] = ()  # The arguments after the arrays
    takes: tuple[int, ...] = ()  # The positions of its arrays among a timer's, if it does not take them all

    def arguments(self, arrays: Sequence[Any]) -> list[Any]:
        return [*([arrays[n] for n in self.takes] or arrays), *self.scalars]


@dataclass(frozen=True)
class Times:
    seconds: Mapping[Any, float]
    source: str
    predictions: Mapping[Any, Prediction]  # Empty if the times were measured
    note: str = ""  # for the caption, if there is a GPU and it could not measure

    @classmethod
    def of(cls, predictions: Mapping[Any, Prediction]) -> "Times":
        seconds = {key: each.seconds for key, each in predictions.items() if each.seconds}
        return cls(seconds, next(iter(predictions.values())).source, predictions)

    @property
    def kind(self) -> str:
        return "predicted" if self.predictions else "measured"

    def drawn(self, series: dict[str, Any], **options: bool) -> list[dict[str, Any]]:
        """A Plotly trace of these times, or of speeds that follow from them, marked as predicted if they are."""
        return as_predicted(series, next(iter(self.predictions.values())), **options) if self.predictions else [series]


class Timer:
    """Times launches that work on the same arrays. Each method raises GpukitError, with the reason, if one fails."""

    def __init__(self, *arrays: NDArray[Any]) -> None:
        self._arrays = arrays

    def predicted(self, launches: Mapping[Any, Launch]) -> Times:
        return Times.of({key: self._predict(launch) for key, launch in launches.items()})

    def times(self, launches: Mapping[Any, Launch]) -> Times:
        # First on the engine, since a bad access on a GPU spoils the process until it is restarted.
        predicted = self.predicted(launches)
        if (gpu := backend.gpu()) is None:
            return predicted
        if lack := next(filter(None, (gpu_lacks(launch.kernel) for launch in launches.values())), ""):
            return replace(predicted, note=lack)
        try:
            return Times(self._measure(launches), f"Measured here, on {gpu.name}", {})
        except Exception as error:  # numba raises many kinds, with no base in common.
            return replace(predicted, note=f" This could not be measured here. {' '.join(str(error).split())[:300]}")

    def _predict(self, launch: Launch) -> Prediction:
        try:
            return predict(launch.kernel, launch.grid, launch.block, *launch.arguments(self._arrays))
        except KernelError as error:
            raise GpukitError(f"{_no_speed(launch.kernel)} it fails at full size. {error._fault.summary}") from error

    def _measure(self, launches: Mapping[Hashable, Launch]) -> dict[Hashable, float]:
        calls = {
            repr(key): functools.partial(each.kernel[each.grid, each.block], *each.arguments(self._on_device))
            for key, each in launches.items()
        }
        timings = time_in_turns(calls, rounds=5)
        return {key: timings[repr(key)].median_ms / 1e3 for key in launches}

    @functools.cached_property
    def _on_device(self) -> list[Any]:
        return [cuda.to_device(array) for array in self._arrays]


def gpu_lacks(kernel: Any) -> str:
    """A sentence for a caption, if there is a GPU and the kernel has an instruction that it lacks."""
    if (gpu := backend.gpu()) and (missing := missing_instructions(kernel, gpu.compute_capability)):
        return f" Your {gpu.name} has no `{missing[-1]}`."
    return ""


def require_right(kernel: Any, *exercises: str) -> None:
    """Raises the reason, unless the kernel gives the results of the exercise that has its name, or else the first."""
    exercise = _name(kernel) if _name(kernel) in exercises else exercises[0]
    verdict = verdict_on_results(kernel, exercise)
    if verdict.status == "not-attempted":
        raise GpukitError(f"{_no_speed(kernel)} it is not attempted yet.")
    if verdict.status == "failed":
        check = "" if exercise == _name(kernel) else f" the check of `{exercise}`"
        raise GpukitError(f"{_no_speed(kernel)} it does not pass{check}. {verdict.message} {verdict._cause}".strip())


def flaw_in(launch: Launch, *inputs: NDArray[Any], expected: NDArray[Any]) -> str:
    """What goes wrong in one launch, if anything. For a kernel's variants, it is far quicker than a verdict."""
    out = np.full(expected.shape, np.nan, expected.dtype)
    try:
        with warnings.catch_warnings(action="ignore"):  # The verdict has given them.
            as_kernel(launch.kernel)[launch.grid, launch.block](*inputs, out)
    except KernelError as error:
        return error._fault.summary
    return "" if np.allclose(out, expected, atol=0.01) else "The result is wrong."


def with_globals(kernel: Any, **values: Any) -> Any:
    """The same kernel, compiled with other values of some globals. So are the device functions that it names."""
    names = kernel.py_func.__globals__ | values
    pending = set(names)

    def rebuilt(jitted: Any) -> Any:
        old = jitted.py_func
        for name in _names_in(old.__code__):
            if name in pending:
                pending.remove(name)
                # A function of another module has that module's globals, and stays as it is.
                if is_jitted(names[name]) and names[name].py_func.__globals__ is old.__globals__:
                    names[name] = rebuilt(names[name])
        return rebuilt_in(names, jitted)

    return rebuilt(kernel)


def rebuilt_in(names: dict[str, Any], jitted: Any) -> Any:
    """A copy of a kernel or a device function that has `names` for its globals."""
    old, options = jitted.py_func, {name: value for name in _KEPT_OPTIONS if (value := jitted.targetoptions.get(name))}
    return cuda.jit(**options)(types.FunctionType(old.__code__, names, None, old.__defaults__, old.__closure__))


def _names_in(code: types.CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]


def _name(kernel: Any) -> str:
    return str((function_of(kernel) if is_tile_kernel(kernel) else kernel.py_func).__name__)


def _no_speed(kernel: Any) -> str:
    return f"`{_name(kernel)}` has no speed to show, since"
