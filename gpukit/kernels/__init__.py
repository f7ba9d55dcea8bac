"""Ladders of kernels, each a folder with one file for each rung. docs/ladder.md and docs/attention.md describe them."""

from gpukit.kernels._launch import Launch, launcher
from gpukit.kernels._rung import DTYPES, Rung
from gpukit.kernels._steps import add_mma, clear, put_four, step
from gpukit.kernels._tuned import matmul, prepare_matmul
from gpukit.kernels.attention_ladder import ATTENTION_LADDER, HEAD_SIZES, AttentionRung, attention, attention_rung
from gpukit.kernels.matmul_ladder import LADDER, MatmulRung, rung

__all__ = [
    "ATTENTION_LADDER",
    "DTYPES",
    "HEAD_SIZES",
    "LADDER",
    "AttentionRung",
    "Launch",
    "MatmulRung",
    "Rung",
    "add_mma",
    "attention",
    "attention_rung",
    "clear",
    "launcher",
    "matmul",
    "prepare_matmul",
    "put_four",
    "rung",
    "step",
]
