"""Checks on the arrays that a kernel is given, from any library."""

from typing import Any

from gpukit import backend, engine
from gpukit.cublas import Layout, share_memory
from gpukit.errors import GpukitError


def lent(name: str, array: Any) -> Any:
    """The array, in a form that has a `__cuda_array_interface__`."""
    given = array.detach() if hasattr(array, "detach") else array  # PyTorch lends no tensor that has a gradient.
    on_engine = engine.buffer_of(given) is not None
    if backend.gpu() if on_engine else not hasattr(given, "__cuda_array_interface__"):
        raise GpukitError(
            f"{name} must be a device array, but this {type(array).__name__} is on the host. "
            "Use cuda.to_device, or a tensor's .cuda()."
        )
    return engine.as_cuda_array(given) if on_engine else given


def overlaps_itself(layout: Layout) -> bool:
    """Two elements that share a place first differ along some axis, and can be slid along it until one is at 0."""
    address, shape, strides, itemsize = layout
    return 0 not in shape and any(
        share_memory(
            Layout(address, shape[axis + 1 :], strides[axis + 1 :], itemsize),
            Layout(address + strides[axis], (shape[axis] - 1, *shape[axis + 1 :]), strides[axis:], itemsize),
        )
        for axis in range(len(shape))
    )
