"""The attention ladder: one file for each rung, in the order in which the course climbs them."""

from typing import Any

import numpy as np

from gpukit import backend, ptx
from gpukit.errors import GpukitError
from gpukit.kernels._launch import Launch
from gpukit.kernels._rung import Rung
from gpukit.kernels.attention_ladder._operands import HEAD_SIZES, STORED_AS, checked, packed


class AttentionRung(Rung):
    """Its module has `prepare(q, k, v, out, causal, dtype)`, and for numba `build(dtype, head_size, causal)`.

    `prepare` gets contiguous, aligned arrays of shape (heads, length, head size), with 1 to 65,535 heads and under 2³¹
    elements. `dtype` is "f16", or "bf16" for arrays of uint16.
    """

    def __repr__(self) -> str:
        return f"attention_rung({self.name!r})"

    def __call__(self, q: Any, k: Any, v: Any, out: Any, causal: bool = False) -> None:
        """Launches out = softmax(q @ kᵀ / √head size) @ v, for each head."""
        self.prepare(q, k, v, out, causal)()

    def prepare(self, q: Any, k: Any, v: Any, out: Any, causal: bool = False) -> Launch:
        """Allocates any copies, and returns a function that does all the rest of the attention at each call."""
        self._require_support()
        if not isinstance(causal, bool | np.bool_):
            raise GpukitError(f"causal is True or False, not a {type(causal).__name__}. No other mask is supported.")
        operands = checked(q=q, k=k, v=v, out=out)
        return packed(lambda *arrays: self._module.prepare(*arrays, bool(causal), operands[0].dtype), *operands)

    @property
    def kernel(self) -> Any:
        """For FP16 and a head size of 128, with no mask."""
        return self._kernel_for("f16", 128, False)

    def inspect(
        self,
        *,
        compute_capability: tuple[int, int] | None = None,
        dtype: str = "f16",
        head_size: int = 128,
        causal: bool = False,
    ) -> ptx.Listing:
        """The kernel's PTX, registers, spills and SASS."""
        if dtype not in STORED_AS or head_size not in HEAD_SIZES:
            raise GpukitError(f'dtype is "f16" or "bf16" and head_size is 64 or 128, not {dtype!r} and {head_size!r}.')
        capability = self._target(compute_capability)
        examples = (each.view(STORED_AS[dtype]) if _is_f16(each) else each for each in self._example_arguments)
        return ptx.inspect(self._kernel_for(dtype, head_size, causal), *examples, compute_capability=capability)

    @property
    def _example_arguments(self) -> tuple[Any, ...]:
        return getattr(self._module, "EXAMPLE_ARGS", (np.empty((2, 2, 2), np.float16),) * 4)

    def _kernel_for(self, dtype: str, head_size: int, causal: bool) -> Any:
        """Of a rung that has several kernels, the first."""
        built = self._module.kernel if self._is_cutile else self._module.build(dtype, head_size, causal)
        return built[0] if isinstance(built, tuple) else built


def _is_f16(example: Any) -> bool:
    return isinstance(example, np.ndarray) and example.dtype == np.float16


ATTENTION_LADDER = (
    AttentionRung("unfused", "FP16", "attention_ladder._unfused"),
    AttentionRung("online softmax", "FP16", "attention_ladder._online_softmax"),
    AttentionRung("mma", "FP16", "attention_ladder._mma", least_capability=(8, 0)),
    AttentionRung("cuTile", "FP16", "attention_ladder._cutile", least_capability=(8, 0)),
    AttentionRung("wgmma", "FP16", "attention_ladder._wgmma", only_capability=(9, 0)),
    AttentionRung("overlapped", "FP16", "attention_ladder._overlapped", only_capability=(9, 0)),
    AttentionRung("persistent", "FP16", "attention_ladder._persistent", only_capability=(9, 0)),
)


def attention_rung(name: str) -> AttentionRung:
    for found in ATTENTION_LADDER:
        if found.name == name:
            return found
    names = ", ".join(found.name for found in ATTENTION_LADDER)
    raise GpukitError(f"There is no attention rung {name!r}. The rungs are: {names}.")


def best_rung() -> AttentionRung:
    """The highest numba rung that can run here."""
    gpu = backend.gpu()
    capability = gpu.compute_capability if gpu else None
    return [found for found in ATTENTION_LADDER if not (found._is_cutile or found.unmet_need(capability))][-1]


def attention(q: Any, k: Any, v: Any, out: Any, *, causal: bool = False) -> None:
    """Launches out = softmax(q @ kᵀ / √head size) @ v, with the fastest numba rung that this GPU can run.

    All four are FP16 or BF16 device arrays of one shape, (batch, heads, length, head size), with a head size of 64 or
    128. With `causal`, a query sees only the keys up to its own position.
    """
    best_rung()(q, k, v, out, causal)
