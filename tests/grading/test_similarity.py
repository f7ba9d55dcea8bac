"""`find_matches`, on 100 model-written answers to the reductions lesson and on copies planted among them."""

import ast
import io
import json
import keyword
import lzma
import re
import tokenize
from pathlib import Path

import pytest
from lesson_code import ROOT, cells_of

from gpukit.course import EXERCISES, LESSONS
from gpukit.grading import similarity
from gpukit.grading.similarity import FINGERPRINTS, answer_sources, find_matches

DATA = json.loads(lzma.decompress((Path(__file__).parent / "data" / "reductions_answers.json.xz").read_bytes()))
CLASS = {int(number): answer_sources([text], EXERCISES) for number, text in DATA["answers"].items()}
SOLUTIONS = {
    lesson: answer_sources([(ROOT / "solutions" / f"{lesson}.py").read_text()], [each.name for each in exercises])
    for lesson, exercises in LESSONS.items()
}
COURSE = {name: text for answers in SOLUTIONS.values() for name, text in answers.items()}
REDUCTIONS = tuple(SOLUTIONS["reductions"])


def verbatim(work):
    return dict(work)


def renamed(work, suffix="_2"):
    def rename(text):
        lines, previous = text.split("\n"), None
        ends = []
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.NAME and previous != "." and not keyword.iskeyword(token.string):
                ends.append(token.end)
            previous = token.string
        for row, column in reversed(ends):
            lines[row - 1] = lines[row - 1][:column] + suffix + lines[row - 1][column:]
        return "\n".join(lines)

    return {name: rename(text) for name, text in work.items()}


def stripped(work, suffix="_2"):
    """Renamed, with no comments or docstrings, and in another layout."""
    trees = {name: ast.parse(text) for name, text in renamed(work, suffix).items()}
    for function in (function for tree in trees.values() for function in tree.body):
        function.body = function.body[1:] if ast.get_docstring(function) else function.body
    return {name: ast.unparse(tree) for name, tree in trees.items()}


def flagged(answers, **options):
    return [(match.with_solutions, set(match.students)) for match in find_matches(answers, **options)]


def test_no_independent_answer_is_flagged():
    assert [len(work) for work in CLASS.values()] == [4] * 100
    assert flagged(CLASS) == []


@pytest.mark.parametrize("name", REDUCTIONS)
def test_none_of_them_matches_the_solutions_in_an_assignment_of_one_exercise(name):
    assert not any(match.with_solutions for match in find_matches({n: {name: work[name]} for n, work in CLASS.items()}))


def test_none_of_them_is_flagged_in_a_class_of_one():
    assert [number for number, work in CLASS.items() if flagged({number: work})] == []


@pytest.mark.parametrize(("honest", "copiers"), [(0, 1), (0, 20), (100, 1), (50, 50)])
@pytest.mark.parametrize("solutions", [SOLUTIONS["reductions"], COURSE], ids=["lesson", "course"])
def test_the_solutions_are_one_finding_however_many_hand_them_in(solutions, honest, copiers):
    template = stripped(solutions, "_MARK")
    copies = {f"copier {n}": {k: text.replace("MARK", str(n)) for k, text in template.items()} for n in range(copiers)}
    (match,) = find_matches(dict(list(CLASS.items())[:honest]) | copies)
    assert (match.with_solutions, match.students, match.exercises) == (True, tuple(copies), tuple(solutions))
    assert len(match.pairs) == copiers
    for pair in match.pairs:
        assert pair.texts == {name: (copies[pair.student][name], solutions[name]) for name in solutions}
    assert match.evidence.startswith("Very strong" if solutions is COURSE else ("Moderate", "Strong"))
    assert f"the same in {len(solutions)} answers" in match.evidence


def test_only_lessons_whose_solutions_add_little_to_their_cells_go_unflagged():
    missed = [lesson for lesson, work in SOLUTIONS.items() if not flagged({"copier": stripped(work)})]
    assert missed == ["threads", "column_major", "timing", "your_own_kernel"]


def test_one_long_solution_is_enough_and_one_short_one_is_not():
    assert flagged({"a": CLASS[1] | stripped({"matmul_pipelined": COURSE["matmul_pipelined"]})}) == [(True, {"a"})]
    assert flagged({"a": CLASS[1] | {"warp_sums": COURSE["warp_sums"]}}) == []


DISGUISED = '''
@cuda.jit
def warp_sums(values,
              sums):
    """My own work: it's # 1.

    if in doubt: ask
    """
    me = cuda.laneid; größe = cuda.grid(1)
    s: float = (values[größe]  # in range (mostly
                if values.size > größe
                else numpy.float32(0))
    for d in (0x10, 8, 4, 2, 1,): s = cuda.shfl_down_sync(FULL, s, d) + s
    if (values.size > größe) and \\
            (0 == me):
\t\t\t\tsums[größe//32] = s
    return
'''


def test_names_comments_layout_and_trivial_reordering_hide_nothing():
    (match,) = find_matches({"a": SOLUTIONS["reductions"] | {"warp_sums": DISGUISED}})
    assert "the same in 4 answers" in match.evidence


@pytest.mark.parametrize(("disguise", "caught"), [(verbatim, 80), (renamed, 68), (stripped, 35)])
def test_how_many_copies_of_a_classmate_are_caught(disguise, caught):
    found = {number: flagged(CLASS | {"copier": disguise(work)}) for number, work in CLASS.items()}
    assert sum(found[number] == [(False, {number, "copier"})] for number in CLASS) == caught


def test_a_ring_of_half_the_class_is_one_finding():
    copies = {f"copier {n}": stripped(CLASS[1], f"_{n}") for n in range(50)}
    (match,) = find_matches({number: CLASS[number] for number in range(1, 51)} | copies)
    assert (match.with_solutions, match.students, match.exercises) == (False, (1, *copies), REDUCTIONS)
    assert len(match.pairs) == 50


def test_a_copy_with_an_answer_of_its_own_is_shown_beside_its_source():
    (match,) = find_matches(CLASS | {"copier": CLASS[1] | {"block_scan": CLASS[5]["block_scan"]}})
    (pair,) = match.pairs
    assert (pair.student, pair.other) == ("copier", 1)
    assert pair.texts == {name: (CLASS[1][name],) * 2 for name in REDUCTIONS[:3]}
    assert re.search(r"the two share \d+ statements, \d+ names, \d+ comments\.", pair.evidence)


def test_what_the_lessons_show_is_no_evidence():
    stubs = answer_sources((cell for lesson in LESSONS for cell in cells_of(lesson, "code")), EXERCISES)
    assert stubs.keys() == EXERCISES.keys()
    assert flagged({"a": stubs, "b": stubs}) == []
    lesson = {"matmul_pipelined": "\n".join(cells_of("tensor_core_matmul", "code"))}
    assert flagged({"a": lesson, "b": lesson}) == []


def test_an_instructors_own_exercise_is_compared_beyond_what_was_given():
    work = {"mine": COURSE["matmul_pipelined"]}
    assert flagged({"a": work, "b": stripped(work)}) == [(False, {"a", "b"})]
    assert flagged({"a": work, "b": stripped(work)}, given=work.values()) == []


@pytest.mark.parametrize("text", ["", "def f(:\n ((", "\0\ud800", "x = " + "-" * 5000 + "1", "x = 1" + " + y" * 5000])
def test_text_that_cannot_be_parsed_matches_nothing(text):
    assert answer_sources([text], EXERCISES) == {}
    assert flagged({"a": {"warp_sums": text}, "b": {"warp_sums": text}, "c": {}}) == []


def test_an_answers_source_is_its_last_definition_with_what_it_calls():
    helper, answer = "@jit\ndef inner(x):\n    return inner(x)", "def square(x):\n    inner[1](x)  # not unused(x)"
    cells = ["def square(): ...", f"%time 1\n{helper}\ndef unused(): ...", "def (", answer.replace("\n", "\r\n")]
    assert answer_sources(cells, ["square", "add_ten"]) == {"square": f"{answer}\n\n\n{helper}"}


def test_without_the_solutions_a_copy_is_still_found(monkeypatch):
    monkeypatch.setattr(similarity, "_solution_texts", dict)
    (match,) = find_matches({"a": SOLUTIONS["reductions"]})
    assert [solution for _, solution in match.pairs[0].texts.values()] == [None] * 4


def test_the_fingerprints_are_current_and_hold_only_digests():
    recorded = FINGERPRINTS.load()
    assert recorded == FINGERPRINTS.measure(), "Run: python tools/record.py solution_fingerprints"
    assert recorded.answers.keys() == EXERCISES.keys()
    choices = [choice for answer in recorded.answers.values() for part in answer for choice in part]
    assert all(re.fullmatch(r"[;#][0-9a-f]{9,}", choice) for choice in choices)
