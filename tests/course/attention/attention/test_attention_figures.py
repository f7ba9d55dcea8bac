import inspect
from dataclasses import replace

import numpy as np
import pytest
from lesson_code import run_cell, run_lesson
from pictures import bars_of, changed, drawn, names_in, predicted_series

from gpukit import GpukitError, backend, cuda, show
from gpukit.bench import recorded_attention
from gpukit.course.attention.attention import _ladder

pytestmark = pytest.mark.usefixtures("no_gpu")


def test_it_finds_the_cat_and_a_mask_hides_what_follows(shown):
    words, queries, keys = (names_in("attention")[name] for name in ("words", "queries", "keys"))
    show.attention_weights(words, queries, keys, causal=True)
    weights = np.array(drawn(shown)[0]["data"][1]["z"])
    assert weights[words.index("it"), words.index("cat")] > 0.9
    assert not np.triu(weights, 1).any()
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    with pytest.raises(GpukitError, match="of the same shape"):
        show.attention_weights(words, queries, keys[1:])
    with pytest.raises(GpukitError, match="a row of finite numbers for each"):
        show.attention_weights(words[1:], queries, keys)


def test_a_books_scores_fit_in_no_h100(shown):
    show.attention_memory()
    assert "take 2 GiB, and the scores 512 GiB. That is 6.4 times" in drawn(shown, length=2**17)[1]


@pytest.mark.parametrize(
    ("name", "says"),
    [("attend_in_tiles", "36 tiles. Of those, 15 are"), ("attend_causally_in_tiles", "21 tiles. Of those, none is")],
)
def test_the_tiles_are_those_that_the_kernel_loads(name, says, shown):
    show.score_tiles(names_in("attention")[name], causal=True)
    figure, caption = drawn(shown)
    assert says in caption
    assert f"Step 6 has work for {6 if name == 'attend_in_tiles' else 1} block" in caption
    assert bool(figure["data"][0]["z"][0][-1]) == (name == "attend_in_tiles")


def test_with_no_gpu_the_numba_kernels_are_predicted_beside_the_recording(shown):
    names, recorded = names_in("attention"), recorded_attention()
    show.attention_ladder(names["attend"], names["attend_in_tiles"], names["attend_causally"])
    figure, caption = drawn(shown)
    plain = bars_of(figure)
    assert list(plain) == [*recorded.names, "your attend"]
    assert plain["cuDNN"][0] == recorded.get("cuDNN", 1024, False).tflops
    assert [each["y"] for each in predicted_series(figure)] == [["your attend"]]
    assert "only a GPU can give `attend_in_tiles` a bar" in caption
    # Half the FLOP in half the time
    assert bars_of(drawn(shown, mask="causal")[0])["your attend_causally"][0] == pytest.approx(
        plain["your attend"][0], rel=0.15
    )


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("length", recorded_attention().lengths)
def test_the_recording_bears_out_what_the_lesson_says_of_the_rungs(length, causal):
    recorded = recorded_attention()
    speed = {name: recorded.get(name, length, causal).tflops for name in recorded.names}
    assert 0.9 < speed["online softmax"] / speed["unfused"] < 1.5
    assert speed["mma"] > 5 * speed["online softmax"]
    assert speed["wgmma"] == pytest.approx(speed["cuTile"], rel=0.15)
    assert speed["overlapped"] > max(speed["wgmma"], speed["cuTile"])


def test_a_wrong_or_empty_kernel_gets_no_bar(shown):
    stubs = run_lesson("attention", filled=False, drawing=False)
    show.attention_ladder(changed(names_in("attention"), "attend", " / total", ""), stubs["attend_in_tiles"])
    figure, caption = drawn(shown)
    assert list(bars_of(figure)) == recorded_attention().names
    assert "`attend` has no speed to show, since it does not pass" in caption
    assert "`attend_in_tiles` has no speed to show, since it is not attempted" in caption
    show.score_tiles(stubs["attend_in_tiles"])
    assert "does not load both queries and keys yet" in shown[-1]["text/plain"]


def test_with_a_gpu_a_kernel_of_any_name_is_measured_with_the_rest(shown, monkeypatch):
    names, recorded = names_in("attention"), recorded_attention()
    source = inspect.getsource(names["attend_causally_in_tiles"]._pyfunc).replace("attend_causally_in_tiles", "mine")
    mine = run_cell(source, dict(names))["mine"]
    q, k, v = np.random.default_rng(0).standard_normal((3, 2, 1, 128, 128)).astype(np.float16)
    arrays = [cuda.to_device(each) for each in (q, k, v, np.zeros_like(v))]

    def measure(lengths, causal, contenders):
        own = [replace(recorded.get("unfused", *lengths, causal), name=name) for name in contenders]
        for launch in contenders.values():
            launch(*arrays, causal)
        return replace(recorded, measurements=(*recorded.measurements, *own), measured_here=True)

    monkeypatch.setattr(_ladder, "measure_attention", measure)
    monkeypatch.setattr(backend, "gpu", lambda: backend.Gpu("H100", (9, 0)))
    monkeypatch.setattr(backend, "cutile_runs_on_gpu", lambda: True)
    show.attention_ladder(mine)
    assert "your mine" not in bars_of(drawn(shown)[0])
    figure, _ = drawn(shown, mask="causal")
    assert bars_of(figure)["your mine"] == (recorded.get("unfused", 1024, True).tflops, "yours")
    assert "Measured here" in figure["layout"]["title"]["text"]
    assert (arrays[3].copy_to_host()[:, :, 0] == v[:, :, 0]).all()  # The first query sees only its own key.
