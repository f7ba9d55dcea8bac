"""A fused kernel beside the launches that it replaces, a running total, and what a large mean does to a variance."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from gpukit import backend
from gpukit.course._cases import Floats
from gpukit.course._times import Launch, Timer, require_right
from gpukit.course.attention._rows import BLOCK, blocks_for
from gpukit.course.attention.fusion import _unfused
from gpukit.course.attention.fusion.exercises import normalised
from gpukit.draw import (
    COUNTED,
    FILL_IT_IN,
    LABELLED,
    LEGEND_BELOW,
    Control,
    Picture,
    axis,
    display_picture,
    explore,
    figure,
    kernel_name,
    panel_title,
    rows_axis,
    time_unit,
)
from gpukit.draw.colours import BLUE, FAINT, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION
from gpukit.engine import Details, KernelError, trace
from gpukit.errors import GpukitError
from gpukit.prediction import duration
from gpukit.words import counted

__all__ = ["cancellation", "fused", "fused_rows", "rescaling"]

_ELEMENTS = 2**25  # An array of them is too large for an H100's L2.
_LENGTHS = (2**10, 2**16, 2**20, 2**22, _ELEMENTS)
_WIDTHS = (128, 512, 2048, 8192)
_THREADS = 512
_SECTOR_BYTES = 32
_ALL = "unfused, in all"
_SCORES = np.array([1, 0.5, 2, 1.5, 1, 3, 2.5, 0.5], np.float32)
_MEANS = (1, 10, 100, 1000, 10_000, 100_000)
_GUIDE = {"color": INK, "width": 1, "dash": "dot"}
_X, _OUT, _FIRST, _SECOND, _LEVELS, _SCALES, _GAIN, _BIAS = range(8)  # a timer's arrays


def _after(kernel: Any, grid: int, block: int, *arguments: Any) -> Callable[[int], NDArray[Any]]:
    """Each array by its position, as a small launch leaves it."""
    name = kernel_name(kernel)
    try:
        run = trace(kernel, grid, block, *arguments)
    except KernelError as error:
        raise GpukitError(f"`{name}` cannot be launched. {error._fault.summary}") from error
    if run.fault:
        raise GpukitError(f"`{name}` has a fault. {run.fault._fault.summary}")
    if not run.counters["global_store_requests"]:
        raise GpukitError(f"`{name}` stores nothing yet. {FILL_IT_IN}")
    return Details(run).array_argument


def _data(*shape: int) -> Floats:
    """A GPU may be quicker or slower on zeros. The model is not, and untouched zeros take no memory."""
    return np.random.default_rng(0).random(shape, np.float32) if backend.gpu() else np.zeros(shape, np.float32)


def fused(kernel: Any, steps: Sequence[Any]) -> None:
    """The bytes and the time of one kernel beside those of the steps that it replaces, with a slider for the length.

    Each takes float32 vectors `x` and `out`, and has a thread for each element. A step's `out` is the next one's `x`.
    """
    if not isinstance(steps, list | tuple) or not steps:
        raise GpukitError("Give the fused kernel, and then a list of the kernels that it replaces.")
    name, names = kernel_name(kernel), [f"{n}. {kernel_name(step)}" for n, step in enumerate(steps, 1)]

    @functools.cache
    def draw(length: int) -> Picture:
        stepwise = x = np.linspace(-4, 4, 2 * _THREADS, dtype=np.float32)
        for step in steps:
            stepwise = _after(step, 2, _THREADS, stepwise, np.zeros_like(x))(1)
        if not np.allclose(_after(kernel, 2, _THREADS, x, np.zeros_like(x))(1), stepwise, atol=1e-5, equal_nan=True):
            raise GpukitError(f"`{name}` does not give the result of its steps, so their times cannot be compared.")
        timer, grid = Timer(_data(length), *np.zeros((2, length), np.float32)), length // _THREADS
        launches = {
            label: Launch(step, grid, _THREADS, takes=(2 - n % 2 if n else 0, 1 + n % 2))
            for n, (label, step) in enumerate(zip(names, steps, strict=True))
        }
        launches[name] = Launch(kernel, grid, _THREADS, takes=(0, 1))
        return _beside(f"{length:,} elements", timer, launches)

    explore([Control("elements", _LENGTHS, _ELEMENTS)], draw)


def row_arrays(x: Floats) -> list[Floats]:
    """In the order of `_X` and the others."""
    rows, width = x.shape
    shapes = (*[x.shape] * 3, rows, rows)
    return [x, *(np.zeros(shape, np.float32) for shape in shapes), *_data(2, width)]


def unfused_steps(exercise: str, rows: int, width: int) -> dict[str, Launch]:
    """No step changes its own input, so each can be repeated by itself."""

    def step(kernel: Any, *takes: int, scalars: tuple[int, ...] = ()) -> Launch:
        return Launch(kernel, blocks_for(rows), BLOCK, scalars, takes)

    if exercise == "online_softmax":
        return {
            "1. max": step(_unfused.row_peaks, _X, _LEVELS),
            "2. subtract": step(_unfused.subtract, _X, _LEVELS, _FIRST),
            "3. exp": step(_unfused.exponentiate, _FIRST, _SECOND),
            "4. sum": step(_unfused.row_sums, _SECOND, _SCALES, scalars=(1,)),
            "5. divide": step(_unfused.divide, _SECOND, _SCALES, _OUT),
        }
    return {
        "1. mean": step(_unfused.row_sums, _X, _LEVELS, scalars=(width,)),
        "2. subtract": step(_unfused.subtract, _X, _LEVELS, _FIRST),
        "3. variance": step(_unfused.row_spreads, _FIRST, _SCALES),
        "4. divide": step(_unfused.divide, _FIRST, _SCALES, _SECOND),
        "5. gain and bias": step(_unfused.gain_and_bias, _SECOND, _GAIN, _BIAS, _OUT),
    }


def fused_rows(kernel: Any) -> None:
    """The bytes and the time of your softmax or layer norm beside those of a kernel for each step, by row length.

    A softmax takes `x` and `out`, and a layer norm `x`, `gain`, `bias` and `out`. Each has a warp for a row.
    """
    name = kernel_name(kernel)
    exercise, takes = "online_softmax", [_X, _OUT]
    if kernel.py_func.__code__.co_argcount > len(takes):
        exercise, takes = "layer_norm", [_X, _GAIN, _BIAS, _OUT]
    try:
        require_right(kernel, exercise)
    except GpukitError as error:
        display_picture(Picture(None, str(error)))
        return

    @functools.cache
    def draw(width: int) -> Picture:
        rows = _ELEMENTS // width
        own = Launch(kernel, blocks_for(rows), BLOCK, takes=tuple(takes))
        launches = unfused_steps(exercise, rows, width) | {name: own}
        return _beside(f"{rows:,} rows of {width:,}", Timer(*row_arrays(_data(rows, width))), launches)

    explore([Control("row length", _WIDTHS, 2048)], draw)


def _beside(size: str, timer: Timer, launches: Mapping[str, Launch]) -> Picture:
    """The last launch is the fused one."""
    *steps, name = launches
    times = timer.times(launches)
    predictions = times.predictions or timer.predicted(launches).predictions

    def with_sum(values: Mapping[str, float]) -> dict[str, float]:
        return {step: values[step] for step in steps} | {_ALL: sum(map(values.__getitem__, steps)), name: values[name]}

    counts = {key: each.counters for key, each in predictions.items()}
    moved = with_sum(
        {key: _SECTOR_BYTES * (n["global_load_sectors"] + n["global_store_sectors"]) for key, n in counts.items()}
    )
    seconds = with_sum(times.seconds)
    scale, unit = time_unit(max(seconds.values()))
    per_unit, byte_unit = (1e6, "MB") if max(moved.values()) >= 1e6 else (1e3, "kB")

    def bars(values: list[float], labels: list[str], number: int) -> dict[str, Any]:
        return LABELLED | {
            "orientation": "h",
            "y": list(moved),
            "x": values,
            "text": labels,
            "marker": {"color": [*[SKY] * len(steps), BLUE, ORANGE]},
            "hovertemplate": "%{y}: %{text}<extra></extra>",
            "xaxis": f"x{number}",
            "yaxis": f"y{number}",
        }

    sizes, spans = [each / per_unit for each in moved.values()], [each * scale for each in seconds.values()]
    traces = [bars(sizes, [f"{each:,.{int(each < 100)}f}" for each in sizes], 1)]
    traces += times.drawn(bars(spans, list(map(duration, seconds.values())), 2), short_labels=True)
    chart = figure(
        f"Unfused and fused, on {size}",
        f"Bytes: {COUNTED}. Time: {times.source}",
        traces,
        height=180 + 30 * len(moved),
        barmode="overlay",
        xaxis=axis(f"loaded and stored ({byte_unit})", domain=[0, 0.45], range=[0, 1.25 * max(sizes)]),
        yaxis=rows_axis(domain=[0, 0.96]),
        xaxis2=axis(f"{times.kind} time ({unit})", domain=[0.52, 1], anchor="y2", range=[0, 1.5 * max(spans)]),
        yaxis2=rows_axis(anchor="x2", showticklabels=False, domain=[0, 0.96]),
        annotations=[panel_title("Bytes", 1), panel_title("Time", 2)],
    )
    caption = (
        f"`{name}` loads and stores {moved[name] / moved[_ALL]:.0%} of the unfused steps' bytes, and is {times.kind} "
        f"to take {seconds[name] / seconds[_ALL]:.0%} of their time. The model says that it is limited by "
        f"{predictions[name].limiter}. The bytes include those that a cache serves.{times.note}"
    )
    return Picture(chart, caption)


def rescaling(kernel: Any = None) -> None:
    """The terms of a softmax's total, as its scores arrive one by one. Your `peak_and_total` adds its own total."""
    name = "" if kernel is None else kernel_name(kernel)

    def draw(seen: int) -> Picture:
        scores = _SCORES[:seen]
        peak, old_peak = scores.max(), scores[: max(1, seen - 1)].max()
        terms, old_terms = np.exp(scores - peak), np.exp(scores[:-1] - old_peak)
        caption = f"The peak stays at {peak:g}, so the old terms stand."
        if seen == 1:
            caption = f"The first score, {peak:g}, is the peak so far."
        elif peak > old_peak:
            caption = (
                f"The peak rises from {old_peak:g} to {peak:g}. Every old term shrinks by the same factor, "
                f"exp({old_peak:g} − {peak:g}) = {np.exp(old_peak - peak):.2f}, and so does their total."
            )
        caption += f" With the new term, {terms[-1]:.2f}, the total is {terms.sum():.2f}."
        own = None
        if name:
            try:
                left = _after(kernel, 1, BLOCK, scores[None], *np.zeros((2, 1), np.float32))
                own = float(left(2)[0])
                caption += f" Your `{name}` has a peak of {left(1)[0]:g}, and a total of {own:.2f}."
            except GpukitError as error:
                caption += f" {error}"
        return Picture(_terms_chart(terms, old_terms, name, own), caption)

    explore([Control("scores seen", range(1, _SCORES.size + 1), 6)], draw)


def _terms_chart(terms: Floats, old_terms: Floats, name: str, own: float | None) -> go.Figure:
    places, total = list(range(terms.size)), _SCORES.size + 0.5
    before = {
        "type": "bar",
        "name": "before this score",
        "marker": {"color": FAINT, "line": {"color": GREY, "width": 1}},
    }
    now = {"type": "bar", "width": 0.5, "hovertemplate": "%{y:.2f}<extra></extra>"}
    traces = [
        before | {"x": [*places[:-1], total], "y": [*old_terms.tolist(), float(old_terms.sum())], "width": 0.8},
        now
        | {"name": "old terms", "marker": {"color": BLUE}}
        | {"x": [*places[:-1], total], "y": [*terms[:-1].tolist(), float(terms[:-1].sum())]},
        now
        | {"name": "new term", "marker": {"color": GREEN}}
        | {"x": [places[-1], total], "y": [float(terms[-1])] * 2, "base": [0, float(terms[:-1].sum())]},
    ]
    if own is not None:
        mark = {"color": ORANGE, "symbol": "diamond", "size": 14}
        traces.append({"type": "scatter", "mode": "markers", "name": name, "x": [total], "y": [own], "marker": mark})
    ticks = {"tickvals": [*range(_SCORES.size), total], "ticktext": [*(f"{each:g}" for each in _SCORES), "total"]}
    return figure(
        f"A running total, after {counted(terms.size, 'score')}",
        "Calculated",
        traces,
        barmode="overlay",
        showlegend=True,
        legend=LEGEND_BELOW,
        xaxis=axis("the scores, in the order in which they arrive", range=[-0.6, total + 0.6], **ticks),
        yaxis=axis("exp(score − peak)", rangemode="tozero"),
    )


def cancellation(*kernels: Any) -> None:
    """The largest error of each layer norm, on rows of the same spread and of ever larger mean.

    Each kernel takes `x`, `gain`, `bias` and `out`, and has a warp for a row.
    """
    colours = (VERMILION, BLUE, GREEN, PURPLE)
    if not 1 <= len(kernels) <= len(colours):
        raise GpukitError(f"Give from 1 to {len(colours)} kernels that take `x`, `gain`, `bias` and `out`.")
    names, rows, width = [kernel_name(kernel) for kernel in kernels], 4, 256
    noise = np.random.default_rng(0).standard_normal((rows, width))
    x = np.concatenate([mean + noise for mean in _MEANS]).astype(np.float32)
    gain, traces, notes = np.ones(width, np.float32), [], []
    for kernel, name, colour in zip(kernels, names, colours, strict=False):
        try:
            out = _after(kernel, blocks_for(len(x)), BLOCK, x, gain, 0 * gain, np.zeros_like(x))(3)
        except GpukitError as error:
            notes.append(str(error))
            continue
        errors = abs(out - normalised(x)).reshape(len(_MEANS), -1).max(axis=1)
        line = {"type": "scatter", "mode": "lines+markers", "name": name, "marker": {"color": colour}}
        traces.append(line | {"x": _MEANS, "y": errors.tolist(), "hovertemplate": "%{y:.2g}<extra></extra>"})
        finite = np.isfinite(errors)
        if finite.any():
            last = np.flatnonzero(finite)[-1]
            notes.append(f"At a mean of {_MEANS[last]:,}, `{name}` is off by up to {errors[last]:.2g}.")
        if not finite.all():
            notes.append(f"At {_MEANS[finite.argmin()]:,}, `{name}` gives NaN or infinity.")
    chart = figure(
        "Layer norm's error, on results near 1",
        "Calculated by the CPU engine, beside NumPy in float64",
        traces,
        showlegend=True,
        legend=LEGEND_BELOW,
        xaxis=axis("the mean of a row whose variance is 1", type="log", tickvals=_MEANS, range=[-0.2, 5.2]),
        yaxis=axis("largest error", type="log", exponentformat="power", dtick=2),
        shapes=[{"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1, "line": _GUIDE}],
    )
    display_picture(Picture(chart if traces else None, " ".join(notes)))
