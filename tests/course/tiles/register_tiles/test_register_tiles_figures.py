"""The lesson's figures show the right numbers, and say where they come from."""

import re
from dataclasses import replace

import numpy as np
import pytest
from pictures import bars_of, caption_of, changed, drawn, names_in

from gpukit import GpukitError, backend, bench, on_engine, ptx, show, trace


@pytest.fixture
def lesson():
    return names_in("register_tiles")


@pytest.mark.parametrize(
    ("rows", "cols", "says"),
    [(1, 1, "12% busy"), (16, 1, "17 reads feed 16"), (8, 8, "100% busy. These values take 80"), (16, 16, "spill")],
)
def test_a_register_tile_is_an_outer_product(shown, rows, cols, says):
    show.register_tile()
    figure, caption = drawn(shown, rows_per_thread=rows, columns_per_thread=cols)
    assert [len(series["x"]) for series in figure["data"]] == [rows, cols, rows * cols]
    assert says in caption


def test_with_no_gpu_the_ladder_is_recorded(shown):
    with on_engine():
        show.ladder()
    figure, _ = drawn(shown)
    results = bench.recorded()
    recorded = {each.name for each in results.measurements if each.precision == "FP32"}
    assert set(bars_of(figure)) == recorded - {"matmul FP32"}  # It is no rung.
    assert "Recorded on" in figure["layout"]["title"]["text"]


def test_the_ladder_names_a_rung_that_could_not_run(shown, monkeypatch):
    results = bench.recorded()
    kept = tuple(each for each in results.measurements if each.name != "warp tiles")
    skipping = replace(results, measurements=kept, skipped={"warp tiles": "needs more"})
    monkeypatch.setattr(bench.Recording, "load", lambda _: skipping)
    with on_engine():
        show.ladder()
    assert "Left out: warp tiles, which needs more." in caption_of(shown)


@pytest.mark.gpu
def test_on_a_gpu_the_learner_s_kernel_joins_the_ladder(lesson, shown):
    show.ladder(lesson["matmul_double_buffered"])
    figure, _ = drawn(shown)
    print(bars_of(figure))
    assert f"Measured here, on {backend.gpu().name}" in figure["layout"]["title"]["text"]
    assert bars_of(figure)["your matmul_double_buffered"][1] == "yours"


@pytest.mark.compiler
@pytest.mark.parametrize("name", ["registers_1d", "registers_2d", "vector_loads", "double_buffered"])
def test_the_register_tiles_stay_in_registers(lesson, name):
    listing = ptx.inspect(lesson[f"matmul_{name}"], *np.ones((3, 2, 2), np.float32))
    assert listing.stack_bytes == 0
    assert ".f64" not in listing.ptx


def test_bad_input_is_named():
    with pytest.raises(GpukitError, match="is not a kernel"):
        show.ladder(print)


def test_a_prefetching_step_takes_the_longer_of_its_two_times(shown):
    show.prefetching()
    figure, caption = drawn(shown, load=400)
    assert [each["base"] for each in figure["data"][2:]] == [[0, 400, 900, 1400], [400, 900, 1400, 1900]]
    assert "3,600 cycles, and with prefetching 2,400. Every load but the first is hidden" in caption
    assert "6,000 cycles, and with prefetching 4,500" in drawn(shown, load=1000)[1]


@pytest.mark.parametrize(
    ("layout", "place", "values"),
    [
        ("2×16", "t // 16 * 4, t % 16 * 4", 72),
        ("4×8", "t // 64 * 16 + t % 32 // 8 * 4, t // 32 % 2 * 32 + t % 8 * 4", 48),
        ("4×8 zigzag", "t // 64 * 16 + t % 32 // 16 * 8 + t % 2 * 4, t // 32 % 2 * 32 + t // 2 % 8 * 4", 48),
    ],
)
def test_a_warp_tile_takes_the_wavefronts_that_the_engine_counts(layout, place, values, shown):
    stub = "row, col = cuda.threadIdx.x // 16 * 4, cuda.threadIdx.x % 16 * 4"
    kernel = changed(
        names_in("register_tiles"), "matmul_vector_loads", stub, f"t = cuda.threadIdx.x; row, col = {place}"
    )
    counted = trace(kernel, 1, 256, *np.ones((3, 16, 16), np.float32)).counters["shared_load_wavefronts"] / (8 * 16)
    show.warp_tile()
    caption = drawn(shown, lanes=layout)[1]
    assert f"{values} in all" in caption
    assert sum(map(int, re.search(r"(\d+) \+ (\d+) wavefronts", caption).groups())) == counted
    assert counted == (4 if "zigzag" in layout else 6)
