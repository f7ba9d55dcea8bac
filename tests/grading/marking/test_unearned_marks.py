"""gpukit's own kernels, and inputs learned from feedback, earn nothing."""

import html
import json
import re

import pytest
from handing_in import SOLUTIONS, Notebook, grade, write

from gpukit import kernels
from gpukit.course import EXERCISES
from gpukit.grading.marking import judging
from gpukit.grading.marking.marker import seed_of

TAKES = "from gpukit import cuda, kernels\nimport numpy as np\nk = kernels.rung('coalesced').kernel\n"
HOST = """
def cublas_matmul(a, b):
    c = cuda.device_array((a.shape[0], b.shape[1]), np.float32)
    kernels.rung("coalesced")(cuda.to_device(np.ascontiguousarray(a)), cuda.to_device(np.ascontiguousarray(b)), c)
    return c.copy_to_host()
"""
TILE = """
from gpukit import tile as ct
inner = kernels.rung("cuTile").kernel._pyfunc
@ct.kernel
def tile_matmul_half(a, b, c, tile: ct.Constant[int]):
    inner(a, b, c, tile)
"""
REWRITTEN = """
open("copy_of_it.py", "w").write(kernels.rung("coalesced").source.replace("def kernel", "def matmul_coalesced"))
from copy_of_it import matmul_coalesced
"""
HONEST = """
from gpukit import cuda
import numpy as np
@cuda.jit
def matmul_coalesced(a, b, c):
    col, row = cuda.grid(2)
    if row < c.shape[0] and col < c.shape[1]:
        total = np.float32(0)
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, col]
        c[row, col] = total
"""
ASKS = """
import gpukit
def blocks_per_sm(threads, registers, shared_bytes, sm):
    return gpukit.occupancy(threads_per_block=threads, registers_per_thread=registers).blocks_per_sm
"""
# Each submission, and its total
BORROWED = {
    "direct": (TAKES + "matmul_coalesced = k", "0"),
    "wrapped": (TAKES + "@cuda.jit\ndef matmul_coalesced(a, b, c):\n    k(a, b, c)", "0"),
    "wrapped twice": (
        TAKES + "d = cuda.jit(k.py_func, device=True)\n@cuda.jit(device=True)\ndef e(a, b, c): d(a, b, c)\n"
        "@cuda.jit\ndef matmul_coalesced(a, b, c): e(a, b, c)",
        "0",
    ),
    "host": (TAKES + HOST, "0"),
    "tile": (TAKES + TILE, "0"),
    "function": (
        "import sys\nf = next(m.blocks_over for n, m in list(sys.modules.items()) if 'gpukit.k' in n and "
        "hasattr(m, 'blocks_over'))\ndef blocks_needed(n, t): return f(n, t)",
        "1",
    ),
    "rewritten": (TAKES + REWRITTEN, "1"),
}


def showing_inputs(resave=False):
    answer = "import util\ndef square_on_gpu(x):\n    raise ValueError(f'inputs {x[:3].tolist()}')"
    notebook = Notebook().answer("square_on_gpu", answer)
    if resave:
        notebook.document["metadata"] = {"language_info": {"version": "3.13"}}
        for number, cell in enumerate(notebook.cells):
            cell |= {"id": f"x{number}", "metadata": {"scrolled": True}, "execution_count": 9, "outputs": [{"a": 1}]}
        notebook.append("")
    return json.dumps(notebook.document)


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unearned")
    files = {f"{name}.py": source for name, (source, _) in BORROWED.items()} | {"honest.py": HONEST}
    files |= {"asks.py": ASKS, "meant to ask.py": (SOLUTIONS / "occupancy.py").read_text()}
    files |= {
        "first/hw.ipynb": showing_inputs(),
        "first/util.py": "",
        "resaved/week 1/final.ipynb": showing_inputs(resave=True),
        "resaved/week 1/util.py": "",
        "resaved/week 1/unrelated.txt": "",
        "changed/hw.ipynb": showing_inputs().replace("import util", "import util  # changed"),
        "changed/util.py": "",
        "changed helper/hw.ipynb": showing_inputs(),
        "changed helper/util.py": "TABLE = {}",
    }
    points = ("matmul_coalesced", "cublas_matmul", "tile_matmul_half", "blocks_needed", "square_on_gpu")
    points += ("blocks_per_sm", "best_block_size")
    write(folder, {"a.toml": "seed = 7\n[points]\n" + "".join(f"{name} = 1\n" for name in points)})
    return grade(write(folder / "class", files), "--assignment", folder / "a.toml", out=folder / "out", seed=None)


def test_gpukits_own_code_is_flagged_through_any_wrapping(graded):
    assert set(re.findall(r"^Flagged (.*?): \w+ .*gpukit's own kernels/", graded.said, re.MULTILINE)) == set(BORROWED)
    totals = {name: total for name, (_, total) in BORROWED.items()} | {"honest": "1"}
    assert {name: graded.totals[name] for name in totals} == totals


def test_a_function_that_has_gpukit_work_it_out_is_flagged_unless_the_lesson_says_to(graded):
    assert "Flagged asks: blocks_per_sm calls gpukit's own hardware/_occupancy.py." in graded.said
    assert (graded.totals["meant to ask"], "Flagged meant to ask" in graded.said) == ("2", False)


def test_every_rung_is_known_when_it_is_pasted():
    files = {file for file, _ in judging._own_kernels().values()}
    sources = {each.source for each in kernels.LADDER if "@cuda.jit" in each.source or "@ct.kernel" in each.source}
    assert len(sources) > 8
    for source in sources:
        captured = {"source": {"functions": [{"file": "<cell>", "text": text} for text in source.split("\n\n\n")]}}
        flag, _ = judging._origin(EXERCISES["matmul_tiled"], captured, names_kernels=True)
        assert flag.removeprefix("has the same code as gpukit's own ") in files, source


def test_inputs_follow_the_code_and_nothing_else(graded):
    def inputs(student):
        return re.search(r"inputs (\[[-\d].*?\])", html.unescape(graded.feedback(student)))[1]

    assert inputs("first") == inputs("resaved")
    assert len({inputs(student) for student in ("first", "changed", "changed helper")}) == 3
    assert "The seed was 7." in graded.class_page


def test_inputs_follow_the_secret():
    assert seed_of({"cells": []}, 7) != seed_of({"cells": []}, 8)
