"""What a learner's convolution does to a picture, what a block of it loads, and how its time grows with the radius."""

import inspect
import warnings
from typing import Any

import numpy as np

from gpukit.course._cases import Floats
from gpukit.course._catalogue import LESSONS
from gpukit.course._times import Launch, Timer, flaw_in, require_right, with_globals
from gpukit.course.patterns._sweep import show_sweep
from gpukit.course.patterns.convolution.exercises import BLOCK, HEIGHT, RADIUS, WIDTH, convolved, grid_for, taps_for
from gpukit.draw import (
    COUNTED,
    FILL_IT_IN,
    Control,
    Picture,
    axis,
    display_picture,
    explore,
    fault_caption,
    figure,
    global_loads,
    kernel_name,
    panel_title,
)
from gpukit.draw.colours import BLUE, FAINT, INK, ORANGE, SKY, VERMILION
from gpukit.engine import KernelError, as_kernel, trace
from gpukit.errors import GpukitError

__all__ = ["filtered", "halo", "time_by_radius"]

_RADII = (1, 2, 3, 5, 8)
_FULL_SIZE, _TRIAL, _PICTURE = (2048, 2048), (11, 37), (48, 64)
_FOLLOWS = "`RADIUS`, `SIDE`, `TILE_ROWS`, `TILE_COLS` and `TAPS`"


def _parameters(kernel: Any) -> list[str]:
    name, parameters = kernel_name(kernel), list(inspect.signature(kernel.py_func).parameters)
    if len(parameters) not in (2, 3):
        raise GpukitError(f"`{name}` must take `(image, weights, out)`, `(padded, weights, out)` or `(image, out)`.")
    return parameters


def _inputs(kernel: Any, image: Floats, weights: Floats) -> list[Floats]:
    first, *rest = _parameters(kernel)
    return [np.pad(image, len(weights) // 2) if first == "padded" else image, weights][: len(rest)]


def _at_radius(kernel: Any, radius: int) -> Any:
    sizes = {"SIDE": 2 * radius + 1, "TILE_ROWS": HEIGHT + 2 * radius, "TILE_COLS": WIDTH + 2 * radius}
    return with_globals(kernel, RADIUS=radius, TAPS=taps_for(radius), **sizes)


def _picture() -> Floats:
    """A ring, a lit window, some stars and the ground."""
    row, col = np.indices(_PICTURE)
    ring = abs(np.hypot(row - 18, col - 18) - 10) < 2.5
    window = (abs(row - 24) < 10) & (abs(col - 48) < 9) & (row != 24) & (col != 48)
    stars = (row == 6) & (col > 34) & (col % 10 == 0)
    return np.select([ring | stars, window, row > 39], [1, 0.8, 0.55], 0.15).astype(np.float32)


def _filters() -> dict[str, Floats]:
    taps, side = taps_for(RADIUS), 2 * RADIUS + 1
    blur, same = np.outer(taps, taps), np.pad([[1]], RADIUS)
    filters = {
        "blur": blur,
        "motion blur": np.eye(side) / side,
        "sharpen": 2 * same - blur,
        "upright edges": np.pad(np.outer([1, 2, 1], [-1, 0, 1]) / 4, RADIUS - 1),
        "shift": np.pad([[1]], (0, side - 1)),
    }
    return {name: np.asarray(weights, np.float32) for name, weights in filters.items()}


def filtered(kernel: Any) -> None:
    """A picture before and after a kernel `(image, weights, out)`, with a menu of filters.

    If its first parameter is named `padded`, the image has a border of zeros.
    """
    name, image, filters = kernel_name(kernel), _picture(), _filters()
    if len(_parameters(kernel)) != 3:
        raise GpukitError(f"`{name}` takes no weights, so this figure cannot choose its filter.")
    launch = as_kernel(_at_radius(kernel, RADIUS))[grid_for(_PICTURE), BLOCK]

    def draw(choice: str) -> Picture:
        weights, out = filters[choice], np.full(_PICTURE, np.nan, np.float32)
        try:
            with warnings.catch_warnings(action="ignore"):
                launch(*_inputs(kernel, image, weights), out)
        except KernelError as error:
            return Picture(None, f"`{name}` has a fault, so there is nothing to draw. {error._fault.summary}")
        if np.isnan(out).all():
            return Picture(None, f"`{name}` stores no pixel yet. {FILL_IT_IN}")
        wrong = np.count_nonzero(~np.isclose(out, convolved(image, weights), atol=1e-4))
        caption = "Blue weights are positive, and red ones negative."
        caption += " Mid-grey is 0 in this result." if choice == "upright edges" else ""
        caption += f" {wrong:,} of the {out.size:,} pixels differ from NumPy's." if wrong else ""
        return Picture(_panels(name, image, weights, out), caption)

    explore([Control("filter", list(filters), "blur", is_menu=True)], draw)


def _panels(name: str, image: Floats, weights: Floats, out: Floats) -> Any:
    greys = {"colorscale": [[0, "black"], [1, "white"]], "zmin": 0, "zmax": 1}
    signed = {"colorscale": [[0, VERMILION], [0.5, FAINT], [1, BLUE]], "zmid": 0, "xgap": 1, "ygap": 1}
    panels = {
        "image": (image, greys, (0, 0.36)),
        "weights": (weights, signed, (0.42, 0.58)),
        "out": (out, greys | {"zmin": 0 if weights.sum() > 0.5 else -1}, (0.64, 1)),
    }
    traces = []
    layout: dict[str, Any] = {}
    for number, (array, (values, look, span)) in enumerate(panels.items(), 1):
        hover = f"{array}[%{{y}}, %{{x}}] = %{{z:.3g}}<extra></extra>"
        place = {"xaxis": f"x{number}", "yaxis": f"y{number}", "showscale": False, "hovertemplate": hover}
        traces.append({"type": "heatmap", "z": values.astype(float).round(4).tolist(), **look, **place})
        square = {"showgrid": False, "constrain": "domain"}
        layout[f"xaxis{number}"] = axis("column", domain=span, anchor=f"y{number}", **square)
        layout[f"yaxis{number}"] = axis(
            "row" if number == 1 else "", anchor=f"x{number}", scaleanchor=f"x{number}", autorange="reversed", **square
        )
    titles = [panel_title(f"<b>{array}</b>", number) for number, array in enumerate(panels, 1)]
    return figure(
        f"What {name} does", "Calculated by the kernel, on the CPU engine", traces, annotations=titles, **layout
    )


def halo(kernel: Any) -> None:
    """How often the middle block of nine loads each pixel, for a kernel that `time_by_radius` takes."""
    name, image, side = kernel_name(kernel), np.zeros((3 * HEIGHT, 3 * WIDTH), np.float32), 2 * RADIUS + 1
    inputs = _inputs(kernel, image, np.ones((side, side), np.float32))
    run = trace(_at_radius(kernel, RADIUS), (3, 3), BLOCK, *inputs, image.copy())
    loads = global_loads(run, 4).get(run.arrays[0])
    if run.fault or loads is None:
        display_picture(Picture(None, fault_caption(run) or f"`{name}` loads no pixel yet. {FILL_IT_IN}"))
        return
    border, most = (len(loads) - len(image)) // 2, max(side**2, int(loads.max()))
    scale = [[0, FAINT], [0.5 / most, FAINT], [0.5 / most, SKY], [0.5, ORANGE], [1, VERMILION]]
    pixels = {"type": "heatmap", "z": loads.tolist(), "x0": -border, "y0": -border, "xgap": 1, "ygap": 1}
    key = {"title": {"text": "loads"}, "thickness": 12, "outlinewidth": 0, "tickvals": [1, most]}
    colours = {"zmin": 0, "zmax": most, "colorscale": scale, "colorbar": key}
    hover = {"hovertemplate": "row %{y}, column %{x}: %{z} loads<extra></extra>"}
    corners = {"x0": WIDTH - 0.5, "x1": 2 * WIDTH - 0.5, "y0": HEIGHT - 0.5, "y1": 2 * HEIGHT - 0.5}
    square, reach = {"showgrid": False, "constrain": "domain"}, RADIUS + 2.5
    chart = figure(
        f"The pixels that a block of {name} loads",
        COUNTED,
        [pixels | colours | hover],
        height=420,
        xaxis=axis("column", range=[WIDTH - reach, 2 * WIDTH - 1 + reach], **square),
        yaxis=axis("row", range=[2 * HEIGHT - 1 + reach, HEIGHT - reach], scaleanchor="x", **square),
        shapes=[{"type": "rect", **corners, "line": {"color": INK, "width": 3}}],
    )
    caption = (
        f"The frame holds the block's own {WIDTH * HEIGHT} pixels. The block makes {loads.sum():,} loads, of "
        f"{np.count_nonzero(loads):,} different pixels."
    )
    display_picture(Picture(chart, caption))


def time_by_radius(*kernels: Any) -> None:
    """The times of up to four convolutions in blocks of 32×8, each compiled again for several values of `RADIUS`.

    A kernel takes `(image, weights, out)`, or `(padded, weights, out)`, or `(image, out)` if it blurs with `TAPS`.
    """
    for kernel in kernels:
        _parameters(kernel)
    image, out = np.zeros((2, *_FULL_SIZE), np.float32)
    trial = 100 * np.random.default_rng(0).random(_TRIAL, np.float32)

    def require(kernel: Any) -> None:
        if (name := kernel_name(kernel)) in [exercise.name for exercise in LESSONS["convolution"]]:
            require_right(kernel, name)

    def set_up(kernel: Any, radius: int) -> tuple[Timer, Launch]:
        variant, weights = _at_radius(kernel, radius), np.outer(taps_for(radius), taps_for(radius))
        # Any filter will do for a kernel that is given one, and a lopsided one hides less.
        tried = weights if len(_parameters(kernel)) == 2 else weights.cumsum(axis=1) + np.float32(0.01)
        small = Launch(variant, grid_for(_TRIAL), BLOCK)
        if flaw := flaw_in(small, *_inputs(kernel, trial, tried), expected=convolved(trial, tried)):
            raise GpukitError(
                f"`{kernel_name(kernel)}` gets no time at a radius of {radius}. {flaw} This figure changes {_FOLLOWS}, "
                "so a kernel must take its sizes from those."
            )
        return Timer(*_inputs(kernel, image, weights), out), Launch(variant, grid_for(_FULL_SIZE), BLOCK)

    title = f"Filtering an image of {_FULL_SIZE[0]}×{_FULL_SIZE[1]}"
    show_sweep(title, kernels, Control("radius", _RADII, RADIUS), set_up, require)
