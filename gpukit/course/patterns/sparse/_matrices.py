"""Sparse matrices with rows of given lengths, and how each of the lesson's kernels is launched on one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpukit.course._cases import Floats, ceil_div
from gpukit.hardware import WARP_SIZE

Integers: TypeAlias = NDArray[np.int32]


@dataclass(frozen=True)
class Product:
    """A sparse matrix, and the vector that it multiplies."""

    lengths: NDArray[np.int64]
    columns: Integers
    values: Floats
    x: Floats

    @cached_property
    def starts(self) -> Integers:
        return np.append(0, self.lengths.cumsum()).astype(np.int32)

    @cached_property
    def rows(self) -> Integers:
        return np.arange(self.lengths.size, dtype=np.int32).repeat(self.lengths)

    @cached_property
    def terms(self) -> NDArray[np.float64]:
        return self.values.astype(np.float64) * self.x[self.columns]

    def by_row(self, terms: ArrayLike) -> NDArray[np.float64]:
        return np.bincount(self.rows, terms, self.lengths.size).astype(np.float64)

    def inputs(self, exercise: str) -> tuple[NDArray[Any], ...]:
        return self.rows if exercise == "spmv_entries" else self.starts, self.columns, self.values, self.x

    def blocks(self, exercise: str, block: int) -> int:
        rows = self.lengths.size
        threads = {"spmv_threads": rows, "spmv_warps": WARP_SIZE * rows, "spmv_entries": self.values.size}[exercise]
        return max(1, ceil_div(threads, block))
