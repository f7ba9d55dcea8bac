"""Judges what a function returned on one case."""

import reprlib
from typing import Any

import numpy as np

from gpukit.engine import Buffer, Line
from gpukit.hardware import WARP_SIZE
from gpukit.judge._comparison import difference, how_far, likely_mistake
from gpukit.judge._exercise import Call, CallChecker, Case, Output
from gpukit.judge._json import Opaque, decode
from gpukit.judge._verdict import CaseResult, Failure

_NOT_AN_INTEGER = (
    "It must be an integer. `/`, `float` and `np.ceil` give floats. `//`, `int` and `math.ceil` give integers."
)
_COPY_BACK = "`.copy_to_host()` brings a device array back as a NumPy array."
_IN_PLACE = "`+=` and the like change an array in place, and so does assigning into a view of it."
_COPIED_OVER = "`copy_to_host(x)` overwrites `x`, where `copy_to_host()` makes a new array."
_FLOATS_ON_DEVICE = "The array on the device holds floats. Give it the `dtype` that the result should have."
_LIST_IN_PLACE = "`sort`, `pop` and the like change a list in place. Work on a copy, such as `sorted` or `list` gives."
_NEAR_MISS = 0.1
_MOST_SHOWN_ELEMENTS = 6


class _Short(reprlib.Repr):
    def repr_ndarray(self, value: Any, level: int) -> str:
        return _shown(value)


_SHORT = _Short()
_SHORT.maxlist = _SHORT.maxtuple = WARP_SIZE  # A value for each lane is shown whole.
_SHORT.maxstring = 140  # And so is a long name, such as a kernel's.


def reported(error: dict[str, Any]) -> Failure:
    """An error that the capture step met."""
    source = tuple(Line("", int(number), str(text)) for number, text in error["source"])
    return Failure(str(error["kind"]), str(error["message"]), str(error.get("cause", "")), source)


def _shown(value: Any) -> str:
    if isinstance(value, np.ndarray):
        if value.size <= _MOST_SHOWN_ELEMENTS:
            return f"array({' '.join(np.array2string(value, separator=', ').split())})"
        return f"<array of {'×'.join(map(str, value.shape))} {value.dtype}>"
    if isinstance(value, dict):
        return repr(value)
    return _SHORT.repr(value.item() if isinstance(value, np.generic) else value)


def judge_case(name: str, run: dict[str, Any], case: Case) -> CaseResult:
    call = call_text(name, case)
    if "error" in run:
        return CaseResult(call, reported(run["error"]))
    if changes_input(run, case):
        cause = _IN_PLACE if any(isinstance(each, np.ndarray) for each in case.arguments) else _LIST_IN_PLACE
        cause = _COPIED_OVER if run.get("copied_over_input") else cause
        changed = Failure("changed-input", "It changes its arguments, which must stay as they were.", cause)
        return CaseResult(call, changed)
    value = decode(run["returned"])
    if isinstance(case.returns, CallChecker):
        return CaseResult(call, case.returns.check(run["calls"], value), did_nothing=value is None)
    return CaseResult(call, wrong_value(value, case.returns), did_nothing=value is None and only_copies(run["calls"]))


def changes_input(run: dict[str, Any], case: Case) -> bool:
    return bool(run["changed_input"]) and not case.may_change_inputs


def call_text(name: str, case: Case) -> str:
    return f"`{name}({', '.join(map(_shown, case.arguments))})`"


def only_copies(calls: list[Call]) -> bool:
    """A stub may hold the allocations and copies that its answer needs."""
    return all("from" in call or "allocate" in call for call in calls)


def wrong_value(value: Any, wanted: Any, on_device: Buffer | None = None) -> Failure | None:
    if value is None:
        return Failure("wrong-result", "It returns None.", "The function needs a `return`.")
    if isinstance(value, Opaque):
        return Failure("wrong-result", f"It returns {value}.", _COPY_BACK if "device" in value.description else "")
    if callable(wanted):
        complaint = wanted(value)
        return Failure("wrong-result", f"It returns {_shown(value)}. {complaint}") if complaint else None

    output = wanted if isinstance(wanted, Output) else Output(wanted)
    expected = np.asarray(output.expected)
    right = output.expected
    if isinstance(right, float) and right.is_integer() and isinstance(value, int | np.integer):
        right = int(right)  # Or the type would seem to be at fault.
    mismatch = f"It returns {_shown(value)}, and should return {_shown(right)}."
    if expected.dtype.kind not in "biufc":
        return (
            None
            if type(value) is type(output.expected) and value == output.expected
            else Failure("wrong-result", mismatch)
        )
    try:
        got = np.asarray(value)
    except ValueError:  # A ragged list
        return Failure("wrong-result", mismatch)
    if got.dtype.kind not in "biufc":
        return Failure("wrong-result", mismatch)
    if got.shape != expected.shape:
        return Failure("wrong-result", mismatch, likely_mistake(got, output))
    if expected.dtype.kind in "iu" and got.dtype.kind not in "iu":
        return Failure("wrong-result", mismatch, _NOT_AN_INTEGER if on_device is None else _FLOATS_ON_DEVICE)
    found = difference("result", on_device or Buffer.copy_of(got), output)
    if found is None:
        if output.dtype is None or got.dtype == output.dtype:
            return None
        return Failure(
            "wrong-result", f"The values are right, but their dtype is {got.dtype}, not {np.dtype(output.dtype)}."
        )
    if not isinstance(output.expected, np.ndarray):
        if np.allclose(got, expected, rtol=_NEAR_MISS, atol=0):
            tolerance = np.broadcast_to(output.tolerance, got.shape)[found.first]
            mismatch = f"{mismatch[:-1]}{how_far(got[found.first], expected[found.first], tolerance)}."
        return Failure("wrong-result", mismatch, likely_mistake(got, output))
    return Failure(found.kind, found.message, found.cause, cells=found.cells)
