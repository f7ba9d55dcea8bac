"""Runs a captured kernel on one case."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpukit.engine import (
    Buffer,
    Config,
    Details,
    Executable,
    InvalidLaunch,
    KernelError,
    Options,
    Outcome,
    Program,
    ThreadAccess,
    Trace,
    configure,
    run,
)
from gpukit.hardware import DEFAULT_SHARED_BYTES
from gpukit.judge._comparison import Difference, difference
from gpukit.judge._exercise import JUDGING, Case, KernelCase, Output, arrays_among
from gpukit.judge._time_budget import TimeBudget
from gpukit.judge._verdict import CaseResult, Failure
from gpukit.ptx import hopper
from gpukit.words import counted, listed


def on_device(argument: Any) -> Any:
    if isinstance(argument, hopper.TensorMap):
        return argument._replace(matrix=on_device(argument.matrix))
    if isinstance(argument, Output):
        return argument._buffer()
    return Buffer.copy_of(argument) if isinstance(argument, np.ndarray) else argument


def _prepared(kernel: Executable, case: Case) -> tuple[Config, tuple[Any, ...]]:
    config = configure(case.grid, case.block, case.shared_bytes, max(case.shared_bytes, DEFAULT_SHARED_BYTES))
    arguments = tuple(map(on_device, case.arguments))
    bounds = kernel.source_for(arguments).get("options", {}).get("launch_bounds")
    if bounds and config.threads_per_block > (most := np.ravel(bounds)[0]):
        raise InvalidLaunch(f"The block has {config.threads_per_block} threads, and `launch_bounds` allows {most}.")
    return config, arguments


def program_of(kernel: Executable, case: Case) -> Program:
    return kernel.program_for(_prepared(kernel, case)[1])


def trace_case(kernel: Executable, case: Case, options: Options = JUDGING) -> Trace:
    config, arguments = _prepared(kernel, case)
    return Trace(run(kernel.program_for(arguments, traced=True), config, arguments, replace(options, tracing=True)))


def _as_written(array: str) -> str:
    """To the engine, a tensor map's matrix is the first item of a tuple."""
    return array.removesuffix("[0]")


def _stores(outcome: Outcome) -> int:
    return outcome.account.totals["global_store_requests"] + outcome.account.totals["tma_bytes_stored"]


def _call(name: str, case: Case, outcome: Outcome | None, parameters: Sequence[str] = ()) -> str:
    call = f"`{name}[{case.grid}, {case.block}]`"
    if outcome is None:
        return call
    by_shape: dict[tuple[int, ...], list[str]] = {}
    for array, buffer in outcome.arrays.items():
        by_shape.setdefault(buffer.view.shape, []).append(f"`{_as_written(array)}`")
    sizes = (
        f"{listed(names)} of {counted(shape[0], 'element') if len(shape) == 1 else '×'.join(map(str, shape))}"
        for shape, names in by_shape.items()
    )
    given = zip(parameters, case.arguments, strict=False)
    numbers = (f"`{name}` = {value!s}" for name, value in given if np.isscalar(value))
    return f"{call}, with {', '.join([*sizes, *numbers])}"


def judge_case(name: str, kernel: Executable, case: Case) -> CaseResult:
    budget = TimeBudget.of(case)
    try:
        config, arguments = _prepared(kernel, case)
        if budget:
            budget.predict(kernel, config, arguments)
            if excess := budget.excess():  # A slow answer could take minutes to run at full size.
                return CaseResult(_call(name, case, None), excess)
        program = kernel.program_for(arguments)
        outcome = run(program, config, arguments, JUDGING)
    except KernelError as error:
        return CaseResult(_call(name, case, None), Failure.of(error._fault))
    except InvalidLaunch as error:
        return CaseResult(_call(name, case, None), Failure("invalid-launch", str(error)))
    counts = dict(outcome.account.totals) | {"shared_bytes": outcome.shared_bytes + case.shared_bytes, "launches": 1}
    failure = _failure(kernel, case, outcome, JUDGING)
    if not failure and outcome.depends_on_order and (other := _in_the_opposite_order(kernel, case)):
        failure = other
    elif isinstance(case, KernelCase):
        failure = _by_own_rules(kernel, case, failure)
    did_nothing = not outcome.fault and not _stores(outcome) + counts["global_atomics"]
    if budget and not failure:
        budget.confirm(outcome.account)
        failure = budget.excess()
    details = outcome.warnings, outcome.printed, outcome.account.by_line, budget.summary if budget else ""
    return CaseResult(_call(name, case, outcome, program.parameters), failure, did_nothing, counts, *details)


def _in_the_opposite_order(kernel: Executable, case: Case) -> Failure | None:
    (config, arguments), options = _prepared(kernel, case), replace(JUDGING, reverse=True)
    failure = _failure(kernel, case, run(kernel.program_for(arguments), config, arguments, options), options)
    return only_in_one_order(failure) if failure else None


def only_in_one_order(failure: Failure) -> Failure:
    """For the failure of a launch in the opposite order, when the first order was right."""
    cause = "It counts on which thread or block reaches an atomic first, and a GPU makes no promise of that."
    return replace(
        failure,
        message="It is right in one order of threads, but a GPU may run them in any, and the opposite order fails. "
        f"{failure.message}",
        cause=f"{cause} {failure.cause}".strip() if failure.kind == "wrong-result" else cause,
        title="right in only one order of threads",
    )


def _by_own_rules(kernel: Executable, case: KernelCase, failure: Failure | None) -> Failure | None:
    for (kind, words), cause in case.causes.items():
        if failure and failure.kind == kind and words in failure.message:
            return replace(failure, cause=cause)
    return case.checker(kernel, case, failure) if case.checker else failure


def _failure(kernel: Executable, case: Case, outcome: Outcome, options: Options) -> Failure | None:
    given = arrays_among(case.arguments)
    if outcome.fault:
        failure = Failure.of(outcome.fault)
        for name, argument in zip(outcome.arrays, given, strict=True):
            if failure.kind == "uninitialized" and isinstance(argument, Output) and f"`{name}[" in failure.message:
                cause = f"`check` makes `{name}`, and does not clear it. Assign to it before you read or add to it."
                return replace(failure, cause=cause)
        return failure
    # Inputs first, since writing to one explains an output that is left empty.
    for name, argument in sorted(zip(outcome.arrays, given, strict=True), key=lambda pair: isinstance(pair[1], Output)):
        is_output = isinstance(argument, Output)
        wanted = argument if isinstance(argument, Output) else Output(argument)
        if found := difference(_as_written(name), outcome.arrays[name], wanted):
            failure = _with_writer(kernel, case, name, found, options)
            if not is_output:
                cause = f"`{_as_written(name)}` is an input, and must stay as it was."
                return replace(failure, kind="changed-input", cause=cause)
            is_mapped = name != _as_written(name)
            return replace(failure, cause=failure.cause or _cause_of_gaps(found, kernel, outcome, is_mapped=is_mapped))
    return None


def _with_writer(kernel: Executable, case: Case, name: str, found: Difference, options: Options) -> Failure:
    failure = Failure(found.kind, found.message, found.cause, cells=found.cells)
    # A full-size launch is too large to trace, and no thread writes through a tensor map.
    if found.kind == "unwritten" or TimeBudget.of(case) or name != _as_written(name):
        return failure
    try:
        trace = trace_case(kernel, case, options)
    except InvalidLaunch:  # Too large to trace
        return failure
    accesses = trace.accesses(name)
    writes = np.flatnonzero((accesses.kind != "load") & (accesses.index == found.first).all(axis=1))
    if not writes.size:  # It still has its initial value.
        return failure
    last = writes[-1]
    line, place = Details(trace).origin(accesses, last)
    who = Details(trace).thread_name(ThreadAccess(int(accesses.block[last]), int(accesses.thread[last]), line, "store"))
    first, _, rest = found.message.partition(". ")
    message = f"{first.rstrip('.')}. {who[0].upper()}{who[1:]} wrote it, on {place}. {rest}".strip()
    return replace(failure, message=message, source=(line,))


def _cause_of_gaps(found: Difference, kernel: Executable, outcome: Outcome, *, is_mapped: bool) -> str:
    if found.kind != "unwritten":
        return ""
    if is_mapped:
        return "No `tma_store` covers it. A store writes one box, from the row and column of its top left corner."
    if not _stores(outcome):
        return (
            "The kernel stores nothing in this case. Either it never assigns to an element of the output array, or a "
            "guard or an empty loop keeps every thread from that line."
        )
    if any(warning.kind == "same-value-store" for warning in outcome.warnings):
        clash = "Several threads write the same element, and others are left out."
        code = "".join(function["text"] for function in kernel.source_for(())["functions"])
        if "threadIdx" in code and "blockIdx" not in code:
            return (
                f"{clash} `cuda.threadIdx.x` starts again from 0 in every block; `cuda.grid` gives each thread of the "
                "launch an index of its own."
            )
        return f"{clash} Each thread needs indices that no other thread has."
    return "A guard may be too strict, or an index may not reach every element."
