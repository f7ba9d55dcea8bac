import numpy as np
import pytest
from accuracy import recorded
from pictures import changed, drawn, figure_and_text, names_in, predicted_series

from gpukit import GpukitError, predict, ptx, show, trace
from gpukit.course.patterns.sparse.figures import _ROW_LENGTHS

pytestmark = pytest.mark.usefixtures("no_gpu")
KERNELS = ("spmv_threads", "spmv_warps", "spmv_entries")


def arguments():
    return [names_in("sparse")[name] for name in ("starts", "columns", "values", "x", "out")]


def times(figure, shown, jobs):
    """Those that the figure predicts, and then those that were recorded."""
    figure(*(names_in("sparse")[name] for name in KERNELS))
    yield [np.array(each["y"]) for each in predicted_series(drawn(shown)[0])]
    yield [np.array([recorded("patterns", "H100")[f"{job}: {name}"] for job in jobs]) for name in KERNELS]


def test_the_arrays_of_a_matrix_with_an_empty_row(shown):
    show.csr([[0, 5, 7], [0, 0, 0], [2, 0, 0]])
    chart, caption = drawn(shown, row=1)
    assert [" ".join(each["text"][0]) for each in chart["data"][1:]] == ["0 2 2 3", "1 2 0", "5 7 2"]
    assert "row 1 has no entries" in caption
    assert drawn(shown, row=2)[0]["data"][3]["z"] == [[1, 1, 2]]


def test_lanes_idle_until_their_warp_s_longest_row_ends(shown):
    names = names_in("sparse")
    show.idle_lanes(trace(names["spmv_threads"], 1, 128, *arguments()))
    busy, idle = (np.array(each["y"]) for each in drawn(shown)[0]["data"])
    assert (busy == names["lengths"]).all()
    assert (busy + idle == np.repeat([100, 30, 8, 60], 32)).all()
    show.idle_lanes(trace(names["spmv_warps"], 32, 128, *arguments()))
    assert "The slowest warp takes 4." in drawn(shown)[1]
    show.idle_lanes(trace(changed(names, "spmv_threads", "row < out.size", "True"), 2, 128, *arguments()))
    assert "has a fault" in figure_and_text(shown)[1]


def test_threads_suit_short_rows_and_warps_long_ones(shown):
    for threads, warps, entries in times(show.time_by_row_length, shown, [f"rows of {n}" for n in _ROW_LENGTHS]):
        assert warps[0] > 10 * threads[0]
        assert threads[-1] > 10 * warps[-1]
        assert (entries < 1.5 * np.minimum(threads, warps)).all()


def test_one_long_row_holds_up_all_but_a_thread_for_each_entry(shown):
    for threads, warps, entries in times(show.time_by_longest_row, shown, ["rows of 8", "one row of 32768"]):
        assert threads[-1] > 10 * warps[-1] > 15 * warps[0]
        assert entries[-1] < 1.5 * entries[0]


def test_combining_in_a_warp_saves_most_of_the_time():
    names = names_in("sparse")
    each, combined = (predict(names[name], *names["launch"]).seconds for name in ("spmv_atomically", "spmv_entries"))
    assert each > 10 * combined


def test_a_wrong_kernel_gets_no_time(shown):
    show.time_by_row_length(changed(names_in("sparse"), "spmv_threads", "+=", "-="))
    chart, text = figure_and_text(shown)
    assert chart is None
    assert "does not pass" in text


def test_bad_input_is_named():
    with pytest.raises(GpukitError, match="must be `spmv_threads`"):
        show.time_by_longest_row(names_in("sparse")["spmv_atomically"])
    with pytest.raises(GpukitError, match="the matrix has 25"):
        show.csr(np.ones((5, 5)))
    with pytest.raises(GpukitError, match="Give a matrix"):
        show.csr([1, 2])


@pytest.mark.compiler
@pytest.mark.parametrize("name", KERNELS)
def test_the_solution_compiles_with_no_float64(name):
    assert ".f64" not in ptx.inspect(names_in("sparse")[name], *arguments(), compute_capability=(9, 0)).ptx
