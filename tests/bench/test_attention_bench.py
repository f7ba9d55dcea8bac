"""The attention benchmark's checks, its results and its command. No test here depends on how fast anything is."""

import itertools
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import gpukit
from gpukit import backend, bench
from gpukit.bench import (
    LENGTHS,
    AttentionMeasurement,
    AttentionResults,
    Provenance,
    _attention,
    measure_attention,
    recorded_attention,
)
from gpukit.bench._attention_problem import AttentionProblem, standard_normal
from gpukit.bench._timing import Timing
from gpukit.cli import main
from gpukit.errors import GpukitError
from gpukit.kernels import ATTENTION_LADDER, attention_rung

TIMES = {("mine", False): 4.0, ("mine", True): 0.5, ("cuDNN", False): 1.0, ("cuDNN", True): 0.5}
EXAMPLE = AttentionResults(
    "FP16",
    128,
    16,
    4096,
    tuple(AttentionMeasurement(name, 1024, causal, ms, 0, 1e-4, 10**11) for (name, causal), ms in TIMES.items()),
    {"wgmma": "needs an H100"},
    Provenance("Test GPU", "1.2", {}, "2000-01-02"),
    measured_here=True,
)
SMALL = {"lengths": [5], "head_size": 64, "heads": 2, "tokens": 16}


def cells(results, row):
    return [cell.strip() for cell in str(results).splitlines()[row].strip("|").split("|")]


def test_the_table_has_speeds_and_shares_with_their_mean_and_least():
    assert cells(EXAMPLE, 0)[1:] == ["1024", "causal 1024", "geometric mean", "least"]
    assert cells(EXAMPLE, 2) == ["mine", "25.0 (25.0%)", "200.0 (100.0%)", "70.7 (50.0%)", "25.0%"]
    assert "Skipped wgmma: it needs an H100." in str(EXAMPLE)
    assert EXAMPLE.left_out == " Left out, as each needs an H100: wgmma."


def test_without_cudnn_there_are_no_shares():
    alone = replace(EXAMPLE, measurements=EXAMPLE.measurements[:2], skipped={"cuDNN": "needs PyTorch"})
    assert cells(alone, 2) == ["mine", "25.0", "200.0", "70.7"]
    with pytest.raises(GpukitError, match="cuDNN was not measured: it needs PyTorch"):
        alone.mean_share("mine")
    with pytest.raises(GpukitError, match=r"no result for 'mine' at length 64.*mine at 1024"):
        alone.get("mine", 64)
    assert "Skipped cuDNN" in str(replace(alone, measurements=()))


@pytest.mark.parametrize("precision", ["FP16", "BF16"])
def test_only_a_right_result_is_timed(precision):
    shape = (1, 2, 256, 64)
    problem = AttentionProblem(standard_normal(np.prod(shape), precision), shape, True, precision)
    out = problem.arrays[-1].view(np.uint16)
    dtype = problem.arrays[-1].dtype
    q, k, v = (each.view(np.uint16).copy_to_host().view(dtype).astype(np.float64) for each in problem.arrays[:3])

    def writing(mask, at=None, by=0.0):
        weights = np.exp(q @ k.swapaxes(2, 3) / 8) * mask
        result = weights / weights.sum(-1, keepdims=True) @ v
        result[at] += by
        return lambda: out.copy_to_device(result.astype(dtype).view(np.uint16))

    right, one_key_lost = np.tri(256), np.tri(256)
    one_key_lost[-1, :4] = 0
    assert 1e-5 < problem.verify("right", writing(right)) < 3e-3
    for launch, message in [
        (lambda: None, "32768 of 32768 entries are unwritten"),
        (writing(right, (0, 1, 1, 7), np.inf), "1 of 32768 entries are unwritten, or not finite"),
        (writing(right, (0, 0, 0, 0), 0.5), "1 of the 6144 entries compared"),
        (writing(right, (0, -1, -1, -1), 0.05), "1 of the 6144 entries compared"),
        (writing(one_key_lost), "further from the float64 result"),
        (writing(np.ones((256, 256))), "further from the float64 result"),
    ]:
        with pytest.raises(
            GpukitError, match=f"mine was not timed, since it is wrong at length causal 256: .*{message}"
        ):
            problem.verify("mine", launch)


@pytest.fixture
def on_the_engine(untimed, monkeypatch):
    monkeypatch.setattr(_attention, "require_gpu", lambda _: SimpleNamespace(compute_capability=(7, 5)))
    monkeypatch.setattr(_attention, "time_in_turns", lambda launches, slow_ms: dict.fromkeys(launches, Timing(1, 0)))
    monkeypatch.setattr(_attention, "_MOST_COMPILERS", 0)
    monkeypatch.setitem(sys.modules, "torch", None)


def test_a_run_says_what_it_left_out_and_can_be_stored(on_the_engine, tmp_path):
    results = measure_attention(["mma"], contenders={"mine": attention_rung("cuTile")}, precision="BF16", **SMALL)
    assert results.names == ["mine"]
    assert results.skipped.keys() == {"mma", "cuDNN", "FlashAttention-2"}
    assert "Skipped cuDNN: it needs PyTorch with CUDA, which is not installed." in str(results)
    assert [results.get("mine", 5, causal).flops for causal in (False, True)] == [3 * 2 * 4 * 25 * 64, 3 * 4 * 25 * 64]
    (tmp_path / "results").write_text(results.to_json())
    assert AttentionResults.load(tmp_path / "results") == replace(results, measured_here=False)
    with pytest.raises(GpukitError, match="unmasked was not timed, since it is wrong at length causal 5"):
        measure_attention([], contenders={"unmasked": lambda *given: attention_rung("cuTile")(*given[:4])}, **SMALL)


def test_a_contender_with_no_mask_can_be_timed_without_one(on_the_engine):
    unmasked = {"mine": lambda *given: attention_rung("cuTile")(*given[:4])}
    assert measure_attention([], contenders=unmasked, causal=False, **SMALL).cases == [(5, False)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rungs": ["naive"]}, "no attention rung 'naive'"),
        ({"lengths": [0]}, "A length must be a positive integer"),
        ({"lengths": "1024"}, "not '1024'"),
        ({"heads": 0.5}, "heads must be a positive integer"),
        ({"head_size": 96}, "64 or 128"),
        ({"precision": "FP32"}, '"FP16" or "BF16"'),
        ({"causal": "both"}, "True, False, or None"),
        ({"rungs": []}, "nothing to measure"),
        ({"contenders": {"cuDNN": print}}, "is taken"),
        ({"contenders": {"mine": 3}}, "lambda q, k, v, out, causal"),
        ({"rungs": "mma", "lengths": 64}, "needs a GPU"),
    ],
)
def test_measure_attention_refuses(arguments, message):
    with gpukit.on_engine(), pytest.raises(GpukitError, match=message):
        measure_attention(**arguments)


def test_the_command_passes_its_options_and_shows_a_bar_only_on_a_terminal(monkeypatch, capsys, tmp_path):
    calls = []
    for name in ("measure", "measure_attention"):
        monkeypatch.setattr(bench, name, lambda *given, **options: calls.append((*given, options)) or EXAMPLE)
    options = ["--rungs", "mma", "--lengths", "64", "--head-size", "64", "--precision", "bf16"]
    assert main(["bench", "attention", *options, "--json", str(tmp_path / "results")]) == 0
    assert capsys.readouterr().out == f"{EXAMPLE}\n"
    assert AttentionResults.load(tmp_path / "results").measurements == EXAMPLE.measurements
    assert main(["bench", "matmul", "--sizes", "8"]) == 0
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert main(["bench"]) == 0
    assert calls == [
        (["mma"], {"progress": False, "lengths": [64], "head_size": 64, "precision": "BF16"}),
        (None, {"progress": False, "sizes": [(8, 8, 8)]}),
        (None, {"progress": True}),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("attention --sizes 8", "--sizes is an option of `gpukit bench matmul`"),
        ("--head-size 64", "--head-size is an option of `gpukit bench attention`"),
        ("attention --recorded --lengths 8", "takes no other option"),
        ("attention --lengths 0", "positive integer"),
        ("attention", "`gpukit bench attention --recorded` shows"),
    ],
)
def test_the_command_refuses(arguments, message, capsys):
    with gpukit.on_engine():
        assert main(["bench", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["FP16", "BF16"])
def test_a_run_on_a_gpu(precision):
    results = measure_attention(
        [], [300], contenders={"mine": attention_rung("online softmax")}, precision=precision, tokens=600
    )
    assert {*results.names, *results.skipped} == {"mine", "cuDNN", "FlashAttention-2"}
    assert results.measured_here and results.provenance.gpu == backend.gpu().name
    assert all(0 < found.error < 5e-3 for found in results.measurements)


def test_the_shipped_recording_has_every_rung_in_every_case_and_the_docs_show_it(capsys):
    results = recorded_attention()
    assert "H100" in results.provenance.gpu
    assert not results.measured_here
    names = [*(found.name for found in ATTENTION_LADDER), "cuDNN", "FlashAttention-2"]
    measured = {(found.name, found.length, found.causal) for found in results.measurements}
    assert measured == set(itertools.product(names, LENGTHS, (False, True)))
    assert main(["bench", "attention", "--recorded"]) == 0
    assert capsys.readouterr().out in (Path(__file__).parents[2] / "docs" / "attention.md").read_text(encoding="utf-8")
