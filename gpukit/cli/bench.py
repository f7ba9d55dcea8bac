"""gpukit bench"""

import argparse
import os
import sys
from pathlib import Path

from gpukit.cli._types import Subparsers
from gpukit.errors import GpukitError

_OPTIONS = {"matmul": ("sizes",), "attention": ("lengths", "head_size", "precision")}  # that only one ladder takes


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "bench",
        help="time the matmul ladder beside cuBLAS, or attention beside cuDNN, on a GPU",
        description="Checks each rung of a ladder against float64, then times it: the matmul ladder beside cuBLAS, or "
        "the attention ladder beside cuDNN and FlashAttention-2, which need PyTorch.",
    )
    parser.add_argument("ladder", nargs="?", choices=tuple(_OPTIONS), default="matmul", help="by default, matmul")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results to FILE")
    parser.add_argument("--rungs", nargs="+", metavar="NAME", help="time only these rungs")
    parser.add_argument("--recorded", action="store_true", help="measure nothing; show results recorded on an H100")
    matmul, attention = map(parser.add_argument_group, _OPTIONS)
    matmul.add_argument("--sizes", nargs="+", type=_size, metavar="SIZE", help="time only these sizes: N, or MxNxK")
    attention.add_argument("--lengths", nargs="+", type=int, metavar="LENGTH", help="by default, 1024 4096 16384")
    attention.add_argument("--head-size", type=int, choices=(64, 128), help="by default, 128")
    attention.add_argument("--precision", type=str.upper, choices=("FP16", "BF16"), help="by default, FP16")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from gpukit import bench

    options = {}
    for ladder, names in _OPTIONS.items():
        for name in (name for name in names if getattr(arguments, name)):
            if ladder != arguments.ladder:
                raise GpukitError(f"--{name.replace('_', '-')} is an option of `gpukit bench {ladder}`.")
            options[name] = getattr(arguments, name)
    is_matmul = arguments.ladder == "matmul"

    if arguments.recorded:
        if arguments.json or arguments.rungs or options:
            raise GpukitError("--recorded measures nothing, so it takes no other option.")
        print(bench.recorded() if is_matmul else bench.recorded_attention())
        return 0

    if arguments.json:
        _check_writable(arguments.json)  # Now, rather than after a minute of measuring.
    measure = bench.measure if is_matmul else bench.measure_attention
    results = measure(arguments.rungs, progress=sys.stdout.isatty() and sys.stderr.isatty(), **options)
    print(results)
    if arguments.json:
        try:
            arguments.json.write_text(results.to_json(), encoding="utf-8")
        except OSError as error:
            raise GpukitError(f"Cannot write {arguments.json}: {error.strerror}.") from error
    return 0


def _size(text: str) -> tuple[int, ...]:
    sides = text.lower().split("x")
    if len(sides) not in (1, 3) or not all(side.isdecimal() and int(side) for side in sides):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 4096 or 512x1000x64")
    return tuple(map(int, sides)) * (3 // len(sides))


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise GpukitError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise GpukitError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise GpukitError(f"Cannot write {path}: permission denied.")
