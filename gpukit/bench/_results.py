"""The times of a workload's kernels as plain data, which `gpukit bench --json` writes."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from tabulate import tabulate

from gpukit.bench._recording import Measured, Provenance, as_json, load_json
from gpukit.bench._timing import Timing
from gpukit.errors import GpukitError

FORMAT = 1

Shape = tuple[int, ...]  # such as M, N, K
Size = int | Shape


def shape_of(size: Size, count: int) -> Shape:
    """One integer stands for all `count` sides."""
    sides = tuple(size) if isinstance(size, Iterable) else (size,) * count
    if len(sides) != count or not all(isinstance(side, int | np.integer) and side > 0 for side in sides):
        raise GpukitError(f"A size is a positive integer N, or a tuple of {count} of them. {size!r} is neither.")
    return tuple(map(int, sides))


def size_label(shape: Shape) -> str:
    return f"N = {shape[0]}" if len(set(shape)) == 1 else "×".join(map(str, shape))


def in_sentences(skipped: dict[str, str]) -> str:
    """For a caption: the kernels that were left out, and why."""
    by_need: dict[str, list[str]] = {}
    for name, need in skipped.items():
        by_need.setdefault(need, []).append(name)
    return "".join(f" Left out, as each {need}: {', '.join(names)}." for need, names in by_need.items())


@dataclass(frozen=True)
class Measurement:
    name: str
    precision: str  # "FP32" or "FP16"
    shape: Shape
    median_ms: float
    spread: float
    error: float  # ‖C − exact‖ / ‖exact‖, where exact is the float64 result from the unrounded inputs.
    flops: int | None = None  # Files from 0.1.0 leave it out, and hold only matrix products.

    @property
    def timing(self) -> Timing:
        return Timing(self.median_ms, self.spread)

    @property
    def tflops(self) -> float:
        return (self.flops or 2 * math.prod(self.shape)) / self.median_ms / 1e9


@dataclass(frozen=True)
class Results(Measured):
    """Times of kernels and of their baseline, which goes by names such as "cuBLAS FP32" and "cuBLAS FP16"."""

    measurements: tuple[Measurement, ...]
    skipped: dict[str, str]  # What each kernel that could not run needs.
    provenance: Provenance
    measured_here: bool
    baseline: str = "cuBLAS"
    summarised: dict[str, tuple[Shape, ...]] = field(default_factory=dict)  # The shapes of each kernel's printed mean.

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(found.name for found in self.measurements))

    @property
    def shapes(self) -> list[Shape]:
        return list(dict.fromkeys(found.shape for found in self.measurements))

    @property
    def left_out(self) -> str:
        return in_sentences(self.skipped)

    def get(self, name: str, size: Size) -> Measurement:
        shape = shape_of(size, len(self.shapes[0]) if self.measurements else 3)
        for found in self.measurements:
            if (found.name, found.shape) == (name, shape):
                return found
        if name in self.skipped:
            raise GpukitError(f"{name} was not measured: it {self.skipped[name]}.")
        raise GpukitError(
            f"There is no result for {name!r} at {size_label(shape)}. There are results for "
            f"{', '.join(self.names)} at {', '.join(map(size_label, self.shapes))}."
        )

    def share_of_baseline(self, name: str, size: Size) -> float:
        """Speed as a fraction of the baseline's, at the same precision and in the same run."""
        ours = self.get(name, size)
        return ours.tflops / self.get(f"{self.baseline} {ours.precision}", size).tflops

    share_of_cublas = share_of_baseline

    def mean_share(self, name: str, sizes: Iterable[Size] | None = None) -> float:
        """The geometric mean of the shares of the baseline's speed: by default the printed one, or else over all."""
        sizes = list(self.summarised.get(name, self.shapes) if sizes is None else sizes)
        if not sizes:
            raise GpukitError("A mean needs at least one size.")
        return statistics.geometric_mean(self.share_of_baseline(name, size) for size in sizes)

    def to_json(self) -> str:
        return as_json(self, FORMAT)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Reads a file that `gpukit bench --json` wrote."""
        return load_json(path, cls, FORMAT, writer="`gpukit bench --json`")

    def __str__(self) -> str:
        """A Markdown table, which reads well in a terminal too."""
        headers = [f"TFLOP/s ± spread (of {self.baseline})", *map(size_label, self.shapes)]
        rows = [[name, *(self._cell(name, shape) for shape in self.shapes)] for name in self.names]
        table = tabulate(rows, headers, "pipe", colalign=["left", *["right"] * len(self.shapes)] if rows else None)
        notes = [f"Skipped {name}: it {need}." for name, need in self.skipped.items()]
        origin = f"{'Measured here' if self.measured_here else 'Recorded'} on {self.provenance}."
        return "\n".join([table, "", *map(self._summary, self.summarised), *notes, origin])

    def _summary(self, name: str) -> str:
        shapes = self.summarised[name]
        least = min(shapes, key=lambda shape: self.share_of_baseline(name, shape))
        others = [size_label(shape) for shape in self.shapes if shape not in shapes]
        which = f" (all but {', '.join(others)})" if others else ""
        return (
            f"{name}, over {len(shapes)} shapes{which}: "
            f"a geometric mean of {self.mean_share(name):.1%} of {self.baseline}, "
            f"and at least {self.share_of_baseline(name, least):.1%} ({size_label(least)})."
        )

    def _cell(self, name: str, shape: Shape) -> str:
        found = self.get(name, shape)
        return f"{found.tflops:.1f} ± {found.spread:.1%} ({self.share_of_baseline(name, shape):.1%})"
