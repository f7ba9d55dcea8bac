"""The matmul ladder: one file for each rung, in the order in which the course climbs them."""

from typing import Any

import numpy as np

from gpukit.cublas import Layout, share_memory
from gpukit.engine import address_of, buffer_of
from gpukit.errors import GpukitError
from gpukit.kernels._arrays import overlaps_itself
from gpukit.kernels._launch import Launch
from gpukit.kernels._rung import DTYPES, Rung
from gpukit.kernels.matmul_ladder._padding import padded

_LONGEST_SIDE = 65535 * 32  # A grid's height, in the smallest rungs' blocks.


class MatmulRung(Rung):
    """A module that takes only round sizes says so in `MULTIPLES`, for M, N and K."""

    def __call__(self, a: Any, b: Any, c: Any) -> None:
        """Launches c = a @ b, on row-major device arrays."""
        self.prepare(a, b, c)()

    def prepare(self, a: Any, b: Any, c: Any) -> Launch:
        """Allocates any padded copies, and returns a function that does all the rest of c = a @ b at each call."""
        self._require_support()
        self._check(a, b, c)
        return padded(self._module.prepare, getattr(self._module, "MULTIPLES", None), a, b, c)

    @property
    def _example_arguments(self) -> tuple[Any, ...]:
        return getattr(self._module, "EXAMPLE_ARGS", (np.empty((2, 2), DTYPES[self.precision]),) * 3)

    def _check(self, a: Any, b: Any, c: Any) -> None:
        dtype = DTYPES[self.precision]
        for name, matrix in (("a", a), ("b", b), ("c", c)):
            if not hasattr(matrix, "copy_to_host"):
                raise GpukitError(f"{name} must be a device array, not a {type(matrix).__name__}. Use cuda.to_device.")
            if matrix.ndim != 2 or matrix.dtype != dtype:
                raise GpukitError(
                    f"The {self.name} rung takes 2-D arrays of {dtype}, "
                    f"but {name} is {matrix.ndim}-D, of {matrix.dtype}."
                )
        check_product(*map(_layout_of, (a, b, c)))


def check_product(a: Layout, b: Layout, c: Layout) -> None:
    for name, matrix in (("a", a), ("b", b), ("c", c)):
        if max(matrix.shape) > _LONGEST_SIDE:
            raise GpukitError(f"{name} has shape {matrix.shape}, but a grid covers at most {_LONGEST_SIDE} a side.")
    if a.shape[1] != b.shape[0] or c.shape != (a.shape[0], b.shape[1]):
        raise GpukitError(f"a, b and c must be M×K, K×N and M×N, not {a.shape}, {b.shape} and {c.shape}.")
    if share_memory(c, a) or share_memory(c, b):
        raise GpukitError("c must not be a or b, or overlap one: the kernel would overwrite its own inputs.")
    if overlaps_itself(c):
        raise GpukitError("c overlaps itself, as a broadcast array does. Give each result a place of its own.")


def _layout_of(matrix: Any) -> Layout:
    on_engine = buffer_of(matrix)
    address = address_of(on_engine.view) if on_engine else int(matrix.__cuda_array_interface__["data"][0])
    return Layout(address, tuple(matrix.shape), tuple(matrix.strides), matrix.dtype.itemsize)


LADDER = (
    MatmulRung("naive", "FP32", "matmul_ladder._naive"),
    MatmulRung("coalesced", "FP32", "matmul_ladder._coalesced"),
    MatmulRung("shared tile", "FP32", "matmul_ladder._shared_tile"),
    MatmulRung("1-D register tile", "FP32", "matmul_ladder._register_tile_1d"),
    MatmulRung("2-D register tile", "FP32", "matmul_ladder._register_tile_2d"),
    MatmulRung("vector loads", "FP32", "matmul_ladder._vector_loads"),
    MatmulRung("warp tiles", "FP32", "matmul_ladder._warp_tiles", least_capability=(8, 0)),
    MatmulRung("mma", "FP16", "matmul_ladder._mma", least_capability=(8, 0)),
    MatmulRung("pipelined mma", "FP16", "matmul_ladder._pipelined_mma", least_capability=(8, 0)),
    MatmulRung("wgmma", "FP16", "matmul_ladder._wgmma", only_capability=(9, 0)),
    MatmulRung("cuTile", "FP16", "matmul_ladder._cutile", least_capability=(8, 0)),
)


def rung(name: str) -> MatmulRung:
    for found in LADDER:
        if found.name == name:
            return found
    raise GpukitError(f"There is no rung {name!r}. The rungs are: {', '.join(found.name for found in LADDER)}.")
