
import numpy as np
import pytest
from pictures import drawn, names_in

from gpukit import GpukitError, show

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
    assert bool(figure["data"][0]["z"][0][-1]) == (name == "attend_in_tiles")
