"""Runs a captured cuTile kernel on one case."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from gpukit.engine import InvalidLaunch, KernelError, TileExecutable, TileOutcome, grid_of, run
from gpukit.judge._comparison import difference
from gpukit.judge._exercise import JUDGING, Case, Output
from gpukit.judge._kernel_judge import on_device, only_in_one_order
from gpukit.judge._verdict import CaseResult, Failure
from gpukit.words import counted

_ONE_NUMBER = "This stores a single number. The `tile` of `ct.store` is the values to store, and not their count."


class TileCase(Case):
    """`causes` has, by the kind of failure, what most likely leads to it in this exercise.

    `checkers` hold a launch whose result is right to the rules that counts cannot tell.
    """

    def __init__(
        self,
        *arguments: Any,
        causes: Mapping[str, str] | None = None,
        checkers: Sequence[Callable[[TileOutcome], Failure | None]] = (),
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self.causes, self.checkers = causes or {}, checkers


def grid_for(case: Case) -> tuple[Any, ...]:
    return case.grid if isinstance(case.grid, tuple) else (case.grid,)


def _call(case: Case, names: list[str]) -> str:
    def shown(name: str, argument: Any) -> str:
        if not isinstance(argument, np.ndarray | Output):
            return f"`{name}` = {argument}"
        shape = np.shape(argument.expected if isinstance(argument, Output) else argument)
        return f"`{name}` of {counted(shape[0], 'element') if len(shape) == 1 else '×'.join(map(str, shape))}"

    return f"a grid of `{grid_for(case)}`, with {', '.join(map(shown, names, case.arguments))}"


def judge_case(kernel: TileExecutable, constants: dict[str, bool], case: Case) -> CaseResult:
    call = _call(case, list(constants))
    try:
        outcome = _run(kernel, case)
    except KernelError as error:
        return CaseResult(call, Failure.of(error._fault))
    except InvalidLaunch as error:
        return CaseResult(call, Failure("invalid-launch", str(error)))
    failure = _failure(case, outcome)
    did_nothing = not outcome.fault and not any(touch.is_store for touch in outcome.touches)
    if failure and not did_nothing and isinstance(case, TileCase):
        failure = replace(failure, cause=case.causes.get(failure.kind, failure.cause))
    if not failure and outcome.depends_on_order and (other := _failure(case, _run(kernel, case, reverse=True))):
        failure = only_in_one_order(other)
    if not failure and isinstance(case, TileCase):
        failure = next(filter(None, (checker(outcome) for checker in case.checkers)), None)
    counts = outcome.counters | {"launches": 1}
    return CaseResult(call, failure, did_nothing, counts, outcome.warnings, outcome.printed, outcome.account.by_line)


def _run(kernel: TileExecutable, case: Case, *, reverse: bool = False) -> TileOutcome:
    arguments, options = tuple(map(on_device, case.arguments)), replace(JUDGING, tracing=True, reverse=reverse)
    return run(kernel.program_for(arguments), grid_of(grid_for(case)), arguments, options)


def _failure(case: Case, outcome: TileOutcome) -> Failure | None:
    if outcome.fault:
        return Failure.of(outcome.fault)
    given = [argument for argument in case.arguments if isinstance(argument, np.ndarray | Output)]
    # Inputs first, since writing to one explains an output that is left empty.
    for name, argument in sorted(zip(outcome.arrays, given, strict=True), key=lambda pair: isinstance(pair[1], Output)):
        buffer = outcome.arrays[name]
        found = difference(name, buffer, argument if isinstance(argument, Output) else Output(argument))
        if found is None:
            continue
        stores = [touch for touch in outcome.touches if touch.is_store and touch.array == name]
        if found.kind == "unwritten":
            cause = "A tile may be too small, or its index may not reach every part of the array."
            cause = cause if stores else "The kernel stores nothing there. `ct.store` or `ct.scatter` gives a result."
            return Failure(found.kind, found.message.replace("No thread", "No block"), cause, cells=found.cells)
        position = np.ravel_multi_index(found.first, buffer.view.shape)
        last = next((touch for touch in reversed(stores) if position in touch.cells), None)
        if last is None:  # It still has its initial value.
            return Failure(found.kind, found.message, found.cause, cells=found.cells)
        first, _, rest = found.message.partition(". ")
        who = outcome.config.block_name(last.block).capitalize()
        message = f"{first.rstrip('.')}. {who} stored it, on line {last.line.number}. {rest}".strip()
        if not isinstance(argument, Output):
            cause = f"`{name}` is an input, and must stay as it was."
            return Failure("changed-input", message, cause, (last.line,), found.cells)
        is_one_number = bool(last.corner) and prod(last.tile_shape) == 1 < buffer.view.size
        cause = found.cause or (_ONE_NUMBER if is_one_number else "")
        return Failure(found.kind, message, cause, (last.line,), found.cells)
    return None
