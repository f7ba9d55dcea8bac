"""Verifies and times kernels on any workload, in turns with its baseline."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit import cuda
from gpukit.bench._recording import Provenance
from gpukit.bench._results import Measurement, Results, Shape, size_label
from gpukit.bench._timing import Timing, time_in_turns
from gpukit.errors import GpukitError
from gpukit.kernels import DTYPES, Launch

_FLOOR = 2.0**-23  # FP16's tiniest values have fewer digits than the rest.

_MOST_BLOCKS, _THREADS = 512, 256
_PROGRESS_BAR = "{percentage:3.0f}% |{bar:30}| {desc}"


Prepare = Callable[..., Launch]  # It takes the device arrays of the inputs and of the output.


@dataclass(frozen=True)
class Workload:
    """What kernels are to compute, at any shape."""

    inputs: Callable[[Shape, np.random.Generator], Sequence[NDArray[np.float32]]]
    # From the inputs, two float64 device arrays: the exact output, and the scale of each entry's rounding errors
    reference: Callable[..., tuple[Any, Any]]
    tolerances: Mapping[str, float]  # By precision, as a share of that scale
    flops: Callable[[Shape], int]
    device_bytes: Callable[[Shape], int]  # The most that a run holds
    baseline_name: str
    baseline: Callable[..., object]  # It takes the device arrays, and launches.

    def measure(
        self,
        kernels: Mapping[str, Mapping[str, Prepare]],
        shapes: Sequence[Shape],
        *,
        rounds: int = 15,
        progress: bool = False,
    ) -> Results:
        """`kernels` is by precision and then by name. Those of one precision take turns with the baseline."""
        for shape in shapes:
            self.check_room(shape)
        entrants = {
            precision: {**named, f"{self.baseline_name} {precision}": preparing(self.baseline)}
            for precision, named in kernels.items()
        }
        measurements = []
        steps = len(shapes) * sum(len(named) + 1 for named in entrants.values())
        with progress_bar(steps, progress) as bar:
            for shape in shapes:
                problem = Problem(self, shape)
                for precision, named in entrants.items():
                    arrays = problem.arrays(precision)
                    launches, errors = {}, {}
                    for name, prepare in named.items():
                        bar.set_description_str(f"{size_label(shape)}: compiling and checking {name}")
                        launches[name] = prepare(*arrays)
                        errors[name] = problem.verify(name, launches[name], arrays[-1], precision)
                        bar.update()
                    bar.set_description_str(f"{size_label(shape)}: timing {precision}")
                    for name, timing in time_in_turns(launches, rounds=rounds).items():
                        measurements.append(self.measurement(name, precision, shape, timing, errors[name]))
                    bar.update()
        return Results(tuple(measurements), {}, Provenance.current(), measured_here=True, baseline=self.baseline_name)

    def measurement(self, name: str, precision: str, shape: Shape, timing: Timing, error: float) -> Measurement:
        return Measurement(name, precision, shape, timing.median_ms, timing.spread, error, self.flops(shape))

    def check_room(self, shape: Shape) -> None:
        require_memory(size_label(shape), self.device_bytes(shape))


def require_memory(what: str, needed: int) -> None:
    total = cuda.current_context().get_memory_info().total
    if needed > total:
        raise GpukitError(
            f"{what} needs about {needed / 2**30:.0f} GiB on the GPU, which has {total / 2**30:.0f}. "
            "Choose smaller sizes."
        )


def progress_bar(steps: int, is_shown: bool) -> Any:
    from tqdm import tqdm

    return tqdm(total=steps, disable=not is_shown, leave=False, bar_format=_PROGRESS_BAR)


def several(given: Any) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def check_contenders(contenders: Mapping[str, Any], taken: Sequence[str], parameters: str) -> None:
    if not isinstance(contenders, Mapping) or not all(isinstance(name, str) for name in contenders):
        raise GpukitError('contenders is a dict from names to functions, such as {"mine": my_function}.')
    for name, function in contenders.items():
        if name in taken:
            raise GpukitError(f"The name {name!r} is taken in this run. Give your contender another.")
        if not callable(function) or hasattr(function, "py_func"):
            raise GpukitError(
                f"The contender {name!r} must be a function that launches, such as "
                f"lambda {parameters}: kernel[blocks, threads]({parameters})."
            )


def preparing(function: Callable[..., object]) -> Prepare:
    """For a function that takes the arrays and launches, with nothing to prepare."""
    return lambda *arrays: functools.partial(function, *arrays)


class Problem:
    """A workload at one shape: random inputs, and the exact output that each kernel is held to."""

    def __init__(self, workload: Workload, shape: Shape) -> None:
        self.shape, self._tolerances = shape, workload.tolerances
        self._inputs = workload.inputs(shape, np.random.default_rng(shape))
        self._exact, self._scale = workload.reference(*self._inputs)

    def arrays(self, precision: str) -> tuple[Any, ...]:
        """The inputs, and room for the output."""
        dtype = DTYPES[precision]
        inputs = (cuda.to_device(each.astype(dtype)) for each in self._inputs)
        return *inputs, cuda.device_array(self._exact.shape, dtype)

    def verify(self, name: str, launch: Launch, out: Any, precision: str) -> float:
        """Checks every entry that `launch` writes to `out`, and returns the result's relative error."""
        blocks = min(_MOST_BLOCKS, math.ceil(out.size / _THREADS))
        _poison[blocks, _THREADS](out.ravel())
        launch()
        sums, tolerance = cuda.to_device(np.zeros(3)), self._tolerances[precision]
        _compare[blocks, _THREADS](out.ravel(), self._exact.ravel(), self._scale.ravel(), tolerance, sums)
        wrong, squared_error, squared_exact = sums.copy_to_host()
        if wrong:
            raise GpukitError(
                f"{name} was not timed, since it is wrong at {size_label(self.shape)}: {wrong:.0f} of {out.size} "
                f"entries are unwritten, or further from the float64 result than {precision} rounding explains."
            )
        return math.sqrt(squared_error / squared_exact)


@cuda.jit  # type: ignore[untyped-decorator]
def _poison(c: Any) -> None:
    for i in range(cuda.grid(1), c.size, cuda.gridsize(1)):
        c[i] = np.float32(math.nan)


@cuda.jit  # type: ignore[untyped-decorator]
def _compare(c: Any, exact: Any, scale: Any, tolerance: float, sums: Any) -> None:
    wrong = squared_error = squared_exact = 0.0
    for i in range(cuda.grid(1), c.size, cuda.gridsize(1)):
        error = np.float32(c[i]) - exact[i]
        if not abs(error) <= tolerance * scale[i] + _FLOOR:  # Written so that NaN counts as wrong.
            wrong += 1
        squared_error += error * error
        squared_exact += exact[i] * exact[i]
    cuda.atomic.add(sums, 0, wrong)
    cuda.atomic.add(sums, 1, squared_error)
    cuda.atomic.add(sums, 2, squared_exact)
