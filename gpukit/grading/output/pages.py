"""The page for each student, the page for the class, and the zip that takes feedback back to the platform."""

import hashlib
import io
import json
import re
import statistics
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from gpukit.draw import LOOKS, render
from gpukit.grading._assignment import LESSON_OF, Assignment, is_own
from gpukit.grading._results import Grade, Judged, number
from gpukit.grading.intake.platforms import Student
from gpukit.grading.intake.roster import Entry
from gpukit.grading.similarity import Match
from gpukit.words import counted

_STATUSES = {"passed": "passed", "over-budget": "over budget", "failed": "failed", "not-attempted": "not attempted"}


def page_names(students: Iterable[Student]) -> dict[Student, str]:
    """Safe on every system, and distinct even on one that ignores case."""
    plain = {student: re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.', "_", student.name)[:50] for student in students}
    uses = Counter(name.casefold() for name in plain.values())
    return {
        student: f"{name}.html"
        if uses[name.casefold()] == 1
        else f"{name}-{hashlib.sha256(repr(student).encode()).hexdigest()[:8]}.html"
        for student, name in plain.items()
    }


def _page(template: str, assignment: Assignment, **values: Any) -> str:
    lessons = defaultdict(list)
    for name in assignment.points:
        lessons["other exercises" if is_own(assignment.exercises[name]) else LESSON_OF[name]].append(name)
    for name in assignment.questions:
        lessons["written questions"].append(name)
    words = {"number": number, "counted": counted, "looks": LOOKS, "statuses": _STATUSES}
    values |= {"assignment": assignment, "points": assignment.items, "lessons": lessons}
    return str(render(f"grading/output/templates/{template}", **words, **values))


def feedback_page(grade: Grade, verdicts: Mapping[str, Judged], assignment: Assignment) -> str:
    scores = {name: score for name, score in grade.scores.items() if score is not None}
    lost = {
        name: points - scores[name] for name, points in assignment.items.items() if scores.get(name, points) < points
    }
    untouched = {name for name, judged in verdicts.items() if judged.status == "not-attempted"} - grade.overrides.keys()
    blank = {name: points for name, points in lost.items() if name in untouched}
    cards = {name: Markup(judged.html) for name, judged in verdicts.items()}
    return _page("feedback.html", assignment, grade=grade, verdicts=verdicts, cards=cards, lost=lost, blank=blank)


def class_page(
    grades: Sequence[Grade], assignment: Assignment, matches: Sequence[Match[Student]], **reports: Any
) -> str:
    """`reports` are the `warnings`, the `remarks`, and the gradebook's rows that were `left`."""
    totals = [grade.total for grade in grades if grade.total is not None]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    faults: dict[str, dict[tuple[str, str], list[Student]]] = defaultdict(lambda: defaultdict(list))
    notes = defaultdict(list)
    for grade in grades:
        for name, (status, fault, cause) in grade.outcomes.items():
            counts[name][status] += 1
            if fault:
                faults[name][fault, cause].append(grade.student)
        for note in grade.notes:
            notes[note].append(grade.student)
    scores = {
        name: [score for grade in grades if (score := grade.scores[name]) is not None] for name in assignment.items
    }
    return _page(
        "class.html",
        assignment,
        grades=grades,
        pages=page_names(grade.student for grade in grades),
        totals=totals,
        mean=round(statistics.fmean(totals or [0]), 2),
        median=round(statistics.median(totals or [0]), 2),
        means={name: statistics.fmean(each or [0]) for name, each in scores.items()},
        counts=counts,
        faults={name: sorted(faults[name].items(), key=lambda item: -len(item[1])) for name in assignment.points},
        notes=sorted(notes.items(), key=lambda item: len(item[1])),
        matches=matches,
        matched={student: n for n, match in enumerate(matches, 1) for student in match.students},
        **reports,
    )


def feedback_zip(pages: Iterable[tuple[Entry, bytes]]) -> bytes | None:
    """Moodle and Canvas take files back under the names of their download. Blackboard takes none."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for entry, page in pages:
            attempts = [file.attempt for each in entry.deliveries for file in each.files if file.attempt.download_name]
            if not attempts:
                continue
            name = max(attempts, key=lambda each: (each.download_name.endswith(".ipynb"), each.order)).download_name
            if entry.student.platform == "Moodle":
                archive.writestr(f"{name}/feedback.html", page)
            else:  # Canvas gives it the name of the student's upload, so it must open as one of those.
                archive.writestr(name, _as_file_named(name.lower(), page))
        is_empty = not archive.namelist()
    return None if is_empty else content.getvalue()


def _as_file_named(name: str, page: bytes) -> bytes:
    if name.endswith(".ipynb"):
        body = page.decode(errors="replace").partition("<body>")[2]
        output = {"output_type": "display_data", "metadata": {}, "data": {"text/html": body}}
        cell: dict[str, Any] = {
            "cell_type": "code",
            "source": "# Feedback",
            "metadata": {},
            "execution_count": None,
            "outputs": [output],
        }
        return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()
    if name.endswith(".zip"):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("feedback.html", page)
        return content.getvalue()
    return b"<!-- This is your feedback. Save it as feedback.html, and open that in a browser. -->\n" + page
