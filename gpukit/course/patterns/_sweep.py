"""The times of a learner's kernels against one property of their input, with a slider that reads them off."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from gpukit.course._times import Launch, Timer, Times
from gpukit.draw import LEGEND_BELOW, Control, Picture, axis, display_picture, explore, figure, kernel_name
from gpukit.draw.colours import BLUE, GREEN, INK, ORANGE, PURPLE
from gpukit.errors import GpukitError
from gpukit.prediction import duration

# Given a kernel and a value, its arrays and its launch. It raises GpukitError, with the reason, if there is none.
SetUp: TypeAlias = Callable[[Any, int], tuple[Timer, Launch]]
Points: TypeAlias = dict[str, dict[int, Times]]  # by kernel and value

_COLOURS = (ORANGE, BLUE, GREEN, PURPLE)
_GUIDE = {"color": INK, "width": 1, "dash": "dot"}
_MICROSECONDS = 1e6


def show_sweep(
    title: str, kernels: Sequence[Any], control: Control, set_up: SetUp, require: Callable[[Any], None], **x_axis: Any
) -> None:
    """`require` raises the reason why a kernel gets no time at all."""
    names = [kernel_name(kernel) for kernel in kernels]
    if not 1 <= len(set(names)) == len(names) <= len(_COLOURS):
        raise GpukitError(f"Give this figure from 1 to {len(_COLOURS)} kernels, with different names.")
    right, problems = {}, {}
    for name, kernel in zip(names, kernels, strict=True):
        try:
            require(kernel)
            right[name] = kernel
        except GpukitError as error:
            problems[name] = str(error)

    def timed(how: Callable[[Timer, Mapping[Any, Launch]], Times]) -> Points:
        points: Points = {}
        for name, kernel in right.items():
            for value in control.options:
                try:
                    timer, launch = set_up(kernel, value)
                    points.setdefault(name, {})[value] = how(timer, {value: launch})
                except GpukitError as error:
                    problems.setdefault(name, str(error))
        return {name: line for name, line in points.items() if line}

    points = timed(Timer.times)
    notes = {times.note for line in points.values() for times in line.values()}
    if len(notes) > 1:  # Measured and predicted times must not share a line.
        points = timed(Timer.predicted)
    remarks = " ".join([*problems.values(), max(notes, default="").strip()]).strip()
    if not points:
        display_picture(Picture(None, remarks))
        return
    colours = dict(zip(names, _COLOURS, strict=False))
    across = axis(control.label, tickvals=list(control.options), tickformat=",d", **x_axis)

    def draw(value: int) -> Picture:
        at = {name: line[value] for name, line in points.items() if value in line}
        readings = [_reading(name, at[name], value) for name in sorted(at, key=lambda name: at[name].seconds[value])]
        return Picture(_chart(title, points, colours, value, across), " ".join([*readings, remarks]).strip())

    explore([control], draw)


def _reading(name: str, times: Times, value: int) -> str:
    time = duration(times.seconds[value])
    if not times.predictions:
        return f"`{name}` takes {time}."
    return f"`{name}` is predicted to take {time}, limited by {times.predictions[value].limiter}."


def _chart(title: str, points: Points, colours: Mapping[str, str], chosen: int, x_axis: dict[str, Any]) -> Any:
    traces = []
    for name, line in points.items():
        some = next(iter(line.values()))
        traces += some.drawn(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": name,
                "x": list(line),
                "y": [_MICROSECONDS * times.seconds[value] for value, times in line.items()],
                "marker": {"color": colours[name], "size": [13 if value == chosen else 7 for value in line]},
                "hovertemplate": f"%{{y:,.1f}} µs<extra>{name}</extra>",
            }
        )
    return figure(
        title,
        some.source,
        traces,
        height=440,
        xaxis=x_axis,
        yaxis=axis("time (µs), on a log scale", type="log", tickvals=[m * 10**n for n in range(7) for m in (1, 2, 5)]),
        shapes=[{"type": "line", "x0": chosen, "x1": chosen, "yref": "paper", "y0": 0, "y1": 1, "line": _GUIDE}],
        showlegend=True,
        legend=LEGEND_BELOW,
    )
