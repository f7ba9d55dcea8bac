import numpy as np
import pytest
from lesson_code import run_cell
from pictures import FIGURE, bars_of, caption_of, changed, drawn, names_in

from gpukit import Case, Exercise, GpukitError, Output, backend, check, ptx, show
from gpukit.course.attention.your_own_kernel import _sky
from gpukit.course.attention.your_own_kernel._versions import run_version
from gpukit.course.attention.your_own_kernel.exercises import FAULTS
from gpukit.engine import fingerprint

ARRAYS = ("stars", "probes", "out")
ROW_PEAKS = """
@cuda.jit
def row_peaks(x, out):
    row = cuda.grid(1)
    if row < len(x):
        peak = np.float32(-np.inf)
        for col in range(x.shape[1]):
            peak = max(peak, x[row, col])
        out[row] = peak
"""
CHANGES = [
    ("-np.inf", "0"),
    ("x.shape[1]", "x.shape[0]"),
    ("cuda.grid(1)", "cuda.threadIdx.x"),
    ("row < len(x)", "True"),
    ("x.shape[1]", "x.shape[1] - 1"),
    ("x.shape[1]", "(x.shape[1] + 3) // 4 * 4"),
    ("-np.inf", "-1e6"),
]


@pytest.fixture
def names():
    return names_in("your_own_kernel")


def defined(names, source, name):
    return run_cell(source, dict(names))[name]


def passes(kernel, x):
    case = Case(x, Output(x.max(axis=1)), grid=-(-len(x) // 32), block=32)
    return bool(check(kernel, exercise=Exercise("row_peaks", lambda rng: [case])))


@pytest.mark.parametrize(("fault", "change"), list(zip(FAULTS, CHANGES, strict=True)))
def test_a_matrix_is_said_to_show_a_fault_exactly_if_that_kernel_fails_on_it(names, fault, change):
    kernel = defined(names, ROW_PEAKS.replace(*change), "row_peaks")
    rising = np.arange(1, 41, dtype=np.float32)
    matrices = [np.tile(rising[31::-1], (32, 1)), np.tile(rising, (32, 1)), np.tile(-1e7 * rising[:3], (33, 1))]
    found = [not passes(kernel, x) for x in matrices]
    assert found == [FAULTS[fault](x, 32) for x in matrices]
    assert set(found) == {True, False}


def test_the_opening_kernel_passes_the_easy_test_and_needs_all_three_mends(names):
    assert passes(names["row_peaks"], names["x"])
    for source in (ROW_PEAKS, *(ROW_PEAKS.replace(*change) for change in CHANGES[:3])):
        kernel = defined(names, source, "row_peaks")
        assert all(passes(kernel, x) for x in names["awkward_inputs"](32)) == (source == ROW_PEAKS)


def test_the_notebook_has_the_kernel_that_the_budget_refers_to(names):
    assert fingerprint(names["probe_per_block"]) == fingerprint(_sky.probe_per_block)


def test_the_limiters_are_those_that_the_text_names(names):
    first, second = names["prediction"], _sky.reference()
    assert (first.limiter, second.limiter) == ("latency", "instruction issue")
    assert "Use more threads" in second.advice.text
    assert 200 < first.seconds / second.seconds < 1000


@pytest.mark.compiler
def test_the_solution_compiles_with_no_float64(names):
    listing = ptx.inspect(names["my_kernel"], *map(names.get, ARRAYS))
    assert ".f64" not in listing.ptx
    assert listing.stack_bytes == 0


def test_each_pair_has_the_block_that_the_launch_gives_it(names, shown):
    show.pairs_by_block(names["potentials"])
    figure, caption = drawn(shown)
    stars = 32 * np.arange(256)
    assert figure["data"][0]["customdata"] == (stars // 256 % 16 + 16 * np.arange(4)[:, None]).tolist()
    assert "64 blocks, of 256 threads" in caption


@pytest.mark.usefixtures("no_gpu")
def test_the_best_version_changes_with_the_shape(names, shown):
    show.versions(names["by_block"], names["potentials"])
    few, many = (bars_of(drawn(shown, probes=probes)[0]) for probes in (16, 256))
    assert few["by_block"][0] == pytest.approx(1e6 * _sky.reference().seconds)
    assert few["potentials"][0] < _sky.BUDGET / 1.5 * few["by_block"][0]
    assert many["potentials"][0] > 1.3 * many["by_block"][0]
    assert "shapes" not in drawn(shown)[0]["layout"], "The budget is for 16 probes."


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("return None", "launches no kernel yet"),
        ("return stars[len(stars)]", "stops with `IndexError`"),
        ("return run_on(my_kernel, (1, 1), 32, stars[:5], probes)", "its result is wrong"),
        ("return run_on(my_kernel, (1, 99), 32, stars[:5], probes)", "has a fault"),
    ],
)
@pytest.mark.parametrize("picture", [show.versions, show.pairs_by_block, show.slowest_launch])
def test_a_version_that_is_not_right_gets_no_chart(names, shown, picture, body, says):
    picture(defined(names, f"def mine(stars, probes):\n    {body}", "mine"))
    assert says in caption_of(shown)
    assert not any(FIGURE in each for each in shown if isinstance(each, dict))


def test_a_kernel_is_no_version(names):
    with pytest.raises(GpukitError, match="and not a kernel"):
        show.versions(names["my_kernel"])


def test_a_version_that_takes_tickets_is_not_repeated_on_a_gpu(names):
    inputs = _sky.sky(np.random.default_rng(0), 3, 2)
    ticketed = changed(names, "my_kernel", "cuda.atomic.add(out, p, total)", "out[p] += cuda.atomic.add(out, p, total)")
    assert run_version(names["potentials"], *inputs).is_repeatable
    assert not run_version(lambda *both: names["run_on"](ticketed, (1, 2), 32, *both), *inputs).is_repeatable


@pytest.mark.gpu
def test_versions_are_measured_on_a_gpu(names, shown):
    show.versions(names["by_block"], names["potentials"])
    figure, _ = drawn(shown)
    assert f"Measured here, on {backend.gpu().name}" in figure["layout"]["title"]["text"]
    assert figure["data"][-1]["y"] == ["by_block, measured", "potentials, measured"]
