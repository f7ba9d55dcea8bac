import pytest

from gpukit import GpukitError, show


def test_it_shows_the_programs_output_its_fault_and_its_status(shown):
    show.gpukit_run("""
    from numba import cuda

    @cuda.jit
    def fill(out):
        out[cuda.grid(1)] = 1

    print("<starting>")
    fill[1, 4](cuda.device_array(3))
    """)
    text = " ".join(shown[0]["text/plain"].split())
    assert "&lt;starting&gt;" in shown[0]["text/html"]
    assert "5 | out[cuda.grid(1)] = 1" in text
    assert text.endswith("It exits with 1.")


@pytest.mark.parametrize("given", ["program.py", None])
def test_it_wants_text(given):
    with pytest.raises(GpukitError, match="Give the program's text"):
        show.gpukit_run(given)
