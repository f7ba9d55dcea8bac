from handing_in import Notebook, grade, write


def test_the_pytorch_lesson_is_graded_where_pytorch_is_not_installed(tmp_path):
    def absent():
        return Notebook("pytorch").everywhere("^    import torch$", "    import no_such_package as torch")

    files = {"ada.ipynb": absent(), "bo.ipynb": absent().edit("swiglu_backward", "grad * z * s", "z * s")}
    graded = grade(write(tmp_path / "class", files), out=tmp_path / "out")
    exercises = ("swiglu_forward", "swiglu_backward", "bias_gradient")
    assert [graded.marks(student, exercises) for student in ("ada", "bo")] == [(1, 1, 1), (1, 0, 1)]
