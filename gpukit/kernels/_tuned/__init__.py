"""`matmul`: the top rungs' ideas, with a tile shape and a split of K that are chosen for each size."""

import threading
from typing import Any, NamedTuple

import numpy as np

from gpukit import backend, cuda
from gpukit.cublas import Layout
from gpukit.errors import GpukitError
from gpukit.kernels._arrays import lent
from gpukit.kernels._launch import Launch
from gpukit.kernels._rung import DTYPES
from gpukit.kernels.matmul_ladder import check_product
from gpukit.kernels.matmul_ladder._padding import padded

_DEFAULT_STREAMS = (None, 1)  # As `__cuda_array_interface__` names them.
_MOST_KEPT, _MOST_KEPT_BYTES = 64, 2**28


class _Matrix(NamedTuple):
    """All that a launch depends on."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    typestr: str


class _Prepared(NamedTuple):
    launch: Launch
    scratch_bytes: int


_kept: dict[tuple[_Matrix, ...], _Prepared] = {}  # The last to be used comes last.
_kept_lock = threading.Lock()


def matmul(a: Any, b: Any, c: Any) -> None:
    """Launches c = a @ b on the default stream, with the kernel that suits their sizes and this GPU.

    All three are 2-D device arrays of float32, or all of float16, from numba, PyTorch, CuPy or the like.
    """
    if not backend.gpu():
        prepare_matmul(a, b, c)()
        return
    # Preparing takes far longer than launching. What is kept owns none of the three, so that they can be freed.
    matrices = _matrices(a, b, c)
    with _kept_lock:
        prepared = _kept.pop(matrices) if matrices in _kept else _prepare(matrices, None)
        _kept[matrices] = prepared
        prepared.launch()
        while len(_kept) > _MOST_KEPT or sum(each.scratch_bytes for each in _kept.values()) > _MOST_KEPT_BYTES:
            del _kept[matrices if prepared.scratch_bytes > _MOST_KEPT_BYTES else next(iter(_kept))]


def prepare_matmul(a: Any, b: Any, c: Any) -> Launch:
    """Chooses the kernel and allocates what it needs. Each call of the function that it returns launches c = a @ b."""
    return _prepare(_matrices(a, b, c), (a, b, c)).launch


def _matrices(*arrays: Any) -> tuple[_Matrix, ...]:
    return tuple(map(_matrix, "abc", arrays))


def _matrix(name: str, array: Any) -> _Matrix:
    interface = lent(name, array).__cuda_array_interface__
    if interface["typestr"] not in ("<f4", "<f2"):
        dtype = getattr(array, "dtype", np.dtype(interface["typestr"]))
        raise GpukitError(f"matmul takes arrays of float32 or float16, but {name} is of {dtype}.")
    if len(interface["shape"]) != 2:
        raise GpukitError(f"matmul takes 2-D arrays, but {name} has shape {tuple(interface['shape'])}.")
    if interface.get("mask") is not None:
        raise GpukitError(f"matmul takes no masked array, and {name} is one.")
    address, is_read_only = interface["data"]
    if is_read_only and name == "c":
        raise GpukitError("c is read-only, and matmul must write to it.")
    if (stream := interface.get("stream")) not in _DEFAULT_STREAMS:
        cuda.external_stream(stream).synchronize()
    strides = interface.get("strides")
    return _Matrix(int(address or 0), tuple(interface["shape"]), strides and tuple(strides), interface["typestr"])


def _prepare(matrices: tuple[_Matrix, ...], owner: Any) -> _Prepared:
    from gpukit.kernels._tuned._plan import plan_for  # Like a rung's, its kernels are imported on first use.

    dtypes = [np.dtype(each.typestr) for each in matrices]
    if len(set(dtypes)) > 1:
        raise GpukitError("a, b and c must have one type, but they are {}, {} and {}.".format(*dtypes))
    layouts = [_layout(each) for each in matrices]
    check_product(*layouts)
    (m, k), n = layouts[0].shape, layouts[1].shape[1]
    if m * n == 0:
        return _Prepared(lambda: None, 0)

    precision = next(name for name, dtype in DTYPES.items() if dtype == dtypes[0])
    plan = plan_for(precision, m, n, max(k, 1))
    given = [_array_at(layout, dtypes[0], owner) for layout in layouts]
    copies: list[Any] = []

    def prepare(*arrays: Any) -> Launch:
        copies.extend(array for array, original in zip(arrays, given, strict=True) if array is not original)
        return plan.prepare(*arrays)

    launch = padded(prepare, plan.multiples, *given)
    return _Prepared(launch, plan.scratch_bytes + sum(each.nbytes for each in copies))


def _layout(matrix: _Matrix) -> Layout:
    """Along a side of one, a library may give any stride, so that of a row-major array stands in."""
    itemsize = np.dtype(matrix.typestr).itemsize
    in_order = matrix.shape[1] * itemsize, itemsize
    sides = zip(matrix.shape, matrix.strides or in_order, in_order, strict=True)
    return Layout(
        matrix.address, matrix.shape, tuple(own if side > 1 else usual for side, own, usual in sides), itemsize
    )


def _array_at(layout: Layout, dtype: np.dtype[Any], owner: Any) -> Any:
    if 0 in layout.shape:
        return np.empty(layout.shape, dtype)  # Nothing reads it.
    interface = {"data": (layout.address, False), "shape": layout.shape, "strides": layout.strides}
    return cuda.from_cuda_array_interface(interface | {"typestr": dtype.str, "version": 3}, owner)
