"""The second step of judging: runs captured data on the engine. It never executes the learner's Python."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gpukit import ptx  # noqa: F401  # Its instructions register with the engine, and captured data may name them.
from gpukit.engine import MORE_STEPS_ADVICE, Executable, Line, TileExecutable
from gpukit.judge import _function_judge, _host_judge, _kernel_judge, _tile_judge
from gpukit.judge._capture import Captured, capture, question
from gpukit.judge._exercise import Budget, Case, Exercise, Rule, draw_cases
from gpukit.judge._verdict import CaseResult, Failure, Verdict, costliest_lines

SEED = 0  # of the cases that a learner is checked on
_MOST_PRINTED_LINES = 12
_EXPLANATORY = ("early-return", "no-effect", "absent-lane")  # Kinds of warning that are often why a case fails


def verdict_on(answer: object, exercise: Exercise) -> Verdict:
    """Both steps, in this process."""
    return judge(exercise, capture(question(exercise, SEED), answer), SEED)


def judge(exercise: Exercise, captured: Captured, seed: int) -> Verdict:
    cases = draw_cases(exercise, seed)
    try:
        return _verdict(exercise, captured, cases)
    except Exception as error:  # The data may come from a process that was tampered with.
        message = f"gpukit could not run this answer: {type(error).__name__}: {error}"
        return Verdict(exercise.name, "failed", message, "error")


def _verdict(exercise: Exercise, captured: Captured, cases: list[Case]) -> Verdict:
    name = exercise.name
    if captured["is"] == "missing":
        return Verdict(name, "not-attempted", f"Nothing named `{name}` is defined.")
    if failure := _wrong_kind(exercise, captured):
        return _failed(name, CaseResult("", failure))

    over_budget, printed, timing = None, "", ""
    warnings: dict[object, str] = {}
    for case, result in zip(cases, _results(exercise, captured, cases), strict=True):
        if result.failure and result.did_nothing and captured["has_stub"] and case is cases[0]:
            return Verdict(name, "not-attempted", "Put your code in place of `...`, then run the cell again.")
        if result.failure and result.failure.kind != "over-budget":
            return _failed(name, result)
        if broken := _first_broken(case.rules, result):
            return _failed(name, replace(result, failure=broken))
        if over_budget is None and (excess := result.failure or first_excess(case.budgets, result)):
            details = result.call, excess.cause, excess.source
            over_budget = Verdict(name, "over-budget", excess.message, "over-budget", *details)
        if over_budget is not None and result.was_stopped:
            break
        warnings |= {(warning.kind, warning.source): warning.summary for warning in reversed(result.warnings)}
        printed, timing = printed or result.printed, result.timing or timing
    if over_budget is not None:
        return over_budget
    within = ", and within budget" if any(case.budgets for case in cases) else ""
    message = f"Right on {'its one case' if len(cases) == 1 else f'all {len(cases)} cases'}{within}. {timing}".strip()
    return Verdict(name, "passed", message, _notes=tuple(warnings.values()), _printed=_shortened(printed))


def _wrong_kind(exercise: Exercise, captured: Captured) -> Failure | None:
    name = exercise.name
    if captured["is"] == "other":
        return Failure("wrong-kind", f"`{name}` has the type {captured['type']}.", "Define it with `def`.")
    if exercise.kind == "tile" and "error" not in captured and captured["is"] != "tile":
        return Failure("wrong-kind", f"`{name}` must be a cuTile kernel.", "Put `@ct.kernel` above its `def`.")
    if exercise.kind in ("host", "function") and captured["is"] == "tile":
        return Failure("wrong-kind", f"`{name}` runs on the host, as plain Python.", "Take away its `@ct.kernel`.")
    if exercise.kind == "kernel" and captured["is"] != "kernel":
        return Failure("wrong-kind", f"`{name}` must be a kernel.", "Put `@cuda.jit` above its `def`.")
    if exercise.kind != "kernel" and captured["is"] == "kernel":
        return Failure("wrong-kind", f"`{name}` runs on the host, as plain Python.", "Take away its `@cuda.jit`.")
    return _function_judge.reported(captured["error"]) if "error" in captured else None


def _results(exercise: Exercise, captured: Captured, cases: list[Case]) -> Iterator[CaseResult]:
    if exercise.kind == "kernel":
        kernel = Executable(lambda: captured["source"])
        return (_kernel_judge.judge_case(exercise.name, kernel, case) for case in cases)
    if exercise.kind == "tile":
        tiled, constants = TileExecutable(lambda: captured["source"]), captured["source"]["constants"]
        return (_tile_judge.judge_case(tiled, constants, case) for case in cases)
    judge_case = _host_judge.judge_case if exercise.kind == "host" else _function_judge.judge_case
    return (judge_case(exercise.name, captured["runs"][n], case) for n, case in enumerate(cases))


def _failed(name: str, result: CaseResult) -> Verdict:
    failure = result.failure
    assert failure is not None
    notes = {warning.kind: warning.summary for warning in reversed(result.warnings) if warning.kind in _EXPLANATORY}
    return Verdict(
        name,
        "failed",
        failure.message.removesuffix(MORE_STEPS_ADVICE),  # The judge has a limit of its own.
        failure.kind,
        _case="" if failure.kind == "compile-error" else result.call,
        _cause=failure.cause,
        _source=failure.source,
        _cells=failure.cells,
        _notes=tuple(notes.values()),
        _printed=_shortened(result.printed),
        _title=failure.title,
    )


def _shortened(printed: str) -> str:
    lines = printed.splitlines()
    more = [f"… and {len(lines) - _MOST_PRINTED_LINES:,} more lines"] if len(lines) > _MOST_PRINTED_LINES else []
    return "\n".join(lines[:_MOST_PRINTED_LINES] + more)


def _first_broken(rules: Iterable[Rule], result: CaseResult) -> Failure | None:
    if result.did_nothing or not result.counts:  # The case needs no work, or the answer was too slow to be run.
        return None
    for rule in rules:
        count = result.counts.get(rule.counter, 0)
        if not rule.at_least <= count <= rule.at_most:
            lines = _lines_with(rule.counter, result) if count > rule.at_most else ()
            return Failure("wrong-method", f"The result is right, but {rule.message}", rule.advice, lines)
    return None


def _lines_with(counter: str, result: CaseResult) -> tuple[Line, ...]:
    return costliest_lines({line: counts.get(counter, 0) for line, counts in result.counts_by_line.items()})


def first_excess(budgets: Iterable[Budget], result: CaseResult) -> Failure | None:
    for budget in budgets:
        if (count := result.counts.get(budget.counter, 0)) > budget.at_most:
            cost = _in_words(count, budget.counter)
            message = f"The result is right, but it takes {cost}, and the budget is {budget.at_most:,}."
            if lines := _lines_with(budget.counter, result):
                message += f" Most of that is on {'this line' if len(lines) == 1 else 'these lines'}:"
            return Failure("over-budget", message, budget.advice, lines)
    return None


def _in_words(count: int, counter: str) -> str:
    unit = counter.replace("_", " ").replace("cublas", "cuBLAS").replace("tensor core", "Tensor Core")
    unit = re.sub(r"(fp|tf|bf)\d+", lambda name: name[0].upper(), unit)
    if count == 1:
        unit = re.sub(r"s\b", "", unit.replace("copies", "copy").replace("ches", "ch"))
    return f"{count:,} {unit}, counted once for each thread" if counter == "barriers" else f"{count:,} {unit}"
