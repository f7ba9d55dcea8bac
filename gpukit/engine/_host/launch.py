"""A launch from host code. Kernels of both kinds are staged, announced, run and blamed by these same steps."""

import sys
import warnings
import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from gpukit.engine._account import Account
from gpukit.engine._compiler.program import Program
from gpukit.engine._config import Config, InvalidLaunch, configure
from gpukit.engine._executable import Executable, TileExecutable, run, written_arrays
from gpukit.engine._faults import Fault, KernelError, KernelWarning
from gpukit.engine._host import journal
from gpukit.engine._host.arrays import buffer_of
from gpukit.engine._host.journal import announced, calling_line
from gpukit.engine._host.mirror import ByteSet, mirrors
from gpukit.engine._host.races import Touch
from gpukit.engine._host.staging import Staging, arrays_in, copies_of
from gpukit.engine._host.streams import Stream, as_stream, is_stream, queue
from gpukit.engine._machine import ops
from gpukit.engine._memory import Buffer
from gpukit.engine._outcome import Options, Outcome
from gpukit.engine._sampling.sample import Sample, sample_tile_blocks, take_sample
from gpukit.engine._tile.run import TileOutcome
from gpukit.engine._tile.source import capture_tile_kernel, is_tile_kernel
from gpukit.hardware import DataSheet

T = TypeVar("T")

# Checks what a launch is given, and returns the kernel and the launch's shape, or raises InvalidLaunch.
Check: TypeAlias = Callable[[], tuple[Executable[Any], Config]]


def launch(
    check: Check, arguments: tuple[Any, ...], warned: dict[Any, Any] | None = None, stream: Any = 0, jitted: Any = None
) -> None:
    """Raises KernelError after a fault. With `warned` to remember in, a launch in a loop warns only once."""
    __tracebackhide__ = True
    kernel, config = _announcing(check)
    staging = _announcing(lambda: Staging(arguments))
    program = _announcing(lambda: kernel.program_for(staging.arguments))
    listener, stream = journal.listener(), as_stream(stream, takes_handle=True)
    staging.copy_in(written_arrays(program), stream)
    listener.launching(journal.Launch(kernel, config, staging.arguments, calling_line(), stream.in_journal, jitted))
    outcome: Outcome = _announcing(lambda: run(program, config, staging.arguments, listener.options))
    sys.stdout.write(outcome.printed)
    listener.launched(outcome)
    for warning in outcome.warnings if listener.issues_warnings else ():
        line = warning.source[-1]
        warnings.warn_explicit(warning.summary, KernelWarning, line.file, line.number, registry=warned)
    buffers = arrays_in(staging.arguments)
    fault = outcome.fault
    if fault and not fault.exception:
        raise queue.failure(_with_limit(fault, outcome, stream), buffers)
    queue.submit(stream, f"`{outcome.kernel_name}`", buffers, lambda: _touches(program, outcome, buffers))
    if fault and fault.exception:  # The program may catch it, so it is no fault.
        stream.finish()
        raise fault.exception(fault.summary)
    staging.copy_back(stream)


def _announcing(step: Callable[[], T]) -> T:
    """Raises a refusal as the caller's fault, with no traceback through the engine."""
    __tracebackhide__ = True
    try:
        return step()
    except (InvalidLaunch, KernelError) as error:
        fault = _fault_of(error)
    raise announced(fault)


def _touches(program: Any, outcome: Outcome, buffers: list[Buffer]) -> Iterator[Touch]:
    has_fence = not isinstance(program, Program) or program.uses(ops.FENCE)  # cuTile's atomics are fences too.
    for footprint in outcome.footprints():
        # A launch on one row of a large array should cost only that row.
        views = [buffer.bounds for buffer in buffers if buffer.allocation is footprint.allocation and buffer.view.size]
        if views:
            first, last = min(start for start, _ in views) // 8, max(stop for _, stop in views) // 8
            where = ByteSet.packed(8 * first, footprint.bits[first : last + 1])
            releases = has_fence and footprint.kind == "atomic"
            yield Touch(footprint.allocation, footprint.kind, where, footprint.name, releases)


def _with_limit(fault: Fault, outcome: Outcome, stream: Stream) -> Fault:
    """A kernel that polls may be waiting for what the host has yet to do or to queue."""
    polled = [each for each in outcome.footprints() if each.kind == "atomic"] if fault.kind == "hang" else []
    if not any(stream.in_journal or each.allocation in mirrors for each in polled):
        return fault
    limit = (
        " If it waits for the host, or for a kernel that is launched later in another stream, this is the engine's "
        "limit: it runs each launch to its end before the host goes on. Nor does a GPU promise to run two kernels at "
        "once, so order them with an event."
    )
    return replace(fault, summary=fault.summary + limit, is_engine_limit=True)


def launch_traced(check: Check, arguments: tuple[Any, ...]) -> Any:
    """Runs on copies of the arrays, unheard by the listener. A fault during the run is in the outcome."""
    try:
        kernel, config = check()
        copies = copies_of(arguments)
        return run(kernel.program_for(copies, traced=True), config, copies, Options(tracing=True))
    except (InvalidLaunch, KernelError) as error:
        raise KernelError(_fault_of(error)) from None


def launch_sampled(check: Check, arguments: tuple[Any, ...], gpu: DataSheet) -> Sample:
    """Runs a few blocks, unheard by the listener, and changes no argument. A fault in one raises KernelError."""
    __tracebackhide__ = True
    try:
        kernel, config = check()
        staged = Staging(arguments).arguments
        return take_sample(kernel.program_for(staged), config, staged, gpu)
    except (InvalidLaunch, KernelError) as error:
        raise KernelError(_fault_of(error)) from None


def _fault_of(error: InvalidLaunch | KernelError) -> Fault:
    if isinstance(error, InvalidLaunch):
        return Fault("invalid-launch", str(error), (calling_line(),), error.is_engine_limit)
    fault = error._fault
    return Fault(fault.kind, fault.summary, (calling_line(),)) if fault.kind == "invalid-launch" else fault


def launch_tiles(stream: Any, grid: Any, kernel: Any, kernel_args: Any, /, **options: bool) -> None:
    """`ct.launch`, on the model."""
    __tracebackhide__ = True
    if unknown := set(options) - {"programmatic_dependent_launch"}:
        raise TypeError(f"`ct.launch` has no option {min(unknown)!r}.")

    def check() -> tuple[TileExecutable, Config]:
        if stream is None or not is_stream(stream):
            raise InvalidLaunch(f"A launch needs a stream first, and is given {stream!r}. The default one is 0.")
        config = grid_of(grid)
        if not isinstance(kernel_args, tuple):
            raise InvalidLaunch("The kernel's arguments go in one tuple: `ct.launch(0, grid, kernel, (a, b, out))`.")
        if any(isinstance(each, np.ndarray) and not buffer_of(each) for each in arrays_in(kernel_args)):
            raise InvalidLaunch(
                "cuTile takes only device arrays, and is given a NumPy array. Use `cuda.to_device` on it."
            )
        return _executable_of(kernel), config

    launch(check, kernel_args, stream=stream)


def trace_tiles(kernel: Any, grid: Any, *arguments: Any) -> TileOutcome:
    """Runs on the model, on copies of the arrays, which may be NumPy's, and tells which block touched which cell."""
    outcome: TileOutcome = launch_traced(lambda: (_executable_of(kernel), grid_of(grid)), arguments)
    return outcome


def grid_of(grid: Any) -> Config:
    """The block is given as one thread, since cuTile's compiler chooses the real number."""
    if not isinstance(grid, tuple):
        raise InvalidLaunch(f"The grid must be a tuple, such as `(blocks,)`, and this is {grid!r}.")
    if not all(isinstance(extent, int) and extent > 0 for extent in grid):
        raise InvalidLaunch(
            f"A grid is counted in plain Python integers, at least one each way, and this is {grid!r}. "
            "`ct.cdiv(n, tile)` divides and rounds up."
        )
    return configure(grid or 1, 1)


_tile_executables: "weakref.WeakKeyDictionary[Any, TileExecutable]" = weakref.WeakKeyDictionary()


def _executable_of(kernel: Any) -> TileExecutable:
    if not is_tile_kernel(kernel):
        name = getattr(kernel, "__name__", type(kernel).__name__)
        raise InvalidLaunch(f"`{name}` is not a tile kernel. Put `@ct.kernel` above its `def`.")
    if kernel not in _tile_executables:
        weak = weakref.ref(kernel)
        _tile_executables[kernel] = TileExecutable(lambda: capture_tile_kernel(weak()))
    return _tile_executables[kernel]


def sample_tiles(kernel: Any, grid: Any, *arguments: Any) -> tuple[str, Config, Account]:
    """The kernel's name, the launch's shape and its whole account, from a few blocks. It changes no argument."""
    try:
        config, staged = grid_of(grid), copies_of(arguments)
        program = _executable_of(kernel).program_for(staged)
        return program.name, config, sample_tile_blocks(program, config, staged)
    except (InvalidLaunch, KernelError) as error:
        raise KernelError(_fault_of(error)) from None
