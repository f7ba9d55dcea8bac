"""Marks one student at a time: their files run in one process, and what comes out is judged in another."""

import contextlib
import hmac
import json
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from gpukit.course import others_in_lesson, stand_ins_for
from gpukit.engine import cache_folder, prepare
from gpukit.errors import GpukitError
from gpukit.grading._assignment import Assignment, is_own, seed_file
from gpukit.grading._results import Judged, Marked, sources_of
from gpukit.grading.intake.attempts import Plan, Work
from gpukit.grading.sandbox.client import ForkServer, Stopped, Try
from gpukit.grading.sandbox.isolation import SCRATCH, NoSandbox, Sandbox, find_sandbox
from gpukit.grading.sandbox.job import Limits
from gpukit.judge import Captured, Question, Verdict, draw_cases, question

_MOST_FATAL_STEPS = 6  # Then only what the answers need is run, and twice as many more are allowed.
_MOST_VERSIONS = 32
_MOST_NOTES, _MOST_CAUSES, _LONGEST_NOTE = 10, 3, 300
# An endless kernel in a cell ends in a moment, as a hang.
_MOST_ENGINE_STEPS = "10000000"
# The judge repeats a student's cuBLAS calls and expects the very same bits, so both must use the same routines.
_SETTINGS_OF_ARITHMETIC = ("OPENBLAS_", "MKL_", "BLIS_", "FLEXIBLAS", "NPY_", "GLIBC_TUNABLES", "LD_LIBRARY_PATH")
_SETTINGS_OF_THE_ENGINE = ("NUMBA_CPU_",)  # With others, the compiled engine would not be found.
_NAMES_KERNELS = re.compile(r"\bgpukit\.kernels\b|\bfrom gpukit import (\([^)]*|.*)\bkernels\b")
_drawing = threading.Lock()  # An exercise's cases need not be safe to draw from two threads.


@dataclass(frozen=True)
class Setup:
    assignment: Assignment
    secret: int
    sandbox: Sandbox | NoSandbox
    engine_cache: Path
    limits: Limits


def questions(assignment: Assignment, names: Iterable[str], seed: int, *, draw_all: bool = False) -> list[Question]:
    """A kernel's question has no need of its cases. `draw_all` finds a fault in them before the judge meets it."""
    asked = []
    for name in names:
        try:
            with _drawing:
                if draw_all:
                    draw_cases(assignment.exercises[name], seed)
                asked.append(question(assignment.exercises[name], seed))
        except GpukitError:
            raise
        except Exception as error:
            raise GpukitError(f"Drawing the cases of {name} raises {type(error).__name__}: {error}") from error
    return asked


def set_up(assignment: Assignment, secret: int, hidden: Iterable[Path]) -> Setup:
    questions(assignment, assignment.points, secret, draw_all=True)
    prepare()  # Once, here, rather than in every process at the same time.
    cache = cache_folder()
    sandbox = find_sandbox(shown=[cache], hidden=[*hidden, *assignment.exercise_files, seed_file()])
    return Setup(assignment, secret, sandbox, cache, Limits(assignment.cpu_seconds))


def seed_of(given: dict[str, Any], secret: int) -> int:
    """From all that a student's process is given, so that the inputs in their feedback never mark any other work."""
    return 1 + int.from_bytes(hmac.digest(str(secret).encode(), json.dumps(given).encode(), "sha256")[:16])


class Marker:
    def __init__(self, setup: Setup, stop: threading.Event) -> None:
        self._setup = setup
        self._folder = tempfile.TemporaryDirectory(prefix="gpukit-", ignore_cleanup_errors=True)
        sandbox = setup.sandbox if isinstance(setup.sandbox, Sandbox) else Sandbox()
        kept = (*_SETTINGS_OF_ARITHMETIC, *_SETTINGS_OF_THE_ENGINE)
        environment = {
            **{name: value for name, value in os.environ.items() if name.startswith(kept)},
            **dict.fromkeys(("HOME", "NUMBA_CACHE_DIR"), SCRATCH if sandbox.command else self._folder.name),
            "GPUKIT_MAX_STEPS": _MOST_ENGINE_STEPS,
            "MALLOC_ARENA_MAX": "1",  # Or each thread would take 64 MiB of the limit on memory.
            "MPLBACKEND": "Agg",
            "PLOTLY_RENDERER": "json",
            "PYTHONUTF8": "1",
        }
        settings: dict[str, Any] = {"engine_cache": str(setup.engine_cache)}
        self._runner = ForkServer(f"{__package__}.runner", settings, environment, setup.limits, stop, sandbox)
        settings = {"exercise_files": list(map(str, setup.assignment.exercise_files))}
        self._judge = ForkServer(f"{__package__}.judging", settings, os.environ, setup.limits, stop)

    def close(self) -> None:
        self._runner.close()
        self._judge.close()
        self._folder.cleanup()

    def mark(self, plan: Plan) -> Marked:
        marked = Marked(sources=sources_of(plan))
        for work in plan.works:
            self._judge.start()
            verdicts, notes = self._mark_file(work)
            marked.notes += [f"In {work.name}, {note}" for note in notes]
            for name, judged in verdicts.items():
                if name not in marked.verdicts or judged.rank >= marked.verdicts[name].rank:
                    marked.verdicts[name] = replace(judged, file=work.name)
        return marked

    def _mark_file(self, work: Work) -> tuple[dict[str, Judged], list[str]]:
        given = {"cells": work.cells, "files": work.files, "folder": work.folder, "is_script": work.is_script}
        seed = seed_of(given, self._setup.secret)
        asked = questions(self._setup.assignment, work.exercises, seed)
        request = given | {"questions": asked, "only_needed": False, "is_strict": False, "stand_ins_for": None}
        request["others"] = {
            name: [[], []]
            if is_own(self._setup.assignment.exercises[name])
            else [list(others_in_lesson(name)), list(stand_ins_for(name))]
            for name in work.exercises
        }
        names_kernels = any(_NAMES_KERNELS.search(cell) for _, cell in work.cells)
        judging = {"seed": seed, "names_kernels": names_kernels, "replaced": [], "statuses": {}}
        fatal_steps: dict[str, str] = {}
        outcome = self._run(request, fatal_steps)
        answers = {name: _versions(outcome, name) for name in work.exercises}
        judged = self._judged({name: found or [{"is": "missing"}] for name, found in answers.items()}, judging)

        unsure = (name for name in answers if ["may differ", name] in outcome.events)
        if wanting := [name for name in unsure if _best(judged[name]).status in ("failed", "over-budget")]:
            strict = self._run(request | {"is_strict": True}, fatal_steps)
            unseen = {name: [each for each in _versions(strict, name) if each not in answers[name]] for name in wanting}
            for name, more in self._judged({name: found for name, found in unseen.items() if found}, judging).items():
                judged[name] += more

        calls = [event[1:] for event in outcome.events if _is(event, "calls", str, str)]
        for name, its_question in zip(work.exercises, asked, strict=True):
            called = {other for caller, other in calls if caller == name}
            if not called or _best(judged[name]).status == "passed":
                continue
            replaced, versions = [other for other in stand_ins_for(name) if other in called], answers[name]
            if replaced:  # In a process that answers nothing else, so that a stand-in can earn no other mark.
                alone = request | {"questions": [its_question], "stand_ins_for": name}
                versions = _versions(self._run(alone, fatal_steps), name)
            statuses = {other: _best(judged[other]).status for other in sorted(called & judged.keys() - {*replaced})}
            again = self._judged({name: versions}, judging | {"replaced": replaced, "statuses": statuses})
            judged[name] = again[name] + judged[name]

        notes = [event[1][:_LONGEST_NOTE] for event in outcome.events if _is(event, "note", str)]
        notes = list(dict.fromkeys(notes))[:_MOST_NOTES]
        errors = [event[1:] for event in outcome.events if _is(event, "error", str, str)]
        verdicts = {name: _best(versions) for name, versions in judged.items()}
        for name, best in verdicts.items():
            if best.rank > judged[name][0].rank and best.status != "failed":
                notes.append(f"{name} changes later on. Its best version counts.")
            if not answers[name] and outcome.death:
                message = f"The file was given up, because too much of it {outcome.death}."
                verdicts[name] = Judged.of(Verdict(name, "failed", message, "error"))
            elif best.status == "failed" or not answers[name]:
                causes = [cause[:_LONGEST_NOTE] for answer, cause in errors if answer == name][:_MOST_CAUSES]
                notes += [f"{name} may be lost to an earlier error: {cause}" for cause in causes]
        return verdicts, notes

    def _run(self, request: dict[str, Any], fatal_steps: dict[str, str]) -> Try:
        """Each step that ends the process is left out of the next try."""
        for _ in range(3 * _MOST_FATAL_STEPS + len(request["questions"])):
            outcome = self._runner.run(request, fatal_steps)
            if outcome.death is None or (outcome.overran and request["only_needed"]):
                break
            fatal_steps[_step_of(outcome)] = outcome.death
            request["only_needed"] |= outcome.overran or len(fatal_steps) >= _MOST_FATAL_STEPS
        if request["only_needed"]:
            outcome.events.insert(0, ["note", "so much had to be stopped that only what the answers need was run."])
        return outcome

    def _judged(self, answers: dict[str, list[Captured]], settings: dict[str, Any]) -> dict[str, list[Judged]]:
        if not answers:
            return {}
        fatal_steps: dict[str, str] = {}
        while (outcome := self._judge.run(settings | {"answers": answers}, fatal_steps)).death:
            if _step_of(outcome) in fatal_steps:
                raise GpukitError(f"The judge {outcome.death}, and no answer is to blame.")
            fatal_steps[_step_of(outcome)] = outcome.death
        verdicts: dict[str, list[Judged]] = {name: [] for name in answers}
        for name, _, fields in outcome.events:
            verdicts[name].append(Judged(**fields))
        return verdicts


def _best(versions: list[Judged]) -> Judged:
    """Of equals, the latest, which comes first. A flag on any of them stays."""
    best = max(versions, key=lambda judged: judged.rank)
    return replace(best, flag=best.flag or next((judged.flag for judged in versions if judged.flag), ""))


def _step_of(outcome: Try) -> str:
    if outcome.last_step is None:
        raise GpukitError(f"A grading process failed before it ran any student's code: it {outcome.death}.")
    return outcome.last_step


def _is(event: list[Any], tag: str, *types: type) -> bool:
    return len(event) == 1 + len(types) and event[0] == tag and all(map(isinstance, event[1:], types))


def _versions(outcome: Try, name: str) -> list[Captured]:
    """The different states that the answer was seen in, latest first."""
    seen = [event[2] for event in outcome.events if _is(event, "answer", str, dict) and event[1] == name]
    distinct = {}
    for captured in reversed(seen):
        with contextlib.suppress(RecursionError):
            distinct[json.dumps([[[[captured]]]])] = captured  # The brackets leave room for the request around it.
    return list(distinct.values())[:_MOST_VERSIONS]


_Item = TypeVar("_Item")
_MOST_DEFAULT_JOBS = 8


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_DEFAULT_JOBS)


def for_each(items: Sequence[_Item], do: Callable[[Marker, _Item], None], setup: Setup, jobs: int) -> None:
    """Each thread has a marker, and only waits for its processes. An error or an interrupt stops them all."""
    stop, waiting, turn = threading.Event(), iter(items), threading.Lock()

    def work() -> None:
        with closing(Marker(setup, stop)) as marker:
            while not stop.is_set():
                with turn:
                    item = next(waiting, None)
                if item is None:
                    return
                do(marker, item)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            threads = [pool.submit(work) for _ in range(min(jobs, len(items)))]
            wait(threads, return_when=FIRST_EXCEPTION)
        finally:
            stop.set()
    for thread in threads:
        if (error := thread.exception()) and not isinstance(error, Stopped):
            raise error
