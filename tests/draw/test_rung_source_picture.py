"""A rung's listing is the package's own text."""

import ast

import pytest

from gpukit import GpukitError, show
from gpukit.kernels import rung


def test_the_source_is_the_package_s(shown):
    show.rung_source("wgmma", "produce")
    assert shown[-1]["text/plain"].startswith("@step\ndef produce(")
    assert shown[-1]["text/plain"] + "\n\n\n@step" in rung("wgmma").source


def test_a_long_comment_goes_above_its_line_and_the_code_stays(shown):
    show.rung_source("wgmma", "kernel")
    listing = shown[-1]["text/markdown"].split("```")[1].removeprefix("python")
    assert max(map(len, listing.splitlines())) <= 92 < max(map(len, shown[-1]["text/plain"].splitlines()))
    assert ast.dump(ast.parse(listing)) == ast.dump(ast.parse(shown[-1]["text/plain"]))
    assert listing.count("#") == shown[-1]["text/plain"].count("#")


def test_bad_input_is_named():
    with pytest.raises(GpukitError, match="It has my_tiles"):
        show.rung_source("wgmma", "cook")
    with pytest.raises(GpukitError, match="The ladders are: matmul, attention"):
        show.rung_source("mma", ladder="flash")


def test_an_attention_rung_s_kernel_is_shown_without_the_function_that_builds_it(shown):
    show.rung_source("mma", "kernel", ladder="attention")
    assert shown[-1]["text/plain"].splitlines()[1] == "def kernel(q, k, v, out):"
