"""The Hopper rungs' online softmax, on the sums that `wgmma` leaves in registers.

A lane has parts of two rows, eight apart, and shares each with three other lanes. `rows` is a 3 × 2 local array.
"""

import math

import numpy as np

from gpukit import cuda, ptx
from gpukit.kernels._steps import step
from gpukit.kernels.attention_ladder._ring import SIDE

# For each row: the score that weighs 1, the sum of this lane's weights, and the factor that the total still needs.
LEVEL, WHOLE, FADE = range(3)
SLACK = 8  # A weight may reach 2⁸, which FP16 holds with ease.
HUGE = 1024  # Above this, rounding level × scale would show in the weights.
ALL = 0xFFFFFFFF


def scale_for(head_size):
    """With log₂ e in it, 2^x does the work of e^x."""
    return np.float32(math.log2(math.e) / math.sqrt(head_size))


@step
def half_of(i):
    """Which of its two rows holds a lane's sum number i."""
    return i % 4 // 2


@step
def begin(rows):
    for half in ptx.unroll(2):
        rows[LEVEL, half], rows[WHOLE, half], rows[FADE, half] = -np.inf, 0, 0


@step
def hide(scores, top, count, length, causal):
    """Masks the keys after a query's own, or past the end. Only a row's last tile of keys can have any."""
    left = (count - 1) * SIDE
    if causal or left + SIDE > length:
        thread = cuda.threadIdx.x
        last = top + thread // 32 * 16 + thread % 32 // 4 if causal else length - 1
        ahead = np.int32(last - left - thread % 4 * 2)
        for i in ptx.unroll(scores.size):
            if np.int32(i // 4 * 8 + i % 2 - (8 * half_of(i) if causal else 0)) > ahead:
                scores[i] = -np.inf


@step
def my_largest(scores, half):
    even, odd = scores[2 * half], scores[2 * half + 1]
    for i in ptx.unroll(4, scores.size, 4):
        even, odd = max(even, scores[i + 2 * half]), max(odd, scores[i + 2 * half + 1])
    return max(even, odd)


@step
def exponentiate(scores, half, scale, shift):
    """Returns the sum of this lane's weights in one row."""
    whole = np.float32(0)
    for j in ptx.unroll(scores.size // 2):
        i = j // 2 * 4 + 2 * half + j % 2
        scores[i] = ptx.ex2(cuda.fma(scores[i], scale, -shift))
        whole = whole + scores[i] if j else scores[i]
    return whole


@step
def softmax(scores, rows, scale):
    """Turns scores into weights. Returns whether the level rose, and the total must fade.

    Any level gives the same result, so it follows the largest score only when a weight would grow too large.
    """
    largest = my_largest(scores, 0), my_largest(scores, 1)
    shift = rows[LEVEL, 0] * scale, rows[LEVEL, 1] * scale
    excess = max(largest[0] * scale - shift[0], largest[1] * scale - shift[1])
    rose = cuda.any_sync(ALL, (excess > np.float32(SLACK)) | (max(abs(shift[0]), abs(shift[1])) > np.float32(HUGE)))
    if rose:
        for half in ptx.unroll(2):
            level = max(rows[LEVEL, half], largest[half])
            level = max(level, cuda.shfl_xor_sync(ALL, level, 1))
            level = max(level, cuda.shfl_xor_sync(ALL, level, 2))
            rows[FADE, half] = ptx.ex2((rows[LEVEL, half] - level) * scale)
            rows[WHOLE, half] *= rows[FADE, half]
            rows[LEVEL, half] = level
        for i in ptx.unroll(scores.size):
            scores[i] -= rows[LEVEL, half_of(i)]
        shift = np.float32(0), np.float32(0)
    rows[WHOLE, 0] += exponentiate(scores, 0, scale, shift[0])
    rows[WHOLE, 1] += exponentiate(scores, 1, scale, shift[1])
    return rose


@step
def fade(total, rows):
    for i in ptx.unroll(total.size):
        total[i] *= rows[FADE, half_of(i)]


@step
def share_of(whole):
    whole += cuda.shfl_xor_sync(ALL, whole, 1)
    return cuda.libdevice.fast_fdividef(np.float32(1), whole + cuda.shfl_xor_sync(ALL, whole, 2))


@step
def shares(rows):
    """What makes each row's weights add up to 1."""
    return share_of(rows[WHOLE, 0]), share_of(rows[WHOLE, 1])
