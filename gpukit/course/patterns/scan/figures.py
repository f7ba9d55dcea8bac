"""Blocks that hand totals to each other, and keys that a radix sort moves."""

import functools
import inspect
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit import backend, cuda
from gpukit.bench import time_in_turns
from gpukit.course._catalogue import verdict_on_results
from gpukit.course.patterns.scan._hand_overs import Schedule, schedule_of
from gpukit.course.patterns.scan.exercises import THREADS, zeros_before_tiles
from gpukit.course.simt_model._launches import is_stub
from gpukit.draw import (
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
)
from gpukit.draw.colours import BLUE, GREY, ORANGE, SKY
from gpukit.engine import (
    MORE_STEPS_ADVICE,
    Details,
    Executable,
    InvalidLaunch,
    KernelError,
    Trace,
    capture_with_options,
    trace,
)
from gpukit.errors import GpukitError
from gpukit.hardware import data_sheet
from gpukit.judge import JUDGING, Case, trace_case
from gpukit.prediction import CONSTANTS, duration
from gpukit.words import counted

__all__ = ["hand_overs", "radix_sort"]

_BLOCKS = (4, 8, 16, 32, 64)
_ALL_AT_ONCE = replace(JUDGING, reverse=True, together=True)
_ROUNDS, _MOST_TIMED_LAUNCHES = 3, 64
_KEYS, _BITS = 160, 6


def hand_overs(kernel: Any) -> None:
    """When each block of a scan waits, and for which other, with a slider for their number.

    The kernel takes `x`, then any arrays that start at 0 and have a cell for each block, and then `out`. All are int32.
    """
    name = kernel_name(kernel)
    scratch = len(inspect.signature(kernel.py_func).parameters) - 2
    if scratch < 1:
        raise GpukitError(f"`{name}` must take `x`, the arrays through which its blocks hand over, and `out`.")
    executable = Executable[Any](lambda: capture_with_options(kernel))
    trip = CONSTANTS.load().values["L2: latency"] / data_sheet("H100").clock_ghz / 1e9

    @functools.cache
    def draw(blocks: int) -> Picture:
        x = np.arange(blocks * THREADS, dtype=np.int32) % 7 + 1
        case = Case(x, *np.zeros((scratch, blocks), np.int32), np.zeros_like(x), grid=blocks, block=THREADS)
        try:
            run = trace_case(executable, case, _ALL_AT_ONCE)
        except KernelError as error:
            return Picture(None, f"`{name}` cannot run. {error._fault.summary}")
        except InvalidLaunch:
            return Picture(None, f"`{name}` runs for too long to draw. Does a block wait for a flag that none sets?")
        if problem := _problem(run, Details(run).array_argument(scratch + 1), x.cumsum()):
            return Picture(None, problem)
        schedule = schedule_of(run)
        waited = sum(until - since for _, since, until in schedule.waits) / sum(schedule.ends.values())
        caption = (
            f"{blocks} blocks make {counted(len(schedule.hand_overs), 'hand-over')}, and wait for {waited:.0%} of "
            f"their time. The last is predicted to end after {duration(max(schedule.ends.values()) * trip)}. That is "
            "rough: it counts only loads, atomics and fences, in one order that the blocks may take."
        )
        return Picture(_timeline(name, schedule, 1e6 * trip), caption + _measurement(kernel, x, scratch))

    explore([Control("blocks", _BLOCKS, 8)], draw)


def _problem(run: Trace, got: NDArray[Any], right: NDArray[Any]) -> str:
    name = Details(run).name
    if run.fault:
        return fault_caption(run).removesuffix(MORE_STEPS_ADVICE)
    if is_stub(run):
        return f"`{name}` stores no result yet. {FILL_IT_IN}"
    if (wrong := np.flatnonzero(got != right)).size:
        return f"`{name}` is not right yet: `out[{wrong[0]}]` is {got[wrong[0]]}, and should be {right[wrong[0]]}."
    return ""


def _measurement(kernel: Any, x: NDArray[np.int32], scratch: int) -> str:
    if (gpu := backend.gpu()) is None:
        return ""
    blocks = x.size // THREADS
    d_x, d_out = cuda.to_device(x), cuda.device_array_like(x)
    zeros = cuda.to_device(np.zeros((_MOST_TIMED_LAUNCHES, scratch, blocks), np.int32))
    fresh = iter(
        [[zeros[n, k] for k in range(scratch)] for n in range(_MOST_TIMED_LAUNCHES)]
    )  # Each uses up its flags.
    timing = time_in_turns({"scan": lambda: kernel[blocks, THREADS](d_x, *next(fresh), d_out)}, rounds=_ROUNDS)["scan"]
    return f" Measured here, on your {gpu.name}, the whole launch takes {duration(timing.median_ms / 1e3)}."


def _timeline(name: str, schedule: Schedule, microseconds: float) -> Any:
    """`microseconds` are those of one trip."""
    rows = {block: row for row, block in enumerate(schedule.ends)}
    width = min(14, 230 / len(rows))

    def lines(label: str, colour: str, width: float, segments: list[tuple[int, int, int, int]]) -> dict[str, Any]:
        return {
            "mode": "lines",
            "name": label,
            "x": [x for _, start, _, end in segments for x in (start * microseconds, end * microseconds, None)],
            "y": [y for one, _, other, _ in segments for y in (rows[one], rows[other], None)],
            "line": {"color": colour, "width": width},
            "hoverinfo": "skip",
        }

    taken = {
        "mode": "markers",
        "x": [each.taken_at * microseconds for each in schedule.hand_overs],
        "y": [rows[each.taker] for each in schedule.hand_overs],
        "text": [f"sees {each.cell}, set by the block in row {rows[each.giver]}" for each in schedule.hand_overs],
        "hovertemplate": "%{text}<extra></extra>",
        "marker": {"color": ORANGE, "size": max(width / 2, 3)},
        "showlegend": False,
    }
    traces = [
        lines("at work", SKY, width, [(block, 0, block, end) for block, end in schedule.ends.items()]),
        lines("waiting", GREY, width, [(block, since, block, until) for block, since, until in schedule.waits]),
        lines("hand-over", ORANGE, min(2, width / 5), [each[1:] for each in schedule.hand_overs]),
        taken,
    ]
    return figure(
        f"The blocks of {name}",
        "Predicted for the H100, from the CPU engine's trace",
        traces,
        height=480,
        showlegend=True,
        legend=LEGEND_BELOW | {"itemsizing": "constant"},
        xaxis=axis("predicted time (µs)", rangemode="tozero"),
        yaxis=axis("block, in order of starting", autorange="reversed", dtick=max(len(rows) // 8, 1), showgrid=False),
    )


def radix_sort(kernel: Any) -> None:
    """Keys of six bits after each pass of a kernel that takes what `radix_pass` does, with a slider for the passes."""
    name, verdict = kernel_name(kernel), verdict_on_results(kernel, "radix_pass")
    if not verdict:
        why = FILL_IT_IN if verdict.status == "not-attempted" else verdict.message
        display_picture(Picture(None, f"`{name}` does not make a right pass yet. {why}"))
        return
    states = [np.random.default_rng(0).integers(0, 2**_BITS, _KEYS, np.int32)]
    for bit in range(_BITS):
        keys = states[-1]
        before = zeros_before_tiles(keys, bit)
        run = trace(kernel, before.size - 1, THREADS, keys, bit, before, np.zeros_like(keys))
        states.append(Details(run).array_argument(2).copy())

    def draw(passes: int) -> Picture:
        keys, bit = states[passes], max(passes - 1, 0)
        bars = [
            {
                "type": "bar",
                "name": f"bit {bit} is {digit}",
                "x": (places := np.flatnonzero(keys >> bit & 1 == digit)).tolist(),
                "y": keys[places].tolist(),
                "text": [f"{key:0{_BITS}b}" for key in keys[places]],
                "textposition": "none",
                "hovertemplate": "%{y}, which is %{text}<extra></extra>",
                "marker": {"color": colour, "line": {"width": 0}},
            }
            for digit, colour in enumerate((BLUE, ORANGE))
        ]
        axes: dict[str, Any] = {"xaxis": axis("place in the array"), "yaxis": axis("key")}
        title = f"The keys after {passes} of {_BITS} passes"
        chart = figure(
            title, f"Calculated by {name}, on the CPU engine", bars, showlegend=True, barmode="overlay", **axes
        )
        in_order = f"The keys are in the order of their lowest {f'{passes} bits' if passes > 1 else 'bit'}."
        return Picture(chart, in_order if passes else "The keys are in no order yet.")

    explore([Control("passes", range(_BITS + 1), 1)], draw)
