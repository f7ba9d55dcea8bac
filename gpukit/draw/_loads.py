"""How often each element of some matrices is loaded from global memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from gpukit.draw._arguments import fault_caption, require_trace, with_caveats
from gpukit.draw._display import Picture, display_picture
from gpukit.draw._figure import COUNTED, axis, figure, panel_title
from gpukit.draw.colours import BLUE, FAINT, ORANGE, SKY, VERMILION
from gpukit.engine import Details, Trace
from gpukit.hardware import whole_number

_MOST_LOADS = 16
_MOST_CELLS_WITH_GAPS = 32  # Between smaller cells, the gaps shimmer.


def global_loads(run: Trace, block: int) -> dict[str, NDArray[np.int64]]:
    """For each array that the block loads from, how often it loads each element. A stack of matrices is a tall one."""
    counts = {}
    for name in run.arrays:
        accesses = run.accesses(name)
        chosen = (accesses.kind == "load") & (accesses.block == block)
        if accesses.space == "global" and accesses.shape and chosen.any():
            counts[name] = np.zeros(accesses.shape, np.int64)
            np.add.at(counts[name], tuple(accesses.index[chosen].T), 1)
            if len(accesses.shape) > 2:
                counts[name] = counts[name].reshape(-1, accesses.shape[-1])
    return counts


def loads(run: Trace, *, block: int = 0) -> None:
    """How often one block of a traced launch loads each element from global memory. Blocks are counted row by row."""
    config = Details(require_trace(run)).config
    counts = global_loads(run, whole_number("block", block, 0, config.blocks - 1))
    name, atomics = Details(run).name, " Atomics are not counted." if run.counters["global_atomics"] else ""
    if run.fault:
        picture = Picture(None, fault_caption(run, "count"))
    elif not counts:
        nothing = f"In {config.block_name(block)}, `{name}` loads nothing from global memory.{atomics}"
        picture = Picture(None, with_caveats(nothing, run))
    else:
        total, distinct = sum(each.sum() for each in counts.values()), sum(map(np.count_nonzero, counts.values()))
        title = f"What {config.block_name(block)} of {name} loads from global memory"
        caption = f"{total:,} loads, for {distinct:,} different elements: {total / distinct:.3g} for each.{atomics}"
        picture = Picture(_chart(title, counts), with_caveats(caption, run))
    display_picture(picture)


def _heat_map(name: str, counts: NDArray[np.int64], most: int, number: int) -> dict[str, Any]:
    once, gap = 1 / most, int(max(counts.shape) <= _MOST_CELLS_WITH_GAPS)
    scale = [
        [0, FAINT],
        [once / 2, FAINT],
        [once / 2, BLUE],
        [once, BLUE],
        [2 * once, SKY],
        [0.5, ORANGE],
        [1, VERMILION],
    ]
    return {
        "type": "heatmap",
        "z": np.atleast_2d(counts).tolist(),
        "xgap": gap,
        "ygap": gap,
        "zmin": 0,
        "zmax": most,
        "colorscale": scale,
        "showscale": number == 1,
        "colorbar": {"title": {"text": "loads"}, "thickness": 12, "outlinewidth": 0, "tickvals": [1, most // 2, most]},
        "hovertemplate": f"{name}[%{{y}}, %{{x}}]: %{{z}} loads<extra></extra>",
        "xaxis": f"x{number}",
        "yaxis": f"y{number}",
    }


def _chart(title: str, counts: Mapping[str, NDArray[np.int64]]) -> go.Figure:
    # At least the same range each time, so that two such figures can be compared.
    most = max(_MOST_LOADS, *(int(each.max()) for each in counts.values()))
    traces, layout, titles = [], {}, []
    for number, (name, loads) in enumerate(counts.items(), 1):
        traces.append(_heat_map(name, loads, most, number))
        span = [(number - 0.9) / len(counts), (number - 0.1) / len(counts)]
        square = {"showgrid": False, "constrain": "domain"}
        layout[f"xaxis{number}"] = axis("column", domain=span, anchor=f"y{number}", **square)
        layout[f"yaxis{number}"] = axis(
            "row" if number == 1 else "", anchor=f"x{number}", scaleanchor=f"x{number}", autorange="reversed", **square
        )
        layout[f"yaxis{number}"]["visible"] = loads.ndim > 1  # A vector has no rows to number.
        titles.append(panel_title(f"<b>{name}</b>: {loads.sum():,} loads", number) | {"x": 0.5, "xanchor": "center"})
    return figure(title, COUNTED, traces, height=420, annotations=titles, **layout)
