"""The speed of a learner's matrix products, from their saved notebooks, each launched as its exercise launches it."""

import ast
import functools
import itertools
import json
import linecache
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpukit import cuda
from gpukit.bench import MATMUL, Measurement, Problem, Results, measure, time_in_turns
from gpukit.course._ladder import Tiling
from gpukit.course._times import gpu_lacks, require_right
from gpukit.course.tensor_cores.wgmma._ring_launch import RingLaunch
from gpukit.course.tensor_cores.wgmma._tiles import THREADS, TILE
from gpukit.draw import kernel_name
from gpukit.errors import GpukitError
from gpukit.kernels import LADDER
from gpukit.prediction import Prediction

_readings = itertools.count(1)  # A kernel finds its source by a file name, so no name may be used twice.


class _RingTiling(Tiling):
    def predict(self, kernel: Any, size: int) -> Prediction:
        return RingLaunch(kernel).predict(size)


SIZE = 4096
ANSWERS = {
    "matmul_any_size": ("02_tiles/02_shared_tiles.ipynb", Tiling("FP32", (16, 16), (16, 16))),
    "matmul_double_buffered": ("02_tiles/04_register_tiles.ipynb", Tiling("FP32", (64, 64), 256)),
    "mma_warp_tile": ("04_tensor_cores/03_fragments.ipynb", Tiling("FP16", (32, 16), 32)),
    "matmul_pipelined": ("04_tensor_cores/04_tensor_core_matmul.ipynb", Tiling("FP16", (64, 64), 128)),
    "matmul_wgmma": ("04_tensor_cores/07_wgmma.ipynb", _RingTiling("FP16", (TILE, TILE), THREADS)),
}


def right_answers(course: Path) -> tuple[dict[str, tuple[Any, Prediction]], list[str]]:
    """The right answers that are saved in `course`, each with its prediction, and why each of the others is not."""
    answers, reasons = {}, []
    for name, (notebook, tiling) in ANSWERS.items():
        try:
            kernel = saved_answer(course / notebook, name)
            kernel_name(kernel)
            require_right(kernel, name)
            answers[name] = kernel, tiling.predict(kernel, SIZE)
        except GpukitError as error:
            reasons.append(str(error))
    return answers, reasons


def measure_with_answers(answers: Mapping[str, Any], left_out: dict[str, str]) -> Results:
    """The ladder, and these kernels. `left_out` gets the reason for each that is not timed."""
    results = measure(LADDER, [SIZE])  # First, so that nothing of the learner's can spoil it
    left_out |= {name: lack.strip() for name, kernel in answers.items() if (lack := gpu_lacks(kernel))}
    kernels = {f"your {name}": (each, ANSWERS[name][1]) for name, each in answers.items() if name not in left_out}
    if not kernels:
        return results
    own, failures = measure_own(kernels, SIZE)
    left_out |= {name.removeprefix("your "): why for name, why in failures.items()}
    return replace(results, measurements=(*results.measurements, *own))


def measure_own(kernels: Mapping[str, tuple[Any, Tiling]], size: int) -> tuple[list[Measurement], dict[str, str]]:
    """The measurements, and why each of the other kernels has none. `size` is a whole number of every tile."""
    problem = Problem(MATMUL, (size,) * 3)
    c = cuda.device_array((size, size), np.float32)
    inputs = {precision: problem.arrays(precision)[:2] for precision in {s.precision for _, s in kernels.values()}}
    launches, errors, failures = {}, {}, {}
    for name, (kernel, tiling) in kernels.items():
        try:
            launch = _launch(kernel, tiling, *inputs[tiling.precision], c)
            errors[name] = problem.verify(name, launch, c, tiling.precision)
            launches[name] = launch
        except Exception as error:  # numba raises many kinds, with no base in common.
            failures[name] = " ".join(str(error).split())[:300]
    timings = time_in_turns(launches, rounds=5)
    found = [
        MATMUL.measurement(name, kernels[name][1].precision, problem.shape, timings[name], errors[name])
        for name in launches
    ]
    return found, failures


def _launch(kernel: Any, tiling: Tiling, *matrices: Any) -> Callable[[], object]:
    if isinstance(tiling, _RingTiling):
        return RingLaunch(kernel).on(*matrices)
    _, grid, block, *_ = tiling.launch(kernel, matrices[0].shape[0])
    return functools.partial(kernel[grid, block], *matrices)


def saved_answer(notebook: Path, name: str) -> Any:
    """Runs only the notebook's imports, its constants in capitals and its `def`s."""
    try:
        cells = [cell for cell in json.loads(notebook.read_bytes())["cells"] if cell["cell_type"] == "code"]
        sources = ["".join(cell["source"]) for cell in cells]
    except (OSError, ValueError, LookupError, TypeError):
        raise GpukitError(f"{notebook.name} cannot be read in {notebook.parent.resolve()}.") from None
    names: dict[str, Any] = {"__name__": "__main__"}
    problem, reading = f"{notebook.name} does not define `{name}`.", next(_readings)
    for number, source in enumerate(sources, 1):
        file = f"<{notebook.name}, cell {number}, reading {reading}>"
        linecache.cache[file] = (len(source), None, f"{source}\n".splitlines(keepends=True), file)
        try:
            for statement in filter(_is_definition, ast.parse(source).body):
                exec(compile(ast.Module([statement], []), file, "exec"), names)
        except Exception as error:  # Another cell's mistake, or its magics, need not stop this answer.
            problem = f"{notebook.name} does not define `{name}`, perhaps as code cell {number} raises {error!r}."
    if name not in names:
        raise GpukitError(problem)
    return names[name]


def _is_definition(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        assigned = [node for target in statement.targets for node in ast.walk(target) if isinstance(node, ast.Name)]
        return all(node.id.isupper() for node in assigned)
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef)
