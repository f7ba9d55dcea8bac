"""What a function queues, along a timeline. It runs on a small array, and its calls are scaled to a large one."""

import functools
import inspect
import json
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpukit import backend, cuda
from gpukit.course._catalogue import verdict_on_results
from gpukit.course.patterns.streams._queue import (
    HOST,
    INWARD,
    KERNELS,
    WORKERS,
    Cost,
    Span,
    bytes_of,
    played,
    why_little_overlaps,
    worker_of,
)
from gpukit.course.simt_model.memory.experiment import RECORDING
from gpukit.draw import FILL_IT_IN, Control, Picture, axis, explore, figure, rows_axis
from gpukit.draw.colours import BLUE, FAINT, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION
from gpukit.engine import Buffer, Executable, KernelError, configure, journal
from gpukit.errors import GpukitError
from gpukit.hardware import data_sheet
from gpukit.judge import Call, CallRecorder, decode, pinned_copies
from gpukit.prediction import duration, predict_captured
from gpukit.words import counted

__all__ = ["stream_timeline"]

_CHUNKS = (1, 2, 4, 8, 16, 32, 64)
_LENGTH, _TRIAL_LENGTH = 2**25, 2**14
_SCALE = _LENGTH // _TRIAL_LENGTH
_REPEATS = 5
_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION)
_SOURCE = "Predicted for the H100, from the calls that it makes"


def stream_timeline(function: Callable[..., Any]) -> None:
    """When each copy and launch of host code would run, with controls for its chunks and for the kind of memory.

    The function takes `x`, `out`, which are float32 vectors, and perhaps a number of chunks. Its launches are 1-D, and
    each is given just the elements that it works on.
    """
    parameters = list(inspect.signature(function).parameters) if inspect.isfunction(function) else []
    if len(parameters) not in (2, 3):
        raise GpukitError("Give a plain function that takes `x`, `out`, and perhaps the number of chunks.")
    name = function.__name__

    @functools.cache
    def draw(memory: str, *chunks: int) -> Picture:
        calls, race = _calls_of(function, memory, chunks)
        if not any(worker_of(call) for call in calls):
            return Picture(None, f"`{name}` queues no work yet. {FILL_IT_IN}")
        spans = played(calls, _cost)
        if race:
            return Picture(_chart(name, spans), f"This is not safe, so its time means nothing. {race}")
        caption = _in_words(calls, spans, max(chunks, default=1))
        return Picture(_chart(name, spans), caption + flaw() + _measurement(function, memory, chunks))

    @functools.cache
    def flaw() -> str:
        is_answer = name in ("solve_overlapped", "solve_with_events", "solve_in_buffers")
        is_wrong = is_answer and not verdict_on_results(function, name)
        return " But `check` finds that it does not always give the right result." if is_wrong else ""

    memory = Control("memory", ("pinned", "pageable"), "pinned", is_menu=True)
    explore([memory, Control("chunks", _CHUNKS, 4)][: len(parameters) - 1], draw)


def _calls_of(function: Callable[..., Any], memory: str, chunks: tuple[int, ...]) -> tuple[list[Call], str]:
    """With its race, if it has one."""

    def recorded(*, checking: bool) -> list[Call]:
        recorder, arrays = CallRecorder(), np.ones((2, _TRIAL_LENGTH), np.float32)
        recorder.options = replace(recorder.options, checking=checking)
        x, out = pinned_copies(arrays) if memory == "pinned" else arrays
        with backend.on_engine(), journal.listening(recorder):
            function(x, out, *chunks)
            out.tobytes()  # It is a race to return before the result is there.
        return recorder.calls

    try:
        try:
            return recorded(checking=True), ""
        except KernelError as error:
            if error.kind != "race":
                raise
            return recorded(checking=False), error._fault.summary
    except Exception as error:  # The learner's own code may raise anything.
        raise GpukitError(f"`{function.__name__}` raises `{type(error).__name__}`: {error}") from error


@functools.cache
def _jobs() -> Any:
    return RECORDING.load().jobs


def _cost(call: Call) -> Cost:
    """The memory lesson's smallest job is all overhead, and its largest gives the speed of a copy."""
    smallest, largest = _jobs()[min(_jobs())], _jobs()[max(_jobs())]
    if "launch" in call:
        arguments = [
            each["buffer"][3:5] if isinstance(each, dict) and "buffer" in each else each for each in call["arguments"]
        ]
        return Cost(
            smallest.launch_call / 1e3, _launch_seconds(json.dumps([call["launch"], call["config"], arguments]))
        )
    size = bytes_of(call) * _SCALE
    if worker_of(call) == KERNELS:
        return Cost(smallest.launch_call / 1e3, 2 * size / data_sheet("H100").terabytes_per_second / 1e12)
    kind = f"{'pageable' if call['pageable'] else 'pinned'}_to_{'device' if worker_of(call) == INWARD else 'host'}"
    return Cost(getattr(smallest, kind) / 1e3, getattr(largest, kind) / 1e3 * size / (1024 * max(_jobs())))


@functools.lru_cache(maxsize=64)
def _launch_seconds(launch: str) -> float:
    """It is given as JSON, so that like launches are predicted once."""
    source, ((blocks, *rest), *config), given = json.loads(launch)

    def scaled(dtype: str, shape: list[int]) -> Buffer:
        return Buffer.around(np.zeros((*shape[:-1], shape[-1] * _SCALE), dtype))

    arguments = tuple(scaled(*each) if isinstance(each, list) else decode(each) for each in given)
    kernel, shape = Executable[Any](lambda: source), configure((blocks * _SCALE, *rest), *config)
    return predict_captured(kernel, shape, arguments, data_sheet("H100")).seconds or 0


def _busy(spans: Sequence[Span]) -> dict[str, float]:
    at_work = [span for span in spans if span.stream is not None]
    return {worker: sum(span.end - span.start for span in at_work if span.worker == worker) for worker in WORKERS}


def _in_words(calls: Sequence[Call], spans: Sequence[Span], chunks: int) -> str:
    busy, end = _busy(spans), max(span.end for span in spans)
    in_turn, busiest = sum(busy.values()) - busy[HOST], max(busy, key=busy.__getitem__)
    streams = counted(len({span.stream for span in spans} - {None}), "stream")
    caption = (
        f"On {_LENGTH * 4 >> 20} MiB, in {streams}, it is predicted to take {duration(end)}. One after another, the "
        f"copies and kernels take {duration(in_turn)}. The busiest row is {busiest}, with {duration(busy[busiest])}."
    )
    # With a host that takes no time, only the order of the calls is left to blame.
    share = max(span.end for span in played(calls, lambda call: Cost(0, _cost(call).device))) / in_turn
    if chunks > 1 and share > 0.99:
        return f"{caption} Nothing overlaps. {why_little_overlaps(calls)}"
    return f"{caption} Little overlaps. {why_little_overlaps(calls)}" if chunks > 2 and share > 0.7 else caption


def _measurement(function: Callable[..., Any], memory: str, chunks: tuple[int, ...]) -> str:
    if (gpu := backend.gpu()) is None:
        return " The prediction leaves out the time to allocate and slice arrays, and to make streams and events."
    times = []
    try:
        x, out = _full_size(memory)
        with cuda.defer_cleanup():  # numba frees old arrays at any moment, and that waits for the GPU.
            for _ in range(1 + _REPEATS):
                cuda.synchronize()
                began = time.perf_counter()
                function(x, out, *chunks)
                cuda.synchronize()
                times.append(time.perf_counter() - began)
    except Exception as error:  # numba raises many kinds, with no base in common.
        return f" It could not be measured on your {gpu.name}. {' '.join(str(error).split())[:300]}"
    return (
        f" Measured here, on your {gpu.name}, the whole call takes {duration(statistics.median(times[1:]))}. That "
        "includes the time to allocate and slice arrays, and to make streams and events."
    )


@functools.cache
def _full_size(memory: str) -> Any:
    arrays = (cuda.pinned_array if memory == "pinned" else np.empty)((2, _LENGTH), np.float32)
    arrays[:] = 1
    return arrays


def _chart(name: str, spans: Sequence[Span]) -> Any:
    streams = list(dict.fromkeys(span.stream for span in spans if span.stream))
    labels = {None: "waiting", 0: "default stream"} | {each: f"stream {n + 1}" for n, each in enumerate(streams)}
    colours = {None: FAINT, 0: GREY} | {each: _COLOURS[n % len(_COLOURS)] for n, each in enumerate(streams)}
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [span.worker for span in spans],
        "base": [1e3 * span.start for span in spans],
        "x": [1e3 * (span.end - span.start) for span in spans],
        "customdata": [f"{labels[span.stream]}, {duration(span.end - span.start)}" for span in spans],
        "text": ["" if span.stream is not None else "waits" for span in spans],
        "textposition": "inside",
        "insidetextanchor": "middle",
        "textangle": 0,
        "textfont": {"color": INK},
        "hovertemplate": "Predicted: %{customdata}<extra></extra>",
        "marker": {"color": [colours[span.stream] for span in spans], "line": {"color": "white", "width": 0.5}},
    }
    busy = _busy(spans)
    end = max(sum(busy.values()) - busy[HOST], *(span.end for span in spans))
    return figure(
        f"The queue of {name}",
        _SOURCE,
        [bars],
        height=300,
        barmode="overlay",
        uniformtext={"mode": "hide", "minsize": 11},
        xaxis=axis("predicted time (ms)", range=[0, 1020 * end]),
        yaxis=rows_axis(categoryorder="array", categoryarray=WORKERS),
    )
