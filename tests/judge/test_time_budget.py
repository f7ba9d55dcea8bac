import json
import math
from dataclasses import replace

import numpy as np
import pytest

from gpukit import Budget, Case, Exercise, GpukitError, Output, cublas, cuda, predict
from gpukit.judge import capture, draw_cases, judge, question

SIZE, BLOCK = 2**17, 256


def raised(**options):
    @cuda.jit(**options)
    def power(x, out):
        i = cuda.grid(1)
        if i < out.size:
            value = x[i]
            for _ in range(8):
                value = value ** x[i]
            out[i] = value

    return power


EXACT, FAST = raised(), raised(fastmath=True)


def exercise(at_most, kind="kernel", gpu="H100"):
    def cases(rng):
        for size in (10, SIZE):
            x, grid = rng.uniform(0.5, 1, size).astype(np.float32), math.ceil(size / BLOCK)
            budgets = []
            if size == SIZE:
                reference = predict(EXACT, grid, BLOCK, x, x.copy(), gpu=gpu)
                budgets = [Budget("predicted_time", at_most=at_most, reference=reference)]
            out = Output(x ** (x**8), tolerance=1e-4)
            if kind == "host":
                yield Case(x, returns=out, budgets=budgets)
            else:
                yield Case(x, out, grid=grid, block=BLOCK, budgets=budgets)

    return Exercise("power", cases, kind=kind)


def verdict(answer, chosen):
    """Through JSON, as the grader's judge gets it."""
    return judge(chosen, json.loads(json.dumps(capture(question(chosen, 1), answer))), 1)


@pytest.mark.parametrize("gpu", ["H100", "T4"])
def test_the_reference_takes_exactly_its_own_time(gpu):
    passed = verdict(EXACT, exercise(1, gpu=gpu))
    assert passed
    assert f"on the {gpu}. That is 1 times the time of `power`" in passed.message
    assert verdict(EXACT, exercise(0.99, gpu=gpu)).status == "over-budget"


def test_a_slow_answer_is_told_its_limiter_and_advice_that_mends_it():
    slow = verdict(EXACT, exercise(0.7))
    assert "the budget is 0.7. It is limited by instruction issue" in slow.message
    assert [line.text for line in slow._source] == ["value = value ** x[i]"]
    assert "fastmath=True" in slow._cause
    assert verdict(FAST, exercise(0.7))


def test_launch_bounds_reach_the_judge():
    assert verdict(raised(launch_bounds=(BLOCK, 2)), exercise(1))
    assert "`launch_bounds` allows 64" in verdict(raised(launch_bounds=64), exercise(1)).message


def test_an_answer_that_skips_one_block_of_the_large_case_fails():
    @cuda.jit
    def skips(x, out):
        i = cuda.grid(1)
        if i < out.size:
            out[i] = x[i] if cuda.blockIdx.x == 77 else x[i] ** (x[i] ** np.float32(8))

    found = verdict(skips, exercise(1))
    assert (found.status, found.kind) == ("failed", "wrong-result")
    assert f"`out[{77 * BLOCK}]`" in found.message


def test_work_that_lies_outside_the_sample_earns_nothing():
    @cuda.jit
    def hides(x, out):
        if x[0] > 0 and cuda.blockIdx.x == min(77, cuda.gridDim.x - 1):
            for i in range(cuda.threadIdx.x, out.size, BLOCK):
                out[i] = x[i] ** (x[i] ** np.float32(8))

    found = verdict(hides, exercise(1))
    assert found.status == "over-budget", found
    assert "times the work that a sample of its blocks suggests" in found.message


def on_host(kernel, block=BLOCK, times=1):
    def power(x):
        on_device, out = cuda.to_device(x), cuda.device_array_like(x)
        for _ in range(times):
            kernel[math.ceil(x.size / block), block](on_device, out)
        return out.copy_to_host()

    return power


def test_host_code_is_timed_on_its_own_launches_and_options():
    assert verdict(on_host(FAST), exercise(0.7, "host"))
    assert verdict(on_host(FAST, block=8), exercise(0.7, "host")).status == "over-budget"
    twice = verdict(on_host(EXACT, times=2), exercise(1.5, "host"))
    assert "That is 2 times" in twice.message
    assert "Its slowest launch, of `power`, is limited by" in twice.message


@cuda.jit
def from_a_queue(x, out, taken):
    while (first := cuda.atomic.add(taken, 0, 64)) < out.size:
        for i in range(first, min(first + 64, out.size)):
            out[i] = x[i] ** (x[i] ** np.float32(8))


def with_a_queue(x):
    out = cuda.device_array_like(x)
    from_a_queue[4, 32](cuda.to_device(x), out, cuda.to_device(np.zeros(1, np.int32)))
    return out.copy_to_host()


def with_cublas(x):
    a, b, c = (cuda.to_device(np.ones((1, 1), np.float32)) for _ in range(3))
    cublas.sgemm("N", "N", 1, 1, 1, 1, a, 1, b, 1, 0, c, 1)
    return on_host(FAST)(x)


@pytest.mark.parametrize(("answer", "why"), [(with_a_queue, "work queues"), (with_cublas, "calls cuBLAS")])
def test_an_answer_that_cannot_be_predicted_is_told_why(answer, why):
    found = verdict(answer, exercise(100, "host"))
    assert found.status == "over-budget"
    assert "cannot be predicted" in found.message
    assert why in found.message


@cuda.jit
def all_alone(x, out):
    for i in range(out.size):
        for _ in range(1 + out.size // 1000):
            out[i] = x[i] ** (x[i] ** np.float32(8))


def test_host_code_whose_one_block_outlasts_the_judge_is_slow_and_not_endless():
    def alone(x):
        out = cuda.device_array_like(x)
        all_alone[1, 1](cuda.to_device(x), out)
        return out.copy_to_host()

    timed_first = exercise(1, "host")
    found = verdict(alone, replace(timed_first, cases=lambda rng: [*timed_first.cases(rng)] * 2))
    assert found.status == "over-budget"
    assert "runs for so long that it was stopped" in found.message


def timed(at_most=1):
    return Budget("predicted_time", at_most=at_most, reference=predict(EXACT, 1, 1, np.ones(1), np.ones(1)))


def drawn(kind, *budgets, size=1):
    cases = [Case(np.zeros(size), Output([1]), grid=1, block=1, returns=1, budgets=each) for each in budgets]
    return draw_cases(Exercise("a", lambda rng: cases, kind=kind), 0)


@pytest.mark.parametrize(
    ("misuse", "says"),
    [
        (lambda: Budget("predicted_time", at_most=1), "reference=predict"),
        (lambda: Budget("predicted_time", at_most=1, reference=EXACT), "reference=predict"),
        (lambda: Budget("barriers", at_most=1, reference=timed().reference), "Only a budget on"),
        (lambda: timed(0), "above 0"),
        (lambda: drawn("kernel", [timed()]), "a small case before"),
        (lambda: drawn("kernel", [], [timed(), timed()]), "several time budgets"),
        (lambda: drawn("host", [], [timed()], size=2**22), "more than 16 MiB"),
        (lambda: drawn("tile", [], [timed()]), "'tile' never has.* 'kernel' or 'host'"),
        (lambda: drawn("kernel", [Budget("bytes_to_device", at_most=0)]), "'bytes_to_device'.* the kind 'host'"),
        (lambda: drawn("kernel", [Budget("tile_loads", at_most=0)]), "'kernel' never has"),
        (lambda: drawn("tile", [Budget("barriers", at_most=0)]), "'tile' never has"),
        (lambda: drawn("function", [Budget("launches", at_most=0)]), "'function' never has"),
    ],
)
def test_a_budget_that_cannot_work_is_refused(misuse, says):
    with pytest.raises(GpukitError, match=says):
        misuse()
