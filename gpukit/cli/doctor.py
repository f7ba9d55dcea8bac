"""gpukit doctor: finds out what works on this machine, and names the command that mends what does not."""

import argparse
import importlib
import os
import platform
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from importlib import metadata
from pathlib import Path
from typing import Any

from gpukit import backend
from gpukit.cli._types import Subparsers
from gpukit.words import listed

_LIBRARIES = ("numpy", "numba", "ml_dtypes", "plotly", "ipywidgets", "nbformat")
_LAB_EXTENSIONS = {"widgets": "@jupyter-widgets/jupyterlab-manager", "Plotly": "jupyterlab-plotly"}
_REINSTALL = "In gpukit's folder, run `uv sync --reinstall` or `pip install --force-reinstall .`"
_INSTALL_TORCH = (
    "One lesson trains a model with it, and no exercise needs it. In gpukit's folder, run "
    "`uv pip install torch --torch-backend auto`, or take the command from pytorch.org."
)
_FIRST_CUDA_13_DRIVER = 580
_FIRST_CUDA_13_CAPABILITY = 7.5
_LAST_PYTHON_OF_NUMBA_CUDA = (3, 14)


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "doctor",
        help="say what works on this machine, and what mends the rest",
        description="Says what works on this machine. Exits with 1 if the course cannot run; it needs no GPU.",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from tabulate import tabulate

    findings = examine()
    rows = [(finding.state.value, finding.subject, finding.detail) for finding in findings]
    print(tabulate(rows, tablefmt="plain", disable_numparse=True), end="\n\n")
    is_broken = any(finding.state is State.BROKEN for finding in findings)
    print("The course cannot run until this is mended." if is_broken else "The course runs here.")
    for remedy in dict.fromkeys(finding.remedy for finding in findings if finding.remedy):
        print(f"{', '.join(finding.subject for finding in findings if finding.remedy == remedy)}: {remedy}")
    return 1 if is_broken else 0


class State(Enum):
    OK = "ok"
    ABSENT = "absent"  # The course does without it.
    BROKEN = "BROKEN"


@dataclass(frozen=True)
class Finding:
    subject: str
    state: State
    detail: str
    remedy: str = ""


class _Missing(Exception):
    """`remedy` stands in for the usual one, where that would not help."""

    def __init__(self, detail: str, remedy: str | None = None) -> None:
        super().__init__(detail)
        self.remedy = remedy


def examine() -> list[Finding]:
    install_gpu_extra = _gpu_extra_remedy()
    return [
        _try("Python", _python, State.BROKEN, _REINSTALL),
        _try("libraries", _libraries, State.BROKEN, _REINSTALL),
        _try("notebooks", _notebooks, State.BROKEN, _REINSTALL),
        _try("engine", _engine, State.BROKEN, _REINSTALL),
        _try("JupyterLab", _jupyterlab, State.BROKEN, _REINSTALL),
        _try("GPU", _gpu, State.ABSENT, install_gpu_extra),
        _try("numba-cuda", _numba_cuda, State.ABSENT, install_gpu_extra),
        _try("cuBLAS", _cublas, State.ABSENT, install_gpu_extra),
        _try("cuTile", _cutile, State.ABSENT, install_gpu_extra),
        _try("PyTorch", lambda: _installed_version("torch"), State.ABSENT, _INSTALL_TORCH),
        _try("kernels", _where_kernels_run, State.BROKEN, "Unset GPUKIT_DEVICE."),
    ]


def _try(subject: str, test: Callable[[], str], failure: State, remedy: str) -> Finding:
    try:
        return Finding(subject, State.OK, test())
    except _Missing as missing:
        return Finding(subject, failure, str(missing), remedy if missing.remedy is None else missing.remedy)
    except Exception as error:  # A broken install can raise anything, and reporting it is the job.
        return Finding(subject, failure, f"{type(error).__name__}: {' '.join(str(error).split())}", remedy)


def _installed_version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        raise _Missing(f"{package} is not installed") from None


def _python() -> str:
    return f"{platform.python_version()} at {sys.executable}, with gpukit {metadata.version('gpukit')}"


def _libraries() -> str:
    return ", ".join(f"{name} {importlib.import_module(name).__version__}" for name in _LIBRARIES)


def _notebooks() -> str:
    from gpukit.workspace import course_files, shipped_folder

    folder = shipped_folder()
    count = sum(path.suffix == ".ipynb" for path in course_files(folder))
    if count == 0:
        raise _Missing(f"none in {folder}")
    return f"{count} in {folder}"


def _engine() -> str:
    from gpukit.engine import prepare

    prepare()
    with backend.on_engine():
        cuda = importlib.import_module("gpukit.cuda")

        def number(out: Any) -> None:
            i = cuda.grid(1)
            out[i] = i

        out = cuda.device_array(64)
        cuda.jit(number)[2, 32](out)
        if out.copy_to_host().tolist() != list(range(64)):
            raise _Missing("a test kernel gave wrong numbers")
    return "ran a test kernel on the CPU"


def _jupyterlab() -> str:
    from jupyter_core.paths import jupyter_path

    from gpukit.workspace import widgets_complaint

    if "COLAB_RELEASE_TAG" in os.environ:
        return "is not needed in Colab"
    version = importlib.import_module("jupyterlab").__version__
    if complaint := widgets_complaint():
        raise _Missing(complaint, remedy="")
    for name, extension in _LAB_EXTENSIONS.items():
        if not any(Path(folder, extension, "package.json").is_file() for folder in jupyter_path("labextensions")):
            raise _Missing(f"{version} lacks the extension for {name}, {extension}")
    return f"{version}, with the extensions for {listed(_LAB_EXTENSIONS)}"


def _gpu() -> str:
    found = backend.probe()
    if isinstance(found, backend.Gpu):
        major, minor = found.compute_capability
        return f"{found.name}, compute capability {major}.{minor}"
    if card := _card():
        raise _Missing(f"{card.name} (driver {card.driver}) is not in use: {' '.join(found.reason.split())}")
    if not backend.has_compiler():
        raise _Missing("no NVIDIA driver or GPU was found", remedy="")
    raise _Missing(
        found.reason, remedy="If this machine has an NVIDIA GPU, install its driver until `nvidia-smi` works."
    )


def _numba_cuda() -> str:
    version = _installed_version("numba-cuda")
    importlib.import_module("numba.cuda")
    return version


def _cublas() -> str:
    bindings = f"nvmath-python {_installed_version('nvmath-python')}"
    cublas = importlib.import_module("nvmath.bindings.cublas")
    if not isinstance(backend.probe(), backend.Gpu):
        return f"{bindings} is installed; only a GPU can try it"
    cublas.destroy(cublas.create())
    major, minor = (cublas.get_property(part) for part in (0, 1))
    return f"{major}.{minor}, through {bindings}"


def _cutile() -> str:
    card = _card()
    if card and card.compute_capability < 8:
        raise _Missing(f"does not run on the {card.name}", remedy="")
    if card and card.driver < _FIRST_CUDA_13_DRIVER:
        raise _Missing("needs CUDA 13", remedy=f"Update the NVIDIA driver to {_FIRST_CUDA_13_DRIVER} or later.")
    version = _installed_version("cuda-tile")
    importlib.import_module("cuda.tile")
    return version


def _where_kernels_run() -> str:
    gpu = backend.gpu()
    if gpu:
        return f"run on the {gpu.name}"
    if isinstance(backend.probe(), backend.Gpu):
        return "run on the engine, because GPUKIT_DEVICE is 'cpu'"
    return "run on the engine: no lesson needs a GPU"


@dataclass(frozen=True)
class _Card:
    name: str
    driver: int
    compute_capability: float


def _card() -> _Card | None:
    """Asks the driver, which knows of a GPU even when numba-cuda is missing or cannot use it."""
    command = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout
        name, driver, capability = answer.partition("\n")[0].rsplit(",", 2)
        return _Card(name, int(driver.partition(".")[0]), float(capability))
    except (OSError, subprocess.SubprocessError, ValueError):
        return None


def _gpu_extra_remedy() -> str:
    if sys.platform == "darwin":
        return "NVIDIA's libraries do not exist for macOS. The course uses its own models of them."
    card = _card()
    too_old = card and (card.driver < _FIRST_CUDA_13_DRIVER or card.compute_capability < _FIRST_CUDA_13_CAPABILITY)
    extra = "gpu-cu12" if too_old else "gpu"
    where = "In gpukit's folder" if card else "Of use with an NVIDIA GPU. In gpukit's folder"
    if sys.version_info[:2] > _LAST_PYTHON_OF_NUMBA_CUDA:
        python = ".".join(map(str, _LAST_PYTHON_OF_NUMBA_CUDA))
        return f"{where}, run `uv run --python {python} --extra {extra} gpukit lab`: numba-cuda is for no later Python"
    return f'{where}, run `uv run --extra {extra} gpukit lab` or `pip install ".[{extra}]"`'
