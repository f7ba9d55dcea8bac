"""Attention's weights, the size of its scores, the tiles of them that a kernel visits, and the ladder."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike, NDArray

from gpukit.course.attention.attention._ladder import attention_ladder
from gpukit.course.attention.attention.exercises import HEAD_SIZE, weights_of
from gpukit.draw import (
    FILL_IT_IN,
    LEGEND_BELOW,
    Control,
    Picture,
    axis,
    display_picture,
    explore,
    figure,
    panel_title,
    stepped_colours,
    tile_kernel_names,
)
from gpukit.draw.colours import BLUE, FAINT, INK, ORANGE, SKY, VERMILION
from gpukit.engine import KernelError, trace_tiles
from gpukit.errors import GpukitError
from gpukit.words import counted

__all__ = ["attention_ladder", "attention_memory", "attention_weights", "score_tiles"]

_MOST_WORDS = 12
_HEADS, _LENGTHS = 16, tuple(2**power for power in range(8, 21))
_H100_BYTES = 80 * 2**30
_LENGTH, _TILE = 48, 8
_STATES = {"not visited": FAINT, "used, and gone": SKY, "on the chip now": ORANGE, "visited, but hidden": VERMILION}
_UNVISITED, _GONE, _NOW, _WASTED = range(len(_STATES))

Visit = tuple[NDArray[np.intp], NDArray[np.intp]]  # The rows and the columns of a tile of scores


def attention_weights(words: Sequence[str], queries: ArrayLike, keys: ArrayLike, *, causal: bool = False) -> None:
    """Each query's scores for the keys, and its weights. `queries` and `keys` have a row for each word."""
    try:
        q, k = np.array([queries, keys], np.float64)
    except (ValueError, TypeError):
        raise GpukitError("`queries` and `keys` must be matrices of numbers, of the same shape.") from None
    if not (q.ndim == 2 and q.size and len(q) == len(words) <= _MOST_WORDS and np.isfinite([q, k]).all()):
        raise GpukitError(f"Give up to {_MOST_WORDS} words, with a row of finite numbers for each in both matrices.")
    scores = np.where(np.tri(len(q)) if causal else True, q @ k.T / math.sqrt(q.shape[1]), -np.inf)
    weights, layout, traces = weights_of(scores), {}, []
    ticks = {"tickvals": list(range(len(q))), "ticktext": list(words), "showgrid": False}
    for number, (cells, colour) in enumerate(((scores, SKY), (weights, ORANGE)), 1):
        traces.append(
            {
                "type": "heatmap",
                "z": np.where(np.isfinite(cells), cells, cells[np.isfinite(cells)].min()).tolist(),
                "text": [[f"{each:.{number}f}" if np.isfinite(each) else "−∞" for each in row] for row in cells],
                "texttemplate": "%{text}",
                "textfont": {"color": INK, "size": 12},
                "colorscale": [[0, FAINT], [1, colour]],
                "showscale": False,
                "hoverinfo": "skip",
                "xgap": 2,
                "ygap": 2,
                "xaxis": f"x{number}",
                "yaxis": f"y{number}",
            }
        )
        span, side = [0.55 * number - 0.55, 0.55 * number - 0.1], "query" if number == 1 else ""
        layout[f"xaxis{number}"] = axis("key", domain=span, anchor=f"y{number}", **ticks)
        layout[f"yaxis{number}"] = axis(side, anchor=f"x{number}", autorange="reversed", domain=[0, 0.96], **ticks)
    titles = [panel_title("Scores", 1), panel_title("Weights", 2)]
    chart = figure("Who looks at whom", "Calculated", traces, height=420, annotations=titles, **layout)
    caption = "Each row is one query's. Its weights are the softmax of its scores, and add up to 1."
    display_picture(Picture(chart, caption))


def _in_units(size: float) -> str:
    power = min(int(math.log2(size) // 10), 4)
    return f"{size / 2 ** (10 * power):.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def attention_memory() -> None:
    """The bytes of attention's scores, beside those of its four arrays, with a slider for the length."""
    sizes = {
        "scores": {length: 2 * _HEADS * length**2 for length in _LENGTHS},
        "q, k, v and the result": {length: 2 * _HEADS * 4 * length * HEAD_SIZE for length in _LENGTHS},
    }

    def draw(length: int) -> Picture:
        traces = [
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": name,
                "x": _LENGTHS,
                "y": list(line.values()),
                "text": list(map(_in_units, line.values())),
                "marker": {"color": colour, "size": [16 if each == length else 6 for each in _LENGTHS]},
                "hovertemplate": "%{x:,}: %{text}<extra></extra>",
            }
            for (name, line), colour in zip(sizes.items(), (VERMILION, BLUE), strict=True)
        ]
        full = {"type": "scatter", "mode": "lines", "name": "an H100's memory", "line": {"color": INK, "dash": "dot"}}
        ticks, lengths = [2**power for power in range(20, 50, 5)], _LENGTHS[::2]
        chart = figure(
            f"The memory for {_HEADS} heads, in FP16",
            "Calculated",
            [*traces, full | {"x": [_LENGTHS[0], _LENGTHS[-1]], "y": [_H100_BYTES] * 2, "hoverinfo": "skip"}],
            showlegend=True,
            legend=LEGEND_BELOW,
            xaxis=axis("length (tokens)", type="log", tickvals=lengths, ticktext=[f"{each:,}" for each in lengths]),
            yaxis=axis("memory", type="log", tickvals=ticks, ticktext=list(map(_in_units, ticks))),
        )
        scores, arrays = (line[length] for line in sizes.values())
        caption = (
            f"For {length:,} tokens, the four arrays take {_in_units(arrays)}, and the scores {_in_units(scores)}."
        )
        if scores > _H100_BYTES:
            caption += f" That is {scores / _H100_BYTES:,.1f} times all the memory of an H100."
        return Picture(chart, caption)

    explore([Control("length", _LENGTHS, 4096)], draw)


def _visits(kernel: Any) -> list[list[Visit]]:
    """For each block, in order: a tile of keys that it loads, with the queries that it has loaded."""
    name, arrays = tile_kernel_names(kernel, 2)
    q, k, v, out = np.zeros((4, 1, _LENGTH, HEAD_SIZE), np.float16)
    try:
        run = trace_tiles(kernel, (_LENGTH // _TILE, 1), q, k, v, out, _TILE, _TILE)
    except KernelError as error:
        raise GpukitError(f"`{name}` cannot be launched. {error._fault.summary}") from error
    if run.fault:
        raise GpukitError(f"`{name}` has a fault. {run.fault.summary}")

    def rows(block: int, array: str) -> list[NDArray[np.intp]]:
        return [
            np.unique(each.cells // HEAD_SIZE) for each in run.touches if (each.block, each.array) == (block, array)
        ]

    found = [
        [(np.concatenate(queries), keys) for keys in rows(block, arrays[1])]
        for block in range(run.config.blocks)
        if (queries := rows(block, arrays[0]))
    ]
    if not any(found):
        raise GpukitError(f"`{name}` does not load both queries and keys yet. {FILL_IT_IN}")
    return found


def score_tiles(kernel: Any = None, *, causal: bool = False) -> None:
    """The tiles of scores that each block visits, step by step. With `causal`, hidden scores that it visits are marked.

    The kernel is a cuTile kernel that takes `q`, `k`, `v`, `out`, `tm` and `tn`. With none, this draws the plan.
    """
    tiles = np.arange(_LENGTH).reshape(-1, _TILE)
    title, source, visits = "The plan", "A model", [[(rows, columns) for columns in tiles] for rows in tiles]
    if kernel is not None:
        title, source = f"Your {tile_kernel_names(kernel, 2)[0]}", "Counted by the CPU model of cuTile"
        try:
            visits = _visits(kernel)
        except GpukitError as error:
            display_picture(Picture(None, str(error)))
            return
    steps, every = max(map(len, visits)), [visit for block in visits for visit in block]
    caption = f"In all, the {len(visits)} blocks visit {counted(len(every), 'tile')}."
    if causal:
        wasted = sum(columns.min() > rows.max() for rows, columns in every)
        caption += f" Of those, {wasted or 'none'} {'is' if wasted < 2 else 'are'} wholly hidden."

    def draw(step: int) -> Picture:
        states = np.full((_LENGTH, _LENGTH), _UNVISITED)
        for block in visits:
            for number, (rows, columns) in enumerate(block[:step], 1):
                states[np.ix_(rows, columns)] = _NOW if number == step and not causal else _GONE
        if causal:
            states[(states != _UNVISITED) & ~np.tri(_LENGTH, dtype=bool)] = _WASTED
        busy = sum(len(block) >= step for block in visits)
        now = f"At step {step}, the chip holds {counted(busy, 'tile')} of scores: one for each block that is at work."
        if causal:  # The mask's colour would cover the tiles that are on the chip.
            now = f"Step {step} has work for {counted(busy, 'block')}."
        return Picture(_tile_chart(f"{title}, at step {step}", source, states), f"{now} {caption}")

    explore([Control("step", range(1, steps + 1), steps if causal else min(3, steps))], draw)


def _tile_chart(title: str, source: str, states: NDArray[Any]) -> go.Figure:
    cells = {"type": "heatmap", "z": states.tolist(), "hovertemplate": "query %{y}, key %{x}<extra></extra>"}
    point = {"type": "scatter", "mode": "markers", "x": [None], "y": [None]}
    legend = [
        point | {"name": name, "marker": {"color": colour, "symbol": "square", "size": 12}}
        for state, (name, colour) in enumerate(_STATES.items())
        if state in states
    ]
    ends, edge = (-0.5, _LENGTH - 0.5), {"type": "line", "line": {"color": INK, "width": 1}}
    cuts = (np.arange(0, _LENGTH + 1, _TILE) - 0.5).tolist()
    lines = [
        edge | {f"{a}0": at, f"{a}1": at, f"{b}0": ends[0], f"{b}1": ends[1]} for at in cuts for a, b in ("xy", "yx")
    ]
    plain = {"showgrid": False, "constrain": "domain", "dtick": _TILE}
    return figure(
        title,
        source,
        [cells | stepped_colours(*_STATES.values()), *legend],
        height=470,
        showlegend=True,
        legend=LEGEND_BELOW,
        shapes=lines,
        xaxis=axis("key", range=ends, **plain),
        yaxis=axis("query (a block has a row of tiles)", range=ends[::-1], scaleanchor="x", **plain),
    )
