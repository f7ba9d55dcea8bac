"""The hand-overs and the keys that are drawn are the kernel's own."""

from types import SimpleNamespace

import numpy as np
import pytest
from pictures import caption_of, changed, drawn, names_in

from gpukit import GpukitError, backend, show
from gpukit.course.patterns.scan import figures


@pytest.fixture
def lesson():
    return names_in("scan")


def hand_overs(shown, blocks):
    """The rows between which each goes, and when the last block ends."""
    named = {each.get("name"): each for each in drawn(shown, blocks=blocks)[0]["data"]}
    rows = named["hand-over"]["y"]
    return list(zip(rows[::3], rows[1::3], strict=True)), max(named["at work"]["x"][1::3])


def test_a_chain_is_a_staircase_and_look_back_is_not(lesson, shown):
    show.hand_overs(lesson["chained_scan"])
    (pairs, short), (_, long) = hand_overs(shown, 16), hand_overs(shown, 64)
    assert pairs == [(row, row + 1) for row in range(15)]
    assert long / short == pytest.approx(4, rel=0.1)

    show.hand_overs(lesson["look_back_scan"])
    pairs, end = hand_overs(shown, 64)
    assert all(giver < taker for giver, taker in pairs)
    assert max(taker - giver for giver, taker in pairs) > 4
    assert end < long / 3


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (("cuda.threadfence()  # release", "pass"), "Race on `totals["),
        (("if t == 0:", "while cuda.atomic.add(flags, tile, 0) == 0:\n        pass\n    if t == 0:"), "that none sets"),
        (("before[0] + running", "running"), "`out[64]` is 2, and should be 255"),
    ],
)
def test_a_wrong_scan_is_not_drawn(lesson, shown, change, says):
    show.hand_overs(changed(lesson, "chained_scan", *change))
    assert says in caption_of(shown)


def test_a_gpu_times_each_launch_on_fresh_flags(lesson, shown, monkeypatch):
    def time_in_turns(launches, rounds):
        for _ in range(2):  # With a used counter, the engine would find an index out of bounds.
            launches["scan"]()
        return {"scan": SimpleNamespace(median_ms=0.012)}

    monkeypatch.setattr(backend, "gpu", lambda: backend.Gpu("Test GPU", (9, 0)))
    monkeypatch.setattr(figures, "time_in_turns", time_in_turns)
    show.hand_overs(lesson["chained_scan"])
    assert "on your Test GPU, the whole launch takes 12 µs" in caption_of(shown)


def test_a_kernel_with_nothing_to_hand_over_through_is_refused(lesson):
    with pytest.raises(GpukitError, match="must take `x`"):
        show.hand_overs(lesson["find_largest"])


def test_each_pass_orders_one_more_bit(lesson, shown):
    show.radix_sort(lesson["radix_pass"])
    for passes in (2, 6):
        zeros, ones = drawn(shown, passes=passes)[0]["data"]
        assert zeros["x"] + ones["x"] == list(range(160))
        assert (np.diff(np.array(zeros["y"] + ones["y"]) % 2**passes) >= 0).all()
    shown.clear()
    show.radix_sort(changed(lesson, "radix_pass", "zeros_before[-1] + i - zeros", "-1 - i + zeros"))
    assert "does not make a right pass yet" in caption_of(shown)
