"""The learner's SwiGLU: its gradient beside finite differences, its time by layout, and a model that it trains."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpukit import backend
from gpukit.course._catalogue import is_right
from gpukit.course.attention.pytorch import _training
from gpukit.course.attention.pytorch.exercises import BLOCK, Matrix, grid_for
from gpukit.draw import (
    FILL_IT_IN,
    LEGEND_BELOW,
    Control,
    Picture,
    axis,
    display_picture,
    explore,
    figure,
    kernel_name,
    panel_title,
    profile_of,
    show_comparison,
)
from gpukit.draw.colours import BLUE, GREY, INK, ORANGE, VERMILION
from gpukit.engine import KernelError, as_kernel
from gpukit.errors import GpukitError

__all__ = ["by_layout", "finite_differences", "pytorch", "training"]

_NUDGES = tuple(f"1e-{power}" for power in range(9))
_CHECKED_SHAPE = (6, 10)
_FULL_SHAPE = (4096, 2048)
_STEPS = (0, 5, 10, 20, 50, 100, 200)
_LOOKS = {_training.OWN: (ORANGE, "solid"), _training.BUILT_IN: (BLUE, "dot"), _training.BROKEN: (VERMILION, "dash")}


def pytorch() -> None:
    """Whether PyTorch is installed, where kernels will run on its tensors, and how to install it if it is not."""
    torch = _training.installed_torch()
    if torch is None:
        text = _training.HOW_TO_INSTALL
    elif _training.device() == "cuda":
        text = f"PyTorch {torch.__version__} is installed, and can use your GPU."
    elif backend.gpu():
        text = f"PyTorch {torch.__version__} cannot use your GPU, so its tensors and your kernels meet on the CPU."
    else:
        text = f"PyTorch {torch.__version__} is installed. Its tensors stay on the CPU, where the engine takes them."
    display_picture(Picture(None, text))


def _outputs(kernel: Any, count: int, *inputs: Matrix) -> list[Matrix]:
    outputs = [np.full_like(inputs[0], np.nan) for _ in range(count)]
    try:
        with warnings.catch_warnings(action="ignore"):  # The verdict has given them.
            as_kernel(kernel)[grid_for(*_CHECKED_SHAPE), BLOCK](*(each.copy() for each in inputs), *outputs)
    except KernelError as error:
        raise GpukitError(f"`{kernel_name(kernel)}` has a fault. {error._fault.summary}") from error
    if not np.isfinite(outputs).all():
        raise GpukitError(f"`{kernel_name(kernel)}` does not yet give a number for every element. {FILL_IT_IN}")
    return outputs


def finite_differences(forward: Any, backward: Any) -> None:
    """What `swiglu_backward` claims, beside the slopes that nudging `swiglu_forward` finds. It needs no PyTorch."""
    names = kernel_name(forward), kernel_name(backward)

    def draw(label: str, dtype: str) -> Picture:
        h, rng = float(label), np.random.default_rng(0)
        gate, up, grad_out = (1.5 * rng.normal(size=(3, *_CHECKED_SHAPE))).astype(dtype)
        bias = rng.normal(size=_CHECKED_SHAPE[1]).astype(dtype)
        # An output depends on one element of each matrix, so all can be nudged at once.
        ends = [_outputs(forward, 1, gate + a, up + b, bias)[0] for a, b in ((h, 0), (-h, 0), (0, h), (0, -h))]
        found = [grad_out * (high - low) / (2 * h) for high, low in (ends[:2], ends[2:])]
        claimed = _outputs(backward, 2, gate, up, bias, grad_out)
        reach = 1.2 * float(np.abs(claimed).max())
        traces: list[dict[str, Any]] = [
            {"type": "scatter", "mode": "lines", "x": [-reach, reach], "y": [-reach, reach], "name": "agreement"}
            | {"line": {"color": INK, "width": 1, "dash": "dot"}}
        ]
        for name, colour, x, y in zip(("grad_gate", "grad_up"), (ORANGE, BLUE), claimed, found, strict=True):
            points = {"x": x.ravel().tolist(), "y": y.ravel().tolist(), "marker": {"color": colour, "opacity": 0.7}}
            traces.append({"type": "scatter", "mode": "markers", "name": name} | points)
        chart = figure(
            "A gradient check",
            "Calculated by your kernels, on the CPU engine",
            traces,
            showlegend=True,
            xaxis=axis(f"gradient from {names[1]}"),
            yaxis=axis(f"from nudging {names[0]}"),
        )
        worst = np.abs(np.subtract(found, claimed)).max()
        return Picture(chart, f"In {dtype}, with a nudge of {h:g}, the two differ by at most {worst:.2g}.")

    explore([Control("nudge", _NUDGES, "1e-2"), Control("type", ("float32", "float64"), "float32", is_menu=True)], draw)


def by_layout(forward: Any) -> None:
    """The time of `swiglu_forward` on large contiguous matrices, and on transposed views of the same shape."""
    if not is_right(forward, "swiglu_forward"):
        display_picture(Picture(None, f"`{kernel_name(forward)}` gets no time until it gives the right result."))
        return
    profiles, bias = [], np.zeros(_FULL_SHAPE[1], np.float32)
    for name, order in (("contiguous", "C"), ("transposed", "F")):
        gate, up, out = (np.zeros(_FULL_SHAPE, np.float32, order) for _ in range(3))  # type: ignore[call-overload]
        profiles.append(replace(profile_of(forward, grid_for(*_FULL_SHAPE), BLOCK, gate, up, bias, out), name=name))
    show_comparison(profiles, f"Both are `{kernel_name(forward)}`, on matrices of {_FULL_SHAPE[0]}×{_FULL_SHAPE[1]}.")


def training(train: Callable[..., Any], swiglu: Callable[..., Any] | None) -> None:
    """A model that learns a curve through `swiglu(gate, up, bias)`, beside the same with PyTorch's own operations.

    `train(swiglu, x, y)` yields the model's guess at `y` before each step.
    """
    if _training.installed_torch() is None:
        display_picture(Picture(None, "This model needs PyTorch. The lesson's first cell says how to install it."))
        return
    if not callable(train) or not callable(swiglu):
        raise GpukitError("Give the training loop, and then your operation: `show.training(train, SwiGLU.apply)`.")
    runs_on = functools.cache(functools.partial(_training.runs_on, train, swiglu))

    def draw(steps: int, curve: str) -> Picture:
        runs = runs_on(curve)
        guesses = {name: run.until(steps) for name, run in runs.items()}
        wanted = _training.CURVES[curve](_training.POINTS)
        losses = {name: ((each - wanted) ** 2).mean(axis=1) for name, each in guesses.items()}
        ends = ", ".join(f"{each[-1]:.2g} with {name}" for name, each in losses.items())
        caption = f"After {steps} steps, the loss is {ends}."
        return Picture(_training_chart(wanted, guesses, losses), caption)

    explore([Control("steps", _STEPS, 100), Control("curve", tuple(_training.CURVES), "wave", is_menu=True)], draw)


def _training_chart(wanted: Matrix, guesses: dict[str, Matrix], losses: dict[str, Matrix]) -> Any:
    x = _training.POINTS.tolist()
    traces: list[dict[str, Any]] = [
        {"type": "scatter", "mode": "markers", "name": "data", "x": x, "y": wanted.tolist()}
        | {"marker": {"color": GREY, "size": 5}}
    ]
    for name, (colour, dash) in _LOOKS.items():
        line = {"type": "scatter", "mode": "lines", "name": name, "line": {"color": colour, "dash": dash, "width": 2.5}}
        traces.append(line | {"x": x, "y": guesses[name][-1].tolist()})
        traces.append(line | {"y": losses[name].tolist(), "xaxis": "x2", "yaxis": "y2", "showlegend": False})
    gpu = backend.gpu() if _training.device() == "cuda" else None
    return figure(
        "A tiny model learns a curve",
        f"Calculated here, with your kernels on {f'your {gpu.name}' if gpu else 'the CPU engine'}",
        traces,
        height=420,
        showlegend=True,
        legend=LEGEND_BELOW,
        margin={"l": 60, "r": 20, "t": 100, "b": 90},
        xaxis=axis("x", domain=(0, 0.45)),
        yaxis=axis("y", range=[-1.6, 1.6]),
        xaxis2=axis("step", domain=(0.58, 1), anchor="y2", range=[0, _STEPS[-1]]),
        yaxis2=axis("mean squared error", anchor="x2", type="log", dtick=1, exponentformat="none"),
        annotations=[panel_title("Its guess", 1), panel_title("Its loss", 2)],
    )
