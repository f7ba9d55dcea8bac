"""The lesson's figures show the right numbers, and say where they come from."""

import inspect

import numpy as np
import pytest
from lesson_code import run_cell
from pictures import after, names_in

from gpukit import GpukitError, check, on_engine, show
from gpukit.backend import cutile_runs_on_gpu
from gpukit.course import LESSONS
from gpukit.course.tiles._tile_maps import RESULT, UNTOUCHED
from gpukit.course.tiles.cutile_matmul.experiment import RECORDING, fingerprint
from gpukit.engine import function_of


@pytest.fixture
def lesson():
    return names_in("cutile") | names_in("cutile_matmul")


def test_a_block_of_a_product_loads_two_strips(lesson, shown):
    show.tile_product(lesson["tile_matmul"])
    figure, words = after(shown, 8, 32, 16)
    touched = np.zeros((3, 64, 64), bool)
    touched[0, 8:16], touched[1, :, 32:], touched[2, 8:16, 32:] = True, True, True
    assert ((np.array([panel["z"] for panel in figure["data"][:3]]) != UNTOUCHED) == touched).all()
    assert figure["data"][2]["z"][8][32] == RESULT
    assert f"{4 * 64**3 // 8 + 4 * 64**3 // 32:,} bytes" in words


def test_a_product_that_misses_tiles_is_called_wrong(lesson, shown):
    show.tile_product(lesson["tile_matmul"], size=40)
    figure, words = after(shown, 32, 16, 16)
    assert "results are wrong" in words
    assert figure["layout"]["yaxis"]["range"] == figure["layout"]["yaxis2"]["range"] == [63.5, -0.5]
    assert "The product is right" in after(shown, 16, 16, 8)[1]


def test_the_recording_belongs_to_the_lesson_s_solution(lesson):
    assert RECORDING.load().kernel == fingerprint(lesson["tile_matmul_half"])


def test_with_no_gpu_the_shares_are_recorded(lesson, shown):
    with on_engine():
        show.tile_shapes(lesson["tile_matmul_half"])
    figure, words = after(shown, "128×256×64")
    intensities, shares = (dict(zip(bars["y"], bars["x"], strict=True)) for bars in figure["data"])
    results = RECORDING.load()
    assert intensities["64×64×32"] == 2 * 64 * 64 * 32 / (2 * 2 * 64 * 32)
    assert shares["128×128×64"] == 100 * results.share_of_cublas("128×128×64", 4096)
    assert "Recorded on NVIDIA H100" in figure["layout"]["title"]["text"]
    assert "takes 256 registers" in words
    assert "gpukit's kernel reaches" in words
    assert "roofline allows it 286 of" in words


def rewritten(lesson, old, new):
    source = inspect.getsource(function_of(lesson["tile_matmul_half"]))
    assert old in source
    return run_cell(source.replace(old, new), dict(lesson))["tile_matmul_half"]


def test_the_intensity_is_counted_from_the_learner_s_kernel(lesson, shown):
    again = "ct.load(a, (i, k), (tm, tk), padding_mode=ct.PaddingMode.ZERO)"
    with on_engine():
        show.tile_shapes(rewritten(lesson, "ct.mma(a_tile,", f"ct.mma(ct.maximum(a_tile, {again}),"))
    assert after(shown, "64×64×32")[0]["data"][0]["x"][2] == pytest.approx(32 * 2 / 3)


@pytest.mark.parametrize(
    ("old", "new", "says"), [("ct.store(", "...  # ", "not attempted"), ("ct.bid(0),", "0,", "does not pass")]
)
def test_an_unfinished_or_wrong_kernel_gets_no_bars(lesson, shown, old, new, says):
    show.tile_shapes(rewritten(lesson, old, new))
    figure, words = after(shown, "64×64×32")
    assert not figure["data"][0]["x"]
    assert says in words
    assert "gpukit's kernel reaches" in words


@pytest.mark.gpu
def test_on_a_gpu_the_shares_are_measured(lesson, shown):
    if not cutile_runs_on_gpu():
        pytest.skip("cuTile does not run on this GPU")
    show.tile_shapes(lesson["tile_matmul_half"])
    assert "Measured here" in after(shown, "64×64×64")[0]["layout"]["title"]["text"]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("lesson", "name"), [(lesson, each.name) for lesson in LESSONS for each in LESSONS[lesson] if each.kind == "tile"]
)
def test_the_solution_passes_on_nvidia_s_cutile(lesson, name):
    if not cutile_runs_on_gpu():
        pytest.skip("cuTile does not run on this GPU")
    assert "It also passes on your" in check(names_in(lesson)[name])._notes[-1]


def test_bad_input_is_named(lesson):
    with pytest.raises(GpukitError, match="must take its arrays"):
        show.tile_product(lesson["double"])
