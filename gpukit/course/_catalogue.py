"""The course's exercises, by lesson and by name. A lesson is a folder STAGE/LESSON that has an `exercises.py`."""

import copy
import difflib
import importlib
import itertools
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from gpukit.draw import kernel_name
from gpukit.errors import GpukitError
from gpukit.judge import Case, Exercise, HostCase, KernelCase, TileCase, Verdict, verdict_on
from gpukit.workspace import shipped_folder


def _notebook_of(lesson: Path) -> Path:
    pattern = f"[0-9][0-9]_{lesson.parent.name}/[0-9][0-9]_{lesson.name}.ipynb"
    for notebook in shipped_folder().glob(pattern):
        return notebook
    raise GpukitError(f"The lesson in {lesson} has no notebook NN_{lesson.parent.name}/NN_{lesson.name}.ipynb.")


# The notebooks' numbers give the order.
_FOLDERS = sorted((path.parent for path in Path(__file__).parent.glob("*/*/exercises.py")), key=_notebook_of)


def lesson_modules(name: str) -> dict[str, ModuleType]:
    """The module of this name from each lesson that has one, in the course's order."""
    return {
        folder.name: importlib.import_module(f"gpukit.course.{folder.parent.name}.{folder.name}.{name}")
        for folder in _FOLDERS
        if (folder / f"{name}.py").exists()
    }


# A lesson's exercises are in the order in which its module defines them.
LESSONS = {
    lesson: tuple(value for value in vars(module).values() if isinstance(value, Exercise))
    for lesson, module in lesson_modules("exercises").items()
}
EXERCISES = {exercise.name: exercise for lesson in LESSONS.values() for exercise in lesson}
# What may take the place of a learner's answer in the later exercises of its lesson
STAND_INS = {
    name: stand_in
    for module in lesson_modules("exercises").values()
    for name, stand_in in getattr(module, "STAND_INS", {}).items()
}


def _lesson_of(name: str) -> tuple[Exercise, ...]:
    return next((lesson for lesson in LESSONS.values() if any(each.name == name for each in lesson)), ())


def others_in_lesson(name: str) -> dict[str, Exercise]:
    return {each.name: each for each in _lesson_of(name) if each.name != name}


def stand_ins_for(name: str) -> dict[str, Any]:
    """Only those of earlier exercises, so that none can be answered with itself."""
    earlier = itertools.takewhile(lambda each: each.name != name, _lesson_of(name))
    return {each.name: STAND_INS[each.name] for each in earlier if each.name in STAND_INS}


def exercise_named(name: str, otherwise: str = "") -> Exercise:
    """`otherwise` ends the error for a name that is no exercise's."""
    if name not in EXERCISES:
        guess = "".join(f" Did you mean `{close}`?" for close in difflib.get_close_matches(name, EXERCISES, n=1))
        raise GpukitError(
            f"There is no exercise named `{name}`.{guess} An answer must keep the name that its stub has.{otherwise}"
        )
    return EXERCISES[name]


def verdict_on_results(kernel: Any, name: str) -> Verdict:
    """With no regard to the method, since a figure draws any kernel that gives an exercise's results."""
    exercise = exercise_named(name)
    return verdict_on(kernel, replace(exercise, cases=lambda rng: map(_by_any_method, exercise.cases(rng))))


def _by_any_method(case: Case) -> Case:
    case = copy.copy(case)
    case.rules = ()
    if isinstance(case, TileCase):
        case.checkers = ()
    elif isinstance(case, HostCase):
        case.checker = lambda calls: None
    elif isinstance(case, KernelCase) and (checker := case.checker):  # It may still explain a wrong result.
        case.checker = lambda kernel, case, failure: checker(kernel, case, failure) if failure else None
    return case


def is_right(kernel: Any, exercise: str) -> bool:
    """Whether the kernel gives an exercise's results with no fault, and so is safe to put on a GPU."""
    kernel_name(kernel)
    return verdict_on_results(kernel, exercise).status in ("passed", "over-budget")
