"""The open task: its inputs, its result, and the version of the notebook's that its budget refers to."""

import math
from functools import cache

import numpy as np
from numpy.random import Generator

from gpukit.course._cases import Floats
from gpukit.engine import twin as cuda  # The reference is only ever predicted.
from gpukit.prediction import Prediction, predict

STARS, PROBES = 65_536, 16
BUDGET = 0.6  # of the reference's time
TOLERANCE = 1e-4  # of each result
ALL_LANES = 0xFFFFFFFF


def sky(rng: Generator, stars: int, probes: int) -> tuple[Floats, Floats]:
    """Places from -10 to 10, and masses from 0.5 to 2."""
    made = rng.uniform([-10, -10, -10, 0.5], [10, 10, 10, 2], (stars, 4))
    return made.astype(np.float32), rng.uniform(-10, 10, (probes, 3)).astype(np.float32)


def terms(stars: Floats, probes: Floats) -> Floats:
    """A row for each probe."""
    squares = sum((stars[:, k] - probes[:, k, None]) ** 2 for k in range(3))
    return np.asarray(stars[:, 3] / np.sqrt(squares + 1))


def totals(rows: Floats) -> Floats:
    return np.asarray(rows.sum(axis=1, dtype=np.float64), np.float32)


@cache
def reference() -> Prediction:
    arrays = (np.zeros(shape, np.float32) for shape in ((STARS, 4), (PROBES, 3), PROBES))
    return predict(probe_per_block, PROBES, 1024, *arrays)


@cuda.jit(device=True)
def term(stars, s, probes, p):
    dx, dy, dz = stars[s, 0] - probes[p, 0], stars[s, 1] - probes[p, 1], stars[s, 2] - probes[p, 2]
    return stars[s, 3] / math.sqrt(dx * dx + dy * dy + dz * dz + np.float32(1))


@cuda.jit(device=True)
def sum_of_lanes(value):
    for half in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(ALL_LANES, value, half)
    return value


@cuda.jit
def probe_per_block(stars, probes, out):
    p, total = cuda.blockIdx.x, np.float32(0)
    for s in range(cuda.threadIdx.x, len(stars), cuda.blockDim.x):
        total += term(stars, s, probes, p)
    total = sum_of_lanes(total)
    if cuda.laneid == 0:
        cuda.atomic.add(out, p, total)
