"""TMA copies a box of a matrix at one thread's request. It reads zeros past the edges, and leaves them unwritten."""

import ctypes
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpukit import backend, cuda
from gpukit.engine import extensions
from gpukit.engine.extensions import (
    INT32,
    ZERO,
    Array,
    Builder,
    Requirement,
    Scalar,
    compare,
    layout,
    locate,
    ops,
    real,
    require_between,
    require_multiple,
    signal,
)
from gpukit.errors import GpukitError
from gpukit.ptx._barriers import BARRIER, locate_barrier
from gpukit.ptx._instruction import HOPPER, Constant, Element, Instruction, Map, Value
from gpukit.ptx._meaning import Place, meaning

SWIZZLE_BYTES = 8 * layout.BOX_ROW_BYTES  # The pattern repeats after eight rows.
MAP_BYTES = 128
_MOST_BOX_ROWS = 256
_ROW_RULE = "each row must start on a multiple of 16 bytes"


class TensorMap(NamedTuple):
    """A tensor map as the engine takes it. `trace`, `predict` and an exercise's cases may give it a NumPy array."""

    matrix: Any
    box_rows: int
    swizzle: bool = True


def tensor_map(matrix: Any, box_rows: int, *, swizzle: bool = True) -> Any:
    """Describes a row-major device array to TMA, in boxes of `box_rows` rows of 128 bytes: 64 columns of float16.

    Call it on the host, and pass the result to the kernel. `wgmma` needs tiles that have the 128-byte swizzle.
    A three-dimensional array is a stack of matrices, for `tma_load_3d` and `tma_store_3d`.
    """
    if not cuda.is_cuda_array(matrix):
        raise GpukitError(
            f"A tensor map needs a device array, not {type(matrix).__name__}. Use `cuda.to_device` on it."
        )
    matrix = matrix if hasattr(matrix, "copy_to_host") else cuda.as_cuda_array(matrix)
    itemsize, address = matrix.dtype.itemsize, matrix.__cuda_array_interface__["data"][0]
    if matrix.ndim not in (2, 3) or itemsize > 8 or matrix.strides[-1] != itemsize or not matrix.size:
        raise GpukitError("A tensor map needs a row-major array of numbers, in two or three dimensions and not empty.")
    for stride in reversed(matrix.strides[:-1]):
        if stride % 16 or stride < 0 or address % 16:
            raise GpukitError(f"In a tensor map {_ROW_RULE}, and these are {stride} bytes apart. Pad the rows.")
    if not isinstance(box_rows, int | np.integer) or not 1 <= box_rows <= _MOST_BOX_ROWS:
        raise GpukitError(f"A box has 1 to {_MOST_BOX_ROWS} rows, not {box_rows!r}.")
    described = TensorMap(matrix, int(box_rows), bool(swizzle))
    if (gpu := backend.gpu()) is None:
        return described
    if gpu.compute_capability < HOPPER:
        raise GpukitError(
            "TMA needs a GPU of compute capability 9.0 or later. With GPUKIT_DEVICE=cpu, the engine runs it."
        )
    encoded = cuda.to_device(_encoded(described, address))
    encoded._gpukit_on_engine = described  # This also keeps the matrix alive.
    return encoded


def _encoded(described: TensorMap, address: int) -> Any:
    from cuda.bindings import driver

    matrix, itemsize = described.matrix, described.matrix.dtype.itemsize
    box = layout.BOX_ROW_BYTES // itemsize, described.box_rows, 1
    status, encoded = driver.cuTensorMapEncodeTiled(
        getattr(driver.CUtensorMapDataType, f"CU_TENSOR_MAP_DATA_TYPE_UINT{8 * itemsize}"),
        matrix.ndim,
        address,
        [driver.cuuint64_t(side) for side in reversed(matrix.shape)],
        [driver.cuuint64_t(stride) for stride in reversed(matrix.strides[:-1])],
        [driver.cuuint32_t(side) for side in box[: matrix.ndim]],
        [driver.cuuint32_t(1)] * matrix.ndim,
        driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
        getattr(driver.CUtensorMapSwizzle, f"CU_TENSOR_MAP_SWIZZLE_{'128B' if described.swizzle else 'NONE'}"),
        driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        driver.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
    )
    if status:
        raise GpukitError(f"The driver refused the tensor map ({status.name}).")
    return np.frombuffer(ctypes.string_at(encoded.getPtr(), MAP_BYTES), np.uint8).copy()


def declared_alignment(b: Builder, array: Array) -> int:
    """All that is sure of where a shared array lies on a GPU. Dynamic ones all start at one place."""
    dynamic = [region.alignment for region in b.regions if region.space == layout.SHARED and region.shape is None]
    return min(max(dynamic) if b.regions[n].shape is None else b.regions[n].alignment for n in array.regions)


tensor_map_acquire = Instruction(
    "tensor_map_acquire",
    "tensor_map_acquire(matrix): makes TMA read this tensor map afresh. Call it before a thread's first use of one.",
    f"fence.proxy.tensormap::generic.acquire.sys [$0], {MAP_BYTES};",
    Map("matrix", None),
    capability=HOPPER,
)

meaning(tensor_map_acquire)(lambda b, parts: signal(b, repr(tensor_map_acquire), ops.ACQUIRE_MAP, parts[0].pointer))

_TILE = Element("tile", "shared")
_BOX = (Map("matrix", 2), Value("row"), Value("column"))
_BOX_3D = (Map("stack", 3), Value("layer"), Value("row"), Value("column"))
_STORE = "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group"
_LOAD = "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"

tma_load = Instruction(
    "tma_load",
    "tma_load(tile, index, matrix, row, column, barriers, index): starts to load a box; the barrier counts its bytes.",
    _LOAD + " [$0], [$1, {$3, $2}], [$4];",
    _TILE,
    *_BOX,
    BARRIER,
    capability=HOPPER,
)

tma_load_multicast = Instruction(
    "tma_load_multicast",
    "tma_load_multicast(…, ranks): like `tma_load`, into each block of the cluster whose bit is set in `ranks`.",
    _LOAD + ".multicast::cluster [$0], [$1, {$3, $2}], [$4], $5;",
    _TILE,
    *_BOX,
    BARRIER,
    Value("ranks", "uint16"),
    capability=HOPPER,
)

tma_store = Instruction(
    "tma_store",
    "tma_store(matrix, row, column, tile, index): starts to store a box from shared memory, in chunks of 16 bytes.",
    _STORE + " [$0, {$2, $1}], [$3]; cp.async.bulk.commit_group;",
    *_BOX,
    _TILE,
    capability=HOPPER,
)

tma_load_3d = Instruction(
    "tma_load_3d",
    "tma_load_3d(tile, index, stack, layer, row, column, barriers, index): `tma_load` from the matrix stack[layer].",
    _LOAD.replace("2d", "3d") + " [$0], [$1, {$4, $3, $2}], [$5];",
    _TILE,
    *_BOX_3D,
    BARRIER,
    capability=HOPPER,
)

tma_store_3d = Instruction(
    "tma_store_3d",
    "tma_store_3d(stack, layer, row, column, tile, index): `tma_store` to the matrix stack[layer].",
    _STORE.replace("2d", "3d") + " [$0, {$3, $2, $1}], [$4]; cp.async.bulk.commit_group;",
    *_BOX_3D,
    _TILE,
    capability=HOPPER,
)


def _layer_of(b: Builder, parts: Any, layer: Scalar) -> tuple[Any, ...]:
    """The map of one matrix of a stack. A layer that the stack lacks has no rows."""
    stack, layer = parts[0], real(b, layer, INT32)
    complaint = f"has a tensor map that TMA refuses: {_ROW_RULE}"
    require_multiple(b, stack.strides[0], 16, "invalid-launch", complaint)
    is_inside = b.select(compare(b, ">=", layer, ZERO), compare(b, "<", layer, stack.shape[0]), b.constant(False))
    offset = extensions.integer_op(b, "*", b.select(is_inside, stack.strides[0], ZERO), layer)
    start = extensions.integer_op(b, "+", stack.pointer, offset)
    shape = b.select(is_inside, stack.shape[1], ZERO), stack.shape[2]
    return Array(stack.dtype, start, shape, stack.strides[1:], stack.regions), *parts[1:]


def _box(
    b: Builder, instruction: Instruction, tile: Place, parts: Any, row: Scalar, column: Scalar
) -> list[Scalar | int]:
    """The operands that a load and a store share."""
    (matrix, box_rows, swizzle), name, is_store = parts, repr(instruction), instruction in (tma_store, tma_store_3d)
    row, column, itemsize = real(b, row, INT32), real(b, column, INT32), matrix.dtype.itemsize
    shared = locate(b, name, ops.LOAD if is_store else ops.STORE, tile.cell(b))
    needed = b.select(swizzle, b.constant(SWIZZLE_BYTES), b.constant(layout.BOX_ROW_BYTES))
    complaint = f"gives `{name}` a tile in `{b.subject}`, which may be misaligned. Declare it with `alignment=1024`"
    require_between(b, needed, 0, declared_alignment(b, tile.array), "out-of-bounds", complaint)
    complaint = f"gives `{name}` a misaligned tile: it must start on a multiple of 128 bytes. The index counts elements"
    require_multiple(b, shared[0], layout.BOX_ROW_BYTES, "out-of-bounds", complaint)
    complaint = f"gives `{name}` a misaligned column: a box must start on a multiple of 16 bytes"
    require_multiple(b, column, 16 // itemsize, "out-of-bounds", complaint)
    for position in (row, column) if is_store else ():
        require_between(b, position, 0, 2**31, "out-of-bounds", f"gives `{name}` a negative row or column")

    require_between(b, box_rows, 1, _MOST_BOX_ROWS, "invalid-launch", f"has a box without 1 to {_MOST_BOX_ROWS} rows")
    is_dense = compare(b, "==", matrix.strides[1], b.constant(itemsize))
    b.require(is_dense, Requirement("invalid-launch", "has a tensor map whose matrix is not row-major"))
    for offset in (matrix.pointer, matrix.strides[0]):
        require_multiple(b, offset, 16, "invalid-launch", f"has a tensor map that TMA refuses: {_ROW_RULE}")
    corner = Array(matrix.dtype, matrix.pointer, (), (), matrix.regions)
    whole = locate(b, name, ops.STORE if is_store else ops.LOAD, corner, itemsize)
    return [*shared, *whole, *matrix.shape, matrix.strides[0], itemsize, box_rows, swizzle, row, column]


def _load(
    instruction: Instruction,
    b: Builder,
    tile: Place,
    parts: Any,
    row: list[Scalar],
    column: list[Scalar],
    barrier: Place,
    ranks: list[Scalar] | None = None,
) -> None:
    if ranks:
        beyond = extensions.integer_op(b, ">>", real(b, ranks[0], INT32), b.input("cluster size", 0))
        complaint = "multicasts to a rank that its cluster does not have. `ranks` has a bit for each block"
        b.require(compare(b, "==", beyond, ZERO), Requirement("out-of-bounds", complaint))
    box = _box(b, instruction, tile, parts, *row, *column)
    signal(
        b, repr(instruction), ops.TMA_LOAD, *box, *locate_barrier(b, instruction, barrier), ranks[0] if ranks else -1
    )


def _store(
    instruction: Instruction, b: Builder, parts: Any, row: list[Scalar], column: list[Scalar], tile: Place
) -> None:
    signal(b, repr(instruction), ops.TMA_STORE, *_box(b, instruction, tile, parts, *row, *column))


meaning(tma_load)(partial(_load, tma_load))
meaning(tma_load_multicast)(partial(_load, tma_load_multicast))
meaning(tma_store)(partial(_store, tma_store))


@meaning(tma_load_3d)
def _load_3d(b: Builder, tile: Place, parts: Any, layer: list[Scalar], *rest: Any) -> None:
    _load(tma_load_3d, b, tile, _layer_of(b, parts, *layer), *rest)


@meaning(tma_store_3d)
def _store_3d(b: Builder, parts: Any, layer: list[Scalar], *rest: Any) -> None:
    require_between(b, real(b, layer[0], INT32), 0, 2**31, "out-of-bounds", f"gives `{tma_store_3d}` a negative layer")
    _store(tma_store_3d, b, _layer_of(b, parts, *layer), *rest)


tma_store_wait = Instruction(
    "tma_store_wait",
    "tma_store_wait(pending): waits until all this thread's stores but the newest `pending` have read their tiles.",
    "cp.async.bulk.wait_group.read $0;",
    Constant("pending"),
    capability=HOPPER,
)

meaning(tma_store_wait)(lambda b, pending: signal(b, repr(tma_store_wait), ops.WAIT_GROUP, layout.STORES, pending))

fence_async = Instruction(
    "fence_async",
    """fence_async(): lets TMA and `wgmma` see what this thread has written to shared memory.

    It also keeps TMA from overwriting what the thread has read, so call it before releasing a stage.""",
    "fence.proxy.async.shared::cta;",
    capability=HOPPER,
)


@meaning(fence_async)
def _fence(b: Builder) -> None:
    b.emit(ops.FENCE, x=ops.FENCE_ASYNC, label=repr(fence_async))
