"""The estimate of the compiled code, against what NVIDIA's compiler really makes."""

import re
from collections import Counter

import numpy as np
import pytest
from kernel_generator import BLOCK, BLOCKS, inputs, outputs, random_kernel
from kernel_text import define

from gpukit import cuda, predict, ptx
from gpukit.engine import sample, twin
from gpukit.hardware import data_sheet

F = np.float32


def add(x, m):
    i = cuda.grid(1)
    if i < x.size:
        x[i] = x[i] + m[0, i]


def loads_twice(x, m):
    i = cuda.grid(1)
    x[i] = m[0, i] * m[0, i] + m[0, i]


def reads_back(x, m):
    i = cuda.grid(1)
    x[i] = m[0, i]
    m[1, i] = x[i]


def short_loop(x, m):
    total = F(0)
    for k in range(16):
        total += m[k, cuda.grid(1)] * F(3)
    x[cuda.grid(1)] = total


def neighbours_in_shared_memory(x, m):
    tile, t = cuda.shared.array((64, 8), F), cuda.threadIdx.x
    for k in range(8):
        tile[t, k] = m[k, t]
    cuda.syncthreads()
    total = F(1)
    for k in range(8):
        total *= tile[63 - t, k]
    x[t] = total


def array_in_registers(x, m):
    values = cuda.local.array(8, F)
    for k in range(8):
        values[k] = m[k, cuda.grid(1)]
    x[cuda.grid(1)] = values[2] * values[5]


def array_in_memory(x, m):
    values = cuda.local.array(64, F)
    for k in range(64):
        values[k] = k
    x[cuda.grid(1)] = values[cuda.threadIdx.x]


def one_float64_product(x, m):
    x[cuda.grid(1)] = m[0, cuda.grid(1)] * 3.0


def float64_product_and_sum(x, m):
    x[cuda.grid(1)] = m[0, cuda.grid(1)] * 0.1 + 0.3


def guarded_window(x, m):
    col, row = cuda.grid(2)
    total = F(0)
    for i in range(3):
        for j in range(3):
            if 0 <= row + i - 1 < m.shape[0] and 0 <= col + j - 1 < m.shape[1]:
                total += m[row + i - 1, col + j - 1]
    x[col] = total


# The loads of global, shared and local memory, and the float64 instructions, that are left of each
LEFT = {
    add: (2, 0, 0, 0),
    loads_twice: (1, 0, 0, 0),
    reads_back: (1, 0, 0, 0),
    short_loop: (16, 0, 0, 0),
    neighbours_in_shared_memory: (8, 2, 0, 0),
    array_in_registers: (2, 0, 0, 0),
    array_in_memory: (0, 0, 1, 0),
    one_float64_product: (1, 0, 0, 0),
    float64_product_and_sum: (1, 0, 0, 1),
    guarded_window: (9, 0, 0, 0),
}
ARRAYS = np.ones(64, F), np.ones((16, 64), F)


def estimated(function):
    listing = sample(cuda.jit(function), 1, 64, *ARRAYS, shared_bytes=0, gpu=data_sheet("H100")).listing
    counts = Counter()
    for each in (each for stretch in listing.stretches for each in stretch.instructions):
        counts[each.kind] += each.count
    return counts


@pytest.mark.parametrize("function", LEFT)
def test_the_estimate_keeps_the_loads_and_float64_work_that_the_compiler_keeps(function):
    counts = estimated(function)
    assert tuple(counts[kind] for kind in ("load global", "load shared", "load local", "float64")) == LEFT[function]


@pytest.mark.compiler
@pytest.mark.parametrize("function", LEFT)
def test_the_compiler_agrees(function):
    sass = ptx.inspect(cuda.jit(function), *ARRAYS, compute_capability=(9, 0)).sass
    real = Counter(re.findall(r"/\*[0-9a-f]{4}\*/\s+(?:@\S+ )?(\w+)", sass))
    assert (real["LDG"], real["LDS"], real["LDL"], real["DFMA"] + real["DMUL"] + real["DADD"]) == LEFT[function]
    assert 0.5 < estimated(function).total() / (real.total() - real["NOP"]) < 2


def test_the_parts_of_one_condition_get_no_branch_each():
    assert estimated(guarded_window)["branch"] <= 9


def test_any_kernel_gets_a_listing_and_a_time():
    for kernel in map(random_kernel, range(0, 120, 2)):
        prediction = predict(twin.jit(define(kernel.text)[kernel.name]), BLOCKS, BLOCK, *inputs(), *outputs())
        assert 1e-6 < prediction.seconds < 1e-3, kernel.text
        assert prediction.advice.gain >= 1
