"""A prediction's limits and its roofline, as panels of a figure and in words."""

from math import log10
from typing import Any

from gpukit.draw._figure import LABELLED, axis, panel_title, rows_axis
from gpukit.draw._speeds import Series, as_predicted
from gpukit.draw.colours import BLUE, FAINT, GREEN, GREY, INK, ORANGE, VERMILION
from gpukit.prediction import Prediction, duration
from gpukit.words import listed

Panel = tuple[list[Series], dict[str, Any]]  # Its traces, and its part of the layout
Span = tuple[float, float]  # of the figure's width or height

PANELS: dict[str, Any] = {"barmode": "overlay", "margin": {"l": 60, "r": 20, "t": 105, "b": 50}}  # for the layout

_MEANINGS = {
    "memory bandwidth": "moving bytes to and from the memory chips",
    "L2 bandwidth": "moving sectors between the SMs and the cache that they share",
    "L1 and shared memory": "serving accesses in the SM. Scattered ones, conflicts and atomics take extra wavefronts",
    "instruction issue": "starting instructions, of which a scheduler can start one in a cycle",
    "latency": "waiting for results, with too little other work to do meanwhile",
    "atomics": "queueing for atomics on the same piece of memory",
    "block starts": "starting blocks, which are over almost at once",
    "launch overhead": "starting the launch, which has very little work",
    "special functions": "working out functions such as `exp`, and conversions between types",
    "barriers": "passing barriers",
    "Tensor Cores": "multiplying matrices",
    "pipeline stalls": "waits for tiles, products or a few warps, during which even its busiest part stands idle",
    "tensor map fetches": "reading each block's tensor maps afresh, which TMA does one at a time",
}


def limiter_in_words(prediction: Prediction) -> str:
    """The kinds of arithmetic explain themselves."""
    (limiter, longest), *others = prediction.limits.items()
    text = (
        f"It is limited by {limiter}: {_MEANINGS[limiter]}." if limiter in _MEANINGS else f"It is limited by {limiter}."
    )
    near = [name for name, seconds in others if seconds > 0.85 * longest]
    return f"{text} Close behind {'is' if len(near) == 1 else 'are'} {listed(near)}." if near else text


def longest_limits(prediction: Prediction, count: int = 7) -> dict[str, float]:
    return dict(list(prediction.limits.items())[:count])


def time_unit(seconds: float) -> tuple[float, str]:
    """The scale and the name of the unit that suits a time."""
    unit = duration(seconds).split()[1]
    return {"µs": 1e6, "ms": 1e3, "s": 1}[unit], unit


def _bars(seconds: dict[str, float], colour: str, scale: float, number: int) -> Series:
    return {
        "type": "bar",
        "orientation": "h",
        "y": list(seconds),
        "x": [scale * each for each in seconds.values()],
        "text": [duration(each) for each in seconds.values()],
        "marker": {"color": colour},
        "hovertemplate": "%{y}, %{text}<extra></extra>",
        "xaxis": f"x{number}",
        "yaxis": f"y{number}",
    }


def _limit_bars(prediction: Prediction, count: int, scale: float, number: int) -> list[Series]:
    limiter, *others = longest_limits(prediction, count).items()
    series = _bars(dict([limiter]), VERMILION, scale, number), _bars(dict(others), GREY, scale, number)
    return [trace for each in series for trace in as_predicted(each, prediction, whiskers=False, short_labels=True)]


def _time_axes(rows: list[str], longest: float, number: int, across: Span, up: Span) -> dict[str, Any]:
    scale, unit = time_unit(longest)
    room = 1.1 + 0.25 / (across[1] - across[0])  # for the labels
    return {
        f"xaxis{number}": axis(f"time ({unit})", domain=across, anchor=f"y{number}", range=[0, room * scale * longest]),
        f"yaxis{number}": rows_axis(anchor=f"x{number}", domain=up, categoryorder="array", categoryarray=rows),
    }


def limits_panel(
    prediction: Prediction,
    across: Span,
    *,
    measured: float | None = None,
    number: int = 1,
) -> Panel:
    """A bar for the whole launch, and one for each limit."""
    whole, limits = {"whole launch": prediction.seconds or 0}, longest_limits(prediction)
    longest = max(*whole.values(), measured or 0)
    scale = time_unit(longest)[0]
    traces = as_predicted(_bars(whole, ORANGE, scale, number), prediction, short_labels=True)
    traces += _limit_bars(prediction, 7, scale, number)
    rows = [*whole, *limits]
    if measured is not None:
        rows.insert(0, "measured here")
        traces.append(_bars({rows[0]: measured}, GREEN, scale, number) | LABELLED)
    return traces, _time_axes(rows, longest, number, across, (0, 1))


def comparison_panels(predictions: dict[str, Prediction], measured: dict[str, float]) -> Panel:
    """On the left a bar for each launch, by its name, and on the right its longest limits, all on one scale."""
    longest = max([*(each.seconds or 0 for each in predictions.values()), *measured.values()])
    scale, share = time_unit(longest)[0], 1 / len(predictions)
    traces: list[Series] = []
    layout: dict[str, Any] = {"annotations": [panel_title("The whole launch", 1), panel_title("Its longest limits", 2)]}
    for row, (name, prediction) in enumerate(predictions.items()):
        left, right, up = 2 * row + 1, 2 * row + 2, (1 - share * (row + 0.85), 1 - share * row)
        traces += as_predicted(
            _bars({name: prediction.seconds or 0}, ORANGE, scale, left), prediction, short_labels=True
        )
        solid = {"measured here": measured[name]} if name in measured else {}
        traces += [_bars(solid, GREEN, scale, left) | LABELLED] if solid else []
        traces += _limit_bars(prediction, 4, scale, right)
        layout |= _time_axes([name, *solid], longest, left, (0, 0.36), up)
        layout |= _time_axes(list(longest_limits(prediction, 4)), longest, right, (0.68, 1), up)
        layout[f"yaxis{left}"] |= {"autorange": False, "range": [1 + len(solid), -1]}
        for number in (left, right) if row < len(predictions) - 1 else ():
            layout[f"xaxis{number}"] |= {"title": None, "showticklabels": False}
    return traces, layout


def roofline_panel(prediction: Prediction, across: Span, number: int) -> Panel:
    """The launch at its predicted speed. One that has no time is drawn on the roof, which is the most it could do."""
    roofline, axes = prediction.roofline, {"xaxis": f"x{number}", "yaxis": f"y{number}"}
    ridge = roofline.peak_tflops / roofline.terabytes_per_second
    corners = [min(roofline.intensity, ridge / 10) / 4, ridge, max(roofline.intensity, ridge) * 12]
    heights = [min(roofline.peak_tflops, each * roofline.terabytes_per_second) for each in corners]
    speed = roofline.flops / prediction.seconds / 1e12 if prediction.seconds else roofline.roof_tflops
    common = axes | {"type": "scatter", "hovertemplate": "%{x:.3g} FLOP per byte, %{y:.3g} TFLOP/s<extra></extra>"}
    roof = {"mode": "lines", "x": corners, "y": heights, "line": {"color": BLUE, "width": 3}}
    point = common | {"mode": "markers+text", "x": [roofline.intensity], "y": [speed], "textfont": {"color": INK}}
    side = "left" if roofline.intensity > 10 * ridge else "right"  # where its label has room
    point |= {"marker": {"color": ORANGE, "size": 12}, "textposition": f"bottom {side}"}
    traces = [common | roof | {"fill": "tozeroy", "fillcolor": FAINT}]
    if prediction.seconds:
        traces += as_predicted(point | {"text": ["predicted"]}, prediction, whiskers=False)
    else:
        traces.append(point | {"text": ["at best"]})
    logarithmic = {"type": "log", "dtick": 1, "exponentformat": "none"}
    up = [log10(min(heights[0], speed / 4)), log10(2 * max(heights[-1], speed))]
    return traces, {
        f"xaxis{number}": axis("FLOP per byte", domain=across, anchor=f"y{number}", **logarithmic),
        f"yaxis{number}": axis("TFLOP/s", anchor=f"x{number}", range=up, **logarithmic),
    }


def _amount(count: float, unit: str) -> str:
    prefixes = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
    scale, prefix = next((pair for pair in prefixes if count >= 0.9995 * pair[0]), (1, ""))
    return f"{count / scale:.3g} {prefix}{unit}"


def roofline_in_words(prediction: Prediction) -> str:
    roofline, seconds = prediction.roofline, prediction.seconds
    moved = _amount(roofline.bytes_moved, "B")
    if not roofline.flops:
        speed = f", at a predicted {_amount(roofline.bytes_moved / seconds, 'B/s')}" if seconds else ""
        return f"It moves {moved}{speed}. It does no floating-point arithmetic, so it has no place on a roofline."
    roof = f"the peak of its {roofline.pipe}" if roofline.roof_tflops == roofline.peak_tflops else "memory bandwidth"
    text = (
        f"It does {_amount(roofline.flops, 'FLOP')} and moves {moved}, which is {roofline.intensity:.3g} FLOP per "
        f"byte. On the {prediction.gpu}, {roof} would allow {roofline.roof_tflops:.3g} TFLOP/s."
    )
    if not seconds:
        return text
    share = roofline.flops / seconds / 1e12 / roofline.roof_tflops
    text += f" It is predicted to reach {100 * share:.{0 if share > 0.02 else 2}f}% of that."
    return text + (" That is possible because its data stays in the L2 cache." if share > 1 else "")
