"""Ladders of kernels, each a folder with one file for each rung. docs/ladder.md describes matmul's."""

from gpukit.kernels._launch import Launch, launcher
from gpukit.kernels._rung import DTYPES, Rung
from gpukit.kernels._steps import add_mma, clear, put_four, step
from gpukit.kernels.matmul_ladder import LADDER, MatmulRung, rung

__all__ = [
    "DTYPES",
    "LADDER",
    "Launch",
    "MatmulRung",
    "Rung",
    "add_mma",
    "clear",
    "launcher",
    "put_four",
    "rung",
    "step",
]
