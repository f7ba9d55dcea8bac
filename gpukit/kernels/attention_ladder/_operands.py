"""Checks attention's four arrays, from any library, and gives them to a rung in the one layout that it takes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpukit import cuda
from gpukit.cublas import Layout, share_memory
from gpukit.errors import GpukitError
from gpukit.kernels._arrays import lent, overlaps_itself
from gpukit.kernels._launch import Launch, blocks_over, launcher

HEAD_SIZES = (64, 128)
STORED_AS = {"f16": np.float16, "bf16": np.uint16}

_DTYPES = {"float16": "f16", "bfloat16": "bf16"}
_ITEMSIZE = 2
_ALIGNMENT = 16
_MOST_HEADS, _MOST_ELEMENTS = 65535, 2**31 - 1  # In one launch: a grid's height, and what 32 bits can index.
_COPYING_THREADS = 256


@dataclass(frozen=True)
class Operand:
    """Where an array lies. Libraries have no common way to reshape one or to name BF16, but all give its address."""

    owner: Any
    layout: Layout
    dtype: str
    stream: int | None = None

    def view(self, start: int, shape: tuple[int, ...], dtype: Any) -> Any:
        """A contiguous device array that begins `start` bytes from this one's first element."""
        data = (self.layout.address + start, False)
        interface = {"data": data, "shape": shape, "typestr": np.dtype(dtype).str, "stream": self.stream, "version": 3}
        return cuda.from_cuda_array_interface(interface, self.owner)

    @property
    def is_packed(self) -> bool:
        address, shape, strides, _ = self.layout
        in_order = all(
            side == 1 or one == other for side, one, other in zip(shape, strides, _in_order(shape), strict=True)
        )
        return in_order and address % _ALIGNMENT == 0


def _in_order(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The strides of a row-major array."""
    return tuple(_ITEMSIZE * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def checked(**arrays: Any) -> list[Operand]:
    operands = {name: _operand(name, array) for name, array in arrays.items()}
    q, out = operands["q"], operands["out"]
    shape = q.layout.shape
    if not 2 <= len(shape) <= 4:
        raise GpukitError(
            f"q has shape {shape}, but must be (batch, heads, length, head size), (heads, length, head size) or "
            "(length, head size)."
        )
    for name, operand in operands.items():
        if operand.dtype != q.dtype:
            kinds = (_dtype_name(arrays[each]) for each in ("q", name))
            raise GpukitError("q, k, v and out must have one type, but q is {1} and {0} is {2}.".format(name, *kinds))
        if operand.layout.shape != shape:
            raise GpukitError(
                f"q, k, v and out must have one shape, but q has {shape} and {name} has {operand.layout.shape}."
            )
    if shape[-1] not in HEAD_SIZES:
        raise GpukitError(f"The head size is the last side of {shape}, and must be 64 or 128, not {shape[-1]}.")
    if shape[-2] * shape[-1] > _MOST_ELEMENTS:
        raise GpukitError(f"The length is {shape[-2]}, but can be at most {_MOST_ELEMENTS // shape[-1]}.")
    for name in "qkv":
        if share_memory(out.layout, operands[name].layout):
            raise GpukitError(f"out must not be {name} or overlap it: the kernel would overwrite its own input.")
    if overlaps_itself(out.layout):
        raise GpukitError("out overlaps itself, as a broadcast array does. Give each result a place of its own.")
    return list(operands.values())


def _operand(name: str, array: Any) -> Operand:
    given = lent(name, array)
    if _dtype_name(array) not in _DTYPES:
        raise GpukitError(f"Attention takes arrays of float16 or bfloat16, but {name} is of {_dtype_name(array)}.")
    interface = given.__cuda_array_interface__
    shape = tuple(map(int, interface["shape"]))
    strides = tuple(getattr(given, "strides", None) or interface.get("strides") or _in_order(shape))
    layout = Layout(int(interface["data"][0]), shape, strides, _ITEMSIZE)
    return Operand(given, layout, _DTYPES[_dtype_name(array)], interface.get("stream"))


def _dtype_name(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def packed(prepare: Callable[..., Launch], q: Operand, k: Operand, v: Operand, out: Operand) -> Launch:
    """The launch that it returns copies any array that is strided or misaligned, so that the copy's time counts."""
    *leading, length, head_size = q.layout.shape
    heads, head_elements = math.prod(leading), length * head_size
    if heads * length == 0:
        return lambda: None

    operands = q, k, v, out
    rooms = {each.layout: each if each.is_packed else _room_for(each) for each in operands}  # q may be k and v too.
    inputs = {each.layout: each for each in (q, k, v)}
    steps = [_copy(each, rooms[layout]) for layout, each in inputs.items() if not each.is_packed]
    at_once = min(_MOST_HEADS, _MOST_ELEMENTS // head_elements)
    for first in range(0, heads, at_once):
        start, shape = first * head_elements * _ITEMSIZE, (min(at_once, heads - first), length, head_size)
        steps.append(prepare(*(rooms[each.layout].view(start, shape, STORED_AS[q.dtype]) for each in operands)))
    if not out.is_packed:
        steps.append(_copy(rooms[out.layout], out))
    return steps[0] if len(steps) == 1 else lambda: [step() for step in steps]


def _room_for(operand: Operand) -> Operand:
    room = cuda.device_array(operand.layout.shape, np.uint16)
    layout = Layout(room.__cuda_array_interface__["data"][0], room.shape, room.strides, _ITEMSIZE)
    return Operand(room, layout, operand.dtype)


def _copy(source: Operand, destination: Operand) -> Launch:
    """Rows that have no gaps move eight bytes at a time, if they are aligned for that."""
    layouts = source.layout, destination.layout
    is_wide = all(
        each.strides[-1] == _ITEMSIZE and math.gcd(8, each.address, *each.strides[:-1]) == 8 for each in layouts
    )
    unit = 8 if is_wide else _ITEMSIZE
    batch, heads, length, head_size = (1, 1, *source.layout.shape)[-4:]
    across = head_size * _ITEMSIZE // unit
    down = _COPYING_THREADS // across
    rows = batch * heads * length
    sides = (*_flat(source, unit), *_flat(destination, unit))
    return launcher(copy_rows, blocks_over(rows, down), (across, down), *sides, rows, heads, length)


def _flat(operand: Operand, unit: int) -> tuple[Any, tuple[int, ...]]:
    """All the memory that it spans, and in that its first element's index and its four strides."""
    _, shape, strides, _ = operand.layout
    reaches = [(side - 1) * stride for side, stride in zip(shape, strides, strict=True)]
    below, above = -sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
    memory = operand.view(-below, ((below + above + _ITEMSIZE) // unit,), f"u{unit}")
    outer = (stride // unit for stride in (0, 0, *strides)[-4:-1])
    return memory, (below // unit, *outer, strides[-1] // _ITEMSIZE)


@cuda.jit(device=True)
def _index(place, batch, head, position):
    return place[0] + batch * place[1] + head * place[2] + position * place[3] + cuda.threadIdx.x * place[4]


@cuda.jit
def copy_rows(source, source_place, destination, destination_place, rows, heads, length):
    row = np.int64(cuda.blockIdx.x) * cuda.blockDim.y + cuda.threadIdx.y
    if row < rows:
        sequence, position = divmod(row, length)
        batch, head = divmod(sequence, heads)
        value = source[_index(source_place, batch, head, position)]
        destination[_index(destination_place, batch, head, position)] = value
