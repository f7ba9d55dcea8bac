"""What `predict` promises of any kernel. test_accuracy.py holds its times to a GPU's."""

import numpy as np
import pytest

from gpukit import GpukitError, KernelError, predict, ptx, trace
from gpukit import tile as ct
from gpukit.engine import twin as cuda

N = 2**22
F = np.float32


def floats(*shape):
    return np.ones(shape, F)


@cuda.jit
def add(a, b, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] + b[i]


def add_of(size, threads=256, **options):
    return predict(add, -(-size // threads), threads, *np.zeros((3, size), F), **options)


def test_the_counters_are_those_of_the_whole_launch():
    arrays = floats(3, 10_001)
    assert predict(add, 79, 128, *arrays).counters == trace(add, 79, 128, *arrays).counters


@cuda.jit
def onto_two_cells(gap, out):
    cuda.atomic.add(out, cuda.grid(1) // 32 % 2 * gap, F(1))


@pytest.mark.parametrize(("gap", "share"), [(1, 1), (8, 1), (16, 0.5)])
def test_atomics_within_64_bytes_stand_in_one_queue(gap, share):
    one, two = (predict(onto_two_cells, 1024, 256, each, floats(32)).limits["atomics"] for each in (0, gap))
    assert two == pytest.approx(share * one, rel=0.01)


def test_a_large_sum_is_held_to_the_speed_of_memory_and_each_line_has_its_share():
    prediction = add_of(2**26)
    assert prediction.limiter == "memory bandwidth"
    assert 1 < prediction.seconds / (12 * 2**26 / 3.35e12) < 1.4
    first = add.py_func.__code__.co_firstlineno
    assert prediction.line_shares[first + 4] > 0.75
    assert 0.8 < sum(prediction.line_shares.values()) < 1
    assert (prediction.roofline.flops, prediction.roofline.intensity) == (2**26, pytest.approx(1 / 12, rel=0.01))


def test_only_the_data_sheet_sets_gpus_apart_and_an_unchecked_one_says_so():
    h100, h200, t4 = (add_of(2**26, gpu=gpu) for gpu in ("H100", "H200", "T4"))
    assert h200.seconds < h100.seconds < t4.seconds / 5
    assert t4.seconds == h100.what_if(gpu="T4").seconds
    assert t4.typical_error is None and "never checked" in str(t4)
    assert "typically within" in str(h100) and "typically within" in str(h200)


def test_a_grid_too_large_for_the_engine_is_sampled_with_no_more_blocks_than_a_small_one():
    @cuda.jit
    def spin(out):
        if cuda.grid(1) == 0:
            out[0] = 1

    small, huge = (predict(spin, blocks, 1024, floats(1)) for blocks in (2**10, 2**30))
    assert huge.counters["branches"] == 32 * 2**30
    assert len(huge._sample.blocks) <= len(small._sample.blocks)


def test_a_grid_in_which_most_blocks_have_nothing_to_do():
    a, b, out = floats(3, 1000)
    assert predict(add, 10**5, 256, a, b, out).limiter == "block starts"


def test_no_argument_changes_and_a_block_reads_back_what_it_wrote():
    @cuda.jit
    def count_down(x, alias, total):
        i = cuda.grid(1)
        x[i] = 3
        for _ in range(alias[i]):
            cuda.atomic.add(total, 0, 1)

    x, total = cuda.device_array(4096, np.int32), np.zeros(1, np.int32)
    total.flags.writeable = False
    before = x.copy_to_host()
    assert predict(count_down, 64, 64, x, x, total).counters["global_atomics"] == 3 * 4096
    assert (x.copy_to_host() == before).all() and total[0] == 0
    assert trace(add, 1, 32, x, x, np.zeros(32)).fault.kind == "uninitialized"


def unguarded(x, out):
    out[cuda.grid(1)] = x[cuda.grid(1)]


def one_cell(x, out):
    out[cuda.threadIdx.x] = cuda.blockIdx.x


def no_barrier(x, out):
    cells = cuda.shared.array(256, F)
    cells[cuda.threadIdx.x] = 1
    cuda.atomic.add(out, 0, cells[255 - cuda.threadIdx.x])


def first_block_only(x, out):
    if cuda.blockIdx.x == 0:
        out[0] = x[x.size]


@pytest.mark.parametrize(
    ("function", "kind"),
    [(unguarded, "out-of-bounds"), (one_cell, "race"), (no_barrier, "race"), (first_block_only, "out-of-bounds")],
)
def test_a_fault_in_a_sampled_block_is_raised(function, kind):
    with pytest.raises(KernelError) as raised:
        predict(cuda.jit(function), N // 256, 256, floats(N - 1), floats(N - 1))
    assert raised.value.kind == kind


def test_blocks_that_are_sampled_out_of_order_do_not_race_in_shared_memory():
    @cuda.jit
    def reverse(out):
        cells = cuda.shared.array(32, F)
        cells[cuda.threadIdx.x] = 1
        cuda.syncwarp()
        out[cuda.grid(1)] = cells[31 - cuda.threadIdx.x]

    assert predict(reverse, 1000, 32, floats(32_000)).counters["shared_load_requests"] == 1000


def grid_sync(state):
    cuda.cg.this_grid().sync()


def lock(state):
    if cuda.threadIdx.x == 0:
        while cuda.atomic.cas(state, 0, 0, 1) != 0:
            pass
        cuda.atomic.exch(state, 0, 0)


def wait_for_the_block_before(state):
    if cuda.threadIdx.x == 0:
        while cuda.atomic.add(state, 0, 0) < cuda.blockIdx.x:
            pass
        cuda.atomic.add(state, 0, 1)


def work_queue(state):
    job = cuda.atomic.add(state, 0, 1)
    while job < 10_000:
        job = cuda.atomic.add(state, 0, 1)


def work_queue_in_a_for_loop(state):
    for _ in range(10**6):
        if cuda.atomic.add(state, 0, 1) >= 10_000:
            break


def work_queue_through_shared_memory(state):
    job = cuda.shared.array(1, np.int32)
    while True:
        if cuda.threadIdx.x == 0:
            job[0] = cuda.atomic.add(state, 0, 1)
        cuda.syncthreads()
        if job[0] >= 10_000:
            return
        cuda.syncthreads()


def lock_with_a_flag(state):
    done = False
    while not done:
        if cuda.atomic.cas(state, 0, 0, 1) == 0:
            cuda.atomic.exch(state, 0, 0)
            done = True


def plain_flag(state):
    if cuda.threadIdx.x == 0:
        while state[0] < cuda.blockIdx.x:
            pass
        state[0] = cuda.blockIdx.x + 1


@pytest.mark.parametrize(
    "function",
    [
        *(grid_sync, lock, lock_with_a_flag, wait_for_the_block_before, plain_flag),
        *(work_queue, work_queue_in_a_for_loop, work_queue_through_shared_memory),
    ],
)
def test_blocks_that_wait_for_each_other_are_refused_with_the_line(function):
    with pytest.raises(GpukitError, match=r"cannot be predicted .* line \d+") as raised:
        predict(cuda.jit(function), 64, 32, np.zeros(1, np.int32))
    assert not isinstance(raised.value, KernelError)


def test_probing_a_hash_table_waits_for_nobody():
    @cuda.jit
    def insert(table):
        slot = cuda.grid(1) * 7 % table.size
        while cuda.atomic.cas(table, slot, 0, 1) != 0:
            slot = (slot + 1) % table.size

    assert predict(insert, 1024, 64, np.zeros(2**18, np.int32)).counters["global_atomics"] == 2**16


def test_taking_places_in_a_list_waits_for_nobody():
    @cuda.jit
    def compact(x, count, out):
        i = cuda.grid(1)
        while i < x.size:
            place = cuda.atomic.add(count, 0, 1)
            if place < out.size:
                out[place] = x[i]
            i += cuda.gridsize(1)

    prediction = predict(compact, 64, 64, floats(2**16), np.zeros(1, np.int32), floats(2**16))
    assert prediction.counters["global_atomics"] == 2**16


@cuda.jit
def last_block_adds_up(parts, tickets, out):
    if cuda.threadIdx.x == 0:
        parts[cuda.blockIdx.x] = 1
        cuda.threadfence()
        if cuda.atomic.add(tickets, 0, 1) == cuda.gridDim.x - 1:
            for part in parts:
                out[0] += part


def test_every_block_runs_where_a_fence_hands_work_on():
    def of(blocks):
        return predict(last_block_adds_up, blocks, 32, floats(blocks), np.zeros(1, np.int32), floats(1))

    assert of(300).counters["float32_operations"] == 300
    with pytest.raises(GpukitError, match="has a fence"):
        of(10**6)


@cuda.jit
def count_to(lengths, out):
    total = F(0)
    for _ in range(lengths[cuda.blockIdx.x]):
        total = total * F(0.5) + F(1)
    out[cuda.grid(1)] = total


@pytest.mark.parametrize(
    "lengths",
    [np.arange(4000) // 10, np.random.default_rng(0).integers(0, 200, 4000), np.where(np.arange(4000) < 200, 400, 0)],
    ids=["a triangle", "at random", "only the first blocks"],
)
def test_work_that_depends_on_the_data_is_sampled_widely(lengths):
    counters = predict(count_to, 4000, 32, lengths, floats(4000 * 32)).counters
    assert counters["float32_operations"] == pytest.approx(64 * lengths.sum(), rel=0.15)


def test_fewer_resident_warps_hide_less_latency():
    prediction = add_of(2**24)
    for starved in (prediction.what_if(registers=255), prediction.what_if(shared_bytes=200_000)):
        assert (starved.occupancy.fraction, starved.limiter) == (1 / 8, "latency")
        assert starved.seconds > 3 * prediction.seconds
        assert "occupancy" in starved.advice.text
    with pytest.raises(GpukitError, match="cannot start on the T4"):
        prediction.what_if(gpu="T4", shared_bytes=100_000)


def strided(x, out):
    i = cuda.grid(1)
    out[i] = x[i % 2048 * 2048 + i // 2048]


def same_bank(x, out):
    cells, total = cuda.shared.array((256, 32), F), F(0)
    for k in range(32):
        cells[cuda.threadIdx.x, k] = k
    cuda.syncthreads()
    for k in range(32):
        total += cells[255 - cuda.threadIdx.x, k]
    out[cuda.grid(1)] = total


def one_counter(x, out):
    cuda.atomic.add(out, 0, x[cuda.grid(1)])


def doubles(x, out):
    value = x[cuda.grid(1)]
    for _ in range(20):
        scaled = value * 1.1
        value = F(scaled**0.3)
    out[cuda.grid(1)] = value


def divided(x, out):
    i = cuda.grid(1)
    for _ in ptx.unroll(6):
        i = i // x.size + i
    out[cuda.grid(1)] = i


def indexed_by_data(x, out):
    counts = cuda.local.array(32, F)
    for k in range(32):
        counts[k] = 0
    for k in range(32):
        counts[(int(x[cuda.grid(1)]) + k * cuda.threadIdx.x) % 32] += F(1)
    out[cuda.grid(1)] = counts[3]


TABLE = np.arange(256, dtype=F)


def looked_up(x, out):
    out[cuda.grid(1)] = cuda.const.array_like(TABLE)[cuda.threadIdx.x]


@pytest.mark.parametrize(
    ("function", "limiter", "advice", "text"),
    [
        (strided, "L2 bandwidth", "Coalesce", "out[i] = x["),
        (same_bank, "L1 and shared memory", "bank conflict", "cells["),
        (one_counter, "atomics", "atomics on line", "cuda.atomic"),
        (doubles, "float64 arithmetic", "float64", "* 1.1"),
        (divided, "integer arithmetic", "divides", "//"),
        (indexed_by_data, "L2 bandwidth", "`counts` lies in local memory", "counts["),
        (looked_up, "L1 and shared memory", "32 different places in constant memory", "TABLE"),
    ],
)
def test_a_slow_kernel_is_told_its_limit_and_its_cure(function, limiter, advice, text):
    prediction = predict(cuda.jit(function), N // 256, 256, floats(N), floats(N))
    assert prediction.limiter == limiter
    assert advice in prediction.advice.text and text in prediction.advice.line.text
    assert prediction.advice.gain > 1.5


def test_a_kernel_that_does_nothing_takes_the_time_of_a_launch():
    @cuda.jit
    def stub(): ...

    prediction = predict(stub, 1, 1)
    assert (prediction.limiter, prediction.seconds) == ("launch overhead", pytest.approx(2e-6, rel=0.25))
    assert prediction.roofline.flops == 0 and prediction.advice.gain == 1


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: add_of(64, gpu="H1000"), GpukitError, "no data sheet for 'H1000'"),
        (lambda: predict(add, 1, 2048, *floats(3, 8)), KernelError, "allows 1,024"),
        (lambda: predict(add, 1, 32, floats(8)), KernelError, "3 arguments"),
        (lambda: predict(add.py_func, 1, 32), TypeError, "not a kernel"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


@ct.kernel
def double(x, out, tile: ct.Constant[int]):
    ct.store(out, (ct.bid(0),), 2 * ct.load(x, (ct.bid(0),), (tile,)))


def test_a_tile_kernel_has_counts_and_a_roofline_but_no_time():
    x, out = floats(2**20), floats(2**20)
    prediction = predict(double, (2**10,), None, x, out, 2**10)
    assert (prediction.seconds, prediction.limiter) == (None, "memory bandwidth")
    assert (prediction.counters["tile_loads"], prediction.roofline.intensity) == (2**10, 1 / 8)
    assert (out == 1).all()
    with pytest.raises(GpukitError, match="no block size"):
        predict(double, (4,), 32, x, out, 4)


def test_a_launch_that_cannot_start_quotes_the_caller():
    with pytest.raises(KernelError, match=r"allows 1,024(?s:.*)predict\(add, 1, 2048, "):
        predict(add, 1, 2048, *floats(3, 8))
