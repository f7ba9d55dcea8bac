"""An assignment: which exercises count, and for how much."""

import difflib
import math
import re
import runpy
import secrets
import sys
import tomllib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import platformdirs

from gpukit.course import EXERCISES, LESSONS
from gpukit.errors import GpukitError
from gpukit.judge import SEED as CHECK_SEED
from gpukit.judge import Exercise
from gpukit.patching import replaced
from gpukit.words import counted, listed
from gpukit.workspace import write_whole

LESSON_OF = {exercise.name: lesson for lesson, exercises in LESSONS.items() for exercise in exercises}
_FORMAT = 1
_KEYS: tuple[str, ...] = ("format", "title", "seed", "over_budget", "cpu_seconds", "exercise_files", "points")
_KEYS += ("due", "late_penalty", "late_penalty_per_day", "extensions", "questions")
_COLUMNS = ("student", "late_penalty", "total", "possible")  # of grades.csv
_MOST_LESSONS_IN_A_TITLE = 3


@dataclass(frozen=True)
class WrittenQuestion:
    text: str
    points: float


@dataclass(frozen=True)
class Assignment:
    points: dict[str, float]
    title: str = ""
    seed: int | None = None
    over_budget: float = 0.5  # the share of the points that a right result earns over its budget
    cpu_seconds: float = 10.0
    exercise_files: tuple[Path, ...] = ()
    exercises: dict[str, Exercise] = field(default_factory=lambda: EXERCISES)
    due: datetime | None = None
    late_penalty: float = 0  # These two are shares of the student's total.
    late_penalty_per_day: float = 0
    extensions: dict[str, datetime | float] = field(default_factory=dict)  # a student's own due date, or more days
    questions: dict[str, WrittenQuestion] = field(default_factory=dict)

    @property
    def items(self) -> dict[str, float]:
        """The points of each exercise and written question."""
        return self.points | {name: question.points for name, question in self.questions.items()}

    @property
    def possible(self) -> float:
        return math.fsum(self.items.values())

    @property
    def penalises_lateness(self) -> bool:
        return bool(self.late_penalty or self.late_penalty_per_day)

    @property
    def lessons(self) -> list[str]:
        return [lesson for lesson in LESSONS if lesson in map(self.lesson_of.get, self.points)]

    @property
    def question_texts(self) -> dict[str, str]:
        return {name: question.text for name, question in self.questions.items()}

    @property
    def lesson_of(self) -> dict[str, str]:
        """An instructor's own exercise is a lesson by itself."""
        return LESSON_OF | {name: f"own {name}" for name in self.points if is_own(self.exercises[name])}

    def score(self, name: str, status: str) -> float:
        return self.points[name] * {"passed": 1, "over-budget": self.over_budget}.get(status, 0)


def is_own(exercise: Exercise) -> bool:
    """An instructor's may have the name of one of the course's, which can have come with a later release."""
    return EXERCISES.get(exercise.name) is not exercise


def of_lessons(chosen: Collection[str]) -> Assignment:
    """At a point for each exercise."""
    lessons = [lesson for lesson in LESSONS if lesson in chosen]
    title = listed(lessons) if len(lessons) <= _MOST_LESSONS_IN_A_TITLE else counted(len(lessons), "lesson")
    return Assignment({exercise.name: 1.0 for lesson in lessons for exercise in LESSONS[lesson]}, title)


def read_assignment(file: Path) -> Assignment:
    try:
        text = file.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))  # Copying from a web page leaves those.
    except OSError as error:
        raise GpukitError(f"Cannot read the assignment {file}: {error.strerror}.") from None
    except UnicodeError as error:
        raise GpukitError(f"{file} must be saved in UTF-8, as TOML requires: {error}") from None
    except ValueError as error:
        raise GpukitError(f"{file} is not valid TOML: {error}") from None
    try:
        return _from_table(table, file.absolute())
    except GpukitError as error:
        raise GpukitError(f"In {file}: {error}") from None


def _from_table(table: dict[str, Any], file: Path) -> Assignment:
    if table.get("format", _FORMAT) != _FORMAT:
        raise GpukitError(f"the format is {table['format']!r}, and this gpukit reads only format {_FORMAT}.")
    for key in table.keys() - set(_KEYS):
        raise GpukitError(f"there is no setting `{key}`.{guess(key, _KEYS)} The settings are {', '.join(_KEYS)}.")
    names = table.get("exercise_files", [])
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, list) or not all(isinstance(name, str) and not name.startswith("/") for name in names):
        raise GpukitError('`exercise_files` must list files by their paths from this one, such as ["saxpy.py"].')
    files = tuple(file.parent / name for name in names)
    exercises = known_exercises(files)
    points = _points(table.get("points"), exercises)
    return Assignment(
        points,
        str(table.get("title") or file.stem),
        checked_seed(table["seed"]) if "seed" in table else None,
        _number("over_budget", table.get("over_budget", Assignment.over_budget), 0, 1),
        _number("cpu_seconds", table.get("cpu_seconds", Assignment.cpu_seconds), 0.1, 3600),
        files,
        exercises,
        _time("due", table["due"]) if "due" in table else None,
        _number("late_penalty", table.get("late_penalty", 0), 0, 1),
        _number("late_penalty_per_day", table.get("late_penalty_per_day", 0), 0, 1),
        {name: _extension(name, value, "due" in table) for name, value in _table("extensions", table).items()},
        {name: _question(name, value, points) for name, value in _table("questions", table).items()},
    )


def _table(key: str, table: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(inner := table.get(key, {}), dict):
        raise GpukitError(f"`{key}` must be a table, under the line `[{key}]`.")
    for name in inner.keys() & set(_KEYS):
        raise GpukitError(f"`{name}` must come before the line `[{key}]`.")
    return inner


def _time(key: str, value: Any) -> datetime:
    if type(value) is date:
        return datetime.combine(value, time(23, 59, 59))
    if not isinstance(value, datetime) or value.tzinfo:
        raise GpukitError(
            f"`{key}` must be a time by the platform's clock, with no quotes or time zone, such as 2026-03-01 23:59:00."
        )
    return value


def _extension(student: str, value: Any, has_due: bool) -> datetime | float:
    if isinstance(value, dict):
        raise GpukitError(
            f'in `[extensions]`, a name with a dot needs quotes, as in "{student}.{next(iter(value), "")}".'
        )
    if type(value) in (int, float):
        return _number(student, value, 0, 1000)
    if not has_due:
        raise GpukitError(f"the extension of `{student}` must be a number of days, or else there must be a `due`.")
    return _time(student, value)


def _question(name: str, value: Any, exercises: Collection[str]) -> WrittenQuestion:
    if not isinstance(value, dict) or value.keys() != {"text", "points"} or not isinstance(value["text"], str):
        raise GpukitError(f'`[questions.{name}]` must have just the lines `text = "..."` and `points = 2`.')
    if not re.fullmatch(r"\w+", name, re.ASCII) or name.lower() in (*exercises, *_COLUMNS):
        raise GpukitError(f"the question `{name}` needs a name of its own, made of letters, digits and underscores.")
    return WrittenQuestion(value["text"].strip(), _number(name, value["points"], 0, 10**6))


def _points(table: Any, exercises: dict[str, Exercise]) -> dict[str, float]:
    if not isinstance(table, dict) or not table:
        raise GpukitError("there must be a `[points]` table, with a line such as `shared_tiles = 2`.")
    points: dict[str, float] = {}
    for key, value in table.items():
        if key in exercises:
            points[key] = _number(key, value, 0, 10**6)
        elif key in LESSONS:
            for exercise in LESSONS[key]:
                if is_own(exercises[exercise.name]):
                    raise GpukitError(f"you have an exercise named {exercise.name}, but that name is taken in `{key}`.")
                points.setdefault(exercise.name, _number(key, value, 0, 10**6))
        elif key in _KEYS:
            raise GpukitError(f"`{key}` must come before the line `[points]`.")
        else:
            hint = guess(key, [*LESSONS, *exercises]) or f" The lessons are {', '.join(LESSONS)}."
            raise GpukitError(f"there is no lesson or exercise named `{key}`.{hint}")
    if not any(points.values()):
        raise GpukitError("no exercise has any points.")
    return {name: value for name, value in points.items() if value}


def _number(key: str, value: Any, least: float, most: float) -> float:
    if type(value) not in (int, float) or not least <= value <= most:
        raise GpukitError(f"`{key}` must be a number from {least} to {most:,}, not {value!r}.")
    return float(value)


def guess(word: str, choices: Iterable[str]) -> str:
    return "".join(f" Did you mean `{close}`?" for close in difflib.get_close_matches(word, list(choices), n=1))


def known_exercises(files: Sequence[Path]) -> dict[str, Exercise]:
    known: dict[str, Exercise] = {}
    for file in files:
        for exercise in _exercises_in(file):
            if exercise.name in (*known, *_COLUMNS):
                raise GpukitError(f"{file} has an exercise named {exercise.name}, but that name is taken.")
            known[exercise.name] = exercise
    return EXERCISES | known


def _exercises_in(file: Path) -> list[Exercise]:
    if not file.is_file():
        raise GpukitError(f"There is no file of exercises at {file}.")
    sys.path.append(str(file.parent))
    try:
        with replaced(sys, dont_write_bytecode=True):  # Bytecode would hide an edit that is made within its second.
            values = runpy.run_path(str(file)).values()
    except Exception as error:
        raise GpukitError(f"{file} raises {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(file.parent))
    items = (item for value in values for item in (value if isinstance(value, list | tuple) else [value]))
    if not (found := {id(item): item for item in items if isinstance(item, Exercise)}):
        raise GpukitError(f"{file} has no `gpukit.Exercise` at its top level.")
    return list(found.values())


def checked_seed(seed: Any) -> int:
    if type(seed) is not int or seed < 0 or seed == CHECK_SEED:
        raise GpukitError(f"The seed must be a whole number above 0, not {seed!r}. `check` itself uses {CHECK_SEED}.")
    return seed


def seed_file() -> Path:
    return platformdirs.user_config_path("gpukit") / "grading-seed"


def personal_seed() -> int:
    """Drawn once and kept, so that no student can know it, and every run gives the same marks."""
    file = seed_file()
    try:
        if not file.exists() or not file.read_bytes().strip():  # An empty one has never marked anything.
            write_whole(file, f"{1 + secrets.randbits(62)}\n", mode=0o600)
        return checked_seed(int(file.read_bytes()))
    except OSError as error:
        raise GpukitError(f"Cannot keep a seed in {file}: {error.strerror}. Mend that, or give --seed.") from None
    except ValueError:
        raise GpukitError(f"{file} must hold a whole number. Remove it to draw a new seed, or give --seed.") from None
