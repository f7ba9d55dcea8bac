"""Times of kernels beside a baseline: measured on this machine's GPU, or recorded on another."""

from gpukit.bench._attention import ATTENTION_RECORDING, LENGTHS, measure_attention, recorded_attention
from gpukit.bench._attention_results import AttentionMeasurement, AttentionResults
from gpukit.bench._cupti import LaunchedKernel, launched_kernels
from gpukit.bench._isolated import copied_to_device, time_isolated
from gpukit.bench._matmul import LADDER_RECORDING, MATMUL, SIZES, Matmul, float64_product, measure, recorded
from gpukit.bench._recording import Measured, Provenance, Recording
from gpukit.bench._results import Measurement, Results, Shape, size_label
from gpukit.bench._timing import require_gpu, time_in_turns
from gpukit.bench._workload import Problem, Workload, preparing

__all__ = [
    "ATTENTION_RECORDING",
    "LADDER_RECORDING",
    "LENGTHS",
    "MATMUL",
    "SIZES",
    "AttentionMeasurement",
    "AttentionResults",
    "LaunchedKernel",
    "Matmul",
    "Measured",
    "Measurement",
    "Problem",
    "Provenance",
    "Recording",
    "Results",
    "Shape",
    "Workload",
    "copied_to_device",
    "float64_product",
    "launched_kernels",
    "measure",
    "measure_attention",
    "preparing",
    "recorded",
    "recorded_attention",
    "require_gpu",
    "size_label",
    "time_in_turns",
    "time_isolated",
]
