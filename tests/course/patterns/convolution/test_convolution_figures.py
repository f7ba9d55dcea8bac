import numpy as np
import pytest
from accuracy import recorded
from lesson_code import run_lesson
from pictures import changed, drawn, figure_and_text, names_in, predicted_series

from gpukit import GpukitError, predict, ptx, show
from gpukit.bench._timing import Timing
from gpukit.course import _times
from gpukit.course.patterns.convolution import figures

KERNELS = ("convolve", "convolve_tiled", "blur")


def assert_as_told(plain, tiled, blur):
    """Each has a time for each radius."""
    assert plain[0] < min(tiled[0], blur[0]) / 1.5
    assert (plain[:3] < tiled[:3]).all()
    assert (plain / tiled < 2).all()
    assert tiled[-1] / plain[-1] < 1.25
    assert blur[-1] < min(plain[-1], tiled[-1]) / 1.5


@pytest.fixture
def two_radii(monkeypatch):
    monkeypatch.setattr(figures, "_RADII", (1, 3))


def test_the_picture_is_the_kernel_s_own(shown):
    names = names_in("convolution")
    show.filtered(names["convolve_padded"])
    chart, caption = drawn(shown, filter="shift")
    image, _, out = (np.array(each["z"]) for each in chart["data"])
    assert (out[3:, 3:] == image[:-3, :-3]).all()
    assert "differ" not in caption
    show.filtered(changed(names, "convolve", "+=", "-="))
    assert "3,072 of the 3,072 pixels differ" in drawn(shown)[1]
    show.filtered(changed(names, "convolve", "0 <= r < rows and ", ""))
    assert "has a fault" in figure_and_text(shown)[1]


@pytest.mark.parametrize(("name", "most", "total"), [("convolve", 49, "12,544"), ("convolve_tiled", 1, "532")])
def test_a_block_loads_its_pixels_and_their_halo(shown, name, most, total):
    show.halo(names_in("convolution")[name])
    chart, caption = drawn(shown)
    loads = np.array(chart["data"][0]["z"])
    assert (loads[5:19, 29:67].min(), loads.max()) == (1, most)
    assert f"{total} loads, of 532 different pixels" in caption


def test_the_times_are_as_the_lesson_tells(shown, no_gpu):
    names = names_in("convolution")
    show.time_by_radius(*(names[name] for name in KERNELS))
    assert_as_told(*(np.array(each["y"]) for each in predicted_series(drawn(shown)[0])))


def test_an_h100_bears_the_lesson_out():
    seconds = recorded("patterns", "H100")
    plain, tiled, blur = (np.array([seconds[f"radius {r}: {name}"] for r in figures._RADII]) for name in KERNELS)
    assert_as_told(plain, tiled, blur)
    assert (tiled[3:] < plain[3:]).all()


def test_constant_memory_is_slow_when_lanes_differ():
    names = names_in("convolution")
    sky, noise = (predict(names["brighten"], 2**14, 256, names[each], names["bright"]) for each in ("sky", "noise"))
    assert noise.seconds > 2 * sky.seconds


@pytest.mark.usefixtures("two_radii")
def test_a_kernel_gets_no_time_where_it_is_wrong(shown, no_gpu):
    stub = run_lesson("convolution", filled=False, drawing=False)["convolve_tiled"]
    show.time_by_radius(changed(names_in("convolution"), "convolve", "- RADIUS", "- 3"), stub)
    chart, caption = drawn(shown)
    assert [(each["name"], each["x"]) for each in chart["data"]] == [("convolve, predicted", [3])]
    assert "`convolve` gets no time at a radius of 1. The result is wrong." in caption
    assert "`convolve_tiled` has no speed to show, since it is not attempted" in caption


@pytest.mark.usefixtures("two_radii")
@pytest.mark.parametrize("fails_at", [None, 3])
def test_a_chart_is_all_measured_or_all_predicted(shown, no_gpu, untimed, t4, monkeypatch, fails_at):
    def time_in_turns(launches, rounds):
        if repr(fails_at) in launches:
            raise MemoryError
        return dict.fromkeys(launches, Timing(1, 0))

    monkeypatch.setattr(_times, "time_in_turns", time_in_turns)
    show.time_by_radius(names_in("convolution")["convolve_padded"])
    chart, caption = drawn(shown)
    is_measured = fails_at is None
    assert (chart["data"][0]["y"] == [1000, 1000]) == is_measured
    assert ("Measured here, on Tesla T4" in chart["layout"]["title"]["text"]) == is_measured
    assert (max(chart["data"][0]["y"]) < 1000 and "could not be measured" in caption) != is_measured


def test_bad_input_is_named():
    names = names_in("convolution")
    with pytest.raises(GpukitError, match="takes no weights"):
        show.filtered(names["blur"])
    with pytest.raises(GpukitError, match="different names"):
        show.time_by_radius(names["blur"], names["blur"])
    with pytest.raises(GpukitError, match="must take"):
        show.time_by_radius(changed(names, "blur", "(image, out)", "(image)"))


@pytest.mark.compiler
@pytest.mark.parametrize(("name", "arrays"), [("convolve", 3), ("convolve_tiled", 3), ("blur", 2)])
def test_the_solution_compiles_with_no_float64(name, arrays):
    arguments = np.zeros((arrays, 7, 7), np.float32)
    assert ".f64" not in ptx.inspect(names_in("convolution")[name], *arguments, compute_capability=(9, 0)).ptx
