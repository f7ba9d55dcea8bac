"""An exercise: its cases, what each must give, and what it may cost."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpukit.engine import COUNTERS, SIMT_COUNTERS, TILE_COUNTERS, Buffer, Executable, Options
from gpukit.errors import GpukitError
from gpukit.judge._json import MOST_BYTES
from gpukit.judge._verdict import Failure
from gpukit.prediction import Prediction
from gpukit.ptx import hopper

Kind = Literal["kernel", "host", "function", "tile"]
# A call that host code made. A key tells its kind: "allocate", "from" (a copy), "launch", "gemm", "record", "wait",
# "follow" (a stream waits for an event) or "timed".
Call: TypeAlias = dict[str, Any]

# Far more steps than any exercise needs, and few enough to catch an endless loop at once
JUDGING = Options(most_steps=3_000_000, spoils_undefined=True)

_HOST_COUNTERS = (
    *("launches", "bytes_to_device", "bytes_to_host", "bytes_within_device"),
    *("transposing_copies", "partial_copies"),
    *("cublas_calls", "cublas_fp16_sum_calls"),
    *(f"cublas_{precision}_calls" for precision in ("fp64", "fp32", "tf32", "fp16", "bf16")),
)
_TIME = "predicted_time"
_COUNTERS_OF = {
    "kernel": (*SIMT_COUNTERS, "shared_bytes", "launches", _TIME),
    "tile": (*TILE_COUNTERS, "stores_by_one_block", "launches"),
    "host": (*COUNTERS, "shared_bytes", *_HOST_COUNTERS, _TIME),
    "function": (),
}
BUDGETED = tuple(dict.fromkeys(name for names in _COUNTERS_OF.values() for name in names))


@dataclass(frozen=True, eq=False)
class Output:
    """What an answer must produce. `mistakes` maps the explanation of a likely mistake to the result it gives."""

    expected: ArrayLike
    _: KW_ONLY
    tolerance: ArrayLike = 0.0  # absolute, for each element
    mistakes: Mapping[str, ArrayLike] = field(default_factory=dict)
    dtype: DTypeLike | None = None  # that a returned array must have, if the statement names one
    initial: ArrayLike | None = None  # what a kernel finds in the array, which is otherwise unwritten

    def __post_init__(self) -> None:
        shape = () if self.initial is None else np.shape(self.initial)
        if shape and shape != np.shape(self.expected):
            raise GpukitError(f"`initial` must be one number or have the shape {np.shape(self.expected)}, not {shape}.")

    def _buffer(self) -> Buffer:
        """The array that a kernel is given."""
        expected = np.asarray(self.expected)
        if self.initial is None:
            return Buffer.empty(expected.shape, expected.dtype)
        return Buffer.copy_of(np.full(expected.shape, self.initial, expected.dtype))

    def _diagnosis(self, got: NDArray[Any]) -> str:
        """The likely cause of a wrong result that is none of the `mistakes`, where a subclass can tell."""
        return ""


@dataclass(frozen=True)
class Budget:
    """A limit on one of the engine's counts. `advice` is shown to an answer that is right but over it.

    A limit on "predicted_time" is a ratio to the time of `reference`, which is what `predict` gave for another kernel.
    """

    counter: str
    _: KW_ONLY
    at_most: float
    advice: str = ""
    reference: Prediction | None = None

    def __post_init__(self) -> None:
        if self.counter not in BUDGETED:
            raise GpukitError(f"There is no counter named {self.counter!r}. Choose one of {', '.join(BUDGETED)}.")
        if self.counter != _TIME:
            if self.reference is not None:
                raise GpukitError(f"Only a budget on {_TIME!r} has a reference, and this is on {self.counter!r}.")
        elif not isinstance(self.reference, Prediction) or self.reference.seconds is None:
            raise GpukitError(
                f"A budget on {_TIME!r} is a ratio to the time of a numba.cuda kernel. "
                "Give it `reference=predict(kernel, grid, block, *arguments)`."
            )
        elif not self.at_most > 0:
            raise GpukitError(f"A budget on {_TIME!r} is a ratio, so `at_most` must be above 0, not {self.at_most}.")


@dataclass(frozen=True)
class Rule:
    """A limit on a count that tells whether an answer uses the method which is the task.

    An answer that is right but breaks it fails, where one that breaks a `Budget` keeps a share of its marks.
    `message` goes on from "The result is right, but".
    """

    counter: str
    message: str
    _: KW_ONLY
    at_least: float = 0
    at_most: float = math.inf
    advice: str = ""

    def __post_init__(self) -> None:
        if self.counter not in BUDGETED or self.counter == _TIME:
            raise GpukitError(f"A rule limits one of the counters that a budget can, and {self.counter!r} is none.")
        if self.at_least <= 0 and self.at_most == math.inf:
            raise GpukitError(f"The rule on {self.counter!r} could not fail. Give it `at_least` or `at_most`.")


class Case:
    """One call of the answer.

    A kernel is launched with `grid` and `block`, and each `Output` among the arguments is an array for it to fill.
    So is a cuTile kernel, which has no `block`. A `hopper.TensorMap` may hold an input or an `Output`.
    Any other answer must give `returns`: a value, an `Output`, or a function that takes the answer's value and returns
    what is wrong with it, or None.
    """

    def __init__(
        self,
        *arguments: Any,
        grid: int | tuple[int, ...] | None = None,
        block: int | tuple[int, ...] | None = None,
        shared_bytes: int = 0,
        returns: Any = None,
        budgets: Sequence[Budget] = (),
        rules: Sequence[Rule] = (),
        may_change_inputs: bool = False,
    ) -> None:
        self.arguments, self.returns, self.budgets = arguments, returns, tuple(budgets)
        self.grid, self.block, self.shared_bytes = grid, block, shared_bytes
        self.rules, self.may_change_inputs = tuple(rules), may_change_inputs


def arrays_among(arguments: Iterable[Any]) -> list[Any]:
    """A launch's inputs and outputs in order, with those that tensor maps describe."""
    plain = (each.matrix if isinstance(each, hopper.TensorMap) else each for each in arguments)
    return [each for each in plain if isinstance(each, np.ndarray | Output)]


# Given the kernel, the case and the judge's failure, if any, it returns the failure that stands.
Checker = Callable[[Executable, Case, Failure | None], Failure | None]


class KernelCase(Case):
    """A kernel's case with rules of its exercise's own.

    `causes` maps a failure's kind, and words of its message, to its likely cause in this exercise. `checker` then looks
    for what results and counts cannot tell.
    """

    def __init__(
        self,
        *arguments: Any,
        causes: Mapping[tuple[str, str], str] | None = None,
        checker: Checker | None = None,
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self.causes, self.checker = causes or {}, checker


class HostCase(Case):
    """Host code is given its arrays in pinned memory. Once its result is right, `checker` judges its calls."""

    def __init__(self, *arguments: Any, checker: Callable[[Sequence[Call]], Failure | None], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.checker = checker


class CallChecker(ABC):
    """As a case's `returns`, it judges host code by the calls that it made, and those are not replayed."""

    @abstractmethod
    def check(self, calls: Sequence[Call], returned: Any) -> Failure | None: ...


@dataclass(frozen=True)
class Exercise:
    """`name` is also the name of the learner's function. `cases` draws them from a NumPy generator, smallest first.

    The `kind` of answer is a "kernel", a "tile" kernel, "host" code that launches kernels, or a plain "function".
    """

    name: str
    cases: Callable[[np.random.Generator], Iterable[Case]]
    _: KW_ONLY
    kind: Kind = "kernel"
    hints: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.isidentifier():
            raise GpukitError(f"An exercise is named as its function is, and {self.name!r} cannot name a function.")
        if self.kind not in get_args(Kind):
            raise GpukitError(f"{self.name} has the kind {self.kind!r}. Choose one of {', '.join(get_args(Kind))}.")
        if not callable(self.cases):
            raise GpukitError(f"The cases of {self.name} must be a function that takes a NumPy random generator.")
        if isinstance(self.hints, str):
            raise GpukitError(f"The hints of {self.name} must be a list of strings, not one string.")


def draw_cases(exercise: Exercise, seed: int) -> list[Case]:
    """The same cases for the same seed. An exercise that could not fail is refused."""
    cases = list(exercise.cases(np.random.default_rng([seed, *exercise.name.encode()])))
    if not cases:
        raise GpukitError(f"The exercise {exercise.name} has no cases.")
    for case in cases:
        if exercise.kind not in ("kernel", "tile") and case.returns is None:
            raise GpukitError(f"Each case of {exercise.name} needs `returns=`.")
        has_output = any(isinstance(array, Output) for array in arrays_among(case.arguments))
        if exercise.kind == "kernel" and (case.grid is None or case.block is None or not has_output):
            raise GpukitError(f"Each case of {exercise.name} needs `grid=`, `block=` and an `Output` for an argument.")
        if exercise.kind == "tile" and (case.grid is None or not has_output):
            raise GpukitError(f"Each case of {exercise.name} needs `grid=`, and an `Output` for an argument.")
        _check_budgets(exercise, case, is_first=case is cases[0])
    return cases


def _check_budgets(exercise: Exercise, case: Case, *, is_first: bool) -> None:
    name, kind, counters = exercise.name, exercise.kind, [budget.counter for budget in case.budgets]
    for counter in (*counters, *(rule.counter for rule in case.rules)):
        if counter not in _COUNTERS_OF[kind]:
            limit = "budget" if counter in counters else "rule"
            others = " or ".join(repr(other) for other, names in _COUNTERS_OF.items() if counter in names)
            raise GpukitError(
                f"{name} has a {limit} on {counter!r}, which an answer of the kind {kind!r} never has, so it could "
                f"not fail. Take it away, or make the kind {others}."
            )
    if _TIME not in counters:
        return
    if is_first:
        raise GpukitError(f"{name} needs a small case before the one with a time budget, to tell right from wrong.")
    if counters.count(_TIME) > 1:
        raise GpukitError(f"A case of {name} has several time budgets. Give each a case of its own.")
    values = (*case.arguments, getattr(case.returns, "expected", None))
    if kind == "host" and any(getattr(value, "nbytes", 0) > MOST_BYTES for value in values):
        raise GpukitError(f"{name} has an array of more than {MOST_BYTES >> 20} MiB, the most that host code is given.")
