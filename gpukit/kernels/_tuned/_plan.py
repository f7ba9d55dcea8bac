"""Chooses how to make a product of given sizes on this GPU."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gpukit import backend, cuda
from gpukit.kernels._launch import Launch, blocks_over
from gpukit.kernels._tuned import _fp16, _fp32
from gpukit.kernels._tuned._costs import FP16_TILES, FP32_TILES, fp16_time, fp32_time
from gpukit.kernels.matmul_ladder import rung
from gpukit.kernels.matmul_ladder._padding import copy

_LINE_BYTES, _VECTOR_BYTES = 128, 16
_FEW_SPLITS = 8
_MOST_PARTS_BYTES = 2**27


class Plan(NamedTuple):
    prepare: Callable[[Any, Any, Any], Launch]  # It takes aligned row-major matrices,
    multiples: tuple[int, int, int]  # whose M, N and K are multiples of these.
    scratch_bytes: int = 0


class Choice(NamedTuple):
    microseconds: float
    tile: Any
    splits: int


def plan_for(precision: str, m: int, n: int, k: int) -> Plan:
    gpu = backend.gpu()
    capability = gpu.compute_capability if gpu else None
    if rung("warp tiles").unmet_need(capability):  # It has neither `cp.async` nor these Tensor Core instructions.
        plan = _plan_of_rung("vector loads")
        return plan if precision == "FP32" else _in_fp32(plan, m, n, k)
    if precision == "FP16" and rung("wgmma").unmet_need(capability):
        return _plan_of_rung("pipelined mma")

    # A side that must be padded gets whole lines of the cache, which TMA reads twice as fast.
    family, itemsize = (_fp16, 2) if precision == "FP16" else (_fp32, 4)
    n_unit, k_unit = (
        (_LINE_BYTES if side * itemsize % _VECTOR_BYTES else _VECTOR_BYTES) // itemsize for side in (n, k)
    )
    n, k = blocks_over(n, n_unit) * n_unit, blocks_over(k, k_unit) * k_unit
    _, tile, splits = _best(precision, m, n, k, cuda.get_current_device().MULTIPROCESSOR_COUNT)
    parts_bytes = 4 * splits * m * n if splits > 1 else 0
    return Plan(functools.partial(family.prepare, tile, splits), (1, n_unit, k_unit), parts_bytes)


@functools.lru_cache(maxsize=1024)
def _best(precision: str, m: int, n: int, k: int, sms: int) -> Choice:
    return min(choices(precision, m, n, k, sms))


def choices(precision: str, m: int, n: int, k: int, sms: int) -> Iterator[Choice]:
    """Each tile with a few splits, which even out the last wave, and with those that fill the SMs once or more."""
    tiles: Any = _fp16_tiles() if precision == "FP16" else FP32_TILES
    time = fp16_time if precision == "FP16" else fp32_time
    for tile in tiles:
        steps, count = blocks_over(k, tile.depth), blocks_over(m, tile.rows) * blocks_over(n, tile.cols)
        wanted = {*range(1, _FEW_SPLITS), *(int(share * sms / count) for share in (0.25, 0.5, 1, 2, 3))} - {0}
        for splits in {blocks_over(steps, blocks_over(steps, each)) for each in wanted}:  # No part is empty.
            if splits == 1 or 4 * splits * m * n <= _MOST_PARTS_BYTES:
                yield Choice(time(tile, splits, m, n, k, sms), tile, splits)


def _fp16_tiles() -> list[_fp16.Tile]:
    return [tile._replace(rows=tile.rows - fewer) for tile in FP16_TILES for fewer in (0, 16, 32, 48)]


def _plan_of_rung(name: str) -> Plan:
    module = rung(name)._module
    return Plan(module.prepare, module.MULTIPLES)


def _in_fp32(plan: Plan, m: int, n: int, k: int) -> Plan:
    def prepare(*arrays: Any) -> Launch:
        (a, b, c), wide = arrays, [cuda.device_array(each.shape, np.float32) for each in arrays]
        steps = copy(a, wide[0]), copy(b, wide[1]), plan.prepare(*wide), copy(wide[2], c)
        return lambda: [step() for step in steps]

    return Plan(prepare, plan.multiples, 4 * (m * k + k * n + m * n))
