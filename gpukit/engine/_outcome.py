"""How a launch is to be run, and what came of it. Both front ends take the one and give the other."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gpukit.engine._account import Account
from gpukit.engine._config import MODELLED_GPU, Config
from gpukit.engine._faults import Fault, Finding, Line
from gpukit.engine._memory import Allocation, Buffer
from gpukit.errors import GpukitError
from gpukit.hardware import DataSheet

DEFAULT_MOST_STEPS = 100_000_000
MOST_PRINTED_CHARACTERS = 2**20  # as much as a GPU's buffer holds


@dataclass(frozen=True)
class Options:
    checking: bool = True
    tracing: bool = False
    shows_progress: bool = False
    most_steps: int | None = None  # in which no block finishes
    spoils_undefined: bool = False  # A shuffle from an absent lane gets NaN or -1, since 0 could pass for right.
    blocks: tuple[int, ...] | None = None  # Only these run, and they see the whole grid's size.
    reverse: bool = False  # Blocks, warps and lanes go in the opposite order.
    shuffle: int = 0  # With `reverse`, the seed from which warps and lanes are held back at random.
    together: bool = False  # As many blocks are resident as the GPU holds, and they take turns.
    sampling: bool = False  # Arguments stay as they are, and each warp has counts of its own.
    gpu: DataSheet = MODELLED_GPU  # which decides how many blocks can be resident at once


@dataclass(frozen=True)
class Footprint:
    """The bytes of one allocation that a launch touched in one way."""

    allocation: Allocation
    name: str  # the array's, in the kernel
    kind: Literal["load", "store", "atomic"]
    bits: NDArray[np.uint8]  # one for each byte, as `np.packbits(..., bitorder="little")` packs them
    lines: tuple[Line, ...]  # those that touched it in that way


@dataclass(kw_only=True)
class Outcome(ABC):
    kernel_name: str
    config: Config
    arrays: dict[str, Buffer]  # the array arguments in order, by their names in the kernel
    shared_bytes: int = 0  # that the kernel declares
    fault: Fault | None = None
    warnings: list[Finding] = field(default_factory=list)
    printed: str = ""
    depends_on_order: bool = False  # The opposite order of threads may give another result.

    @property
    @abstractmethod
    def account(self) -> Account:
        """Drawn up when it is first asked for, since most launches are never asked."""

    @abstractmethod
    def footprints(self) -> list[Footprint]:
        """What the launch did to global memory, which work in another stream may race with."""


def step_limit(options: Options) -> int:
    """How many steps may pass in which no block finishes."""
    if options.most_steps:
        return options.most_steps
    text = os.environ.get("GPUKIT_MAX_STEPS", "").strip() or str(DEFAULT_MOST_STEPS)
    if not text.replace("_", "").isdecimal() or not int(text.replace("_", "")):
        raise GpukitError(
            f"GPUKIT_MAX_STEPS must be a positive whole number, such as {DEFAULT_MOST_STEPS}, not {text!r}."
        )
    return int(text.replace("_", ""))
