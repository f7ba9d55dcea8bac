"""The whole ladder, with the learner's saved products on it."""

import json
from dataclasses import replace

import pytest
from lesson_code import ROOT
from pictures import bars_of, figure_and_text

from gpukit import GpukitError, backend, bench, show
from gpukit.bench._timing import Timing
from gpukit.cli import main
from gpukit.course.tensor_cores.wgmma import experiment
from gpukit.course.tensor_cores.wgmma.experiment import saved_answer
from gpukit.kernels import LADDER


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    assert main(["copy", str(folder), "--answers", str(ROOT / "solutions")]) == 0
    return folder


@pytest.fixture
def t4(monkeypatch):
    """One that `on_engine` hides, as it hides a real GPU."""
    monkeypatch.setattr(backend, "gpu", lambda: None if backend._engine_scopes else backend.Gpu("Tesla T4", (7, 5)))


def test_the_whole_ladder_has_every_rung(shown, no_gpu):
    show.whole_ladder(course=ROOT / "notebooks")
    figure, text = figure_and_text(shown)
    names = [*(found.name for found in LADDER), "cuBLAS FP32", "cuBLAS FP16"]
    speeds = {name: bench.recorded().get(name, 4096).tflops for name in names}
    gains = {name: speed / speeds["naive"] for name, speed in speeds.items()}
    assert {name: x for name, (x, _) in bars_of(figure).items()} == pytest.approx(gains)
    assert text.count("is not attempted yet") == len(experiment.ANSWERS)


def test_a_wrong_saved_answer_stays_off_the_ladder(shown, no_gpu, course, tmp_path):
    notebook = experiment.ANSWERS["matmul_any_size"][0]
    (tmp_path / notebook).parent.mkdir()
    (tmp_path / notebook).write_bytes((course / notebook).read_bytes().replace(b"total +=", b"total -="))
    show.whole_ladder(course=tmp_path)
    figure, text = figure_and_text(shown)
    assert "yours" not in str(bars_of(figure))
    assert "`matmul_any_size` has no speed to show, since it does not pass" in text


def test_on_a_t4_only_the_answers_that_it_can_run_join_the_ladder(shown, t4, course, monkeypatch):
    def measure_own(kernels, size):
        return [replace(bench.recorded().get("shared tile", size), name=name) for name in kernels], {}

    monkeypatch.setattr(experiment, "measure", lambda *_: replace(bench.recorded(), measured_here=True))
    monkeypatch.setattr(experiment, "measure_own", measure_own)
    show.whole_ladder(course=course)
    figure, text = figure_and_text(shown)
    yours = {name for name, (_, group) in bars_of(figure).items() if group == "yours"}
    assert yours == {"your matmul_any_size", "your matmul_double_buffered"}
    assert "Your `mma_warp_tile` is left out. Your Tesla T4 has no `ptx.mma_f16`" in text

    figure, text = figure_and_text(shown, GPU="an H100, recorded")
    predicted = {name: x for name, (x, group) in bars_of(figure).items() if group == "yours, predicted"}
    assert len(predicted) == len(experiment.ANSWERS)
    assert predicted["your matmul_any_size"] < predicted["your matmul_double_buffered"] / 2
    assert predicted["your matmul_pipelined"] < predicted["your matmul_wgmma"]
    assert "Your `matmul_wgmma` is given B's transpose" in text
    assert "a predicted speed divided by naive's recorded one" in text


@pytest.mark.parametrize(("folder", "says"), [("notebooks", "is not attempted"), ("docs", "cannot be read")])
def test_stubs_and_missing_notebooks_stay_off_the_ladder(shown, t4, monkeypatch, folder, says):
    monkeypatch.setattr(experiment, "measure", lambda *_: replace(bench.recorded(), measured_here=True))
    show.whole_ladder(course=ROOT / folder)
    assert figure_and_text(shown)[1].count(says) == len(experiment.ANSWERS)


def test_saved_answers_are_launched_over_the_whole_product(course, monkeypatch):
    monkeypatch.setattr(experiment, "time_in_turns", lambda launches, rounds: dict.fromkeys(launches, Timing(1, 0)))
    kernels = {
        name: (saved_answer(course / notebook, name), tiling) for name, (notebook, tiling) in experiment.ANSWERS.items()
    }
    notebook, tiling = experiment.ANSWERS["mma_warp_tile"]
    kernels["idle"] = saved_answer(ROOT / "notebooks" / notebook, "mma_warp_tile"), tiling
    found, failures = experiment.measure_own(kernels, 64)
    assert [each.name for each in found] == list(experiment.ANSWERS)
    assert "is wrong" in failures["idle"]


def test_only_definitions_are_run_from_a_saved_notebook(tmp_path):
    sources = ["%time 1", "A, B = 2, 3\nslow = 1 / 0\nraise SystemExit\ndef f():\n    return A * B", "def g(:"]
    notebook = tmp_path / "saved.ipynb"
    notebook.write_text(json.dumps({"cells": [{"cell_type": "code", "source": source} for source in sources]}))
    assert saved_answer(notebook, "f")() == 6
    with pytest.raises(GpukitError, match="code cell 3 raises SyntaxError"):
        saved_answer(notebook, "g")


@pytest.mark.gpu
def test_saved_answers_are_timed_on_the_gpu(course, shown):
    if backend.gpu().compute_capability != (9, 0):
        pytest.skip("this GPU has no wgmma")
    show.whole_ladder(course=course)
    figure, text = figure_and_text(shown)
    assert sum(group == "yours" for _, group in bars_of(figure).values()) == len(experiment.ANSWERS), text
