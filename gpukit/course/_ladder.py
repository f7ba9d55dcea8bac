"""A learner's matrix products at full size, and the chart that puts them beside gpukit's ladder and cuBLAS."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from gpukit import backend
from gpukit.bench import Results
from gpukit.course._times import Launch, Timer, flaw_in
from gpukit.draw import LABELLED, LEGEND_BELOW, as_predicted, axis, figure, rows_axis
from gpukit.draw.colours import BLUE, GREEN, ORANGE, SKY
from gpukit.kernels import DTYPES
from gpukit.prediction import Prediction

MIXED_RATIO = " A hatched bar is a predicted speed divided by naive's recorded one."

_COLOURS = {"gpukit's, FP32": SKY, "gpukit's, FP16 on Tensor Cores": BLUE, "cuBLAS": GREEN, "yours": ORANGE}


@dataclass(frozen=True)
class Tiling:
    """How a kernel(a, b, c) is launched. Its inputs have this precision, and `c` is float32."""

    precision: str
    tile: tuple[int, int]  # The rows and columns of c that a block makes.
    block: int | tuple[int, int]

    @classmethod
    def of_threads(cls, side: int) -> "Tiling":
        """In FP32, with a thread for each entry of a square tile."""
        return cls("FP32", (side, side), (side, side))

    def launch(self, kernel: Any, size: int) -> Launch:
        return Launch(kernel, (size // self.tile[1], size // self.tile[0]), self.block)

    def flaw(self, kernel: Any) -> str:
        """What goes wrong in a small product, if anything."""
        (rows, cols), depth, rng = self.tile, 5 * max(self.tile), np.random.default_rng(0)
        shapes = (2 * rows, depth), (depth, 2 * cols)
        a, b = (rng.integers(-3, 4, shape).astype(DTYPES[self.precision]) for shape in shapes)
        return flaw_in(Launch(kernel, (2, 2), self.block), a, b, expected=a.astype(np.float32) @ b)

    def predict(self, kernel: Any, size: int) -> Prediction:
        return product_timer(size, self.precision).predicted({size: self.launch(kernel, size)}).predictions[size]


def product_timer(size: int, precision: str = "FP32") -> Timer:
    inputs = np.zeros((2, size, size), DTYPES[precision])
    if backend.gpu():  # It multiplies zeros faster. The model does not, and untouched zeros take no memory.
        inputs[:] = 2 * np.random.default_rng(0).random(inputs.shape, np.float32) - 1
    return Timer(*inputs, np.zeros((size, size), np.float32))


def product_tflops(size: int, seconds: float) -> float:
    return 2 * size**3 / seconds / 1e12


@dataclass(frozen=True)
class Bar:
    name: str  # The learner's begin with "your".
    precision: str
    seconds: float
    prediction: Prediction | None = None

    @property
    def group(self) -> str:
        if self.name.startswith(("your", "cuBLAS")):
            return "yours" if self.name.startswith("your") else "cuBLAS"
        return "gpukit's, FP32" if self.precision == "FP32" else "gpukit's, FP16 on Tensor Cores"


def bars_of(results: Results, size: int, predicted: Mapping[str, tuple[str, Prediction]]) -> dict[str, Bar]:
    """By name. `predicted` has a precision and a prediction for each name."""
    found = [results.get(name, size) for name in results.names if not name.startswith("matmul ")]  # It is no rung.
    bars = [Bar(each.name, each.precision, each.median_ms / 1e3) for each in found]
    bars += [Bar(name, precision, each.seconds, each) for name, (precision, each) in predicted.items() if each.seconds]
    return {bar.name: bar for bar in bars}


def ladder_chart(title: str, source: str, size: int, bars: Sequence[Bar], *, log: bool = False) -> go.Figure:
    """Each against the first. `source` is that of the bars that are not predicted."""
    gains = {bar.name: bars[0].seconds / bar.seconds for bar in bars}
    cublas = {bar.precision: bar.seconds for bar in bars if bar.group == "cuBLAS"}

    def label(bar: Bar) -> str:
        gain = gains[bar.name]
        return f"{gain:,.{int(gain < 10)}f}×  ({product_tflops(size, bar.seconds):.1f} TFLOP/s)"

    def hover(bar: Bar) -> str:
        share = f", {cublas[bar.precision] / bar.seconds:.1%} of cuBLAS" if bar.precision in cublas else ""
        return f"{bar.name}: {1e3 * bar.seconds:.2f} ms{share} in {bar.precision}"

    traces: list[dict[str, Any]] = []
    for group, colour in _COLOURS.items():
        if members := [bar for bar in bars if bar.group == group]:
            series = LABELLED | {
                "orientation": "h",
                "name": group,
                "y": [bar.name for bar in members],
                "x": [gains[bar.name] for bar in members],
                "text": list(map(label, members)),
                "marker": {"color": colour},
                "customdata": list(map(hover, members)),
                "hovertemplate": "%{customdata}<extra></extra>",
            }
            if prediction := members[0].prediction:
                source = f"Solid: {source}. Hatched: {prediction.source}"
            traces += as_predicted(series, prediction) if prediction else [series]
    scale: dict[str, Any] = {"range": [0, 1.4 * max(gains.values())]}
    if log:
        low, high = math.log10(min(gains.values())) - 0.2, math.log10(max(gains.values()))
        scale = {"range": [low, high + 0.48 * (high - low)], "type": "log", "dtick": 1}
    return figure(
        f"{title}, N = {size}",
        source,
        traces,
        height=200 + 32 * len(bars),
        showlegend=True,
        legend=LEGEND_BELOW,
        barmode="overlay",
        xaxis=axis(f"speed-up over {bars[0].name} (×)", **scale),
        yaxis=rows_axis(categoryorder="array", categoryarray=list(gains)),
    )
