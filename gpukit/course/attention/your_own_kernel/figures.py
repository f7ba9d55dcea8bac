"""Answers to the open task: how each shares out the work, what limits it, and several side by side."""

import functools
import inspect
from collections.abc import Callable, Mapping
from math import log10
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit import backend
from gpukit.bench import time_in_turns
from gpukit.course._cases import Floats
from gpukit.course.attention.your_own_kernel import _sky
from gpukit.course.attention.your_own_kernel._versions import Version, for_this_machine, repeater, run_version
from gpukit.draw import (
    COUNTED,
    FILL_IT_IN,
    LABELLED,
    Control,
    Picture,
    as_predicted,
    axis,
    display_picture,
    explore,
    figure,
    profile,
    rows_axis,
    stepped_colours,
)
from gpukit.draw.colours import BLUE, GREEN, INK, ORANGE, PURPLE, SKY, VERMILION
from gpukit.engine import Accesses, Buffer, KernelError, journal, trace
from gpukit.errors import GpukitError
from gpukit.prediction import Prediction, duration
from gpukit.words import counted

__all__ = ["pairs_by_block", "slowest_launch", "versions"]

Function = Callable[[Floats, Floats], Any]

_PROBES = (_sky.PROBES, 64, 256)
_GPUS = ("H100", "A100", "RTX 4090", "T4")
_TRACED_STARS, _TRACED_PROBES, _EVERY = 8192, 4, 32
_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, INK)


def _name(function: Any) -> str:
    if not inspect.isfunction(function):
        raise GpukitError("Give a function that takes `stars` and `probes` and launches kernels, and not a kernel.")
    return function.__name__


@functools.cache
def _inputs(stars: int, probes: int) -> tuple[Floats, Floats]:
    return _sky.sky(np.random.default_rng(0), stars, probes)


def _right_version(function: Function, stars: int, probes: int) -> Version:
    """A GpukitError says why it is not right on these sizes."""
    name, inputs = _name(function), _inputs(stars, probes)
    try:
        version = run_version(function, *inputs)
    except KernelError as error:
        raise GpukitError(f"`{name}` has a fault. {error._fault.summary}") from error
    except Exception as error:  # The learner's own host code may raise anything.
        raise GpukitError(f"`{name}` stops with `{type(error).__name__}`: {error}") from error
    if not version.launches:
        raise GpukitError(f"`{name}` launches no kernel yet. {FILL_IT_IN}")
    expected, result = _sky.totals(_sky.terms(*inputs)), version.result
    is_alike = isinstance(result, np.ndarray) and result.shape == expected.shape
    if not is_alike or not np.allclose(result, expected, rtol=_sky.TOLERANCE, atol=0):
        raise GpukitError(f"`{name}` is left out, since its result is wrong for {stars:,} stars and {probes} probes.")
    return version


def _as_given(launch: journal.Launch) -> tuple[Any, ...]:
    """As `profile` and `trace` take it."""
    grid, block = (sizes[0] if sizes[1:] == (1, 1) else sizes for sizes in (launch.config.grid, launch.config.block))
    arguments = (each.view if isinstance(each, Buffer) else each for each in launch.arguments)
    return for_this_machine(launch.kernel), grid, block, *arguments


def slowest_launch(function: Function) -> None:
    """`show.profile` of the slowest launch that a version of `potentials` makes at full size."""
    _name(function)
    try:
        version = _right_version(function, _sky.STARS, _sky.PROBES)
    except GpukitError as error:
        display_picture(Picture(None, str(error)))
        return
    launch = version.launches[version.slowest]
    profile(*_as_given(launch), shared_bytes=launch.config.dynamic_shared_bytes, gpu="H100")


def pairs_by_block(function: Function) -> None:
    """Which block of a version of `potentials` works on which star for which probe, from a trace."""
    name = _name(function)
    explore([], lambda: _pairs_picture(name, _right_version(function, _TRACED_STARS, _TRACED_PROBES)))


def _pairs_picture(name: str, version: Version) -> Picture:
    for launch in version.launches:
        arrays = [each.view for each in launch.arguments if isinstance(each, Buffer)]
        inputs = _inputs(_TRACED_STARS, _TRACED_PROBES)
        places = [n for wanted in inputs for n, each in enumerate(arrays) if np.array_equal(each, wanted)]
        if len(places) == len(inputs):
            break
    else:
        return Picture(None, f"This is drawn from a launch that takes all the stars and probes. `{name}` has none.")
    try:
        run = trace(*_as_given(launch), shared_bytes=launch.config.dynamic_shared_bytes)
    except KernelError as error:
        return Picture(None, f"`{name}` could not be traced. {error._fault.summary}")
    blocks = launch.config.blocks
    stars, probes = (_rows_loaded(run.accesses(run.arrays[n]), blocks) for n in places)
    both = probes[:, :, None] & stars[:, None, ::_EVERY]
    owners, is_busy = both.argmax(axis=0), stars.any(axis=1) & probes.any(axis=1)
    heat_map = {
        "type": "heatmap",
        "z": np.where(both.any(axis=0), owners % len(_COLOURS), np.nan).tolist(),
        "customdata": owners.tolist(),
        "dx": _EVERY,
        "ygap": 3,
        "hovertemplate": "star %{x}, probe %{y}: block %{customdata}<extra></extra>",
    } | stepped_colours(*_COLOURS)
    chart = figure(
        f"Which block takes which pair in {name}",
        COUNTED,
        [heat_map],
        height=280,
        xaxis=axis("star", showgrid=False),
        yaxis=axis("probe", showgrid=False, autorange="reversed", dtick=1),
    )
    caption = (
        f"With {_TRACED_PROBES} probes and {_TRACED_STARS:,} stars, the work falls to "
        f"{counted(int(is_busy.sum()), 'block')}, of {counted(launch.config.threads_per_block, 'thread')}. "
        "A pair has the colour of the block that loads its star and its probe. "
        f"Colours repeat, and every {_EVERY}nd star is drawn."
    )
    return Picture(chart, caption)


def _rows_loaded(accesses: Accesses, blocks: int) -> NDArray[np.bool_]:
    loaded = np.zeros((blocks, accesses.shape[0]), bool)
    loaded[accesses.block, accesses.index[:, 0]] = True
    return loaded


def versions(*functions: Function) -> None:
    """The times of any versions of `potentials`, with a slider that trades stars for probes, and a choice of GPU."""
    names = list(map(_name, functions))
    if not names:
        raise GpukitError("Give one or more versions: `show.versions(by_block, potentials)`.")
    labels = [f"{name} #{n + 1}" if names.count(name) > 1 else name for n, name in enumerate(names)]

    @functools.cache
    def tried(probes: int) -> tuple[dict[str, Version], dict[str, float], list[str]]:
        stars, right, notes = _sky.STARS * _sky.PROBES // probes, {}, []
        for label, function in zip(labels, functions, strict=True):
            try:
                right[label] = _right_version(function, stars, probes)
            except GpukitError as error:
                notes.append(str(error))
        safe = {label: functions[labels.index(label)] for label, each in right.items() if each.is_repeatable}
        if backend.gpu():
            notes += [f"`{each}` is not measured, since it cannot be repeated." for each in right if each not in safe]
        try:
            return right, _measured(safe, _inputs(stars, probes)), notes
        except Exception as error:  # numba raises many kinds, with no base in common.
            return right, {}, [*notes, f"This could not be measured here. {' '.join(str(error).split())[:300]}"]

    def draw(probes: int, gpu: str) -> Picture:
        right, measured, notes = tried(probes)
        if not right:
            return Picture(None, " ".join(notes))
        predicted = {label: [one.what_if(gpu=gpu) for one in each.predictions] for label, each in right.items()}
        is_judged = (probes, gpu) == (_sky.PROBES, "H100")
        budget = _sky.BUDGET * (_sky.reference().seconds or 0) if is_judged else None
        title = f"{probes} probes and {_sky.STARS * _sky.PROBES // probes:,} stars"
        caption = " ".join([*(_in_words(label, each) for label, each in predicted.items()), *notes])
        return Picture(_time_chart(title, predicted, measured, budget), caption)

    explore([Control("probes", _PROBES, _sky.PROBES), Control("predict for", _GPUS, "H100", is_menu=True)], draw)


def _measured(functions: Mapping[str, Function], inputs: tuple[Floats, Floats]) -> dict[str, float]:
    if not functions or backend.gpu() is None:
        return {}
    repeats = {label: repeater(function, *inputs)[1] for label, function in functions.items()}
    return {label: timing.median_ms / 1e3 for label, timing in time_in_turns(repeats, rounds=5).items()}


def _total(predictions: list[Prediction]) -> float:
    return sum(each.seconds or 0 for each in predictions)


def _in_words(label: str, predictions: list[Prediction]) -> str:
    limiter = max(predictions, key=lambda each: each.seconds or 0).limiter
    if len(predictions) == 1:
        return f"`{label}` is limited by {limiter}."
    return f"`{label}` makes {len(predictions)} launches, and the slowest is limited by {limiter}."


def _bars(seconds: Mapping[str, float], colour: str) -> dict[str, Any]:
    return {
        "type": "bar",
        "orientation": "h",
        "y": list(seconds),
        "x": [1e6 * each for each in seconds.values()],
        "text": [duration(each) for each in seconds.values()],
        "marker": {"color": colour},
        "hovertemplate": "%{y}, %{text}<extra></extra>",
    }


def _time_chart(
    title: str, predicted: Mapping[str, list[Prediction]], measured: Mapping[str, float], budget: float | None
) -> Any:
    seconds, first = {label: _total(each) for label, each in predicted.items()}, next(iter(predicted.values()))[0]
    traces, source = as_predicted(_bars(seconds, ORANGE), first), first.source
    solid = {f"{label}, measured": each for label, each in measured.items()}
    if solid and (here := backend.gpu()):
        traces.append(_bars(solid, GREEN) | LABELLED)
        source += f". Measured here, on {here.name}"
    rows = [row for label in seconds for row in (label, f"{label}, measured") if row in seconds | solid]
    marks: dict[str, Any] = {}
    if budget:
        within = {"type": "rect", "x0": 1, "x1": 1e6 * budget, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
        label = {"x": log10(1e6 * budget), "yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False}
        marks["shapes"] = [within | {"fillcolor": GREEN, "opacity": 0.15, "line": {"width": 0}}]
        marks["annotations"] = [label | {"text": f"budget: {duration(budget)}", "xanchor": "right"}]
    longest = log10(1e6 * max(*seconds.values(), *solid.values(), budget or 0))
    return figure(
        f"Versions side by side: {title}",
        source,
        traces,
        height=185 + 45 * len(rows),
        margin={"l": 60, "r": 20, "t": 105, "b": 50},
        barmode="overlay",
        xaxis=axis("time (µs, logarithmic)", type="log", dtick=1, range=[0, 1.35 * longest], exponentformat="none"),
        yaxis=rows_axis(categoryorder="array", categoryarray=rows),
        **marks,
    )
