"""The convolution lesson's kernels, on the launches that its charts show."""

import runpy
from pathlib import Path

from launch import Launch, floats, zeros

from gpukit.course.patterns.convolution.exercises import BLOCK, grid_for
from gpukit.course.patterns.convolution.figures import _FULL_SIZE, _RADII, _at_radius, _inputs

run_lesson = runpy.run_path(str(Path(__file__).parents[3] / "tests" / "lesson_code.py"))["run_lesson"]
KERNELS = run_lesson("convolution", drawing=False)


def at(radius, name):
    kernel, side = _at_radius(KERNELS[name], radius), 2 * radius + 1

    def arguments():
        return *_inputs(kernel, floats(*_FULL_SIZE), floats(side, side)), zeros(*_FULL_SIZE)

    return Launch(f"radius {radius}", name, kernel, grid_for(_FULL_SIZE), BLOCK, arguments)


LAUNCHES = [at(radius, name) for radius in _RADII for name in ("convolve_padded", "convolve", "convolve_tiled", "blur")]
