"""The judge's process: turns captured answers into verdicts. It is under limits too, since students choose its work."""

import ast
import contextlib
import functools
import importlib.util
import os
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpukit.course import stand_ins_for
from gpukit.engine import Line, capture_kernel, is_jitted
from gpukit.grading._assignment import is_own, known_exercises
from gpukit.grading._results import Judged, stamp_of
from gpukit.grading.sandbox.isolation import PACKAGE
from gpukit.grading.sandbox.job import Job
from gpukit.grading.sandbox.server import warm_up
from gpukit.judge import Exercise, Verdict, explained, judge

_LONGEST_TEXT, _MOST_LINES = 2000, 20
# An honest answer can match a shorter kernel, such as the naive matmul, name for name. So that is flagged only in a
# file that also names `gpukit.kernels`.
_LEAST_NODES = 160
# The lesson tells students to use these.
_MEANT_TO_CALL = {"best_block_size": "hardware/"}
_ANSWERS = ("kernels/", "course/")  # An instructor's own exercise may be meant to use any other part.
_files_read: dict[str, list[int]] = {}


def _note_reading(event: str, arguments: tuple[Any, ...]) -> None:
    """A verdict on an instructor's exercise holds only while every module and file that it read is unchanged."""
    if event in ("open", "os.listdir", "os.scandir") and isinstance(arguments[0], str | bytes | os.PathLike):
        path = str(Path(os.fsdecode(arguments[0])).absolute())
        with contextlib.suppress(ValueError):
            path = importlib.util.source_from_cache(path)
        is_search = event != "open" and sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
        if not is_search and not path.startswith(("/proc/", "/dev/", "/sys/")):
            _files_read.setdefault(path, stamp_of(path))


def prepare(settings: dict[str, Any]) -> dict[str, Exercise]:
    warm_up()
    _own_kernels()
    Judged.of(Verdict("", "failed", "`a`"), hints=["a"])  # Compiles the templates.
    if settings["exercise_files"]:
        sys.addaudithook(_note_reading)
    return known_exercises([Path(file) for file in settings["exercise_files"]])


def work(job: Job, exercises: dict[str, Exercise]) -> None:
    for name, versions in job.request["answers"].items():
        for number, captured in enumerate(versions):
            step = f"{name} {number}"
            if did := job.fatal_steps.get(step):
                verdict = Verdict(name, "failed", f"On the engine, it {did}.", "hang" if "still" in did else "error")
                judged = Judged.of(verdict)
            else:
                with job.step(step):
                    judged = _judged(exercises[name], captured, job.request)
            job.report(name, number, vars(judged) | {"files_read": _files_read if is_own(exercises[name]) else {}})
            if judged.status == "passed" and not judged.flag:
                break


def _judged(exercise: Exercise, captured: Any, request: dict[str, Any]) -> Judged:
    stand_ins = [stand_ins_for(exercise.name)[name] for name in request["replaced"]]
    given = [
        function["text"] for each in stand_ins if is_jitted(each) for function in capture_kernel(each)["functions"]
    ]
    try:
        flag, borrowed = _origin(exercise, captured, request["names_kernels"], given)
    except (LookupError, TypeError, ValueError, AttributeError, OSError):
        flag, borrowed = "", None  # It is no answer, and the judge will say so.
    if borrowed:
        message = f"This runs gpukit's own kernel, from `{borrowed}`. An answer must be your own."
        return Judged.of(Verdict(exercise.name, "failed", message, "own-kernel"), flag)
    verdict = explained(judge(exercise, captured, request["seed"]), request["replaced"], request["statuses"])
    return Judged.of(_shortened(verdict), flag, exercise.hints)


def _shortened(verdict: Verdict) -> Verdict:
    """An answer chooses these texts, and can make them as long as it likes."""
    source = tuple(Line(line.file, line.number, _cut(line.text)) for line in verdict._source[:_MOST_LINES])
    kind = verdict.kind and _cut(verdict.kind)
    message, cause, printed = map(_cut, (verdict.message, verdict._cause, verdict._printed))
    return replace(verdict, kind=kind, message=message, _cause=cause, _printed=printed, _source=source)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def _origin(
    exercise: Exercise, captured: Any, names_kernels: bool, given: Sequence[str] = ()
) -> tuple[str, str | None]:
    """A flag if the answer uses gpukit's own kernels, and their file if it gives the device no other work.

    `given` has the texts of the functions that stood in for the student's.
    """
    calls = [call for run in captured.get("runs", ()) for call in run["calls"]]
    kernels = [captured["source"]] if "source" in captured else [call["launch"] for call in calls if "launch" in call]
    functions = [[each for each in kernel["functions"] if each["text"] not in given] for kernel in kernels]
    borrowed = [_own_file(function["file"] for function in own) for own in functions]
    if file := next(filter(None, borrowed), None):
        is_all = all(borrowed) and not any("gemm" in call for call in calls)
        return f"runs gpukit's own {file}", file if is_all else None
    meant = _MEANT_TO_CALL.get(exercise.name, ())
    for file in filter(None, (_own_file([path]) for path in captured.get("called", ()))):
        if file.startswith(_ANSWERS) if is_own(exercise) else not file.startswith(meant):
            return f"calls gpukit's own {file}", None
    for text in dict.fromkeys(function["text"] for own in functions for function in own):
        with contextlib.suppress(SyntaxError, RecursionError):
            if isinstance(node := ast.parse(textwrap.dedent(text)).body[0], ast.FunctionDef):
                file, nodes = _own_kernels().get(_shape(node), (None, 0))
                if file and (nodes >= _LEAST_NODES or names_kernels):
                    return f"has the same code as gpukit's own {file}", None
    return "", None


def _own_file(files: Iterable[str]) -> str | None:
    """The first that is gpukit's, but not of the libraries that a kernel is meant to call."""
    paths = (Path(file).resolve() for file in files if Path(file).is_absolute())
    own = (path.relative_to(PACKAGE) for path in paths if path.is_relative_to(PACKAGE))
    return next((path.as_posix() for path in own if path.parts[0] not in ("engine", "ptx")), None)


def _shape(function: ast.FunctionDef) -> str:
    """The body without its docstring, and with names numbered, so that renaming changes nothing."""
    body = ast.Module(function.body[1:] if ast.get_docstring(function) else function.body, [])
    numbers: dict[str, int] = {}
    for node in ast.walk(body):
        if isinstance(node, ast.Name):
            node.id = str(numbers.setdefault(node.id, len(numbers)))
    return ast.dump(body)


@functools.cache
def _own_kernels() -> dict[str, tuple[str, int]]:
    """By its shape, each kernel's file and the number of nodes in its syntax tree."""
    return {
        _shape(node): (file.relative_to(PACKAGE).as_posix(), sum(1 for line in node.body for _ in ast.walk(line)))
        for file in sorted((PACKAGE / "kernels").rglob("*.py"))
        for node in ast.parse(file.read_bytes()).body
        if isinstance(node, ast.FunctionDef) and node.decorator_list
    }
