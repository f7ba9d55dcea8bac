"""Compiled kernels on disk: each is found again, and never in another's place."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from gpukit import ptx

CODEGEN = SimpleNamespace(magic_tuple=lambda: (9, 0))


def cache_for(folder, factor, threads=32):
    """That of a new kernel, whose only constant is in a device function in its closure."""
    from numba import cuda

    @cuda.jit(device=True)
    def scaled(x):
        return factor * x

    @cuda.jit(launch_bounds=threads)
    def kernel(x):
        x[0] = ptx.ex2(scaled(x[0]))

    ptx.cache_in(kernel, folder)
    return kernel._cache


@pytest.mark.compiler
def test_closures_options_and_types_have_a_file_each_and_share_no_index(tmp_path):
    variants = [(2, 32, "float32"), (3, 32, "float32"), (2, 64, "float32"), (2, 32, "float64")]
    for factor, threads, signature in variants:
        cache = cache_for(tmp_path, factor, threads)
        key = cache._index_key(signature, CODEGEN)
        assert cache._cache_file.load(key) is None
        cache._cache_file.save(key, (factor, threads, signature))
    for factor, threads, signature in variants:
        cache = cache_for(tmp_path, factor, threads)
        assert cache._cache_file.load(cache._index_key(signature, CODEGEN)) == (factor, threads, signature)
    assert [path.suffix for path in tmp_path.rglob("*") if path.is_file()] == [".nbc"] * 4


PROGRAM = """
import numpy as np
from gpukit import cuda
from gpukit.kernels.attention_ladder import best_rung

rung = best_rung()
q, out = (cuda.to_device(np.eye(2, 64, dtype=np.float16)) for _ in range(2))
for causal in (False, True):
    rung(q, q, q, out, causal)
    print(len(rung._kernel_for("f16", 64, causal).stats.cache_hits), out[0, 0] == 1)
"""


@pytest.mark.gpu
def test_a_second_run_compiles_no_attention_kernel(tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    runs = [subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True) for _ in range(2)]
    assert [run.split() for run in runs] == [["0", "False", "0", "True"], ["1", "False", "1", "True"]]
