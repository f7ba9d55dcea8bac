"""One rung of any ladder: its kernel, its source and what it needs."""

import importlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpukit import backend, ptx
from gpukit.backend import real_cutile
from gpukit.errors import GpukitError
from gpukit.kernels._launch import KernelLaunch

DTYPES: dict[str, np.dtype[Any]] = {"FP32": np.dtype(np.float32), "FP16": np.dtype(np.float16)}


@dataclass(frozen=True)
class Rung(ABC):
    """Its module has a `kernel`, and `prepare(*arrays)`, which returns a launch. It is imported on first use."""

    name: str
    precision: str
    _module_name: str
    least_capability: tuple[int, int] = (0, 0)
    only_capability: tuple[int, int] | None = None

    def __repr__(self) -> str:
        return f"rung({self.name!r})"

    @property
    def kernel(self) -> Any:
        return self._module.kernel

    @property
    def source(self) -> str:
        return (Path(__file__).parent / f"{self._module_name.replace('.', '/')}.py").read_text(encoding="utf-8")

    @property
    @abstractmethod
    def _example_arguments(self) -> tuple[Any, ...]:
        """They give the types that `inspect` compiles for."""

    def _require_support(self) -> None:
        gpu = backend.gpu()
        if need := self.unmet_need(gpu.compute_capability if gpu else None):
            raise GpukitError(f"The {self.name} rung {need}.")

    def launch_on(self, *arrays: Any) -> KernelLaunch:
        """The launch for arrays of round sizes, unchecked, so that its time can be predicted."""
        if self._is_cutile:
            raise GpukitError(f"The {self.name} rung has no numba.cuda kernel that the engine runs.")
        launch: KernelLaunch = self._module.prepare(*arrays)
        return launch

    def unmet_need(self, capability: tuple[int, int] | None) -> str | None:
        """What this rung needs that a GPU of this compute capability lacks. None is the engine, which lacks nothing."""
        if capability is None:
            return None
        return self._hardware_need(capability) or self._library_need()

    def inspect(self, *, compute_capability: tuple[int, int] | None = None) -> ptx.Listing:
        """The kernel's PTX, registers, spills and SASS."""
        capability = self._target(compute_capability)
        return ptx.inspect(self.kernel, *self._example_arguments, compute_capability=capability)

    def _target(self, compute_capability: tuple[int, int] | None) -> tuple[int, int]:
        if self._is_cutile:
            raise GpukitError("The cuTile rung compiles through Tile IR, so it has no PTX to show.")
        capability = ptx.target_capability(compute_capability or self.only_capability)
        if need := self._hardware_need(capability):
            raise GpukitError(f"The {self.name} rung {need}.")
        return capability

    def _hardware_need(self, capability: tuple[int, int]) -> str | None:
        if self.only_capability and capability != self.only_capability:
            return "needs a GPU of compute capability {}.{} exactly, such as an H100".format(*self.only_capability)
        if capability < self.least_capability:
            return "needs a GPU of compute capability {}.{} or later".format(*self.least_capability)
        return None

    def _library_need(self) -> str | None:
        if self._is_cutile and not real_cutile():  # The model must not stand in, or its time would pass for the GPU's.
            return "needs cuda-tile, which gpukit's gpu extra installs, for CUDA 13"
        if self.only_capability and backend.has_compiler() and not ptx.takes_target_suffix():
            return "needs numba-cuda 0.24 or later"
        return None

    @property
    def _is_cutile(self) -> bool:
        return self._module_name.endswith("._cutile")

    @property
    def _module(self) -> Any:
        return importlib.import_module(f"gpukit.kernels.{self._module_name}")
