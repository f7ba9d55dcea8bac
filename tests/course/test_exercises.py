"""Each exercise with its stub, its solution, another right answer, and mistakes that learners make."""

import inspect
import json

import pytest
from lesson_code import run_cell
from other_answers import answers_of
from pictures import names_in

from gpukit import Output, backend, check
from gpukit.course import EXERCISES, LESSONS
from gpukit.draw import FAULT_NAMES
from gpukit.judge import FAILURE_NAMES, capture, draw_cases, judge, question

LESSON_OF = {exercise.name: lesson for lesson, exercises in LESSONS.items() for exercise in exercises}
ANSWERS = {lesson: answers_of(lesson) for lesson in LESSONS}
BLIND = {lesson: answers_of(lesson, "blind.py") for lesson in LESSONS}
RIGHT_ANSWERS = [
    pytest.param(name, source, id=f"{name} {number}")
    for name, lesson in LESSON_OF.items()
    for number, source in enumerate([ANSWERS[lesson]["RIGHT"][name], *BLIND[lesson]["RIGHT"].get(name, ())])
]
MISTAKES = [
    pytest.param(name, mistake, id=f"{name} {mistake.name}")
    for name, lesson in LESSON_OF.items()
    for mistake in ANSWERS[lesson]["WRONG"][name] + BLIND[lesson]["WRONG"].get(name, [])
]


def defined(name, source):
    return run_cell(source, dict(names_in(LESSON_OF[name])))[name]


def test_no_two_exercises_share_a_name():
    assert len(EXERCISES) == sum(map(len, LESSONS.values()))


def test_no_exercise_has_the_name_of_a_lesson():
    """An assignment file gives points by either name."""
    assert not EXERCISES.keys() & LESSONS.keys()


@pytest.mark.parametrize("name", EXERCISES)
def test_the_stub_is_not_attempted(name):
    verdict = check(names_in(LESSON_OF[name], filled=False)[name])
    assert verdict.status == "not-attempted", verdict


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_passes(name):
    verdict = check(names_in(LESSON_OF[name])[name])
    assert verdict, verdict
    assert not [note for note in verdict._notes if "also passes" not in note]


@pytest.mark.gpu
@pytest.mark.parametrize("name", [name for name, exercise in EXERCISES.items() if exercise.kind == "kernel"])
def test_the_solution_passes_on_the_gpu(name):
    assert f"It also passes on your {backend.gpu().name}." in check(names_in(LESSON_OF[name])[name])._notes


HOST_RESULTS = [
    name
    for name, exercise in EXERCISES.items()
    if exercise.kind == "host" and isinstance(draw_cases(exercise, 0)[0].returns, Output)
]


@pytest.mark.gpu
@pytest.mark.parametrize("name", HOST_RESULTS)
def test_the_host_solution_gives_its_result_on_the_gpu(name):
    """`check` judges host code on the models alone, so it never meets the real cuBLAS."""
    for case in draw_cases(EXERCISES[name], 0):
        result = names_in(LESSON_OF[name])[name](*case.arguments)
        assert (abs(result - case.returns.expected) <= case.returns.tolerance).all()


@pytest.mark.parametrize("name", EXERCISES)
def test_a_question_is_json_and_holds_only_inputs(name):
    assert set(json.loads(json.dumps(question(EXERCISES[name], 5)))) == {"name", "kind", "inputs"}


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_passes_on_another_seed(name):
    exercise, solution, seed = EXERCISES[name], names_in(LESSON_OF[name])[name], 2**40
    verdict = judge(exercise, capture(question(exercise, seed), solution), seed)
    assert verdict, verdict


@pytest.mark.parametrize(("name", "source"), RIGHT_ANSWERS)
def test_another_right_answer_passes(name, source):
    verdict = check(defined(name, source))
    assert verdict, verdict


@pytest.mark.parametrize("name", EXERCISES)
def test_has_hints_and_two_known_mistakes(name):
    assert len(EXERCISES[name].hints) >= 2
    assert len(ANSWERS[LESSON_OF[name]]["WRONG"][name]) >= 2


@pytest.mark.parametrize("name", EXERCISES)
def test_has_two_right_and_two_wrong_blind_answers(name):
    blind = BLIND[LESSON_OF[name]]
    assert len(set(blind["RIGHT"].get(name, ()))) >= 2
    assert len({mistake.change for mistake in blind["WRONG"].get(name, ())}) >= 2


@pytest.mark.parametrize(("name", "mistake"), MISTAKES)
def test_a_mistake_fails_for_its_own_reason(name, mistake, capfd):
    source = mistake.change
    if not isinstance(source, str):
        solution = names_in(LESSON_OF[name])[name]
        source = inspect.getsource(getattr(solution, "py_func", getattr(solution, "_pyfunc", solution)))
        assert mistake.change[0] in source
        source = source.replace(*mistake.change)
    verdict = check(defined(name, source))
    shown = capfd.readouterr()
    assert not verdict
    assert verdict.kind == mistake.kind, verdict
    assert verdict.kind in FAULT_NAMES | FAILURE_NAMES, "The class page needs a name for this kind."
    assert verdict.status == ("over-budget" if mistake.kind == "over-budget" else "failed")
    assert mistake.says in " ".join(shown.out.split())
    assert shown.err == ""
