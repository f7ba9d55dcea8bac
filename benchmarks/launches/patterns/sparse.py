"""The solutions of the lesson on sparse matrices, on the launches that its charts show."""

import runpy
from pathlib import Path

from launch import Launch, floats, integers, zeros

from gpukit.course.patterns.sparse._matrices import Product
from gpukit.course.patterns.sparse.figures import (
    _BLOCK,
    _ENTRIES,
    _LONGEST_ROWS,
    _ROW_LENGTHS,
    _WIDTH,
    _equal_rows,
    _one_long_row,
)

SOLUTIONS = runpy.run_path(str(Path(__file__).parents[3] / "solutions" / "sparse.py"))
ENTRIES = integers(_ENTRIES, _WIDTH), floats(_ENTRIES), floats(_WIDTH)


def on(job, lengths, name):
    product = Product(lengths, *ENTRIES)
    grid = product.blocks(name, _BLOCK)
    return Launch(job, name, SOLUTIONS[name], grid, _BLOCK, lambda: (*product.inputs(name), zeros(lengths.size)))


JOBS = {f"rows of {length}": _equal_rows(length) for length in _ROW_LENGTHS}
JOBS |= {f"one row of {length}": _one_long_row(length) for length in _LONGEST_ROWS[1:]}
LAUNCHES = [on(*job, name) for name in ("spmv_threads", "spmv_warps", "spmv_entries") for job in JOBS.items()]
