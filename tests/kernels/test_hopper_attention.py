"""What is particular to the Hopper rungs of attention: a level that lags, blocks that stay, and their schedule."""

import contextlib

import numpy as np
import pytest
from test_attention import assert_is_attention, check_hard_heads, inputs, needing, run

import gpukit
from gpukit import cuda
from gpukit.kernels import attention_rung
from gpukit.kernels.attention_ladder._persistent import schedule


@pytest.fixture(params=["engine", pytest.param("gpu", marks=pytest.mark.gpu)])
def persistent(request):
    rung = needing("persistent") if request.param == "gpu" else attention_rung("persistent")
    with gpukit.on_engine() if request.param == "engine" else contextlib.nullcontext():
        yield rung


# The keys are taken backwards. A logit of 5.5 more than the level makes a weight of 2⁸.
@pytest.mark.parametrize(
    "logits",
    [(10, 5, 0), (11, 6, 0), (0, 40, 0), (700, 695, 690), (-715, -712, -705), (1e8, 1e8, 9e7)],
    ids=["the level lags", "it must rise", "it rises and stays", "large", "on the edge of huge", "huge"],
)
def test_the_softmax_is_right_wherever_the_level_stands(persistent, logits):
    q, k, v = inputs((384, 64))
    size = 2.0 ** np.ceil(np.log2(max(map(abs, logits)) * 8) / 2)
    q, k = np.rint(q) / 2 * (size < 1000), np.rint(k)  # So that float32 holds the scores exactly.
    q[:, 0], k[:, 0] = size, np.repeat(logits, 128) * 8 / size
    q[::5, 0] = 0  # These rows share a warp with ones that change their level.
    assert_is_attention(run(persistent, q, k, v, False), q, k, v)


@pytest.mark.parametrize("causal", [False, True])
def test_a_block_goes_on_from_head_to_head(causal, monkeypatch):
    with gpukit.on_engine():
        monkeypatch.setattr(type(cuda.get_current_device()), "MULTIPROCESSOR_COUNT", 2)
        check_hard_heads(attention_rung("persistent"), 261, "float16", 64, causal)


@pytest.mark.gpu
def test_every_launch_of_a_full_gpu_gives_the_same():
    """With no fence before the queries' stage was released, most of these launches had a wrong row."""
    q, k, v = map(cuda.to_device, inputs((128, 1024, 128)))
    out = cuda.device_array_like(q)
    launch, results = needing("persistent").prepare(q, k, v, out), set()
    for _ in range(10):
        launch()
        results.add(out.copy_to_host().tobytes())
    assert len(results) == 1


@pytest.mark.parametrize(("heads", "length"), [(256, 1024), (16, 16384), (12, 4000), (1, 130)])
def test_the_schedule_deals_each_causal_tile_once_and_evenly(heads, length):
    starts, tiles = schedule(heads, length, 128, True, 132)
    wanted = [[head, top, top // 128 + 1] for head in range(heads) for top in range(0, length, 128)]
    assert sorted(tiles.tolist()) == wanted
    assert (np.diff(starts) > 0).all()
    loads = np.add.reduceat(tiles[:, 2], starts[:-1])
    assert loads.max() <= max(1.05 * loads.mean(), tiles[:, 2].max())
