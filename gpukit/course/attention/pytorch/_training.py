"""Runs the notebook's training loop through three versions of one operation. Only this needs PyTorch."""

import importlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpukit import backend
from gpukit.course._cases import Floats
from gpukit.draw import FILL_IT_IN
from gpukit.engine import KernelError, Outcome, journal
from gpukit.errors import GpukitError

HOW_TO_INSTALL = (
    "PyTorch is not installed, so the cells that begin with `if torch:` do nothing. The exercises work without it. "
    "To get its small CPU build, run `uv pip install torch --torch-backend cpu` in gpukit's folder, or "
    "`pip install torch --index-url https://download.pytorch.org/whl/cpu`. For an NVIDIA GPU, take the command from "
    "pytorch.org. Then restart this notebook's kernel."
)
OWN, BUILT_IN, BROKEN = "your kernels", "PyTorch's operations", "no gradient through it"
POINTS = np.linspace(-2, 2, 64, dtype=np.float32)
CURVES: dict[str, Callable[[Floats], Floats]] = {
    "wave": lambda x: np.sin(3 * x),
    "step": lambda x: np.sign(x),
    "spike": lambda x: 2 * np.exp(-4 * abs(x)) - 1,
}


def installed_torch() -> Any:
    try:
        return importlib.import_module("torch")
    except ImportError:
        return None


def device() -> str:
    return "cuda" if backend.gpu() and installed_torch().cuda.is_available() else "cpu"


class Run:
    """It trains only as far as has been asked for."""

    def __init__(self, train: Callable[..., Any], operation: Callable[..., Any], curve: str, place: str) -> None:
        torch = installed_torch()
        x, y = (torch.tensor(each, device=place)[:, None] for each in (POINTS, CURVES[curve](POINTS)))
        self._steps: Iterator[Any] = train(operation, x, y)
        self._guesses: list[Floats] = []

    def until(self, step: int) -> Floats:
        """A row of guesses for each step."""
        missing = max(0, step + 1 - len(self._guesses))
        self._guesses += [each.detach().cpu().numpy().ravel() for each in itertools.islice(self._steps, missing)]
        return np.array(self._guesses[: step + 1])


class _Trial(journal.Listener):
    issues_warnings = False

    def launched(self, outcome: Outcome) -> None:
        totals = outcome.account.totals
        if not (outcome.fault or totals["global_store_requests"] or totals["global_atomics"]):
            raise GpukitError(f"`{outcome.kernel_name}` stores nothing yet. {FILL_IT_IN}")


def runs_on(train: Callable[..., Any], operation: Callable[..., Any], curve: str) -> dict[str, Run]:
    """A wrong gradient may train, so that its harm can be seen. A fault may not, since it would spoil a GPU."""

    def built_in(gate: Any, up: Any, bias: Any) -> Any:
        return installed_torch().nn.functional.silu(gate + bias) * up

    try:
        with journal.listening(_Trial()):
            Run(train, operation, curve, "cpu").until(1)
    except KernelError as error:
        raise GpukitError(f"One of the kernels has a fault, so nothing is trained. {error._fault.summary}") from error
    operations = {OWN: operation, BUILT_IN: built_in, BROKEN: lambda *inputs: built_in(*inputs).detach()}
    return {name: Run(train, each, curve, device()) for name, each in operations.items()}
