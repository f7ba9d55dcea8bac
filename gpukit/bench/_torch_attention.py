"""cuDNN's attention and FlashAttention-2, as PyTorch calls them."""

import warnings
from typing import Any

import numpy as np

from gpukit.bench._attention_results import CUDNN, FLASH_ATTENTION

LIBRARIES = {CUDNN: "CUDNN_ATTENTION", FLASH_ATTENTION: "FLASH_ATTENTION"}


def unmet_need(name: str, dtype_name: str, head_size: int, length: int) -> str | None:
    """Found by trying, since it depends on the GPU, on PyTorch's build and on the shape."""
    try:
        import torch
    except (ImportError, OSError):
        return "needs PyTorch with CUDA, which is not installed"
    if not torch.cuda.is_available():
        return "needs PyTorch with CUDA, and the PyTorch here cannot use this GPU"
    try:
        with warnings.catch_warnings(action="ignore"):  # PyTorch warns of each back end that it passes over.
            q = torch.zeros(1, 1, length, head_size, dtype=getattr(torch, dtype_name), device="cuda")
            _attend(name, q, q, q, False)
    except (RuntimeError, AttributeError):
        return f"needs a GPU and a PyTorch on which it takes {dtype_name} at length {length}"
    return None


def versions() -> dict[str, str]:
    import torch

    number = torch.backends.cudnn.version()
    cudnn = {CUDNN: f"{number // 10000}.{number // 100 % 100}.{number % 100}"} if number else {}
    return {"PyTorch": str(torch.__version__), **cudnn}


class LibraryLaunch:
    """PyTorch returns a new tensor, so only the launch that is verified pays for a copy to the output."""

    def __init__(self, name: str, q: Any, k: Any, v: Any, out: Any, causal: bool) -> None:
        import torch

        self._name, self._causal = name, causal
        *self._inputs, self._out = (
            torch.as_tensor(array.view(np.int16), device="cuda").view(getattr(torch, array.dtype.name))
            for array in (q, k, v, out)
        )

    def __call__(self) -> Any:
        q, k, v = self._inputs
        return _attend(self._name, q, k, v, self._causal)

    def into_output(self) -> None:
        self._out.copy_(self())


def _attend(name: str, q: Any, k: Any, v: Any, causal: bool) -> Any:
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.nn.functional import scaled_dot_product_attention

    with sdpa_kernel(getattr(SDPBackend, LIBRARIES[name])):
        return scaled_dot_product_attention(q, k, v, is_causal=causal)
