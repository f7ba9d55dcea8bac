"""The times of attention's kernels as plain data, which `gpukit bench attention --json` writes."""

import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tabulate import tabulate

from gpukit.bench._recording import Measured, Provenance, as_json, load_json
from gpukit.bench._results import in_sentences
from gpukit.bench._timing import Timing
from gpukit.errors import GpukitError

FORMAT = 1
CUDNN, FLASH_ATTENTION = "cuDNN", "FlashAttention-2"


def case_label(length: int, causal: bool) -> str:
    return f"{'causal ' if causal else ''}{length}"


@dataclass(frozen=True)
class AttentionMeasurement:
    name: str
    length: int
    causal: bool
    median_ms: float
    spread: float
    error: float  # ‖out − exact‖ / ‖exact‖, over the rows that were compared with float64.
    flops: int

    @property
    def timing(self) -> Timing:
        return Timing(self.median_ms, self.spread)

    @property
    def tflops(self) -> float:
        return self.flops / self.median_ms / 1e9


@dataclass(frozen=True)
class AttentionResults(Measured):
    """Times of kernels, and of "cuDNN" and "FlashAttention-2" unless they are among the skipped."""

    precision: str
    head_size: int
    heads: int
    tokens: int  # The batch is as many sequences as fit in this, and at least one.
    measurements: tuple[AttentionMeasurement, ...]
    skipped: dict[str, str]
    provenance: Provenance
    measured_here: bool

    @property
    def left_out(self) -> str:
        return in_sentences(self.skipped)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(found.name for found in self.measurements))

    @property
    def lengths(self) -> list[int]:
        return list(dict.fromkeys(found.length for found in self.measurements))

    @property
    def cases(self) -> list[tuple[int, bool]]:
        return list(dict.fromkeys((found.length, found.causal) for found in self.measurements))

    def get(self, name: str, length: int, causal: bool = False) -> AttentionMeasurement:
        for found in self.measurements:
            if (found.name, found.length, found.causal) == (name, length, causal):
                return found
        if name in self.skipped:
            raise GpukitError(f"{name} was not measured: it {self.skipped[name]}.")
        raise GpukitError(
            f"There is no result for {name!r} at length {length!r}, with causal={causal!r}. There are results for "
            f"{', '.join(self.names)} at {', '.join(map(str, self.lengths))}."
        )

    def share_of_cudnn(self, name: str, length: int, causal: bool = False) -> float:
        """Speed as a fraction of cuDNN's in the same run."""
        return self.get(name, length, causal).tflops / self.get(CUDNN, length, causal).tflops

    def mean_share(self, name: str) -> float:
        """The geometric mean of its shares of cuDNN's speed."""
        return statistics.geometric_mean(self.share_of_cudnn(name, *case) for case in self.cases)

    def least_share(self, name: str) -> float:
        return min(self.share_of_cudnn(name, *case) for case in self.cases)

    def to_json(self) -> str:
        return as_json(self, FORMAT)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Reads a file that `gpukit bench attention --json` wrote."""
        return load_json(path, cls, FORMAT, writer="`gpukit bench attention --json`")

    def __str__(self) -> str:
        """A Markdown table, which reads well in a terminal too."""
        has_cudnn = CUDNN in self.names
        headers = [
            "TFLOP/s (of cuDNN), by length" if has_cudnn else "TFLOP/s, by length",
            *(case_label(*case) for case in self.cases),
            "geometric mean",
            *["least"] * has_cudnn,
        ]
        rows = [self._row(name, has_cudnn) for name in self.names]
        alignment = ["left", *["right"] * (len(headers) - 1)] if rows else None
        table = tabulate(rows, headers, "pipe", colalign=alignment, disable_numparse=True)
        setting = (
            f"{self.precision}, with {self.heads} heads of size {self.head_size}, "
            f"and as many sequences as fit in {self.tokens:,} tokens."
        )
        notes = [f"Skipped {name}: it {need}." for name, need in self.skipped.items()]
        origin = f"{'Measured here' if self.measured_here else 'Recorded'} on {self.provenance}."
        return "\n".join([table, "", setting, *notes, origin])

    def _row(self, name: str, has_cudnn: bool) -> list[str]:
        speeds = [self.get(name, *case).tflops for case in self.cases]
        cells = [f"{speed:.1f}" for speed in (*speeds, statistics.geometric_mean(speeds))]
        if not has_cudnn:
            return [name, *cells]
        shares = *(self.share_of_cudnn(name, *case) for case in self.cases), self.mean_share(name)
        cells = [f"{cell} ({share:.1%})" for cell, share in zip(cells, shares, strict=True)]
        return [name, *cells, f"{self.least_share(name):.1%}"]
