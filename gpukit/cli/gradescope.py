"""gpukit gradescope"""

import argparse
import sys
from pathlib import Path

from gpukit.cli._types import Subparsers
from gpukit.errors import GpukitError


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "gradescope",
        help="write a Gradescope autograder",
        description="Writes the zip that makes Gradescope grade an assignment as gpukit grade does.",
    )
    parser.add_argument("assignment", metavar="ASSIGNMENT", type=Path, help="exercises and points, in TOML")
    parser.add_argument("--out", metavar="ZIP", type=Path, default=Path("autograder.zip"), help="default: %(default)s")
    parser.add_argument(
        "--visibility",
        choices=["visible", "after_due_date", "after_published", "hidden"],
        default="after_due_date",
        help="when students see their verdicts (default: %(default)s)",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if sys.platform == "win32":
        raise GpukitError("Grading does not work on Windows itself. Run this in WSL, or on Linux or macOS.")
    from gpukit.grading import write_autograder
    from gpukit.workspace import os_errors_explained

    with os_errors_explained("write the autograder"):
        write_autograder(arguments.assignment, arguments.out, arguments.visibility)
    print(f"Upload {arguments.out} under Configure Autograder. It holds the seed, so keep it from students.")
    return 0
