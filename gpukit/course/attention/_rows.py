"""What the exercises on rows of scores share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit.course._cases import ceil_div
from gpukit.hardware import WARP_SIZE
from gpukit.judge import Budget, Output

BLOCK = 128
_FLOAT64_IN_A_THREAD = 32  # Room for what it works out once, outside its loops


class Finite(Output):
    """A mistake whose result is a lone NaN stands for any result that is not finite."""

    def _diagnosis(self, got: NDArray[Any]) -> str:
        causes = (why for why, result in self.mistakes.items() if np.ndim(result) == 0)
        return "" if np.isfinite(got).all() else next(causes, "")


def blocks_for(rows: int) -> int:
    return ceil_div(rows * WARP_SIZE, BLOCK)


def loops_in_float32(threads: int) -> Budget:
    """For a case in which each thread's loop has many more turns than the room that this leaves."""
    advice = (
        "A bare `0.0` or `math.inf` is a float64, and so is a float32 times or over an integer. "
        "Wrap each of them in `np.float32(...)`."
    )
    return Budget("float64_operations", at_most=_FLOAT64_IN_A_THREAD * threads, advice=advice)
