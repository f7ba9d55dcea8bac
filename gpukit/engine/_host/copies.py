"""Copies to, from and within the device: which ones numba takes, and which ones the host waits for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit.engine._faults import Fault
from gpukit.engine._host import journal
from gpukit.engine._host.mirror import ByteSet, device_side, mirrors
from gpukit.engine._host.streams import as_stream, queue
from gpukit.engine._memory import Buffer


def copy(
    target: Buffer | NDArray[Any], source: Buffer | NDArray[Any], stream: Any = 0, *, waits: bool | None = None
) -> None:
    """A NumPy array is the host's side. The host waits where it does in CUDA, unless `waits` says otherwise.

    It never waits for a copy within the device. It does for any other that is given no stream, for one into pageable
    memory, and for one from pageable memory into memory that it can reach itself.
    """
    into, out_of = (each if isinstance(each, Buffer) else device_side(each) for each in (target, source))
    if waits is None:
        is_within_host = out_of is None and into is not None and into.allocation in mirrors
        has_host_side = not (isinstance(target, Buffer) and isinstance(source, Buffer))
        waits = has_host_side and (not stream or into is None or is_within_host)
    stream = as_stream(stream)
    with queue.working(stream, "the copy", [out_of] if out_of else [], [into] if into else []):
        values = source if out_of is None else out_of.view
        heard = source if isinstance(source, Buffer) else values
        journal.listener().copied(target, heard, stream.in_journal, waits=waits, is_pageable=not (into and out_of))
        if into:
            into.fill_from(out_of or source)
        else:
            assert isinstance(target, np.ndarray)
            target[...] = values
    if waits:
        stream.finish()


def core(array: NDArray[Any]) -> NDArray[Any]:
    """Without the axes along which it is broadcast."""
    return array[(*(slice(None) if stride else 0 for stride in array.strides), ...)] if array.size else array


def contiguous(host: Any) -> NDArray[Any]:
    array = np.asarray(host)
    if not core(array).flags.forc:
        raise ValueError(
            "This array is not contiguous, so it cannot be copied in one piece. Use `np.ascontiguousarray`."
        )
    return array


def require_one_piece(view: NDArray[Any]) -> None:
    if not core(view).flags.forc:
        raise ValueError(
            "This view of a device array is not contiguous, so it cannot be copied in one piece. "
            "Assign to it instead, as in `table[:, 1] = column`."
        )


def require_alike(one: NDArray[Any], other: NDArray[Any]) -> None:
    if one.dtype != other.dtype:
        raise TypeError(f"A copy cannot change the dtype, but these are {one.dtype} and {other.dtype}.")
    if one.squeeze().shape != other.squeeze().shape:
        raise ValueError(f"A copy cannot change the shape, but these are {one.shape} and {other.shape}.")
    if one.size and one.squeeze().strides != other.squeeze().strides:
        raise ValueError(
            f"A copy moves the bytes as they lie, but these arrays have the strides {one.strides} and "
            f"{other.strides}. Assign instead, as in `target[:] = source`, or `host[:] = array.copy_to_host()`."
        )


def require_apart(target: Buffer, source: Buffer) -> None:
    if target.allocation is not source.allocation or not journal.listener().options.checking:
        return
    is_same = (target.offset, target.view.strides) == (source.offset, source.view.strides)
    if not is_same and ByteSet.of(target).meets(ByteSet.of(source)):
        summary = (
            "This copy's target overlaps its source, and a GPU moves the elements in any order. "
            "Copy through a second array."
        )
        raise queue.failure(Fault("race", summary, (journal.calling_line(),)))
