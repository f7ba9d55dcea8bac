"""The learner's attention kernels beside gpukit's ladder and the libraries, all on the same arrays."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from gpukit import backend, tile
from gpukit.bench import AttentionResults, measure_attention, recorded_attention
from gpukit.course._catalogue import LESSONS, verdict_on_results
from gpukit.course._times import Launch, Timer, gpu_lacks, require_right
from gpukit.course.attention._rows import BLOCK, blocks_for
from gpukit.draw import (
    LABELLED,
    LEGEND_BELOW,
    Control,
    Picture,
    as_predicted,
    axis,
    explore,
    figure,
    gpu_menu,
    kernel_name,
    rows_axis,
    tile_kernel_names,
)
from gpukit.draw.colours import BLUE, GREEN, ORANGE
from gpukit.engine import is_tile_kernel
from gpukit.errors import GpukitError
from gpukit.kernels import ATTENTION_LADDER
from gpukit.prediction import Prediction
from gpukit.words import listed

_TILE = 128
_HERE, _RECORDED = "this one", "an H100, recorded"
_MASKS = {"none": False, "causal": True}
_COLOURS = {"gpukit's": BLUE, "libraries": GREEN, "yours": ORANGE}
_CUDNN = "cuDNN"


@dataclass(frozen=True)
class _Answer:
    kernel: Any
    name: str
    causal: bool

    @property
    def label(self) -> str:
        return f"your {self.name}"

    def launch(self, q: Any, k: Any, v: Any, out: Any, causal: bool) -> None:
        """The sequences of a batch are just more heads."""
        heads, (length, size) = q.shape[0] * q.shape[1], q.shape[2:]
        arrays = [each.reshape(heads, length, size) for each in (q, k, v, out)]
        if is_tile_kernel(self.kernel):
            tile.launch(0, (length // _TILE, heads), self.kernel, (*arrays, _TILE, _TILE))
        else:
            self.kernel[(blocks_for(length), heads), BLOCK](*arrays)

    @property
    def cannot_run(self) -> str:
        if not is_tile_kernel(self.kernel):
            return gpu_lacks(self.kernel)
        return "" if backend.cutile_runs_on_gpu() else f" cuTile does not run here, so `{self.name}` has no bar."


def _answer(kernel: Any, name: str) -> _Answer:
    """Its name says whether it is causal, or else its results do. Raises the reason if it is wrong."""
    exercises = [each.name for each in LESSONS["attention"] if (each.kind == "tile") == is_tile_kernel(kernel)]
    plain, causal = exercises
    if name in exercises:
        exercise = name
    else:
        exercise = causal if verdict_on_results(kernel, causal).status in ("passed", "over-budget") else plain
    require_right(kernel, exercise)
    return _Answer(kernel, name, exercise == causal)


def attention_ladder(*kernels: Any) -> None:
    """The attention ladder beside cuDNN, by length and mask, with your kernels on it: measured, or else predicted.

    Each kernel has the arguments and the launch of one of the attention lesson's exercises. A cuTile kernel is given
    tiles of 128×128, and has a bar only where it can be measured.
    """
    names = [tile_kernel_names(each, 2)[0] if is_tile_kernel(each) else kernel_name(each) for each in kernels]
    if len(set(names)) < len(names):
        raise GpukitError("Two of these kernels have the same name, so their bars could not be told apart.")
    answers, refusals, recorded = [], "", recorded_attention()
    for kernel, name in zip(kernels, names, strict=True):
        try:
            answers.append(_answer(kernel, name))
        except GpukitError as error:
            refusals += f" {error}"

    @functools.cache
    def draw(length: int, mask: str, gpu: str = _RECORDED) -> Picture:
        causal, results, notes = _MASKS[mask], recorded, ""
        own = [each for each in answers if each.causal == causal]
        if gpu == _HERE:
            try:
                contenders = {each.label: each.launch for each in own if not each.cannot_run}
                results = measure_attention(lengths=[length], causal=causal, contenders=contenders)
                notes = "".join(each.cannot_run for each in own)
            except Exception as error:  # The compilers and the driver have errors of their own.
                notes = f" This could not be measured here. {' '.join(str(error).split())[:300]}"
        speeds = {name: results.get(name, length, causal).tflops for name in results.names}
        predictions: dict[str, Prediction] = {}
        for each in () if results.measured_here else own:
            try:
                predictions[each.label], speeds[each.label], note = _predicted(each, results, length)
                notes += note
            except GpukitError as error:
                notes += f" {error}"
        caption = _caption(results, length, speeds, predictions) + notes + refusals + results.left_out
        title = f"{'Causal attention' if causal else 'Attention'}, on {length:,} tokens"
        return Picture(_chart(title, results.source, speeds, predictions), caption)

    lengths, gpus = recorded.lengths, [_HERE, _RECORDED] if backend.gpu() else []
    explore(
        [Control("length", lengths, lengths[0]), Control("mask", list(_MASKS), "none", True), *gpu_menu(gpus)], draw
    )


def _predicted(answer: _Answer, recorded: AttentionResults, length: int) -> tuple[Prediction, float, str]:
    """With its TFLOP/s, and a note."""
    if is_tile_kernel(answer.kernel):
        raise GpukitError(
            f"A cuTile kernel's time cannot be predicted, so only a GPU can give `{answer.name}` a bar. "
            "The cuTile rung is gpukit's kernel of the same kind."
        )
    note = ""
    if answer.causal and length > (shortest := min(recorded.lengths)):
        # The sample has room for only one or two long blocks, and no two rows of a triangle are alike.
        length, note = shortest, f" The speed of `{answer.name}` is that for {shortest:,} tokens: longer causal rows"
        note += " differ too much for a few blocks to stand for all."
    heads = recorded.heads * recorded.tokens // length
    timer = Timer(*np.zeros((4, heads, length, recorded.head_size), np.float16))
    times = timer.predicted({length: Launch(answer.kernel, (blocks_for(length), heads), BLOCK)})
    flops = recorded.get(recorded.names[0], length, answer.causal).flops
    return times.predictions[length], flops / times.seconds[length] / 1e12, note


def _caption(
    results: AttentionResults, length: int, speeds: dict[str, float], predictions: dict[str, Prediction]
) -> str:
    heads = results.heads * results.tokens // length
    caption = (
        f"These are {heads:,} heads of size {results.head_size}, in {results.precision}. Their scores come to "
        f"{2 * heads * length**2 / 2**30:g} GiB, which only the unfused rung stores."
    )
    rungs = [name for name in speeds if _group(name) == "gpukit's"]
    if _CUDNN in speeds and rungs:
        best = max(rungs, key=speeds.__getitem__)
        shares = [f"gpukit's best rung reaches {speeds[best] / speeds[_CUDNN]:.0%}"]
        for name in (name for name in speeds if _group(name) == "yours"):
            verb = "is predicted to reach" if name in predictions else "reaches"
            shares.append(f"your `{name.removeprefix('your ')}` {verb} {speeds[name] / speeds[_CUDNN]:.1%}")
        caption += f" Of cuDNN's {'' if results.measured_here else 'recorded '}speed, {listed(shares)}."
    return caption


def _group(name: str) -> str:
    if name.startswith("your "):
        return "yours"
    return "gpukit's" if any(rung.name == name for rung in ATTENTION_LADDER) else "libraries"


def _chart(title: str, source: str, speeds: dict[str, float], predictions: dict[str, Prediction]) -> go.Figure:
    traces, order = [], []
    for group, colour in _COLOURS.items():
        order += (names := [name for name in speeds if _group(name) == group])
        series = LABELLED | {
            "orientation": "h",
            "name": group,
            "y": names,
            "x": [speeds[name] for name in names],
            "text": [f"{speeds[name]:.3g}" for name in names],
            "marker": {"color": colour},
            "hovertemplate": "%{y}: %{x:.3g} TFLOP/s<extra></extra>",
        }
        if names and (prediction := predictions.get(names[0])):
            traces += as_predicted(series, prediction)
            source = f"Solid: {source}. Hatched: {prediction.source}"
        elif names:
            traces.append(series)
    return figure(
        title,
        source,
        traces,
        height=200 + 30 * len(speeds),
        showlegend=True,
        legend=LEGEND_BELOW,
        barmode="overlay",
        xaxis=axis("speed (TFLOP/s)", range=[0, 1.15 * max(speeds.values())]),
        yaxis=rows_axis(categoryorder="array", categoryarray=order),
    )
