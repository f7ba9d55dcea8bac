import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gpukit.course._cases import EPSILON, Cases, ceil_div, exercise, floats
from gpukit.course._inspections import Inspection, Launch, in_registers, inspected, loads_each, wrong_method
from gpukit.course.attention._rows import BLOCK, Finite, blocks_for, loops_in_float32
from gpukit.engine import TileOutcome
from gpukit.hardware import WARP_SIZE
from gpukit.judge import Budget, Failure, KernelCase, Output, Rule, TileCase
from gpukit.words import counted, listed

Wide: TypeAlias = NDArray[np.float64]

HEAD_SIZE = 128
_SCALE = 1 / math.sqrt(HEAD_SIZE)
_HALF = np.finfo(np.float16)
_TRACED, _LONG = 14, 50  # lengths
_OVERFLOW = (
    "The scores here are large. Work them out in float32, and take `exp` only of a score minus the peak so far of "
    "those that its query sees."
)


class _Inputs(NamedTuple):
    q: NDArray[np.float16]
    k: NDArray[np.float16]
    v: NDArray[np.float16]
    not_finite: str = ""  # what a NaN in the result most likely means


def _inputs(rng: Generator, heads: int, length: int, size: float = 2, not_finite: str = "") -> _Inputs:
    q, k, v = floats(rng, 3, heads, length, HEAD_SIZE)
    return _Inputs((size * q).astype(np.float16), (size * k).astype(np.float16), v.astype(np.float16), not_finite)


def _untamed(rng: Generator, length: int) -> Iterator[_Inputs]:
    """Scores that are all zero, far apart, all far from zero, and ever higher; and values near the largest FP16."""
    yield _inputs(rng, 1, length, 0)
    yield _inputs(rng, 1, length, 8, _OVERFLOW)
    far = _inputs(rng, 2, length, 2, _OVERFLOW)
    far.q[0, :, 0], far.q[1, :, 0], far.k[:, :, 0] = 400, -400, 400
    yield far
    rising = _inputs(rng, 1, length, 1, _OVERFLOW)
    rising.q[:, :, 0], rising.k[:, :, 0] = 100, np.arange(length) * 2
    yield rising
    large = _inputs(rng, 1, length, 1, "A sum overflows FP16. Keep `mix` in float32, and divide before you convert.")
    yield large._replace(v=abs(large.v) * np.float16(60_000))


def weights_of(scores: Wide) -> Wide:
    terms = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(terms / terms.sum(axis=-1, keepdims=True))


def _running_mistakes(scores: Wide, v: Wide, step: int) -> dict[str, Wide]:
    """Of a loop that takes `step` keys at a time."""
    length = scores.shape[-1]
    ends = np.minimum(np.arange(length) // step * step + step, length) - 1
    stale = np.exp(scores - np.maximum.accumulate(scores, axis=-1)[..., ends])
    terms = np.exp(scores - scores.max(axis=-1, keepdims=True))
    from_zero = np.exp(scores - scores.max(axis=-1, keepdims=True).clip(0))
    total, stale_total = terms.sum(axis=-1, keepdims=True), stale.sum(axis=-1, keepdims=True)
    return {
        "`mix` is not rescaled when the peak rises. It needs the same factor as `total`.": stale @ v / total,
        "`total` is not rescaled when the peak rises. It needs the same factor as `mix`.": terms @ v / stale_total,
        "Nothing is rescaled when the peak rises. Do that while you still have the old peak.": stale @ v / stale_total,
        "`mix` must still be divided by `total`.": terms @ v,
        "These scores are all far below 0, but the peak is 0, so every term is 0. Start the peak below any score, and "
        "let no hidden score raise it.": from_zero @ v / from_zero.sum(axis=-1, keepdims=True),
    }


def _result(inputs: _Inputs, *, causal: bool, tm: int = 1, step: int = 1) -> Output:
    q, k, v = (each.astype(np.float64) for each in inputs[:3])
    length, keys = q.shape[1], k.transpose(0, 2, 1)
    ahead = np.arange(length) - np.arange(length)[:, None]  # how far each key is past each query
    unmasked = q @ keys * _SCALE
    scores = np.where(ahead > 0, -np.inf, unmasked) if causal else unmasked
    weights = weights_of(scores)
    with np.errstate(all="ignore"):
        mistakes: dict[str, Any] = _running_mistakes(scores, v, step)
        mistakes["The scores must be multiplied by `SCALE`."] = weights_of(scores / _SCALE) @ v
        mistakes["The scores are multiplied by `SCALE` twice."] = weights_of(scores * _SCALE) @ v
        if causal:
            mistakes |= _masking_mistakes(unmasked, ahead, v, tm, step)
        else:
            padded = np.pad(scores, ((0, 0), (0, 0), (0, -length % step)))
            why = (
                "The keys past the end are zeros, so they score 0, and get a weight. Set a score to -inf wherever its "
                "key's position, `j * tn` plus its column, is `length` or more."
            )
            mistakes[why] = weights_of(padded)[..., :length] @ v
    # An answer may round its scaled queries, and its weights, to FP16. What all of a row's scores share cancels out.
    by_halves = float(_HALF.eps) / 2 * abs(q) @ abs(keys - keys.mean(axis=-1, keepdims=True))
    score_error = (_SCALE * (by_halves + 8 * EPSILON * abs(q) @ abs(keys))).max(axis=-1, keepdims=True)
    tolerance = (4 * float(_HALF.eps) + 2 * score_error) * (weights @ abs(v)) + length * float(_HALF.smallest_subnormal)
    mistakes[inputs.not_finite] = np.nan
    return Finite((weights @ v).astype(np.float16), tolerance=tolerance, mistakes=mistakes)


def _masking_mistakes(scores: Wide, ahead: NDArray[Any], v: Wide, tm: int, step: int) -> dict[str, Wide]:
    hidden = {
        "Nothing is hidden. A query must not see the keys after its own position.": ahead > len(ahead),
        "Each query misses its own key. Only the keys after it are hidden.": ahead >= 0,
        "The mask is the wrong way round. A query sees the keys up to its own, and not those from it on.": ahead < 0,
    }
    if step > 1:
        places = np.arange(len(ahead))
        past_the_tile = places // step > places[:, None] // step
        hidden["Whole tiles are skipped, but the tile on the diagonal has hidden scores too. Mask those."] = (
            past_the_tile
        )
        too_soon = (
            "The loop ends too soon. Block `i` sees up to `(i + 1) * tm` keys, which may fill over `i + 1` tiles."
        )
        hidden[too_soon] = (ahead > 0) | (places // step > places[:, None] // tm)
    return {why: weights_of(np.where(mask, -np.inf, scores)) @ v for why, mask in hidden.items()}


def _loads_once(pairs: int, advice: str) -> Inspection:
    """`pairs` of a query and a key that it sees. A query may load one of its keys again, such as to start the peak."""

    def inspection(launch: Launch) -> Failure | None:
        for name, accesses in map(launch.array, (1, 2)):
            is_load = accesses.kind == "load"
            rows = int(is_load.sum()) // HEAD_SIZE
            by_warp = np.stack([accesses.block, accesses.thread // WARP_SIZE, accesses._address])[:, is_load]
            if rows > pairs + _TRACED or np.unique(by_warp, axis=1).shape[1] > pairs * HEAD_SIZE:
                message = f"it loads {rows:,} rows of `{name}`, where its queries see {pairs:,} in all."
                return wrong_method(message, advice, launch.lines(accesses, is_load))
        return None

    return inspection


def _by_warps(rng: Generator, *, causal: bool) -> Cases:
    pairs = _TRACED * (_TRACED + 1) // 2 if causal else _TRACED**2
    once = "End the loop at the query's own key." if causal else "Go along the keys once, as the online softmax does."
    shares = "Each lane takes the elements `lane + 32 * i` of a row, for `i` from 0 to 3."
    most = 2 * (_TRACED + 1) * HEAD_SIZE // WARP_SIZE
    checker = inspected(in_registers, _loads_once(pairs, once), loads_each(most, 1, 2, 3, advice=shares))
    no_scores = Rule("shared_bytes", "it uses shared memory.", at_most=0, advice="Use each score at once, and drop it.")
    plain = (_inputs(rng, heads, length) for heads, length in ((1, 4), (1, 1), (3, 7), (1, _TRACED)))
    for inputs in (*plain, *_untamed(rng, 13), _inputs(rng, 1, _LONG)):
        heads, length, _ = inputs.q.shape
        yield KernelCase(
            *inputs[:3],
            _result(inputs, causal=causal),
            grid=(blocks_for(length), heads),
            block=BLOCK,
            rules=[no_scores],
            budgets=[loops_in_float32(length * WARP_SIZE)] if length == _LONG else [],
            checker=checker if length == _TRACED else None,
        )


@exercise(
    "It is the loop of `peak_and_total`, over `j in range(length)`, with `score = score_of(query, k[head, j])`. "
    "Every lane gets the same score, so there is nothing to join at the end.",
    "Name the two exponentials: `factor = math.exp(peak - new_peak)` and `term = math.exp(score - new_peak)`. "
    "`total` uses both, and so does each element of `mix`.",
    "For `i in ptx.unroll(4)`: `mix[i] = mix[i] * factor + term * np.float32(v[head, j, lane + 32 * i])`. "
    "After the last key, store `mix[i] / total` in `out[head, row, lane + 32 * i]`.",
)
def attend(rng: Generator) -> Cases:
    yield from _by_warps(rng, causal=False)


def _multiplies_halves(outcome: TileOutcome) -> Failure | None:
    if others := sorted(outcome.program.product_types - {"float16"}):
        advice = "Give `ct.mma` the tiles as they are loaded, and convert the terms with `.astype(ct.float16)`."
        return wrong_method(f"it multiplies tiles of {listed(others)}, and not FP16 tiles.", advice)
    return None


def _tile_by_tile(tn: int, tiles: int, advice: str) -> Callable[[TileOutcome], Failure | None]:
    """`tiles` is how many tiles of scores the launch needs."""

    def checker(outcome: TileOutcome) -> Failure | None:
        for name in list(outcome.arrays)[1:3]:
            loads = [touch for touch in outcome.touches if touch.array == name]
            if large := [touch.line for touch in loads if touch.cells.size > tn * HEAD_SIZE]:
                return wrong_method(f"it loads more than `tn` rows of `{name}` at once.", "Loop over the tiles.", large)
            if len(loads) > tiles:
                message = f"it loads {counted(len(loads), 'tile')} of `{name}`, where {tiles:,} would do."
                return wrong_method(message, advice, [touch.line for touch in loads])
        return None

    return checker


def _by_tiles(rng: Generator, *, causal: bool) -> Cases:
    shapes = ((1, 8, 4, 4), (2, 16, 8, 4), (1, 16, 4, 8), (1, 5, 4, 4), (1, 1, 4, 8), (3, 19, 8, 4), (1, 75, 16, 32))
    plain = [(_inputs(rng, heads, length), tm, tn) for heads, length, tm, tn in shapes]
    advice = "Go along the keys once, `tn` at a step."
    if causal:
        advice = "End the loop with the tile of keys that holds the block's last query: the rest are wholly hidden."
    for inputs, tm, tn in (*plain, *((inputs, 8, 4) for inputs in _untamed(rng, 13))):
        heads, length, _ = inputs.q.shape
        blocks = ceil_div(length, tm)
        tiles = heads * sum(ceil_div(min((i + 1) * tm, length) if causal else length, tn) for i in range(blocks))
        products = Rule(
            "tensor_core_operations",
            "it does not make both of its products with `ct.mma`.",
            at_least=HEAD_SIZE * heads * length * (2 * length + 2 if causal else 4 * length),
            advice="One gives the scores, and the other adds the terms times the values to `mix`.",
        )
        once = Budget("stores_by_one_block", at_most=1, advice="Keep `mix` in a tile, and store it once at the end.")
        yield TileCase(
            *inputs[:3],
            _result(inputs, causal=causal, tm=tm, step=tn),
            tm,
            tn,
            grid=(blocks, heads),
            rules=[products],
            budgets=[once],
            checkers=[_multiplies_halves, _tile_by_tile(tn, tiles, advice)],
            causes={"out-of-bounds": "A head has `ct.cdiv(length, tn)` tiles of keys, and the loop must stay in them."},
        )


@exercise(
    "Loop `j` over `ct.cdiv(length, tn)` tiles. The scores are "
    "`ct.mma(queries, ct.transpose(tile_of(k, head, j, tn)), ct.zeros((tm, tn), ct.float32)) * SCALE`.",
    "The keys' positions are `j * tn + ct.arange(tn, dtype=ct.int32)[None, :]`. Keep the scores where that is under "
    "`length`. Then `new_peak = ct.maximum(peak, ct.max(scores, axis=1, keepdims=True))`.",
    "With `factor` and `terms` as in `attend`, `total = total * factor + ct.sum(terms, axis=1, keepdims=True)` and "
    "`mix = ct.mma(terms.astype(ct.float16), tile_of(v, head, j, tn), mix * factor)`. Then `peak = new_peak`.",
    "After the loop, `store_tile(out, head, i, mix / total)`.",
    kind="tile",
)
def attend_in_tiles(rng: Generator) -> Cases:
    yield from _by_tiles(rng, causal=False)


@exercise(
    "Copy the body of `attend`. Which keys does the query in `row` see?",
    "It sees its own key too, so the loop is over `range(row + 1)`.",
)
def attend_causally(rng: Generator) -> Cases:
    yield from _by_warps(rng, causal=True)


@exercise(
    "Copy the body of `attend_in_tiles`. Two things change: where the loop ends, and which scores are kept.",
    "The queries' positions are the column `i * tm + ct.arange(tm, dtype=ct.int32)[:, None]`. Keep a score where its "
    "key's position is at most its query's. That also hides the keys past the end from every real query.",
    "The block's queries see the first `min((i + 1) * tm, length)` keys. Take `ct.cdiv` of that and `tn`.",
    kind="tile",
)
def attend_causally_in_tiles(rng: Generator) -> Cases:
    yield from _by_tiles(rng, causal=True)
