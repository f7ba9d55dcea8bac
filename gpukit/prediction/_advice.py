"""The change that is most likely to help. Each one that applies is tried on the model, and the largest gain wins."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit.engine import Instruction, Line
from gpukit.hardware import WARP_SIZE, Occupancy
from gpukit.prediction._caches import SECTOR, Floats
from gpukit.prediction._limits import (
    ATOMICS,
    BLOCK_STARTS,
    DRAM,
    ISSUE,
    L1,
    L2,
    LATENCY,
    LAUNCH,
    MAP_FETCHES,
    STALLS,
    TENSOR_CORES,
    Model,
    combined,
)
from gpukit.prediction._pipelines import PipelinedModel
from gpukit.prediction._replay import Cause

_WORTHWHILE = 1.1
_ARITHMETIC = (ISSUE, "integer arithmetic", "float32 arithmetic", "float64 arithmetic", "special functions")
_AT_A_ROOF = {
    DRAM: "It keeps memory busy with bytes that it needs. Only moving fewer can help: fuse it with the kernel before "
    "or after it, or use a smaller type.",
    LAUNCH: "It takes little longer than an empty kernel. Give a launch more work, or fuse it with another.",
    LATENCY: "Each thread waits for one result after another. Give it independent work, or use more threads.",
    STALLS: "Its blocks are short, so most of their time goes on starting and ending. Give each more work.",
    TENSOR_CORES: "It keeps the Tensor Cores busy. Only fewer products, or a smaller type, can help.",
}


@dataclass(frozen=True)
class Advice:
    text: str
    line: Line | None = None
    gain: float = 1.0  # how many times as fast the model makes it, if the change does all that it could


@dataclass(frozen=True)
class _Change:
    text: str
    left: Mapping[str, Floats | float]  # what is left of each limit that it touches, as a share, in all or by pc
    pc: int | None = None


def advise(model: Model, fit: Occupancy) -> Advice:
    now, best = combined(model.limits), None
    of_the_whole = _of_a_pipeline(model) if isinstance(model, PipelinedModel) else _of_the_launch(model, fit)
    for change in (*_of_accesses(model), *_of_arithmetic(model), *of_the_whole):
        limits = dict(model.limits)
        for name in change.left.keys() & limits.keys():
            limits[name] = float(np.sum(model.by_pc.get(name, limits[name]) * change.left[name]))
        if (gain := now / combined(limits)) >= (best.gain * 1.001 if best else _WORTHWHILE):
            best = Advice(change.text, None if change.pc is None else model.sample.lines[change.pc], gain)
    limiter = max(model.limits, key=model.limits.__getitem__)
    return best or Advice(
        _AT_A_ROOF.get(limiter, f"No common mistake shows. To go faster, it must need less {limiter}.")
    )


def _busiest(model: Model, chosen: NDArray[Any], *limits: str) -> int:
    return int(np.argmax(chosen * (1e-15 + sum(model.by_pc.get(name, model.zeros()) for name in limits))))


def _of_accesses(model: Model) -> Iterator[_Change]:
    sample, traffic, lines = model.sample, model.sample.traffic, model.sample.lines
    size, has = sample.access_bytes, {word: model.zeros() for word in ("atomic", "load global", "local", "constant")}
    for pc, kind in model.kinds.items():
        for word, found in has.items():
            found[pc] = word in kind
    useful = np.maximum(sample.lanes * size, SECTOR * model.runs)

    left = np.where(has["atomic"], 1, np.minimum(1, useful / np.maximum(SECTOR * traffic["sectors"], 1)))
    if (scattered := (left < 0.6) & (traffic["sectors"] > 0)).any():
        pc, left = _busiest(model, scattered, L1, L2, DRAM), np.where(scattered, left, 1)
        needed = min(1, sum(sample.array_bytes.values()) / max(sum(map(np.sum, model.misses.dram_bytes.values())), 1))
        yield _Change(
            f"Coalesce the access on line {lines[pc].number}: a warp touches "
            f"{traffic['sectors'][pc] / model.runs[pc]:.0f} sectors there, where "
            f"{useful[pc] / SECTOR / model.runs[pc]:.0f} would hold its data. Let neighbouring "
            "threads take neighbouring elements, if the task allows it.",
            {L1: left, L2: left, DRAM: np.maximum(left, needed), LATENCY: np.sqrt(left)},
            pc,
        )
    left = np.minimum(1, np.maximum(useful / 128, model.runs) / np.maximum(traffic["wavefronts"], 1))
    if (conflicted := (left < 0.6) & (traffic["wavefronts"] > 0) & (has["atomic"] == 0)).any():
        pc, left = _busiest(model, conflicted, L1), np.where(conflicted, left, 1)
        yield _Change(
            f"Remove the bank conflict on line {lines[pc].number}: each request takes "
            f"{traffic['wavefronts'][pc] / model.runs[pc]:.0f} wavefronts. Pad the shared array's rows, or swap "
            "its axes.",
            {L1: left, LATENCY: np.sqrt(left)},
            pc,
        )
    if (differing := has["constant"] * traffic["lines"] > 2 * model.runs).any():
        pc = _busiest(model, differing, L1)
        yield _Change(
            f"A warp reads {traffic['lines'][pc] / model.runs[pc]:.0f} different places in constant memory on line "
            f"{lines[pc].number}, and those are served one at a time. Pass the table as an argument, or copy it to "
            "shared memory.",
            {L1: np.where(differing, 0.25, 1)},
            pc,
        )
    if has["atomic"].any():
        pc = _busiest(model, has["atomic"], ATOMICS, L1, L2)
        cure = "Combine the values in a warp or in shared memory first, and let each block make one atomic for a cell."
        if model.kinds[pc].endswith("shared"):
            cure = (
                "Combine the values in a thread or a warp first, or count in int32, which shared memory adds natively."
            )
        left = 1 - 0.95 * has["atomic"]
        yield _Change(f"The atomics on line {lines[pc].number} queue. {cure}", {ATOMICS: 0.02, L1: left, L2: left}, pc)
    if has["local"].any():
        yield _Change(
            f"`{next(iter(sample.listing.local_arrays))}` lies in local memory, and not in registers, because an index "
            "into it is not a constant. Index it only in loops of a fixed length, with `ptx.unroll`.",
            dict.fromkeys((L1, L2, LATENCY), 1 - has["local"]),
            _busiest(model, has["local"], L1, L2),
        )
    loaded, distinct = sample.lanes @ (size * has["load global"]), sample.account.totals["distinct_bytes_loaded"]
    if loaded > 8 * distinct > 0 and model.per_sm * sample.config.threads_per_block >= 256:
        pc = _busiest(model, has["load global"], L1, L2, ISSUE)
        # A load's index arithmetic goes with it, which is most of what a gain here comes from.
        left = 1 - 0.6 * np.isin([line.number for line in lines], [lines[pc].number])
        yield _Change(
            f"Each byte of the input is loaded about {loaded / distinct:,.0f} times, most of all on line "
            f"{lines[pc].number}. Load it once into a register or a tile of shared memory, and use it from there.",
            dict.fromkeys((L1, L2, *_ARITHMETIC[:2]), left),
            pc,
        )


def _origin(instruction: Instruction, among: set[Instruction]) -> Instruction:
    while earlier := [value for value in instruction.inputs if value in among]:
        instruction = earlier[0]
    return instruction


def _of_arithmetic(model: Model) -> Iterator[_Change]:
    lines = model.sample.lines

    def change(text: str, words: tuple[str, ...], saved: float) -> Iterator[_Change]:
        """Saves this share of the instructions whose kind has one of these words."""
        chosen = {each for each in model.executed if each.count and any(word in each.kind for word in words)}
        left, weight = {}, model.zeros()
        for name in (*_ARITHMETIC, LATENCY):
            whole, part = model.zeros() + 1e-9, model.zeros()
            for each, times in model.executed.items():
                cost = model.prices[each]
                cycles = {ISSUE: cost.issue, LATENCY: cost.latency, cost.pipe: cost.busy}.get(name, 0)
                whole[each.pc] += times * each.count * cycles
                part[each.pc] += times * each.count * cycles * (each in chosen)
            if name == LATENCY:  # An access's wait is for memory.
                part[list(model.kinds)] = 0
            left[name], weight = 1 - saved * part / whole, weight + part
        if chosen:
            pc = int(weight.argmax())
            if "float64" in words:  # It spreads to all that is computed from it, so the cure is where it starts.
                pc = _origin(min((each for each in chosen if each.pc == pc), key=lambda each: each.number), chosen).pc
            yield _Change(text.format(lines[pc].number), left, pc)

    if not model.sample.has_float64_array:
        yield from change(
            "Line {} computes in float64, though no array is. A Python number such as `0.5` is a float64, and so is a "
            "float32 combined with an integer. Put `np.float32(...)` round each such number, and a sum's first 0.",
            ("float64",),
            0.7,
        )
    yield from change(
        "Line {} divides 64-bit integers by a number that is not a constant, which takes dozens of instructions. "
        "Use a constant, or a grid of more dimensions.",
        ("int64",),
        0.9,
    )
    if not model.fastmath:
        yield from change(
            "Line {} calls a function that takes many instructions to be exact. `@cuda.jit(fastmath=True)` uses the "
            "special function unit's quicker one, which is a little less accurate.",
            tuple(f"{name} float32" for name in ("/", "**", "pow", "sqrt", "exp", "log", "sin", "cos", "tanh")),
            0.6,
        )
    if items := [each for each in model.executed if each.kind == "range item"]:
        item = max(items, key=model.executed.__getitem__)
        in_loop = np.zeros(len(lines))
        in_loop[[each.pc for each in item.stretch.instructions if each.kind in ("integer", "range item")]] = 1
        if model.executed[item] * 4 > model.runs[0]:
            yield _Change(
                f"Most instructions of the loop on line {lines[item.pc].number} only count and work out 64-bit "
                "indices. Do more in each turn: unroll a fixed length with `ptx.unroll`, or load vectors.",
                dict.fromkeys(_ARITHMETIC[:2], 1 - 0.4 * in_loop),
                item.pc,
            )
    busy = np.minimum(1, model.sample.lanes / np.maximum(model.runs * WARP_SIZE, 1))
    is_meant = bool(model.sample.paths) or model.sample.config.threads_per_block < WARP_SIZE  # as in a producer
    if (idle := (busy < 0.6) & (model.runs > 0)).any() and not is_meant:
        pc = _busiest(model, idle, ISSUE)
        yield _Change(
            f"Only {WARP_SIZE * busy[pc]:.0f} of a warp's 32 lanes are active on line {lines[pc].number}, on average. "
            "Give neighbouring threads the same amount and kind of work.",
            dict.fromkeys(_ARITHMETIC, np.where(idle, np.maximum(busy, 0.25), 1)),
            pc,
        )


def _of_a_pipeline(model: PipelinedModel) -> Iterator[_Change]:
    sample, gpu, lines = model.sample, model.gpu, model.sample.lines
    stalled, loads = sum(model.stalls.values(), model.zeros()) + 1e-9, model.ops_of("box load")

    def without(cause: Cause, cure: str, among: Floats | float = 1) -> _Change:
        pc = int((model.stalls[cause] * among).argmax())
        return _Change(cure.format(lines[pc].number), {STALLS: 1 - model.stalls[cause] / stalled}, pc)

    yield without(
        Cause.REFILL,
        "Its warps wait for the copy on line {}, because too few bytes are on their way at once. Use more stages, so "
        "that a tile is asked for several steps before it is needed, or larger tiles.",
        loads + model.ops_of("box store") + model.ops_of("copy commit") + 1e-6,
    )
    if model.multiplying.any():
        yield without(
            Cause.THREADS,
            "The Tensor Cores stand idle between one group of products and the next, most of all for line {}. Leave a "
            "group running with `wgmma_wait(total, 1)`, or let another warpgroup multiply meanwhile.",
        )
    else:
        yield without(
            Cause.THREADS,
            "Its threads' own instructions, most of all on line {}, lie between one copy and the next. Move more bytes "
            "in each step, or fit more blocks on an SM.",
        )
    yield _Change(
        "Each block acquires its tensor maps and then moves only a few bytes with them. Use larger boxes, or let a "
        "block stay for box after box.",
        {MAP_FETCHES: 0.1},
    )
    if model.per_sm > model.resident:
        yield without(
            Cause.ENDS,
            "Each block starts with no tile loaded and ends by storing its results, and little else runs on its SM "
            "meanwhile. Let a block stay for tile after tile, or fit more blocks on an SM.",
        )
    if (spread := sample.config.blocks / gpu.sm_count) < 0.75:
        yield _Change(
            f"Only {sample.config.blocks} of the {gpu.name}'s {gpu.sm_count} SMs have a block. Split the work among "
            "more blocks, with smaller tiles.",
            dict.fromkeys((TENSOR_CORES, L1, L2, *_ARITHMETIC), spread),
        )
    if (narrow := model.reading > 1.1 * model.multiplying).any():
        pc = _busiest(model, narrow, L1)
        yield _Change(
            f"The `wgmma` on line {lines[pc].number} takes longer to read its operands from shared memory than to "
            f"multiply them, since its N is only {sample.products[pc].columns}. Use a wider one, or keep A in "
            "registers.",
            dict.fromkeys((L1, L2), 0.5),
            pc,
        )
    loaded, distinct = SECTOR * loads @ sample.traffic["sectors"], sample.account.totals["distinct_bytes_loaded"]
    if loaded > 2 * distinct > 0:
        on_the_path = min(1, model.critical_path[Cause.BANDWIDTH].sum() / model.limits[L2])  # The rest is hidden.
        yield _Change(
            "TMA fetches the same bytes from L2 for many blocks, and each does little with them. "
            "Use larger tiles, or let the blocks of a cluster share one with `tma_load_multicast`.",
            {L2: 1 - 0.5 * on_the_path * loads},
            _busiest(model, loads, L2),
        )


def _of_the_launch(model: Model, fit: Occupancy) -> Iterator[_Change]:
    config, gpu = model.sample.config, model.gpu
    threads, room = config.blocks * config.threads_per_block, gpu.sm_count * gpu.sm.warps * WARP_SIZE
    if threads < room / 4:
        spread = min(1, config.blocks / gpu.sm_count)
        yield _Change(
            f"Use more threads: this launch has {threads:,}, and the {gpu.name} has room for {room:,} on its "
            f"{gpu.sm_count} SMs. Split each thread's work among several.",
            {LATENCY: max(threads / room, 0.05), **dict.fromkeys((L1, *_ARITHMETIC), spread)},
        )
    if model.per_sm > model.resident and config.threads_per_block < 512:
        yield _Change(
            f"It has {config.blocks:,} short blocks, and a GPU starts only about one in a cycle. Use larger blocks, or "
            "give each thread more elements.",
            {BLOCK_STARTS: 0.25},
        )
    if model.per_sm > model.resident and fit.fraction < 0.6:
        yield _Change(
            f"Raise the occupancy, which is {fit.fraction:.0%}, so that other warps run while one waits. {fit.reason}",
            {LATENCY: fit.fraction},
        )
