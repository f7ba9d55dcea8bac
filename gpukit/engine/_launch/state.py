"""Lays out everything that the machine works on during one launch, and keeps it alive."""

import ctypes
import functools
import mmap
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpukit.engine._compiler.builder import LANE, THREAD_INDEX
from gpukit.engine._compiler.program import Access, Fragments, Op, Program
from gpukit.engine._config import MODELLED_GPU, Config, InvalidLaunch
from gpukit.engine._launch.arguments import leaves, words_of
from gpukit.engine._launch.graph import Graph
from gpukit.engine._machine import layout, ops
from gpukit.engine._machine.layout import WARP_SIZE
from gpukit.engine._memory import Allocation, Buffer, address_of
from gpukit.engine._outcome import Options
from gpukit.hardware import DEFAULT_SHARED_BYTES, DataSheet, occupancy

_DYNAMIC_SHARED_ALIGNMENT = 1024
_HUGE_PAGE = 2**21
_FIRST_TURN_POLLS = 4096  # A loop that might be polling yields after this many, and then after twice as many.
_CONTENDING_CLUSTERS = 4  # In reverse, these are resident together, so that they meet at a lock.


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@functools.cache
def resident_blocks(threads_per_block: int, shared_bytes: int, gpu: DataSheet = MODELLED_GPU) -> int:
    """How many blocks the GPU holds at once."""
    fit = occupancy(gpu, threads_per_block=threads_per_block, shared_bytes=shared_bytes)
    return max(fit.blocks_per_sm, 1) * gpu.sm_count


@dataclass
class _Usage:
    """How the kernel may use one allocation."""

    cell: int = 16  # bytes that share a shadow
    loads: bool = False
    stores: bool = False
    atomics: bool = False
    plain: bool = False
    seeds: bool = False
    acquires: bool = False


@dataclass
class Slot:
    """The room for one resident block."""

    block: Any
    warps: NDArray[np.void]
    registers: NDArray[np.int64]  # by warp, register and lane
    barriers: NDArray[np.void]  # the named ones, then one for each 8 bytes of shared memory
    filled_by: NDArray[np.int64]


class State:
    def __init__(self, program: Program, config: Config, arguments: tuple[Any, ...], options: Options):
        checking, self._is_sample = options.checking, options.sampling
        self.program, self.config = program, config
        self._kept: list[NDArray[Any]] = []
        self.buffers = dict(enumerate((leaf for leaf in leaves(arguments) if isinstance(leaf, Buffer)), 1))
        self._dynamic_start = _round_up(program.shared_bytes, _DYNAMIC_SHARED_ALIGNMENT)
        dynamic = config.dynamic_shared_bytes
        allowed = config.shared_limit + program.shared_bytes
        limit = min(max(allowed, DEFAULT_SHARED_BYTES), MODELLED_GPU.sm.max_shared_bytes_per_block)
        if program.shared_bytes + dynamic > limit:
            raise InvalidLaunch(
                f"A block asks for {program.shared_bytes + dynamic:,} bytes of shared memory "
                f"({dynamic:,} of them dynamic), and a GPU allows it {limit:,}."
            )
        self._shared_bytes = _round_up(self._dynamic_start + dynamic if dynamic else program.shared_bytes, 16)
        self._local_bytes = _round_up(program.local_bytes, 16)
        self._shared_shadow_bytes, self._has_hand_overs = 0, False
        if config.grid[0] % program.cluster_size:
            raise InvalidLaunch(
                f"The kernel's clusters have {program.cluster_size} blocks along x, so the grid needs a multiple of "
                f"{program.cluster_size} there, and it has {config.grid[0]}."
            )

        self.code, self.accesses = program.code.copy(), program.access_table.copy()
        self.warp_code = np.tile(self.code, (config.warps_per_block, 1)) if options.sampling else self.code[None]
        self.events = np.empty(layout.EVENT_CAPACITY, layout.EVENT)
        self.starts: list[int] = []
        self.touched: dict[Allocation, dict[str, NDArray[np.uint8]]] = {}
        self._regions = self._lay_out_regions(checking)
        self._uniforms = self._fill_uniforms(arguments)
        self.slots: list[Slot] = []
        blocks = config.chosen(options.blocks)
        self._chosen = None if options.blocks is None else self._clusters_of(blocks)

        table = np.zeros(1, layout.LAUNCH)
        self.address, self.launch = address_of(table), table[0]
        site_bits = len(program.lines).bit_length()
        for name, value in {
            "code": address_of(self.code),
            "accesses": address_of(self.accesses),
            "regions": address_of(self._regions),
            "region_count": len(self._regions),
            "uniforms": address_of(self._uniforms) + self._uniforms.nbytes,
            "operands": address_of(program.operands),
            "fragments": self._zeros(layout.FRAGMENT_BYTES if program.uses(ops.MMA) or program.uses(ops.WAIT) else 0),
            "events": address_of(self.events),
            "result": self._zeros(layout.REGISTER_BYTES),
            "grid_x": config.grid[0],
            "grid_y": config.grid[1],
            "chosen": 0 if self._chosen is None else address_of(self._chosen),
            "blocks": len(blocks if self._chosen is None else self._chosen),
            "warps_per_block": config.warps_per_block,
            "shared_bytes": self._shared_bytes,
            "local_bytes": self._local_bytes,
            "checking": checking,
            "tracing": options.tracing,
            "sampling": options.sampling,
            "shared_shadow_bytes": self._shared_shadow_bytes,
            "absent_value": -1 if options.spoils_undefined else 0,
            "reverse": options.reverse,
            "shuffle": options.shuffle,
            "cluster_size": program.cluster_size,
            "sums_bytes": config.warps_per_block // 4 * 2 * self._local_bytes if program.uses(ops.WAIT) else 0,
            "tag_bytes": 4 * (self._local_bytes + program.registers) if self.accesses["carries_loads"].any() else 0,
            "most_polls": _FIRST_TURN_POLLS,
            "spare_view": self._zeros(8 * layout.VIEW_WORDS),
            "site_bits": site_bits,
            "clock_shift": site_bits + layout.THREAD_BITS,
            "block_shift": 62 - config.blocks.bit_length(),
            "most_slots": resident_blocks(config.threads_per_block, program.shared_bytes + dynamic, options.gpu),
        }.items():
            self.launch[name] = value

        is_cooperative = program.uses(ops.BARRIER, ops.SYNC_GRID)
        if is_cooperative and config.blocks > self.launch["most_slots"]:
            raise InvalidLaunch(
                f"A grid sync needs all {config.blocks:,} blocks on the GPU at once, and the {options.gpu.name} holds "
                f"{self.launch['most_slots']:,} of this size. Launch fewer, with a grid-stride loop."
            )
        if is_cooperative and self.launch["blocks"] < config.blocks:
            raise InvalidLaunch("A grid sync needs every block, so the kernel cannot run for only some of them.")
        signals = {op.x for op in program.ops if op.code == ops.SIGNAL}
        has_waits = program.uses(ops.WAIT) or bool(signals - {ops.COMMIT_GROUP, ops.WAIT_GROUP})
        needs_graph = is_cooperative or has_waits or self._has_hand_overs or program.uses(ops.WARP_OP, ops.SYNC_WARP)
        has_copies = signals or any(isinstance(op.detail, Access) and op.detail.maker for op in program.accesses)
        self.launch["only_barriers"] = not needs_graph and program.cluster_size == 1
        self._graph = Graph(self.launch, program) if checking and (needs_graph or has_copies) else None
        at_once = (_CONTENDING_CLUSTERS if options.reverse else 1) * program.cluster_size
        at_once = int(self.launch["most_slots"]) if options.together else at_once
        self.add_slots(config.blocks if is_cooperative else min(at_once, int(self.launch["blocks"])))

    def _clusters_of(self, blocks: Iterable[int]) -> NDArray[np.int64]:
        size = self.program.cluster_size
        return (np.unique(np.array(blocks, np.int64) // size)[:, None] * size + np.arange(size)).ravel()

    def make_room(self) -> None:
        """Before the machine goes on."""
        if self._graph:
            self._graph.make_room(len(self.slots) * self.config.warps_per_block * WARP_SIZE)

    def _zeros(self, size: int) -> int:
        # The operating system hands over a page only when it is touched, so a large shadow costs only what is used.
        # NumPy would ask for huge pages, of which each scattered access of a sample would touch a new one.
        is_sparse = size > _HUGE_PAGE and self._is_sample
        self._kept.append(
            np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.uint8)
            if is_sparse
            else np.zeros(max(size, 8), np.uint8)
        )
        return ctypes.addressof(ctypes.c_char.from_buffer(self._kept[-1].data))  # as `address_of`, but faster

    def memory_of(self, number: int) -> object:
        """What tells one region's memory from another's. Views of one allocation share it."""
        if number in self.buffers:
            return self.buffers[number].allocation
        return "shared" if self.program.regions[number].space == layout.SHARED else number

    def _lay_out_regions(self, checking: bool) -> NDArray[np.void]:
        usages: dict[object, _Usage] = defaultdict(_Usage)
        for access in (op.detail for op in self.program.accesses if isinstance(op.detail, Access)):
            for number in access.array.regions:
                usage = usages[self.memory_of(number)]
                usage.cell = min(usage.cell, access.alignment, access.size * access.count)
                usage.plain |= access.kind < ops.ATOMIC_ADD and not access.seeds_cas
                usage.seeds |= access.seeds_cas
                usage.acquires |= access.acquires
                usage.loads |= access.kind == ops.LOAD
                usage.stores |= access.kind != ops.LOAD
                usage.atomics |= access.kind >= ops.ATOMIC_ADD

        rows, shadows, bitmaps, copies = [], {}, {}, {}
        for number, region in enumerate(self.program.regions):
            usage = usages[self.memory_of(number)]
            start, memory, written, touched, original = region.start, 0, 0, (0, 0, 0, 0), [0, 0, 0]
            if number in self.buffers:
                allocation = self.buffers[number].allocation
                memory, stop = address_of(allocation.data), allocation.data.size
                written = 0 if allocation.written is None else address_of(allocation.written)
                if allocation not in bitmaps:
                    size = _round_up(stop + 1, 64) // 8
                    loaded = self._zeros((5 if usage.atomics else 2) * size)
                    bitmaps[allocation] = loaded, loaded + size, loaded + 2 * size if usage.atomics else 0, size
                    planes = self._kept[-1].reshape(-1, size)[:, : _round_up(stop, 8) // 8]
                    kinds = {"store": 2, "load": 3, "atomic": 4} if usage.atomics else {"load": 0, "store": 1}
                    self.touched[allocation] = {kind: planes[plane] for kind, plane in kinds.items()}
                touched = bitmaps[allocation]
                if self._is_sample and usage.stores:
                    if allocation not in copies:
                        copied = self._zeros((stop >> layout.CHUNK_SHIFT) + 1)
                        copies[allocation] = self._zeros(stop), written and self._zeros(stop), memory, written, copied
                    memory, written, *original = copies[allocation]
            elif region.shape is None:
                start, stop = self._dynamic_start, self._dynamic_start + self.config.dynamic_shared_bytes
            else:
                stop = start + int(np.prod(region.shape)) * region.dtype.itemsize
            if region.space == layout.CONSTANT:
                self._kept.append(np.frombuffer(region.data, np.uint8))
                memory = address_of(self._kept[-1]) - start
            self.starts.append(self.buffers[number].offset if number in self.buffers else start)

            plane = shadow = 0
            if checking and usage.stores and region.space == layout.SHARED:
                plane = 8 * (self._shared_bytes // usage.cell + 1)
                self._shared_shadow_bytes = layout.PLANES * plane
            elif checking and usage.stores and region.space == layout.GLOBAL:
                plane = 8 * (stop // usage.cell + 1)
                if self.memory_of(number) not in shadows:
                    shadows[self.memory_of(number)] = self._zeros(layout.PLANES * plane)
                shadow = shadows[self.memory_of(number)]
            uses = usage.cell.bit_length() - 1, usage.stores, usage.loads, usage.atomics or usage.seeds, usage.plain
            self._has_hand_overs |= usage.acquires and (usage.plain or self.program.uses(ops.FENCE))
            rows.append((region.space, start, stop, memory, written, *touched, *original, shadow, plane, *uses))
        return np.array(rows, layout.REGION)

    def _fill_uniforms(self, arguments: tuple[Any, ...]) -> NDArray[np.int64]:
        inputs = {
            "argument": list(words_of(arguments)),
            "region": [(number << layout.OFFSET_BITS) + start for number, start in enumerate(self.starts)],
            "blockDim": list(self.config.block),
            "gridDim": list(self.config.grid),
            "cluster size": [self.program.cluster_size],
            "dynamic shared bytes": [self.config.dynamic_shared_bytes],
        }
        words = [key if isinstance(key, int) else inputs[key[0]][key[1]] for key in reversed(self.program.uniforms)]
        return np.repeat(np.array(words, np.int64), WARP_SIZE).reshape(-1, WARP_SIZE)

    def add_slots(self, count: int) -> None:
        config, warp_count = self.config, self.config.warps_per_block
        thread = np.arange(warp_count * WARP_SIZE).reshape(warp_count, WARP_SIZE)
        width, height, _ = config.block
        is_asynchronous = self.program.uses(ops.WAIT) or self.program.uses(ops.SIGNAL)
        for _ in range(count):
            registers = np.zeros((warp_count, self.program.registers, WARP_SIZE), np.int64)
            for axis, index in enumerate((thread % width, thread // width % height, thread // (width * height))):
                registers[:, THREAD_INDEX + axis] = index
            registers[:, LANE] = thread[0]
            warps = np.zeros(warp_count, layout.WARP)
            warps["first_thread"] = thread[:, 0]
            warps["registers"] = address_of(registers) + registers.strides[0] * np.arange(warp_count)
            warps["code"] = (
                address_of(self.warp_code) + self.warp_code.strides[0] * np.arange(warp_count) * self._is_sample
            )
            warps["present"] = (1 << np.minimum(config.threads_per_block - thread[:, 0], WARP_SIZE)) - 1
            table = np.zeros(1, layout.BLOCK)
            block = table[0]
            block["warps"], block["shared_shadow"] = address_of(warps), self._zeros(self._shared_shadow_bytes)
            block["shared"], block["shared_written"] = (self._zeros(self._shared_bytes) for _ in range(2))
            block["local"], block["local_written"] = (self._zeros(self._local_bytes * thread.size) for _ in range(2))
            block["first_slot"] = len(self.slots) // self.program.cluster_size * self.program.cluster_size
            barriers, filled_by = np.zeros(0, layout.BARRIER), np.zeros(0, np.int64)
            if self._graph or is_asynchronous:
                block["threads"] = self._zeros(8 * layout.THREAD_WORDS * thread.size)
            if is_asynchronous:
                barriers = np.zeros(layout.NAMED_BARRIERS + self._shared_bytes // 8, layout.BARRIER)
                filled_by = np.zeros(self._shared_bytes // layout.BOX_ROW_BYTES + 1, np.int64)
                block["barriers"], block["filled_by"] = address_of(barriers), address_of(filled_by)
                block["sums"] = self._zeros(int(self.launch["sums_bytes"]))
                block["tags"] = self._zeros(int(self.launch["tag_bytes"]) * thread.size)
            self.slots.append(Slot(block, warps, registers, barriers, filled_by))
        self._slot_table = np.array([address_of(slot.block.base) for slot in self.slots], np.int64)
        self.launch["slots"], self.launch["slot_count"] = address_of(self._slot_table), len(self.slots)

    def executions(self, field: str) -> NDArray[np.int64]:
        """The "warps" or the "lanes" that have run each instruction, or the warps that "diverged" at it."""
        total: NDArray[np.int64] = self.warp_code[field].sum(axis=0)
        return total

    def add_block(self, index: int) -> None:
        """Lets a launch of chosen blocks, which has finished, go on with one more, and its cluster."""
        assert self._chosen is not None
        self._chosen = np.append(self._chosen, self._clusters_of([index]))
        self.launch["chosen"], self.launch["blocks"] = address_of(self._chosen), len(self._chosen)

    @property
    def slot(self) -> Slot:
        """Where the machine stopped."""
        return self.slots[int(self.launch["slot"])]

    def slot_of(self, block: int) -> Slot:
        return next(slot for slot in self.slots if slot.block["index"] == block)

    def operands(self, slot: Slot, thread: int, op: Op) -> list[int]:
        """What a thread gives an instruction at which it waits."""
        assert isinstance(op.detail, Fragments)
        numbers = (self.program.numbers[value.register or 0] for value in op.detail.inputs)
        warp, lane = divmod(thread, WARP_SIZE)
        return [int(self._uniforms[n, 0] if n < 0 else slot.registers[warp, n, lane]) for n in numbers]

    def lanes(self, register: int | None) -> NDArray[np.int64]:
        """What a register holds in the warp that stopped."""
        assert register is not None
        number = self.program.numbers[register]
        lanes: NDArray[np.int64] = (
            self._uniforms[number] if number < 0 else self.slot.registers[self.launch["warp"], number]
        )
        return lanes
