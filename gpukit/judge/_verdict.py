"""What the judge finds in one case, and its verdict on them all, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gpukit.engine import Fault, Finding, Line

Status = Literal["passed", "over-budget", "failed", "not-attempted"]
WORST_FIRST = ("not-attempted", "failed", "over-budget", "passed")

# What the grader's pages call each kind of failure, apart from the engine's faults. Stored grades hold the kinds.
FAILURE_NAMES = {
    "wrong-result": "a wrong result",
    "unwritten": "part of the result never written",
    "changed-input": "an input changed",
    "wrong-kind": "not the kind of answer asked for",
    "wrong-method": "not the method asked for",
    "other-exercise": "a call of another exercise that does not pass",
    "over-budget": "over budget",
    "own-kernel": "one of gpukit's own kernels",
    "error": "an error",
    "no-wait": "a timer that does not wait",
    "no-warm-up": "a timer with no warm-up",
    "copy-inside": "a timer that times a copy or a launch too",
    "allocation-inside": "a timer that times an allocation",
    "wait-inside": "a timer that waits between its events",
    "unfair-timer": "a timer that times the wrong work",
}

RIGHT, WRONG, UNWRITTEN = ".", "x", "?"


@dataclass(frozen=True)
class CellMap:
    """A window on an output: a string for each row, with RIGHT, WRONG or UNWRITTEN for each cell."""

    array: str
    shape: tuple[int, ...]
    corner: tuple[int, int]  # of the window; a 1-D array is cut into rows
    rows: tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    """True only if the answer passed. Text has code between backticks."""

    exercise: str
    status: Status
    message: str
    kind: str | None = None  # one of the engine's kinds of fault, or of FAILURE_NAMES
    _case: str = ""  # the smallest that fails
    _cause: str = ""
    _source: tuple[Line, ...] = ()
    _cells: CellMap | None = None
    _notes: tuple[str, ...] = ()
    _printed: str = ""
    _title: str = ""

    @property
    def lines(self) -> list[int]:
        return sorted({line.number for line in self._source})

    def __bool__(self) -> bool:
        return self.status == "passed"


@dataclass(frozen=True)
class Failure:
    kind: str
    message: str
    cause: str = ""
    source: tuple[Line, ...] = ()
    cells: CellMap | None = None
    title: str = ""  # what to call it, where its kind's usual name would mislead

    @classmethod
    def of(cls, fault: Fault) -> "Failure":
        return cls(fault.kind, fault.summary, source=fault.source, title=fault.title)


@dataclass(frozen=True)
class CaseResult:
    call: str  # as the learner would write it
    failure: Failure | None = None
    did_nothing: bool = False
    counts: Mapping[str, int] = field(default_factory=dict)
    warnings: Sequence[Finding] = ()
    printed: str = ""
    counts_by_line: Mapping[Line, Mapping[str, int]] = field(default_factory=dict)
    timing: str = ""  # how it did against a time budget
    was_stopped: bool = False  # for taking too long, so that no later case was run


def costliest_lines(costs: Mapping[Line, float]) -> tuple[Line, ...]:
    """The fewest lines that hold most of a cost."""
    chosen: list[Line] = []
    for line in sorted(costs, key=lambda line: -costs[line]):
        if not costs[line] or 2 * sum(costs[each] for each in chosen) > sum(costs.values()):
            break
        chosen.append(line)
    return tuple(sorted(chosen))
