"""The first step of judging: runs the learner's Python, and yields only data.

It is given a question, which holds the inputs but neither the seed nor the right answers. So the grader can run it in
a process that it does not trust.
"""

import contextlib
import inspect
import io
import linecache
import re
import traceback
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpukit import backend
from gpukit.cublas import cause_of_error
from gpukit.engine import (
    KernelError,
    capture_tile_kernel,
    capture_with_options,
    function_of,
    is_jitted,
    is_tile_kernel,
    journal,
    twin,
)
from gpukit.judge._exercise import Case, Exercise, HostCase, draw_cases
from gpukit.judge._host_calls import CallRecorder
from gpukit.judge._json import decode, encode

Question: TypeAlias = dict[str, Any]
Captured: TypeAlias = dict[str, Any]

_STUB = re.compile(r"^\s*\.\.\.\s*(#.*)?$", re.MULTILINE)


def question(exercise: Exercise, seed: int) -> Question:
    is_launched = exercise.kind in ("kernel", "tile")
    inputs = [] if is_launched else list(map(_inputs_of, draw_cases(exercise, seed)))
    return {"name": exercise.name, "kind": exercise.kind, "inputs": inputs}


def _inputs_of(case: Case) -> Any:
    return encode(case.arguments) | ({"pinned": True} if isinstance(case, HostCase) else {})


def pinned_copies(arguments: Iterable[Any]) -> tuple[Any, ...]:
    """With each array in the engine's pinned memory."""

    def pinned(array: NDArray[Any]) -> NDArray[Any]:
        copy: NDArray[Any] = twin.pinned_array_like(array)
        copy[...] = array
        return copy

    return tuple(pinned(each) if isinstance(each, np.ndarray) else each for each in arguments)


def capture(asked: Question, answer: object) -> Captured:
    """`answer` is whatever the learner bound to the exercise's name, or None."""
    if answer is None:
        return {"is": "missing"}
    if is_tile_kernel(answer):
        return _tile_kernel(answer)
    if not is_jitted(answer) and not inspect.isfunction(answer):
        return {"is": "other", "type": type(answer).__name__}
    captured: Captured = {"is": "kernel" if is_jitted(answer) else "function", "has_stub": _has_stub(answer)}
    with contextlib.redirect_stderr(io.StringIO()):
        if asked["kind"] == "kernel" and is_jitted(answer):
            try:
                captured["source"] = capture_with_options(answer)
            except KernelError as error:
                captured["error"] = _described(error, answer)
        elif asked["kind"] not in ("kernel", "tile") and not is_jitted(answer):
            captured["runs"] = _runs(answer, asked["inputs"])
    return captured


def _tile_kernel(answer: object) -> Captured:
    captured: Captured = {"is": "tile", "has_stub": _has_stub(function_of(answer))}
    try:
        return captured | {"source": capture_tile_kernel(answer)}
    except KernelError as error:
        return captured | {"error": _described(error, answer)}


def _has_stub(answer: Any) -> bool:
    try:
        return bool(_STUB.search(inspect.getsource(getattr(answer, "py_func", answer))))
    except (OSError, TypeError, SyntaxError):
        return False


def _runs(answer: Any, inputs: list[Any]) -> list[dict[str, Any]]:
    runs = []
    for encoded in inputs:
        arguments = pinned_copies(decode(encoded)) if "pinned" in encoded else decode(encoded)
        recorder = CallRecorder(arguments)
        run: dict[str, Any] = {"calls": recorder.calls}
        runs.append(run)
        try:
            with backend.on_engine(), journal.listening(recorder):
                returned = answer(*arguments)
                run["returned"] = encode(returned)
                left = encode(arguments)
        except (Exception, SystemExit) as error:
            run["error"] = _described(error, answer)
            break
        run["changed_input"] = left != encode(decode(encoded))
        run["copied_over_input"] = recorder.copied_over_input
        run["returned_by_rows"] = isinstance(returned, np.ndarray) and returned.flags.c_contiguous
    return runs


def _described(error: BaseException, answer: Any) -> dict[str, Any]:
    if isinstance(error, KernelError):
        fault = error._fault
        source = [[line.number, line.text] for line in fault.source]
        return {"kind": fault.kind, "message": fault.summary, "source": source}
    file = getattr(answer, "py_func", answer).__code__.co_filename
    numbers = [frame.lineno or 0 for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    source = [[number, linecache.getline(file, number).strip()] for number in numbers[-1:]]
    message = f"It raises `{type(error).__name__}`: {error}"
    return {"kind": "error", "message": message, "cause": cause_of_error(error), "source": source}
