"""Prints what `check` says of each answer to the open task, beside its time on an H100. It needs no GPU.

python benchmarks/open_task/report.py
"""

import json
from pathlib import Path

import numpy as np
from sky_answers import ANSWERS
from tabulate import tabulate

from gpukit.course import EXERCISES
from gpukit.course.attention.your_own_kernel import _sky
from gpukit.course.attention.your_own_kernel._versions import run_version
from gpukit.judge import verdict_on
from gpukit.prediction import duration


def main():
    measured = json.loads(Path(__file__).with_name("h100.json").read_bytes())["seconds"]
    inputs, rows = _sky.sky(np.random.default_rng(0), _sky.STARS, _sky.PROBES), []
    for name in sorted(ANSWERS, key=measured.get):
        predicted, verdict = run_version(ANSWERS[name], *inputs), verdict_on(ANSWERS[name], EXERCISES["potentials"])
        rows.append([name, duration(measured[name]), duration(predicted.seconds), verdict.status])
    print(tabulate(rows, ["answer", "measured", "predicted", "verdict"], "pipe", colalign=("left", "right", "right")))
    print(f"\nThe budget is {duration(_sky.BUDGET * _sky.reference().seconds)}.")


if __name__ == "__main__":
    main()
