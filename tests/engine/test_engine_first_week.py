"""The habits of Python and NumPy that fail in a kernel or on a device array: each is told what to write."""

import re
import time
from collections import namedtuple

import numpy as np
import pytest
from kernel_text import define, function_text
from real_compiler import numba_type

from gpukit import KernelError, KernelWarning, trace
from gpukit.engine import Executable, capture_kernel
from gpukit.engine._host import twin as cuda

GLOBALS = {"TILE": 8, "time": time, "Point": namedtuple("Point", "x y z")}

# What numba refuses to compile, and the hint that the engine names
REFUSED = {
    "out[i] = m.sum(axis=1)[i]": "pick the row or column first",
    "out[i] = np.dot(a, a)": "Add up the products in a loop",
    "out[i] = m[i] @ a": "Add up the products in a loop",
    "out[i] = np.clip(a[i], 0, 1)": "`min(max(x, low), high)`",
    "out[i] = np.where(a[i] > 0, a[i], 0)": "`x if condition else y`",
    "out[i] = np.linalg.norm(a)": "Loop over the elements",
    "out[i] = np.cumsum(a)[i]": "nothing that makes an array",
    "t = np.pad(m, 1)": "nothing that makes an array",
    "t = np.zeros(3)": "`cuda.local.array(size, dtype)`",
    "a.sort()": "Loop over its elements",
    "a.append(1)": "size is fixed",
    "print('i is ' + str(i))": "one by one",
    "print('i is %d' % i)": "one by one",
    "print('i is {}'.format(i))": "one by one",
    "print(i, end=' ')": "takes no keywords",
    "print(a)": "Print one element",
    "j = cuda.blockIdx.x * cuda.blockDim": "`cuda.blockDim.x`",
    "j = cuda.threadIdx + cuda.blockIdx": "`cuda.threadIdx.x`",
    "if cuda.threadIdx == 0: pass": "`cuda.threadIdx.x`",
    "if cuda.threadIdx > 0: pass": "`>` does not take `cuda.threadIdx` and an int64",
    "if cuda.threadIdx: pass": "`cuda.threadIdx.x`",
    "out[i] = cuda.threadIdx": "`cuda.threadIdx.x`",
    "x, y, z = cuda.threadIdx": "`cuda.threadIdx.x`",
    "for k in cuda.blockDim: pass": "`range(cuda.blockDim.x)`",
    "j = len(cuda.blockDim)": "`cuda.blockDim.x`",
    "cuda.local.array((2, 2, 2), float32)[cuda.threadIdx] = 1": "add `.x`",
    "j = cuda.threadIdx()": "with no brackets",
    "j = cuda.threadIdx.X": "It has `.x`, `.y` and `.z`",
    "j = threadIdx.x": "Did you mean `cuda.threadIdx`?",
    "__syncthreads()": "Did you mean `cuda.syncthreads`?",
    "j = cuda.grid()": "`cuda.grid(1)`",
    "j = cuda.grid[1]": "`cuda.grid(1)`",
    "j = cuda.grid.x": "`cuda.grid(1)`",
    "out[cuda.grid] = 1": "`cuda.grid(1)`",
    "j = cuda.grid(n)": "written as 1, 2 or 3",
    "j = cuda.grid(1).x": "already one number",
    "x, y = cuda.grid(1)": "`cuda.grid(2)` gives 2",
    "if i < a.shape: pass": "`a.shape[0]`",
    "if i < a.shape(0): pass": "square brackets",
    "if i < a.shape[1]: pass": "one for each dimension",
    "if i < a.size(): pass": "Drop the brackets",
    "if i < a.length: pass": "`.size`",
    "for k in range(a): pass": "`range(a.size)`",
    "out[math.floor(i / 2)] = 1": "as do `math.floor`",
    "out[a[i]] = 1": "an array of integers",
    "out[i] = m[i]": "`a[row, col]`",
    "out[i] = n[i]": "if it should be an array",
    "out[i] = a[i] ^ 2": "`x ** 2`",
    "if a[i] > 0 & a[i] < 4: pass": "Join conditions with `and`",
    "out[i] = a[i].astype(int32)": "`np.float32(x)`",
    "out[i] = sqrt(a[i])": "`math.sqrt`",
    "out[i] = math.abs(a[i])": "Python's own `abs`",
    "out[i] = math.log(a[i], 2)": "`math.log(x) / math.log(base)`",
    "total = 0; out[i] = totl": "Did you mean `total`?",
    "out[i] = shared[i]": "Check its spelling",
    "t = time.time()": "`cuda.event()`",
    "out[i] = a.copy_to_host()[i]": "The host makes the copies",
    "s = cuda.shared.array(n, float32)": "known only when it runs",
    "s = cuda.shared.array(TILE + 1, float32)": "`TILE + 1` outside the kernel",
    "s = cuda.shared.array(8.0, float32)": "must be an integer",
    "s = cuda.shared.array(8)": "Give a shape and a type",
    "s = cuda.shared.array(8, 8, float32)": "a shape is one tuple",
    "s = cuda.shared(8, float32)": "`cuda.shared.array(size, dtype)`",
    "cuda.sync()": "`cuda.syncthreads()`",
    "cuda.synchronize()": "`cuda.syncthreads()`",
    "cuda.atomic.add(out[0], 0, 1)": "the array and the index apart",
    "cuda.atomic.add(m, i, i, 1)": "`cuda.atomic.add(a, (row, col), 1)`",
    "exit()": "`return`",
}
# What numba compiles without a word, and the engine's warning
IDLE = {
    "cuda.syncthreads": "Write `cuda.syncthreads()`",
    "out[i] == a[i]": "To assign, write `=`",
    "out = a[i] * 2": "Write `out[i] = ...`",
}


def arguments():
    a = np.arange(8, dtype=np.float32)
    return {"a": a, "m": np.ones((8, 8), np.float32), "out": np.zeros(8, np.float32), "n": 8}


def launch(*body, threads=8, given=(), **names):
    """The body starts on line 3. Returns `out`."""
    values = arguments() | dict(given)
    text = function_text("kernel", values, ["i = cuda.grid(1)", *body])
    cuda.jit(define(text, **GLOBALS, **names)["kernel"])[1, threads](*values.values())
    return values["out"]


@pytest.mark.parametrize(("line", "hint"), REFUSED.items())
def test_a_refusal_names_its_line_and_its_cure(line, hint):
    with pytest.raises(KernelError, match=re.escape(hint)) as caught:
        launch(line)
    assert (caught.value.kind, caught.value.lines, caught.value._fault.is_engine_limit) == ("compile-error", [3], False)


@pytest.mark.compiler
def test_numba_refuses_and_takes_the_same_lines():
    def compiles(line):
        return numba_type(arguments(), ["result = i = cuda.grid(1)", line], **GLOBALS) is not None

    assert [line for line in REFUSED | IDLE if compiles(line)] == list(IDLE)


@pytest.mark.parametrize(("line", "hint"), IDLE.items())
def test_a_line_that_does_nothing_gets_a_warning(line, hint):
    with pytest.warns(KernelWarning, match=f"On line 3, .*{re.escape(hint)}"):
        assert not launch(line).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "body",
    [
        ["out = out[i:]", "out[0] = 1"],
        ["out = out[i:]; out[0] = 1"],
        ["for k in range(2):", "    out[i] = 1", "    out = m[0]"],
        ["row = m[i]", "row = m[0]", "out[i] = 1"],
        ["'A docstring.'", "...", "out[i] = Point(1, 2, 3)[0]"],
    ],
)
def test_a_line_that_does_something_gets_none(body):
    assert launch(*body).tolist() == [1] * 8


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("body", "said"),
    [
        (["if i <= 8: out[i] = 1"], "the `if` on line 3 lets too many threads through: the last element is `out[7]`"),
        (["if i > 8: return", "out[i] = 1"], "the `if` on line 3 lets too many"),
        (
            ["if i < 8:", "    if n: m[i, i + 1] = 1"],
            "line 3 lets too many threads through: the last element is `m[7, 7]`",
        ),
        (["if i < 8: pass", "out[i] = 1"], "wrong, or this thread needs a guard"),
        (["if n == 8: out[i] = 1"], "wrong, or this thread needs a guard"),
        (["m[:1][i, 0] = 1"], "the wrong way round?"),
        (["if i < 8:", "    for k in range(9): m[i, k] = 1"], "The loop on line 4 goes too far."),
        (["for k in range(2):", "    for j in range(9): x = m[k, j]"], "The loop on line 4 goes too far."),
        (["for k in range(i, 99, 9): out[k] = 1"], "on line 3 goes too far, or this thread needs a guard"),
        (["for k in range(2):", "    if i < 9: x = a[i + k]"], "the `if` on line 4 lets too many"),
        (["if i < 8: out[i] = a[n]"], "Either the index is wrong, or this thread"),
        (["m[:] = m"], "Let each thread copy one element"),
        (["out[0] = cuda.atomic.add(out, 0, 1)"], "do not assign that to the array"),
        (
            ["s = cuda.shared.array(9, float32)", "s[i] = i", "cuda.syncthreads", "out[0] = s[8 - i]"],
            "The `cuda.syncthreads` on line 5 is never called",
        ),
    ],
)
def test_a_fault_has_the_cure_that_fits_the_code(body, said):
    with pytest.raises(KernelError, match=re.escape(said)):
        launch(*body, threads=9)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (
            ["out[i] = i", "x = out[63 - i]"],
            r"reads it on line 4, but thread \d+ may not have written it yet, on line 3",
        ),
        (["x = out[63 - i]", "out[i] = i"], "overwrites it on line 4"),
        (
            ["for k in range(2):", "    out[i] = k", "    cuda.syncthreads()", "    x = out[63 - i]"],
            "overwrites it on line 4",
        ),
    ],
)
def test_a_read_that_is_too_early_is_told_apart_from_a_write_that_is(body, said):
    with pytest.raises(KernelError, match=said):
        launch(*body, threads=64, given={"out": np.zeros(64)})


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (["put(out, 0 * i)", "put(a, i + 1)"], "On line 3 of `put` (reached from line 4 of the kernel), thread 7"),
        (["x = 1", "twice(out, i + 1)"], "On line 3 of `put` (reached from line 4 of the kernel), thread 7"),
        (["put(out, i / 2)"], "In `put` (reached from line 3 of the kernel): An index"),
        (["put(out, i)", "out[i + 1] = 1"], "On line 4, thread 7"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_fault_in_a_device_function_names_the_call(body, said):
    text = "@cuda.jit\ndef put(a, k):\n    a[k] = 1\n@cuda.jit\ndef twice(a, k):\n    put(a, k)\n    put(a, k)\n"
    scope = define(text)
    with pytest.raises(KernelError, match=re.escape(said)):
        launch(*body, put=scope["put"], twice=scope["twice"])


def test_a_race_between_device_functions_places_the_barrier_in_the_kernel():
    scope = define("@cuda.jit\ndef get(a, k):\n    return a[k]\n@cuda.jit\ndef put(a, k):\n    a[k] = k\n")
    with pytest.raises(KernelError, match=r"line 3 of `get`.* line 6 of `put`.* between lines 3 and 5 of the kernel"):
        launch("put(out, i)", "x = 0", "x = get(out, 7 - i)", put=scope["put"], get=scope["get"])


def test_a_shuffle_from_a_lane_that_has_left_gives_0_and_a_warning():
    with pytest.warns(KernelWarning) as warned:
        out = launch("if i >= 8: return", "out[i] = cuda.shfl_down_sync(-1, a[i], 4)", threads=32)
    np.testing.assert_equal(out, [4, 5, 6, 7, 0, 0, 0, 0])
    assert ["undefined" in str(warning.message) for warning in warned] == [True, True]


def test_a_missed_shuffle_is_not_called_a_barrier():
    with pytest.raises(KernelError, match=r"move it out of the `if` or the loop\.") as caught:
        launch("if i < 4: out[i] = cuda.shfl_down_sync(-1, a[i], 4)", threads=32)
    assert caught.value._fault.title == "a shuffle that some lanes miss"


def test_adding_into_an_empty_array_is_told_to_use_a_variable():
    with pytest.raises(KernelError, match="add up in a variable"):
        launch("out[i] += a[i]", given={"out": cuda.device_array(8)})


def test_an_output_that_overlaps_an_input_is_not_told_to_use_a_barrier():
    @cuda.jit
    def shift(a, out):
        out[cuda.grid(1)] = a[cuda.grid(1)]

    data = cuda.to_device(np.arange(9))
    with pytest.raises(KernelError, match="`a` and `out` share memory"):
        shift[1, 8](data[:-1], data[1:])


def test_an_unwritten_field_of_a_record_is_named():
    @cuda.jit
    def move(p):
        p[0].x = 1
        p[0].x += p[0].v

    with pytest.raises(KernelError, match=r"the field `v` of `p\[0\]`"):
        move[1, 1](cuda.device_array(1, np.dtype([("x", "f4"), ("v", "f4")])))


def test_an_answer_s_device_array_from_another_cell_is_told_apart_from_the_parameters():
    """A launch passes such a global on, but the judge has only the captured text."""
    x = cuda.device_array(8)

    def kernel(a, out):
        out[0] = x[0]

    with pytest.raises(KernelError, match="`x` is not a parameter of `kernel`, which has `a`, `out`"):
        Executable(lambda: capture_kernel(kernel)).program_for((1, 2))


def test_an_inner_function_that_calls_itself_is_the_engine_s_own_limit():
    with pytest.raises(KernelError, match="`down`, which calls itself") as caught:
        launch("def down(k): return down(k - 1) if k else 0", "out[i] = down(i)")
    assert caught.value._fault.is_engine_limit


def test_the_engine_s_own_limit_comes_with_a_workaround():
    with pytest.raises(KernelError, match="Loop over `np") as caught:
        launch("for x, y in np.nditer((a, a)): pass")
    assert caught.value._fault.is_engine_limit


@pytest.mark.parametrize(
    ("mistake", "error", "hint"),
    [
        (lambda d: d.sum(), AttributeError, "on the NumPy array that `.copy_to_host()` returns"),
        (lambda d: d.cpu(), AttributeError, "`.copy_to_host()` gives its values"),
        (lambda d: d + 1, TypeError, "Do that in a kernel"),
        (lambda d: d * d, TypeError, "Do that in a kernel"),
        (lambda d: d.copy_to_host([0] * 8), TypeError, "fills a NumPy array"),
        (lambda d: cuda.to_host(d), AttributeError, "`array.copy_to_host()`"),
        (lambda d: cuda.zeros(8), AttributeError, "`cuda.to_device(np.zeros(...))`"),
        (lambda d: cuda.synchronise(), AttributeError, "Did you mean `cuda.synchronize`?"),
        (lambda d: cuda.to_device(np.ones(8), np.float32), TypeError, "`cuda.to_device(a.astype(np.float32))`"),
        (lambda d: cuda.device_array(np.ones(8)), TypeError, "`cuda.device_array_like(a)`"),
        (lambda d: cuda.device_array(8, 8), TypeError, "A shape is one tuple"),
        (lambda d: cuda.device_array_like(8), TypeError, "`cuda.device_array(shape)`"),
        (lambda d: cuda.blockIdx.x * cuda.blockDim.x, TypeError, "Is `@cuda.jit` above the function?"),
        (lambda d: cuda.jit(1, 8), TypeError, "write `@cuda.jit` alone"),
        (lambda d: trace(cuda.jit(lambda a: None)[1, 8], 1, 8, d), TypeError, "Give its name alone"),
    ],
)
def test_a_mistake_on_the_host(mistake, error, hint):
    with pytest.raises(error, match=re.escape(hint)):
        mistake(cuda.to_device(np.ones(8)))


def test_numpy_s_operators_still_take_a_device_array():
    assert (cuda.to_device(np.ones(2)) + np.arange(2)).tolist() == [1, 2]
