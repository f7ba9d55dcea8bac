"""The timeline is that of the function's own calls."""

import inspect

import numpy as np
import pytest
from lesson_code import run_cell
from pictures import caption_of, drawn, names_in

from gpukit import GpukitError, backend, show
from gpukit.course.patterns.streams import figures
from gpukit.course.patterns.streams._queue import Cost, played

pytestmark = pytest.mark.usefixtures("no_gpu")


@pytest.fixture
def lesson():
    return names_in("streams")


def changed(lesson, old, new):
    source = inspect.getsource(lesson["solve_overlapped"])
    assert old in source
    return run_cell(source.replace(old, new), dict(lesson))["solve_overlapped"]


def rows_of(shown, **settings):
    """When each piece of the device's work starts and ends, by its row; and the caption."""
    figure, caption = drawn(shown, **settings)
    assert "Predicted" in figure["layout"]["title"]["text"]
    (bars,), rows = figure["data"], {}
    for row, start, length in zip(bars["y"], bars["base"], bars["x"], strict=True):
        rows.setdefault(row, []).append((start, start + length))
    return [rows[row] for row in ("copies in", "kernels", "copies out")], caption


def test_chunks_overlap_until_python_is_the_limit(lesson, shown):
    show.stream_timeline(lesson["solve_overlapped"])
    (inward, kernels, outward), caption = rows_of(shown, chunks=8)
    assert len(inward) == len(kernels) == len(outward) == 8
    assert all(a[1] <= b[0] + 1e-9 and b[1] <= c[0] + 1e-9 for a, b, c in zip(inward, kernels, outward, strict=True))
    assert kernels[0][0] < inward[1][1]
    assert "busiest row is copies in" in caption
    assert "Nothing overlaps" not in caption
    whole, _ = rows_of(shown, chunks=1)
    assert outward[-1][1] < 0.6 * whole[2][0][1]
    assert "busiest row is Python" in rows_of(shown, chunks=64)[1]
    assert "Nothing overlaps. A copy uses pageable memory" in rows_of(shown, chunks=4, memory="pageable")[1]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("    cuda.synchronize()", "        stream.synchronize()", "Nothing overlaps. The host waits"),
        ("THREADS, stream]", "THREADS]", "A launch is in the default stream"),
        ("    cuda.synchronize()", "", "This is not safe"),
        (
            "(d_part, d_result)",
            "(d_part, d_result); d_result.copy_to_device(d_part, stream)",
            "not always give the right",
        ),
        ("cuda.stream()", "cuda.stream(1)", "raises `TypeError`"),
    ],
)
def test_the_caption_says_what_is_amiss(lesson, shown, old, new, says):
    show.stream_timeline(changed(lesson, old, new))
    assert says in caption_of(shown)


def test_a_race_is_drawn_as_it_may_happen(lesson, shown):
    show.stream_timeline(lesson["solve_hopefully"])
    (inward, kernels, _), caption = rows_of(shown)
    assert kernels[0][0] < inward[0][1]
    assert "Two streams race" in caption


def test_a_gpu_times_only_what_has_no_race(lesson, shown, monkeypatch):
    sizes = []

    def full_size(memory):
        sizes.append(memory)
        return np.ones((2, 8), np.float32)

    monkeypatch.setattr(backend, "gpu", lambda: backend.Gpu("Test GPU", (9, 0)))
    monkeypatch.setattr(figures, "_full_size", full_size)
    show.stream_timeline(lesson["solve_hopefully"])
    assert sizes == []
    show.stream_timeline(lesson["solve_in_a_stream"])
    assert sizes == ["pinned"]
    assert "Measured here, on your Test GPU, the whole call takes" in caption_of(shown)


def test_a_kernel_is_refused(lesson):
    with pytest.raises(GpukitError, match="a plain function"):
        show.stream_timeline(lesson["kepler"])


def test_events_and_the_default_stream_hold_work_back():
    def upload(stream):
        return {"from": {}, "to": {}, "stream": stream}

    def launch(stream):
        return {"launch": {}, "stream": stream}

    calls = [
        upload(1),
        {"record": 9, "stream": 1},
        upload(1),
        {"follow": 9, "stream": 2},
        launch(2),
        launch(0),
        upload(3),
    ]
    spans = played(calls, lambda call: Cost(0, 1))
    assert [span.start for span in spans if span.worker != "Python"] == [0, 1, 1, 2, 3]
