"""Instructions of compute capability 9.0: clusters, `mbarrier`, TMA and `wgmma`. docs/hopper.md describes them."""

from gpukit.ptx._barriers import (
    cluster_size,
    cluster_sync,
    mbarrier_arrive,
    mbarrier_expect,
    mbarrier_init,
    mbarrier_wait,
)
from gpukit.ptx._fragments import stmatrix
from gpukit.ptx._tma import (
    TensorMap,
    fence_async,
    tensor_map,
    tensor_map_acquire,
    tma_load,
    tma_load_3d,
    tma_load_multicast,
    tma_store,
    tma_store_3d,
    tma_store_wait,
)
from gpukit.ptx._wgmma import (
    claim_registers,
    release_registers,
    wgmma,
    wgmma_commit,
    wgmma_descriptor,
    wgmma_f16,
    wgmma_fence,
    wgmma_wait,
)

__all__ = [
    "TensorMap",
    "claim_registers",
    "cluster_size",
    "cluster_sync",
    "fence_async",
    "mbarrier_arrive",
    "mbarrier_expect",
    "mbarrier_init",
    "mbarrier_wait",
    "release_registers",
    "stmatrix",
    "tensor_map",
    "tensor_map_acquire",
    "tma_load",
    "tma_load_3d",
    "tma_load_multicast",
    "tma_store",
    "tma_store_3d",
    "tma_store_wait",
    "wgmma",
    "wgmma_commit",
    "wgmma_descriptor",
    "wgmma_f16",
    "wgmma_fence",
    "wgmma_wait",
]
