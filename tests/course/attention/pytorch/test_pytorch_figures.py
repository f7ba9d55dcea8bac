import ctypes
import re
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest
from lesson_code import cells_of, run_cell, run_lesson
from pictures import bars_of, caption_of, changed, drawn, names_in

from gpukit import ptx, show

SLOPE = "(s + z * s * (ONE - s))"


@pytest.fixture
def names():
    return names_in("pytorch")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.usefixtures("no_gpu")
def test_without_pytorch_the_lesson_runs_and_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    for filled, verdict in ((False, "is not attempted yet"), (True, "passes")):
        assert run_lesson("pytorch", filled=filled)["torch"] is None
        said = capsys.readouterr().out
        assert "pip install torch" in said
        assert said.count(f"` {verdict}\n") == 3


def worst_difference(shown, **settings):
    return float(drawn(shown, **settings)[1].split()[-1].rstrip("."))


def test_a_small_nudge_needs_float64_and_shows_a_wrong_gradient(names, shown):
    show.finite_differences(names["swiglu_forward"], names["swiglu_backward"])
    assert worst_difference(shown, nudge="1e-2") < 1e-3 < 0.1 < worst_difference(shown, nudge="1e-6")
    assert worst_difference(shown, type="float64") < 1e-8
    show.finite_differences(names["swiglu_forward"], changed(names, "swiglu_backward", SLOPE, "s"))
    assert worst_difference(shown, nudge="1e-6", type="float64") > 0.1


@pytest.mark.usefixtures("no_gpu")
def test_transposed_tensors_cost_time(names, shown):
    show.by_layout(names["swiglu_forward"])
    bars = bars_of(shown[0]["application/vnd.plotly.v1+json"])
    assert bars["transposed"][0] > 2 * bars["contiguous"][0]


def losses(shown):
    return {each["name"]: each["y"] for each in drawn(shown)[0]["data"] if each.get("xaxis") == "x2"}


@pytest.mark.usefixtures("torch")
def test_the_model_learns_as_pytorchs_does_and_far_better_than_with_no_gradient(names, shown):
    show.training(names["train"], names["swiglu"])
    own, built_in, broken = losses(shown).values()
    np.testing.assert_allclose(own[:40], built_in[:40], rtol=0.01)
    assert 3 * own[-1] < broken[-1] < broken[0] / 2


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize(("change", "says"), [("True", "has a fault"), ("False", "`swiglu_backward` stores nothing")])
def test_a_backward_kernel_with_a_fault_or_a_blank_trains_nothing(names, shown, monkeypatch, change, says):
    monkeypatch.setitem(names, "swiglu_backward", changed(names, "swiglu_backward", "row < gate.shape[0]", change))
    monkeypatch.setitem(names, "grid_over", lambda matrix: (1, 9))
    show.training(names["train"], names["swiglu"])
    assert says in caption_of(shown)


@pytest.mark.usefixtures("torch")
def test_the_launch_in_another_stream_is_found_to_race(names, shown):
    run_cell(cells_of("pytorch", "code")[-1], dict(names))
    assert "`double` on line 11 reads `x` while PyTorch's `ones`" in " ".join(shown[-1]["text/plain"].split())


def turned_inputs(torch, device):
    """Transposed, and with no side a multiple of a block's."""
    gate, up = torch.randn(2, 1100, 37, device=device).transpose(1, 2)
    bias = torch.randn(1100, device=device)
    return gate, up, bias, torch.nn.functional.silu(gate + bias) * up


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_function_gives_pytorchs_gradients_on_strided_tensors(names, torch, device):
    with torch.cuda.stream(torch.cuda.Stream() if device == "cuda" else None):
        inputs = [each.requires_grad_() for each in turned_inputs(torch, device)[:3]]
        ours, theirs = names["swiglu"](*inputs), torch.nn.functional.silu(inputs[0] + inputs[2]) * inputs[1]
        gradients = [torch.autograd.grad(each.sum(), inputs) for each in (ours, theirs)]  # `grad_out` has no stride.
        torch.testing.assert_close([ours, *gradients[0]], [theirs, *gradients[1]], rtol=1e-4, atol=1e-4)


@pytest.mark.compiler
def test_the_solutions_compile_with_no_float64(names):
    matrix, row = np.zeros((2, 2), np.float32), np.zeros(2, np.float32)
    for name, arguments in {
        "swiglu_forward": (matrix, matrix, row, matrix),
        "swiglu_backward": (matrix, matrix, row, matrix, matrix, matrix),
        "bias_gradient": (matrix, row),
    }.items():
        assert ".f64" not in ptx.inspect(names[name], *arguments).ptx


def listing(language):
    return re.search(rf"```{language}\n(.*?)```", cells_of("pytorch", "markdown")[-1], re.DOTALL)[1]


@pytest.mark.gpu
def test_the_triton_listing_is_right(torch, tmp_path):
    pytest.importorskip("triton")
    (tmp_path / "listing.py").write_text(listing("python"))
    *inputs, expected = turned_inputs(torch, "cuda")
    torch.testing.assert_close(runpy.run_path(str(tmp_path / "listing.py"))["swiglu_triton"](*inputs), expected)


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_cuda_listing_is_right(torch, tmp_path):
    (tmp_path / "listing.cu").write_text(listing("cpp"))
    subprocess.run(["nvcc", "-arch=native", "-shared", "-Xcompiler=-fPIC", "listing.cu"], cwd=tmp_path, check=True)
    *inputs, expected = (each.contiguous() for each in turned_inputs(torch, "cuda"))
    out = torch.empty_like(expected)
    pointers = (ctypes.c_void_p(each.data_ptr()) for each in (*inputs, out))
    ctypes.CDLL(str(tmp_path / "a.out")).swiglu_cuda(*pointers, *out.shape, None)
    torch.cuda.synchronize()
    torch.testing.assert_close(out, expected)
