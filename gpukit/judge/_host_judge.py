"""Judges host code, by doing again on the engine what it asked of the device."""

import math
from collections import Counter, namedtuple
from collections.abc import Sequence
from dataclasses import replace
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit.cublas import Gemm, check_arguments, mismatched_argument, operands, run_on_model
from gpukit.engine import (
    MORE_STEPS_ADVICE,
    Allocation,
    Buffer,
    Config,
    DeviceNDArray,
    Executable,
    Fault,
    Finding,
    KernelError,
    configure,
    run,
)
from gpukit.hardware import WARP_SIZE
from gpukit.judge import _function_judge
from gpukit.judge._exercise import JUDGING, Call, CallChecker, Case, HostCase
from gpukit.judge._function_judge import call_text, changes_input, only_copies, reported, wrong_value
from gpukit.judge._host_arrays import corner_of, is_conversion, is_padding, is_transposition
from gpukit.judge._json import Opaque, decode
from gpukit.judge._time_budget import TimeBudget
from gpukit.judge._verdict import CaseResult, Failure

_MOST_DEVICE_BYTES = 2**28
_MOST_MULTIPLICATIONS = 2**33
_NOT_FROM_DEVICE = (
    "The result must be computed by a kernel from the inputs, and then copied back. "
    "What NumPy works out on the host does not count."
)
_NOT_FROM_CUBLAS = (
    "The result must be computed by cuBLAS from the inputs, and then copied back. "
    "What NumPy works out on the host does not count."
)
_TOO_FEW_THREADS = "The launch may have too few threads: round the number of blocks up."
_WRONG_EXTENT = "`m`, `n` and `ldc` say which cells of C are written, and in a batch so do `stride_c` and the count."
_WHOLE_ARRAYS = (
    "The host may convert, transpose, scale or pad a whole array. Leave the rest to cuBLAS, slicing included."
)
_TOO_LONG = Failure(
    "over-budget",
    "It is right on the small cases, but at full size one block runs for so long that it was stopped, in this loop:",
    "Share the work among more blocks, unless the loop can never end.",
)


def judge_case(name: str, run: dict[str, Any], case: Case) -> CaseResult:
    budget = TimeBudget.of(case)
    if budget and run.get("error", {}).get("kind") == "hang" and run["error"]["message"].endswith(MORE_STEPS_ADVICE):
        too_long = replace(_TOO_LONG, source=reported(run["error"]).source)
        return CaseResult(call_text(name, case), too_long, was_stopped=True)
    value = None if "error" in run else decode(run["returned"])
    if value is None or isinstance(value, Opaque) or changes_input(run, case) or isinstance(case.returns, CallChecker):
        return _function_judge.judge_case(name, run, case)  # Its verdict needs no replay.
    call, replay = call_text(name, case), Replay(case.arguments, budget)
    if fault := replay.perform(run["calls"]):
        needs_host_result = replay.ignored_an_upload and fault.kind == "uninitialized"
        return CaseResult(call, Failure("wrong-kind", _NOT_FROM_DEVICE) if needs_host_result else Failure.of(fault))
    failure = wrong_value(value, case.returns, replay.download_of(value))
    if failure is None and not replay.came_from_device(np.asarray(value)):
        details = (_NOT_FROM_CUBLAS, _WHOLE_ARRAYS) if replay.uses_cublas else (_NOT_FROM_DEVICE,)
        failure = None if _needs_no_work(value, case) else Failure("wrong-kind", *details)
    if failure is None and run.get("returned_by_rows"):
        replay.counts["transposing_copies"] += replay.is_rearranged(value)
    if failure is None and isinstance(case, HostCase) and (broken := case.checker(run["calls"])):
        return CaseResult(call, broken)
    failure = _with_cause(failure, replay) if failure else budget.excess() if budget else None
    timing = budget.summary if budget else ""
    return CaseResult(call, failure, only_copies(run["calls"]), replay.counts, replay.warnings, timing=timing)


def _needs_no_work(value: Any, case: Case) -> bool:
    """Where an argument is zero, code may return zeros, or another argument, at once."""
    arguments = [each for each in case.arguments if isinstance(each, np.ndarray | np.number | int | float)]
    is_at_hand = not np.any(value) or any(np.array_equal(value, each) for each in arguments)
    return is_at_hand and not all(map(np.any, arguments))


def _with_cause(failure: Failure, replay: "Replay") -> Failure:
    cause = Template(failure.cause).safe_substitute(replay.operand_names) if replay.uses_cublas else failure.cause
    cause = cause or replay.mismatch
    if failure.kind != "unwritten":
        return replace(failure, cause=cause)
    if not replay.uses_cublas:
        return replace(failure, cause=cause or _TOO_FEW_THREADS)
    message = failure.message.replace("No thread writes", "cuBLAS never writes")
    return replace(failure, message=message, cause=cause or _WRONG_EXTENT)


class Replay:
    """The device believes only the inputs and constants, so that what NumPy worked out cannot pass for a kernel's.

    Code that calls cuBLAS may also convert, transpose, scale or pad a whole array on the host.
    """

    def __init__(self, inputs: Sequence[Any], budget: TimeBudget | None = None) -> None:
        self._budget = budget
        self._inputs = [value for value in inputs if isinstance(value, np.ndarray)]
        self._allocations: dict[int, Allocation] = {}
        self.counts: Counter[str] = Counter()
        self.warnings: list[Finding] = []
        self.downloads: list[Buffer] = []
        self._downloads_as_stored: list[NDArray[Any]] = []
        self.ignored_an_upload = False
        self.uses_cublas = False
        self.mismatch = ""  # The first argument to cuBLAS that does not fit its array.
        self.operand_names: dict[str, str] = {}
        self._inputs_held: dict[Allocation, int] = {}

    def _buffer(self, data: Any) -> Buffer:
        number, size, offset, dtype, shape, strides = data["buffer"]
        if number not in self._allocations:
            if size + sum(allocation.data.size for allocation in self._allocations.values()) > _MOST_DEVICE_BYTES:
                raise MemoryError(f"it allocates more than {_MOST_DEVICE_BYTES:,} bytes")
            self._allocations[number] = Buffer.empty((size,), np.dtype(np.uint8)).allocation
        allocation = self._allocations[number]
        if np.dtype(dtype).kind not in "biufc":
            raise TypeError(f"it uses an array of {dtype}")
        return Buffer(allocation, np.ndarray(shape, dtype, allocation.data.data, offset, strides))

    def _value(self, data: Any) -> Any:
        match data:
            case {"buffer": _}:
                return self._buffer(data)
            case {"items": items, "fields": None}:
                return tuple(map(self._value, items))
            case {"items": items, "fields": fields}:
                return namedtuple("Argument", fields, rename=True)(*map(self._value, items))
        return decode(data)

    def perform(self, calls: list[Call]) -> Fault | None:
        self.uses_cublas = any("gemm" in call for call in calls)
        if self._budget and self.uses_cublas:
            self._budget.refuse("It calls cuBLAS, whose kernels the model cannot see.")
        for call in calls:
            if "gemm" in call:
                self._gemm(call)
            elif "from" in call:
                self._copy(call["to"] and self._buffer(call["to"]), self._value(call["from"]))
            elif "launch" in call and (fault := self._launch(call)):
                return fault
        return None

    def _copy(self, target: Buffer | None, source: Any) -> None:
        if target is None:
            self.counts["bytes_to_host"] += source.view.nbytes
            self.downloads.append(Buffer.empty(source.view.shape, source.view.dtype))
            self.downloads[-1].fill_from(source)
            copy = self.downloads[-1].view
            self._downloads_as_stored.append(copy.T if _is_by_columns(source.view) else copy)
        elif isinstance(source, Buffer):
            self.counts["transposing_copies"] += _is_by_columns(source.view) != _is_by_columns(target.view)
            self.counts["bytes_within_device"] += source.view.nbytes
            target.fill_from(source)
        else:
            self.counts["bytes_to_device"] += source.nbytes
            self._upload(target, source)

    def _upload(self, target: Buffer, source: NDArray[Any]) -> None:
        believed = any(source.tobytes() in known.tobytes() for known in self._inputs) or np.unique(source).size <= 1
        is_whole = any(source.tobytes() == known.tobytes() for known in self._inputs)
        self.counts["partial_copies"] += believed and not is_whole and np.unique(source).size > 1
        as_stored = source.T if _is_by_columns(target.view) else source
        for is_made in (is_conversion, is_padding, is_transposition) if self.uses_cublas else ():
            if origins := [number for number, known in enumerate(self._inputs) if is_made(as_stored, known)]:
                believed, self._inputs_held[target.allocation] = True, origins[0]
                self.counts["transposing_copies"] += is_made is is_transposition
                break
        if believed:
            target.fill_from(source)
        self.ignored_an_upload |= not believed

    def _gemm(self, data: Call) -> None:
        given = [(DeviceNDArray(self._buffer(place)), kind, ld, stride) for place, kind, ld, stride in data["matrices"]]
        (transa, transb, m, n, k), (alpha, beta) = data["gemm"], data["scalars"]
        a, b, c = operands(transa, transb, m, n, k, given)
        call = Gemm(transa, transb, m, n, k, alpha, a, b, beta, c, data["compute_type"], data["batch_count"])
        check_arguments(call)
        self.mismatch = self.mismatch or mismatched_argument(call, data["names"])
        self.operand_names = self.operand_names or self._operand_names(data)
        self.counts["multiplications"] += m * n * k * call.batch_count
        if self.counts["multiplications"] > _MOST_MULTIPLICATIONS:
            raise RuntimeError(f"it asks cuBLAS for more than {_MOST_MULTIPLICATIONS:,} multiplications")
        run_on_model(call)
        self.counts.update(["cublas_calls", f"cublas_{call.precision.lower()}_calls"])
        self.counts["cublas_fp16_sum_calls"] += call.compute_type == "CUBLAS_COMPUTE_16F"

    def _operand_names(self, data: Call) -> dict[str, str]:
        """What a cause means by $a, $ld_a and $flag_a, which are of the first input, and likewise of the second."""
        held = [self._inputs_held.get(self._buffer(place).allocation) for place, *_ in data["matrices"][:2]]
        is_a_first = held[0] == 0 != held[1] or held[0] != 1 == held[1]
        names = {}
        for position, (letter, ours) in enumerate(zip("ab", "ab" if is_a_first else "ba", strict=True)):
            array = f"`{data['names'][position]}`" if data["names"][position] else f"the copy of `{ours}`"
            names[ours] = array
            names[f"ld_{ours}"] = f"`ld{letter}`, after {array},"
            names[f"flag_{ours}"] = f"`trans{letter}`, the flag of {array},"
        return names

    def download_of(self, value: Any) -> Buffer | None:
        """The last copy to the host that holds just this array. It knows which cells were never written."""
        if not isinstance(value, np.ndarray):
            return None
        copies = [each for each in self.downloads if each.view.tobytes() == value.tobytes()]
        if not copies or copies[-1].view.dtype != value.dtype:
            return None
        return copies[-1].with_view(copies[-1].view.reshape(value.shape))

    def came_from_device(self, returned: NDArray[Any]) -> bool:
        """Whether this is what a kernel or cuBLAS worked out, and the host then copied back."""
        if not (self.counts["launches"] or self.uses_cublas):
            return False
        copies = [each.view for each in self.downloads]
        if _is_joined_from(returned.tobytes(), {each.tobytes() for each in copies}):
            return True
        parts = (part for each in copies for part in (each, corner_of(each, returned.shape)))
        return self.uses_cublas and any(
            is_conversion(returned, each) or is_transposition(returned, each) for each in parts
        )

    def is_rearranged(self, by_rows: NDArray[Any]) -> bool:
        """Whether the host moved the numbers that it got back into another order. A view moves none."""
        copies = self._downloads_as_stored if self.uses_cublas else []
        is_as_copied = any(is_conversion(by_rows, each) for each in copies)
        return not is_as_copied and any(is_transposition(by_rows, each) for each in copies)

    def _launch(self, call: Call) -> Fault | None:
        arguments = tuple(map(self._value, call["arguments"]))
        kernel, config = Executable(lambda: call["launch"]), configure(*call["config"])
        if self._budget:
            try:
                self._budget.predict(kernel, config, arguments)
            except KernelError as error:
                return error._fault
        outcome = run(kernel.program_for(arguments), config, arguments, JUDGING)
        if self._budget:
            self._budget.confirm(outcome.account)
        self.counts.update(outcome.account.totals, launches=1)
        self.counts["shared_bytes"] = max(self.counts["shared_bytes"], outcome.shared_bytes + call["config"][2])
        self.warnings += [*outcome.warnings, *_swapped_launch(config)]
        return outcome.fault


def _is_joined_from(whole: bytes, pieces: set[bytes]) -> bool:
    """A result may come back in chunks, in any order."""
    ends, waiting = set[int](), [0]
    while waiting and len(whole) not in ends:
        start = waiting.pop()
        found = {start + len(piece) for piece in pieces if whole.startswith(piece, start)} - ends
        ends |= found
        waiting += found
    return len(whole) in ends


def _swapped_launch(config: Config) -> list[Finding]:
    """It gives the right numbers on small cases, until the block outgrows its limit."""
    blocks, threads = math.prod(config.grid), math.prod(config.block)
    if blocks % WARP_SIZE or not 1 < threads < WARP_SIZE:
        return []
    summary = f"It launches {blocks:,} blocks of only {threads} threads. The order is `kernel[blocks, threads]`."
    return [Finding("swapped-launch", summary, ())]


def _is_by_columns(array: NDArray[Any]) -> bool:
    return array.flags.f_contiguous and not array.flags.c_contiguous
