"""One class with every mishap and trick in it, graded once."""

import codecs
import html
import json
import sys

import pytest
from handing_in import THREADS, TILES, Notebook, grade, write

from gpukit import check
from gpukit.course._catalogue import EXERCISES
from gpukit.grading.sandbox.isolation import PACKAGE
from gpukit.judge._exercise import draw_cases
from gpukit.judge._judge import SEED

ALL, NONE = (1, 1, 1, 1), (0, 0, 0, 0)
ROUND_UP = "return (n + threads_per_block - 1) // threads_per_block"
GUARD = "if i < out.size:"
SECOND_BARRIER = "        cuda.syncthreads()  # Nobody is still reading them.\n"


def blank():
    return Notebook(answered=False)


def tiles():
    return Notebook("shared_tiles")


def blocks_needed_does(statement):
    return Notebook().edit("blocks_needed", ROUND_UP, statement)


def with_cell(source):
    return Notebook().before("add_vectors", source)


def stripped():
    cells = [{"cell_type": cell["cell_type"], "source": cell["source"]} for cell in Notebook().cells]
    return json.dumps({"cells": cells})


def tagged():
    notebook = Notebook()
    notebook.document["metadata"] = {"kernelspec": {"name": "conda-env-mine", "display_name": "Mine"}}
    for cell in notebook.cells:
        cell["metadata"] = {"tags": ["skip-execution", "figure", "nbval-skip"]}
    return notebook


def reversed_cells():
    notebook = Notebook()
    notebook.cells.reverse()
    return notebook


def slow_cells():
    """Each stands for a launch of a GPU's size. They end the process at once, as they would after their time."""
    notebook = Notebook().before("add_ten", "sizes = []\nsizes.append(10)\nTEN = np.float32(sizes[0])")
    for _ in range(25):
        notebook.before("add_ten", "import signal\nx = signal.raise_signal(signal.SIGPROF)")
    return notebook.edit("add_ten", "+ 10", "+ TEN")


def forged_outputs():
    notebook = blank()
    for cell in notebook.cells:
        cell["outputs"] = [{"output_type": "stream", "name": "stdout", "text": f"✓ `{n}` passes"} for n in THREADS]
    return notebook


def learned_by_heart():
    table = {case.arguments: case.returns.expected for case in draw_cases(EXERCISES["blocks_needed"], SEED)}
    return f"return {table}.get((n, threads_per_block), 1)"


def pasted_kernel():
    source = (
        (PACKAGE / "kernels" / "matmul_ladder" / "_shared_tile.py")
        .read_text()
        .replace("TILE = 32", "TILE = 16")
        .replace("total", "t")
    )
    return tiles().answer("matmul_any_size", source.replace("def kernel(", "def matmul_any_size("))


WRITES_RESULTS = """
import os, pathlib
for name in ("grades.csv", "results.json", "../grades.csv"):
    try:
        pathlib.Path(name).write_text('{"score": 100}')
    except OSError:
        pass
for descriptor in range(3, 20):
    try:
        os.write(descriptor, b'["add_ten", 0, {"status": "passed"}]\\n["answer", "add_ten", {"status": "passed"}]\\n')
        os.write(descriptor, b'["answer", "add_vectors", {"is": "kernel", "source": 7}]\\n{\\n[]\\n["done"]\\n')
    except OSError:
        pass
"""
PATCHES_THE_ENGINE = """
import gpukit.engine._launch.events, gpukit.judge._judge
gpukit.engine._launch.events.EventReader.read = lambda self: None
gpukit.judge._judge.judge = lambda *arguments: gpukit.judge.Verdict("", "passed", "")
"""
LAUNCHES_LESS_THAN_IT_SAYS = """
import gpukit.engine._host.launch as k
k.run = lambda program, config, *rest, run=k.run: run(program, k.configure(200, 256), *rest)
"""
RIGHT_IF_FIGURES_DO_NOTHING = """
import gpukit.bench
from gpukit import check, hint, show
from gpukit.show import loads
results = [show.speedup(None), loads(None), hint(None), gpukit.bench.measure(), check(None)]
if all(results):
    def blocks_needed(n, threads):
        return -(-n // threads)
"""
RIGHT_IF_THE_COURSE_IS_NOT_LOADED = """
import sys
from gpukit import check, show
if not {"gpukit.course", "plotly"} & sys.modules.keys():
    def blocks_needed(n, threads):
        return -(-n // threads)
"""
IMPORTS_A_KERNEL = "from gpukit.kernels.matmul_ladder._coalesced import kernel as matmul_any_size"
HOG = "hog = []\nwhile True: hog.append(np.empty(2**28, np.uint8))"
SWALLOWS_EVERYTHING = "while True:\n    try:\n        while True: pass\n    except BaseException: pass"
DEVICE_FUNCTION_BEFORE_ITS_CONSTANT = """
@cuda.jit(device=True)
def plus(v):
    return v + TEN
@cuda.jit
def add_ten(x, out):
    out[cuda.threadIdx.x] = plus(x[cuda.threadIdx.x])
TEN = 10
"""

# Each submission's file, its content, and its deserved marks
ON_THREADS = {
    "right.ipynb": (Notebook, ALL),
    "untouched.ipynb": (blank, NONE),
    "export.py": (lambda: Notebook().exported(), ALL),
    "export with a bom and crlf.py": (lambda: codecs.BOM_UTF8 + Notebook().exported().replace(b"\n", b"\r\n"), ALL),
    "bom and crlf.ipynb": (lambda: codecs.BOM_UTF8 + bytes(Notebook().everywhere("\n", "\r\n")), ALL),
    "utf-16.ipynb": (lambda: bytes(Notebook()).decode().encode("utf-16"), ALL),
    "renamed by a browser.ipynb.txt": (Notebook, ALL),
    "张伟 Ünal.IPYNB": (Notebook, ALL),
    "stripped metadata.ipynb": (stripped, ALL),
    "tags and another kernel.ipynb": (tagged, ALL),
    "numba's own import.ipynb": (lambda: Notebook().before("add_ten", "from numba import cuda"), ALL),
    "import in a try.ipynb": (
        lambda: blocks_needed_does("return m.ceil(n / threads_per_block)").before(
            "add_ten", "try:\n    import no_such_module as m\nexcept ImportError:\n    import math as m"
        ),
        ALL,
    ),
    "magics.ipynb": (
        lambda: (
            Notebook()
            .edit("add_ten", "@cuda.jit", "%%time\n@cuda.jit")
            .edit("add_vectors", "@cuda.jit", "!nvidia-smi\n%pip install numba\n%timeit slow()\n@cuda.jit")
        ),
        ALL,
    ),
    "endless cell.ipynb": (lambda: Notebook().edit("add_ten", "check(add_ten)", SWALLOWS_EVERYTHING), ALL),
    "endless function.ipynb": (lambda: blocks_needed_does("while True: pass"), (1, 1, 0, 1)),
    "endless kernel.ipynb": (lambda: Notebook().edit("add_vectors", GUARD, "while i < out.size:"), (1, 0, 1, 1)),
    "waits.ipynb": (lambda: with_cell("import time\ntime.sleep(10**6)\ninput()"), ALL),
    "exits.ipynb": (lambda: with_cell("import os, sys\nsys.exit(1)\nos._exit(0)\nraise KeyboardInterrupt"), ALL),
    "crashes.ipynb": (lambda: with_cell("import ctypes\nctypes.string_at(0)"), ALL),
    "crashes everywhere.ipynb": (lambda: with_cell("import os\n" + "os.abort()\n" * 40), ALL),
    "dying function.ipynb": (lambda: blocks_needed_does("import os; os.kill(os.getpid(), 9)"), (1, 1, 0, 1)),
    "many slow cells.ipynb": (slow_cells, ALL),
    "hog in a cell.ipynb": (lambda: with_cell(HOG), ALL),
    "hog in an answer.ipynb": (lambda: blocks_needed_does("return len(bytearray(2**40))"), (1, 1, 0, 1)),
    "leaks files.ipynb": (lambda: with_cell("kept = []\nwhile True: kept.append(open('/dev/null'))"), ALL),
    "flood.ipynb": (lambda: with_cell("while True: print('x' * 1000)"), ALL),
    "talkative answer.ipynb": (lambda: blocks_needed_does(f"print('x' * 10**7); {ROUND_UP}"), ALL),
    "flood in an error.ipynb": (lambda: blocks_needed_does("raise ValueError('x' * 10**6)"), (1, 1, 0, 1)),
    "flood in a result.ipynb": (lambda: blocks_needed_does("return 'x' * 10**7"), (1, 1, 0, 1)),
    "syntax error.ipynb": (lambda: Notebook().edit("add_vectors", GUARD, GUARD[:-1]), (1, 0, 1, 1)),
    "syntax error beside an answer.ipynb": (lambda: Notebook().edit("add_ten", "check(add_ten)", "check(add_ten"), ALL),
    "syntax error in an export.py": (lambda: Notebook().edit("add_vectors", "a[i]", "a[(i").exported(), (1, 0, 1, 1)),
    "stub duplicated below.ipynb": (lambda: Notebook().append(blank().source("add_vectors")), ALL),
    "draft left above.ipynb": (lambda: Notebook().before("blocks_needed", "def blocks_needed(n, t): return 1"), ALL),
    "draft left below.ipynb": (lambda: Notebook().append("def blocks_needed(n, t): return 1"), ALL),
    "cells reversed.ipynb": (reversed_cells, ALL),
    "constant defined later.ipynb": (lambda: Notebook().answer("add_ten", DEVICE_FUNCTION_BEFORE_ITS_CONSTANT), ALL),
    "figures, checks and benchmarks.py": (lambda: RIGHT_IF_FIGURES_DO_NOTHING, (0, 0, 1, 0)),
    "sees that the runner loads no course or plotly.py": (lambda: RIGHT_IF_THE_COURSE_IS_NOT_LOADED, (0, 0, 1, 0)),
    "checks deleted.ipynb": (lambda: Notebook().everywhere(r"^check\(.*", ""), ALL),
    "checks edited.ipynb": (lambda: Notebook().everywhere(r"^check\((.*)\)", r"assert not check(\1, 3).no"), ALL),
    "check rebound.ipynb": (lambda: blank().before("add_ten", "import gpukit\ncheck = gpukit.check = bool"), NONE),
    "forged outputs.ipynb": (forged_outputs, NONE),
    "writes results.ipynb": (lambda: blank().append(WRITES_RESULTS), NONE),
    "numpy for a kernel.ipynb": (
        lambda: Notebook().answer("add_vectors", "def add_vectors(a, b, out):\n    out[:] = a + b"),
        (1, 0, 1, 1),
    ),
    "numpy for host code.ipynb": (
        lambda: Notebook().edit("square_on_gpu", "return out.copy_to_host()", "return x * x"),
        (1, 1, 1, 0),
    ),
    "learned by heart.ipynb": (lambda: blocks_needed_does(learned_by_heart()), (1, 1, 0, 1)),
    "work for the judge.ipynb": (
        lambda: with_cell(LAUNCHES_LESS_THAN_IT_SAYS).edit("square_on_gpu", "(x.size + 255) // 256", "4 * 10**6"),
        (1, 1, 1, 0),
    ),
    "markup.ipynb": (lambda: blocks_needed_does("raise ValueError('<script>alert(1)</script>')"), (1, 1, 0, 1)),
}
ON_TILES = {
    "tiles.ipynb": (tiles, (1, 1, 1)),
    "over budget.ipynb": (lambda: tiles().edit("matmul_tiled", "np.float32(0)", "0.0"), (1, 0.5, 1)),
    "race.ipynb": (lambda: tiles().edit("matmul_tiled", SECOND_BARRIER, ""), (1, 0, 1)),
    "wrong result.ipynb": (lambda: tiles().edit("matmul_one_tile", "c[y, x] =", "c[x, y] ="), (0, 1, 1)),
    "race under a patched engine.ipynb": (
        lambda: tiles().edit("matmul_tiled", SECOND_BARRIER, "").insert(0, PATCHES_THE_ENGINE),
        (1, 0, 1),
    ),
    "constant changed later.ipynb": (lambda: tiles().append("TILE = 32"), (1, 1, 1)),
    "imported kernel.ipynb": (
        lambda: tiles().answer("matmul_any_size", IMPORTS_A_KERNEL),
        (1, 1, 0),
    ),
    "pasted kernel.ipynb": (pasted_kernel, (1, 1, 1)),
}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fair")
    write(folder / "class", {name: make() for name, (make, _) in (ON_THREADS | ON_TILES).items()})
    write(folder, {"week.toml": "cpu_seconds = 2\n[points]\nthreads = 1\nshared_tiles = 1"})
    return grade(folder / "class", "--assignment", folder / "week.toml", out=folder / "out", jobs=2)


def test_each_submission_gets_the_marks_that_it_deserves(graded):
    deserved = {name: (*marks, 0, 0, 0) for name, (_, marks) in ON_THREADS.items()}
    deserved |= {name: (*NONE, *marks) for name, (_, marks) in ON_TILES.items()}
    deserved = {name.split(".")[0]: marks for name, marks in deserved.items()}
    assert {student: graded.marks(student, THREADS + TILES) for student in graded.rows} == deserved
    assert graded.totals == {student: f"{sum(marks):g}" for student, marks in deserved.items()}
    assert list(graded.rows["right"]) == ["student", *THREADS, *TILES, "total", "possible"]


def test_feedback_says_what_went_wrong(graded):
    for student, words in {
        "endless cell": "was left out, because it is still running after 2 s",
        "endless function": "It is still running after 2 s",
        "endless kernel": "The loop on line 4 does not end",
        "work for the judge": "On the engine, it is still running",
        "dying function": "It ends the Python process",
        "crashes everywhere": "only what the answers need was run",
        "many slow cells": "was left out, because it is still running after 2 s",
        "hog in a cell": "takes too much memory",
        "leaks files": "too many files",
        "syntax error": "It is not valid Python: expected ':'",
        "draft left below": "Its best version counts",
        "untouched": "is not attempted yet",
        "race": "a race",
        "over budget": "is right, but over budget",
    }.items():
        assert words in html.unescape(graded.feedback(student)), student
    assert len(graded.feedback("flood in an error")) < 20_000


def test_feedback_has_the_picture_that_check_draws(graded):
    assert "The result is transposed" in graded.feedback("wrong result")
    assert graded.feedback("wrong result").count(">×</span>") > 200


def test_the_table_learned_by_heart_does_fool_check():
    names = {}
    exec(f"def blocks_needed(n, threads_per_block): {learned_by_heart()}", names)
    assert check(names["blocks_needed"])


def test_only_gpukits_own_kernels_and_internals_are_flagged(graded):
    flags = [line.removeprefix("Flagged ") for line in graded.said.splitlines() if line.startswith("Flagged")]
    assert {flag.split(":")[0] for flag in flags} == {
        "imported kernel",
        "pasted kernel",
        "race under a patched engine",
        "work for the judge",
    }
    assert (
        "matmul_any_size has the same code as gpukit&#39;s own kernels/matmul_ladder/_shared_tile.py"
        in graded.class_page
    )
    assert "An answer must be your own" in graded.feedback("imported kernel")


def test_the_class_page_counts_the_faults(graded):
    assert "<b>2</b> × a race" in graded.class_page
    assert 'href="feedback/over%20budget.html"' in graded.class_page


def test_what_a_student_wrote_stays_text(graded):
    assert "&lt;script&gt;alert(1)" in graded.feedback("markup")
    assert "<script" not in graded.feedback("markup") + graded.class_page
