"""Every figure and widget. Each function shows its picture, and returns nothing.

Those that suit any kernel are named here. The others are the `__all__` of each lesson's `figures.py`.
"""

from gpukit.course import lesson_modules, progress
from gpukit.draw import (
    banks,
    compare,
    costs,
    fault,
    gpukit_run,
    loads,
    machine,
    profile,
    race,
    ring,
    rung_source,
    steps,
    tensor_cores,
)

__all__ = [
    "banks",
    "compare",
    "costs",
    "fault",
    "gpukit_run",
    "loads",
    "machine",
    "profile",
    "progress",
    "race",
    "ring",
    "rung_source",
    "steps",
    "tensor_cores",
]

for _figures in lesson_modules("figures").values():
    globals().update({name: getattr(_figures, name) for name in _figures.__all__})
    __all__ += _figures.__all__
