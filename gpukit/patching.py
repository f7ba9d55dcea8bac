"""Every change that gpukit makes to a module that is not its own. Each function imports what it changes."""

import builtins
import ctypes
import importlib
import importlib.abc
import importlib.machinery
import os
import sys
import time
import types
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def replaced(owner: Any, /, **attributes: Any) -> Iterator[None]:
    """Gives a module or a class these attributes for a while."""
    before = {name: vars(owner)[name] for name in attributes.keys() & vars(owner).keys()}
    for name, value in attributes.items():
        setattr(owner, name, value)
    try:
        yield
    finally:
        for name in attributes:
            if name in before:
                setattr(owner, name, before[name])
            else:
                delattr(owner, name)


@contextmanager
def variables_replaced(frame: types.FrameType, change: Callable[[Any], Any]) -> Iterator[None]:
    """For a while, each of a frame's variables has what `change` makes of its value."""
    changes = _rebind(frame, change)
    try:
        yield
    finally:
        _rebind(frame, lambda value: changes.get(id(value), (None, value))[1])


def _rebind(frame: types.FrameType, change: Callable[[Any], Any]) -> dict[int, tuple[Any, Any]]:
    """Changes the values of a frame's variables. Returns each new value and the old one, by the new one's id."""
    new: dict[int, Any] = {}
    changes = {}
    for variables in (frame.f_globals, frame.f_locals):
        for name, value in list(variables.items()):
            if (changed := new.setdefault(id(value), change(value))) is not value:
                variables[name], changes[id(changed)] = changed, (changed, value)
    if changes and sys.version_info < (3, 13):
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
    return changes


def silence_small_grids() -> None:
    """Lessons launch small grids on purpose. numba may have read its settings already, and may read them again."""
    warns = os.environ.setdefault("NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS", "0") != "0"
    importlib.import_module("numba.cuda.dispatcher").config.CUDA_LOW_OCCUPANCY_WARNINGS = warns


def numba_compiling_for(compute_capability: tuple[int, int]) -> AbstractContextManager[None]:
    """numba asks the current GPU what to compile a device function for, even when told the kernel's target."""
    device = types.SimpleNamespace(compute_capability=compute_capability)
    return replaced(importlib.import_module("numba.cuda.dispatcher"), get_current_device=lambda: device)


def numba_caching_in(folder: Path) -> AbstractContextManager[None]:
    return replaced(importlib.import_module("numba.cuda.core.caching").config, CACHE_DIR=str(folder))


@contextmanager
def numba_redirected() -> Iterator[None]:
    """For a while, numba's own kernels launch on the engine, and numba.cuda allocates and copies there."""
    from gpukit.engine import as_kernel, twin

    def on_engine(method: str) -> Any:
        return lambda kernel, *args, **keywords: getattr(as_kernel(kernel), method)(*args, **keywords)

    real = sys.modules.get("numba.cuda", twin)
    with ExitStack() as patches:
        if real is not twin and "numba.cuda.dispatcher" in sys.modules:
            launchers = {name: on_engine(name) for name in ("__getitem__", "configure", "forall")}
            patches.enter_context(replaced(sys.modules["numba.cuda.dispatcher"].CUDADispatcher, **launchers))
            # Kernels stay numba's, so that they can run on the GPU afterwards.
            host_side = {name: getattr(twin, name) for name in twin.__all__ if name != "jit"}
            patches.enter_context(replaced(real, **host_side))
        yield


@contextmanager
def numba_launches_noted() -> Iterator[list[tuple[Any, tuple[Any, ...], tuple[Any, ...]]]]:
    """For a while, each launch on the GPU is also listed: its kernel, what stood in its brackets, and its arguments."""
    dispatcher = importlib.import_module("numba.cuda.dispatcher").CUDADispatcher
    configure, noted = dispatcher.__getitem__, []

    def noting(kernel: Any, config: tuple[Any, ...]) -> Callable[..., None]:
        def launch(*arguments: Any) -> None:
            noted.append((kernel, config, arguments))
            configure(kernel, config)(*arguments)

        return launch

    with replaced(dispatcher, __getitem__=noting):
        yield noted


def replace_numba_cuda() -> None:
    """From now on, importing numba.cuda gives the engine's twin."""
    import numba

    from gpukit.engine import Device, DeviceOnly, twin

    modules: dict[str, Any] = {"": twin, ".random": twin.random, ".types": twin.types}
    for name in ("libdevice", "fp16", "bf16", "cg"):
        modules[f".{name}"] = _module(f"numba.cuda.{name}", __getattr__=DeviceOnly(f"cuda.{name}").__getattr__)
    vars(modules[".bf16"]).update(bfloat16=twin.bfloat16)
    modules["._internal"] = _module("numba.cuda._internal", __path__=[])  # numba-cuda has FP8 nowhere else.
    modules["._internal.cuda_fp8"] = _module("cuda_fp8", __getattr__=DeviceOnly("cuda.fp8").__getattr__)
    device = sys.modules[Device.__module__]
    packages = {
        "cudadrv": {"devicearray": twin.devicearray, "driver": device, "devices": device, "error": device},
        "core": {"errors": numba.core.errors, "config": numba.core.config},
    }
    for name, parts in packages.items():
        vars(twin)[name] = modules[f".{name}"] = _module(f"numba.cuda.{name}", __path__=[], **parts)
        modules |= {f".{name}.{part}": module for part, module in parts.items()}
    vars(twin).update(__path__=[])
    sys.modules.update({f"numba.cuda{name}": module for name, module in modules.items()})
    # numba-cuda's successor has the same kernels and the same host side.
    successor = _module("numba_cuda_mlir", __path__=[], cuda=twin, numba_cuda=twin, types=twin.types)
    sys.modules.update({"numba_cuda_mlir": successor, "numba_cuda_mlir.types": twin.types})
    for package in ("numba_cuda_mlir.cuda", "numba_cuda_mlir.numba_cuda"):
        sys.modules.update({f"{package}{name}": module for name, module in modules.items()})
    sys.meta_path.insert(0, _RealNumbaCudaBlocker())
    numba.cuda = twin
    replace_cuda_ufuncs()


def replace_cuda_ufuncs() -> None:
    """From now on, numba's `vectorize` and `guvectorize` with `target="cuda"` make the engine's ufuncs."""
    from numba.np.ufunc import decorators

    from gpukit.engine import GeneralizedUfunc, Ufunc

    for decorator, kind in ((decorators.Vectorize, Ufunc), (decorators.GUVectorize, GeneralizedUfunc)):
        decorator.target_registry.ondemand.pop("cuda", None)
        decorator.target_registry.update(cuda=kind)


class _RealNumbaCudaBlocker:
    """Keeps the rest of the real numba.cuda out, which cannot work beside the twin."""

    def find_spec(self, name: str, *_: object) -> None:
        if name.startswith(("numba.cuda.", "numba_cuda_mlir.")):
            summary = f"The CPU engine has no `{name}`. Check the spelling; if numba has it, it needs a GPU."
            raise ModuleNotFoundError(summary, name=name)


def replace_cuda_tile(tile: types.ModuleType) -> None:
    """From now on, importing cuda.tile gives `tile`, whether or not NVIDIA's packages are installed."""
    try:
        parent = importlib.import_module("cuda")
    except ImportError:
        parent = sys.modules["cuda"] = _module("cuda", __path__=[])
    vars(parent)["tile"] = sys.modules["cuda.tile"] = tile
    sys.modules["cuda.tile.tune"] = tile.tune


def let_cutile_see_through(name: str) -> None:
    """cuTile takes `ct.static_iter` and its kin as keywords only if `ct` is cuda.tile. Now it may be this module."""
    parser = importlib.import_module("cuda.tile._passes.ast2hir")

    def is_cutile(node: Any, context: Any) -> bool:
        given = context.frozen_globals.get(getattr(node, "id", None))
        return getattr(given, "__name__", None) == name or bool(is_its_own(node, context))

    is_its_own: Any = getattr(parser, "_is_cuda_tile_or_lang_module", None)
    if is_its_own:
        vars(parser).update(_is_cuda_tile_or_lang_module=is_cutile)


def emulate_array_libraries() -> None:
    """From now on, CuPy's arrays and PyTorch's "cuda" tensors lie on the CPU. Neither library is imported for this."""
    sys.meta_path.insert(0, _ArrayLibraryFinder())
    if "torch" in sys.modules:
        _emulate_torch_cuda()


class _ArrayLibraryFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        if name == "torch":
            others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
            if (spec := next(filter(None, others), None)) and spec.loader:
                spec.loader_state, spec.loader = spec.loader, self
            return spec
        if name.partition(".")[0] not in ("cupy", "cupyx"):
            return None
        if name not in _emulation().CUPY_MODULES:
            summary = f"The CuPy of `gpukit run` is a small one over NumPy, and has no `{name}`. That is its limit."
            raise ModuleNotFoundError(summary, name=name)
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: types.ModuleType) -> None:
        if module.__name__ == "torch" and (spec := module.__spec__):
            real = module.__loader__ = spec.loader = spec.loader_state
            real.exec_module(module)
            _emulate_torch_cuda()
            return
        modules = _emulation().CUPY_MODULES
        vars(module).update(modules[module.__name__])
        for name in modules:
            if name.rpartition(".")[0] == module.__name__:
                importlib.import_module(name)


def _emulation() -> Any:
    return importlib.import_module("gpukit.emulation")


def _emulate_torch_cuda() -> None:
    emulation = _emulation()
    for owner, attributes in emulation.torch_changes():
        for name, value in attributes.items():
            setattr(owner, name, value)
    emulation.start_torch()


class Placeholder:
    """Accepts any call, attribute or index. It is true, so that `assert check(...)` holds."""

    __all__ = ()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self

    def __getattr__(self, name: str) -> "Placeholder":
        if name.startswith("_") or name == "py_func":
            raise AttributeError(name)
        return self

    def _itself(self, *_: Any) -> "Placeholder":
        return self

    __getitem__ = __setitem__ = __enter__ = __or__ = __ror__ = _itself

    def __exit__(self, *_: Any) -> None:
        pass

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __mro_entries__(self, bases: Any) -> tuple[()]:
        return ()

    def __repr__(self) -> str:
        return "<something that is not there while grading>"


class _MissingModule(Placeholder):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """As a decorator, or as a progress bar around a loop, it changes nothing."""
        is_wrapping = arguments and (callable(arguments[0]) or isinstance(arguments[0], range | list))
        return arguments[0] if is_wrapping else self


def replace_what_grading_skips() -> None:
    """From now on, figures, hints, benchmarks and sleep do nothing, and `cuda.tile` is the model on every machine."""
    gpukit, nothing = sys.modules["gpukit"], Placeholder()
    show = sys.modules["gpukit.show"] = _module("gpukit.show", __getattr__=nothing.__getattr__)
    vars(gpukit).update(show=show, hint=nothing)
    vars(importlib.import_module("gpukit.bench")).update(measure=nothing)
    vars(time).update(sleep=nothing)
    sys.modules["cuda"] = _module("cuda", __path__=[])
    replace_cuda_tile(importlib.import_module("gpukit.tile"))


def replace_check(check: Callable[..., Any]) -> None:
    vars(sys.modules["gpukit"]).update(check=check)


def replace_missing_modules(is_forgiven: Callable[[types.FrameType, ImportError], bool]) -> None:
    """From now on, an `import` of a module that is not there gives a placeholder, if that frame is forgiven."""
    real_import = builtins.__import__

    def forgiving_import(*arguments: Any, **options: Any) -> Any:
        try:
            return real_import(*arguments, **options)
        except ModuleNotFoundError as error:
            if not is_forgiven(sys._getframe(1), error):
                raise
        return _MissingModule()

    builtins.__import__ = forgiving_import


def _module(name: str, /, **attributes: Any) -> types.ModuleType:
    module = types.ModuleType(name)
    vars(module).update(attributes)
    return module
