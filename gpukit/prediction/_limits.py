"""The cycles that each part of a GPU needs for a launch, the ops that they are spent on, and how they combine."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from gpukit.engine import Instruction, Sample
from gpukit.hardware import WARP_SIZE, DataSheet
from gpukit.prediction._caches import BURST, KINDS, PAGE, SECTOR, Floats, Misses, evicted, keys, typical_blocks
from gpukit.prediction._constants import MEASURED_ON, constants, price
from gpukit.prediction._latency import warp_cycles

ISSUE, L1, L2, DRAM = "instruction issue", "L1 and shared memory", "L2 bandwidth", "memory bandwidth"
ATOMICS, LATENCY, BLOCK_STARTS, LAUNCH = "atomics", "latency", "block starts", "launch overhead"
TENSOR_CORES, STALLS, MAP_FETCHES = "Tensor Cores", "pipeline stalls", "tensor map fetches"
SOFTNESS = 3
FRUGAL_REGISTERS = 32  # The compiler keeps to these where it can, since they allow full occupancy.


def combined(limits: Mapping[str, float]) -> float:
    """The parts work at once, so the slowest decides. But each makes the others wait a little, most of all at a tie."""
    parts = [cycles for name, cycles in limits.items() if name not in (LAUNCH, STALLS)]
    if STALLS in limits:  # A replay has told how long the slowest waits.
        return limits[LAUNCH] + max(parts) + limits[STALLS]
    return float(limits[LAUNCH] + math.fsum(cycles**SOFTNESS for cycles in parts) ** (1 / SOFTNESS))


def shares_of(limits: Mapping[str, float]) -> dict[str, float]:
    """Each limit's share of the combined time"""
    weights = {name: cycles**SOFTNESS for name, cycles in limits.items() if name not in (LAUNCH, STALLS)}
    if STALLS in limits:
        weights = {name: limits[name] for name in (max(weights, key=weights.__getitem__), STALLS)}
    scale = (1 - limits[LAUNCH] / combined(limits)) / math.fsum(weights.values())
    return {name: scale * weight for name, weight in weights.items()}


class Model:
    """A launch on one GPU, of which `resident` blocks fit on an SM. Each array is by pc, and for the whole launch."""

    def __init__(self, sample: Sample, gpu: DataSheet, resident: int, registers: int, *, fastmath: bool) -> None:
        self.sample, self.gpu, self.registers, self.fastmath = sample, gpu, registers, fastmath
        self._c, self._traffic = constants(), sample.traffic
        blocks, listing = sample.config.blocks, sample.listing
        self.per_sm = math.ceil(blocks / (gpu.sm_count - gpu.sm_count % sample.cluster_size))  # on the busiest
        self.resident = min(resident, self.per_sm)
        self.misses = Misses(sample, gpu, self.resident)
        self.runs: Floats = np.tensordot(sample.weights, sample.runs.sum(axis=1), 1)
        self._anchors = [stretch.pc for stretch in listing.stretches]
        self._copies = np.array([max(listing.copies[pc], 1) for pc in self._anchors])
        self.executed = {
            each: float(self.runs[stretch.pc] / copies)
            for stretch, copies in zip(listing.stretches, self._copies, strict=True)
            for each in stretch.instructions
        }
        self.prices = {each: price(each.kind, gpu, fastmath) for each in self.executed}
        # The share of its op's traffic that each access is left with, since the compiler hoists some and merges others
        self.accesses = {
            each: min(times / max(self.runs[each.pc], 1), 1 / listing.copies[each.pc])
            for each, times in self.executed.items()
            if each.kind.startswith((*KINDS, "copy shared"))
        }
        self.kinds = {each.pc: each.kind for each in self.accesses}
        work = sample.runs.sum(axis=(1, 2))
        heaviest = work.max() * blocks / (sample.weights @ work)
        # The busiest SM's share of all the work
        self._busiest = max(self.per_sm, min(self.per_sm - 1, blocks / gpu.sm_count) + heaviest) / blocks

    def zeros(self) -> Floats:
        return np.zeros(len(self.runs))

    def _on_the_sm(self) -> dict[str, Floats]:
        found: dict[str, Floats] = defaultdict(self.zeros)
        for each, times in self.executed.items():
            cost, cycles = self.prices[each], times * each.count * self._busiest / self.gpu.sm.partitions
            found[ISSUE][each.pc] += cycles * cost.issue
            found[cost.pipe or ISSUE][each.pc] += cycles * cost.busy
        for each, share in self.accesses.items():
            found[L1][each.pc] += share * self._wavefronts(each) * self._busiest
        return found

    @cached_property
    def by_pc(self) -> dict[str, Floats]:
        found = self._on_the_sm()
        on_the_sm = max(cycles.sum() for cycles in found.values())
        return {
            **found,
            L2: self._l2(),
            DRAM: self._dram(),
            ATOMICS: self._atomics(),
            LATENCY: self._latency(on_the_sm),
        }

    @cached_property
    def limits(self) -> dict[str, float]:
        starts = self.sample.config.blocks * self._c["block start"]
        totals = {name: math.fsum(cycles) for name, cycles in self.by_pc.items()}
        return totals | {BLOCK_STARTS: starts, LAUNCH: self._c["launch"]}

    def _wavefronts(self, access: Instruction) -> float:
        """The cycles for which all runs of its op would hold the unit that is both L1 and shared memory."""
        c, at = self._c, {name: float(column[access.pc]) for name, column in self._traffic.items()}
        if access.kind.endswith("global"):
            return max(at["l1_wavefronts"] * c["L1 wavefront"], at["lines"] * c["L1 line"])
        if access.kind.endswith(("local", "constant")):
            return at["lines"] * c["constant" if access.kind.endswith("constant") else "L1 wavefront"]
        requests, collisions = at["shared_requests"], at["collisions"]
        if access.kind == "atomic shared":
            return max(requests * c["shared atomic"], collisions * c["shared atomic collision"])
        if access.kind == "atomic loop shared":
            # A compare-and-swap fails more often, the more warps are at the same cell.
            crowding = (collisions - at["wavefronts"]) / max(requests, 1) / WARP_SIZE
            apart, together = c["shared atomic loop retry"], c["shared atomic loop retry, one cell"]
            retry = apart + (together - apart) * crowding * self.sample.config.warps_per_block / 32
            return requests * c["shared atomic loop"] + (collisions - requests) * retry
        return max(at["wavefronts"], requests * access.width / 2) * c["shared wavefront"]

    def _l2(self) -> Floats:
        """L2 has a limit as a whole, and so has each SM's way to it."""
        sample, traffic = self.sample, self._traffic
        local_bytes = sum(sample.listing.local_arrays.values()) * sample.config.threads_per_block * self.resident
        sectors = {kind: self.zeros() for kind in KINDS}
        for each, share in self.accesses.items():
            kind, pc = "load" if "extreme" in each.kind else each.kind.split()[0], each.pc
            if each.kind.endswith("global"):
                sectors[kind][pc] += share * traffic["sectors"][pc]
            elif each.kind.endswith("local"):  # Stores go through to L2. Lanes with one index are neighbours.
                size = min(sample.lanes[pc], 3 * self.runs[pc] + 1.5 * traffic["lines"][pc], 4 * traffic["lines"][pc])
                sectors[kind][pc] += (
                    share * size * (evicted(local_bytes, self.misses.l1_bytes) if kind == "load" else 1)
                )
        cached = [pc for pc, kind in self.kinds.items() if kind == "load global"]
        sectors["load"][cached] = np.minimum(sectors["load"], self.misses.l1_sectors)[cached]
        found = []
        for part, share in (("L2", MEASURED_ON.sm_count / self.gpu.sm_count), ("SM", self._busiest)):
            cycles = self.zeros()
            for kind, count in sectors.items():
                lines = np.minimum(
                    count, traffic["lines"] * count / np.where(traffic["sectors"], traffic["sectors"], count + 1e-9)
                )
                cycles += np.maximum(count * self._c[f"{part} {kind} sector"], lines * self._c[f"{part} {kind} line"])
            found.append(share * cycles)
        return max(found, key=np.sum)

    def _dram(self) -> Floats:
        c, found, size = self._c, self.zeros(), self.misses.dram_bytes
        per_byte, there = (gpu.clock_ghz / (1000 * gpu.terabytes_per_second) for gpu in (self.gpu, MEASURED_ON))
        read, written = (size[kind].sum() + size["atomic"].sum() for kind in ("load", "store"))
        mixing = 2 * min(read, written) / max(read + written, 1)  # DRAM loses time in turning from reads to writes.
        share = c["DRAM load share"] + mixing * (c["DRAM copy share"] - c["DRAM load share"])
        for kind, pages in self.misses.dram_pages.items():
            moved = size[kind] * (2 if kind == "atomic" else 1)
            found += np.maximum(moved * per_byte / share, pages * c[f"DRAM {kind} page"] * per_byte / there)
        return found

    def _atomics(self) -> Floats:
        """Atomics on one pair of sectors wait for each other, and those on one page queue at one slice of L2."""
        c, collision = self._c, self.zeros()
        for pc, kind in self.kinds.items():
            if kind.startswith("atomic") and "extreme" not in kind:
                collision[pc] = c["float atomic collision" if "float" in kind else "integer atomic collision"]
        in_a_page = collision * c["float atomic line"] / 4 / c["float atomic collision"]
        return max(self._queue(BURST, collision), self._queue(PAGE, in_a_page), key=np.sum)

    def _queue(self, unit: int, cost: Floats) -> Floats:
        """The longest queue for a piece of memory of this size, where each turn in it has this cost."""
        sample, count = self.sample, self.sample.config.blocks
        blocks = [block for block in typical_blocks(sample) if block != sample.blocks[0] + 1] or sample.blocks[:1]
        touched = [sample.touches["atomic"][block] for block in blocks]
        pieces, piece = np.unique(np.concatenate([keys(touches, unit) for touches in touched]), return_inverse=True)
        if not len(pieces):
            return self.zeros()
        is_merged = np.array(["merged" in self.kinds.get(pc, "") for pc in range(len(cost))])
        pcs = np.concatenate([touches.pc for touches in touched])
        cycles = cost[pcs] * np.concatenate([np.where(is_merged[t.pc], 1, t.collisions) * t.scale for t in touched])
        block = np.repeat(np.arange(len(blocks)), [len(touches.pc) for touches in touched])
        if unit == BURST:  # A request's two sectors are served together.
            requests = np.concatenate([touches.time << 10 | touches.warp for touches in touched])
            _, turn, sectors = np.unique([block, piece, requests], axis=1, return_inverse=True, return_counts=True)
            turn, longer = turn.ravel(), np.zeros(len(sectors))
            np.maximum.at(longer, turn, cycles)
            cycles = (longer / sectors)[turn]
        queues = np.bincount(block * len(pieces) + piece, cycles, len(blocks) * len(pieces)).reshape(len(blocks), -1)
        # A piece that most of these blocks touch is taken to be touched by all.
        is_everyones = np.sort(queues, axis=0)[(len(blocks) - 1) // 2] > 0
        longest = np.where(is_everyones, queues.mean(axis=0) * count, queues.max(axis=0)).max()
        # Even if none is, the blocks that run together may have few pieces between them.
        side_by_side = max(self.misses.atomic_pieces(unit), 1)
        if unit == PAGE:  # Pages fall on L2's slices as if at random, and the fullest slice decides.
            slices = self._c["float atomic line"] / 4 / self._c["L2 atomic sector"]
            side_by_side /= max(side_by_side / slices + math.sqrt(2 * side_by_side / slices * math.log(slices)), 1)
        found = np.bincount(pcs, cycles, len(cost)).astype(np.float64) * count / len(blocks)
        return found * max(float(longest / max(found.sum(), 1e-9)), 1 / side_by_side)

    @cached_property
    def _side_by_side(self) -> Counter[tuple[int, tuple[Instruction, ...]]]:
        """The copies of an unrolled load that have no store between them."""
        return Counter((each.pc, each.inputs[1:]) for each in self.accesses)

    def _memory_wait(self, each: Instruction) -> float:
        """The cycles until an access's result is there."""
        c, pc, requests = self._c, each.pc, max(self.runs[each.pc], 1)
        if each.kind in ("copy wait", "fence"):
            return c["L2: latency"]
        if each not in self.accesses or each.kind.startswith(("store", "copy")):
            return 0
        if each.kind == "atomic loop shared":
            return float(2 * c["shared: latency"] * self._traffic["collisions"][pc] / requests)
        own = self._wavefronts(each) / requests
        if not each.kind.endswith("global"):
            return float(c["shared: latency"] + own)
        # A request waits for its slowest sector, and loads that are side by side wait for their slowest.
        beyond_l1, from_l2 = 1.0, self._traffic["sectors"][pc]
        if each.kind == "load global":
            beyond_l1 = min(1, self._side_by_side[pc, each.inputs[1:]] * self.misses.l1_requests[pc])
            from_l2 = self.misses.l1_sectors[pc]
        from_dram = sum(size[pc] for size in self.misses.dram_bytes.values()) / SECTOR
        lines = max(self._traffic["sectors"][pc] / requests / 4, 1)
        beyond_l2 = beyond_l1 * (1 - (1 - min(from_dram / max(from_l2, 1), 1)) ** lines)
        scatter = math.log2(max(self._traffic["lines"][pc] / requests, 1)) / math.log2(WARP_SIZE)
        l1 = c["L1: latency"]
        l2, dram = (
            c[f"{level}: latency"] * (1 - scatter) + c[f"{level}: latency of 32 lines"] * scatter
            for level in ("L2", "DRAM")
        )
        return float(l1 + own + beyond_l1 * (l2 - l1) + beyond_l2 * (dram - l2))

    def _latency(self, on_the_sm: float) -> Floats:
        """The life of a block, times the waves of blocks. `on_the_sm` is the time of an SM's busiest unit."""
        c, sample, weights = self._c, self.sample, self.sample.weights / self.sample.config.blocks
        cycles, for_memory = warp_cycles(
            sample, self.prices, self._memory_wait, is_frugal=self.registers <= FRUGAL_REGISTERS
        )
        runs = sample.runs[:, :, self._anchors] / self._copies
        runs = runs[np.arange(len(runs)), (runs @ cycles.sum(axis=1)).argmax(axis=1)]  # of each block's slowest warp
        life, waiting = runs @ cycles.sum(axis=1), runs @ for_memory
        # With barriers, a block's warps wait for memory together, and then compete together for that unit.
        own = on_the_sm / self.per_sm * life / (weights @ life) if sample.account.totals["barriers"] else 0
        life = c["block overhead"] + waiting + np.maximum(life - waiting, own)
        life = (life**SOFTNESS - own**SOFTNESS) ** (1 / SOFTNESS)  # The unit has a limit of its own, which counts that.
        waves, mean = self.per_sm / self.resident, weights @ life
        # A last wave that is not full is quicker. The longest block starts half way through, on average.
        total = max(mean * (waves + math.ceil(waves)) / 2, mean * (waves - 1) / 2 + life.max())
        shape: Floats = weights @ runs @ cycles
        return shape * float(max(total - c["block turnaround"], 1) / shape.sum())
