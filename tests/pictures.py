"""Reads what a figure has displayed, from the `shown` fixture."""

import functools
import inspect
import json

from lesson_code import run_cell, run_lesson

from gpukit.draw._fitting import SOFT_BREAK

FIGURE = "application/vnd.plotly.v1+json"


@functools.cache
def names_in(lesson, *, filled=True):
    """What a lesson defines."""
    return run_lesson(lesson, filled=filled, drawing=False)


def changed(names, kernel, old, new):
    source = inspect.getsource(names[kernel].py_func)
    assert old in source
    return run_cell(source.replace(old, new), dict(names))[kernel]


def outputs(shown, **settings):
    """Those of the last picture. A setting names a control by its label, with underscores, or by its last word."""
    if isinstance(shown[-1], dict):
        assert not settings
        return unwrapped(shown[-2:])
    *controls, output = shown[-1].children
    for control in controls:
        for name in (control.description.replace(" ", "_"), control.description.split()[-1]):
            control.value = settings.pop(name, control.value)
    assert not settings, "There is no such control."
    return unwrapped([each["data"] for each in output.outputs])


def unwrapped(bundles):
    """Without the line breaks that fit a figure's text to a small window."""
    return json.loads(json.dumps(bundles).replace(SOFT_BREAK, " "))


def drawn(shown, **settings):
    """The last figure and its caption."""
    *_, figure, caption = outputs(shown, **settings)
    return figure[FIGURE], caption["text/plain"]


def figure_and_text(shown, **settings):
    """The last figure, if there is one, and all the text that goes with it."""
    parts = outputs(shown, **settings)
    return next((each[FIGURE] for each in parts if FIGURE in each), None), " ".join(p["text/plain"] for p in parts)


def written(shown, **settings):
    """The rows of the last picture that is text, and its caption."""
    body, caption = outputs(shown, **settings)
    return [" ".join(row.split()) for row in body["text/plain"].splitlines()], caption["text/plain"]


def caption_of(shown):
    return outputs(shown)[-1]["text/plain"]


def after(shown, *values):
    """As `figure_and_text`, with a value for each control, in order."""
    for control, value in zip(shown[-1].children[:-1], values, strict=True):
        control.value = value
    return figure_and_text(shown)


def predicted_series(figure):
    """Those that are drawn as predicted. The figure may be None."""
    return [each for each in (figure or {"data": []})["data"] if each.get("hovertemplate", "").startswith("Predicted")]


def bars_of(figure):
    """Each horizontal bar's length and legend entry, by its name."""
    bars = [each for each in figure["data"] if each["type"] == "bar"]
    return {name: (x, each["name"]) for each in bars for name, x in zip(each["y"], each["x"], strict=True)}
