"""The benchmark's checks, its results and its command. No test here depends on how fast anything is."""

import itertools
import json
import math
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import gpukit
from gpukit.bench import MATMUL, SIZES, Measurement, Problem, Provenance, Results, launched_kernels, measure, recorded
from gpukit.bench._matmul import cublas_product
from gpukit.bench._timing import Timing, time_in_turns
from gpukit.cli import main
from gpukit.errors import GpukitError
from gpukit.kernels import LADDER, rung

SHAPE = (1000, 500, 100)
EXAMPLE = Results(
    (
        Measurement("naive", "FP32", SHAPE, 2.0, 0.01, 1e-6),
        Measurement("cuBLAS FP32", "FP32", SHAPE, 0.5, 0.02, 1e-6),
        Measurement("mma", "FP16", SHAPE, 0.1, 0.0, 3e-4),
        Measurement("cuBLAS FP16", "FP16", SHAPE, 0.05, 0.0, 3e-4),
    ),
    {"wgmma": "needs an H100"},
    Provenance("Test GPU", "1.2", {"numba": "3.4"}, "2000-01-02"),
    measured_here=True,
)


def test_a_timing_is_the_median_and_the_interquartile_range():
    assert Timing.of([4, 100, 2, 3, 5]) == Timing(4, 0.5)
    assert Timing.of([3]) == Timing(3, 0)


def test_a_share_is_of_cublas_at_the_same_precision():
    assert EXAMPLE.get("naive", SHAPE).tflops == pytest.approx(0.05)
    assert EXAMPLE.share_of_cublas("naive", SHAPE) == pytest.approx(0.25)
    assert EXAMPLE.share_of_cublas("mma", SHAPE) == pytest.approx(0.5)


def test_a_summary_is_the_geometric_mean_and_the_least_of_the_chosen_shapes(tmp_path):
    times = {"mine": (1.0, 4.0, 0.1), "cuBLAS FP32": (1.0, 1.0, 1.0)}
    found = [Measurement(name, "FP32", (n + 1,) * 3, ms, 0, 0) for name in times for n, ms in enumerate(times[name])]
    results = replace(EXAMPLE, measurements=tuple(found), summarised={"mine": ((1, 1, 1), (2, 2, 2))})
    assert results.mean_share("mine") == pytest.approx(0.5)
    assert results.mean_share("mine", [1, 2, 3]) == pytest.approx(2.5 ** (1 / 3))
    (tmp_path / "results.json").write_text(results.to_json())
    line = "mine, over 2 shapes (all but N = 3): a geometric mean of 50.0% of cuBLAS, and at least 25.0% (N = 2)."
    assert line in str(Results.load(tmp_path / "results.json")).splitlines()


def test_a_missing_result_says_why():
    with pytest.raises(GpukitError, match="it needs an H100"):
        EXAMPLE.get("wgmma", SHAPE)
    with pytest.raises(GpukitError, match=r"N = 64.*1000×500×100"):
        EXAMPLE.get("naive", 64)


def test_a_run_in_which_every_rung_is_skipped_says_so():
    nothing = replace(EXAMPLE, measurements=())
    assert "Skipped wgmma: it needs an H100." in str(nothing)
    with pytest.raises(GpukitError, match="it needs an H100"):
        nothing.get("wgmma", SHAPE)


def test_results_from_a_file_are_never_called_measured_here(tmp_path):
    path = tmp_path / "results.json"
    path.write_text(json.dumps(json.loads(EXAMPLE.to_json()) | {"measured_here": True}))
    loaded = Results.load(path)
    assert vars(loaded) == vars(EXAMPLE) | {"measured_here": False}
    assert (EXAMPLE.source, loaded.source) == ("Measured here, on Test GPU", "Recorded on Test GPU, 2000-01-02")
    assert "Recorded on Test GPU, 2000-01-02, driver 1.2, numba 3.4" in str(loaded)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "Cannot read"),
        ("{", "not a file that"),
        ("[]", "not a file that"),
        ('{"format": 2}', "format 2"),
        ('{"format": 1}', "not a file that.*missing.*measurements"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    path = tmp_path / "results.json"
    if text:
        path.write_text(text)
    with pytest.raises(GpukitError, match=message):
        Results.load(path)


def test_a_binary_file_is_not_quoted(tmp_path):
    (tmp_path / "picture").write_bytes(b"\x89" * 10_000)
    with pytest.raises(GpukitError, match=r"can't decode byte 0x89 in position 0: invalid start byte\.$"):
        Results.load(tmp_path / "picture")


def test_the_shipped_recording_has_every_rung_at_every_size():
    results = recorded()
    assert "H100" in results.provenance.gpu
    assert not results.measured_here
    names = [*(found.name for found in LADDER), "matmul FP32", "matmul FP16", "cuBLAS FP32", "cuBLAS FP16"]
    assert {(m.name, m.shape) for m in results.measurements} == set(itertools.product(names, SIZES))
    assert results.summarised == dict.fromkeys(["matmul FP32", "matmul FP16"], SIZES[:6])
    with pytest.raises(GpukitError, match="some for: H100"):
        recorded("T4")
    with pytest.raises(GpukitError, match="some for: H100"):
        recorded(None)


def test_the_docs_show_the_shipped_recording():
    assert str(recorded()) in (Path(__file__).parents[2] / "docs" / "ladder.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("precision", "error"), [("FP32", 1e-7), ("FP16", 3e-4)])
def test_a_right_product_passes_with_its_error(precision, error):
    problem = Problem(MATMUL, (9, 11, 40))
    a, b, c = problem.arrays(precision)
    assert error / 3 < problem.verify("cuBLAS", lambda: cublas_product(a, b, c), c, precision) < error * 3


@pytest.mark.parametrize(("precision", "wrong_by"), [("FP32", 1e-3), ("FP16", 0.1), ("FP32", math.nan)])
def test_one_wrong_entry_stops_the_benchmark(precision, wrong_by):
    problem = Problem(MATMUL, (9, 11, 40))
    a, b, c = problem.arrays(precision)

    def nearly():
        cublas_product(a, b, c)
        host = c.copy_to_host()
        host[8, 10] += wrong_by
        c.copy_to_device(host)

    with pytest.raises(GpukitError, match=r"mine was not timed.* 1 of 99 entries"):
        problem.verify("mine", nearly, c, precision)


def test_doing_nothing_cannot_pass_on_an_earlier_result():
    problem = Problem(MATMUL, (9, 11, 40))
    a, b, c = problem.arrays("FP32")
    cublas_product(a, b, c)
    with pytest.raises(GpukitError, match="99 of 99"):
        problem.verify("idle", lambda: None, c, "FP32")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rungs": ["fastest"]}, "no rung 'fastest'"),
        ({"sizes": [0]}, "positive integer"),
        ({"sizes": [(4, 4)]}, "positive integer"),
        ({"sizes": "1024"}, "'1024' is neither"),
        ({"rungs": 1024}, "no rung 1024"),
        ({"contenders": [print]}, "a dict from names to functions"),
        ({"rungs": LADDER[:2]}, "needs a GPU"),
        ({"rungs": LADDER[0], "sizes": 64}, "needs a GPU"),
        ({"rungs": []}, "nothing to measure"),
        ({"contenders": {"naive": print}}, "is taken"),
        ({"contenders": {"matmul FP32": print}}, "is taken"),
        ({"contenders": {"mine": rung("naive").kernel}}, "must be a function that launches"),
        ({}, "needs a GPU"),
    ],
)
def test_measure_refuses(arguments, message):
    with gpukit.on_engine(), pytest.raises(GpukitError, match=message):
        measure(**arguments)


@pytest.mark.parametrize(("given", "precisions"), [("matmul", ["FP32", "FP16"]), (["matmul FP32"], ["FP32"])])
def test_matmul_is_measured_by_name(given, precisions, untimed, monkeypatch):
    monkeypatch.setattr("gpukit.bench._matmul.require_gpu", lambda: None)
    results = measure(given, [3, (2, 8, 8)])
    assert results.names == [f"{name} {precision}" for precision in precisions for name in ("matmul", "cuBLAS")]
    assert results.summarised == {f"matmul {precision}": ((3, 3, 3), (2, 8, 8)) for precision in precisions}


def test_launched_kernels_needs_a_function_and_not_its_result():
    with pytest.raises(GpukitError, match="needs a function to call"):
        launched_kernels(None)


def test_a_size_that_cannot_fit_is_refused():
    MATMUL.check_room((1024, 1024, 1024))
    with pytest.raises(GpukitError, match="N = 1000000 needs about"):
        MATMUL.check_room((10**6,) * 3)


def test_the_command_with_no_gpu(capsys, tmp_path):
    with gpukit.on_engine():
        assert main(["bench", "--json", str(tmp_path / "out.json")]) == 2
        assert "needs a GPU" in capsys.readouterr().err
        assert not (tmp_path / "out.json").exists()
        assert main(["bench", "--json", str(tmp_path / "absent" / "out.json")]) == 2
        assert "there is no folder" in capsys.readouterr().err
        assert main(["bench", "--recorded"]) == 0
        assert "Recorded on NVIDIA H100" in capsys.readouterr().out


@pytest.mark.gpu
def test_launches_take_turns_after_a_warm_up():
    calls = []
    timings = time_in_turns({name: lambda name=name: calls.append(name) for name in "ab"}, rounds=3)
    assert list(timings) == ["a", "b"]
    assert [name for name, _ in itertools.groupby(calls)] == ["a", "b", "a", "b", "a", "b"]


@pytest.mark.gpu
def test_a_contender_is_measured_beside_the_rungs():
    results = measure(["naive"], [(70, 50, 30)], contenders={"mine": rung("coalesced")})
    assert results.names == ["naive", "mine", "cuBLAS FP32"]
    assert results.measured_here
    assert results.provenance.libraries.keys() >= {"cuBLAS", "numba-cuda"}
    with pytest.raises(GpukitError, match="swapped was not timed"):
        measure([], [64], contenders={"swapped": lambda a, b, c: rung("naive")(b, a, c)})


@pytest.mark.gpu
def test_the_command_records_and_the_next_run_compiles_nothing(tmp_path):
    program = (
        "import sys; from gpukit.cli import main; from gpukit.kernels import rung; main(sys.argv[1:]);"
        "print(len(rung('naive').kernel.stats.cache_hits))"
    )
    command = [
        sys.executable,
        "-c",
        program,
        "bench",
        "--rungs",
        "naive",
        "--sizes",
        "8x9x10",
        "--json",
        tmp_path / "r",
    ]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    runs = [subprocess.run(command, env=environment, capture_output=True, text=True, check=True) for _ in range(2)]
    assert [run.stdout.split()[-1] for run in runs] == ["0", "1"]
    assert Results.load(tmp_path / "r").shapes == [(8, 9, 10)]
