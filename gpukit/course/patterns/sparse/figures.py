"""A matrix beside its CSR arrays, the lanes that a product leaves idle, and its time by the lengths of the rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpukit.course._catalogue import LESSONS
from gpukit.course._times import Launch, Timer, require_right
from gpukit.course.patterns._sweep import show_sweep
from gpukit.course.patterns.sparse._matrices import Product
from gpukit.draw import (
    COUNTED,
    FILL_IT_IN,
    LEGEND_BELOW,
    Control,
    Picture,
    axis,
    display_picture,
    explore,
    fault_caption,
    figure,
    kernel_name,
    panel_title,
    require_trace,
    stepped_colours,
)
from gpukit.draw.colours import BLUE, FAINT, INK, ORANGE, SKY
from gpukit.engine import Details, Trace
from gpukit.errors import GpukitError
from gpukit.hardware import WARP_SIZE
from gpukit.words import counted, listed

__all__ = ["csr", "idle_lanes", "time_by_longest_row", "time_by_row_length"]

_MOST_SIDE, _MOST_ENTRIES = 12, 24  # that can be read in a picture
_ROOM_FOR_TITLES = {"l": 60, "r": 20, "t": 110, "b": 50}
_DRAWN_WARPS = 4
_ENTRIES, _WIDTH, _BLOCK, _SHORT_ROW = 2**21, 2**16, 256, 8
_ROW_LENGTHS, _LONGEST_ROWS = (2, 8, 32, 128, 512), (8, 64, 512, 4096, 32768)


def csr(matrix: ArrayLike) -> None:
    """A small matrix beside its three CSR arrays, with a slider that picks out a row."""
    dense = np.asarray(matrix)
    if dense.ndim != 2 or dense.dtype.kind not in "iuf" or max(dense.shape) > _MOST_SIDE:
        raise GpukitError(f"Give a matrix of real numbers, with at most {_MOST_SIDE} rows and columns.")
    rows, columns = np.nonzero(dense)
    if not 1 <= rows.size <= _MOST_ENTRIES:
        raise GpukitError(f"This figure has room for 1 to {_MOST_ENTRIES} entries, and the matrix has {rows.size}.")
    starts = np.searchsorted(rows, np.arange(len(dense) + 1))

    def draw(row: int) -> Picture:
        first, stop = starts[row : row + 2]
        is_chosen = (np.arange(len(dense)) == row)[:, None]
        panels = {
            "matrix": (dense, np.where(dense != 0, 1 + is_chosen, 0)),
            "starts": (starts, 1 + np.isin(np.arange(starts.size), (row, row + 1))),
            "columns": (columns, 1 + (rows == row)),
            "values": (dense[rows, columns], 1 + (rows == row)),
        }
        count = {0: "no entries", 1: "one entry"}.get(stop - first, f"{stop - first} entries")
        caption = (
            f"`starts[{row}]` is {first} and `starts[{row + 1}]` is {stop}, so row {row} has {count}: "
            f"`values[{first}:{stop}]`, in the columns `columns[{first}:{stop}]`."
        )
        return Picture(_arrays(panels), caption)

    explore([Control("row", range(len(dense)), 0)], draw)


def _arrays(panels: dict[str, tuple[NDArray[Any], NDArray[Any]]]) -> Any:
    traces = []
    layout: dict[str, Any] = {}
    for number, (name, (values, states)) in enumerate(panels.items(), 1):
        is_matrix, bottom = number == 1, (len(panels) - number) * 0.42
        traces.append(
            {
                "type": "heatmap",
                "z": np.atleast_2d(states).tolist(),
                "text": [[f"{v:.3g}" if v or not is_matrix else "" for v in row] for row in np.atleast_2d(values)],
                "texttemplate": "%{text}",
                "textfont": {"color": "black", "size": 12},
                "hovertemplate": f"{name}[{'%{y}, ' * is_matrix}%{{x}}]<extra></extra>",
                "xgap": 2,
                "ygap": 2,
                "xaxis": f"x{number}",
                "yaxis": f"y{number}",
                **stepped_colours(FAINT, SKY, ORANGE),
            }
        )
        across, down = ((0, 0.33), (0, 1)) if is_matrix else ((0.4, 1), (bottom, bottom + 0.16))
        title = "column" if is_matrix else "index" if number == len(panels) else ""
        plain = {"showgrid": False, "dtick": 1}
        layout[f"xaxis{number}"] = axis(title, domain=across, anchor=f"y{number}", tickangle=0, **plain)
        layout[f"yaxis{number}"] = axis(
            "row", domain=down, anchor=f"x{number}", autorange="reversed", visible=is_matrix, **plain
        )
    titles = [panel_title(f"<b>{name}</b>", number) for number, name in enumerate(panels, 1)]
    return figure(
        "Compressed sparse rows",
        "Calculated from the matrix",
        traces,
        annotations=titles,
        margin=_ROOM_FOR_TITLES,
        **layout,
    )


def idle_lanes(run: Trace) -> None:
    """How many entries each thread of a traced product loads from `values`, its third array, and how long it idles."""
    name, config = Details(require_trace(run)).name, Details(run).config
    if len(run.arrays) < 3:
        raise GpukitError(f"`{name}` must take a sparse matrix, with its values as the third array.")
    if run.fault:
        display_picture(Picture(None, fault_caption(run)))
        return
    loads = run.accesses(run.arrays[2])
    if not loads.thread.size:
        display_picture(Picture(None, f"`{name}` loads nothing from `{run.arrays[2]}`. {FILL_IT_IN}"))
        return
    lanes = loads.block * config.warps_per_block * WARP_SIZE + loads.thread
    busy = np.bincount(lanes, minlength=config.blocks * config.warps_per_block * WARP_SIZE).reshape(-1, WARP_SIZE)
    iterations = busy.max(axis=1)
    total = int(iterations.sum())
    caption = (
        f"In the whole launch, the warps take {counted(total, 'iteration')} for {busy.sum():,} entries, so on average "
        f"{busy.sum() / (WARP_SIZE * total):.0%} of the lanes work. The slowest warp takes {iterations.max():,}."
    )
    drawn = busy[:_DRAWN_WARPS]
    idle = iterations[:_DRAWN_WARPS, None] - drawn
    bars = [
        {"type": "bar", "name": label, "y": counts.ravel().tolist(), "marker": {"color": colour, "line": {"width": 0}}}
        for label, counts, colour in (("loads an entry", drawn, BLUE), ("idles", idle, "rgba(128,128,128,0.3)"))
    ]
    between = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": INK, "width": 1, "dash": "dot"}}
    chart = figure(
        f"The first {counted(len(drawn), 'warp')} of {name}",
        COUNTED,
        bars,
        xaxis=axis("thread", dtick=WARP_SIZE, showgrid=False),
        yaxis=axis("iterations of its warp", dtick=max(1, int(drawn.max()) // 4)),
        shapes=[between | {"x0": edge - 0.5, "x1": edge - 0.5} for edge in range(WARP_SIZE, drawn.size, WARP_SIZE)],
        barmode="stack",
        showlegend=True,
        legend=LEGEND_BELOW,
    )
    display_picture(Picture(chart, caption))


def time_by_row_length(*kernels: Any) -> None:
    """The times of your answers to the lesson on sparse matrices, for the same entries in rows of each length."""
    _show_times("in rows of one length", kernels, Control("row length", _ROW_LENGTHS, _SHORT_ROW), _equal_rows)


def time_by_longest_row(*kernels: Any) -> None:
    """The same, for rows of 8 and one longer row. That is the first, so a prediction's sample always has it."""
    control = Control("longest row", _LONGEST_ROWS, 4096)
    _show_times(f"in rows of {_SHORT_ROW} and one longer row", kernels, control, _one_long_row)


def _equal_rows(length: int) -> NDArray[np.int64]:
    return np.full(_ENTRIES // length, length)


def _one_long_row(longest: int) -> NDArray[np.int64]:
    return np.append(longest, np.full((_ENTRIES - longest) // _SHORT_ROW, _SHORT_ROW))


def _show_times(
    rows: str, kernels: Sequence[Any], control: Control, lengths: Callable[[int], NDArray[np.int64]]
) -> None:
    exercises = [exercise.name for exercise in LESSONS["sparse"]]
    if not {*map(kernel_name, kernels)} <= {*exercises}:
        names = listed((f"`{name}`" for name in exercises), "or")
        raise GpukitError(f"A kernel's name tells this figure how to launch it, so it must be {names}.")
    columns = np.random.default_rng(0).integers(_WIDTH, size=_ENTRIES, dtype=np.int32)
    values, x = np.ones(_ENTRIES, np.float32), np.ones(_WIDTH, np.float32)

    def set_up(kernel: Any, value: int) -> tuple[Timer, Launch]:
        name, product = kernel_name(kernel), Product(lengths(value), columns, values, x)
        timer = Timer(*product.inputs(name), np.zeros(product.lengths.size, np.float32))
        return timer, Launch(kernel, product.blocks(name, _BLOCK), _BLOCK)

    title = f"{_ENTRIES:,} entries, {rows}"
    show_sweep(title, kernels, control, set_up, lambda kernel: require_right(kernel, *exercises), type="log")
