"""The ready assignment files cover the course, as the term's plan says."""

import re
import tomllib

from public_names import DOCS

from gpukit.course import LESSONS
from gpukit.grading._assignment import read_assignment

WEEKS = sorted((DOCS.parent / "assignments").glob("*.toml"))


def test_the_weeks_set_every_exercise_once_and_in_order():
    assert [name for week in WEEKS for name in read_assignment(week).points] == [
        exercise.name for exercises in LESSONS.values() for exercise in exercises
    ]


def test_the_plan_lists_each_file_with_its_lessons():
    rows = re.findall(r"assignments/(week\d+\.toml)\).*\|(.*)\|", (DOCS / "teaching.md").read_text())
    planned = {file: re.findall(r"`(\w+)`", lessons) for file, lessons in rows}
    assert planned == {week.name: list(tomllib.loads(week.read_text())["points"]) for week in WEEKS}
