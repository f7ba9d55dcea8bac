import numpy as np
import pytest
from lesson_code import run_lesson
from pictures import caption_of, changed, drawn, figure_and_text, names_in, predicted_series

from gpukit import GpukitError, cuda, show
from gpukit.course.attention.fusion.exercises import normalised
from gpukit.course.attention.fusion.figures import row_arrays, unfused_steps

pytestmark = pytest.mark.usefixtures("no_gpu")


def by_name(series):
    return dict(zip(series["y"], series["x"], strict=True))


@pytest.mark.parametrize("exercise", ["online_softmax", "layer_norm"])
def test_the_unfused_steps_give_the_fused_result(exercise):
    x, gain, bias = np.split(np.random.default_rng(0).standard_normal((6, 70), np.float32), [4, 5])
    arrays = [cuda.to_device(each) for each in (*row_arrays(x)[:-2], gain[0], bias[0])]
    for launch in unfused_steps(exercise, *x.shape).values():
        launch.kernel[launch.grid, launch.block](*launch.arguments(arrays))
    softmax = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
    expected = softmax if exercise == "online_softmax" else normalised(x) * gain + bias
    np.testing.assert_allclose(arrays[1].copy_to_host(), expected, atol=1e-5)


def test_three_steps_take_the_bytes_and_the_time_of_one(shown):
    names = names_in("fusion")
    show.fused(names["all_three"], [names[step] for step in ("shift", "clip", "square")])
    figure, caption = drawn(shown)
    megabytes, times = by_name(figure["data"][0]), by_name(predicted_series(figure)[0])
    assert megabytes["unfused, in all"] == pytest.approx(6 * 4 * 2**25 / 1e6) == 3 * megabytes["all_three"]
    assert times["unfused, in all"] == pytest.approx(3 * times["all_three"], rel=0.05)
    assert "memory bandwidth" in caption
    assert "launch overhead" in drawn(shown, elements=1024)[1]


def test_a_kernel_that_skips_a_step_is_not_compared(shown):
    names = names_in("fusion")
    show.fused(names["all_three"], [names["shift"], names["square"]])
    assert "does not give the result of its steps" in figure_and_text(shown)[1]
    with pytest.raises(GpukitError, match="a list of the kernels"):
        show.fused(names["all_three"], names["shift"])


@pytest.mark.parametrize(("name", "passes"), [("online_softmax", 3), ("softmax_in_three", 4)])
def test_the_passes_are_those_of_the_given_kernel(name, passes, shown):
    show.fused_rows(names_in("fusion")[name])
    megabytes = by_name(drawn(shown)[0]["data"][0])
    assert megabytes[name] / megabytes["unfused, in all"] == pytest.approx(passes / 8, rel=0.01)


def test_a_wrong_or_empty_kernel_gets_no_bars(shown):
    show.fused_rows(names_in("fusion")["normalise_hopefully"])
    assert "does not pass the check of `layer_norm`" in caption_of(shown)
    show.fused_rows(run_lesson("fusion", filled=False, drawing=False)["online_softmax"])
    assert "not attempted" in caption_of(shown)


def test_the_diamond_is_the_kernels_own_total(shown):
    show.rescaling(changed(names_in("fusion"), "peak_and_total", " * math.exp(peak - new_peak)", ""))
    figure, caption = drawn(shown, seen=3)
    assert figure["data"][-1]["y"] == pytest.approx([2 + np.exp(-0.5)])
    assert f"the total is {1 + np.exp(-1) + np.exp(-1.5):.2f}" in caption


def test_the_shortcut_fails_where_welford_does_not(shown):
    names = names_in("fusion")
    show.cancellation(names["normalise_hopefully"], names["layer_norm"])
    shortcut, welford = (dict(zip(each["x"], each["y"], strict=True)) for each in drawn(shown)[0]["data"])
    assert max(shortcut[1], welford[1]) < 1e-5
    assert welford[1000] < 1e-3 < 0.03 < shortcut[1000]
