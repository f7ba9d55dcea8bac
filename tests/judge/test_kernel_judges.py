"""What the judges of kernels find beyond a first result: the opposite order of threads, and how far off a value is."""

import numpy as np
import pytest

from gpukit import Case, Exercise, GpukitError, Output, check, cuda
from gpukit import tile as ct


def judged(kernel, *arguments, kind="kernel", **launch):
    return check(kernel, exercise=Exercise("answer", lambda _: [Case(*arguments, **launch)], kind=kind))


@cuda.jit
def numbered_by_arrival(out):
    count = cuda.shared.array(1, np.int32)
    if cuda.threadIdx.x == 0:
        count[0] = 0
    cuda.syncthreads()
    out[cuda.threadIdx.x] = cuda.atomic.add(count, 0, 1)


@cuda.jit
def placed_by_arrival(out):
    count = cuda.shared.array(1, np.int32)
    if cuda.threadIdx.x == 0:
        count[0] = 0
    cuda.syncthreads()
    place = cuda.atomic.add(count, 0, 1)
    out[place] = place


def test_a_kernel_that_is_right_in_one_order_of_threads_fails():
    verdict = judged(numbered_by_arrival, Output(np.arange(64, dtype=np.int32)), grid=1, block=64)
    assert (verdict.status, verdict.kind) == ("failed", "wrong-result")
    assert "the opposite order fails. `out[0]` is 63, and should be 0. Thread 0 wrote it" in verdict.message


def test_a_kernel_that_is_right_in_both_orders_passes():
    assert judged(placed_by_arrival, Output(np.arange(64, dtype=np.int32)), grid=1, block=64)


def test_a_tile_kernel_that_is_right_in_one_order_of_blocks_fails():
    @ct.kernel
    def last_to_arrive(out):
        places = ct.zeros((1,), ct.int32)
        ct.atomic_xchg(out, places, places + ct.bid(0))

    verdict = judged(last_to_arrive, Output(np.array([3], np.int32)), kind="tile", grid=4)
    assert "the opposite order fails. `out[0]` is 0, and should be 3" in verdict.message


@cuda.jit
def copy(x, out):
    out[0] = x[0]


@pytest.mark.parametrize(
    ("given", "expected", "tolerance", "ending"),
    [
        (1.25, 1, 0.125, "is 1.25, and should be 1: it is off by 0.25, and the tolerance is 0.125."),
        (1 + 2**-23, 1, 0, "is 1, and should be 1: it is off by 1.19e-07, and must be exact."),
        (2, 1, 0, "is 2, and should be 1."),
        (np.nan, 1, 0.125, "is nan, and should be 1."),
        (1, np.inf, np.inf, "is 1, and should be inf."),
    ],
)
def test_a_miss_of_precision_shows_the_tolerance(given, expected, tolerance, ending):
    out = Output(np.array([expected], np.float32), tolerance=tolerance)
    assert f"`out[0]` {ending}" in judged(copy, np.array([given], np.float32), out, grid=1, block=1).message


@cuda.jit
def count_in_first(out):
    cuda.atomic.add(out, 0, 1)


@ct.kernel
def count_in_first_by_tiles(out):
    places = ct.zeros((1,), ct.int32)
    ct.atomic_add(out, places, places + 1)


@pytest.mark.parametrize(
    ("kernel", "launch"), [(count_in_first, {"block": 1}), (count_in_first_by_tiles, {"kind": "tile"})]
)
def test_an_output_can_have_initial_values(kernel, launch):
    def verdict(expected, initial):
        return judged(kernel, Output(np.array(expected, np.int32), initial=initial), grid=3, **launch)

    assert verdict([3, 0], 0)
    assert verdict([8, 7], [5, 7])
    assert verdict([3, 1], 0).message.endswith("`out[1]` is 0, and should be 1.")
    with pytest.raises(GpukitError, match=r"have the shape \(2,\), not \(3,\)"):
        verdict([3, 0], [0, 0, 0])
