"""Holds the open task's verdicts to times that were recorded on real GPUs. No clock is read here."""

import json

import numpy as np
from lesson_code import ROOT
from sky_answers import ANSWERS

from gpukit import check
from gpukit.course.attention.your_own_kernel import _sky
from gpukit.course.attention.your_own_kernel._versions import _Listener, run_version
from gpukit.engine import Options

RECORDINGS = sorted((ROOT / "benchmarks" / "open_task").glob("*.json"))


def predicted_ratios():
    """Each answer's predicted time, as `check` holds it to the budget. A whole `check` takes far longer."""
    inputs = _sky.sky(np.random.default_rng(0), _sky.STARS, _sky.PROBES)
    reference = _sky.reference().seconds
    return {name: round(run_version(answer, *inputs).seconds / reference, 3) for name, answer in ANSWERS.items()}


def test_the_answers_within_budget_are_exactly_the_fastest(monkeypatch):
    monkeypatch.setattr(_Listener, "options", Options(checking=False))  # The recording has verified their results.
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
