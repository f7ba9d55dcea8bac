import re
import subprocess
import sys
from importlib import metadata

import pytest
from jupyter_core import paths

from gpukit import backend, engine
from gpukit.cli import doctor as _doctor
from gpukit.cli import main


@pytest.fixture
def doctor(capsys, monkeypatch):
    installed = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "8.1" if name == "ipywidgets" else installed(name))
    monkeypatch.delenv("COLAB_RELEASE_TAG", raising=False)

    def run(status=0):
        assert main(["doctor"]) == status
        return re.sub(" {2,}", " | ", capsys.readouterr().out)  # The columns are as wide as their text.

    return run


@pytest.fixture
def base_install(monkeypatch):
    monkeypatch.delenv("GPUKIT_DEVICE", raising=False)
    monkeypatch.setattr(backend, "has_compiler", lambda: False)
    monkeypatch.setattr(backend, "probe", lambda: backend.NoGpu("numba-cuda is not installed"))
    for module in ("nvmath.bindings.cublas", "cuda.tile"):
        monkeypatch.setitem(sys.modules, module, None)


def answer_for_nvidia_smi(monkeypatch, text):
    real = subprocess.run

    def run(command, **options):
        if command[0] != "nvidia-smi":
            return real(command, **options)
        if text is None:
            raise FileNotFoundError(command[0])
        return subprocess.CompletedProcess(command, 0, text)

    monkeypatch.setattr(subprocess, "run", run)


@pytest.mark.usefixtures("base_install")
@pytest.mark.parametrize("driver_says", [None, "No devices were found\n"])
def test_no_gpu_is_no_failure(doctor, monkeypatch, driver_says):
    answer_for_nvidia_smi(monkeypatch, driver_says)
    report = doctor()
    assert "ok | engine" in report
    assert "absent | GPU | no NVIDIA driver or GPU was found" in report
    assert "The course runs here." in report


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no extra to suggest")
@pytest.mark.usefixtures("base_install")
@pytest.mark.parametrize(
    ("card", "extra"),
    [
        ("NVIDIA H100 80GB HBM3, 580.65.06, 9.0", "gpu"),
        ("Tesla T4, 550.54.15, 7.5", "gpu-cu12"),
        ("Tesla V100-SXM2-16GB, 580.65.06, 7.0", "gpu-cu12"),
    ],
)
def test_an_unused_gpu_gets_the_extra_that_suits_it(doctor, monkeypatch, card, extra):
    answer_for_nvidia_smi(monkeypatch, f"{card}\n{card}\n")
    monkeypatch.setattr(_doctor, "_LAST_PYTHON_OF_NUMBA_CUDA", sys.version_info[:2])
    report = doctor()
    assert card.split(",")[0] in report
    assert f'`uv run --extra {extra} gpukit lab` or `pip install ".[{extra}]"`' in report


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no extra to suggest")
@pytest.mark.usefixtures("base_install")
def test_a_python_too_new_for_numba_cuda_is_told_an_older_one(doctor, monkeypatch):
    answer_for_nvidia_smi(monkeypatch, "NVIDIA H100 80GB HBM3, 580.65.06, 9.0\n")
    monkeypatch.setattr(_doctor, "_LAST_PYTHON_OF_NUMBA_CUDA", (3, 10))
    assert "`uv run --python 3.10 --extra gpu gpukit lab`" in doctor()


def test_pytorch_is_reported_and_its_absence_is_no_failure(doctor, monkeypatch):
    installed = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "2.9.1" if name == "torch" else installed(name))
    report = doctor()
    assert "ok | PyTorch | 2.9.1" in report
    assert "install torch" not in report
    monkeypatch.setattr(metadata, "version", lambda name: installed("absent" if name == "torch" else name))
    report = doctor()
    assert "absent | PyTorch | torch is not installed" in report
    assert "uv pip install torch" in report


def test_a_broken_engine_fails_with_its_cause(doctor, monkeypatch):
    def fail():
        raise OSError("llvmlite\ncannot load")

    monkeypatch.setattr(engine, "prepare", fail)
    report = doctor(status=1)
    assert "BROKEN | engine | OSError: llvmlite cannot load" in report
    assert "uv sync --reinstall" in report


def test_widgets_too_old_for_jupyterlab_are_named_but_not_in_colab(doctor, monkeypatch):
    installed = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "7.7.1" if name == "ipywidgets" else installed(name))
    assert "cannot draw the sliders of ipywidgets 7.7.1. Run `pip install --upgrade ipywidgets`" in doctor(status=1)
    monkeypatch.setenv("COLAB_RELEASE_TAG", "any")
    assert "ok | JupyterLab | is not needed in Colab" in doctor()


def test_a_missing_extension_is_named(doctor, monkeypatch, tmp_path):
    monkeypatch.setattr(paths, "jupyter_path", lambda *_: [str(tmp_path)])
    assert "lacks the extension for widgets" in doctor(status=1)


@pytest.mark.usefixtures("base_install")
@pytest.mark.parametrize("choice", ["gpu", "tpu"])
def test_a_choice_of_device_that_cannot_be_met_fails(doctor, monkeypatch, choice):
    monkeypatch.setenv("GPUKIT_DEVICE", choice)
    assert f"GPUKIT_DEVICE is '{choice}'" in doctor(status=1)


@pytest.mark.gpu
def test_finds_the_gpu_and_cublas():
    findings = {finding.subject: finding for finding in _doctor.examine()}
    for subject in ("engine", "GPU", "numba-cuda", "cuBLAS"):
        assert findings[subject].state is _doctor.State.OK, findings[subject]
    assert backend.gpu().name in findings["kernels"].detail
