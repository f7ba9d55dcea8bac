"""`cuda.jit`, the kernels that it makes, and the names that only those can use."""

import functools
import numbers
import types
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpukit.engine._capture import Source, capture_kernel, is_jitted
from gpukit.engine._compiler.kernel import compile_kernel, declared_type
from gpukit.engine._config import Config, InvalidLaunch, configure
from gpukit.engine._executable import Executable
from gpukit.engine._faults import Fault, KernelError
from gpukit.engine._host.journal import announced, calling_line
from gpukit.engine._host.launch import launch, launch_sampled, launch_traced
from gpukit.engine._host.staging import Staging
from gpukit.engine._host.streams import default_stream, is_stream
from gpukit.engine._launch.arguments import type_of
from gpukit.engine._launch.state import resident_blocks
from gpukit.engine._numba_types import parse_signature, signatures_of
from gpukit.engine._sampling.sample import Sample
from gpukit.engine._trace import Trace
from gpukit.hardware import DataSheet

_OPTIONS = {
    *("device", "inline", "forceinline", "link", "debug", "opt", "lineinfo", "cache", "launch_bounds", "lto"),
    *("shared_memory_carveout", "fastmath", "max_registers", "extensions", "abi"),
}
_FORALL_BLOCK = 1024


def jit(func_or_sig: Any = None, device: bool = False, **options: Any) -> Any:
    if unknown := set(options) - _OPTIONS:
        raise TypeError(f"`cuda.jit` has no option {sorted(unknown)[0]!r}. It has {', '.join(sorted(_OPTIONS))}.")
    options["device"] = device
    if isinstance(func_or_sig, types.FunctionType) or is_jitted(func_or_sig):
        return Kernel(getattr(func_or_sig, "py_func", func_or_sig), [], options)
    given = [] if func_or_sig is None else func_or_sig if isinstance(func_or_sig, list) else [func_or_sig]
    signatures = [parse_signature(signature) for signature in given]
    if not device and any(signature["result"] for signature in signatures):
        summary = "A kernel cannot return a value, so its signature must start with `void`."
        raise KernelError(Fault("compile-error", summary, (calling_line(),)))
    return lambda given: _compiled_at_once(Kernel(given.py_func if is_jitted(given) else given, signatures, options))


def _compiled_at_once(function: "Kernel") -> "Kernel":
    """numba compiles for a signature where it is given, so a mistake shows there. A limit waits for a launch."""

    def caller(*arguments: Any) -> None:
        function(*arguments)

    kernel = Kernel(caller, [], {}) if function.targetoptions["device"] else function
    for signature in function._gpukit_signatures:
        if all(signature["arguments"]):
            try:
                types = tuple(map(declared_type, signature["arguments"]))
                compile_kernel(kernel._source(), (*types, *map(type_of, Staging(kernel._globals()).arguments)))
            except KernelError as error:
                if not error._fault.is_engine_limit:
                    raise KernelError(replace(error._fault, kind="compile-error")) from None
    return function


def capture_with_options(kernel: Any, device_arrays: dict[str, Any] | None = None) -> Source:
    """The kernel as data, with those options of `cuda.jit` that change its time."""
    given = getattr(kernel, "targetoptions", {})
    options = {name: np.asarray(given[name]).tolist() for name in ("launch_bounds", "max_registers") if given.get(name)}
    return capture_kernel(kernel, device_arrays) | {"options": options | {"fastmath": bool(given.get("fastmath"))}}


class Kernel:
    """A kernel or a device function."""

    def __init__(self, function: Callable[..., Any], signatures: list[Any], options: dict[str, Any]) -> None:
        if not isinstance(function, types.FunctionType):
            raise TypeError(
                f"Only a function written in Python can be compiled for the GPU, and {function!r} is not one."
            )
        functools.update_wrapper(self, function, updated=())
        self.py_func, self.targetoptions = function, options
        self._gpukit_signatures = signatures
        self._gpukit_shared_limit = 0
        self._warned: dict[Any, Any] = {}  # so that a launch in a loop warns once
        if options.get("device"):
            self._gpukit_globals: dict[str, Any] = {}
        self._device_arrays: dict[str, Any] = {}  # among its globals
        self._frozen: Source | None = None
        self._executable = Executable(self._source)
        if signatures and not options.get("device"):  # numba compiles it at once, and so reads the globals now.
            self._frozen = self._source()

    def _source(self) -> Source:
        if self._frozen:
            return self._frozen
        found: dict[str, Any] = {}
        source = capture_with_options(self, found)
        if not self._executable.programs:
            self._device_arrays = found
        # The arrays stay those of the first compile.
        return source if list(found) == list(self._device_arrays) else self._executable.first_source

    def _globals(self) -> tuple[Any, ...]:
        """What a launch passes after its arguments: the device arrays that the kernel has as globals, if any."""
        if not self._executable.programs:
            with suppress(KernelError):  # The launch will meet it again, and report it.
                self._source()
        return (tuple(self._device_arrays.values()),) if self._device_arrays else ()

    def __repr__(self) -> str:
        return f"<kernel {self.py_func.__name__}, on the CPU engine>"

    def __getitem__(self, config: Any) -> "Configured":
        if not isinstance(config, tuple) or len(config) not in (2, 3, 4):
            raise _invalid(self._how_to_call())
        return self.configure(*config)

    def configure(self, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: Any = 0) -> "Configured":
        if not is_stream(stream) or (isinstance(stream, numbers.Number) and stream):
            summary = (
                f"The third item of a launch is a stream, not {stream}. A block of several dimensions is a tuple, "
                "and dynamic shared memory comes fourth: `kernel[blocks, threads, 0, bytes]`."
            )
            raise _invalid(summary)
        return Configured(self, griddim, blockdim, sharedmem, stream)

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Callable[..., None]:
        if ntasks < 0:
            raise ValueError(f"`forall` cannot run {ntasks} tasks.")
        threads = tpb or self._most_threads or _FORALL_BLOCK
        return self.configure(-(-ntasks // threads), threads, stream, sharedmem) if ntasks else lambda *args: None

    def __call__(self, *args: Any, **keywords: Any) -> None:
        raise _invalid(self._how_to_call())

    def _how_to_call(self) -> str:
        name = self.py_func.__name__
        if self.targetoptions.get("device"):
            return (
                f"`{name}` is a device function, which only a kernel can call. To try it here, call `{name}.py_func`."
            )
        return f"A launch needs a grid and a block, in square brackets: `{name}[blocks, threads_per_block](...)`."

    def specialize(self, *args: Any) -> "Kernel":
        self._executable.program_for(Staging(args + self._globals()).arguments)
        return self

    @property
    def overloads(self) -> dict[Any, "Kernel"]:
        """numba has an entry for each set of types. Programs take one, to ask how many blocks can cooperate."""
        return defaultdict(lambda: self, dict.fromkeys(self.signatures, self))

    @property
    def signatures(self) -> list[Any]:
        """One for each set of types that the kernel is compiled for, though not in numba's terms."""
        declared = [str(signature["arguments"]) for signature in self._gpukit_signatures]
        return declared or self._executable.argument_types

    def max_cooperative_grid_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        static = max((program.shared_bytes for program in self._executable.programs), default=0)
        return resident_blocks(configure(1, blockdim).threads_per_block, static + dynsmemsize)

    @property
    def _most_threads(self) -> int | None:
        bounds = self.targetoptions.get("launch_bounds")
        return bounds[0] if isinstance(bounds, tuple) else bounds

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("inspect_", "get_")):
            raise AttributeError(f"`{name}` asks about a GPU's compiled code, and the CPU engine has none.")
        raise AttributeError(f"A kernel has no `{name}` on the CPU engine.")


@dataclass(frozen=True)
class Configured:
    kernel: Kernel
    grid: Any
    block: Any
    shared_bytes: Any
    stream: Any = 0

    def __call__(self, *args: Any, **keywords: Any) -> None:
        __tracebackhide__ = True
        kernel = self.kernel
        launch(lambda: self.checked(keywords), args + kernel._globals(), kernel._warned, self.stream, kernel)
        if kernel.targetoptions.get("debug"):  # numba fetches the launch's exception, if it has one.
            default_stream().finish()

    def __repr__(self) -> str:
        return f"<{self._text}, which is launched when it is called: {self._text}(arguments)>"

    def __getitem__(self, _: Any) -> None:
        raise _invalid(f"A launch's arguments go in round brackets: `{self._text}(arguments)`.")

    @property
    def _text(self) -> str:
        return f"{self.kernel.py_func.__name__}[{self.grid}, {self.block}]"

    def checked(self, keywords: Iterable[str] = ()) -> tuple[Executable, Config]:
        for keyword in keywords:
            raise InvalidLaunch(f"A kernel takes its arguments by position, not as `{keyword}=`.")
        config = configure(self.grid, self.block, self.shared_bytes, self.kernel._gpukit_shared_limit)
        if self.kernel.targetoptions.get("device"):
            raise InvalidLaunch(self.kernel._how_to_call())
        if (most := self.kernel._most_threads) and config.threads_per_block > most:
            raise InvalidLaunch(f"The block has {config.threads_per_block} threads, and `launch_bounds` allows {most}.")
        return self.kernel._executable, config


class DeviceOnly:
    """A name such as `cuda.grid`, which means something only inside a kernel."""

    def __init__(self, name: str) -> None:
        self.__gpukit_builtin__ = name

    def __getattr__(self, attribute: str) -> "DeviceOnly":
        if attribute.startswith("_") or attribute in ("py_func", "copy_to_host"):
            raise AttributeError(attribute)
        return DeviceOnly(f"{self.__gpukit_builtin__}.{attribute}")

    def _refuse(self, *args: Any, **keywords: Any) -> Any:
        raise TypeError(f"`{self.__gpukit_builtin__}` works only inside a kernel. Is `@cuda.jit` above the function?")

    __call__ = __index__ = __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _refuse
    __floordiv__ = __mod__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse

    def __repr__(self) -> str:
        return f"<{self.__gpukit_builtin__}, which has a value only inside a kernel>"


def _invalid(summary: str) -> KernelError:
    return announced(Fault("invalid-launch", summary, (calling_line(),)))


_twins: "weakref.WeakKeyDictionary[Any, Kernel]" = weakref.WeakKeyDictionary()


def as_kernel(kernel: Any) -> Kernel:
    """The engine's kernel, given that or one of numba's."""
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, Configured) or kernel is None:
        raise TypeError(
            "This is not a kernel. Give its name alone, with no brackets: `trace(kernel, grid, block, ...)`."
        )
    if not is_jitted(kernel):
        if hasattr(kernel, "_pyfunc"):
            raise TypeError("This is a cuTile kernel, and `trace` takes one of numba.cuda's. `show.tiles` draws it.")
        raise TypeError(f"{getattr(kernel, '__name__', kernel)!r} is not a kernel. Put `@cuda.jit` above its `def`.")
    if kernel not in _twins:
        _twins[kernel] = Kernel(kernel.py_func, signatures_of(kernel), dict(kernel.targetoptions))
    return _twins[kernel]


def trace(kernel: Any, grid: Any, block: Any, *arguments: Any, shared_bytes: int = 0) -> Trace:
    """Runs `kernel[grid, block](*arguments)` on the engine, on copies of the arrays, and returns what happened.

    A fault during the run is in the trace's `fault`. A kernel that cannot compile or start raises KernelError.
    """
    kernel = as_kernel(kernel)
    return Trace(launch_traced(Configured(kernel, grid, block, shared_bytes).checked, arguments + kernel._globals()))


def sample(kernel: Any, grid: Any, block: Any, *arguments: Any, shared_bytes: int, gpu: DataSheet) -> Sample:
    """Like `trace`, but for a launch of any size, of which it runs a few blocks."""
    __tracebackhide__ = True
    kernel = as_kernel(kernel)
    return launch_sampled(Configured(kernel, grid, block, shared_bytes).checked, arguments + kernel._globals(), gpu)
