"""Runs a kernel that the engine has passed on the real GPU as well."""

import warnings
from typing import Any

import numpy as np

from gpukit import cuda, tile
from gpukit.backend import Gpu, cutile_runs_on_gpu
from gpukit.engine import Buffer, is_tile_kernel
from gpukit.hardware import DEFAULT_SHARED_BYTES
from gpukit.judge._comparison import difference
from gpukit.judge._exercise import Case, Output, arrays_among
from gpukit.judge._tile_judge import grid_for
from gpukit.ptx import allow_shared_bytes, hopper, missing_instructions


def confirm(kernel: Any, cases: list[Case], gpu: Gpu) -> str:
    """A note for the verdict, which itself stays the engine's, so that it is the same on every machine."""
    if is_tile_kernel(kernel) and not cutile_runs_on_gpu():
        return f"cuTile does not run on your {gpu.name}, so only the model has tried it. `gpukit doctor` says why."
    if not is_tile_kernel(kernel) and (missing := missing_instructions(kernel, gpu.compute_capability)):
        return f"Your {gpu.name} has no `{'` or `'.join(missing)}`, so only the CPU engine has tried it."
    size = max(case.shared_bytes for case in cases)
    if size > DEFAULT_SHARED_BYTES and size > cuda.get_current_device().MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return f"Your {gpu.name} has too little shared memory for it, so only the CPU engine has tried it."
    try:
        with warnings.catch_warnings(action="ignore"):
            problem = next(filter(None, (_problem(kernel, case) for case in cases)), None)
    except Exception as error:
        problem = f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
    return f"On your {gpu.name}, though, it fails. {problem}" if problem else f"It also passes on your {gpu.name}."


def _problem(kernel: Any, case: Case) -> str | None:
    arrays: list[Any] = []

    def on_device(argument: Any) -> Any:
        if isinstance(argument, hopper.TensorMap):
            return hopper.tensor_map(on_device(argument.matrix), argument.box_rows, swizzle=argument.swizzle)
        if isinstance(argument, Output):
            argument = argument._buffer().view
        if isinstance(argument, np.ndarray):
            arrays.append(argument := cuda.to_device(argument))
        return argument

    arguments = list(map(on_device, case.arguments))
    if is_tile_kernel(kernel):
        tile.launch(0, grid_for(case), kernel, tuple(arguments))
    else:
        if case.shared_bytes > DEFAULT_SHARED_BYTES:
            allow_shared_bytes(kernel, case.shared_bytes, *arguments)
        kernel[case.grid, case.block, 0, case.shared_bytes](*arguments)
    for given, array in zip(arrays_among(case.arguments), arrays, strict=True):
        if isinstance(given, Output) and (found := difference("output", Buffer.around(array.copy_to_host()), given)):
            return found.message
    return None
