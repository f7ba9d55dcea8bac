import errno
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import llvmlite.binding
import pytest
from handing_in import SOLUTIONS, THREADS, TILES, Notebook, grade, write, zipped

from gpukit import GpukitError
from gpukit.cli import main
from gpukit.course._catalogue import EXERCISES
from gpukit.grading import _assignment, _command, _gradescope
from gpukit.grading.intake.files import Zips
from gpukit.grading.intake.platforms import Student
from gpukit.grading.intake.submissions import find_class
from gpukit.grading.marking.marker import Marker
from gpukit.grading.output import folder as out_folder
from gpukit.grading.output import pages
from gpukit.grading.sandbox.job import Limits
from gpukit.workspace._copy import copy_course

REFERENCE = (Path(__file__).parents[2] / "docs" / "grading.md").read_text(encoding="utf-8")


def documented(first_line):
    """The block of code in the docs that starts with this line."""
    return re.search(rf"```\w+\n({re.escape(first_line)}\n.*?)```", REFERENCE, re.DOTALL)[1]


def test_the_answer_key_gets_every_mark_and_the_untouched_course_none(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")  # Its sums differ in their last bits from a newer processor's.
    copy_course(tmp_path / "class" / "key", SOLUTIONS)
    copy_course(tmp_path / "class" / "untouched")
    graded = grade(tmp_path / "class", out=tmp_path / "out", jobs=2)
    assert graded.rows == {
        student: {
            "student": student,
            **dict.fromkeys(EXERCISES, str(mark)),
            "total": str(mark * len(EXERCISES)),
            "possible": str(len(EXERCISES)),
        }
        for student, mark in (("key", 1), ("untouched", 0))
    }
    assert "Flagged" not in graded.said
    assert graded.feedback("untouched").count("is not attempted yet") == len(EXERCISES)


def test_from_a_platforms_zip_to_its_gradebook(tmp_path):
    helper = "def blocks_needed(n, threads):\n    return -(-n // threads)"
    files = {
        "ada_101_9001_hw.ipynb": Notebook(),
        "ada_101_9007_hw-1.ipynb": Notebook().edit("add_ten", "+ 10", "+ 11"),
        "bo_102_9002_hw.ipynb": bytes(Notebook())[:900],
        "di_104_9005_hw.py": "print('the wrong file')",
        "=1+1<b>_103_9003_mine.py": helper,
        "=1+1<b>_103_9004_hw.ipynb": Notebook().answer("blocks_needed", "from mine import blocks_needed"),
    }
    book = "Student,ID,Week 3 (7)\nPoints Possible,,4\nAda,101,{}\nBo,102,\nX,103,{}\n"
    write(tmp_path, {"submissions.zip": zipped(files), "book.csv": book.format("", "")})
    graded = grade(tmp_path / "submissions.zip", "--gradebook", tmp_path / "book.csv", out=tmp_path / "out")

    assert graded.totals == {"ada": "3", "bo": "", "di": "0", "'=1+1<b>": "4"}
    assert list(graded.rows["bo"].values()) == ["bo", "", "", "", "", "", "4"]
    assert (graded.out / "gradebook.csv").read_text() == book.format(3, 4)
    assert "di gets 0, because none of their files holds an exercise" in graded.said
    assert "No total for bo: hw.ipynb (upload 9002) is damaged or cut short" in graded.said
    for page in (graded.class_page, graded.feedback("ada")):
        assert "The latest attempt, hw-1.ipynb (upload 9007), counts" in page
    for page in (graded.class_page, graded.feedback("=1+1_b_")):
        assert "=1+1&lt;b&gt;" in page
        assert "=1+1<b>" not in page


def test_an_interrupted_run_goes_on_and_only_changed_work_is_graded_again(tmp_path, monkeypatch):
    folder = write(tmp_path / "class", {"ada.ipynb": Notebook(), "bo.ipynb": Notebook(), "cy.ipynb": Notebook()})
    real_mark, marked, interrupts = Marker.mark, [], ["cy.ipynb"]

    def mark(marker, plan):
        if plan.works[0].name in interrupts:
            interrupts.clear()
            raise KeyboardInterrupt
        marked.append(plan.works[0].name)
        return real_mark(marker, plan)

    monkeypatch.setattr(Marker, "mark", mark)
    monkeypatch.setattr(out_folder, "PACKAGE", tmp_path / "gpukit")  # Or an edit to gpukit would void the results.
    out = folder / "graded"
    stopped = grade(folder, out=out, seed=None)
    assert stopped.status == 130
    assert "run the same command to go on" in stopped.said
    write(folder, {"bo.ipynb": Notebook(answered=False)})
    assert grade(folder, out=out, seed=None).totals == {"ada": "4", "bo": "0", "cy": "4"}
    assert marked == ["ada.ipynb", "bo.ipynb", "bo.ipynb", "cy.ipynb"]

    # New points need no code to be run, and reach even a student whose file is gone.
    (folder / "cy.ipynb").unlink()
    write(folder, {"week.toml": "[points]\nthreads = 2.5"})
    totals = grade(folder, "--assignment", folder / "week.toml", out=out, seed=None).totals
    assert totals == {"ada": "10", "bo": "0", "cy": "10"}
    assert len(marked) == 4
    assert "10 of 10" in stopped.feedback("cy")


def test_with_no_assignment_a_lesson_that_few_handed_in_is_pointed_out(tmp_path):
    files = {f"{name}.ipynb": Notebook() for name in ("ada", "bo", "cy")} | {"di.ipynb": Notebook("shared_tiles")}
    with Zips() as zips:
        assignment, (warning,) = _command._handed_in(
            find_class([write(tmp_path, files)], zips, set()), out_folder.State()
        )
    assert list(assignment.points) == [*THREADS, *TILES]
    assert warning.startswith("Few students handed in shared_tiles,")


def own_exercise(folder):
    files = {name: documented(f"# {name}") for name in ("own_exercises.py", "week4.toml")}
    return write(folder, files) / "week4.toml"


def saxpy_notebook(body):
    notebook = Notebook()
    stub = documented("# In the notebook that you hand out")
    return notebook.append(stub.replace("...  # your code here", body))


RIGHT_SAXPY = "i = cuda.grid(1)\n    if i < out.size:\n        out[i] = a * x[i] + y[i]"


@pytest.mark.parametrize("name", ["blur", "scan"], ids=["an exercise's", "a lesson's"])
def test_an_assignment_keeps_names_that_the_course_has_since_taken(tmp_path, name):
    question = "[questions.radix_pass]\ntext = 'Why?'\npoints = 1"
    files = {
        "own_exercises.py": documented("# own_exercises.py").replace('"saxpy"', repr(name)),
        "week.toml": f"exercise_files = ['own_exercises.py']\n[points]\n{name} = 3\n{question}",
        "class/ada.py": f"from gpukit import cuda\n@cuda.jit\ndef {name}(a, x, y, out):\n    {RIGHT_SAXPY}",
    }
    write(tmp_path, files)
    graded = grade(tmp_path / "class", "--assignment", tmp_path / "week.toml", out=tmp_path / "out")
    assert graded.rows["ada"][name] == "3"
    assert "other exercises" in graded.feedback("ada")
    assert _assignment.read_assignment(tmp_path / "week.toml").lessons == []


def test_the_docs_own_exercise_from_start_to_finish(tmp_path):
    assignment = own_exercise(tmp_path)
    right, wrong = saxpy_notebook(RIGHT_SAXPY), saxpy_notebook(RIGHT_SAXPY.replace(" + y[i]", ""))
    write(tmp_path, {"class/ada.ipynb": right, "class/bo.ipynb": wrong})
    graded = grade(tmp_path / "class", "--assignment", assignment, out=tmp_path / "out")
    assert {student: row["saxpy"] for student, row in graded.rows.items()} == {"ada": "3", "bo": "0"}
    assert "is never added" in graded.feedback("bo")


def test_assert_check_suits_an_nbgrader_test_cell(tmp_path):
    """nbgrader gives a cell nothing if it raises, or if anything reaches stderr."""
    own_exercise(tmp_path)
    cell = documented("# In the notebook that you hand out").replace("\ncheck(", "\nassert check(")

    right = cell.replace("...  # your code here", RIGHT_SAXPY)
    write(tmp_path, {"cells.py": f"{right}\nprint('on to the stub')\n{cell}"})
    done = subprocess.run([sys.executable, "cells.py"], cwd=tmp_path, capture_output=True, text=True)
    assert "on to the stub" in done.stdout
    assert done.stderr.startswith("Traceback")
    assert done.stderr.endswith("AssertionError\n")


def test_the_gradescope_zip_writes_results(tmp_path, monkeypatch):
    """setup.sh needs a package index, so this Python stands in for the one that it installs."""
    root = tmp_path / "autograder"
    assert main(["gradescope", str(own_exercise(tmp_path)), "--out", str(tmp_path / "a.zip")]) == 0
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        archive.extractall(root / "source")
        assert all(archive.getinfo(name).external_attr >> 16 & 0o111 for name in ("setup.sh", "run_autograder"))
    subprocess.run(["bash", "-n", root / "source" / "setup.sh"], check=True)
    with zipfile.ZipFile(next((root / "source").glob("gpukit-*.whl"))) as wheel:
        assert {"gpukit/grading/_gradescope.py", "gpukit/notebooks/00_start_here.ipynb"} < set(wheel.namelist())
        assert not any("solutions" in name for name in wheel.namelist())
    (root / "venv").symlink_to(sys.prefix)
    (root / "source" / "run_autograder").rename(root / "run_autograder")
    # The engine is compiled for this processor already. The student's process must look for the same one.
    processor = llvmlite.binding.get_host_cpu_name()
    same_engine = f"import numba\nA = np.float32(numba.config.CPU_NAME == {processor!r})"
    notebook = saxpy_notebook(RIGHT_SAXPY.replace("a *", "A * a *")).edit("add_ten", "+ 10", "+ 11")
    notebook.before("add_ten", same_engine).before("add_ten", "too_much = np.empty(2**31, np.uint8)")
    write(root, {"submission/x_1_234_hw.ipynb": notebook})
    monkeypatch.setenv("NUMBA_CPU_NAME", processor)
    subprocess.run(["bash", root / "run_autograder"], check=True)
    for script in (root / "run_autograder", root / "source" / "setup.sh"):
        assert 'export NUMBA_CPU_NAME="${NUMBA_CPU_NAME:-generic}"' in script.read_text()

    tests = json.loads((root / "results" / "results.json").read_text())["tests"]
    scores = {test["name"]: (test["score"], test["max_score"]) for test in tests}
    assert scores == dict.fromkeys(THREADS, (1, 1)) | {"add_ten": (0, 1), "saxpy": (3, 3), "Notes": (0, 0)}
    assert "was left out, because it takes too much memory" in tests[-1]["output"]
    assert "does not pass yet" in tests[0]["output"]
    assert {test["visibility"] for test in tests} == {"after_due_date"}


@pytest.mark.parametrize(("container", "megabytes"), [("max", 320), (2**63, 320), (768 << 20, 320), (6 << 30, 2048)])
def test_a_runaway_cell_meets_our_limits_before_gradescopes(tmp_path, monkeypatch, container, megabytes):
    monkeypatch.setattr(_gradescope, "_MEMORY_LIMIT_FILES", [write(tmp_path, {"limit": f"{container}\n"}) / "limit"])
    limits = _gradescope._within_the_container(Limits(_assignment.Assignment.cpu_seconds))
    assert limits.memory_bytes == megabytes << 20
    assert 2 * limits.step_cpu < limits.step_wall < 600 / 10  # at half a processor, and in ten cells


def disk_is_full(*arguments, **options):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(("owner", "name", "seed"), [(Path, "write_bytes", None), (tempfile, "TemporaryFile", 5)])
def test_a_full_disk_is_explained_and_leaves_no_seed(tmp_path, monkeypatch, owner, name, seed):
    write(tmp_path / "class", {"ada.ipynb": Notebook()})
    monkeypatch.setattr(owner, name, disk_is_full)
    graded = grade(tmp_path / "class", out=tmp_path / "out", seed=seed)
    assert graded.status == 2
    assert "No space left on device" in graded.said
    assert not list(_assignment.seed_file().parent.glob("*"))


def test_an_empty_seed_file_is_filled_and_a_sound_one_kept():
    file = _assignment.seed_file()
    write(file.parent, {file.name: ""})
    assert _assignment.personal_seed() == _assignment.personal_seed() == int(file.read_text())
    assert file.stat().st_mode & 0o077 == 0
    file.write_text("mine")
    with pytest.raises(GpukitError, match="must hold a whole number"):
        _assignment.personal_seed()


def test_the_docs_lines_for_jupyterhub_copy_the_course(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    exec(documented("# /etc/jupyter/jupyter_server_config.py, where students' servers run"), {})
    assert (tmp_path / "gpukit-course" / "00_start_here.ipynb").is_file()


def test_an_exercises_points_outrank_its_lessons(tmp_path):
    text = "\ufeffover_budget = 0.25\r\n[points]\r\nmatmul_tiled\xa0=5\r\nshared_tiles = 2\r\nmatmul_one_tile = 0\r\n"
    assignment = _assignment.read_assignment(write(tmp_path, {"week.toml": text}) / "week.toml")
    assert assignment.points == {TILES[1]: 5, TILES[2]: 2}
    assert assignment.score("matmul_tiled", "over-budget") == 1.25


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[points]\nshared_tile = 1", "Did you mean `shared_tiles`"),
        ("[points]\nthreads = -1", "`threads` must be a number"),
        ("[points]\nthreads = nan", "`threads` must be a number"),
        ("[points]\nthreads = 0", "no exercise has any points"),
        ("[points]\nthreads = 1\nseed = 4", "`seed` must come before"),
        ("seed = 0\n[points]\nthreads = 1", "`check` itself uses 0"),
        ("sead = 1\n[points]\nthreads = 1", "Did you mean `seed`"),
        ("due = '1 March'\n[points]\nthreads = 1", "`due` must be a time"),
        ("due = 2026-03-01T23:59:00Z\n[points]\nthreads = 1", "no quotes or time zone"),
        ("late_penalty = 10\n[points]\nthreads = 1", "must be a number from 0 to 1,"),
        ("[points]\nthreads = 1\n[extensions]\nada = 2026-03-04", "there must be a `due`"),
        ("[points]\nthreads = 1\n[extensions]\nada.l = 2", 'needs quotes, as in "ada.l"'),
        ("[points]\nthreads = 1\n[extensions]\nlate_penalty = 0.1", "must come before"),
        ("[points]\nthreads = 1\n[questions.why]\npoints = 2", "must have just the lines"),
        ("[points]\nthreads = 1\n[questions.total]\npoints = 2\ntext = ''", "a name of its own"),
        ("title = 'Иванов'".encode("cp1251"), "must be saved in UTF-8"),
        ("format = 2", "reads only format 1"),
        ("title = 'x'", r"must be a `\[points\]` table"),
        ("[points", "is not valid TOML"),
        ("exercise_files = ['gone.py']", "no file of exercises"),
        ("exercise_files = ['broken.py']", "raises ZeroDivisionError"),
        ("exercise_files = ['taken.py', 'taken.py']", "add_ten, but that name is taken"),
        ("exercise_files = ['taken.py']\n[points]\nthreads = 1", "add_ten, but that name is taken"),
    ],
)
def test_a_faulty_assignment_is_refused(tmp_path, text, message):
    taken = "import gpukit\nmine = gpukit.Exercise('add_ten', list)"
    write(tmp_path, {"week.toml": text, "broken.py": "1 / 0", "taken.py": taken})
    with pytest.raises(GpukitError, match=message):
        _assignment.read_assignment(tmp_path / "week.toml")


@pytest.mark.parametrize(
    ("words", "out", "message"),
    [
        ("gone", "out", "There is no gone"),
        ("empty", "out", "There are no submissions"),
        ("class", "class", "Give --out a folder of its own"),
        ("class", "book.csv", "is a file"),
        ("class --column x", "out", "needs --gradebook"),
        ("class --gradebook old/gradebook.csv", "old", "would be written over"),
        ("cut.zip", "out", "cut.zip cannot be unzipped"),
        ("class", "out", "No file holds an exercise"),
    ],
)
def test_a_faulty_command_is_refused(tmp_path, monkeypatch, words, out, message):
    monkeypatch.chdir(write(tmp_path, {"class/ada.py": "x = 1", "book.csv": "", "cut.zip": "PK"}))
    Path("empty").mkdir()
    graded = grade(*words.split(), out=Path(out))
    assert graded.status == 2
    assert message in graded.said


def test_every_student_has_a_page_of_their_own():
    students = [Student(name) for name in ("Ada", "ada", "a/b", "a:b", "../x", "长" * 200, "长" * 201)]
    names = pages.page_names(students).values()
    assert len({name.casefold() for name in names}) == len(students)
    assert all("/" not in name and len(name.encode()) < 255 and name[0] != "." for name in names)
