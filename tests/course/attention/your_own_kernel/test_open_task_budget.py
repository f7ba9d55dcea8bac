"""Holds the open task's verdicts to times that were recorded on real GPUs. No clock is read here."""

import json
from functools import partial
from unittest.mock import patch

import numpy as np
from lesson_code import ROOT
from sky_answers import ANSWERS

from gpukit import check
from gpukit.course.attention.your_own_kernel import _sky
from gpukit.course.attention.your_own_kernel._versions import _Listener, run_version
from gpukit.engine import Options

RECORDINGS = sorted((ROOT / "benchmarks" / "open_task").glob("*.json"))


@patch.object(_Listener, "options", Options(checking=False, blocks=(0,)))
@patch("gpukit.engine._sampling.sample.Options", partial(Options, checking=False))
def predicted_ratios():
    """Each answer's predicted time, as `check` holds it to the budget.

    The recording has verified their results, and no time depends on a value, so little is run and nothing is checked.
    """
    inputs = _sky.sky(np.random.default_rng(0), _sky.STARS, _sky.PROBES)
    reference = _sky.reference().seconds
    return {name: round(run_version(answer, *inputs).seconds / reference, 3) for name, answer in ANSWERS.items()}


def test_the_answers_within_budget_are_exactly_the_fastest():
    ratios = predicted_ratios()
    within = {name for name, ratio in ratios.items() if ratio <= _sky.BUDGET}
    assert min(len(within), len(ANSWERS) - len(within)) >= 10
    assert RECORDINGS
    for file in RECORDINGS:
        seconds = json.loads(file.read_bytes())["seconds"]
        assert seconds.keys() == ANSWERS.keys(), "Run benchmarks/open_task/record.py."
        assert set(sorted(seconds, key=seconds.get)[: len(within)]) == within, file.name

    slowest_within = max(within, key=ratios.get)
    fastest_beyond = min(ANSWERS.keys() - within, key=ratios.get)
    for name, status in ((slowest_within, "passed"), (fastest_beyond, "over-budget")):
        verdict = check(ANSWERS[name], exercise="potentials")
        assert verdict.status == status
        assert f"That is {ratios[name]:g} times" in verdict.message
